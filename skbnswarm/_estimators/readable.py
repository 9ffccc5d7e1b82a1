"""The methods that say what a fitted model does, and why it predicts as it does."""

import os
from dataclasses import fields
from typing import Any, ClassVar

import pandas as pd

from .._encoding.columns import unique_label
from .._encoding.frames import row_index
from .._files import write_or_return
from .._jit import Array
from .._plot.effect_charts import draw_effects
from .._plot.model_page import Overview, Setting, Trial, render_page
from .._terms.effects import Curve, Surface, effects_frame, interactions_frame, surface_frame
from .._terms.reading import Reading
from .training import find_node

_MOST_CHARTS = 24


class Readable:
    """A part of `Estimator`. A task supplies the names below.

    A classifier's *scores* are the log-odds of one class against another, and a regressor's are its
    predictions.
    """

    _model: Any
    drift: Any
    _has_target: Any
    _checked: Any
    _encode: Any
    _reading: Any  # the `Reading` for a label and a versus
    _scale: Any  # what such a reading's numbers are, in words
    _performance: Any  # on labelled rows
    _unit: ClassVar[str] = "log-odds"

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the scores' variance: its curve's, and its part of each pair's.

        For AODE, it is the column's share of the information about the class.
        """
        if not self._has_target():
            raise AttributeError("feature_importances_ needs a fit with y.")
        return self._model.importances()

    def effects(self, *, label: Any = None, versus: Any = None) -> pd.DataFrame:
        """What each value of each column adds to log P(label) − log P(versus), or to a number.

        An effect is the centred partial dependence of that score, with the other columns
        drawn independently by their shares of the training rows. Columns that nearly coincide, and
        whose curves would cancel, share the sum of those curves instead.

        Parameters
        ----------
        label : optional
            A class. With two classes it defaults to ``classes_[1]``; with more it is required.
            A regressor takes neither this nor ``versus``.
        versus : optional
            Another class; by default the commonest other one.

        Returns
        -------
        DataFrame
            One row per column and range or category: ``column``; ``value``, its label; ``low`` and
            ``high``, a range's ends, or NaN; ``effect``; ``spread``, its standard deviation over
            the ensemble; ``share``, of the training rows; and ``lower`` and ``upper``, the ends of
            a 95% interval for the effect.

        Notes
        -----
        A range holds the values above ``low``, up to and including ``high``. Durations and dates
        are in seconds. The interval combines the sampling error in the value's bin, the spread, and
        an allowance for shrinkage.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from skbnswarm import TANClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> effects = TANClassifier().fit(X, y).effects()
        >>> effects.query("column == 'worst area'")["share"].round(1).tolist()
        [0.2, 0.2, 0.2, 0.2, 0.2]
        """
        return effects_frame(self._reading(label, versus).curves)

    def interactions(self, *, label: Any = None, versus: Any = None) -> pd.DataFrame:
        """The pairs of columns that add to the score beyond their own effects.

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
        return interactions_frame(self._reading(label, versus).decomposition, self._model.inputs)

    def pair_effects(
        self, first: Any, second: Any, *, label: Any = None, versus: Any = None
    ) -> pd.DataFrame:
        """What two columns add to the score beyond their own effects: a heat map's numbers.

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
        return surface_frame(_surface(self._reading(label, versus), (first, second)))

    def reasons(self, X: Any, *, label: Any = None, versus: Any = None) -> pd.DataFrame:
        """Each column's part in each row's log-odds or predicted number: its Shapley value.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features), or Series
            The rows to explain. A Series is one row.
        label, versus : optional
            The two classes, as in `effects`.

        Returns
        -------
        DataFrame
            Indexed like X, with its columns and then "(base)". A row sums to its score. An unknown
            value gets 0, and moves a classifier's base towards the prior.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from skbnswarm import TANClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> model = TANClassifier().fit(X, y)
        >>> bool(((model.reasons(X).sum(axis=1) > 0) == model.predict(X)).all())
        True
        """
        reading = self._reading(label, versus)
        table = self._checked(as_rows(X))
        names = [column.name for column in self._model.inputs]
        labels = list(table.columns) if isinstance(table, pd.DataFrame) else names
        labels.append(unique_label("(base)", labels))
        reasons = reading.reasons(self._encode(table))
        return pd.DataFrame(reasons.T, row_index(table), labels, copy=False)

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

        Notes
        -----
        The scale holds 99% of each column's rows. A chart shows the 12 weightiest categories.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from skbnswarm import TANClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> figure = TANClassifier().fit(X, y).plot_effects(["worst area", (0, 2)])
        """
        reading = self._reading(label, versus)
        title = self._scale(reading.label, reading.versus)
        if columns is None:
            columns = reading.decomposition.by_importance()[:_MOST_CHARTS]
            n_columns = len(self._model.inputs)
            if len(columns) < n_columns:
                title += f" (the {len(columns)} most important of {n_columns:,} columns)"
        is_pair = isinstance(columns, tuple) and len(columns) == 2
        if is_pair or not pd.api.types.is_list_like(columns):
            columns = [columns]
        panels = [_panel(reading, item) for item in columns]
        if not panels:
            raise ValueError("columns is empty. Name at least one, or pass None.")
        return draw_effects(panels, title, self._unit)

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
            result = None if y is None else self._performance(X, y, label)
            trial = Trial(self._checked(X).shape[0], self.drift(X), result)
        elif y is not None:
            raise ValueError("y needs X, the test rows that it belongs to.")
        page = render_page(overview, trial)
        return write_or_return(page, path)


def as_rows(X: Any) -> Any:
    return X.to_frame().T if isinstance(X, pd.Series) else X


def _panel(reading: Reading, item: Any) -> Curve | Surface:
    if pd.api.types.is_list_like(item):
        return _surface(reading, item)
    names = [column.name for column in reading.model.inputs]
    return reading.curves[find_node(item, names, "columns")]


def _surface(reading: Reading, pair: Any) -> Surface:
    names = [column.name for column in reading.model.inputs]
    nodes = [find_node(name, names, "columns") for name in pair]
    if len(nodes) != 2 or nodes[0] == nodes[1]:
        raise ValueError(f"A heat map takes two different columns; got {pair!r}.")
    return reading.surface(*nodes)


def settings_of(estimator: Any, second_class: str = "") -> list[Setting]:
    settings = []
    for field in fields(estimator):
        value = repr(getattr(estimator, field.name))
        meaning = estimator._parameters[field.name][1].replace("`", "")
        meaning = meaning.replace("classes_[1]", f'"{second_class}"')
        meaning = meaning.replace("classes_", "the sorted classes")
        settings.append(Setting(field.name, value, value != repr(field.default), meaning))
    return settings


def describe(name: str, value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return f"{name} is missing"
    return f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}"


def performance_of(estimator: Any, X: Any, y: Any, label: int = 0) -> Any:
    """How well a fitted estimator does on labelled rows."""
    return estimator._performance(X, y, label)
