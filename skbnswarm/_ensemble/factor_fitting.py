"""Choose a classifier's Gaussian factors, and weigh them and its networks on held-out rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from .._counts.table import Table, dense_counts
from .._encoding.binning import TAIL, fewest_rows
from .._encoding.columns import Bins, Column
from .._encoding.folds import Sample
from .._encoding.grids import recoded
from .._encoding.training import Training
from .._jit import Array
from .._terms.linear import Variable, in_passes, values_of
from .._terms.variables import Limits, find_variables
from .blending import Blend, HeldOut, blend
from .gaussian_factors import MOST_VARIABLES, GaussianFactors, moments_of
from .member_fitting import Fitted, MemberSettings
from .regressions import Regressions, choose_families

# The kinds of variable in each of the Gaussian networks.
_NETWORKS = 2 * (("value", "indicator"), ("normal score", "extremeness", "indicator"))
_WEIGHED_CELLS = 2**23  # factors times classes times rows
_FEWEST_WEIGHED_ROWS = 500
_GAUSSIAN_FOLDS = 8
_MOST_INDICATORS = 16  # in one column
_FEWEST_ROWS = 10  # for a state to get an indicator
_FEWEST_EXPECTED = 2  # of them in the second commonest class. Slopes on fewer would be wild.


class Weighed(NamedTuple):
    blend: Blend
    factors: GaussianFactors | None
    sample: Sample  # the rows that some network held out, on the factors' columns
    table: Table  # every row, likewise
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
    table = recoded(training.table, training.columns, columns)
    found: list[tuple[str, Variable]] = []
    if gaussian and has_numbers and len(sample.parts):
        found, were_chosen = _candidates(table, sample, columns, training, settings)
    if settings.monotone_share < 1:
        found = [(kind, v) for kind, v in found if v.node not in settings.directions]
    factors = None
    added: Any = 0
    while found:
        result, factors, added = _weigh(
            found, were_chosen, scores, sample, table, columns, settings, rng
        )
        if factors is None or not factors.runs_backwards().any():
            break
        # Left out, and not just silenced, so that the other slopes can make up for them.
        dropped = set(map(id, compress(factors.variables, factors.runs_backwards())))
        found = [(kind, variable) for kind, variable in found if id(variable) not in dropped]
    held_out = _held_out(scores, sample.table, training.table)
    if not found:
        result = blend(held_out, len(settings.constraints.active))
        factors = None
    total = result.edge_power * scores[0] + result.naive_power * scores[1]
    total = total + (held_out.prior + result.offsets)[:, None]
    if factors is not None:
        total += added
        factors = _on_columns_of(fitted[0].member.columns, factors)
    return Weighed(result, factors, sample, table, columns, total)


def _candidates(
    table: Table,
    sample: Sample,
    columns: Sequence[Column],
    training: Training,
    settings: MemberSettings,
) -> tuple[list[tuple[str, Variable]], bool]:
    """Among too many variables, those whose means differ most by class in the even parts."""
    target = len(columns) - 1
    class_counts = dense_counts(table, [target])
    n_rows = class_counts.sum()
    fewest = max(_FEWEST_ROWS, _FEWEST_EXPECTED * n_rows / np.sort(class_counts)[-2])
    tail_rows = max(TAIL * n_rows, fewest_rows(n_rows) / 2)
    limits = Limits(MOST_VARIABLES, fewest, _MOST_INDICATORS, tail_rows)
    choosing = sample.table._replace(weights=sample.table.weights * (sample.parts % 2 == 0))

    def contrasts(node: int) -> Array:
        counts = dense_counts(choosing, [target, node])
        return counts / np.sqrt(counts.sum(axis=1, keepdims=True) + 1)

    directions = settings.directions
    return find_variables(table, columns[:-1], training.grids, directions, limits, contrasts)


def _mean_scores(fitted: Sequence[Fitted], sample: Sample) -> tuple[Array, Sample]:
    """Each row's mean over the networks that never saw it, and the rows that have any such."""
    n_rows = len(sample.parts)
    totals = np.zeros((2, sample.table.n_states[-1], n_rows), dtype=np.float32)
    n_networks = np.zeros(n_rows, dtype=np.float32)
    for network in fitted:
        if network.unseen is not None:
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
    were_chosen: bool,
    network_scores: Array,
    sample: Sample,
    table: Table,
    columns: Sequence[Column],
    settings: MemberSettings,
    rng: np.random.Generator,
) -> tuple[Blend, GaussianFactors | None, Array]:
    """The blend, the factors that it keeps, and what these add to the held-out scores."""
    kinds, variables = zip(*found)
    moments = moments_of(variables, table)
    orders = [rng.permutation(np.flatnonzero(np.isin(kinds, wanted))) for wanted in _NETWORKS]
    families = np.vstack([choose_families(moments, order) for order in orders if len(order)])

    n_classes = int(table.n_states[-1])
    most = max(_WEIGHED_CELLS // (len(families) * n_classes), _FEWEST_WEIGHED_ROWS)
    rows = rng.permutation(len(sample.parts))
    if were_chosen:  # The even parts chose the variables, and so cannot judge them.
        rows = rows[sample.parts[rows] % 2 == 1]
    rows = rows[:most]
    folds = sample.parts % _GAUSSIAN_FOLDS
    rows = rows[np.argsort(folds[rows], kind="stable")]
    weighed = sample.take(rows)
    scores = np.empty((2 + len(families), n_classes, len(rows)), dtype=np.float32)
    scores[:2] = network_scores[:, :, rows]
    fitted_without = {}
    for fold in np.unique(folds):
        held_out = sample.take(np.flatnonzero(folds == fold)).table
        fitted_without[fold] = Regressions(moments - moments_of(variables, held_out), families)
        some = slice(*np.searchsorted(folds[rows], [fold, fold + 1]))
        codes = weighed.table.codes[:, some]
        scores[2:, :, some] = fitted_without[fold].margins(values_of(variables, codes), codes[-1])
    result = blend(_held_out(scores, weighed.table, table), len(settings.constraints.active))

    added = np.zeros((n_classes, len(folds)))
    kept = result.weights > 0
    if not kept.any():
        return result, None, added
    for fold, regressions in fitted_without.items():
        means = regressions.moments.means[:-1]
        slopes = regressions.precision(result.weights) @ means
        in_fold = np.flatnonzero(folds == fold)
        intercepts = (slopes * means).sum(axis=0)[:, None] / 2
        for some, values in in_passes(variables, sample.table.codes[:, in_fold]):
            added[:, in_fold[some]] = slopes.T @ values - intercepts
    used = np.setdiff1d(families[kept], -1)
    chosen = [variables[index] for index in used]
    factors = GaussianFactors(
        columns,
        chosen,
        np.where(families < 0, -1, np.searchsorted(used, families))[kept],
        result.weights[kept],
        moments.of_variables(used),
        {node: dense_counts(table, [node]) for node, _ in chosen},
        settings.directions,
    )
    return result, factors, added


def _on_columns_of(columns: Sequence[Column], factors: GaussianFactors) -> GaussianFactors:
    """With a network's bins where the factors use none, so that no needless cut is kept."""
    merged = list(columns)
    for node in factors.tallies:
        merged[node] = factors.columns[node]
    return replace(factors, columns=merged)
