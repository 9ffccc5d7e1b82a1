"""Exact search."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._encoding.binning import USUAL_BINS
from .._encoding.learning import EncodingSettings
from .._encoding.training import Training
from .._estimators.base import with_parameters
from .._estimators.learner import LEARNER_PARAMETERS
from .._estimators.parameters import Parameter, documented, one_of
from .._estimators.searching_learner import NodeNames, SearchingLearner
from .._graph.constraints import Constraints
from .._jit import Array
from .._limits import check_limit
from .._scoring.family_scores import Scorer
from .._search import astar
from .._search.candidates import count_families
from .._search.problem import Problem

_MAX_NODES = 24
_MAX_ROWS_COUNTED = 2**35
_LEAST_ROWS = 1000  # Scoring a family costs about this many rows, however few there are.


@documented
@with_parameters
class AStar(SearchingLearner):
    """The network with the best possible score, found by the A* search of Yuan et al.

    Its cost doubles with each node. It refuses at once too many possible families to score, which a
    lower ``max_parents`` mends, and more than 24 nodes, unless none can have two parents. If
    ``max_time`` runs out, it warns and returns a hill climb's network.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skbnswarm.baselines import AStar
    >>> rain, sprinkler = np.random.default_rng(0).random((2, 1000)) < 0.3
    >>> X = pd.DataFrame({"rain": rain, "sprinkler": sprinkler, "wet": rain | sprinkler})
    >>> sorted(AStar().fit(X).network_.edges)
    [('rain', 'wet'), ('sprinkler', 'wet')]
    """

    heuristic: str = "groups"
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
    max_time: float | None = None
    n_refinements: int = 2
    # Running
    verbose: bool | int = False

    _parameters: ClassVar[dict[str, Parameter]] = {
        **LEARNER_PARAMETERS,
        "heuristic": (
            one_of("groups", "simple"),
            'The bound on what the remaining nodes can score. "simple" lets them form any cycle; '
            '"groups" allows none within either half of the columns, and so searches less. Both '
            "reach the same score.",
        ),
    }

    def _encoding_settings(self, names: list[str]) -> EncodingSettings:
        # Fewer bins could afford a second parent, and then so many columns would be refused.
        settings = super()._encoding_settings(names)
        wide = len(names) >= _MAX_NODES and settings.n_bins is None
        return replace(settings, n_bins=USUAL_BINS) if wide else settings

    def _check(self, training: Training, constraints: Constraints) -> None:
        n_nodes = len(constraints.active)
        if n_nodes > _MAX_NODES and self._may_have_two_parents(training, constraints):
            remedy = "Use fewer columns, max_parents=1, or IBPSOStructureLearner."
            check_limit(n_nodes, _MAX_NODES, "AStar was given {} nodes", remedy)

    def _may_have_two_parents(self, training: Training, constraints: Constraints) -> bool:
        """Not if their penalty exceeds the most that any parents can gain, N ln r."""
        bounded = self.fitness in ("mdl", "bic") and not constraints.continuous.any()
        if constraints.max_parents < 2 or constraints.required or not bounded:
            return constraints.max_parents >= 2
        n_states = training.table.n_states[constraints.active]
        total = training.table.weights.sum()
        cost = 0.5 * self.penalty * np.log(total)
        penalties = cost * (np.sort(n_states)[:2].prod() - 1) * (n_states - 1)
        return bool((penalties < total * np.log(n_states)).any())

    def _search(self, problem: Problem[Scorer], nodes: NodeNames) -> Array:
        if len(nodes.searched) > _MAX_NODES:
            graph, proven = astar.best_forest(problem)
        else:
            n_rows = len(problem.fitness.table.weights)
            check_limit(
                count_families(problem),
                _MAX_ROWS_COUNTED // max(n_rows, _LEAST_ROWS),
                f"On these {n_rows:,} rows AStar might have to score {{}} families",
                "Lower max_parents, use fewer columns, or use IBPSOStructureLearner.",
            )
            graph, proven = astar.search(problem, self.heuristic == "groups")
        if not proven:
            message = "AStar reached max_time, so its network may not be the best."
            warnings.warn(message, ConvergenceWarning, stacklevel=7)
        return graph
