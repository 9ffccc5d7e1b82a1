"""Split text into words and marks."""

import io
import re
from collections.abc import Iterable
from dataclasses import dataclass

_PHRASE = re.compile(r"[^{\n]++(?=\s*+\{)")
_END_OF_LABEL = re.compile(r"[\s,|)]|\Z")
_EMPTY_LABEL = re.compile(r"((?<=\()|\s*+,)\s*+(?=[,)])")


@dataclass(frozen=True)
class Syntax:
    """Quantifiers must be possessive, so that no input makes a match backtrack."""

    marks: str
    space: re.Pattern[str]  # with comments
    token: re.Pattern[str]
    statement: re.Pattern[str]  # up to the semicolon that ends it


def decode(data: bytes, encoding: str | None, kind: str) -> str:
    """The text of a file of this kind, which is UTF-8 by default."""
    remedy = "Name its encoding, such as encoding='latin-1' (--model-encoding latin-1)."
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8").read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"This is not a {kind} file in {encoding or 'UTF-8'}: line {line} holds the byte "
            f"{error.object[error.start]:#x}. {remedy}"
        ) from None
    except LookupError:
        raise ValueError(f"There is no encoding called {encoding!r}. {remedy}") from None
    return text.removeprefix("\ufeff")


class Vocabulary:
    """Declared labels, by which one is recognised though it holds spaces or marks."""

    def __init__(self, labels: Iterable[str] = ()) -> None:
        self.codes: dict[str, int] = {}
        self._lengths: set[int] = set()
        for label in labels:
            self.add(label)

    def add(self, label: str) -> None:
        self.codes[label] = len(self.codes)
        self._lengths.add(len(label))

    def longest_at(self, text: str, start: int) -> str:
        """The longest label that stands whole at this place, or an empty string."""
        for length in sorted(self._lengths, reverse=True):
            end = start + length
            if _END_OF_LABEL.match(text, end) and text[start:end] in self.codes:
                return text[start:end]
        return ""


class Tokens:
    """A cursor in text. ``next`` is the coming token, which is empty at the end."""

    def __init__(self, text: str, syntax: Syntax) -> None:
        self._text = text
        self._syntax = syntax
        self._start = 0
        self._move(0)

    @property
    def line(self) -> int:
        """The line of the last token taken."""
        return self._text.count("\n", 0, self._taken) + 1

    def accept(self, token: str) -> bool:
        """Take the next token if it is this one."""
        found = self.next == token
        if found:
            self._move(self._end)
        return found

    def expect(self, token: str) -> None:
        """Take the next token, which must be this one."""
        if not self.accept(token):
            raise self.unexpected(repr(token))

    def word(self, what: str) -> str:
        """Take a name or a number, without its quotes."""
        token = self.next
        if token in self._syntax.marks or token in ("", '"'):
            raise self.unexpected(what)
        self._move(self._end)
        return token.strip('"')

    def heading(self, what: str) -> str:
        """Take the name before a brace: one word, or else the rest of the line."""
        one_word = self._text.startswith("{", self._after_space(self._end))
        match = None if one_word else _PHRASE.match(self._text, self._start)
        if not match:
            return self.word(what)
        self._move(match.end())
        return match.group().strip()

    def label(self, vocabulary: Vocabulary, what: str) -> str:
        """Take a declared label, quoted or not; failing that, any word."""
        if "" in vocabulary.codes and self.take(_EMPTY_LABEL) is not None:
            return ""
        label = vocabulary.longest_at(self._text, self._start)
        if label:
            self._move(self._start + len(label))
            return label
        return self.word(what)

    def labels(self, vocabulary: Vocabulary, what: str, end: str, most: int) -> list[str]:
        """Take labels up to a mark, which is dropped; or stop at one label too many."""
        found: list[str] = []
        while len(found) <= most and not self.accept(end):
            found.append(self.label(vocabulary, f"{what} or {end!r}" if end else what))
        return found

    def take(self, pattern: re.Pattern[str]) -> str | None:
        """If the pattern matches right after the last token, take that and give its first group."""
        match = pattern.match(self._text, self._previous)
        if match is None:
            return None
        self._move(match.end())
        return match.group(1)

    def statement(self) -> str:
        """Take a keyword and return what follows it, up to a semicolon."""
        match = self._syntax.statement.match(self._text, self._end)
        if match is None:
            raise self.unexpected("a property that ends with ';'")
        self._move(match.end())
        return match.group()[:-1].strip()

    def unexpected(self, what: str) -> ValueError:
        """The error for a next token that is not what the format requires."""
        self._taken = self._start
        found = repr(self.next[:40]) if self.next else "the end of the file"
        return ValueError(f"Expected {what}, but found {found}.")

    def _after_space(self, place: int) -> int:
        space = self._syntax.space.match(self._text, place)
        assert space is not None  # The pattern matches the empty string.
        return space.end()

    def _move(self, place: int) -> None:
        self._previous = place
        self._taken = self._start
        self._start = self._after_space(place)
        match = self._syntax.token.match(self._text, self._start)
        self.next = match.group() if match else self._text[self._start : self._start + 1]
        self._end = self._start + len(self.next)
