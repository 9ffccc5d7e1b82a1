"""A model as one page of HTML, with no script and nothing to fetch."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from .._encoding.binning import midranks
from .._encoding.columns import Column
from .._jit import Array
from .._terms.edit_requests import describe_places
from .._terms.edits import Edit, Removal
from .._terms.effects import Curve, Surface
from .curves import (
    LOWERS,
    RAISES,
    amount,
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
from .pages import templates_of
from .performance import ClassifierResult, Group, RegressorResult

_MOST_NAMED = 20
_MOST_CELLS = 8
_MOST_PAIRS = 10
_MOST_CHARTS = 300  # on a page about several classes, unless that leaves each too few
_FEWEST_CHARTS = 3
_LEAST_LOG_FACTOR = math.log(1.05)  # A smaller one prints as ×1.
_LEAST_PAIR_SHARE = 0.01  # of the charts' scale, for a number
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
class Reading:
    """The model of one class's odds against another's, or of a number."""

    label: str | None
    versus: str | None
    base: float
    curves: Sequence[tuple[Curve, float]]  # with their importance, highest first
    pairs: Sequence[tuple[Surface, float]]  # with their shares of the variance
    held_by_curves: float
    directions: dict[str, int]  # by monotone column, +1 if it may only raise the score, or -1


class EditLine(NamedTuple):
    """One of a person's corrections."""

    columns: list[str]
    effects: list[tuple[str, float]]  # by value; none if the columns were removed
    sides: Sequence[str]  # the two classes whose odds they multiply


@dataclass(frozen=True)
class Overview:
    """All that the page says of the model itself."""

    target: str
    classes: dict[str, float]  # their shares of the rows; none for a regressor
    n_rows: float
    readings: Sequence[Reading]
    edits: Sequence[EditLine]
    estimator: str
    settings: Sequence[Setting]
    n_networks: int = 0
    edges: Sequence[tuple[str, str, int]] = ()  # with how many networks have them
    has_prior: bool = False


class Trial(NamedTuple):
    """All that the page says of some test rows."""

    n_rows: int
    drift: pd.DataFrame
    result: ClassifierResult | RegressorResult | None  # None without their true values


def reading_of(
    scores: Any, directions: Mapping[int, int], label: str | None = None, versus: str | None = None
) -> Reading:
    """``scores`` has a decomposition of one output, with its curves and surfaces."""
    parts = scores.decomposition
    total = parts.variances.sum()
    pairs = [(pair, variance) for pair, variance in parts.pair_variances.items() if variance]
    return Reading(
        label=label,
        versus=versus,
        base=parts.base[0],
        curves=[
            (scores.curves[n], parts.variances[n] / (total or 1)) for n in parts.by_importance()
        ],
        pairs=[(scores.surface(*pair), variance / total) for pair, variance in pairs[:_MOST_PAIRS]],
        held_by_curves=parts.curve_variances.sum() / total if total else 1.0,
        directions={scores.curves[node].column.name: sign for node, sign in directions.items()},
    )


def edit_lines(
    edits: Sequence[Edit], columns: Sequence[Column], classes: Sequence[str] = (), label: int = 0
) -> list[EditLine]:
    """An edit against the class ``label`` is turned round, to read as that class's charts do."""
    lines = []
    for edit in edits:
        if isinstance(edit, Removal):
            lines.append(EditLine([columns[node].name for node in edit.columns], [], []))
        else:
            column = columns[edit.column]
            effects = list(zip(describe_places(column, edit), edit.effects))
            sides = [] if edit.versus is None else [classes[edit.output], classes[edit.versus]]
            if edit.versus == label:
                effects = [(value, -effect) for value, effect in effects]
                sides.reverse()
            lines.append(EditLine([column.name], effects, sides))
    return lines


