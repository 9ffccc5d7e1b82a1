"""Gather what the page of `to_html` says about a fitted classifier."""

from collections.abc import Sequence

from scipy.special import expit

from .._plot.model_page import Overview, Setting
from .importance import edge_votes
from .log_odds import LogOdds
from .shares import class_shares

_MOST_PAIRS = 10


def overview_of(
    log_odds: LogOdds, classes: Sequence[str], estimator: str, settings: Sequence[Setting]
) -> Overview:
    model = log_odds.model
    parts = log_odds.decomposition
    total = parts.variances.sum()
    n_networks = len(model.members)
    pairs = [(pair, variance) for pair, variance in parts.pair_variances.items() if variance]
    return Overview(
        target=model.members[0].columns[-1].name,
        label=classes[log_odds.label],
        versus=classes[log_odds.versus],
        classes=list(zip(classes, class_shares(model))),
        n_rows=max(counts.sum() for counts in model.members[0].counts),
        base_probability=expit(parts.base[0]),
        curves=[
            (log_odds.curves[node], parts.variances[node] / (total or 1))
            for node in parts.by_importance()
        ],
        pairs=[
            (log_odds.surface(*pair), variance / total) for pair, variance in pairs[:_MOST_PAIRS]
        ],
        held_by_curves=parts.curve_variances.sum() / total if total else 1.0,
        directions={
            model.inputs[node].name: "raises" if (sign > 0) == (log_odds.label == 1) else "lowers"
            for node, sign in model.directions.items()
        },
        n_networks=n_networks,
        edges=[(*edge, n) for edge, n in edge_votes(model).items() if 2 * n >= n_networks],
        estimator=estimator,
        settings=settings,
    )
