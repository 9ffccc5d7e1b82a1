"""The sizes past which we refuse at once, rather than run out of memory."""

import math
from collections.abc import Sequence

MAX_STATES = 10_000
MAX_NODES = 10_000
MAX_TABLE_CELLS = 2**24
MAX_SEARCH_CELLS = 2**20  # No search builds a larger table; required edges may.
MAX_EXPANDED_CELLS = 2**18  # Inference writes a regression out as a table up to this size.
MAX_COEFFICIENTS = 1000  # in a regression that we choose
MAX_MODEL_CELLS = 2**27
MAX_PARENTS = 24
MAX_PSEUDO_COUNT = 1e300
MAX_BIF_BYTES = 2**28
MAX_ELIMINATION_CELLS = 2**26


def check_limit(size: float, limit: int, what: str, remedy: str = "") -> None:
    """Refuse a size past a limit; ``what`` is a phrase with ``{}`` where the size goes."""
    if size > limit:
        before, _, after = what.rpartition("{}")
        raise ValueError(f"{before}{int(size):,}{after}; the limit is {limit:,}. {remedy}".strip())


def check_table(node: str, shape: Sequence[int]) -> None:
    """Refuse a node's table that would be too large."""
    size = math.prod(shape)
    if size > MAX_TABLE_CELLS:
        remedy = "Require fewer parents for it, or lower max_categories or n_bins."
        check_limit(size, MAX_TABLE_CELLS, f"The table of {node!r} would have {{}} cells", remedy)


def check_model(n_cells: int) -> None:
    """Refuse a model whose tables together would be too large."""
    remedy = "Use fewer columns, or lower max_categories, n_bins, max_parents or n_networks."
    check_limit(n_cells, MAX_MODEL_CELLS, "The model's tables would have {} cells in all", remedy)
