"""An estimator's parameters and fitted state, written and read."""

from collections.abc import Hashable
from dataclasses import fields
from typing import Any

import numpy as np

from .._estimators.base import Estimator, History, histories_of, model_of, restore
from .._estimators.learner import Learner
from .._estimators.regressor import OSIBayesRegressor
from .._jit import Array
from .checks import NewerFileError, expect, read_fields
from .container import Arrays
from .json_values import from_json, to_json
from .model_records import read_model, write_model
from .old_releases import with_added_parameters


def write_estimator(estimator: Any) -> tuple[dict[str, Any], list[Array]]:
    model, counts = write_model(model_of(estimator))
    record = {
        "parameters": write_parameters(estimator),
        "classes": _written(estimator, "classes_"),
        "named": hasattr(estimator, "feature_names_in_"),
        "model": model,
    }
    histories = [np.array(history, dtype=np.float64) for history in histories_of(estimator)]
    return record, [*counts, *histories]


def read_estimator(kind: Any, record: Any, arrays: Arrays) -> Estimator:
    parameters, classes, named, model = read_fields(
        record, "an estimator", parameters=dict, classes=(dict, type(None)), named=bool, model=dict
    )
    estimator = read_parameters(kind, parameters)
    classes = None if classes is None else _read_classes(classes)
    model = read_model(model, arrays, 0 if classes is None else len(classes))
    suits = (model.kind == "network") == isinstance(estimator, Learner)
    suits &= (model.kind == "regression") == isinstance(estimator, OSIBayesRegressor)
    expect(suits, f"its model is not of the kind that {kind.__name__} learns")
    histories: list[History] = []
    while arrays.left:
        histories.append(_read_history(arrays))
    is_complete = model.kind == "regression" or len(histories) == len(model.members)
    expect(is_complete, "each network needs one history")
    return restore(estimator, model, histories, classes, named)


def write_parameters(estimator: Any) -> dict[str, Any]:
    """Defaults too, so that a file means the same after a release has changed them."""
    return {field.name: _written(estimator, field.name) for field in fields(estimator)}


def read_parameters(kind: Any, written: dict[str, Any]) -> Any:
    """An unfitted estimator. No prediction reads a parameter, and a fit checks them all."""
    unknown = sorted(set(written) - {field.name for field in fields(kind)})
    if unknown:
        raise NewerFileError(f"the parameter {unknown[0]!r:.80} of {kind.__name__}")
    parameters = {name: from_json(value) for name, value in written.items()}
    return kind(**with_added_parameters(kind, parameters))


def _written(estimator: Any, attribute: str) -> Any:
    try:
        return to_json(getattr(estimator, attribute, None))
    except TypeError as error:
        raise TypeError(f"Cannot save {attribute}: {error}.") from None


def _read_classes(data: Any) -> Array:
    classes = from_json(data)
    listed = isinstance(classes, np.ndarray) and classes.ndim == 1 and len(classes)
    expect(listed, "the classes must be an array of one dimension")
    try:
        labels: set[Hashable] = set(classes.tolist())
    except TypeError:
        labels = set()
    expect(len(labels) == len(classes), "the classes must be distinct labels")
    return classes


def _read_history(arrays: Arrays) -> History:
    rows = arrays.take((-1, 4), "a member's history")
    expect((np.abs(rows[:, ::2]) < 2**63).all(), "a member's history has a count out of range")
    return [(int(step), fitness, int(n), seconds) for step, fitness, n, seconds in rows.tolist()]
