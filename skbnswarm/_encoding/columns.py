"""How one column's values map to a node's states.

A column's codes run from 0 to ``n_states - 1``, with the gap state last if there is one. The code
``n_states`` means unknown.
"""

import sys
import warnings
from collections.abc import Container, Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from .._jit import Array, kernel
from .cells import Raw, Scalar, factorize, text_of, to_numbers
from .matching import TRUTHS, is_same, listing, meaning, respelling
from .ranges import Range, as_number, ranges_of

LARGEST = sys.float_info.max  # The cut that parts an infinity from all other numbers.
_POOLED_PER_STATE = 10  # With more, a column is so like an identifier that new values are normal.
_ENOUGH_CELLS = 50  # Among this many, even a column of mostly rare values repeats a known one.


def unique_label(label: str, taken: Container[str]) -> str:
    """The label, suffixed until it is none of those taken."""
    while label in taken:
        label += "_"
    return label


@dataclass(frozen=True, eq=False)
class Categories:
    """One state per value, then one for the pooled rare values if any, then the gap state."""

    name: str
    values: tuple[Scalar, ...]
    pooled: tuple[str, ...] = ()
    gap: bool = False
    ordered: bool = False  # whether the values are in an order that the user declared

    @property
    def n_states(self) -> int:
        return len(self.values) + bool(self.pooled) + self.gap

    @property
    def n_values(self) -> int:
        """Its states, without any for gaps."""
        return len(self.values) + bool(self.pooled)

    @property
    def states(self) -> tuple[Scalar, ...]:
        taken = {*map(text_of, self.values), *self.pooled}
        extra = ["(other)"] * bool(self.pooled) + ["(missing)"] * self.gap
        return (*self.values, *(unique_label(label, taken) for label in extra))

    def code_of(self, value: Any) -> int:
        """The code of one value or state label that is not a gap."""
        code = self._codes.get(text_of(value))
        if code is None and self._by_meaning:
            alike = self._by_meaning.get(meaning(value), [])
            if len(alike) == 1 and is_same(value, alike[0]):
                code = self._codes[text_of(alike[0])]
        if code is None and self.ranges:
            number = as_number(value)
            code = next((at for at, held in enumerate(self.ranges) if held.holds(number)), None)
        return self.n_states if code is None else code

    @cached_property
    def ranges(self) -> list[Range]:
        """Of each value, if all are the labels of ranges."""
        return ranges_of(self.values)

    def encode(self, raw: Raw, out: Array, every_unknown: bool = False) -> None:
        """Write each cell's code into ``out``, and warn of unknown values that look like a mistake.

        With ``every_unknown``, warn of any.
        """
        positions, distinct = factorize(raw)
        unseen = self.encode_factorized(positions, distinct, out) == self.n_states
        if not unseen.any() or not self.values:
            return
        sizes = np.bincount(positions[positions >= 0], minlength=len(distinct))
        strangers = [distinct[place] for place in np.flatnonzero(unseen & (sizes > 0))]
        n_unknown = int(sizes[unseen].sum())
        n_cells = int(sizes.sum())
        if not strangers or (self.n_states == 1 and not every_unknown):  # It predicts nothing.
            return
        share = f"{n_unknown:,} of {n_cells:,} values"
        slip = respelling(strangers, self.values)
        if slip:
            doubt = (
                f"has {slip[0]!r:.60}, which is unknown: training spelled it {slip[1]!r:.60}. "
                f"In all, it is ignored for {share}"
            )
        elif every_unknown or self._has_changed(strangers[0], n_unknown, n_cells):
            doubt = (
                f"is ignored for {share}, such as {strangers[0]!r:.60}, which is unknown. "
                f"The known values are {listing(self.values, 5)}"
            )
        else:
            return
        warnings.warn(f"Column {self.name!r} {doubt}.", stacklevel=2)

    def has_values(self, distinct: list[Any]) -> bool:
        """Whether these are its values, in order, as the usual categorical column lists them."""
        return set(map(type, distinct)) == {str} and tuple(distinct) == self.values

    def encode_factorized(self, positions: Array, distinct: list[Any], out: Array) -> Array:
        """Write each cell's code into ``out``, and return the codes of the distinct values."""
        gap_code = self.n_values
        if self.has_values(distinct):
            unsigned = positions.view(f"u{positions.itemsize}")  # A gap's -1 is now the largest.
            np.minimum(unsigned, gap_code, out=out, casting="unsafe")
            return np.arange(len(distinct))
        lookup = np.array([*map(self.code_of, distinct), gap_code], dtype=out.dtype)
        _look_up(positions, lookup, out)
        return lookup[:-1]

    def decode(self, codes: Array) -> Raw:
        """The value that stands for each code; a gap for the gap state."""
        labels = self.states[: self.n_values]
        return pd.Categorical.from_codes(
            np.where(codes < len(labels), codes.astype(np.int64), -1), categories=list(labels)
        )

    @cached_property
    def _codes(self) -> dict[str, int]:
        codes = dict.fromkeys(self.pooled, len(self.values))
        return codes | {text_of(state): code for code, state in enumerate(self.states)}

    @cached_property
    def _by_meaning(self) -> dict[Hashable, list[Scalar]]:
        groups: dict[Hashable, list[Scalar]] = {}
        for value in (*self.values, *(self.pooled if self.values else ())):
            meant = meaning(value)
            if meant is not None:
                groups.setdefault(meant, []).append(value)
        return groups

    def _has_changed(self, stranger: Any, n_unknown: int, n_cells: int) -> bool:
        """Whether so many unknown values say that the column is not what it was in training."""
        if len(self.pooled) > _POOLED_PER_STATE * len(self.values):
            return False
        if len(self.pooled) > len(self.values) or len(self.values) > _ENOUGH_CELLS:
            # Most values were rare, so many will be new.
            return n_unknown == n_cells >= _ENOUGH_CELLS
        # One cell cannot show a change, except by its type.
        other_type = all(isinstance(v, str) != isinstance(stranger, str) for v in self.values)
        return 2 * n_unknown > n_cells and (n_unknown > 1 or other_type)


