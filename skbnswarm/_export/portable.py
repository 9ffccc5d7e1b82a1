"""What the SQL and ONNX exports share: the model as they see it, and how cells become codes."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from .._encoding.cells import text_of
from .._encoding.columns import Bins, Categories, Column
from .._encoding.matching import meaning
from .._terms.model import TermModel


@dataclass(frozen=True, eq=False)
class Portable:
    """A term model whose every axis has a last state for an unknown value."""

    columns: Sequence[Column]
    model: TermModel
    outputs: Sequence[str]  # the classes, or "prediction"
    required: Collection[int]  # the columns in which an unknown value leaves a row unanswered


def takes_numbers(column: Column) -> bool:
    """Whether the column is read as doubles. Any other is read as text."""
    if isinstance(column, Bins):
        return True
    return bool(column.values) and all(map(_is_double, (*column.values, *_pooled(column))))


def codes_by_number(column: Categories) -> dict[float, int]:
    """For categories that `takes_numbers`."""
    return {float(value): column.code_of(value) for value in (*column.values, *_pooled(column))}


def codes_by_text(column: Categories) -> dict[str, int]:
    """Each text that another program may make of a category, if Python would match it too."""
    values = (*column.states, *column.pooled)
    codes = {text: column.code_of(text) for value in values for text in _spellings(value)}
    return {text: code for text, code in codes.items() if code < column.n_states}


def _spellings(value: object) -> list[str]:
    text = text_of(value)
    spellings = [text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)]
    number = meaning(value)
    if isinstance(number, int | float) and abs(number) < 1e300:
        spellings += [text_of(number), repr(float(number))]
        if number in (0, 1):
            word = str(bool(number))
            spellings += [word, word.lower(), word.upper()]
    return spellings


def _pooled(column: Categories) -> list[Any]:
    """Pooled categories are stored as text. These are the numbers that they spell, if any."""
    return [meaning(text) if text_of(meaning(text)) == text else text for text in column.pooled]


def _is_double(value: object) -> bool:
    return type(value) is float or (type(value) is int and abs(value) <= 2**53)
