"""Small charts of a model's curves and pairs, drawn with matplotlib."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._extras import require
from .._jit import Array
from .._terms.effects import Curve, Surface
from .curves import (
    LOWERS,
    NEUTRAL,
    RAISES,
    depth_of,
    histogram,
    named_states,
    off_scale,
    range_edges,
    reach_of,
    round_numbers,
    ticks_of,
)
from .diagram import INK
from .lettering import LITERAL, printable

_MOST_NAMED = 12
_WIDTH = 3.1  # inches for one chart
_HEIGHT = 2.6
_STRIP = 0.16  # of a chart's height, for the rows' distribution


def draw_effects(panels: Sequence[Curve | Surface], title: str, unit: str) -> Any:
    """A figure with one chart for each, on one scale."""
    n_across = min(len(panels), 3 if len(panels) in (5, 6, 9) else 4)
    n_down = math.ceil(len(panels) / n_across)
    size = max(_WIDTH * n_across, 5.0), max(_HEIGHT * n_down + 0.3, 3.6 * (n_across == 1))
    figure = require("matplotlib.pyplot", "plot").figure(figsize=size, layout="constrained")
    curves = [panel for panel in panels if isinstance(panel, Curve)]
    surfaces = [panel for panel in panels if isinstance(panel, Surface)]
    is_odds = unit == "log-odds"
    reach = 1.1 * reach_of(curves, is_odds)
    depth = depth_of(surfaces, is_odds)
    for place, panel in enumerate(panels):
        ax = figure.add_subplot(n_down, n_across, place + 1)
        ax.tick_params(labelsize="small")
        if isinstance(panel, Surface):
            _draw_surface(ax, panel, depth, unit)
        else:
            _draw_curve(ax, panel, reach)
            ax.set_ylabel("" if place % n_across else unit)
    figure.suptitle(printable(title, int(10 * size[0]), lines=2), **LITERAL)
    return figure


def _draw_curve(ax: Any, curve: Curve, reach: float) -> None:
    """A line over the ranges, then a mark for each named state, with the rows beneath both."""
    named = named_states(curve, _MOST_NAMED)
    edges = range_edges(curve)
    title = printable(curve.column.name, 30)
    floor = -reach * (1 + 2 * _STRIP)
    lower, middle, upper = (
        np.clip(curve.effects + side * curve.margins, -reach, reach) for side in (-1, 0, 1)
    )
    if edges is None:
        places = np.arange(len(named), dtype=float)
        width = 0.6
        shares = curve.shares[named]
        _name_ticks(ax.xaxis, curve, named)
        ax.set_xlim(-0.6, len(named) - 0.4)
        if len(named) < len(curve.effects):
            title += f" ({len(named)} of {len(curve.effects):,})"
        bars = places
    else:
        ranges = slice(len(edges) - 1)
        band = {"baseline": lower[ranges], "fill": True, "alpha": 0.2, "linewidth": 0}
        ax.stairs(upper[ranges], edges, color=LOWERS, **band)
        ax.stairs(middle[ranges], edges, baseline=None, color=INK, linewidth=1.5, clip_on=False)
        for state in off_scale(curve.effects[: len(edges) - 1], reach):
            _mark_overflow(ax, edges[state : state + 2].mean(), curve.effects[state], reach)
        sides, shares = histogram(curve, edges)
        width = sides[1] - sides[0]
        ticks, labels = ticks_of(curve, edges)
        places = np.full(len(named), edges[-1] + 4 * width)
        bars = np.append(sides[:-1] + width / 2, places)
        shares = np.append(shares, curve.shares[named])
        ax.set_xticks(ticks, labels)
        for place in places:
            ax.annotate(
                "missing", (place, 1), xycoords=("data", "axes fraction"), ha="center", size=8
            )
            ax.axvline(place - 2 * width, color=NEUTRAL, linewidth=0.6, linestyle=":")
        ax.set_xlim(edges[0], edges[-1] + 6 * width * len(named))
    for place, state in zip(places, named):
        is_gap = curve.column.gap and state == len(curve.effects) - 1
        ax.vlines(place, lower[state], upper[state], color=LOWERS, alpha=0.3, linewidth=7)
        if abs(curve.effects[state]) > reach:
            _mark_overflow(ax, place, curve.effects[state], reach)
        else:
            ax.plot(place, middle[state], "D" if is_gap else "o", color=INK, markersize=4.5)
    heights = 1.8 * _STRIP * reach * np.divide(shares, np.max(shares) or 1)
    ax.bar(bars, heights, width, bottom=floor, color=NEUTRAL, alpha=0.6, linewidth=0)
    ax.axhline(0, color=NEUTRAL, linewidth=0.6, zorder=0)
    ax.set_ylim(floor, reach)
    ax.set_yticks(round_numbers(-reach, reach, 5))
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_title(title, fontsize="medium", loc="left", **LITERAL)


def _mark_overflow(ax: Any, place: float, effect: float, reach: float) -> None:
    """An arrowhead at the end of the scale, with the number that lies past it."""
    side = np.sign(effect)
    ax.plot(place, side * reach, "^" if side > 0 else "v", color=INK, markersize=5, clip_on=False)
    text = {"textcoords": "offset points", "ha": "center", "va": "center", "size": 8}
    ax.annotate(f"{effect:+.1f}", (place, side * reach), (0, -9 * side), **text)


def _draw_surface(ax: Any, surface: Surface, depth: float, unit: str) -> None:
    colours = require("matplotlib.colors", "plot").LinearSegmentedColormap.from_list(
        "effects", [LOWERS, "white", RAISES]
    )
    across, columns = _lay_out(ax.xaxis, surface.first)
    up, rows = _lay_out(ax.yaxis, surface.second)
    values = surface.values[np.ix_(columns, rows)].T
    mesh = ax.pcolormesh(across, up, values, cmap=colours, vmin=-depth, vmax=depth)
    ax.figure.colorbar(mesh, ax=ax, label=f"added {unit}", extend="both")
    if not values.any():
        ax.text(0.5, 0.5, "The pair adds nothing.", ha="center", transform=ax.transAxes)


def _lay_out(axis: Any, curve: Curve) -> tuple[Array, Array]:
    """Label one side of a heat map, and give its cells' edges and states."""
    named = named_states(curve, _MOST_NAMED)
    edges = range_edges(curve)
    axis.set_label_text(printable(curve.column.name, 30), **LITERAL)
    if edges is None:
        _name_ticks(axis, curve, named)
        return np.arange(len(named) + 1) - 0.5, named
    ticks, labels = ticks_of(curve, edges)
    width = (edges[-1] - edges[0]) / 6
    if len(named):
        clear = np.flatnonzero(ticks < edges[-1] - width * (axis.axis_name == "x"))
        ticks = np.append(ticks[clear], edges[-1] + width / 2)
        labels = [*(labels[tick] for tick in clear), "missing"]
        edges = np.append(edges, edges[-1] + width)
    axis.set_ticks(ticks, labels)
    return edges, np.arange(len(edges) - 1)


def _name_ticks(axis: Any, curve: Curve, named: Array) -> None:
    states = curve.column.states
    labels = [printable(states[state], 16) for state in named]
    crowded = axis.axis_name == "x" and len(labels) * max(map(len, labels)) > 32
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(range(len(named)), labels, **slant, **LITERAL)
