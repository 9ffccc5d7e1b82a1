"""Effects in 30 random studies whose truth is known, given the true graph.

Each has 3 to 10 confounders, a binary treatment, and a binary or continuous outcome. In a third,
a curve or an interaction acts on both. Errors are in standard deviations of the outcome.
"""

import os
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit

from common import parser, show, target
from skbnswarm import ParameterLearner, bootstrap_query

N_STUDIES = 30
N_ROWS = 2000
MOST_CELLS = 2**21  # The peers' tables get fewer bins, until the outcome's has at most so many.
BNLEARN = """
suppressMessages(library(bnlearn)); set.seed(0); folder <- commandArgs(TRUE)[1]
rows <- read.csv(file.path(folder, "rows.csv"), stringsAsFactors = TRUE)
graph <- empty.graph(names(rows))
arcs(graph) <- as.matrix(read.csv(file.path(folder, "edges.csv")))
fit <- bn.fit(graph, rows, method = if (is.factor(rows$y)) "bayes" else "mle-cg",
              replace.unidentifiable = TRUE)
under <- function(value) {
  y <- rbn(mutilated(fit, list(t = value)), 200000)$y
  mean(if (is.factor(y)) y == "s1" else y, na.rm = TRUE)
}
cat(under("s1") - under("s0"))
"""


