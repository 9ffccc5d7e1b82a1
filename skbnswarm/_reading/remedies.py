"""Options as messages spell them: for Python, then for the command line."""

import shlex


def option(name: str, value: str | int) -> str:
    """An option that takes one value."""
    return f"{name}={value!r} (--{name.replace('_', '-')} {shlex.quote(str(value))})"


def list_option(name: str, *values: str) -> str:
    """An option that takes a list."""
    return f"{name}={list(values)!r} (--{name} {shlex.join(values)})"


def as_text(column: str) -> str:
    """The option that keeps a column as text."""
    return f"dtype={{{column!r}: str}} (--text {shlex.quote(column)})"


def as_dates(column: str) -> str:
    """The option that reads a column as dates."""
    return f"dtype={{{column!r}: 'datetime64[ns]'}} (--dates {shlex.quote(column)})"


NO_HEADER = "header=False (--no-header)"
