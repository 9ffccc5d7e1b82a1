"""Local search on the order of the nodes, which escapes the optima that trap single-edge moves.

A node slides along the order. Each node that it passes swaps places with it, and both regrow their
parents. It stays where the total score was highest.
"""

from typing import NamedTuple

import numpy as np

from .._graph.cycles import Walk, repair
from .._graph.families import copy_family, family_key, has_parent, same_family, toggle
from .._graph.rules import Rules, may_add, may_remove
from .._jit import Array, inline_kernel, int64, kernel
from .._random import uniform
from .._scoring.family_scores import Scorer, family_score
from .._scoring.gaussian import is_linear
from .progress import Progress
from .regrow import N_WISHES, Grower, find_wishes, make_grower, recall_wishes, regrow

_MAX_SWAPS = 32  # in one slide
_PATIENCE = 4  # swaps without a gain that end a slide
_DRIFT = 0.25  # the chance that a move across a plateau is followed by another
_ROWS_PER_CALL = 2**27  # counted before a kernel returns to Python
_SETTLED, WAITING = range(2)


class _Undo(NamedTuple):
    """Both nodes of each swap of a slide, as they were before it."""

    nodes: Array
    families: Array
    scores: Array
    wishes: Array


class Slider(NamedTuple):
    """Scratch space for one thread."""

    grower: Grower
    walk: Walk
    scores: Array  # by node
    wishes: Array  # by node
    status: Array
    undo: _Undo
    spare: Array  # a family


def make_slider(rules: Rules, memo: Array, walk: Walk) -> Slider:
    n_nodes = len(rules.status)
    width = rules.max_parents + 2
    return Slider(
        make_grower(rules, memo),
        walk,
        np.empty(n_nodes),
        np.empty((n_nodes, N_WISHES), dtype=np.uint16),
        np.empty(n_nodes, dtype=np.int8),
        _Undo(
            np.empty(2 * _MAX_SWAPS, dtype=np.int32),
            np.empty((2 * _MAX_SWAPS, width), dtype=np.int32),
            np.empty(2 * _MAX_SWAPS),
            np.empty((2 * _MAX_SWAPS, N_WISHES), dtype=np.uint16),
        ),
        np.zeros(width, dtype=np.int32),
    )


def reorder(
    slider: Slider, scorer: Scorer, graph: Array, settled: Array | None, progress: Progress
) -> int:
    """Improve the graph in place, and return the number of families scored.

    The slides begin where it differs from a ``settled`` graph, or everywhere if there is none.
    """
    begin(slider, graph, graph if settled is None else settled, settled is None)
    while progress.in_time() and not settle(slider, scorer, graph):
        pass
    return int(slider.grower.n_scored[0])


@kernel
def begin(slider: Slider, graph: Array, settled: Array, everywhere: bool) -> None:
    repair(graph, slider.grower.rules, slider.walk)
    slider.grower.n_scored[0] = 0
    for place in range(len(graph)):
        node = slider.walk.order[place]
        slider.grower.ranks[node] = 2 * place
        slider.scores[node] = np.nan
        slider.status[node] = everywhere or not same_family(graph[node], settled[node])


@kernel
def settle(slider: Slider, scorer: Scorer, graph: Array) -> bool:
    """Grow every family, then slide the waiting nodes. Returns whether none is left."""
    limit = scorer.work[0] + _ROWS_PER_CALL
    n_slides = 0
    for node in range(len(graph)):
        if np.isnan(slider.scores[node]):
            before = family_score(scorer, graph[node], node)
            _note(slider, scorer, graph, node, regrow(slider.grower, scorer, graph[node], node))
            if slider.scores[node] > before:
                slider.status[node] = WAITING
            if scorer.work[0] > limit:
                return False
    while scorer.work[0] <= limit and n_slides < 1000:
        # The first waiting node from a random place.
        node = -1
        offset = int(uniform(slider.walk.random) * len(graph))
        for index in range(offset - len(graph), offset):
            if slider.status[index]:
                node = index % len(graph)
                break
        if node < 0:
            return True
        slider.status[node] = _SETTLED
        direction = 1 if uniform(slider.walk.random) < 0.5 else -1
        for way in (direction, -direction):
            _slide(slider, scorer, graph, node, way)
        n_slides += 1
    return False


@inline_kernel
def _note(slider: Slider, scorer: Scorer, graph: Array, node: int, score: float) -> None:
    """Keep the score and the wishes of the node's family at hand."""
    slider.scores[node] = score
    if not recall_wishes(slider.grower, family_key(graph[node], node)):
        find_wishes(slider.grower, scorer, graph[node], node)
    for place in range(N_WISHES):
        slider.wishes[node, place] = slider.grower.wishes[place]


