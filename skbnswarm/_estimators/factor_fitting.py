"""Give a finished ensemble its Gaussian factors."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.special import ndtri

from .._counts.table import Table, dense_counts, take_rows, thin
from .._encoding.binning import TAIL
from .._encoding.columns import Bins, Column
from .._ensemble.blending import HeldOut, blend
from .._ensemble.gaussian_factors import (
    MOST_VARIABLES,
    GaussianFactors,
    Variable,
    moments_of,
    values_of,
)
from .._ensemble.member import Member
from .._ensemble.regressions import Regressions, choose_families
from .._jit import Array
from .._scoring.network_scores import held_out_scores
from .._scoring.rows import max_rows
from .member_fitting import Blueprint, pooled_rows
from .training import Training

# The kinds of variable in each of the Gaussian networks.
_NETWORKS = 2 * (("value", "indicator"), ("normal score", "extremeness", "indicator"))
_FEWEST_ROWS, _MOST_INDICATORS = 10, 16  # for a state to get an indicator; in one column
_SCORED_CELLS, _WEIGHED_CELLS, _FEWEST_WEIGHED_ROWS = 2**20, 2**23, 500


def with_gaussian_factors(
    members: Sequence[Member], blueprint: Blueprint, training: Training, rng: np.random.Generator
) -> tuple[Sequence[Member], GaussianFactors | None]:
    """The members with their weights revised, and the factors, which use the last encoding."""
    table, columns = training.table_for(-1), training.columns[-1]
    # A column of two numbers is a flag, as a boolean one is.
    has_numbers = any(isinstance(c, Bins) and len(c.cuts) > 1 for c in columns[:-1])
    has_classes = table.codes[-1].min() < table.codes[-1].max()
    found = _variables(table, columns, blueprint.directions) if has_classes and has_numbers else []
    while found:
        weighed, factors = _weigh(found, members, blueprint, training, rng)
        if factors is None or not (backwards := factors.runs_backwards()).any():
            return weighed, factors
        # Left out, and not just silenced, so that the other slopes can make up for them.
        dropped = {id(variable) for variable in compress(factors.variables, backwards)}
        found = [(kind, variable) for kind, variable in found if id(variable) not in dropped]
    return members, None


def _weigh(
    found: Sequence[tuple[str, Variable]],
    members: Sequence[Member],
    blueprint: Blueprint,
    training: Training,
    rng: np.random.Generator,
) -> tuple[Sequence[Member], GaussianFactors | None]:
    table, columns = training.table_for(-1), training.columns[-1]
    n_classes = int(table.n_states[-1])
    kinds, variables = zip(*found)
    moments = moments_of(variables, table)
    orders = [rng.permutation(np.flatnonzero(np.isin(kinds, own))) for own in _NETWORKS]
    families = np.vstack([choose_families(moments, order) for order in orders if len(order)])

    most = min(_SCORED_CELLS // n_classes, max_rows(len(columns) - 1, n_classes))
    scored = thin(training.table, most, rng)
    order = np.argsort(scored.codes[-1], kind="stable")
    sample = replace(training, table=take_rows(scored, order, scored.weights[order]))
    most = max(_WEIGHED_CELLS // (len(families) * n_classes), _FEWEST_WEIGHED_ROWS)
    rows = np.sort(rng.permutation(len(order))[:most])
    codes, weights = sample.table_for(-1).codes[:, rows], sample.table.weights[rows]
    labels = codes[-1].astype(np.int64)
    scores = HeldOut(
        np.log(moments.sums[:, 0] + 1 / n_classes),
        _ensemble_scores(members, blueprint, sample, rows),
        Regressions(moments, families).held_out(
            values_of(variables, codes), labels, np.minimum(weights, 1)
        ),
        labels,
        weights,
        len(rows) / len(order),
    )
    power, factor_weights, offsets = blend(scores, len(blueprint.constraints.active))
    members = [
        replace(
            m, weights=np.append(power * m.weights[:-1], 1), offsets=power * m.offsets + offsets
        )
        for m in members
    ]
    if not (kept := factor_weights > 0).any():
        return members, None
    used = np.setdiff1d(families[kept], -1)
    chosen = [variables[index] for index in used]
    tallies = {node: dense_counts(table, [node]) for node, _ in chosen}
    return members, GaussianFactors(
        [
            (columns if node in tallies else members[0].columns)[node]
            for node in range(len(columns))
        ],
        chosen,
        np.where(families < 0, -1, np.searchsorted(used, families))[kept],
        factor_weights[kept],
        moments.of_variables(used),
        tallies,
        blueprint.directions,
    )


def _ensemble_scores(
    members: Sequence[Member], blueprint: Blueprint, sample: Training, rows: Array
) -> Array:
    """Classes by these rows: the members' mean leave-one-out scores, without the prior."""
    total = np.zeros((len(members[0].offsets), len(rows)))
    for member in members:
        # Under max_time some members are skipped, and the places of the others change.
        encoding = next(n for n, own in enumerate(sample.columns) if own is member.columns)
        table = pooled_rows(sample.table_for(encoding), member.columns, blueprint)
        parents = [own[1:] for own in member.parents[:-1]]
        scores = held_out_scores(
            table, parents, member.weights, blueprint.smoothing, member.strength
        )
        total += scores[:, rows] + member.offsets[:, None]
    return total / len(members)


def _variables(
    table: Table, columns: Sequence[Column], monotone: Container[int]
) -> list[tuple[str, Variable]]:
    """With their kinds. Among too many, those whose mean differs most between the classes."""
    found, spreads = [], []
    for node in range(len(columns) - 1):
        counts = dense_counts(table, [len(columns) - 1, node])
        tally, sizes = counts.sum(axis=0), counts.sum(axis=1) + 1
        for kind, values in _readings(columns[node], tally):
            if kind == "extremeness" and node in monotone:
                continue
            shares = tally[: len(values)] / tally.sum()
            centred = values - shares @ values / shares.sum()
            if (deviation := np.sqrt(shares @ centred**2)) > 1e-8:
                standard = np.zeros(len(tally))
                standard[: len(values)] = centred / deviation
                found.append((kind, Variable(node, standard)))
                spreads.append((counts @ standard / sizes) ** 2 @ sizes)
    return [found[n] for n in np.sort(np.argsort(spreads, kind="stable")[-MOST_VARIABLES:])]


def _readings(column: Column, tally: Array) -> Iterator[tuple[str, Array]]:
    """Ways to give the column's first states, or all of them, a number that is not large."""
    flagged = np.argsort(-tally, kind="stable")[int(len(tally) == 2) :][:_MOST_INDICATORS]
    if isinstance(column, Bins):
        known = tally[: len(column.medians)]
        flagged = np.arange(len(known), len(tally))
        ranks = (np.cumsum(known) - known / 2) / (known.sum() or 1)
        usual = column.medians[np.isfinite(column.medians) & (np.abs(ranks - 0.5) < 0.5 - TAIL)]
        if len(usual) and (known / tally.sum()).any():
            values = np.clip(column.medians, usual[0], usual[-1]) / 2
            yield "value", (values - values[0]) / (np.ptp(values) or 1)
            yield "normal score", ndtri(np.clip(ranks, 1e-4, 1 - 1e-4))
            if len(ranks) > 3:
                yield "extremeness", (ranks - 0.5) ** 2
    for state in flagged[tally[flagged] >= _FEWEST_ROWS]:
        yield "indicator", (np.arange(len(tally)) == state).astype(np.float64)
