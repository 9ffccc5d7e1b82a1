"""The summary as LaTeX that needs no package, in tables that each fit a page.

Without a package, a table can neither shrink nor break. So its size is estimated here, in ems of
its own font, and one that is too large is dealt out over several.
"""

import math
from collections.abc import Iterator, Sequence

from ..summary import Best, Section, Summary
from .latex_text import NO_GLYPH, NO_GLYPH_PREAMBLE, escaped, printed_width
from .text import visible

# The standard classes' page, at 10 to 12 points, with room left for a caption.
_PAGE_WIDTH = 35.0
_PAGE_LINES = 28
_PADDING = 0.9  # Between two columns.
_NARROWEST_NAMES = 8.0
_WIDEST_HEADER = 9.5
_WIDEST_WORD = 12.0  # In running text, a wider one may be broken anywhere.
_MOST_FLOATS = 16  # LaTeX stops with an error when too many wait for a place.


def latex(summary: Summary) -> str:
    """Floating tables for ``\\input``. The verdict, the data sets and the versions are comments."""
    legend = f" Bold: {summary.legend} {summary.caution}".rstrip()
    floats = [
        *(part for table in summary.results for part in _floats(table, legend)),
        *(part for table in summary.tests for part in _floats(_narrowed(table), "")),
    ]
    for place in range(_MOST_FLOATS, len(floats), _MOST_FLOATS):
        floats[place] = "\\clearpage\n" + floats[place]
    notes = [
        rf"\begin{{flushleft}}{escaped(note, _WIDEST_WORD)}\end{{flushleft}}"
        for note in [summary.positives, *summary.notes]
        if note
    ]
    body = "\n\n".join([*floats, *notes])
    comments = [summary.verdict, *summary.datasets, summary.provenance]
    head = "\n".join(f"% {visible(line)}" for line in comments)
    return "\n\n".join([head, *[NO_GLYPH_PREAMBLE] * (NO_GLYPH in body), body]) + "\n"


def _narrowed(table: Section) -> Section:
    """A table of pairs has room for the paired t-test's p-value only in place of the statistic."""
    if table.header[-2:] != ["statistic", "p, paired t"]:
        return table
    header, *rows = ([*row[:-2], row[-1]] for row in [table.header, *table.rows])
    return Section(table.title, header, rows)


def _floats(table: Section, legend: str) -> Iterator[str]:
    """The table in parts, each with the header and the column of names."""
    names, *columns = zip(table.header, *table.rows)
    widths = [
        max(min(_width(header), _WIDEST_HEADER), *map(_width, cells)) + _PADDING
        for header, *cells in columns
    ]
    room = _PAGE_WIDTH - _PADDING
    names_width = max(map(_width, names))
    title = f"{table.title}."
    for across in _runs(widths, room - min(names_width, _NARROWEST_NAMES)):
        name_room = room - sum(widths[across])
        header, *rows = zip(names, *columns[across])
        header_lines = max(map(_lines, header, [name_room, *widths[across]]))
        for down in _runs([_lines(row[0], name_room) for row in rows], _PAGE_LINES - header_lines):
            lines = [_header(header, name_room), r"\hline"]
            lines += [_row(row, name_room) for row in rows[down]]
            yield _float(title + legend, len(header), lines)
            title = f"{table.title} (continued)."


def _runs(sizes: Sequence[float], room: float) -> Iterator[slice]:
    """Neighbours that fit the room together; at least one at a time."""
    start = 0
    for end in range(1, len(sizes)):
        if sum(sizes[start : end + 1]) > room:
            yield slice(start, end)
            start = end
    yield slice(start, len(sizes))


def _width(cell: str) -> float:
    return printed_width(cell) * (1.15 if isinstance(cell, Best) else 1.0)


def _lines(text: str, room: float) -> int:
    """At worst, wrapping leaves every line half empty."""
    return 1 if _width(text) <= room else math.ceil(2 * _width(text) / room)


def _wrapped(text: str, room: float, position: str, alignment: str) -> str:
    if _width(text) <= room:
        return escaped(text)
    content = rf"{alignment}\strut {escaped(text, room)}\strut"
    return rf"\parbox[{position}]{{{room:.1f}em}}{{{content}}}"


def _header(cells: Sequence[str], name_room: float) -> str:
    rest = (_wrapped(cell, _WIDEST_HEADER, "b", r"\raggedleft") for cell in cells[1:])
    return " & ".join([_wrapped(cells[0], name_room, "b", r"\raggedright"), *rest]) + r" \\"


def _row(cells: Sequence[str], name_room: float) -> str:
    name = _wrapped(cells[0], name_room, "t", r"\raggedright")
    return " & ".join([name, *map(_number, cells[1:])]) + r" \\"


def _number(cell: str) -> str:
    text = escaped(cell.replace("-", "−"))
    return rf"\textbf{{{text}}}" if isinstance(cell, Best) else text


def _float(caption: str, n_columns: int, lines: list[str]) -> str:
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{escaped(caption, _WIDEST_WORD)}}}",
            rf"\smallskip\small\setlength{{\tabcolsep}}{{{_PADDING / 2}em}}",
            rf"\begin{{tabular}}{{l{'r' * (n_columns - 1)}}}",
            *(r"\hline", *lines, r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
        ]
    )
