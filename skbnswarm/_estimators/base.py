"""The fitted interface that every estimator has."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from .._encoding.frames import as_table, column_names, raw_columns
from .._ensemble.importance import edge_strengths
from .._ensemble.predictor import Model
from .._jit import Array
from .._network.network import BayesianNetwork
from .._saving.model_records import pack_model, unpack_model
from .._saving.old_releases import with_added_parameters
from .._saving.pickles import PickledByPublicName
from .._search.progress import History
from .deployable import Deployable
from .parameters import PARAMETERS, Parameter
from .readable import Readable

_HISTORY_COLUMNS = ["member", "iteration", "fitness", "n_evaluations", "seconds"]


@dataclass_transform(kw_only_default=True)
def with_parameters(cls: type) -> Any:
    """Make a class's annotated attributes its keyword-only parameters."""
    return dataclass(kw_only=True, repr=False, eq=False)(cls)


class NetworkEstimator(Readable, Deployable, PickledByPublicName, ClassifierMixin, BaseEstimator):
    """Holds a `Model`, and answers from it.

    Only public classes have parameters, and each lists all of its own. The bare annotations in a
    base class name those that it reads.
    """

    n_bins: int | str
    binning: Any
    categorical_features: Any
    max_categories: int | None
    missing: str
    weighting: str
    smoothing: str | float

    _parameters: ClassVar[dict[str, Parameter]] = PARAMETERS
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if "_model" in state:
            state["_model"] = pack_model(state["_model"])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(with_added_parameters(type(self), state))
        if "_model" in state:
            self._model = unpack_model(state["_model"])
            self.weighting_ = self._model.weighting

    @property
    def networks_(self) -> list[BayesianNetwork]:
        """The ensemble's members."""
        return list(self._fitted().networks)

    @property
    def network_(self) -> BayesianNetwork:
        """The network; in an ensemble, the one with the best leave-one-out log-loss."""
        return self.networks_[self._fitted().best]

    @property
    def history_(self) -> pd.DataFrame:
        """The best fitness after each iteration of each member's search; higher is better."""
        self._fitted()
        rows = [(member, *row) for member, own in enumerate(self._histories) for row in own]
        return pd.DataFrame(rows, columns=_HISTORY_COLUMNS)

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

    def _checked_parameters(self) -> list[str]:
        """Those that `_parameters` describes."""
        estimator: Any = self
        return [field.name for field in fields(estimator)]

    def _fitted(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._model

    def _checked(self, X: Any, needs_class: bool = False) -> Any:
        """A table with the columns that were fitted."""
        if not self._fitted().n_classes and needs_class:
            raise ValueError(
                f"This {type(self).__name__} was fitted without y, so it has no class to predict. "
                "To predict any column, use network_.predict(X, target)."
            )
        names = getattr(self, "feature_names_in_", ())
        if names is None:  # shap hides them in this way before it passes an array.
            table = as_table(X)
            if table.shape[1] != self.n_features_in_:
                raise ValueError(f"X has {table.shape[1]} columns, not {self.n_features_in_}.")
            return table
        table = as_table(X, list(names))
        if column_names(table) != list(names):
            validate_data(self, table, reset=False, skip_check_array=True)
        return table

    def _encode(self, table: Any) -> Array:
        return self._model.encode(raw_columns(table), table.shape[0])

    def _keep(
        self,
        model: Model,
        histories: Sequence[History],
        classes: Array | None,
        names: Sequence[str] | None,
    ) -> Self:
        """Take a finished fit in one step, so that a failed one leaves nothing behind."""
        columns = model.members[0].columns
        state = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        state.update(
            _model=model,
            _histories=histories,
            weighting_=model.weighting,
            n_features_in_=len(model.inputs),
            n_iter_=max(history[-1][0] for history in histories),
        )
        if classes is not None:
            state.update(classes_=classes, class_node_=columns[-1].name)
        if names is not None:
            state.update(feature_names_in_=np.array(names, dtype=object))
        model.tables  # noqa: B018 (estimating them is part of the fit)
        self.__dict__ = state
        return self


def model_of(estimator: NetworkEstimator) -> Model:
    """A fitted estimator's model."""
    return estimator._fitted()


def histories_of(estimator: NetworkEstimator) -> Sequence[History]:
    return estimator._histories


def restore(
    estimator: NetworkEstimator,
    model: Model,
    histories: Sequence[History],
    classes: Array | None,
    named: bool,
) -> NetworkEstimator:
    """Make the estimator a fitted one."""
    names = [column.name for column in model.inputs] if named else None
    return estimator._keep(model, histories, classes, names)
