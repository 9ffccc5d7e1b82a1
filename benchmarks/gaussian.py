"""The default learner on Gaussian networks, against bnlearn's tabu search, PyBNesian and FLOP."""

import json
import sys
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import peers
from common import geometric_mean, parser, show, target, timed
from skbnswarm import IBPSOStructureLearner, metrics

NETWORKS = ["ecoli70", "magic-niab", "random"]
PEERS = ["bnlearn tabu", "PyBNesian hc", "FLOP"]
TIE = 1e-4  # nats


def equations(data: Path, network: str, rng: np.random.Generator) -> dict[str, Any]:
    """By node: its slopes by parent, and its noise's standard deviation."""
    if network != "random":
        cpds = json.loads((data / "continuous" / f"{network}.json").read_text())["cpds"]
        return {
            node: (
                {p: own["coefficients"][p][0] for p in own["parents"]},
                own["variance"][0] ** 0.5,
            )
            for node, own in cpds.items()
        }
    # Fifty nodes with four parents on average. Slopes lie between 0.25 and 1, with either sign.
    slopes = rng.uniform(0.25, 1, (50, 50)) * rng.choice([-1, 1], (50, 50))
    slopes *= np.tril(rng.random((50, 50)) < 8 / 49, -1)
    return {
        f"n{node}": ({f"n{p}": row[p] for p in np.flatnonzero(row)}, rng.uniform(0.5, 2) ** 0.5)
        for node, row in enumerate(slopes)
    }


def draw(data: Path, network: str, seed: int) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """2,000 standardised rows with their columns shuffled, and the true edges."""
    rng, columns = np.random.default_rng(seed), {}
    model = equations(data, network, rng)
    for node in TopologicalSorter({node: own[0] for node, own in model.items()}).static_order():
        slopes, sd = model[node]
        columns[node] = rng.normal(sum(b * columns[p] for p, b in slopes.items()), sd, 2000)
    name = {node: f"v{place}" for place, node in enumerate(rng.permutation(sorted(columns)))}
    rows = pd.DataFrame({new: columns[node] for node, new in name.items()})
    edges = [(name[parent], name[node]) for node in model for parent in model[node][0]]
    return (rows - rows.mean()) / rows.std(), edges


def flop(rows: pd.DataFrame, penalty: float) -> tuple[list[tuple[str, str]], float]:
    """A graph of the class that FLOP finds with 20 restarts, and its seconds."""
    import flopsearch
    from pgmpy.base import PDAG

    found, seconds = timed(lambda: flopsearch.flop(rows.to_numpy(), penalty, restarts=20))
    directed, undirected = (
        [tuple(rows.columns[pair]) for pair in np.argwhere(chosen)]
        for chosen in (found == 1, np.triu(found == 2))
    )
    return list(PDAG(directed, undirected).to_dag().edges()), seconds


def ours(rows: pd.DataFrame, penalty: float, seed: int) -> tuple[list[tuple[str, str]], float]:
    model = IBPSOStructureLearner(
        families="table", continuous_features="auto", penalty=penalty, random_state=seed
    )
    seconds = timed(lambda: model.fit(rows))[1]
    return model.network_.edges, seconds


def description_length(edges: list[tuple[str, str]], rows: pd.DataFrame) -> float:
    """By plain least squares, since a peer may give a node more parents than we allow."""
    total, n_rows = 0.0, len(rows)
    for node in rows:
        parents = [parent for parent, child in edges if child == node]
        design = np.column_stack([np.ones(n_rows), rows[parents]])
        (squares,), freedom = np.linalg.lstsq(design, rows[node])[1], n_rows - design.shape[1]
        total += n_rows * np.log(2 * np.pi * squares / freedom) + freedom
        total += np.log(n_rows) * (len(parents) + 2)
    return total / 2


def measure(data: Path, network: str, seed: int) -> dict[str, dict[str, float]]:
    rows, true = draw(data, network, seed)
    found = {"IBPSO": ours(rows, 1.0, seed), "FLOP": flop(rows, 1.0)}
    for peer in PEERS[:2]:
        if result := peers.run(peer, rows):
            found[peer] = result.edges or [], result.seconds
    found |= {"IBPSO, penalty 2": ours(rows, 2.0, seed), "FLOP, penalty 2": flop(rows, 2.0)}
    reference = description_length(true, rows)
    return {
        tool: {
            "mdl": description_length(edges, rows) - reference,
            "shd": metrics.structural_hamming_distance(edges, true),
            "seconds": seconds,
        }
        for tool, (edges, seconds) in found.items()
    }


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--networks", nargs="+", default=NETWORKS, choices=NETWORKS)
    options.add_argument("--seeds", type=int, nargs="+", default=[13, 14, 15], help="one a sample")
    args, found = options.parse_args(), {}
    ours(draw(args.data, "ecoli70", 0)[0].iloc[:, :5], 1.0, 0)  # It compiles.
    with threadpool_limits(1):
        for network in args.networks:
            for seed in args.seeds:
                for tool, values in measure(args.data, network, seed).items():
                    found[network, seed, tool] = values
                    print(network, seed, tool, values, file=sys.stderr)
    results = pd.DataFrame.from_dict(found, orient="index").unstack(sort=False)
    means = results.groupby(level=0, sort=False).mean().rename_axis("network")
    show("MDL less the true network's", means["mdl"][["IBPSO", *PEERS]], 1)
    show("Structural Hamming distance", means["shd"], 0)
    show("Seconds", means["seconds"][["IBPSO", *PEERS]], 2)
    gap = (results["mdl"]["IBPSO"] - results["mdl"][PEERS].min(axis=1)).max()
    target("on every sample, MDL less the best peer's <= 0", gap, gap <= TIE)
    gap = (means["mdl"]["IBPSO"] - means["mdl"][PEERS].min(axis=1)).max()
    target("on every network, mean MDL less the best peer's <= 0", gap, gap <= TIE)
    ratio = geometric_mean(results["seconds"]["IBPSO"] / results["seconds"]["FLOP"])
    target("time over FLOP's <= 1", ratio, ratio <= 1)
