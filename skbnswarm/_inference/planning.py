"""Plan a variable elimination for one pattern of unknown nodes.

A plan is a list of *terms*. The first are the nodes' own tables, cut down to their *variables*: the
unknown nodes that matter. Each later term is a *message*, the product of some earlier terms with
one variable summed out, or a marginal that weights such a sum in the bounded mode. The terms that
have no variable left multiply to the answer.
"""

from typing import NamedTuple

import numpy as np

from .._graph.factors import MARGINAL, OBSERVED, TABLE, Factors
from .._jit import Array, int64, kernel
from .ordering import VARIABLE, choose_next, records

# What a row says of a node. A target's role is its position among the targets.
KNOWN = -1
UNKNOWN = -2
UNSET = -3
NONE = -1
MAX_WIDTH = 32  # Variables have two states or more, so no term that fits in memory has more.
BLOCK_CELLS = 512  # A message is computed in blocks that stay in the processor's cache.
STEPS_PER_CALL = 128  # Planning for thousands of variables must hear Ctrl-C too.

_NODE = np.dtype(
    [
        ("role", np.int64),
        ("needed", np.int64),
        ("variable", np.int64),
        ("state", np.int64),  # In the row at hand; 0 for a variable.
    ]
)
_TERM = np.dtype(
    [
        ("width", np.int64),  # How many variables it has.
        ("start", np.int64),  # In the factors' values, or among the messages.
        ("shift", np.int64),  # What the known states add to that.
        ("level", np.int64),  # The last target that it depends on.
        ("consumer", np.int64),  # The message that it goes into,
        ("sibling", np.int64),  # the next input of that message,
        ("offsets", np.int64),  # and where its offsets within one of their blocks are listed.
        ("summed", np.int64),  # The rest is for messages: the variable summed out,
        ("first", np.int64),  # the first input,
        ("cells", np.int64),
        ("block", np.int64),  # and the cells and variables of a block.
        ("block_width", np.int64),
    ]
)
_TOTALS = np.dtype(
    [
        ("variables", np.int64),
        ("waiting", np.int64),  # The variables that the plan has yet to sum out.
        ("terms", np.int64),
        ("live", np.int64),
        ("closed", np.int64),
        ("cells", np.int64),
        ("offsets", np.int64),
        ("indexed", np.int64),  # Whether the offsets have been listed.
        ("mode", np.int64),  # The rest is for a pass over the messages: how they are formed,
        ("level", np.int64),  # the lowest level that has changed,
        ("term", np.int64),  # and where it has paused, with 0 for a pass that is over.
        ("cell", np.int64),
    ]
)


class Plan(NamedTuple):
    """A plan, with the scratch space in which it is made."""

    totals: Array
    nodes: Array
    variables: Array
    terms: Array
    scopes: Array  # For each term, its variables and their strides.
    live: Array  # The terms that have variables, and are no message's input yet.
    closed: Array  # The terms that have none.
    links: Array  # How many live terms hold each pair of variables.
    queue: Array

    @classmethod
    def empty(cls, factors: Factors, max_variables: int) -> "Plan":
        n_nodes = len(factors.layout.n_states)
        # Every message removes at least one axis, and brings at most one marginal.
        n_terms = n_nodes + 2 * len(factors.layout.axes)
        nodes = records(n_nodes, _NODE)
        nodes["role"] = UNSET
        return cls(
            records(1, _TOTALS),
            nodes,
            records(max_variables, VARIABLE),
            records(n_terms, _TERM),
            np.empty((n_terms, MAX_WIDTH, 2), np.int64),
            np.empty(n_terms, np.int64),
            np.empty(n_terms, np.int64),
            np.zeros((max_variables, max_variables), np.uint16),
            np.empty(n_nodes, np.int64),
        )


@kernel
def begin_plan(factors: Factors, plan: Plan, prune: bool) -> None:
    """Start a plan for the nodes' roles, which `extend_plan` carries on until no variable waits."""
    _find_variables(factors, plan, prune)
    _add_tables(factors, plan)
    plan.totals[0].waiting = plan.totals[0].variables


@kernel
def extend_plan(factors: Factors, plan: Plan, max_cells: int, bounded: bool) -> bool:
    """Plan some more steps. A bucket past ``max_cells`` is split, or else returns False."""
    totals = plan.totals[0]
    for _ in range(min(totals.waiting, STEPS_PER_CALL)):
        totals.waiting -= 1
        chosen = choose_next(plan.variables, totals.variables, plan.links, plan.queue, max_cells)
        if plan.variables[chosen].cells > max_cells and not bounded:
            return False
        plan.variables[chosen].done = 1
        while _add_message(factors, plan, chosen, max_cells):
            pass
    return True


@kernel
def _find_variables(factors: Factors, plan: Plan, prune: bool) -> None:
    """Number the unknown nodes, less the barren: those with no known or target descendant."""
    nodes = plan.nodes
    queue = plan.queue
    totals = plan.totals[0]
    waiting = 0
    for node in range(len(nodes)):
        nodes[node].needed = nodes[node].role != UNKNOWN or not prune
        queue[waiting] = node
        waiting += nodes[node].needed
    while waiting:
        waiting -= 1
        node = queue[waiting]
        for axis in range(factors.layout.first_axis[node], factors.layout.first_axis[node + 1]):
            parent = factors.layout.axes[axis, 0]
            if not nodes[parent].needed:
                nodes[parent].needed = 1
                queue[waiting] = parent
                waiting += 1
    totals.variables = 0
    for node in range(len(nodes)):
        nodes[node].variable = NONE
        if nodes[node].needed and nodes[node].role == UNKNOWN and factors.layout.n_states[node] > 1:
            nodes[node].variable = totals.variables
            variable = plan.variables[totals.variables]
            variable.node = node
            variable.states = factors.layout.n_states[node]
            variable.done = 0
            variable.stale = 1
            variable.mark = NONE
            totals.variables += 1


