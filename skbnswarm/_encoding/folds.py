"""Which rows each network of an ensemble never sees, so that they can judge it.

The rows are dealt into 16 parts, and each network holds out a quarter of the parts. Every run of
four networks holds out each part once. The rows of one group always share a part.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._counts.table import Table, distinct, row_hashes, take_rows
from .._jit import Array
from .weighting import Weighting

N_FOLDS = 4
_N_PARTS = 16


@dataclass(frozen=True)
class Sample:
    """Rows with the part that each was dealt into."""

    table: Table
    parts: Array  # (n_rows,)
    removed: Array  # (n_rows,): the share of a row's weight that is one observation
    thinned: Array  # (n_rows,): the weights once each group is thinned to independent rows

    def take(self, rows: Array) -> "Sample":
        table = take_rows(self.table, rows, self.table.weights[rows])
        return Sample(table, self.parts[rows], self.removed[rows], self.thinned[rows])

    def independent(self) -> "Sample":
        """Only the rows that thinning keeps."""
        thinned = replace(self, table=self.table._replace(weights=self.thinned))
        return thinned if self.thinned.all() else thinned.take(np.flatnonzero(self.thinned))


@dataclass(frozen=True)
class Folds:
    """A row that stands for several independent ones is dealt in *pieces*; any other, whole."""

    table: Table  # in an order that depends only on what the rows hold
    groups: Array | None  # (n_rows,)
    weighting: Weighting
    rows: Array  # (n_pieces,)
    parts: Array  # (n_pieces,)
    weights: Array  # (n_pieces,)

    @classmethod
    def deal(cls, table: Table, weighting: Weighting, rng: np.random.Generator) -> "Folds":
        groups = weighting.groups
        if weighting.whole_rows:
            keys = [table.weights, row_hashes(table)] + ([] if groups is None else [groups])
            order = np.lexsort(keys)
            table = take_rows(table, order, table.weights[order])
            groups = None if groups is None else np.unique_inverse(groups[order])[1]
        else:
            table = distinct(table)
        rows = np.arange(len(table.weights))
        strata = table.codes[-1]
        if groups is not None:
            firsts = np.searchsorted(groups, np.arange(groups[-1] + 1))
            parts = _deal(strata[firsts], rng)[groups]
            return cls(table, groups, weighting, rows, parts, table.weights)

        is_whole = (table.weights <= 1) | weighting.whole_rows
        whole = rows[is_whole]
        heavy = rows[~is_whole]
        # Equal shares would give every fold the same counts, and so make it no test of the others.
        copies = np.ceil(np.minimum(table.weights[heavy], 2.0**53))
        dealt = rng.multinomial(copies.astype(np.int64), np.full(_N_PARTS, 1 / _N_PARTS))
        places, parts = dealt.nonzero()
        weights = dealt[places, parts] * (table.weights[heavy] / copies)[places]
        return cls(
            table,
            None,
            weighting,
            np.append(whole, heavy[places]),
            np.append(_deal(strata[whole], rng), parts),
            np.append(table.weights[whole], weights),
        )

    def held_out_parts(self, n_networks: int, rng: np.random.Generator) -> Array:
        """Whether each network holds out each part: (n_networks, n_parts)."""
        used = np.unique(self.parts)
        n_folds = min(N_FOLDS, len(used))
        is_held_out = np.zeros((n_networks, _N_PARTS), dtype=bool)
        if n_folds < 2:
            return is_held_out
        for network in range(n_networks):
            if network % n_folds == 0:
                used = rng.permutation(used)
            is_held_out[network, used[network % n_folds :: n_folds]] = True
        return is_held_out

    def training_rows(self, is_held_out: Array | None, rng: np.random.Generator) -> Table:
        """The rows of the other parts, thinned within each group."""
        weights = self.table.weights
        if is_held_out is not None:
            weights = np.bincount(self.rows, self.weights * ~is_held_out[self.parts])
        weights = self._thinned(weights, rng)
        rows = np.flatnonzero(weights)
        return take_rows(self.table, rows, weights[rows]) if len(rows) else self.table

    def sample(self, most: int | None, rng: np.random.Generator) -> Sample:
        """At most so many of the pieces, sorted by the last variable."""
        pieces = np.arange(len(self.rows))
        if most is not None and len(pieces) > most:
            pieces = np.sort(rng.choice(len(pieces), most, replace=False, shuffle=False))
        pieces = pieces[np.argsort(self.table.codes[-1, self.rows[pieces]], kind="stable")]
        weights = self.weights[pieces]
        removed = np.ones(len(pieces)) if self.weighting.whole_rows else np.minimum(1 / weights, 1)
        return Sample(
            take_rows(self.table, self.rows[pieces], weights),
            self.parts[pieces],
            removed.astype(np.float32),
            self._thinned(self.weights, rng)[pieces],
        )

    def _thinned(self, weights: Array, rng: np.random.Generator) -> Array:
        """Each group's weight, given to as many of its rows as it is worth.

        A search leaves out one row at a time, which the rest of its group would give away.
        """
        groups = self.groups
        if groups is None:
            return weights
        sizes = np.bincount(groups)
        n_kept = np.rint(sizes / (1 + self.weighting.correlation * (sizes - 1)))
        shuffled = np.lexsort([rng.random(len(groups)), groups])
        ranks = np.arange(len(groups)) - (np.cumsum(sizes) - sizes)[groups]
        kept = np.zeros(len(groups))
        kept[shuffled] = weights[shuffled] * (ranks < n_kept[groups])
        scales = np.bincount(groups, weights) / np.maximum(np.bincount(groups, kept), 1e-300)
        return (kept * scales[groups]).round(6)


def _deal(strata: Array, rng: np.random.Generator) -> Array:
    """A part for each item, such that the parts share each stratum evenly."""
    shuffled = rng.permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    parts = np.empty(len(strata), dtype=np.int64)
    parts[order] = np.arange(len(strata)) % _N_PARTS
    return parts
