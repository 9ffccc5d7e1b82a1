"""Have Arrow parse the rows of a delimited file, once its layout is known."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from .._jit import Array
from .decoding import LONGEST_LINE
from .dialects import Dialect, lines_of
from .grid import FileColumn, Row
from .notation import GAP_WORDS, GAPS, LONG_CODE
from .remedies import option

_NO_VALUE = {*GAPS, *GAP_WORDS}
_WHOLE = re.compile(r"-?[0-9]+")
_FRACTION = {mark: re.compile(rf"-?[0-9]++(\{mark}[0-9]+)?([eE][-+]?[0-9]+)?") for mark in ".,"}
_MAY_BE_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_BLOCK = 2**19  # Small enough for the processor's cache.
_STAND_IN = "\x1f"  # ASCII's unit separator, for one outside ASCII, which Arrow cannot take.


class NumberPlan(NamedTuple):
    """Arrow's types for the columns of plain numbers, by position, and their decimal mark."""

    types: dict[int, Any]
    decimal: str | None = None


def plan_numbers(
    names: Row | None, rows: list[Row], decimals: list[str], may_be_numbers: Callable[[str], bool]
) -> NumberPlan:
    """The columns that the first rows show to be numbers beyond doubt.

    Parsing these at once, and not as text first, is what makes a large file quick to read.
    """
    whole, settling = {}, set()
    fractions: dict[str, dict[int, Any]] = {mark: {} for mark in decimals}
    for place, cells in enumerate(zip(*(row.cells for row in rows))):
        name = names.cells[place] if names else f"x{place}"
        values = set(cells) - _NO_VALUE
        if names and place == 0 and all(names.cells[1:2]) and all(map(str.isdigit, cells)):
            name = name or "x0"  # Row numbers.
        has_codes = any(len(text) >= LONG_CODE and text.isdigit() for text in values)
        if not (name and values and may_be_numbers(name)) or has_codes:
            continue
        if all(map(_WHOLE.fullmatch, values)):
            whole[place] = pa.int64()
            continue
        for mark in decimals:
            if all(map(_FRACTION[mark].fullmatch, values)):
                fractions[mark][place] = pa.float64()
                if any(mark in text and not _MAY_BE_GROUPED.fullmatch(text) for text in values):
                    settling.add(mark)
    marks = decimals if len(decimals) == 1 else list(settling)
    if len(marks) != 1:
        return NumberPlan(whole)
    return NumberPlan(whole | fractions[marks[0]], marks[0])


