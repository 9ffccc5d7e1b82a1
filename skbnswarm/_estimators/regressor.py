"""The regressor."""

import os
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin

from .._encoding.cells import is_number
from .._encoding.frames import as_table, column_names, node_names, raw_columns, row_index
from .._encoding.labels import read_targets
from .._encoding.training import read_training
from .._jit import Array
from .._plot.curves import amount
from .._plot.model_page import Overview, edit_lines, reading_of
from .._plot.performance import RegressorResult, measure_regressor
from .._plot.waterfall import draw_waterfall
from .._rounds.model import TargetReading
from .._rounds.networks import RoundSettings
from .._rounds.regression import fit_regression
from .._search.osi_batches import OverlappingSwarms
from .base import Estimator, with_parameters
from .constraints import Knowledge, read_constraints
from .flights import osi_settings_of
from .monotonic import read_directions
from .parameters import PARAMETERS, Parameter, check_parameters, documented, whole
from .readable import as_rows, describe, settings_of
from .running import RunSettings, running
from .training import encoding_settings_of

_STRENGTH = 4.0  # rows
_LEVELS_ON_PAGE = 0.5, 0.8, 0.9


def _meaning(name: str, text: str) -> dict[str, Parameter]:
    return {name: (PARAMETERS[name][0], text)}


