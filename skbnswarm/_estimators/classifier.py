"""Fitting and updating, for every classifier."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._encoding.cells import is_number
from .._encoding.columns import Column
from .._encoding.frames import as_table, column_names, node_names
from .._encoding.labels import encode_labels, read_labels
from .._encoding.learning import EncodingSettings
from .._encoding.training import Training, read_rows, read_training
from .._ensemble.predictor import Model
from .._ensemble.update import updated
from .._jit import Array
from .._search.progress import History, Run
from .network_estimator import NetworkEstimator
from .parameters import check_parameters
from .running import RunSettings, running
from .training import encoding_settings_of


class Classifier(NetworkEstimator):
    class_prior: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the states, the structure and the tables.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Text, categories, numbers, dates and gaps, as they are.
        y : array-like of shape (n_samples,)
            The classes.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight. ``weighting`` says what it means.
        groups : array-like of shape (n_samples,), optional
            A label that rows share if they are not independent, such as a customer's snapshots.
            They then count as less evidence, and are held out together.

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, groups, None)

    def decision_function(self, X: Any) -> Array:
        """Each row's log-odds of ``classes_[1]``; with more classes, its log-probabilities.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Rows like those given to `fit`.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)

        Examples
        --------
        >>> from skbnswarm import NaiveBayesClassifier
        >>> model = NaiveBayesClassifier().fit([["sun"], ["rain"]], ["play", "stay"])
        >>> (model.decision_function([["rain"], ["sun"]]) > 0).tolist()
        [True, False]
        """
        logs = self.predict_log_proba(X)
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows to the counts.

        The first batch, or `fit`, fixes the structure, the bins and the weights, so it should be
        typical of the rest. Later batches may bring new categories and gaps.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The batch.
        y : array-like of shape (n_samples,)
            Its classes. One that the model does not know raises, and changes nothing.
        classes : array-like, optional
            Every class that will occur. The first call needs it.
        sample_weight : array-like of shape (n_samples,), optional
            Weights, on the scale of the first batch's.

        Returns
        -------
        self

        Notes
        -----
        New categories get states until ``max_categories`` is reached, and then join "(other)". A
        column that held only gaps gets bins from its first batch with numbers, but no edges. Each
        call applies the current ``class_prior`` and ``smoothing``.

        Examples
        --------
        >>> from skbnswarm import TANClassifier
        >>> from skbnswarm.datasets import make_tictactoe
        >>> X, y = make_tictactoe(return_X_y=True, as_frame=True)
        >>> model = TANClassifier().partial_fit(X[::2], y[::2], classes=y.unique())
        >>> model.partial_fit(X[1::2], y[1::2]).score(X, y) > 0.7
        True
        """
        if classes is not None:
            classes = encode_labels(read_labels(classes, len(classes)))[0]
        if not self.__sklearn_is_fitted__():
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            return self._fit(X, y, sample_weight, None, classes)
        if classes is not None and classes.tolist() != self.classes_.tolist():
            raise ValueError(
                f"classes={classes.tolist()} is not the same as on last call to partial_fit, "
                f"was: {self.classes_.tolist()}."
            )
        check_parameters(self)
        raws, labels, weights, _ = read_rows(self._checked(X), self._required(y), sample_weight)
        model = self._fitted()
        settings = self._encoding_settings([column.name for column in model.inputs])
        codes = encode_labels(labels, self.classes_)[1]
        model = replace(model, smoothing=self.smoothing, class_prior=self._prior(self.classes_))
        model = updated(model, raws, codes, weights, settings)
        if self._directions(model.members[0].columns) != model.directions:
            raise ValueError("monotonic_cst has changed since the first batch. Call fit again.")
        model.check_edits()
        self._model = model
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any, classes: Array | None) -> Self:
        check_parameters(self)
        with running(type(self).__name__, self._run_settings(), self._n_generators()) as run:
            table = as_table(X)
            settings = self._encoding_settings(node_names(table))
            training = read_training(
                table, self._required(y), sample_weight, settings, groups, classes
            )
            prior = self._prior(training.classes)
            model, histories = self._learn(training, run)
        model = replace(
            model,
            class_prior=prior,
            weighting=training.weighting.kind,
            class_weights=training.weighting.class_weights,
        )
        return self._keep(model, histories, training.classes, column_names(table))

    def _run_settings(self) -> RunSettings:
        return RunSettings()

    def _encoding_settings(self, names: Sequence[str]) -> EncodingSettings:
        settings = encoding_settings_of(self, names)
        return replace(settings, target="class", tend_rare=self.smoothing == "backoff")

    def _n_generators(self) -> int:
        """How many streams of random numbers the fit needs."""
        return 1

    def _directions(self, columns: Sequence[Column]) -> dict[int, int]:
        """+1 or -1 for each monotone column."""
        return {}

    def _learn(self, training: Training, run: Run) -> tuple[Model, list[History]]:
        raise NotImplementedError

    def _prior(self, classes: Any) -> Array | None:
        given = self.class_prior
        if given is None:
            return None
        if isinstance(given, str):
            return np.full(len(classes), 1 / len(classes))
        if isinstance(given, Mapping | pd.Series):  # As from value_counts, in any order.
            complete = len(given) == len(classes)
            given = list(map(dict(given.items()).get, classes.tolist())) if complete else []
        in_order = not isinstance(given, Set) and all(map(is_number, given))
        prior = np.array(list(given) if in_order else [], dtype=np.float64)
        if prior.shape != classes.shape or not (prior > 0).all() or abs(prior.sum() - 1) > 1e-6:
            raise ValueError(
                f"class_prior must give a positive probability to each of {classes.tolist()}, and "
                f"sum to 1; got {self.class_prior!r}."
            )
        return prior / prior.sum()