@inline_kernel
def _save(slider: Slider, graph: Array, node: int, place: int) -> None:
    slider.undo.nodes[place] = node
    slider.undo.scores[place] = slider.scores[node]
    copy_family(graph[node], slider.undo.families[place])
    copy_family(slider.wishes[node], slider.undo.wishes[place])


@inline_kernel
def _restore(slider: Slider, graph: Array, place: int) -> None:
    node = slider.undo.nodes[place]
    slider.scores[node] = slider.undo.scores[place]
    copy_family(slider.undo.families[place], graph[node])
    copy_family(slider.undo.wishes[place], slider.wishes[node])


@inline_kernel
def _wishes_for(slider: Slider, child: int, parent: int) -> bool:
    found = False
    wishes = slider.wishes[child]
    for place in range(N_WISHES):
        found |= wishes[place] == np.uint16(parent)
    return found


@kernel
def _slide(slider: Slider, scorer: Scorer, graph: Array, node: int, direction: int) -> None:
    order = slider.walk.order
    ranks = slider.grower.ranks
    random = slider.walk.random
    home = best_place = ranks[node] // 2
    gain = best = 0.0
    n_swaps = n_kept = n_before_best = 0
    n_ties = 1
    for place in range(home + direction, len(graph) if direction > 0 else -1, direction):
        other = int64(order[place])
        first, second = (node, other) if direction > 0 else (other, node)
        if has_parent(graph[second], first) or _wishes_for(slider, first, second):
            spent = n_swaps - n_before_best == _PATIENCE or n_swaps == _MAX_SWAPS
            if spent or not may_remove(slider.grower.rules, first, second):
                break
            ranks[node] = 2 * place + direction
            _save(slider, graph, node, 2 * n_swaps)
            _save(slider, graph, other, 2 * n_swaps + 1)
            gain += _swap(slider, scorer, graph, first, second)
            n_swaps += 1
        if gain > best:
            best = gain
            n_ties = 0
            n_before_best = n_swaps
        if gain == best:  # A random one of the best places, so that the search crosses plateaus.
            n_ties += 1
            if uniform(random) * n_ties < 1:
                best_place = place
                n_kept = n_swaps

    for saved in range(2 * n_swaps - 1, 2 * n_kept - 1, -1):
        _restore(slider, graph, saved)
    for place in range(home, best_place, direction):
        order[place] = order[place + direction]
        ranks[order[place]] = 2 * place
    order[best_place] = node
    ranks[node] = 2 * best_place

    if best > 0:
        for changed in slider.undo.nodes[: 2 * n_kept]:
            _wake(slider, graph, changed)
    elif n_kept and uniform(random) < _DRIFT:
        slider.status[slider.undo.nodes[2 * n_kept - 1]] = WAITING


@kernel
def _wake(slider: Slider, graph: Array, node: int) -> None:
    slider.status[node] = WAITING
    for parent in graph[node, 1 : graph[node, 0] + 1]:
        slider.status[parent] = WAITING


@kernel
def _swap(slider: Slider, scorer: Scorer, graph: Array, first: int, second: int) -> float:
    """Regrow two nodes that have just changed places; return the gain.

    If an edge joined them, each also starts from the parents of both, as when Bayes' rule reverses
    an edge. That finds parents which help only together, as linear ones seldom do.
    """
    grower = slider.grower
    spare = slider.spare
    before = slider.scores[first] + slider.scores[second]
    were_joined = has_parent(graph[second], first)
    if were_joined:
        toggle(graph[second], first)
    for turn in range(2 if were_joined else 1):
        child, partner = (second, first) if turn else (first, second)
        copy_family(graph[child], spare)
        for slot in range(graph[partner, 0] + 1 if were_joined else 0):
            parent = int64(graph[partner, slot]) if slot else partner
            earlier = grower.ranks[parent] < grower.ranks[child]
            if earlier and may_add(grower.rules, spare, parent, child):
                toggle(spare, parent)
        from_both = -np.inf
        if spare[0] > graph[child, 0] and not is_linear(scorer.gaussian):
            from_both = regrow(grower, scorer, spare, child)
        from_own = regrow(grower, scorer, graph[child], child)
        if from_both > from_own:
            copy_family(spare, graph[child])
        _note(slider, scorer, graph, child, max(from_both, from_own))
    return slider.scores[first] + slider.scores[second] - before
