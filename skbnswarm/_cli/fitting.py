"""What `fit` and `learn` share: an estimator from the options, and its files."""

import argparse
import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from .._estimators.parameters import check_parameters
from .._extras import require
from .._reading import find_column
from .._saving.save_and_load import save
from . import console, models, options
from .outputs import Outputs

_PICTURES = (".png", ".svg", ".pdf")
_WORDS = {"true": True, "false": False, "none": None}
_MAX_PIXELS = 8000


def _draw(estimator: Any, path: Path) -> None:
    pyplot = require("matplotlib.pyplot", "plot")
    pyplot.switch_backend("agg")  # There may be no display.
    figure = estimator.network_.plot().figure
    figure.savefig(path, dpi=min(150, _MAX_PIXELS / figure.get_size_inches().max()))
    pyplot.close(figure)


OUTPUTS = Outputs(
    {
        ".skbn": save,
        **dict.fromkeys(models.NETWORK_FILES, lambda fitted, path: fitted.network_.to_file(path)),
        ".dot": lambda fitted, path: path.write_text(fitted.network_.to_dot(), encoding="utf-8"),
        **dict.fromkeys(_PICTURES, _draw),
    }
)


def add_arguments(
    parser: argparse.ArgumentParser, choices: Mapping[str, Any], outputs: Outputs, required: bool
) -> None:
    """Declare the shared options. The first of the choices is the default model."""
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="the table to learn from")
    outputs.add_option(parser, "-o", "--output", required=required)
    add(
        "--model",
        choices=list(choices),
        default=next(iter(choices)),
        metavar="NAME",
        help="one of %(choices)s (default: %(default)s)",
    )
    add(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter of the estimator, such as class_prior=balanced; may be repeated",
    )
    add("--weights", metavar="COLUMN", help="the rows' weights; it is not a feature")
    add("--groups", metavar="COLUMN", help="rows that share its value are held out together")
    options.add_run_options(parser)
    options.add_reading_options(parser)


def setting(text: str) -> tuple[str, Any]:
    """The value of ``--set``: a name, and a Python literal or else plain text."""
    name, equals, value = map(str.strip, text.partition("="))
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"must be NAME=VALUE, not {text!r}")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError):
        if value.startswith(("[", "(", "{")):
            raise argparse.ArgumentTypeError(
                f"cannot read {value!r}. Names inside it need quotes, and so does the whole, "
                "as in \"required_edges=[('a', 'b')]\""
            ) from None
        return name, _WORDS.get(value.lower(), value)


def check_outputs(args: argparse.Namespace, outputs: Outputs) -> None:
    """Refuse, before any work, files that cannot be written."""
    outputs.check(args.output, [args.file])
    if any(path.suffix.lower() in _PICTURES for path in args.output):
        require("matplotlib", "plot")


def pop_row_facts(table: pd.DataFrame, args: argparse.Namespace) -> dict[str, Any]:
    """Take the weights and the groups out of the table, as arguments of ``fit``."""
    facts = {}
    for argument, option in ("sample_weight", "weights"), ("groups", "groups"):
        name = getattr(args, option)
        if name is None:
            continue
        cells = table.pop(find_column(name, list(table.columns)))
        if cells.isna().any():
            raise ValueError(
                f"--{option}: {name!r} has a gap in data row {cells.isna().argmax() + 1}. Every "
                "row needs a value there."
            )
        if option == "weights" and (cells.dtype.kind not in "iuf" or (cells < 0).any()):
            raise ValueError(f"--weights: {name!r} must hold numbers, none of them negative.")
        facts[argument] = cells.to_numpy()
    return facts


def make_estimator(args: argparse.Namespace, choices: Mapping[str, Any]) -> Any:
    """The unfitted estimator, with its parameters checked."""
    estimator = choices[args.model]()
    known = estimator.get_params()
    for name, _ in args.set:
        if name not in known:
            raise ValueError(
                f"--set: {args.model} has no parameter {name!r}. It has {', '.join(known)}."
            )
    run = {"random_state": args.seed, "n_jobs": args.jobs, "verbose": console.shows_progress()}
    estimator.set_params(**{name: run[name] for name in run if name in known} | dict(args.set))
    check_parameters(estimator)
    return estimator


def train(estimator: Any, X: Any, y: Any, row_facts: Mapping[str, Any]) -> None:
    """Fit the estimator, and leave it ready to be saved."""
    console.announce_compiling()
    estimator.fit(X, y, **row_facts)
    # The file must not depend on there having been a terminal.
    estimator.set_params(**{name: False for name in estimator.get_params() if "verbose" in name})
