"""Our speed as ratios to peers on the same rows and one core, and how it scales."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from sklearn.naive_bayes import CategoricalNB
from threadpoolctl import threadpool_limits

import peers
import rivals
import skbnswarm as bn
from common import classification_sets, geometric_mean, parser, show, target, timed
from skbnswarm._counts.table import dense_counts, make_table
from skbnswarm.baselines import HillClimbing

TAN_PEERS = ["bnlearn", "pyAgrum", "pgmpy"]  # PyBNesian has no TAN.
HEADLINE = [
    bn.TANClassifier,
    bn.OSIBayesClassifier,
    bn.PSOBayesClassifier,
    bn.IBPSOStructureLearner,
]
FIRST_PREDICTION = """
import skbnswarm as bn
X, y = bn.datasets.make_tictactoe(return_X_y=True, as_frame=True)
bn.OSIBayesClassifier().fit(X.assign(n=range(len(X))), y).predict(X.assign(n=0))
"""


def sampled(data: Path, network: str, n_rows: int) -> pd.DataFrame:
    net = bn.BayesianNetwork.from_bif(data / "networks" / f"{network}.bif")
    return peers.plain(net.sample(n_rows, random_state=0))


def split(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    return rows.iloc[:, :-1], rows.iloc[:, -1]


def best_time(call: Callable[..., Any], *arguments: Any, repeats: int = 5) -> float:
    return timed(partial(call, *arguments), repeats)[1]


def peer_times(job: str, rows: pd.DataFrame) -> dict[str, float]:
    """Infinite for a peer that was stopped, long after the fastest had finished."""
    limit = 20 if job.endswith("fit") else 60
    results = {peer: peers.run(f"{peer} {job}", rows, limit) for peer in TAN_PEERS}
    return {peer: result.seconds if result else np.inf for peer, result in results.items()}


def faster(what: str, ours: float, theirs: dict[str, float], times: float) -> None:
    ratio = min(theirs.values()) / ours
    seconds = ", ".join(f"{name} {value:.4g} s" for name, value in {"ours": ours, **theirs}.items())
    target(f"{what} ({seconds}): times faster >= {times}", ratio, ratio >= times)


def tan(data: Path) -> None:
    sets = classification_sets(data, "paper", "uci")
    tables = {name: peers.plain(pd.concat(sets[name], axis=1)) for name in ("nursery", "splice")}
    tables["ALARM, a million rows"] = million = sampled(data, "alarm", 1_000_000)
    model = bn.TANClassifier(smoothing=1.0)
    for name, rows in tables.items():
        faster(
            f"TAN fit, {name}", best_time(model.fit, *split(rows)), peer_times("TAN fit", rows), 3
        )
    X, y = split(million)
    ours = best_time(model.predict_proba, X)
    faster("TAN predict_proba, a million rows", ours, peer_times("TAN predict", million), 5)
    codes = np.array([column.cat.codes for _, column in X.items()], dtype=np.int64).T
    naive = best_time(CategoricalNB().fit(codes, y.cat.codes).predict_proba, codes, repeats=3)
    faster("the same", ours, {"CategoricalNB": naive}, 1)


def osi(data: Path) -> None:
    ratios = {}
    for name, (X, y) in classification_sets(data, "paper", "uci").items():
        X = X.dropna(axis=1, how="all")  # Boosting cannot bin a column without a value.
        train, _ = next(bn.FiveByTwoCV(random_state=0).split(X, y))
        many, times = X.sample(100_000, replace=True, random_state=0), []
        for model in bn.OSIBayesClassifier(random_state=0), rivals.boosting():
            repeats = 5 if len(train) < 2000 else 2
            fit = best_time(model.fit, X.iloc[train], y.iloc[train], repeats=repeats)
            one = best_time(model.predict_proba, X.iloc[train[:1]])
            times.append([fit, best_time(model.predict_proba, many, repeats=1), one])
        ratios[name] = np.divide(*times)
    table = pd.DataFrame(ratios, ["fit", "predict 100,000 rows", "predict one row"]).T
    show("Default OSI's time over gradient boosting's", table, 2)
    for work, column in table.items():
        mean = geometric_mean(column)
        target(f"OSI {work}, over boosting's (worst {column.max():.2f}) <= 1", mean, mean <= 1)
    name, worst = table["fit"].idxmax(), table["fit"].max()
    target(f"OSI fit on the worst set ({name}), over boosting's <= 2", worst, worst <= 2)


def climbing(data: Path) -> None:
    for network in ("alarm", "win95pts", "andes"):
        rows = sampled(data, network, 5000)
        theirs = {"PyBNesian": peers.run("PyBNesian hc", rows).seconds}
        faster(f"HillClimbing, {network}", best_time(HillClimbing().fit, rows), theirs, 3)


def counting(data: Path) -> None:
    rows = sampled(data, "alarm", 1_000_000).iloc[:, :4]
    codes = np.array([column.cat.codes for _, column in rows.items()], dtype=np.uint8)
    table = make_table(codes, codes.max(axis=1) + 1, None)
    ours = best_time(dense_counts, table, range(4), repeats=20)
    scan = best_time(np.bitwise_or.reduce, codes.view(np.uint64).ravel(), repeats=20)
    print(f"counting a family of three parents in a million rows: {ours * 1000:.2f} ms,", end=" ")
    print(f"{scan / ours:.1%} of the reading speed, {codes.nbytes / scan / 1e9:.0f} GB/s")


def two_cores(data: Path) -> None:
    splice = classification_sets(data, "uci")["splice"]
    jobs = {bn.OSIBayesClassifier: splice, bn.IBPSOStructureLearner: [sampled(data, "andes", 5000)]}
    for kind, rows in jobs.items():
        one, two = (best_time(kind(n_jobs=n, random_state=0).fit, *rows, repeats=2) for n in (1, 2))
        faster(f"{kind.__name__}, n_jobs=2", two, {"n_jobs=1": one}, 1.6)


def watched(call: Callable[[], Any]) -> tuple[float, float]:
    """The call's seconds, and the process's peak resident megabytes during it."""
    process, peak, done = psutil.Process(), [0], threading.Event()

    def watch() -> None:
        while not peak[0] or not done.wait(0.002):
            peak[0] = max(peak[0], process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        return timed(call)[1], peak[0] / 1e6
    finally:
        done.set()


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that the memory measured is this job's alone, with the interpreter and the imports."""
    from multiprocessing import get_context

    with get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def fit_saved(kind: type, path: Path) -> tuple[float, float]:
    X, y = split(pd.read_pickle(path))
    model = kind(random_state=0)
    model.fit(X.iloc[:500, :5], y[:500])  # Loads the kernels.
    return watched(lambda: model.fit(X, y))


