"""How often each significance test finds a difference between two equally good models.

Each trial draws a new data set whose two halves of the columns are equally informative. One model
sees the first half and its twin the second, so by symmetry their expected accuracies are equal,
and every rejection is a false positive. Where the rows come in groups, each group has its own
offset and its own strength of signal in each half, so it favours one of the two models.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from common import show, target
from skbnswarm._evaluation.inputs import check_dataset
from skbnswarm._evaluation.significance import TESTS, choose_test
from skbnswarm._evaluation.splits import design_of, make_splits, make_splitter

ALPHA = 0.05
N_ROWS = 300
N_COLUMNS = 5
SHIFT = 0.6
LEARNERS = {"naive Bayes": GaussianNB(), "tree": DecisionTreeClassifier(random_state=0)}
GROUP_SIZES = {
    "no groups": None,
    "30 groups": [10] * 30,
    "8 unequal groups": [6, 9, 13, 20, 30, 45, 70, 107],
}
CVS = {"5×2": None, "5-fold": 5}


def draw(rng, sizes):
    """Two views of shape (N_ROWS, N_COLUMNS), the classes and the groups."""
    y = rng.integers(2, size=N_ROWS)
    noise = rng.normal(size=(2, N_ROWS, N_COLUMNS))
    if sizes is None:
        return noise + SHIFT * y[:, None], y, None
    groups = np.repeat(np.arange(len(sizes)), sizes)
    offsets = rng.normal(0, 0.3, size=(2, len(sizes), N_COLUMNS))
    shifts = rng.normal(SHIFT, 0.3, size=(2, len(sizes), 1))
    return noise + offsets[:, groups] + shifts[:, groups] * y[:, None], y, groups


def accuracies(learner, X, y, splits):
    predictions = [learner.fit(X[s.train], y[s.train]).predict(X[s.test]) for s in splits]
    return np.array([np.mean(guess == y[s.test]) for guess, s in zip(predictions, splits)])


def trial(sizes, seed):
    """Whether each test rejects, on one data set, with the splits and tests of `compare`."""
    views, y, groups = draw(np.random.default_rng(seed), sizes)
    dataset = check_dataset(views[0], y, groups)
    rejects = {}
    for label, cv in CVS.items():
        splits = make_splits(make_splitter(cv, dataset, seed), dataset)
        design = design_of(splits, groups)
        default = choose_test("auto", is_five_by_two=cv is None)
        for model, learner in LEARNERS.items():
            first, second = (accuracies(learner, X, y, splits) for X in views)
            for name, test in TESTS.items():
                if cv is None or not test.needs_five_by_two:
                    row = f"`{name}`, {label}" + " (default)" * (name == default)
                    rejects[row, model] = test.run(first - second, design, ALPHA).p_value < ALPHA
    return rejects


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    rates = {}
    for setting, sizes in GROUP_SIZES.items():
        with config_context(assume_finite=True, skip_parameter_validation=True):
            outcomes = pd.DataFrame([trial(sizes, seed) for seed in range(trials)])
        for (row, model), rate in outcomes.mean().items():
            rates.setdefault(f"{setting}, {model}", {})[row] = 100 * rate
    table = pd.DataFrame(rates).rename_axis("test, splits")
    show(f"Percent of false positives at level {ALPHA}, in {trials:,} trials", table, digits=1)
    worst = table.filter(like="default", axis=0).max(axis=None)
    target("the default's highest percentage <= 7", worst, worst <= 7)


if __name__ == "__main__":
    main()
