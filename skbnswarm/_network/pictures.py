"""What a network's picture says, and in which colours."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from .._inference.posterior import Posterior
from .._nodes.appearance import Appearance
from .._nodes.coded import CodedNetwork
from .._plot.diagram import SLATE, Arrow, Box, Diagram, Look, Pen
from .._plot.drawing import edge_widths
from .consensus import MAJORITY, read_votes
from .edge_lists import edge_pairs
from .placing import place
from .positions import position_of
from .strength import edge_strengths

Pens = dict[tuple[int, int], Pen]

_CAVEAT = "This network is only a part of its model, and does not give the model's probabilities."
_OBSERVED = Look(fill="#dcdfe4", bars=SLATE)
_CONTINUOUS = Look(fill="#e3f3e6")
_SET = Look(fill="#ffe58a")
_HUB = Look(fill="#fde9d0")
_HUB_PEN = Pen("#f0c089", behind=True)
_EXTRA = Pen("#0072b2", 2.2)
_TURNED = Pen("#d55e00", 2.2)
_ABSENT = Pen("#b0489a", dashes="dotted", behind=True)
_SHARED = Pen("#8793a3")
_UNDECIDED = Pen(dashes="dashed", head=False)
_COLOURS = "#0072b2 #d55e00 #009e73 #b0489a #c79500 #35b0e0 #7a4b22 #6a4fd0 #ff7fae #7f9a1c".split()  # noqa: SIM905
_MOST_PLAIN_EDGES = 25


def diagram_of(
    network: CodedNetwork,
    appearance: Appearance,
    nodes: Sequence[int] | None = None,
    states: bool = False,
    posterior: Posterior | None = None,
    strengths: Any = None,
    reference: Any = None,
    **placing: Any,
) -> Diagram:
    """The picture that `BayesianNetwork.plot` describes. `placing` is for `place`.

    After `do`, the edges that were cut are hidden but still laid out, so that nothing moves.
    """
    shown = list(range(len(network.columns))) if nodes is None else sorted(set(nodes))
    if not shown:
        raise ValueError("nodes must name one node or more.")
    box_of = {node: at for at, node in enumerate(shown)}
    whole = appearance.before_do or network
    all_edges = [(parent, child) for child, above in enumerate(whole.parents) for parent in above]
    edges = [edge for edge in all_edges if edge[1] not in appearance.set_nodes]
    columns = [network.columns[node] for node in shown]
    listed = states or posterior is not None
    diagram = Diagram(
        [Box(column.name, states=column.states if listed else ()) for column in columns],
        [box_of[node] for node in whole.order if node in box_of],
        captions=[_CAVEAT] if network.caveat else [],
    )
    if strengths is None and reference is None:
        widths = edge_widths(edge_strengths(whole)).tolist()
        pens = _among(box_of, {edge: Pen(width=width) for edge, width in zip(all_edges, widths)})
        _colour_by_parent(diagram, pens)
        cut = set(all_edges) - set(edges)
    else:
        pens = dict.fromkeys(edges, Pen())
        if reference is not None:
            _compare(pens, diagram.legend, _edges_by_position(reference, "reference", network))
        if strengths is not None:
            _weigh(pens, diagram.legend, strengths, network, is_alone=reference is None)
        cut = {edge for edge in all_edges if edge not in pens and edge[::-1] not in pens}
        pens = _among(box_of, dict.fromkeys(sorted(cut), Pen()) | pens)
    diagram.arrows = [
        Arrow(a, b, pen._replace(hidden=(shown[a], shown[b]) in cut))
        for (a, b), pen in pens.items()
    ]
    continuous = [box_of[node] for node in shown if node in network.continuous]
    _restyle(diagram, continuous, "continuous", fill=_CONTINUOUS.fill)
    if posterior is not None:
        _add_bars(diagram, shown, posterior)
    if len(shown) < len(network.columns):
        diagram.captions.append(f"{len(shown):,} of {len(network.columns):,} nodes are shown.")
        orphans = [box_of[b] for a, b in edges if b in box_of and a not in box_of]
        _restyle(diagram, orphans, "has parents that are not shown", dashes="dashed")
    set_boxes = [box_of[node] for node in shown if node in appearance.set_nodes]
    _restyle(diagram, set_boxes, "set by do", fill=_SET.fill)
    diagram.legend = {
        key: style for key, style in diagram.legend.items() if _is_drawn(key, diagram)
    }
    place(diagram, network, shown, appearance, **placing)
    return diagram


def edge_widths_of(network: CodedNetwork, appearance: Appearance) -> list[float]:
    """In points, child by child. After `do`, the edges that are left are as wide as before."""
    whole = appearance.before_do or network
    children = [child for child, above in enumerate(whole.parents) for _ in above]
    widths = edge_widths(edge_strengths(whole)).tolist()
    return [width for child, width in zip(children, widths) if child not in appearance.set_nodes]


def _among(box_of: dict[int, int], pens: Pens) -> Pens:
    return {(box_of[a], box_of[b]): pen for (a, b), pen in pens.items() if {a, b} <= box_of.keys()}


def _is_drawn(label: str, diagram: Diagram) -> bool:
    """Whether the picture has what this entry of its legend explains."""
    style = diagram.legend[label]
    pens = [arrow.pen for arrow in diagram.arrows if not arrow.pen.hidden]
    if isinstance(style, Look):
        if style.fill != Look().fill:
            return any(box.look.fill == style.fill for box in diagram.boxes)
        return style.outline == SLATE or any(pen.colour in _COLOURS for pen in pens)
    if style.colour == Look().bars:
        return any(box.shares and box.look.bars == style.colour for box in diagram.boxes)
    if not style.head:
        return any(not pen.head for pen in pens)
    if style.colour != SLATE:
        return any(pen.colour == style.colour for pen in pens)
    # The others are a scale of widths, on which each edge belongs to the nearest.
    scale = [
        other.width
        for other in diagram.legend.values()
        if isinstance(other, Pen) and other.colour == SLATE and other.head
    ]
    return any(min(scale, key=lambda width: abs(width - pen.width)) == style.width for pen in pens)


def _restyle(diagram: Diagram, nodes: Collection[int], label: str, **changes: str) -> None:
    for node in nodes:
        box = diagram.boxes[node]
        diagram.boxes[node] = box._replace(look=box.look._replace(**changes))
    if nodes:
        diagram.legend[label] = Look(**changes)


def _add_bars(diagram: Diagram, shown: list[int], posterior: Posterior) -> None:
    marginals = posterior.marginals()
    for at, node in enumerate(shown):
        box = diagram.boxes[at]
        found = marginals[node].tolist()
        is_discrete = node not in posterior.network.continuous
        diagram.boxes[at] = (
            box._replace(shares=found) if is_discrete else _with_moments(box, *found)
        )
    known = set(range(len(marginals))) - set(posterior.unknown)
    label = "probability given the evidence" if known else "probability"
    if any(box.shares for box in diagram.boxes):
        diagram.legend[label] = Pen(Look().bars, 6.0)
    observed = [at for at, node in enumerate(shown) if node in known]
    _restyle(diagram, observed, "evidence", fill=_OBSERVED.fill, bars=_OBSERVED.bars)
    n_hidden = len(known) - len(observed)
    if n_hidden:
        diagram.captions.append(f"The evidence includes {n_hidden:,} of the nodes not shown.")


def _with_moments(box: Box, mean: float, sd: float) -> Box:
    """The sd has two digits, and the mean as many decimals."""
    if not sd:
        return box._replace(states=[f"= {mean:.12g}"])
    decimals = 1 - math.floor(math.log10(sd))
    shown = [round(value, decimals) + 0.0 for value in (mean, sd)]  # Adding 0 turns -0 to 0.
    spec = f",.{max(decimals, 0)}f" if abs(decimals) < 7 else ".12g"
    return box._replace(states=[f"mean {shown[0]:{spec}}", f"sd {shown[1]:{spec}}"])


def _colour_by_parent(diagram: Diagram, pens: Pens) -> None:
    """Let a reader trace edges: in a large graph, the parents of one child differ in colour."""
    n_children = Counter(parent for parent, _ in pens)
    # A parent of most nodes, such as a class, gets pale edges that let the others stand out.
    hubs = [node for node, n in n_children.items() if n >= max(4, 0.6 * len(diagram.boxes))]
    plain = [edge for edge in pens if edge[0] not in hubs]
    colours = _distinct_colours(plain) if len(plain) > _MOST_PLAIN_EDGES else {}
    for (parent, child), pen in pens.items():
        coloured = _HUB_PEN if parent in hubs else Pen(colours.get(parent, SLATE))
        pens[parent, child] = coloured._replace(width=pen.width)
    for node, colour in colours.items():
        diagram.boxes[node] = diagram.boxes[node]._replace(look=Look(outline=colour))
    if pens:
        diagram.legend.update({"weak edge": Pen(width=0.8), "strong edge": Pen(width=3.4)})
    if colours:
        diagram.legend["an edge has its parent's colour"] = Look(outline=_COLOURS[0])
    _restyle(diagram, hubs, "a parent of most nodes", fill=_HUB.fill)


def _distinct_colours(edges: list[tuple[int, int]]) -> dict[int, str]:
    """For each parent of several, the colour least used by its children's other parents."""
    children: dict[int, list[int]] = {}
    for parent, child in edges:
        children.setdefault(parent, []).append(child)
    arriving: Counter[tuple[int, str]] = Counter()
    uses: Counter[str] = Counter()
    colours = {}
    for parent, below in sorted(children.items(), key=lambda item: -len(item[1])):
        if len(below) > 1:
            costs = [(sum(arriving[child, c] for child in below), uses[c]) for c in _COLOURS]
            colours[parent] = colour = _COLOURS[costs.index(min(costs))]
            arriving.update((child, colour) for child in below)
            uses[colour] += len(below)
    return colours


