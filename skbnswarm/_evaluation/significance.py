"""Tests of the difference between models: over the folds of one data set, and across sets.

A test over folds takes ``differences``, of shape (n_splits,): one model's scores minus another's,
in the order of the splits.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from .._jit import Array

# Scores that are equal on paper, such as 0.9 - 0.8 and 0.8 - 0.7, differ in their last bits.
DIGITS = 12
N_REPEATS = 5


class Design(NamedTuple):
    """What a test must know about the splits."""

    test_per_train: float  # The number of test rows for each training row.
    degrees: float = N_REPEATS  # The degrees of freedom of the variance in a 5×2 test.


class Result(NamedTuple):
    """A two-sided test, and the differences that it would not reject."""

    statistic: float = np.nan
    p_value: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan


def degrees_of_freedom(contrasts: Array) -> float:
    """How many independent estimates of the variance five halvings of some groups are worth.

    The 5×2 tests assume five. But a few groups, or a few large ones among many, are divided much
    alike every time. Satterthwaite's formula can count the independent repeats, or the equal groups
    that the unequal ones are worth. In simulations the first count makes the tests too strict and
    the second too lenient, so this is their geometric mean.

    ``contrasts`` has shape (5, n_groups): a group's share of one half of a repeat, minus its share
    of the other half.
    """
    covariance = contrasts @ contrasts.T
    by_repeats = np.trace(covariance) ** 2 / (covariance**2).sum()
    variances = (contrasts**2).sum(axis=0)
    by_groups = min(variances.sum() ** 2 / (variances**2).sum(), len(variances) - 1, N_REPEATS)
    return float(np.sqrt(by_repeats * by_groups))


def paired_t(differences: Array, design: Design, alpha: float) -> Result:
    """Student's paired t, which takes the folds for independent."""
    return corrected_t(differences, Design(test_per_train=0.0), alpha)


def corrected_t(differences: Array, design: Design, alpha: float) -> Result:
    """Nadeau and Bengio's t, whose variance allows for training sets that overlap."""
    n_splits = len(differences)
    if n_splits < 2:
        return Result()
    variance = differences.var(ddof=1) * (1 / n_splits + design.test_per_train)
    return _student(differences.mean(), np.sqrt(variance), n_splits - 1, alpha)


def five_by_two_t(differences: Array, design: Design, alpha: float) -> Result:
    """Dietterich's 5×2cv t: the first fold's difference over the spread within repeats."""
    if len(differences) != 2 * N_REPEATS:
        return Result()
    standard_error = np.sqrt(_variance_within_repeats(differences))
    return _student(differences[0], standard_error, design.degrees, alpha)


def five_by_two_f(differences: Array, design: Design, alpha: float) -> Result:
    """Alpaydin's combined 5×2cv F, which puts all ten differences in the numerator."""
    if len(differences) != 2 * N_REPEATS:
        return Result()
    distribution = stats.f(2 * design.degrees, design.degrees)
    variance = _variance_within_repeats(differences)
    statistic = _ratio(np.sqrt(np.mean(differences**2)), np.sqrt(variance)) ** 2
    # Shifting every difference by d makes the numerator their variance + (their mean - d)².
    squared_margin = round(distribution.isf(alpha) * variance - differences.var(), 2 * DIGITS)
    margin = np.sqrt(squared_margin) if squared_margin >= 0 else np.nan
    mean = differences.mean()
    return Result(statistic, distribution.sf(statistic), mean - margin, mean + margin)


class Test(NamedTuple):
    """One choice for `compare`'s ``test``."""

    title: str
    run: Callable[[Array, Design, float], Result]
    needs_five_by_two: bool


TESTS = {
    "paired_t": Test("paired t-test", paired_t, False),
    "corrected_t": Test("Nadeau-Bengio corrected t-test", corrected_t, False),
    "5x2cv_t": Test("Dietterich's 5x2cv t-test", five_by_two_t, True),
    "5x2cv_f": Test("Alpaydin's combined 5x2cv F-test", five_by_two_f, True),
}


def choose_test(test: str, is_five_by_two: bool) -> str:
    """The key in `TESTS` for `compare`'s ``test``, if the splits allow it."""
    if test == "auto":
        return "5x2cv_f" if is_five_by_two else "corrected_t"
    if test not in TESTS:
        raise ValueError(f"test must be one of {['auto', *TESTS]}, not {test!r}.")
    if TESTS[test].needs_five_by_two and not is_five_by_two:
        raise ValueError(
            f"The test {test!r} holds only for FiveByTwoCV. With other splits use 'corrected_t'."
        )
    return test


def holm(p_values: Array) -> Array:
    """Holm's step-down adjustment. A test that could not be made (NaN) does not count."""
    n_tests = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values, kind="stable")[:n_tests]
    adjusted = np.array(p_values, dtype=float)
    steps = adjusted[order] * np.arange(n_tests, 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(steps), 1.0)
    return adjusted


def wilcoxon(differences: Array) -> Result:
    """The exact signed-rank test on one difference per data set.

    Zeros are dropped, and equal sizes share their mean rank. SciPy's own choice between this and
    an approximation depends on its version.
    """
    differences = differences.round(DIGITS)
    differences = differences[differences != 0]
    ranks = (2 * stats.rankdata(np.abs(differences))).astype(int)  # Doubled, so that all are whole.
    smaller_sum = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    # The probability of each sum of ranks up to that one, if the signs are random.
    probabilities = np.zeros(smaller_sum + 1)
    probabilities[0] = 1.0
    for rank in ranks:
        probabilities[rank:] += probabilities[:-rank].copy()
        probabilities /= 2
    return Result(smaller_sum / 2, min(2 * probabilities.sum(), 1.0))


def friedman(means: Array) -> Result:
    """Friedman's test on mean scores of shape (n_datasets, n_models), for three or more models."""
    if not np.ptp(means, axis=1).any():
        return Result(0.0, 1.0)
    return Result(*stats.friedmanchisquare(*means.T))


def _student(estimate: float, standard_error: float, degrees: float, alpha: float) -> Result:
    statistic = _ratio(estimate, standard_error)
    p_value = 2 * stats.t.sf(abs(statistic), degrees)
    margin = stats.t.isf(alpha / 2, degrees) * standard_error
    return Result(statistic, p_value, estimate - margin, estimate + margin)


def _variance_within_repeats(differences: Array) -> float:
    return differences.reshape(N_REPEATS, 2).var(axis=1, ddof=1).mean()


def _ratio(estimate: float, standard_error: float) -> float:
    """With no spread, no difference is no evidence and any difference is certain."""
    if round(standard_error, DIGITS) > 0:
        return estimate / standard_error
    return np.copysign(np.inf, estimate) if round(estimate, DIGITS) else 0.0
