"""Simulated annealing."""

from collections.abc import Callable
from typing import Any, ClassVar

from .._estimators.base import with_parameters
from .._estimators.learner import LEARNER_PARAMETERS
from .._estimators.parameters import NONE, POSITIVE, Parameter, documented, number, one_of, whole
from .._estimators.running import RunSettings
from .._estimators.searching_learner import NodeNames, SearchingLearner
from .._jit import Array
from .._scoring.family_scores import Scorer
from .._search import anneal
from .._search.problem import Problem


@documented
@with_parameters
class SimulatedAnnealing(SearchingLearner):
    """Add, remove or reverse random edges, accepting ever fewer of the changes that hurt.

    A change that loses d nats is accepted with probability exp(-d / temperature). One iteration is
    one temperature, and the search ends at the first that changes nothing.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skbnswarm.baselines import SimulatedAnnealing
    >>> rain, sprinkler = np.random.default_rng(0).random((2, 1000)) < 0.3
    >>> X = pd.DataFrame({"rain": rain, "sprinkler": sprinkler, "wet": rain | sprinkler})
    >>> sorted(SimulatedAnnealing(random_state=0).fit(X).network_.edges)
    [('rain', 'wet'), ('sprinkler', 'wet')]
    """

    temperature: float | str = "auto"
    cooling: float = 0.9
    n_trials: int | str = "auto"
    max_changes: int | None = None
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
    max_iter: int = 200
    max_time: float | None = None
    n_refinements: int = 2
    # Running
    random_state: Any = None
    verbose: bool | int = False

    _parameters: ClassVar[dict[str, Parameter]] = {
        **LEARNER_PARAMETERS,
        "temperature": (
            POSITIVE | one_of("auto"),
            'The first temperature, in nats. Gains grow with the rows, so "auto" is 1 and a '
            "tenth of their number.",
        ),
        "cooling": (number(0, 1, "(]"), "What the temperature is multiplied by each iteration."),
        "n_trials": (
            whole(1, 10**15) | one_of("auto"),
            'The changes proposed at each temperature; "auto" is 10 for each possible edge.',
        ),
        "max_changes": (whole(1) | NONE, "Cool sooner, once this many changes have been accepted."),
    }

    def _run_settings(self) -> RunSettings:
        return RunSettings(self.max_iter, None, self.max_time, self.random_state, self.verbose)

    def _initial_edges(self) -> Any:
        return self.initial_edges

    def _search(self, problem: Problem[Scorer], nodes: NodeNames) -> Array:
        temperature = self.temperature
        n_trials = self.n_trials
        if temperature == "auto":
            temperature = 1 + problem.fitness.table.weights.sum() / 10
        n_trials = 10 * max(len(problem.edges), 1) if n_trials == "auto" else int(n_trials)
        max_changes = min(int(self.max_changes or n_trials), n_trials)
        schedule = anneal.Schedule(float(temperature), float(self.cooling), n_trials, max_changes)
        return anneal.search(problem, schedule)
