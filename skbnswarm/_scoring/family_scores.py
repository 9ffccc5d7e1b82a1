"""Decomposable scores, one family at a time, behind a cache. Higher is better.

Every term is rounded to a grid on which sums of floats are exact (about 1e-14 of the whole score).
So a family's score does not depend on the order of its cells, equivalent graphs tie exactly, and
threads that share the cache cannot change each other's results.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._counts.bulk import Bulk, count_all, make_bulk, pays, tally_counted, with_scratch
from .._counts.groups import FIRST, LAST, SIZE, SOURCE, Bits, Groups, make_groups, pack
from .._counts.groups import split as split_rows
from .._counts.groups import tally as tally_group
from .._counts.table import Table
from .._graph.families import family_key
from .._jit import Array, inline_kernel, kernel
from .._jit.intrinsics import call_back
from .._limits import MAX_PARENTS
from .._random import mix
from .gaussian import gaussian_score, is_gaussian, make_gaussians, make_scratch

_LIKELIHOOD, _K2, _BDEU = range(3)
_KINDS = {
    "likelihood": _LIKELIHOOD,
    "mdl": _LIKELIHOOD,
    "bic": _LIKELIHOOD,
    "k2": _K2,
    "bdeu": _BDEU,
}
_RUNS, _MASKS, _COUNTED = range(3)  # how the groups of an open family are held
NONE = -1
_ROWS_PER_CALLBACK = 2**15  # A call to Python takes as long as counting so many.
MAX_SCALE = 2.0  # A parent that is mostly gaps must not win on a handful of rows.


class Formula(NamedTuple):
    kind: int
    penalty: float  # per free parameter
    sample_size: float  # BDeu's
    given: int  # a parent of every node, the class; or NONE
    total: float  # the weight of all rows
    max_scale: float
    grid: float
    n_log_n: Array
    callback: int  # the address of a user's own score, which replaces all this; or 0


class Scorer(NamedTuple):
    """Scores families of one table. Threads each need their own, from `fork`."""

    table: Table
    bits: Bits
    formula: Formula
    cache: Array
    groups: Groups
    bulk: Bulk
    variables: Array
    sums: Array  # one per state of a parent
    margin: Array  # the child by the given node, over the rows counted; only with gaps
    alone: Array  # each node's score with no parents; only with gaps
    work: Array  # rows counted so far, by which a kernel knows when to return to Python
    gaussian: Any  # `Gaussians` and their scratch space; or None, so that none of that is compiled


def make_scorer(
    table: Table,
    name: str,
    *,
    given: int = NONE,
    sample_size: float = 1.0,
    penalty: float = 1.0,
    callback: int = 0,
    n_slots: int = 2**16,
) -> Scorer:
    """A scorer for ``mdl``, ``k2``, ``bdeu`` or the unpenalised ``likelihood``."""
    total = float(table.weights.sum())
    most = int(table.n_states.max())
    bound = (total + most + sample_size) * math.log(total + most + sample_size + 16)
    grid = 2.0 ** (math.ceil(math.log2(bound)) - 51)
    # A scorer with no cache is for one pass over the pairs, which a long table would not repay.
    n_terms = 16 * len(table.n_states) ** 2 if n_slots == 1 else math.inf
    whole = np.arange(int(min(total, max(2**16, len(table.weights)), n_terms)) + 1.0)
    n_log_n = np.rint(whole * np.log(np.maximum(whole, 1)) / grid) * grid
    cost = penalty * 0.5 * math.log(max(total, 1)) if name in ("mdl", "bic") else 0.0
    scale = 1.0 if name == "likelihood" else MAX_SCALE
    formula = Formula(
        _KINDS[name], float(cost), float(sample_size), given, total, scale, grid, n_log_n, callback
    )
    bits = pack(table)
    gaps = table.has_gaps.any()
    groups = make_groups(table, bits)
    gaussian = None
    if table.numbers is not None:
        gaussian = make_gaussians(table, cost, grid * 2**8, MAX_SCALE), make_scratch(table)
    scorer = Scorer(
        table,
        bits,
        formula,
        np.zeros((1 << (n_slots - 1).bit_length(), 2), dtype=np.uint64),
        groups,
        make_bulk(table, bits, name != "likelihood" and n_slots > 1),
        np.empty(min(MAX_PARENTS, len(table.n_states)) + 2, dtype=np.int32),
        np.zeros(most),
        np.empty((table.n_states[given] if given != NONE else 1, most if gaps else 0)),
        np.full(len(table.n_states), np.nan),
        np.zeros(1, dtype=np.int64),
        gaussian,
    )
    if gaps:
        no_parents = np.zeros(1, dtype=np.int32)
        for node in np.flatnonzero(np.arange(len(table.n_states)) != given).tolist():
            scorer.alone[node] = family_score(scorer, no_parents, node)
    return scorer


def fork(scorer: Scorer) -> Scorer:
    """A scorer for another thread, with the same cache."""
    groups = make_groups(scorer.table, scorer.bits)
    bulk = with_scratch(scorer.bulk)
    return scorer._replace(
        groups=groups,
        bulk=bulk,
        variables=scorer.variables.copy(),
        sums=scorer.sums.copy(),
        margin=scorer.margin.copy(),
        work=np.zeros(1, dtype=np.int64),
        gaussian=scorer.gaussian and (scorer.gaussian[0], make_scratch(scorer.table)),
    )


@inline_kernel
def recall(cache: Array, key: np.uint64) -> float:
    """The cached score, or NaN. A slot holds the key xor the value, so a torn write is a miss."""
    slot = key & np.uint64(len(cache) - 1)
    value = cache[slot, 1]
    return np.uint64(value).view(np.float64) if cache[slot, 0] ^ value == key else np.nan


@inline_kernel
def remember(cache: Array, key: np.uint64, score: float) -> None:
    slot = key & np.uint64(len(cache) - 1)
    value = np.float64(score).view(np.uint64)
    cache[slot, 0] = key ^ value
    cache[slot, 1] = value


@kernel
def family_score(scorer: Scorer, family: Array, child: int) -> float:
    key = family_key(family, child)
    score = recall(scorer.cache, key)
    if not np.isnan(score):
        return score
    if scorer.formula.callback:
        score = _ask_user(scorer, family, child, NONE)
    elif is_gaussian(scorer.gaussian, child):
        score = _score_gaussian(scorer.gaussian, scorer, family, child, NONE)
    else:
        # The last parent needs no split of its own, only a count.
        size = family[0]
        n_groups, form, q = _open(scorer, family, max(size - 1, 0), child)
        score = _score_open(scorer, n_groups, form, q, child, family[size] if size else NONE)
    remember(scorer.cache, key, score)
    return score


@kernel
def score_additions(scorer: Scorer, family: Array, child: int, extras: Array, out: Array) -> None:
    """The family's score with each of ``extras`` as one more parent."""
    key = family_key(family, child)
    n_missed = 0
    for index in range(len(extras)):
        out[index] = recall(scorer.cache, key + mix(extras[index]))
        n_missed += np.isnan(out[index])
    if n_missed:
        count_additions(scorer, family, child, extras, out, n_missed)
        for index in range(len(extras)):
            remember(scorer.cache, key + mix(extras[index]), out[index])


