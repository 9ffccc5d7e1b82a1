"""Split the rows' unknown values into *pieces* that can be summed out apart.

Two unknown nodes are in one piece if a chain of shared tables links them. A piece depends only on
the known values in those tables, so the same one comes up in many rows, and is worked out once.
"""

from typing import NamedTuple

import numpy as np

from .._graph.factors import Layout
from .._graph.order import parents_first
from .._jit import Array, int64, kernel
from .._limits import MAX_ELIMINATION_CELLS
from .._random import mix
from .._search.progress import Progress
from .ordering import VARIABLE, choose_next, records

_SETTLED, _WAITING, _BARREN = range(3)  # what is left to do for a node of the row at hand


class Pieces(NamedTuple):
    rows: Array  # codes, rows by nodes
    members: Array  # each piece's unknown nodes, in the order in which they are summed out
    spans: Array  # for each piece: its row, and its start and stop among the members
    weights: Array
    costs: Array  # the cells that summing it out fills; inf past the limit

    def take(self, chosen: Array) -> "Pieces":
        return Pieces(
            self.rows, self.members, self.spans[chosen], self.weights[chosen], self.costs[chosen]
        )

    def sizes(self) -> Array:
        return self.spans[:, 2] - self.spans[:, 1]


class _Ordering(NamedTuple):
    """Scratch space in which one piece's members are ordered. A *place* is a position in it."""

    places: Array  # by node; -1 outside the piece
    variables: Array  # by place
    links: Array  # (n_places, n_places)
    near: Array


def find_pieces(
    layout: Layout, codes: Array, weights: Array, progress: Progress, *, for_counts: bool
) -> Pieces:
    """The pieces of codes that are nodes by rows, as far as time allows.

    ``for_counts`` merges equal pieces, and leaves out the barren nodes: those with no known
    descendant, which say nothing of any table. An unknown node must have two states or more.
    """
    rows = np.array(codes.T, np.uint16, order="C")
    n_nodes = len(codes)
    n_unknown = int((codes >= layout.n_states[:, None]).sum())
    members = np.empty(n_unknown, np.int32)
    spans = np.empty((n_unknown, 3), np.int64)
    keys = np.empty(n_unknown, np.uint64)
    status = np.empty(n_nodes, np.int64)
    parents = {node: layout.family(node)[:-1] for node in range(n_nodes)}
    children_first = np.array(parents_first(parents)[::-1])
    count = 0
    for batch in progress.batches(len(rows), "split"):
        scratch = children_first, status, members, spans, keys
        count = _split(layout, rows, batch.start, batch.stop, for_counts, *scratch, count)
    spans = spans[:count]
    weights = weights[spans[:, 0]]
    if for_counts:
        _, firsts, copies = np.unique(keys[:count], return_index=True, return_inverse=True)
        spans = spans[firsts]
        weights = np.bincount(copies, weights, len(firsts))
    pieces = Pieces(rows, members, spans, weights.astype(float), np.full(len(spans), np.inf))
    most = pieces.sizes().max(initial=0)
    links = np.empty((most, most), np.uint16)
    ordering = _Ordering(
        np.full(n_nodes, -1), records(most, VARIABLE), links, np.empty(most, np.int64)
    )
    for batch in progress.batches(len(spans), "order"):
        _order_pieces(layout, pieces, ordering, MAX_ELIMINATION_CELLS, batch.start, batch.stop)
    return pieces


@kernel
def _split(
    layout: Layout,
    rows: Array,
    start: int,
    stop: int,
    prune: bool,
    children_first: Array,
    status: Array,
    members: Array,
    spans: Array,
    keys: Array,
    count: int,
) -> int:
    """Add these rows' pieces to the ``count`` that are listed, and return the new count."""
    end = spans[count - 1, 2] if count else 0
    for row in range(start, stop):
        for node in children_first:
            status[node] = _SETTLED
            if rows[row, node] >= layout.n_states[node]:
                status[node] = _BARREN
                needed = not prune
                for use in range(layout.first_use[node], layout.first_use[node + 1]):
                    needed |= status[layout.uses[use, 0]] != _BARREN
                status[node] = _WAITING if needed else _BARREN
        for seed in range(len(status)):
            if status[seed] != _WAITING:
                continue
            spans[count, 0] = row
            spans[count, 1] = end
            members[end] = seed
            status[seed] = _SETTLED
            key = np.uint64(0)
            reached = end
            end = end + 1
            while reached < end:
                node = members[reached]
                reached += 1
                for use in range(layout.first_use[node], layout.first_use[node + 1]):
                    user = layout.uses[use, 0]
                    if status[user] == _BARREN:
                        continue
                    for axis in range(layout.first_axis[user], layout.first_axis[user + 1]):
                        other = layout.axes[axis, 0]
                        key = mix(key + np.uint64((other << 16) + int64(rows[row, other])))
                        if status[other] == _WAITING:
                            members[end] = other
                            status[other] = _SETTLED
                            end += 1
            spans[count, 2] = end
            keys[count] = key
            count += 1
    return count


@kernel
def _order_pieces(
    layout: Layout, pieces: Pieces, ordering: _Ordering, limit: int, start: int, stop: int
) -> None:
    """Order each piece's members greedily, by the fewest new links, and note what that costs."""
    variables = ordering.variables
    links = ordering.links
    near = ordering.near
    for piece in range(start, stop):
        members = pieces.members[pieces.spans[piece, 1] : pieces.spans[piece, 2]]
        _link_members(layout, pieces.rows[pieces.spans[piece, 0]], members, ordering)
        cost = 0.0
        for step in range(len(members)):
            best = choose_next(variables, len(members), links, near, limit)
            cost += variables[best].cells
            members[step] = variables[best].node
            variables[best].done = 1
            degree = 0
            for place in range(len(members) if cost <= limit else 0):
                links[place, best] = 0
                if links[best, place]:
                    near[degree] = place
                    degree += 1
            for one in near[:degree]:
                variables[one].stale = 1
                for other in near[:degree]:
                    links[one, other] = 1
        pieces.costs[piece] = cost if cost <= limit else np.inf


@kernel
def _link_members(layout: Layout, row: Array, members: Array, ordering: _Ordering) -> None:
    """Link the members that share a table."""
    places = ordering.places
    for place in range(len(members)):
        places[members[place]] = place
        variable = ordering.variables[place]
        variable.node = members[place]
        variable.states = layout.n_states[members[place]]
        variable.done = 0
        variable.stale = 1
    for place in range(len(members)):
        node = members[place]
        for other in range(len(members)):
            ordering.links[place, other] = 0
        for use in range(layout.first_use[node], layout.first_use[node + 1]):
            user = layout.uses[use, 0]
            is_barren = places[user] < 0 and row[user] >= layout.n_states[user]
            for axis in range(layout.first_axis[user], layout.first_axis[user + 1]):
                if not is_barren and places[layout.axes[axis, 0]] >= 0:
                    ordering.links[place, places[layout.axes[axis, 0]]] = 1
    for node in members:
        places[node] = -1
