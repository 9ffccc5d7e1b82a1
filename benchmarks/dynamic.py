"""Networks over time: edges against pyAgrum's learner, forecasts against the last value."""

import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

import skbnswarm as bn
from common import parser, show, target

N_UNITS = 500
N_STEPS = 10
N_SEEDS = 3
STATES = ["a", "b", "c"]

Edges = set[tuple[str, str]]


def simulated_network(n_columns: int, rng: np.random.Generator) -> bn.BayesianNetwork:
    """Most columns depend on their own past, and each on up to two others, now or a step before."""
    names = [f"v{number}" for number in rng.permutation(n_columns)]
    tables: dict[str, Any] = {}
    for name in names:
        tables[f"{name}[t-1]"] = dict(zip(STATES, rng.dirichlet([5] * len(STATES))))
    for place, name in enumerate(names):
        others = [f"{other}[t-1]" for other in names if other != name]
        others += [f"{other}[t]" for other in names[:place]] * 2
        parents = {*rng.choice(others, rng.integers(1, 3)).tolist()}
        parents |= {f"{name}[t-1]"} if rng.random() < 0.8 else set()
        index = pd.MultiIndex.from_product([STATES] * len(parents), names=sorted(parents))
        rows = rng.dirichlet([1] * len(STATES), len(index))
        tables[f"{name}[t]"] = pd.DataFrame(rows, index, STATES)
    return bn.BayesianNetwork.from_tables(tables)


def simulated_panel(network: bn.BayesianNetwork, n_units: int, n_steps: int) -> pd.DataFrame:
    wide = network.unroll(n_steps).sample(n_units, random_state=0)
    parts = wide.columns.str.extract(r"(.*)\[(\d+)\]")
    wide.columns = pd.MultiIndex.from_arrays([parts[0], parts[1].astype(int)], names=[None, "time"])
    return wide.rename_axis("unit").stack("time", future_stack=True).reset_index()


def transition_of(edges: Any) -> Edges:
    return {(parent, child) for parent, child in edges if child.endswith("[t]")}


def pyagrum_edges(panel: pd.DataFrame, method: str) -> tuple[Edges, float]:
    """Its transition, and its time without that of writing a file for each unit."""
    import pyagrum
    from pyagrum import ktbn

    schema = pyagrum.BayesNet()
    for name in panel.columns[2:]:
        schema.add(pyagrum.LabelizedVariable(name, name, STATES))
    with tempfile.TemporaryDirectory() as folder:
        for unit, rows in panel.groupby("unit"):
            rows.drop(columns=["unit", "time"]).to_csv(f"{folder}/u{unit + 1}.csv", index=False)
        began = time.process_time()
        learner = ktbn.KTBNLearner(folder, "u", N_UNITS, 2, schema)
        if method != "useMIIC":
            learner.useScoreBIC()
        getattr(learner, method)()
        learner.useSmoothingPrior(1e-3)
        arcs = learner.learnKTBN().arcs()
        seconds = time.process_time() - began
    suffixes = ["[t-1]", "[t]"]
    return transition_of((a + suffixes[i], b + suffixes[j]) for (a, i), (b, j) in arcs), seconds


def our_edges(panel: pd.DataFrame, learner: Any = None) -> tuple[Edges, float]:
    began = time.process_time()
    network = bn.DynamicLearner(learner, unit="unit", time="time").fit(panel).network_
    return transition_of(network.edges), time.process_time() - began


def edges(data: Path) -> None:
    """F1 of the transition's directed edges, and processor seconds: means over the seeds."""
    methods = ["useGreedyHillClimbing", "useLocalSearchWithTabuList", "useMIIC"]
    learners = {
        "default": None,
        "IBPSO, tables": bn.IBPSOStructureLearner(families="table", random_state=0),
        "HillClimbing": bn.baselines.HillClimbing(),
    }
    small = simulated_panel(simulated_network(5, np.random.default_rng(0)), 100, 4)
    for learner in learners.values():
        our_edges(small, learner)  # It compiles.
    for n_columns in (10, 20, 40):
        results = []
        for seed in range(N_SEEDS):
            network = simulated_network(n_columns, np.random.default_rng([n_columns, seed]))
            panel = simulated_panel(network, N_UNITS, N_STEPS)
            true = transition_of(network.edges)
            found = {name: our_edges(panel, learner) for name, learner in learners.items()}
            found |= {method: pyagrum_edges(panel, method) for method in methods}
            for name, (arcs, seconds) in found.items():
                results.append((name, 2 * len(arcs & true) / (len(arcs) + len(true)), seconds))
        table = (
            pd.DataFrame(results, columns=["learner", "f1", "seconds"]).groupby("learner").mean()
        )
        show(f"{n_columns} columns", table)
        peers = table.drop(list(learners))
        for name in learners:
            what = f"{n_columns} columns, {name}"
            lead = table.loc[name, "f1"] - peers["f1"].max()
            target(f"{what}: F1 less pyAgrum's best >= 0", lead, lead >= 0)
            ratio = table.loc[name, "seconds"] / peers["seconds"].min()
            target(f"{what}: time over pyAgrum's quickest < 1", ratio, ratio < 1)


