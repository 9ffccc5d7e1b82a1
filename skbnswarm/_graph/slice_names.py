"""The names of nodes in time: ``bili[t]`` now, and ``bili[t-1]`` a step before."""

import re

_NAME = re.compile(r"(.+)\[t(?:-([1-9][0-9]{0,3}))?\]", re.DOTALL)


def lagged_name(column: str, lag: int) -> str:
    return f"{column}[t-{lag}]" if lag else f"{column}[t]"


def split_name(node: str) -> tuple[str, int | None]:
    """A node's column and lag. The lag of a node that is not in time is None."""
    match = _NAME.fullmatch(node)
    return (match[1], int(match[2] or 0)) if match else (node, None)
