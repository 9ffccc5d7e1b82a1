"""Choose a classifier's Gaussian factors, and weigh them and its networks on held-out rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from .._counts.table import Table, dense_counts
from .._encoding.columns import Bins, Column
from .._encoding.folds import Sample
from .._encoding.grids import recoded
from .._encoding.training import Training
from .._jit import Array
from .._terms.linear import Variable, values_of
from .blending import Blend, HeldOut, blend
from .candidates import candidate_variables
from .gaussian_factors import GaussianFactors, moments_of
from .member_fitting import Fitted, MemberSettings
from .regressions import ClassMoments, Regressions, choose_families

# The kinds of variable in each of the Gaussian networks.
_NETWORKS = 2 * (("value", "indicator"), ("normal score", "extremeness", "indicator"))
_WEIGHED_CELLS = 2**23  # factors times classes times rows
_FEWEST_WEIGHED_ROWS = 500
_GAUSSIAN_FOLDS = 8


class Weighed(NamedTuple):
    blend: Blend
    factors: GaussianFactors | None
    sample: Sample  # the rows that some network held out, on the factors' columns
    columns: Sequence[Column]
    scores: Array  # (n_classes, n_rows): theirs under the whole blend


def weigh_with_gaussian_factors(
    fitted: Sequence[Fitted],
    sample: Sample,
    training: Training,
    settings: MemberSettings,
    gaussian: bool,
    rng: np.random.Generator,
) -> Weighed:
    scores, sample = _mean_scores(fitted, sample)
    columns = list(training.columns)
    for node, grid in training.grids.items():
        columns[node] = grid.trimmed()
    # A column of two numbers is a flag, as a boolean one is.
    has_numbers = any(isinstance(column, Bins) and len(column.cuts) > 1 for column in columns)
    sample = replace(sample, table=recoded(sample.table, training.columns, columns))
    found = []
    if gaussian and has_numbers and len(sample.parts):
        table = recoded(training.table, training.columns, columns)
        found = candidate_variables(table, columns, training.grids, settings.directions)
    factors = None
    while found:
        result, factors = _weigh(found, scores, sample, table, columns, settings, rng)
        if factors is None or not factors.runs_backwards().any():
            break
        # Left out, and not just silenced, so that the other slopes can make up for them.
        dropped = set(map(id, compress(factors.variables, factors.runs_backwards())))
        found = [(kind, variable) for kind, variable in found if id(variable) not in dropped]
    held_out = _held_out(scores, sample.table, training.table)
    if not found:
        result = blend(held_out, len(columns) - 1)
        factors = None
    total = result.edge_power * scores[0] + result.naive_power * scores[1]
    total = total + (held_out.prior + result.offsets)[:, None]
    if factors is not None:
        total += _unseen_factor_scores(factors, sample)
        factors = _on_columns_of(fitted[0].member.columns, factors)
    return Weighed(result, factors, sample, columns, total)


def _mean_scores(fitted: Sequence[Fitted], sample: Sample) -> tuple[Array, Sample]:
    """Each row's mean over the networks that never saw it, and the rows that have any such."""
    n_rows = len(sample.parts)
    totals = np.zeros((2, sample.table.n_states[-1], n_rows), dtype=np.float32)
    n_networks = np.zeros(n_rows, dtype=np.float32)
    for network in fitted:
        if network.scores is not None:
            totals[:, :, network.unseen] += network.scores
            n_networks += network.unseen
    rows = np.flatnonzero(n_networks)
    scores = totals[:, :, rows] / n_networks[rows]
    scores -= scores[:, sample.table.codes[-1, rows], np.arange(len(rows))][:, None]
    return scores, sample.take(rows)


def _held_out(scores: Array, sample: Table, everything: Table) -> HeldOut:
    counts = dense_counts(everything, [len(everything.n_states) - 1])
    labels = sample.codes[-1].astype(np.int64)
    return HeldOut(np.log(counts + 1 / len(counts)), scores, labels, sample.weights)


def _weigh(
    found: Sequence[tuple[str, Variable]],
    network_scores: Array,
    sample: Sample,
    table: Table,
    columns: Sequence[Column],
    settings: MemberSettings,
    rng: np.random.Generator,
) -> tuple[Blend, GaussianFactors | None]:
    kinds, variables = zip(*found)
    moments = moments_of(variables, table)
    orders = [rng.permutation(np.flatnonzero(np.isin(kinds, wanted))) for wanted in _NETWORKS]
    families = np.vstack([choose_families(moments, order) for order in orders if len(order)])

    n_classes = int(table.n_states[-1])
    most = max(_WEIGHED_CELLS // (len(families) * n_classes), _FEWEST_WEIGHED_ROWS)
    rows = rng.permutation(len(sample.parts))[:most]
    rows = rows[np.argsort(sample.parts[rows] % _GAUSSIAN_FOLDS, kind="stable")]
    weighed = sample.take(rows)
    scores = np.empty((2 + len(families), n_classes, len(rows)), dtype=np.float32)
    scores[:2] = network_scores[:, :, rows]
    _score_folds(variables, families, moments, sample, weighed, scores[2:])
    result = blend(_held_out(scores, weighed.table, table), len(columns) - 1)

    kept = result.weights > 0
    if not kept.any():
        return result, None
    used = np.setdiff1d(families[kept], -1)
    chosen = [variables[index] for index in used]
    return result, GaussianFactors(
        columns,
        chosen,
        np.where(families < 0, -1, np.searchsorted(used, families))[kept],
        result.weights[kept],
        moments.of_variables(used),
        {node: dense_counts(table, [node]) for node, _ in chosen},
        settings.directions,
    )


def _score_folds(
    variables: Sequence[Variable],
    families: Array,
    moments: ClassMoments,
    sample: Sample,
    weighed: Sample,
    out: Array,
) -> None:
    """Score each fold of the ``weighed`` rows, which are sorted by fold, from the other rows."""
    ends = np.searchsorted(weighed.parts % _GAUSSIAN_FOLDS, np.arange(_GAUSSIAN_FOLDS + 1))
    for fold in np.flatnonzero(np.diff(ends)):
        rows = slice(ends[fold], ends[fold + 1])
        held_out = sample.take(np.flatnonzero(sample.parts % _GAUSSIAN_FOLDS == fold))
        regressions = Regressions(moments - moments_of(variables, held_out.table), families)
        codes = weighed.table.codes[:, rows]
        out[:, :, rows] = regressions.margins(values_of(variables, codes), codes[-1])


def _unseen_factor_scores(factors: GaussianFactors, sample: Sample) -> Array:
    """What the factors add to each fold's rows, when fitted without it: (n_classes, n_rows)."""
    scores = np.zeros((sample.table.n_states[-1], len(sample.parts)))
    for fold in np.unique(sample.parts % _GAUSSIAN_FOLDS):
        rows = np.flatnonzero(sample.parts % _GAUSSIAN_FOLDS == fold)
        table = sample.take(rows).table
        others = replace(factors, moments=factors.moments - moments_of(factors.variables, table))
        for node, by_state in others.tables.items():
            scores[:, rows] += np.pad(by_state, [(0, 0), (0, 1)])[:, table.codes[node]]
    return scores


def _on_columns_of(columns: Sequence[Column], factors: GaussianFactors) -> GaussianFactors:
    """With a network's bins where the factors use none, so that no needless cut is kept."""
    merged = list(columns)
    for node in factors.tallies:
        merged[node] = factors.columns[node]
    return replace(factors, columns=merged)
