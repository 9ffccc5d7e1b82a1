"""The E and M steps for any kinds of node, on weighted cases (Monte Carlo EM)."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from .._counts.table import Table, cells_of, distinct, is_continuous, make_table, values_by_node
from .._inference.weighting import Sampler
from .._jit import Array
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Conditional, from_cells
from .._nodes.least_squares import Scales
from .._nodes.table import ProbabilityTable
from .._search.progress import Progress
from .em import LEAST_START, Estimate, Fitted, Likelihood, row_per_draw
from .forms import FamilyRows
from .latent import clustered, restarted_from_clusters
from .priors import Prior

_CASES_PER_PASS = 2**16  # shared among the rows with gaps,
_FEWEST_DRAWS = 2**4  # within these limits for each
_MOST_DRAWS = 2**8
_LEAST_SHARE = 1e-4  # A case that is less likely than this, given its row, is not tallied.


class SampledLikelihood(Likelihood):
    """Its parameters are a network, and its statistics each family's weighted rows.

    Every pass uses the same noise, so that the objective is a function of the parameters alone.
    """

    least_gain = 1e-4  # The objective is only an estimate.
    share_skipped = 0.0

    def __init__(self, start: CodedNetwork, table: Table, prior: Prior, progress: Progress) -> None:
        self.table = distinct(table) if table.has_gaps.any() else table
        self.prior = prior
        self.progress = progress
        self.n_rows = float(table.weights.sum())
        self._start = start
        self._known = self._known_rows(self.table)

    @cached_property
    def _cells(self) -> Array:
        return cells_of(self.table)

    @cached_property
    def _n_draws(self) -> int:
        n_with_gaps = np.isnan(self._cells).any(axis=0).sum()
        n_draws = 2 ** int(math.log2(_CASES_PER_PASS / max(n_with_gaps, 1)))
        return min(max(n_draws, _FEWEST_DRAWS), _MOST_DRAWS)

    def first_guess(self) -> CodedNetwork:
        return self._refitted(self._start, self._known, least_count=0.1)

    def start_from(self, given: Mapping[int, Conditional]) -> CodedNetwork:
        nodes = dict(given)
        for node, conditional in given.items():
            if isinstance(conditional, ProbabilityTable):
                nodes[node] = conditional.with_counts(np.maximum(conditional.table, LEAST_START))
        return self.first_guess().with_conditionals(nodes)

    def expect(self, network: CodedNetwork) -> Estimate:
        parts = [[rows] for rows in self._known]
        objective = self._log_prior(network)
        sampler = Sampler(network, self._n_draws, rng=np.random.default_rng(0))
        needed = sampler.needed(self._cells)
        for cases in sampler.cases(self._cells, needed):
            if not self.progress.in_time():
                return Estimate(network, -math.inf, self._known)
            weights = self.table.weights[cases.rows]
            objective += float(weights @ np.maximum(cases.log_totals, -1e100))
            shares = cases.shares
            hidden = np.isnan(self._cells[:, cases.rows])
            for node, parents in enumerate(network.parents):
                family = [*parents, node]
                has_gap = needed[node, cases.rows] & hidden[family].any(axis=0)
                rows, kept = np.nonzero((shares > _LEAST_SHARE) & has_gap[:, None])
                cells = cases.cells[np.array(family)[:, None], rows, kept]
                parts[node].append(
                    FamilyRows(cells[:-1], cells[-1], weights[rows] * shares[rows, kept])
                )
        self.progress.n_evaluations += 1
        return Estimate(network, objective, [_joined(rows) for rows in parts])

    def maximise(self, estimate: Estimate) -> CodedNetwork:
        return self._refitted(estimate.parameters, estimate.statistics)

    def search_latent(
        self, latent: Sequence[int], search: str, rng: np.random.Generator
    ) -> Estimate:
        values = values_by_node(self.table)
        values = Scales.of(values, self.table.weights).standardised(values)

        def start() -> CodedNetwork:
            codes = clustered(self.table, values, self._start.parents, latent, rng)
            rows = self._known_rows(self.table._replace(codes=codes))
            return self._refitted(self._start, rows, least_count=0.1)

        return restarted_from_clusters(self, start, search)

    def fitted(self, estimate: Estimate | None) -> Fitted:
        statistics = self._known if estimate is None else estimate.statistics
        network = self._refitted(
            self._start if estimate is None else estimate.parameters, statistics
        )
        fitted = Fitted({}, {})
        for node, (conditional, rows) in enumerate(zip(network.conditionals, statistics)):
            if isinstance(conditional, ProbabilityTable):
                fitted.counts[node] = conditional.counts(*rows)
            else:
                fitted.conditionals[node] = conditional.final_fit(*self._with_prior(node, rows))
        return fitted

    def fill_in(self, estimate: Estimate, rng: np.random.Generator) -> Table:
        table = row_per_draw(self.table)
        cells = cells_of(table)
        network = estimate.parameters
        sampler = Sampler(network, self._n_draws, rng=rng)
        gappy = np.flatnonzero(np.isnan(cells).any(axis=0))
        for cases in sampler.cases(cells[:, gappy], sampler.needed(cells[:, gappy])):
            self.progress.in_time()  # It hears an interruption.
            chosen = (cases.logs + rng.gumbel(size=cases.logs.shape)).argmax(axis=1)
            cells[:, gappy[cases.rows]] = cases.cells[:, np.arange(len(chosen)), chosen]
        for node in network.order:  # Those with no known descendant are left.
            rows = np.flatnonzero(np.isnan(cells[node]))
            conditional = network.conditionals[node]
            inputs = cells[conditional.parents][:, rows]
            cells[node, rows] = conditional.draw(inputs, conditional.draw_noise(rng, len(rows)))
        codes, values = from_cells(cells, table.n_states, network.continuous)
        filled = make_table(codes.astype(table.codes.dtype), table.n_states, table.weights)
        if table.numbers is None:
            return filled
        return filled._replace(numbers=table.numbers._replace(values=values[is_continuous(table)]))

    def _known_rows(self, table: Table) -> list[FamilyRows]:
        families = ([*parents, node] for node, parents in enumerate(self._start.parents))
        return [FamilyRows.of_table(table, self._start.columns, family) for family in families]

    def _refitted(
        self, network: CodedNetwork, statistics: Sequence[FamilyRows], least_count: float = 0.0
    ) -> CodedNetwork:
        nodes: dict[int, Conditional] = {}
        for node, (conditional, rows) in enumerate(zip(network.conditionals, statistics)):
            if isinstance(conditional, ProbabilityTable):
                prior = self.prior.counts_of(node)
                nodes[node] = conditional.with_counts(
                    conditional.counts(*rows) + np.where(prior, prior, least_count)
                )
                continue
            rows = self._with_prior(node, rows)
            if len(rows.weights):
                nodes[node] = conditional.refit(*rows)
        return network.with_conditionals(nodes)

    def _with_prior(self, node: int, rows: FamilyRows) -> FamilyRows:
        return _joined([rows, self.prior.rows[node]]) if node in self.prior.rows else rows

    def _log_prior(self, network: CodedNetwork) -> float:
        total = 0.0
        for node, conditional in enumerate(network.conditionals):
            if isinstance(conditional, ProbabilityTable):
                total += xlogy(self.prior.counts_of(node), conditional.table).sum()
            elif node in self.prior.rows:
                inputs, outcomes, weights = self.prior.rows[node]
                total += weights @ conditional.log_density(inputs, outcomes)
        return float(total)


def _joined(parts: Sequence[FamilyRows]) -> FamilyRows:
    return FamilyRows(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts)))
