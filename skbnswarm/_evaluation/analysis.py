"""From the outcomes of the folds to the frames of a report."""

from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from . import significance
from .folds import Outcome
from .significance import DIGITS, N_REPEATS, TESTS, Design, Result
from .splits import FoldKey

_FOLD = ["dataset", "model", "repeat", "fold"]
_PAIR = ["model_a", "model_b", "difference", "statistic", "p_value"]
_INTERVAL = ["ci_low", "ci_high"]


@dataclass(frozen=True)
class DatasetFacts:
    """What a report says about a data set, whose rows it does not keep."""

    description: str
    classes: list[Any]
    splitter: str
    n_splits: int
    test_per_train: float
    untrained: dict[Any, int]  # For each class that some training set lacks, how many do.
    untested: dict[Any, int]  # The same for the test sets.
    positive: Any = None  # One of two classes.
    degrees: float = N_REPEATS  # As in `Design`.
    is_regression: bool = False


@dataclass(frozen=True)
class Experiment:
    """What was asked for."""

    datasets: dict[str, DatasetFacts]
    models: dict[str, str]  # Each model's repr.
    metrics: list[str]
    test: str  # The key in `TESTS` of the test that decides the verdict.
    alpha: float
    correction: str | None
    seed: int
    versions: dict[str, str]
    adds_paired_t: bool = False  # Whether the paired t-test stands beside that test.


class Analysis:
    """The numbers of a comparison."""

    def __init__(self, experiment: Experiment, outcomes: dict[FoldKey, Outcome]) -> None:
        self.experiment = experiment
        self.outcomes = outcomes
        folds = outcomes.items()
        self.scores = pd.DataFrame(
            [(*key, m, o.scores.get(m, np.nan)) for key, o in folds for m in experiment.metrics],
            columns=[*_FOLD, "metric", "value"],
        )
        self.times = pd.DataFrame(
            [(*key, o.fit_seconds, o.predict_seconds) for key, o in folds],
            columns=[*_FOLD, "fit_seconds", "predict_seconds"],
        )
        self.errors = pd.DataFrame(
            [(*key, *error) for key, o in folds for error in o.errors.items()],
            columns=[*_FOLD, "step", "error"],
        )

        self.summary, self.p_values = self._within_datasets(experiment.test)
        if experiment.adds_paired_t:
            summary, p_values = self._within_datasets("paired_t")
            self.summary["tied_by_paired_t"] = summary["tied_for_best"]
            self.p_values["paired_t_p_value"] = p_values["p_value"]
        self.ranks, self.wilcoxon, self.friedman = self._across_datasets()

    def fold_scores(self, dataset: str, metric: str) -> pd.DataFrame:
        """Folds by models, with NaN where a model failed."""
        scores = self.scores
        rows = scores[(scores["dataset"] == dataset) & (scores["metric"] == metric)]
        wide = rows.pivot(index=["repeat", "fold"], columns="model", values="value")
        return wide[list(self.experiment.models)]

    def comparable(self, dataset: str, metric: str) -> pd.DataFrame:
        """The folds that any model finished, by the models that finished them all.

        A mean that leaves out a model's failed folds may leave out the hard ones, so it cannot win.
        """
        wide = self.fold_scores(dataset, metric).dropna(how="all")
        return wide.dropna(axis=1) if len(wide) else pd.DataFrame()

    def best(self, dataset: str, metric: str) -> str | None:
        """The model with the top mean: the first of equals, or None if none finished."""
        means = self.comparable(dataset, metric).mean().round(DIGITS)
        return means.idxmax() if len(means) else None

    def _within_datasets(self, test: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The frames ``summary`` and ``p_values``, as this test decides them."""
        summary = []
        p_values = []
        for dataset, metric in product(self.experiment.datasets, self.experiment.metrics):
            pairs = self._test_pairs(dataset, metric, test)
            tied = self._tied_for_best(dataset, metric, pairs)
            p_values += [(dataset, metric, *pair) for pair in pairs.itertuples(index=False)]
            summary += [
                (dataset, metric, model, scores.mean(), scores.std(), model in tied)
                for model, scores in self.fold_scores(dataset, metric).items()
            ]
        keys = ["dataset", "metric"]
        return (
            pd.DataFrame(summary, columns=[*keys, "model", "mean", "std", "tied_for_best"]),
            pd.DataFrame(p_values, columns=[*keys, *_PAIR, *_INTERVAL]),
        )

    def _test_pairs(self, dataset: str, metric: str, test: str) -> pd.DataFrame:
        facts = self.experiment.datasets[dataset]
        design = Design(facts.test_per_train, facts.degrees)
        scores = self.comparable(dataset, metric)
        pairs = []
        for a, b in combinations(self.experiment.models, 2):
            if a in scores and b in scores:
                differences = (scores[a] - scores[b]).to_numpy()
                result = TESTS[test].run(differences, design, self.experiment.alpha)
                pairs.append((a, b, differences.mean(), *result))
            else:
                pairs.append((a, b, np.nan, *Result()))
        return self._corrected(pd.DataFrame(pairs, columns=[*_PAIR, *_INTERVAL]))

    def _corrected(self, pairs: pd.DataFrame) -> pd.DataFrame:
        if self.experiment.correction is None:
            return pairs
        return pairs.assign(p_value=significance.holm(pairs["p_value"].to_numpy(dtype=float)))

    def _tied_for_best(self, dataset: str, metric: str, pairs: pd.DataFrame) -> set[str]:
        best = self.best(dataset, metric)
        beaten = {
            b if a == best else a
            for a, b, difference, _, p_value, *_ in pairs.itertuples(index=False)
            if best in (a, b) and p_value < self.experiment.alpha and round(difference, DIGITS)
        }
        return set(self.comparable(dataset, metric).columns) - beaten

    def _across_datasets(self) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """The frames ``ranks``, ``wilcoxon`` and ``friedman``."""
        ranks = []
        wilcoxon = []
        friedman = []
        for metric in self.experiment.metrics:
            means = pd.DataFrame(
                [self.comparable(dataset, metric).mean() for dataset in self.experiment.datasets],
                columns=list(self.experiment.models),
            )
            means = means.dropna(axis=1, how="all").dropna().astype(float)
            if min(means.shape) < 2:
                continue
            mean_ranks = means.round(DIGITS).rank(axis=1, ascending=False).mean()
            ranks += [(metric, model, rank, len(means)) for model, rank in mean_ranks.items()]
            pairs = []
            for a, b in combinations(means.columns, 2):
                differences = (means[a] - means[b]).to_numpy()
                result = significance.wilcoxon(differences)
                pairs.append((a, b, differences.mean(), result.statistic, result.p_value))
            corrected = self._corrected(pd.DataFrame(pairs, columns=_PAIR))
            wilcoxon += [(metric, *pair) for pair in corrected.itertuples(index=False)]
            if means.shape[1] > 2:
                result = significance.friedman(means.round(DIGITS).to_numpy())
                friedman.append((metric, result.statistic, result.p_value))
        return (
            pd.DataFrame(ranks, columns=["metric", "model", "mean_rank", "n_datasets"]),
            pd.DataFrame(wilcoxon, columns=["metric", *_PAIR]),
            pd.DataFrame(friedman, columns=["metric", "statistic", "p_value"]),
        )
