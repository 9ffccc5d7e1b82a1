"""The E and M steps for a network of tables and linear Gaussians."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.special import logsumexp, xlogy

from .._counts.moments import sum_products
from .._counts.smoothing import probabilities
from .._counts.table import (
    Table,
    dense_counts,
    distinct,
    is_continuous,
    make_table,
    take_rows,
    values_by_node,
)
from .._encoding.columns import Column
from .._inference.conditioning import condition
from .._inference.gaussian_rows import GaussianRows
from .._jit import Array
from .._limits import check_table
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Conditional
from .._nodes.least_squares import Scales, cell_floors, fit_likelihood, regress
from .._nodes.linear_gaussian import regression_shape
from .._search.progress import Progress
from .em import LEAST_START, Estimate, Fitted, Likelihood, row_per_draw
from .latent import clustered, restarted_from_clusters
from .priors import Prior
from .table_likelihood import TableLikelihood, draw_gaps

_MOST_CASES = 2**18  # in one pass,
_CASES_PER_ROW = 32  # and so many more for each row
_LEAST_PROBABILITY = 1e-10  # A case that is less likely than this, given its row, is not tallied.


class Tally(NamedTuple):
    """What the rows say of each family."""

    counts: list[Array]  # by node; a continuous one's are of the rows that hold it, by cell
    products: dict[int, Array]  # by continuous node


def too_costly(rows: GaussianRows) -> Array:
    """A mask of the rows with the most cases, without which one pass can list the rest."""
    costs = rows.count_cases(rows.active())
    order = np.argsort(costs, kind="stable")
    costly = np.empty(len(costs), bool)
    costly[order] = np.cumsum(costs[order]) > _MOST_CASES + _CASES_PER_ROW * len(costs)
    return costly


class GaussianLikelihood(Likelihood):
    """Its parameters are a network of standardised values, and its statistics a `Tally`."""

    def __init__(
        self,
        columns: Sequence[Column],
        parents: Sequence[Sequence[int]],
        table: Table,
        prior: float,
        progress: Progress,
    ) -> None:
        table = distinct(table) if table.has_gaps.any() else table
        self.table = table
        self.prior = prior
        self.progress = progress
        continuous = is_continuous(table)
        values = values_by_node(table)
        self.scales = Scales.of(values, table.weights)
        self._values = self.scales.standardised(values)
        self._log_units = float((~np.isnan(values) @ table.weights) @ np.log(self.scales.spreads))
        blanks = []
        for node, above in enumerate(parents):
            shape = regression_shape(columns, above) if continuous[node] else [1]
            check_table(columns[node].name, [*shape, shape[-1]])
            blanks.append(np.ones(shape))
        self._blank = CodedNetwork.of(columns, parents, blanks)
        self._has_gap = (table.codes >= table.n_states[:, None]).any(axis=0)
        self.n_rows = float(table.weights.sum())
        self.share_skipped = 0.0
        self._known = self._tally(table.codes, self._values, table.weights)

    def first_guess(self) -> CodedNetwork:
        return self._network(self._known, self.prior or 0.1)

    def start_from(self, given: Mapping[int, Conditional]) -> CodedNetwork:
        tables = list(self.first_guess().tables)
        for node, conditional in given.items():
            table = conditional.as_table()
            if node not in self._blank.regressions:
                tables[node] = probabilities(np.maximum(table, LEAST_START), 0.0)
                continue
            family = [*self._blank.regressions[node].regressors, node]
            fits = self.scales.inverse().in_units(table.reshape(-1, table.shape[-1]), family)
            fits[:, -1] = np.maximum(fits[:, -1], math.sqrt(self.scales.floors[node]))
            tables[node] = fits.reshape(table.shape)
        return CodedNetwork.of(self._blank.columns, self._blank.parents, tables)

    def maximise(self, estimate: Estimate) -> CodedNetwork:
        return self._network(estimate.statistics, self.prior)

    def search_latent(
        self, latent: Sequence[int], search: str, rng: np.random.Generator
    ) -> Estimate:
        def start() -> CodedNetwork:
            codes = clustered(self.table, self._values, self._blank.parents, latent, rng)
            tally = self._tally(codes, self._values, self.table.weights)
            return self._network(tally, self.prior or 0.1)

        return restarted_from_clusters(self, start, search)

    def fitted(self, estimate: Estimate | None) -> Fitted:
        tally = self._known if estimate is None else estimate.statistics
        conditionals: dict[int, Conditional] = {}
        for node, blank in sorted(self._blank.regressions.items()):
            fits = self.scales.in_units(self._regress(tally, node), [*blank.regressors, node])
            conditionals[node] = replace(blank, table=fits.reshape(blank.table.shape))
        counts = {
            node: tally.counts[node]
            for node in range(len(tally.counts))
            if node not in conditionals
        }
        return Fitted(counts, conditionals)

    def fill_in(self, estimate: Estimate, rng: np.random.Generator) -> Table:
        """A row that costs too much is left out."""
        network = self.maximise(estimate)
        table = row_per_draw(self.table)
        values = self.scales.standardised(values_by_node(table))
        rows = GaussianRows(network, table.codes, values)
        switched = table._replace(codes=_draw_switches(rows, rng, self.progress))
        # The other discrete gaps touch no known number, so the discrete nodes alone settle them.
        parents = network.skeleton.parents
        codes = draw_gaps(switched, parents, network.factors.values, rng, self.progress).codes
        values = _draw_numbers(network, codes, values, rng, self.progress)
        values = self.scales.inverse().standardised(values)
        numbers = table.numbers._replace(values=values[is_continuous(table)])
        table = table._replace(codes=codes, numbers=numbers)
        kept = np.flatnonzero((codes < table.n_states[:, None]).all(axis=0) & ~too_costly(rows))
        table = take_rows(table, kept, table.weights[kept])
        return make_table(table.codes, table.n_states, table.weights)._replace(
            numbers=table.numbers
        )

    def expect(self, network: CodedNetwork) -> Estimate:
        too_late = Estimate(network, -math.inf, self._known)
        rows = GaussianRows(network, *self._gappy)
        weights = self.table.weights[self._has_gap]
        active = rows.active()
        kept = []
        objective = self._complete_objective(network)
        for cases in rows.cases(active, np.arange(len(weights))):
            if not self.progress.in_time():
                return too_late
            totals = logsumexp(cases.logs, axis=1)
            objective += float(weights[cases.rows] @ totals)
            posterior = np.exp(cases.logs - totals[:, None]).ravel()
            likely = np.flatnonzero(posterior > _LEAST_PROBABILITY)
            origins = cases.rows[likely // cases.logs.shape[1]]
            kept.append((cases.codes[:, likely], origins, weights[origins] * posterior[likely]))
        codes, places, shares = (np.concatenate(parts, axis=-1) for parts in zip(*kept))
        order = np.argsort((active & np.isnan(rows.values)).sum(axis=0)[places], kind="stable")
        codes = codes.take(order, axis=1)
        places = places[order]
        shares = shares[order]

        expected = self._expected_counts(network, codes, shares)
        counts = [known + more for known, more in zip(self._complete.counts, expected)]
        products = {node: known.copy() for node, known in self._complete.products.items()}
        for part in condition(network.regressions, codes, rows.values, active, places):
            if not self.progress.in_time():
                break
            origins = places[part.cases]
            means = np.nan_to_num(part.means)
            for node, regression in network.regressions.items():
                family = [*regression.regressors, node]
                cells = regression.cells(codes[:, part.cases])
                terms = np.column_stack([np.ones(len(origins)), means[family].T])
                moments = terms[:, :, None] * terms[:, None, :]
                roots = part.roots_of(family)
                moments[:, 1:, 1:] += roots @ roots.mT
                sizes = len(products[node]), len(origins)
                where = cells, np.arange(len(origins))
                by_cell = coo_array(
                    (shares[part.cases] * active[node, origins], where), shape=sizes
                )
                products[node] += (by_cell @ moments.reshape(len(origins), -1)).reshape(
                    products[node].shape
                )
                counts[node] += by_cell @ ~np.isnan(rows.values[node, origins])
        self.progress.n_evaluations += 1
        return (
            Estimate(network, objective, Tally(counts, products))
            if self.progress.in_time()
            else too_late
        )

    def _network(self, tally: Tally, prior: float) -> CodedNetwork:
        tables = [
            self._regress(tally, node).reshape(blank.shape)
            if node in tally.products
            else probabilities(tally.counts[node], prior)
            for node, blank in enumerate(self._blank.tables)
        ]
        return CodedNetwork.of(self._blank.columns, self._blank.parents, tables)

    def _regress(self, tally: Tally, node: int) -> Array:
        return regress(tally.products[node], self._floors[node], tally.counts[node])

    @cached_property
    def _floors(self) -> dict[int, Array]:
        """From the known values: EM's guesses would hide an exact fit, and then close in on it."""
        products = self._known.products
        return {
            node: cell_floors(sums, self.scales.floors[node]) for node, sums in products.items()
        }

    def _tally(self, codes: Array, values: Array, weights: Array) -> Tally:
        table = make_table(codes, self.table.n_states, weights)
        counts = []
        products = {}
        for node, above in enumerate(self._blank.parents):
            regression = self._blank.regressions.get(node)
            if regression is None:
                counts.append(dense_counts(table, [*above, node]))
                continue
            family = [*above, node]
            n_cells = len(regression.fits)
            is_known = (codes[family] < table.n_states[family, None]).all(axis=0)
            cells = np.where(is_known, regression.cells(codes), n_cells)
            products[node] = sum_products(
                values[[*regression.regressors, node]], cells, n_cells, weights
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
        codes = self.table.codes[:, self._has_gap]
        values = self._values[:, self._has_gap]
        costly = too_costly(GaussianRows(self.first_guess(), codes, values))
        if costly.any():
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
        discrete = ~is_continuous(self.table)
        parents = network.skeleton.parents
        table = make_table(codes * discrete[:, None], self.table.n_states, shares)
        if table.has_gaps.any():
            likelihood = TableLikelihood.of(
                distinct(table), parents, Prior(self.prior), self.progress
            )
            estimate = likelihood.expect(network.factors.values)
            self.share_skipped = likelihood.share_skipped
            counts = likelihood.layout.split(estimate.statistics)
        else:
            counts = [dense_counts(table, [*above, node]) for node, above in enumerate(parents)]
        return [family * kept for family, kept in zip(counts, discrete)]


def _draw_switches(rows: GaussianRows, rng: np.random.Generator, progress: Progress) -> Array:
    """The codes, with a draw of the unknown discrete parents on which known numbers bear."""
    codes = rows.codes.copy()
    active = rows.active()
    lacking = np.flatnonzero((rows.count_cases(active) > 1) & ~too_costly(rows))
    for cases in rows.cases(active, lacking):
        if not progress.in_time():
            break
        chosen = (cases.logs + rng.gumbel(size=cases.logs.shape)).argmax(axis=1)
        codes[:, cases.rows] = cases.codes[:, np.arange(len(chosen)) * cases.logs.shape[1] + chosen]
    return codes


def _draw_numbers(
    network: CodedNetwork, codes: Array, values: Array, rng: np.random.Generator, progress: Progress
) -> Array:
    """The values, with a draw of the unknown ones given the codes."""
    active = np.zeros(values.shape, bool)
    active[network.continuous] = True
    filled = values.copy()
    gappy = np.flatnonzero((active & np.isnan(values)).any(axis=0))
    for part in condition(network.regressions, codes[:, gappy], values, active, gappy):
        if not progress.in_time():
            break
        n_cases, _, width = part.roots.shape
        noise = np.einsum("cab,cb->ca", part.roots, rng.standard_normal((n_cases, width)))
        filled[:, gappy[part.cases]] = part.means + noise[np.arange(n_cases), part.slots]
    return filled
