"""Hill climbing with a tabu list."""

from collections.abc import Callable
from typing import Any, ClassVar

from .._estimators.base import with_parameters
from .._estimators.learner import LEARNER_PARAMETERS
from .._estimators.parameters import Parameter, documented, whole
from .._estimators.running import RunSettings
from .._estimators.searching_learner import NodeNames, SearchingLearner
from .._jit import Array
from .._scoring.family_scores import Scorer
from .._search import climb
from .._search.problem import Problem


@documented
@with_parameters
class HillClimbing(SearchingLearner):
    """Add, remove or reverse the edge that helps most, one per iteration.

    With a tabu list it goes on past a local optimum, by the best move that does not return to a
    recent graph, and keeps the best graph that it meets.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skbnswarm.baselines import HillClimbing
    >>> rain, sprinkler = np.random.default_rng(0).random((2, 1000)) < 0.3
    >>> X = pd.DataFrame({"rain": rain, "sprinkler": sprinkler, "wet": rain | sprinkler})
    >>> sorted(HillClimbing().fit(X).network_.edges)
    [('rain', 'wet'), ('sprinkler', 'wet')]
    """

    tabu_length: int = 10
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
    max_iter: int = 100000
    n_iter_no_change: int | None = 10
    max_time: float | None = None
    n_refinements: int = 2
    # Running
    verbose: bool | int = False

    _parameters: ClassVar[dict[str, Parameter]] = {
        **LEARNER_PARAMETERS,
        "tabu_length": (
            whole(0, 100_000),
            "How many recent graphs may not be visited again. With 0 it stops at the first local "
            "optimum.",
        ),
    }

    def _run_settings(self) -> RunSettings:
        return RunSettings(
            self.max_iter, self.n_iter_no_change, self.max_time, verbose=self.verbose
        )

    def _initial_edges(self) -> Any:
        return self.initial_edges

    def _search(self, problem: Problem[Scorer], nodes: NodeNames) -> Array:
        return climb.search(problem, int(self.tabu_length))
