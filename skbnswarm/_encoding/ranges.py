"""States whose labels are ranges of numbers, such as "(1, 20]" or another program's "[60;80["."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

_NUMBER = r"\s*([-+]?(?:inf|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?))\s*"
_BRACKETED = re.compile(rf"([\[\](]){_NUMBER}[,;]{_NUMBER}([\[\])])", re.IGNORECASE)
_SPANNED = re.compile(rf"{_NUMBER}(?:-|–|to){_NUMBER}", re.IGNORECASE)
_BOUNDED = re.compile(rf"([<>])(=?){_NUMBER}|{_NUMBER}\+", re.IGNORECASE)


class Range(NamedTuple):
    """The numbers above `low`, up to and including `high`."""

    low: float
    high: float

    @classmethod
    def between(cls, left: float, right: float, has_left: bool, has_right: bool) -> "Range":
        """A closed left end, or an open right one, moves down to the next float."""
        low = math.nextafter(left, -math.inf) if has_left else left
        high = right if has_right or math.isinf(right) else math.nextafter(right, -math.inf)
        return cls(low, high)

    def holds(self, number: float) -> bool:
        return self.low < number <= self.high


def ranges_of(labels: Sequence[Any]) -> list[Range]:
    """Each label's range; none at all unless every label names one, and they do not overlap."""
    ranges = []
    for label in labels:
        found = _range_of(label.strip()) if isinstance(label, str) else None
        if found is None or found.low >= found.high:
            return []
        ranges.append(found)
    ordered = sorted(ranges)
    # Neighbours may share an end, which then belongs to the one that is listed first.
    overlap = any(a.high > math.nextafter(b.low, math.inf) for a, b in pairwise(ordered))
    return [] if overlap else ranges


def as_number(value: Any) -> float:
    """A number, or the text of one, as a float; otherwise NaN."""
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _range_of(label: str) -> Range | None:
    match = _BRACKETED.fullmatch(label)
    if match:
        return Range.between(float(match[2]), float(match[3]), match[1] == "[", match[4] == "]")
    match = _SPANNED.fullmatch(label)
    if match:
        return Range.between(float(match[1]), float(match[2]), True, True)
    match = _BOUNDED.fullmatch(label)
    if not match:
        return None
    if match[1] == "<":
        return Range.between(-math.inf, float(match[3]), True, bool(match[2]))
    return Range.between(float(match[3] or match[4]), math.inf, match[2] != "", True)
