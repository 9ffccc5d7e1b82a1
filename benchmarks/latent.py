"""Learning from rows with gaps, and with latent nodes, against pyAgrum and the true networks.

Times are processor seconds on one core. Log-likelihoods are in nats per row.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import pyagrum

import common
from skbnswarm import BayesianNetwork, IBPSOStructureLearner, ParameterLearner
from skbnswarm._network.network import coded_of
from skbnswarm.metrics import structural_hamming_distance

HIDDEN = {
    "alarm": ["LVEDVOLUME", "VENTLUNG", "HR"],
    "insurance": ["RiskAversion", "Accident", "CarValue"],
    "child": ["Disease", "LungParench"],
}
N_HELD_OUT = 10_000
PYAGRUM_EPSILON = 1e-5  # It stops when the log-likelihood gains less than this share.


def spent(call: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return call(*arguments), time.process_time() - start


def blanked(rows: pd.DataFrame, share: float, seed: int = 0) -> pd.DataFrame:
    return rows.mask(np.random.default_rng(seed).random(rows.shape) < share)


def pyagrum_fit(
    graph: Any, rows: pd.DataFrame, prior: float, limit: float = 0
) -> tuple[Any, float]:
    """pyAgrum's tables and time. EM starts from the graph's tables, or counts where they are 0."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        rows.reindex(columns=sorted(graph.names())).to_csv(path, index=False, na_rep="?")
        learner = pyagrum.BNLearner(str(path), graph, ["?"])
        learner.setNumberOfThreads(1)
        learner.useSmoothingPrior(prior)
        if learner.hasMissingValues():
            learner.useEM(PYAGRUM_EPSILON)
        if limit:
            learner.EMsetMaxTime(limit)
        return spent(learner.learnParameters, graph, False)


def pyagrum_latent(
    truth: BayesianNetwork, rows: pd.DataFrame, seed: int, limit: float
) -> tuple[BayesianNetwork, float]:
    """Its EM gets only the tables that hold a hidden node, which saves time and changes nothing."""
    pyagrum.initRandom(seed + 1)
    hidden = set(truth.nodes) - set(rows)
    holding = sorted(hidden | {child for parent, child in truth.edges if parent in hidden})
    graph, part = to_pyagrum(truth, truth.nodes), to_pyagrum(truth, holding)
    part.generateCPTs()
    part, seconds = pyagrum_fit(part, rows, 0.5, limit)
    filled = rows.assign(**{name: graph.variable(name).label(0) for name in hidden})
    whole = pyagrum_fit(graph, filled, 0.5)[0]
    for name in holding:
        whole.cpt(name).fillWith(part.cpt(name))
    return from_pyagrum(whole, truth), seconds


def to_pyagrum(truth: BayesianNetwork, children: list[str]) -> Any:
    """These nodes' families, with tables of zeros. pyAgrum cannot read every shared file."""
    graph, edges = pyagrum.BayesNet(), [edge for edge in truth.edges if edge[1] in children]
    for name in dict.fromkeys([*children, *(parent for parent, _ in edges)]):
        graph.add(pyagrum.LabelizedVariable(name, name, truth.states(name)))
    graph.addArcs(edges)
    for name in graph.names():
        graph.cpt(name).fillWith(0)
    return graph


def from_pyagrum(fitted: Any, truth: BayesianNetwork) -> BayesianNetwork:
    coded, names = coded_of(truth), truth.nodes
    tables = [
        fitted.cpt(name).reorganize([name, *(names[parent] for parent in own[::-1])]).toarray()
        for name, own in zip(names, coded.parents)
    ]
    return BayesianNetwork(coded.columns, coded.parents, tables)


def gaps(folder: Path) -> None:
    path, prior = folder / "alarm.bif", 0.01
    truth = BayesianNetwork.from_bif(path)
    rows, many = (blanked(truth.sample(n, random_state=0), 0.2) for n in (5000, 50_000))
    learner = ParameterLearner(families="table", edges=truth, smoothing=prior)
    learner.fit(rows)  # This compiles.
    long_seconds = min(spent(learner.fit, many)[1] for _ in range(3))
    seconds = min(spent(learner.fit, rows)[1] for _ in range(3))
    pyagrum.initRandom(1)
    theirs, their_seconds = pyagrum_fit(to_pyagrum(truth, truth.nodes), rows, prior)
    held_out = truth.sample(N_HELD_OUT, random_state=1)
    fits = {
        "ours": (learner.network_, seconds),
        "pyAgrum": (from_pyagrum(theirs, truth), their_seconds),
    }
    table = pd.DataFrame(
        [[score(net, rows), score(net, held_out), own] for net, own in fits.values()],
        list(fits),
        ["training", "held out", "seconds"],
    )
    common.show("EM on 5,000 ALARM rows with a fifth of the cells blank", table, 4)
    lead = table["training"]["ours"] - table["training"]["pyAgrum"]
    common.target("our log-likelihood less pyAgrum's is at least 0", lead, lead >= 0)
    share, growth = seconds / their_seconds, long_seconds / seconds
    common.target("our share of pyAgrum's time is at most a third", share, share <= 1 / 3)
    common.target("ten times the rows cost at most 12 times the time", growth, growth <= 12)


