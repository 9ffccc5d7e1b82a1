"""Fit the default classifier: an ensemble of weighted networks, and Gaussian factors beside it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from .._counts.table import dense_counts, distinct
from .._encoding.folds import N_FOLDS, Folds, Sample
from .._encoding.training import Training
from .._rounds.fitting import Start, fit_rounds, monotone_shares
from .._rounds.losses import LogLoss
from .._rounds.networks import Binner, RoundSettings
from .._rounds.tables import Tables
from .._scoring.rows import max_rows
from .._search.progress import History, Run
from .._terms.term import merge_terms
from .ensembles import ProductModel
from .factor_fitting import Weighed, weigh_with_gaussian_factors
from .importance import information
from .member_fitting import Fitted, Job, MemberSettings, fit_member

_SCORED_CELLS = 2**20  # rows times classes


def fit_ensemble(
    training: Training,
    settings: MemberSettings,
    run: Run,
    gaussian: bool,
    rounds: RoundSettings | None,
    n_jobs: int | None,
) -> tuple[ProductModel, list[History]]:
    """The model, and the history of each network's search.

    ``run`` has a random generator for each network, and a last one for the steps that they share.
    """
    training = replace(training, raws=())
    if not (settings.node_weights and training.table.codes[-1].std() > 0):
        return _fit_unweighted(training, settings, run, n_jobs)
    rng = run.rngs[-1]
    # 1. Deal the rows into folds.
    folds = Folds.deal(training.table, training.weighting, rng)
    training = replace(training, table=folds.table)
    sample = _sample_to_score(folds, rng)
    fits = []
    for share in monotone_shares(rounds):
        settings = replace(settings, monotone_share=share)
        # 2. Each network chooses its bins, edges and weights without one fold, and then scores it.
        fitted = _fit_networks(_jobs(folds, sample, settings, run), training, settings, run, n_jobs)
        # 3. Those scores decide how far the edges, the columns and the Gaussians are believed.
        weighed = weigh_with_gaussian_factors(fitted, sample, training, settings, gaussian, rng)
        # 4. Rounds of tables fit what the held-out scores still leave unexplained.
        tables, loss = _fit_rounds(weighed, training, rounds, run, n_jobs)
        fits.append((loss, fitted, weighed, tables))
    _, fitted, weighed, tables = min(fits, key=lambda fit: fit[0])
    # 5. The networks' tables count every row.
    model, histories = _product_of(fitted, settings)
    members = [weighed.blend.applied_to(member) for member in model.members]
    return replace(model, members=members, gaussian=weighed.factors, rounds=tables), histories


def _fit_rounds(
    weighed: Weighed,
    training: Training,
    settings: RoundSettings | None,
    run: Run,
    n_jobs: int | None,
) -> tuple[Tables | None, float]:
    """The tables, if any are believed, and the mean loss of the rows that judged them."""
    if settings is None:
        return None, 0.0
    scores = weighed.scores[:, weighed.sample.thinned > 0]
    sample = weighed.sample.independent()
    is_binary = len(scores) == 2
    if is_binary:
        scores = scores[1:] - scores[:1]
    columns = weighed.columns
    binner = Binner(sample.table, columns[:-1], settings, training.special_cuts)
    target = len(columns) - 1
    told = [information(dense_counts(sample.table, [target, n]), 0, 1) for n in range(target)]
    start = Start(scores, sample.table.weights, sample.removed, sample.parts, np.sqrt(told))
    loss = LogLoss(sample.table.codes[-1])
    rounds = fit_rounds(binner, loss, start, settings, run, run.rngs[-1], n_jobs)
    terms = rounds.terms
    if not terms:
        return None, rounds.unseen_loss
    if is_binary:
        terms = [term.combined(np.array([[-0.5], [0.5]])) for term in terms]
    tallies = [dense_counts(weighed.table, [node]) for node in range(target)]
    return Tables(columns, merge_terms(terms), tallies), rounds.unseen_loss


def _fit_unweighted(
    training: Training, settings: MemberSettings, run: Run, n_jobs: int | None
) -> tuple[ProductModel, list[History]]:
    """Plain networks. With no weight to fit, each learns from all the rows."""
    folds = None
    weighting = training.weighting
    draws_rows = settings.make_swarm or settings.needs_loo or weighting.groups is not None
    if weighting.whole_rows and draws_rows:
        folds = Folds.deal(training.table, weighting, run.rngs[-1])
    elif not weighting.whole_rows and (draws_rows or training.table.weights.min() < 1):
        training = replace(training, table=distinct(training.table))
    jobs = [Job(index, run.rngs[index], folds) for index in range(settings.n_networks)]
    return _product_of(_fit_networks(jobs, training, settings, run, n_jobs), settings)


def _sample_to_score(folds: Folds, rng: np.random.Generator) -> Sample:
    *n_states, n_classes = folds.table.n_states.tolist()
    return folds.sample(min(_SCORED_CELLS // n_classes, max_rows(len(n_states), n_classes)), rng)


def _jobs(folds: Folds, sample: Sample, settings: MemberSettings, run: Run) -> list[Job]:
    """Too few networks to be folds learn from every row, and four more stand in to be judged."""
    rngs = run.rngs[:-1]
    jobs = []
    if settings.n_networks < N_FOLDS:
        jobs = [Job(index, rng, folds) for index, rng in enumerate(rngs)]
        rngs = run.rngs[-1].spawn(N_FOLDS)
    for rng, is_held_out in zip(rngs, folds.held_out_parts(len(rngs), run.rngs[-1])):
        jobs.append(Job(len(jobs), rng, folds, is_held_out, sample))
    return jobs


def _fit_networks(
    jobs: Sequence[Job], training: Training, settings: MemberSettings, run: Run, n_jobs: int | None
) -> list[Fitted]:
    if len(jobs) == 1:
        results = [fit_member(jobs[0], training, settings, run, 1.0)]
    else:
        # Under max_time, each wave of networks gets an equal share of the time.
        width = effective_n_jobs(n_jobs)
        n_waves = -(-len(jobs) // width)
        results = Parallel(n_jobs, prefer="threads")(
            delayed(fit_member)(job, training, settings, run, (job.index // width + 1) / n_waves)
            for job in jobs
        )
    return [_sharing_columns(network, training) for network in results if network is not None]


def _sharing_columns(network: Fitted, training: Training) -> Fitted:
    """Another process sends back copies of the columns that all the networks have in common."""
    columns = list(training.columns)
    for node in training.grids:
        columns[node] = network.member.columns[node]
    return network._replace(member=replace(network.member, columns=columns))


def _product_of(
    fitted: Sequence[Fitted], settings: MemberSettings
) -> tuple[ProductModel, list[History]]:
    """Without any networks that only stood in to be judged."""
    kept = [network for network in fitted if network.index < settings.n_networks]
    members = [network.member for network in kept]
    best = int(np.argmin([network.loss for network in kept]))
    model = ProductModel(members, settings.smoothing, best, directions=settings.directions)
    return model, [network.history for network in kept]
