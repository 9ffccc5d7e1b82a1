"""Answers from the weighted cases of `weighting`, for networks that no exact method suits."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._jit import Array
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Conditional, Discrete, Numeric, Random, table_rows, to_cells
from .posterior import Findings, Posterior, RowPosteriors, check_possible
from .table_posterior import TablePosterior
from .weighting import Cases, Sampler

MOST_DRAWS = 2**16  # for one body of evidence
ROW_DRAWS = 2**8  # for each row of a table
_MOST_CELLS = 2**22  # A large network gets fewer draws,
_FEWEST_DRAWS = 2**10  # down to so many.


class SampledPosterior(Posterior):
    """A target that no evidence lies below is not drawn: its distribution is averaged."""

    def __init__(
        self, network: CodedNetwork, findings: Findings, most_draws: int = MOST_DRAWS
    ) -> None:
        super().__init__(network, findings)
        self._cells = to_cells(findings.codes[:, None], findings.values[:, None], network.n_states)
        n_draws = 2 ** int(math.log2(_MOST_CELLS / len(network.columns)))
        self._n_draws = min(max(n_draws, _FEWEST_DRAWS), most_draws)

    def log_evidence(self) -> float:
        return float(self._cases([]).log_totals[0])

    def joint(self, targets: Sequence[int]) -> Array:
        if len(targets) == 1:
            return self._marginal(targets[0], *self._weighted(self.network.parents[targets[0]]))
        cells, shares = self._weighted(targets)
        shape = self.network.n_states[list(targets)].tolist()
        rows = table_rows(cells[list(targets)], shape)
        return np.bincount(rows, shares, math.prod(shape)).reshape(shape)

    def marginals(self) -> list[Array]:
        weighted = self._weighted([parent for above in self.network.parents for parent in above])
        return [self._marginal(node, *weighted) for node in range(len(self.network.columns))]

    def explanations(self, n: int) -> tuple[Array, Array]:
        """Draws cannot rank assignments, so these come from the regressions' tables."""
        if self.network.continuous:
            raise ValueError(
                "The n best assignments need an exact answer, which this network's regressions, "
                "or an interval of a continuous node, rule out. Leave n out, or ask the network "
                "that discretized() gives."
            )
        return TablePosterior(self.network, self.findings).explanations(n)

    def most_probable(self) -> list[Any]:
        """The discrete states with the most weight among the draws, and the means given those."""
        network = self.network
        cells, shares = self._weighted(range(len(network.columns)))
        discrete = [node for node in range(len(cells)) if node not in network.continuous]
        if not network.continuous:  # Draws may all differ, but each one's probability is known.
            return self._climbed(cells[:, self._log_joint(cells).argmax()]).astype(int).tolist()
        keys = np.random.default_rng(0).random(len(discrete)) @ cells[discrete]
        _, groups = np.unique(keys, return_inverse=True)
        chosen = groups == np.bincount(groups, shares).argmax()
        best = np.average(cells[:, chosen], axis=1, weights=shares[chosen])
        best = np.where(np.isnan(self._cells[:, 0]), best, self._cells[:, 0])
        return [
            round(cell) if node in discrete else cell for node, cell in enumerate(best.tolist())
        ]

    def sample(self, rng: Random, n_rows: int) -> Array:
        """Systematic resampling, which repeats a draw only if it outweighs one row."""
        cells = np.full((len(self._cells), n_rows), np.nan)
        if n_rows:
            n_draws = max(self._n_draws, 2 ** math.ceil(math.log2(n_rows)))
            pool, shares = self._weighted([], n_draws, rng)
            order = rng.permutation(len(shares))
            marks = (
                rng.random(n_rows)
                if self.error == 0
                else (rng.permutation(n_rows) + rng.random()) / n_rows
            )
            chosen = np.searchsorted(shares[order].cumsum(), marks * (1 - 1e-12))
            cells = pool[:, order[chosen]]
        rest = [node for node in self.network.order if np.isnan(cells[node]).all()]
        self.network.draw(rng, cells, rest)
        return cells

    def _cases(self, asked: Sequence[int], n_draws: int = 0, rng: Random | None = None) -> Cases:
        findings = self.findings
        sampler = Sampler(
            self.network, n_draws or self._n_draws, findings.likelihoods, findings.ranges, rng
        )
        is_asked = np.isin(np.arange(len(self._cells)), asked)[:, None]
        (cases,) = sampler.cases(self._cells, sampler.needed(self._cells, is_asked))
        self.error = max(self.error, cases.error)
        return cases

    def _weighted(
        self, asked: Sequence[int], n_draws: int = 0, rng: Random | None = None
    ) -> tuple[Array, Array]:
        """Cells of shape (n_nodes, n_cases), and their shares of the posterior."""
        cases = self._cases(asked, n_draws, rng)
        if cases.log_totals[0] == -math.inf and not cases.is_exact:
            raise ValueError(
                f"The evidence is impossible, or too rare to sample: none of {cases.logs.size:,} "
                "draws agrees with it."
            )
        check_possible(cases.log_totals[0])
        shares = cases.shares[0]
        return cases.cells[:, 0, shares > 0], shares[shares > 0]

    def _marginal(self, node: int, cells: Array, shares: Array) -> Array:
        conditional = self.network.conditionals[node]
        inputs = cells[conditional.parents]
        is_drawn = not np.isnan(cells[node, 0])
        if isinstance(conditional, Discrete):
            if is_drawn:
                return np.bincount(cells[node].astype(np.intp), shares, self.network.n_states[node])
            return conditional.probabilities(inputs) @ shares
        if node not in self.unknown:
            return np.array([cells[node, 0], 0.0])
        means, variances = (cells[node], 0.0) if is_drawn else _moments(conditional, inputs)
        mean = shares @ means
        return np.array([mean, math.sqrt(shares @ (variances + (means - mean) ** 2))])

    def _log_joint(self, cells: Array) -> Array:
        sampler = Sampler(self.network, 1, self.findings.likelihoods)
        batches = sampler.cases(cells, np.ones(cells.shape, bool))
        return np.concatenate([cases.logs[:, 0] for cases in batches])

    def _climbed(self, cells: Array) -> Array:
        """Change one unknown node at a time, for as long as that is likelier."""
        changes = [
            (node, state) for node in self.unknown for state in range(self.network.n_states[node])
        ]
        while changes:
            trials = np.repeat(cells[:, None], 1 + len(changes), axis=1)
            nodes, states = np.transpose(changes)
            trials[nodes, 1 + np.arange(len(changes))] = states
            logs = self._log_joint(trials)
            if logs.max() <= logs[0] + 1e-9:
                break
            cells = trials[:, logs.argmax()]
        return cells