@dataclass(frozen=True, eq=False)
class Bins:
    """One state per range ``(cuts[k - 1], cuts[k]]``, then the gap state.

    With ``exact``, each range held a single training value, its median, which names the state.
    """

    name: str
    cuts: Array
    medians: Array
    unit: str = "number"
    exact: bool = False
    gap: bool = False
    timezone: str | None = None

    @property
    def n_states(self) -> int:
        return len(self.medians) + self.gap

    @property
    def n_values(self) -> int:
        """Its states, without any for gaps."""
        return len(self.medians)

    @property
    def edges(self) -> Array:
        """The cuts, between both infinities."""
        return np.concatenate([[-np.inf], self.cuts, [np.inf]])

    @property
    def states(self) -> tuple[Scalar, ...]:
        labels: list[Scalar]
        if self.exact and self.unit in ("integer", "number"):
            labels = self._in_units(self.medians).tolist()
        elif self.exact:
            labels = list(self._texts(self.medians))
        else:
            cuts = np.where(np.abs(self.cuts) == LARGEST, np.copysign(np.inf, self.cuts), self.cuts)
            labels = [_range(*ends) for ends in pairwise(["-inf", *self._texts(cuts), "inf"])]
        return (*labels, *["(missing)"] * self.gap)

    def code_of(self, value: Any) -> int:
        """The code of one value or state label that is not a gap."""
        if isinstance(value, str) and value in self.states:
            return self.states.index(value)
        number = to_numbers(np.array([value], dtype=object), self.unit, self.name)[0]
        if np.isnan(number):
            return self._code_of_word(value)
        return int(np.searchsorted(self.cuts, number))

    def encode(self, raw: Raw, out: Array, every_unknown: bool = False) -> None:
        """Write each cell's code into ``out``. Here any unknown value looks like a mistake."""
        numbers = to_numbers(raw, self.unit, self.name)
        if self.encode_numbers(numbers, out):
            filled = ~np.asarray(pd.isna(raw))
            unread = np.flatnonzero(np.isnan(numbers) & filled)
            if len(unread):
                out[unread] = self._encode_words(raw[unread], int(filled.sum()))

    def encode_numbers(self, numbers: Array, out: Array) -> int:
        """Write each number's code into ``out``, and return how many were NaN."""
        return _bin(numbers, self.cuts, self.n_values, out)

    def decode(self, codes: Array) -> Raw:
        """Each code's training median; a gap for the gap state."""
        return self._in_units(np.append(self.medians, [np.nan, np.nan])[codes])

    def _code_of_word(self, value: Any) -> int:
        truth = TRUTHS.get(value.lower()) if isinstance(value, str) else None
        if truth is None or self.unit not in ("integer", "number"):
            return self.n_states
        return int(np.searchsorted(self.cuts, truth))

    def _encode_words(self, raw: Raw, n_cells: int) -> Array:
        """The codes of cells that are not in this unit: states' labels, truth values or unknown."""
        positions, distinct = factorize(raw)
        labels = {state: code for code, state in enumerate(self.states) if isinstance(state, str)}
        codes = np.array([labels.get(v, self._code_of_word(v)) for v in distinct])[positions]
        unknown = np.flatnonzero(codes == self.n_states)
        if len(unknown):
            warnings.warn(
                f"Column {self.name!r} held {self.unit}s in training, so it is ignored for "
                f"{len(unknown):,} of {n_cells:,} values, such as "
                f"{distinct[positions[unknown[0]]]!r:.60}, which is unknown.",
                stacklevel=2,
            )
        return codes

    def _in_units(self, numbers: Array) -> Raw:
        if self.unit in ("integer", "number"):
            whole = (np.abs(numbers) < 2**63).all() and (numbers == np.round(numbers)).all()
            return numbers.astype(np.int64) if self.unit == "integer" and whole else numbers
        micros = np.round(numbers * 1e6)
        if self.unit == "duration":
            return pd.array(micros.astype("timedelta64[us]"))
        dates = pd.array(micros.astype("datetime64[us]"))
        return dates.tz_localize("UTC").tz_convert(self.timezone) if self.timezone else dates

    def _texts(self, numbers: Array) -> list[str]:
        if self.unit in ("integer", "number"):
            return [repr(number).removesuffix(".0") for number in numbers.tolist()]
        return [str(time).removesuffix(" 00:00:00") for time in self._in_units(numbers)]


