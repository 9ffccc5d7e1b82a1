"""Exact answers from a network of tables, by variable elimination."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._encoding.columns import Categories
from .._encoding.frames import empty_codes
from .._jit import Array
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Random
from .._nodes.table import ProbabilityTable
from .elimination import draw_ancestors, log_joint, most_probable_codes
from .posterior import Findings, Posterior, RowPosteriors, check_possible
from .propagation import node_posteriors


class TablePosterior(Posterior):
    """Virtual evidence becomes known children, which `extended` has after the network's nodes."""

    def __init__(self, network: CodedNetwork, findings: Findings) -> None:
        super().__init__(network, findings)
        likelihoods = {(node,): weights for node, weights in findings.likelihoods.items()}
        self.extended = with_virtual_evidence(network, likelihoods)
        self.factors = self.extended.factors
        self.codes = np.append(findings.codes, np.zeros(len(likelihoods), findings.codes.dtype))

    def is_known(self, node: int) -> bool:
        return bool(self.codes[node] < self.extended.n_states[node])

    def log_evidence(self) -> float:
        return float(self.log_joint([])[0])

    def log_joint(self, targets: Sequence[int]) -> Array:
        """For each joint state of the targets, whose own codes are ignored."""
        return log_joint(self.factors, self.codes[:, None], targets)[0]

    def joint(self, targets: Sequence[int]) -> Array:
        sizes = self.extended.n_states[list(targets)]
        logs = self.log_joint(targets).reshape(sizes)
        for axis, (target, size) in enumerate(zip(targets, sizes)):
            if self.is_known(target):
                np.moveaxis(logs, axis, 0)[np.arange(size) != self.codes[target]] = -np.inf
        highest = logs.max()
        check_possible(highest)
        odds = np.exp(logs - highest)  # SciPy's softmax would add a tenth to a small query.
        return odds / odds.sum()

    def marginals(self) -> list[Array]:
        n_nodes = len(self.network.columns)
        found = node_posteriors(self.factors, self.codes)
        if found is None:  # Too large for one pass; but each node alone needs only its ancestors.
            return [self.joint([node]) for node in range(n_nodes)]
        check_possible(found[0])
        return found[1][:n_nodes]

    def explanations(self, n: int) -> tuple[Array, Array]:
        codes, logs = most_probable_codes(self.factors, self.codes, n)
        check_possible(logs.max(initial=-np.inf))
        return codes[:, : len(self.network.columns)], logs

    def sample(self, rng: Random, n_rows: int) -> Array:
        codes = empty_codes(self.extended.columns, n_rows)
        drawn = set()
        if (self.codes < self.extended.n_states).any():
            check_possible(self.log_evidence())
            drawn = set(draw_ancestors(self.factors, self.codes, rng, codes))
        # Below the evidence, the tables themselves are posteriors.
        self.network.draw(rng, codes, [node for node in self.network.order if node not in drawn])
        return codes[: len(self.network.columns)]


class TableRows(RowPosteriors):
    def log_likelihood(self) -> Array:
        return log_joint(self.network.factors, self.codes, [])[:, 0]

    def log_joint(self, target: int, rows: Array) -> Array:
        return log_joint(self.network.factors, self.codes[:, rows], [target])


def with_virtual_evidence(network: CodedNetwork, likelihoods: Mapping[Any, Array]) -> CodedNetwork:
    """The network, and a new child of each tuple of nodes, whose state 0 has these likelihoods."""
    if not likelihoods:
        return network
    children = []
    for nodes, weights in likelihoods.items():
        seen = weights / weights.max()
        children.append(ProbabilityTable(list(nodes), np.stack([seen, 1 - seen], axis=-1)))
    columns = [Categories("virtual evidence", ("seen", "not seen"))] * len(children)
    return CodedNetwork([*network.columns, *columns], [*network.conditionals, *children])