class TableBody:
    """The tidy text of a table's rows, which begin on line `start` and have `width` cells.

    `size` is a guess at the number of its bytes.
    """

    def __init__(
        self,
        pieces: Iterable[str],
        size: int,
        dialect: Dialect,
        width: int,
        start: int,
        all_quoted: bool,
    ) -> None:
        self._dialect, self._width, self._start = dialect, width, start
        self._all_quoted = all_quoted
        self._bytes, self._n_lines = _gather(pieces, size)

    def columns(self, plan: NumberPlan) -> tuple[list[FileColumn], str | None]:
        """The columns, and their decimal mark if that is settled. A plan that fails is dropped."""
        try:
            table, passed = self._parse(plan, _BLOCK)
            holds = all(_fits_a_float(table.column(place)) for place in plan.types)
        except pa.ArrowInvalid:
            holds = False
        if not holds:
            plan = NumberPlan({})
            table, passed = self._parse_as_text()
        n_records = len(table) + len(passed)
        if n_records == self._n_lines:
            lines = np.arange(self._start, self._start + n_records)
        else:  # Cells hold line breaks. Walking the rows also finds a quote that is never closed.
            lines = np.array([row.line for row in self._rows()])
        lines, cells = np.delete(lines, passed), table.columns
        del table
        if not (filled := self._filled(cells, lines)).all():
            cells, lines = [column.filter(filled) for column in cells], lines[filled]
        del self._bytes
        no_texts = pa.nulls(len(lines), pa.string())
        columns = []
        for place in range(self._width):
            column = FileColumn("", no_texts, lines)
            if place in plan.types:
                column.numbers = _joined(cells[place])
            else:
                column.texts = cells[place]
                if not self._dialect.sep.isascii():
                    column.texts = pc.replace_substring(cells[place], _STAND_IN, self._dialect.sep)
                column.trim()
            cells[place] = None  # The next column can have its memory.
            columns.append(column)
        return columns, plan.decimal

    def _rows(self) -> Iterator[Row]:
        return self._dialect.rows(lines_of(self._bytes.tobytes().decode()), self._start - 1)

    def _parse_as_text(self) -> tuple[Any, list[int]]:
        try:
            return self._parse(NumberPlan({}), LONGEST_LINE)
        except pa.ArrowInvalid:  # Arrow counts rows, and the user needs the line.
            for row in self._rows():
                if len(row.cells) != self._width and self._dialect.is_filled(row):
                    refuse_width(row, self._width, self._dialect)
            raise

    def _parse(self, plan: NumberPlan, block_size: int) -> tuple[Any, list[int]]:
        """Arrow's table, and the positions of the records that it left out as holding nothing."""
        dialect, passed = self._dialect, []

        def on_other_width(row: Any) -> str:
            passed.append(row.number - 1)
            return "skip" if dialect.holds_nothing(row.text) else "error"

        sep, source = dialect.sep, self._bytes.data
        if not sep.isascii():
            sep, source = (
                _STAND_IN,
                memoryview(bytes(source).replace(sep.encode(), _STAND_IN.encode())),
            )
        types = {str(place): plan.types.get(place, pa.string()) for place in range(self._width)}
        table = arrow_csv.read_csv(
            pa.py_buffer(source),
            arrow_csv.ReadOptions(use_threads=False, block_size=block_size, column_names=[*types]),
            arrow_csv.ParseOptions(
                delimiter=sep,
                quote_char=dialect.quote,
                escape_char=dialect.escape or False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_other_width,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                decimal_point=plan.decimal or ".",
                null_values=sorted(_NO_VALUE),
                strings_can_be_null=self._all_quoted,
                quoted_strings_can_be_null=not self._all_quoted,
            ),
        )
        return table, passed

    def _filled(self, columns: list[Any], lines: Array) -> Array:
        """Which rows hold something, if only the mark of a gap."""
        filled = np.zeros(len(lines), dtype=bool)
        for column in columns:
            if column.type == pa.string():
                filled |= (
                    pc.not_equal(pc.utf8_trim_whitespace(column), "").fill_null(False).to_numpy()
                )
            else:
                filled |= column.is_valid().to_numpy()
            if filled.all():
                return filled
        ends = np.flatnonzero(self._bytes == ord("\n"))
        starts = np.append(0, ends + 1)
        for row in np.flatnonzero(~filled):
            place = lines[row] - self._start
            text = self._bytes[starts[place] : ends[place]].tobytes().decode()
            filled[row] = not self._dialect.holds_nothing(text.replace(self._dialect.quote, ""))
        return filled


def _gather(pieces: Iterable[str], size: int) -> tuple[Array, int]:
    """The pieces as UTF-8, and the number of lines. A NumPy array fills faster than bytes do."""
    room, end, n_lines = np.empty(size, np.uint8), 0, 0
    for piece in pieces:
        codes = np.frombuffer(piece.encode(), np.uint8)
        if end + len(codes) > len(room):
            filled, room = room[:end], np.empty(2 * (end + len(codes)), np.uint8)
            room[:end] = filled
        room[end : end + len(codes)] = codes
        end += len(codes)
        n_lines += int(np.count_nonzero(codes == ord("\n")))
    while end > 1 and room[end - 2] == ord("\n"):  # Dropping these as rows would copy the table.
        end, n_lines = end - 1, n_lines - 1
    return room[:end], n_lines


def _joined(numbers: Any) -> Array:
    """With NaN for null. This is quicker than Arrow's own conversion of many chunks."""
    return np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in numbers.chunks])


def _fits_a_float(numbers: Any) -> bool:
    """Whether none is so large that it may be a code, which has to be looked at as text."""
    return (pc.max(numbers).as_py() or 0) < 10 ** (LONG_CODE - 1)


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
