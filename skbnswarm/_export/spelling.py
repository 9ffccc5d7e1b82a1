"""A network in the plain words that other programs accept, and the labels kept beside them."""

import itertools
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._encoding.columns import Categories, Column
from .._encoding.continuous import Continuous
from .._encoding.matching import listing
from .._graph.order import parents_first
from .._jit import Array
from .._saving.column_records import from_record, to_record

# Numbered properties with this prefix hold a column's record, as JSON in hexadecimal.
LABELS = "skbnswarm_labels"

_KEYWORDS = {"network", "variable", "probability", "property", "type", "discrete", "table"}
_KEYWORDS |= {"default", "na"}
_SPELLINGS = [
    (r"^\(-inf, (.*)\]$", r"le_\1"),
    (r"^\((.*), inf\)$", r"gt_\1"),
    (r"^\((.*), (.*)\]$", r"gt_\1_le_\2"),
    (r"<=", "le_"),
    (r">=", "ge_"),
    (r"<", "lt_"),
    (r">", "gt_"),
    (r"(?<![A-Za-z0-9])-(?=\d)", "minus"),
    (r"(?<=\d)\.(?=\d)", "p"),
    (r"[^A-Za-z0-9]+", "_"),
]
# pyAgrum ends the whole process when it meets a very long word or property.
_LONGEST_WORD = 100
_LONGEST_PROPERTY = 1000


@dataclass(frozen=True)
class SpeltNode:
    name: str
    states: list[str]
    parents: dict[str, list[str]]  # each one's states
    table: Array
    properties: dict[str, str]  # what `restore_column` needs

    @property
    def rows(self) -> Iterable[str]:
        """The table's rows, the last parent varying fastest."""
        rows = self.table.reshape(-1, len(self.states))
        return (" ".join(map(repr, row.tolist())) for row in rows)


def spell(
    columns: Sequence[Column],
    parents: Sequence[Sequence[int]],
    tables: Sequence[Array],
    digits: bool = True,
    reserved: Set[str] = frozenset(),
) -> list[SpeltNode]:
    """The nodes as they are written. ``digits`` is for states, and ``reserved`` for names."""
    continuous = [column.name for column in columns if isinstance(column, Continuous)]
    if continuous:
        raise ValueError(
            "BIF, XMLBIF, Hugin and GeNIe files are written with discrete nodes only, but these "
            f"are continuous: {listing(continuous)}. Use skbnswarm.save, or write "
            "network.discretized()."
        )
    names = identifiers([column.name for column in columns], "node", False, reserved)
    # Other readers refuse a variable with one state, so it gets a second that never occurs.
    labels = [[*column.states, *["unused"] * (column.n_states == 1)] for column in columns]
    states = [identifiers(texts, "s", digits) for texts in labels]
    return [
        SpeltNode(
            names[node],
            states[node],
            {names[parent]: states[parent] for parent in parents[node]},
            _padded(tables[node]),
            _properties(column, names[node], states[node]),
        )
        for node, column in enumerate(columns)
    ]


def grid_places(nodes: Sequence[SpeltNode]) -> dict[str, tuple[int, int]]:
    """Where an editor shows each node, in pixels from the top left. Parents are listed first."""
    graph = {node.name: list(node.parents) for node in nodes}
    depths: dict[str, int] = {}
    widths: Counter[int] = Counter()
    places = {}
    for name in parents_first(graph):
        depth = depths[name] = max((depths[parent] + 1 for parent in graph[name]), default=0)
        places[name] = (30 + 150 * widths[depth], 30 + 100 * depth)
        widths[depth] += 1
    return places


def _properties(column: Column, name: str, states: list[str]) -> dict[str, str]:
    record = to_record(column)
    if record == to_record(Categories(name, tuple(states))):
        return {}
    labels = json.dumps({"column": record, "states": states}, separators=(",", ":"))
    pieces = labels.encode().hex(" ", -_LONGEST_PROPERTY // 2).split()
    return {f"{LABELS}_{at}": f"x{piece}" for at, piece in enumerate(pieces)}


def restore_column(name: str, states: list[str], properties: Iterable[tuple[str, str]]) -> Column:
    """The column that our own properties describe, or else that of the file's words."""
    ours = [(key.strip(), value) for key, value in properties if key.strip().startswith(LABELS)]
    if not ours:
        return Categories(name, tuple(states))
    ours.sort(key=lambda item: (len(item[0]), item[0]))  # An editor may have reordered them.
    labels = "".join(value.strip().removeprefix("x") for _, value in ours)
    remedy = f"Delete its {LABELS} properties to read the file's own labels."
    try:
        kept = json.loads(bytes.fromhex(labels))
        column = from_record(kept["column"])
        written = kept["states"]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise ValueError(f"The labels of {name!r} are damaged ({error}). {remedy}") from None
    if written != states or max(2, column.n_states) != len(states) or not column.states:
        raise ValueError(f"The states of {name!r} no longer match its labels. {remedy}")
    return column


def identifiers(
    labels: Iterable[Any], prefix: str, digits: bool, reserved: Set[str] = frozenset()
) -> list[str]:
    """Distinct plain words that resemble the labels; with ``digits``, whole numbers will do."""
    texts = [str(label) for label in labels]
    words = [_plain(text, prefix, digits, reserved) for text in texts]
    # Labels that were plain already choose first. Some readers ignore case.
    taken: set[str] = set()
    suffixes = itertools.count(2)
    for at in sorted(range(len(words)), key=lambda at: words[at] != texts[at]):
        stem = words[at] if words[at][0].isalpha() else prefix + words[at]
        while words[at].lower() in taken:
            words[at] = f"{stem}_{next(suffixes)}"
        taken.add(words[at].lower())
    return words


def _plain(text: str, prefix: str, digits: bool, reserved: Set[str]) -> str:
    if digits and re.fullmatch(r"0|[1-9][0-9]{0,8}", text):
        return text
    word = text[:_LONGEST_WORD]
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", word):
        word = unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
        for pattern, spelling in _SPELLINGS:
            word = re.sub(pattern, spelling, word)
        word = word.strip("_")
    word = re.sub(r"(table|default)(?=[0-9eE])", r"\1_", word)  # pgmpy would see a table here.
    if word.lower() in _KEYWORDS or word.lower() in reserved:
        return f"{word}_"
    return word if word[:1].isalpha() else prefix + word


def _padded(table: Array) -> Array:
    if 1 not in table.shape:
        return table
    *parents, child = [(0, int(size == 1)) for size in table.shape]
    return np.pad(np.pad(table, [*parents, (0, 0)], mode="edge"), [*[(0, 0)] * len(parents), child])
