"""Answers about long histories, from the engines that answer about any network.

A *window* is a few steps of a history, unrolled, whose head stands for all that came before. Where
the nodes that later steps depend on are known, the past no longer matters and a new window begins.
Otherwise, every few steps, their posterior becomes the head of a new window. So no network grows
with the history.
"""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .._encoding.columns import Column
from .._encoding.continuous import Continuous
from .._inference.choice import posterior_of, row_posteriors_of
from .._inference.elimination import TooLargeError
from .._inference.posterior import Findings, Posterior
from .._inference.sampled_posterior import SampledPosterior
from .._jit import Array
from .._nodes.coded import CodedNetwork, from_table
from .._nodes.conditional import Conditional, from_cells
from .slices import Slices

_STRIDE = 4  # Steps that are summed out at a time. As many more always stay in the window.
_MOST_JOINT_STATES = 2**16  # of a head's unknown nodes. With more, the window grows instead.
_FLAT_SD = 1e50
_MOST_DRAWS = 2**14  # where the engine samples, for each unit
_CELLS_PER_BATCH = 2**20

Head = tuple[Conditional, ...]  # empty for the network's own


class History(NamedTuple):
    """One unit's cells, with NaN for an unknown."""

    statics: Array  # (n_statics,)
    steps: Array  # (n_steps, n_columns)


class Window(NamedTuple):
    head: Head
    start: int  # its first step in the history


class Filter:
    """`error` is the largest sampling error of its answers so far."""

    def __init__(self, slices: Slices) -> None:
        self.slices = slices
        self.error = 0.0
        self._flat: Head = tuple(map(_flat_root, slices.unrolled(slices.lags).columns))
        self._shared: dict[tuple[bool, int], CodedNetwork] = {}

    def forecast(self, history: History, n_steps: int, columns: list[int]) -> list[list[Array]]:
        """By later step, for each of these columns: probabilities, or a mean and an sd."""
        end = len(history.steps)
        *_, window = self._windows(history, skip=True)
        length = end + n_steps - window.start
        network = self._unrolled(window.head, length)
        cells = self._cells(history, window, end, length)
        firsts = [self.slices.size(step) for step in range(length - n_steps, length)]
        asked = [first + column for first in firsts for column in columns]
        posterior = _given(network, cells, asked)
        try:
            marginals = posterior.marginals()
        except TooLargeError:  # Many steps ahead, every column comes to depend on every other.
            posterior = SampledPosterior(network, posterior.findings, _MOST_DRAWS)
            marginals = posterior.marginals()
        self.error = max(self.error, posterior.error)
        return [[marginals[first + column] for column in columns] for first in firsts]

    def log_likelihoods(self, histories: list[History]) -> list[Array]:
        """For each step of each history, its log-probability given the steps before it."""
        results = [np.zeros(len(history.steps)) for history in histories]
        batches: dict[CodedNetwork, list[tuple[Array, int, Array, Array]]] = {}

        def settle(network: CodedNetwork) -> None:
            outs, steps, before, after = zip(*batches.pop(network))
            cells = np.array([*before, *after]).T
            rows = row_posteriors_of(network, *_codes_and_values(network, cells))
            logs_before, logs_after = rows.log_likelihood().reshape(2, -1).tolist()
            self.error = max(self.error, rows.error)
            for out, step, old, new in zip(outs, steps, logs_before, logs_after):
                out[step] = new - old if new > -math.inf else new

        for history, out in zip(histories, results):
            for step, window in zip(range(len(out)), self._windows(history)):
                if step and np.isnan(history.steps[step]).all():
                    continue
                length = step + 1 - window.start
                network = self._unrolled(window.head, length)
                after = self._cells(history, window, step + 1, length)
                before = self._cells(history, window, step, length) if step else after * np.nan
                batches.setdefault(network, []).append((out, step, before, after))
                is_full = len(batches[network]) * len(after) > _CELLS_PER_BATCH
                if is_full or not self._is_shared(window.head):
                    settle(network)
        for network in list(batches):
            settle(network)
        return results

    def _windows(self, history: History, skip: bool = False) -> Iterator[Window]:
        """The window for each step, and for the one after the last.

        With `skip`, it leaves out those that no later one needs.
        """
        lags = self.slices.lags
        settled = self._settled(history)
        window = Window((), 0)
        first = len(settled) - 1 - int(settled[::-1].argmax()) if skip and settled.any() else 0
        for step in range(first, len(settled)):
            if settled[step]:
                window = Window(self._flat, step - lags)
            elif step - window.start >= lags + 2 * _STRIDE:
                window = self._advanced(history, window, step - _STRIDE)
            yield window

    def _settled(self, history: History) -> Array:
        """For each step and the one after the last, whether all the past that it needs is known."""
        lags = self.slices.lags
        needed_statics, needed = np.split(self.slices.interface, [len(history.statics)])
        settled = np.zeros(len(history.steps) + 1, bool)
        if not np.isnan(history.statics[needed_statics]).any() and len(history.steps) >= lags:
            settled[lags:] = True
            for back, columns in enumerate(needed.reshape(lags, -1)):
                steps = history.steps[back : len(settled) - lags + back, columns]
                settled[lags:] &= ~np.isnan(steps).any(axis=1)
        return settled

    def _advanced(self, history: History, window: Window, end: int) -> Window:
        """The window whose head is the last steps before `end`, given the history up to there."""
        slices = self.slices
        length = end - window.start
        network = self._unrolled(window.head, length)
        cells = self._cells(history, window, end, length)
        # For each node of the new head, its position in the old window.
        old = np.r_[: len(slices.statics), slices.size(length - slices.lags) : len(cells)]
        unknown = np.flatnonzero(slices.interface & np.isnan(cells[old])).tolist()
        continuous = [node for node in unknown if old[node] in network.continuous]
        discrete = [node for node in unknown if node not in continuous]
        if math.prod(network.n_states[old[discrete]].tolist()) > _MOST_JOINT_STATES:
            return window
        columns = [network.columns[node] for node in old]
        posterior = _given(network, cells)
        head = list(self._flat)
        tables = _chain_of_tables(posterior.joint(old[discrete].tolist())) if discrete else []
        for place, table in enumerate(tables):
            head[discrete[place]] = from_table(columns, discrete[place], discrete[:place], table)
        if continuous:
            moments = _moments(posterior, cells, old[continuous].tolist())
            for place, table in enumerate(_chain_of_regressions(*moments)):
                parents = continuous[: len(table) - 2]
                head[continuous[place]] = from_table(columns, continuous[place], parents, table)
        self.error = max(self.error, posterior.error)
        return Window(tuple(head), end - slices.lags)

    def _is_shared(self, head: Head) -> bool:
        return not head or head is self._flat

    def _unrolled(self, head: Head, n_steps: int) -> CodedNetwork:
        if not self._is_shared(head):
            return self.slices.unrolled(n_steps, head)
        key = bool(head), n_steps
        if key not in self._shared:
            self._shared[key] = self.slices.unrolled(n_steps, head)
        return self._shared[key]

    def _cells(self, history: History, window: Window, end: int, n_steps: int) -> Array:
        """The evidence before `end`, in a window of so many steps."""
        cells = np.full(self.slices.size(n_steps), np.nan)
        known = np.append(history.statics, history.steps[window.start : end])
        cells[: len(known)] = known
        if window.head:  # It has taken in the others already.
            cells[: self.slices.head_size][~self.slices.interface] = np.nan
        return cells


