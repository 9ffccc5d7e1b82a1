"""The two swarm learners."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

from joblib import effective_n_jobs

from .._counts.table import is_continuous
from .._jit import Array
from .._learning.estimation import EstimationSettings
from .._scoring.family_scores import Scorer
from .._search import ibpso, iterating
from .._search.climb import climb
from .._search.memetic import MemeticSwarm
from .._search.osi_batches import OverlappingSwarms
from .._search.polish import improve, slider_for
from .._search.problem import Problem
from .base import with_parameters
from .flights import flight_of, osi_settings_of
from .learner import LEARNER_PARAMETERS
from .parameters import SHARE, Parameter, documented, one_of, whole
from .searching_learner import NodeNames, RandomisedLearner, Shortcuts


class _SwarmLearner(RandomisedLearner):
    families: str
    initial_edges: Any
    local_search: bool
    max_candidates: int | None
    max_samples: int | None
    swarm_samples: int | None

    def _shortcuts(self) -> Shortcuts:
        if not self.local_search:
            return Shortcuts(self.max_samples, self.max_candidates)
        return Shortcuts(self.max_samples, self.max_candidates, self.swarm_samples, last_climb=True)

    def _estimation_settings(self) -> EstimationSettings:
        if self.fitness in ("mdl", "bic"):
            return EstimationSettings(self.smoothing, self.families, float(self.penalty))
        if self.families == "additive":
            raise ValueError("families='additive' can be scored only by fitness='mdl' or 'bic'.")
        return EstimationSettings(self.smoothing)

    def _initial_edges(self) -> Any:
        return self.initial_edges


@documented
@with_parameters
class IBPSOStructureLearner(_SwarmLearner):
    """A Bayesian network learned by Li's immune binary particle swarm.

    Each generation the particles fly, random newcomers join them, all are vaccinated with part of
    the best network, and the most diverse survive. By default each offspring is then improved by
    local moves on the order of its nodes, and the best network takes over the regions in which an
    offspring beats it. `as_published` gives the paper's configuration instead.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skbnswarm import IBPSOStructureLearner
    >>> rain, sprinkler = np.random.default_rng(0).random((2, 1000)) < 0.3
    >>> X = pd.DataFrame({"rain": rain, "sprinkler": sprinkler, "wet": rain | sprinkler})
    >>> sorted(IBPSOStructureLearner(random_state=0).fit(X).network_.edges)
    [('rain', 'wet'), ('sprinkler', 'wet')]
    """

    fitness: str | Callable[[Array], float] = "mdl"
    penalty: float = 1.0
    equivalent_sample_size: float = 1.0
    families: str = "auto"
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
    n_iter_no_change: Any = "auto"
    max_time: float | None = None
    n_refinements: int = 2
    local_search: bool = True
    max_candidates: int | None = 12
    max_samples: int | None = 50000
    swarm_samples: int | None = 5000
    # The swarm
    n_particles: int = 6
    n_newcomers: int = 8
    vaccine: str = "random"
    vaccine_share: float | str = "auto"
    inertia: float = 0.5
    cognitive: float = 1.9
    social: float = 0.8
    max_velocity: float | None = 8.0
    bit_threshold: float | str = 0.5
    # Running
    random_state: Any = None
    n_jobs: int | None = None
    verbose: bool | int = False

    _parameters: ClassVar[dict[str, Parameter]] = {
        **LEARNER_PARAMETERS,
        "n_newcomers": (whole(0, 10_000), "The paper's M: random networks added each generation."),
        "n_iter_no_change": (
            LEARNER_PARAMETERS["n_iter_no_change"][0] | one_of("auto"),
            'Stop after this many generations without a gain. "auto" is a tenth of the nodes, from '
            "10 to 20. It is 5 if every node is continuous, where local search leaves less to "
            "find, and 20 without local_search.",
        ),
        "vaccine": (
            one_of("random", "selective"),
            "Which nodes take their parents in the best network: a random share of them, or those "
            "where these score better than their own.",
        ),
        "vaccine_share": (
            SHARE | one_of("auto"),
            'The chance that a random vaccine gives a node its parents in the best network. "auto" '
            "leaves out from 4 to 50 nodes, drawn for each antibody; or about 20, without "
            "local_search.",
        ),
    }

    @classmethod
    def as_published(cls, **overrides: Any) -> Self:
        """Li's configuration, with none of our additions.

        Parameters
        ----------
        **overrides
            Any parameters to set differently, such as ``bit_threshold="random"``.

        Returns
        -------
        IBPSOStructureLearner

        Examples
        --------
        >>> from skbnswarm import IBPSOStructureLearner
        >>> IBPSOStructureLearner.as_published().max_iter
        5000
        """
        published = {
            "fitness": "mdl",
            "families": "table",
            "n_particles": 30,
            "inertia": 0.5,
            "cognitive": 1.9,
            "social": 0.8,
            "max_velocity": 8.0,
            "bit_threshold": 0.5,
            "n_newcomers": 10,
            "vaccine": "random",
            "vaccine_share": 0.8,
            "max_iter": 5000,
            "n_iter_no_change": None,
            "n_refinements": 0,
            "local_search": False,
            "max_candidates": None,
            "max_samples": None,
            "swarm_samples": None,
            "max_parents": 4,
            "n_bins": 5,
            "smoothing": 1.0,
            "weighting": "counts",
        }
        return cls(**{**published, **overrides})

    def _search(self, problem: Problem[Scorer], nodes: NodeNames) -> Array:
        if self.n_iter_no_change == "auto":
            problem.progress.limit(n_iter_no_change=self._patience(problem))
        share = self.vaccine_share
        automatic = None if self.local_search else max(0.6, 1 - 20 / len(nodes.searched))
        settings = ibpso.IBPSOSettings(
            flight_of(self, threshold=self.bit_threshold),
            self.n_particles,
            self.n_newcomers,
            automatic if share == "auto" else float(share),
            self.vaccine == "selective",
        )
        if self.local_search:
            return ibpso.search(MemeticSwarm(problem, settings, effective_n_jobs(self.n_jobs)))
        return ibpso.search(ibpso.ImmuneSwarm(problem, settings))

    def _patience(self, problem: Problem[Scorer]) -> int:
        """A generation regrows about 200 families, so a small network is soon tried throughout."""
        if is_continuous(problem.fitness.table).all():
            return 5
        return min(max(len(problem.start) // 10, 10), 20) if self.local_search else 20


@documented
@with_parameters
class OSIStructureLearner(_SwarmLearner):
    """A Bayesian network learned by overlapping swarms, one for the edges of each node.

    It is the search of `OSIBayesClassifier` on a general network, which the OSI paper leaves as
    future work. By default it starts from a hill climb, and local moves follow each iteration.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skbnswarm import OSIStructureLearner
    >>> rain, sprinkler = np.random.default_rng(0).random((2, 1000)) < 0.3
    >>> X = pd.DataFrame({"rain": rain, "sprinkler": sprinkler, "wet": rain | sprinkler})
    >>> sorted(OSIStructureLearner(random_state=0).fit(X).network_.edges)
    [('rain', 'wet'), ('sprinkler', 'wet')]
    """

    fitness: str | Callable[[Array], float] = "mdl"
    penalty: float = 1.0
    equivalent_sample_size: float = 1.0
    families: str = "auto"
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
    n_iter_no_change: int | None = 20
    max_time: float | None = None
    n_refinements: int = 2
    local_search: bool = True
    max_candidates: int | None = 12
    max_samples: int | None = 50000
    swarm_samples: int | None = 5000
    # The swarm
    n_particles: int = 5
    n_flights: int = 1
    overlap: str = "endpoints"
    elitist: bool = False
    inertia: float = 1.0
    cognitive: float = 1.49618
    social: float = 1.49618
    max_velocity: float | None = 3.0
    position_noise: float = 0.2
    # Running
    random_state: Any = None
    verbose: bool | int = False

    def _search(self, problem: Problem[Scorer], nodes: NodeNames) -> Array:
        if not self.local_search:
            return iterating.search(problem, OverlappingSwarms(problem, osi_settings_of(self)))[0]
        local_search = partial(improve, slider_for(problem))
        climb(problem, problem.start)
        swarms = OverlappingSwarms(problem, osi_settings_of(self))
        return iterating.search(problem, swarms, local_search)[0]
