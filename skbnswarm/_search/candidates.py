"""Every family that an optimal graph could hold: those that beat all their subsets.

A set of parents is a bit mask. With MDL no family scores above minus its penalty, so a set whose
penalty alone is worse than a subset's score is skipped, and so is every superset.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from .._counts.table import Table, find_cells
from .._graph.families import copy_family, toggle
from .._graph.rules import FREE, Rules, may_add
from .._jit import Array, kernel
from .._scoring.family_scores import Scorer, family_score, score_additions
from .problem import Problem

_ROWS_PER_CALL = 2**23  # counted before a kernel returns to Python
_ROUNDING = 1e-9


class Candidates(NamedTuple):
    """Each node's families, end to end and best first."""

    starts: Array
    masks: Array
    scores: Array


class _Lattice(NamedTuple):
    """The sets of parents that one node may add to its required ones."""

    required: Array
    best: Array  # the highest score among each set's subsets; inf if it is skipped
    kept: Array
    family: Array
    extras: Array
    scores: Array


class _Screen(NamedTuple):
    """Without gaps a family's likelihood is a difference between two sums of n·ln n, one over the
    cells of its parents and one over its own. Many families share each sum, so it is a cheap way
    to rule out nearly all of them.
    """

    sums: Array  # by set of nodes, NaN until needed; empty if the score is not of that form
    variables: Array
    cells: Array
    counts: Array


def count_families(problem: Problem[Scorer]) -> int:
    """The most families that `find_candidates` can have to score."""
    rules = problem.rules
    penalty = problem.fitness.formula.penalty
    total = 0
    n_states = rules.n_states.tolist()
    for child, family in enumerate(problem.start):
        r = n_states[child]
        most = rules.max_cells / n_states[child]
        if penalty and r > 1:  # A continuous node has one state.
            most = min(most, -family_score(problem.fitness, family, child) / (penalty * (r - 1)))
        # How many sets there are of each size and number of combinations.
        sets = Counter({(family[0], math.prod(n_states[p] for p in family[1 : family[0] + 1])): 1})
        for parent in np.flatnonzero(rules.status[child] == FREE):
            for (size, q), count in list(sets.items()):
                if size < rules.max_parents and q * n_states[parent] <= most:
                    sets[size + 1, q * n_states[parent]] += count
        total += sets.total()
    return total


def find_candidates(problem: Problem[Scorer]) -> Candidates | None:
    """None if time runs out."""
    n_nodes = len(problem.start)
    scorer = problem.fitness
    masks = []
    scores = []
    best = np.empty(2**n_nodes)
    kept = np.empty(2**n_nodes, dtype=np.bool_)
    scratch = problem.start[0].copy(), np.empty(n_nodes, dtype=np.int32), np.empty(n_nodes)
    screened = scorer.formula.penalty > 0 and not scorer.table.has_gaps.any()
    screened &= scorer.table.numbers is None
    screen = _Screen(
        np.full(2**n_nodes * screened, np.nan),
        np.empty(n_nodes, dtype=np.int32),
        np.empty(len(scorer.table.weights), dtype=np.uint32),
        np.zeros(int(problem.rules.max_cells)),
    )
    for child, required in enumerate(problem.start):
        best[:] = np.inf
        kept[:] = False
        mask = 0
        best[0] = family_score(scorer, required, child)
        kept[0] = True
        lattice = _Lattice(required, best, kept, *scratch)
        while mask < len(best):
            if not problem.progress.in_time():
                return None
            mask, n_scored = _extend(lattice, screen, problem.rules, scorer, child, mask)
            problem.progress.n_evaluations += n_scored
        found = np.flatnonzero(kept)
        found = found[np.argsort(-best[found], kind="stable")]
        masks.append(found | sum(1 << p for p in required[1 : required[0] + 1].tolist()))
        scores.append(best[found])
    starts = np.cumsum([0, *map(len, masks)])
    return Candidates(starts, np.concatenate(masks), np.concatenate(scores))


@kernel
def _extend(
    lattice: _Lattice, screen: _Screen, rules: Rules, scorer: Scorer, child: int, start: int
) -> tuple[int, int]:
    """Score each set with one more parent below its lowest, so that subsets always come first.

    Returns the set to go on from, and the number of families scored.
    """
    best = lattice.best
    family = lattice.family
    extras = lattice.extras
    n_nodes = len(rules.status)
    limit = scorer.work[0] + _ROWS_PER_CALL
    n_scored = 0
    for mask in range(start, len(best)):
        if mask & 1 or best[mask] == np.inf:
            continue
        if scorer.work[0] > limit or n_scored > 2**16:
            return mask, n_scored
        copy_family(lattice.required, family)
        lowest = n_nodes
        n_extras = 0
        given = 0
        cost = scorer.formula.penalty * (rules.n_states[child] - 1)
        for parent in range(n_nodes - 1, -1, -1):
            if mask >> parent & 1:
                lowest = parent
                toggle(family, parent)
        for parent in family[1 : family[0] + 1]:
            cost = cost * rules.n_states[parent]
            given = given | 1 << parent
        for parent in range(lowest):
            if may_add(rules, family, parent, child):
                larger = mask | 1 << parent
                rival = best[mask]
                for other in range(lowest, n_nodes):
                    if mask >> other & 1:
                        rival = max(rival, best[larger ^ 1 << other])
                bound = -cost * rules.n_states[parent] if cost else np.inf
                if rival < bound:
                    best[larger] = rival
                    extras[n_extras] = parent
                    if len(screen.sums):
                        bound += _likelihood(screen, scorer, given | 1 << parent, child)
                    n_extras += bound > rival * (1 + _ROUNDING)
                    n_scored += 1
        score_additions(scorer, family, child, extras[:n_extras], lattice.scores)
        for index in range(n_extras):
            larger = mask | 1 << extras[index]
            if lattice.scores[index] > best[larger]:
                best[larger] = lattice.scores[index]
                lattice.kept[larger] = True
    return len(best), n_scored


@kernel
def _likelihood(screen: _Screen, scorer: Scorer, parents: int, child: int) -> float:
    for nodes in parents, parents | 1 << child:
        if np.isnan(screen.sums[nodes]):
            screen.sums[nodes] = _sum_cells(screen, scorer.table, nodes)
            scorer.work[0] += len(screen.cells)
    return screen.sums[parents | 1 << child] - screen.sums[parents]


@kernel
def _sum_cells(screen: _Screen, table: Table, nodes: int) -> float:
    cells = screen.cells
    counts = screen.counts
    size = 0
    total = 0.0
    for node in range(len(table.n_states)):
        screen.variables[size] = node
        size += nodes >> node & 1
    n_cells = find_cells(table, screen.variables[:size], 0, cells)
    for row in range(len(cells)):
        counts[cells[row]] += table.weights[row]
    for index in range(min(n_cells, len(cells))):
        cell = index if n_cells <= len(cells) else np.int64(cells[index])
        if counts[cell]:
            total += counts[cell] * math.log(counts[cell])
            counts[cell] = 0
    return total
