"""The default structure learner against other libraries, on rows from the reference networks."""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Memory

import peers
from common import parser, show, target, timed
from skbnswarm import BayesianNetwork, IBPSOStructureLearner, OSIStructureLearner, metrics
from skbnswarm.baselines import AStar, HillClimbing

NETWORKS = [
    *("asia", "sachs", "child", "insurance", "alarm", "hailfinder"),
    *("hepar2", "win95pts", "andes", "pigs", "link"),
]
PEERS = ["bnlearn hc", "bnlearn tabu", "pyAgrum tabu", "PyBNesian hc", "pgmpy hill climb"]
RESTARTS = "bnlearn restarts"
TIE = 1e-6  # nats: equivalent graphs may differ by rounding


class Sample(NamedTuple):
    rows: pd.DataFrame
    held_out: pd.DataFrame
    true_edges: list[tuple[str, str]]


def draw(data: Path, network: str, seed: int, shuffled: bool = False, n_rows: int = 5000) -> Sample:
    """Rows to learn from, and 5,000 more. Shuffling hides an order with causes first."""
    net = BayesianNetwork.from_bif(data / "networks" / f"{network}.bif")
    both = peers.plain(net.sample(n_rows + 5000, random_state=seed))
    rows = both[:n_rows].apply(lambda column: column.cat.remove_unused_categories())
    name = dict(zip(net.nodes, both))
    if shuffled:
        order = np.random.default_rng(seed).permutation(both.columns)
        rows, both = rows[order], both[order]
    return Sample(rows, both[n_rows:], [(name[parent], name[child]) for parent, child in net.edges])


def with_edges(edges: Any, rows: pd.DataFrame) -> HillClimbing:
    """Any tool's graph, with Laplace-smoothed tables."""
    return HillClimbing(required_edges=edges, max_iter=0, smoothing=1.0).fit(rows)


def judge(edges: Any, sample: Sample) -> dict[str, float]:
    return {
        "mdl": metrics.description_length(edges, sample.rows),
        "shd": metrics.structural_hamming_distance(edges, sample.true_edges),
        "held_out": with_edges(edges, sample.rows).score(sample.held_out),
    }


def measure(
    sample: Sample, seed: int, remembered: Any, too_slow: set[str]
) -> dict[str, dict[str, float]]:
    rows, results = sample.rows, {"true": judge(sample.true_edges, sample)}
    results["IBPSO"] = judge(
        IBPSOStructureLearner(families="table", random_state=seed).fit(rows).network_.edges, sample
    )
    if rows.shape[1] <= 223:
        overlapping = OSIStructureLearner(families="table", random_state=seed).fit(rows)
        results["OSI"] = judge(overlapping.network_.edges, sample)
    if rows.shape[1] <= 20:
        results["AStar"] = judge(AStar().fit(rows).network_.edges, sample)
    for peer in PEERS + [RESTARTS] * (rows.shape[1] <= 76):
        if peer in too_slow or (result := remembered(peer, rows)) is None:
            too_slow.add(peer)  # The networks still to come are no smaller.
        else:
            results[peer] = judge(result.edges, sample)
    return results


def against_peers(data: Path, networks: list[str], cache: str | None) -> None:
    remembered, found, sizes = Memory(cache, verbose=0).cache(peers.run), {}, {}
    too_slow: set[str] = set()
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
    mdl, mean_mdl = results["mdl"], means["mdl"]
    excess = mean_mdl.sub(mean_mdl["true"], axis=0).drop(columns="true")
    show("MDL less the true network's, in nats; blank where a peer ran out of time", excess, 0)
    show("Structural Hamming distance", means["shd"].drop(columns="true"), 0)
    show("Held-out log-likelihood of a row", means["held_out"], 3)

    gap = (mdl["IBPSO"] - mdl[PEERS].min(axis=1)).max()
    target("on every sample, MDL less the best peer's <= 0", gap, gap <= TIE)
    gap = (excess["IBPSO"] - excess[PEERS].min(axis=1))[large].max()
    target("past 20 nodes, mean MDL less the best peer's < 0", gap, gap < -TIE)
    ratio = (mdl["IBPSO"] / mdl["true"]).max()
    target("MDL over the true network's <= 1.0005", ratio, ratio <= 1.0005)
    gap = (excess["IBPSO"] - excess[RESTARTS]).max()
    target("mean MDL less that of 100 restarts <= 0", gap, gap <= TIE)
    if "AStar" in mdl:
        gap = (mdl["IBPSO"] - mdl["AStar"]).max()
        target("MDL less the exact optimum <= 0", gap, gap <= TIE)


def ten_seeds(data: Path) -> None:
    rows, _, true_edges = draw(data, "alarm", 0)
    fits = [
        IBPSOStructureLearner(families="table", random_state=seed).fit(rows) for seed in range(10)
    ]
    worst = max(metrics.description_length(fit.network_, rows) for fit in fits)
    ratio = worst / metrics.description_length(true_edges, rows)
    target("ALARM, worst of ten seeds, over the true network's <= 1.00004", ratio, ratio <= 1.00004)


def with_gaps(data: Path) -> None:
    """Both graphs get Laplace tables: ours from EM, bnlearn's from its completion."""
    rows, held_out, _ = draw(data, "alarm", 0)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)
    ours, seconds = timed(
        lambda: IBPSOStructureLearner(families="table", smoothing=1.0, random_state=0).fit(rows)
    )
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
    options.add_argument("--cache", help="folder that keeps the peers' graphs between runs")
    options.add_argument("--gaps", action="store_true", help="learn from rows with gaps instead")
    args = options.parse_args()
    ten_seeds(args.data)  # It also compiles, before anything is timed.
    if args.gaps:
        with_gaps(args.data)
    else:
        against_peers(args.data, args.networks, args.cache)
