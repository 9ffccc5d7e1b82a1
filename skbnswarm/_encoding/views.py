"""One encoding of a table for several networks, each of which may have its own bins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._jit import Array
from .._limits import MAX_STATES, check_limit
from .binning import common_grid, recoding
from .columns import Bins, Column
from .learning import shared


@dataclass(frozen=True)
class Views:
    columns: Sequence[Column]  # those that rows are encoded with
    maps: Sequence[Sequence[Array | None]]  # by column, then network: its code for each of ours

    @classmethod
    def of(cls, columns_by_network: Sequence[Sequence[Column]]) -> "Views":
        columns, maps = zip(*map(shared, zip(*columns_by_network)))
        return cls(columns, maps)

    def with_cuts(self, cuts: Mapping[int, Array]) -> "Views":
        """With further cuts in some numeric columns, which no network sees."""
        columns = list(self.columns)
        maps = list(self.maps)
        for node, wanted in cuts.items():
            column = columns[node]
            if isinstance(column, Bins) and not np.isin(wanted, column.cuts).all():
                grid = common_grid([column, replace(column, cuts=wanted)])
                check_limit(grid.n_states, MAX_STATES, f"Column {grid.name!r} would have {{}} bins")
                columns[node] = grid
                to_old = recoding(grid, column)
                maps[node] = [to_old if old is None else old[to_old] for old in maps[node]]
        return Views(columns, maps)

    def recode(self, codes: Array, network: int) -> Array:
        """The same rows in one network's own codes."""
        if all(maps[network] is None for maps in self.maps):
            return codes
        recoded = np.empty(codes.shape, codes.dtype)
        for maps, source, out in zip(self.maps, codes, recoded):
            lookup = maps[network]
            out[:] = source if lookup is None else lookup.astype(codes.dtype).take(source)
        return recoded
