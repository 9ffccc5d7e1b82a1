"""OSI's three overlaps at equal evaluations: how fast they converge, and how well they predict."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

import rivals
import skbnswarm as bn
from accuracy import TUNING, osi
from common import classification_sets, parser, show
from skbnswarm._estimators.flights import osi_settings_of
from skbnswarm._search import iterating
from skbnswarm._search.osi_batches import OverlappingSwarms
from skbnswarm._search.overlap import OVERLAPS
from skbnswarm._search.working import EVALUATIONS
from structure import draw

NETWORKS = ["child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts"]
MOST_ROWS = 2000  # to train a classifier on
SHARES = np.linspace(0, 1, 41)  # of the budget, at which a curve is read
STEP = 8  # edges that are settled between two looks at the count


class MeteredSwarms(OverlappingSwarms):
    """They stop after so many evaluations per node, in the middle of an iteration if need be."""

    def __init__(self, problem: Any, model: Any) -> None:
        super().__init__(problem, osi_settings_of(model))
        self.budget = model.evaluations_per_node * len(problem.start)
        self.search = problem.progress
        self.search.limit(max_iter=self.budget, n_iter_no_change=None)
        self.progress = self  # for its batches

    def batches(self, n_items: int, job: str = "") -> Iterator[range]:
        step = 1 if job == "solve" else STEP
        for start in range(0, n_items, step):
            if self.search.n_evaluations + self.network.values[EVALUATIONS] >= self.budget:
                self.search.limit(max_iter=0)
                return
            yield range(start, min(start + step, n_items))


class DefaultClassifier(bn.OSIBayesClassifier):
    evaluations_per_node = 25

    def _swarm_maker(self, n_columns: int) -> Any:
        return partial(MeteredSwarms, model=self)


class PublishedClassifier(DefaultClassifier):
    evaluations_per_node = 300


class Learner(bn.OSIStructureLearner):
    """The swarms alone, from no edges."""

    evaluations_per_node = 1000

    def _search(self, problem: Any, nodes: Any) -> Any:
        return iterating.search(problem, MeteredSwarms(problem, self))[0]


def curve(model: Any, n_nodes: int) -> dict[Any, float]:
    """The gain over the start at each share of the budget, averaged over the model's searches."""
    budget = model.evaluations_per_node * n_nodes
    history = model.history_
    searches = [rows for _, rows in history.groupby((history["iteration"] == 0).cumsum())]
    gains = [
        np.interp(SHARES * budget, rows["n_evaluations"], rows["fitness"] - rows["fitness"].iloc[0])
        for rows in searches
    ]
    spent = np.mean([rows["n_evaluations"].iloc[-1] for rows in searches]) / n_nodes
    return {"evaluations per node": spent, **dict(zip(SHARES, np.mean(gains, axis=0)))}


def held_out(model: Any, X: pd.DataFrame, y: pd.Series) -> dict[str, float]:
    of_truth = (model.predict_proba(X) * (model.classes_ == y.to_numpy()[:, None])).sum(axis=1)
    loss = -np.log(np.maximum(of_truth, np.finfo(float).eps)).mean()
    return {"accuracy": model.score(X, y), "log_loss": loss}


def classifiers(make: Any, sets: dict[str, Any], n_folds: int) -> pd.DataFrame:
    rows = {}
    for name, (X, y) in sets.items():
        X = X.loc[:, X.nunique(dropna=False) > 1]
        splits = list(bn.FiveByTwoCV(random_state=0).split(X, y))[:n_folds]
        for fold, (train, test) in enumerate(splits):
            train = np.random.default_rng(fold).permutation(train)[:MOST_ROWS]
            for overlap in OVERLAPS:
                model = make(overlap=overlap, random_state=fold).fit(X.iloc[train], y.iloc[train])
                scores = held_out(model, X.iloc[test], y.iloc[test])
                rows[name, overlap, fold] = scores | curve(model, X.shape[1])
    return pd.DataFrame(rows).T.rename_axis(["set", "overlap", "fold"])


