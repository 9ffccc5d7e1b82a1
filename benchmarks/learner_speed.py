"""The default learner's whole fit against bnlearn's tabu search, and how its time scales."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import peers
from common import geometric_mean, parser, show, target, timed
from skbnswarm import IBPSOStructureLearner, metrics
from speed import measured, sampled
from structure import NETWORKS, draw


def against_tabu(data: Path, networks: list[str], seeds: list[int]) -> None:
    found = {}
    for network in networks:
        for seed in seeds[:1] if network in ("pigs", "link") else seeds:
            rows, _, true_edges = draw(data, network, seed, shuffled=True)
            learner = IBPSOStructureLearner(families="table", random_state=seed)
            learner.fit(rows.iloc[:200, :5])  # It loads the kernels.
            seconds = timed(lambda learner=learner, rows=rows: learner.fit(rows))[1]
            if (tabu := peers.run("bnlearn tabu", rows, 900)) is None:
                raise SystemExit(f"tabu ran out of time on {network}.")
            graphs = learner.network_.edges, tabu.edges, true_edges
            ours, theirs, true = (metrics.description_length(edges, rows) for edges in graphs)
            found[network, seed] = {
                "IBPSO, seconds": seconds,
                "tabu, seconds": tabu.seconds,
                "IBPSO, MDL": ours - true,
                "tabu, MDL": theirs - true,
            }
            print(network, seed, found[network, seed], file=sys.stderr, flush=True)
    means = pd.DataFrame.from_dict(found, orient="index").groupby(level=0, sort=False).mean()
    ratios = means["IBPSO, seconds"] / means["tabu, seconds"]
    show("Shuffled columns; MDL less the true network's", means.assign(ratio=ratios), 2)
    mean = geometric_mean(ratios)
    target("time over tabu's <= 1", mean, mean <= 1)
    target(f"on the worst network ({ratios.idxmax()}) <= 2", ratios.max(), ratios.max() <= 2)


def sparse_rows(n_columns: int) -> pd.DataFrame:
    """5,000 rows of two or three states, in which a column has up to two random parents."""
    rng = np.random.default_rng(0)
    sizes, codes = rng.integers(2, 4, n_columns), np.zeros((n_columns, 5000), dtype=np.int8)
    for node, size in enumerate(sizes):
        parents = rng.choice(node, min(node, rng.integers(3)), replace=False)
        table = rng.dirichlet(np.ones(size), sizes[parents]).cumsum(axis=-1)
        codes[node] = (rng.random((5000, 1)) > table[(*codes[parents],)][..., :-1]).sum(axis=-1)
    return pd.DataFrame(rng.permutation(codes).T).add_prefix("v").astype("category")


def scaling(data: Path) -> None:
    million = sampled(data, "alarm", 1_000_000)
    tenth, whole = (measured(IBPSOStructureLearner, million[:n])[0] for n in (100_000, 1_000_000))
    claim = f"100,000 ALARM rows ({tenth:.1f} s) over a million ({whole:.1f} s) <= 1"
    target(claim, tenth / whole, tenth <= whole)
    (few, _), (many, peak) = (measured(IBPSOStructureLearner, sparse_rows(n)) for n in (200, 2000))
    target(
        f"2,000 columns ({many:.1f} s) over 200 ({few:.1f} s) <= 30", many / few, many <= 30 * few
    )
    target("2,000 columns, peak MB < 2000", peak, peak < 2000)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--networks", nargs="+", default=NETWORKS[3:], choices=NETWORKS)
    options.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12], help="one a sample")
    options.add_argument("--scaling", action="store_true", help="vary rows and columns instead")
    args = options.parse_args()
    with threadpool_limits(1):
        if args.scaling:
            scaling(args.data)
        else:
            against_tabu(args.data, args.networks, args.seeds)
