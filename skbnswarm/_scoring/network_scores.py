"""A finished network's score for each class, on rows that its tables leave out."""

import math
from collections.abc import Sequence

import numpy as np

from .._counts.table import Table
from .._graph.families import make_graph
from .._jit import Array
from .blocks import make_blocks
from .rows import evaluate_rows, make_row_fitness


def unseen_scores(
    table: Table,
    is_unseen: Array,
    parents: Sequence[Sequence[int]],
    weights: Array,
    smoothing: str | float,
) -> Array:
    """The scores of a network, and of its nodes with no edges: (2, n_classes, n_unseen).

    The table is sorted by class. Each node's ``parents`` are the most relevant first, without the
    class. ``weights`` is (2, n_nodes). A row's own class scores 0, and the prior is left out.
    """
    *n_states, n_classes = table.n_states.tolist()
    n_nodes = len(parents)
    relevance = np.zeros((n_nodes, n_nodes))
    edges = []
    n_cells = 1
    for child, family in enumerate(parents):
        relevance[child, family] = -np.arange(len(family))
        edges += [(parent, child) for parent in family]
        n_cells = max(n_cells, math.prod(n_states[node] for node in (child, *family)))
    graph = make_graph(n_nodes, max(map(len, parents)), edges)
    table = table._replace(weights=table.weights * ~is_unseen)
    blocks = make_blocks(table, relevance, smoothing, False, False, n_cells)
    # The search's fitness has its kernels compiled already.
    fitness = make_row_fitness(blocks, graph, lambda n_items, _: [range(n_items)])
    assert fitness is not None

    rows = np.flatnonzero(is_unseen)
    others = (table.codes[-1, rows] + np.arange(1, n_classes)[:, None]) % n_classes
    scores = np.zeros((2, n_classes, len(rows)), dtype=np.float32)
    for out, node_weights in zip(scores, weights.astype(np.float32)):
        margins = np.einsum("n,nc->c", node_weights, fitness.store[:n_nodes])
        np.put_along_axis(out, others, margins.reshape(n_classes - 1, -1)[:, rows], axis=0)
        if edges:
            evaluate_rows(fitness, np.zeros_like(graph), True)
    return scores
