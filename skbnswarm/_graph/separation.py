"""What the graph alone says of independence."""

from collections.abc import Sequence


def connected_nodes(
    parents: Sequence[Sequence[int]], sources: set[int], given: set[int]
) -> set[int]:
    """The nodes, other than those given, that are not d-separated from the sources.

    This is Shachter's Bayes ball. A node that is not given passes the ball on, and returns one from
    a child to its other children. A given node only bounces a parent's ball back to its parents.
    """
    children: list[list[int]] = [[] for _ in parents]
    for child, above in enumerate(parents):
        for parent in above:
            children[parent].append(child)
    waiting = [(source, True) for source in sources]
    visits = set(waiting)
    while waiting:
        node, from_child = waiting.pop()
        goes_up = from_child != (node in given)
        steps = [(parent, True) for parent in parents[node] if goes_up]
        steps += [(child, False) for child in children[node] if node not in given]
        waiting += [step for step in steps if step not in visits]
        visits.update(steps)
    return {node for node, _ in visits} - given


def blanket(parents: Sequence[Sequence[int]], node: int) -> list[int]:
    """A node's parents, its children and their other parents, in order."""
    families = ({child, *above} for child, above in enumerate(parents))
    return sorted({member for family in families if node in family for member in family} - {node})
