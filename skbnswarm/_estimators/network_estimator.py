"""What the classifiers and the learners share: they hold networks, and predict a class."""

import os
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from .._encoding.columns import unique_label
from .._encoding.frames import as_table, raw_columns, row_index
from .._encoding.labels import encode_labels, read_labels
from .._ensemble.explain import contributions, edited_contributions
from .._ensemble.importance import edge_strengths
from .._ensemble.log_odds import LogOdds
from .._ensemble.overview import overview_of
from .._ensemble.predictor import Model
from .._ensemble.shares import class_shares
from .._jit import Array
from .._network.network import BayesianNetwork
from .._plot.curves import percent
from .._plot.performance import ClassifierResult, measure_classifier
from .._plot.waterfall import draw_waterfall
from .base import Estimator
from .readable import as_rows, describe, settings_of


class NetworkEstimator(ClassifierMixin, Estimator):
    """Holds a `Model`, and answers from it."""

    smoothing: str | float
    classes_: Array
    class_node_: str
    _model: Model
    _fitted: Any

    _attributes: ClassVar[str] = """
        Attributes
        ----------
        classes_ : ndarray
            The sorted classes.
        class_node_ : str
            The class's node: the name of ``y`` or "class", suffixed until it is unique.
        n_features_in_ : int
            The number of columns seen in `fit`.
        feature_names_in_ : ndarray
            Their names, if all are text.
        n_iter_ : int
            The most iterations that any network's search ran.
        weighting_ : str
            Whether the weights and repeated rows were taken for "counts" or "importance".
        """

    @property
    def networks_(self) -> list[BayesianNetwork]:
        """The ensemble's members."""
        return list(self._fitted().networks)

    @property
    def network_(self) -> BayesianNetwork:
        """The network; in an ensemble, the one with the best leave-one-out log-loss."""
        return self.networks_[self._fitted().best]

    @property
    def edge_strengths_(self) -> pd.Series:
        """By parent and child, their mutual information in nats given the child's other parents.

        It is averaged over the ensemble, with 0 for a member that lacks the edge.
        """
        return edge_strengths(self._fitted())

    def predict(self, X: Any) -> Array:
        """The most probable class of each row.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Rows like those given to `fit`. Gaps and unseen values are allowed.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        codes = self._encode_batch(self._checked(X, needs_class=True))
        best = [scores.argmax(axis=0) for _, scores in self._model.log_proba(codes)]
        return self.classes_[np.concatenate(best)]

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`, which does not underflow.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Rows like those given to `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        codes = self._encode_batch(self._checked(X, needs_class=True))
        result = np.empty((codes.shape[1], len(self.classes_)))
        for rows, scores in self._model.log_proba(codes):
            result[rows] = scores.T
        return result

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class for each row, with unknown values summed out.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Rows like those given to `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        logs = self.predict_log_proba(X)
        return np.exp(logs, out=logs)

    def explain(self, X: Any) -> pd.DataFrame:
        """What each column adds to each class's score.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features), or Series
            The rows to explain. A Series is one row.

        Returns
        -------
        DataFrame
            One line per row and class, with a part for each column, then "(prior)" and
            "(normaliser)". A line sums to `predict_log_proba`'s value. A column's part is in nats,
            relative to its mean over the classes, and is 0 where its value is unknown. An
            edited model has one more part, "(edits)".

        Examples
        --------
        >>> from skbnswarm import TANClassifier
        >>> from skbnswarm.datasets import make_tictactoe
        >>> X, y = make_tictactoe(return_X_y=True, as_frame=True)
        >>> TANClassifier().fit(X, y).explain(X.head(3)).shape
        (6, 11)
        """
        table = self._checked(as_rows(X), needs_class=True)
        is_edited = bool(self._model.edits)
        split = edited_contributions if is_edited else contributions
        parts = split(self._model, self._encode(table))
        names = [column.name for column in self._model.inputs]
        extra = ["(prior)", *["(edits)"] * is_edited, "(normaliser)"]
        names += [unique_label(label, names) for label in extra]
        rows = row_index(table).to_flat_index().repeat(len(self.classes_))
        labels = np.tile(self.classes_, len(parts))
        index = pd.MultiIndex.from_arrays([rows, labels], names=["row", "class"])
        return pd.DataFrame(parts.reshape(len(index), -1), index, names)

    def plot_explanation(
        self, X: Any, label: Any = None, *, versus: Any = None, ax: Any = None
    ) -> Any:
        """Chart one row's `reasons` as steps from the base to its probability.

        The probabilities on the chart are those between the two classes. For AODE, the steps are
        the differences between those classes in `explain`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (1, n_features)
            The row.
        label, versus : optional
            The two classes; by default the predicted one, and the likeliest other.
        ax : matplotlib.axes.Axes, optional
            Where to draw.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from skbnswarm import TANClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> ax = TANClassifier().fit(X, y).plot_explanation(X.head(1))
        """
        table = as_table(as_rows(X))
        if table.shape[0] != 1:
            raise ValueError(f"plot_explanation takes one row; got {table.shape[0]}.")
        logs = self.predict_log_proba(table)[0]
        model = self._model
        one, other = self._chosen(label, versus, np.argsort(-logs, kind="stable").tolist())
        if model.why_not_additive:
            parts = contributions(model, self._encode(table))[0, :, :-1]
            steps = parts[one] - parts[other]
        else:
            steps = LogOdds.of(model, one, other).reasons(self._encode(table))[:, 0]
        labels = [describe(c.name, raw[0]) for c, raw in zip(model.inputs, raw_columns(table))]
        title = f"{self.class_node_} = {self.classes_[one]}: {percent(np.exp(logs[one]))}"
        if model.n_classes > 2:
            title += f", against {self.classes_[other]}: {percent(np.exp(logs[other]))}"
        return draw_waterfall(labels, steps[:-1], steps[-1], title, self._scale(one, other), ax)

    def to_html(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        X: Any = None,
        y: Any = None,
        label: Any = None,
        versus: Any = None,
    ) -> str | None:
        """One page that shows the model to someone who must approve it. It needs no network.

        Parameters
        ----------
        path : str or path, optional
            Where to write it.
        X : DataFrame or array-like of shape (n_samples, n_features), optional
            Rows that the model did not learn from. The page then shows their `drift`.
        y : array-like of shape (n_samples,), optional
            Their classes. The page then shows discrimination, calibration and thresholds.
        label, versus : optional
            The two classes to chart, as in `effects`. Of more than two, each is charted by default.

        Returns
        -------
        str or None
            The page, if there is no path.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from skbnswarm import TANClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> model = TANClassifier().fit(X[::2], y[::2])
        >>> "How well it does" in model.to_html(X=X[1::2], y=y[1::2])
        True
        """
        self._check_additive()
        labels = [label]
        if label is None and len(self.classes_) > 2:
            labels = [name for name in self.classes_ if versus is None or name != versus]
        sides = [self._sides(name, versus) for name in labels]
        classes = list(map(str, self.classes_))
        settings = settings_of(self, classes[1])
        overview = overview_of(self._model, sides, classes, type(self).__name__, settings)
        return self._write_page(path, overview, X, y, sides[0][0])

    def _reading(self, label: Any, versus: Any) -> LogOdds:
        """Of two classes, if the model's log-odds are a sum of terms."""
        self._check_additive()
        return LogOdds.of(self._model, *self._sides(label, versus))

    def _check_additive(self) -> None:
        model = self._fitted()
        name = type(self).__name__
        if not model.n_classes:
            raise ValueError(f"This {name} was fitted without y, so it has no log-odds to read.")
        if model.n_classes < 2:
            raise ValueError(f"This {name} knows only one class, so it has no log-odds to read.")
        if model.why_not_additive:
            raise ValueError(
                f"The log-odds of this {name} are not a sum of terms, because "
                f"{model.why_not_additive}. Use explain or plot_explanation."
            )

    def _sides(self, label: Any, versus: Any) -> tuple[int, int]:
        """The places of the two classes that a reading of the whole model compares."""
        if len(self.classes_) == 2:
            return self._chosen(label, versus, [1, 0])
        if label is None:
            raise ValueError(f"With more than two classes, pass label: {self.classes_.tolist()}.")
        commonest = np.argsort(-class_shares(self._model), kind="stable")
        return self._chosen(label, versus, commonest.tolist())

    def _chosen(self, label: Any, versus: Any, preferred: list[int]) -> tuple[int, int]:
        """The places of two classes. One that is not given is the first free one preferred."""
        classes = self.classes_.tolist()
        for name, given in ("label", label), ("versus", versus):
            if given is not None and given not in list(self.classes_):
                raise ValueError(f"{name} {given!r} is not among the classes {classes}.")
        places = [None if c is None else list(self.classes_).index(c) for c in (label, versus)]
        if label is not None and places[0] == places[1]:
            raise ValueError(f"label and versus must differ; both are {label!r}.")
        free = (place for place in preferred if place not in places)
        one, other = (next(free, 0) if place is None else place for place in places)
        return one, other

    def _scale(self, one: int, other: Any) -> str:
        classes = self.classes_
        return f"Log-odds of {self.class_node_} = {classes[one]} against {classes[other]}"

    def _has_target(self) -> bool:
        return bool(self._fitted().n_classes)

    def _attributes_of(self, model: Any, classes: Array | None) -> dict[str, Any]:
        model.tables  # noqa: B018 (estimating them is part of the fit)
        if classes is None:
            return {}
        return {"classes_": classes, "class_node_": model.members[0].columns[-1].name}

    def _output_names(self) -> list[str]:
        return list(map(str, self.classes_))

    def _performance(self, X: Any, y: Any, label: int) -> ClassifierResult:
        """For each class, or of two classes for the one given."""
        logs = self.predict_log_proba(X)
        labels = encode_labels(read_labels(y, len(logs)), self.classes_)[1]
        names = dict(enumerate(self._output_names()))
        return measure_classifier(logs, labels, {label: names[label]} if len(names) == 2 else names)