def refinement(folder: Path, n_samples: int) -> None:
    results = []
    for name in HIDDEN:
        truth = BayesianNetwork.from_bif(folder / f"{name}.bif")
        held_out = truth.sample(N_HELD_OUT, random_state=100)
        for share in (0.05, 0.2, 0.4):
            for seed in range(n_samples):
                rows = blanked(truth.sample(2000, random_state=seed), share, seed)
                result = {"case": f"{name}, {share:.0%} blank"}
                for label, n_rounds in (("plain", 0), ("refined", 2)):
                    learner = IBPSOStructureLearner(families="table", random_state=seed)
                    learner.n_refinements = n_rounds
                    network = learner.fit(rows).network_
                    result[f"held out, {label}"] = score(network, held_out)
                    result[f"SHD, {label}"] = structural_hamming_distance(network, truth)
                results.append(result)
    table = pd.DataFrame(results).groupby("case", sort=False).mean()
    common.show("The graph from 2,000 rows, refined or not", table.sort_index(axis=1), 2)


def latent(folder: Path, n_samples: int, seconds: float, peer_seconds: float) -> None:
    results, times = [], []
    for name, hidden in HIDDEN.items():
        path = folder / f"{name}.bif"
        truth = BayesianNetwork.from_bif(path)
        held_out = truth.sample(N_HELD_OUT, random_state=100).drop(columns=hidden)
        given = {"edges": truth.edges, "latent": {n: len(truth.states(n)) for n in hidden}}
        for seed in range(n_samples):
            rows = truth.sample(2000, random_state=seed).drop(columns=hidden)
            default = ParameterLearner(families="table", **given, random_state=seed)
            ParameterLearner(families="table", **given, max_iter=0).fit(rows)  # This compiles.
            fits = {"default": spent(network_of, default, rows)}
            for search in ("osi", "em"):
                learner = ParameterLearner(
                    families="table", **given, search=search, random_state=seed
                )
                fits[search] = within(seconds, learner, rows)
            if peer_seconds:
                fits["pyAgrum"] = pyagrum_latent(truth, rows, seed, peer_seconds)
            scores = {label: score(net, held_out) for label, (net, _) in fits.items()}
            results.append({"network": name, **scores, "true": score(truth, held_out)})
            times.append({"network": name, **{label: own for label, (_, own) in fits.items()}})
    table = pd.DataFrame(results).groupby("network", sort=False).mean()
    common.show("Held-out log-likelihood with inner nodes hidden, from 2,000 rows", table)
    common.show("Seconds", pd.DataFrame(times).groupby("network", sort=False).mean(), 2)
    if peer_seconds:
        lead = (table["default"] - table["pyAgrum"]).min()
        common.target("the default's least lead over pyAgrum is at least 0", lead, lead >= 0)


def within(seconds: float, learner: ParameterLearner, rows: pd.DataFrame) -> tuple[Any, float]:
    """A search that is stopped by processor time, where ``max_time`` goes by the wall clock."""
    learner.set_params(max_iter=10**9, n_iter_no_change=None, max_time=seconds)
    with mock.patch("time.time", time.process_time):
        return spent(network_of, learner, rows)


def network_of(learner: ParameterLearner, rows: pd.DataFrame) -> BayesianNetwork:
    return learner.fit(rows).network_


def score(network: BayesianNetwork, rows: pd.DataFrame) -> float:
    return float(np.mean(network.log_likelihood(rows)))


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--only", choices=["gaps", "refinement", "latent"], help="run one part")
    parser.add_argument("--samples", type=int, default=3, help="training samples per case")
    parser.add_argument("--seconds", type=float, default=1.0, help="for each latent search")
    parser.add_argument("--peer-seconds", type=float, default=30, help="pyAgrum's; 0 skips it")
    options = parser.parse_args()
    pyagrum.setNumberOfThreads(1)
    folder = options.data / "networks"
    if options.only in (None, "gaps"):
        gaps(folder)
    if options.only in (None, "refinement"):
        refinement(folder, options.samples)
    if options.only in (None, "latent"):
        latent(folder, options.samples, options.seconds, options.peer_seconds)


if __name__ == "__main__":
    main()
