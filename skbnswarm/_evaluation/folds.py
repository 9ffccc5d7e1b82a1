"""Fit and measure one model on one split."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags

from .._jit import Array
from .events import Division, divisions_of
from .fold_curves import Curves, measure_confidence
from .inputs import Dataset
from .scorers import mean_log_likelihood
from .splits import FoldKey, Split
from .wrappers import fit_with_groups, innermost


# Slots rule out weak references, so joblib's dask back end sends a task whole. It would otherwise
# park the data on one worker, and the run could not survive that worker's death.
@dataclass(frozen=True, slots=True)
class Task:
    """All that a worker needs for one fold."""

    key: FoldKey
    model: Any
    dataset: Dataset
    split: Split
    scorers: dict[str, Any]


@dataclass
class Outcome:
    """What one fold showed. A step that failed leaves its fields as they start."""

    scores: dict[str, float] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)  # By step: fit, predict or a metric.
    fit_seconds: float = np.nan
    predict_seconds: float = np.nan
    confusion: Counter[tuple[Any, Any]] = field(default_factory=Counter)  # (true, predicted)
    calibration: Array | None = None  # Rows, summed confidence and hits, per confidence bin.
    curves: Curves | None = None
    divisions: list[Division] | None = None  # Only where a likelihood is scored.
    network: Any = None  # Only from the first split.


def run_fold(task: Task) -> tuple[FoldKey, Outcome]:
    """Never raises for a model's fault: the outcome carries the error."""
    outcome = Outcome()
    step = "fit"
    try:
        model = clone(task.model)
        X, y = _rows(task, task.split.train)
        start = time.perf_counter()
        if task.dataset.groups is None:
            model.fit(X, y)
        else:
            fit_with_groups(model, X, y, _safe_indexing(task.dataset.groups, task.split.train))
        outcome.fit_seconds = time.perf_counter() - start

        step = "predict"
        X, y = _rows(task, task.split.test)
        start = time.perf_counter()
        predicted = model.score_samples(X) if y is None else model.predict(X)
        outcome.predict_seconds = time.perf_counter() - start
        if len(task.dataset.classes):
            truth = np.asarray(y)
            positive = task.dataset.positive
            outcome.confusion.update(zip(truth.tolist(), np.ravel(predicted).tolist()))
            outcome.calibration, outcome.curves = measure_confidence(model, X, truth, positive)
        elif mean_log_likelihood in task.scorers.values():
            outcome.divisions = divisions_of(model, task.dataset.X)
        if task.split.repeat == task.split.fold == 0:
            outcome.network = _network(model)
    except Exception as error:
        outcome.errors[step] = _describe(error)
        return task.key, outcome

    for metric, scorer in task.scorers.items():
        try:
            score = float(scorer(model, X, y))
            if not np.isfinite(score):
                raise ValueError(f"the score is {score}")
            outcome.scores[metric] = score
        except Exception as error:
            outcome.errors[metric] = _describe(error)
    return task.key, outcome


def _rows(task: Task, rows: Array) -> tuple[Any, Any]:
    X = _safe_indexing(task.dataset.X, rows)
    if hasattr(task.model, "__sklearn_tags__") and get_tags(task.model).input_tags.pairwise:
        X = _safe_indexing(X, task.split.train, axis=1)  # A precomputed kernel or distance.
    return X, None if task.dataset.y is None else _safe_indexing(task.dataset.y, rows)


def _network(model: Any) -> Any:
    network = getattr(innermost(model), "network_", None)
    return network if hasattr(network, "_repr_svg_") and hasattr(network, "edges") else None


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
