"""`compare`: plan the folds, run those not yet finished, and report."""

import os
import platform
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from numbers import Integral, Real
from typing import Any

import numpy as np
from joblib.parallel import get_active_backend
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from .._jit import Array
from .._version import __version__
from .analysis import Analysis, DatasetFacts, Experiment
from .cache import FoldCache
from .events import SameEvents
from .folds import Outcome, Task, run_fold
from .inputs import (
    Dataset,
    check_dataset,
    check_has_targets,
    check_is_regression,
    check_models,
    named_datasets,
    positives_by_name,
    with_positive,
    with_units_as_groups,
)
from .report import Report
from .scorers import check_scorers, for_positive
from .significance import choose_test
from .splits import FiveByTwoCV, FoldKey, Split, design_of, make_splits, make_splitter


def compare(
    estimators: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    scoring: Any = None,
    positive: Any = None,
    test: str = "auto",
    alpha: float = 0.05,
    correction: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: bool = False,
) -> Report:
    """Cross-validate models on the same splits, and test every pair for a difference.

    With ``y`` they are classifiers or regressors. Without it they are structure learners, scored by
    the log-likelihood of the held-out rows; if their bins or states differ, they are refused.
    A model that fails on a fold is reported with its error, and all other results are kept.

    Parameters
    ----------
    estimators : dict or list
        scikit-learn estimators or pipelines, by name. They are cloned, never fitted in place.
    X : table, or dict
        The features; or several data sets by name, each ``(X, y)`` or ``(X, y, groups)``.
        Without ``y``, each is a table or ``(X, None, groups)``.
    y : array-like, optional
        The classes or the numbers to predict, for a single data set.
    groups : array-like, optional
        Rows of one group, such as one patient's, are never on both sides of a default split.
        Each training fold's groups also go to every estimator whose ``fit`` takes ``groups``, and
        to every inner splitter that does, inside pipelines and searches too.
    cv : splitter, int or list of splits, optional
        `FiveByTwoCV` by default. An integer is that many shuffled folds, stratified by class.
        With ``groups``, a splitter of your own must be one that respects them.
    scoring : str, scorer, or a list or dict of them, optional
        scikit-learn scorers, for which higher is better. The default is "accuracy"; for regressors,
        "neg_root_mean_squared_error"; and without ``y``, "log_likelihood": the mean over the rows,
        in nats.
    positive : class, or dict of them by data set, optional
        Of two classes, the one that recall, precision, their kin and the report's curves are
        about. By default it is 1 if that is a class, and otherwise the later in sorted order.
    test : {"auto", "5x2cv_f", "corrected_t", "5x2cv_t", "paired_t"}, default="auto"
        The test that decides the verdict. ``"auto"`` is Alpaydin's ``"5x2cv_f"`` with
        `FiveByTwoCV`, and Nadeau and Bengio's ``"corrected_t"`` with any other splits.
        ``"5x2cv_t"`` is Dietterich's, and needs `FiveByTwoCV` too. ``"paired_t"`` is the OSI
        paper's, and rejects too often; a report shows it beside any other test.
    alpha : float, default=0.05
        The level of the tests. Confidence intervals cover ``1 - alpha``.
    correction : {None, "holm"}, default=None
        Adjust the p-values for the number of pairs, within each data set and metric. The
        intervals are not adjusted.
    cache : str or path, optional
        A folder that keeps each finished fold, so that a second run does only what is missing or
        has changed. It holds pickles: use only a folder that you trust.
    n_jobs : int, optional
        How many folds run at once, through joblib.
    random_state : int, RandomState or None, default=0
        Fixes the splits, and gives each nested ``random_state`` that is None a seed of its own.
        With None a seed is drawn, and the report records it.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    Report
        Prints as a table, and writes HTML, Markdown, LaTeX and CSV.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skbnswarm import compare
    >>> models = {"bayes": GaussianNB(), "guess": DummyClassifier()}
    >>> report = compare(models, *load_iris(return_X_y=True))
    >>> report.summary[["model", "tied_for_best"]].values.tolist()
    [['bayes', True], ['guess', False]]
    """
    test = choose_test(test, is_five_by_two=cv is None or isinstance(cv, FiveByTwoCV))
    if correction not in (None, "holm"):
        raise ValueError(f"correction must be None or 'holm', not {correction!r}.")
    if not (isinstance(alpha, Real) and 0 < alpha < 1):
        raise ValueError(f"alpha must be between 0 and 1, not {alpha!r}.")
    if cache is not None and random_state is None:
        raise ValueError("cache needs a fixed random_state, or no fold could ever be reused.")
    rng = check_random_state(random_state)
    seed = int(random_state if isinstance(random_state, Integral) else rng.randint(2**31 - 1))
    models = check_models(estimators, seed)
    named = named_datasets(X, y, groups)
    is_regression = check_is_regression(models)
    if scoring is None and is_regression:
        scoring = "neg_root_mean_squared_error"
    scorers = check_scorers(scoring, check_has_targets(named, models))
    if hasattr(cv, "__next__"):  # A generator would be spent on the first data set.
        cv = list(cv)

    datasets = {}
    several = isinstance(X, Mapping)
    for name, parts in named.items():
        with _naming(name, several):
            dataset = check_dataset(*parts, is_regression=is_regression)
            datasets[name] = with_units_as_groups(dataset, models, cv)
    positives = positives_by_name(positive, datasets)

    tasks = []
    facts = {}
    for name in datasets:
        with _naming(name, several):
            dataset = with_positive(datasets[name], positives.get(name))
            splitter = make_splitter(cv, dataset, seed)
            splits = make_splits(splitter, dataset)
        facts[name] = _facts(dataset, splitter, splits)
        metrics = {metric: for_positive(scorers[metric], dataset.positive) for metric in scorers}
        tasks += [
            Task((name, label, split.repeat, split.fold), model, dataset, split, metrics)
            for label, model in models.items()
            for split in splits
        ]

    versions = _versions()
    outcomes = _run(tasks, None if cache is None else FoldCache(cache, versions), n_jobs, verbose)
    experiment = Experiment(
        datasets=facts,
        models={name: _one_line(model) for name, model in models.items()},
        metrics=list(scorers),
        test=test,
        alpha=alpha,
        correction=correction,
        seed=seed,
        versions=versions,
        adds_paired_t=test != "paired_t",
    )
    return Report(Analysis(experiment, outcomes))


