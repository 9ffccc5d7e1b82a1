"""The one rule for reading a column of texts as dates, in files and at predict time."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
from dateutil import parser

from .._jit import Array

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d.{0,30})?")
# A date names its year, so that nothing is taken from the clock, as for "now" or "10:30".
_IN_CLEAR_ORDER = re.compile(
    rf"(?i)\d{{4}}(?:$|[-/. ]\d|\d{{4}}|Q[1-4]$)|.*{_MONTH}.*\d{{4}}|\d{{4}}.*{_MONTH}"
    rf"|\d\d?[-/]\d{{4}}$"
)
_IN_OPEN_ORDER = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?:,?[ T](.*))?")
_SHORT_YEAR_AFTER_MONTH = re.compile(rf"(?i)(\d\d?[-/ ]{_MONTH}[-/ ]|{_MONTH} \d\d?, )(\d\d)\b(.*)")
_LONGEST = 80
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_NO_DATE = np.iinfo(np.int64).min  # NaT, as NumPy stores it.


def read_dates(texts: Iterable[str], name: object) -> Array:
    """The texts of the column `name` as ``datetime64[us]``, with NaT for those that are no date.

    A time with an offset becomes UTC, and one without is taken as UTC. Whether the day or the
    month comes first is settled once, by all the texts; if they cannot tell, that is a ValueError.
    """
    positions, distinct = pd.factorize(np.array(list(texts), dtype=object))
    cells = [text.strip() if len(text) <= _LONGEST else "" for text in distinct]
    moments = np.full(len(cells) + 1, _NO_DATE)  # The last is for gaps, whose position is -1.
    undecided = {}
    for place, cell in enumerate(cells):
        match = _IN_OPEN_ORDER.fullmatch(cell)
        if match:
            undecided[place] = match
        else:
            moments[place] = _microseconds(cell)
    if undecided:
        moments[list(undecided)] = _in_one_order(list(undecided.values()), name)
    return moments[positions].view("datetime64[us]")


def are_iso_dates(texts: Iterable[str]) -> bool:
    """Whether every text has the form 2024-01-31, with or without a time."""
    return all(map(_ISO.fullmatch, texts))


def _microseconds(text: str) -> int:
    """pandas is not asked: its range, and its reading of mixed offsets, vary with its version."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        short = _SHORT_YEAR_AFTER_MONTH.fullmatch(text)
        if short:
            text = f"{short[1]}{_full_year(short[2])}{short[3]}"
        if not _IN_CLEAR_ORDER.match(text):
            return _NO_DATE
        try:
            moment = _parse_freely(text)
        except (ValueError, ArithmeticError):
            return _NO_DATE
    return (moment - (_EPOCH.replace(tzinfo=UTC) if moment.tzinfo else _EPOCH)) // _MICROSECOND


def _parse_freely(text: str) -> datetime:
    quarter = re.fullmatch(r"(?i)(\d{4})Q([1-4])", text)
    if quarter:
        return datetime(int(quarter[1]), 3 * int(quarter[2]) - 2, 1)
    moment = parser.parse(text, default=_EPOCH, yearfirst=text[:4].isdigit(), tzinfos=_zone)
    numbers = re.match(r"\d{4}[-/. ](\d\d?)[-/. ]", text)
    if numbers and int(numbers[1]) != moment.month:  # dateutil mends 2024-13-01 by swapping.
        raise ValueError(text)
    return moment


def _zone(name: str | None, offset: int | None) -> timezone | None:
    """Only offsets count: a name such as CST means several zones."""
    if offset is None and name:
        raise ValueError(name)
    return None if offset is None else timezone(timedelta(seconds=offset))


def _full_year(year: str) -> int:
    """Two digits are a year from 1969 to 2068, as in POSIX."""
    return int(year) if len(year) == 4 else 1969 + (int(year) - 69) % 100


def _in_order(match: re.Match[str], order: str) -> int:
    part = dict(zip(order, match.group(1, 3, 4)))
    with suppress(ValueError):
        day = datetime(_full_year(part["y"]), int(part["m"]), int(part["d"])).date()
        return _microseconds(f"{day} {match[5] or ''}".strip())
    return _NO_DATE


def _in_one_order(matches: list[re.Match[str]], name: object) -> Array:
    orders = ["dmy", "mdy"]
    if all(re.match(r"\d\d-\d\d-\d\d\b", match[0]) for match in matches):
        orders.append("ymd")
    readings = np.array([[_in_order(match, order) for match in matches] for order in orders])
    valid = readings != _NO_DATE
    misses = valid.any(axis=0) & ~valid
    fitting = readings[~misses.any(axis=1)]
    if len(fitting) == 0:
        day_first, month_first = (matches[row.argmax()][0] for row in misses[1::-1])
        doubt = (
            f"has both {day_first!r} and {month_first!r}, which no one order of day and month fits"
        )
    elif (fitting != fitting[0]).any():
        unclear = np.flatnonzero((fitting != fitting[0]).any(axis=0))
        shown = ", ".join(repr(matches[place][0]) for place in unclear[:3])
        doubt = f"has dates such as {shown}, and none that tells the day from the month"
    else:
        return fitting[0]
    raise ValueError(f"Column {name!r} {doubt}. Write the dates as 2024-01-31.")
