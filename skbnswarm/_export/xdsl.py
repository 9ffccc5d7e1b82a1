"""Read and write GeNIe's XDSL. The file is untrusted: only a ValueError may come out."""

import math
import re
import warnings
from collections.abc import Iterator
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

import numpy as np

from .._jit import Array
from .._limits import MAX_PARENTS
from .drafts import DraftNetwork, DraftNode, Parts, stray_rows, unsupported
from .spelling import grid_places, spell
from .tokens import Syntax, Tokens
from .xdsl_plates import without_plate
from .xml_trees import only_text, parse_xml

# GeNIe needs parents before their children, so this property keeps our own order.
_ORDER = "skbnswarm_order"
_NAMES = Syntax("", re.compile(r"\s*+"), re.compile(r"\S++"), re.compile(""))


def parse_xdsl(data: bytes, encoding: str | None = None) -> Parts:
    tree = parse_xml(data, encoding, "GeNIe", "smile")
    draft = DraftNetwork()
    elements = sorted(tree.findall("nodes/*"), key=_place_in_order)
    elements = without_plate(elements, tree.findall("dynamic/*"))
    for element in elements:
        name = element.get("id", "")
        if element.tag not in ("cpt", "deterministic", "noisymax"):
            raise unsupported(name, element.tag)
        states = [state.get("id", "") for state in element.findall("state")]
        draft.declare(name, states, _properties(element).items())
    # Every size is checked before any table is built.
    nodes = [draft.family(node.get("id", ""), _parents(node, draft)) for node in elements]
    by_pyagrum = any("aGrUM" in genie.get("app", "") for genie in tree.findall("extensions/genie"))
    for element, node in zip(elements, nodes):
        if element.tag == "cpt":
            node.add_table(_listed_table(element, node, first_parent_fastest=by_pyagrum))
        elif element.tag == "deterministic":
            node.add_table(_deterministic_table(element, node))
        else:
            node.add_table(_noisy_max_table(element, node))
    parts = draft.finish()
    if by_pyagrum and any(len(parents) > 1 for parents in parts[1]):
        warnings.warn(
            "pyAgrum wrote this file, and up to 3.3.1 at least it orders the rows of an XDSL table "
            "unlike GeNIe. They were read in pyAgrum's order. Its .bif and .net files are safer.",
            stacklevel=4,
        )
    return parts


def _properties(element: Element) -> dict[str, str]:
    return {item.get("id", ""): item.text or "" for item in element.findall("property")}


def _place_in_order(element: Element) -> float:
    place = _properties(element).get(_ORDER, "").strip()
    return float(place) if place.isdecimal() else math.inf


def _parents(element: Element, draft: DraftNetwork) -> list[str]:
    tokens = Tokens(only_text(element, "parents"), _NAMES)
    parents = tokens.labels(draft.names, "a parent's name", "", MAX_PARENTS)
    draft.check_spaced(parents)
    return parents


def _listed_table(element: Element, node: DraftNode, first_parent_fastest: bool) -> Array:
    *sizes, n_states = node.shape
    table = node.probabilities(only_text(element, "probabilities"), math.prod(node.shape))
    if first_parent_fastest:
        return np.moveaxis(table.reshape(*reversed(sizes), n_states).T, 0, -1)
    return table


def _deterministic_table(element: Element, node: DraftNode) -> Array:
    *sizes, n_states = node.shape
    results = node.entries(only_text(element, "resultingstates"), math.prod(sizes), "results")
    table = np.zeros((len(results), n_states))
    table[np.arange(len(results)), [node.code(state) for state in results]] = 1
    return table


def _noisy_max_table(element: Element, node: DraftNode) -> Array:
    """Each parent, and the leak, draws a state on its own; the one that is listed first wins."""
    *sizes, n_states = node.shape
    strengths = node.entries(only_text(element, "strengths"), sum(sizes), "strengths")
    text = only_text(element, "parameters")
    rows = node.probabilities(text, (sum(sizes) + 1) * n_states).reshape(-1, n_states)
    stray = stray_rows(rows)
    if len(stray):
        total = rows[stray[0]].sum()
        raise ValueError(f"Noisy-MAX parameters of {node.name!r} sum to {total:.6g}, not 1.")
    # The probability of drawing each state or a later one.
    tails = np.cumsum(rows[:, ::-1], axis=1)[:, ::-1] / rows.sum(axis=1, keepdims=True)
    joint = tails[-1]
    start = 0
    for size in sizes:
        # A parent's rows are in the order in which its strengths list its states.
        order = strengths[start : start + size]
        row_of = {state: start + at for at, state in enumerate(order)}
        if set(row_of) != set(map(str, range(size))):
            raise ValueError(f"The strengths of {node.name!r} must list each parent's state once.")
        joint = joint[..., None, :] * tails[[row_of[str(state)] for state in range(size)]]
        start += size
    return np.abs(np.diff(joint, append=0))


def xdsl_lines(parts: Parts) -> Iterator[str]:
    nodes = spell(*parts, digits=False)  # Its words need no escaping.
    places = grid_places(nodes)
    order = {node.name: at for at, node in enumerate(nodes)}
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield from ('<smile version="1.0" id="unknown" numsamples="10000">', "  <nodes>")
    for name in places:
        node = nodes[order[name]]
        yield f'    <cpt id="{name}">'
        yield from (f'      <state id="{state}" />' for state in node.states)
        if node.parents:
            yield f"      <parents>{' '.join(node.parents)}</parents>"
        yield f"      <probabilities>{' '.join(node.rows)}</probabilities>"
        for key, value in {_ORDER: str(order[name]), **node.properties}.items():
            yield f'      <property id="{key}">{value}</property>'
        yield "    </cpt>"
    yield from ("  </nodes>", "  <extensions>")
    yield '    <genie version="1.0" app="skbnswarm" name="unknown">'
    for name, (x, y) in places.items():
        title = "".join(filter(str.isprintable, str(parts[0][order[name]].name))).strip()
        yield f'      <node id="{name}">'
        yield f"        <name>{escape(title or name)}</name>"
        yield '        <interior color="e5f6f7" />'
        yield '        <outline color="000080" />'
        yield '        <font color="000000" name="Arial" size="8" />'
        yield f"        <position>{x} {y} {x + 120} {y + 40}</position>"
        yield "      </node>"
    yield from ("    </genie>", "  </extensions>", "</smile>")
