"""What follows from one row of evidence, in a network with continuous nodes.

Unknown continuous nodes tie families into *pieces*. Integrating a piece leaves a likelihood for
each combination of its unknown switches, which the discrete part takes as soft evidence. A piece
with too many combinations weighs a sample of the discrete part instead.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import logsumexp, softmax

from .._encoding.matching import listing
from .._inference.elimination import TooLargeError, log_joint
from .._jit import Array
from .coded import CodedNetwork
from .linear import condition, draw_numbers, log_densities, with_ancestors, with_fixed
from .posteriors import Posterior, check_possible, with_witnesses

MOST_CASES = 2**16  # that are listed, or else drawn
_FEWEST_CASES = 2**8
_MOST_PRODUCTS = 2**32  # in solving the cases of one piece
_LEAST_LOG = -690.0  # A witness's chance must not round to 0.
_FEW_DRAWS = 30  # The stated error comes from the draws too, so fewer may understate it.
_SAFE_LOG = -650.0  # Evidence that is likelier than this owes nothing to that floor.

Random = np.random.Generator | np.random.RandomState


class _Families(NamedTuple):
    """Some continuous nodes, with the switches of theirs that are unknown."""

    active: Array  # a mask, nodes by one row
    switches: tuple[int, ...]


class MixedPosterior:
    """Like `Posterior`. For a continuous node, its mean and sd stand in for probabilities."""

    def __init__(
        self,
        network: CodedNetwork,
        codes: Array,
        values: Array,
        weights: Mapping[int, Array] | None = None,
        most_cases: int = MOST_CASES,
    ) -> None:
        self.network, self._most_cases = network, most_cases
        self.error = 0.0  # of the answers so far, in standard deviations
        self.unknown = np.flatnonzero(codes >= network.factors.states).tolist()
        self._values, agrees = with_fixed(network.regressions, values[:, None])
        self._prior = Posterior.given(network.skeleton, codes, weights)
        self._log_prior = _log_total(self._prior) if agrees[0] else -math.inf
        self._evidence = self._families(self._above([]))
        if self._log_prior > -math.inf:
            self._absorb(self._pieces(self._evidence.active))
            if not self._is_exact and self._is_affordable(self._evidence):
                self._absorb([self._evidence])

    def log_evidence(self) -> float:
        if self._log_prior == -math.inf:
            return -math.inf
        total = self._log_top + _log_total(self._discrete)
        if self._is_exact or total == -math.inf:
            return total
        logs = self._sample[1]
        self._note(softmax(logs))
        return total + float(logsumexp(logs)) - math.log(len(logs))

    def log_joint(self, targets: Sequence[int]) -> Array:
        """Discrete targets' log-probabilities, but for a constant. None of them is known."""
        self._check_possible()
        if self._is_exact:
            return log_joint(self._discrete.factors, self._discrete.codes[:, None], targets)[0]
        with np.errstate(divide="ignore"):
            return np.log(self.joint(targets).ravel())

    def joint(self, targets: Sequence[int]) -> Array:
        self._check_possible()
        if continuous := [node for node in targets if node in self.network.regressions]:
            if len(targets) > 1:
                raise ValueError(
                    f"{self.network.columns[continuous[0]].name!r} is continuous, so it cannot be "
                    "one of several targets. Query it alone, or use marginals or sample."
                )
            return self.moments(continuous)[continuous[0]]
        if self._is_exact:
            return self._discrete.joint(targets)
        (codes, weights), shape = self._weighted(), self._shape(targets)
        cells = np.ravel_multi_index(codes[list(targets)], shape)
        return np.bincount(cells, weights, math.prod(shape)).reshape(shape)

    def marginals(self) -> list[Array]:
        moments, nodes = self.moments(list(self.network.regressions)), self.network.columns
        found = self._discrete.marginals() if self._is_exact else None
        return [
            moments[node] if node in moments else found[node] if found else self.joint([node])
            for node in range(len(nodes))
        ]

    def moments(self, nodes: Sequence[int]) -> dict[int, Array]:
        """The mean and the sd of each of these continuous nodes."""
        self._check_possible()
        found = {node: np.array([self._values[node, 0], 0.0]) for node in nodes}
        hidden = [node for node in nodes if np.isnan(self._values[node, 0])]
        for piece in self._pieces(self._above(hidden)):
            if not (own := [node for node in hidden if piece.active[node, 0]]):
                continue
            if self._is_exact and self._is_affordable(piece):
                weights = self._discrete.joint(piece.switches).ravel()
                found |= self._mix(own, piece, self._combinations(piece), weights)
            elif self._is_exact and len(own) > 1:  # Each alone has fewer ancestors.
                for node in own:
                    found |= self.moments([node])
            else:
                found |= self._mix(own, piece, *self._weighted(self._room(piece)))
        return found

    def most_probable(self) -> list[Any]:
        """By node, its likeliest code, or its mean given those codes."""
        self._check_possible()
        if not self._is_exact:
            raise TooLargeError
        codes = self._discrete.most_probable()[:, None]
        active = self._above(list(self.network.regressions))
        (found,) = condition(self.network.regressions, codes, self._values, active, _zeros(1))
        pairs = enumerate(zip(codes[:, 0].tolist(), found.means[:, 0].tolist()))
        return [mean if node in self.network.regressions else code for node, (code, mean) in pairs]

    def information(self, target: int) -> Array:
        names = [self.network.columns[node].name for node in sorted(self.network.regressions)]
        raise ValueError(
            f"sensitivity needs discrete nodes, but these are continuous: {listing(names)}. Learn "
            "the network without continuous_features, or compare queries."
        )

    def sample(self, rng: Random, n_rows: int) -> tuple[Array, Array]:
        """Codes and values, nodes by rows."""
        self._check_possible()
        if self._is_exact:
            codes = self._draw_codes(rng, n_rows)
        else:
            pool, logs = self._draw_weighted(rng, max(n_rows, self._room(self._evidence)))
            self._note(weights := softmax(logs))
            codes = pool[:, rng.choice(len(weights), n_rows, p=weights)]
        values = np.repeat(self._values, n_rows, axis=1)
        for piece in self._pieces(self._evidence.active) if n_rows else ():
            self._draw_piece(piece, rng, codes, values)
        draw_numbers(self.network.regressions, rng, codes, values)
        return codes[: len(values)], values

    def _absorb(self, pieces: Sequence[_Families]) -> None:
        """Give the discrete part a witness for each piece that is affordable."""
        self._log_top, self._witnesses, self._is_exact = 0.0, [], True
        for piece in pieces:
            if not self._is_affordable(piece):
                self._is_exact = False
                continue
            logs = self._log_densities(piece, self._combinations(piece))
            if not self._prior.factors.values.all():  # The top must be one that can happen.
                prior = log_joint(self._prior.factors, self._prior.codes[:, None], piece.switches)
                logs[np.isneginf(prior[0])] = -np.inf
            self._log_top += logs.max()
            if piece.switches and logs.max() > -np.inf:
                logs = np.maximum(logs - logs.max(), _LEAST_LOG)
                self._witnesses.append((piece.switches, logs.reshape(self._shape(piece.switches))))
        chances = {switches: np.exp(logs) for switches, logs in self._witnesses}
        witnessed = with_witnesses(self._prior.witnessed, chances)
        codes = np.append(self._prior.codes, np.zeros(len(chances), self._prior.codes.dtype))
        self._discrete = Posterior(witnessed, witnessed, codes)
        if any(logs.min() == _LEAST_LOG for _, logs in self._witnesses):
            self._is_exact &= _log_total(self._discrete) - self._log_prior > _SAFE_LOG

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
        nodes, hidden = np.flatnonzero(active).tolist(), np.isnan(self._values[:, 0])
        ties = [(n, p) for n in nodes for p in self.network.regressions[n].inputs if hidden[p]]
        ends = np.array(ties, dtype=np.int32).reshape(-1, 2).T
        graph = coo_array((np.ones(len(ties)), tuple(ends)), shape=(len(active), len(active)))
        labels = connected_components(graph, directed=False)[1][:, None]
        merged: dict[tuple[int, ...], Array] = {}
        for label in np.unique(labels[nodes]):
            piece = self._families(labels == label)
            merged[piece.switches] = merged.get(piece.switches, False) | piece.active
        return [_Families(mask, switches) for switches, mask in merged.items()]

    def _shape(self, nodes: Sequence[int]) -> list[int]:
        return self.network.factors.states[list(nodes)].tolist()

    def _room(self, piece: _Families) -> int:
        """How many of its cases may be solved."""
        n_hidden = int((piece.active & np.isnan(self._values)).sum())
        products = (int(piece.active.sum()) + 1) * (n_hidden + 1) ** 2
        return min(max(_MOST_PRODUCTS // products, _FEWEST_CASES), self._most_cases)

    def _is_affordable(self, piece: _Families) -> bool:
        return math.prod(self._shape(piece.switches)) <= self._room(piece)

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
        codes, weights = codes[:, weights > 0], weights[weights > 0]
        means, variances = np.empty((2, len(weights), len(nodes)))
        regressions, rows = self.network.regressions, _zeros(len(weights))
        for part in condition(regressions, codes, self._values, piece.active, rows):
            means[part.cases] = part.means[nodes].T
            variances[part.cases] = np.square(part.roots_of(nodes)).sum(axis=2)
        mean = weights @ means
        sd = np.sqrt(weights @ (variances + (means - mean) ** 2))
        return dict(zip(nodes, np.column_stack([mean, sd])))

    def _draw_codes(self, rng: Random, n_rows: int) -> Array:
        codes = np.empty((len(self._discrete.codes), n_rows), dtype=np.uint16)
        self._discrete.sample(rng, codes)
        return codes

    def _draw_weighted(self, rng: Random, n_rows: int) -> tuple[Array, Array]:
        """Codes, with the logs of the weights that make up for what the witnesses leave out."""
        codes = self._draw_codes(rng, n_rows)
        if self._is_exact:
            return codes, np.zeros(n_rows)
        logs = self._log_densities(self._evidence, codes) - self._log_top
        for switches, own in self._witnesses:
            logs -= own[tuple(codes[list(switches)])]
        return codes, logs

    @cached_property
    def _sample(self) -> tuple[Array, Array]:
        return self._draw_weighted(np.random.default_rng(0), self._room(self._evidence))

    def _weighted(self, most: int | None = None) -> tuple[Array, Array]:
        """A fixed sample of codes, and its weights."""
        codes, logs = self._sample
        self._note(weights := softmax(logs[:most]))
        return codes[:, :most], weights

    def _note(self, weights: Array) -> None:
        self.error = max(self.error, float(np.linalg.norm(weights)))

    def _draw_piece(self, piece: _Families, rng: Random, codes: Array, values: Array) -> None:
        """Draw its unknown values, all at once for the rows that have the same switches."""
        hidden = np.flatnonzero(piece.active & np.isnan(self._values)).tolist()
        if not hidden:
            return
        groups = equal_columns(codes[list(piece.switches)])
        cases, rows = codes[:, [group[0] for group in groups]], _zeros(len(groups))
        for part in condition(self.network.regressions, cases, self._values, piece.active, rows):
            means, roots = part.means[hidden].T, part.roots_of(hidden)
            for group, mean, root in zip(groups[part.cases], means, roots):
                noise = rng.standard_normal((len(hidden), len(group)))
                values[np.array(hidden)[:, None], group] = mean[:, None] + root @ noise


def with_combinations(codes: Array, nodes: Sequence[int], shape: Sequence[int]) -> Array:
    """Each row of codes once for each joint state of these nodes, the last varying fastest."""
    cases = np.repeat(codes, n_combinations := math.prod(shape), axis=1)
    cases[list(nodes)] = np.tile(np.indices(shape).reshape(-1, n_combinations), codes.shape[1])
    return cases


def equal_columns(array: Array) -> list[Array]:
    """The positions of the columns, in groups of equal ones."""
    order = np.lexsort(array) if len(array) else np.arange(array.shape[1])
    return np.split(order, 1 + np.flatnonzero(np.diff(array[:, order]).any(axis=0)))


def warn_if_sampled(error: float, stacklevel: int = 3) -> None:
    if error:
        rough = "With so few, the error may be far larger. " * (error**-2 < _FEW_DRAWS)
        warnings.warn(
            "The unknown discrete parents of continuous nodes have too many combinations, so they "
            f"were sampled, to the worth of {error**-2:,.0f} independent draws. The standard error "
            f"is about {error / 2:.2g} for a probability, {error:.2g} sd for a mean and "
            f"{error:.2g} for a log-likelihood. {rough}Values for more discrete nodes would avoid "
            "this.",
            stacklevel=stacklevel,
        )


def _log_total(posterior: Posterior) -> float:
    return float(posterior.witnessed.log_likelihood(posterior.codes[:, None])[0])


def _zeros(n_cases: int) -> Array:
    """Every case belongs to the one row."""
    return np.zeros(n_cases, dtype=np.intp)
