"""Have Arrow parse the rows of a delimited file, once its layout is known."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from .._jit import Array
from .dialects import Dialect, lines_of
from .grid import FileColumn, Row
from .notation import LONG_CODE, NO_VALUE, Notation, has_long_codes
from .remedies import option

_STAND_IN = "\x1f"  # ASCII's unit separator, for one outside ASCII, which Arrow cannot take.


class NumberPlan(NamedTuple):
    """Arrow's types for the columns of plain numbers, by position, and their decimal mark."""

    types: dict[int, Any]
    decimal: str | None = None


class PlanFailedError(Exception):
    """A column that began with plain numbers holds something else further down."""


def plan_numbers(
    names: Row | None,
    rows: list[Row],
    notations: list[Notation],
    may_be_numbers: Callable[[str], bool],
) -> NumberPlan:
    """The columns that the first rows show to be numbers beyond doubt.

    Parsing these at once, and not as text first, is what makes a large file quick to read.
    """
    whole = {}
    fractions: dict[str, dict[int, Any]] = {notation.decimal: {} for notation in notations}
    proven_marks = set()
    for place, cells in enumerate(zip(*(row.cells for row in rows))):
        name = names.cells[place] if names else f"x{place}"
        if names and place == 0 and all(names.cells[1:2]) and all(map(str.isdigit, cells)):
            name = name or "x0"  # Row numbers.
        texts = pa.array(set(cells) - NO_VALUE, pa.string())
        if not (name and len(texts) and may_be_numbers(name)) or has_long_codes(texts):
            continue
        for notation in notations:
            numbers = notation.plain_numbers(texts)
            if numbers is not None and numbers.dtype.kind == "i":
                whole[place] = pa.int64()
            elif numbers is not None:
                fractions[notation.decimal][place] = pa.float64()
                rivals = (other.numbers(texts) for other in notations if other is not notation)
                if notation.decimal in proven_marks or all(found is None for found in rivals):
                    proven_marks.add(notation.decimal)
    if len(proven_marks) != 1:
        return NumberPlan(whole)
    mark = proven_marks.pop()
    return NumberPlan(whole | fractions[mark], mark)


