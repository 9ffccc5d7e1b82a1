"""Whether another checkout gives the same results on a fixed set of seeded fits and queries.

Run it after a change that should alter no result. Graphs and states must be equal, and numbers
equal but for rounding. It also compares the processor time. Without a checkout it writes this one's
results to standard output, and that file can later stand in for the checkout.
"""

import os
import pickle
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import skbnswarm as bn
from common import classification_sets, geometric_mean, parser, show, target
from skbnswarm import baselines

# Set it to compare with release 0.2, which had no regression nodes.
TABLES_ONLY = bool(os.environ.get("SKBNSWARM_TABLES_ONLY"))
ROUNDING = 1e-9  # as a share of the number, or of 1 if that is larger

# A label, the work that is timed, and what turns its outcome into a list of results.
Case = tuple[str, Callable[[], Any], Callable[[Any], list[Any]]]


def reference(data: Path, name: str) -> bn.BayesianNetwork:
    return bn.BayesianNetwork.from_bif(data / "networks" / f"{name}.bif")


def blanked(rows: pd.DataFrame, share: float) -> pd.DataFrame:
    return rows.mask(np.random.default_rng(0).random(rows.shape) < share)


def fits(models: list[Any], sets: dict[str, tuple[pd.DataFrame, Any]]) -> Iterator[Case]:
    for number, model in enumerate(models):
        if "random_state" in model.get_params():
            model.set_params(random_state=number)
        if "families" in model.get_params() and TABLES_ONLY:
            model.set_params(families="table")
        for name, (X, y) in sets.items():
            label = f"{type(model).__name__} {number}, {name}"
            yield label, partial(model.fit, X, y), partial(results_of_fit, X[:200])


def results_of_fit(X: pd.DataFrame, model: Any) -> list[Any]:
    results = [[network.edges for network in model.networks_], model.history_["fitness"]]
    if hasattr(model, "classes_"):
        results.append(model.predict_proba(X))
    if hasattr(model, "score_samples"):
        results += [model.score_samples(X), model.edge_strengths_.sort_index()]
        if hasattr(model, "classes_"):
            results.append(model.explain(X[:20]))
    return results


def paper_sets(data: Path) -> dict[str, tuple[pd.DataFrame, pd.Series]]:
    sets = classification_sets(data, "paper")
    return {name: sets[name] for name in ("cmc", "ecoli", "vote")}


def classifiers(data: Path) -> Iterator[Case]:
    models = [
        bn.OSIBayesClassifier(),
        bn.OSIBayesClassifier(local_search=True, n_networks=2),
        bn.PSOBayesClassifier(),
        bn.PSOBayesClassifier(local_search=True, n_networks=2),
        bn.TANClassifier(),
        bn.NaiveBayesClassifier(node_weights=True),
        bn.AODEClassifier(),
    ]
    return fits(models, paper_sets(data))


def published(data: Path) -> Iterator[Case]:
    models = [
        kind.as_published(fitness=fitness)
        for kind in (bn.OSIBayesClassifier, bn.PSOBayesClassifier)
        for fitness in ("ll", "bic", "cmi", "err")
    ]
    return fits(models, paper_sets(data))


def learners(data: Path) -> Iterator[Case]:
    models = [
        bn.IBPSOStructureLearner(),
        bn.IBPSOStructureLearner(n_jobs=2, fitness="bdeu"),
        bn.IBPSOStructureLearner.as_published(max_iter=200),
        bn.OSIStructureLearner(),
        bn.OSIStructureLearner(local_search=False, max_iter=20),
        baselines.HillClimbing(),
        baselines.GreedyThickThinning(),
        baselines.K2(),
        baselines.BinaryPSO(max_iter=200),
        baselines.GeneticAlgorithm(max_iter=200),
        baselines.IslandGA(max_iter=9),
        baselines.K2ACO(max_iter=9),
        baselines.SimulatedAnnealing(max_iter=20),
    ]
    X = reference(data, "insurance").sample(2000, random_state=0)
    y = X.pop("Accident")
    yield from fits(models, {"insurance": (X, y), "gaps": (blanked(X, 0.1), y)})
    yield from fits([baselines.AStar()], {"car": classification_sets(data, "paper")["car"]})


def gaps_and_latent_nodes(data: Path) -> Iterator[Case]:
    alarm = reference(data, "alarm")
    rows = alarm.sample(2000, random_state=0)
    models = [
        bn.ParameterLearner(edges=alarm.edges),
        bn.ParameterLearner(edges=alarm, smoothing=0),
        baselines.HillClimbing(),
    ]
    yield from fits(models, {f"{s:.0%} blank": (blanked(rows, s), None) for s in (0.05, 0.4)})
    latent = {"LVEDVOLUME": 3, "VENTLUNG": 4, "HR": 3}
    models = [
        bn.ParameterLearner(edges=alarm.edges, latent=latent, max_iter=4),
        bn.ParameterLearner(edges=alarm.edges, latent=latent, max_iter=2, search="osi"),
        bn.ParameterLearner(edges=alarm, latent=latent),
    ]
    yield from fits(models, {"latent": (rows.drop(columns=list(latent)), None)})
    wide = reference(data, "link").sample(300, random_state=0)  # Its products underflow.
    model = bn.ParameterLearner(edges=[("H", name) for name in wide], latent={"H": 3}, max_iter=2)
    yield from fits([model], {"wide": (wide.sample(frac=1, axis=1, random_state=0), None)})