def filtering(data: Path) -> None:
    """Four of ten columns are never observed, so no step lets the filter forget the past."""
    network = simulated_network(10, np.random.default_rng(0))
    series = simulated_panel(network, 1, 900).iloc[:, 2:8]
    history = series[:40]
    evidence = {f"{name}[{step}]": value for (step, name), value in history.stack().items()}
    exact = network.unroll(41).query(f"{series.columns[0]}[40]", evidence)
    error = np.abs(network.forecast_proba(history, series.columns[0]) - exact).max(axis=None)
    target("filtering less the unrolled network <= 1e-9", error, error <= 1e-9)
    seconds = []
    for n_copies in (1, 10):
        began = time.process_time()
        network.forecast(pd.concat([series] * n_copies))
        seconds.append(time.process_time() - began)
    ratio = seconds[1] / seconds[0]
    target(f"9,000 steps ({seconds[1]:.1f} s) over 900 <= 12", ratio, ratio <= 12)


def one_step_errors(panel: pd.DataFrame, unit: str, when: str) -> pd.DataFrame:
    """For each column, over five folds of units: ours, and that of the last known value.

    Numbers have their root mean squared error, and categories their share of misses and their
    Brier score.
    """
    losses = []
    for train, test in GroupKFold(5).split(panel, groups=panel[unit]):
        model = bn.DynamicLearner(unit=unit, time=when).fit(panel.iloc[train])
        rows = panel.iloc[test].sort_values([unit, when])
        steps = rows.groupby(unit).cumcount()
        # Each row but a unit's first is forecast from a copy of the rows before it.
        due = rows[steps > 0].rename_axis("due")
        pairs = due[[unit, when]].reset_index().merge(rows, on=unit, suffixes=("_due", ""))
        history = pairs[pairs[when] < pairs[f"{when}_due"]].drop(columns=unit)
        history = history.rename(columns={"due": unit})
        last = history.groupby(unit).last()
        for name, ours in model.forecast(history).droplevel("step").items():
            truth = due[name].reindex(ours.index)
            known = truth.notna() & last[name].notna()
            if truth.dtype.kind in "iuf":
                found = {"squared error": [(ours - truth) ** 2, (last[name] - truth) ** 2]}
            else:
                chances = model.forecast_proba(history, name).droplevel("step")
                hits = pd.get_dummies(truth).reindex(columns=chances.columns, fill_value=False)
                brier = ((chances - hits.astype(float)) ** 2).sum(axis=1)
                missed = 1.0 * (last[name] != truth)
                found = {
                    "misses": [1.0 * (ours.astype(object) != truth), missed],
                    "Brier": [brier, 2 * missed],
                }
            for measure, (mine, theirs) in found.items():
                both = pd.DataFrame({"ours": mine, "last value": theirs})[known]
                losses.append(both.assign(column=name, measure=measure))
    means = pd.concat(losses).groupby(["column", "measure"], sort=False).mean()
    is_squared = means.index.get_level_values("measure") == "squared error"
    means[is_squared] **= 0.5
    return means.rename(index={"squared error": "RMSE"})


def forecasts(data: Path) -> None:
    males = pd.read_csv(data / "panels" / "males.csv.gz")
    # Its visits are uneven, so they go by order. Two columns are known only at the end.
    pbcseq = pd.read_csv(data / "panels" / "pbcseq.csv.gz").drop(columns=["futime", "status"])
    pbcseq["day"] = pbcseq.groupby("id")["day"].rank()
    for name, *panel in [("males", males, "nr", "year"), ("pbcseq", pbcseq, "id", "day")]:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            errors = one_step_errors(*panel)
        show(name, errors.reset_index("measure"), 4)
        for measure, other in (("misses", "Brier"), ("Brier", "misses")):
            rows = errors.drop(other, level="measure", errors="ignore")
            wins = int((rows["ours"] < rows["last value"]).sum())
            claim = f"{name}: columns won, of {len(rows)}, by RMSE and {measure} > half"
            target(claim, wins, wins > len(rows) / 2)


def main() -> None:
    parts = {part.__name__: part for part in (edges, filtering, forecasts)}
    command = parser(__doc__)
    command.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    options = command.parse_args()
    for name in options.only:
        parts[name](options.data)


if __name__ == "__main__":
    main()
