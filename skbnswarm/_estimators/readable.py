"""The methods that say what a fitted model does, and why it predicts as it does."""

import os
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from .._encoding.columns import unique_label
from .._encoding.frames import as_table, raw_columns, row_index
from .._encoding.labels import encode_labels, read_labels
from .._ensemble.explain import contributions, edited_contributions
from .._ensemble.importance import feature_importances
from .._ensemble.log_odds import LogOdds, log_odds_of
from .._ensemble.overview import overview_of
from .._ensemble.predictor import Model
from .._ensemble.reasons import row_reasons
from .._ensemble.shares import class_shares
from .._files import replacing
from .._jit import Array
from .._plot.curves import percent
from .._plot.effect_charts import draw_effects
from .._plot.model_page import Overview, Setting, Trial, render_page
from .._plot.performance import ClassifierResult, measure_classifier
from .._plot.waterfall import draw_waterfall
from .._terms.effects import Curve, Surface, effects_frame, interactions_frame, surface_frame
from .training import find_node

_MOST_CHARTS = 24


class Readable:
    """A part of `NetworkEstimator`, which supplies the names below."""

    classes_: Array
    class_node_: str
    predict_log_proba: Any
    _model: Model
    drift: Any
    _fitted: Any
    _checked: Any
    _encode: Any

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the log-odds' variance: its curve's, and its part of each pair's.

        For AODE, it is the column's share of the information about the class.
        """
        if not self._fitted().n_classes:
            raise AttributeError("feature_importances_ needs a fit with y.")
        return feature_importances(self._model)

    def effects(self, *, label: Any = None, versus: Any = None) -> pd.DataFrame:
        """What each value of each column adds to log P(label) − log P(versus).

        An effect is the centred partial dependence of those log-odds, with the other columns
        drawn independently by their shares of the training rows. Columns that nearly coincide, and
        whose curves would cancel, share the sum of those curves instead.

        Parameters
        ----------
        label : optional
            A class. With two classes it defaults to ``classes_[1]``; with more it is required.
        versus : optional
            Another class; by default the commonest other one.

        Returns
        -------
        DataFrame
            One row per column and range or category: ``column``; ``value``, its label; ``low`` and
            ``high``, a range's ends, or NaN; ``effect``; ``spread``, its standard deviation over
            the ensemble; ``share``, of the training rows; and ``lower`` and ``upper``, the ends of
            a 95% interval for the effect.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from skbnswarm import TANClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> effects = TANClassifier().fit(X, y).effects()
        >>> effects.query("column == 'worst area'")["share"].round(1).tolist()
        [0.2, 0.2, 0.2, 0.2, 0.2]
        """
        return effects_frame(self._log_odds(label, versus).curves)

    def interactions(self, *, label: Any = None, versus: Any = None) -> pd.DataFrame:
        """The pairs of columns that add to the log-odds beyond their own effects.

        Parameters
        ----------
        label, versus : optional
            The two classes, as in `effects`.

        Returns
        -------
        DataFrame
            ``first``, ``second`` and ``strength``, the root mean square of what the pair adds.
            The strongest comes first. A pair that shares no table is left out.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from skbnswarm import TANClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> TANClassifier().fit(X, y).interactions().shape
        (29, 3)
        """
        return interactions_frame(self._log_odds(label, versus).decomposition, self._model.inputs)

    def pair_effects(
        self, first: Any, second: Any, *, label: Any = None, versus: Any = None
    ) -> pd.DataFrame:
        """What two columns add to the log-odds beyond their own effects: a heat map's numbers.

        Parameters
        ----------
        first, second : str or int
            The columns, by name or position.
        label, versus : optional
            The two classes, as in `effects`.

        Returns
        -------
        DataFrame
            A row for each value of ``first`` and a column for each of ``second``, labelled as in
            `effects`.

        Examples
        --------
        >>> from skbnswarm import TANClassifier
        >>> from skbnswarm.datasets import make_tictactoe
        >>> X, y = make_tictactoe(return_X_y=True, as_frame=True)
        >>> TANClassifier().fit(X, y).pair_effects(0, 4).shape
        (3, 3)
        """
        return surface_frame(_surface(self._log_odds(label, versus), (first, second)))

    def reasons(self, X: Any, *, label: Any = None, versus: Any = None) -> pd.DataFrame:
        """Each column's part in each row's log P(label) − log P(versus): its Shapley value.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features), or Series
            The rows to explain. A Series is one row.
        label, versus : optional
            The two classes, as in `effects`.

        Returns
        -------
        DataFrame
            Indexed like X, with its columns and then "(base)". A row sums to its log-odds. An
            unknown value gets 0, and moves the base towards the prior.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from skbnswarm import TANClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> model = TANClassifier().fit(X, y)
        >>> bool(((model.reasons(X).sum(axis=1) > 0) == model.predict(X)).all())
        True
        """
        log_odds = self._log_odds(label, versus)
        table = self._checked(_as_rows(X))
        names = [column.name for column in self._model.inputs]
        labels = list(table.columns) if isinstance(table, pd.DataFrame) else names
        labels.append(unique_label("(base)", labels))
        reasons = row_reasons(log_odds, self._encode(table))
        return pd.DataFrame(reasons.T, row_index(table), labels, copy=False)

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
        table = self._checked(_as_rows(X), needs_class=True)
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

    def plot_effects(self, columns: Any = None, *, label: Any = None, versus: Any = None) -> Any:
        """Chart `effects` on one scale, with the interval as a band and the rows beneath.

        Parameters
        ----------
        columns : name, position, tuple of two, or list of these, optional
            A column gives its curve, and a tuple a heat map of what the pair adds. By default, up
            to 24 columns, most important first.
        label, versus : optional
            The two classes, as in `effects`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from skbnswarm import TANClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> figure = TANClassifier().fit(X, y).plot_effects(["worst area", (0, 2)])
        """
        log_odds = self._log_odds(label, versus)
        title = self._scale(log_odds.label, log_odds.versus)
        if columns is None:
            columns = log_odds.decomposition.by_importance()[:_MOST_CHARTS]
            n_columns = len(self._model.inputs)
            if len(columns) < n_columns:
                title += f" (the {len(columns)} most important of {n_columns:,} columns)"
        is_pair = isinstance(columns, tuple) and len(columns) == 2
        if is_pair or not pd.api.types.is_list_like(columns):
            columns = [columns]
        panels = [_panel(log_odds, item) for item in columns]
        if not panels:
            raise ValueError("columns is empty. Name at least one, or pass None.")
        return draw_effects(panels, title)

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
        table = as_table(_as_rows(X))
        if table.shape[0] != 1:
            raise ValueError(f"plot_explanation takes one row; got {table.shape[0]}.")
        logs, model = self.predict_log_proba(table)[0], self._model
        one, other = self._chosen(label, versus, np.argsort(-logs, kind="stable").tolist())
        if model.why_not_additive:
            parts = contributions(model, self._encode(table))[0, :, :-1]
            steps = parts[one] - parts[other]
        else:
            steps = row_reasons(log_odds_of(model, one, other), self._encode(table))[:, 0]
        labels = [_describe(c.name, raw[0]) for c, raw in zip(model.inputs, raw_columns(table))]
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
        settings = _settings(self, classes[1])
        overview = overview_of(self._model, sides, classes, type(self).__name__, settings)
        return self._write_page(path, overview, X, y, sides[0][0])

    def _write_page(
        self,
        path: str | os.PathLike[str] | None,
        overview: Overview,
        X: Any,
        y: Any,
        label: int = 0,
    ) -> str | None:
        trial = None
        if X is not None:
            result = None if y is None else performance_of(self, X, y, label)
            trial = Trial(self._checked(X).shape[0], self.drift(X), result)
        elif y is not None:
            raise ValueError("y needs X, the test rows that it belongs to.")
        page = render_page(overview, trial)
        if path is None:
            return page
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8")
        return None

    def _log_odds(self, label: Any, versus: Any) -> LogOdds:
        """Of two classes, if the model's log-odds are a sum of terms."""
        self._check_additive()
        return log_odds_of(self._model, *self._sides(label, versus))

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

    def _scale(self, one: int, other: int) -> str:
        classes = self.classes_
        return f"Log-odds of {self.class_node_} = {classes[one]} against {classes[other]}"


