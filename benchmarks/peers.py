"""Run another library's job in a process of its own, on one core, and time only the call.

PyBNesian may need its own environment: set SKBNSWARM_PYBNESIAN to that Python. R is found through
SKBNSWARM_RSCRIPT or the path. For TAN, the last column is the class.
"""

import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

TIME_LIMIT = 300  # seconds of processor time
_LOADING = 10  # more seconds, for imports and reading the rows
_SLOW_ROWS = 1000  # A library that predicts row by row is timed on these, and scaled up.


class Result(NamedTuple):
    seconds: float
    edges: list[tuple[str, str]] | None
    completed: pd.DataFrame | None


def plain(rows: pd.DataFrame) -> pd.DataFrame:
    """The same table with names and states that every library takes, and no unused state."""
    columns = {}
    for position, (_, column) in enumerate(rows.items()):
        column = column.astype("category").cat.remove_unused_categories()
        states = [f"s{code:02}" for code in range(len(column.cat.categories))]
        columns[f"v{position}"] = column.cat.rename_categories(states)
    return pd.DataFrame(columns)


def run(job: str, rows: pd.DataFrame, seconds: int = TIME_LIMIT) -> Result | None:
    """The job's result on numbers or on rows from `plain`; None if it ran out of time."""
    here, limit = Path(__file__), seconds + _LOADING
    command = [sys.executable, here]
    if job.startswith("bnlearn"):
        command = [os.environ.get("SKBNSWARM_RSCRIPT", "Rscript"), here.with_suffix(".R")]
    elif job.startswith("PyBNesian"):
        command[0] = os.environ.get("SKBNSWARM_PYBNESIAN", sys.executable)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows.to_csv(folder / "rows.csv", index=False)
        done = subprocess.run(
            [*command, job, folder / "rows.csv", folder],
            env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit, limit)),
            capture_output=True,
            text=True,
        )
        if done.returncode in (-signal.SIGXCPU, -signal.SIGKILL):
            return None
        if done.returncode:
            raise SystemExit(f"{job} failed (see docs/benchmarks.md):\n{done.stderr[-2000:]}")
        edges, completed = (
            pd.read_csv(path) if path.exists() else None
            for path in (folder / "edges.csv", folder / "completed.csv")
        )
        edges = None if edges is None else list(map(tuple, edges.to_numpy()))
        return Result(float((folder / "seconds").read_text()), edges, completed)


def _pybnesian(job: str, rows: pd.DataFrame) -> Callable[[], Any]:
    import pyarrow
    import pybnesian

    if (rows.dtypes == "float64").all():
        batch, kind = pyarrow.record_batch(rows.to_dict("list")), pybnesian.GaussianNetworkType()
        return lambda: pybnesian.hc(batch, bn_type=kind, score="bic", operators=["arcs"]).arcs()
    columns = [
        pyarrow.DictionaryArray.from_arrays(
            column.cat.codes.to_numpy(), list(column.cat.categories)
        )
        for _, column in rows.items()
    ]
    batch, kind = pyarrow.record_batch(columns, list(rows)), pybnesian.DiscreteBNType()
    return lambda: pybnesian.hc(batch, bn_type=kind, score="bic", operators=["arcs"]).arcs()


def _pyagrum(job: str, rows: pd.DataFrame) -> Callable[[], Any]:
    import pyagrum
    from pyagrum import skbn

    pyagrum.setNumberOfThreads(1)
    if "TAN" in job:
        X, y = rows.iloc[:, :-1].astype(str), rows.iloc[:, -1].astype(str)
        model = skbn.createBNClassifier(learningMethod="TAN", prior="Smoothing", priorWeight=1)
        if job.endswith("fit"):
            return lambda: model.fit(X, y)
        model.fit(X[:50_000], y[:50_000])
        return lambda: model.predict_proba(X[:_SLOW_ROWS])
    learner = pyagrum.BNLearner(sys.argv[2])
    learner.setNumberOfThreads(1)
    if job.endswith("tabu"):
        learner.useScoreBIC()
        learner.useNoPrior()
        learner.useLocalSearchWithTabuList()
    name = learner.nameFromId
    return lambda: [(name(parent), name(child)) for parent, child in learner.learnDAG().arcs()]


def _pgmpy(job: str, rows: pd.DataFrame) -> Callable[[], Any]:
    from pgmpy.estimators import BayesianEstimator, HillClimbSearch, TreeSearch
    from pgmpy.models import DiscreteBayesianNetwork

    def tan(rows: pd.DataFrame) -> Any:
        search = TreeSearch(rows, root_node=rows.columns[0], n_jobs=1)
        tree = search.estimate("tan", class_node=rows.columns[-1], show_progress=False)
        model = DiscreteBayesianNetwork(tree.edges())
        model.add_cpds(*BayesianEstimator(model, rows).get_parameters(prior_type="K2", n_jobs=1))
        return model

    if job.endswith("fit"):
        return lambda: tan(rows)
    if job.endswith("predict"):
        model = tan(rows[:50_000])
        return lambda: model.predict_probability(rows.iloc[:_SLOW_ROWS, :-1])
    return lambda: list(HillClimbSearch(rows).estimate("bic-d", show_progress=False).edges())


def _main(job: str, path: str, folder: str) -> None:
    rows = pd.read_csv(path)
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    prepare = {"PyBNesian": _pybnesian, "pyAgrum": _pyagrum, "pgmpy": _pgmpy}[job.split()[0]]
    times: list[float] = []
    while len(times) < 5 and sum(times) < 1:
        call, start = prepare(job, rows), time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    scale = len(rows) / _SLOW_ROWS if job.endswith("predict") else 1
    Path(folder, "seconds").write_text(str(min(times) * scale))
    if isinstance(result, list):
        pd.DataFrame(result, columns=["from", "to"]).to_csv(Path(folder, "edges.csv"), index=False)


if __name__ == "__main__":
    _main(*sys.argv[1:])
