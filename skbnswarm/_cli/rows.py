"""Read a file of rows for a fitted model, each column as the type that it had in training."""

import argparse
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from .._encoding.columns import Bins, Column
from .._encoding.matching import TRUTHS
from . import options

_TIME_TYPES = {"date": "datetime64[ns]", "duration": "timedelta64[ns]"}


def read_as_text(args: argparse.Namespace) -> pd.DataFrame:
    return options.read(args.file, args, defaultdict(lambda: str))


def read_for_model(
    args: argparse.Namespace,
    columns: Sequence[Column],
    target: str,
    named: bool,
    keep: Sequence[str] = (),
    types: Mapping[str, Any] | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The whole table, the part that the model takes, and the table's names for that part.

    Other columns are left as text, unless ``types`` names them.
    """
    sources = [column.name for column in columns]
    if args.header is False or not named:
        found = list(read_as_text(args).columns)
        if len(found) == len(columns):
            sources = found
        elif set(found) != {*sources, target}:
            raise ValueError(
                f"{args.file.name} has {len(found)} columns and the model takes {len(columns)}. "
                "With no names to match, they go by position: leave out the others with --drop."
            )
    needed = [name for name in sources if name in args.drop]
    if needed:
        raise ValueError(f"The model needs the column {needed[0]!r}. Take it out of --drop.")
    dtype = defaultdict(lambda: str, types or {})
    dtype.update(zip(sources, map(_type_in_fit, columns)))
    flags = [name for name, column in zip(sources, columns) if _is_flag(column)]
    if flags:
        texts = read_as_text(args)
        dtype |= {name: _type_of_flags(texts[name]) for name in flags if name in texts}
    table = options.read(args.file, args, dtype, keep)
    labels = [column.name for column in columns] if named else range(len(columns))
    return table, table[sources].set_axis(labels, axis=1), sources


def _type_in_fit(column: Column) -> Any:
    if isinstance(column, Bins):
        return _TIME_TYPES.get(column.unit, float)
    kinds = set(map(type, column.values))
    return float if kinds and kinds <= {int, float} else str


def _is_flag(column: Column) -> bool:
    values = column.states[: column.n_values]
    return bool(values) and set(values) <= {0, 1}


def _type_of_flags(texts: pd.Series) -> Any:
    """Flags may be written as words or as numbers, whichever training had."""
    words = {text.lower() for text in texts.dropna().unique()}
    return bool if words & {*TRUTHS, "t", "f"} else float
