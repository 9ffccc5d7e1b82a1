"""Measure a saved model on labelled rows, and show their drift."""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

from .._encoding.cells import to_scalar
from .._encoding.columns import Categories
from .._encoding.matching import listing
from .._estimators.base import model_of
from .._estimators.readable import performance_of
from .._evaluation.render.text import aligned, visible
from .._evaluation.summary import Section, number
from .._plot.curves import amount
from .._plot.performance import ClassifierResult, RegressorResult
from .._reading import find_column
from . import console, decisions, models, options, rows
from .outputs import Outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a .skbn file from fit or save")
    add("file", type=Path, metavar="FILE", help="rows that the model did not learn from")
    add("--target", metavar="COLUMN", help="their true values (default: named as in training)")
    _page().add_option(parser, "-o", "--output")
    decisions.add_class_options(add, "the figures and the page are about")
    options.add_reading_options(parser, types=False)


def run(args: argparse.Namespace) -> None:
    """Write the page, and print the figures."""
    _page().check(args.output, [args.model, args.file])
    console.announce_compiling()
    model = models.open_predictor(args.model)
    classes = getattr(model, "classes_", None)
    sides = decisions.named_sides(args, classes)
    target = args.target or models.target_of(model)
    named = hasattr(model, "feature_names_in_")
    types = {target: float} if classes is None else {}
    table, X, _ = rows.read_for_model(args, model_of(model).inputs, target, named, types=types)
    cells = table[find_column(target, list(table.columns))]
    y = cells if classes is None else _as_classes(cells, classes)

    label = 1 if classes is None or "label" not in sides else list(classes).index(sides["label"])
    result = performance_of(model, X, y, label)
    is_regression = isinstance(result, RegressorResult)
    sections = _errors(result) if is_regression else _class_figures(result)
    sections.append(_drift(model.drift(X)))
    lines = [visible(f"{args.file.name}: {len(X):,} rows.")]
    for section in sections:
        lines += ["", *aligned(section)]
    _page(X=X, y=y, **sides).write(model, args.output, lines)


def _page(**arguments: Any) -> Outputs:
    return Outputs({".html": lambda model, path: model.to_html(path, **arguments)})


def _as_classes(cells: pd.Series, classes: Any) -> Any:
    """The model's own classes for the file's text."""
    known = Categories("class", tuple(map(to_scalar, classes.tolist())))
    if cells.isna().any():
        raise ValueError(
            f"The target {cells.name!r} has a gap in data row {cells.isna().argmax() + 1}. Every "
            "row needs a class: fill or remove those rows."
        )
    places = {text: known.code_of(text) for text in cells.unique()}
    unknown = [text for text, place in places.items() if place == len(classes)]
    if unknown:
        raise ValueError(
            f"The target {cells.name!r} holds {listing(unknown, 3)}, but the model's classes are "
            f"{listing(known.values)}."
        )
    return classes[cells.map(places).to_numpy(dtype=int)]


def _class_figures(result: ClassifierResult) -> list[Section]:
    overall = [
        ["accuracy", number(result.accuracy), number(result.guess_accuracy)],
        ["log-loss", number(result.log_loss), number(result.guess_log_loss)],
    ]
    by_class = [
        [c.name, *map(number, (c.share, c.mean_probability, c.auc, c.average_precision))]
        for c in result.classes
    ]
    header = ["class", "share", "predicted", "AUC", "average precision"]
    sections = [Section("Overall", ["measure", "model", "by shares alone"], overall)]
    if by_class:
        sections.append(Section("Against the other classes", header, by_class))
    if len(result.classes) == 1:
        (only,) = result.classes
        header = ["from", "flagged", "recall", "precision", "false alarms"]
        lines = [list(map(number, line)) for line in only.thresholds]
        sections.append(Section(visible(f"Thresholds for {only.name}"), header, lines))
    return sections


def _errors(result: RegressorResult) -> list[Section]:
    errors = [
        ["RMSE", amount(result.rmse), amount(result.guess_rmse)],
        ["mean absolute error", amount(result.mae), amount(result.guess_mae)],
        ["mean error", amount(result.bias), ""],
        ["R²", number(result.r2), ""],
    ]
    coverage = [[number(p, 2), number(share), amount(width)] for p, share, width in result.coverage]
    return [
        Section("Errors", ["measure", "model", "one guess for all"], errors),
        Section("Intervals", ["level", "covered", "median width"], coverage),
    ]


def _drift(frame: pd.DataFrame) -> Section:
    ranked = frame.sort_values("psi", ascending=False, kind="stable").round(3)
    lines = [[name, *map(number, values)] for name, *values in ranked.itertuples()]
    title = "Drift from the training rows (a psi over 0.1 is a shift, and over 0.25 a large one)"
    return Section(title, ["column", *frame.columns], lines)
