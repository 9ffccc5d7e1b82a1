"""One encoding of a table for several networks, each of which may have its own bins."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._encoding.columns import Column
from .._encoding.learning import shared
from .._jit import Array


@dataclass(frozen=True)
class Views:
    columns: Sequence[Column]  # those that rows are encoded with
    maps: Sequence[Sequence[Array | None]]  # by column, then network: its code for each of ours

    @classmethod
    def of(cls, columns_by_network: Sequence[Sequence[Column]]) -> "Views":
        columns, maps = zip(*map(shared, zip(*columns_by_network)))
        return cls(columns, maps)

    def recode(self, codes: Array, network: int) -> Array:
        """The same rows in one network's own codes."""
        if all(maps[network] is None for maps in self.maps):
            return codes
        recoded = np.empty(codes.shape, codes.dtype)
        for maps, source, out in zip(self.maps, codes, recoded):
            lookup = maps[network]
            out[:] = source if lookup is None else lookup.astype(codes.dtype).take(source)
        return recoded
