"""Read and write Hugin's NET language. The file is untrusted: only a ValueError may come out."""

import itertools
import re
from collections.abc import Iterator

from .._limits import MAX_PARENTS, MAX_STATES
from .drafts import DraftNetwork, Parts, unsupported
from .spelling import SpeltNode, grid_places, spell
from .tokens import Syntax, Tokens, decode

_STRING = r'"(?:[^"\\]++|\\[\s\S])*+"'
_COMMENT = r"%[^\n]*+"
_SYNTAX = Syntax(
    marks="{}()|;=",
    space=re.compile(rf"(?:[\s,]++|{_COMMENT})*+"),
    token=re.compile(rf'{_STRING}|[{{}}()|;=]|[^\s,{{}}()|;="%]++'),
    statement=re.compile(rf'(?:{_STRING}|{_COMMENT}|[^;"%{{}}]++)*+;'),
)
_STRINGS = re.compile(rf"((?:{_STRING}|{_COMMENT}|[\s,]++)*+)\)(?=\s*+;)")
_REST_OF_LIST = re.compile(r"((?:(?!\)\s*+;)[^{}])*+)\)(?=\s*+;)")
_LARGEST_WEIGHT = 1e100
_OTHER_KINDS = ("continuous", "decision", "utility", "function", "instance", "temporal")
_RESERVED = {"net", "class", "node", "potential", "data", "states", "label", "position", "name"}
_RESERVED |= {"id", "software", "true", "false", "and", "or", "not", "if", *_OTHER_KINDS}


def parse_hugin(data: bytes, encoding: str | None = None) -> Parts:
    tokens = Tokens(decode(data, encoding, "Hugin"), _SYNTAX)
    draft = DraftNetwork(takes_weights=True)
    try:
        if tokens.accept("class"):
            tokens.heading("the class's name")
            tokens.expect("{")
            while not tokens.accept("}"):
                if not _read_block(tokens, draft):
                    _read_attribute(tokens)
        while tokens.next:
            if tokens.next == "class":
                raise ValueError("There is a second class. Have Hugin save it as one flat .net.")
            if not _read_block(tokens, draft):
                raise tokens.unexpected("'net', 'node' or 'potential'")
    except ValueError as error:
        raise ValueError(f"Line {tokens.line} of the Hugin file: {error}") from None
    return draft.finish()


def _read_block(tokens: Tokens, draft: DraftNetwork) -> bool:
    """Read a block, if one comes next."""
    tokens.accept("discrete")
    kind = tokens.next
    if kind in _OTHER_KINDS:
        tokens.accept(kind)
        tokens.accept("node")
        raise unsupported(tokens.word("a node's name"), kind)
    if tokens.accept("net"):
        _read_attributes(tokens)
    elif tokens.accept("node"):
        _read_node(tokens, draft)
    elif tokens.accept("potential"):
        _read_potential(tokens, draft)
    else:
        return False
    return True


def _read_attribute(tokens: Tokens) -> tuple[str, str]:
    key = tokens.word("an attribute or '}'")
    if tokens.next != "=":
        raise tokens.unexpected("'='")
    return key, tokens.statement()


def _read_attributes(tokens: Tokens) -> dict[str, str]:
    tokens.expect("{")
    attributes = []
    while not tokens.accept("}"):
        attributes.append(_read_attribute(tokens))
    if [key for key, _ in attributes].count("data") > 1:
        raise ValueError("This block has data twice.")
    return dict(attributes)


def _read_node(tokens: Tokens, draft: DraftNetwork) -> None:
    name = tokens.heading("a node's name")
    tokens.expect("{")
    states: list[str] = []
    attributes = {}
    while not tokens.accept("}"):
        if tokens.accept("states"):
            states = _read_states(tokens)
            tokens.expect(";")
        else:
            key, value = _read_attribute(tokens)
            attributes[key] = value.strip('"')
    draft.declare(name, states if any(states) else _implied_states(attributes), attributes.items())