@kernel
def count_additions(
    scorer: Scorer, family: Array, child: int, extras: Array, out: Array, n_missed: int
) -> None:
    """Fill in the scores of `score_additions` that are NaN, splitting the rows once."""
    if scorer.formula.callback:
        for index in range(len(extras)):
            out[index] = _ask_user(scorer, family, child, extras[index])
        return
    if is_gaussian(scorer.gaussian, child):
        for index in range(len(extras)):
            if np.isnan(out[index]):
                out[index] = _score_gaussian(scorer.gaussian, scorer, family, child, extras[index])
        return
    n_groups, form, q = _open(scorer, family, family[0], child)
    if pays(scorer.bulk, n_groups, n_missed):
        count_all(scorer.bulk, scorer.bits, scorer.groups, n_groups, form == _MASKS)
        form = _COUNTED
        if is_plain_mdl(scorer, child) and scorer.formula.total < len(scorer.formula.n_log_n):
            _sum_likelihoods(scorer, n_groups, q, child, extras, out)
            return
    for index in range(len(extras)):
        if np.isnan(out[index]):
            out[index] = _score_open(scorer, n_groups, form, q, child, extras[index])


@inline_kernel
def is_plain_mdl(scorer: Scorer, child: int) -> bool:
    """Whether a score is a likelihood of at most 0, less the penalty. Gaps make it otherwise."""
    discrete = not is_gaussian(scorer.gaussian, child)
    return discrete and scorer.formula.penalty > 0 and scorer.margin.shape[1] == 0


