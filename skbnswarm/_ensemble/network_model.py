"""The model of a learner: one general network."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import log_softmax, logsumexp

from .._counts.table import Table, dense_counts
from .._encoding.cells import Raw
from .._encoding.columns import Column
from .._encoding.continuous import numbers_of
from .._encoding.frames import encode
from .._inference.choice import row_posteriors_of
from .._inference.posterior import warn_if_sampled
from .._jit import Array
from .._learning.em import Fitted
from .._limits import MAX_EXPANDED_CELLS
from .._network.network import BayesianNetwork, coded_of
from .._nodes.additive import Additive
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Conditional, Discrete, from_cells, to_cells
from .._nodes.table import ProbabilityTable
from .importance import information
from .member import Member
from .predictor import EDITED_CAVEAT, LEAST_PROBABILITY, Model

_BACKOFF_STRENGTH = 1.0  # Lower than a classifier's: the score has already pruned weak parents.


@dataclass(frozen=True, eq=False)
class NetworkModel(Model):
    """One plain network, in which a class is a node like any other.

    If every node has a table, it predicts as any `Model` does. Otherwise it asks its network, and
    its rows are encoded as cells (see `_nodes.conditional`) and not as codes.
    """

    kind: ClassVar[str] = "network"
    class_is_root: ClassVar[bool] = False
    max_bucket: ClassVar[int | None] = None

    # The nodes that do not follow from their counts. The member may hold these without parents.
    conditionals: Mapping[int, Conditional] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        columns: Sequence[Column],
        parents: Sequence[Sequence[int]],
        fitted: Fitted,
        table: Table,
        n_classes: int,
        smoothing: str | float,
    ) -> "NetworkModel":
        # A regression's table is counted only for a class's sake: its effects are read from tables.
        sizes = [
            node.n_cells for node in fitted.conditionals.values() if isinstance(node, Additive)
        ]
        needs_tables = (
            n_classes and table.numbers is None and max(sizes, default=0) <= MAX_EXPANDED_CELLS
        )
        parents = [
            []
            if isinstance(fitted.conditionals.get(node), Additive) and not needs_tables
            else above
            for node, above in enumerate(parents)
        ]
        table = table._replace(numbers=None)
        counts = [
            _over(fitted.counts[node], len(above))
            if node in fitted.counts
            else dense_counts(table, [*above, node])
            for node, above in enumerate(parents)
        ]
        weights = np.ones(len(columns))
        member = Member(columns, parents, counts, weights, np.zeros(n_classes), _BACKOFF_STRENGTH)
        return cls([member], smoothing, conditionals=dict(sorted(fitted.conditionals.items())))

    @cached_property
    def tables(self) -> list[list[Array]]:
        """Of the nodes in `members`."""
        tables = super().tables[0]
        if self.is_tabular:
            for node, conditional in self.conditionals.items():
                tables[node] = conditional.as_table()
        return [tables]

    @cached_property
    def networks(self) -> list[BayesianNetwork]:
        member = self.members[0]
        nodes = [self.conditionals.get(node, table) for node, table in enumerate(self.tables[0])]
        caveat = EDITED_CAVEAT if self.edits else None
        counts = [
            _over(family, 0) if isinstance(node, Additive) else family
            for node, family in zip(nodes, member.counts)
        ]
        return [BayesianNetwork(member.columns, member.parents, nodes, counts, caveat)]

    @property
    def why_not_additive(self) -> str | None:
        if self.is_tabular:
            return super().why_not_additive
        return "it has continuous nodes" if self._network.continuous else "its tables are too large"

    def encode(self, raws: Sequence[Raw], n_rows: int) -> Array:
        if self.is_tabular:
            return super().encode(raws, n_rows)
        return to_cells(*self._codes_and_values(raws, n_rows), self._network.n_states)

    def log_likelihood(self, raws: Sequence[Raw], n_rows: int) -> Array:
        """Of each row, with unknown values and any class summed out."""
        rows = row_posteriors_of(self._network, *self._codes_and_values(raws, n_rows, True))
        logs = rows.log_likelihood()
        warn_if_sampled(rows.error, stacklevel=4)
        return logs

    def log_proba(self, codes: Array) -> Iterator[tuple[slice, Array]]:
        if self.is_tabular:
            yield from super().log_proba(codes)
            return
        logs, error = self._class_logs(codes)
        warn_if_sampled(error, stacklevel=4)
        yield slice(None), logs

    def inferred_contributions(self, cells: Array) -> Array | None:
        if self.is_tabular:
            return None
        # By the chain rule: what each column adds to those before it.
        so_far = np.full(cells.shape, np.nan)
        before, worst = self._class_logs(so_far[:, :1])
        parts = np.zeros((len(self.inputs) + 2, self.n_classes, cells.shape[1]))
        parts[-2] = before
        for node in self._network.order:
            if node < len(self.inputs):
                so_far[node] = cells[node]
                after, error = self._class_logs(so_far)
                added = after - before
                parts[node] = (added - added.mean(axis=0)) * ~np.isnan(cells[node])
                before = after
                worst = max(worst, error)
        parts[-1] = -logsumexp(parts.sum(axis=0), axis=0)
        warn_if_sampled(worst, stacklevel=5)
        return parts.T

    def most_relevant_first(self) -> "NetworkModel":
        """With the parents of each smoothed table in the order that back-off needs."""
        member = self.members[0]
        parents = list(member.parents)
        counts = list(member.counts)
        for node, family in enumerate(member.counts):
            if node in self.conditionals:
                continue
            last = len(parents[node])
            pairs = (np.einsum(family, range(last + 1), [axis, last]) for axis in range(last))
            relevance = [round(information(pair, 0, 1), 9) for pair in pairs]
            names = [member.columns[parent].name for parent in parents[node]]
            order = sorted(range(last), key=lambda axis: (-relevance[axis], names[axis]))
            parents[node] = [parents[node][axis] for axis in order]
            counts[node] = np.ascontiguousarray(family.transpose(*order, last))
        return replace(self, members=[replace(member, parents=parents, counts=counts)])

    @cached_property
    def is_tabular(self) -> bool:
        counted = self.members[0].parents
        return all(
            isinstance(conditional, Discrete) and conditional.parents == list(counted[node])
            for node, conditional in self.conditionals.items()
        )

    @property
    def _network(self) -> CodedNetwork:
        return coded_of(self.networks[0])

    @cached_property
    def _without_zeros(self) -> CodedNetwork:
        return self._network.with_conditionals({
            node: replace(conditional, table=np.maximum(conditional.table, LEAST_PROBABILITY))
            for node, conditional in enumerate(self._network.conditionals)
            if isinstance(conditional, ProbabilityTable)
        })  # fmt: skip

    def _codes_and_values(
        self, raws: Sequence[Raw], n_rows: int, every_unknown: bool = False
    ) -> tuple[Array, Array]:
        columns = self.members[0].columns
        absent = [None] * (len(columns) - len(raws))
        codes = encode(columns, [*raws, *absent], n_rows, every_unknown)
        return codes, numbers_of(columns, raws, n_rows)

    def _class_logs(self, cells: Array) -> tuple[Array, float]:
        """Log-probabilities of shape (n_classes, n_rows), and their sampling error."""
        network = self._without_zeros
        rows = row_posteriors_of(network, *from_cells(cells, network.n_states, network.continuous))
        logs = rows.log_joint(self.target, np.arange(cells.shape[1])).T
        # A class that no draw had, or whose density is past a float's, is far below the others.
        floor = np.nan_to_num(logs.max(axis=0), neginf=0) + np.log(LEAST_PROBABILITY)
        return log_softmax(np.where(np.isneginf(logs), floor, logs), axis=0), rows.error


def _over(counts: Array, n_parents: int) -> Array:
    """A family's counts, or with no parents those of the node alone."""
    return counts if n_parents else counts.reshape(-1, counts.shape[-1]).sum(axis=0)
