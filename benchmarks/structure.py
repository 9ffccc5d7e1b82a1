"""The default structure learner against other libraries, on rows from the reference networks."""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Memory

import peers
from common import geometric_mean, parser, show, target, timed
from skbnswarm import BayesianNetwork, IBPSOStructureLearner, OSIStructureLearner, metrics
from skbnswarm._scoring.fitness import evaluate
from skbnswarm._search.bits import random_dag
from skbnswarm._search.regrow import make_memo
from skbnswarm._search.reorder import make_slider, reorder
from skbnswarm.baselines import AStar, HillClimbing

NETWORKS = [
    *("asia", "sachs", "child", "insurance", "alarm", "hailfinder"),
    *("hepar2", "win95pts", "andes", "pigs", "link"),
]
TIMED = ["bnlearn tabu", "PyBNesian hc"]
UNTIMED = ["bnlearn hc", "pyAgrum tabu", "pgmpy hill climb"]
RESTARTS, ALONE = "bnlearn restarts", "restarted local search"
TIE = 1e-6  # nats: equivalent graphs may differ by rounding


class Sample(NamedTuple):
    rows: pd.DataFrame
    held_out: pd.DataFrame
    true_edges: list[tuple[str, str]]


def draw(data: Path, network: str, seed: int) -> Sample:
    """5,000 rows to learn from, and 5,000 more."""
    net = BayesianNetwork.from_bif(data / "networks" / f"{network}.bif")
    both = peers.plain(net.sample(10_000, random_state=seed))
    rows = both[:5000].apply(lambda column: column.cat.remove_unused_categories())
    name = dict(zip(net.nodes, both))
    return Sample(rows, both[5000:], [(name[parent], name[child]) for parent, child in net.edges])


def with_edges(edges: Any, rows: pd.DataFrame) -> HillClimbing:
    """Any tool's graph, with Laplace-smoothed tables."""
    return HillClimbing(required_edges=edges, max_iter=0, smoothing=1.0).fit(rows)


def judge(edges: Any, sample: Sample) -> dict[str, float]:
    return {
        "mdl": metrics.description_length(edges, sample.rows),
        "shd": metrics.structural_hamming_distance(edges, sample.true_edges),
        "held_out": with_edges(edges, sample.rows).score(sample.held_out),
    }


class Restarts(IBPSOStructureLearner):
    """The swarm's own local search and caches, from fresh random graphs until time is up."""

    def _search(self, problem: Any, names: list[str]) -> np.ndarray:
        best, highest, progress = problem.start, -np.inf, problem.progress
        slider = make_slider(problem.rules, make_memo(len(names)), problem.make_walk())
        bits = np.zeros(len(problem.edges), dtype=bool)
        while progress.in_time() or not progress.history:
            graph = problem.start.copy()
            random_dag(graph, problem.edges, bits, problem.rules, slider.walk)
            reorder(slider, problem.fitness, graph, None, progress)
            if (score := evaluate(problem.fitness, graph, False)) > highest:
                best, highest = graph, score
            progress.record(highest)
        return best


def measure(
    sample: Sample, seed: int, remembered: Any, too_slow: set[str]
) -> dict[str, dict[str, float]]:
    rows, results = sample.rows, {"true": judge(sample.true_edges, sample)}
    ours, seconds = timed(lambda: IBPSOStructureLearner(random_state=seed).fit(rows))
    results["IBPSO"] = {**judge(ours.network_.edges, sample), "seconds": seconds}
    if rows.shape[1] <= 223:
        for name, learner in {
            ALONE: Restarts(max_time=seconds),
            "OSI": OSIStructureLearner(),
        }.items():
            fitted = learner.set_params(random_state=seed).fit(rows)
            results[name] = judge(fitted.network_.edges, sample)
    if rows.shape[1] <= 20:
        results["AStar"] = judge(AStar().fit(rows).network_.edges, sample)
    for peer in TIMED + UNTIMED + [RESTARTS] * (rows.shape[1] <= 76):
        run = peers.run if peer in TIMED else remembered
        if peer in too_slow or (result := run(peer, rows)) is None:
            too_slow.add(peer)  # The networks still to come are no smaller.
        else:
            results[peer] = {**judge(result.edges, sample), "seconds": result.seconds}
            reached = ours.history_.query(f"-fitness <= {results[peer]['mdl'] + TIE}")
            results[peer]["reached"] = min(reached["seconds"], default=np.inf)
    return results


