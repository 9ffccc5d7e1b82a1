"""Learn a Bayesian network over all the columns of a table."""

import argparse
from typing import Any

from .._estimators.dynamic import DynamicLearner, default_learner
from .._evaluation.inputs import describe_table
from .._evaluation.render.text import aligned, visible
from .._evaluation.summary import Section, number
from . import fitting, models, options
from .outputs import Outputs

_OUTPUTS = Outputs(
    {**fitting.OUTPUTS.writers, ".html": lambda fitted, path: fitted.network_.to_html(path)}
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    fitting.add_arguments(parser, models.LEARNERS, _OUTPUTS, required=False)
    group = options.add_panel_options(parser, "any of these learns a network over time")
    group.add_argument("--lags", type=int, metavar="N", help="steps back (default: 1)")


def run(args: argparse.Namespace) -> None:
    """Learn, write the files, and print the edges."""
    fitting.check_outputs(args, _OUTPUTS)
    learner = fitting.make_estimator(args, models.LEARNERS)
    table = options.read(args.file, args)
    row_facts = fitting.pop_row_facts(table, args)
    options.check_several_columns(table)
    if (args.unit, args.time, args.lags) != (None, None, None):
        learner = _over_time(learner, args)
    fitting.train(learner, table, None, row_facts)
    heading = visible(f"{args.file.name}: {describe_table(table)}.")
    _OUTPUTS.write(learner, args.output, [heading, "", *_edges(learner)])


def _over_time(learner: Any, args: argparse.Namespace) -> DynamicLearner:
    """As in Python, the default learner keeps numbers continuous."""
    if type(learner) is type(default_learner()) and "continuous_features" not in dict(args.set):
        learner.set_params(continuous_features=default_learner().continuous_features)
    return DynamicLearner(learner, args.unit, args.time, 1 if args.lags is None else args.lags)


def _edges(learner: Any) -> list[str]:
    strengths = learner.edge_strengths_.sort_values(ascending=False, kind="stable")
    rows = [[f"{parent} -> {child}", number(nats)] for (parent, child), nats in strengths.items()]
    title = f"{type(learner).__name__} found {len(rows):,} edge{'s' * (len(rows) != 1)}"
    return aligned(Section(title, ["edge", "strength (nats)"], rows)) if rows else [title]
