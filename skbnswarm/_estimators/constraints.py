"""A user's limits on the graph, checked and turned into the rules that every search obeys."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np

from .._counts.table import is_continuous
from .._encoding.training import Training
from .._graph.constraints import Constraints, Edge
from .._jit import Array
from .._limits import MAX_MODEL_CELLS, MAX_PARENTS, check_model, check_table
from .._network.edge_lists import edge_list
from .training import find_node


@dataclass(frozen=True)
class Knowledge:
    """The parameters that constrain a graph, as the user gave them."""

    max_parents: int | None
    required_edges: Any = None
    forbidden_edges: Any = None
    tiers: Any = None
    initial_edges: Any = None
    needs_tables: bool = True  # whether every family must be one


def read_constraints(
    training: Training, knowledge: Knowledge, class_is_parent: bool, n_networks: int = 1
) -> Constraints:
    """Check the constraints against each other and against the size limits."""
    all_names = training.names
    names, last = (all_names[:-1], [len(all_names) - 1]) if class_is_parent else (all_names, [])
    class_node = all_names[-1] if class_is_parent else None
    required = find_edges(knowledge.required_edges, "required_edges", names, class_node)
    forbidden = find_edges(knowledge.forbidden_edges, "forbidden_edges", names, class_node)
    initial = find_edges(knowledge.initial_edges, "initial_edges", names, class_node)
    tiers = find_tiers(knowledge.tiers, names)
    continuous = is_continuous(training.table)[: len(names)]
    for kind, edges in (("required", required), ("initial", initial)):
        mixed = [edge for edge in edges if continuous[edge[0]] and not continuous[edge[1]]]
        if mixed and knowledge.needs_tables:
            raise ValueError(
                f"These {kind} edges give a discrete node a continuous parent: "
                f"{_named(mixed, names)}. Reverse them, or leave the parent out of "
                "continuous_features."
            )
        both = sorted(set(edges) & set(forbidden))
        if both:
            raise ValueError(f"These edges are both {kind} and forbidden: {_named(both, names)}.")
        back = [(parent, child) for parent, child in edges if tiers[parent] > tiers[child] >= 0]
        if back:
            raise ValueError(
                f"These {kind} edges run back to an earlier tier: {_named(back, names)}."
            )
    max_parents = MAX_PARENTS if knowledge.max_parents is None else int(knowledge.max_parents)
    parents = parents_of(required, names, "required_edges", max_parents)
    parents_of(sorted({*required, *initial}), names, "initial_edges", max_parents)
    n_states = training.expected_states
    parents = parents if knowledge.needs_tables else {}
    for child in {int(n_states[: len(names)].argmax()), *parents}:
        family = [*last, *parents.get(child, ()), child]
        check_table(names[child], n_states[family].tolist())
    forced = ([*last, *parents.get(node, ()), node] for node in range(len(names)))
    n_forced = n_networks * sum(math.prod(n_states[family].tolist()) for family in forced)
    check_model(n_forced)
    n_tables = n_networks * len(all_names) * int(n_states[last].prod())
    room = (MAX_MODEL_CELLS - n_forced) / n_tables

    needed = (n_states[: len(names)] > 1) | continuous
    needed[[node for edge in required for node in edge]] = True
    place = (np.cumsum(needed) - 1).tolist()
    kept = [
        [(place[parent], place[child]) for parent, child in edges if needed[parent] & needed[child]]
        for edges in (required, forbidden, initial)
    ]
    return Constraints(
        np.flatnonzero(needed),
        max_parents,
        kept[0],
        kept[1],
        kept[2],
        tiers[needed],
        continuous[needed],
        room,
    )


def find_tiers(tiers: Iterable[Iterable[Any]] | None, names: Sequence[str]) -> Array:
    """Each node's tier, or -1 if it is in none."""
    found = np.full(len(names), -1)
    for tier, nodes in enumerate(() if tiers is None else tiers):
        for node in nodes:
            position = find_node(node, names, "tiers")
            if found[position] not in (-1, tier):
                raise ValueError(f"tiers has {names[position]!r} in two groups.")
            found[position] = tier
    return found


def find_edges(
    edges: Any, parameter: str, names: Sequence[str], class_node: str | None = None
) -> list[Edge]:
    """The edges by position, sorted, without repeats. None may name ``class_node``."""
    found = set()
    for edge in () if edges is None else edge_list(edges):
        if class_node is not None and class_node in list(edge):
            raise ValueError(
                f"{parameter} names the class in {tuple(edge)}. In a classifier the class is "
                "always a parent of every column; give only edges between columns."
            )
        parent, child = (find_node(node, names, parameter) for node in edge)
        found.add((parent, child))
    return sorted(found)


def parents_of(
    edges: Iterable[Edge], names: Sequence[str], parameter: str, max_parents: int
) -> dict[int, list[int]]:
    """The parents of each node that has any. It refuses a cycle, and too many parents."""
    parents: dict[int, list[int]] = {}
    for parent, child in edges:
        parents.setdefault(child, []).append(parent)
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        cycle = _named(pairwise(error.args[1]), names)
        raise ValueError(f"{parameter} form a cycle: {cycle}.") from None
    for child, above in parents.items():
        if len(above) > max_parents:
            raise ValueError(
                f"{parameter} give {names[child]!r} {len(above)} parents, but the limit "
                f"(max_parents) is {max_parents}: {_named(((p, child) for p in above), names)}."
            )
    return parents


def _named(edges: Iterable[Edge], names: Sequence[str]) -> list[tuple[str, str]]:
    return [(names[parent], names[child]) for parent, child in edges]
