"""Answers for many rows at once, in a network with continuous nodes.

A row is listed once for each combination of its unknown switches. One that has too many of those
is left to `MixedPosterior`.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from .._inference.elimination import log_joint
from .._jit import Array
from .coded import CodedNetwork
from .linear import condition, log_densities, with_ancestors, with_fixed
from .mixed_posteriors import MixedPosterior, equal_columns, warn_if_sampled, with_combinations

MOST_LISTED = 2**10  # cases of one row; about what it costs to split the row into pieces
_MOST_SOLVED = 2**12  # cases of one piece of a row
_CODES_PER_BATCH = 2**21


class Cases(NamedTuple):
    """Some rows that lack the same switches, under each combination of those."""

    rows: Array
    codes: Array  # nodes by cases, row after row
    logs: Array  # rows by combinations: the joint density of the combination and the known values


class MixedRows:
    """Rows of codes and values, both nodes by rows."""

    def __init__(self, network: CodedNetwork, codes: Array, values: Array) -> None:
        self.network, self.codes = network, codes
        self.values, self._agrees = with_fixed(network.regressions, values)
        self.error = 0.0  # as in `MixedPosterior`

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
        """Rows by states: a discrete node's log-probabilities, but for a constant in each row.

        The node is unknown in these rows. An impossible row is all -inf.
        """
        n_states, active = self.network.columns[target].n_states, self.active()
        result = np.full((self.codes.shape[1], n_states), -np.inf)
        listed = self.count_cases(active)[rows] <= MOST_LISTED
        for cases in self.cases(active, rows[listed], [target]):
            result[cases.rows] = logsumexp(cases.logs.reshape(len(cases.rows), n_states, -1), 2)
        for row, posterior in self._posteriors(rows[~listed]):
            if posterior.log_evidence() > -math.inf:
                result[row] = posterior.log_joint([target])
        return np.where(self._agrees[rows, None], result[rows], -np.inf)

    def means(self, wanted: Array) -> Array:
        """The values, with a posterior mean wherever the mask wants one; NaN if impossible."""
        result, active = self.values.copy(), self.active(wanted)
        asked, listed = wanted.any(axis=0), self.count_cases(active) <= MOST_LISTED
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
            for n_states, lacking in zip(self.network.factors.states, self._lacking(active)):
                counts[lacking] *= n_states
        return counts

    def cases(self, active: Array, rows: Array, first: Sequence[int] = ()) -> Iterator[Cases]:
        """These rows in batches. The nodes in ``first`` are listed too, and vary slowest."""
        factors, lacking = self.network.factors, self._lacking(active)[:, rows]
        lacking[list(first)] = False
        n_hidden = (active & np.isnan(self.values)).sum(axis=0)
        for group in equal_columns(lacking[lacking.any(axis=1)]) if len(rows) else ():
            nodes = [*first, *np.flatnonzero(lacking[:, group[0]]).tolist()]
            shape = factors.states[nodes].tolist()
            own = rows[group][np.argsort(n_hidden[rows[group]], kind="stable")]
            step = max(1, _CODES_PER_BATCH // (len(self.codes) * math.prod(shape)))
            for batch in np.split(own, range(step, len(own), step)):
                codes = self.codes[:, batch]
                logs = log_joint(factors, codes, nodes)
                cases = Cases(batch, with_combinations(codes, nodes, shape), logs)
                logs += log_densities(*self.arguments(cases, active)).reshape(logs.shape)
                yield cases

    def arguments(self, cases: Cases, active: Array) -> tuple:
        """What `condition` takes for these cases."""
        places = np.repeat(np.arange(len(cases.rows)), cases.logs.shape[1])
        values, own = self.values[:, cases.rows], active[:, cases.rows]
        return self.network.regressions, cases.codes, values, own, places

    def _lacking(self, active: Array) -> Array:
        """A mask of the active nodes' unknown switches."""
        needed, n_states = np.zeros_like(active), self.network.factors.states[:, None]
        for node, regression in self.network.regressions.items():
            needed[regression.switches] |= active[node]
        return needed & (self.codes >= n_states) & (n_states > 1)

    def _posteriors(self, rows: Array) -> Iterator[tuple[int, MixedPosterior]]:
        for row in rows.tolist():
            evidence = self.codes[:, row].astype(np.uint16), self.values[:, row]
            posterior = MixedPosterior(self.network, *evidence, most_cases=_MOST_SOLVED)
            yield row, posterior
            self.error = max(self.error, posterior.error)


def log_likelihood_of(network: CodedNetwork, codes: Array, values: Array) -> Array:
    """Each row's log-probability, or log-density, under a network of either kind."""
    if not network.regressions:
        return network.log_likelihood(codes)
    rows = MixedRows(network, codes, values)
    logs = rows.log_likelihood()
    warn_if_sampled(rows.error, stacklevel=4)
    return logs
