"""The order in which unknown nodes, the *variables*, are summed out: greedy min-fill."""

import numpy as np

from .._jit import Array, kernel

VARIABLE = np.dtype(
    [
        ("node", np.int64),
        ("states", np.int64),
        ("done", np.int64),
        ("stale", np.int64),  # Whether the next two must be worked out again.
        ("cells", np.float64),  # Of its bucket, the product of the terms that hold it.
        ("new_links", np.float64),  # How many pairs of its neighbours summing it out would link.
        ("mark", np.int64),
        ("state", np.int64),
    ]
)


def records(size: int, dtype: np.dtype) -> Array:
    """Zeroed records, whose fields are attributes even when kernels run as plain Python."""
    return np.zeros(size, (np.record, dtype))


@kernel
def choose_next(variables: Array, count: int, links: Array, near: Array, max_cells: int) -> int:
    """The variable with the least fill among those whose bucket fits; ties go to the smallest.

    `links`, of shape (count, count), is nonzero where two variables that are not done share a
    factor, and on their diagonal. `near` is scratch space.
    """
    best = 0
    best_fill = best_cells = np.inf
    for candidate in range(count):
        variable = variables[candidate]
        if variable.done:
            continue
        if variable.stale:
            degree = 0
            cells = 1.0
            for other in range(count):
                if links[candidate, other]:
                    near[degree] = other
                    degree += 1
                    cells = min(cells * variables[other].states, 1e300)
            fill = np.inf if cells > max_cells else 0.0
            for i in range(0 if cells > max_cells else degree):
                for j in range(i):
                    if not links[near[i], near[j]]:
                        fill += 1.0
            variable.stale = 0
            variable.cells = cells
            variable.new_links = fill
        if variable.new_links < best_fill or (
            variable.new_links == best_fill and variable.cells < best_cells
        ):
            best = candidate
            best_fill = variable.new_links
            best_cells = variable.cells
    return best
