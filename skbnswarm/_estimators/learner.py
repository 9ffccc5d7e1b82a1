"""Fitting and scoring, for every learner of a general network."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd

from .._encoding.columns import unique_label
from .._encoding.continuous import numbers_of
from .._encoding.frames import as_table, column_names, encode, node_names, raw_columns, row_index
from .._encoding.labels import read_weights
from .._encoding.learning import Recipe
from .._ensemble.member import count_member
from .._ensemble.network_model import NetworkModel
from .._ensemble.predictor import Model
from .._inference.pieces import as_tables
from .._jit import Array
from .._learning.em import Estimate, Likelihood, converge
from .._limits import MAX_PSEUDO_COUNT
from .._network.mixed_rows import log_likelihood_of
from .._network.network import coded_of
from .._search.progress import Progress
from .base import History, NetworkEstimator
from .continuous_nodes import CONTINUOUS_FEATURES, find_continuous, warn_of_spikes, with_continuous
from .mixed_classes import class_logs, class_parts
from .mixed_fitting import MixedLikelihood, Tally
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
from .running import Run, RunSettings, running
from .training import Training, make_recipe, read_rows, read_training

_Method = TypeVar("_Method", bound=Callable[..., Any])

_BACKOFF_STRENGTH = 1.0  # Lower than a classifier's: the score has already pruned weak parents.
_BACKOFF_PRIOR = 0.5  # Back-off has no objective, so EM runs with this pseudo-count instead.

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
    "n_refinements": (
        whole(0, 100),
        "Where there are gaps, how often to fill them from the network and search again.",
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
        "Numeric columns that become linear Gaussian nodes, with no bins: names, positions or a "
        'boolean mask. "auto" is those that would otherwise be cut into ranges.',
    ),
    "max_samples": (
        PARAMETERS["max_samples"][0],
        "Past this many rows, the search scores a sample, unless few of them are distinct. The "
        "tables use every row.",
    ),
    "binning": (
        one_of("quantile", "entropy") | CUTS,
        "How numbers are cut: into bins of equal frequency, or, given y, where the class "
        "changes. A dict gives cut points by column, and leaves the others to quantiles.",
    ),
}


def _documented_like(original: Callable[..., Any]) -> Callable[[_Method], _Method]:
    def decorate(method: _Method) -> _Method:
        method.__doc__ = original.__doc__
        return method

    return decorate


class Learner(NetworkEstimator):
    """An estimator of one general network, in which a class is one more node."""

    continuous_features: Any

    _parameters: ClassVar[dict[str, Parameter]] = LEARNER_PARAMETERS

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self.__sklearn_is_fitted__() and self._regressions:  # A packed model holds only counts.
            state["_continuous_tables"] = dict(self._regressions)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if regressions := self.__dict__.pop("_continuous_tables", None):
            model: Any = self._model
            self._model = replace(model, regressions=regressions)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the log-odds' variance, in a network of discrete nodes."""
        if self._regressions:
            raise AttributeError(
                "feature_importances_ needs discrete nodes. With continuous_features, use "
                "edge_strengths_ or sklearn.inspection.permutation_importance."
            )
        return super().feature_importances_

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the states, the structure and the tables.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Text, categories, numbers, dates and gaps, as they are.
        y : array-like of shape (n_samples,), optional
            Classes. They become one more node, with no forced edges, which `predict` predicts.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies: a weight of 3 equals three copies of the row.

        Returns
        -------
        self
        """
        check_parameters(self)
        with running(type(self).__name__, self._run_settings(), 1) as run:
            frame = as_table(X)
            training = self._read(frame, y, sample_weight, run)
            warn_of_spikes(training)
            model, history = self._learn(training, run)
        return self._keep(model, [history], training.classes, column_names(frame))

    @_documented_like(NetworkEstimator.predict)
    def predict(self, X: Any) -> Array:
        if not self._regressions:
            return super().predict(X)
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    @_documented_like(NetworkEstimator.predict_log_proba)
    def predict_log_proba(self, X: Any) -> Array:
        if not self._regressions:
            return super().predict_log_proba(X)
        return class_logs(coded_of(self.network_), *self._rows(self._checked(X, needs_class=True)))

    @_documented_like(NetworkEstimator.explain)
    def explain(self, X: Any) -> pd.DataFrame:
        if not self._regressions:
            return super().explain(X)
        table = self._checked(X, needs_class=True)
        names = [column.name for column in self._model.inputs]
        parts = class_parts(coded_of(self.network_), *self._rows(table), len(names))
        names += [unique_label(label, names) for label in ("(prior)", "(normaliser)")]
        rows = row_index(table).to_flat_index()
        index = pd.MultiIndex.from_product([rows, self.classes_], names=["row", "class"])
        return pd.DataFrame(parts.reshape(len(index), -1), index, names)

    @_documented_like(NetworkEstimator.plot_explanation)
    def plot_explanation(
        self, X: Any, label: Any = None, *, versus: Any = None, ax: Any = None
    ) -> Any:
        if self._regressions:
            self._additive()
        return super().plot_explanation(X, label, versus=versus, ax=ax)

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
        return log_likelihood_of(coded_of(self.network_), *self._rows(table, every_unknown=True))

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

    @property
    def _regressions(self) -> Mapping[int, Array]:
        model = self._fitted()
        return model.regressions if isinstance(model, NetworkModel) else {}

    def _additive(self) -> Model:
        if self._regressions and self._model.n_classes:
            raise ValueError(
                f"The log-odds of this {type(self).__name__} are not a sum of tables, because it "
                "has continuous nodes. Use explain, or network_.table."
            )
        return super()._additive()

    def _rows(self, table: Any, every_unknown: bool = False) -> tuple[Array, Array]:
        """The codes, and the values of any continuous nodes."""
        network, raws = coded_of(self.network_), raw_columns(table)
        absent = [None] * (len(network.columns) - len(raws))
        codes = encode(network.columns, [*raws, *absent], table.shape[0], every_unknown)
        return codes, numbers_of(network.columns, raws, table.shape[0])

    def _run_settings(self) -> RunSettings:
        raise NotImplementedError

    def _read(self, frame: Any, y: Any, sample_weight: Any, run: Run) -> Training:
        recipe = self._recipe(node_names(frame))
        training = read_training(frame, y, sample_weight, recipe, run.rngs)
        if self.continuous_features is None:
            return training
        raws = read_rows(frame, None, sample_weight)[0]
        nodes = find_continuous(self.continuous_features, training.columns[0], raws, recipe)
        return with_continuous(training, raws, [n for n in nodes if self._is_free(training, n)])

    def _recipe(self, names: list[str]) -> Recipe:
        return make_recipe(self, names)

    def _is_free(self, training: Training, node: int) -> bool:
        """Whether ``continuous_features`` decides what this column becomes."""
        return True

    def _learn(self, training: Training, run: Run) -> tuple[Model, History]:
        raise NotImplementedError

    def _estimate(
        self,
        training: Training,
        parents: Sequence[Sequence[int]],
        progress: Progress,
        rng: np.random.Generator,
    ) -> Model:
        """The model with this structure. Where there are gaps, its counts are EM's."""
        training = training.with_declared()
        n_classes = 0 if training.classes is None else len(training.classes)
        columns, table = training.columns[0], training.table
        member = count_member(columns, parents, table._replace(numbers=None), n_classes)
        regressions = {}
        if table.numbers is not None:
            mixed = MixedLikelihood(columns, parents, table, self._prior(), progress)
            if table.has_gaps.any():
                tally = self._maximise_mixed(mixed, training, rng)
                _warn_if_unfinished(tally.objective, mixed.share_skipped)
            else:
                tally = mixed.known()
            counts = [new.reshape(old.shape) for new, old in zip(tally.counts, member.counts)]
            member, regressions = replace(member, counts=counts), mixed.regressions(tally)
        elif table.has_gaps.any():
            likelihood = self._likelihood(training, parents, progress)
            estimate = self._maximise(likelihood, training, rng)
            _warn_if_unfinished(estimate.objective, likelihood.share_skipped)
            member = replace(member, counts=as_tables(likelihood.layout, estimate.counts))
        member = replace(member, strength=_BACKOFF_STRENGTH)
        return NetworkModel([member], self.smoothing, regressions=regressions)

    def _prior(self) -> float:
        return _BACKOFF_PRIOR if isinstance(self.smoothing, str) else float(self.smoothing)

    def _likelihood(
        self, training: Training, parents: Sequence[Sequence[int]], progress: Progress
    ) -> Likelihood:
        return Likelihood.of(training.table, parents, self._prior(), progress)

    def _maximise(
        self, likelihood: Likelihood, training: Training, rng: np.random.Generator
    ) -> Estimate:
        return converge(likelihood, likelihood.first_guess())

    def _maximise_mixed(
        self, likelihood: MixedLikelihood, training: Training, rng: np.random.Generator
    ) -> Tally:
        return likelihood.converge(likelihood.first_guess())


def warn_of_blank_nodes(training: Training, nodes: Iterable[int]) -> None:
    """Say so if a column that the user gave an edge holds nothing but gaps."""
    for node in sorted(set(nodes)):
        column = training.columns[0][node]
        if training.table.codes[node].min() >= column.n_states - column.gap:
            warnings.warn(
                f"Column {column.name!r} has no known value, so its edges carry nothing. To learn "
                "a node that is never observed, drop the column and use "
                f"ParameterLearner(edges=..., latent={{{column.name!r}: number of states}}).",
                stacklevel=4,
            )


def _warn_if_unfinished(objective: float, share_skipped: float) -> None:
    if objective == -np.inf:
        warnings.warn(
            "max_time ran out before EM had made one pass, so each table counts only the rows in "
            "which its node and parents are all known.",
            stacklevel=5,
        )
    elif share_skipped:
        warnings.warn(
            f"Exact EM would pass the limit on inference, so {share_skipped:.2%} of "
            "the unknown values were left out, with the tables that hold them in those rows. "
            "That is unbiased only if gaps fall completely at random. A graph with fewer parents "
            "(max_parents) or fewer states avoids it.",
            stacklevel=5,
        )
