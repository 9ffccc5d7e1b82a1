"""Carry out a plan from `planning` on rows of codes."""

import math
from typing import NamedTuple

import numpy as np

from .._graph.factors import Factors, Layout
from .._jit import Array, kernel
from .planning import (
    BLOCK_CELLS,
    KNOWN,
    NONE,
    STEPS_PER_CALL,
    UNKNOWN,
    Plan,
    begin_plan,
    extend_plan,
)

# How messages are formed: sums of products, the same on logarithms, or maxima on logarithms.
SUM = 0
LOG_SUM = 1
LOG_MAX = 2
# Why `sum_rows` returned.
PAUSED = 0
NEEDS_MEMORY = 1
TOO_LARGE = 2

_TINY = 1e-250
_HUGE = 1e250
_CELLS_PER_CALL = 2**25  # Then back to Python, which can hear Ctrl-C.


class Workspace(NamedTuple):
    """The memory in which a plan is carried out."""

    messages: Array
    offsets: Array
    product: Array

    @classmethod
    def of(cls, factors: Factors, plan: Plan) -> "Workspace":
        """Enough for this plan and, so that it seldom has to grow, for somewhat larger ones."""
        totals = plan.totals[0]
        return cls(
            np.empty(int(totals["cells"]) * 5 // 4 + 2**12),
            np.empty(int(totals["offsets"]) * 2 + 2**13, np.uint32),
            np.empty(max(BLOCK_CELLS, factors.layout.n_states.max())),
        )


@kernel
def sum_rows(
    factors: Factors,
    plan: Plan,
    workspace: Workspace,
    rows: Array,
    targets: Array,
    max_cells: int,
    bounded: bool,
    out: Array,
    done: int,
) -> tuple[int, int]:
    """Fill ``out`` from its cell ``done`` for a while. Return the cells done, and why it ended."""
    nodes = plan.nodes
    terms = plan.terms
    totals = plan.totals[0]
    effort = 0
    while done < out.size and effort < _CELLS_PER_CALL:
        row = done // out.shape[1]
        column = done % out.shape[1]
        if not totals.term:
            if column == 0:
                if read_row(factors, plan, rows, row):
                    begin_plan(factors, plan, True)
                effort += 64 * min(totals.waiting, STEPS_PER_CALL) * totals.variables
                if not extend_plan(factors, plan, max_cells, bounded):
                    return done, TOO_LARGE
                if totals.waiting:
                    continue
                if totals.cells > max_cells and not bounded:
                    return done, TOO_LARGE
                if totals.cells > len(workspace.messages) or totals.offsets > len(
                    workspace.offsets
                ):
                    return done, NEEDS_MEMORY
                if not totals.indexed:
                    list_offsets(plan, workspace.offsets)
            # Plain messages that depend on no changed target still hold from the cell before.
            level = len(targets) if column and totals.mode == SUM else NONE
            rest = column
            for position in range(len(targets) - 1, -1, -1):
                target = targets[position]
                state = rest % factors.layout.n_states[target]
                rest = rest // factors.layout.n_states[target]
                if state != nodes[target].state:
                    level = min(level, position)
                    _set_state(factors.layout, nodes, terms, target, state)
            totals.term = len(nodes)
            totals.level = level
            totals.mode = SUM

        effort += 4 * len(nodes) + send(factors.values, plan, workspace)
        if not totals.term:
            # Plain products are fast, and a result far from zero proves underflow lost nothing.
            out[row, column] = total(factors.values, plan, workspace.messages)
            if totals.mode == SUM and math.isnan(out[row, column]):
                totals.term = len(nodes)
                totals.level = NONE
                totals.mode = LOG_SUM
            else:
                done += 1
    return done, PAUSED


@kernel
def read_row(factors: Factors, plan: Plan, rows: Array, row: int) -> bool:
    """Take a row's states and roles, and return whether it needs a new plan."""
    nodes = plan.nodes
    changed = False
    for node in range(len(nodes)):
        if nodes[node].role < 0:
            state = int(rows[row, node])
            role = KNOWN
            if state >= factors.layout.n_states[node]:
                state = 0
                role = UNKNOWN
            changed |= role != nodes[node].role
            nodes[node].role = role
            _set_state(factors.layout, nodes, plan.terms, node, state)
    return changed or plan.totals[0].terms == 0


@kernel
def _set_state(layout: Layout, nodes: Array, terms: Array, node: int, state: int) -> None:
    change = state - nodes[node].state
    nodes[node].state = state
    for use in range(layout.first_use[node], layout.first_use[node + 1]):
        terms[layout.uses[use, 0]].shift += change * layout.uses[use, 1]


@kernel
def list_offsets(plan: Plan, offsets: Array) -> None:
    """List, for each input of each message, the cells that one block of the message reads."""
    terms = plan.terms
    scopes = plan.scopes
    for term in range(plan.totals[0].terms):
        consumer = terms[term].consumer
        at = terms[term].offsets
        if consumer == NONE:
            continue
        message = terms[consumer]
        listed = 1
        offsets[at] = 0
        for k in range(message.block_width + 1):
            variable = scopes[consumer, k, 0] if k < message.block_width else message.summed
            stride = 0
            for axis in range(terms[term].width):
                if scopes[term, axis, 0] == variable:
                    stride = scopes[term, axis, 1]
            for state in range(1, plan.variables[variable].states):
                to = at + state * listed
                for cell in range(listed):
                    offsets[np.uint64(to + cell)] = offsets[np.uint64(at + cell)] + state * stride
            listed *= plan.variables[variable].states
    plan.totals[0].indexed = 1


@kernel
def send(values: Array, plan: Plan, workspace: Workspace) -> int:
    """Go on with the pass in the plan's totals for a while, and return the effort spent."""
    totals = plan.totals[0]
    terms = plan.terms
    scopes = plan.scopes
    variables = plan.variables
    messages = workspace.messages
    offsets = workspace.offsets
    product = workspace.product
    mode = totals.mode
    effort = 0
    for new in range(totals.term, totals.terms):
        message = terms[new]
        if message.summed == NONE or message.level < totals.level:
            continue
        states = variables[message.summed].states
        block = message.block
        first = totals.cell
        totals.cell = 0
        for out in range(message.start + first, message.start + message.cells, block):
            if effort > _CELLS_PER_CALL:
                totals.term = new
                totals.cell = out - message.start
                return effort
            for cell in range(block * states):
                product[cell] = 1.0 if mode == SUM else 0.0
            old = message.first
            while old != NONE:
                term = terms[old]
                source = values if term.summed == NONE else messages
                at = np.uint64(_locate(terms, scopes, variables, old))
                listed = np.uint64(term.offsets)
                if mode == SUM:
                    for cell in range(block * states):
                        product[cell] *= source[at + offsets[listed + np.uint64(cell)]]
                else:
                    for cell in range(block * states):
                        value = source[at + offsets[listed + np.uint64(cell)]]
                        product[cell] += np.log(value) if term.summed == NONE else value
                effort += block * states * (1 if mode == SUM else 8) + 8
                old = term.sibling
            _reduce(product, block, states, mode, messages, out)
            # On to the next block. After the last, every state is back at 0.
            for k in range(message.block_width, message.width):
                variable = variables[scopes[new, k, 0]]
                variable.state = (variable.state + 1) % variable.states
                if variable.state:
                    break
    totals.term = 0
    return effort


@kernel
def _locate(terms: Array, scopes: Array, variables: Array, term: int) -> int:
    at = terms[term].start + terms[term].shift
    for axis in range(terms[term].width):
        at += variables[scopes[term, axis, 0]].state * scopes[term, axis, 1]
    return at


@kernel
def _reduce(product: Array, block: int, states: int, mode: int, messages: Array, at: int) -> None:
    """Reduce ``product``, of shape ``(states, block)``, over its states."""
    for cell in range(block):
        result = product[cell]
        if mode == SUM:
            for state in range(1, states):
                result += product[np.uint64(state * block + cell)]
        else:
            for state in range(1, states):
                result = max(result, product[state * block + cell])
            if mode == LOG_SUM and result > -np.inf:
                scaled = 0.0
                for state in range(states):
                    scaled += math.exp(product[state * block + cell] - result)
                result += np.log(scaled)
        messages[np.uint64(at + cell)] = result


@kernel
def total(values: Array, plan: Plan, messages: Array) -> float:
    """The logarithm of the closed terms' product; NaN if a plain message may have underflowed."""
    mode = plan.totals[0].mode
    logarithm = 0.0
    product = 1.0
    for position in range(plan.totals[0].closed):
        term = plan.terms[plan.closed[position]]
        value = values[term.start + term.shift] if term.summed == NONE else messages[term.start]
        if term.summed != NONE and mode != SUM:
            logarithm += value
        elif term.summed != NONE and not _TINY < value < _HUGE:
            return np.nan
        elif _TINY < product * value < _HUGE:
            product *= value
        else:
            logarithm += np.log(product) + np.log(value)
            product = 1.0
    return logarithm + np.log(product)


@kernel
def score_states(
    values: Array, plan: Plan, messages: Array, message: int, rows: Array, out: Array
) -> None:
    """Add up a message's logarithmic inputs, for each row and each state of its summed variable.

    ``rows``, of shape (n_rows, n_nodes), has states for the variables that are summed later.
    """
    terms = plan.terms
    variables = plan.variables
    for row in range(len(rows)):
        for axis in range(terms[message].width):
            variable = variables[plan.scopes[message, axis, 0]]
            variable.state = rows[row, variable.node]
        for state in range(out.shape[1]):
            variables[terms[message].summed].state = state
            score = 0.0
            old = terms[message].first
            while old != NONE:
                at = _locate(terms, plan.scopes, variables, old)
                score += np.log(values[at]) if terms[old].summed == NONE else messages[at]
                old = terms[old].sibling
            out[row, state] = score
