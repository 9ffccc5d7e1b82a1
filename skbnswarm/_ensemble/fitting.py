"""Fit the default classifier: an ensemble of weighted networks, and Gaussian factors beside it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from .._counts.table import distinct
from .._encoding.training import Training
from .._scoring.rows import max_rows
from .._search.progress import History, Run
from .ensembles import ProductModel
from .factor_fitting import weigh_with_gaussian_factors
from .folds import N_FOLDS, Folds, Sample
from .member import Member
from .member_fitting import Fitted, Job, MemberSettings, fit_member

_SCORED_CELLS = 2**20  # rows times classes


def fit_ensemble(
    training: Training, settings: MemberSettings, run: Run, gaussian: bool, n_jobs: int | None
) -> tuple[ProductModel, list[History]]:
    """The model, and the history of each network's search. ``run`` has a spare generator."""
    if not (settings.node_weights and training.table.codes[-1].std() > 0):
        return _fit_unweighted(training, settings, run, n_jobs)
    rng = run.rngs[-1]
    # 1. Deal the rows into folds.
    folds = Folds.deal(training.table, training.weighting, rng)
    training = replace(training, table=folds.table, raws=())
    sample = _sample_to_score(folds, rng)
    # 2. Each network chooses its bins, edges and weights without one fold, and then scores it.
    fitted = _fit_networks(_jobs(folds, sample, settings, run), training, settings, run, n_jobs)
    # 3. Those scores decide how far the edges, the single columns and the Gaussians are believed.
    blend, factors = weigh_with_gaussian_factors(fitted, sample, training, settings, gaussian, rng)
    # 4. The tables count every row.
    kept = [network for network in fitted if network.index < settings.n_networks]
    members = [blend.applied_to(network.member) for network in kept]
    model = _model(members, kept, settings)
    return replace(model, gaussian=factors), [network.history for network in kept]


def _fit_unweighted(
    training: Training, settings: MemberSettings, run: Run, n_jobs: int | None
) -> tuple[ProductModel, list[History]]:
    """Plain networks. With no weight to fit, each learns from all the rows."""
    training = replace(training, raws=())
    folds = None
    if training.weighting.whole_rows:
        folds = Folds.deal(training.table, training.weighting, run.rngs[-1])
    elif settings.make_swarm or settings.needs_held_out or training.table.weights.min() < 1:
        training = replace(training, table=distinct(training.table))
    jobs = [Job(index, run.rngs[index], folds) for index in range(settings.n_networks)]
    fitted = _fit_networks(jobs, training, settings, run, n_jobs)
    model = _model([network.member for network in fitted], fitted, settings)
    return model, [network.history for network in fitted]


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


def _model(
    members: list[Member], fitted: Sequence[Fitted], settings: MemberSettings
) -> ProductModel:
    best = int(np.argmin([network.loss for network in fitted]))
    return ProductModel(members, settings.smoothing, best, directions=settings.directions)
