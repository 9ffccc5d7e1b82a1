"""A node's box: its name, and below that its states or their bars."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._jit import Array
from .diagram import INK, SLATE, Box
from .lettering import LITERAL, printable, text_size

_NAME_SIZE = 10.0
_STATE_SIZE = 8.0
_PADDING = 6.0
_BAR_LENGTH = 36.0
_BAR_STEP = 11.0
_FIGURE_WIDTH = 31.0
_MOST_STATES = 8


class Face(NamedTuple):
    """A box, lettered and measured."""

    box: Box
    name: str
    lines: list[str]
    shares: list[float]  # one for each line, or none
    name_height: float
    size: tuple[float, float]


def measure(box: Box) -> Face:
    name = printable(box.name, 16, lines=3)
    name_width, name_height = text_size(name, _NAME_SIZE)
    lines, shares = _lines(box.states, box.shares)
    width, height = text_size("\n".join(lines), _STATE_SIZE) if lines else (0.0, 0.0)
    if shares:
        width = width + 4 + _BAR_LENGTH + _FIGURE_WIDTH
        height = len(lines) * _BAR_STEP
    size = max(name_width, width, 14.0) + 2.5 * _PADDING, name_height + height + 1.5 * _PADDING
    return Face(box, name, lines, shares, name_height, size)


def _lines(states: Sequence[Any], shares: Sequence[float] | None) -> tuple[list[str], list[float]]:
    """Of many states, only the likeliest or else the first get a line each."""
    weights = np.zeros(len(states)) if shares is None else np.asarray(shares)
    n_shown = len(states) if len(states) <= _MOST_STATES else _MOST_STATES - 1
    ranked = np.argsort(-weights, kind="stable")
    shown = np.sort(ranked[:n_shown])
    rest = ranked[n_shown:]
    lines = [printable(states[state], 44) for state in shown]
    bars = weights[shown].tolist()
    if len(rest):
        lines.append(f"and {len(rest):,} more")
        bars.append(weights[rest].sum())
    return lines, [] if shares is None else bars


def draw_box(ax: Any, face: Face, corner: Array, size: Array, scale: float) -> None:
    from matplotlib.patches import FancyBboxPatch, Rectangle

    look = face.box.look
    frame = FancyBboxPatch(tuple(corner), size[0], size[1], "round,pad=0,rounding_size=5", zorder=3)
    thickness = 0.8 if look.outline == SLATE else 1.6
    frame.set(facecolor=look.fill, edgecolor=look.outline, lw=thickness * scale, ls=look.dashes)
    ax.add_artist(frame)

    def write(x: float, y: float, text: str, align: str, points: float, colour: str) -> None:
        ax.text(
            x,
            y,
            text,
            ha=align,
            va="center",
            size=points * scale,
            color=colour,
            **LITERAL,
            zorder=4,
        )

    middle = corner[0] + size[0] / 2
    top = corner[1] + (size[1] + face.size[1]) / 2 - 0.75 * _PADDING  # The box may have grown.
    write(middle, top - face.name_height / 2, face.name, "center", _NAME_SIZE, INK)
    top -= face.name_height + 1
    if face.lines and not face.shares:
        height = (top + corner[1] + (size[1] - face.size[1]) / 2 + 0.75 * _PADDING - 1) / 2
        write(middle, height, "\n".join(face.lines), "center", _STATE_SIZE, SLATE)
    right = corner[0] + size[0] - _PADDING
    start = right - _FIGURE_WIDTH - _BAR_LENGTH
    for row, (line, share) in enumerate(zip(face.lines, face.shares)):
        y = top - (row + 0.5) * _BAR_STEP
        write(start - 4, y, line, "right", _STATE_SIZE, SLATE)
        write(right, y, _percent(share), "right", _STATE_SIZE, INK)
        for length, colour in ((_BAR_LENGTH, "white"), (_BAR_LENGTH * share, look.bars)):
            ax.add_artist(Rectangle((start, y - 3), length, 7, facecolor=colour, lw=0, zorder=4))


def _percent(share: float) -> str:
    """Only what is impossible or certain is shown as 0% or 100%."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-12 else f"{share:.0%}"
