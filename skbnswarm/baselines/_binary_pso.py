"""Binary particle swarm optimisation."""

from collections.abc import Callable
from typing import Any

from .._estimators.base import with_parameters
from .._estimators.flights import flight_of
from .._estimators.parameters import documented
from .._estimators.searching_learner import NodeNames, RandomisedLearner
from .._jit import Array
from .._scoring.family_scores import Scorer
from .._search import iterating
from .._search.problem import Problem
from .._search.pso import SingleSwarm


@documented
@with_parameters
class BinaryPSO(RandomisedLearner):
    """Kennedy and Eberhart's binary particle swarm, with one bit for each edge.

    It is the IBPSO paper's "BPSO": a swarm with no immune operators and no local search.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skbnswarm.baselines import BinaryPSO
    >>> rain, sprinkler = np.random.default_rng(0).random((2, 1000)) < 0.3
    >>> X = pd.DataFrame({"rain": rain, "sprinkler": sprinkler, "wet": rain | sprinkler})
    >>> sorted(BinaryPSO(random_state=0).fit(X).network_.edges)
    [('rain', 'wet'), ('sprinkler', 'wet')]
    """

    fitness: str | Callable[[Array], float] = "mdl"
    penalty: float = 1.0
    equivalent_sample_size: float = 1.0
    max_parents: int | None = 4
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
    max_iter: int = 5000
    n_iter_no_change: int | None = 200
    max_time: float | None = None
    n_refinements: int = 2
    # The swarm
    n_particles: int = 30
    inertia: float = 1.0
    cognitive: float = 2.0
    social: float = 2.0
    max_velocity: float | None = 8.0
    bit_threshold: float | str = "random"
    # Running
    random_state: Any = None
    verbose: bool | int = False

    def _initial_edges(self) -> Any:
        return self.initial_edges

    def _search(self, problem: Problem[Scorer], nodes: NodeNames) -> Array:
        swarm = SingleSwarm(
            problem, flight_of(self, threshold=self.bit_threshold), self.n_particles, 1
        )
        return iterating.search(problem, swarm)[0]
