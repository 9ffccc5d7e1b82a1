"""Greedy thick thinning."""

from collections.abc import Callable
from typing import Any

from .._estimators.base import with_parameters
from .._estimators.parameters import documented
from .._estimators.searching_learner import NodeNames, SearchingLearner
from .._jit import Array
from .._scoring.family_scores import Scorer
from .._scoring.fitness import evaluate
from .._search.climb import ADD, REMOVE, climb
from .._search.problem import Problem


@documented
@with_parameters
class GreedyThickThinning(SearchingLearner):
    """Add the best edge until none helps, then remove the worst until no removal helps.

    It starts from the required edges, and never reverses an edge. It is the OSI paper's "Greedy".

    Examples
    --------
    >>> import pandas as pd
    >>> from skbnswarm.baselines import GreedyThickThinning
    >>> X = pd.DataFrame({"a": list("xxyy" * 9), "b": list("ppqq" * 9), "c": list("uvuv" * 9)})
    >>> [sorted(edge) for edge in GreedyThickThinning().fit(X).network_.edges]
    [['a', 'b']]
    """

    fitness: str | Callable[[Array], float] = "mdl"
    penalty: float = 1.0
    equivalent_sample_size: float = 1.0
    max_parents: int | None = None
    # What you know of the graph
    required_edges: Any = None
    forbidden_edges: Any = None
    tiers: Any = None
    initial_edges: Any = None
    # From columns to states and tables
    n_bins: int | str = "auto"
    binning: Any = "quantile"
    categorical_features: Any = None
    continuous_features: Any = None
    max_categories: int | None = 64
    missing: str = "unknown"
    weighting: str = "auto"
    smoothing: str | float = "backoff"
    # How long to search
    max_time: float | None = None
    n_refinements: int = 2
    # Running
    verbose: bool | int = False

    def _initial_edges(self) -> Any:
        return self.initial_edges

    def _search(self, problem: Problem[Scorer], nodes: NodeNames) -> Array:
        graph = problem.start.copy()
        problem.progress.record(evaluate(problem.fitness, graph, False))
        for moves in ADD, REMOVE:
            climb(problem, graph, moves)
            problem.progress.record(evaluate(problem.fitness, graph, False))
        return graph
