"""Linear Gaussian nodes, once the states of their discrete parents are settled.

Codes, values and masks are all nodes by rows, and an unknown value is NaN.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._jit import Array
from .._nodes.linear_gaussian import LinearGaussian

_CELLS_PER_SOLVE = 2**20


Regressions = Mapping[int, LinearGaussian]  # by node, parents first


class Solution(NamedTuple):
    """What follows from the known values, in a range of cases."""

    cases: slice
    logs: Array  # of the known values' density
    means: Array  # nodes by cases; a known value is its own mean
    roots: Array  # by case, a root of the covariance: a row per unknown value, then one of zeros
    slots: Array  # each node's row of ``roots``, by case

    def roots_of(self, nodes: list[int]) -> Array:
        """By case, a matrix with a row per node whose square is their covariance."""
        return self.roots[np.arange(len(self.roots))[:, None], self.slots[nodes].T]


def with_fixed(regressions: Regressions, values: Array) -> tuple[Array, Array]:
    """The values with those that interventions set, and whether each row agrees with them."""
    values = values.copy()
    agrees = np.ones(values.shape[1], bool)
    for node, regression in regressions.items():
        if regression.is_fixed:
            agrees &= np.isnan(values[node]) | (values[node] == regression.table[0])
            values[node] = regression.table[0]
    return values, agrees


def with_ancestors(regressions: Regressions, chosen: Array) -> Array:
    """The chosen continuous nodes and those above them. All others integrate to 1."""
    active = np.zeros_like(chosen)
    for node, regression in reversed(list(regressions.items())):
        active[node] = (active[node] | chosen[node]) & (not regression.is_fixed)
        active[regression.regressors] |= active[node]
    return active


def condition(
    regressions: Regressions,
    codes: Array,
    values: Array,
    active: Array,
    rows: Array,
    logs_only: bool = False,
) -> Iterator[Solution]:
    """Integrate the unknown values out of the active nodes' densities.

    A *case* is a row with states for those nodes' switches. ``codes`` has a column for each case,
    and ``rows`` says which column of ``values`` and ``active`` goes with it.
    """
    nodes = np.flatnonzero(active.any(axis=1)).tolist()
    width = int((active & np.isnan(values)).sum(axis=0).max(initial=0))
    step = max(1, _CELLS_PER_SOLVE // ((len(nodes) + width) * (width + 1) + len(values)))
    used = {node: regressions[node] for node in nodes}
    for start in range(0, len(rows), step):
        cases = slice(start, start + step)
        chunk = rows[cases]
        with np.errstate(over="ignore"):
            found = _solve(used, codes[:, cases], values[:, chunk], active[:, chunk], logs_only)
        yield Solution(cases, *found)


def log_densities(
    regressions: Regressions, codes: Array, values: Array, active: Array, rows: Array
) -> Array:
    """The ``logs`` of `condition`, for all the cases."""
    parts = condition(regressions, codes, values, active, rows, logs_only=True)
    return np.concatenate([part.logs for part in parts])


def _solve(
    regressions: Regressions, codes: Array, values: Array, active: Array, logs_only: bool
) -> tuple[Array, Array, Array, Array]:
    """Each node's residual is linear in the unknown values, so they are a least-squares problem.

    QR keeps the digits that a covariance matrix would lose to a node that is nearly certain.
    """
    hidden = active & np.isnan(values)
    cases = np.arange(values.shape[1])
    n_hidden = hidden.sum(axis=0)
    width = int(n_hidden.max())
    slots = np.where(hidden, hidden.cumsum(axis=0) - 1, width)
    entries = np.where(np.isnan(values), 1.0, values)
    spare = np.arange(n_hidden.min(), width)  # columns that some case has no unknown for
    system = np.zeros((len(cases), len(regressions) + len(spare) + 1, width + 1))
    system[:, len(regressions) + np.arange(len(spare)), spare] = spare >= n_hidden[:, None]
    logs = -0.5 * math.log(2 * math.pi) * (active.sum(axis=0) - n_hidden)
    for row, (node, regression) in enumerate(regressions.items()):
        intercept, *slopes, sd = regression.fits[regression.cells(codes)].T
        residual = system[:, row]
        residual[:, width] = -intercept
        residual[cases, slots[node]] += entries[node]
        for parent, slope in zip(regression.regressors, slopes):
            residual[cases, slots[parent]] -= slope * entries[parent]
        residual *= (active[node] / sd)[:, None]
        logs -= active[node] * np.log(sd)
    upper: Any = np.linalg.qr(system, "r") if width else np.linalg.norm(system, axis=1)[:, None]
    diagonal = np.abs(np.diagonal(upper, axis1=1, axis2=2))
    logs -= np.log(diagonal[:, :-1]).sum(axis=1) + 0.5 * diagonal[:, -1] ** 2
    roots = np.zeros((len(cases), width + 1, 0 if logs_only else width))
    if logs_only or not width:
        return logs, values, roots, slots
    roots[:, :-1] = np.linalg.inv(upper[:, :-1, :-1])
    solved = -np.einsum("cab,cb->ca", roots, upper[:, :-1, -1])
    return logs, np.where(hidden, solved[cases, slots], values), roots, slots
