"""GeNIe's temporal plate, written out as ordinary nodes named ``x[t-1]`` and ``x[t]``."""

from xml.etree.ElementTree import Element, SubElement

from .._graph.slice_names import lagged_name
from .._limits import MAX_NODES, check_limit
from .drafts import unsupported
from .xml_trees import only_text

_MOST_LAGS = 1000


def without_plate(nodes: list[Element], transitions: list[Element]) -> list[Element]:
    """The nodes outside the plate, and then a slice of those on it for each lag.

    A transition is a node's table from some step on. Its parents are the node's ordinary ones,
    except for initial conditions, and then those that it lists, which are so many steps back.
    """
    kinds = {node.get("id", ""): node.get("dynamic", "normal") for node in nodes}
    for name, kind in kinds.items():
        if kind not in ("normal", "plate", "init"):
            raise unsupported(name, "terminal condition" if kind == "term" else kind)
    by_name = {}
    for transition in transitions:
        name = transition.get("id", "")
        written = transition.get("order", "")
        if kinds.get(name) != "plate" or not (
            written.isdecimal() and 0 < int(written) <= _MOST_LAGS
        ):
            raise ValueError(f"The temporal table of {name!r:.80} needs a plate node and an order.")
        if name in by_name:
            raise ValueError(
                f"Node {name!r:.80} has arcs of several temporal orders, which cannot be read. "
                "Have GeNIe unroll the network, and save that."
            )
        by_name[name] = int(written), transition
    lags = max([1, *(order for order, _ in by_name.values())])
    plate = [node for node in nodes if node.get("dynamic") == "plate"]
    check_limit(len(plate) * (lags + 1), MAX_NODES, "With its lags, the plate has {} variables")

    found = [node for node in nodes if node.get("dynamic") != "plate"]
    for step in range(lags + 1):
        lag = lags - step
        for node in plate:
            name = node.get("id", "")
            order, transition = by_name.get(name, (lags + 1, node))
            source = transition if step >= order else node
            parents = only_text(node, "parents").split()
            if step and source is node and any(kinds.get(parent) == "init" for parent in parents):
                raise ValueError(f"Node {name!r:.80} has no table for the steps after the first.")
            parents = [
                lagged_name(parent, lag) if kinds.get(parent) == "plate" else parent
                for parent in parents
                if not step or kinds.get(parent) != "init"
            ]
            if source is not node:
                parents += [
                    lagged_name(p, lag + order) for p in only_text(source, "parents").split()
                ]
            sliced = Element(source.tag, id=lagged_name(name, lag))
            sliced.extend(node.findall("state"))
            sliced.extend(
                part for part in source if part.tag not in ("state", "parents", "property")
            )
            SubElement(sliced, "parents").text = " ".join(parents)
            found.append(sliced)
    return found
