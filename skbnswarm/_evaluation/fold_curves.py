"""What one fold shows of a classifier's confidence: calibration, ROC and precision-recall."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import auc, average_precision_score, precision_recall_curve, roc_curve

from .._jit import Array

N_CONFIDENCE_BINS = 10
GRID = np.arange(201) / 200  # Every fold's curves are read here, so that they can be averaged.


@dataclass(frozen=True)
class Curves:
    """How well one fold's scores rank the positive class first."""

    true_positive_rates: Array  # At each false positive rate of the grid.
    precisions: Array  # At each recall of the grid.
    roc_auc: float
    average_precision: float


def measure_confidence(
    model: Any, X: Any, y: Array, positive: Any
) -> tuple[Array | None, Curves | None]:
    """The calibration and the curves, each where the model and the data set allow it."""
    if not hasattr(model, "classes_"):
        return None, None
    classes = np.asarray(model.classes_)
    if hasattr(model, "predict_proba"):
        probabilities = np.nan_to_num(np.asarray(model.predict_proba(X), dtype=float))
        if positive is None:
            hits = classes[probabilities.argmax(axis=1)] == y
            return _calibration(probabilities.max(axis=1), hits), None
        scores = probabilities[:, classes == positive].sum(axis=1)  # 0 if training lacked it.
        return _calibration(scores, y == positive), _curves(scores, y == positive)
    if positive is not None and hasattr(model, "decision_function"):
        margins = np.nan_to_num(np.asarray(model.decision_function(X), dtype=float))
        if margins.shape == y.shape:
            return None, _curves(margins if classes[-1] == positive else -margins, y == positive)
    return None, None


def _calibration(probabilities: Array, hits: Array) -> Array:
    """Per bin of probability: the rows, their summed probability, and how many came true."""
    bins = np.clip(probabilities * N_CONFIDENCE_BINS, 0, N_CONFIDENCE_BINS - 1).astype(int)
    return np.array([np.bincount(bins, w, N_CONFIDENCE_BINS) for w in (None, probabilities, hits)])


def _curves(scores: Array, hits: Array) -> Curves | None:
    if hits.all() or not hits.any():
        return None
    false_rates, true_rates, _ = roc_curve(hits, scores)
    # Both come in falling order of recall, and end with a point that no threshold gives.
    precisions, recalls = (values[-2::-1] for values in precision_recall_curve(hits, scores)[:2])
    return Curves(
        np.interp(GRID, false_rates, true_rates),
        precisions[np.searchsorted(recalls, GRID)],
        float(auc(false_rates, true_rates)),
        float(average_precision_score(hits, scores)),
    )
