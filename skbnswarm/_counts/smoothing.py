"""From a family's counts to its probabilities."""

import math

import numpy as np

from .._jit import Array, kernel

BACKOFF_STRENGTH = 3.0  # m₀: how many rows' worth of trust each level puts in the one below


def probabilities(
    counts: Array, smoothing: str | float, strength: float = BACKOFF_STRENGTH
) -> Array:
    """The table for counts whose axes are the parents, most relevant first, and then the node.

    Back-off shrinks the estimate with each number of parents towards that with one fewer.
    """
    r = counts.shape[-1]
    table = np.empty(counts.shape)
    if isinstance(smoothing, str):
        radices = [1, *(size for size in counts.shape[:-1] if size > 1)]
        first, m = 1.0, strength * math.sqrt(r)
    else:
        radices, first, m = [counts.size // r], float(smoothing) * r, 0.0
    _back_off(counts.reshape(-1, r), np.array(radices), first, m, np.empty(r), table.reshape(-1, r))
    return table


@kernel
def _back_off(
    counts: Array, radices: Array, first: float, m: float, sums: Array, out: Array
) -> None:
    """Level by level, in place: a context keeps its estimate in the first of the rows it covers."""
    r, span = len(sums), len(counts)
    for state in range(r):
        out[0, state] = 1 / r
    for depth in range(len(radices)):
        wider, span, strength = span, span // radices[depth], m if depth else first
        for start in range(len(counts) - span, -1, -span):
            total, below = 0.0, start - start % wider
            for state in range(r):
                sums[state] = 0
            for row in range(start, start + span):
                for state in range(r):
                    sums[state] += counts[row, state]
                    total += counts[row, state]
            trust = strength if total + strength > 0 else 1.0  # Unsmoothed, and never seen.
            for state in range(r):
                out[start, state] = (sums[state] + trust * out[below, state]) / (total + trust)
