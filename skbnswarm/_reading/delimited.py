"""Delimited text. The first lines decide the layout, and Arrow parses the rest."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path

from .decoding import read_pieces
from .dialects import Dialect, find_dialect, long_cells, quotes_all_text
from .grid import SAMPLE_ROWS, Grid, Row, usual_width
from .headers import Layout, count_titles, counts_rows, name_columns, split_header
from .notation import Notation, is_like_a_number
from .parsing import PlanFailedError, RowParser, plan_numbers, refuse_width

_MARKUP = re.compile(r'(?i)\s*+(?:\[\s*+)?\{\s*+"[^"\n]*"\s*:|\s*+<(?:\?xml|!doctype|html|table)\b')
_HEAD_LINES = 30  # Enough for a title, the names and some rows, however wide they are.


def read_delimited(
    path: Path, sep: str | None, encoding: str, layout: Layout, notations: list[Notation]
) -> Grid:
    """The table in a text file. The parser may make numbers of the columns that allow it."""
    if path.is_file():  # A pipe cannot be read a second time.
        with suppress(PlanFailedError):
            return _read(path, sep, encoding, layout, notations)
    return _read(path, sep, encoding, layout, [])


def _read(
    path: Path, sep: str | None, encoding: str, layout: Layout, notations: list[Notation]
) -> Grid:
    """With no notations, every column is parsed as text."""
    with long_cells(), closing(read_pieces(path, encoding)) as pieces:
        head, skipped, is_whole = _read_head(map(bytes.decode, pieces), layout.skip_rows)
        if _MARKUP.match(head):
            raise ValueError("The file holds JSON, HTML or XML. Save the table as .csv or .xlsx.")
        dialect = find_dialect(head, sep)
        lines, rows = _sample(head, dialect, skipped, is_whole)
        if sep is None and _is_one_column_of_phrases(rows, dialect):
            dialect = Dialect(",")
            lines, rows = _sample(head, dialect, skipped, is_whole)
        rows = rows[count_titles(rows, layout, is_spaced=dialect.sep == " ") :]
        if not rows:
            raise ValueError("The file holds no table.")
        all_quoted = quotes_all_text("".join(lines[rows[0].line - skipped - 1 :]))
        if layout.header is not False:
            rows[0] = _fit_header(rows, dialect, all_quoted)
        _check_widths(rows, dialect)
        names, rows = split_header(rows, layout)

        # All that can be refused by the first lines has been: only now is the file loaded.
        start = rows[0].line
        rest = chain(["".join(lines[start - skipped - 1 :]).encode()], map(dialect.tidy, pieces))
        plan = plan_numbers(names, rows, notations, layout.may_be_numbers)
        columns = RowParser(dialect, len(rows[0].cells), all_quoted, plan).columns(rest, start)
    grid = name_columns(columns, names, layout.drop)
    grid.has_semicolons = dialect.sep == ";"
    grid.decimal = plan.decimal
    return grid


def _read_head(pieces: Iterator[str], skip_rows: int) -> tuple[str, int, bool]:
    """The first lines after those to skip, how many came before, and whether no more follow."""
    head = ""
    skipped = 0
    for piece in pieces:
        if head.count("\n") >= _HEAD_LINES:
            return head + piece, skipped, False
        if skipped < skip_rows:
            *passed, piece = piece.split("\n", skip_rows - skipped)
            skipped += len(passed)
        if head or piece.strip():
            head += piece
        else:
            skipped += piece.count("\n")
    return head, skipped, True


def _sample(
    head: str, dialect: Dialect, skipped: int, is_whole: bool
) -> tuple[list[str], list[Row]]:
    """The head's tidy lines, and its first rows that hold something."""
    lines = dialect.tidy_lines(head)
    rows = islice(filter(dialect.is_filled, dialect.rows(lines, skipped, is_whole)), SAMPLE_ROWS)
    return lines, [Row(line, [cell.strip() for cell in cells]) for line, cells in rows]


def _is_one_column_of_phrases(rows: list[Row], dialect: Dialect) -> bool:
    """Whether a one-word name stands above cells with spaces in them, such as dates with times."""
    if dialect.sep != " " or len(rows) < 2 or len(rows[0].cells) > 1:
        return False
    has_numbers = any(map(is_like_a_number, rows[-1].cells))
    return not has_numbers and rows[1].line == rows[0].line + 1


def _fit_header(rows: list[Row], dialect: Dialect, all_quoted: bool) -> Row:
    """The first row, as wide as the others if what it lacks or adds can only be an empty cell."""
    line, names = rows[0]
    below = rows[1:]
    if not below:
        return rows[0]
    width = len(below[0].cells)
    if len(names) > width and not any(names[width:]):
        return Row(line, names[:width])
    if len(names) < width and not any(any(row.cells[len(names) :]) for row in below):
        return Row(line, names + [""] * (width - len(names)))
    if len(names) == width - 1:  # R's write.table gives the row labels no cell in the header.
        labels = [row.cells[0] for row in below]
        are_like_rs = all_quoted or (dialect.sep.isspace() and counts_rows(labels))
        if are_like_rs and len(set(labels)) == len(labels):
            return Row(line, ["", *names])
    return rows[0]


def _check_widths(rows: list[Row], dialect: Dialect) -> None:
    usual = usual_width(rows)
    first_usual = next(row.line for row in rows if len(row.cells) == usual)
    for row in rows:
        if len(row.cells) != usual:
            refuse_width(row, usual, dialect, first_usual)
