"""How a text file separates and quotes its cells, as its first lines show."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, islice
from statistics import mode
from typing import Any

import numpy as np

from .decoding import LONGEST_LINE
from .grid import Row
from .remedies import option

_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "\\s+": " "}
_SAMPLE_LINES = 200
_IN_QUOTES = r'"(?:[^"]++|"")*+"'
_IN_APOSTROPHES = r"'(?:[^'\\\n]++|\\.)*+'"
# The rules and the count of rows that database shells print around a result.
_ORNAMENT = re.compile(
    r"(?=[-+|:,; \t]*?---)[-+|:,; \t]+|\(\d+ rows?(?: affected)?\)|\d+ rows? in set.*"
)
_BARE_WORDS = {"NA", "NULL", "TRUE", "FALSE", "true", "false", "NaN", "Inf", "inf", *"eENTZ"}


@dataclass(frozen=True)
class Dialect:
    """A separator, where a space stands for any run of spaces and tabs, and a quote.

    With `backslashed`, a quote inside a cell follows a backslash, as R's ``write.table`` has it.
    """

    sep: str
    quote: str = '"'
    backslashed: bool = False

    @property
    def name(self) -> str:
        """The separator as the `sep` option spells it."""
        return {"\t": "tab", " ": "space"}.get(self.sep, self.sep)

    @property
    def escape(self) -> str | None:
        """Weka, which quotes with apostrophes, escapes with a backslash."""
        return "\\" if self.quote == "'" else None

    @cached_property
    def _padding(self) -> re.Pattern[str]:
        quoted = _IN_APOSTROPHES if self.escape else _IN_QUOTES
        sep = re.escape(self.sep)
        if self.sep == " ":
            return re.compile(rf"(?<!\S)({quoted})|(?<![^\n])[ \t]+|[ \t]+$|[ \t]*( )[ \t]*", re.M)
        return re.compile(rf"(?<![^{sep}\n]) *+({quoted})() *(?=[{sep}\n])")

    def tidy(self, data: bytes) -> bytes:
        """The text without padding, which would make cells or hide the quote that opens one."""
        quote = self.quote.encode()
        if self.backslashed:
            data = data.replace(b'\\"', b'""')
        if self.sep != " ":
            is_padded = quote in data and _has_pair(data, b" " + quote)
            return self._padding.sub(r"\1", data.decode()).encode() if is_padded else data
        data = data.replace(b"\t", b" ")
        if not (data.startswith(b" ") or _has_pair(data, b"  ", b" \n", b"\n ")):
            return data
        if quote in data:
            return self._padding.sub(r"\1\2", data.decode()).encode()
        return b"\n".join(b" ".join(filter(None, line.split(b" "))) for line in data.split(b"\n"))

    def tidy_lines(self, text: str) -> list[str]:
        return lines_of(self.tidy(text.encode()).decode())

    def split(self, lines: Iterable[str], strict: bool = False) -> Any:
        """A reader of the standard library, which knows the line that it is on."""
        marks: dict[str, Any] = {"quotechar": self.quote, "escapechar": self.escape}
        return csv.reader(lines, delimiter=self.sep, strict=strict, **marks)

    def holds_nothing(self, line: str) -> bool:
        """Whether a line is empty, or only an ornament."""
        return not line.replace(self.sep, "").strip() or bool(_ORNAMENT.fullmatch(line.strip()))

    def is_filled(self, row: Row) -> bool:
        """Whether a row is part of the table."""
        return not self.holds_nothing(self.sep.join(row.cells))

    def count_lines_before_last_row(self, lines: list[str]) -> int:
        """Where to cut tidy lines, so that no quoted cell is cut in two."""
        reader = self.split(lines)
        try:
            return ([0] + [reader.line_num for _ in reader])[-2]
        except csv.Error:  # A cell past the limit, whose line `rows` will name.
            return len(lines)

    def rows(self, lines: list[str], skipped: int, is_whole: bool = True) -> Iterator[Row]:
        """The rows of tidy lines. Unless these are the whole file, the last may be cut short."""
        reader = self.split(lines)
        start = 0
        try:
            for cells in reader:
                end = reader.line_num
                if end == len(lines) and not is_whole:
                    return
                if end > start + 1:  # A line break in a cell, or a quote that eats rows?
                    list(self.split(lines[start:end], strict=True))
                yield Row(skipped + start + 1, cells)
                start = end
        except csv.Error as error:
            raise ValueError(
                f"Line {skipped + start + 1} opens a quote that is not properly closed ({error}). "
                "Mend that line, or name the separator with sep (--sep)."
            ) from error


def _has_pair(data: bytes, *pairs: bytes) -> bool:
    """Like ``in``, for two ASCII characters, but several times as fast."""
    views = [np.frombuffer(data, np.uint16, (len(data) - at) // 2, at) for at in (0, 1) if data]
    codes = np.frombuffer(b"".join(pairs), np.uint16)
    return any((view == code).any() for view in views for code in codes)


@contextmanager
def long_cells() -> Iterator[None]:
    """Lift the standard library's limit on a cell, which a column of documents would pass."""
    before = csv.field_size_limit(LONGEST_LINE)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def lines_of(text: str) -> list[str]:
    """Unlike ``splitlines``, this leaves form feeds and the like inside their cells."""
    return [line + "\n" for line in text.split("\n")[:-1]]


