"""The base of every estimator. It has no task: it holds a fitted model, and checks rows for it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from .._encoding.frames import as_table, column_names, raw_columns
from .._jit import Array
from .._saving.model_records import pack_model, unpack_model
from .._saving.old_releases import with_added_parameters
from .._saving.pickles import PickledByPublicName
from .._search.progress import History
from .._terms.predictor import Predictor
from .deployable import Deployable
from .parameters import PARAMETERS, Parameter
from .readable import Readable

_HISTORY_COLUMNS = ["member", "iteration", "fitness", "n_evaluations", "seconds"]


@dataclass_transform(kw_only_default=True)
def with_parameters(cls: type) -> Any:
    """Make a class's annotated attributes its keyword-only parameters."""
    return dataclass(kw_only=True, repr=False, eq=False)(cls)


class Estimator(Readable, Deployable, PickledByPublicName, BaseEstimator):
    """Holds a `Predictor`.

    Only public classes have parameters, and each lists all of its own. The bare annotations in a
    base class name those that it reads.
    """

    categorical_features: Any
    max_categories: int | None
    missing: str
    weighting: str

    _parameters: ClassVar[dict[str, Parameter]] = PARAMETERS
    _attributes: ClassVar[str]  # the section of the docstring that lists the fitted ones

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
    def history_(self) -> pd.DataFrame:
        """The best fitness after each iteration of each network's search; higher is better."""
        self._fitted()
        rows = [(index, *row) for index, history in enumerate(self._histories) for row in history]
        return pd.DataFrame(rows, columns=_HISTORY_COLUMNS)

    def _checked_parameters(self) -> list[str]:
        """Those that `_parameters` describes."""
        estimator: Any = self
        return [field.name for field in fields(estimator)]

    def _fitted(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._model

    def _checked(self, X: Any, needs_class: bool = False) -> Any:
        """A table with the columns that were fitted."""
        if not self._has_target() and needs_class:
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

    def _required(self, y: Any) -> Any:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        return y

    def _has_target(self) -> bool:
        self._fitted()
        return True

    def _attributes_of(self, model: Any, classes: Array | None) -> dict[str, Any]:
        """The fitted attributes that are particular to a task."""
        raise NotImplementedError

    def _keep(
        self,
        model: Predictor,
        histories: Sequence[History],
        classes: Array | None,
        names: Sequence[str] | None,
    ) -> Self:
        """Take a finished fit in one step, so that a failed one leaves nothing behind."""
        state = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        state.update(
            self._attributes_of(model, classes),
            _model=model,
            _histories=histories,
            weighting_=model.weighting,
            n_features_in_=len(model.inputs),
            n_iter_=max((history[-1][0] for history in histories), default=0),
        )
        if names is not None:
            state.update(feature_names_in_=np.array(names, dtype=object))
        self.__dict__ = state
        return self

    def _encode(self, table: Any) -> Array:
        return self._model.encode(raw_columns(table), table.shape[0])


def model_of(estimator: Estimator) -> Any:
    """A fitted estimator's model."""
    return estimator._fitted()


def histories_of(estimator: Estimator) -> Sequence[History]:
    return estimator._histories


def restore(
    estimator: Estimator,
    model: Predictor,
    histories: Sequence[History],
    classes: Array | None,
    named: bool,
) -> Estimator:
    """Make the estimator a fitted one."""
    names = [column.name for column in model.inputs] if named else None
    return estimator._keep(model, histories, classes, names)
