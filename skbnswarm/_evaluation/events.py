"""Whether learners give probabilities to the same events, without which these do not compare.

Coarser bins, a dropped column or a gap that is summed out all raise a likelihood for nothing. Names
and cut points cannot settle it, since a pipeline may rename a column or bin it beforehand. What
counts is how each column's states divide the rows; or a continuous column's values, since a density
depends on their unit.
"""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._encoding.continuous import Continuous
from .._encoding.frames import as_table, encode, raw_columns
from .._encoding.panels import read_panel
from .._estimators.base import model_of
from .._estimators.dynamic import DynamicLearner
from .._network.forecasting import table_columns
from .._network.network import coded_of
from .._network.slices import Slices
from .wrappers import innermost, innermost_input


@dataclass(frozen=True)
class Division:
    """How one column's states divide the rows. Two are equal if they do so alike."""

    digest: bytes
    n_states: int  # 0 for a continuous column
    name: str = field(compare=False)
    gap_state: bool = field(compare=False)


def divisions_of(model: Any, X: Any) -> list[Division]:
    """A fitted learner's columns, but for those with one state, which add nothing to a score."""
    learner = innermost(model)
    table = as_table(innermost_input(model, X))
    if isinstance(learner, DynamicLearner):
        columns = table_columns(Slices.of(coded_of(learner.network_)))
        table = read_panel(table, learner.unit, learner.time).frame[[c.name for c in columns]]
    else:
        columns = list(model_of(learner).views.columns)
    divisions = []
    raws = raw_columns(table)
    for column, raw, codes in zip(columns, raws, encode(columns, raws, table.shape[0])):
        if isinstance(column, Continuous):
            numbers = np.nan_to_num(column.numbers(raw), nan=np.inf)  # A NaN has many spellings.
            divisions.append(
                Division(hashlib.sha256(numbers.tobytes()).digest(), 0, column.name, False)
            )
        elif column.n_states > 1:
            by_first_row = np.where(codes < column.n_states, pd.factorize(codes)[0], -1)
            digest = hashlib.sha256(by_first_row.tobytes()).digest()
            divisions.append(Division(digest, column.n_states, column.name, column.gap))
    return divisions


class SameEvents:
    """Holds each fold to the first model that finished on the same split."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, int, int], tuple[str, list[Division]]] = {}

    def check(self, key: tuple[str, str, int, int], divisions: list[Division] | None) -> None:
        """Refuse a model whose states are not those of the others."""
        if divisions is None:  # The fold failed, or scores no likelihood.
            return
        dataset, model, repeat, fold = key
        other, theirs = self._first.setdefault((dataset, repeat, fold), (model, divisions))
        difference = _difference(other, theirs, model, divisions)
        if difference:
            raise ValueError(
                f"The likelihoods of {other!r} and {model!r} on {dataset} do not compare, because "
                f"their bins or states differ: {difference}. Give them the same columns, earlier "
                "steps, n_bins, binning, categorical_features, continuous_features, "
                "max_categories and missing."
            )


def _difference(a: str, of_a: list[Division], b: str, of_b: list[Division]) -> str | None:
    only_a = _unmatched(of_a, of_b)
    only_b = _unmatched(of_b, of_a)
    for name, first in only_a.items():
        second = only_b.get(name)
        if second is None:
            continue
        if not (first.n_states or second.n_states):
            return f"the continuous column {name!r} has different values or units"
        if not (first.n_states and second.n_states):
            model = b if first.n_states else a
            return f"column {name!r} is continuous, with a density, only in {model!r}"
        if first.gap_state != second.gap_state:
            return f"a gap in column {name!r} is a state only in {a if first.gap_state else b!r}"
        if first.n_states != second.n_states:
            return f"column {name!r} has {first.n_states} states against {second.n_states}"
        return f"the states of column {name!r} hold different rows"
    for model, only in ((a, only_a), (b, only_b)):
        if only:
            return f"column {next(iter(only))!r} of {model!r} has no like in the other"
    return None


def _unmatched(divisions: list[Division], others: list[Division]) -> dict[str, Division]:
    spare = Counter(others)
    unmatched = {}
    for division in divisions:
        spare[division] -= 1
        if spare[division] < 0:
            unmatched[division.name] = division
    return unmatched
