"""Excel workbooks, through openpyxl. The cost follows the cells that hold something."""

import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from .._encoding.cells import text_of
from .._extras import require
from .grid import SAMPLE_ROWS, FileColumn, Grid, Row
from .headers import Layout, count_titles, name_columns, split_header

Sheet = dict[int, dict[int, Any]]  # Values by row number and column position.
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


class _SheetChoiceError(ValueError):
    """The workbook is sound, but it is not clear which sheet to read."""


def read_workbook(path: Path, sheet: str | None, layout: Layout) -> Grid:
    """The table on a sheet."""
    openpyxl = require("openpyxl", "files")
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles that it would not save.
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            name = _choose_sheet(book, sheet)
            cells, formulas = _load(openpyxl, file, book[name], layout.skip_rows)
            merged = _merged_ranges(openpyxl, book[name])
        except _SheetChoiceError:
            raise
        except Exception as error:  # The zip and XML readers each have errors of their own.
            raise ValueError(
                f"The file is not an Excel workbook, or is damaged ({error})."
            ) from error

    width = 1 + max((max(row) for row in cells.values()), default=0)
    rows = [
        Row(line, [text_of(cells[line].get(place, "")).strip() for place in range(width)])
        for line in list(cells)[:SAMPLE_ROWS]
    ]
    rows = rows[count_titles(rows, layout) :]
    lacking = [(line, place) for line, place in formulas if not rows or line >= rows[0].line]
    reasons = {
        place: (
            f"Cell {openpyxl.utils.get_column_letter(place + 1)}{line} has a formula with no "
            "stored value. Open the workbook in a spreadsheet program and save it, to compute it."
        )
        for line, place in reversed(lacking)
    }
    if reasons and (len(rows) < 2 or lacking[0][0] == rows[0].line or max(reasons) >= width):
        raise ValueError(reasons[lacking[0][1]])
    names, rows = split_header(rows, layout)
    lines = np.array([line for line in cells if line >= rows[0].line])
    _fill_merged(cells, merged, lines.tolist(), width)
    body = [cells[line] for line in lines.tolist()]
    used = set().union(*body)
    no_texts = pa.nulls(len(body), pa.string())
    columns = []
    for place in range(width):
        column = FileColumn("", no_texts, lines)
        if place in used:
            values = np.array([row.get(place, "") for row in body], dtype=object)
            column = FileColumn.of_values("", values, lines)
        column.unreadable = reasons.get(place, "")
        columns.append(column)
    return name_columns(columns, names, layout.drop)


def _load(
    openpyxl: Any, file: IO[bytes], sheet: Any, skip_rows: int
) -> tuple[Sheet, list[tuple[int, int]]]:
    """The sheet's values, and the places of the formulas that have none."""
    cells: Sheet = {}
    blanks = set()
    for cell in _cells(sheet, skip_rows):
        value = cell.value
        place = cell.column - 1
        if value is None:
            if cell.data_type == "n":  # A formula that gave an empty text has another type.
                blanks.add((cell.row, place))
        elif cell.data_type == "e":
            cells.setdefault(cell.row, {})[place] = "#N/A"
        elif not isinstance(value, str) or value.strip():
            cells.setdefault(cell.row, {})[place] = _value_of(openpyxl, cell)
    if not blanks:
        return cells, []
    # openpyxl shows either values or formulas.
    book = openpyxl.load_workbook(file, read_only=True, keep_links=False)
    formulas = (cell for cell in _cells(book[sheet.title], skip_rows) if cell.data_type == "f")
    return cells, sorted(blanks.intersection((cell.row, cell.column - 1) for cell in formulas))


def _value_of(openpyxl: Any, cell: Any) -> Any:
    """Excel has one type for all numbers, and one for durations and times of day."""
    value = cell.value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return int(value)
    shows_no_date = isinstance(value, datetime) and re.fullmatch(
        "[hms:.0\\\\]+", cell.number_format
    )
    if isinstance(value, time) or (
        shows_no_date and ":" in cell.number_format and value.year == 1900
    ):
        return timedelta(days=openpyxl.utils.datetime.to_excel(value))
    return value


def _merged_ranges(openpyxl: Any, sheet: Any) -> list[tuple[int, int, int, int]]:
    """The left, top, right and bottom of each, from 1. A read-only sheet does not list them."""
    with sheet._get_source() as source:
        return [openpyxl.utils.range_boundaries(r.decode()) for r in _MERGED.findall(source.read())]


def _fill_merged(
    cells: Sheet, merged: list[tuple[int, int, int, int]], lines: list[int], width: int
) -> None:
    """Give a merged cell's value to each cell that it covers in the table's rows."""
    for left, top, right, bottom in sorted(merged):
        row = cells.get(top, {})
        is_a_note = len(row) == 1 and top == bottom
        if top >= lines[0] and left - 1 in row and not is_a_note:
            covered = dict.fromkeys(range(left - 1, min(right, width)), row[left - 1])
            for line in lines[bisect_left(lines, top) : bisect_right(lines, bottom)]:
                cells[line].update(covered)


def _cells(sheet: Any, skip_rows: int = 0) -> Iterator[Any]:
    """The cells that are in the file, not all those within the size that it claims."""
    filler = require("openpyxl.cell.read_only", "files").EMPTY_CELL
    sheet.reset_dimensions()
    for row in filter(None, sheet.iter_rows(min_row=skip_rows + 1)):
        yield from (cell for cell in row if cell is not filler)


def _choose_sheet(book: Any, name: str | None) -> str:
    """The sheet that is named, or the only visible one with something on it."""
    names = [sheet.title for sheet in book.worksheets]
    if name is None and len(names) == 1:
        return str(names[0])
    if name is None:
        filled = [
            sheet.title
            for sheet in book.worksheets
            if sheet.sheet_state == "visible" and any(c.value is not None for c in _cells(sheet))
        ]
        if len(filled) == 1:
            return str(filled[0])
    elif name in names:
        return name
    raise _SheetChoiceError(f"The workbook has the sheets {names}. Pick one with sheet (--sheet).")
