"""The legend and the captions beneath a picture of a network."""

import textwrap
from typing import Any

from .diagram import INK, Diagram, Look, Pen
from .lettering import text_size

_SIZE = 8.5
_LEAST_WIDTH = 330.0


def add_legend(ax: Any, diagram: Diagram, room: float, scale: float) -> Any:
    """Replace the axes' legend by one that suits a picture ``room`` points wide, before scaling."""
    room = max(room, _LEAST_WIDTH)
    widest = max((text_size(label, _SIZE)[0] for label in diagram.legend), default=0) + 5 * _SIZE
    lines = [textwrap.fill(caption, int(room / (0.56 * _SIZE))) for caption in diagram.captions]
    legend = ax.legend(
        [_sample(style, scale) for style in diagram.legend.values()],
        list(diagram.legend),
        title="\n".join(lines) or None,
        loc="lower center",
        ncols=max(1, int(room // widest)),
        frameon=False,
        fontsize=_SIZE * scale,
        title_fontsize=_SIZE * scale,
        labelcolor=INK,
        handlelength=2.4,
        borderaxespad=0.3,
    )
    legend.get_title().set(color=INK, multialignment="center")
    return legend


def _sample(style: Pen | Look, scale: float) -> Any:
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    if isinstance(style, Look):
        return Patch(facecolor=style.fill, edgecolor=style.outline, ls=style.dashes, lw=0.8 * scale)
    return Line2D([], [], color=style.colour, lw=style.width * scale, ls=style.dashes)
