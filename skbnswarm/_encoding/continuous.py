"""Columns whose numbers are kept as they are, for linear Gaussian nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._jit import Array
from .cells import Raw, Scalar, to_numbers
from .columns import Bins, Column

MAX_MAGNITUDE = 1e100  # Far from overflow, even when squared.


@dataclass(frozen=True, eq=False)
class Continuous(Bins):
    """One bin for every number. Its code says whether a value is known; the value goes beside."""

    cuts: Array = field(default_factory=lambda: np.empty(0))
    medians: Array = field(default_factory=lambda: np.zeros(1))

    @property
    def states(self) -> tuple[Scalar, ...]:
        return ()

    def numbers(self, raw: Raw) -> Array:
        """The cells as floats, with NaN for those that are no number."""
        numbers = to_numbers(raw, self.unit)
        wild = np.abs(numbers) > MAX_MAGNITUDE
        if wild.any():
            raise ValueError(
                f"{self.name!r} has the value {numbers[wild][0]:g}, but a continuous node takes "
                f"only finite numbers, up to {MAX_MAGNITUDE:g} in size. Make it a gap, or leave "
                "the column out of continuous_features."
            )
        return numbers

    def number(self, value: Any) -> float:
        """One value as a float; NaN if it is no number."""
        return float(self.numbers(np.fromiter([value], object))[0])

    def _code_of_word(self, value: Any) -> int:
        return self.n_states


def numbers_of(columns: Sequence[Column], raws: Sequence[Raw | None], n_rows: int) -> Array:
    """Columns by rows: the continuous columns' known values, and NaN. Empty if there are none."""
    if not any(isinstance(column, Continuous) for column in columns):
        return np.empty((0, n_rows))
    values = np.full((len(columns), n_rows), np.nan)
    for column, raw, out in zip(columns, raws, values):
        if isinstance(column, Continuous) and raw is not None:
            out[:] = column.numbers(raw)
    return values
