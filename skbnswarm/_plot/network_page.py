"""The page on which a reader clicks evidence into a network. Its scripts are in `templates`."""

import base64
import math
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from .._jit import Array
from .diagram import Diagram
from .pages import templates_of
from .scene import Scene, arrange, with_head

# In pixels, as network.css has them.
_LEAST_WIDTH = 210
_MOST_WIDTH = 300
_FIGURES_WIDTH = 108  # what a state's line takes besides its label
_LETTER_WIDTH = 7.6
_STATE_HEIGHT = 24
_MOST_STATES = 12  # More scroll within their card.
_NAME_LINE = 17
_LETTERS_PER_LINE = 19
_MARGIN = 20
_WINDOW = 1366, 650
_LEGIBLE = 1.4  # Shrunk by more than this, the cards are hard to read.
_PIXELS_PER_POINT = 1.8  # The layout's gaps suit the smaller boxes of a figure.


class Factor(NamedTuple):
    parents: list[int]
    table: Array  # an axis for each parent, and the last for the node


class Details(NamedTuple):
    """A table of texts, to show instead of a node's probabilities."""

    about: str
    header: list[str]
    rows: list[list[str]]


class PageNode(NamedTuple):
    name: str
    states: list[str]  # as a link names them
    labels: list[str]  # as a reader sees them
    parents: list[int]
    table: Array | None  # its probabilities; or else
    terms: list[Factor]  # the parts of its logits
    details: Details | None


def render(nodes: Sequence[PageNode], diagram: Diagram, notes: Sequence[str]) -> str:
    """One HTML file that fetches nothing."""
    from markupsafe import Markup

    sizes = np.array(list(map(_card_size, nodes))) / _PIXELS_PER_POINT
    scene = arrange(diagram, sizes)
    if not diagram.across and _shrinking(scene) > _LEGIBLE:  # Screens are wider than high.
        turned = replace(diagram, across=True)
        sideways = arrange(turned, sizes)
        if _shrinking(sideways) < _shrinking(scene):
            diagram = turned
            scene = sideways
    low, high = scene.bounds

    def pixels(points: Array) -> Array:
        """On a page, y runs down."""
        moved = (points - (low[0], high[1])) * (_PIXELS_PER_POINT, -_PIXELS_PER_POINT)
        return (moved + _MARGIN).round(1)

    cards = []
    for place, (node, centre, size) in enumerate(zip(nodes, scene.centres, scene.sizes)):
        x, y = pixels(centre + size * (-0.5, 0.5))
        width, height = (size * _PIXELS_PER_POINT).round(1)
        cards.append(
            node._asdict() | {"node": place, "x": x, "y": y, "width": width, "height": height}
        )
    # Tab and the list then go through the nodes as one reads the picture.
    middles = scene.centres.round(3) * (1, -1)
    order = np.lexsort(middles.T[:: -1 if diagram.across else 1])

    edges = []
    for (parent, child, pen), line in zip(diagram.arrows, scene.lines):
        if not pen.hidden:
            shortened, head = with_head(line, pen.width)
            edges.append({
                "parent": parent,
                "child": child,
                "path": _path(pixels(shortened)),
                "head": _listed(pixels(head)),
                "colour": pen.colour,
                "width": round(pen.width * _PIXELS_PER_POINT, 1),
            })  # fmt: skip

    def source(name: str) -> Markup:
        """A file of ours, in which braces mean nothing to Jinja."""
        return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))

    width, height = np.ceil((high - low) * _PIXELS_PER_POINT + 2 * _MARGIN)
    template = templates_of(__package__).get_template("network.html")
    return template.render(
        cards=[cards[place] for place in order],
        edges=edges,
        nodes=list(map(_for_script, nodes)),
        notes=notes,
        width=width,
        height=height,
        source=source,
    )


def _shrinking(scene: Scene) -> float:
    """How many times too large it is for a laptop's window."""
    low, high = scene.bounds
    return float(np.max((high - low) * _PIXELS_PER_POINT / _WINDOW))


def _card_size(node: PageNode) -> tuple[float, float]:
    n_lines = min(math.ceil(len(node.name) / _LETTERS_PER_LINE), 4) or 1
    states = min(len(node.states), _MOST_STATES) * _STATE_HEIGHT
    width = _FIGURES_WIDTH + _LETTER_WIDTH * max(map(len, node.labels))
    return np.clip(width, _LEAST_WIDTH, _MOST_WIDTH), 12 + n_lines * _NAME_LINE + states


def _path(line: Array) -> str:
    curves = "".join(f"L{_listed(c[:1])}C{_listed(c[1:])}" for c in line[1:-1].reshape(-1, 4, 2))
    return f"M{_listed(line[:1])}{curves}L{_listed(line[-1:])}"


def _listed(points: Array) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in points.tolist())


def _for_script(node: PageNode) -> dict[str, Any]:
    """The node as inference.js and network.js take it."""
    record = {
        "name": node.name,
        "size": len(node.states),
        "states": node.states,
        "labels": node.labels,
        "parents": node.parents,
        "details": node.details and node.details._asdict(),
    }
    if node.table is not None:
        return record | {"table": _packed(node.table)}
    return record | {
        "terms": [{"parents": t.parents, "table": _packed(t.table)} for t in node.terms]
    }


def _packed(table: Array) -> str:
    """Every bit of its numbers, in fewer characters than decimals would take."""
    return base64.b64encode(table.astype("<f8").tobytes()).decode()
