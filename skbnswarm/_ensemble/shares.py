"""How the training rows spread over each column, recovered from the members' counts."""

from typing import TYPE_CHECKING

import numpy as np

from .._jit import Array
from .member import Member

if TYPE_CHECKING:
    from .predictor import Model


def class_shares(model: "Model") -> Array:
    """The share of the training rows in each class."""
    tally = member_tallies(model.members[0])[-1]
    if model.class_weights is not None:
        tally = tally * model.class_weights
    return tally / tally.sum() if tally.any() else np.full(len(tally), 1 / len(tally))


def class_tallies(model: "Model", index: int, node: int) -> Array:
    """One member's counts by class and by a column's state: (n_classes, n_states)."""
    member = model.members[index]
    for child in (node, *range(len(member.counts))):
        family = member.family(child)
        if node in family and model.target in family:
            axes = [family.index(model.target), family.index(node)]
            return np.einsum(member.counts[child], range(len(family)), axes)
    return np.outer(class_shares(model), member_tallies(member)[node])


def member_tallies(member: Member) -> list[Array]:
    """Each node's counts by state, from the table that saw the most rows."""
    tallies = [np.zeros(column.n_states) for column in member.columns]
    for child, counts in enumerate(member.counts):
        for axis, node in enumerate(member.family(child)):
            tally = counts.sum(axis=tuple(other for other in range(counts.ndim) if other != axis))
            if tally.sum() > tallies[node].sum():
                tallies[node] = tally
    return tallies
