"""Find good parents for one node among those that come before it in an order.

The costly question, which additions would improve a family, does not depend on the order. So it is
asked once per family, of every other node, and the answer is kept: the family's *wishes*.
"""

from typing import NamedTuple

import numpy as np

from .._graph.families import copy_family, family_key, toggle
from .._graph.rules import Rules, may_add, may_remove
from .._jit import Array, inline_kernel, int64, kernel
from .._random import mix
from .._scoring.family_scores import (
    NONE,
    Scorer,
    count_additions,
    family_score,
    is_plain_mdl,
    recall,
    remember,
)
from .._scoring.gaussian import find_weakest, is_linear, rank_additions

N_WISHES = 28  # With their checksum they fill one cache line.
NO_WISH = 2**16 - 1
_REMOVE, _ADD, _EXCHANGE = range(3)


class Grower(NamedTuple):
    """Scratch space for one thread, and the memo, which threads share."""

    rules: Rules
    memo: Array
    ranks: Array  # a parent's must be lower than its child's
    line: Array  # the latest wishes as words
    wishes: Array  # the same memory as node numbers, best first
    trial: Array  # a family
    extras: Array
    scores: Array
    n_scored: Array


def make_memo(n_nodes: int) -> Array:
    n_slots = min(2**20, max(2**16, 1 << (1024 * n_nodes).bit_length()))
    return np.zeros((n_slots, N_WISHES // 4 + 1), dtype=np.uint64)


def make_grower(rules: Rules, memo: Array) -> Grower:
    n_nodes = len(rules.status)
    line = np.empty(N_WISHES // 4, dtype=np.uint64)
    return Grower(
        rules,
        memo,
        np.empty(n_nodes, dtype=np.int32),
        line,
        line.view(np.uint16),
        np.empty(rules.max_parents + 2, dtype=np.int32),
        np.empty(n_nodes, dtype=np.int32),
        np.empty(n_nodes),
        np.zeros(1, dtype=np.int64),
    )


@inline_kernel
def recall_wishes(grower: Grower, key: np.uint64) -> bool:
    """Put a family's wishes in ``grower.wishes``, if known. A line torn by a thread is a miss."""
    slot = key & np.uint64(len(grower.memo) - 1)
    check = key
    for word in range(N_WISHES // 4):
        grower.line[word] = grower.memo[slot, word + 1]
        check = _fold(check, grower.line[word])
    return check == grower.memo[slot, 0]


@inline_kernel
def _fold(check: np.uint64, word: np.uint64) -> np.uint64:
    check = (check ^ word) * np.uint64(0x9E3779B97F4A7C15)
    return check ^ (check >> np.uint64(32))


@kernel
def find_wishes(grower: Grower, scorer: Scorer, family: Array, child: int) -> None:
    """Put the family's wishes in ``grower.wishes``, and in the memo."""
    key = family_key(family, child)
    score = family_score(scorer, family, child)
    extras = grower.extras
    scores = grower.scores
    n_extras = 0
    cost = scorer.formula.penalty * (grower.rules.n_states[child] - 1) * is_plain_mdl(scorer, child)
    for slot in range(1, family[0] + 1):
        cost *= grower.rules.n_states[family[slot]]
    for parent in range(len(extras)):
        hopeless = cost > 0 and -cost * grower.rules.n_states[parent] < score
        extras[n_extras] = parent
        scores[n_extras] = np.nan
        n_extras += not hopeless and may_add(grower.rules, family, parent, child)
    only_ranked = is_linear(scorer.gaussian)
    if only_ranked:
        score = 0.0
        rank_additions(scorer.gaussian, family, child, extras[:n_extras], scores)
    elif n_extras:
        count_additions(scorer, family, child, extras[:n_extras], scores, n_extras)
    n_good = 0
    for index in range(n_extras):
        if scores[index] > score:
            extras[n_good] = extras[index]
            scores[n_good] = scores[index]
            n_good += 1
    for place in range(N_WISHES):
        grower.wishes[place] = NO_WISH
        if place < n_good:
            best = 0
            for index in range(n_good):
                best = index if scores[index] > scores[best] else best
            if not only_ranked:
                remember(scorer.cache, key + mix(extras[best]), scores[best])
            grower.wishes[place] = extras[best]
            scores[best] = -np.inf
    entry = grower.memo[key & np.uint64(len(grower.memo) - 1)]
    check = key
    for word in range(N_WISHES // 4):
        entry[word + 1] = grower.line[word]
        check = _fold(check, grower.line[word])
    entry[0] = check


@inline_kernel
def first_wish(wishes: Array, ranks: Array, child: int, but: int) -> int:
    """The first wish that the order allows, other than ``but``; or NONE."""
    for wish in wishes:
        if wish == NO_WISH:
            break
        if wish != but and ranks[wish] < ranks[child]:
            return int64(wish)
    return NONE


@kernel
def regrow(grower: Grower, scorer: Scorer, family: Array, child: int) -> float:
    """Remove, add or exchange parents, in place, until nothing helps; return the score.

    Nearly every family on the way is known, so it is looked up by key, and built only on a miss.
    """
    key = family_key(family, child)
    score = recall(scorer.cache, key)
    score = family_score(scorer, family, child) if np.isnan(score) else score
    while True:
        best = score
        best_key = key
        old = NONE
        new = NONE
        first = 1  # the slots of the parents that might go
        last = int64(family[0])
        if last > 2 and is_linear(scorer.gaussian):
            first = last = find_weakest(scorer.gaussian, family, child, grower.rules.status[child])
        # Removals come first: they are cheap, and keep the families that we ask about small.
        for move in (_REMOVE, _ADD, _EXCHANGE):
            for slot in range(first, (first if move == _ADD else last) + 1):
                out = NONE
                extra = NONE
                trial_key = key
                if move != _ADD:
                    out = int64(family[slot])
                    trial_key = key - mix(family[slot])
                    if not may_remove(grower.rules, out, child):
                        continue
                if move != _REMOVE:
                    if not recall_wishes(grower, trial_key):
                        _change(family, out, NONE, grower.trial)
                        find_wishes(grower, scorer, grower.trial, child)
                    extra = first_wish(grower.wishes, grower.ranks, child, out)
                    if extra == NONE:
                        continue
                    trial_key += mix(extra)
                value = recall(scorer.cache, trial_key)
                if np.isnan(value):
                    _change(family, out, extra, grower.trial)
                    value = family_score(scorer, grower.trial, child)
                grower.n_scored[0] += 1
                if value > best:
                    best = value
                    best_key = trial_key
                    old = out
                    new = extra
            if best > score:
                break
        if best <= score:
            return score
        _change(family, old, new, family)
        score = best
        key = best_key


@kernel
def _change(family: Array, out: int, extra: int, result: Array) -> None:
    copy_family(family, result)
    if out != NONE:
        toggle(result, out)
    if extra != NONE:
        toggle(result, extra)