@documented
@with_parameters
class OSIBayesRegressor(RegressorMixin, Estimator):
    """Predict a number from rounds of small networks, whose edges overlapping swarms choose.

    It starts from ridge regression. Each round then adds tables over a few columns, fitted to what
    the held-out predictions leave unexplained. The result is a sum of tables, which can be read,
    edited and exported as a classifier's can.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skbnswarm import OSIBayesRegressor
    >>> X, y = make_friedman1(1000, noise=1, random_state=0)
    >>> model = OSIBayesRegressor(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.85
    True
    """

    n_rounds: int = 20
    n_networks: int = 6
    max_parents: int = 4
    monotonic_cst: Any = None
    # From columns to states
    categorical_features: Any = None
    max_categories: int | None = 254
    missing: str = "state"
    weighting: str = "auto"
    # How long to search
    max_iter: int = 1
    max_time: float | None = None
    # The swarm
    n_particles: int = 2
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

    _unit: ClassVar[str] = "effect"
    _parameters: ClassVar[dict[str, Parameter]] = {
        **PARAMETERS,
        "max_parents": (whole(0, 4), "The most parents of a node. With 0 the model is additive."),
        **_meaning(
            "n_rounds",
            "The most rounds. Unseen rows decide how many are kept. With 0, the model is its "
            "linear start.",
        ),
        **_meaning("n_networks", "The networks in each round, each with bins of its own."),
        **_meaning(
            "monotonic_cst",
            "1 for a column whose rise must never lower the prediction, -1 for one whose rise must "
            "never raise it, and 0 for a free one: by name or position, or one for each column.",
        ),
        **_meaning("missing", "Whether a gap is a state of its own, or is averaged over."),
        **_meaning(
            "max_iter", "The swarms' iterations on each network. With 0, its greedy start is kept."
        ),
    }
    _attributes: ClassVar[str] = """
        Attributes
        ----------
        n_features_in_ : int
            The number of columns seen in `fit`.
        feature_names_in_ : ndarray
            Their names, if all are text.
        n_rounds_ : int
            The rounds that unseen rows bore out.
        n_iter_ : int
            The most iterations that any network's search ran, counting its start.
        weighting_ : str
            Whether the weights and repeated rows were taken for "counts" or "importance".
        """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the states, the tables and the size of the errors.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Text, categories, numbers, dates and gaps, as they are.
        y : array-like of shape (n_samples,)
            The numbers to predict.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight. ``weighting`` says what it means.
        groups : array-like of shape (n_samples,), optional
            A label that rows share if they are not independent, such as a customer's snapshots.
            They then count as less evidence, and are held out together.

        Returns
        -------
        self
        """
        check_parameters(self)
        stopping = RunSettings(self.max_iter, None, self.max_time, self.random_state, self.verbose)
        with running(type(self).__name__, stopping, 1, self.n_rounds * self.n_networks) as run:
            table = as_table(X)
            encoding = replace(
                encoding_settings_of(self, node_names(table)),
                target="number",
                find_twins=True,
                tend_rare=True,
                keep_grids=True,
            )
            training = read_training(table, self._required(y), sample_weight, encoding, groups)
            settings = RoundSettings(
                self.n_rounds,
                self.n_networks,
                _STRENGTH,
                table_cost=0.0,
                constraints=read_constraints(training, Knowledge(self.max_parents), True),
                directions=read_directions(self.monotonic_cst, training.columns),
                make_swarm=partial(OverlappingSwarms, settings=osi_settings_of(self)),
            )
            model, histories = fit_regression(training, settings, run, self.n_jobs)
        return self._keep(model, histories, None, column_names(table))

    def predict(self, X: Any) -> Array:
        """The expected target of each row.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Rows like those given to `fit`. Gaps and unseen values are allowed.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        codes = self._encode_batch(self._checked(X))
        return self._model.predict(codes)

    def predict_interval(self, X: Any, level: float = 0.9) -> pd.DataFrame:
        """A range for each row's target, from the held-out residuals of rows like it.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Rows like those given to `fit`.
        level : float, default=0.9
            The share of the targets that their ranges should hold.

        Returns
        -------
        DataFrame
            ``lower`` and ``upper``, indexed like X. If no training target was negative, neither is.

        Examples
        --------
        >>> from sklearn.datasets import make_friedman1
        >>> from skbnswarm import OSIBayesRegressor
        >>> X, y = make_friedman1(1000, noise=1, random_state=0)
        >>> ranges = OSIBayesRegressor(random_state=0).fit(X[::2], y[::2]).predict_interval(X[1::2])
        >>> bool(0.8 < ((ranges["lower"] < y[1::2]) & (y[1::2] < ranges["upper"])).mean() < 0.97)
        True
        """
        if not (is_number(level) and 0 < level < 1):
            raise ValueError(f"level must lie between 0 and 1, such as 0.9; got {level!r}.")
        table = self._checked(X)
        lower, upper = self._model.interval(self._encode_batch(table), float(level))
        return pd.DataFrame({"lower": lower, "upper": upper}, row_index(table))

    def plot_explanation(self, X: Any, *, ax: Any = None) -> Any:
        """Chart one row's `reasons` as steps from the base to its prediction.

        Parameters
        ----------
        X : DataFrame or array-like of shape (1, n_features), or Series
            The row.
        ax : matplotlib.axes.Axes, optional
            Where to draw.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from skbnswarm import OSIBayesRegressor
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> ax = OSIBayesRegressor().fit(X, y).plot_explanation(X.head(1))
        """
        table = self._checked(as_rows(X))
        if table.shape[0] != 1:
            raise ValueError(f"plot_explanation takes one row; got {table.shape[0]}.")
        model = self._model
        steps = self._reading(None, None).reasons(self._encode(table))[:, 0]
        labels = [describe(c.name, raw[0]) for c, raw in zip(model.inputs, raw_columns(table))]
        title = f"{model.target_name}: {amount(steps.sum())}"
        return draw_waterfall(labels, steps[:-1], steps[-1], title, model.target_name, ax, False)

    def to_html(
        self, path: str | os.PathLike[str] | None = None, *, X: Any = None, y: Any = None
    ) -> str | None:
        """One page that shows the model to someone who must approve it. It needs no network.

        Parameters
        ----------
        path : str or path, optional
            Where to write it.
        X : DataFrame or array-like of shape (n_samples, n_features), optional
            Rows that the model did not learn from. The page then shows their `drift`.
        y : array-like of shape (n_samples,), optional
            Their targets. The page then shows the errors, and what the intervals cover.

        Returns
        -------
        str or None
            The page, if there is no path.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from skbnswarm import OSIBayesRegressor
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> "bmi" in OSIBayesRegressor().fit(X[::2], y[::2]).to_html(X=X[1::2], y=y[1::2])
        True
        """
        reading = self._reading(None, None)
        model = self._model
        overview = Overview(
            target=model.target_name,
            classes={},
            n_rows=model.n_rows,
            readings=[reading_of(reading, model.directions)],
            edits=edit_lines(model.edits, [curve.column for curve in reading.curves]),
            estimator=type(self).__name__,
            settings=settings_of(self),
        )
        return self._write_page(path, overview, X, y)

    def _attributes_of(self, model: Any, classes: Array | None) -> dict[str, Any]:
        return {"n_rounds_": model.n_rounds}

    def _check_additive(self) -> None:
        self._fitted()

    def _reading(self, label: Any, versus: Any) -> TargetReading:
        if label is not None or versus is not None:
            raise ValueError("A regressor has no classes, so it takes neither label nor versus.")
        return TargetReading.of(self._fitted())

    def _scale(self, label: int, versus: None) -> str:
        return f"What each column adds to {self._model.target_name}"

    def _output_names(self) -> list[str]:
        return ["prediction"]

    def _performance(self, X: Any, y: Any, label: int) -> RegressorResult:
        predicted = self.predict(X)
        codes = self._encode(self._checked(X))
        intervals = {
            level: np.column_stack(self._model.interval(codes, level)) for level in _LEVELS_ON_PAGE
        }
        return measure_regressor(predicted, read_targets(y, len(predicted)), intervals)
