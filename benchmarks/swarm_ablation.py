"""What the particles add to the default learner, at equal processor time."""

import sys
import time
import warnings
from argparse import Namespace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from common import parser, show, target
from families import halves
from skbnswarm import IBPSOStructureLearner, ParameterLearner, metrics
from structure import draw

SECONDS = {"win95pts": 0.5, "andes": 2, "link": 10}  # after the start
SURVEY_SECONDS = 0.05
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "no particles": {"n_particles": 0, "n_newcomers": 14},
    "pulls at zero": {"cognitive": 0.0, "social": 0.0},
}


class Timed(IBPSOStructureLearner):
    """It has so much processor time after its start, and takes a swarm with no particles."""

    seconds = 0.0

    def _checked_parameters(self) -> list[str]:
        return []

    def _search(self, problem: Any, nodes: Any) -> np.ndarray:
        began = cache(time.thread_time)  # It is first asked when the start is ready.
        problem.progress.running = lambda: began() + self.seconds > time.thread_time()
        return super()._search(problem, nodes)


def run(rows: pd.DataFrame, seconds: float, seed: int, changes: dict[str, Any]) -> list[float]:
    """The description length of the start, and of the result."""
    IBPSOStructureLearner().fit(rows.iloc[:200, :5])  # It loads the kernels.
    learner = Timed(families="table", random_state=seed, **changes)
    learner.seconds = seconds
    learner.fit(rows)
    return (-learner.history_["fitness"].iloc[[0, -1]]).tolist()


def on_networks(args: Namespace) -> None:
    table = {}
    for network in args.networks:
        found = []
        for sample in (draw(args.data, network, seed, shuffled=True) for seed in (0, 1)):
            shared = {}
            if network == "link":  # Its start is slow, so the seeds share one.
                start = IBPSOStructureLearner(families="table", max_iter=0, random_state=0).fit(
                    sample.rows
                )
                shared = {"initial_edges": start.network_.edges}
            runs = Parallel(args.jobs)(
                delayed(run)(sample.rows, SECONDS[network], seed, VARIANTS[variant] | shared)
                for variant in args.variants
                for seed in range(5)
            )
            true = metrics.description_length(sample.true_edges, sample.rows)
            found.append(np.reshape(runs, (-1, 5, 2)) - true)
            print(network, found[-1][..., 1].round(), file=sys.stderr, flush=True)
        starts, results = np.moveaxis(found, -1, 0)  # samples by variants by seeds
        noise = results.std(axis=2, ddof=1).mean()
        means = dict(zip(args.variants, results.mean(axis=(0, 2))))
        table[network] = {"the start alone": starts.mean(), **means, "seeds' deviation": noise}
        lead = means["no particles"] - means["default"]
        target(f"{network}: the swarm's lead > the seeds' {noise:.0f}", lead, lead > noise)
    show("MDL less the true network's, 2 samples × 5 seeds", pd.DataFrame(table), 0)


def on_surveys(data: Path) -> None:
    """At the default families, where a climb over the forms goes on from the swarm's tables."""
    table = {}
    for path in sorted(data.glob("surveys/*.csv*")):
        train, test = halves(path)
        alone = ParameterLearner().fit(train).score(test)
        gains = {}
        for variant, changes in {"the start alone": {}, **VARIANTS}.items():
            for seed in range(10):
                learner = Timed(random_state=seed, **changes)
                learner.seconds = SURVEY_SECONDS * (variant in VARIANTS)
                gains.setdefault(variant, []).append(learner.fit(train).score(test) - alone)
        results = pd.DataFrame(gains)
        noise = results[list(VARIANTS)].std().mean()
        means = results.mean()
        name = path.name.partition(".")[0]
        table[name] = {**means, "seeds' deviation": noise}
        lead = means["default"] - means["no particles"]
        target(f"{name}: the swarm's lead > the seeds' {noise:.4f}", lead, lead > noise)
    show("Gain in held-out log-likelihood over no edges, 10 seeds", pd.DataFrame(table), 4)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--networks", nargs="+", default=list(SECONDS), choices=list(SECONDS))
    options.add_argument("--variants", nargs="+", default=list(VARIANTS), choices=list(VARIANTS))
    options.add_argument("--jobs", type=int, default=1)
    options.add_argument("--surveys", action="store_true", help="the surveys instead")
    args = options.parse_args()
    if args.surveys:
        warnings.simplefilter("ignore", UserWarning)
        on_surveys(args.data)
    else:
        on_networks(args)
