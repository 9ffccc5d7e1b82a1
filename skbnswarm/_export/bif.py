"""The Bayesian Interchange Format, written in the plain subset that other readers accept.

A file that is read is untrusted: only a ValueError may come out.
"""

import contextlib
import copy
import itertools
import math
import re
from array import array
from collections.abc import Iterator

import numpy as np

from .._limits import MAX_PARENTS, MAX_STATES, check_limit
from .drafts import TOLERANCE, DraftNetwork, DraftNode, Parts, unsupported
from .spelling import SpeltNode, spell
from .tokens import Syntax, Tokens, Vocabulary, decode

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


def parse_bif(data: bytes, encoding: str | None = None) -> Parts:
    tokens = Tokens(decode(data, encoding, "BIF"), _SYNTAX)
    draft = DraftNetwork()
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
    states: list[str] = []
    properties = []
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
    states = _bare_states(copy.copy(tokens), n_states)
    if states:
        tokens.take(_STATE_LIST)
    else:
        states = tokens.labels(Vocabulary(), "a state", "}", n_states)
    if len(states) != n_states:
        raise ValueError(f"Variable {name!r} must list {n_states} different states.")
    tokens.expect(";")
    return states


def _bare_states(tokens: Tokens, count: int) -> list[str] | None:
    """The states, if only commas part them: bnlearn and pgmpy quote nothing, whatever it holds."""
    as_words = copy.copy(tokens)
    text = tokens.take(_STATE_LIST)
    if text is None:
        return None
    if _QUOTE_OR_COMMENT.search(text):
        with contextlib.suppress(ValueError):
            if len(as_words.labels(Vocabulary(), "a state", "}", count)) == count:
                return None
    for comma in _COMMAS:
        states = comma.split(text, count)
        if len(states) == count:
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
    name = tokens.label(draft.names, "a variable's name")
    tokens.accept("|")
    return draft.family(name, tokens.labels(draft.names, "a parent's name", ")", MAX_PARENTS))


def _read_row_labels(tokens: Tokens, child: DraftNode) -> int:
    parents = child.parents or []
    row = 0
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


def bif_lines(parts: Parts) -> Iterator[str]:
    nodes = spell(*parts)
    yield from ("network unknown {", "}")
    for node in nodes:
        yield f"variable {node.name} {{"
        yield f"  type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }};"
        yield from (f"  property {key} = {value};" for key, value in node.properties.items())
        yield "}"
    for node in nodes:
        yield from _probability(node)


def _probability(node: SpeltNode) -> Iterator[str]:
    given = node.parents
    yield f"probability ( {node.name}{' | ' if given else ''}{', '.join(given)} ) {{"
    # The first parent varies fastest, as readers that go by position expect.
    rows = np.moveaxis(node.table.T, 0, -1).reshape(-1, len(node.states))
    for labels, row in zip(itertools.product(*reversed(given.values())), rows):
        start = f"({', '.join(reversed(labels))})" if given else "table"
        yield f"  {start} {', '.join(map(repr, row.tolist()))};"
    yield "}"
