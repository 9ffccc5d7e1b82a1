"""Read the Bayesian Interchange Format. The file is untrusted: only a ValueError may come out."""

import contextlib
import copy
import math
import re
from array import array
from os import PathLike

import numpy as np

from .._limits import MAX_PARENTS, MAX_STATES, check_limit
from .drafts import TOLERANCE, DraftNetwork, DraftNode, Parts, unsupported
from .file_bytes import decode, read_bytes
from .tokens import Syntax, Tokens

_SYNTAX = Syntax(
    marks="{}()[]|;",
    space=re.compile(r"(?:[\s,]++|//[^\n]*+|/\*.*?(?:\*/|\Z))*+", re.DOTALL),
    token=re.compile(r'"[^"]*+"|[{}()\[\]|;]|(?:[^\s,{}()\[\]|;"/]++|/(?![/*]))++'),
    statement=re.compile(r'(?:"[^"\n]*+"|[^;])*+;'),
)
# It gives up at the next variable, so that no text is searched twice.
_STATE_LIST = re.compile(r"((?:(?!\}\s*+;|discrete[\s,]*+[\[/]).)*+)\}(?=\s*+;)", re.DOTALL)
_QUOTE_OR_COMMENT = re.compile(r'(?<![^\s,])"|/[/*]')
# Any comma; one before a space, which spares 1,000; one outside brackets, which spares (1, 20].
_COMMAS = [re.compile(comma) for comma in (",", r",\s", r",\s(?![^,()\[\]]*+[)\]])")]


def read_bif(path: str | PathLike[str]) -> Parts:
    """The columns, parents and tables of the network in a file of any name."""
    return parse_bif(read_bytes(path))


def parse_bif(data: bytes) -> Parts:
    tokens, draft = Tokens(decode(data, "BIF"), _SYNTAX), DraftNetwork()
    try:
        while tokens.next:
            if tokens.accept("network"):
                _skip_network(tokens)
            elif tokens.accept("variable"):
                _read_variable(tokens, draft)
            elif tokens.accept("probability"):
                _read_probability(tokens, draft)
            else:
                raise tokens.unexpected("'network', 'variable' or 'probability'")
    except ValueError as error:
        raise ValueError(f"Line {tokens.line} of the BIF file: {error}") from None
    return draft.finish()


def _skip_network(tokens: Tokens) -> None:
    while not tokens.accept("{"):
        if not tokens.next or tokens.next in "};":
            raise tokens.unexpected("the network's name or '{'")
        tokens.accept(tokens.next)
    while tokens.next == "property":
        tokens.statement()
    tokens.expect("}")


def _read_variable(tokens: Tokens, draft: DraftNetwork) -> None:
    name = tokens.heading("a variable's name")
    tokens.expect("{")
    states, properties = list[str](), list[tuple[str, str]]()
    while not (states and tokens.accept("}")):
        if tokens.next == "property":
            properties.append(tokens.statement().partition("=")[::2])
        elif not states:
            states = _read_states(tokens, name)
        else:
            raise tokens.unexpected("'property' or '}'")
    draft.declare(name, states, properties)


def _read_states(tokens: Tokens, name: str) -> list[str]:
    tokens.expect("type")
    if tokens.next in ("continuous", "decision", "utility"):
        raise unsupported(name, tokens.next)
    tokens.expect("discrete")
    tokens.expect("[")
    if not (tokens.next.isdecimal() and len(tokens.next) < 19 and int(tokens.next) > 0):
        raise tokens.unexpected("the number of states")
    n_states = int(tokens.word("the number of states"))
    check_limit(n_states, MAX_STATES, f"Variable {name!r} has {{}} states")
    tokens.expect("]")
    tokens.expect("{")
    if states := _bare_states(copy.copy(tokens), n_states):
        tokens.take(_STATE_LIST)
    else:
        states = tokens.words("a state", "}", n_states)
    if len(states) != n_states:
        raise ValueError(f"Variable {name!r} must list {n_states} different states.")
    tokens.expect(";")
    return states


def _bare_states(tokens: Tokens, count: int) -> list[str] | None:
    """The states, if only commas part them: bnlearn and pgmpy quote nothing, whatever it holds."""
    as_words = copy.copy(tokens)
    if (text := tokens.take(_STATE_LIST)) is None:
        return None
    if _QUOTE_OR_COMMENT.search(text):
        with contextlib.suppress(ValueError):
            if len(as_words.words("a state", "}", count)) == count:
                return None
    for comma in _COMMAS:
        if len(states := comma.split(text, count)) == count:
            return [state.strip() for state in states]
    return None


def _read_probability(tokens: Tokens, draft: DraftNetwork) -> None:
    child = _read_family(tokens, draft)
    *sizes, n_states = child.shape
    tokens.expect("{")
    while not tokens.accept("}"):
        if tokens.accept("("):
            child.rows.append(_read_row_labels(tokens, child))
            child.values.extend(_read_numbers(tokens, child, n_states))
        elif tokens.accept("table"):
            # In a whole table, the child's state varies slowest.
            numbers = _read_numbers(tokens, child, math.prod(sizes) * n_states)
            child.add_table(np.reshape(numbers, (n_states, -1)).T)
        elif tokens.accept("default"):
            child.default = _read_numbers(tokens, child, n_states).tolist()
        elif tokens.next == "property":
            tokens.statement()
        else:
            raise tokens.unexpected("a row, 'table', 'default' or '}'")


def _read_family(tokens: Tokens, draft: DraftNetwork) -> DraftNode:
    tokens.expect("(")
    name, parents = tokens.label(draft.names, "a variable's name"), list[str]()
    tokens.accept("|")
    while len(parents) <= MAX_PARENTS and not tokens.accept(")"):
        parents.append(tokens.label(draft.names, "a parent's name or ')'"))
    return draft.family(name, parents)


def _read_row_labels(tokens: Tokens, child: DraftNode) -> int:
    parents, row = child.parents or [], 0
    for parent in parents:
        code = parent.code(tokens.label(parent.states, f"a state of {parent.name!r}"))
        row = row * len(parent.states.codes) + code
    if not tokens.accept(")"):
        raise ValueError(f"Each row of {child.name!r} must name {len(parents)} parents' states.")
    return row


def _read_numbers(tokens: Tokens, child: DraftNode, count: int) -> "array[float]":
    numbers = array("d")
    while len(numbers) <= count and not tokens.accept(";"):
        try:
            numbers.append(float(tokens.next))
        except ValueError:
            raise tokens.unexpected("a probability or ';'") from None
        if not 0 <= numbers[-1] <= 1 + TOLERANCE:
            raise tokens.unexpected(f"a probability of {child.name!r}, from 0 to 1")
        tokens.accept(tokens.next)
    if len(numbers) != count:
        raise ValueError(f"This entry of {child.name!r} must have {count} probabilities.")
    return numbers
