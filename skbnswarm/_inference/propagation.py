"""One pass of messages, which gives the posterior of every family at once.

On the way up, *step* k sums out a piece's k-th member. It multiplies the *terms* that hold that
member, sends their sum on as a message, and keeps the member's distribution given the message's
nodes. On the way down, those distributions multiply out into each term's posterior. Terms are held
as logarithms, so nothing underflows.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._graph.factors import Factors, Layout
from .._jit import Array, inline_kernel, int64, kernel
from .._random import stream, uniform
from .._search.progress import Budget, Progress
from .ordering import records
from .pieces import Pieces, find_pieces

_NONE = -1
_MAX_WIDTH = 32  # Unknown nodes have two states or more, so no term that fits in memory has more.
_CELLS_PER_CALL = 2**20  # Then back to Python, which can hear Ctrl-C.
_CELLS_PER_PIECE = 32  # What setting a piece up costs, in the time of so many cells.

_TERM = np.dtype(
    [
        ("start", np.int64),  # among the logs and the posteriors
        ("width", np.int64),  # how many members it holds
        ("sibling", np.int64),  # the next input of the step that takes it
        ("first_input", np.int64),  # The rest is for term k, the message of step k.
        ("n_states", np.int64),  # of the member summed out
        ("n_cells", np.int64),
        ("belief", np.int64),  # where the step's beliefs start
        ("seen_by", np.int64),  # the last step whose message holds this step's member
    ]
)


class _Workspace(NamedTuple):
    """The memory in which one piece at a time is worked out."""

    logs: Array  # the tables, then the messages
    posteriors: Array  # of the same cells, times the pieces' weights
    beliefs: Array  # by step, message cell and state of the member
    cells: Array  # one term's cell for each of a step's beliefs
    terms: Array
    scopes: Array  # for each term, its members' steps and their strides
    steps: Array  # by node; _NONE outside the piece


class Propagation:
    """Passes over pieces, all of which must be within the limit, for any values of the tables."""

    def __init__(self, layout: Layout, pieces: Pieces) -> None:
        self.layout = layout
        self.pieces = pieces
        self._n_cells = int(layout.first_cell[-1])
        n_nodes = len(layout.n_states)
        most = int(pieces.costs.max(initial=0))
        n_terms = pieces.sizes().max(initial=0) + n_nodes + 1  # messages, tables, one being read
        self._workspace = _Workspace(
            np.empty(self._n_cells + most // 2),
            np.empty(self._n_cells + most // 2),
            np.empty(most),
            np.empty(most, np.uint32),
            records(n_terms, _TERM),
            np.empty((n_terms, _MAX_WIDTH, 2), np.int64),
            np.full(n_nodes, _NONE),
        )
        calls = np.cumsum(pieces.costs + _CELLS_PER_PIECE) // _CELLS_PER_CALL
        self._starts = np.flatnonzero(np.diff(calls, prepend=-1)).tolist()

    def expect(self, log_tables: Array, progress: Progress) -> tuple[float, Array] | None:
        """The pieces' log-probability and expected counts, or None if time ran out."""
        counts = self._workspace.posteriors[: self._n_cells]
        total = 0.0
        if not progress.in_time():  # The pieces may then be incomplete, or none.
            return None
        counts[:] = 0
        for start, stop in self._calls(log_tables):
            if start and not progress.in_time():
                return None
            total += _expect(self.layout, self.pieces, self._workspace, start, stop)
        return total, counts.copy()

    def draw(self, log_tables: Array, rng: np.random.Generator, progress: Progress) -> Array:
        """The rows, with each piece drawn from its posterior as far as time allows."""
        drawn = self.pieces.rows.copy()
        random = stream(rng)
        for start, stop in self._calls(log_tables):
            if progress.in_time():
                _draw(self.layout, self.pieces, self._workspace, start, stop, random, drawn)
        return drawn

    def _calls(self, log_tables: Array) -> Iterator[tuple[int, int]]:
        self._workspace.logs[: self._n_cells] = log_tables
        return zip(self._starts, [*self._starts[1:], len(self.pieces.spans)])


