"""From a family's counts to its probabilities."""

import math

import numpy as np

from .._jit import Array, inline_kernel, kernel

BACKOFF_STRENGTH = 3.0  # m₀: how many rows' worth of trust each level puts in the one below
RARE_ROWS = 20.0  # A state that is seen this often gets a pseudo-count of 1; see `rare_prior`.
_RARE_SHARE = 0.05  # A commoner state is not rare, however short the table.


def probabilities(
    counts: Array,
    smoothing: str | float,
    strength: float = BACKOFF_STRENGTH,
    rare_rows: float = 0.0,
) -> Array:
    """The table for counts whose axes are the parents, most relevant first, and then the node.

    Back-off shrinks the estimate with each number of parents towards that with one fewer.
    """
    n_states = counts.shape[-1]
    rows = counts.reshape(-1, n_states)
    table = np.empty(rows.shape)
    scratch = np.empty((2, n_states))
    if isinstance(smoothing, str):
        radices = [1, *(size for size in counts.shape[:-1] if size > 1)]
        level_strength = strength * math.sqrt(n_states)
        _back_off(rows, np.array(radices), 1.0, level_strength, float(rare_rows), scratch, table)
    else:
        _back_off(
            rows, np.array([len(rows)]), float(smoothing) * n_states, 0.0, 0.0, scratch, table
        )
    return table.reshape(counts.shape)


@inline_kernel
def rare_prior(rare_rows: float, count: float, share: float) -> float:
    """The pseudo-count a of a state with this count and share among all the rows.

    A context's estimate is the one below it times (observed + a) / (expected + a), the mean of a
    gamma-Poisson posterior. A rare state is expected almost 0 times, so without a, one row could
    multiply its probability by thousands.
    """
    commonness = share / _RARE_SHARE
    return rare_rows / max(count, 0.5) / (1 + commonness * commonness)


@kernel
def _back_off(
    counts: Array,
    radices: Array,
    root_strength: float,
    level_strength: float,
    rare_rows: float,
    scratch: Array,
    out: Array,
) -> None:
    """Level by level, in place: a context keeps its estimate in the first of the rows it covers.

    ``counts`` and ``out`` are (n_contexts, n_states), and ``scratch`` is (2, n_states).
    """
    sums = scratch[0]
    priors = scratch[1]
    n_states = len(sums)
    span = len(counts)
    for state in range(n_states):
        out[0, state] = 1 / n_states
        priors[state] = 0
    for depth in range(len(radices)):
        wider = span
        span = span // radices[depth]
        strength = level_strength if depth else root_strength
        for start in range(len(counts) - span, -1, -span):
            below = start - start % wider
            total = 0.0
            for state in range(n_states):
                sums[state] = 0
            for row in range(start, start + span):
                for state in range(n_states):
                    sums[state] += counts[row, state]
                    total += counts[row, state]
            trust = strength if total + strength > 0 else 1.0  # Unsmoothed, and never seen.
            for state in range(n_states):
                lower = out[below, state]
                count = sums[state] + trust * lower + priors[state]
                out[start, state] = count / (total + trust + priors[state] / max(lower, 1e-300))
        if depth == 0:
            for state in range(n_states):
                priors[state] = rare_prior(rare_rows, sums[state], out[0, state])
    for row in range(len(out) if rare_rows else 0):
        total = 0.0
        for state in range(n_states):
            total += out[row, state]
        for state in range(n_states):
            out[row, state] /= total
