"""The options that commands share, and what is done with them."""

import argparse
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from .._tables import find_column, read_table


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """The options of `read_table`."""
    add = parser.add_argument_group("reading a file").add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    add("--sep", help="one character, 'tab' or 'space' (default: inferred)")
    add("--encoding", default="utf-8", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--decimal", default=".", metavar="MARK", help="the decimal mark (default: .)")
    add("--thousands", metavar="MARK", help="the mark between groups of three digits")
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row holds the names; without them, columns are x0, x1, ...",
    )
    add("--skip-rows", type=int, default=0, metavar="N", help="lines above the table")
    add("--sheet", metavar="NAME", help="the Excel sheet, if there are several")
    add("--gaps", metavar="TEXT", help="what marks a gap, besides ? and an empty cell", **several)
    add("--drop", metavar="COLUMN", help="columns to leave out", **several)
    add("--text", metavar="COLUMN", help="columns to read as text, such as codes", **several)
    add("--dates", metavar="COLUMN", help="columns of dates like 2024-01-31", **several)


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
    path: Path, args: argparse.Namespace, dtype: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """Read a file as the reading options say. ``--text`` and ``--dates`` override `dtype`."""
    types = dict.fromkeys(args.text, str) | dict.fromkeys(args.dates, "datetime64[ns]")
    names = "sep encoding decimal thousands header skip_rows sheet gaps drop".split()  # noqa: SIM905
    given = {name: getattr(args, name) for name in names}
    return read_table(path, dtype={**(dtype or {}), **types}, **given)


def split_target(table: pd.DataFrame, target: str | None) -> tuple[pd.DataFrame, pd.Series]:
    """The features and the classes. With no target named, the last column holds the classes."""
    if table.shape[1] < 2:
        raise ValueError(
            f"The table has only the column(s) {list(table.columns)}, and needs a target and a "
            "feature. If the file has more, name its separator with --sep."
        )
    name = find_column(-1 if target is None else target, list(table.columns))
    y = table[name]
    unfit = y.isna().any() or y.nunique() > len(y) / 2 or (y.dtype.kind == "f" and (y % 1).any())
    if target is None and unfit:
        raise ValueError(
            f"The last column, {name!r}, has gaps, fractions or mostly distinct values, so it may "
            "not hold the classes. Name the column that does with --target."
        )
    return table.drop(columns=name), y


def check_output(path: Path, extensions: Collection[str], inputs: Collection[Path] = ()) -> None:
    """Refuse a file that cannot or must not be written, before the work that would fill it."""
    if path.suffix.lower() not in extensions:
        raise ValueError(f"{path}: the name must end in one of {', '.join(extensions)}.")
    if not path.parent.is_dir():
        raise ValueError(f"{path}: there is no folder {path.parent}.")
    if path.is_dir():
        raise ValueError(f"{path} is a folder.")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise ValueError(f"{path} is also an input, and would be overwritten. Pick another name.")
