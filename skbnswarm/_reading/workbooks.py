"""Excel workbooks, through openpyxl. The cost follows the cells that hold something."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from .._encoding.cells import text_of
from .._extras import require
from .grid import SAMPLE_ROWS, FileColumn, Grid, Row
from .headers import count_titles, name_columns, split_header

Sheet = dict[int, dict[int, Any]]  # Values by row number and column position.


class _SheetChoiceError(ValueError):
    """The workbook is sound, but it is not clear which sheet to read."""


def read_workbook(
    path: Path, sheet: str | None, skip_rows: int, header: bool | None, drop: Sequence[str | int]
) -> Grid:
    """The table on a sheet."""
    openpyxl = require("openpyxl", "files")
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles that it would not save.
        try:
            cells, formulas = _load(openpyxl, file, sheet, skip_rows)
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
    rows = rows[count_titles(rows, header, drop) :]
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
    names, rows = split_header(rows, header)
    lines = np.array([line for line in cells if line >= rows[0].line])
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
    return name_columns(columns, names, drop)


def _load(
    openpyxl: Any, file: IO[bytes], name: str | None, skip_rows: int
) -> tuple[Sheet, list[tuple[int, int]]]:
    """The sheet's values, and the places of the formulas that have none."""
    book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    name = _choose_sheet(book, name)
    cells: Sheet = {}
    blanks = set()
    for cell in _cells(book[name], skip_rows):
        value, place = cell.value, cell.column - 1
        if value is None:
            if cell.data_type == "n":  # A formula that gave an empty text has another type.
                blanks.add((cell.row, place))
        elif cell.data_type == "e":
            cells.setdefault(cell.row, {})[place] = "#N/A"
        elif not isinstance(value, str) or value.strip():
            is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
            cells.setdefault(cell.row, {})[place] = int(value) if is_whole else value
    if not blanks:
        return cells, []
    # openpyxl shows either values or formulas.
    book = openpyxl.load_workbook(file, read_only=True, keep_links=False)
    places = ((c.row, c.column - 1) for c in _cells(book[name], skip_rows) if c.data_type == "f")
    return cells, [place for place in places if place in blanks]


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
