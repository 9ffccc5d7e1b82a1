"""What a chart of effects shows, whether matplotlib or the page draws it."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from .._encoding.columns import Bins
from .._jit import Array
from .._terms.effects import Curve, Surface

RAISES = "#d1603d"
LOWERS = "#2f6fb0"
NEUTRAL = "#9aa5b1"
_N_BARS = 24
_MARGIN = 0.05  # of the whole span: the least room for each of the two open ranges
_BULK = 0.99  # A wild effect in a handful of rows must not flatten every chart.
_FAINT_LOG_ODDS = 0.1
_DAY = 86_400


def range_edges(curve: Curve) -> Array | None:
    """Where each range starts and stops on a number line; None if the states are just named."""
    column = curve.column
    if not isinstance(column, Bins) or column.exact or curve.ends is None:
        return None
    cuts = column.cuts
    low, high = map(float, curve.ends)
    if not len(cuts) or not math.isfinite(2 * (high - low)):
        return None
    if column.unit == "integer" and not (cuts % 1).any():
        # Put a whole number in the middle of its step, and not at the jump between two steps.
        cuts = cuts + 0.5
        low -= 0.5
        high += 0.5
    margin = _MARGIN * (high - low)
    return np.array([min(low, cuts[0] - margin), *cuts, max(high, cuts[-1] + margin)])


def named_states(curve: Curve, most: int) -> Array:
    """The states that are not on the number line. Of too many, those that move the most rows."""
    edges = range_edges(curve)
    first = 0 if edges is None else len(edges) - 1
    weights = (curve.shares * np.abs(curve.effects))[first:]
    if curve.column.gap:
        weights[-1] = np.inf
    return first + np.sort(np.argsort(-weights, kind="stable")[:most])


def off_scale(effects: Array, limit: float) -> list[int]:
    """The positions of the lowest and the highest effect, where they lie beyond ±limit."""
    return [int((sign * effects).argmax()) for sign in (-1, 1) if (sign * effects).max() > limit]


def histogram(curve: Curve, edges: Array) -> tuple[Array, Array]:
    """The edges of equally wide bars on the number line, and the share of the rows in each."""
    bar_edges = np.linspace(edges[0], edges[-1], _N_BARS + 1)
    below = np.append(0, np.cumsum(curve.shares[: len(edges) - 1]))
    return bar_edges, np.diff(np.interp(bar_edges, edges, below))


def ticks_of(curve: Curve, edges: Array) -> tuple[Array, list[str]]:
    """A few round values on the number line, and their labels in the column's unit."""
    column = curve.column
    assert isinstance(column, Bins)
    low, high = edges[[0, -1]]
    if column.unit in ("integer", "number"):
        are_short = high - low > 0.1 and max(-low, high) < 1000
        ticks = round_numbers(low, high, 4 if are_short else 3)
        return ticks, [f"{tick:,.12g}" for tick in ticks]
    by_day = high - low > 4 * _DAY
    scale = _DAY if by_day else 1
    ticks = scale * round_numbers(low / scale, high / scale, 2)
    if column.unit == "duration":
        return ticks, [f"{tick / scale:,.12g} {'days' if by_day else 's'}" for tick in ticks]
    times = pd.to_datetime(np.round(ticks).astype("datetime64[s]"), utc=True)
    times = times.tz_convert(column.timezone or "UTC")
    return ticks, list(times.strftime("%Y-%m-%d" if by_day else "%m-%d %H:%M"))


def round_numbers(low: float, high: float, most_steps: int) -> Array:
    """The multiples of a round step between two numbers; at least two of them."""
    power = 10.0 ** math.floor(math.log10((high - low) / most_steps))
    options = [
        step * np.arange(math.ceil(low / step), math.floor(high / step) + 1) + 0.0
        for step in power * np.array([0.5, 1, 2, 2.5, 5, 10])
    ]
    return min(options, key=lambda ticks: (len(ticks) < 2, max(len(ticks), most_steps + 1)))


def reach_of(curves: Sequence[Curve], is_odds: bool) -> float:
    """Half the height of one scale for these curves and their bands. Rare states may run off it."""
    return _bulk([(np.abs(c.effects) + c.margins, c.shares) for c in curves], is_odds)


def depth_of(surfaces: Sequence[Surface], is_odds: bool) -> float:
    """The end of one colour scale for these surfaces."""
    groups = [(np.abs(s.values), np.outer(s.first.shares, s.second.shares)) for s in surfaces]
    return _bulk(groups, is_odds)


def _bulk(groups: Iterable[tuple[Array, Array]], is_odds: bool) -> float:
    """The size that nearly all the rows stay within, in each group of sizes with their shares."""
    bulks = [
        np.quantile(sizes.ravel(), _BULK, weights=shares.ravel(), method="inverted_cdf")
        for sizes, shares in groups
    ]
    # Log-odds have a natural unit, so faint ones should look faint. A target's may be of any size.
    return max([_FAINT_LOG_ODDS if is_odds else 0, *bulks]) or 1.0


def amount(number: float, sign: str = "-") -> str:
    """A number in the target's units: four digits, but every digit of a large whole part."""
    return f"{number:{sign}z,.0f}" if 1e4 <= abs(number) < 1e12 else f"{number:{sign}z,.4g}"


def percent(probability: float) -> str:
    """A probability that is not rounded to none or all."""
    if probability < 0.0005:
        return "<0.1%"
    return ">99.9%" if probability > 0.9995 else f"{probability:.1%}"