@inline_kernel
def _score_gaussian(gaussian: Any, scorer: Scorer, family: Array, child: int, extra: int) -> float:
    if gaussian is None:
        return np.nan
    scorer.work[0] += 2**10 if gaussian[0].plain else 16 * len(scorer.table.weights)
    return gaussian_score(gaussian[0], gaussian[1], scorer.table, family, child, extra)


@inline_kernel
def _sum_likelihoods(
    scorer: Scorer, n_groups: int, q: float, child: int, extras: Array, out: Array
) -> None:
    """What `_score_open` gives for each of ``extras``, a whole row of totals at a time."""
    bulk = scorer.bulk
    fields = scorer.groups.fields[0]
    n_states = scorer.table.n_states
    for index in range(len(extras)):
        out[index] = -_penalty(scorer.formula, q * n_states[extras[index]], n_states[child])
    start = 0
    while start < n_groups:  # One combination of the parents, with a group per state of the child.
        stop = start + 1
        size = fields[start, SIZE]
        while stop < n_groups and fields[stop, SOURCE] == fields[start, SOURCE]:
            size += fields[stop, SIZE]
            stop += 1
        if stop > start + 1:  # Otherwise its terms cancel.
            combined = bulk.totals[start]
            for group in range(start, stop):
                _add_terms(scorer, bulk.totals[group], fields[group, SIZE], 1.0, extras, out)
                for place in range(len(combined) if group > start else 0):
                    combined[place] += bulk.totals[group, place]
            _add_terms(scorer, combined, size, -1.0, extras, out)
        start = stop
    scorer.work[0] += len(scorer.table.weights) * (len(bulk.words) // 8)


@inline_kernel
def _add_terms(
    scorer: Scorer, totals: Array, size: float, sign: float, extras: Array, out: Array
) -> None:
    first = scorer.bulk.first
    n_log_n = scorer.formula.n_log_n
    n_rows = np.uint64(size)
    for index in range(len(extras)):
        extra = np.uint64(extras[index])
        rest = n_rows
        terms = 0.0
        for place in range(np.uint64(first[extra]), np.uint64(first[extra + np.uint64(1)])):
            terms += n_log_n[totals[place]]
            rest -= totals[place]
        out[index] += sign * (terms + n_log_n[rest])


@inline_kernel
def _ask_user(scorer: Scorer, family: Array, child: int, extra: int) -> float:
    scorer.work[0] += _ROWS_PER_CALLBACK + len(scorer.table.weights)
    return call_back(scorer.formula.callback, family.ctypes.data, child, extra)


@inline_kernel
def _open(scorer: Scorer, family: Array, size: int, child: int) -> tuple[int, int, float]:
    """Split the rows by the given node, ``size`` parents and the child; count the combinations."""
    variables = scorer.variables
    length = 0
    q = 1.0
    for slot in range(0 if scorer.formula.given != NONE else 1, size + 1):
        variables[length] = family[slot] if slot else scorer.formula.given
        q *= scorer.table.n_states[variables[length]]
        length += 1
    variables[length] = child
    n_groups, packed = split_rows(scorer.table, scorer.bits, scorer.groups, variables[: length + 1])
    return n_groups, _MASKS if packed else _RUNS, q


@kernel
def _score_open(
    scorer: Scorer, n_groups: int, form: int, q: float, child: int, extra: int
) -> float:
    table = scorer.table
    formula = scorer.formula
    fields = scorer.groups.fields[0]
    counts = scorer.groups.tally
    sums = scorer.sums
    margin = scorer.margin
    r = table.n_states[child]
    n_extra = table.n_states[extra] if extra != NONE else 1
    prior = _cell_prior(formula, q * n_extra * r)
    corrected = not np.isnan(scorer.alone[child])
    for given in range(len(margin) if corrected else 0):
        for state in range(r):
            margin[given, state] = 0
    score = -_penalty(formula, q * n_extra, r)
    for group in range(n_groups):
        if extra == NONE:
            counts[0] = fields[group, SIZE]
        elif form == _COUNTED:
            tally_counted(scorer.bulk, scorer.groups, group, extra)
        else:
            tally_group(table, scorer.bits, scorer.groups, form == _MASKS, group, extra)
        # A parent combination's groups, one per state of the child, are neighbours.
        last = group + 1 == n_groups or fields[group + 1, SOURCE] != fields[group, SOURCE]
        for state in range(n_extra):
            score += _term(formula, counts[state], prior)
            sums[state] += counts[state]
            if last:
                score -= _term(formula, sums[state], prior * r)
                sums[state] = 0
            if corrected:
                given = int(fields[group, FIRST]) if formula.given != NONE else 0
                margin[given, int(fields[group, LAST])] += counts[state]
    scorer.work[0] += len(table.weights)
    return scorer.alone[child] + _gain(formula, score, margin, r) if corrected else score


@kernel
def _gain(formula: Formula, score: float, margin: Array, r: int) -> float:
    """What the parents gain over no parents, on the rows in which the whole family is known.

    Fewer rows always have a higher likelihood, so only that gain can be compared. Each parent with
    gaps also shrinks it, so it is scaled up towards what all the rows would have shown.
    """
    prior = _cell_prior(formula, float(len(margin) * r))
    gain = score + _penalty(formula, float(len(margin)), r)
    counted = 0.0
    for given in range(len(margin)):
        total = 0.0
        for state in range(r):
            gain -= _term(formula, margin[given, state], prior)
            total += margin[given, state]
        gain = gain + _term(formula, total, prior * r)
        counted = counted + total
    scale = min(formula.total / counted, formula.max_scale)
    return np.rint(gain * scale / formula.grid) * formula.grid


@inline_kernel
def _cell_prior(formula: Formula, n_cells: float) -> float:
    return formula.sample_size / n_cells if formula.kind == _BDEU else 1.0


@inline_kernel
def _penalty(formula: Formula, q: float, r: int) -> float:
    return np.rint(formula.penalty / formula.grid) * formula.grid * q * (r - 1)


@inline_kernel
def _term(formula: Formula, count: float, prior: float) -> float:
    """What a cell adds to the score, and a parent combination takes away."""
    whole = np.uint64(np.int64(count))
    if formula.kind == _LIKELIHOOD and count < len(formula.n_log_n) and whole == count:
        return formula.n_log_n[whole]
    return _rare_term(formula.kind, formula.grid, count, prior)


@kernel
def _rare_term(kind: int, grid: float, count: float, prior: float) -> float:
    if count <= 0:
        return 0.0
    if kind == _LIKELIHOOD:
        return np.rint(count * math.log(count) / grid) * grid
    return np.rint((math.lgamma(count + prior) - math.lgamma(prior)) / grid) * grid