def against_peers(data: Path, networks: list[str], cache: str | None) -> None:
    remembered, found, sizes = Memory(cache, verbose=0).cache(peers.run), {}, {}
    too_slow: set[str] = set()
    Restarts(max_time=1).fit(draw(data, "asia", 0).rows)  # Compiling must not use up its time.
    for network in networks:
        for seed in range(1 if network in ("pigs", "link") else 3):
            sample = draw(data, network, seed)
            sizes[network] = sample.rows.shape[1]
            for tool, values in measure(sample, seed, remembered, too_slow).items():
                found[network, seed, tool] = values
                print(network, seed, tool, values, file=sys.stderr)
    results = pd.DataFrame.from_dict(found, orient="index").unstack(sort=False)
    means = results.groupby(level=0, sort=False).mean().rename_axis("network")
    large = [name for name in networks if sizes[name] > 20]
    mdl, mean_mdl, seconds = results["mdl"], means["mdl"], means["seconds"]
    excess = mean_mdl.sub(mean_mdl["true"], axis=0).drop(columns="true")
    show("MDL less the true network's, in nats; blank where a peer ran out of time", excess, 0)
    show("Structural Hamming distance", means["shd"].drop(columns="true"), 0)
    show("Held-out log-likelihood of a row", means["held_out"], 3)
    reached = means["reached"][TIMED].add_prefix("IBPSO reaches ")
    show("Seconds", seconds[["IBPSO", *TIMED]].join(reached), 3)

    gap = (mdl["IBPSO"] - mdl[TIMED + UNTIMED].min(axis=1)).max()
    target("on every sample, MDL less the best peer's <= 0", gap, gap <= TIE)
    gap = (excess["IBPSO"] - excess[TIMED + UNTIMED].min(axis=1))[large].max()
    target("past 20 nodes, mean MDL less the best peer's < 0", gap, gap < -TIE)
    ratio = (mdl["IBPSO"] / mdl["true"]).max()
    target("MDL over the true network's <= 1.0005", ratio, ratio <= 1.0005)
    gap = (excess["IBPSO"] - excess[RESTARTS]).max()
    target("mean MDL less that of 100 restarts <= 0", gap, gap <= TIE)
    if "AStar" in mdl:
        gap = (mdl["IBPSO"] - mdl["AStar"]).max()
        target("MDL less the exact optimum <= 0", gap, gap <= TIE)
    for peer, most in zip(TIMED, (1 / 3, 1)):
        ratio = geometric_mean((means["reached"][peer] / seconds[peer])[large])
        target(f"time to reach {peer}'s score, over its time <= {most:.2f}", ratio, ratio <= most)
    ratio = (seconds["IBPSO"] / np.maximum(5 * seconds[TIMED[0]], 1)).max()
    target("whole fit, over 5 times tabu's or a second <= 1", ratio, ratio <= 1)


def ten_seeds(data: Path) -> None:
    rows, _, true_edges = draw(data, "alarm", 0)
    fits = [IBPSOStructureLearner(random_state=seed).fit(rows) for seed in range(10)]
    worst = max(metrics.description_length(fit.network_, rows) for fit in fits)
    ratio = worst / metrics.description_length(true_edges, rows)
    target("ALARM, worst of ten seeds, over the true network's <= 1.00004", ratio, ratio <= 1.00004)


def with_gaps(data: Path) -> None:
    """Both graphs get Laplace tables: ours from the known cells, bnlearn's from its completion."""
    rows, held_out, _ = draw(data, "alarm", 0)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)
    ours, seconds = timed(lambda: IBPSOStructureLearner(smoothing=1.0, random_state=0).fit(rows))
    if (theirs := peers.run("bnlearn structural.em", rows)) is None:
        raise SystemExit("structural.em ran out of time.")
    scores = ours.score(held_out), with_edges(theirs.edges, theirs.completed).score(held_out)
    means = np.array([[scores[0], seconds], [scores[1], theirs.seconds]])
    table = pd.DataFrame(means, ["IBPSO", "structural.em"], ["held-out log-likelihood", "seconds"])
    show("ALARM with a tenth of its cells blank", table)
    lead, ratio = means[0, 0] - means[1, 0], means[0, 1] / means[1, 1]
    target("held-out log-likelihood less structural.em's >= 0", lead, lead >= 0)
    target("time over structural.em's < 1", ratio, ratio < 1)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--networks", nargs="+", default=NETWORKS, choices=NETWORKS)
    options.add_argument("--cache", help="folder that keeps the untimed peers' graphs between runs")
    options.add_argument("--gaps", action="store_true", help="learn from rows with gaps instead")
    args = options.parse_args()
    ten_seeds(args.data)  # It also compiles, before anything is timed.
    if args.gaps:
        with_gaps(args.data)
    else:
        against_peers(args.data, args.networks, args.cache)
