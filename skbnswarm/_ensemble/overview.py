"""Gather what the page of `to_html` says about a fitted classifier."""

from collections.abc import Sequence

from .._plot.model_page import Overview, Reading, Setting, edit_lines, reading_of
from .importance import edge_votes
from .log_odds import LogOdds
from .predictor import Model
from .shares import class_shares


def overview_of(
    model: Model,
    sides: Sequence[tuple[int, int]],
    classes: Sequence[str],
    estimator: str,
    settings: Sequence[Setting],
) -> Overview:
    """``sides`` are the pairs of classes whose odds the page shows."""
    n_networks = len(model.members)
    first = LogOdds.of(model, *sides[0])
    return Overview(
        target=model.members[0].columns[-1].name,
        classes=dict(zip(classes, class_shares(model))),
        n_rows=max(counts.sum() for counts in model.members[0].counts),
        readings=[_reading(LogOdds.of(model, *pair), classes) for pair in sides],
        edits=edit_lines(
            model.edits, [curve.column for curve in first.curves], classes, first.label
        ),
        n_networks=n_networks,
        edges=[(*edge, n) for edge, n in edge_votes(model).items() if 2 * n >= n_networks],
        estimator=estimator,
        settings=settings,
        has_prior=model.class_prior is not None,
    )


def _reading(log_odds: LogOdds, classes: Sequence[str]) -> Reading:
    flip = 1 if log_odds.label == 1 else -1
    directions = {node: flip * sign for node, sign in log_odds.model.directions.items()}
    return reading_of(log_odds, directions, classes[log_odds.label], classes[log_odds.versus])
