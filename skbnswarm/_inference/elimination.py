"""Variable elimination on integer codes: the one way in which unknown values are summed out."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .._graph.factors import MARGINAL, Factors
from .._jit import Array
from .._limits import MAX_ELIMINATION_CELLS, MAX_TABLE_CELLS, check_limit
from . import messages
from .messages import LOG_MAX, LOG_SUM, NEEDS_MEMORY, TOO_LARGE, Workspace
from .planning import NONE, Plan, begin_plan, extend_plan

_CODES_PER_CHUNK = 2**22


class TooLargeError(ValueError):
    """An exact answer would need more memory than we allow."""

    def __init__(self, message: str = "") -> None:
        super().__init__(
            message
            or "This is too large for exact inference: summing out the unknown nodes needs more "
            f"than {MAX_ELIMINATION_CELLS:,} table cells, the limit. Give values for more nodes, "
            "or learn a network with a lower max_parents."
        )


def log_joint(
    factors: Factors, codes: Array, targets: Sequence[int], max_cells: int | None = None
) -> Array:
    """For each row and joint state of the targets, the log of the factors' summed product.

    ``codes`` is nodes by rows, and a code past a node's states is unknown. The targets' own codes
    are ignored, and the last target varies fastest along a row of the result.

    With ``max_cells`` the cost is bounded: when no variable's bucket fits, the smallest is split
    into groups that do. The group with the variable's own table is summed, and the others are
    averaged over its marginal.
    """
    n_nodes = len(factors.layout.n_states)
    n_rows = codes.shape[1]
    nodes = np.array(targets, dtype=np.int64)
    if len(codes) != n_nodes or len({t for t in targets if 0 <= t < n_nodes}) < len(nodes):
        raise ValueError(f"Expected codes for {n_nodes} nodes, and distinct targets among them.")
    bounded = max_cells is not None
    if bounded and factors.starts[MARGINAL, 0] < 0:
        raise ValueError("The bounded mode needs the nodes' marginals.")
    n_columns = math.prod(factors.layout.n_states[nodes].tolist())
    check_limit(n_columns, MAX_TABLE_CELLS, "The targets have {} joint states", "Ask for fewer.")
    limit = MAX_ELIMINATION_CELLS if max_cells is None else min(max_cells, MAX_ELIMINATION_CELLS)

    result = np.empty((n_rows, n_columns))
    step = max(1, _CODES_PER_CHUNK // max(n_nodes, n_columns))
    for start in range(0, n_rows, step):
        chunk = codes[:, start : start + step]
        unknown = chunk >= factors.layout.n_states[:, None]
        unknown[nodes] = False
        # Neighbouring rows with the same gaps share a plan.
        order = np.lexsort(np.packbits(unknown, axis=0)) if chunk.shape[1] > 1 else slice(None)
        rows = chunk.T[order].astype(np.uint16, order="C")
        plan = Plan.empty(factors, unknown.sum(axis=0).max())
        plan.nodes["role"][nodes] = np.arange(len(nodes))
        workspace = Workspace.of(factors, plan)
        out = np.empty((len(rows), n_columns))
        done = 0
        while done < out.size:
            done, status = messages.sum_rows(
                factors, plan, workspace, rows, nodes, int(limit), bounded, out, done
            )
            if status == TOO_LARGE:
                raise TooLargeError
            if status == NEEDS_MEMORY:
                workspace = Workspace.of(factors, plan)
        result[start : start + step][order] = out
    return result


def count_assignments(factors: Factors, codes: Array, n: int) -> int:
    """`n`, or the number of ways to complete one row of codes if that is less."""
    n_states = factors.layout.n_states
    count = min(int(n), math.prod(n_states[codes >= n_states].tolist()))
    check_limit(count * len(codes), MAX_TABLE_CELLS, "The answer would have {} cells", "Lower n.")
    return count


def most_probable_codes(factors: Factors, codes: Array, n: int) -> tuple[Array, Array]:
    """One row's `n` likeliest completions, of shape (n, n_nodes), and their log-probabilities.

    Those of probability 0 are left out. The messages tell exactly the best that a partial
    assignment can become, so keeping the `n` best at each variable loses nothing.
    """
    n = count_assignments(factors, codes, n)
    plan, workspace = _eliminate(factors, codes, LOG_MAX)
    rows = plan.nodes["state"][None].astype(np.uint16)
    logs = np.array([messages.total(factors.values, plan, workspace.messages)])
    if logs[0] == -math.inf:
        return rows[:0], logs[:0]
    for message, node in _last_first(plan):
        scores = _scores(factors, plan, workspace, message, rows)
        if n == 1:  # The usual case needs no sorting.
            rows[0, node] = scores.argmax()
            continue
        longer = (logs[:, None] + (scores - scores.max(axis=1, keepdims=True))).ravel()
        best = np.lexsort((-scores.ravel(), -longer))[:n]
        best = best[longer[best] > -math.inf]
        rows = rows[best // scores.shape[1]]
        rows[:, node] = best % scores.shape[1]
        logs = longer[best]
    return rows, logs


def draw_ancestors(
    factors: Factors, codes: Array, rng: np.random.Generator | np.random.RandomState, out: Array
) -> list[int]:
    """Draw the known nodes' ancestors given one possible row of codes, exactly.

    Return those nodes and the known ones, which are then filled in ``out``, nodes by rows.
    """
    plan, workspace = _eliminate(factors, codes, LOG_SUM)
    n_scores = int(plan.variables["states"].sum())
    step = max(1, _CODES_PER_CHUNK // max(n_scores, len(codes)))
    for start in range(0, out.shape[1], step):
        chunk = out[:, start : start + step]
        noise = rng.gumbel(size=(chunk.shape[1], n_scores))
        rows = np.tile(plan.nodes["state"].astype(np.uint16), (len(noise), 1))
        for message, node in _last_first(plan):
            scores = _scores(factors, plan, workspace, message, rows)
            rows[:, node] = (scores + noise[:, : scores.shape[1]]).argmax(axis=1)
            noise = noise[:, scores.shape[1] :]
        chunk[:] = rows.T
    return np.flatnonzero(plan.nodes["needed"]).tolist()


def _last_first(plan: Plan) -> Iterator[tuple[int, int]]:
    """Each message and the node that it sums out."""
    for message in reversed(range(len(plan.nodes), plan.totals["terms"][0])):
        yield message, plan.variables["node"][plan.terms["summed"][message]]


def _scores(factors: Factors, plan: Plan, workspace: Workspace, message: int, rows: Array) -> Array:
    """By row and state of the message's summed node, its log-probability but for a constant."""
    n_states = plan.variables["states"][plan.terms["summed"][message]]
    scores = np.empty((len(rows), n_states))
    messages.score_states(factors.values, plan, workspace.messages, message, rows, scores)
    return scores


def _eliminate(factors: Factors, codes: Array, mode: int) -> tuple[Plan, Workspace]:
    """Send every message for one row of codes, and keep them all."""
    plan = Plan.empty(factors, int((codes >= factors.layout.n_states).sum()))
    messages.read_row(factors, plan, np.array([codes], dtype=np.uint16), 0)
    begin_plan(factors, plan, mode != LOG_MAX)  # A barren node sums to 1, but its maximum is not 1.
    totals = plan.totals[0]
    fits = True
    while fits and totals["waiting"]:
        fits = extend_plan(factors, plan, MAX_ELIMINATION_CELLS, False)
    if not fits or totals["cells"] > MAX_ELIMINATION_CELLS:
        raise TooLargeError
    workspace = Workspace.of(factors, plan)
    messages.list_offsets(plan, workspace.offsets)
    totals["term"] = len(codes)
    totals["level"] = NONE
    totals["mode"] = mode
    while totals["term"]:
        messages.send(factors.values, plan, workspace)
    return plan, workspace