def _read_states(tokens: Tokens) -> list[str]:
    tokens.expect("=")
    tokens.expect("(")
    text = tokens.take(_STRINGS)
    if text is not None:
        found = (match.group() for match in re.finditer(f"{_STRING}|{_COMMENT}", text))
        strings = itertools.islice((word for word in found if word[0] == '"'), MAX_STATES + 1)
        return [re.sub(r'\\(["\\])', r"\1", string[1:-1]) for string in strings]
    text = tokens.take(_REST_OF_LIST)
    if text is None:
        raise tokens.unexpected("states that end with ');'")
    text = text.strip()
    if '"' not in text:  # pyAgrum quotes nothing.
        return text.split(maxsplit=MAX_STATES)
    if text[0] == text[-1] == '"':  # bnlearn and pgmpy escape nothing.
        return re.split(r'"\s++"', text[1:-1], maxsplit=MAX_STATES)
    raise ValueError("Each state must be in quotes.")


def _implied_states(attributes: dict[str, str]) -> list[str]:
    """Labels for a node that has values instead."""
    if attributes.get("subtype") == "boolean":
        return ["false", "true"]
    values = _flat(attributes.get("state_values", "")).split(maxsplit=MAX_STATES + 1)
    if attributes.get("subtype") == "interval":
        return [f"{low} - {high}" for low, high in itertools.pairwise(values)]
    return values


def _read_potential(tokens: Tokens, draft: DraftNetwork) -> None:
    tokens.expect("(")
    name = tokens.label(draft.names, "a node's name")
    if not tokens.accept("|") and tokens.next != ")" and name in draft.names.codes:
        raise tokens.unexpected(f"'|' or ')' after {name!r} (a joint table cannot be read)")
    parents = tokens.labels(draft.names, "a parent's name", ")", MAX_PARENTS)
    draft.check_spaced(parents)
    child = draft.family(name, parents)
    attributes = _read_attributes(tokens)
    if "data" in attributes:
        child.read_table(_flat(attributes["data"]), most=_LARGEST_WEIGHT)
    elif "model_data" in attributes:
        raise unsupported(name, "expression")
    else:
        raise ValueError(f"The potential of {name!r} has no data.")


def _flat(value: str) -> str:
    """A nested list, as words with spaces between them."""
    return re.sub(_COMMENT, "", value).translate(str.maketrans("(),", "   "))


def hugin_lines(parts: Parts) -> Iterator[str]:
    yield from ("net", "{", "  node_size = (120 40);", "}", *_blocks(parts))


def hugin_class_lines(parts: Parts) -> Iterator[str]:
    yield from ("class unknown", "{", "  inputs = ();", "  outputs = ();", *_blocks(parts), "}")


def _blocks(parts: Parts) -> Iterator[str]:
    nodes = spell(*parts, reserved=_RESERVED)
    places = grid_places(nodes)
    for node in nodes:
        states = " ".join(f'"{state}"' for state in node.states)
        yield from (f"node {node.name}", "{", f"  states = ({states});")
        yield "  position = ({} {});".format(*places[node.name])
        yield from (f'  {key} = "{value}";' for key, value in node.properties.items())
        yield "}"
    for node in nodes:
        yield f"potential ( {node.name}{' | ' if node.parents else ''}{' '.join(node.parents)} )"
        yield from ("{", "  data =", *_nested_rows(node), "}")


def _nested_rows(node: SpeltNode) -> Iterator[str]:
    """The rows, inside a pair of parentheses for each parent. bnlearn needs `);` unbroken."""
    *sizes, _ = node.table.shape
    spans = list(itertools.accumulate(reversed(sizes), lambda rows, size: rows * size, initial=1))
    for at, row in enumerate(node.rows):
        opened = sum(at % span == 0 for span in spans)
        closed = sum((at + 1) % span == 0 for span in spans)
        yield f"    {'(' * opened}{row}{')' * closed}{';' * (at + 1 == spans[-1])}"
