"""Find a table's header among its first rows, and name its columns."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from numbers import Integral
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from .grid import FileColumn, Grid, Row, any_of, usual_width
from .notation import DASHES, NO_VALUE, is_like_a_number
from .remedies import NO_HEADER, list_option, option

_FEWEST_NUMBERS = 3  # that show a column to hold numbers
_ROWS_PER_CATEGORY = 5  # that show a column to hold a few answers
_FEWEST_ANSWERS = 20


class Layout(NamedTuple):
    """The options of `read_table` that say where a table's header and rows are."""

    skip_rows: int
    header: bool | None
    header_rows: int | None
    drop: Sequence[str | int]
    gaps: Sequence[str]
    may_be_numbers: Callable[[str], bool]


def find_column(key: str | int, names: Sequence[str]) -> str:
    """The name of the column that a name or a position stands for."""
    if isinstance(key, Integral) and -len(names) <= int(key) < len(names):
        return names[int(key)]
    if isinstance(key, str) and key in names:
        return key
    shown = ", ".join(map(repr, names[:30])) + (", ..." if len(names) > 30 else "")
    hint = " If that is several columns, pass sep (--sep)." if len(names) == 1 else ""
    raise ValueError(f"There is no column {key!r}. The columns are {shown}.{hint}")


def counts_rows(labels: Sequence[str]) -> bool:
    """Whether these texts count up from 0 or 1."""
    return any(all(text == str(n) for n, text in enumerate(labels, first)) for first in (0, 1))


def count_titles(rows: list[Row], layout: Layout, is_spaced: bool = False) -> int:
    """How many rows stand above the header, where only one row can be it; otherwise 0."""
    if layout.header is False or len(rows) < 3:
        return 0
    width = usual_width(rows)
    n_used = max((_n_filled(row) for row in rows if len(row.cells) == width), default=0)

    def can_be_header(row: Row) -> bool:
        names_one_column = n_used == width == 2 and bool(row.cells[-1])  # Beside row labels.
        return len(row.cells) == width and (_n_filled(row) > n_used / 2 or names_one_column)

    count = next((place for place, row in enumerate(rows) if can_be_header(row)), 0)
    titles = rows[:count]
    table = [row for row in rows[count:] if len(row.cells) == width]
    if not titles or len(table) < 2 or _drops_unnamed(rows[0], layout.drop):
        return 0
    above = [row for row in titles if len(row.cells) == len(titles[0].cells)]
    if len(above) > 2 and _n_filled(above[0]) > 1 and _names_numbers(above):  # Another table.
        return 0
    if _names_numbers(table):
        return count
    stands_apart = table[0].line > titles[-1].line + 1
    are_phrases = all(_n_filled(row) == 1 for row in titles) and n_used > 2 and not is_spaced
    return count if (stands_apart or are_phrases) and not _looks_like_data(table) else 0


def split_header(rows: list[Row], layout: Layout) -> tuple[Row | None, list[Row]]:
    """The row of names, if there is one, and the others. Refuses a first row that is in doubt."""
    if not rows:
        raise ValueError("The file holds no table.")
    first = rows[0]
    header = layout.header
    if header is False:
        if sum(_words_above_numbers(rows)) > 1 and _names_numbers(rows):
            raise ValueError(
                f"Line {first.line} looks like column names. Leave out {NO_HEADER}, or skip the "
                f"line with {option('skip_rows', first.line)}."
            )
        return None, rows
    n_header_rows = layout.header_rows or _count_qualtrics_rows(rows)
    if n_header_rows > 1:
        header = True
        rows = [first, *rows[n_header_rows:]]
    if header is None and _looks_like_data(rows) and not _is_as_pandas_writes(rows):
        raise ValueError(
            f"Line {first.line} looks like data, not column names. If the file has no header, "
            f"pass {NO_HEADER}; if these are the names, pass header=True (--header)."
        )
    if len(rows) == 1:
        raise ValueError("The table has no rows.")
    second = rows[1]
    stands_apart = len(rows) > 2 and second.line - first.line > rows[2].line - second.line
    if header is None and stands_apart and _names_numbers(rows[1:]):
        raise ValueError(
            f"Lines {first.line} and {second.line} can both be the header. Pass "
            f"{option('skip_rows', second.line - 1)} or header=True (--header)."
        )
    if layout.header_rows is None:
        _refuse_rows_of_descriptions(first, rows[1:], layout)
    return first, rows[1:]


def _count_qualtrics_rows(rows: list[Row]) -> int:
    """Qualtrics ends its header with a row that says so. Any other header is one row."""
    for count, row in enumerate(rows[1:3], 2):
        if all(cell.startswith('{"ImportId":') for cell in row.cells):
            return count
    return 1


def _refuse_rows_of_descriptions(names: Row, rows: list[Row], layout: Layout) -> None:
    """Refuse first rows that may hold units or questions: read as data, they would go unnoticed.

    They have no number, and in several columns of numbers or of a few answers they have a text
    that never comes again.
    """
    no_value = NO_VALUE.union(layout.gaps)
    doubt = None
    for count, row in enumerate(rows[:2], 1):
        if any(map(is_like_a_number, row.cells)):
            break
        strangers: dict[str, str] = {}
        for name, cell, *below in zip(names.cells, row.cells, *(r.cells for r in rows[count:])):
            values = [value for value in below if value not in no_value]
            if cell in no_value or len(values) < _FEWEST_NUMBERS:
                continue
            if cell in values:
                strangers.clear()
                break
            are_numbers = layout.may_be_numbers(name) and all(map(is_like_a_number, values))
            are_answers = len(values) >= max(_FEWEST_ANSWERS, _ROWS_PER_CATEGORY * len(set(values)))
            if are_numbers or are_answers:
                strangers[name] = cell
        words = [name for name, cell in strangers.items() if not DASHES.fullmatch(cell)]
        if len(strangers) > 1 and words:
            doubt = (
                f"Line {row.line} looks like a row of units or questions: it has "
                f"{strangers[words[0]]!r:.60} above the values of {words[0]!r}. To leave it out, "
                f"pass {option('header_rows', count + 1)}; if it is data, "
                f"{option('header_rows', 1)}."
            )
    if doubt:
        raise ValueError(doubt)


