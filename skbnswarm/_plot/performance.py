"""How well predictions do on labelled rows: the numbers of a model's page and of `score`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest
from sklearn import metrics

from .._jit import Array
from .._terms.effects import NORMAL_95

_THRESHOLDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99)
_N_GROUPS = 10
_N_ROC_POINTS = 200


class Group(NamedTuple):
    """About a tenth of the rows, which have similar predictions."""

    n_rows: int
    predicted: float  # the mean
    observed: float
    lower: float  # of a 95% interval for the observed mean
    upper: float


class Threshold(NamedTuple):
    """What comes of flagging the rows that have at least this probability."""

    probability: float
    flagged: float  # of all rows
    recall: float
    precision: float
    false_alarms: float  # of the rows of other classes


@dataclass(frozen=True)
class ClassResult:
    """One class against all the others."""

    name: str
    n_rows: int
    share: float
    mean_probability: float
    auc: float
    auc_margin: float  # half of a 95% interval
    average_precision: float
    roc: list[tuple[float, float]]
    calibration: list[Group]
    thresholds: list[Threshold]


@dataclass(frozen=True)
class ClassifierResult:
    n_rows: int
    accuracy: float
    log_loss: float
    # Of a guess that knows only the classes' shares of these rows.
    guess_accuracy: float
    guess_log_loss: float
    classes: list[ClassResult]
    untested: list[str]  # Classes that have none of these rows, or all of them.


@dataclass(frozen=True)
class RegressorResult:
    n_rows: int
    rmse: float
    mae: float
    bias: float  # the mean prediction minus the mean truth
    r2: float
    # Of always guessing the mean of these rows, and their median.
    guess_rmse: float
    guess_mae: float
    calibration: list[Group]
    coverage: list[tuple[float, float, float]]  # a level, the share covered, and the median width


def measure_classifier(logs: Array, labels: Array, names: Mapping[int, str]) -> ClassifierResult:
    """``logs`` is (n_rows, n_classes). ``names`` has the classes to measure, by position."""
    shares = np.bincount(labels, minlength=logs.shape[1]) / len(labels)
    tested = [place for place in names if 0 < shares[place] < 1]
    return ClassifierResult(
        n_rows=len(labels),
        accuracy=np.mean(logs.argmax(axis=1) == labels),
        log_loss=-logs[np.arange(len(labels)), labels].mean(),
        guess_accuracy=shares.max(),
        guess_log_loss=abs(np.log(shares[labels]).mean()),
        classes=[_class_result(names[c], np.exp(logs[:, c]), labels == c) for c in tested],
        untested=[name for place, name in names.items() if place not in tested],
    )


def measure_regressor(
    predicted: Array, y: Array, intervals: Mapping[float, Array]
) -> RegressorResult:
    """``intervals`` are by level, each of shape (n_rows, 2)."""
    errors = predicted - y
    calibration = []
    for rows in _groups(predicted):
        mean = y[rows].mean()
        margin = NORMAL_95 * y[rows].std() / math.sqrt(max(len(rows) - 1, 1))
        group = Group(len(rows), predicted[rows].mean(), mean, mean - margin, mean + margin)
        calibration.append(group)
    coverage = []
    for level, ends in intervals.items():
        lower, upper = ends.T
        coverage.append((level, np.mean((lower <= y) & (y <= upper)), np.median(upper - lower)))
    return RegressorResult(
        n_rows=len(y),
        rmse=np.sqrt(np.mean(errors**2)),
        mae=np.abs(errors).mean(),
        bias=errors.mean(),
        r2=metrics.r2_score(y, predicted) if len(y) > 1 else np.nan,
        guess_rmse=y.std(),
        guess_mae=np.abs(y - np.median(y)).mean(),
        calibration=calibration,
        coverage=coverage,
    )


def _class_result(name: str, probabilities: Array, is_class: Array) -> ClassResult:
    false_rates, true_rates, _ = metrics.roc_curve(is_class, probabilities)
    shown = np.unique(np.linspace(0, len(false_rates) - 1, _N_ROC_POINTS).astype(int))
    auc = metrics.auc(false_rates, true_rates)
    calibration = []
    for rows in _groups(probabilities):
        share = is_class[rows].mean()
        interval = binomtest(is_class[rows].sum(), len(rows)).proportion_ci(method="wilson")
        calibration.append(Group(len(rows), probabilities[rows].mean(), share, *interval))
    return ClassResult(
        name=name,
        n_rows=is_class.sum(),
        share=is_class.mean(),
        mean_probability=probabilities.mean(),
        auc=auc,
        auc_margin=NORMAL_95 * _auc_error(auc, int(is_class.sum()), int((~is_class).sum())),
        average_precision=metrics.average_precision_score(is_class, probabilities),
        roc=list(zip(false_rates[shown], true_rates[shown])),
        calibration=calibration,
        thresholds=_thresholds(probabilities, is_class),
    )


def _groups(predicted: Array) -> list[Array]:
    """The rows in each tenth, from the lowest predictions up. Equal predictions stay together."""
    cuts = np.quantile(predicted, np.arange(1, _N_GROUPS) / _N_GROUPS)
    groups = np.searchsorted(cuts, predicted)
    return [np.flatnonzero(groups == group) for group in np.unique(groups)]


def _thresholds(probabilities: Array, is_class: Array) -> list[Threshold]:
    """Round thresholds, but for those that flag no row, or are too low for a class this common."""
    table = []
    for threshold in _THRESHOLDS:
        flagged = probabilities >= threshold
        if flagged.any() and threshold >= is_class.mean() / 10:
            rates = flagged[is_class].mean(), is_class[flagged].mean(), flagged[~is_class].mean()
            table.append(Threshold(threshold, flagged.mean(), *rates))
    return table


def _auc_error(auc: float, n_positive: int, n_negative: int) -> float:
    """Hanley and McNeil's standard error."""
    among_positives = (n_positive - 1) * (auc / (2 - auc) - auc**2)
    among_negatives = (n_negative - 1) * (2 * auc**2 / (1 + auc) - auc**2)
    variance = (auc * (1 - auc) + among_positives + among_negatives) / (n_positive * n_negative)
    return math.sqrt(max(variance, 0))
