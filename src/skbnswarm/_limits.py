"""The sizes past which we refuse at once, rather than run out of memory."""

MAX_STATES = 10_000
MAX_NODES = 10_000
MAX_TABLE_CELLS = 2**24
MAX_PARENTS = 24
MAX_BIF_BYTES = 2**28


def check_limit(size: float, limit: int, what: str, remedy: str = "") -> None:
    """Refuse a size past a limit; ``what`` is a phrase with ``{}`` where the size goes."""
    if size > limit:
        before, _, after = what.rpartition("{}")
        raise ValueError(f"{before}{int(size):,}{after}; the limit is {limit:,}. {remedy}".strip())
