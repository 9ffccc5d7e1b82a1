"""Weighted cases that stand for a row's unknown values: what works for any kind of node.

A row whose unknown nodes are discrete and have few combinations is *listed* under each of them,
which is exact. Any other is sampled by likelihood weighting: unknown nodes are drawn given their
parents, and known ones weigh the draw. The draws follow a scrambled Sobol sequence, so answers
repeat, and two networks that differ by an intervention share their noise.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from .._jit import Array
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Numeric, Random

_CASES_PER_BATCH = 2**15  # Their features stay in the processor's cache.
_POOR = 1 / 8  # With a lower share of effective draws, the proposal is adapted,
_MAX_ADAPTATIONS = 5  # at most so often.
_TINY = 2.0**-53


class Cases(NamedTuple):
    rows: Array  # (n_rows,)
    cells: Array  # (n_nodes, n_rows, n_cases); NaN for an unknown node that is not needed
    logs: Array  # (n_rows, n_cases): weights that sum to the density of each row's evidence
    is_exact: bool

    @property
    def log_totals(self) -> Array:
        return logsumexp(self.logs, axis=1)

    @property
    def shares(self) -> Array:
        """The weights, with a sum of 1 in each row, or of 0 if it is impossible."""
        return _shares(self.logs)

    @property
    def error(self) -> float:
        """As in `Posterior`, in the worst row."""
        return 0.0 if self.is_exact else float(np.linalg.norm(self.shares, axis=1).max())


@dataclass(frozen=True)
class Sampler:
    network: CodedNetwork
    n_draws: int  # a power of 2
    likelihoods: Mapping[int, Array] = field(default_factory=dict)  # as in `Findings`
    ranges: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    rng: Random | None = None  # gives each row its own noise

    def needed(self, cells: Array, asked: Array | bool = False) -> Array:
        """A mask of the nodes with evidence, those asked for, and their ancestors, by row."""
        needed = ~np.isnan(cells) | asked
        needed[[*self.likelihoods, *self.ranges]] = True
        for node in reversed(self.network.order):
            needed[self.network.parents[node]] |= needed[node]
        return needed

    def cases(self, cells: Array, needed: Array) -> Iterator[Cases]:
        """All the rows, in batches. Both arguments are of shape (n_nodes, n_rows)."""
        sizes = self.network.n_states.astype(float)
        sizes[self.network.continuous] = math.inf
        hidden = needed & np.isnan(cells)
        with np.errstate(over="ignore"):
            n_combinations = np.where(hidden, sizes[:, None], 1).prod(axis=0)
        n_listed = np.where(n_combinations <= self.n_draws, n_combinations, 0).astype(int)
        for count in np.unique(n_listed).tolist():
            group = np.flatnonzero(n_listed == count)
            step = max(1, _CASES_PER_BATCH // (count or self.n_draws))
            for rows in np.split(group, range(step, len(group), step)):
                if count:
                    found = self._listed(cells[:, rows], needed[:, rows], count)
                else:
                    found = self._sampled(cells[:, rows], needed[:, rows])
                yield Cases(rows, *found, bool(count))

    def _listed(self, cells: Array, needed: Array, n_cases: int) -> tuple[Array, Array]:
        hidden = needed & np.isnan(cells)
        sizes = np.where(hidden, self.network.n_states[:, None], 1)
        strides = sizes.cumprod(axis=0) // sizes
        cases = np.repeat(cells[:, :, None], n_cases, axis=2)
        cases[hidden] = np.arange(n_cases) // strides[hidden][:, None] % sizes[hidden][:, None]
        logs = np.zeros(cases.shape[1:])
        for node in np.flatnonzero(needed.any(axis=1)).tolist():
            self._weigh(node, cases, needed[node], hidden, logs)
            if node in self.likelihoods:
                logs += self._log_likelihoods(node, cases)
        return cases, logs

    def _sampled(self, cells: Array, needed: Array) -> tuple[Array, Array]:
        """Where the evidence leaves few draws any weight, move the noise towards those few."""
        continuous = [node for node in self.network.continuous if node not in self.ranges]
        movable = np.zeros(needed.shape, bool)
        movable[continuous] = (needed & np.isnan(cells))[continuous]
        shifts = np.zeros(cells.shape) if self.rng is None else self.rng.random(cells.shape)
        centres = np.zeros(cells.shape)
        widths = np.ones(cells.shape)
        cases, logs, noise = self._draw(cells, needed, shifts, centres, widths)
        best = cases, logs
        rows = np.arange(cells.shape[1])
        for _ in range(_MAX_ADAPTATIONS):
            n_effective = _n_effective(logs)
            poor = (n_effective > 0) & (n_effective < _POOR * self.n_draws)
            poor &= movable[:, rows].any(axis=0)
            if not poor.any():
                break
            rows = rows[poor]
            shares = _tempered(logs[poor], _POOR * self.n_draws)
            for node in np.flatnonzero(movable[:, rows].any(axis=1)).tolist():
                centres[node, rows] = (shares * noise[node][poor]).sum(axis=1)
                squares = np.square(noise[node][poor] - centres[node, rows, None])
                wider = 1.3 * np.sqrt((shares * squares).sum(axis=1))
                widths[node, rows] = np.minimum(np.maximum(wider, widths[node, rows] / 16), 1)
            proposal = (array[:, rows] for array in (cells, needed, shifts, centres, widths))
            cases, logs, noise = self._draw(*proposal)
            # A proposal that has found far more probability is better, however uneven its weights.
            found_more = logsumexp(logs, axis=1) > logsumexp(best[1][rows], axis=1) + 1
            better = found_more | (_n_effective(logs) > _n_effective(best[1][rows]))
            best[0][:, rows[better]] = cases[:, better]
            best[1][rows[better]] = logs[better]
        return best

    def _draw(
        self, cells: Array, needed: Array, shifts: Array, centres: Array, widths: Array
    ) -> tuple[Array, Array, dict[int, Array]]:
        """Cases, the logs of their weights, and the normal noise behind each continuous node."""
        hidden = needed & np.isnan(cells)
        points = _sobol(len(cells), self.n_draws)
        cases = np.repeat(cells[:, :, None], self.n_draws, axis=2)
        logs = np.full(cases.shape[1:], -math.log(self.n_draws))
        used = {}
        for node in self.network.order:
            self._weigh(node, cases, ~np.isnan(cells[node]), hidden, logs)
            rows = np.flatnonzero(hidden[node])
            if len(rows):
                conditional = self.network.conditionals[node]
                inputs = _flat(cases, conditional.parents, rows)
                noise = ((points[node] + shifts[node, rows, None]) % 1).clip(_TINY, 1 - _TINY)
                if isinstance(conditional, Numeric) and node in self.ranges:
                    ends = (
                        conditional.noise_at(inputs, end).reshape(noise.shape)
                        for end in self.ranges[node]
                    )
                    noise, log_shares = _truncated(noise, *ends)
                    logs[rows] += log_shares
                elif isinstance(conditional, Numeric):
                    standard = ndtri(noise)
                    noise = centres[node, rows, None] + widths[node, rows, None] * standard
                    logs[rows] += 0.5 * (standard**2 - noise**2) + np.log(widths[node, rows, None])
                    used[node] = np.zeros(logs.shape)
                    used[node][rows] = noise
                cases[node, rows] = conditional.draw(inputs, noise.ravel()).reshape(noise.shape)
            if node in self.likelihoods:
                logs += self._log_likelihoods(node, cases)
        return cases, logs, used

    def _weigh(self, node: int, cases: Array, chosen: Array, hidden: Array, logs: Array) -> None:
        """Add the node's log-density in the chosen rows: once, where its cases do not differ."""
        conditional = self.network.conditionals[node]
        family = [*conditional.parents, node]
        varies = hidden[family].any(axis=0)
        for mask, part in (chosen & varies, cases), (chosen & ~varies, cases[:, :, :1]):
            rows = np.flatnonzero(mask)
            if len(rows):
                cells = _flat(part, family, rows)
                logs[rows] += conditional.log_density(cells[:-1], cells[-1]).reshape(len(rows), -1)

    def _log_likelihoods(self, node: int, cases: Array) -> Array:
        weights = self.likelihoods[node]
        with np.errstate(divide="ignore"):
            return np.log(weights / weights.max())[cases[node].astype(np.intp)]


