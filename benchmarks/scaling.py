"""How time and memory grow with rows, columns, classes and groups, and what a second core gives."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from threadpoolctl import threadpool_limits

import skbnswarm as bn
from common import classification_sets, parser, show, target, timed
from measuring import in_new_process, measured, watched
from skbnswarm.baselines import HillClimbing
from speed import sampled, split

MODELS = {
    "naive Bayes": bn.NaiveBayesClassifier(),
    "TAN": bn.TANClassifier(),
    "AODE": bn.AODEClassifier(),
    "OSI classifier": bn.OSIBayesClassifier(random_state=0),
    "PSO classifier": bn.PSOBayesClassifier(random_state=0),
    "OSI regressor": bn.OSIBayesRegressor(random_state=0),
    "IBPSO learner": bn.IBPSOStructureLearner(random_state=0),
    "IBPSO, tables": bn.IBPSOStructureLearner(families="table", random_state=0),
    "OSI learner": bn.OSIStructureLearner(random_state=0),
    "hill climbing": HillClimbing(),
}
HEADLINE = ["TAN", "OSI classifier", "OSI regressor", "IBPSO learner", "IBPSO, tables"]


def seconds(model: Any, rows: pd.DataFrame, **arguments: Any) -> float:
    """The last column is the class, or with noise the target. A short fit is run again."""
    X, y = split(rows)
    if is_regressor(model):
        y = y.cat.codes + np.random.default_rng(0).normal(size=len(y))
    fit = partial(clone(model).fit, X, y, **arguments)
    first = timed(fit)[1]
    return first if first > 3 else timed(fit, 3 if first < 0.5 else 1)[1]


def steps(what: str, table: pd.DataFrame, most: float) -> None:
    """Each column of the table has ten times as much as the one before."""
    show(f"Seconds to fit, by {what}", table, 3)
    worst = (table / table.shift(axis=1)).max(axis=1)
    claim = f"ten times the {what}: the steepest step ({worst.idxmax()}) <= {most}"
    target(claim, worst.max(), worst.max() <= most)


def by_rows(data: Path) -> pd.DataFrame:
    rows = sampled(data, "hailfinder", 400_000)
    sizes = 400, 4000, 40_000, 400_000
    times = {name: [seconds(model, rows[:n]) for n in sizes] for name, model in MODELS.items()}
    table = pd.DataFrame(times, sizes).T
    steps("rows", table, 12)
    return table


def sparse_rows(n_columns: int) -> pd.DataFrame:
    """5,000 rows of two or three states, in which a column has up to two random parents."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(2, 4, n_columns)
    codes = np.zeros((n_columns, 5000), dtype=np.int8)
    for node, size in enumerate(sizes):
        parents = rng.choice(node, min(node, rng.integers(3)), replace=False)
        table = rng.dirichlet(np.ones(size), sizes[parents]).cumsum(axis=-1)
        codes[node] = (rng.random((5000, 1)) > table[(*codes[parents],)][..., :-1]).sum(axis=-1)
    return pd.DataFrame(rng.permutation(codes).T).add_prefix("v").astype("category")


