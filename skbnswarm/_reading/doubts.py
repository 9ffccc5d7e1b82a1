"""What is read as it stands, though its writer may have meant something else."""

import re
import warnings

import numpy as np

from .._encoding.matching import loosely
from .grid import SAMPLE_ROWS, FileColumn, first_values
from .notation import GAP_WORDS
from .remedies import as_dates, as_text

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?i)(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?, \d{{4}})(?:[ T]\d\d?:\d\d.*)?"
)


def look_like_dates(texts: list[str]) -> bool:
    """Whether every text is a date in one of the usual forms."""
    return bool(texts) and all(map(_DATE.fullmatch, texts))


def warn_of_totals(columns: list[FileColumn]) -> None:
    """Warn if the last row starts with a word for a sum that its column holds nowhere else."""
    for column in columns:
        if column.numbers is not None and not np.isnan(column.numbers[-1]):
            return
        word = column.texts[-1].as_py()
        if word:
            is_sum = loosely(word).rstrip(":") in ("total", "totals", "grand total", "sum")
            if is_sum and column.line_of(word) == column.lines[-1]:
                warnings.warn(
                    f"Line {column.lines[-1]} starts with {word!r}, but is read as data. If it is "
                    "a row of totals, remove it.",
                    stacklevel=5,
                )
            return


def warn_of_doubts(column: FileColumn) -> None:
    """Warn of a text column that holds dates, or two spellings of a value."""
    texts = column.few_values or first_values(column.texts, SAMPLE_ROWS)
    twins = _twins(column.few_values or [])  # In free text, variants are normal.
    if look_like_dates([text for text in texts if text not in GAP_WORDS]):
        doubt = (
            f"looks like dates, but is read as text. For dates, written as 2024-01-31, pass "
            f"{as_dates(column.name)}"
        )
    elif twins:
        first, second = (f"{text!r:.60} on line {column.line_of(text)}" for text in twins)
        doubt = f"has {first} and {second}, which count as two values. Spell them alike"
    else:
        return
    warnings.warn(
        f"Column {column.name!r} {doubt}; to keep it so, pass {as_text(column.name)}.", stacklevel=7
    )


def _twins(texts: list[str]) -> tuple[str, str] | None:
    spellings: dict[str, str] = {}
    for text in texts:
        first = spellings.setdefault(loosely(text), text)
        if first != text:
            return first, text
    return None