@contextmanager
def _naming(dataset: str, several: bool) -> Iterator[None]:
    """Say which of several data sets an error is about."""
    try:
        yield
    except ValueError as error:
        if several:
            raise ValueError(f"{dataset}: {error}") from error
        raise


def _run(
    tasks: list[Task], cache: FoldCache | None, n_jobs: int | None, verbose: bool
) -> dict[FoldKey, Outcome]:
    """Outcomes in the tasks' order. Workers never touch the cache, so they need no shared disk."""
    stored = {task.key: cache.load(task) for task in tasks} if cache else {}
    done = {key: outcome for key, outcome in stored.items() if outcome is not None}
    events = SameEvents()
    for key, outcome in done.items():
        events.check(key, outcome.divisions)
    # Split by split, so that models which do not compare are refused after one fit of each.
    in_turn = sorted(tasks, key=lambda task: (task.split.repeat, task.split.fold))
    waiting = {task.key: task for task in in_turn if task.key not in done}
    streams = get_active_backend()[0].supports_return_generator
    parallel = Parallel(
        n_jobs, batch_size=1, return_as="generator_unordered" if streams else "list"
    )
    with tqdm(
        total=len(tasks), initial=len(done), unit="fold", leave=False, disable=not verbose
    ) as bar:
        for key, outcome in parallel(delayed(run_fold)(task) for task in waiting.values()):
            done[key] = outcome
            if cache:
                cache.store(waiting[key], outcome)
            events.check(key, outcome.divisions)
            bar.update()
    return {task.key: done[task.key] for task in tasks}


def _facts(dataset: Dataset, splitter: Any, splits: list[Split]) -> DatasetFacts:
    classes = dataset.classes.tolist()
    design = design_of(splits, dataset.groups)

    def lacking(parts: list[Array]) -> dict[Any, int]:
        counts = [np.bincount(dataset.labels[rows], minlength=len(classes)) for rows in parts]
        return {c: int(n) for c, n in zip(classes, (np.array(counts) == 0).sum(axis=0)) if n}

    return DatasetFacts(
        description=dataset.describe(),
        classes=classes,
        splitter="given splits" if type(splitter).__name__[0] == "_" else _one_line(splitter),
        n_splits=len(splits),
        test_per_train=design.test_per_train,
        degrees=design.degrees,
        untrained=lacking([split.train for split in splits]),
        untested=lacking([split.test for split in splits]),
        positive=dataset.positive,
        is_regression=dataset.is_regression,
    )


def _one_line(model: Any) -> str:
    """A repr that scikit-learn does not cut short, without the addresses that vary by run."""
    text = (
        BaseEstimator.__repr__(model, 10_000) if isinstance(model, BaseEstimator) else repr(model)
    )
    return re.sub(r" at 0x[0-9a-fA-F]+>", ">", " ".join(text.split()))


def _versions() -> dict[str, str]:
    libraries = {
        name: version(name) for name in ("scikit-learn", "numpy", "pandas", "scipy", "numba")
    }
    return {"skbnswarm": __version__, "Python": platform.python_version(), **libraries}
