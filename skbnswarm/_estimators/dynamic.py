"""`DynamicLearner`."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._encoding.labels import read_groups, read_weights
from .._encoding.panels import Clock, Panel, read_panel
from .._jit import Array
from .._network import forecasting
from .._network.network import BayesianNetwork, coded_of, network_of
from .._network.slices import Slices
from .._network.strength import edge_strengths
from .._saving.pickles import PickledByPublicName
from .parameters import check_parameters
from .searching_learner import SearchingLearner
from .slice_fitting import SliceFitting
from .swarm_learners import IBPSOStructureLearner


class DynamicLearner(PickledByPublicName, BaseEstimator):
    """A dynamic Bayesian network, learned from repeated measures or from one series.

    It lags the columns within each unit, and has `learner` find the first steps and the transition
    from one step to the next. A column has the same states at every step, and no edge runs into the
    past. A step that a unit skips is a gap.

    Parameters
    ----------
    learner : estimator, optional
        Any structure learner, which is cloned. Its parameters name the long table's columns, and
        its edges may also name nodes such as ``"bili[t-1]"``. The default is
        ``IBPSOStructureLearner(continuous_features="auto", random_state=0)``.
    unit : str, optional
        The column that says whose row it is. Without it, the rows are one series.
    time : str, optional
        The column of numbers, dates or ordered categories that says when. They must lie on a
        regular grid. Without it, each unit's rows are consecutive steps in the order given.
    lags : int, default=1
        How many steps back an edge may start.

    Attributes
    ----------
    network_ : BayesianNetwork
        It has nodes such as ``"bili[t-1]"`` and ``"bili[t]"``. A column that is constant in each
        unit keeps its name. Slice ``t`` is the transition, and the earlier slices describe a
        unit's first steps.
    time_step_ : tuple
        The scale of the times ("number", "months", "days" or "seconds"), and a step's length on it.

    Notes
    -----
    The default has continuous nodes because a few bins forecast a number poorly. A step is the
    shortest span between two of a unit's rows. Every other span must be a multiple of it, and at
    least a tenth of them one step.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skbnswarm import DynamicLearner
    >>> rain = np.random.default_rng(0).random(300) < 0.4
    >>> days = pd.DataFrame({"day": range(300), "rain": rain, "mud": np.roll(rain, 1)})
    >>> model = DynamicLearner(time="day").fit(days)
    >>> ("rain[t-1]", "mud[t]") in model.network_.edges
    True
    >>> model.forecast(pd.DataFrame({"day": [7], "rain": [True]}))["mud"].tolist()
    [True]
    """

    def __init__(
        self, learner: Any = None, unit: str | None = None, time: str | None = None, lags: int = 1
    ) -> None:
        self.learner = learner
        self.unit = unit
        self.time = time
        self.lags = lags

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: None = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the states, the first steps and the transition.

        Parameters
        ----------
        X : DataFrame
            A row for each unit and time, in any order.
        y : None
            There is no class: every column is forecast.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight. Only their ratios matter, unless the learner has
            ``weighting="counts"``.
        groups : array-like of shape (n_samples,), optional
            A label that related units share, such as a household. By default, each unit's rows are
            one group. Where a group's rows lean together, an edge must hold across the groups.

        Returns
        -------
        self
        """
        fitting = slice_fitting_of(self, X, y, sample_weight, groups)
        self.network_ = network_of(fitting.network())
        self.time_step_ = (fitting.panel.clock.scale, fitting.panel.clock.step)
        return self

    @property
    def edge_strengths_(self) -> pd.Series:
        """By parent and child, their mutual information in nats given the child's other parents."""
        edges = pd.MultiIndex.from_tuples(self.network_.edges, names=["parent", "child"])
        return pd.Series(edge_strengths(coded_of(self.network_)), edges, float, "strength")

    def unroll(self, n_steps: int) -> BayesianNetwork:
        """Give an ordinary network of a unit's first steps.

        Parameters
        ----------
        n_steps : int

        Returns
        -------
        BayesianNetwork
            With nodes such as ``"bili[0]"`` and ``"bili[1]"``.
        """
        check_is_fitted(self)
        return self.network_.unroll(n_steps)

    def forecast(self, history: Any, n_steps: int = 1) -> pd.DataFrame:
        """Predict the steps after each unit's last row, given all its rows.

        Parameters
        ----------
        history : DataFrame
            Like the table given to `fit`. The units may be new, and columns may be left out.
        n_steps : int, default=1

        Returns
        -------
        DataFrame
            Indexed by unit and ``step``, from 1. Each column that changes has its mean if it holds
            numbers, and otherwise its likeliest value.
        """
        return forecasting.forecast(*self._read(history), n_steps)

    def forecast_proba(self, history: Any, column: str, n_steps: int = 1) -> pd.DataFrame:
        """Give the probabilities behind one column of `forecast`.

        Parameters
        ----------
        history : DataFrame
        column : str
            One that has states.
        n_steps : int, default=1

        Returns
        -------
        DataFrame
            With the index of `forecast`, and a column for each state.
        """
        return forecasting.forecast(*self._read(history), n_steps, column)

    def score_samples(self, X: Any) -> Array:
        """The log-likelihood of each row, given its unit's earlier rows.

        Parameters
        ----------
        X : DataFrame
            Like the table given to `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            In nats. A unit's first row includes the columns that never change.
        """
        return forecasting.log_likelihood(*self._read(X))

    def score(self, X: Any, y: None = None) -> float:
        """The mean of `score_samples`.

        Parameters
        ----------
        X : DataFrame
        y : None

        Returns
        -------
        float
        """
        return float(np.mean(self.score_samples(X)))

    def _read(self, X: Any) -> tuple[Slices, Panel]:
        check_is_fitted(self)
        panel = read_panel(X, self.unit, self.time, Clock(*self.time_step_))
        return Slices.of(coded_of(self.network_)), panel


def default_learner() -> IBPSOStructureLearner:
    """Numbers keep their values, since a few bins would forecast them worse than the last value."""
    return IBPSOStructureLearner(continuous_features="auto", random_state=0)


def slice_fitting_of(
    estimator: DynamicLearner, X: Any, y: None, sample_weight: Any, groups: Any
) -> SliceFitting:
    """All that a fit does before it searches."""
    if y is not None:
        raise ValueError("DynamicLearner takes no y. Leave the column in X, and forecast it.")
    lags = estimator.lags
    if not isinstance(lags, Integral) or isinstance(lags, bool) or lags < 1:
        raise ValueError(f"lags must be a whole number, 1 or more; got {lags!r}.")
    learner = _inner_learner(estimator)
    panel = read_panel(X, estimator.unit, estimator.time)
    weights = read_weights(sample_weight, len(panel.rows))
    return SliceFitting.of(learner, panel, int(lags), weights, read_groups(groups, len(panel.rows)))


def _inner_learner(estimator: DynamicLearner) -> Any:
    """The structure learner that it wraps, checked."""
    if estimator.learner is None:
        return default_learner()
    if not isinstance(estimator.learner, SearchingLearner):
        raise TypeError(
            "learner must be a structure learner, such as IBPSOStructureLearner(); got "
            f"{estimator.learner!r:.80}."
        )
    check_parameters(estimator.learner)
    return estimator.learner
