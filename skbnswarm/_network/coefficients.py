"""A regression node's coefficients, as a reader expects them."""

from itertools import product

import numpy as np
import pandas as pd

from .._nodes.additive import Additive
from .._nodes.coded import CodedNetwork
from .._nodes.linear_gaussian import LinearGaussian
from .._nodes.regression import Regression

_COLUMNS = ["coefficient", "standard_error"]


def coefficients_of(network: CodedNetwork, node: int) -> pd.DataFrame:
    column = network.columns[node]
    conditional = network.conditionals[node]
    if isinstance(conditional, LinearGaussian):
        return _by_combination(network, conditional, column.name)
    if not isinstance(conditional, Additive):
        raise ValueError(
            f"{column.name!r} is a table, and has no coefficients. Read table({column.name!r}), or "
            "learn with families='additive'."
        )
    labels, estimates, errors = conditional.in_units(
        [network.columns[p] for p in conditional.parents]
    )
    index = pd.Index(labels, name="term")
    if len(estimates) > 1:
        index = pd.MultiIndex.from_product([column.states[1:], labels], names=["state", "term"])
    frame = pd.DataFrame(np.column_stack([estimates.ravel(), errors.ravel()]), index, _COLUMNS)
    if isinstance(conditional, Regression):
        noise = (
            f"t with {conditional.freedom} degrees of freedom" if conditional.freedom else "normal"
        )
        frame.attrs.update(
            response=conditional.scale.describe(column.name), noise=noise, scale=conditional.spread
        )
    else:
        state = column.states[1] if len(estimates) == 1 else "each state"
        frame.attrs.update(response=f"log-odds of {state} against {column.states[0]}")
    return frame


def _by_combination(network: CodedNetwork, regression: LinearGaussian, name: str) -> pd.DataFrame:
    labels = ["intercept", *(network.columns[parent].name for parent in regression.regressors)]
    index = pd.Index(labels, name="term")
    switches = [network.columns[parent] for parent in regression.switches]
    if switches:
        keys = product(*(column.states for column in switches), labels)
        index = pd.MultiIndex.from_tuples(keys, names=[*(c.name for c in switches), "term"])
    estimates = regression.fits[:, :-1]
    errors = np.full(estimates.shape, np.nan) if regression.errors is None else regression.errors
    frame = pd.DataFrame(np.column_stack([estimates.ravel(), errors.ravel()]), index, _COLUMNS)
    frame.attrs.update(response=name, noise="normal")
    return frame