def learners(data: Path, n_seeds: int) -> pd.DataFrame:
    rows = {}
    for name in NETWORKS:
        for seed in range(n_seeds):
            sample = draw(data, name, seed, shuffled=True)
            for overlap in OVERLAPS:
                model = Learner(
                    overlap=overlap,
                    families="table",
                    local_search=False,
                    n_refinements=0,
                    random_state=seed,
                ).fit(sample.rows)
                errors = bn.metrics.structural_hamming_distance(model.network_, sample.true_edges)
                loss = -model.network_.log_likelihood(sample.held_out).mean()
                scores = {"log_loss": loss, "wrong edges": errors}
                rows[name, overlap, seed] = scores | curve(model, sample.rows.shape[1])
    return pd.DataFrame(rows).T.rename_axis(["set", "overlap", "fold"])


def at_the_defaults(sets: dict[str, Any]) -> pd.DataFrame:
    """With all the rows and splits of accuracy.py, and the classifier's own rule for stopping."""
    rows = {
        (name, overlap, fold): rivals.measure(osi(overlap=overlap), X, y, train, test, False)
        for name, (X, y) in sets.items()
        for fold, (train, test) in enumerate(bn.FiveByTwoCV(random_state=0).split(X, y))
        for overlap in OVERLAPS
    }
    return pd.DataFrame(rows).T.rename_axis(["set", "overlap", "fold"])


def summarise(title: str, results: pd.DataFrame) -> None:
    """The means, and a test of the sets' log-losses against those of the paper's overlap."""
    by_set = results.drop(columns=SHARES, errors="ignore").groupby(["set", "overlap"]).mean()
    table = by_set.groupby("overlap").mean().loc[list(OVERLAPS)]
    losses = by_set["log_loss"].unstack()
    for overlap in ("none", "neighbours"):
        excess = losses[overlap] - losses["endpoints"]
        table.loc[overlap, "sets with a lower loss"] = f"{(excess < 0).sum()} of {len(excess)}"
        table.loc[overlap, "Wilcoxon p"] = wilcoxon(excess).pvalue
    show(title, table, digits=4)


def draw_curves(title: str, results: pd.DataFrame, ax: Any) -> None:
    """Each set's gains count as shares of its best overlap's final gain."""
    gains = results[list(SHARES)].groupby(["set", "overlap"]).mean()
    gains = gains.div(gains[1.0].groupby("set").max(), axis=0, level="set")
    curves = 100 * gains.groupby("overlap").mean()
    for overlap, style in zip(OVERLAPS, ("--", "-", ":")):
        ax.plot(100 * SHARES, curves.loc[overlap], style, label=f'overlap="{overlap}"')
    ax.set(xlabel="evaluations, % of the budget", xlim=(0, 100), ylim=(0, 102))
    ax.set_title(title, fontsize="medium")
    ax.spines[["top", "right"]].set_visible(False)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--folds", type=int, default=4, help="splits, and samples of a network")
    images = Path(__file__).resolve().parents[1] / "docs" / "images"
    options.add_argument("--images", type=Path, default=images, help="where to draw")
    args = options.parse_args()
    sets = classification_sets(args.data, "paper", "uci")
    confirming = {name: table for name, table in sets.items() if name not in TUNING}
    default = partial(DefaultClassifier, tol=0.0)
    published = partial(PublishedClassifier.as_published, fitness="ll")
    figure, axes = plt.subplots(1, 3, figsize=(9, 3.4), sharey=True, layout="constrained")
    studies = {
        "The default classifier": classifiers(default, confirming, args.folds),
        "The published classifier": classifiers(published, confirming, args.folds),
        "The learner's swarms alone": learners(args.data, args.folds),
    }
    for ax, (title, results) in zip(axes, studies.items()):
        summarise(title, results)
        draw_curves(title, results, ax)
    axes[0].set_ylabel("gain in fitness, % of the best")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    figure.savefig(args.images / "overlap.png", dpi=100)
    summarise("The default classifier, left to stop by itself", at_the_defaults(confirming))
