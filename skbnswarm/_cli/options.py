"""The options that commands share, and what is done with them."""

import argparse
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._encoding.labels import check_not_amounts
from .._export.network_files import FORMATS
from .._reading import TableReader, find_column

SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
_USUAL_CLASSES = 20


def add_reading_options(parser: argparse.ArgumentParser, types: bool = True) -> None:
    """The options of `read_table`; without `types`, for a command that knows the columns'."""
    add = parser.add_argument_group("reading a file").add_argument
    add("--sep", help="one character, 'tab' or 'space' (default: inferred)")
    add("--encoding", default="utf-8", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--decimal", metavar="MARK", help="the decimal mark (default: inferred)")
    add("--thousands", metavar="MARK", help="the mark between groups of three digits")
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row holds the names; without them, columns are x0, x1, ...",
    )
    add("--header-rows", type=int, metavar="N", help="rows of names, then of units or questions")
    add("--skip-rows", type=int, default=0, metavar="N", help="lines above the table")
    add("--sheet", metavar="NAME", help="the Excel sheet, if there are several")
    add("--gaps", metavar="TEXT", help="what marks a gap, besides ? and an empty cell", **SEVERAL)
    add("--drop", metavar="COLUMN", help="columns to leave out", **SEVERAL)
    if types:
        add("--text", metavar="COLUMN", help="columns to read as text, such as codes", **SEVERAL)
        add("--dates", metavar="COLUMN", help="columns that must be dates", **SEVERAL)


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    """The file that `models.open_model` takes."""
    about = f"a .skbn file from fit, learn or save, or a network: {', '.join(FORMATS)}, also as .gz"
    parser.add_argument("model", type=Path, metavar="MODEL", help=about)
    parser.add_argument(
        "--model-encoding", metavar="NAME", help="of another program's network, such as latin-1"
    )


def add_target_option(parser: argparse.ArgumentParser) -> None:
    """``--target`` and ``--task``, as `split_target` takes them."""
    add = parser.add_argument
    add("--target", metavar="COLUMN", help="what to predict (default: the last column)")
    add(
        "--task",
        choices=["classify", "regress"],
        help="whether the target holds classes or amounts (default: judged by its values)",
    )


def add_panel_options(parser: argparse.ArgumentParser, title: str) -> Any:
    """``--unit`` and ``--time``, in a group of their own, which is returned."""
    group = parser.add_argument_group(f"repeated measures ({title})")
    group.add_argument("--unit", metavar="COLUMN", help="whose row it is; without it, one series")
    group.add_argument("--time", metavar="COLUMN", help="when; without it, rows are in order")
    return group


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """``--seed`` and ``--jobs``."""
    add = parser.add_argument
    add("--seed", type=seed, default=0, metavar="N", help="the random seed (default: 0)")
    add("--jobs", type=jobs, default=1, metavar="N", help="cores to use; -1 is all (default: 1)")


def seed(text: str) -> int:
    """The value of ``--seed``."""
    if not 0 <= int(text) < 2**32:
        raise argparse.ArgumentTypeError(f"must be from 0 to {2**32 - 1}")
    return int(text)


def jobs(text: str) -> int:
    """The value of ``--jobs``."""
    if int(text) == 0:
        raise argparse.ArgumentTypeError("must not be 0; -1 uses every core")
    return int(text)


def read(
    path: Path,
    args: argparse.Namespace,
    dtype: Mapping[str, Any] | None = None,
    keep: Sequence[str] = (),
) -> pd.DataFrame:
    """Read a file as the reading options say. `dtype` stands for ``--text`` and ``--dates``.

    Without it, columns of dates are found. Rows are numbered: the file's own labels are left out,
    unless `keep` names them.
    """
    find_dates = dtype is None
    if dtype is None:
        dtype = dict.fromkeys(args.text, str) | dict.fromkeys(args.dates, "datetime64[ns]")
    names = "sep encoding decimal thousands header header_rows skip_rows sheet gaps drop"
    given = {name: getattr(args, name) for name in names.split()}
    reader = TableReader(dtype=dtype, find_dates=find_dates, keep=keep, **given)
    return reader.read(path).reset_index(drop=True)


def check_several_columns(table: pd.DataFrame) -> None:
    """Refuse a table with nothing to relate, which a wrong separator also gives."""
    if table.shape[1] < 2:
        raise ValueError(
            f"The table has only the column(s) {list(table.columns)}, and needs at least two. "
            "If the file has more, name its separator with --sep."
        )


def split_target(
    table: pd.DataFrame, target: str | None, task: str | None
) -> tuple[pd.DataFrame, pd.Series]:
    """The features and the target, which is the last column if none is named."""
    check_several_columns(table)
    name = find_column(-1 if target is None else target, list(table.columns))
    y = table[name]
    if y.dtype.kind == "M":  # Classes are labels, whatever they spell.
        y = y.astype(str).where(y.notna())
    unfit = y.isna().any() or (y.dtype.kind == "f" and (y % 1).any())
    if target is None and task != "regress" and (unfit or not 1 < y.nunique() <= len(y) / 2):
        raise ValueError(
            f"The last column, {name!r}, has gaps, fractions, one value or mostly distinct values, "
            "so it may not hold classes. Name the column to predict with --target."
        )
    return table.drop(columns=name), y


def is_regression(y: pd.Series, task: str | None) -> bool:
    """As ``--task`` says, or else whether the target holds numbers that a classifier refuses."""
    if task is not None or y.dtype.kind not in "iuf":
        return task == "regress"
    numbers = y.dropna().to_numpy(dtype=float)
    if (numbers != np.floor(numbers)).any():
        return True
    values, labels = np.unique(numbers, return_inverse=True)
    try:
        check_not_amounts(values, labels)
    except ValueError:
        return True
    if len(values) > _USUAL_CLASSES:
        warnings.warn(
            f"The {len(values):,} whole numbers in {y.name!r} are taken for classes. If they are "
            "amounts, pass --task regress.",
            stacklevel=2,
        )
    return False
