"""Fit the rounds, for any loss, and let unseen rows decide how many of them are believed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from .._jit import Array
from .._scoring.residuals import Axes, Targets, add_level, make_levels
from .._search.progress import History, Run
from .._terms.term import Axis, Term
from .losses import Loss
from .networks import Binner, Network, RoundSettings, search_network

_F = np.float32
_KEPT_SLOPE = 0.25
_STEP = 0.35  # of the way to a round's best weights
_MOST_OPTIMISM = 1.3
_UNSEEN_PARTS = 3  # of 16
_PATIENCE = 3  # rounds without a gain; one fewer before the first gain
_LEAST_GAIN = 0.001  # of the loss
_LEAST_Z = 0.5  # Unseen rows must gain a nat, and so many standard errors, for rounds to count.
_ROWS_PER_PRODUCT = 2**14
_MOST_REFITTED_ROWS = 50_000  # Among more, the rows that judge the rounds are too few to miss.


class Start(NamedTuple):
    """The rows, and the held-out scores of the model that the rounds are added to."""

    scores: Array  # (n_outputs, n_rows)
    weights: Array  # (n_rows,)
    removed: Array  # (n_rows,): the share of a row's weight that is one observation
    parts: Array  # (n_rows,): from 0 to 15, alike within a group
    relevance: Array  # (n_columns,): how much each matters so far


class FittedRounds(NamedTuple):
    terms: list[Term]
    scores: Array  # held out, as in `Start`
    n_rounds: int
    histories: list[History]  # of every network that was searched
    unseen_loss: float  # the mean over the rows that judged the rounds
    optimism: float = 1.0  # how much more of their first loss those rows kept than the others


def monotone_shares(settings: RoundSettings | None) -> list[float]:
    """How much of the monotone columns' curves a start keeps, for each start that is to be tried.

    Monotone tables can steepen a curve in some rows, but never flatten it in others. So a start
    that leaves most of those curves to the rounds is tried too.
    """
    if settings and settings.directions and settings.n_rounds and settings.max_parents:
        return [1.0, _KEPT_SLOPE]
    return [1.0]


def fit_rounds(
    binner: Binner,
    loss: Loss,
    start: Start,
    settings: RoundSettings,
    run: Run,
    rng: np.random.Generator,
    n_jobs: int | None = None,
) -> FittedRounds:
    """Add rounds until the unseen rows stop gaining. Then refit the believed ones to every row."""
    is_long = len(start.weights) > _MOST_REFITTED_ROWS
    is_unseen = start.parts < (1 if is_long else _UNSEEN_PARTS)
    weights = start.weights * ~is_unseen
    # Each observation has one vote, since a few heavy ones would make the verdict noisy.
    unseen_weights = 1 / start.removed[is_unseen].astype(np.float64)
    if not (weights.any() and unseen_weights.any() and len(settings.constraints.active)):
        return FittedRounds([], start.scores, 0, [], math.inf)
    seen = np.flatnonzero(weights)
    scores = start.scores
    first_losses = loss.losses(scores)[is_unseen]
    relevance = start.relevance / (start.relevance.sum() or 1)
    first_loss = first_losses @ unseen_weights
    best = FittedRounds([], scores, 0, [], first_loss / unseen_weights.sum())
    best_gain = 0.0
    patience = _PATIENCE - 1
    rounds: list[list[Network]] = []
    terms: list[Term] = []
    while len(rounds) < min(settings.n_rounds, best.n_rounds + patience):
        if not run.progress().in_time():
            break
        targets = _targets(loss, scores, weights, start.removed)
        dispersion = loss.dispersion(scores, weights)
        searches = [run.progress() for _ in range(settings.n_networks)]
        arguments = binner, relevance, targets, seen, dispersion, settings
        jobs = list(zip(rng.spawn(settings.n_networks), searches))
        networks = Parallel(n_jobs, require="sharedmem")(
            delayed(search_network)(*arguments, *job) for job in jobs
        )
        best.histories.extend(search.history for search in searches)
        new_terms, step = _take_step(binner, networks, targets, dispersion, settings, is_long)
        rounds.append(networks)
        terms = terms + new_terms
        scores = scores + step
        relevance = _revised(relevance, networks)
        gains = first_losses - loss.losses(scores)[is_unseen]
        gain = gains @ unseen_weights
        spread = (gains - gain / unseen_weights.sum()) ** 2 * start.removed[is_unseen]
        if gain > best_gain + _LEAST_GAIN * abs(first_loss - best_gain):
            best_gain = gain
            patience = _PATIENCE + len(rounds) - best.n_rounds
            if gain > dispersion + _LEAST_Z * math.sqrt(spread @ unseen_weights**2):
                mean_loss = (first_loss - gain) / unseen_weights.sum()
                kept_share = 1 - gain / first_loss if first_loss > 0 else 1.0
                optimism = _optimism(loss, start.scores, scores, weights, kept_share)
                best = FittedRounds(terms, scores, len(rounds), best.histories, mean_loss, optimism)
                patience = _PATIENCE
    if is_long:
        return best

    scores = start.scores
    terms = []
    for networks in rounds[: best.n_rounds]:
        targets = _targets(loss, scores, start.weights, start.removed)
        dispersion = loss.dispersion(scores, start.weights)
        new_terms, step = _take_step(binner, networks, targets, dispersion, settings, True)
        terms += new_terms
        scores = scores + step
    return best._replace(terms=terms, scores=scores)


def _optimism(loss: Loss, first: Array, last: Array, weights: Array, unseen_share: float) -> float:
    """Edges are chosen for their held-out values, which therefore look a little too good."""
    seen_share = (loss.losses(last) @ weights) / (loss.losses(first) @ weights + 1e-300)
    return float(np.clip(unseen_share / max(seen_share, 1e-12), 1, _MOST_OPTIMISM))


def _targets(loss: Loss, scores: Array, weights: Array, removed: Array) -> Targets:
    gradients, hessians = loss.derivatives(scores)
    return Targets((gradients * weights).astype(_F), (hessians * weights).astype(_F), removed)


def _revised(relevance: Array, networks: Sequence[Network]) -> Array:
    gains = np.zeros(len(relevance))
    for network in networks:
        gains[network.nodes] += network.gains
    return 0.7 * relevance + 0.3 * gains / (gains.sum() or 1)


def _take_step(
    binner: Binner,
    networks: Sequence[Network],
    targets: Targets,
    dispersion: float,
    settings: RoundSettings,
    needs_terms: bool,
) -> tuple[list[Term], Array]:
    """A round's terms, if they are needed, and what they add to the held-out scores."""
    tables = [(network, family) for network in networks for family in network.families]
    if not tables:
        return [], np.zeros(targets.gradients.shape)
    blocks = np.empty((len(tables), *targets.gradients.shape), dtype=_F)
    values: list[Array] = []
    for network in networks:
        if network.families:
            axes = binner.axes(network, np.arange(len(targets.removed)))
            out = blocks[len(values) :]
            values += _fill_tables(network, axes, targets, settings.strength, needs_terms, out)
    weights = _STEP * _weigh(blocks, targets, dispersion, settings)
    terms = [
        _term(binner.table.n_states, *tables[index], weights[index] * values[index])
        for index in np.flatnonzero(weights * needs_terms)
    ]
    return terms, np.einsum("t,tor->or", weights.astype(_F), blocks)


