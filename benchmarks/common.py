"""What the benchmarks share: the data folder, the data sets and the way results are printed."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

NHANES_TIERS = [
    ["age", "sex", "race"],
    ["educ", "income"],
    ["smoked", "active", "alcohol"],
    ["bmi"],
    ["sbp", "hdl", "hba1c"],
    ["diabetes"],
    ["heart_attack", "stroke"],
]


def parser(description: str | None) -> argparse.ArgumentParser:
    """A command line with the data folder as an option."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument(
        "--data",
        type=Path,
        default=Path(__file__).resolve().parents[2] / "shared" / "data",
        help="folder that holds paper/, uci/ and networks/ (see docs/benchmarks.md)",
    )
    return result


def classification_sets(data: Path, *folders: str) -> dict[str, tuple[pd.DataFrame, pd.Series]]:
    """Every set in these folders by name, with text columns as categories."""
    sets = {name: table for folder in folders for name, table in _tables(data / folder).items()}
    return {name: (X, y.astype(str)) for name, (X, y) in sets.items()}


def regression_sets(data: Path) -> dict[str, tuple[pd.DataFrame, pd.Series]]:
    return _tables(data / "regression")


def _tables(folder: Path) -> dict[str, tuple[pd.DataFrame, pd.Series]]:
    paths = sorted(folder.glob("*.csv*"))
    if not paths:
        raise SystemExit(f"No data sets in {folder}. Pass --data.")
    sets = {}
    for path in paths:
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        y = frame.pop(frame.columns[-1])
        text = frame.select_dtypes(exclude="number").columns
        sets[path.name.partition(".")[0]] = frame.astype(dict.fromkeys(text, "category")), y
    return sets


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """The call's result and its shortest time in seconds."""
    best = np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        best = min(best, time.perf_counter() - start)
    return result, best


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.nanmean(np.log(np.asarray(values, dtype=float)))))


def show(title: str, table: pd.DataFrame, digits: int = 3) -> None:
    """Print a table as Markdown, ready for the docs."""

    def cell(value: Any) -> str:
        if isinstance(value, float):
            return "" if np.isnan(value) else f"{value:,.{digits}f}"
        return str(value)

    rows = [[table.index.name or "", *table.columns], ["---"] * (table.shape[1] + 1)]
    rows += [list(row) for row in table.itertuples()]
    print(f"\n{title}\n")
    print("\n".join("| " + " | ".join(map(cell, row)) + " |" for row in rows), flush=True)


def target(claim: str, figure: float, met: bool) -> None:
    """Print one target with what was measured."""
    print(f"{'met   ' if met else 'MISSED'} {claim}: {figure:.5g}", flush=True)
