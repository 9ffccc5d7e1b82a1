"""What follows from one row of evidence, in a network with continuous nodes.

Unknown continuous nodes tie families into *pieces*. Integrating a piece leaves a likelihood for
each combination of its unknown switches, which the discrete part takes as soft evidence. A piece
with too many combinations weighs a sample of the discrete part instead.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import logsumexp, softmax

from .._jit import Array
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Random
from .conditioning import condition, log_densities, with_ancestors, with_fixed
from .elimination import TooLargeError
from .posterior import Findings, Posterior, check_possible
from .table_posterior import TablePosterior, with_virtual_evidence

MOST_CASES = 2**16  # that are listed, or else drawn
_FEWEST_CASES = 2**8
_MOST_PRODUCTS = 2**32  # in solving the cases of one piece
_LEAST_LOG = -690.0  # Clip the likelihood of virtual evidence, so that its log is finite.
_SAFE_LOG = -650.0  # Evidence that is likelier than this owes nothing to that floor.
_ROUNDING = 1e-6  # nats


class _Families(NamedTuple):
    """Some continuous nodes, with the switches of theirs that are unknown."""

    active: Array  # a mask, nodes by one row
    switches: tuple[int, ...]


class GaussianPosterior(Posterior):
    def __init__(
        self, network: CodedNetwork, findings: Findings, most_cases: int = MOST_CASES
    ) -> None:
        super().__init__(network, findings)
        self._most_cases = most_cases
        self._values, agrees = with_fixed(network.regressions, findings.values[:, None])
        self._prior = TablePosterior(network.skeleton, findings)
        self._log_prior = self._prior.log_evidence() if agrees[0] else -math.inf
        self._evidence = self._families(self._above([]))
        if self._log_prior > -math.inf:
            self._absorb(self._pieces(self._evidence.active))
            if not self._is_exact and self._is_affordable(self._evidence):
                self._absorb([self._evidence])

    def log_evidence(self) -> float:
        if self._log_prior == -math.inf:
            return -math.inf
        total = self._log_top + self._discrete.log_evidence()
        if self._is_exact or total == -math.inf:
            return total
        logs = self._sample[1]
        self._note(softmax(logs))
        return total + float(logsumexp(logs)) - math.log(len(logs))

    def log_joint(self, targets: Sequence[int]) -> Array:
        """Discrete targets' log-probabilities, but for a constant. None of them is known."""
        self._check_possible()
        if self._is_exact:
            return self._discrete.log_joint(targets)
        with np.errstate(divide="ignore"):
            return np.log(self.joint(targets).ravel())

    def joint(self, targets: Sequence[int]) -> Array:
        self._check_possible()
        if targets[0] in self.network.regressions:
            return self.moments(targets)[targets[0]]
        if self._is_exact:
            return self._discrete.joint(targets)
        codes, weights = self._weighted()
        shape = self._shape(targets)
        cells = np.ravel_multi_index(codes[list(targets)], shape)
        return np.bincount(cells, weights, math.prod(shape)).reshape(shape)

    def marginals(self) -> list[Array]:
        moments = self.moments(list(self.network.regressions))
        found = self._discrete.marginals() if self._is_exact else None
        return [
            moments[node] if node in moments else found[node] if found else self.joint([node])
            for node in range(len(self.network.columns))
        ]

    def moments(self, nodes: Sequence[int]) -> dict[int, Array]:
        """The mean and the sd of each of these continuous nodes."""
        self._check_possible()
        found = {node: np.array([self._values[node, 0], 0.0]) for node in nodes}
        hidden = [node for node in nodes if np.isnan(self._values[node, 0])]
        for piece in self._pieces(self._above(hidden)):
            asked = [node for node in hidden if piece.active[node, 0]]
            if not asked:
                continue
            if self._is_exact and self._is_affordable(piece):
                weights = self._discrete.joint(piece.switches).ravel()
                found |= self._mix(asked, piece, self._combinations(piece), weights)
            elif self._is_exact and len(asked) > 1:  # Each alone has fewer ancestors.
                for node in asked:
                    found |= self.moments([node])
            else:
                found |= self._mix(asked, piece, *self._weighted(self._most_solved(piece)))
        return found

    def explanations(self, n: int) -> tuple[Array, Array]:
        self._check_possible()
        if not self._is_exact:
            raise TooLargeError
        n_listed = n
        while True:
            listed, bounds = self._discrete.explanations(n_listed)
            logs = bounds + self._unabsorbed(listed.T)
            best = np.argsort(-logs, kind="stable")[:n]
            # Clipped likelihoods are too high, so an assignment that is not listed may be better.
            if len(listed) < n_listed or logs[best[-1]] >= bounds[-1] - _ROUNDING:
                break
            n_listed *= 2
        cells = listed[best, : len(self._values)].astype(float)
        codes = listed[best].T
        nodes = self.network.continuous
        rows = _zeros(len(best))
        for part in condition(
            self.network.regressions, codes, self._values, self._above(nodes), rows
        ):
            cells[part.cases, nodes] = part.means[nodes].T
        return cells, logs[best] + self._log_top

    def sample(self, rng: Random, n_rows: int) -> Array:
        self._check_possible()
        if self._is_exact:
            codes = self._discrete.sample(rng, n_rows)
        else:
            pool, logs = self._draw_weighted(rng, max(n_rows, self._most_solved(self._evidence)))
            weights = softmax(logs)
            self._note(weights)
            codes = pool[:, rng.choice(len(weights), n_rows, p=weights)]
        values = np.repeat(self._values, n_rows, axis=1)
        for piece in self._pieces(self._evidence.active) if n_rows else ():
            self._draw_piece(piece, rng, codes, values)
        regressions = self.network.regressions
        cells = np.where(np.isnan(values), codes[: len(values)], values)
        self.network.draw(
            rng, cells, [node for node in regressions if np.isnan(values[node]).all()]
        )
        return cells

    def _absorb(self, pieces: Sequence[_Families]) -> None:
        """Give the discrete part virtual evidence for each piece that is affordable."""
        self._log_top = 0.0
        self._virtual = []
        self._is_exact = True
        for piece in pieces:
            if not self._is_affordable(piece):
                self._is_exact = False
                continue
            logs = self._log_densities(piece, self._combinations(piece))
            if not self._prior.factors.values.all():  # The top must be one that can happen.
                logs[np.isneginf(self._prior.log_joint(piece.switches))] = -np.inf
            self._log_top += logs.max()
            if piece.switches and logs.max() > -np.inf:
                logs = np.maximum(logs - logs.max(), _LEAST_LOG)
                self._virtual.append((piece.switches, logs.reshape(self._shape(piece.switches))))
        likelihoods = {switches: np.exp(logs) for switches, logs in self._virtual}
        extended = with_virtual_evidence(self._prior.extended, likelihoods)
        codes = np.append(self._prior.codes, np.zeros(len(likelihoods), self._prior.codes.dtype))
        self._discrete = TablePosterior(extended, Findings(codes, np.empty(0)))
        if any(logs.min() == _LEAST_LOG for _, logs in self._virtual):
            self._is_exact &= self._discrete.log_evidence() - self._log_prior > _SAFE_LOG

    def _check_possible(self) -> None:
        check_possible(self._log_prior)
        check_possible(self._log_top)

    def _above(self, nodes: list[int]) -> Array:
        """A mask of these continuous nodes, the known ones, and their continuous ancestors."""
        chosen = ~np.isnan(self._values)
        chosen[nodes] = True
        return with_ancestors(self.network.regressions, chosen)

    def _families(self, active: Array) -> _Families:
        regressions = self.network.regressions
        switches = {s for n in np.flatnonzero(active).tolist() for s in regressions[n].switches}
        return _Families(active, tuple(sorted(s for s in switches if not self._prior.is_known(s))))

    def _pieces(self, active: Array) -> list[_Families]:
        """The active nodes in groups that share no unknown value, and differ in their switches."""
        nodes = np.flatnonzero(active).tolist()
        hidden = np.isnan(self._values[:, 0])
        ties = [(n, p) for n in nodes for p in self.network.regressions[n].regressors if hidden[p]]
        ends = np.array(ties, dtype=np.int32).reshape(-1, 2).T
        graph = coo_array((np.ones(len(ties)), tuple(ends)), shape=(len(active), len(active)))
        labels = connected_components(graph, directed=False)[1][:, None]
        merged: dict[tuple[int, ...], Array] = {}
        for label in np.unique(labels[nodes]):
            piece = self._families(labels == label)
            merged[piece.switches] = merged.get(piece.switches, False) | piece.active
        return [_Families(mask, switches) for switches, mask in merged.items()]

    def _shape(self, nodes: Sequence[int]) -> list[int]:
        return self.network.n_states[list(nodes)].tolist()

    def _most_solved(self, piece: _Families) -> int:
        """How many of its cases may be solved."""
        n_hidden = int((piece.active & np.isnan(self._values)).sum())
        products = (int(piece.active.sum()) + 1) * (n_hidden + 1) ** 2
        return min(max(_MOST_PRODUCTS // products, _FEWEST_CASES), self._most_cases)

    def _is_affordable(self, piece: _Families) -> bool:
        return math.prod(self._shape(piece.switches)) <= self._most_solved(piece)

    def _combinations(self, piece: _Families) -> Array:
        codes = self._prior.codes[: len(self._values), None]
        return with_combinations(codes, piece.switches, self._shape(piece.switches))

    def _log_densities(self, piece: _Families, codes: Array) -> Array:
        rows = _zeros(codes.shape[1])
        return log_densities(self.network.regressions, codes, self._values, piece.active, rows)

    def _mix(
        self, nodes: list[int], piece: _Families, codes: Array, weights: Array
    ) -> dict[int, Array]:
        """The moments of a mixture with one Gaussian for each case."""
        codes = codes[:, weights > 0]
        weights = weights[weights > 0]
        means, variances = np.empty((2, len(weights), len(nodes)))
        regressions = self.network.regressions
        rows = _zeros(len(weights))
        for part in condition(regressions, codes, self._values, piece.active, rows):
            means[part.cases] = part.means[nodes].T
            variances[part.cases] = np.square(part.roots_of(nodes)).sum(axis=2)
        mean = weights @ means
        sd = np.sqrt(weights @ (variances + (means - mean) ** 2))
        return dict(zip(nodes, np.column_stack([mean, sd])))

    def _draw_weighted(self, rng: Random, n_rows: int) -> tuple[Array, Array]:
        """Codes, with the logs of the weights that make up for what virtual evidence leaves out."""
        codes = self._discrete.sample(rng, n_rows)
        if self._is_exact:
            return codes, np.zeros(n_rows)
        return codes, self._unabsorbed(codes)

    def _unabsorbed(self, codes: Array) -> Array:
        """By case, the part of the evidence's log-density that virtual evidence leaves out."""
        logs = self._log_densities(self._evidence, codes) - self._log_top
        for switches, absorbed in self._virtual:
            logs -= absorbed[tuple(codes[list(switches)])]
        return logs

    @cached_property
    def _sample(self) -> tuple[Array, Array]:
        return self._draw_weighted(np.random.default_rng(0), self._most_solved(self._evidence))

    def _weighted(self, most: int | None = None) -> tuple[Array, Array]:
        """A fixed sample of codes, and its weights."""
        codes, logs = self._sample
        weights = softmax(logs[:most])
        self._note(weights)
        return codes[:, :most], weights

    def _note(self, weights: Array) -> None:
        self.error = max(self.error, float(np.linalg.norm(weights)))

    def _draw_piece(self, piece: _Families, rng: Random, codes: Array, values: Array) -> None:
        """Draw its unknown values, all at once for the rows that have the same switches."""
        hidden = np.flatnonzero(piece.active & np.isnan(self._values)).tolist()
        if not hidden:
            return
        groups = equal_columns(codes[list(piece.switches)])
        cases = codes[:, [group[0] for group in groups]]
        rows = _zeros(len(groups))
        for part in condition(self.network.regressions, cases, self._values, piece.active, rows):
            means = part.means[hidden].T
            roots = part.roots_of(hidden)
            for group, mean, root in zip(groups[part.cases], means, roots):
                noise = rng.standard_normal((len(hidden), len(group)))
                values[np.array(hidden)[:, None], group] = mean[:, None] + root @ noise


def with_combinations(codes: Array, nodes: Sequence[int], shape: Sequence[int]) -> Array:
    """Each row of codes once for each joint state of these nodes, the last varying fastest."""
    n_combinations = math.prod(shape)
    cases = np.repeat(codes, n_combinations, axis=1)
    cases[list(nodes)] = np.tile(np.indices(shape).reshape(-1, n_combinations), codes.shape[1])
    return cases


def equal_columns(array: Array) -> list[Array]:
    """The positions of the columns, in groups of equal ones."""
    order = np.lexsort(array) if len(array) else np.arange(array.shape[1])
    return np.split(order, 1 + np.flatnonzero(np.diff(array[:, order]).any(axis=0)))


def _zeros(n_cases: int) -> Array:
    """Every case belongs to the one row."""
    return np.zeros(n_cases, dtype=np.intp)
