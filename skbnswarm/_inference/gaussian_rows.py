"""Answers for many rows at once, in a network with continuous nodes.

A row is listed once for each combination of its unknown switches. One that has too many of those
is left to `GaussianPosterior`.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from .._jit import Array
from .._nodes.coded import CodedNetwork
from .conditioning import condition, log_densities, with_ancestors, with_fixed
from .elimination import log_joint
from .gaussian_posterior import GaussianPosterior, equal_columns, with_combinations
from .posterior import Findings, RowPosteriors

MOST_LISTED = 2**10  # cases of one row; about what it costs to split the row into pieces
_MOST_SOLVED = 2**12  # cases of one piece of a row
_CODES_PER_BATCH = 2**21


class Cases(NamedTuple):
    """Some rows that lack the same switches, under each combination of those."""

    rows: Array
    codes: Array  # nodes by cases, row after row
    logs: Array  # rows by combinations: the joint density of the combination and the known values


class GaussianRows(RowPosteriors):
    def __init__(self, network: CodedNetwork, codes: Array, values: Array) -> None:
        values, self._agrees = with_fixed(network.regressions, values)
        super().__init__(network, codes, values)

    def log_likelihood(self) -> Array:
        result = np.empty(self.codes.shape[1])
        active = self.active()
        listed = self.count_cases(active) <= MOST_LISTED
        for cases in self.cases(active, np.flatnonzero(listed)):
            result[cases.rows] = logsumexp(cases.logs, axis=1)
        for row, posterior in self._posteriors(np.flatnonzero(~listed)):
            result[row] = posterior.log_evidence()
        return np.where(self._agrees, result, -np.inf)

    def log_joint(self, target: int, rows: Array) -> Array:
        n_states = self.network.columns[target].n_states
        active = self.active()
        result = np.full((self.codes.shape[1], n_states), -np.inf)
        listed = self.count_cases(active)[rows] <= MOST_LISTED
        for cases in self.cases(active, rows[listed], [target]):
            result[cases.rows] = logsumexp(cases.logs.reshape(len(cases.rows), n_states, -1), 2)
        for row, posterior in self._posteriors(rows[~listed]):
            if posterior.log_evidence() > -math.inf:
                result[row] = posterior.log_joint([target])
        return np.where(self._agrees[rows, None], result[rows], -np.inf)

    def means(self, wanted: Array) -> Array:
        result = self.values.copy()
        active = self.active(wanted)
        asked = wanted.any(axis=0)
        listed = self.count_cases(active) <= MOST_LISTED
        for cases in self.cases(active, np.flatnonzero(asked & listed)):
            possible = cases.logs.max(axis=1) > -np.inf
            weights = softmax(np.where(possible[:, None], cases.logs, 0), axis=1)
            means = np.empty(cases.codes.shape)
            for part in condition(*self.arguments(cases, active)):
                means[:, part.cases] = part.means
            mixed = (means.reshape(-1, *weights.shape) * weights).sum(axis=2)
            result[:, cases.rows] = np.where(possible, mixed, np.nan)
        for row, posterior in self._posteriors(np.flatnonzero(asked & ~listed)):
            if posterior.log_evidence() > -math.inf:
                nodes = np.flatnonzero(wanted[:, row]).tolist()
                result[nodes, row] = [mean for mean, _ in posterior.moments(nodes).values()]
        result = np.where(np.isnan(self.values), result, self.values)
        return np.where(self._agrees, result, np.nan)

    def active(self, wanted: Array | bool = False) -> Array:
        """The continuous nodes that matter in each row."""
        return with_ancestors(self.network.regressions, ~np.isnan(self.values) | wanted)

    def count_cases(self, active: Array) -> Array:
        """How many combinations each row's unknown switches have."""
        counts = np.ones(self.codes.shape[1])
        with np.errstate(over="ignore"):
            for n_states, lacking in zip(self.network.n_states, self._lacking(active)):
                counts[lacking] *= n_states
        return counts

    def cases(self, active: Array, rows: Array, first: Sequence[int] = ()) -> Iterator[Cases]:
        """These rows in batches. The nodes in ``first`` are listed too, and vary slowest."""
        lacking = self._lacking(active)[:, rows]
        lacking[list(first)] = False
        n_hidden = (active & np.isnan(self.values)).sum(axis=0)
        for group in equal_columns(lacking[lacking.any(axis=1)]) if len(rows) else ():
            nodes = [*first, *np.flatnonzero(lacking[:, group[0]]).tolist()]
            shape = self.network.n_states[nodes].tolist()
            ordered = rows[group][np.argsort(n_hidden[rows[group]], kind="stable")]
            step = max(1, _CODES_PER_BATCH // (len(self.codes) * math.prod(shape)))
            for batch in np.split(ordered, range(step, len(ordered), step)):
                codes = self.codes[:, batch]
                logs = log_joint(self.network.factors, codes, nodes)
                cases = Cases(batch, with_combinations(codes, nodes, shape), logs)
                logs += log_densities(*self.arguments(cases, active)).reshape(logs.shape)
                yield cases

    def arguments(self, cases: Cases, active: Array) -> tuple:
        """What `condition` takes for these cases."""
        places = np.repeat(np.arange(len(cases.rows)), cases.logs.shape[1])
        return (
            self.network.regressions,
            cases.codes,
            self.values[:, cases.rows],
            active[:, cases.rows],
            places,
        )

    def _lacking(self, active: Array) -> Array:
        """A mask of the active nodes' unknown switches."""
        needed = np.zeros_like(active)
        n_states = self.network.n_states[:, None]
        for node, regression in self.network.regressions.items():
            needed[regression.switches] |= active[node]
        return needed & (self.codes >= n_states) & (n_states > 1)

    def _posteriors(self, rows: Array) -> Iterator[tuple[int, GaussianPosterior]]:
        for row in rows.tolist():
            findings = Findings(self.codes[:, row].astype(np.uint16), self.values[:, row])
            posterior = GaussianPosterior(self.network, findings, most_cases=_MOST_SOLVED)
            yield row, posterior
            self.error = max(self.error, posterior.error)
