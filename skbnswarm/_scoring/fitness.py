"""One way for a search to judge a graph, whatever the fitness. Higher is better."""

from typing import NamedTuple

import numpy as np

from .._graph.families import family_key
from .._jit import Array, kernel
from .._jit.dispatch import by_kind
from .family_scores import Scorer, family_score, recall
from .residuals import ResidualFitness, evaluate_residuals
from .rows import RowFitness, evaluate_rows


class EdgeFitness(NamedTuple):
    """The mean conditional mutual information of a graph's edges."""

    information: Array


Fitness = Scorer | RowFitness | EdgeFitness | ResidualFitness


@kernel
def _evaluate_families(scorer: Scorer, graph: Array, keep: bool) -> float:
    total = 0.0
    for node in range(len(graph)):
        score = recall(scorer.cache, family_key(graph[node], node))
        total += family_score(scorer, graph[node], node) if np.isnan(score) else score
    return total


@kernel
def _evaluate_edges(fitness: EdgeFitness, graph: Array, keep: bool) -> float:
    total = 0.0
    n_edges = 0
    for node in range(len(graph)):
        n_edges += graph[node, 0]
        for slot in range(1, graph[node, 0] + 1):
            total += fitness.information[node, graph[node, slot]]
    return total / max(n_edges, 1)


# evaluate(fitness, graph, keep) is the graph's fitness. `keep` says that the graphs to come will
# differ little from this one.
evaluate = by_kind(
    {
        Scorer: _evaluate_families,
        RowFitness: evaluate_rows,
        EdgeFitness: _evaluate_edges,
        ResidualFitness: evaluate_residuals,
    }
)