def name_columns(columns: list[FileColumn], names: Row | None, drop: Sequence[str | int]) -> Grid:
    """The columns under their names. Those at the left that have none label the rows."""
    given = names.cells if names else [""] * len(columns)
    for position, (column, name) in enumerate(zip(columns, given)):
        column.name = name or f"x{position}"
    if names is None:
        return Grid(columns)
    _check_header_is_not_repeated(columns, names)
    # A separator at the end of each line, or a sheet's margin, leaves a column with nothing in it.
    used = [
        (column, name)
        for column, name in zip(columns, given)
        if name or column.numbers is not None or any_of(pc.not_equal(column.texts, ""))
    ]
    columns = [column for column, _ in used]
    leading = [column for column, _ in takewhile(lambda pair: not pair[1], used)]
    for column in leading:
        while column.name in given:  # A table may well have a column of its own called x0.
            column.name += "_"
    all_names = [column.name for column in columns]
    dropped = {key if isinstance(key, str) else find_column(key, all_names) for key in drop}
    labels = [column.name for column in leading] if _can_label_rows(leading) else []
    unnamed = [column.name for column, name in used if not name and column.name not in labels]
    if not set(unnamed) <= dropped:
        title = "If that line is a title, pass skip_rows (--skip-rows). "
        raise ValueError(
            f"Line {names.line} gives no name to {len(unnamed)} column(s). "
            f"{title if len(unnamed) >= len(columns) / 2 else ''}"
            f"Name them, or, to leave them out, pass {list_option('drop', *unnamed[:10])}."
        )
    repeated = [name for name, n in Counter(column.name for column in columns).items() if n > 1]
    if repeated:
        raise ValueError(
            f"Line {names.line} has duplicate column names: {repeated}. Rename them, or, if "
            f"the file has no header, pass {NO_HEADER}."
        )
    return Grid(columns, labels)


def _n_filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _drops_unnamed(row: Row, drop: Sequence[str | int]) -> bool:
    """Whether the user, by dropping what it leaves unnamed, has taken this row for the header."""
    unnamed = [place for place, cell in enumerate(row.cells) if not cell]
    return bool(unnamed) and all(f"x{place}" in drop or place in drop for place in unnamed)


def _has_number(cell: str) -> bool:
    """In a header, inf is a name."""
    return is_like_a_number(cell) and not cell.isalpha()


def _words_above_numbers(rows: list[Row]) -> list[bool]:
    """For each column of numbers that has a value in the first row, whether that is a word."""
    found = []
    for first, *below in zip(*(row.cells for row in rows)):
        values = [cell for cell in below if cell not in NO_VALUE]
        if first not in NO_VALUE and values and all(map(is_like_a_number, values)):
            found.append(any(map(str.isalpha, first)) and not _has_number(first))
    return found


def _names_numbers(rows: list[Row]) -> bool:
    words = _words_above_numbers(rows)
    return bool(words) and all(words)


def _looks_like_data(rows: list[Row]) -> bool:
    others = [row.cells for row in rows[1:] if row.cells != rows[0].cells]
    like_data = sum(
        _has_number(first) or first in below
        for first, *below in zip(rows[0].cells, *others)
        if first
    )
    return like_data >= _n_filled(rows[0]) / 2 and not _names_numbers(rows)


def _is_as_pandas_writes(rows: list[Row]) -> bool:
    """Whether the first row, though of numbers, heads numbered rows or numbers the columns."""
    names = rows[0].cells
    if not names[0]:
        return counts_rows(names[1:]) or counts_rows([row.cells[0] for row in rows[1:]])
    numbered = list(takewhile(str.isdigit, names))
    has_fractions = any("." in cell for row in rows[1:] for cell in row.cells[: len(numbered)])
    return len(numbered) > 2 and numbered[0] == "0" and counts_rows(numbered) and has_fractions


def _can_label_rows(columns: list[FileColumn]) -> bool:
    """Labels differ from row to row, or are row numbers, which repeat where tables were joined."""
    if not columns:
        return False
    first, *others = columns
    if not others and (first.numbers is not None or pc.all(pc.utf8_is_digit(first.texts)).as_py()):
        return True
    separator = pa.scalar("\0", first.texts.type)
    joined = pc.binary_join_element_wise(*(column.texts for column in columns), separator)
    return len(pc.unique(joined)) == len(joined)


def _check_header_is_not_repeated(columns: list[FileColumn], names: Row) -> None:
    same = pa.scalar(len(columns) > 1)
    for column, name in zip(columns, names.cells):
        same = pc.and_(same, pc.equal(column.texts, name))
        if not any_of(same):
            return
    line = columns[0].lines[pc.index(same, True).as_py()]
    raise ValueError(f"Line {line} repeats the header. Remove it.")
