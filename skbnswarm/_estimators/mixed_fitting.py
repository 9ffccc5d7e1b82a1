"""The tables and regressions of a network with continuous nodes, by EM where rows have gaps."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.special import logsumexp, xlogy

from .._counts.moments import sum_products
from .._counts.smoothing import probabilities
from .._counts.table import Table, dense_counts, distinct, is_continuous, make_table
from .._encoding.columns import Column
from .._inference.pieces import as_tables
from .._jit import Array
from .._learning.em import MAX_ITERATIONS, TOLERANCE, Likelihood
from .._limits import check_table
from .._network.coded import CodedNetwork
from .._network.linear import condition
from .._network.mixed_rows import MixedRows
from .._nodes.least_squares import Scales, cell_floors, fit_likelihood, regress
from .._saving.network_records import regression_shape
from .._search.progress import Progress

_MOST_CASES, _CASES_PER_ROW = 2**18, 32  # in one pass; the allowance grows with a long table
_LEAST_CHANCE = 1e-10  # A case that is less likely than this, given its row, is not tallied.


class Tally(NamedTuple):
    """What the rows say of each family."""

    counts: list[Array]  # by node; a continuous one's are of the rows that hold it, by cell
    products: dict[int, Array]  # by continuous node
    objective: float = -math.inf  # of the network that expected them, if one did


def too_costly(rows: MixedRows) -> Array:
    """A mask of the rows with the most cases, without which one pass can list the rest."""
    costs = rows.count_cases(rows.active())
    order, costly = np.argsort(costs, kind="stable"), np.empty(len(costs), bool)
    costly[order] = np.cumsum(costs[order]) > _MOST_CASES + _CASES_PER_ROW * len(costs)
    return costly


class MixedLikelihood:
    """Like `Likelihood`. Its networks describe standardised values."""

    def __init__(
        self,
        columns: Sequence[Column],
        parents: Sequence[Sequence[int]],
        table: Table,
        prior: float,
        progress: Progress,
    ) -> None:
        table = distinct(table) if table.has_gaps.any() else table
        self.table, self.prior, self.progress = table, prior, progress
        continuous = is_continuous(table)
        values = values_by_node(table)
        self.scales = Scales.of(values, table.weights)
        self._values = self.scales.standardised(values)
        self._log_units = float((~np.isnan(values) @ table.weights) @ np.log(self.scales.spreads))
        blanks = []
        for node, own in enumerate(parents):
            shape = regression_shape(columns, own) if continuous[node] else [1]
            check_table(columns[node].name, [*shape, shape[-1]])
            blanks.append(np.ones(shape))
        self._blank = CodedNetwork(list(columns), [list(own) for own in parents], blanks)
        self._has_gap = (table.codes >= table.n_states[:, None]).any(axis=0)
        self._tolerance = TOLERANCE * table.weights.sum()
        self.share_skipped = 0.0  # of the discrete values, as in `Likelihood`

    def known(self) -> Tally:
        """Of the rows in which each family is known."""
        return self._tally(self.table.codes, self._values, self.table.weights)

    def clustered(self, latent: Sequence[int], rng: np.random.Generator) -> Tally:
        """The same, with each latent state given to the rows that are nearest to a random one."""
        codes, weights = self.table.codes.copy(), self.table.weights
        for node in latent:
            n_states = int(self.table.n_states[node])
            too_few = len(weights) < n_states
            centres = rng.choice(len(weights), n_states, too_few, weights / weights.sum())
            distances = 1e-3 * rng.random((n_states, len(weights)))
            for child in (child for child, own in enumerate(self._blank.parents) if node in own):
                distances += (
                    np.nan_to_num(self._values[child] - self._values[child, centres, None]) ** 2
                )
                distances += codes[child] != codes[child, centres, None]
            codes[node] = distances.argmin(axis=0)
        return self._tally(codes, self._values, weights)

    def network(self, tally: Tally, least_prior: float = 0.0) -> CodedNetwork:
        """The M step."""
        tables = [
            self._regress(tally, node).reshape(blank.shape)
            if node in tally.products
            else probabilities(tally.counts[node], self.prior or least_prior)
            for node, blank in enumerate(self._blank.tables)
        ]
        return replace(self._blank, tables=tables)

    def standardised(self, tables: Sequence[Array | None], least_chance: float) -> CodedNetwork:
        """A start with these tables, which are in the columns' own units. None is a guess."""
        found = self.first_guess().tables
        for node, table in enumerate(tables):
            if table is None:
                continue
            if (blank := self._blank.regressions.get(node)) is None:
                found[node] = probabilities(np.maximum(table, least_chance), 0.0)
                continue
            fits = table.reshape(blank.fits.shape)
            fits = self.scales.inverse().in_units(fits, [*blank.inputs, node])
            fits[:, -1] = np.maximum(fits[:, -1], math.sqrt(self.scales.floors[node]))
            found[node] = fits.reshape(table.shape)
        return replace(self._blank, tables=found)

    def regressions(self, tally: Tally) -> dict[int, Array]:
        """Each continuous node's table, in the columns' own units."""
        found = {}
        for node, blank in sorted(self._blank.regressions.items()):
            fits = self.scales.in_units(self._regress(tally, node), [*blank.inputs, node])
            found[node] = fits.reshape(blank.table.shape)
        return found

    def ascend(self, start: CodedNetwork) -> Iterator[Tally]:
        """What the start expects, and then each iteration. None is worse than the one before."""
        yield (current := self.expect(start))
        for _ in range(MAX_ITERATIONS):
            following = self.expect(self.network(current))
            if not following.objective > current.objective:
                return
            yield following
            if following.objective - current.objective < self._tolerance:
                return
            current = following

    def converge(self, start: CodedNetwork) -> Tally:
        """The last tally of `ascend`."""
        return max(self.ascend(start), key=lambda tally: tally.objective)

    def restarts(self, latent: Sequence[int], rng: np.random.Generator) -> Iterator[Tally]:
        """The best so far, after each run of EM from a new clustering of the rows."""
        best = None
        while True:
            found = self.converge(self.first_guess(self.clustered(latent, rng)))
            if best is None or found.objective > best.objective + self._tolerance:
                best = found
            yield best

    def first_guess(self, tally: Tally | None = None) -> CodedNetwork:
        """A start with no zero, from which EM could not move."""
        return self.network(tally or self.known(), least_prior=0.1)

    def expect(self, network: CodedNetwork) -> Tally:
        """The E step; or `known`, if time runs out."""
        rows, weights = MixedRows(network, *self._gappy), self.table.weights[self._has_gap]
        active, kept = rows.active(), []
        objective = self._complete_objective(network)
        for cases in rows.cases(active, np.arange(len(weights))):
            if not self.progress.in_time():
                return self.known()
            totals = logsumexp(cases.logs, axis=1)
            objective += float(weights[cases.rows] @ totals)
            chances = np.exp(cases.logs - totals[:, None]).ravel()
            likely = np.flatnonzero(chances > _LEAST_CHANCE)
            own = cases.rows[likely // cases.logs.shape[1]]
            kept.append((cases.codes[:, likely], own, weights[own] * chances[likely]))
        codes, places, shares = (np.concatenate(parts, axis=-1) for parts in zip(*kept))
        order = np.argsort((active & np.isnan(rows.values)).sum(axis=0)[places], kind="stable")
        codes, places, shares = codes.take(order, axis=1), places[order], shares[order]

        expected = self._expected_counts(network, codes, shares)
        counts = [own + more for own, more in zip(self._complete.counts, expected)]
        products = {node: own.copy() for node, own in self._complete.products.items()}
        for part in condition(network.regressions, codes, rows.values, active, places):
            if not self.progress.in_time():
                break
            own, means = places[part.cases], np.nan_to_num(part.means)
            for node, regression in network.regressions.items():
                family, cells = [*regression.inputs, node], regression.cells(codes[:, part.cases])
                terms = np.column_stack([np.ones(len(own)), means[family].T])
                moments, roots = terms[:, :, None] * terms[:, None, :], part.roots_of(family)
                moments[:, 1:, 1:] += roots @ roots.mT
                sizes = len(products[node]), len(own)
                where = cells, np.arange(len(own))
                by_cell = coo_array((shares[part.cases] * active[node, own], where), shape=sizes)
                products[node] += (by_cell @ moments.reshape(len(own), -1)).reshape(
                    products[node].shape
                )
                counts[node] += by_cell @ ~np.isnan(rows.values[node, own])
        self.progress.n_evaluations += 1
        return Tally(counts, products, objective) if self.progress.in_time() else self.known()

    def _regress(self, tally: Tally, node: int) -> Array:
        return regress(tally.products[node], self._floors[node], tally.counts[node])

    @cached_property
    def _floors(self) -> dict[int, Array]:
        """From the known values: EM's guesses would hide an exact fit, and then close in on it."""
        products = self.known().products
        return {node: cell_floors(own, self.scales.floors[node]) for node, own in products.items()}

    def _tally(self, codes: Array, values: Array, weights: Array) -> Tally:
        table = make_table(codes, self.table.n_states, weights)
        counts, products = [], {}
        for node, own in enumerate(self._blank.parents):
            if (regression := self._blank.regressions.get(node)) is None:
                counts.append(dense_counts(table, [*own, node]))
                continue
            family, n_cells = [*own, node], len(regression.fits)
            is_known = (codes[family] < table.n_states[family, None]).all(axis=0)
            cells = np.where(is_known, regression.cells(codes), n_cells)
            products[node] = sum_products(
                values[[*regression.inputs, node]], cells, n_cells, weights
            )
            counts.append(products[node][:, 0, 0].copy())
        return Tally(counts, products)

    @cached_property
    def _complete(self) -> Tally:
        rows = ~self._has_gap
        return self._tally(
            self.table.codes[:, rows], self._values[:, rows], self.table.weights[rows]
        )

    def _complete_objective(self, network: CodedNetwork) -> float:
        """The complete rows' part of the objective, and the prior's."""
        total = -self._log_units
        for node, (counts, table) in enumerate(zip(self._complete.counts, network.tables)):
            if node in network.regressions:
                total += fit_likelihood(
                    network.regressions[node].fits, self._complete.products[node]
                )
            else:
                total += float(xlogy(counts + self.prior, table).sum())
        return total

    @cached_property
    def _gappy(self) -> tuple[Array, Array]:
        """The codes and values of the rows with gaps. The costliest lose their numbers."""
        codes, values = self.table.codes[:, self._has_gap], self._values[:, self._has_gap]
        if (costly := too_costly(MixedRows(self.first_guess(), codes, values))).any():
            share = self.table.weights[self._has_gap][costly].sum() / self.table.weights.sum()
            warnings.warn(
                f"In {share:.2%} of the rows, the unknown discrete parents of continuous nodes "
                "have too many combinations for EM, so those rows' numbers were left out. That is "
                "unbiased only if gaps fall completely at random.",
                stacklevel=2,
            )
            values[:, costly] = np.nan
        return codes, values

    def _expected_counts(self, network: CodedNetwork, codes: Array, shares: Array) -> list[Array]:
        """The discrete nodes' counts in these cases, whose other gaps touch no number."""
        discrete, parents = ~is_continuous(self.table), network.skeleton.parents
        table = make_table(codes * discrete[:, None], self.table.n_states, shares)
        if table.has_gaps.any():
            likelihood = Likelihood.of(distinct(table), parents, self.prior, self.progress)
            estimate = likelihood.expect(np.concatenate(network.skeleton.tables, axis=None))
            self.share_skipped = likelihood.share_skipped
            counts = as_tables(likelihood.layout, estimate.counts)
        else:
            counts = [dense_counts(table, [*own, node]) for node, own in enumerate(parents)]
        return [own * kept for own, kept in zip(counts, discrete)]


def values_by_node(table: Table) -> Array:
    """The numbers, with a row of NaN for each discrete node."""
    values = np.full(table.codes.shape, np.nan)
    values[is_continuous(table)] = table.numbers.values
    return values
