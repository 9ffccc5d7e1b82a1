"""A classifier's Gaussian factors, which add one curve per column to each class's score."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._counts.table import Table, dense_counts
from .._encoding.columns import Column
from .._encoding.learning import widened
from .._jit import Array
from .._terms.linear import Coinciding, Variable, find_coinciding, in_passes, values_of
from .regressions import ClassMoments, Regressions

MOST_VARIABLES = 256
_CELLS_PER_PASS = 2**20


def moments_of(variables: Sequence[Variable], table: Table) -> ClassMoments:
    n_classes = int(table.n_states[-1])
    passes = (
        ClassMoments.of(values, table.codes[-1, rows], n_classes, table.weights[rows])
        for rows, values in in_passes(variables, table.codes)
    )
    return sum(passes, next(passes))


@dataclass(frozen=True, eq=False)
class GaussianFactors:
    """Numbers are read through bins so fine that the curves can be tables like any other."""

    columns: Sequence[Column]  # one per node, as a member has
    variables: Sequence[Variable]
    families: Array  # as in `Regressions`
    weights: Array  # the power of each factor
    moments: ClassMoments
    tallies: dict[int, Array]  # the rows by state, for each node that has a variable
    directions: Mapping[int, int]  # +1 or -1, by monotone column

    @cached_property
    def tables(self) -> dict[int, Array]:
        """By node, what it adds in a row with no unknown value: classes by states."""
        tables: dict[int, Array] = {}
        allowed = self._allowed(self._slopes)
        for (node, values), slopes, means in zip(self.variables, allowed, self._means):
            part = slopes[:, None] * (values - means[:, None] / 2)
            tables[node] = tables.get(node, 0) + part
        return tables

    @cached_property
    def coinciding(self) -> list[Coinciding]:
        """The sets of columns whose curves cancel."""
        class_shares = self.moments.sizes / self.moments.sizes.sum()
        mean = self._means @ class_shares
        covariance = self.moments.products / self.moments.sizes.sum() - np.outer(mean, mean)
        slopes = self._allowed(self._slopes)
        # So scaled, two even classes' curves have the size of their log-odds.
        scales = 2 * np.sqrt(class_shares)
        contrasts = (slopes - (slopes @ class_shares)[:, None]) * scales
        groups = find_coinciding(self.variables, contrasts, covariance, self.directions)
        return [group.combined(np.diag(1 / scales)) for group in groups]

    def parts(self, codes: Array) -> Iterator[tuple[Array, Array]]:
        """Sets of rows, with what each node of `tables` adds to them: nodes by classes by rows.

        Unknown values are integrated out, which changes the slopes of the known ones.
        """
        nodes = np.array([variable.node for variable in self.variables])
        owners = (np.array(list(self.tables))[:, None] == nodes).astype(np.float64)
        unknown = np.array([codes[node] == len(values) for node, values in self.variables]).T
        sizes = unknown.sum(axis=1)
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            step = max(1, _CELLS_PER_PASS // (len(nodes) * max(size, self._means.shape[1])))
            for rows in np.split(alike, range(step, len(alike), step)):
                slopes = self._slopes_without(unknown[rows].nonzero()[1].reshape(len(rows), size))
                slopes = self._allowed(slopes)
                slopes *= values_of(self.variables, codes[:, rows]).T[:, :, None] - self._means / 2
                slopes[unknown[rows]] = 0
                yield rows, (owners @ slopes).transpose(1, 2, 0)

    def updated(self, columns: Sequence[Column], batch: Table) -> "GaussianFactors":
        """With a batch's rows, which are in the codes of columns that may have more states."""
        old = self.columns
        variables = [
            Variable(n, widened(values, old[n], columns[n])) for n, values in self.variables
        ]
        tallies = {
            node: widened(tally, old[node], columns[node]) + dense_counts(batch, [node])
            for node, tally in self.tallies.items()
        }
        moments = self.moments + moments_of(variables, batch)
        return replace(self, columns=columns, variables=variables, moments=moments, tallies=tallies)

    def runs_backwards(self, slopes: Array | None = None) -> Array:
        """For each variable, whether its slopes by class go against its monotone column."""
        slopes = self._slopes if slopes is None else slopes
        signs = [self.directions.get(v.node, 0) * v.trend(self.columns) for v in self.variables]
        return (slopes[..., -1] - slopes[..., 0]) * signs < 0

    def _allowed(self, slopes: Array) -> Array:
        """No slope runs backwards after a fit, but gaps or later batches may turn one."""
        if not self.directions:
            return slopes
        return np.where(self.runs_backwards(slopes)[..., None], 0, slopes)

    def _slopes_without(self, unknown: Array) -> Array:
        """Rows by variables by classes, given each row's unknown variables."""
        precision = self._precision
        among = precision[unknown[:, :, None], unknown[:, None, :]]
        among += 1e-10 * (1 + precision.max()) * np.eye(unknown.shape[1])  # It may be singular.
        shifts = np.linalg.solve(among, self._slopes[unknown])
        return self._slopes - precision[unknown].transpose(0, 2, 1) @ shifts

    @cached_property
    def _precision(self) -> Array:
        return Regressions(self.moments, self.families).precision(self.weights)

    @property
    def _means(self) -> Array:
        return self.moments.means[:-1]

    @cached_property
    def _slopes(self) -> Array:
        return self._precision @ self._means
