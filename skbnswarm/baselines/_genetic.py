"""A genetic algorithm on edges."""

from collections.abc import Callable
from typing import Any

from .._estimators.base import with_parameters
from .._estimators.parameters import documented
from .._estimators.searching_learner import NodeNames
from .._jit import Array
from .._scoring.family_scores import Scorer
from .._search import genetic
from .._search.problem import Problem
from ._breeding import GeneticLearner


@documented
@with_parameters
class GeneticAlgorithm(GeneticLearner):
    """A classical genetic algorithm with one gene for each edge: the IBPSO paper's "GA".

    Parents are drawn by rank and crossed at one point. Mutation flips genes, cycles are broken at
    random, and the fittest of the parents and their offspring survive.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skbnswarm.baselines import GeneticAlgorithm
    >>> rain, sprinkler = np.random.default_rng(0).random((2, 1000)) < 0.3
    >>> X = pd.DataFrame({"rain": rain, "sprinkler": sprinkler, "wet": rain | sprinkler})
    >>> sorted(GeneticAlgorithm(random_state=0).fit(X).network_.edges)
    [('rain', 'wet'), ('sprinkler', 'wet')]
    """

    population_size: int = 30
    crossover_rate: float = 0.9
    mutation_rate: float = 0.01
    fitness: str | Callable[[Array], float] = "mdl"
    penalty: float = 1.0
    equivalent_sample_size: float = 1.0
    max_parents: int | None = 4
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
    max_iter: int = 5000
    n_iter_no_change: int | None = 1000
    max_time: float | None = None
    n_refinements: int = 2
    # Running
    random_state: Any = None
    verbose: bool | int = False

    def _search(self, problem: Problem[Scorer], nodes: NodeNames) -> Array:
        return genetic.search(problem, self._breeding())
