"""A model as one page of HTML, with no script and nothing to fetch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._jit import Array
from .._terms.effects import Curve, Surface
from .curves import (
    LOWERS,
    RAISES,
    depth_of,
    histogram,
    named_states,
    off_scale,
    percent,
    range_edges,
    reach_of,
    round_numbers,
    ticks_of,
)
from .lettering import printable

_MOST_NAMED = 20
_MOST_CELLS = 8
# A chart's frame within its picture, which is 320 by 190.
_LEFT = 56.0
_RIGHT = 304.0
_GAP = 294.0
_TOP = 8.0
_BOTTOM = 144.0
_FLOOR = 170.0


class Setting(NamedTuple):
    """One of the estimator's parameters."""

    name: str
    value: str
    was_set: bool
    meaning: str


@dataclass(frozen=True)
class Overview:
    """All that the page says."""

    target: str
    label: str
    versus: str
    classes: Sequence[tuple[str, float]]  # with their shares of the rows
    n_rows: float
    base_probability: float
    curves: Sequence[tuple[Curve, float]]  # with their importance, highest first
    pairs: Sequence[tuple[Surface, float]]  # with their shares of the variance
    held_by_curves: float
    directions: dict[str, str]  # by column: "raises" or "lowers", where it may do only that
    n_networks: int
    edges: Sequence[tuple[str, str, int]]  # with how many networks have them
    estimator: str
    settings: Sequence[Setting]


def render_page(overview: Overview) -> str:
    import jinja2

    loader = jinja2.PackageLoader(__package__)
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    templates.trim_blocks = templates.lstrip_blocks = True
    templates.filters.update(percent=percent, factor=_factor)
    reach = 1.1 * reach_of([curve for curve, _ in overview.curves])
    depth = depth_of([surface for surface, _ in overview.pairs])
    return templates.get_template("model.html").render(
        vars(overview),
        charts=[_chart(curve, reach) for curve, _ in overview.curves],
        grids=[_grid(surface, depth) for surface, _ in overview.pairs],
        raises=RAISES,
        lowers=LOWERS,
    )


def _factor(effect: float) -> str:
    """Log-odds as what the odds are multiplied or divided by."""
    if abs(effect) >= math.log(1e6):
        size = f"1e{abs(effect) / math.log(10):.0f}"
    else:
        size = f"{float(f'{math.exp(abs(effect)):.2g}'):,g}"
    return "×1" if size == "1" else f"×{size}" if effect > 0 else f"÷{size}"


def _chart(curve: Curve, reach: float) -> dict[str, Any]:
    """A line for ranges, or bars for named states; and every state's numbers."""
    rows = list(zip(curve.column.states, curve.effects, curve.shares))
    edges = range_edges(curve)
    if edges is not None:
        return {"line": _line(curve, edges, reach), "rows": rows}
    bars = []
    for state in named_states(curve, _MOST_NAMED):
        band = curve.effects[state] + curve.margins[state] * np.array([-1, 0, 1])
        lower, end, upper = np.interp(band, [-reach, reach], [0, 100])
        bar = f"left:{min(end, 50):.1f}%;width:{abs(end - 50):.1f}%"
        whisker = f"left:{lower:.1f}%;width:{upper - lower:.1f}%"
        bars.append((*rows[state], bar, whisker))
    return {"line": None, "bars": bars, "rows": rows}


def _line(curve: Curve, edges: Array, reach: float) -> dict[str, Any]:
    n_ranges = len(edges) - 1
    right = _RIGHT - 36 * curve.column.gap

    def across(values: Array) -> Array:
        return np.interp(values, edges[[0, -1]], [_LEFT, right]).round(1)

    def down(values: Any) -> Any:
        return np.interp(values, [-reach, reach], [_BOTTOM, _TOP]).round(1)

    def stairs(sides: Array, heights: Array) -> list[str]:
        return [f"{x},{y}" for x, y in zip(across(sides).repeat(2)[1:-1], heights.repeat(2))]

    middle = down(curve.effects)
    upper = down(curve.effects + curve.margins)
    lower = down(curve.effects - curve.margins)
    sides, shares = histogram(curve, edges)
    shares = np.append(shares, curve.shares[n_ranges:])
    tops = (_FLOOR - 22 * shares / shares.max()).round(1)
    extremes = [
        *curve.effects[off_scale(curve.effects[:n_ranges], reach)],
        *curve.effects[n_ranges:],
    ]
    ticks, labels = ticks_of(curve, edges)
    clear = across(ticks) < (_GAP - 44 if curve.column.gap else math.inf)
    # Levels at powers of 2, or of 10 for a wide scale, give round factors.
    unit = math.log(2 if reach < math.log(100) else 10)
    levels = unit * round_numbers(-reach / unit, reach / unit, 4)
    return {
        "points": stairs(edges, middle[:n_ranges]),
        "band": stairs(edges, upper[:n_ranges]) + stairs(edges, lower[:n_ranges])[::-1],
        "rows": [f"{_LEFT},{_FLOOR}", *stairs(sides, tops[: len(sides) - 1]), f"{right},{_FLOOR}"],
        "ticks": [(x, text) for x, text, shown in zip(across(ticks), labels, clear) if shown],
        "beyond": [effect for effect in extremes if abs(effect) > reach],
        "levels": list(zip(down(levels), levels)),
        "gap": (_GAP, middle[-1], upper[-1], lower[-1], tops[-1]) if curve.column.gap else None,
    }


def _grid(surface: Surface, depth: float) -> dict[str, Any]:
    """A table small enough for a phone. Each cell is the mean over the states that it covers."""
    row_names, rows = _groups(surface.first)
    column_names, columns = _groups(surface.second)
    cells = [
        [(value, f"{int(200 * min(abs(value) / depth, 1)):02x}") for value in row]
        for row in rows @ surface.values @ columns.T
    ]
    return {"header": column_names, "rows": list(zip(row_names, cells))}


def _groups(curve: Curve) -> tuple[list[str], Array]:
    """A few named groups of states, and each state's weight within each."""
    states = curve.column.states
    weights = curve.shares + 1e-12
    commonest = np.sort(np.argsort(-weights, kind="stable")[:_MOST_CELLS])
    edges = range_edges(curve)
    named = commonest if edges is None else named_states(curve, 1)
    groups = {str(states[state]): [state] for state in named}
    if edges is not None:
        shares = weights[: len(edges) - 1]
        fifths = np.floor(5 * (np.cumsum(shares) - shares / 2) / shares.sum())
        runs = np.split(np.arange(len(shares)), np.flatnonzero(np.diff(fifths)) + 1)
        groups = {**{_range_name(states, run): run.tolist() for run in runs}, **groups}
    matrix = np.zeros((len(groups), len(states)))
    for row, members in zip(matrix, groups.values()):
        row[members] = weights[members] / weights[members].sum()
    return [printable(name, 60) for name in groups], matrix


def _range_name(states: Sequence[Any], run: Array) -> str:
    """Neighbouring ranges, which are named as in "(1, 5]", in words."""
    low = states[run[0]][1:].partition(", ")[0]
    high = states[run[-1]][:-1].partition(", ")[2]
    return (
        f"up to {high}" if low == "-inf" else f"over {low}" if high == "inf" else f"{low} to {high}"
    )
