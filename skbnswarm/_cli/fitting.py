"""What `fit` and `learn` share: an estimator from the options, and its files."""

import argparse
import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._estimators.parameters import check_parameters
from .._extras import require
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


def prepare(args: argparse.Namespace, choices: Mapping[str, Any], outputs: Outputs) -> Any:
    """The unfitted estimator, once all that can be checked without the table has been."""
    outputs.check(args.output, [args.file])
    if any(path.suffix.lower() in _PICTURES for path in args.output):
        require("matplotlib", "plot")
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


def train(estimator: Any, X: Any, y: Any) -> None:
    """Fit the estimator, and leave it ready to be saved."""
    console.announce_compiling()
    estimator.fit(X, y)
    if hasattr(estimator, "verbose"):  # The file must not depend on there having been a terminal.
        estimator.set_params(verbose=False)
