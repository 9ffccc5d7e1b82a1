"""Ant colony optimisation on orders."""

from collections.abc import Callable
from typing import Any, ClassVar

from .._estimators.base import with_parameters
from .._estimators.learner import LEARNER_PARAMETERS
from .._estimators.parameters import SHARE, Parameter, documented, whole
from .._estimators.searching_learner import NodeNames, RandomisedLearner
from .._jit import Array
from .._scoring.family_scores import Scorer
from .._search import ants
from .._search.problem import Problem


@documented
@with_parameters
class K2ACO(RandomisedLearner):
    """Ant colony optimisation of the order for `K2`, after Wu et al.

    Each ant visits every node, choosing its next by the pheromone on the way there. A tour is as
    good as the network that K2 makes of it, and the best so far lays the pheromone.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skbnswarm.baselines import K2ACO
    >>> rain, sprinkler = np.random.default_rng(0).random((2, 1000)) < 0.3
    >>> X = pd.DataFrame({"rain": rain, "sprinkler": sprinkler, "wet": rain | sprinkler})
    >>> sorted(K2ACO(random_state=0).fit(X).network_.edges)
    [('rain', 'wet'), ('sprinkler', 'wet')]
    """

    n_ants: int = 20
    evaporation: float = 0.1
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
    max_iter: int = 1000
    n_iter_no_change: int | None = 100
    max_time: float | None = None
    n_refinements: int = 2
    # Running
    random_state: Any = None
    verbose: bool | int = False

    _parameters: ClassVar[dict[str, Parameter]] = {
        **LEARNER_PARAMETERS,
        "n_ants": (whole(1, 100_000), "The tours in each iteration."),
        "evaporation": (SHARE, "The share of the pheromone that is replaced each iteration."),
    }

    def _search(self, problem: Problem[Scorer], nodes: NodeNames) -> Array:
        return ants.search(problem, self.n_ants, float(self.evaporation))
