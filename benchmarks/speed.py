"""Our speed as ratios to peers on the same rows and one core."""

import os
import subprocess
import sys
import tempfile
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
from measuring import in_new_process, watched
from skbnswarm._counts.table import dense_counts, make_table
from skbnswarm.baselines import HillClimbing

TAN_PEERS = ["bnlearn", "pyAgrum", "pgmpy"]  # PyBNesian has no TAN.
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
        ours = best_time(model.fit, *split(rows))
        faster(f"TAN fit, {name}", ours, peer_times("TAN fit", rows), 3.33)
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
        most = 1.3 if work == "fit" else 1
        target(
            f"OSI {work}, over boosting's (worst {column.max():.2f}) <= {most}", mean, mean <= most
        )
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


PARTS = {part.__name__: part for part in (tan, osi, climbing, counting, reading, start)}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", default=list(PARTS), choices=list(PARTS))
    args = options.parse_args()
    with threadpool_limits(1):
        for part in args.parts:
            began = time.perf_counter()
            PARTS[part](args.data)
            print(f"({part} took {time.perf_counter() - began:.0f} s)\n", flush=True)