def _flat_root(column: Column) -> Conditional:
    """A node under which any evidence is as likely as any other."""
    uniform = np.full(column.n_states, 1 / column.n_states)
    table = np.array([0.0, _FLAT_SD]) if isinstance(column, Continuous) else uniform
    return from_table([column], 0, [], table)


def _codes_and_values(network: CodedNetwork, cells: Array) -> tuple[Array, Array]:
    return from_cells(cells, network.n_states, network.continuous)


def _given(network: CodedNetwork, cells: Array, targets: list[int] | None = None) -> Posterior:
    codes, values = _codes_and_values(network, cells[:, None])
    return posterior_of(network, Findings(codes[:, 0], values[:, 0]), targets, _MOST_DRAWS)


def _chain_of_tables(joint: Array) -> list[Array]:
    """A table for each axis, given the axes before it, whose product is this distribution."""
    tables = []
    while joint.ndim:
        sums = joint.sum(axis=-1, keepdims=True)
        uniform = np.full(joint.shape, 1 / joint.shape[-1])
        tables.append(np.divide(joint, sums, out=uniform, where=sums > 0))
        joint = sums[..., 0]
    return tables[::-1]


def _moments(posterior: Posterior, cells: Array, nodes: list[int]) -> tuple[Array, Array, Array]:
    """These continuous nodes' means, sds and correlations.

    An engine gives only means and sds, so it is asked for the sd of each pair's sum as well.
    """
    network = posterior.network
    marginals = posterior.marginals()
    means, sds = np.array([marginals[node] for node in nodes]).T
    correlations = np.eye(len(nodes))
    pairs = list(combinations(np.flatnonzero(sds).tolist(), 2))
    if pairs:
        columns = [*network.columns, *[Continuous("sum")] * len(pairs)]
        sums = [
            from_table(columns, -1, [nodes[a], nodes[b]], np.array([0, 1 / sds[a], 1 / sds[b], 1]))
            for a, b in pairs
        ]
        extended = CodedNetwork(columns, [*network.conditionals, *sums])
        marginals = _given(extended, np.append(cells, [np.nan] * len(pairs))).marginals()
        for (a, b), (_, sd) in zip(pairs, marginals[len(cells) :]):
            # The sum's variance is 1 for each term and for its noise, and twice the correlation.
            correlations[a, b] = correlations[b, a] = (sd**2 - 3) / 2
    return means, sds, correlations


def _chain_of_regressions(means: Array, sds: Array, correlations: Array) -> list[Array]:
    """For each variable, its intercept, its slopes on those before it, and its sd."""
    values, vectors = np.linalg.eigh(correlations)
    correlations = (
        vectors * values.clip(min=1e-12)
    ) @ vectors.T  # Sampling may leave it indefinite.
    tables = []
    for place, (mean, sd) in enumerate(zip(means, sds)):
        if not sd:  # An intervention has set it.
            tables.append(np.array([mean, 0.0]))
            continue
        weights = np.linalg.solve(correlations[:place, :place], correlations[:place, place])
        left = max(correlations[place, place] - weights @ correlations[:place, place], 1e-12)
        slopes = weights * sd / np.where(sds[:place], sds[:place], np.inf)
        tables.append(np.array([mean - slopes @ means[:place], *slopes, sd * math.sqrt(left)]))
    return tables
