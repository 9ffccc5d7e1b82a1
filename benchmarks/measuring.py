"""The time and the peak memory of a call, in a process of its own."""

import tempfile
import threading
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from common import timed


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
    with get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def fit_saved(model: Any, path: Path) -> tuple[float, float]:
    rows = pd.read_pickle(path)
    X = rows.iloc[:, :-1]
    y = rows.iloc[:, -1]
    model.fit(X.iloc[:500, :5], y[:500])  # Loads the kernels.
    return watched(lambda: model.fit(X, y))


def measured(model: Any, rows: pd.DataFrame) -> tuple[float, float]:
    """A fit's seconds and peak megabytes. The last column is the target."""
    with tempfile.TemporaryDirectory() as folder:
        rows.to_pickle(Path(folder, "rows"))
        return in_new_process(fit_saved, model, Path(folder, "rows"))
