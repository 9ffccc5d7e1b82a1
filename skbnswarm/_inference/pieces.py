"""Split the rows' unknown values into *pieces* that can be summed out apart.

Two unknown nodes are in one piece if a chain of shared tables links them. A piece depends only on
the known values in those tables, so the same one comes up in many rows, and is worked out once.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._graph.order import parents_first
from .._jit import Array, int64, kernel
from .._limits import MAX_ELIMINATION_CELLS
from .._random import mix
from .._search.progress import Progress

_SETTLED, _WAITING, _BARREN = range(3)  # what is left to do for a node of the row at hand


class TableLayout(NamedTuple):
    """A network's tables end to end in one array, each with its parents' axes and then its own."""

    n_states: Array
    first_cell: Array  # by node, and then the end; so are the next two
    first_axis: Array
    first_user: Array
    axes: Array  # rows of (node, stride)
    users: Array  # the tables that hold each node: its own and its children's
    children_first: Array


class Pieces(NamedTuple):
    rows: Array  # codes, rows by nodes
    members: Array  # each piece's unknown nodes, in the order in which they are summed out
    spans: Array  # for each piece: its row, and its start and stop among the members
    weights: Array
    costs: Array  # the cells that summing it out fills; inf past the limit

    def take(self, chosen: Array) -> "Pieces":
        own = self.spans[chosen], self.weights[chosen], self.costs[chosen]
        return Pieces(self.rows, self.members, *own)

    def sizes(self) -> Array:
        return self.spans[:, 2] - self.spans[:, 1]


class _Ordering(NamedTuple):
    """Scratch space in which one piece's members are ordered. A *place* is a position in it."""

    places: Array  # by node; -1 outside the piece
    nodes: Array  # by place; -1 once summed out
    links: Array
    neighbours: Array  # of the place being summed out
    near: Array  # of the place being rated
    ratings: Array  # by place: the links that summing it out would add, and the cells it would fill


def lay_out(n_states: Array, parents: Sequence[Sequence[int]]) -> TableLayout:
    sizes, axes = [], []
    users: list[list[int]] = [[] for _ in parents]
    for node, own in enumerate(parents):
        stride = math.prod(int(n_states[member]) for member in (*own, node))
        sizes.append(stride)
        for member in (*own, node):
            stride //= int(n_states[member])
            axes.append((member, stride))
            users[member].append(node)
    parts = (
        n_states,
        np.cumsum([0, *sizes]),
        np.cumsum([0, *(len(own) + 1 for own in parents)]),
        np.cumsum([0, *map(len, users)]),
        axes,
        np.concatenate(users),
        parents_first(dict(enumerate(parents)))[::-1],
    )
    return TableLayout(*(np.array(part, dtype=np.int64) for part in parts))


def family_of(layout: TableLayout, node: int) -> Array:
    """A node's parents, and then itself."""
    return layout.axes[layout.first_axis[node] : layout.first_axis[node + 1], 0]


def users_of(layout: TableLayout, node: int) -> Array:
    """A node and its children."""
    return layout.users[layout.first_user[node] : layout.first_user[node + 1]]


def as_tables(layout: TableLayout, cells: Array) -> list[Array]:
    """Each node's part of an array in this layout, with its axes."""
    parts = np.split(cells[: layout.first_cell[-1]], layout.first_cell[1:-1])
    return [
        part.reshape(layout.n_states[family_of(layout, node)]) for node, part in enumerate(parts)
    ]


def find_pieces(
    layout: TableLayout, codes: Array, weights: Array, progress: Progress, *, for_counts: bool
) -> Pieces:
    """The pieces of codes that are nodes by rows, as far as time allows.

    ``for_counts`` merges equal pieces, and leaves out the barren nodes: those with no known
    descendant, which say nothing of any table. An unknown node must have two states or more.
    """
    rows, n_nodes = np.array(codes.T, np.uint16, order="C"), len(codes)
    n_unknown = int((codes >= layout.n_states[:, None]).sum())
    members, spans = np.empty(n_unknown, np.int32), np.empty((n_unknown, 3), np.int64)
    keys, status, count = np.empty(n_unknown, np.uint64), np.empty(n_nodes, np.int64), 0
    for batch in progress.batches(len(rows), "split"):
        found = members, spans, keys, count
        count = _split(layout, rows, batch.start, batch.stop, for_counts, status, *found)
    spans = spans[:count]
    weights = weights[spans[:, 0]]
    if for_counts:
        _, firsts, copies = np.unique(keys[:count], return_index=True, return_inverse=True)
        spans, weights = spans[firsts], np.bincount(copies, weights, len(firsts))
    pieces = Pieces(rows, members, spans, weights.astype(float), np.full(len(spans), np.inf))
    most = pieces.sizes().max(initial=0)
    nodes, neighbours, near = np.empty((3, most), np.int64)
    links, ratings = np.empty((most, most), bool), np.empty((most, 2))
    ordering = _Ordering(np.full(n_nodes, -1), nodes, links, neighbours, near, ratings)
    for batch in progress.batches(len(spans), "order"):
        _order_pieces(layout, pieces, ordering, MAX_ELIMINATION_CELLS, batch.start, batch.stop)
    return pieces