def _fill_tables(
    network: Network, axes: Axes, targets: Targets, strength: float, keep: bool, blocks: Array
) -> list[Array]:
    """Put the held-out values of the network's tables into ``blocks``.

    With ``keep``, it returns each table over all the rows, and otherwise an empty array for each.
    """
    shapes = [axes.n_bins[family].tolist() for family in network.families]
    most_parents = max(map(len, shapes)) - 1
    most_cells = max(map(math.prod, shapes))
    levels = make_levels(axes, targets, strength, most_parents, most_cells, keep)
    tables = [np.empty(0)] * len(shapes)
    for index, (family, shape) in enumerate(zip(network.families, shapes)):
        for depth, node in enumerate(family):
            add_level(levels, depth, node)
        blocks[index] = levels.held_out[len(family)]
        if not keep:
            continue
        tables[index] = levels.values[len(family), :, : math.prod(shape)].reshape(-1, *shape).copy()
        for position, node in enumerate(family):
            if axes.signs[node]:
                # Pooling along one column may have left small faults along another.
                line = np.moveaxis(tables[index], position + 1, 0)[: axes.n_ordered[node]]
                (np.maximum if axes.signs[node] > 0 else np.minimum).accumulate(line, out=line)
    return tables


def _term(n_states: Array, network: Network, family: Sequence[int], values: Array) -> Term:
    """A family's table, without the bins of unknown values."""
    axes = []
    known = [slice(None)]
    for node in family:
        column = int(network.nodes[node])
        axes.append(Axis(column, network.bins[node, : n_states[column]].astype(np.int64)))
        known.append(slice(network.bins[node, n_states[column]]))
    return Term.of(axes, values[tuple(known)]).in_runs()


def _weigh(blocks: Array, targets: Targets, dispersion: float, settings: RoundSettings) -> Array:
    """Non-negative weights for the tables, by ridge regression on their held-out values."""
    values = blocks.reshape(len(blocks), -1)
    roots = np.sqrt(targets.hessians.ravel())
    products = settings.ridge * dispersion * np.eye(len(blocks))
    for start in range(0, len(roots), _ROWS_PER_PRODUCT):
        some = slice(start, start + _ROWS_PER_PRODUCT)
        scaled = (values[:, some] * roots[some]).astype(np.float64)
        products += scaled @ scaled.T
    slopes = np.einsum("tc,c->t", values, targets.gradients.ravel())
    upper = cholesky(products + 1e-9 * np.diag(np.diag(products)))
    wanted = solve_triangular(upper, slopes - settings.table_cost * dispersion, trans="T")
    return nnls(upper, wanted, maxiter=100 * len(blocks))[0]
