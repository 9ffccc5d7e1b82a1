"""The two swarm classifiers of Fortier, Sheppard and Strasser."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from .._counts.table import Table
from .._encoding.training import Training
from .._ensemble.member_fitting import MemberSettings
from .._rounds.networks import RoundSettings
from .._search.iterating import Swarm
from .._search.osi_batches import OverlappingSwarms
from .._search.problem import Problem
from .._search.pso import SingleSwarm
from .base import with_parameters
from .constraints import Knowledge, read_constraints
from .ensemble import EnsembleClassifier
from .flights import flight_of, osi_settings_of
from .parameters import PARAMETERS, SHARE, Parameter, documented, one_of
from .running import RunSettings

_FEWEST_ROWS = 2000
_USUAL_ROWS = 50_000
_MOST_SCORES = 800_000
_FEWEST_CLASSES = 16
_MOST_CLASSES = 48
_USUAL_SCORES = 100_000
_FITNESS: Parameter = (
    one_of("loo", "ll", "bic", "cmi", "err"),
    "What the search maximises: the leave-one-out log-likelihood of the classes, less a nat per "
    "edge; or one of the paper's four: the marginal likelihood, BIC, the edges' mean conditional "
    "mutual information, or minus the training errors.",
)
_PUBLISHED: dict[str, Any] = {
    "fitness": "cmi",
    "inertia": 0.7298,
    "cognitive": 1.49618,
    "social": 1.49618,
    "max_velocity": None,
    "position_noise": 0.2,
    "max_iter": 30,
    "n_iter_no_change": None,
    "tol": 0.0,
    "local_search": False,
    "max_candidates": None,
    "max_samples": None,
    "max_parents": 4,
    "smoothing": 1.0,
    "node_weights": False,
    "gaussian": False,
    "n_rounds": 0,
    "n_networks": 1,
    "binning": "quantile",
    "n_bins": 5,
    "max_categories": 64,
    "missing": "state",
    "weighting": "counts",
}


def _most_classes(table: Table) -> int:
    """A search's cost grows with the square of the classes whose rows it takes."""
    rows_per_class = table.weights.sum() / table.n_states[-1]
    return int(np.clip(math.sqrt(_USUAL_SCORES / rows_per_class), _FEWEST_CLASSES, _MOST_CLASSES))


class _SwarmClassifier(EnsembleClassifier):
    fitness: str
    n_rounds: int
    max_parents: int | None
    required_edges: Any
    forbidden_edges: Any
    max_iter: int
    n_iter_no_change: int | None
    tol: float
    max_time: float | None
    local_search: bool
    max_candidates: int | None
    max_samples: Any
    verbose: bool | int

    _parameters: ClassVar[dict[str, Parameter]] = {
        **PARAMETERS,
        "fitness": _FITNESS,
        "tol": (
            SHARE,
            'With the "loo" fitness, gains count once they add up to this share of the loss, and a '
            "search ends when its loss is below this share of the class prior's.",
        ),
        "n_bins": (
            PARAMETERS["n_bins"][0] | one_of("auto"),
            f'{PARAMETERS["n_bins"][1]} "auto" is a quarter of the root of the rows per class, '
            "from 5 to 64.",
        ),
        "max_samples": (
            PARAMETERS["max_samples"][0] | one_of("auto"),
            f'{PARAMETERS["max_samples"][1]} "auto" samples past 50,000, and the sample grows '
            "with the root of the rows; but it is at most 800,000 over the number of classes. "
            "Among many classes, each network's search takes the rows of only 16 to 48 of them.",
        ),
    }

    def _swarm_maker(self, n_columns: int) -> Callable[[Problem], Swarm]:
        raise NotImplementedError

    def _run_settings(self) -> RunSettings:
        stopping = self.max_iter, self.n_iter_no_change, self.max_time
        return RunSettings(*stopping, self.random_state, self.verbose)

    def _round_settings(self, settings: MemberSettings) -> RoundSettings | None:
        if not self.n_rounds:
            return None
        return RoundSettings(
            self.n_rounds,
            n_networks=2,
            strength=0.4,
            table_cost=1.0,
            constraints=settings.constraints,
            directions=settings.directions,
            fineness=0.2,
            fewest_rows=20,
        )

    def _most_rows(self, table: Table) -> int | None:
        if self.max_samples != "auto":
            return self.max_samples
        grown = max(math.sqrt(_USUAL_ROWS) * math.sqrt(table.weights.sum()), _USUAL_ROWS)
        return int(min(grown, max(_MOST_SCORES / table.n_states[-1], _FEWEST_ROWS)))

    def _member_settings(self, training: Training) -> MemberSettings:
        knowledge = Knowledge(self.max_parents, self.required_edges, self.forbidden_edges)
        constraints = read_constraints(training, knowledge, True, self.n_networks)
        is_auto = self.max_samples == "auto"
        return MemberSettings(
            constraints,
            self.smoothing,
            bool(self.node_weights),
            self.n_networks,
            make_swarm=self._swarm_maker(len(constraints.active)),
            fitness=self.fitness,
            tol=self.tol,
            local_search=bool(self.local_search),
            max_candidates=self.max_candidates,
            max_samples=self._most_rows(training.table),
            long_rows=_USUAL_ROWS if is_auto else math.inf,
            max_classes=_most_classes(training.table) if is_auto else None,
        )


