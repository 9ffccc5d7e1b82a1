"""One graph from the votes of many."""

import warnings
from collections.abc import Hashable
from typing import Any, NamedTuple

import pandas as pd

from .._encoding.matching import listing

# Scutari and Nagarajan fit the strengths' distribution function F with a constant, in the L1 norm
# over [0, 1]. The best constant is the median of F, and F rises, so that is F(1/2): whatever the
# strengths, the edges that they keep are those above one half.
MAJORITY = 0.5


class Vote(NamedTuple):
    """A row of `bootstrap_edges`' table."""

    parent: Any
    child: Any
    strength: float
    direction: float

    @property
    def is_decided(self) -> bool:
        """Whether the direction is nearer to certainty than to a coin's toss."""
        return self.direction > 0.75


def read_votes(strengths: Any) -> list[Vote]:
    """The rows, strongest first, each in its commoner direction."""
    needed = list(Vote._fields)
    if not isinstance(strengths, pd.DataFrame):
        kind = type(strengths).__name__
        raise TypeError(
            f"strengths must be the DataFrame that bootstrap_edges gives; got a {kind}."
        )
    frame = strengths if "parent" in strengths else strengths.reset_index()
    absent = [name for name in needed if name not in frame]
    if absent:
        raise ValueError(f"strengths lacks {listing(absent)}. Give the table of bootstrap_edges.")
    votes: dict[frozenset[Hashable], Vote] = {}
    for parent, child, strength, direction in frame[needed].itertuples(index=False):
        pair = frozenset((parent, child))
        if len(pair) == 1 or pair in votes or not (0 <= strength <= 1 and 0 <= direction <= 1):
            raise ValueError(
                "strengths needs one row per pair of nodes, with a strength and a direction from 0 "
                f"to 1; see {parent!r} and {child!r}."
            )
        ends = (parent, child) if direction >= 0.5 else (child, parent)
        votes[pair] = Vote(*ends, strength, max(direction, 1 - direction))
    return sorted(votes.values(), key=lambda vote: (-vote.strength, -vote.direction))


def orient(votes: list[Vote]) -> list[tuple[Any, Any]]:
    """These edges without a cycle, in the same order."""
    children: dict[Hashable, set[Hashable]] = {node: set() for vote in votes for node in vote[:2]}
    dropped = []
    # The unanimous go first, so that a direction that the user knows is the last to give way.
    for vote in sorted(votes, key=lambda vote: vote.direction < 1):
        if vote.is_decided and not _leads_to(children, vote.child, vote.parent):
            children[vote.parent].add(vote.child)
        elif vote.direction == 1:
            dropped.append(vote)
    if dropped:
        edges = listing([vote[:2] for vote in dropped])
        warnings.warn(f"These edges would close a cycle, and are left out: {edges}.", stacklevel=3)
    kept = [vote for vote in votes if vote not in dropped]
    height = _heights(children, kept)
    return [(a, b) if height[a] > height[b] else (b, a) for a, b, _, _ in kept]


def _leads_to(children: dict[Hashable, set[Hashable]], start: Hashable, end: Hashable) -> bool:
    reached = set()
    frontier = {start}
    while frontier and end not in frontier:
        reached |= frontier
        frontier = {child for node in frontier for child in children[node]} - reached
    return bool(frontier)


def _heights(children: dict[Hashable, set[Hashable]], votes: list[Vote]) -> dict[Hashable, int]:
    """An order of the nodes, from the bottom up, in which the other edges make few colliders.

    Two undecided edges that met head to head would claim an independence that no vote was for. As
    in Dor and Tarsi's extension, the next node is one that can be the child of all that it joins.
    """
    # For each node and each neighbour not yet placed, the support lost if the node is the child.
    losses: dict[Hashable, dict[Hashable, float]] = {node: {} for node in children}
    for parent, child, _, direction in votes:
        losses[parent][child] = direction - 0.5
        losses[child][parent] = 0.0

    def cost(node: Hashable) -> tuple[bool, bool, float]:
        near = losses[node]
        if not children[node].isdisjoint(near):
            return True, True, 0.0
        free = [other for other in near if node not in children[other]]
        collides = any(a != b and b not in losses[a] for a in free for b in near)
        return False, collides, sum(near.values())

    costs = {node: cost(node) for node in children}
    heights: dict[Hashable, int] = {}
    while costs:
        node = min(costs, key=costs.__getitem__)
        heights[node] = len(heights)
        del costs[node]
        for other in losses[node]:
            del losses[other][node]
            costs[other] = cost(other)
    return heights
