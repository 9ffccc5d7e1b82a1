"""`read_table`."""

import lzma
import os
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .arff import read_arff
from .column_types import convert, kind_of
from .decoding import OPENERS
from .delimited import read_delimited
from .doubts import warn_of_totals
from .grid import FileColumn, Grid
from .headers import Layout, find_column
from .notation import is_like_a_number, notations
from .parquet import read_parquet
from .statistics_files import STATISTICS_FILES, read_statistics_file
from .workbooks import read_workbook

_MANY_COLUMNS = 50


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    thousands: str | None = None,
    header: bool | None = None,
    header_rows: int | None = None,
    skip_rows: int = 0,
    sheet: str | None = None,
    gaps: Sequence[str] = (),
    drop: Sequence[str | int] = (),
    dtype: Mapping[Any, Any] | None = None,
) -> pd.DataFrame:
    """Read delimited text, Parquet, Excel, ARFF, Stata, SPSS or SAS into a DataFrame.

    What R, pandas, Excel, a database or Weka writes needs no options. Empty cells and ``?`` are
    gaps, and so are ``NA``, ``NULL`` and the like among numbers. A first column with no name is
    the index. A file that could be read in two ways is refused, with the line and the option
    that settles it.

    Parameters
    ----------
    path : str or path
        The extension picks the reader: ``.parquet``, ``.xlsx``, ``.arff``, ``.dta``, ``.sav``,
        ``.sas7bdat``, ``.xpt``, and delimited text for any other. Text and ARFF may be compressed
        (``.gz``, ``.bz2``, ``.xz``).
    sep : str, optional
        One character, ``"tab"``, or ``"space"`` for runs of spaces. By default, whichever of
        comma, semicolon, tab, bar and spaces fits the file.
    encoding : str, default="utf-8"
        The encoding of a text file.
    decimal : {".", ","}, optional
        The decimal mark. By default, the one that fits all the file's numbers.
    thousands : str, optional
        The mark between groups of three digits.
    header : bool, optional
        Whether the first row holds the names. By default it does, but a first row that looks like
        data is refused. With False the columns are ``x0``, ``x1``, ...
    header_rows : int, optional
        The number of rows in the header. The first holds the names, and the others, such as units
        or a survey's questions, are left out. By default, rows that look like those are refused.
    skip_rows : int, default=0
        The number of lines above the table, where they cannot be told from it.
    sheet : str, optional
        The Excel sheet, needed when several hold something.
    gaps : list of str
        More texts that mark a gap, such as ``["-"]``.
    drop : list of str or int
        Columns to leave out, by name or position.
    dtype : dict, optional
        Types by column name or position: ``str``, ``"category"``, ``float``, ``int``, ``bool``,
        ``"datetime64[ns]"`` or another pandas type. Only the kind of type counts, so an ``int``
        column may hold gaps and fractions. ``dict(frame.dtypes)`` reads a file like `frame`.
        As in pandas, a ``defaultdict``'s default is the type of all other columns.

    Returns
    -------
    DataFrame
        The table, with text column names.

    Notes
    -----
    Parquet, ARFF, Stata, SPSS and SAS files describe themselves, so only `drop`, `dtype`, `gaps`
    and `encoding` apply to them. Parquet may be a partitioned folder, and its named index becomes a
    column.

    A warning points out a text column of dates, values that differ only in case or spacing, and
    ``1.200`` in a file of semicolons that does not show its decimal mark. Giving the column's type,
    or `decimal`, silences it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skbnswarm import read_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "agents.csv")
    ...     _ = path.write_text("code;height\\n007;1,83\\n009;?\\n")
    ...     read_table(path, dtype={"code": str}).to_dict("list")
    {'code': ['007', '009'], 'height': [1.83, nan]}
    """
    reader = TableReader(
        sep, encoding, decimal, thousands, header, header_rows, skip_rows, sheet, gaps, drop, dtype
    )
    return reader.read(path)