@documented
@with_parameters
class OSIBayesClassifier(_SwarmClassifier):
    """A Bayesian network classifier learned by overlapping swarm intelligence.

    Each column has a small swarm that searches the edges into and out of it, and the swarms
    compete over the edges that they share. By default the swarms maximise leave-one-out
    predictions, and the model is an ensemble of weighted networks, each with its own bins.
    `as_published` gives the paper's configuration instead.

    Examples
    --------
    >>> from skbnswarm import OSIBayesClassifier
    >>> from skbnswarm.datasets import make_tictactoe
    >>> X, y = make_tictactoe(return_X_y=True, as_frame=True)
    >>> model = OSIBayesClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    n_networks: int = 16
    fitness: str = "loo"
    max_parents: int | None = 4
    node_weights: bool = True
    gaussian: bool = True
    n_rounds: int = 12
    class_prior: Any = None
    monotonic_cst: Any = None
    # What you know of the graph
    required_edges: Any = None
    forbidden_edges: Any = None
    # From columns to states and tables
    n_bins: int | str = "auto"
    binning: Any = "mixed"
    categorical_features: Any = None
    max_categories: int | None = 254
    missing: str = "state"
    weighting: str = "auto"
    smoothing: str | float = "backoff"
    # How long to search
    max_iter: int = 5
    n_iter_no_change: int | None = 2
    tol: float = 0.003
    max_time: float | None = None
    local_search: bool = False
    max_candidates: int | None = 12
    max_samples: int | str | None = "auto"
    # The swarm
    n_particles: int = 3
    n_flights: int = 1
    overlap: str = "endpoints"
    elitist: bool = True
    inertia: float = 0.7298
    cognitive: float = 1.49618
    social: float = 1.49618
    max_velocity: float | None = None
    position_noise: float = 0.2
    # Running
    random_state: Any = None
    n_jobs: int | None = None
    verbose: bool | int = False

    @classmethod
    def as_published(cls, **overrides: Any) -> Self:
        """The configuration of Fortier, Sheppard and Strasser, with none of our additions.

        Parameters
        ----------
        **overrides
            Any parameters to set differently, such as ``fitness="err"``.

        Returns
        -------
        OSIBayesClassifier

        Examples
        --------
        >>> from skbnswarm import OSIBayesClassifier
        >>> OSIBayesClassifier.as_published(fitness="ll").n_networks
        1
        """
        swarms = {"n_particles": 5, "n_flights": 1, "overlap": "endpoints", "elitist": False}
        return cls(**{**_PUBLISHED, **swarms, **overrides})

    def _swarm_maker(self, n_columns: int) -> Callable[[Problem], Swarm]:
        return partial(OverlappingSwarms, settings=osi_settings_of(self))


@documented
@with_parameters
class PSOBayesClassifier(_SwarmClassifier):
    """A Bayesian network classifier learned by one particle swarm.

    Each particle is a whole network. It is the OSI paper's point of comparison, with the same
    additions as `OSIBayesClassifier`, which usually finds better networks.

    Examples
    --------
    >>> from skbnswarm import PSOBayesClassifier
    >>> from skbnswarm.datasets import make_tictactoe
    >>> X, y = make_tictactoe(return_X_y=True, as_frame=True)
    >>> model = PSOBayesClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.8
    True
    """

    n_networks: int = 8
    fitness: str = "loo"
    max_parents: int | None = 4
    node_weights: bool = True
    gaussian: bool = True
    n_rounds: int = 12
    class_prior: Any = None
    monotonic_cst: Any = None
    # What you know of the graph
    required_edges: Any = None
    forbidden_edges: Any = None
    # From columns to states and tables
    n_bins: int | str = "auto"
    binning: Any = "mixed"
    categorical_features: Any = None
    max_categories: int | None = 254
    missing: str = "state"
    weighting: str = "auto"
    smoothing: str | float = "backoff"
    # How long to search
    max_iter: int = 10
    n_iter_no_change: int | None = None
    tol: float = 0.003
    max_time: float | None = None
    local_search: bool = False
    max_candidates: int | None = 12
    max_samples: int | str | None = "auto"
    # The swarm
    n_particles: int | str = 10
    inertia: float = 0.7298
    cognitive: float = 1.49618
    social: float = 1.49618
    max_velocity: float | None = None
    position_noise: float = 0.2
    # Running
    random_state: Any = None
    n_jobs: int | None = None
    verbose: bool | int = False

    _parameters: ClassVar[dict[str, Parameter]] = {
        **_SwarmClassifier._parameters,
        "n_particles": (
            PARAMETERS["n_particles"][0] | one_of("auto"),
            'The number of particles in the swarm; "auto" is five per column.',
        ),
    }

    @classmethod
    def as_published(cls, **overrides: Any) -> Self:
        """The configuration of Fortier, Sheppard and Strasser, with none of our additions.

        Parameters
        ----------
        **overrides
            Any parameters to set differently, such as ``fitness="err"``.

        Returns
        -------
        PSOBayesClassifier

        Examples
        --------
        >>> from skbnswarm import PSOBayesClassifier
        >>> PSOBayesClassifier.as_published().n_particles
        'auto'
        """
        return cls(**{**_PUBLISHED, "n_particles": "auto", **overrides})

    def _swarm_maker(self, n_columns: int) -> Callable[[Problem], Swarm]:
        size = max(5 * n_columns, 1) if self.n_particles == "auto" else self.n_particles
        flight = flight_of(self, noise=self.position_noise)
        return partial(SingleSwarm, flight=flight, n_particles=int(size), speed=2)
