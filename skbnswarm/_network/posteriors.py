"""What follows from one row of evidence, by positions and codes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import rel_entr, softmax

from .._encoding.columns import Categories
from .._inference.elimination import Factors, draw_ancestors, log_joint, most_probable_codes
from .._inference.propagation import node_posteriors
from .._jit import Array
from .coded import CodedNetwork
from .sampling import sample_codes
from .separation import connected_nodes


@dataclass(frozen=True)
class Posterior:
    """A network given evidence."""

    network: CodedNetwork
    witnessed: CodedNetwork  # the same, and then a witness for each node with soft evidence
    codes: Array  # for all of those

    error: ClassVar[float] = 0.0  # Nothing is sampled.

    @classmethod
    def given(
        cls, network: CodedNetwork, codes: Array, weights: Mapping[int, Array] | None = None
    ) -> "Posterior":
        if not weights:
            return cls(network, network, codes)
        seen = np.zeros(len(weights), codes.dtype)
        witnessed = with_witnesses(network, {(node,): own for node, own in weights.items()})
        return cls(network, witnessed, np.append(codes, seen))

    @property
    def factors(self) -> Factors:
        return self.witnessed.factors

    def is_known(self, node: int) -> bool:
        return bool(self.codes[node] < self.factors.states[node])

    @property
    def unknown(self) -> list[int]:
        return np.flatnonzero(self.codes >= self.factors.states).tolist()

    def joint(self, targets: Sequence[int]) -> Array:
        """The targets' probabilities, with one axis for each."""
        sizes = self.factors.states[list(targets)]
        logs = log_joint(self.factors, self.codes[:, None], targets).reshape(sizes)
        for axis, (target, size) in enumerate(zip(targets, sizes)):
            if self.is_known(target):
                np.moveaxis(logs, axis, 0)[np.arange(size) != self.codes[target]] = -np.inf
        check_possible(logs.max())
        return softmax(logs)

    def marginals(self) -> list[Array]:
        """Every node's probabilities."""
        nodes = range(len(self.network.columns))
        found = node_posteriors(self.witnessed.parents, self.witnessed.tables, self.codes)
        if found is None:  # Too large for one pass; but each node alone needs only its ancestors.
            return [self.joint([node]) for node in nodes]
        check_possible(found[0])
        return [found[1][node] for node in nodes]

    def information(self, target: int) -> Array:
        """Each node's mutual information with the target, in nats; 0 for the target itself."""
        self.joint([target])  # It refuses impossible evidence, even if no node is connected.
        result = np.zeros(len(self.network.columns))
        known = set(range(len(result))) - set(self.unknown)
        for node in connected_nodes(self.network.parents, {target}, known) - {target}:
            joint = self.joint([target, node])
            result[node] = rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum()
        return result.clip(min=0)

    def most_probable(self) -> Array:
        best, log_probability = most_probable_codes(self.factors, self.codes)
        check_possible(log_probability)
        return best

    def sample(self, rng: np.random.Generator | np.random.RandomState, out: Array) -> None:
        """Fill ``out``, nodes by rows. Below the evidence, the tables themselves are posteriors."""
        drawn: list[int] = []
        if (self.codes < self.factors.states).any():
            check_possible(log_joint(self.factors, self.codes[:, None], [])[0, 0])
            drawn = draw_ancestors(self.factors, self.codes, rng, out)
        sample_codes(self.network.parents, self.network.tables, rng, out, set(drawn))


def with_witnesses(network: CodedNetwork, weights: Mapping[tuple[int, ...], Array]) -> CodedNetwork:
    """The network, and a new child of each group of nodes, whose state 0 applies their weights."""
    chances = [own / own.max() for own in weights.values()]
    return CodedNetwork(
        [*network.columns, *[Categories("witness", ("seen", "not seen"))] * len(weights)],
        [*network.parents, *map(list, weights)],
        [*network.tables, *(np.stack([own, 1 - own], axis=-1) for own in chances)],
    )


def check_possible(log_probability: float, where: str = "") -> None:
    if log_probability == -np.inf:
        raise ValueError(f"The evidence{where} is impossible: the network gives it probability 0.")