class RowParser:
    """Parses rows of `width` cells a block at a time, so that the file is never held whole."""

    def __init__(self, dialect: Dialect, width: int, all_quoted: bool, plan: NumberPlan) -> None:
        self._dialect = dialect
        self._width = width
        self._plan = plan
        # Arrow hands pandas large strings without a copy.
        self._types = {
            str(place): plan.types.get(place, pa.large_string()) for place in range(width)
        }
        self._conversion = arrow_csv.ConvertOptions(
            check_utf8=False,
            column_types=self._types,
            decimal_point=plan.decimal or ".",
            null_values=sorted(NO_VALUE),
            strings_can_be_null=all_quoted,
            quoted_strings_can_be_null=not all_quoted,
        )

    def columns(self, pieces: Iterable[bytes], first_line: int) -> list[FileColumn]:
        """The columns of tidy text that begins on this line."""
        tables, lines_by_block = zip(*self._blocks(pieces, first_line))
        lines = np.concatenate(lines_by_block)
        cells = pa.concat_tables(tables).columns
        del tables
        no_texts = pa.nulls(len(lines), pa.string())
        columns = []
        for place in range(self._width):
            column = FileColumn("", no_texts, lines)
            if place in self._plan.types:
                column.numbers = _joined(cells[place])
                if np.fmax.reduce(column.numbers) >= 10 ** (LONG_CODE - 1):  # It may be a code.
                    raise PlanFailedError
            else:
                column.texts = cells[place]
                if not self._dialect.sep.isascii():
                    column.texts = pc.replace_substring(cells[place], _STAND_IN, self._dialect.sep)
                column.trim()
            cells[place] = None  # The next column can have its memory.
            columns.append(column)
        return columns

    def _blocks(self, pieces: Iterable[bytes], line: int) -> Iterator[tuple[Any, Array]]:
        """Arrow's table for each piece, and the line on which each of its rows begins."""
        carried = b""
        for piece in pieces:
            data = carried + piece
            n_lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            table, passed = self._parse(data)
            last_line = data[data.rfind(b"\n", 0, -1) + 1 :].decode()
            is_closed = len(list(self._dialect.split([last_line, "\n"]))) == 2
            if is_closed and table is not None and len(table) + len(passed) == n_lines:
                yield self._filled(table, np.delete(np.arange(n_lines), passed), data, line)
                carried = b""
                line += n_lines
                continue
            # Cells hold line breaks, so the last row may go on in the next piece.
            lines = lines_of(data.decode())
            n_lines = self._dialect.count_lines_before_last_row(lines)
            if n_lines:
                yield self._walk(lines[:n_lines], line)
            carried = "".join(lines[n_lines:]).encode()
            line += n_lines
        if carried:
            yield self._walk(lines_of(carried.decode()), line)

    def _walk(self, lines: list[str], line: int) -> tuple[Any, Array]:
        """The slow way, which finds where each row begins, and names the line of a fault."""
        starts = []
        for row in self._dialect.rows(lines, line - 1):
            if len(row.cells) != self._width and self._dialect.is_filled(row):
                refuse_width(row, self._width, self._dialect)
            starts.append(row.line - line)
        data = "".join(lines).encode()
        table, passed = self._parse(data)
        if table is None:
            raise PlanFailedError
        return self._filled(table, np.delete(starts, passed), data, line)

    def _parse(self, data: bytes) -> tuple[Any, list[int]]:
        """Arrow's table, or None if it fails, and the records left out as holding nothing."""
        dialect = self._dialect
        passed = []

        def on_other_width(row: Any) -> str:
            passed.append(row.number - 1)
            return "error" if dialect.is_filled(Row(0, next(dialect.split([row.text])))) else "skip"

        sep = dialect.sep
        if not sep.isascii():
            data = data.replace(sep.encode(), _STAND_IN.encode())
            sep = _STAND_IN
        # In one block, Arrow need not first search for the line breaks that are inside cells.
        reading = arrow_csv.ReadOptions(
            use_threads=False, block_size=len(data) + 1, column_names=list(self._types)
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=sep,
            quote_char=dialect.quote,
            escape_char=dialect.escape or False,
            ignore_empty_lines=False,
            invalid_row_handler=on_other_width,
        )
        try:
            return arrow_csv.read_csv(
                pa.py_buffer(data), reading, parsing, self._conversion
            ), passed
        except pa.ArrowInvalid:
            return None, passed

    def _filled(self, table: Any, starts: Array, data: bytes, line: int) -> tuple[Any, Array]:
        """The rows that hold something, if only the mark of a gap, and their lines."""
        filled = np.zeros(len(table), dtype=bool)
        for column in table.itercolumns():
            if column.type == pa.large_string():
                is_blank = pc.or_(pc.equal(column, ""), pc.utf8_is_space(column))
                filled |= ~is_blank.fill_null(True).to_numpy()
            else:
                filled |= column.is_valid().to_numpy()
            if filled.all():
                return table, starts + line
        lines = data.split(b"\n")
        for row in np.flatnonzero(~filled):
            unquoted = lines[starts[row]].decode().replace(self._dialect.quote, "")
            filled[row] = not self._dialect.holds_nothing(unquoted)
        return table.filter(filled), starts[filled] + line


def _joined(column: Any) -> Array:
    """One writable array, in the memory that Arrow has just freed: new pages are slow to get."""
    chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks]
    dtype = float if column.null_count else chunks[0].dtype
    return np.concatenate(chunks, out=np.frombuffer(pa.allocate_buffer(8 * len(column)), dtype))


def refuse_width(odd: Row, usual: int, dialect: Dialect, first_usual: int = 0) -> NoReturn:
    problem = (
        f"Line {odd.line} has {len(odd.cells)} cell(s) where most lines have {usual}, "
        f"when split at {dialect.name!r}."
    )
    if odd.line < first_usual:
        raise ValueError(
            f"{problem} If the table starts on line {first_usual}, pass "
            f"{option('skip_rows', first_usual - 1)}; if this line is the header, give it one "
            "name per column; if the separator is another, name it with sep (--sep)."
        )
    raise ValueError(
        f"{problem} Mend or remove that line (a cell that holds the separator needs quotes), "
        "or name the separator with sep (--sep)."
    )
