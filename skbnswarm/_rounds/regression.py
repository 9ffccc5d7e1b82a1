"""Fit the regressor: a linear start, rounds on what it leaves, and the size of its errors."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._counts.table import Table
from .._encoding.binning import Spread
from .._encoding.columns import Bins, Column
from .._encoding.folds import Folds, Sample
from .._encoding.training import Training
from .._jit import Array
from .._search.progress import History, Run
from .._terms.linear import Coinciding, find_coinciding
from .._terms.term import Term, merge_terms
from .fitting import Start, fit_rounds, monotone_shares
from .losses import ScaleLoss, SquaredLoss
from .model import N_QUANTILES, Noise, RegressionModel
from .networks import Binner, RoundSettings
from .ridge import Ridge, fit_ridge
from .tables import Tables

_TAIL = 0.02  # of the distinct targets, at each end, which may be wild
_WILD = 4  # times as far from the median as the next target
_MOST_UNEXPLAINED = 0.9  # of their variance, for far targets to count as predictable
_PREDICTION_BINS = 64
_NOISE_ROUNDS = 8
_NOISE_STRENGTH = 20.0  # rows
_MOST_NOISE_ROWS = 20_000


def fit_regression(
    training: Training, settings: RoundSettings, run: Run, n_jobs: int | None
) -> tuple[RegressionModel, list[History]]:
    rng = run.rngs[0]
    columns = training.columns[:-1]
    # 1. Deal the rows into parts, some of which will judge the rounds.
    sample = Folds.deal(training.table, training.weighting, rng).sample(None, rng).independent()
    table = sample.table._replace(numbers=None)
    raw_targets = _tamed(sample, training)
    mean, scale, targets = _standardised(raw_targets, table.weights)
    # 2. Start from ridge regression, with each row's leave-one-out prediction.
    ridge = fit_ridge(table, columns, training.grids, targets, sample.removed, settings.directions)
    # 3. Add rounds of tables, fitted to what those predictions leave.
    binner = Binner(table, columns, settings, training.special_cuts)
    relevance = _sizes(_linear_terms(ridge), binner.tallies)
    start = Start(ridge.scores[None], table.weights, sample.removed, sample.parts, relevance)
    loss = SquaredLoss(targets)
    fits = []
    for share in monotone_shares(settings):
        line = _with_monotone_share(ridge, share, table, settings)
        from_line = start._replace(scores=line.scores[None])
        fits.append((line, fit_rounds(binner, loss, from_line, settings, run, rng, n_jobs)))
    ridge, rounds = min(fits, key=lambda fit: fit[1].unseen_loss)
    # 4. Learn how large the held-out residuals are, and where.
    predictions = mean + scale * rounds.scores[0]
    noise = _fit_noise(table, columns, raw_targets, predictions, start, settings, run)
    noise = noise._replace(quantiles=noise.quantiles * rounds.optimism**0.5)

    terms = [
        Term(term.axes, scale * term.values)
        for term in merge_terms(_linear_terms(ridge) + rounds.terms)
    ]
    tables = Tables(columns, [Term([], np.array([mean])), *terms], binner.tallies)
    coinciding = _coinciding(ridge, settings, scale)
    model = RegressionModel(
        training.names[-1],
        tables,
        coinciding,
        noise,
        rounds.n_rounds,
        directions=settings.directions,
        weighting=training.weighting.kind,
    )
    return model, rounds.histories


def _tamed(sample: Sample, training: Training) -> Array:
    """The targets, with any few wild ones moved back, unless the columns can predict them.

    Under squared loss one of them would outweigh every other row.
    """
    targets = sample.table.numbers.values[0]
    tamed = _without_far_values(targets)
    wild = targets[tamed != targets]
    if not len(wild):
        return targets
    table = sample.table._replace(numbers=None)
    for probe in np.sign(targets - tamed), targets:
        probe = _standardised(probe, table.weights)[2]
        fit = fit_ridge(table, training.columns[:-1], training.grids, probe, sample.removed, {})
        if np.average((probe - fit.scores) ** 2, weights=table.weights) < _MOST_UNEXPLAINED:
            return targets
    warnings.warn(
        f"{len(wild):,} values of the target {training.names[-1]!r}, such as {wild[0]:g}, lie far "
        f"beyond all the others, which run from {tamed.min():g} to {tamed.max():g}, and no column "
        "predicts them. They count as the nearer of those ends.",
        stacklevel=4,
    )
    return tamed


def _without_far_values(targets: Array) -> Array:
    """With any few that lie far beyond all the others moved back to the last of those."""
    values = np.unique(targets)
    n_tail = min(int(_TAIL * len(targets)) + 1, len(values) // 5)
    if not n_tail:
        return targets
    ends = []
    for side in values, -values[::-1]:
        # From the far side of the bulk, so that a skewed target's short side sets no small unit.
        distances = side[-n_tail - 1 :] / 2 - side[n_tail] / 2
        jumps = np.flatnonzero(distances[1:] / _WILD > distances[:-1])
        ends.append(side[jumps[0] - n_tail - 1] if len(jumps) else side[-1])
    return np.clip(targets, -ends[1], ends[0])


def _standardised(targets: Array, weights: Array) -> tuple[float, float, Array]:
    reach = np.ptp(targets)
    if not reach:
        return float(targets[0]), 1.0, np.zeros(len(targets))
    mean = float(np.average(targets, weights=weights))
    scale = reach * float(np.average(((targets - mean) / reach) ** 2, weights=weights)) ** 0.5
    return mean, scale, (targets - mean) / scale


def _with_monotone_share(
    ridge: Ridge, share: float, table: Table, settings: RoundSettings
) -> Ridge:
    is_monotone = [variable.node in settings.directions for variable in ridge.variables]
    removed = (1 - share) * ridge.slopes * is_monotone
    lost = sum(slope * v.of(table.codes) for v, slope in zip(ridge.variables, removed) if slope)
    return ridge._replace(slopes=ridge.slopes - removed, scores=ridge.scores - lost)


def _linear_terms(ridge: Ridge) -> list[Term]:
    curves: dict[int, Array] = {}
    for (node, values), slope in zip(ridge.variables, ridge.slopes):
        curves[node] = curves.get(node, 0) + slope * values
    return [Term.of_curve(node, curve[None]) for node, curve in curves.items()]


def _sizes(curves: Sequence[Term], tallies: Sequence[Array]) -> Array:
    """By column, the root mean square of its curve."""
    sizes = np.zeros(len(tallies))
    for term in curves:
        for column in term.columns:
            sizes[column] = np.average(term.values[0] ** 2, weights=tallies[column]) ** 0.5
    return sizes


def _coinciding(ridge: Ridge, settings: RoundSettings, scale: float) -> list[Coinciding]:
    if not ridge.variables:
        return []
    # So scaled, a curve counts as large from a twentieth of the target's standard deviation.
    slopes = 4 * ridge.slopes[:, None]
    groups = find_coinciding(ridge.variables, slopes, ridge.covariance, settings.directions)
    return [group.combined(np.array([[scale / 4]])) for group in groups]


def _fit_noise(
    table: Table,
    columns: Sequence[Column],
    targets: Array,
    predictions: Array,
    start: Start,
    settings: RoundSettings,
    run: Run,
) -> Noise:
    """Rounds with no edges fit the logarithm of the residuals' mean size."""
    rng = run.rngs[0]
    rows = np.sort(rng.permutation(len(targets))[:_MOST_NOISE_ROWS])
    weights = table.weights[rows]
    residuals = (targets - predictions)[rows]
    size = max(float(np.average(np.abs(residuals), weights=weights)), 1e-300)

    spread = Spread.of(predictions[rows], weights)
    boundaries = spread.quantiles(_PREDICTION_BINS)[: len(spread.values) - 1]
    predicted = Bins("prediction", spread.cuts(boundaries, "number"), spread.medians(boundaries))
    columns = [*columns, predicted]
    table = table._replace(
        codes=table.codes.take(rows, axis=1),
        weights=weights,
        n_states=np.append(table.n_states[:-1], predicted.n_states),
    )
    predicted.encode_numbers(predictions[rows], table.codes[-1])

    active = np.append(settings.constraints.active, len(columns) - 1)
    constraints = replace(settings.constraints, active=active, max_parents=0, forbidden=())
    settings = RoundSettings(_NOISE_ROUNDS, 1, _NOISE_STRENGTH, 0.0, constraints, fineness=0.2)
    relevance = np.append(start.relevance, start.relevance.sum() + 1e-9)
    start = Start(
        np.zeros((1, len(rows))), weights, start.removed[rows], start.parts[rows], relevance
    )
    binner = Binner(table, columns, settings, {})
    rounds = fit_rounds(binner, ScaleLoss(np.abs(residuals) / size), start, settings, run, rng)

    levels = np.linspace(0, 1, N_QUANTILES)
    ratios = residuals / size * np.exp(-rounds.scores[0])
    quantiles = np.quantile(ratios, levels, weights=weights, method="inverted_cdf")
    terms = merge_terms([Term([], np.log([size])), *rounds.terms])
    variance = size**2 * np.average((residuals / size) ** 2, weights=weights)
    floor = 0.0 if targets.min() >= 0 else -np.inf
    return Noise(Tables(columns, terms, binner.tallies), quantiles, floor, float(variance))
