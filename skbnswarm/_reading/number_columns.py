"""Find the columns of numbers, in the one notation that fits them all."""

import warnings
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._jit import Array
from .doubts import look_like_dates
from .grid import SAMPLE_ROWS, FileColumn, Texts, any_of, distinct_values, first_values, without
from .notation import DASHES, GAP_WORDS, Notation, has_long_codes, is_like_a_number
from .remedies import as_text, list_option, option

_GAP_WORDS = pa.array([*GAP_WORDS, "None"])
_NUMBERS_PER_WORD = 10  # With more distinct numbers than this to a word, the word is a stray.


def read_numbers(
    columns: list[FileColumn],
    kinds: Mapping[str, str],
    notations: list[Notation],
    has_semicolons: bool,
) -> dict[str, Array]:
    """The values of those columns that hold numbers. `kinds` names those that have to."""
    columns = [column for column in columns if column.name in kinds or _may_hold_numbers(column)]
    readings = [_read_all(columns, notations[0], kinds)]
    if len(notations) > 1:
        if any(_has_commas(column, column.name in readings[0]) for column in columns):
            readings.append(_read_all(columns, notations[1], kinds))
        elif has_semicolons:
            _warn_if_points_may_group(columns, readings[0])
    best = max(range(len(readings)), key=lambda place: len(readings[place]))
    found = readings[best]
    other = readings[-1 - best]
    for column in columns:
        name = column.name
        if name not in found:
            _refuse_if_meant_as_numbers(column, notations[best], name in kinds)
        elif found is not other and found.keys() == other.keys():
            _refuse_if_readings_differ(column, found[name], other[name], name in kinds)
    return {
        column.name: found[column.name]
        for column in columns
        if column.name in found and (column.name in kinds or not has_long_codes(column.texts))
    }


def among_values(column: FileColumn) -> Texts:
    """The texts of a column that is not text, where a word such as NA is a gap."""
    return without(column.texts, _GAP_WORDS)


def _may_hold_numbers(column: FileColumn) -> bool:
    """A cheap look, which spares a column of words the search for numbers."""
    few = column.few_values
    if few is not None:
        is_a_scale = "None" in few and len(few) - 1 <= _NUMBERS_PER_WORD  # Such as None, 1, 2.
        return not few or (any(map(is_like_a_number, few)) and not is_a_scale)
    start = distinct_values(column.texts[: 10 * SAMPLE_ROWS])[:SAMPLE_ROWS]
    return sum(not is_like_a_number(text) for text in start) <= SAMPLE_ROWS / 2


def _written(column: FileColumn) -> Texts:
    """The cells that are written in a notation: not gaps, and not stored as numbers."""
    texts = among_values(column)
    if column.stored is None:
        return texts
    return pc.if_else(np.isnan(column.stored_numbers()), texts, pa.scalar(None, texts.type))


def _read_all(
    columns: list[FileColumn], notation: Notation, kinds: Mapping[str, str]
) -> dict[str, Array]:
    found = {}
    for column in columns:
        values = notation.numbers(_written(column))
        if values is None:
            continue
        stored = column.stored_numbers()
        if not np.isnan(stored).all():
            values = np.where(np.isnan(stored), values, stored)
            if ((values == np.floor(values)) & (np.abs(values) < 2**53)).all():
                values = values.astype(np.int64)
        only_words = column.texts.null_count < len(values) and np.isnan(values).all()
        if column.name in kinds or not only_words:
            found[column.name] = values
    return found


def _has_commas(column: FileColumn, is_read: bool) -> bool:
    """Whether the column has a say against the decimal point."""
    if not is_read and not all(map(is_like_a_number, first_values(_written(column), 50))):
        return False
    return any_of(pc.match_substring(column.texts, ","))


def _warn_if_points_may_group(columns: list[FileColumn], found: Mapping[str, Array]) -> None:
    """Semicolons usually go with decimal commas, and then 1.200 is twelve hundred."""
    doubted = ""
    for column in columns:
        if column.name in found and found[column.name].dtype.kind == "f":
            pointed = [text for text in first_values(_written(column), SAMPLE_ROWS) if "." in text]
            if Notation(",", ".").misfits(pa.array(pointed, pa.string())):
                return
            if pointed and not doubted:
                doubted = column.place_of(pointed[0])
    if doubted:
        warnings.warn(
            f"{doubted}, which is read as a fraction. If the point marks thousands, pass "
            f"{option('decimal', ',')}; if not, {option('decimal', '.')}.",
            stacklevel=7,
        )


def _refuse_if_readings_differ(column: FileColumn, one: Array, other: Array, has_to: bool) -> None:
    differs = (one != other) & ~np.isnan(one)
    if differs.any():
        row = int(differs.argmax())
        raise ValueError(
            f"{column.place_of(column.texts[row].as_py())}, which may be {one[row]:.15g} or "
            f"{other[row]:.15g}. Pass {option('decimal', '.')} for the first, or "
            f"{option('decimal', ',')} for the second.{_keeping(column, has_to)}"
        )


def _keeping(column: FileColumn, has_to: bool) -> str:
    """Text is no way out for a column that has to hold numbers."""
    return "" if has_to else f" To read the column as text, pass {as_text(column.name)}."


def _refuse_if_meant_as_numbers(column: FileColumn, notation: Notation, has_to: bool) -> None:
    """Refuse a column of numbers that a spelling, or a few cells, would silently turn into text."""
    distinct = pc.unique(among_values(column)).drop_null()
    odd = notation.misfits(pc.unique(_written(column)).drop_null())
    if not odd or (not has_to and look_like_dates(distinct.to_pylist())):
        return
    dressed = [text for text in odd if is_like_a_number(text)]
    words = [text for text in odd if not is_like_a_number(text)]
    n_numbers = len(distinct) - len(words)
    is_meant = n_numbers > 0 and (
        n_numbers > _NUMBERS_PER_WORD * len(words) or all(map(DASHES.fullmatch, words))
    )
    if is_meant and words:
        is_first = column.line_of(words[0]) == column.lines[0]
        units = f" If that line holds units, pass {option('header_rows', 2)}." if is_first else ""
        raise ValueError(
            f"{column.place_of(words[0])}, among numbers.{units} If it marks a gap, pass "
            f"{list_option('gaps', *words[:5])}.{_keeping(column, has_to)}"
        )
    if is_meant:
        raise ValueError(
            f"{column.place_of(dressed[0])}, a number in another notation than the rest, whose "
            f"decimal mark is {notation.decimal!r}. Save it as a plain number, or check decimal "
            f"(--decimal) and thousands (--thousands).{_keeping(column, has_to)}"
        )
    if has_to:
        raise column.refusal(words[0], "a number")