def render_page(overview: Overview, trial: Trial | None = None) -> str:
    templates = templates_of(__package__)
    is_odds = bool(overview.classes)
    templates.filters.update(
        percent=percent,
        share="{:.1%}".format,
        count="{:,.0f}".format,
        amount=amount,
        effect=_factor if is_odds else _signed,
        level=_factor if is_odds else _short,
    )
    templates.globals.update(
        percent=percent, amount=amount, expit=expit, calibration_chart=_calibration_chart
    )
    n_charts = max(_MOST_CHARTS // len(overview.readings), _FEWEST_CHARTS)
    if len(overview.readings) == 1:
        n_charts = len(overview.readings[0].curves)
    return templates.get_template("model.html").render(
        vars(overview),
        drawings=[_drawing(reading, n_charts, is_odds) for reading in overview.readings],
        trial=trial,
        raises=RAISES,
        lowers=LOWERS,
    )


def _drawing(reading: Reading, n_charts: int, is_odds: bool) -> dict[str, Any]:
    """One reading's charts, and the grids of those pairs in which a reader would see something."""
    reach = 1.1 * reach_of([curve for curve, _ in reading.curves], is_odds)
    depth = depth_of([surface for surface, _ in reading.pairs], is_odds)
    least = _LEAST_LOG_FACTOR if is_odds else _LEAST_PAIR_SHARE * reach
    grids = [(surface, share, _grid(surface, depth)) for surface, share in reading.pairs]
    return {
        "charts": [(*pair, _chart(pair[0], reach, is_odds)) for pair in reading.curves[:n_charts]],
        "grids": [
            (surface, share, grid) for surface, share, grid in grids if grid["peak"] >= least
        ],
    }


def _calibration_chart(groups: Sequence[Group], as_text: Callable[[float], str]) -> dict[str, Any]:
    """Places in a square of 200 units, which has the same scale on both axes."""
    values = np.array([group[1:] for group in groups])
    low = 0.0 if as_text is percent else values.min()
    high = max(values.max(), low + 1e-6 * (abs(low) or 1))
    places = np.interp(values, [low, high], [0, 200])
    places[:, 1:] = 200 - places[:, 1:]
    ticks = round_numbers(low, high, 3)
    texts = [f"{100 * tick:g}%" if as_text is percent else _short(tick) for tick in ticks]
    tick_places = np.interp(ticks, [low, high], [0, 200]).round(1)
    return {"points": places.round(1), "ticks": list(zip(tick_places, texts))}


def _short(number: float) -> str:
    """A round number for an axis, which has room for about six digits."""
    for size, suffix in (1e9, "bn"), (1e6, "M"), (1e3, "k"):
        if max(size, 1e4) <= abs(number) < 1e12:
            return f"{number / size:g}{suffix}"
    return f"{number:zg}"


def _signed(effect: float) -> str:
    """What is added to a number, in three digits."""
    rounded = float(f"{effect:.3g}")
    return "0" if rounded == 0 else f"{'+' if rounded > 0 else '−'}{amount(abs(rounded))}"


def _factor(effect: float) -> str:
    """Log-odds as what the odds are multiplied or divided by."""
    if abs(effect) >= math.log(1e6):
        size = f"1e{abs(effect) / math.log(10):.0f}"
    else:
        size = f"{float(f'{math.exp(abs(effect)):.2g}'):,g}"
    return "×1" if size == "1" else f"×{size}" if effect > 0 else f"÷{size}"


def _chart(curve: Curve, reach: float, is_odds: bool) -> dict[str, Any]:
    """A line for ranges, or bars for named states; and every state's numbers."""
    rows = list(zip(curve.column.states, curve.effects, curve.shares))
    edges = range_edges(curve)
    if edges is not None:
        return {"line": _line(curve, edges, reach, is_odds), "rows": rows}
    bars = []
    for state in named_states(curve, _MOST_NAMED):
        band = curve.effects[state] + curve.margins[state] * np.array([-1, 0, 1])
        lower, end, upper = np.interp(band, [-reach, reach], [0, 100])
        bar = f"left:{min(end, 50):.1f}%;width:{abs(end - 50):.1f}%"
        whisker = f"left:{lower:.1f}%;width:{upper - lower:.1f}%"
        bars.append((*rows[state], bar, whisker))
    return {"line": None, "bars": bars, "rows": rows}


def _line(curve: Curve, edges: Array, reach: float, is_odds: bool) -> dict[str, Any]:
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
    unit = math.log(2 if reach < math.log(100) else 10) if is_odds else 1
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
    means = rows @ surface.values @ columns.T
    cells = [
        [(value, f"{int(200 * min(abs(value) / depth, 1)):02x}") for value in row] for row in means
    ]
    return {"header": column_names, "rows": list(zip(row_names, cells)), "peak": abs(means).max()}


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
        fifths = np.floor(5 * midranks(shares))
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