@kernel
def _add_tables(factors: Factors, plan: Plan) -> None:
    nodes = plan.nodes
    totals = plan.totals[0]
    totals.terms = len(nodes)
    totals.live = totals.closed = totals.cells = totals.offsets = totals.indexed = 0
    for node in range(len(nodes)):
        term = plan.terms[node]
        term.start = factors.starts[OBSERVED if nodes[node].role == KNOWN else TABLE, node]
        term.width = 0
        term.level = term.consumer = term.summed = NONE
        if not nodes[node].needed:
            continue
        for axis in range(factors.layout.first_axis[node], factors.layout.first_axis[node + 1]):
            member = nodes[factors.layout.axes[axis, 0]]
            term.level = max(term.level, member.role)
            if member.variable != NONE:
                plan.scopes[node, term.width, 0] = member.variable
                plan.scopes[node, term.width, 1] = factors.layout.axes[axis, 1]
                term.width += 1
        _link(plan.links, plan.scopes, node, term.width, 1)
        _enlist(plan.totals, plan.live, plan.closed, node, term.width)


@kernel
def _enlist(totals: Array, live: Array, closed: Array, term: int, width: int) -> None:
    if width:
        live[totals[0].live] = term
        totals[0].live += 1
    else:
        closed[totals[0].closed] = term
        totals[0].closed += 1


@kernel
def _link(links: Array, scopes: Array, term: int, width: int, change: int) -> None:
    for i in range(width):
        for j in range(width):
            links[scopes[term, i, 0], scopes[term, j, 0]] += int64(change)


@kernel
def _add_message(factors: Factors, plan: Plan, summed: int, max_cells: int) -> bool:
    """Sum a variable out of as many of its live terms as fit; return whether any are left."""
    totals = plan.totals[0]
    terms = plan.terms
    scopes = plan.scopes
    variables = plan.variables
    states = variables[summed].states
    new = totals.terms
    message = terms[new]
    message.width = 0
    message.cells = 1
    message.summed = summed
    message.first = message.level = message.consumer = NONE
    variables[summed].mark = new

    n_live = 0
    left = False
    for position in range(totals.live):
        old = plan.live[position]
        holds = False
        growth = 1
        for k in range(terms[old].width):
            holds |= scopes[old, k, 0] == summed
            if variables[scopes[old, k, 0]].mark != new:
                growth *= variables[scopes[old, k, 0]].states
        fits = message.first == NONE or growth == 1 or message.cells * states * growth <= max_cells
        if not (holds and fits):
            left |= holds
            plan.live[n_live] = old
            n_live += 1
            continue
        for k in range(terms[old].width):
            variable = variables[scopes[old, k, 0]]
            if variable.mark != new:
                variable.mark = new
                variable.stale = 1
                scopes[new, message.width, 0] = scopes[old, k, 0]
                scopes[new, message.width, 1] = message.cells
                message.width += 1
                message.cells *= variable.states
        terms[old].consumer = new
        terms[old].sibling = message.first
        message.first = old
        message.level = max(message.level, terms[old].level)
    totals.live = n_live
    totals.terms = new + 1
    _enlist(plan.totals, plan.live, plan.closed, new, message.width)

    # A new link lowers the fill of the variables that neighbour both of its ends.
    for i in range(message.width):
        for j in range(i):
            one = scopes[new, i, 0]
            two = scopes[new, j, 0]
            if not plan.links[one, two]:
                for other in range(totals.variables):
                    if plan.links[one, other] and plan.links[two, other]:
                        variables[other].stale = 1
    _link(plan.links, scopes, new, message.width, 1)

    message.start = totals.cells
    totals.cells += message.cells
    message.block = 1
    message.block_width = 0
    while message.block_width < message.width:
        block = message.block * variables[scopes[new, message.block_width, 0]].states
        if block * states > BLOCK_CELLS:
            break
        message.block = block
        message.block_width = message.block_width + 1

    old = message.first
    while old != NONE:
        _link(plan.links, scopes, old, terms[old].width, -1)
        terms[old].offsets = totals.offsets
        totals.offsets += message.block * states
        old = terms[old].sibling

    # Only the group that holds the variable's own table sums plainly; the others average.
    holder = variables[summed].node
    while holder != new and terms[holder].consumer != NONE:
        holder = terms[holder].consumer
    if holder != new:
        weight = terms[new + 1]
        weight.width = 1
        weight.summed = NONE
        weight.consumer = new
        weight.start = factors.starts[MARGINAL, variables[summed].node]
        scopes[new + 1, 0, 0] = summed
        scopes[new + 1, 0, 1] = 1
        weight.sibling = message.first
        message.first = new + 1
        weight.offsets = totals.offsets
        totals.offsets += message.block * states
        totals.terms += 1
    return left