@dataclass
class TableReader:
    """The options of `read_table`. With `find_dates`, text that can only be dates becomes dates.

    Row labels that `keep` names stay columns.
    """

    sep: str | None
    encoding: str
    decimal: str | None
    thousands: str | None
    header: bool | None
    header_rows: int | None
    skip_rows: int
    sheet: str | None
    gaps: Sequence[str]
    drop: Sequence[str | int]
    dtype: Mapping[Any, Any] | None
    find_dates: bool = False
    keep: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.drop = [self.drop] if isinstance(self.drop, str | int) else list(self.drop)
        self._gaps = [self.gaps] if isinstance(self.gaps, str) else list(map(str, self.gaps))
        self._notations = notations(self.decimal, self.thousands)
        if not isinstance(self.skip_rows, int) or self.skip_rows < 0:
            raise ValueError(f"skip_rows (--skip-rows) must be 0 or more, not {self.skip_rows!r}.")
        if not isinstance(self.header, bool | None):  # pandas' header=0 means True.
            raise ValueError(f"header must be True, False or None, not {self.header!r}.")
        rows = self.header_rows
        if rows is not None and (type(rows) is not int or rows < 1 or self.header is False):
            raise ValueError(
                f"header_rows (--header-rows) must be 1 or more, and needs a header; got {rows!r}."
            )

    def read(self, path: str | os.PathLike[str]) -> pd.DataFrame:
        """The table in a file, or a ValueError that starts with the file's name."""
        path = Path(path).expanduser()
        suffix = (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()
        try:
            if suffix in (".parquet", ".pq"):
                return self._from_frame(read_parquet(path))
            if suffix == ".arff":
                return self._from_frame(read_arff(path, self.encoding, self._gaps))
            if path.suffix.lower() in STATISTICS_FILES:
                table = read_statistics_file(path, self.encoding, self._gaps, self._keeping_codes)
                return self._from_frame(table)
            if suffix in STATISTICS_FILES:
                raise ValueError(f"Compressed {suffix} files cannot be read. Unpack it first.")
            if suffix in (".xls", ".ods", ".zip", ".json", ".jsonl"):
                raise ValueError(f"{suffix} files cannot be read. Save the table as .csv or .xlsx.")
            layout = Layout(
                self.skip_rows,
                self.header,
                self.header_rows,
                self.drop,
                self._gaps,
                self._may_be_numbers,
            )
            if suffix in (".xlsx", ".xlsm"):
                return self._from_grid(read_workbook(path, self.sheet, layout))
            grid = read_delimited(path, self.sep, self.encoding, layout, self._notations)
            return self._from_grid(grid)
        except (ValueError, EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            if isinstance(error, OSError) and error.errno is not None:  # Not a decompressor's.
                raise
            raise ValueError(f"{path.name}: {error}") from error

    def _may_be_numbers(self, name: str) -> bool:
        """Whether no option can stand against parsing this column as numbers straight away."""
        dtype = {} if self.dtype is None else self.dtype
        by_position = not all(isinstance(key, str) for key in (*dtype, *self.drop))
        if by_position or name in self.drop or any(map(is_like_a_number, self._gaps)):
            return False
        wanted = dtype.get(name, self._default_type())
        return wanted is None or kind_of(wanted) == "number"

    def _keeping_codes(self, names: list[str]) -> set[str]:
        """The columns whose value labels are not wanted."""
        numbers = {name for name, kind in self._kinds(names).items() if kind == "number"}
        return numbers | {find_column(key, names) for key in self.drop}

    def _default_type(self) -> Any:
        factory = self.dtype.default_factory if isinstance(self.dtype, defaultdict) else None
        return factory() if factory else None

    def _kinds(self, names: list[str], labels: Sequence[str] = ()) -> dict[str, str]:
        kinds = {find_column(key, names): kind_of(to) for key, to in (self.dtype or {}).items()}
        default = self._default_type()
        if default is not None:
            return {name: kind_of(default) for name in names if name not in labels} | kinds
        return kinds

    def _from_grid(self, grid: Grid) -> pd.DataFrame:
        names = [column.name for column in grid.columns]
        grid.labels = [name for name in grid.labels if name not in self.keep]
        kinds = self._kinds(names, grid.labels)
        n_rows = len(grid.columns[0].lines)
        dropped = {find_column(key, names) for key in self.drop}
        warn_of_totals(grid.columns)
        grid.columns = [column for column in grid.columns if column.name not in dropped]
        values = convert(grid, kinds, self._notations, self._gaps, self.find_dates)
        labels = [np.asarray(values.pop(name)) for name in grid.labels if name in values]
        for name, cells in values.items():
            if isinstance(cells, np.ndarray):  # Arrow may lend its memory read-only.
                values[name] = np.require(cells, requirements="W")
        # Copying joins the columns into blocks, which pandas asks for only when there are many.
        table = pd.DataFrame(values, index=pd.RangeIndex(n_rows), copy=len(values) > _MANY_COLUMNS)
        return table.set_index(labels) if labels else table

    def _from_frame(self, table: pd.DataFrame) -> pd.DataFrame:
        """A file that declares its types keeps them, unless others are asked for."""
        if len(table) == 0:
            raise ValueError("The table has no rows.")
        names = list(table.columns)
        lines = np.arange(1, len(table) + 1)
        kinds = self._kinds(names)
        table = table.drop(columns=[find_column(key, names) for key in self.drop])
        if self._gaps:
            numbers = pd.to_numeric(pd.Series(self._gaps), errors="coerce").dropna().tolist()
            for name, column in table.items():
                table[name] = column.mask(
                    column.isin(numbers if column.dtype.kind in "iuf" else self._gaps)
                )
        # Cells keep their own types: as a Python float, float32's 0.1 would gain digits.
        changed = [
            FileColumn.of_values(name, np.fromiter(column.array, object), lines)
            for name, column in table.items()
            if name in kinds and (kinds[name] == "text" or kinds[name] != kind_of(column.dtype))
        ]
        values = convert(Grid(changed), kinds, self._notations, self._gaps, find_dates=False)
        return pd.DataFrame(dict(table.items()) | values, index=table.index) if values else table
