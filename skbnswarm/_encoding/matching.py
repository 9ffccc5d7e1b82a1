"""When a value is a known one in another type, and when it only looks like one."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from .cells import as_written, text_of, to_scalar
from .dates import are_iso_dates

TRUTHS = {"false": 0, "true": 1}
_WHOLE = re.compile(r"([-+]?[0-9]{1,300})(?:\.0*)?")
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,300}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_DURATION = re.compile(
    r"(?:-?[0-9]{1,5} days?,? \+?)?[0-9]{1,2}:[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?"
)


def meaning(value: Any) -> Hashable | None:
    """The number, moment or duration that a value is or spells, if any. True is the number 1.

    Text with accents means its composed form, which looks the same however it is stored.
    """
    value = to_scalar(value)
    if isinstance(value, float):
        return _without_noise(value)
    if not isinstance(value, str):
        return int(value)
    if not value.isascii():
        return unicodedata.normalize("NFC", value)
    whole = _WHOLE.fullmatch(value)
    if whole:
        return int(whole[1])
    if _NUMBER.fullmatch(value):
        return _without_noise(float(value))
    with suppress(ValueError, OverflowError):
        if are_iso_dates([value]):
            moment = datetime.fromisoformat(value)
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        if _DURATION.fullmatch(value):
            return pd.Timedelta(value)
    return TRUTHS.get(value.lower())


def _without_noise(number: float) -> float:
    """A float that has passed through single precision, as it was before."""
    with np.errstate(over="ignore"):
        narrow = np.array([number], dtype=np.float32)
    return float(as_written(narrow)[0]) if float(narrow[0]) == number else number


def is_same(value: Any, known: Any) -> bool:
    """Whether two values with one `meaning` are one value.

    Two texts need not be: "007" and "7" may be different codes, and "1.10" and "1.1" versions.
    """
    texts = [cell for cell in (to_scalar(value), known) if isinstance(cell, str)]
    return len(texts) < 2 or all(map(_is_plainly_spelled, texts))


def _is_plainly_spelled(text: str) -> bool:
    return not _NUMBER.fullmatch(text) or text in (text_of(float(text)), repr(float(text)))


def loosely(text: str) -> str:
    """The same for texts that differ only in case, spacing, Unicode form or a final stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def respelling(unseen: Sequence[Any], known: Sequence[Any]) -> tuple[Any, Any] | None:
    """The first unseen value that a reader would take for a known one, and that one."""
    spellings = {_likeness(value): value for value in known}
    for value in unseen:
        key = _likeness(value)
        if key in spellings:
            return value, spellings[key]
    return None


def _likeness(value: Any) -> Hashable:
    text = loosely(text_of(value))
    meant = meaning(text)
    return text if meant is None else meant


def listing(items: Sequence[Any], most: int = 12) -> str:
    """The first few items, for a message."""
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(f"{item!r:.80}" for item in items[:most]) + rest