def continuous_rows(data: Path) -> pd.DataFrame:
    return pd.read_csv(data / "continuous" / "clgaussian-test.csv.gz")[:2000]


def continuous_nodes(data: Path) -> Iterator[Case]:
    rows = continuous_rows(data)
    X = rows.drop(columns="B")
    sets = {
        "continuous": (X, rows["B"]),
        "continuous with gaps": (blanked(X, 0.15), rows["B"]),
        "only numbers": (blanked(rows.select_dtypes("number"), 0.1), None),
    }
    kinds = bn.IBPSOStructureLearner, baselines.HillClimbing
    yield from fits([kind(continuous_features="auto") for kind in kinds], sets)
    network = baselines.HillClimbing(continuous_features="auto").fit(rows).network_
    models = [
        bn.ParameterLearner(edges=edges, latent={"B": 3}, continuous_features="auto", max_iter=2)
        for edges in (network.edges, network)
    ]
    yield from fits(models, {"continuous and latent": (blanked(X[:500], 0.05), None)})


def queries(data: Path) -> Iterator[Case]:
    networks = {name: reference(data, name) for name in ("alarm", "hepar2", "andes")}
    learner = baselines.HillClimbing(continuous_features="auto")
    networks["continuous"] = learner.fit(continuous_rows(data)).network_
    for name, network in networks.items():
        rows = blanked(network.sample(300, random_state=0), 0.6 if name == "continuous" else 0.3)
        for question, call in questions(network, rows).items():
            yield f"{question}, {name}", call, list


def questions(network: bn.BayesianNetwork, rows: pd.DataFrame) -> dict[str, Callable[[], Any]]:
    findings = [row.dropna()[::3] for _, row in rows[:30].iterrows()]
    first = network.nodes[0]
    soft = {first: dict(zip(network.states(first), range(1, 100)))}
    return {
        "query": lambda: [network.query(n, e) for e in findings for n in network.nodes[-5:]],
        "marginals": lambda: [network.marginals(e, likelihoods=soft) for e in findings],
        "most_probable": lambda: [network.most_probable(e) for e in findings],
        "sample": lambda: [network.sample(200, evidence=e, random_state=0) for e in findings[:9]],
        "do": lambda: [network.do(e).marginals() for e in findings[:9]],
        "log_likelihood": lambda: [network.log_likelihood(rows)],
        "impute": lambda: [network.impute(rows), network.predict(rows, first)],
        "strengths": lambda: [[s for *_, s in network.do({}).to_networkx().edges(data="strength")]],
    }


GROUPS = {
    "classifiers": classifiers,
    "published": published,
    "learners": learners,
    "gaps": gaps_and_latent_nodes,
    "continuous": continuous_nodes,
    "queries": queries,
}


def run(data: Path, groups: list[str]) -> dict[str, tuple[list[Any], float]]:
    """Each case's results and its seconds."""
    found = {}
    for group in groups:
        for label, work, read in GROUPS[group](data):
            seconds = np.inf
            for _ in range(2):  # The first may compile.
                started = time.process_time()
                outcome = work()
                seconds = min(seconds, time.process_time() - started)
            found[f"{group}: {label}"] = read(outcome), seconds
    return found


def difference(ours: Any, theirs: Any) -> float:
    """The largest relative difference between numbers, or inf if anything else differs."""
    ours = np.array(ours, dtype=object).ravel()
    theirs = np.array(theirs, dtype=object).ravel()
    if len(ours) != len(theirs):
        return np.inf
    largest = 0.0
    for one, other in zip(ours, theirs):
        if one == other or (one != one and other != other):
            continue
        if not (isinstance(one, float) and isinstance(other, float) and np.isfinite(one - other)):
            return np.inf
        largest = max(largest, abs(one - other) / max(abs(other), 1))
    return largest


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("other", nargs="?", type=Path, help="the folder of the other skbnswarm/")
    options.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    args = options.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    if args.other is None:
        sys.stdout.buffer.write(pickle.dumps(run(args.data, args.only)))
        raise SystemExit
    if args.other.is_file():
        theirs = pickle.loads(args.other.read_bytes())
    else:
        command = [sys.executable, __file__, "--data", str(args.data), "--only", *args.only]
        environment = {**os.environ, "PYTHONPATH": str(args.other)}
        theirs = pickle.loads(subprocess.check_output(command, env=environment))
    differences = {}
    ratios = {}
    for label, (results, seconds) in run(args.data, args.only).items():
        their_results, their_seconds = theirs[label]
        differences[label] = max(map(difference, results, their_results))
        ratios[label] = seconds / their_seconds
    table = pd.DataFrame({"largest difference": differences, "time ratio": ratios})
    table["largest difference"] = table["largest difference"].map("{:.0e}".format)
    show("This checkout against the other", table)
    n_changed = sum(value > ROUNDING for value in differences.values())
    target(f"of {len(table)} cases, none differs", n_changed, n_changed == 0)
    ratio = geometric_mean(table["time ratio"])
    target("time over the other's <= 1.1", ratio, ratio <= 1.1)
