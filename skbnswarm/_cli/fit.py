"""Train a classifier or a regressor on a table, and save it."""

import argparse
from typing import Any

from .._evaluation.inputs import Dataset, check_dataset
from .._evaluation.render.text import visible
from .._files import extension_of
from . import decisions, fitting, models, options
from .outputs import Outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    options.add_target_option(parser)
    fitting.add_arguments(parser, models.OURS, _outputs({}), required=True)
    decisions.add_class_options(
        parser.add_argument_group("the .html page").add_argument, "it is about"
    )


def run(args: argparse.Namespace) -> None:
    """Fit, write the files, and say what was read."""
    fitting.check_outputs(args, _outputs({}))
    table = options.read(args.file, args)
    row_facts = fitting.pop_row_facts(table, args)
    X, y = options.split_target(table, args.target, args.task)
    is_regression = options.is_regression(y, args.task)
    if is_regression:
        _check_regression(args)
    estimator = fitting.make_estimator(args, models.REGRESSORS if is_regression else models.OURS)
    dataset = check_dataset(X, y, is_regression=is_regression)
    outputs = _outputs(_sides_of_page(args, dataset))
    fitting.train(estimator, dataset.X, dataset.y, row_facts)
    outputs.write(estimator, args.output, [visible(f"{args.file.name}: {dataset.describe()}.")])
    print(visible(f"{type(estimator).__name__} written to {', '.join(map(str, args.output))}."))


def _outputs(sides: dict[str, Any]) -> Outputs:
    page = {".html": lambda fitted, path: fitted.to_html(path, **sides)}
    return Outputs({**fitting.OUTPUTS.writers, **page})


def _check_regression(args: argparse.Namespace) -> None:
    if args.model not in models.REGRESSORS:
        raise ValueError(f"{args.model} predicts classes, and the target is a number. Use osi.")
    for path in args.output:
        if extension_of(path) not in (".skbn", ".html"):
            raise ValueError(f"{path}: a regressor has no one network. Write .skbn or .html.")


def _sides_of_page(args: argparse.Namespace, dataset: Dataset) -> dict[str, Any]:
    """The classes that the page compares. A page that cannot be made is refused before the fit."""
    if ".html" not in map(extension_of, args.output):
        if args.positive is not None or args.versus is not None:
            raise ValueError("--positive and --versus are for a page, such as -o model.html.")
        return {}
    if args.model == "aode":
        raise ValueError("aode has no curves to show on an .html page. Pick another --model.")
    return decisions.named_sides(args, None if dataset.is_regression else dataset.classes)