def numbers(n_rows: int, n_columns: int, n_classes: int) -> pd.DataFrame:
    """Numbers in correlated pairs, of which the first twenty tell about the class."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    X = rng.normal(size=(n_rows, n_columns))
    X[:, :20] += rng.normal(size=(n_classes, 20))[y, :n_columns]
    X[:, 1::2] += X[:, ::2]
    return pd.DataFrame(X).add_prefix("v").assign(y=pd.Categorical(y))


def by_columns(data: Path) -> pd.DataFrame:
    """Learners get a sparse network, and the others numbers."""
    sizes = 20, 200, 2000
    times = {
        name: [
            seconds(MODELS[name], sparse_rows(n) if "IBPSO" in name else numbers(5000, n, 2))
            for n in sizes
        ]
        for name in HEADLINE
    }
    table = pd.DataFrame(times, sizes).T
    steps("columns", table, 30)
    return table


def by_classes(data: Path) -> None:
    sizes = 2, 20, 200
    names = "TAN", "OSI classifier", "IBPSO learner"
    times = {name: [seconds(MODELS[name], numbers(10_000, 20, n)) for n in sizes] for name in names}
    steps("classes", pd.DataFrame(times, sizes).T, 12)


def by_groups(data: Path) -> None:
    """40,000 rows, in which a third of the cells repeat the first row of their group."""
    rows = sampled(data, "alarm", 40_000)
    is_repeated = np.random.default_rng(0).random(rows.shape) < 1 / 3
    times = {}
    for n_groups in 40, 400, 4000:
        groups = np.arange(len(rows)) % n_groups
        alike = rows.mask(is_repeated, rows.iloc[groups].set_axis(rows.index))
        times[n_groups] = {name: seconds(MODELS[name], alike, groups=groups) for name in HEADLINE}
    steps("groups", pd.DataFrame(times), 12)


def two_cores(data: Path) -> None:
    splice = pd.concat(classification_sets(data, "uci")["splice"], axis=1)
    splice = splice.astype("category")
    andes = sampled(data, "andes", 5000)
    times = {
        name: [
            seconds(clone(MODELS[name]).set_params(n_jobs=n), andes if "IBPSO" in name else splice)
            for n in (1, 2)
        ]
        for name in HEADLINE[1:]
    }
    table = pd.DataFrame(times, ["one core", "two"]).T
    table["times faster"] = table["one core"] / table["two"]
    show("Seconds on splice, or for a learner on andes", table, 2)
    for name in "OSI classifier", "IBPSO, tables":
        gain = table.loc[name, "times faster"]
        target(f"{name}, times faster with n_jobs=2 >= 1.6", gain, gain >= 1.6)


def memory(data: Path) -> None:
    sets = classification_sets(data, "uci")
    million = sampled(data, "alarm", 1_000_000)
    allowed = round(3 * million.memory_usage().sum() / 1e6 + 500)
    jobs = [
        *((name, "a million ALARM rows", million, allowed) for name in HEADLINE[:2] + HEADLINE[3:]),
        ("OSI classifier", "adult", pd.concat(sets["adult"], axis=1), 1000),
        ("OSI classifier", "letter", pd.concat(sets["letter"], axis=1), 1000),
        ("OSI classifier", "200 classes", numbers(10_000, 20, 200), 500),
        ("IBPSO learner", "link", sampled(data, "link", 5000), 1000),
        ("IBPSO learner", "2,000 columns", sparse_rows(2000), 2000),
    ]
    for name, what, rows, most in jobs:
        time, peak = measured(MODELS[name], rows)
        target(f"{name} on {what} ({time:.2g} s), peak MB < {most}", peak, peak < most)


def stream(data: Path, kind: type) -> str:
    net, model = bn.BayesianNetwork.from_bif(data / "networks" / "alarm.bif"), kind(random_state=0)
    found = []
    for chunk in range(100):
        X, y = split(net.sample(200_000, random_state=chunk))
        found.append(watched(partial(model.partial_fit, X, y, classes=y.cat.categories)))
    seconds, peaks = np.transpose(found)
    return (
        f"{kind.__name__}.partial_fit, 100 chunks of 200,000 rows: the first {seconds[0]:.1f} s, "
        f"then {0.2 / seconds[1:].mean():.1f} million rows a second; peak MB "
        f"{peaks[1:10].max():.0f} in chunks 2 to 10, {peaks[-10:].max():.0f} in the last ten"
    )


def streaming(data: Path) -> None:
    for kind in bn.TANClassifier, bn.OSIBayesClassifier:
        print(in_new_process(stream, data, kind), flush=True)


def draw(rows: pd.DataFrame, columns: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    style = {"loglog": True, "marker": "o", "grid": True, "legend": False}
    rows.loc[HEADLINE].T.plot(ax=left, xlabel="rows (56 columns)", ylabel="seconds to fit", **style)
    columns.T.plot(ax=right, xlabel="columns (5,000 rows)", **style)
    figure.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    figure.savefig(path, dpi=100)


PARTS = {
    "rows": by_rows,
    "columns": by_columns,
    "classes": by_classes,
    "groups": by_groups,
    "cores": two_cores,
    "memory": memory,
    "streaming": streaming,
}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", default=list(PARTS), choices=list(PARTS))
    options.add_argument("--plot", type=Path, help="where to draw the rows and the columns")
    args = options.parse_args()
    with threadpool_limits(1):
        results = {part: PARTS[part](args.data) for part in args.parts}
    if args.plot:
        draw(results["rows"], results["columns"], args.plot)
