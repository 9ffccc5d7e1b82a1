"""How much each column and each edge matter, read from the counts."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import xlogy

from .._jit import Array
from .._network import strength
from .._network.network import coded_of
from .._terms.decomposition import Decomposition
from .shares import class_shares

if TYPE_CHECKING:
    from .predictor import Model

_ROUNDING = 1e-24  # A variance that is only the error of the arithmetic.


def feature_importances(model: "Model") -> Array:
    """Shares of the log-odds' variance, or failing that of the information about the class."""
    credit = _information_credit(model) if model.why_not_additive else _variance_credit(model)
    return credit / (credit.sum() or 1)


def _variance_credit(model: "Model") -> Array:
    """Over all pairs of classes, each weighted by how common both are."""
    shares = class_shares(model)
    contrasts = np.sqrt(shares)[:, None] * (np.eye(len(shares)) - shares)
    scores = model.term_model.combined(contrasts)
    variances = Decomposition(scores, model.shares, model.coinciding(contrasts)).variances
    return np.where(variances > _ROUNDING, variances, 0)


def _information_credit(model: "Model") -> Array:
    """By column, what it tells about the class.

    A node is credited with what it tells given its parents. A parent is credited with how much
    less the node would tell without it, so both halves of an XOR count.
    """
    target = model.target
    credit = np.zeros(target + 1)
    for member in model.members:
        for node, counts in enumerate(member.counts):
            family = member.family(node)
            if target not in family:
                continue
            last = len(family) - 1
            class_axis = family.index(target)
            told = information(counts, class_axis, last) if node != target else 0.0
            credit[node] += member.weights[node] * told
            for axis, parent in enumerate(family[:-1]):
                if node == target:
                    credit[parent] += information(counts, axis, last)
                elif parent != target:
                    without = information(counts.sum(axis=axis, keepdims=True), class_axis, last)
                    credit[parent] += member.weights[node] * max(told - without, 0.0)
    return credit[: len(model.inputs)]


def edge_votes(model: "Model") -> dict[tuple[str, str], int]:
    """How many members join two nodes, most first, under the direction that more of them take.

    A classifier's edges from the class are left out, since every member has them all.
    """
    names = [column.name for column in model.members[0].columns]
    arrows = Counter[tuple[int, int]]()
    for member in model.members:
        for child, above in enumerate(member.parents):
            arrows.update((parent, child) for parent in above[model.class_is_root :])
    votes: Counter[tuple[str, str]] = Counter()
    for (parent, child), count in arrows.most_common():
        edge = names[parent], names[child]
        votes[edge[::-1] if edge[::-1] in votes else edge] += count
    return dict(votes.most_common())


def edge_strengths(model: "Model") -> pd.Series:
    """Each edge's strength, averaged over the members, in which an absent edge counts as 0."""
    totals: Counter[tuple[str, str]] = Counter()
    for network in model.networks:
        totals.update(dict(zip(network.edges, strength.edge_strengths(coded_of(network)))))
    edges = [[edge[end] for edge in totals] for end in range(2)]
    index = pd.MultiIndex.from_arrays(edges, names=["parent", "child"])
    strengths = pd.Series(list(totals.values()), index, float, "strength") / len(model.members)
    return strengths.sort_values(ascending=False, kind="stable")


def information(counts: Array, one: int, other: int) -> float:
    """The mutual information of two axes given the rest, less what chance alone would show."""
    gain = 0.0
    for axes, sign in (((), 1), ((one,), -1), ((other,), -1), ((one, other), 1)):
        margin = counts.sum(axis=axes)
        gain += sign * xlogy(margin, margin).sum()
    seen = [(counts.sum(axis=axis, keepdims=True) > 0) for axis in (one, other)]
    freedom = (
        np.maximum(seen[0].sum(axis=other, keepdims=True) - 1, 0)
        * np.maximum(seen[1].sum(axis=one, keepdims=True) - 1, 0)
    ).sum()
    return max(gain - freedom / 2, 0.0) / (counts.sum() or 1) if freedom else 0.0
