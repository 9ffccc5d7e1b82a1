"""How much each pair of variables tells about each other, and shortlists drawn from that."""

from collections.abc import Callable, Iterable

import numpy as np

from .._counts.table import is_continuous
from .._graph.families import parent_lists
from .._jit import Array
from .family_scores import Scorer, family_score, score_additions


def information(scorer: Scorer, n_nodes: int, batches: Callable[[int], Iterable[range]]) -> Array:
    """What the score gains from one edge, for each pair of the first ``n_nodes`` variables.

    With a ``likelihood`` scorer that is N·I(X; Y), where N is the number of rows in which both are
    known.
    """
    gains = np.zeros((n_nodes, n_nodes))
    nodes = np.arange(n_nodes, dtype=np.int32)
    empty = np.zeros(1, dtype=np.int32)
    continuous = is_continuous(scorer.table)[:n_nodes]
    for batch in batches(n_nodes):
        for child in batch:
            # A pair is scored once: with its continuous node as the child, or else its later one.
            parents = nodes[np.where(continuous == continuous[child], nodes < child, ~continuous)]
            scores = np.empty(len(parents))
            score_additions(scorer, empty, child, parents, scores)
            scores -= family_score(scorer, empty, child)
            gains[child, parents] = gains[parents, child] = scores
    return gains


def shortlist(relevance: Array, allowed: Array, size: int | None, start: Array) -> Array | None:
    """Whether the start joins each pair, or either has the other in its ``size`` most relevant."""
    if size is None or size >= len(relevance) - 1:
        return None
    ranked = np.argsort(np.where(allowed | allowed.T, -relevance, np.inf), axis=1, kind="stable")
    chosen = np.zeros(relevance.shape, dtype=bool)
    np.put_along_axis(chosen, ranked[:, :size], True, axis=1)
    for child, parents in enumerate(parent_lists(start)):
        chosen[child, parents] = True
    return chosen | chosen.T