def _edges_by_position(graph: Any, parameter: str, network: CodedNetwork) -> list[tuple[int, int]]:
    try:
        ends = [
            [position_of(node, network.positions) for node in edge] for edge in edge_pairs(graph)
        ]
    except ValueError as error:
        raise ValueError(f"{parameter} must join this network's nodes. {error}") from None
    loops = [network.columns[a].name for a, b in ends if a == b]
    if loops:
        raise ValueError(f"{parameter} joins {loops[0]!r} to itself.")
    return [(parent, child) for parent, child in ends]


def _compare(pens: Pens, legend: dict[str, Pen | Look], reference: list[tuple[int, int]]) -> None:
    """Colour each edge by what the reference has. An edge that it lists both ways fits either."""
    theirs = set(reference)
    for a, b in pens:
        pens[a, b] = _SHARED if (a, b) in theirs else _TURNED if (b, a) in theirs else _EXTRA
    for a, b in reference:
        if (a, b) not in pens and (b, a) not in pens:
            pens[a, b] = _ABSENT._replace(width=2.2, head=(b, a) not in theirs)
    legend["in both"] = _SHARED
    legend["only in this network"] = _EXTRA
    legend["reversed in the reference"] = _TURNED
    legend["only in the reference"] = _ABSENT._replace(width=2.2)


