"""Compare an outcome under two interventions on a treatment."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from .._evaluation.bootstrap import bootstrap_query
from .._evaluation.render.text import aligned, visible
from .._evaluation.summary import Section
from .._network.network import BayesianNetwork
from . import console, models, options
from .outputs import TABLES
from .query import read_value, read_values


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    options.add_model_argument(parser)
    add("--treatment", metavar="NODE", required=True, help="the node that is set from outside")
    add(
        "--values", metavar="VALUE", nargs=2, required=True, help="the two values that it is set to"
    )
    add("--outcome", metavar="NODE", required=True, help="the node that is compared")
    add("--state", help="the outcome's state or range (default: its last state, or its mean)")
    add("--evidence", metavar="NODE=VALUE", help="restricts the population", **options.SEVERAL)
    add(
        "--data",
        type=Path,
        metavar="FILE",
        help="for intervals: the table that a saved learner learns from again",
    )
    add("--groups", metavar="COLUMN", help="a column of that table whose rows are drawn together")
    add("--resamples", type=int, default=200, metavar="N", help="(default: %(default)s)")
    add("--level", type=float, default=0.95, help="of the intervals (default: %(default)s)")
    TABLES.add_option(parser, "-o", "--output")
    options.add_run_options(parser)
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    """Write the files, and print the effect."""
    TABLES.check(args.output, [args.model, *filter(None, [args.data])])
    if args.groups and not args.data:
        raise ValueError("--groups needs --data.")
    console.announce_compiling()
    model = models.open_model(args.model, args.model_encoding)
    network = getattr(model, "network_", model)
    question = partial(
        BayesianNetwork.effect,
        treatment=args.treatment,
        outcome=args.outcome,
        values=args.values,
        state=args.state and read_value(network, args.outcome, args.state),
        evidence=read_values("--evidence", args.evidence, network),
    )
    if args.data:
        answer = _with_intervals(model, question, args)
    else:
        answer = question(network).to_frame("estimate")
    table = answer.rename_axis("quantity").reset_index()
    rows = [[name, *(f"{n:.4g}" for n in numbers)] for name, *numbers in table.to_numpy()]
    section = Section(visible(_title(args, network)), list(table.columns), rows)
    TABLES.write(table, args.output, aligned(section))


def _with_intervals(model: Any, question: Any, args: argparse.Namespace) -> pd.DataFrame:
    if isinstance(model, BayesianNetwork) or hasattr(model, "classes_"):
        raise ValueError(
            "--data needs a model that `learn` saved as .skbn, so that it can learn again."
        )
    table = options.read(args.data, args)
    nodes = list(getattr(model, "feature_names_in_", table.columns))
    absent = [name for name in (*nodes, *filter(None, [args.groups])) if name not in table]
    if absent:
        raise ValueError(f"{args.data.name} has no column {absent[0]!r}.")
    return bootstrap_query(
        model,
        table[nodes],
        question,
        groups=table[args.groups] if args.groups else None,
        n_resamples=args.resamples,
        level=args.level,
        random_state=args.seed,
        n_jobs=args.jobs,
        verbose=console.shows_progress(),
    )


def _title(args: argparse.Namespace, network: BayesianNetwork) -> str:
    states = [s for s in network.states(args.outcome) if s not in ("(missing)", "(other)")]
    state = args.state or (states[-1] if states else None)
    what = f"Mean of {args.outcome}" if state is None else f"Probability of {args.outcome}={state}"
    first, second = (f"do({args.treatment}={value})" for value in args.values)
    given = f", given {', '.join(args.evidence)}" if args.evidence else ""
    return f"{what}: first {first}, second {second}{given}"