def _as_rows(X: Any) -> Any:
    return X.to_frame().T if isinstance(X, pd.Series) else X


def _panel(log_odds: LogOdds, item: Any) -> Curve | Surface:
    if pd.api.types.is_list_like(item):
        return _surface(log_odds, item)
    names = [column.name for column in log_odds.model.inputs]
    return log_odds.curves[find_node(item, names, "columns")]


def _surface(log_odds: LogOdds, pair: Any) -> Surface:
    names = [column.name for column in log_odds.model.inputs]
    nodes = [find_node(name, names, "columns") for name in pair]
    if len(nodes) != 2 or nodes[0] == nodes[1]:
        raise ValueError(f"A heat map takes two different columns; got {pair!r}.")
    return log_odds.surface(*nodes)


def performance_of(estimator: Any, X: Any, y: Any, label: int) -> ClassifierResult:
    """How well it does on labelled rows: for each class, or of two classes for the one given."""
    logs = estimator.predict_log_proba(X)
    labels = encode_labels(read_labels(y, len(logs)), estimator.classes_)[1]
    names = dict(enumerate(map(str, estimator.classes_)))
    return measure_classifier(logs, labels, {label: names[label]} if len(names) == 2 else names)


def _settings(estimator: Any, second_class: str = "") -> list[Setting]:
    settings = []
    for field in fields(estimator):
        value = repr(getattr(estimator, field.name))
        meaning = estimator._parameters[field.name][1].replace("`", "")
        meaning = meaning.replace("classes_[1]", f'"{second_class}"')
        meaning = meaning.replace("classes_", "the sorted classes")
        settings.append(Setting(field.name, value, value != repr(field.default), meaning))
    return settings


def _describe(name: str, value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return f"{name} is missing"
    return f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}"
