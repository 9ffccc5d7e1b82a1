"""Draw a network with matplotlib. One unit of the picture is one point."""

import io
from typing import Any

import numpy as np

from .._extras import require
from .._jit import Array
from .boxes import draw_box, measure
from .diagram import Diagram, Pen
from .legends import add_legend
from .scene import arrange, with_head

_MARGIN = 8.0
_MAX_INCHES = 100.0


def edge_widths(strengths: Array) -> Array:
    """Line widths in points. The square root keeps weak edges distinct from each other."""
    return 0.6 + 3.0 * np.sqrt(strengths / max(strengths.max(initial=0), 1e-9))


def svg(diagram: Diagram) -> str:
    """The picture as SVG text, made without pyplot so that no window or figure is left open."""
    figure = require("matplotlib.figure", "plot").Figure()
    draw(diagram, figure.add_axes((0, 0, 1, 1)), resize=True)
    text = io.StringIO()
    with require("matplotlib", "plot").rc_context({"svg.hashsalt": "skbnswarm"}):  # Fixed ids.
        figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def draw(diagram: Diagram, ax: Any = None, resize: bool = False) -> Any:
    """Draw on these axes, shrunk to fit them, or on a new figure of the right size."""
    if ax is None:
        ax = require("matplotlib.pyplot", "plot").figure().add_axes((0, 0, 1, 1))
        resize = True
    faces = [measure(box) for box in diagram.boxes]
    scene = arrange(diagram, np.array([face.size for face in faces]))
    scale = _frame(ax, diagram, *scene.bounds, resize)
    for arrow, line in zip(diagram.arrows, scene.lines):
        if not arrow.pen.hidden:
            _draw_edge(ax, line, arrow.pen, scale)
    for face, centre, size in zip(faces, scene.centres, scene.sizes):
        draw_box(ax, face, centre - size / 2, size, scale)
    return ax


def _frame(ax: Any, diagram: Diagram, low: Array, high: Array, resize: bool) -> float:
    """Fit the axes around the picture and its legend, and return the points per unit."""
    room = high[0] - low[0]
    has_legend = bool(diagram.legend or diagram.captions)
    if has_legend:
        width, height = (
            add_legend(ax, diagram, room, 1).get_window_extent().size * 72 / ax.figure.dpi
        )
        overhang = max(0, width - room) / 2
        low = low - (overhang, height + _MARGIN)
        high = high + np.array([overhang, 0])
    inches = (high - low + 2 * _MARGIN) / 72
    if resize:
        ax.figure.set_size_inches(inches * min(1.0, _MAX_INCHES / inches.max()))
    available = ax.bbox.size / ax.figure.dpi
    scale = min(1.25, *(available / inches))
    middle = (low + high) / 2
    half = 36 * available / scale
    ax.set_xlim(middle[0] - half[0], middle[0] + half[0])
    ax.set_ylim(middle[1] - half[1], middle[1] + half[1])
    ax.set_axis_off()
    if has_legend:
        anchor = middle[0], low[1] - _MARGIN
        add_legend(ax, diagram, room, scale).set_bbox_to_anchor(anchor, ax.transData)
    return float(scale)


def _draw_edge(ax: Any, points: Array, pen: Pen, scale: float) -> None:
    from matplotlib.patches import PathPatch, Polygon
    from matplotlib.path import Path

    zorder = 1 if pen.behind else 2
    if pen.head:
        points, head = with_head(points, pen.width)
        ax.add_artist(Polygon(head, facecolor=pen.colour, linewidth=0, zorder=zorder))
    step = [Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4]
    line = Path(points, [Path.MOVETO, *step * (len(points) // 4), Path.LINETO])
    style = {"color": pen.colour, "lw": pen.width * scale, "ls": pen.dashes, "zorder": zorder}
    ax.add_artist(PathPatch(line, fill=False, **style))