def node_posteriors(factors: Factors, codes: Array) -> tuple[float, list[Array]] | None:
    """One row's log-probability and every node's posterior; None past the limit on cells.

    A code past a node's states is unknown. The tables need not sum to 1, so soft evidence can be
    multiplied into them. After a log-probability of -inf the posteriors mean nothing.
    """
    layout = factors.layout
    n_states = layout.n_states
    codes = np.where(n_states > 1, np.minimum(codes, n_states), 0)
    progress = Progress(Budget())
    pieces = find_pieces(layout, codes[:, None], np.ones(1), progress, for_counts=False)
    if np.isinf(pieces.costs).any():
        return None
    with np.errstate(divide="ignore"):
        logs = np.log(factors.values)
    expected = Propagation(layout, pieces).expect(logs, progress)
    assert expected is not None  # It has no deadline.
    total, counts = expected
    known = codes < n_states
    posteriors = []
    for node, (joint, log) in enumerate(zip(layout.split(counts), layout.split(logs))):
        family = layout.family(node)
        if known[family].all():
            total += log[tuple(codes[family])]
        states = np.arange(n_states[node])
        summed = joint.reshape(-1, len(states)).sum(axis=0)
        posteriors.append(1.0 * (states == codes[node]) if known[node] else summed)
    return float(total), posteriors


@kernel
def _expect(layout: Layout, pieces: Pieces, workspace: _Workspace, start: int, stop: int) -> float:
    terms = workspace.terms
    posteriors = workspace.posteriors
    total = 0.0
    for piece in range(start, stop):
        last = _pass_up(layout, pieces, workspace, piece)
        total += pieces.weights[piece] * workspace.logs[terms[last].start]
        posteriors[terms[last].start] = pieces.weights[piece]
        for step in range(last, -1, -1):
            message = terms[step]
            beliefs = workspace.beliefs[message.belief :]
            n_states = message.n_states
            for cell in range(message.n_cells):
                for state in range(n_states):
                    beliefs[cell * n_states + state] *= posteriors[message.start + cell]
            term = message.first_input
            while term != _NONE:
                for belief in range(
                    _list_cells(terms, workspace.scopes, term, step, workspace.cells)
                ):
                    posteriors[workspace.cells[belief]] += beliefs[belief]
                term = terms[term].sibling
    return total


@kernel
def _draw(
    layout: Layout,
    pieces: Pieces,
    workspace: _Workspace,
    start: int,
    stop: int,
    random: Array,
    drawn: Array,
) -> None:
    for piece in range(start, stop):
        row = drawn[pieces.spans[piece, 0]]
        members = pieces.members[pieces.spans[piece, 1] :]
        for step in range(_pass_up(layout, pieces, workspace, piece), -1, -1):
            message = workspace.terms[step]
            cell = 0
            for axis in range(message.width):
                cell += (
                    int64(row[members[workspace.scopes[step, axis, 0]]])
                    * workspace.scopes[step, axis, 1]
                )
            probabilities = workspace.beliefs[message.belief + cell * message.n_states :]
            state = 0
            left = uniform(random)
            while state + 1 < message.n_states and left >= probabilities[state]:
                left -= probabilities[state]
                state += 1
            row[members[step]] = state


@kernel
def _pass_up(layout: Layout, pieces: Pieces, workspace: _Workspace, piece: int) -> int:
    """Send a piece's messages. Return the last step, whose message is the piece's probability."""
    members = pieces.members[pieces.spans[piece, 1] : pieces.spans[piece, 2]]
    terms = workspace.terms
    scopes = workspace.scopes
    _enter_tables(layout, pieces.rows[pieces.spans[piece, 0]], members, workspace)
    next_log = layout.first_cell[-1]
    next_belief = 0
    for step in range(len(members)):
        message = terms[step]
        message.start = next_log
        message.belief = next_belief
        _find_scope(terms, scopes, step)
        next_log += message.n_cells
        next_belief += message.n_cells * message.n_states
        beliefs = workspace.beliefs[message.belief : next_belief]
        term = message.first_input
        for belief in range(len(beliefs)):
            beliefs[belief] = 0.0
        while term != _NONE:
            for belief in range(_list_cells(terms, scopes, term, step, workspace.cells)):
                beliefs[belief] += workspace.logs[workspace.cells[belief]]
            term = terms[term].sibling
        for cell in range(message.n_cells):
            given_cell = beliefs[cell * message.n_states : (cell + 1) * message.n_states]
            workspace.logs[message.start + cell] = _normalise(given_cell)
            workspace.posteriors[message.start + cell] = 0.0
        _hand_over(terms, scopes, step)
    return len(members) - 1


