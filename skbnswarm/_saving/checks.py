"""The vocabulary in which a file's contents are checked."""

from typing import Any

NUMBER = (int, float)


class NewerFileError(ValueError):
    """The file needs something that only a later release has."""


def expect(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(f"{fault}.")


def read_fields(record: Any, what: str, **types: type | tuple[type, ...]) -> list[Any]:
    """The values of a JSON object that must have just these fields, of just these types."""
    expect(type(record) is dict and set(record) == set(types), f"{what} needs {list(types)}")
    for field, allowed in types.items():
        allowed = allowed if isinstance(allowed, tuple) else (allowed,)
        expect(type(record[field]) in allowed, f"{what} has the wrong type of {field}")
    return [record[field] for field in types]


def are_indices(values: Any, size: int) -> bool:
    """Whether this is a list of whole numbers from 0 to ``size - 1``."""
    return type(values) is list and all(type(v) is int and 0 <= v < size for v in values)
