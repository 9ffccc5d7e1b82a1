"""Exact queries on the reference networks: agreement with pgmpy and pyAgrum, and speed beside them.

Each query has one random target, and evidence on five other nodes from a sampled row. Every library
keeps its network and its inference object between queries, and runs with its default settings.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader

from common import geometric_mean, parser, show, target, timed
from skbnswarm import BayesianNetwork
from skbnswarm._export.spelling import identifiers

Query = tuple[str, dict[str, str]]


def make_queries(net: BayesianNetwork, count: int) -> list[Query]:
    rng = np.random.default_rng(0)
    queries = []
    for _, row in net.sample(count, random_state=0).iterrows():
        node, *given = rng.permutation(net.nodes)[:6].tolist()
        queries.append((node, row[given].to_dict()))
    return queries


def measure(path: Path, count: int, repeats: int) -> dict[str, float]:
    net = BayesianNetwork.from_bif(path)
    pgmpy = VariableElimination(BIFReader(str(path)).get_model())
    with tempfile.TemporaryDirectory() as folder:  # pyAgrum cannot read some files' labels.
        net.to_bif(Path(folder, "plain.bif"))
        agrum_net = pyagrum.loadBN(str(Path(folder, "plain.bif")))
    agrum = pyagrum.VariableElimination(agrum_net)
    name_of = dict(zip(net.nodes, identifiers(net.nodes, "node", digits=False)))
    code_of = {(node, s): code for node in net.nodes for code, s in enumerate(net.states(node))}

    def ask_pyagrum(node: str, evidence: dict[str, str]) -> np.ndarray:
        agrum.setEvidence({name_of[item[0]]: code_of[item] for item in evidence.items()})
        agrum.setTargets({name_of[node]})
        return agrum.posterior(name_of[node]).toarray()

    askers = {
        "ours": lambda node, evidence: net.query(node, evidence).to_numpy(),
        "pgmpy": lambda node, evidence: pgmpy.query([node], evidence, show_progress=False).values,
        "pyAgrum": ask_pyagrum,
    }
    queries, answers, seconds = make_queries(net, count), {}, {}
    for name, ask in askers.items():
        ask(*queries[0])  # Compiles, and fills caches.
        answers[name], seconds[name] = timed(
            lambda ask=ask: np.concatenate([ask(*query) for query in queries]), repeats
        )
    row = {"nodes": len(net.nodes), "ours (ms)": 1000 * seconds["ours"] / count}
    for peer in ("pgmpy", "pyAgrum"):
        row[f"{peer} / ours"] = seconds[peer] / seconds["ours"]
        row[f"{peer} error (1e-6)"] = 1e6 * np.abs(answers[peer] - answers["ours"]).max()
    return row


def main() -> None:
    command = parser(__doc__)
    command.add_argument("--queries", type=int, default=20, help="queries per network")
    command.add_argument("--repeats", type=int, default=3, help="runs, of which the best counts")
    options = command.parse_args()
    paths = sorted((options.data / "networks").glob("*.bif"))
    if not paths:
        raise SystemExit(f"No networks in {options.data / 'networks'}. Pass --data.")
    rows = {path.stem: measure(path, options.queries, options.repeats) for path in paths}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("network")
    show("Time per query, and the largest difference from our answers", table)
    error = table.filter(like="error").max(axis=None) / 1e6
    target("every answer within 1e-6 of both peers'", error, error <= 1e-6)
    speed = table["pgmpy / ours"]
    mean = geometric_mean(speed)
    target("at least 5 times faster than pgmpy, geometric mean", mean, mean >= 5)
    target("at least 5 times faster than pgmpy, on every network", speed.min(), speed.min() >= 5)


if __name__ == "__main__":
    main()
