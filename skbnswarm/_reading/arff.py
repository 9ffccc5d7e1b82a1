"""ARFF, by the rules of Weka's own reader, which no Python library follows."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from dateutil.relativedelta import relativedelta

from .column_types import convert
from .decoding import read_pieces
from .grid import FileColumn, Grid, distinct_values
from .notation import Notation

# Commas and white space separate alike. A quote that is never closed is a token of its own.
_TOKEN = re.compile(r"""%.*|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[{}'"]|[^\0- ,%{}'"]+""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3]?[0-7]{1,2}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_NUMERIC = re.compile(r"(?i)(?:numeric|real|integer)(?:[\[(].*)?")  # Weka ignores a range.
_DATE_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|.")
_DATE_CODES = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"} | {
    letter: f"%{code}" for letter, code in zip("yMdDHhmsSaEZXz", "YmdjHIMSfpazzZ")
}


class _Attribute(NamedTuple):
    name: str
    kind: str  # numeric, nominal, string or date.
    values: list[str]  # The nominal values, or the date's format if it has one.


def read_arff(path: Path, encoding: str, gaps: list[str]) -> pd.DataFrame:
    """An ARFF file, with the types that it declares."""
    with closing(read_pieces(path, encoding)) as pieces:
        lines = _tokenized(pieces)
        attributes = _read_header(lines)
        rows = []
        numbers = []
        is_weighted = False
        for number, line, tokens in lines:
            if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
                tokens = tokens[:-3]
                is_weighted = True
            rows.append(_read_row(number, line, tokens, attributes))
            numbers.append(number)
    if is_weighted:
        warnings.warn(f"{path.name} gives its rows weights, which are left out.", stacklevel=4)
    places = np.array(numbers)
    columns = {}
    for attribute, cells in zip(attributes, zip(*rows)):
        column = FileColumn(attribute.name, pa.array(cells, pa.string()), places)
        column.mark_gaps(set(gaps))
        columns[attribute.name] = _typed(column, attribute)
    return pd.DataFrame(columns)


def _error(line: int, cause: str) -> ValueError:
    return ValueError(f"The file cannot be read as ARFF: line {line} {cause}.")


def _tokenized(pieces: Iterator[bytes]) -> Iterator[tuple[int, str, list[str]]]:
    """The lines that hold something, with their numbers and their tokens."""
    lines = (line for piece in pieces for line in piece.decode().split("\n")[:-1])
    for number, line in enumerate(lines, 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if "'" in tokens or '"' in tokens:
            raise _error(number, "opens a quote that is not closed")
        if tokens:
            yield number, line, tokens


def _unquoted(token: str) -> str:
    return _ESCAPE.sub(_unescaped, token[1:-1]) if token[0] in "'\"" else token


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    return chr(int(code[1:], 16)) if len(code) == 5 else _ESCAPED.get(code, code)


def _read_header(lines: Iterator[tuple[int, str, list[str]]]) -> list[_Attribute]:
    attributes: dict[str, _Attribute] = {}
    for number, _, (keyword, *rest) in lines:
        if keyword.lower() == "@data" and attributes:
            return list(attributes.values())
        if keyword.lower() == "@attribute" and len(rest) > 1:
            attribute = _read_attribute(number, _unquoted(rest[0]), rest[1], rest[2:])
            if attributes.setdefault(attribute.name, attribute) is not attribute:
                raise _error(number, f"declares {attribute.name!r} again")
        elif keyword.lower() != "@relation":
            raise _error(number, f"has {keyword[:60]!r} where @attribute NAME TYPE should be")
    raise ValueError("The file cannot be read as ARFF: it has no @data line.")


def _read_attribute(line: int, name: str, kind: str, rest: list[str]) -> _Attribute:
    if kind == "{" and "}" in rest:
        return _Attribute(name, "nominal", [_unquoted(token) for token in rest[: rest.index("}")]])
    if _NUMERIC.fullmatch(kind):
        return _Attribute(name, "numeric", [])
    if kind.lower() in ("string", "date"):
        return _Attribute(name, kind.lower(), [_unquoted(token) for token in rest[:1]])
    raise _error(line, f"gives {name!r} a type other than numeric, nominal, string and date")


def _read_row(
    number: int, line: str, tokens: list[str], attributes: list[_Attribute]
) -> list[str | None]:
    if tokens[0] == "{":
        return _read_sparse_row(number, tokens, attributes)
    if len(tokens) < len(attributes):  # Other programs leave a gap empty.
        tokens = [
            t for t in _TOKEN.findall(re.sub(r"(?<![^,])\s*(?![^,])", "?", line)) if t[0] != "%"
        ]
    if len(tokens) != len(attributes):
        raise _error(number, f"has {len(tokens)} value(s) for {len(attributes)} attributes")
    return [None if token == "?" else _unquoted(token) for token in tokens]


def _read_sparse_row(number: int, tokens: list[str], attributes: list[_Attribute]) -> list[Any]:
    """What is left out is zero: for a nominal attribute, its first value."""
    places = tokens[1:-1:2]
    values = tokens[2:-1:2]
    are_places = all(place.isdecimal() and int(place) < len(attributes) for place in places)
    if tokens[-1] != "}" or len(places) != len(values) or not are_places:
        raise _error(number, "is not a sparse row, such as {0 1.5, 3 yes}")
    row: list[str | None] = [
        "0" if kind == "numeric" else declared[0] if kind == "nominal" and declared else None
        for _, kind, declared in attributes
    ]
    for place, token in zip(places, values):
        row[int(place)] = None if token == "?" else _unquoted(token)
    return row


def _typed(column: FileColumn, attribute: _Attribute) -> Any:
    if attribute.kind == "nominal":
        declared = set(attribute.values)
        for text in distinct_values(column.texts):
            if text not in declared:
                raise ValueError(f"{column.place_of(text)}, which its @attribute does not list.")
    if attribute.kind in ("nominal", "string"):
        return column.texts.to_pandas()
    if attribute.kind == "date" and attribute.values:
        column.texts = _iso_dates(column, attribute.values[0])
    kinds = {column.name: "date" if attribute.kind == "date" else "number"}
    values = convert(Grid([column]), kinds, [Notation(".")], [], find_dates=False)[column.name]
    return values if attribute.kind == "date" else values.astype(float)


def _in_javas_century(moment: datetime) -> datetime:
    """Java puts a year of two digits within the last 80 years or the next 20."""
    start = datetime.now() - relativedelta(years=80)
    moment += relativedelta(year=start.year + (moment.year - start.year) % 100)
    return moment + relativedelta(years=100) if moment.replace(tzinfo=None) < start else moment


def _iso_dates(column: FileColumn, pattern: str) -> Any:
    """The column's dates, which follow a pattern of Java's, in ISO 8601."""

    def code(field: re.Match[str]) -> str:
        if field[2] is None:
            return (field[0] if field[1] is None else field[1] or "'").replace("%", "%%")
        return _DATE_CODES.get(field[0]) or _DATE_CODES.get(field[2], field[0])

    form = _DATE_FIELD.sub(code, pattern)
    dates = {}
    for text in distinct_values(column.texts):
        try:
            moment = datetime.strptime(text, form)
        except (ValueError, re.error):
            raise ValueError(
                f"{column.place_of(text)}, which is not a date as {pattern}."
            ) from None
        dates[text] = (_in_javas_century(moment) if "%y" in form else moment).isoformat()
    return pa.array(map(dates.get, column.texts.to_pylist()), pa.string())