@lru_cache(maxsize=4)
def _sobol(n_nodes: int, n_draws: int) -> Array:
    """Points in the unit cube, of shape (n_nodes, n_draws)."""
    from scipy.stats import qmc  # It is slow to import.

    return np.ascontiguousarray(qmc.Sobol(n_nodes, seed=0).random(n_draws).T)


def _flat(cases: Array, nodes: list[int], rows: Array) -> Array:
    """These nodes' cells in all the cases of these rows: (n_nodes, n_rows * n_cases)."""
    return cases[np.array(nodes, dtype=np.intp)[:, None], rows].reshape(
        len(nodes), len(rows) * cases.shape[2]
    )


def _shares(logs: Array) -> Array:
    weights = np.exp(logs - np.nan_to_num(logs.max(axis=1, keepdims=True), neginf=0))
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)


def _n_effective(logs: Array) -> Array:
    """Kish's effective sample size, by row; 0 for one that is impossible."""
    squares = np.square(_shares(logs)).sum(axis=1)
    return np.divide(1, squares, out=np.zeros(len(squares)), where=squares > 0)


def _tempered(logs: Array, n_wanted: float) -> Array:
    """Shares from weights that are flattened until about so many draws have a say."""
    logs = logs.copy()
    for _ in range(40):
        too_few = _n_effective(logs) < np.minimum(n_wanted, np.isfinite(logs).sum(axis=1) / 2)
        if not too_few.any():
            break
        logs[too_few] /= 3
    return _shares(logs)


def _truncated(uniforms: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """Standard normal noise between these ends, and the log of the probability that is there."""
    sign = np.where(low > 0, -1.0, 1.0)  # The lower tail keeps its digits.
    first = ndtr(np.minimum(sign * low, sign * high))
    share = ndtr(np.maximum(sign * low, sign * high)) - first
    noise = sign * ndtri((first + uniforms * share).clip(1e-300, 1 - _TINY))
    with np.errstate(divide="ignore"):
        return noise, np.log(share)
