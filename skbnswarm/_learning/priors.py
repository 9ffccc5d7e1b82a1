"""What is believed before the rows are seen: a pseudo-count, or a network that an expert wrote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._encoding.columns import Column
from .._inference.weighting import Sampler
from .._jit import Array
from .._nodes.coded import CodedNetwork, placeholder
from .._nodes.conditional import Conditional, table_rows
from .._nodes.table import ProbabilityTable
from .forms import FamilyRows

_N_DRAWS = 2**13
_LEAST_ROWS = 1e-9  # A combination that the expert rules out still keeps its row of the table.


@dataclass(frozen=True)
class Prior:
    pseudo_count: float  # for each cell of any other table
    counts: Mapping[int, Array] = field(default_factory=dict)  # for the expert's tables
    rows: Mapping[int, FamilyRows] = field(default_factory=dict)  # for the expert's other nodes

    def counts_of(self, node: int) -> Array | float:
        return self.counts.get(node, self.pseudo_count)

    def with_network(
        self, columns: Sequence[Column], given: Mapping[int, Conditional], n_rows: float
    ) -> "Prior":
        """As if so many rows had followed the given nodes exactly."""
        nodes = [given.get(node) or placeholder(column) for node, column in enumerate(columns)]
        unknown = np.full((len(columns), 1), np.nan)
        sampler = Sampler(CodedNetwork(list(columns), nodes), _N_DRAWS)
        (cases,) = sampler.cases(unknown, np.isin(np.arange(len(columns)), list(given))[:, None])
        cells = cases.cells[:, 0]
        weights = n_rows * cases.shares[0]
        counts = {}
        rows = {}
        for node, conditional in given.items():
            inputs = cells[conditional.parents]
            if isinstance(conditional, ProbabilityTable):
                table = conditional.table
                visits = np.bincount(table_rows(inputs, table.shape), weights, table[..., 0].size)
                counts[node] = table * (visits + _LEAST_ROWS).reshape(*table.shape[:-1], 1)
            else:
                rows[node] = FamilyRows(inputs, cells[node], weights)
        return Prior(self.pseudo_count, counts, rows)
