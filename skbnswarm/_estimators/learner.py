"""Fitting and scoring, for every learner of a general network."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from .._encoding.columns import Column
from .._encoding.frames import as_table, column_names, node_names, raw_columns
from .._encoding.labels import read_weights
from .._encoding.learning import EncodingSettings
from .._encoding.training import Training, read_training
from .._ensemble.network_model import NetworkModel
from .._ensemble.predictor import Model
from .._jit import Array
from .._learning.estimation import Estimation, EstimationSettings
from .._limits import MAX_PSEUDO_COUNT
from .._saving.model_records import upgrade_pickled_learner
from .._search.progress import History, Progress, Run
from .continuous_nodes import CONTINUOUS_FEATURES, find_continuous, warn_of_spikes, with_continuous
from .network_estimator import NetworkEstimator
from .parameters import (
    CUTS,
    PARAMETERS,
    POSITIVE,
    Kind,
    Parameter,
    check_parameters,
    number,
    one_of,
    whole,
)
from .running import RunSettings, running
from .training import encoding_settings_of

LEARNER_PARAMETERS: dict[str, Parameter] = {
    **PARAMETERS,
    "fitness": (
        one_of("mdl", "bic", "k2", "bdeu") | Kind("function", callable),
        'The score to maximise: minus the description length ("bic" is the same), or a marginal '
        "likelihood. A function is given one family's counts, with an axis for each parent and "
        "then the node's, and returns that family's score.",
    ),
    "penalty": (
        POSITIVE,
        'Multiplies what a parameter costs in "mdl". Above 1, the graph is sparser.',
    ),
    "equivalent_sample_size": (POSITIVE, 'The weight of the prior in "bdeu", in rows.'),
    "families": (
        one_of("auto", "table", "additive"),
        'How a node depends on its parents. "table" gives each combination of discrete parents its '
        'own probabilities, or its own linear regression. "additive" is one regression on all the '
        'parents, which may be of any kind. "auto" takes the better for each node by BIC, and lets '
        "a regression have interactions.",
    ),
    "n_refinements": (
        whole(0, 100),
        "Where there are gaps, the most times to fill them from the network and search again. It "
        "is not done for discrete columns that are each less than 1% blank.",
    ),
    "smoothing": (
        one_of("backoff") | number(0, MAX_PSEUDO_COUNT, "[]"),
        f"{PARAMETERS['smoothing'][1]} 0 gives plain maximum likelihood.",
    ),
    "n_bins": (
        PARAMETERS["n_bins"][0] | one_of("auto"),
        f'{PARAMETERS["n_bins"][1]} "auto" is 5, or fewer on few rows.',
    ),
    "continuous_features": (
        CONTINUOUS_FEATURES,
        "Numeric columns that become continuous nodes, with no bins: names, positions or a "
        'boolean mask. "auto" is those that would otherwise be cut into ranges, unless they are '
        "row numbers, are mostly one value or hold an infinity.",
    ),
    "max_samples": (
        PARAMETERS["max_samples"][0],
        "Past this many rows, the search scores a sample, unless few of them are distinct. The "
        "tables use every row.",
    ),
    "swarm_samples": (
        PARAMETERS["max_samples"][0],
        "With local_search, the swarm scores at most this many rows, and local search then goes on "
        "from its network on up to max_samples. None gives the swarm all of those, which on a long "
        "table takes many times longer and finds a little more.",
    ),
    "binning": (
        one_of("quantile", "entropy") | CUTS,
        "How numbers are cut: into bins of equal frequency, or, given y, where the class "
        "changes. A dict gives cut points by column, and leaves the others to quantiles.",
    ),
}


class Learner(NetworkEstimator):
    """An estimator of one general network, in which a class is one more node."""

    continuous_features: Any
    _model: NetworkModel
    _given_columns: Sequence[Column] = ()  # see `fit_with_states`

    _parameters: ClassVar[dict[str, Parameter]] = LEARNER_PARAMETERS

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        upgrade_pickled_learner(self.__dict__)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the log-odds' variance, in a network of tables."""
        model = self._fitted()
        if not model.is_tabular:
            raise AttributeError(
                f"This network has no feature_importances_, because {model.why_not_additive}. Use "
                "edge_strengths_ or sklearn.inspection.permutation_importance."
            )
        return super().feature_importances_

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the states, the structure and the tables.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Text, categories, numbers, dates and gaps, as they are.
        y : array-like of shape (n_samples,), optional
            Classes. They become one more node, with no forced edges, which `predict` predicts.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight. ``weighting`` says what it means.
        groups : array-like of shape (n_samples,), optional
            A label that rows share if they are not independent, such as a customer's snapshots.
            They then count as less evidence.

        Returns
        -------
        self
        """
        check_parameters(self)
        with running(type(self).__name__, self._run_settings(), 1) as run:
            frame = as_table(X)
            training = self._read(frame, y, sample_weight, groups)
            warn_of_spikes(training)
            model, history = self._learn(training, run)
        model = replace(model, weighting=training.weighting.kind)
        return self._keep(model, [history], training.classes, column_names(frame))

    def score_samples(self, X: Any) -> Array:
        """The log-likelihood of each row, with unknown values and any class summed out.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Rows like those given to `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            In nats. It compares only models with the same bins and continuous nodes.
        """
        table = self._checked(X)
        return self._model.log_likelihood(raw_columns(table), table.shape[0])

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy, given classes; otherwise the mean log-likelihood of a row.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Rows like those given to `fit`.
        y : array-like of shape (n_samples,), optional
            Their classes.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies.

        Returns
        -------
        float
        """
        if y is not None:
            return float(super().score(X, y, sample_weight))
        scores = self.score_samples(X)
        return float(np.average(scores, weights=read_weights(sample_weight, len(scores))))

    def _run_settings(self) -> RunSettings:
        raise NotImplementedError

    def _read(self, frame: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        settings = self._encoding_settings(node_names(frame))
        training = read_training(frame, y, sample_weight, settings, groups)
        if self.continuous_features is None:
            return training
        raws = training.raws
        nodes = find_continuous(self.continuous_features, training.columns, raws, settings)
        return with_continuous(training, raws, [n for n in nodes if self._is_free(training, n)])

    def _encoding_settings(self, names: list[str]) -> EncodingSettings:
        given = dict(enumerate(self._given_columns))
        return replace(encoding_settings_of(self, names), find_twins=True, given=given)

    def _is_free(self, training: Training, node: int) -> bool:
        """Whether ``continuous_features`` decides what this column becomes."""
        return True

    def _learn(self, training: Training, run: Run) -> tuple[Model, History]:
        raise NotImplementedError

    def _estimation_settings(self) -> EstimationSettings:
        """Learners that have no `families` parameter learn tables."""
        return EstimationSettings(self.smoothing)

    def _estimate(
        self,
        training: Training,
        parents: Sequence[Sequence[int]],
        settings: EstimationSettings,
        progress: Progress,
        rng: np.random.Generator,
    ) -> NetworkModel:
        """The model with this structure."""
        training = training.with_declared()
        n_classes = 0 if training.classes is None else len(training.classes)
        columns = training.columns
        fitted = Estimation(columns, parents, training.table, settings, progress).fit(rng)
        return NetworkModel.of(columns, parents, fitted, training.table, n_classes, self.smoothing)


def fit_with_states(
    learner: Learner, X: Any, columns: Sequence[Column], sample_weight: Any
) -> None:
    """Fit a learner of our own making, whose columns have these states and learn none."""
    learner._given_columns = columns
    learner.fit(X, sample_weight=sample_weight)


def warn_of_blank_nodes(training: Training, nodes: Iterable[int]) -> None:
    """Say so if a column that the user gave an edge holds nothing but gaps."""
    for node in sorted(set(nodes)):
        column = training.columns[node]
        if training.table.codes[node].min() >= column.n_values:
            warnings.warn(
                f"Column {column.name!r} has no known value, so its edges carry nothing. To learn "
                "a node that is never observed, drop the column and use "
                f"ParameterLearner(edges=..., latent={{{column.name!r}: number of states}}).",
                stacklevel=4,
            )
