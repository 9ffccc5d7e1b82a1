"""Averaged one-dependence estimators."""

import time
from typing import Any, ClassVar

import numpy as np

from .._counts.smoothing import RARE_ROWS
from .._counts.table import dense_counts
from .._encoding.training import Training
from .._ensemble.ensembles import MixtureModel
from .._ensemble.importance import information
from .._ensemble.member import count_member
from .._ensemble.predictor import Model
from .._limits import check_limit
from .._search.progress import History, Run
from .base import with_parameters
from .classifier import Classifier
from .parameters import CUTS, PARAMETERS, Parameter, documented, one_of, whole

_MAX_CELLS = 2**26


@documented
@with_parameters
class AODEClassifier(Classifier):
    """Averaged one-dependence estimators (Webb, Boughton and Wang).

    Each column in turn is a parent of all the others, and the networks' joint probabilities are
    averaged. There is no search. ``network_`` is the one whose super-parent says most about the
    class.

    Examples
    --------
    >>> from skbnswarm import AODEClassifier
    >>> from skbnswarm.datasets import make_tictactoe
    >>> X, y = make_tictactoe(return_X_y=True, as_frame=True)
    >>> len(AODEClassifier().fit(X, y).networks_)
    9
    """

    n_networks: int = 64
    class_prior: Any = None
    # From columns to states and tables
    n_bins: int | str = 5
    binning: Any = "quantile"
    categorical_features: Any = None
    max_categories: int | None = 64
    missing: str = "state"
    weighting: str = "auto"
    smoothing: str | float = "backoff"

    _parameters: ClassVar[dict[str, Parameter]] = {
        **PARAMETERS,
        "binning": (
            one_of("quantile", "entropy") | CUTS,
            "How numbers are cut: into bins of equal frequency, or where the class changes "
            "(MDLP). A dict gives cut points by column, and leaves the others to quantiles.",
        ),
        "n_networks": (
            whole(1),
            "The most super-parents. With more columns, those that say most about the class serve.",
        ),
    }

    def _learn(self, training: Training, run: Run) -> tuple[Model, list[History]]:
        table = training.table
        columns = training.columns
        n_states = table.n_states.tolist()
        target = len(columns) - 1
        varying = [node for node in range(target) if n_states[node] > 1] or [0]
        _check_size(n_states, sorted(varying, key=n_states.__getitem__)[: self.n_networks])
        told = {node: information(dense_counts(table, [target, node]), 0, 1) for node in varying}
        hubs = sorted(sorted(varying, key=lambda node: -told[node])[: self.n_networks])
        _check_size(n_states, hubs)
        members = []
        histories = []
        for hub in hubs:
            parents = [[target] + [hub] * (n != hub and n_states[n] > 1) for n in range(target)]
            members.append(count_member(columns, [*parents, []], table, n_states[-1], 1, RARE_ROWS))
            histories.append([(1, told[hub], 1, time.time() - run.budget.started)])
        best = int(np.argmax([told[hub] for hub in hubs]))
        return MixtureModel(members, self.smoothing, best), histories


def _check_size(n_states: list[int], hubs: list[int]) -> None:
    check_limit(
        n_states[-1] * sum(n_states[:-1]) * sum(n_states[hub] for hub in hubs),
        _MAX_CELLS,
        "AODE's tables would have at least {} cells in all",
        "Lower n_networks, max_categories or n_bins.",
    )
