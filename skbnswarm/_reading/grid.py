"""What every format's reader hands on: named columns of cells, each with its line."""

from dataclasses import dataclass, field
from functools import cached_property
from statistics import multimode
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._encoding.cells import is_number, text_of
from .._jit import Array
from .remedies import list_option

Texts = Any  # An Arrow array of strings, chunked or not.
SAMPLE_ROWS = 1000
_MOST_CATEGORIES = 1000


class Row(NamedTuple):
    """A row that holds something, as text."""

    line: int
    cells: list[str]


@dataclass
class FileColumn:
    """A column as the file has it.

    `texts` have no spaces around them. `stored` is given if the file has types of its own, and
    `unreadable` is the reason to refuse the file unless this column is dropped. If the parser has
    already made `numbers` of the cells, the texts are all null.
    """

    name: str
    texts: Texts
    lines: Array
    stored: Array | None = None
    unreadable: str = ""
    numbers: Array | None = None

    @classmethod
    def of_values(cls, name: str, values: Array, lines: Array) -> "FileColumn":
        """A column from a file with types, given as an array of objects."""
        known = pd.notna(values).tolist()
        texts = [text_of(cell).strip() if ok else None for cell, ok in zip(values, known)]
        return cls(name, pa.array(texts, pa.string()), lines, values)

    @cached_property
    def few_values(self) -> list[str] | None:
        """The distinct texts, unless they are too many for categories."""
        for texts in (self.texts[: 10 * _MOST_CATEGORIES], self.texts):
            distinct = pc.unique(texts).drop_null()
            if len(distinct) > _MOST_CATEGORIES:
                return None
        return distinct.to_pylist()

    def trim(self) -> None:
        """Take the spaces from around the texts."""
        if self.few_values is None or any(text != text.strip() for text in self.few_values):
            self.texts = pa.chunked_array(map(_trimmed, self.texts.chunks), self.texts.type)
            del self.few_values

    def mark_gaps(self, marks: set[str]) -> None:
        """Make null of these texts."""
        if self.few_values is None:
            # Where every text is too long for a mark, as in a column of notes, spare the search.
            shortest = pc.min(pc.binary_length(self.texts)).as_py()
            if shortest <= max((len(mark.encode()) for mark in marks), default=0):
                self.texts = without(self.texts, pa.array(marks, pa.string()))
        elif not marks.isdisjoint(self.few_values):
            self.texts = without(self.texts, pa.array(marks, pa.string()))
            self.few_values = [text for text in self.few_values if text not in marks]

    def stored_numbers(self) -> Array:
        """The cells that the file stores as numbers, which have no notation; NaN for the others."""
        cells = [] if self.stored is None else self.stored.tolist()
        return np.array([float(cell) if is_number(cell) else np.nan for cell in cells])

    def line_of(self, text: str) -> int:
        """The first line that has this text."""
        return int(self.lines[pc.index(self.texts, text).as_py()])

    def place_of(self, text: str) -> str:
        """The start of a message about this text."""
        return f"Column {self.name!r} has {text[:60]!r} on line {self.line_of(text)}"

    def refusal(self, text: str, wanted: str) -> ValueError:
        """The error for a text that is not of the type asked for."""
        return ValueError(
            f"{self.place_of(text)}, which is not {wanted}. Mend it, or, if it marks a gap, pass "
            f"{list_option('gaps', text[:60])}."
        )


@dataclass
class Grid:
    """A table's columns, and the names of those among them that label the rows.

    `decimal` is the decimal mark, if the parser has settled it.
    """

    columns: list[FileColumn]
    labels: list[str] = field(default_factory=list)
    has_semicolons: bool = False
    decimal: str | None = None


def _trimmed(texts: Texts) -> Texts:
    """The same array if no text changes, so that a large column is not held twice."""
    trimmed = pc.utf8_trim_whitespace(texts)
    return texts if trimmed.nbytes == texts.nbytes else trimmed


def without(texts: Texts, gaps: Texts) -> Texts:
    """The texts, with null for each of these."""
    is_gap = pc.is_in(texts, gaps)
    return pc.if_else(is_gap, pa.scalar(None, texts.type), texts) if any_of(is_gap) else texts


def any_of(flags: Any) -> bool:
    """Whether an Arrow array holds a True."""
    return bool(pc.any(flags).as_py())


def first_values(texts: Texts, count: int) -> list[str]:
    """The first texts that are not null, as a cheap look at a long column."""
    start = texts[:count].drop_null()
    return (start if len(start) else texts.drop_null()[:count]).to_pylist()


def distinct_values(texts: Texts) -> list[str]:
    return pc.unique(texts).drop_null().to_pylist()


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells; of equally common ones, the largest."""
    return max(multimode(len(row.cells) for row in rows))