@inline_kernel
def _enter_tables(layout: Layout, row: Array, members: Array, workspace: _Workspace) -> None:
    """Make a term of each table that holds a member, cut down to the row's known states."""
    terms = workspace.terms
    steps = workspace.steps
    new = len(members)
    for step in range(len(members)):
        steps[members[step]] = step
        terms[step].n_states = layout.n_states[members[step]]
        terms[step].first_input = terms[step].seen_by = _NONE
    for step in range(len(members)):
        for use in range(layout.first_use[members[step]], layout.first_use[members[step] + 1]):
            user = layout.uses[use, 0]
            is_barren = steps[user] == _NONE and row[user] >= layout.n_states[user]
            if is_barren:
                continue
            start = layout.first_cell[user]
            width = 0
            earliest = step
            for axis in range(layout.first_axis[user], layout.first_axis[user + 1]):
                node = layout.axes[axis, 0]
                stride = layout.axes[axis, 1]
                if steps[node] == _NONE:
                    start += int64(row[node]) * stride
                else:
                    workspace.scopes[new, width, 0] = steps[node]
                    workspace.scopes[new, width, 1] = stride
                    width = width + 1
                    earliest = min(earliest, steps[node])
            if earliest == step:
                terms[new].start = start
                terms[new].width = width
                terms[new].sibling = terms[step].first_input
                terms[step].first_input = new
                new += 1
    for node in members:
        steps[node] = _NONE


@inline_kernel
def _find_scope(terms: Array, scopes: Array, step: int) -> None:
    """A message holds all the members of its step's inputs but the one summed out."""
    message = terms[step]
    term = terms[step].first_input
    message.width = 0
    message.n_cells = 1
    message.seen_by = step
    while term != _NONE:
        for axis in range(terms[term].width):
            member = scopes[term, axis, 0]
            if terms[member].seen_by != step:
                terms[member].seen_by = step
                scopes[step, message.width, 0] = member
                scopes[step, message.width, 1] = message.n_cells
                message.width += 1
                message.n_cells *= terms[member].n_states
        term = terms[term].sibling


@inline_kernel
def _hand_over(terms: Array, scopes: Array, step: int) -> None:
    """Make a message an input of the next step that sums out one of its members."""
    if terms[step].width:
        taker = scopes[step, 0, 0]
        for axis in range(1, terms[step].width):
            taker = min(taker, scopes[step, axis, 0])
        terms[step].sibling = terms[taker].first_input
        terms[taker].first_input = step


@inline_kernel
def _list_cells(terms: Array, scopes: Array, term: int, step: int, cells: Array) -> int:
    """List the term's cell for each of the step's beliefs, and return how many there are."""
    cells[0] = terms[term].start
    listed = 1
    for position in range(terms[step].width + 1):
        member = scopes[step, position - 1, 0] if position else step
        stride = 0
        for axis in range(terms[term].width):
            if scopes[term, axis, 0] == member:
                stride = scopes[term, axis, 1]
        for cell in range(listed * (terms[member].n_states - 1)):
            cells[np.uint64(listed + cell)] = cells[cell] + stride
        listed *= terms[member].n_states
    return listed


@inline_kernel
def _normalise(values: Array) -> float:
    """Turn logarithms into shares of their sum, and return that sum's logarithm."""
    highest = -np.inf
    total = 0.0
    for state in range(len(values)):
        highest = max(highest, values[state])
    for state in range(len(values)):
        values[state] = math.exp(values[state] - highest) if highest > -np.inf else 1.0
        total += values[state]
    for state in range(len(values)):
        values[state] /= total
    return highest + math.log(total)
