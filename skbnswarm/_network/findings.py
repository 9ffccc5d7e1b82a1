"""Evidence, events and interventions as users write them, by position."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._encoding.cells import text_of, to_numbers, to_scalar
from .._encoding.columns import Bins, Categories, Column
from .._encoding.continuous import Continuous
from .._encoding.matching import TRUTHS, listing
from .._encoding.ranges import Range, as_number
from .._inference.posterior import Findings
from .._jit import Array
from .._nodes.coded import CodedNetwork
from .positions import position_of


class NoSuchStateError(ValueError):
    """A question names a state that its node does not have."""


def by_node(given: Any, what: str, positions: Mapping[str, int]) -> dict[int, Any]:
    """A mapping from nodes, by their positions."""
    if not isinstance(given, Mapping | pd.Series):
        raise TypeError(f"{what} must map nodes to values; got a {type(given).__name__}.")
    # A Series' own items would lose the precision that its numbers were stored in.
    values = given.array if isinstance(given, pd.Series) else given.values()
    return {position_of(node, positions): value for node, value in zip(given.keys(), values)}


def read_evidence(evidence: Any, network: CodedNetwork, what: str = "evidence") -> Findings:
    """For each node that it names: one value, a list of states, or an interval."""
    codes = network.n_states.astype(np.uint16)
    values = np.full(len(codes), np.nan)
    likelihoods = {}
    ranges = {}
    for node, value in by_node(
        {} if evidence is None else evidence, what, network.positions
    ).items():
        column = network.columns[node]
        if isinstance(value, pd.Interval) and isinstance(column, Continuous):
            ranges[node] = _range_of(column, value)
        elif isinstance(value, pd.Interval) or pd.api.types.is_list_like(value):
            likelihoods[node] = shares_within(column, value)
        elif pd.isna(value):
            codes[node] = column.n_values
        elif isinstance(column, Continuous):
            codes[node] = 0
            values[node] = number_of(column, value)
        else:
            codes[node] = state_code(column, value)
    return Findings(codes, values, likelihoods, ranges)


def with_likelihoods(findings: Findings, likelihoods: Any, network: CodedNetwork) -> Findings:
    """With soft evidence, which multiplies any list or interval of the same node."""
    if likelihoods is None:
        return findings
    combined = dict(findings.likelihoods)
    for node, given in by_node(likelihoods, "likelihoods", network.positions).items():
        column = network.columns[node]
        combined[node] = combined.get(node, 1) * _likelihoods(column, given)
        if not combined[node].any():
            raise ValueError(
                f"The likelihoods of {column.name!r} are all 0, which rules out every state."
            )
    return replace(findings, likelihoods=combined)


def number_of(column: Continuous, value: Any) -> float:
    number = math.nan if pd.api.types.is_list_like(value) else column.number(value)
    if math.isnan(number):
        raise ValueError(f"Node {column.name!r} is continuous, and {value!r} is not a number.")
    return number


def state_code(column: Column, value: Any) -> int:
    """The state that a value or a label stands for."""
    if pd.api.types.is_list_like(value):
        code = column.n_states
    else:
        code = column.n_values if pd.isna(value) else column.code_of(value)
    if code < column.n_states and not _only_nearest(column, value, code):
        return code
    spellings = {text_of(state).lower(): state for state in column.states}
    close = difflib.get_close_matches(str(value).strip().lower(), spellings, n=1)
    hint = f"Did you mean {spellings[close[0]]!r}? " if close else ""
    shown = value if pd.api.types.is_list_like(value) else to_scalar(value)
    raise NoSuchStateError(
        f"Node {column.name!r} has no state {shown!r}. {hint}Its states are "
        f"{listing(column.states)}."
    )


def _only_nearest(column: Column, value: Any, code: int) -> bool:
    """Whether each state is one number, and this is another. Only a row may join the nearest."""
    if not (isinstance(column, Bins) and column.exact and code < len(column.medians)):
        return False
    if isinstance(value, str) and value == column.states[code]:
        return False
    number = to_numbers(np.array([value], dtype=object), column.unit)[0]
    if np.isnan(number):
        number = TRUTHS[value.lower()]
    return not math.isclose(number, column.medians[code], rel_tol=1e-14)


def shares_within(column: Column, given: Any) -> Array:
    """By state, how much of it a value, an interval or a list of those covers."""
    if isinstance(given, Mapping):
        raise ValueError(
            f"The evidence for {column.name!r} must be a value, a list or an interval. Give "
            "weights by state as likelihoods."
        )
    if isinstance(column, Continuous):
        raise ValueError(
            f"Node {column.name!r} is continuous, so give it one number or a pd.Interval; got "
            f"{given!r:.80}."
        )
    shares = np.zeros(column.n_states)
    for item in given if pd.api.types.is_list_like(given) else [given]:
        if isinstance(item, pd.Interval):
            shares += _shares_of_range(column, _range_of(column, item))
        else:
            shares[state_code(column, item)] = 1
    if not shares.any():
        raise ValueError(
            f"{given!r:.80} holds none of the states of {column.name!r}: {listing(column.states)}."
        )
    return shares.clip(max=1)


def weights_by_state(column: Column, given: Any, what: str) -> Array:
    """From a mapping, with NaN for the states that it leaves out."""
    if not isinstance(given, Mapping | pd.Series):
        raise TypeError(f"{what} must map its states to weights; got {given!r:.80}.")
    weights = np.full(column.n_states, np.nan)
    for state, weight in given.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
            raise ValueError(f"{what} must be finite numbers, 0 or more; got {weight!r}.")
        code = state_code(column, state)
        if not np.isnan(weights[code]):
            raise ValueError(f"{what} give the state {column.states[code]!r} two weights.")
        weights[code] = weight
    return weights


def _likelihoods(column: Column, given: Any) -> Array:
    what = f"The likelihoods of {column.name!r}"
    if isinstance(column, Continuous):
        raise ValueError(
            f"{column.name!r} is continuous, so it has no states for likelihoods to weigh. Give "
            "its value as evidence."
        )
    weights = weights_by_state(column, given, what)
    # Neither 0 nor 1 is a safe guess for a weight that was left out.
    absent = [state for state, weight in zip(column.states, weights) if np.isnan(weight)]
    if absent:
        raise ValueError(f"{what} need a weight for every state, and lack {listing(absent)}.")
    return weights


def _range_of(column: Column, interval: pd.Interval) -> Range:
    ends = np.array([interval.left, interval.right], dtype=object)
    left, right = to_numbers(ends, column.unit if isinstance(column, Bins) else "number").tolist()
    if math.isnan(left) or math.isnan(right):
        raise ValueError(f"The ends of {interval} are not in the units of {column.name!r}.")
    return Range.between(left, right, interval.closed_left, interval.closed_right)


def _shares_of_range(column: Column, wanted: Range) -> Array:
    """A state that the range cuts counts in part, as if its values were even about their median."""
    shares = np.zeros(column.n_states)
    if isinstance(column, Categories):
        if column.ranges:
            shares[: len(column.ranges)] = [_overlap(wanted, *ends) for ends in column.ranges]
            return shares
        numbers = [as_number(value) for value in column.values]
        if any(map(math.isnan, numbers)):
            raise ValueError(
                f"The states of {column.name!r} are not numbers, so give a list of them and not an "
                "interval."
            )
    elif not column.exact:
        ends = zip([-math.inf, *column.cuts], column.medians, [*column.cuts, math.inf])
        shares[: len(column.medians)] = [_overlap(wanted, low, high, m) for low, m, high in ends]
        return shares
    else:
        numbers = column.medians.tolist()
    shares[: len(numbers)] = [wanted.holds(number) for number in numbers]
    return shares


def _overlap(wanted: Range, low: float, high: float, median: float | None = None) -> float:
    """The share of one state's values, above `low` and up to `high`, that are in the range."""
    slack = 4 * math.ulp(max(abs(end) for end in (low, high, 0.0) if math.isfinite(end)))
    if wanted.low <= low + slack and high - slack <= wanted.high:
        return 1.0
    if wanted.high <= low + slack and wanted.high < (math.inf if median is None else median):
        return 0.0
    if high - slack <= wanted.low and (median is None or median <= wanted.low):
        return 0.0
    median = (low + high) / 2 if median is None else median
    if not math.isfinite(median):
        raise ValueError(
            f"The interval cuts the state from {low:g} to {high:g}, which has no end. Give states, "
            "or an interval that ends where they do."
        )

    def below(end: float) -> float:
        # An open-ended bin thins out: each distance like that from its cut to its median halves it.
        if end >= high or end <= low:
            return float(end >= high)
        if end < median:
            if math.isinf(low):
                return 0.5 ** (1 + (median - end) / (high - median or math.ulp(median)))
            return 0.5 * (end - low) / (median - low)
        if math.isinf(high):
            return 1 - 0.5 ** (1 + (end - median) / (median - low))
        return 0.5 + 0.5 * (end - median) / (high - median)

    return below(wanted.high) - below(wanted.low)
