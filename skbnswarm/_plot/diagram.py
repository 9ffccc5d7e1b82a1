"""What a picture of a network shows, before anything has been placed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._jit import Array

INK = "#1f2933"
SLATE = "#44546a"
FILL = "#eaf1fa"


class Pen(NamedTuple):
    """How an edge is drawn."""

    colour: str = SLATE
    width: float = 1.2
    dashes: str = "solid"
    head: bool = True
    behind: bool = False
    hidden: bool = False  # It keeps its place in the layout.


class Look(NamedTuple):
    """How a box is drawn."""

    fill: str = FILL
    outline: str = SLATE
    dashes: str = "solid"
    bars: str = "#5b93d3"


class Box(NamedTuple):
    name: str
    look: Look = Look()
    states: Sequence[Any] = ()
    shares: Sequence[float] | None = None  # a bar for each state


class Arrow(NamedTuple):
    parent: int
    child: int
    pen: Pen


@dataclass
class Diagram:
    boxes: list[Box]
    order: list[int]  # from the top down; an arrow against it points upwards
    arrows: list[Arrow] = field(default_factory=list)
    legend: dict[str, Pen | Look] = field(default_factory=dict)
    captions: list[str] = field(default_factory=list)
    rows: list[int] | None = None  # each box's, from 0 with none left out; or else by the edges
    lanes: list[str] | None = None  # Boxes of one lane have the same place in their rows' order.
    across: bool = False  # whether the rows are columns, from left to right
    positions: Array | None = None  # (n_boxes, 2), on any scale, instead of rows
