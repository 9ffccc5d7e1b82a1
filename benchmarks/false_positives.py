"""How often each significance test finds a difference between two equally good models.

Each trial draws a new data set whose two halves of the columns are equally informative. One model
sees the first half and its twin the second, so by symmetry their expected accuracies are equal,
and every rejection is a false positive.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from common import show
from skbnswarm import FiveByTwoCV
from skbnswarm._evaluation.significance import TESTS

ALPHA = 0.05
N_ROWS, N_COLUMNS, SHIFT = 300, 5, 0.6
LEARNERS = {"naive Bayes": GaussianNB(), "decision tree": DecisionTreeClassifier(random_state=0)}


def trial(learner, seed):
    """Whether each test rejects, on one data set."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=N_ROWS)
    views = rng.normal(size=(2, N_ROWS, N_COLUMNS)) + SHIFT * y[:, None]
    splitters = {
        "5×2": FiveByTwoCV(random_state=seed),
        "10-fold": RepeatedStratifiedKFold(n_splits=10, n_repeats=1, random_state=seed),
    }
    rejects = {}
    for label, cv in splitters.items():
        splits = list(cv.split(views[0], y))
        first, second = (
            np.array([np.mean(learner.fit(X[a], y[a]).predict(X[b]) == y[b]) for a, b in splits])
            for X in views
        )
        test_per_train = sum(len(b) for _, b in splits) / sum(len(a) for a, _ in splits)
        for name, test in TESTS.items():
            if isinstance(cv, FiveByTwoCV) or not test.needs_five_by_two:
                result = test.run(first - second, test_per_train, ALPHA)
                rejects[f"`{name}`, {label}"] = result.p_value < ALPHA
    return rejects


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    rates = {
        name: pd.DataFrame([trial(learner, seed) for seed in range(trials)]).mean()
        for name, learner in LEARNERS.items()
    }
    title = f"False positives at level {ALPHA}, in {trials:,} trials"
    show(title, pd.DataFrame(rates).rename_axis("test, splits"))


if __name__ == "__main__":
    main()