class SampledRows(RowPosteriors):
    def __init__(self, network: CodedNetwork, codes: Array, values: Array) -> None:
        super().__init__(network, codes, values)
        self._cells = to_cells(codes, values, network.n_states)
        self._sampler = Sampler(network, ROW_DRAWS)

    def log_likelihood(self) -> Array:
        return self._log_totals(self._cells)

    def log_joint(self, target: int, rows: Array) -> Array:
        """Every state gets the same draws, so that their errors mostly cancel."""
        cells = self._cells[:, rows]
        logs = np.empty((len(rows), self.network.n_states[target]))
        errors = np.empty(logs.shape)
        for state in range(logs.shape[1]):
            cells[target] = state
            for cases in self._sampler.cases(cells, self._sampler.needed(cells)):
                logs[cases.rows, state] = cases.log_totals
                errors[cases.rows, state] = np.linalg.norm(cases.shares, axis=1) * (
                    not cases.is_exact
                )
        # The error of a state that is far less likely than the others hardly matters.
        relative = np.exp(logs - np.nan_to_num(logs.max(axis=1, keepdims=True), neginf=0))
        self.error = max(self.error, float((errors * relative).max(initial=0)))
        return logs

    def means(self, wanted: Array) -> Array:
        result = self.values.copy()
        rows = np.flatnonzero(wanted.any(axis=0))
        nodes = np.flatnonzero(wanted.any(axis=1)).tolist()
        cells = self._cells[:, rows]
        asked = np.zeros(cells.shape, bool)
        for node in nodes:
            asked[self.network.parents[node]] |= wanted[node, rows]
        for cases in self._sampler.cases(cells, self._sampler.needed(cells, asked)):
            self.error = max(self.error, cases.error)
            shares = cases.shares
            for node in nodes:
                conditional = self.network.conditionals[node]
                chosen = wanted[node, rows[cases.rows]]
                means = cases.cells[node, chosen]
                not_drawn = np.isnan(means)
                inputs = cases.cells[conditional.parents][:, chosen][:, not_drawn]
                means[not_drawn] = _moments(conditional, inputs)[0] if not_drawn.any() else 0
                found = (means * shares[chosen]).sum(axis=1)
                result[node, rows[cases.rows[chosen]]] = np.where(
                    shares[chosen].any(axis=1), found, np.nan
                )
        return result

    def _log_totals(self, cells: Array) -> Array:
        logs = np.empty(cells.shape[1])
        for cases in self._sampler.cases(cells, self._sampler.needed(cells)):
            logs[cases.rows] = cases.log_totals
            self.error = max(self.error, cases.error)
        return logs


def _moments(conditional: Conditional, inputs: Array) -> tuple[Array, Array]:
    assert isinstance(conditional, Numeric)
    return conditional.moments(inputs)
