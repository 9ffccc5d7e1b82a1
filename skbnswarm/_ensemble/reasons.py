"""Split each row's log-odds among its columns, also where some of its values are unknown."""

import numpy as np

from .._jit import Array
from .._terms.anova import Anova
from .._terms.linear import share_equally
from .._terms.reading import Reading
from .._terms.term import Term
from .explain import chain_parts

_PARTS_PER_PASS = 2**22


def row_reasons(log_odds: Reading, codes: Array) -> Array:
    """Each column's Shapley value, then the base: (n_columns + 1, n_rows)."""
    model = log_odds.model
    reasons = log_odds.decomposition.reasons(codes)
    incomplete = model.rows_with_unknowns(codes)
    step = max(1, _PARTS_PER_PASS // (len(codes) * model.n_classes))
    for start in range(0, len(incomplete), step):
        rows = incomplete[start : start + step]
        reasons[:, rows] = _reasons_with_unknowns(log_odds, codes.take(rows, axis=1))
    return reasons


def member_terms(log_odds: Reading, index: int) -> dict[int, Term]:
    """By node, what its factor adds to one member's log-odds."""
    terms = log_odds.model.member_terms(index)
    return {node: term.combined(log_odds.contrast) for node, term in terms.items()}


def _reasons_with_unknowns(log_odds: Reading, codes: Array) -> Array:
    """The base is what the columns leave over. With nothing known, that is the prior."""
    model = log_odds.model
    summed = model.edited.codes_to_sum(codes) if model.edits else codes
    reasons = _gaussian_reasons(log_odds, summed)
    reasons += log_odds.contrast[0] @ model.round_reasons(summed)
    for index in range(len(model.members)):
        reasons += _member_reasons(log_odds, index, summed) / len(model.members)
    if model.edits:
        reasons += model.edited.added_reasons(codes, log_odds.contrast)
    for rows, logs in model.log_proba(codes):
        reasons[-1, rows] = log_odds.contrast[0] @ logs - reasons[:-1, rows].sum(axis=0)
    return reasons


def _gaussian_reasons(log_odds: Reading, codes: Array) -> Array:
    """What the Gaussian factors add for each known value, less their mean: (n_nodes, n_rows)."""
    contrast = log_odds.contrast[0]
    means = {
        node: contrast @ Anova(term, log_odds.shares).mean()
        for node, term in log_odds.model.gaussian_terms().items()
    }
    reasons = np.zeros(codes.shape)
    for rows, nodes, parts in log_odds.model.gaussian_parts(codes):
        for node, part in zip(nodes, contrast @ parts):
            is_known = codes[node, rows] < len(log_odds.shares[node])
            reasons[node, rows] = is_known * (part - means[node])
    gaussian = log_odds.model.gaussian
    if gaussian is not None:
        share_equally(reasons, log_odds.model.is_known(codes), gaussian.coinciding)
    return reasons


def _member_reasons(log_odds: Reading, index: int, codes: Array) -> Array:
    """One member's reasons: (n_nodes, n_rows).

    A table whose columns are all known is split into Shapley values, as usual. Summing out an
    unknown parent changes what its child tells. That child gets what it adds to the columns before
    it, less the mean of its table.
    """
    model = log_odds.model
    member = model.members[index]
    member_codes = model.views.recode(codes, index)
    n_states = np.array([[column.n_states] for column in member.columns])
    is_known = member_codes < n_states
    order = member.order()
    chained = log_odds.contrast[0] @ chain_parts(model, index, codes)
    shapley = np.zeros(codes.shape)
    for node, term in member_terms(log_odds, index).items():
        anova = Anova(term, log_odds.shares)
        all_known = is_known[list(term.columns)].all(axis=0)
        rows = np.flatnonzero(all_known)
        cells = tuple(member_codes[column, rows] for column in term.columns)
        for position, column in enumerate(term.columns):
            shapley[column, rows] += anova.shapley(position).values[0][cells]
        if node == model.target:
            # The class's table already holds all that the nodes before it tell.
            chained[order[: order.index(model.target)]] *= ~all_known
        else:
            chained[node] = np.where(all_known, 0, chained[node] - anova.mean()[0])
    return shapley + chained * (is_known & (n_states > 1))
