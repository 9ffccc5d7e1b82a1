"""Write a structure search of your own, and get the rest of a learner with it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any, ClassVar

import numpy as np

from ._estimators.base import with_parameters
from ._estimators.constraints import Edge, find_edges, parents_of
from ._estimators.learner import LEARNER_PARAMETERS
from ._estimators.parameters import Parameter, documented
from ._estimators.searching_learner import NodeNames, RandomisedLearner
from ._estimators.training import find_node
from ._graph.families import make_graph, parent_lists
from ._graph.rules import FORBIDDEN, REQUIRED
from ._jit import Array
from ._limits import MAX_PARENTS
from ._scoring.family_scores import Scorer, family_score
from ._scoring.fitness import evaluate
from ._search.problem import Problem

__all__ = ["StructureLearner"]


class _NamedProblem:
    """A `Problem` by the nodes' names. `StructureLearner.search` documents it."""

    def __init__(self, problem: Problem[Scorer], nodes: list[str]) -> None:
        self.nodes = list(nodes)
        self.rng = problem.rng
        self._problem = problem
        self._names = tuple(nodes)
        children, parents = np.nonzero(problem.rules.status == REQUIRED)
        self._required = set(zip(parents.tolist(), children.tolist()))
        self._best = evaluate(problem.fitness, problem.start, False)
        problem.progress.record(self._best)

    def family_score(self, node: str, parents: Iterable[str]) -> float:
        child = find_node(node, self._names, "family_score")
        listed = [parents] if isinstance(parents, str) else parents
        above = sorted({find_node(parent, self._names, "family_score") for parent in listed})
        if child in above:
            raise ValueError(f"family_score was given {node!r} as a parent of itself.")
        if len(above) > MAX_PARENTS or self._too_large(child, above):
            return -math.inf
        self._count_evaluation()
        return family_score(self._problem.fitness, np.array([len(above), *above], np.int32), child)

    def score(self, edges: Any) -> float:
        found = self._with_required(edges)
        parents = parents_of(found, self._names, "The edges", MAX_PARENTS)
        if any(self._too_large(child, above) for child, above in parents.items()):
            return -math.inf
        self._count_evaluation()
        width = max(map(len, parents.values()), default=0)
        return evaluate(self._problem.fitness, make_graph(len(self._names), width, found), False)

    def allows(self, edges: Any) -> bool:
        found = self._with_required(edges)
        try:
            self._check(found)
        except ValueError:
            return False
        return True

    def record(self, score: float) -> None:
        self._best = max(self._best, float(score))
        self._problem.progress.record(self._best)

    def running(self) -> bool:
        return self._problem.progress.running()

    def _graph(self, edges: Any) -> Array:
        """The search's result, if the constraints allow it."""
        if edges is None:
            raise TypeError("search must return a list of (parent, child); it returned None.")
        found = self._with_required(edges)
        self._check(found)
        return make_graph(len(self._names), self._problem.rules.max_parents, found)

    def _with_required(self, edges: Any) -> list[Edge]:
        return sorted({*find_edges(edges, "An edge", self._names), *self._required})

    def _check(self, edges: list[Edge]) -> None:
        names = self._names
        rules = self._problem.rules
        what = "The edges that search returned"
        required = parent_lists(self._problem.start)
        for child, above in parents_of(edges, names, what, rules.max_parents).items():
            if above != required[child] and self._too_large(child, above):
                raise ValueError(f"{what} make the table of {names[child]!r} too large.")
        for parent, child in edges:
            if rules.status[child, parent] == FORBIDDEN:
                raise ValueError(
                    f"{what} include {names[parent], names[child]}, which is forbidden."
                )

    def _too_large(self, child: int, parents: list[int]) -> bool:
        rules = self._problem.rules
        optional = any((parent, child) not in self._required for parent in parents)
        return optional and math.prod(rules.n_states[[child, *parents]].tolist()) > rules.max_cells

    def _count_evaluation(self) -> None:
        self._problem.progress.in_time()  # It raises if a user's own score has failed.
        self._problem.progress.n_evaluations += 1


@documented
@with_parameters
class StructureLearner(RandomisedLearner):
    """The base of a structure learner whose `search` you write.

    A subclass gets the encoding, the constraints, ``history_``, ``network_`` and the rest of a
    learner's interface. Its annotated class attributes become parameters, after those below; or
    write an ``__init__`` in scikit-learn's way, and those that it does not set keep their defaults.

    Examples
    --------
    >>> import pandas as pd
    >>> from skbnswarm.search import StructureLearner
    >>> class BestEdge(StructureLearner):
    ...     def search(self, problem):
    ...         graphs = [[(a, b)] for a in problem.nodes for b in problem.nodes]
    ...         return max(filter(problem.allows, graphs), key=problem.score)
    >>> X = pd.DataFrame({"a": list("xxyy" * 9), "b": list("ppqq" * 9), "c": list("uvuv" * 9)})
    >>> BestEdge(forbidden_edges=[("a", "b")]).fit(X).network_.edges
    [('b', 'a')]
    """

    fitness: str | Callable[[Array], float] = "mdl"
    penalty: float = 1.0
    equivalent_sample_size: float = 1.0
    max_parents: int | None = None
    # What you know of the graph
    required_edges: Any = None
    forbidden_edges: Any = None
    tiers: Any = None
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
    max_iter: int = 100
    n_iter_no_change: int | None = None
    max_time: float | None = None
    n_refinements: int = 2
    # Running
    random_state: Any = None
    verbose: bool | int = False

    _parameters: ClassVar[dict[str, Parameter]] = LEARNER_PARAMETERS

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__init__" not in vars(cls) and vars(cls).get("__annotations__"):
            with_parameters(cls)

    def search(self, problem: Any) -> Iterable[tuple[str, str]]:
        """Find a graph.

        Parameters
        ----------
        problem : object
            Scores are higher for better graphs. The required edges are added to every list of
            edges, including the one that you return.

            - ``nodes``: the names of the columns, less any that are constant.
            - ``family_score(node, parents)``: one node's part of the score.
            - ``score(edges)``: a whole graph's score. A table past the size limit scores -inf.
            - ``allows(edges)``: whether a graph has no cycle and meets the constraints.
            - ``rng``: a NumPy generator, seeded by ``random_state``.
            - ``record(score)``: end an iteration, and put the best score so far in ``history_``.
            - ``running()``: whether ``max_iter``, ``n_iter_no_change`` and ``max_time`` allow
              another iteration.

        Returns
        -------
        list of (parent, child)
        """
        raise NotImplementedError(f"{type(self).__name__} needs a search(self, problem) method.")

    def _checked_parameters(self) -> list[str]:
        return [field.name for field in fields(StructureLearner)]

    def _search(self, problem: Problem[Scorer], nodes: NodeNames) -> Array:
        named = _NamedProblem(problem, nodes.searched)
        graph = named._graph(self.search(named))
        score = evaluate(problem.fitness, graph, False)
        history = problem.progress.history
        if len(history) == 1 or score > history[-1][1]:
            problem.progress.record(score)
        return graph