@kernel
def _split(
    layout: TableLayout,
    rows: Array,
    start: int,
    stop: int,
    prune: bool,
    status: Array,
    members: Array,
    spans: Array,
    keys: Array,
    count: int,
) -> int:
    """Add these rows' pieces to the ``count`` that are listed, and return the new count."""
    end = spans[count - 1, 2] if count else 0
    for row in range(start, stop):
        for node in layout.children_first:
            status[node] = _SETTLED
            if rows[row, node] >= layout.n_states[node]:
                status[node], needed = _BARREN, not prune
                for use in range(layout.first_user[node], layout.first_user[node + 1]):
                    needed |= status[layout.users[use]] != _BARREN
                status[node] = _WAITING if needed else _BARREN
        for seed in range(len(status)):
            if status[seed] != _WAITING:
                continue
            spans[count, 0], spans[count, 1] = row, end
            members[end], status[seed], key = seed, _SETTLED, np.uint64(0)
            reached, end = end, end + 1
            while reached < end:
                node = members[reached]
                reached += 1
                for use in range(layout.first_user[node], layout.first_user[node + 1]):
                    user = layout.users[use]
                    if status[user] == _BARREN:
                        continue
                    for axis in range(layout.first_axis[user], layout.first_axis[user + 1]):
                        other = layout.axes[axis, 0]
                        key = mix(key + np.uint64((other << 16) + int64(rows[row, other])))
                        if status[other] == _WAITING:
                            members[end], status[other] = other, _SETTLED
                            end += 1
            spans[count, 2], keys[count] = end, key
            count += 1
    return count


@kernel
def _order_pieces(
    layout: TableLayout, pieces: Pieces, ordering: _Ordering, limit: int, start: int, stop: int
) -> None:
    """Order each piece's members greedily, by the fewest new links, and note what that costs."""
    nodes, links, ratings = ordering.nodes, ordering.links, ordering.ratings
    for piece in range(start, stop):
        members = pieces.members[pieces.spans[piece, 1] : pieces.spans[piece, 2]]
        size, cost = len(members), 0.0
        _link_members(layout, pieces.rows[pieces.spans[piece, 0]], members, ordering)
        for place in range(size):
            _rate(layout.n_states, ordering, size, place, limit)
        for step in range(size):
            best = -1
            for place in range(size):
                if nodes[place] < 0:
                    continue
                tied = best >= 0 and ratings[place, 0] == ratings[best, 0]
                by = 1 if tied else 0
                if best < 0 or ratings[place, by] < ratings[best, by]:
                    best = place
            cost += ratings[best, 1]
            members[step], nodes[best], degree = nodes[best], -1, 0
            if cost > limit:
                continue
            for place in range(size):
                if links[best, place] and nodes[place] >= 0:
                    ordering.neighbours[degree] = place
                    degree += 1
            for one in ordering.neighbours[:degree]:
                for other in ordering.neighbours[:degree]:
                    links[one, other] = True
            for place in ordering.neighbours[:degree]:
                _rate(layout.n_states, ordering, size, place, limit)
        pieces.costs[piece] = cost if cost <= limit else np.inf


@kernel
def _link_members(layout: TableLayout, row: Array, members: Array, ordering: _Ordering) -> None:
    """Link the members that share a table."""
    places = ordering.places
    for place in range(len(members)):
        places[members[place]], ordering.nodes[place] = place, members[place]
    for place in range(len(members)):
        node = members[place]
        for other in range(len(members)):
            ordering.links[place, other] = False
        for use in range(layout.first_user[node], layout.first_user[node + 1]):
            user = layout.users[use]
            is_barren = places[user] < 0 and row[user] >= layout.n_states[user]
            for axis in range(layout.first_axis[user], layout.first_axis[user + 1]):
                if not is_barren and places[layout.axes[axis, 0]] >= 0:
                    ordering.links[place, places[layout.axes[axis, 0]]] = True
    for node in members:
        places[node] = -1


@kernel
def _rate(n_states: Array, ordering: _Ordering, size: int, place: int, limit: int) -> None:
    degree, cells, new_links = 0, 1.0, 0.0
    for other in range(size):
        if ordering.links[place, other] and ordering.nodes[other] >= 0:
            ordering.near[degree] = other
            degree += 1
            cells *= n_states[ordering.nodes[other]]
    if cells > limit:
        degree, new_links = 0, np.inf
    for one in range(degree):
        for other in range(one):
            if not ordering.links[ordering.near[one], ordering.near[other]]:
                new_links += 1.0
    ordering.ratings[place, 0], ordering.ratings[place, 1] = new_links, cells