def _weigh(
    pens: Pens, legend: dict[str, Pen | Look], strengths: Any, network: CodedNetwork, is_alone: bool
) -> None:
    """Give edges the bootstrap's widths. Unless a reference has them, colours mark dissent."""
    votes = read_votes(strengths)
    found = dict(zip(_edges_by_position([vote[:2] for vote in votes], "strengths", network), votes))
    for (a, b), pen in pens.items():
        vote = found.get((a, b)) or found.get((b, a))
        pen = pen._replace(width=_width(vote.strength if vote else 0))
        if vote and not vote.is_decided:
            pen = pen._replace(head=False, dashes="dashed" if pen.dashes == "solid" else pen.dashes)
        elif (b, a) in found and is_alone:
            pen = pen._replace(colour=_TURNED.colour)
        pens[a, b] = pen
    legend.update(
        {f"in {share:.0%} of resamples": Pen(width=_width(share)) for share in (1, 0.75, 0.5, 0)}
    )
    legend["direction undecided"] = _UNDECIDED
    if is_alone:
        for (a, b), vote in found.items():
            if vote.strength > MAJORITY and (a, b) not in pens and (b, a) not in pens:
                pens[a, b] = _ABSENT._replace(width=_width(vote.strength), head=vote.is_decided)
        legend["resamples point the other way"] = _TURNED
        legend["in most resamples, but not here"] = _ABSENT._replace(width=2.2)


def _width(strength: float) -> float:
    """The square spreads out the strengths above one half, which are those that get drawn."""
    return 0.4 + 2.6 * strength**2
