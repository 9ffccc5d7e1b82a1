"""Learn a Bayesian network over all the columns of a table."""

import argparse
from typing import Any

from .._evaluation.inputs import describe_table
from .._evaluation.render.text import aligned, visible
from .._evaluation.summary import Section, number
from . import fitting, models, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    fitting.add_arguments(parser, models.LEARNERS, fitting.OUTPUTS, required=False)


def run(args: argparse.Namespace) -> None:
    """Learn, write the files, and print the edges."""
    fitting.check_outputs(args, fitting.OUTPUTS)
    learner = fitting.make_estimator(args, models.LEARNERS)
    table = options.read(args.file, args)
    row_facts = fitting.pop_row_facts(table, args)
    options.check_several_columns(table)
    fitting.train(learner, table, None, row_facts)
    try:
        fitting.OUTPUTS.write(learner, args.output)
    finally:  # A full disk must not cost the edges, nor a closed pipe the files.
        print(
            visible(f"{args.file.name}: {describe_table(table)}."), "", *_edges(learner), sep="\n"
        )


def _edges(learner: Any) -> list[str]:
    strengths = learner.edge_strengths_.sort_values(ascending=False, kind="stable")
    rows = [[f"{parent} -> {child}", number(nats)] for (parent, child), nats in strengths.items()]
    title = f"{type(learner).__name__} found {len(rows):,} edge{'s' * (len(rows) != 1)}"
    return aligned(Section(title, ["edge", "strength (nats)"], rows)) if rows else [title]
