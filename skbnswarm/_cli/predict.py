"""Predict each row of a table with a saved model."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from .._encoding.columns import Column, unique_label
from .._encoding.matching import listing
from .._estimators.base import model_of
from .._network.network import BayesianNetwork, coded_of
from .._reading import find_column
from . import console, decisions, models, options, rows
from .outputs import TABLES, write_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    options.add_model_argument(parser)
    add("file", type=Path, metavar="FILE", help="the rows to predict")
    TABLES.add_option(parser, "-o", "--output")
    add("--probabilities", action="store_true", default=None, help="add each class's probability")
    add("--reasons", type=count, metavar="N", help="add each row's N strongest reasons")
    add("--threshold", type=probability, metavar="P", help="predict --positive from probability P")
    add(
        "--interval",
        type=probability,
        metavar="LEVEL",
        help="for a number, add the ends of an interval that covers this share, such as 0.9",
    )
    add("--positive", metavar="CLASS", help="the class that --threshold is about")
    add(
        "--keep",
        metavar="COLUMN",
        help="columns to copy, such as an ID; row labels with no name are x0",
        **options.SEVERAL,
    )
    add("--target", metavar="COLUMN", help="the node to predict, if the model has no class")
    options.add_reading_options(parser, types=False)


def count(text: str) -> int:
    """The value of ``--reasons``."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def probability(text: str) -> float:
    """The value of ``--threshold``."""
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("must be from 0 to 1")
    return float(text)


def run(args: argparse.Namespace) -> None:
    """Write or print one line per row."""
    TABLES.check(args.output, [args.model, args.file])
    if args.positive is not None and args.threshold is None:
        raise ValueError("--positive needs --threshold, the probability from which to predict it.")
    console.announce_compiling()  # Loading a model already runs kernels.
    model, columns, target = _open(args)
    named = isinstance(model, BayesianNetwork) or hasattr(model, "feature_names_in_")
    table, X, sources = rows.read_for_model(args, columns, target, named, args.keep)
    kept = table[[find_column(name, list(table.columns)) for name in dict.fromkeys(args.keep)]]

    if isinstance(model, BayesianNetwork):
        answers = {"prediction": model.predict(X, target)}
    elif is_regressor(model):
        answers = _regress(model, X, sources, args)
    else:
        answers = _classify(model, X, sources, args)
    added = pd.DataFrame(answers).rename(columns=lambda name: unique_label(name, args.keep))
    write_rows(pd.concat([kept, added], axis=1), args.output)


def _classify(
    model: Any, X: pd.DataFrame, names: list[str], args: argparse.Namespace
) -> dict[str, Any]:
    """The prediction, and the columns that were asked for beside it."""
    classes = model.classes_
    logs = model.predict_log_proba(X)
    chosen = logs.argmax(axis=1)
    if args.threshold is not None:
        positive = decisions.class_place("--positive", args.positive, classes)
        chosen = decisions.by_threshold(logs, positive, args.threshold)
    answers = {"prediction": classes[chosen]}
    if args.probabilities:
        answers |= {f"P({c})": p for c, p in zip(classes, np.exp(logs).T)}
    if args.reasons:
        rivals = decisions.likeliest_other(logs, chosen)
        answers |= decisions.top_reasons(model, X, names, chosen, rivals, args.reasons)
    return answers


def _regress(
    model: Any, X: pd.DataFrame, names: list[str], args: argparse.Namespace
) -> dict[str, Any]:
    answers = {"prediction": model.predict(X)}
    if args.interval is not None:
        answers |= dict(model.predict_interval(X, args.interval).items())
    if args.reasons:
        answers |= decisions.largest_reasons(model, X, names, args.reasons)
    return answers


def _check_classifier(model: Any, args: argparse.Namespace) -> None:
    if args.target not in (None, model.class_node_):
        raise ValueError(f"{args.model} predicts only {model.class_node_!r}. Omit --target.")
    if len(model.classes_) < 2 and (args.reasons or args.threshold is not None):
        raise ValueError(f"{args.model} knows one class, and --reasons and --threshold need two.")
    if args.threshold is not None and args.positive is None:
        raise ValueError(
            "--threshold needs --positive, the class whose probability it is. "
            f"The classes are {listing(model.classes_.tolist())}."
        )
    cause = model_of(model).why_not_additive
    if args.reasons and cause:
        raise ValueError(f"{args.model} has no exact --reasons, because {cause}.")


def _open(args: argparse.Namespace) -> tuple[Any, list[Column], str]:
    """An estimator or a network, the columns that it predicts from, and the one it predicts."""
    model = models.open_model(args.model, args.model_encoding)
    if not isinstance(model, BayesianNetwork) and is_regressor(model):
        if args.probabilities or args.threshold is not None:
            raise ValueError(f"{args.model} predicts a number, so it has no probabilities.")
        if args.target not in (None, models.target_of(model)):
            raise ValueError(f"{args.model} predicts only its own target. Omit --target.")
        return model, list(model_of(model).inputs), models.target_of(model)
    if args.interval is not None:
        raise ValueError("--interval needs a regressor, which fit makes from a numeric target.")
    if hasattr(model, "classes_"):
        _check_classifier(model, args)
        return model, list(model_of(model).inputs), model.class_node_
    network = getattr(model, "network_", model)
    if args.target is None:
        raise ValueError(f"{args.model} has no class. Name the column to predict with --target.")
    for flag in ("probabilities", "reasons", "threshold"):
        if vars(args)[flag] is not None:
            raise ValueError(f"--{flag} needs a model with a class, which fit makes.")
    target = find_column(args.target, network.nodes)
    columns = [column for column in coded_of(network).columns if column.name != target]
    if args.header is not False:
        columns = _present(columns, list(rows.read_as_text(args).columns))
    return network, columns, target


def _present(columns: list[Column], names: list[str]) -> list[Column]:
    """The nodes that have a column. A network sums the others out."""
    absent = [column.name for column in columns if column.name not in names]
    if len(absent) == len(columns):
        raise ValueError(f"There is no column for any of the other nodes: {listing(absent)}.")
    if absent:
        console.say(f"warning: The nodes {listing(absent)} have no column, and are unknown.")
    return [column for column in columns if column.name in names]
