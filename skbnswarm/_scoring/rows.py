"""The fitnesses that judge predictions: leave-one-out log-loss, and training error."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .._graph.families import copy_family, family_key, same_family
from .._jit import Array, large_kernel, vector_kernel
from .blocks import Blocks, fill_block
from .fastmath import exp, log

ANCHOR, TRIAL = range(2)
EDGE_COST = 1.0  # nats
_CACHE_BYTES = 2**22
_STORE_BYTES = 2**27
_TIE = 1e-4  # Closer than rounding can tell apart, so not a right answer.
_F = np.float32


class RowFitness(NamedTuple):
    """Each row's margins under one network, the anchor; another swaps only its changed blocks."""

    blocks: Blocks
    anchor: Array  # with -1 parents for a node whose block is still to come
    store: Array  # the anchor's blocks by node, then the cache
    keys: Array  # of the cached blocks
    prior: Array  # the class prior's block
    node_weights: Array  # one per node, then one offset per class
    margins: Array
    row_weights: Array
    scratch: Array
    edge_cost: float


def max_rows(n_nodes: int, n_classes: int) -> int:
    """The most rows whose blocks fit in the memory that one search may use."""
    return max(100, _STORE_BYTES // (4 * (n_nodes + 5) * (n_classes - 1)))


def make_row_fitness(
    blocks: Blocks, graph: Array, batches: Callable[[int, str], Iterable[range]]
) -> RowFitness | None:
    """A fitness anchored at this graph; None if the batches end before it is ready."""
    table = blocks.table
    n_nodes = len(graph)
    n_classes = int(table.n_states[-1])
    n_rows = len(table.weights)
    length = n_rows * (n_classes - 1)
    n_slots = max(2, min(32 * n_nodes, _CACHE_BYTES // (4 * length)))
    fitness = RowFitness(
        blocks,
        np.full_like(graph, -1),
        np.zeros((n_nodes + n_slots, length), dtype=_F),
        np.zeros(n_slots, dtype=np.uint64),
        _prior_block(blocks),
        np.append(np.ones(n_nodes), np.zeros(n_classes)),
        np.empty((2, length), dtype=_F),
        table.weights.astype(_F),
        np.empty((2, n_rows), dtype=_F),
        EDGE_COST if blocks.held_out else 0.0,
    )
    fitness.margins[ANCHOR] = fitness.prior
    so_far = fitness.anchor.copy()
    for nodes in batches(n_nodes, "anchor"):
        so_far[nodes] = graph[nodes]
        evaluate_rows(fitness, so_far, True)
    return fitness if so_far[-1, 0] >= 0 else None


def _prior_block(blocks: Blocks) -> Array:
    labels = blocks.table.codes[-1]
    weights = blocks.table.weights
    n_classes = len(blocks.class_ends) - 1
    counts = np.bincount(labels, weights, n_classes) + (blocks.pseudo_count or 1 / n_classes)
    removed = np.minimum(weights, blocks.most_removed) * blocks.held_out
    true_logs = np.log(np.maximum(counts[labels] - removed, 1e-300))
    others = (np.arange(n_classes) + np.arange(1, n_classes)[:, None]) % n_classes
    return (np.log(counts).astype(_F)[others].take(labels, axis=1) - true_logs.astype(_F)).ravel()


@vector_kernel
def sum_margins(
    prior: Array, store: Array, weights: Array, class_ends: Array, margins: Array
) -> None:
    """The prior, plus the class offsets, plus each node's block times its weight."""
    n_classes = len(class_ends) - 1
    n_rows = class_ends[-1]
    n_nodes = len(weights) - n_classes
    for slot in range(n_classes - 1):
        for label in range(n_classes):
            other = (label + 1 + slot) % n_classes
            offset = _F(weights[n_nodes + other] - weights[n_nodes + label])
            start = slot * n_rows + class_ends[label]
            stop = slot * n_rows + class_ends[label + 1]
            source = prior[start:stop]
            target = margins[start:stop]
            for index in range(len(source)):
                target[index] = source[index] + offset
    for node in range(n_nodes):
        weight = _F(weights[node])
        block = store[node]
        if weight:
            for index in range(len(margins)):
                margins[index] += weight * block[index]


@vector_kernel
def log_loss(margins: Array, row_weights: Array, scratch: Array, held_out: bool) -> float:
    """The summed log-loss; or, if rows are not held out, the weight of the rows misclassified.

    It leaves each row's highest margin and its sum of exponentials in ``scratch``.
    """
    highest = scratch[0]
    total = scratch[1]
    n_rows = len(row_weights)
    loss: Any = 0.0
    floor = _F(0 if held_out else -1)
    for row in range(n_rows):
        highest[row] = max(margins[row], floor)
    for start in range(n_rows, len(margins), n_rows):
        slot = margins[start:]
        for row in range(n_rows):
            highest[row] = max(slot[row], highest[row])
    if not held_out:
        for row in range(n_rows):
            loss += row_weights[row] if highest[row] > -_TIE else _F(0)
        return loss
    two_classes = len(margins) == n_rows  # Then the higher of the two adds exactly 1.
    for row in range(n_rows):
        total[row] = exp(-abs(margins[row]) if two_classes else -highest[row]) + _F(two_classes)
    for start in range(n_rows * two_classes, len(margins), n_rows):
        slot = margins[start:]
        for row in range(n_rows):
            total[row] += exp(slot[row] - highest[row])
    for row in range(n_rows):
        loss += row_weights[row] * (highest[row] + log(total[row]))
    return loss


@vector_kernel
def _swap(source: Array, old: Array, new: Array, weight: float, target: Array, first: bool) -> None:
    if first:
        for index in range(len(target)):
            target[index] = source[index] + _F(weight) * (new[index] - old[index])
    else:
        for index in range(len(target)):
            target[index] += _F(weight) * (new[index] - old[index])


@large_kernel
def evaluate_rows(fitness: RowFitness, graph: Array, keep: bool) -> float:
    store = fitness.store
    margins = fitness.margins
    n_edges = 0
    n_changed = 0
    for node in range(len(graph)):
        n_edges += graph[node, 0]
        if same_family(graph[node], fitness.anchor[node]):
            continue
        if not (keep or fitness.node_weights[node]):
            continue
        key = family_key(graph[node], node)
        slot = np.int64(key % np.uint64(len(fitness.keys)))
        old = store[node]
        new = store[len(graph) + slot]
        if fitness.keys[slot] != key:
            fill_block(fitness.blocks, graph[node], node, new)
            fitness.keys[slot] = key
        target = margins[ANCHOR if keep else TRIAL]
        _swap(
            margins[ANCHOR], old, new, fitness.node_weights[node], target, not (keep or n_changed)
        )
        n_changed += 1
        if keep:
            copy_family(graph[node], fitness.anchor[node])
            for index in range(len(old)):
                old[index] = new[index]
    result = margins[TRIAL if n_changed and not keep else ANCHOR]
    held_out = fitness.blocks.held_out
    loss = log_loss(result, fitness.row_weights, fitness.scratch, held_out)
    return -loss - fitness.edge_cost * n_edges
