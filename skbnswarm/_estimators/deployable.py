"""The methods that take a fitted model into production: correct it, export it and watch it."""

import copy
import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._encoding.cells import is_number
from .._encoding.columns import unique_label
from .._encoding.frames import raw_columns
from .._encoding.labels import encode_labels, read_labels, read_targets
from .._export.onnx_graph import build_onnx
from .._export.portable import Portable
from .._export.sql import write_sql
from .._files import replacing
from .._jit import Array
from .._terms.drift import LARGE_BATCH, drift_frame, sudden_changes
from .._terms.edit_requests import read_effects
from .._terms.edits import Edit, Removal, SetEffects
from .._terms.scorecard import PointScale, odds_scorecard, target_scorecard
from .._terms.unknowns import averaging_unknowns
from .training import find_node

_LEAST_IMPORTANCE = 0.01  # of a column whose change draws a warning


class Deployable:
    """A part of `Estimator`, which supplies the names below."""

    classes_: Array
    missing: str
    predict_log_proba: Any
    _model: Any
    _output_names: Any
    _fitted: Any
    _checked: Any
    _encode: Any
    _reading: Any
    _check_additive: Any

    def with_effect(
        self, column: Any, values: Any, *, label: Any = None, versus: Any = None
    ) -> Self:
        """A new fitted model in which some of a column's values have other `effects`.

        All other effects stay as they are, and so do the column's pairs. The edit holds through
        `partial_fit` and saving, and `fit` forgets it. It is refused if it breaks
        ``monotonic_cst``.

        Parameters
        ----------
        column : str or int
            The column's name or position.
        values : dict
            New effects, by a ``value`` of `effects` or by a ``pandas.Interval``, whose ends need
            not be among the model's cuts.
        label, versus : optional
            The two classes, as in `effects`. Only the score of ``label`` changes.

        Returns
        -------
        estimator
            A copy. This one is unchanged.

        Examples
        --------
        >>> import pandas as pd
        >>> from sklearn.datasets import load_breast_cancer
        >>> from skbnswarm import TANClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> model = TANClassifier().fit(X, y)
        >>> model = model.with_effect("worst area", {pd.Interval(2000, float("inf")): -5})
        >>> effects = model.effects().query("column == 'worst area' and low >= 2000")
        >>> round(effects["effect"].item(), 6)
        -5.0
        """
        reading = self._reading(label, versus)
        node = self._node(column, "column")
        places, effects = read_effects(reading.curves[node].column, values)
        return self._edited([SetEffects(node, places, effects, reading.label, reading.versus)])

    def without(self, *terms: Any) -> Self:
        """A new fitted model that ignores some columns, or what some pairs do together.

        Nothing is fitted again: the model is averaged over the column's training values, so the
        other effects stay as they are. The exception is a column that nearly coincides with others,
        which take over its part. The new model still takes the same table.

        Parameters
        ----------
        *terms : name, position, or tuple of two
            A column goes with all its pairs. A pair goes without its two columns' own effects.

        Returns
        -------
        estimator
            A copy. This one is unchanged.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from skbnswarm import TANClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> model = TANClassifier().fit(X, y).without("mean radius", ("worst radius", "worst area"))
        >>> float(model.feature_importances_[0])
        0.0
        """
        self._check_additive()
        if not terms:
            raise ValueError("Name at least one column, or a pair of them in a tuple.")
        removals = []
        for term in terms:
            is_pair = isinstance(term, tuple)
            nodes = {self._node(name, "without") for name in (term if is_pair else [term])}
            if is_pair and not len(nodes) == len(term) == 2:
                raise ValueError(f"A pair takes two different columns; got {term!r}.")
            removals.append(Removal(tuple(sorted(nodes))))
        return self._edited(removals)

    def to_sql(
        self,
        table: str | Sequence[str],
        dialect: str = "ansi",
        reasons: bool = False,
        unknown: str = "null",
        *,
        keep: Sequence[str] = (),
        label: Any = None,
        versus: Any = None,
    ) -> str:
        """One SELECT that scores a table in a database.

        It gives a column of probabilities for each class, named by the class. A regressor's gives
        ``prediction``.

        Parameters
        ----------
        table : str or tuple of str
            The table or view, or its schema and name. It has the training columns, by name.
        dialect : {"ansi", "sqlite", "duckdb", "postgresql"}, default="ansi"
            "ansi" runs in all three, but more slowly, and cannot read dates.
        reasons : bool, default=False
            Add each row's `reasons`, in columns such as "reason age" and "reason (base)".
        unknown : {"null", "average"}, default="null"
            What a row gets if it has a value that the model would sum out, such as an unseen
            category. No sum of tables can reproduce that, so it gets NULL. "average" gives such a
            value an effect of 0, which only approximates the model. A regressor itself averages
            over such a value, so its query is exact either way.
        keep : list of str, optional
            Columns to copy in front, such as a key. A database need not keep the rows in order.
        label, versus : optional
            The two classes that the reasons are about, as in `effects`.

        Returns
        -------
        str

        Examples
        --------
        >>> import sqlite3
        >>> import pandas as pd
        >>> from skbnswarm import TANClassifier
        >>> from skbnswarm.datasets import make_tictactoe
        >>> X, y = make_tictactoe(return_X_y=True, as_frame=True)
        >>> query = TANClassifier().fit(X, y).to_sql("games", "sqlite")
        >>> database = sqlite3.connect(":memory:")
        >>> n_rows = X.to_sql("games", database)
        >>> pd.read_sql(query, database).columns.tolist()
        ['negative', 'positive']
        >>> database.close()
        """
        portable = self._portable(unknown)
        keep = [keep] if isinstance(keep, str) else list(keep)
        parts = [table] if isinstance(table, str) else table
        if not (
            isinstance(parts, list | tuple) and parts and all(isinstance(p, str) for p in parts)
        ):
            raise ValueError(f"table must be a name, or a tuple of schema and name; got {table!r}.")
        explained = {}
        if reasons:
            decomposition = self._reading(label, versus).decomposition
            names = [column.name for column in portable.columns]
            for name, model in zip(names, decomposition.shapley_models):
                explained[f"reason {name}"] = averaging_unknowns(
                    model, decomposition.shares, portable.required
                )
            base = replace(decomposition.model, intercept=decomposition.base, terms=[])
            explained[f"reason {unique_label('(base)', names)}"] = base
        return write_sql(portable, parts, dialect, explained, keep)

    def to_onnx(self, path: str | os.PathLike[str] | None = None, unknown: str = "null") -> Any:
        """The model in ONNX's standard operators. It needs the ``onnx`` extra to write, not to run.

        Each column is a one-dimensional input with the column's name. Numbers are doubles, with NaN
        for a gap. Dates are doubles too, in seconds since 1970 in UTC, and durations in seconds.
        The rest are strings, with "" or "(missing)" for a gap. The one output holds the
        probabilities, in the order of ``classes_``, or a regressor's predictions.

        Parameters
        ----------
        path : str or path, optional
            Where to write it.
        unknown : {"null", "average"}, default="null"
            As in `to_sql`, with NaN for NULL.

        Returns
        -------
        onnx.ModelProto

        Examples
        --------
        >>> import onnxruntime
        >>> from skbnswarm import TANClassifier
        >>> from skbnswarm.datasets import make_tictactoe
        >>> X, y = make_tictactoe(return_X_y=True, as_frame=True)
        >>> graph = TANClassifier().fit(X, y).to_onnx()
        >>> session = onnxruntime.InferenceSession(graph.SerializeToString())
        >>> session.run(None, {name: X[name].tolist() for name in X})[0].shape
        (958, 2)
        """
        graph = build_onnx(self._portable(unknown))
        if path is not None:
            with replacing(path) as draft:
                draft.write_bytes(graph.SerializeToString())
        return graph

    def scorecard(
        self,
        X: Any,
        y: Any,
        points: float = 600,
        odds: float = 50,
        pdo: float = 20,
        max_bins: int = 8,
        *,
        label: Any = None,
        versus: Any = None,
    ) -> pd.DataFrame:
        """The model's curves as a short table of whole points, which a person can add up.

        A row's score is the points of "(base)" plus those of each of its values. A value that is
        not listed gets none. Higher scores mean higher odds of ``label``. Pairs are left out.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Rows on which to measure what the scorecard loses. They also set its base, so that it
            agrees with the model on average.
        y : array-like of shape (n_samples,)
            Their true values, which serve only to measure.
        points, odds : float, default=600 and 50
            This score stands for these odds of ``label`` against ``versus``.
        pdo : float, default=20
            The points that double the odds. A regressor's points are in the target's units, and
            use none of these three.
        max_bins : int, default=8
            The most ranges for one column. Each category, and a gap, has a row of its own.
        label, versus : optional
            The two classes, as in `effects`. Rows of other classes are not measured.

        Returns
        -------
        DataFrame
            ``column``, ``value``, ``low``, ``high`` and ``points``. A range holds the numbers above
            ``low``, up to and including ``high``. Its ``attrs`` hold ``auc``, ``model_auc``,
            ``log_loss`` and ``model_log_loss``; for a regressor, ``rmse`` and ``model_rmse``.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from skbnswarm import NaiveBayesClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> card = NaiveBayesClassifier().fit(X, y).scorecard(X, y, max_bins=3)
        >>> card.attrs["model_auc"] - card.attrs["auc"] < 0.01
        True
        """
        for name, value in ("odds", odds), ("pdo", pdo):
            if not (is_number(value) and 0 < value < math.inf):
                raise ValueError(f"{name} must be a positive number, not {value!r}.")
        if not (is_number(points) and math.isfinite(points)):
            raise ValueError(f"points must be a number, not {points!r}.")
        if not (isinstance(max_bins, int | np.integer) and 2 <= max_bins <= 1000):
            raise ValueError(f"max_bins must be a whole number from 2 to 1000, not {max_bins!r}.")
        reading = self._reading(label, versus)
        table = self._checked(X)
        codes = self._encode(table)
        if reading.versus is None:
            targets = read_targets(y, table.shape[0])
            return target_scorecard(
                reading.curves, max_bins, codes, self._model.predict(codes), targets
            )
        labels = encode_labels(read_labels(y, table.shape[0]), self.classes_)[1]
        sides = [reading.label, reading.versus]
        if not np.isin(sides, labels).all():
            raise ValueError(f"y must hold both of the classes {self.classes_[sides].tolist()}.")
        rows = np.flatnonzero(np.isin(labels, sides))
        codes = codes.take(rows, axis=1)
        log_odds = np.concatenate(
            [reading.contrast[0] @ s for _, s in self._model.log_proba(codes)]
        )
        is_label = labels[rows] == reading.label
        scale = PointScale(points, odds, pdo)
        return odds_scorecard(reading.curves, max_bins, codes, log_odds, is_label, scale)

    def drift(self, X: Any) -> pd.DataFrame:
        """How far some rows have moved from the training rows, column by column.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The new rows. A few hundred are needed, or chance alone gives a high index.

        Returns
        -------
        DataFrame
            Indexed by column. ``psi`` is the population stability index, over tenths of a number's
            training rows or over categories, with gaps and unseen values as two more groups. By
            custom, over 0.1 is a shift and over 0.25 a large one. ``missing`` and ``unseen`` are
            the shares of these rows that have a gap, and a value that the model does not know.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from skbnswarm import TANClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> model = TANClassifier().fit(X, y)
        >>> X["mean area"] *= 2
        >>> model.drift(X).query("psi > 0.25").index.tolist()
        ['mean area']
        """
        table = self._checked(X, needs_class=True)
        raws = raw_columns(table)
        # No training rows were counted at the cuts that edits add.
        model = replace(self._model, edits=()) if self._model.edits else self._model
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Column .* ignored for")  # The frame says it.
            codes = model.encode(raws, table.shape[0])
        has_gap_shares = self.missing == "state"
        shares = model.shares
        return drift_frame(model.inputs, shares, raws, codes, has_gap_shares)

    def _encode_batch(self, table: Any) -> Array:
        """Encode rows to predict, and warn if a column that matters has suddenly changed."""
        model = self._model
        raws = raw_columns(table)
        codes = model.encode(raws, table.shape[0])
        if table.shape[0] >= LARGE_BATCH and model.is_tabular:
            self._warn_of_changes(raws, codes)
        return codes

    def _warn_of_changes(self, raws: Sequence[Any], codes: Array) -> None:
        model = self._model
        changes = list(sudden_changes(model.inputs, raws, codes, model.typical_range))
        if not changes:
            return
        importances = model.importances()
        shares = model.shares
        for node, change in changes:
            column = model.inputs[node]
            was_blank = change is None and column.gap and shares[node][-1] > 0.5
            if importances[node] >= _LEAST_IMPORTANCE and not was_blank:
                change = change or f"is blank in all {codes.shape[1]:,} rows, unlike in training"
                warnings.warn(f"Column {column.name!r} {change}. See drift(X).", stacklevel=4)

    def _node(self, column: Any, what: str) -> int:
        return find_node(column, [known.name for known in self._model.inputs], what)

    def _edited(self, edits: Sequence[Edit]) -> Self:
        model = replace(self._model, edits=(*self._model.edits, *edits))
        model.check_edits()
        estimator = copy.copy(self)
        estimator._model = model
        return estimator

    def _portable(self, unknown: str) -> Portable:
        if unknown not in ("null", "average"):
            raise ValueError(f"unknown must be 'null' or 'average', not {unknown!r}.")
        self._check_additive()
        model = self._model
        required = model.summed_out_columns if unknown == "null" else []
        return Portable(
            columns=model.inputs,
            model=averaging_unknowns(model.term_model, model.shares, required),
            outputs=self._output_names(),
            required=required,
        )
