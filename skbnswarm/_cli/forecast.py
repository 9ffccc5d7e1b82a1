"""Predict the next steps of each unit, with a network over time."""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

from .._estimators.dynamic import DynamicLearner
from .._network.forecasting import table_columns
from .._network.network import coded_of
from .._network.slices import Slices
from . import console, models, options, rows
from .outputs import TABLES, write_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    options.add_model_argument(parser)
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="the units' rows so far")
    add("--steps", type=int, default=1, metavar="N", help="how far ahead (default: 1)")
    add("--proba", metavar="COLUMN", help="give this column's probabilities instead")
    TABLES.add_option(parser, "-o", "--output")
    options.add_panel_options(parser, "by default, as when the model was learned")
    options.add_reading_options(parser, types=False)


def run(args: argparse.Namespace) -> None:
    """Write the forecasts to the files, or else print them as CSV."""
    TABLES.check(args.output, [args.model, args.file])
    console.announce_compiling()
    model = models.open_model(args.model, args.model_encoding)
    network = getattr(model, "network_", model)
    slices = Slices.of(coded_of(network))
    keys: dict[str, Any] = {"unit": args.unit, "time": args.time}
    if isinstance(model, DynamicLearner):
        model.set_params(**{name: key for name, key in keys.items() if key is not None})
        history = _read(args, slices, model.time, has_dates=model.time_step_[0] != "number")
        keys = {}
    else:
        model = network
        history = _read(args, slices, args.time, has_dates=False)
    if args.proba is None:
        result = model.forecast(history, args.steps, **keys)
    else:
        result = model.forecast_proba(history, args.proba, args.steps, **keys).rename(columns=str)
    write_rows(result.reset_index(allow_duplicates=True), args.output)


def _read(
    args: argparse.Namespace, slices: Slices, time: str | None, has_dates: bool
) -> pd.DataFrame:
    """The model's columns as the types that they had, and the units as they are written."""
    present = rows.read_as_text(args).columns
    columns = [column for column in table_columns(slices) if column.name in present]
    types = {name: "datetime64[ns]" if has_dates else float for name in present if name == time}
    return rows.read_for_model(args, columns, "", named=True, types=types)[0]