def quotes_all_text(head: str) -> bool:
    """Whether every text is in quotes, as R writes it, so that a bare NA can only be a gap."""
    bare = re.sub(_IN_QUOTES, " ", head).partition('"')[0]
    return '"' in head and all(word[0] in _BARE_WORDS for word in re.finditer(r"[^\W\d]+", bare))


def find_dialect(head: str, sep: str | None) -> Dialect:
    """The dialect of a file that starts with this text."""
    sample = "".join(islice(filterfalse(Dialect(" ").holds_nothing, lines_of(head)), _SAMPLE_LINES))
    if sep is None:
        return _infer_separator(sample)
    sep = _NAMED.get(sep, sep)
    if len(sep) != 1 or sep in '"\r\n':
        raise ValueError(f"sep (--sep) must be one character, 'tab' or 'space', not {sep!r}.")
    return _with_quote(sample, sep)


def _with_quote(sample: str, sep: str) -> Dialect:
    """Apostrophes are quotes if they enclose each cell that starts with one, as in Weka's CSV."""
    start = rf"(?<![^{re.escape(sep)}\n])"
    rest, n_quoted = re.subn(rf"{start}{_IN_APOSTROPHES}(?=[{re.escape(sep)}\n])", "", sample)
    is_weka = sep == "," and n_quoted > 0 and not re.search(rf"{start} *['\"]|\\", rest)
    if is_weka:
        return Dialect(sep, "'")
    cell = re.compile(rf"{start}{_IN_QUOTES}(?=[{re.escape(sep)}\n])")
    backslashed = '\\"' in sample and '"' in cell.sub("", sample)
    return Dialect(sep, '"', backslashed and '"' not in cell.sub("", sample.replace('\\"', '""')))


def _infer_separator(sample: str) -> Dialect:
    """The separator that cuts the most lines into the same number of cells."""
    dialects = {sep: _with_quote(sample, sep) for sep in ",;\t| "}
    rows = {sep: _cut(sample, dialect) for sep, dialect in dialects.items()}
    usual = {sep: _of_usual_width(rows[sep]) for sep in dialects}
    shares = {sep: len(usual[sep]) / max(len(rows[sep]), 1) for sep in dialects}
    pads = any(cell.endswith((",", ";", "|")) for row in rows[" "][-1:] for cell in row)
    # The words of a title say nothing against a separator that a row of names agrees with.
    if pads or any(len(usual[sep]) > 1 and _heads(usual[sep], rows[sep]) for sep in ",;\t|"):
        shares[" "] = 0.0
    best = max(shares.values())
    if best < 0.5:  # One column, a long title, or a separator that we do not look for.
        return dialects[
            max(",;\t|" if _heads(usual["|"], rows["|"]) else ",;\t", key=shares.__getitem__)
        ]
    fitting = [sep for sep, share in shares.items() if share == best]
    # Spaces also occur inside cells, so they give way, unless the commas could be decimal marks.
    decimal_commas = "," in fitting and not re.search(r"(?<!\d),|,(?!\d)", sample)
    if len(fitting) > 1 and " " in fitting and (len(fitting) > 2 or not decimal_commas):
        fitting.remove(" ")
    # So do bars, which often join a list inside one cell.
    if "|" in fitting[1:] and len(usual["|"][0]) <= len(usual[fitting[0]][0]):
        fitting.remove("|")
    if len(fitting) > 1:
        choices = " or ".join(option("sep", dialects[sep].name) for sep in fitting)
        raise ValueError(f"More than one separator fits the lines. Pass {choices}.")
    return dialects[fitting[0]]


def _cut(sample: str, dialect: Dialect) -> list[list[str]]:
    """The sample's rows. One whose quotes do not fit this separator counts as a single cell."""
    if dialect.sep != " ":
        sample = re.sub(f'" +(?=[{dialect.sep}\n])', '"', sample)
    reader = dialect.split(dialect.tidy_lines(sample), strict=True)
    rows = []
    while True:
        try:
            rows.append(next(reader))
        except csv.Error:
            rows.append(["?"])
        except StopIteration:
            return [row for row in rows if "".join(row).strip(",; \t")]


def _of_usual_width(rows: list[list[str]]) -> list[list[str]]:
    usual = mode([len(row) for row in rows if len(row) > 1] or [0])
    return [row for row in rows if len(row) == usual]


def _heads(usual: list[list[str]], rows: list[list[str]]) -> bool:
    """Whether these rows end the sample unbroken, and the first of them has no number in it."""
    is_unbroken = len(usual) > 1 and rows[-len(usual) :] == usual
    return is_unbroken and not re.search(r"(?<![^\s\"])[-+.]?\d", " ".join(usual[0]))
