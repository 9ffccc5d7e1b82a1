"""An island-model genetic algorithm on orders."""

from collections.abc import Callable
from typing import Any, ClassVar

from .._estimators.base import with_parameters
from .._estimators.parameters import Parameter, documented, whole
from .._estimators.searching_learner import NodeNames
from .._jit import Array
from .._scoring.family_scores import Scorer
from .._search import islands
from .._search.problem import Problem
from ._breeding import GeneticLearner


@documented
@with_parameters
class IslandGA(GeneticLearner):
    """An island-model genetic algorithm, after Regnier-Coudert et al.

    An individual is an order of the nodes, and is as fit as the network that `K2` makes of it.
    Crossover puts a stretch of one parent in the other's order, and mutation swaps two nodes.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skbnswarm.baselines import IslandGA
    >>> rain, sprinkler = np.random.default_rng(0).random((2, 1000)) < 0.3
    >>> X = pd.DataFrame({"rain": rain, "sprinkler": sprinkler, "wet": rain | sprinkler})
    >>> sorted(IslandGA(random_state=0).fit(X).network_.edges)
    [('rain', 'wet'), ('sprinkler', 'wet')]
    """

    population_size: int = 15
    n_islands: int = 4
    migration_interval: int = 20
    crossover_rate: float = 0.9
    mutation_rate: float = 0.05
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
    max_iter: int = 300
    n_iter_no_change: int | None = 40
    max_time: float | None = None
    n_refinements: int = 2
    # Running
    random_state: Any = None
    verbose: bool | int = False

    _parameters: ClassVar[dict[str, Parameter]] = {
        **GeneticLearner._parameters,
        "n_islands": (whole(1, 1000), "The number of populations."),
        "migration_interval": (
            whole(1),
            "Every this many generations, each island's best replaces the next island's worst.",
        ),
    }

    def _search(self, problem: Problem[Scorer], nodes: NodeNames) -> Array:
        return islands.search(problem, self._breeding(), self.n_islands, self.migration_interval)
