"""A `DynamicLearner`, written and read: its parameters, those of its learner, and its network."""

import math
from types import NoneType
from typing import Any

from sklearn.utils.validation import check_is_fitted

from .._estimators.dynamic import DynamicLearner
from .._estimators.searching_learner import SearchingLearner
from .._jit import Array
from .._network.network import BayesianNetwork, coded_of, record_of
from .._network.slices import Slices
from .checks import NewerFileError, expect, read_fields
from .container import Arrays
from .estimator_records import read_parameters, write_parameters
from .network_records import from_network_record
from .pickles import public_class

_SCALES = ("number", "months", "days", "seconds")


def write_dynamic(estimator: DynamicLearner) -> tuple[dict[str, Any], list[Array]]:
    check_is_fitted(estimator)
    learner = None
    if estimator.learner is not None:
        kind = type(estimator.learner)
        if public_class(kind.__name__, SearchingLearner) is not kind:
            raise TypeError(
                f"A file cannot hold a learner of your own, such as {kind.__name__}. Save "
                "network_, which can forecast too, or use pickle."
            )
        learner = {"type": kind.__name__, "parameters": write_parameters(estimator.learner)}
    network, arrays = record_of(estimator.network_)
    record = {
        "learner": learner,
        "unit": estimator.unit,
        "time": estimator.time,
        "lags": int(estimator.lags),
        "scale": estimator.time_step_[0],
        "step": float(estimator.time_step_[1]),
        "network": network,
    }
    return record, arrays


def read_dynamic(record: Any, arrays: Arrays) -> DynamicLearner:
    learner, unit, time, lags, scale, step, network = read_fields(
        record,
        "a dynamic learner",
        learner=(dict, NoneType),
        unit=(str, NoneType),
        time=(str, NoneType),
        lags=int,
        scale=str,
        step=float,
        network=dict,
    )
    expect(scale in _SCALES and 0 < step < math.inf, "its step in time is out of range")
    if learner is not None:
        name, parameters = read_fields(learner, "its learner", type=str, parameters=dict)
        kind = public_class(name, SearchingLearner)
        if kind is None:
            raise NewerFileError(f"a learner of the type {name!r:.80}")
        learner = read_parameters(kind, parameters)
    estimator = DynamicLearner(learner, unit, time, lags)
    estimator.network_ = BayesianNetwork(*from_network_record(network, arrays))
    estimator.time_step_ = scale, step
    Slices.of(coded_of(estimator.network_))  # It refuses a network that is not one over time.
    return estimator