Column = Categories | Bins


def codes_type(n_states: int) -> type[np.unsignedinteger[Any]]:
    """The narrowest that holds a column's codes, the unknown one included."""
    return np.uint8 if n_states < 256 else np.uint16


def _range(low: str, high: str) -> str:
    if low == high and low.endswith("inf"):  # The bin holds that infinity alone.
        return low
    return f"({low}, inf)" if high == "inf" else f"({low}, {high}]"


@kernel
def _look_up(positions: Array, lookup: Array, out: Array) -> None:
    """``out = lookup[positions]``, without NumPy's widening of narrow positions."""
    last = len(lookup) - 1
    for row in range(len(positions)):
        out[row] = lookup[np.uint64(positions[row] if positions[row] >= 0 else last)]


@kernel
def _bin(numbers: Array, cuts: Array, gap_code: int, out: Array) -> int:
    """A binary search without branches, which random numbers would mispredict."""
    n_gaps = 0
    for row in range(len(numbers)):
        number = numbers[row]
        low = 0
        size = len(cuts)
        while size > 1:
            half = size // 2
            low += half * (cuts[np.uint64(low + half - 1)] < number)
            size -= half
        if size == 1:
            low += cuts[np.uint64(low)] < number
        out[row] = low if number == number else gap_code
        n_gaps += number != number
    return n_gaps