def measured(kind: type, rows: pd.DataFrame) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        rows.to_pickle(Path(folder, "rows"))
        return in_new_process(fit_saved, kind, Path(folder, "rows"))


def memory(data: Path) -> None:
    sets = classification_sets(data, "uci")
    jobs = {name: pd.concat(sets[name], axis=1) for name in ("adult", "letter")}
    for name, rows in jobs.items():
        peak = measured(bn.OSIBayesClassifier, rows)[1]
        target(f"OSI on {name}, peak MB < 1000", peak, peak < 1000)
    seconds, peak = measured(bn.IBPSOStructureLearner, sampled(data, "link", 5000))
    target(f"IBPSO on link ({seconds:.0f} s), peak MB < 1000", peak, peak < 1000)


def fit_and_predict(n_classes: int) -> tuple[float, float]:
    """On 10,000 rows of 20 correlated numbers: the fit's seconds, and the peak MB of both."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=10_000)
    X = rng.normal(size=(n_classes, 20))[y] + rng.normal(size=(len(y), 20))
    X[:, 1::2] += X[:, ::2]
    model = bn.OSIBayesClassifier(random_state=0)
    model.fit(X[:500, :5], y[:500] % 2)  # Loads the kernels.
    seconds, peak = watched(partial(model.fit, X, y))
    return seconds, max(peak, watched(partial(model.predict, X[:1]))[1])


def classes(data: Path) -> None:
    (few, _), (many, peak) = (in_new_process(fit_and_predict, n) for n in (20, 200))
    target(f"OSI, ten times the classes ({many:.1f} s): time <= 12", many / few, many <= 12 * few)
    target("OSI, 200 classes, through the first prediction: peak MB < 500", peak, peak < 500)


def wide_table(n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Numbers in correlated pairs, of which one column in ten tells about the class."""
    rng = np.random.default_rng(0)
    y, X = rng.integers(2, size=5000), rng.normal(size=(5000, n_columns))
    X[:, ::10] += 0.3 * y[:, None]
    X[:, 1::2] += X[:, ::2]
    return X, y


