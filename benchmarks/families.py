"""What regression nodes gain on real tables, and what they cost where the truth is tables."""

import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import peers
from common import NHANES_TIERS, geometric_mean, parser, show, target
from rivals import logistic
from skbnswarm import IBPSOStructureLearner, ParameterLearner, metrics
from skbnswarm._encoding.frames import encode, raw_columns
from skbnswarm._network.network import coded_of
from structure import NETWORKS, draw

PEERS = ["bnlearn tabu", "pyAgrum default"]


def halves(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = pd.read_csv(path).drop(columns="perweight", errors="ignore")
    rows = rows.sample(frac=1, random_state=0)
    return rows[: len(rows) // 2], rows[len(rows) // 2 :]


def timed_fit(rows: pd.DataFrame, **settings: Any) -> tuple[IBPSOStructureLearner, float]:
    started = time.process_time()
    learner = IBPSOStructureLearner(random_state=0, **settings).fit(rows)
    return learner, time.process_time() - started


def in_our_states(network: Any, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows for a peer: in this network's bins, and with gaps as the commonest state."""
    columns = coded_of(network).columns
    codes = pd.DataFrame(encode(columns, raw_columns(rows), len(rows)).T)
    codes = codes.mask(codes == [column.n_states for column in columns])
    return peers.plain(codes.fillna(codes.mode().iloc[0]))


def held_out(data: Path) -> None:
    """A peer's graph gets our smoothed tables, and our EM, which serve it better than its own."""
    found = {}
    for path in sorted([*data.glob("surveys/*.csv*"), *data.glob("field/*.csv*")]):
        train, test = halves(path)
        alone = ParameterLearner().fit(train)
        row = {}
        for families in "auto", "table":
            learner, row[f"{families}, seconds"] = timed_fit(train, families=families)
            row[families] = learner.score(test) - alone.score(test)
        coded = in_our_states(alone.network_, train)
        name = dict(zip(coded, train))
        for peer in PEERS:
            result = peers.run(peer, coded)
            if result is not None:
                edges = [(name[parent], name[child]) for parent, child in result.edges]
                tables = ParameterLearner(edges=edges, families="table").fit(train)
                row[peer] = tables.score(test) - alone.score(test)
        found[path.name.partition(".")[0]] = row
    table = pd.DataFrame(found).T[["auto", "table", *PEERS, "auto, seconds", "table, seconds"]]
    show("Gain in held-out log-likelihood over no edges, in nats per row", table)
    ratio = geometric_mean(table["auto"] / table["table"])
    target("our gain over that of tables >= 1.12", ratio, ratio >= 1.12)
    lead = (table["auto"] - table[PEERS].max(axis=1)).min()
    target("on every table, our gain less the best peer's > 0", lead, lead > 0)


def diabetes(data: Path) -> None:
    train, test = halves(data / "surveys" / "nhanes.csv.gz")
    known = ["age", "sex", "race", "bmi", "income"]
    labelled, test = (
        rows.dropna(subset="diabetes").astype({"sex": "category", "race": "category"})
        for rows in (train, test)
    )
    theirs = logistic().fit(labelled[known], labelled["diabetes"]).decision_function(test[known])
    areas = {"logistic regression": roc_auc_score(test["diabetes"], theirs)}
    for name, chosen in ("bins", None), ("continuous nodes", "auto"):
        network = timed_fit(train, tiers=NHANES_TIERS, continuous_features=chosen)[0].network_
        areas[name] = roc_auc_score(
            test["diabetes"], network.predict_proba(test[known], "diabetes")["yes"]
        )
    show("Held-out AUC for diabetes", pd.DataFrame({"AUC": areas}))
    gap = areas.pop("logistic regression") - min(areas.values())
    target("logistic regression's AUC less ours <= 0.01", gap, gap <= 0.01)


def queries(data: Path) -> None:
    """Every node's query, all marginals and the likeliest states, given parts of real rows."""
    slowest = {}
    rng = np.random.default_rng(0)
    for path in sorted(data.glob("surveys/*.csv*")):
        rows = pd.concat(halves(path))
        for name, chosen in ("bins", None), ("continuous nodes", "auto"):
            network = timed_fit(rows, continuous_features=chosen)[0].network_
            network.marginals()  # It compiles.
            seconds = []
            for index, node in enumerate(network.nodes):
                row = rows.iloc[index].drop(node)
                evidence = row[rng.random(len(row)) < rng.random()]
                for ask, *nodes in (
                    (network.query, node),
                    (network.marginals,),
                    (network.most_probable,),
                ):
                    started = time.process_time()
                    ask(*nodes, evidence)
                    seconds.append(time.process_time() - started)
            slowest[f"{path.name.partition('.')[0]}, {name}"] = np.median(seconds), max(seconds)
    table = pd.DataFrame(slowest, ["median", "slowest"]).T
    show("Seconds for a query", table)
    target(
        "the slowest query, in seconds <= 1", table["slowest"].max(), table["slowest"].max() <= 1
    )


def reference(data: Path) -> None:
    found = {}
    for network in NETWORKS:
        sample = draw(data, network, 0)
        row = found[network] = {}
        for families in "auto", "table":
            learner, row[f"{families}, seconds"] = timed_fit(sample.rows, families=families)
            distance = metrics.structural_hamming_distance(learner.network_, sample.true_edges)
            row[f"{families}, distance"] = distance
            row[f"{families}, held out"] = learner.score(sample.held_out)
    table = pd.DataFrame(found).T.sort_index(axis=1, key=lambda names: names.str.split(", ").str[1])
    table.loc["total"] = total = table.sum()
    show("The reference networks, from 5,000 rows", table, 2)
    for what, most in ("distance", 1.05), ("seconds", 2):
        ratio = total[f"auto, {what}"] / total[f"table, {what}"]
        target(f"total {what} over that of tables <= {most}", ratio, ratio <= most)


PARTS = {"held-out": held_out, "diabetes": diabetes, "queries": queries, "reference": reference}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    args = options.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    timed_fit(halves(args.data / "surveys" / "nhefs.csv.gz")[0])  # It compiles.
    for part in args.only:
        PARTS[part](args.data)