class Study:
    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.is_binary = seed % 2 == 0
        self.twist = (None, None, "curve", None, None, "interaction")[(seed + seed // 6) % 6]
        n_confounders = rng.integers(3, 11)
        # 0 stands for a number. The first two are numbers, which the twists need.
        self.n_states = [0, 0, *rng.choice([0, 0, 2, 3, 4], n_confounders - 2)]
        self.names = [f"z{index}" for index in range(n_confounders)]
        self.shares = [rng.dirichlet(np.full(size or 1, 8.0)) for size in self.n_states]
        self.levels = [rng.normal(size=size) for size in self.n_states]
        self.follows = [
            i > 0 and not size and rng.random() < 0.4 for i, size in enumerate(self.n_states)
        ]
        signs = rng.choice([-1, 1], n_confounders)
        self.on_treatment, self.on_outcome = signs * rng.uniform(0.2, 0.6, (2, n_confounders))
        self.effect = rng.choice([-1, 1]) * rng.uniform(0.3, 0.9)
        chain = [(a, b) for a, b, tied in zip(self.names, self.names[1:], self.follows[1:]) if tied]
        self.edges = [*chain, *((z, node) for z in self.names for node in "ty"), ("t", "y")]

    def draw(self, n_rows: int, seed: Any) -> tuple[pd.DataFrame, float]:
        """Rows, and the true effect in them."""
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame()
        scores = []
        for name, size, shares, levels, follows in zip(
            self.names, self.n_states, self.shares, self.levels, self.follows
        ):
            if size:
                codes = rng.choice(size, n_rows, p=shares)
                rows[name] = [f"s{code}" for code in codes]
                scores.append(levels[codes])
            else:
                rows[name] = rng.normal(size=n_rows) + (0.5 * scores[-1] if follows else 0)
                scores.append(rows[name].to_numpy())
        twists = {"curve": scores[0] ** 2 - 1, "interaction": scores[0] * scores[1], None: 0}
        twist = 0.4 * twists[self.twist]
        treated = rng.random(n_rows) < expit(self.on_treatment @ scores + twist)
        untreated = self.on_outcome @ scores + twist - 0.5
        if self.is_binary:
            outcome = 1 * (rng.random(n_rows) < expit(untreated + self.effect * treated))
            effect = np.mean(expit(untreated + self.effect) - expit(untreated))
        else:
            outcome = untreated + self.effect * treated + rng.normal(size=n_rows)
            effect = self.effect
        return rows.assign(t=1 * treated, y=outcome), float(effect)

    def learner(self, bins: bool = False) -> ParameterLearner:
        only_the_outcome = None if self.is_binary else ["y"]
        return ParameterLearner(
            edges=self.edges, continuous_features=only_the_outcome if bins else "auto"
        )


def question(network: Any) -> float:
    return network.effect("t", "y", (0, 1))["difference"]


def regression(study: Study, rows: pd.DataFrame) -> float:
    """Additive logistic or linear regression, standardised over the rows."""
    X = sm.add_constant(pd.get_dummies(rows.drop(columns="y"), drop_first=True, dtype=float))
    family = sm.families.Binomial() if study.is_binary else sm.families.Gaussian()
    fit = sm.GLM(rows["y"], X, family).fit()
    return float(np.mean(fit.predict(X.assign(t=1)) - fit.predict(X.assign(t=0))))


def binned(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    sizes = [*study.n_states, 2, 2 * study.is_binary]
    n_bins = max(n for n in range(2, 6) if n == 2 or np.prod([s or n for s in sizes]) <= MOST_CELLS)
    numbers = rows.select_dtypes(float).apply(pd.qcut, q=n_bins, labels=False)
    coded = rows.assign(**numbers)
    return coded.assign(**("s" + coded.select_dtypes("number").astype(str)))


def pyagrum_effect(study: Study, rows: pd.DataFrame) -> float:
    import pyagrum

    states = binned(study, rows)
    learner = pyagrum.BNLearner(states)
    learner.useSmoothingPrior(1e-2)
    graph = pyagrum.DAG()
    for name in states:
        graph.addNodeWithId(learner.idFromName(name))
    for parent, child in study.edges:
        if child != "t":  # Without those edges, seeing the treatment is doing it.
            graph.addArc(learner.idFromName(parent), learner.idFromName(child))
    network = learner.learnParameters(graph)
    means = rows["y"].groupby(states["y"]).mean()[list(network["y"].labels())].to_numpy()
    first, second = (
        pyagrum.getPosterior(network, target="y", evs={"t": state}).toarray() @ means
        for state in ("s0", "s1")
    )
    return float(second - first)


def bnlearn_effect(study: Study, rows: pd.DataFrame) -> float:
    """Its continuous outcome has continuous parents. A discrete one cannot."""
    rows = binned(study, rows) if study.is_binary else rows.assign(t="s" + rows["t"].astype(str))
    edges = pd.DataFrame([edge for edge in study.edges if edge[1] != "t"], columns=["from", "to"])
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(Path(folder, "rows.csv"), index=False)
        edges.to_csv(Path(folder, "edges.csv"), index=False)
        Path(folder, "effect.R").write_text(BNLEARN)
        command = [os.environ.get("SKBNSWARM_RSCRIPT", "Rscript"), Path(folder, "effect.R"), folder]
        return float(subprocess.run(command, capture_output=True, check=True).stdout)


METHODS = {
    "continuous nodes": lambda study, rows: question(study.learner().fit(rows).network_),
    "bins": lambda study, rows: question(study.learner(bins=True).fit(rows).network_),
    "regression": regression,
}
PEERS = {"pyAgrum": pyagrum_effect, "bnlearn": bnlearn_effect}


def errors(n_samples: int) -> None:
    """The peers, which are slow and far off, get only each study's first sample."""
    found = []
    for seed in range(N_STUDIES):
        study = Study(seed)
        population, truth = study.draw(400_000, seed)
        for sample in range(n_samples):
            rows = study.draw(N_ROWS, [seed, sample, 1])[0]
            row = {"studies": "with a twist" if study.twist else "additive"}
            for name, method in (METHODS if sample else METHODS | PEERS).items():
                row[name] = abs(method(study, rows) - truth) / population["y"].std()
            found.append(row)
    table = pd.DataFrame(found)
    means = table.groupby("studies").mean()
    means.loc["all"] = table.drop(columns="studies").mean()
    show("Mean absolute error of the effect, in standard deviations of the outcome", means)
    ratios = means["continuous nodes"] / means["regression"]
    target("our error over regression's <= 1.2", ratios["all"], ratios["all"] <= 1.2)
    target("the same with a twist < 1", ratios["with a twist"], ratios["with a twist"] < 1)


def coverage(n_samples: int, n_resamples: int) -> None:
    covered = []
    for seed in range(N_STUDIES):
        study = Study(seed)
        truth = study.draw(400_000, seed)[1]
        for sample in range(n_samples):
            rows = study.draw(N_ROWS, [seed, sample, 1])[0]
            interval = bootstrap_query(
                study.learner(), rows, question, n_resamples=n_resamples, random_state=sample
            )
            covered.append(interval["lower"].item() <= truth <= interval["upper"].item())
    share = float(np.mean(covered))
    target(f"of {len(covered)} 95% intervals, 90 to 98% cover", share, 0.9 <= share <= 0.98)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", choices=["errors", "coverage"])
    options.add_argument("--samples", type=int, default=4, help="of each study")
    options.add_argument("--resamples", type=int, default=100)
    args = options.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    if args.only != "coverage":
        errors(args.samples)
    if args.only != "errors":
        coverage(args.samples, args.resamples)