def scaling(data: Path, picture: Path | None = None) -> None:
    million, sizes, seconds = sampled(data, "alarm", 1_000_000), [10_000, 100_000, 1_000_000], {}
    allowed = 3 * million.memory_usage().sum() / 1e6 + 500
    for kind in HEADLINE:
        times, peaks = zip(*(measured(kind, million[:n_rows]) for n_rows in sizes))
        name, ratio = kind.__name__, times[2] / times[1]
        seconds[name] = times
        target(f"{name}, ten times the rows ({times[2]:.2f} s): time <= 12", ratio, ratio <= 12)
        target(f"{name}, a million rows: peak MB <= {allowed:.0f}", peaks[2], peaks[2] <= allowed)
    widths, model = [100, 300, 1000], bn.OSIBayesClassifier(random_state=0)
    times = [best_time(model.fit, *wide_table(width), repeats=1) for width in widths]
    ratio = times[2] / times[0]
    target(f"OSI, ten times the columns ({times[2]:.0f} s): time <= 30", ratio, ratio <= 30)
    if picture:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(9, 3.5), layout="constrained")
        left, right = figure.subplots(1, 2)
        style = {"loglog": True, "marker": "o", "grid": True, "ylabel": "seconds to fit"}
        pd.DataFrame(seconds, sizes).plot(ax=left, xlabel="rows (36 columns)", **style)
        by_width = pd.DataFrame({"OSIBayesClassifier": times}, widths)
        by_width.plot(ax=right, xlabel="columns (5,000 rows)", color="C1", **style)
        figure.savefig(picture, dpi=100)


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
    for kind in HEADLINE[:2]:
        print(in_new_process(stream, data, kind), flush=True)


def mixed_table(n_rows: int) -> pd.DataFrame:
    """Twenty columns: fractions, some with gaps, whole numbers, categories and an identifier."""
    rng, columns = np.random.default_rng(0), {}
    for n in range(4):
        gaps = rng.random(n_rows) < 0.05
        columns[f"exact{n}"] = rng.normal(size=n_rows)
        columns[f"price{n}"] = np.where(gaps, np.nan, rng.gamma(2, 50, n_rows).round(2))
        columns[f"count{n}"] = rng.integers(10 ** (n + 2), size=n_rows)
        columns[f"answer{n}"] = rng.choice(["yes", "no", "not sure"], n_rows)
    for n in range(3):
        columns[f"town{n}"] = rng.choice([f"Town {k}, North" for k in range(200)], n_rows)
    return pd.DataFrame(columns).assign(id=[f"C{k:07}" for k in range(n_rows)])


def reading_seconds(reader: Callable[[Path], Any], path: Path) -> float:
    """Processor time, over all threads, and with no watcher of memory to add to it."""
    began = time.process_time()
    reader(path)
    return time.process_time() - began


def reading_megabytes(reader: Callable[[Path], Any], path: Path) -> float:
    before = psutil.Process().memory_info().rss / 1e6
    return watched(partial(reader, path))[1] - before


def reading(data: Path) -> None:
    mixed = mixed_table(1_000_000)
    texts = mixed.select_dtypes(exclude="number")
    tables = {
        "mixed": mixed,
        "numbers": mixed.select_dtypes("number"),
        "texts": texts.assign(note=texts["id"] + " moved from " + texts["town0"] + " last year"),
    }
    for name, table in tables.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            table.to_csv(path, index=False)
            for what, cost, most in ("seconds", reading_seconds, 1.5), ("MB", reading_megabytes, 3):
                mine = in_new_process(cost, bn.read_table, path)
                other = in_new_process(cost, pd.read_csv, path)
                claim = f"read_table, {name}, {what} ({mine:.4g}) over read_csv's ({other:.4g})"
                target(f"{claim} <= {most}", mine / other, mine <= most * other)


def start(data: Path) -> None:
    def seconds(code: str, cache: str, repeats: int) -> float:
        settings = {**os.environ, "NUMBA_CACHE_DIR": cache}
        call = partial(subprocess.run, [sys.executable, "-c", code], check=True, env=settings)
        return timed(call, repeats)[1]

    with tempfile.TemporaryDirectory() as folder:
        caches = [str(Path(folder, name)) for name in "abc"]
        colds = [seconds(FIRST_PREDICTION, cache, 1) for cache in caches]
        warm = seconds(FIRST_PREDICTION, caches[0], 5)
        floor = seconds("import sklearn.ensemble, pandas", caches[0], 5)
    cold, each = float(np.median(colds)), np.round(colds, 1)
    target(f"seconds to a first prediction, compiling: the median of {each} < 20", cold, cold < 20)
    target(f"compiled: seconds past the imports' {floor:.2f} <= 1", warm - floor, warm - floor <= 1)


PARTS = {
    part.__name__: part
    for part in (
        tan,
        osi,
        climbing,
        counting,
        two_cores,
        memory,
        classes,
        scaling,
        streaming,
        reading,
        start,
    )
}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", default=list(PARTS), choices=list(PARTS))
    options.add_argument("--plot", type=Path, help="where to draw the scaling plot")
    args = options.parse_args()
    PARTS["scaling"] = partial(scaling, picture=args.plot)
    with threadpool_limits(1):
        for part in args.parts:
            began = time.perf_counter()
            PARTS[part](args.data)
            print(f"({part} took {time.perf_counter() - began:.0f} s)\n", flush=True)
