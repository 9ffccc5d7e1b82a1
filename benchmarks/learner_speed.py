"""The learner's whole fit against bnlearn's tabu search, on reference networks and real tables."""

import sys
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import peers
from common import geometric_mean, parser, show, target, timed
from families import halves, in_our_states
from skbnswarm import IBPSOStructureLearner, ParameterLearner, metrics
from structure import NETWORKS, draw

# By number of rows: the networks, and a seed for each sample. tabu takes hours on any more.
RUNS = {
    5000: (NETWORKS[3:], [10, 11, 12]),
    40_000: (NETWORKS[3:9], [10]),
    400_000: (NETWORKS[3:8], [10]),
}


def tabu_on(rows: pd.DataFrame) -> peers.Result:
    result = peers.run("bnlearn tabu", rows, 900)
    if result is None:
        raise SystemExit("tabu ran out of time.")
    return result


def on_networks(data: Path, n_rows: int) -> None:
    networks, seeds = RUNS[n_rows]
    found = {}
    for network in networks:
        for seed in seeds[:1] if network in ("pigs", "link") else seeds:
            rows, _, true_edges = draw(data, network, seed, shuffled=True, n_rows=n_rows)
            learner = IBPSOStructureLearner(families="table", random_state=seed)
            seconds = timed(partial(learner.fit, rows))[1]
            tabu = tabu_on(rows)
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
    title = f"{n_rows:,} rows with shuffled columns; MDL less the true network's"
    show(title, means.assign(ratio=ratios), 2)
    mean = geometric_mean(ratios)
    target("time over tabu's <= 0.5", mean, mean <= 0.5)
    target(f"on the worst network ({ratios.idxmax()}) <= 1", ratios.max(), ratios.max() <= 1)


def on_real_tables(data: Path) -> None:
    """tabu is given our bins and no gaps, and fits no tables. We are given the rows as they are."""
    found = {}
    for path in sorted([*data.glob("surveys/*.csv*"), *data.glob("field/*.csv*")]):
        rows = halves(path)[0]
        row = found[path.name.partition(".")[0]] = {}
        for families in "auto", "table":
            learner = IBPSOStructureLearner(families=families, random_state=0)
            row[families] = timed(partial(learner.fit, rows), 2)[1]
        row["tabu"] = tabu_on(in_our_states(ParameterLearner().fit(rows).network_, rows)).seconds
    table = pd.DataFrame(found).T
    show("Seconds on half of each table", table)
    print(f"tables over tabu: {geometric_mean(table['table'] / table['tabu']):.3g}")
    mean = geometric_mean(table["auto"] / table["tabu"])
    target("the default's time over tabu's <= 2", mean, mean <= 2)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--rows", type=int, nargs="+", default=list(RUNS), choices=list(RUNS))
    options.add_argument("--real", action="store_true", help="the surveys and field tables instead")
    args = options.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    IBPSOStructureLearner().fit(draw(args.data, "alarm", 0, n_rows=6000).rows)  # It compiles.
    with threadpool_limits(1):
        if args.real:
            on_real_tables(args.data)
        else:
            for n_rows in args.rows:
                on_networks(args.data, n_rows)
