"""The regressor against its rivals, 5×2 on twelve tables; what its parts add; and its memory."""

import time
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import RepeatedKFold
from threadpoolctl import threadpool_limits

import rivals
import skbnswarm as bn
from common import geometric_mean, parser, regression_sets, show, target
from measuring import in_new_process, watched

# The defaults were chosen on these tables, and only confirmed on the others.
TUNING = ["ames", "carseats", "college", "computers", "concrete", "hotel-rates"]
RIVALS = {
    "CatBoost": rivals.CatBoostRegression(),
    "boosting": rivals.boosted_regression(),
    "ridge": rivals.ridge(),
    "EBM": rivals.EBMRegression(),
}
ABLATIONS: dict[str, dict[str, Any]] = {
    "greedy edges, with no swarm": {"max_iter": 0},
    "no edges": {"max_parents": 0},
    "the linear start": {"n_rounds": 0},
}


def osi(**parameters: Any) -> Any:
    return bn.OSIBayesRegressor(random_state=0, **parameters)


def measure(model: Any, X: pd.DataFrame, y: pd.Series, train: Any, test: Any) -> dict:
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        started = time.process_time()
        fitted = clone(model).fit(X.iloc[train], y.iloc[train])
        result = {"seconds": time.process_time() - started}
        result["rmse"] = root_mean_squared_error(y.iloc[test], fitted.predict(X.iloc[test]))
        if hasattr(fitted, "predict_interval"):
            ranges = fitted.predict_interval(X.iloc[test])
            result["covered"] = y.iloc[test].between(ranges["lower"], ranges["upper"]).mean()
    return result


def run(models: dict[str, Any], sets: dict[str, Any], args: Namespace) -> pd.DataFrame:
    """Mean results by table, with one column per measure and model."""

    def job(label: str, key: str, *arguments: Any) -> Any:
        if args.cache and label in RIVALS:
            return delayed(rivals.remembered)(args.cache, key, *arguments, measure=measure)
        return delayed(measure)(*arguments)

    osi().fit(*make_friedman1(500, random_state=0))  # Compiling is no part of a fit's time.
    splitter = RepeatedKFold(n_splits=2, n_repeats=5, random_state=0)
    jobs = {
        (name, label, fold): job(label, f"regression {label} {name} {fold}", model, X, y, *rows)
        for label, model in models.items()
        for name, (X, y) in sets.items()
        for fold, rows in enumerate(splitter.split(X))
        if fold < args.folds
    }
    results = pd.DataFrame(Parallel(args.jobs)(jobs.values()), pd.MultiIndex.from_tuples(jobs))
    return results.groupby(level=[0, 1], sort=False).mean().unstack(sort=False)


def ratios(results: pd.DataFrame) -> pd.DataFrame:
    """The default's figure over each other model's, with geometric means."""
    table = results.drop(columns="OSI").rdiv(results["OSI"], axis=0)
    means = {"confirming": table[~table.index.isin(TUNING)], "all": table}
    rows = {f"geometric mean, {name}": part.apply(geometric_mean) for name, part in means.items()}
    return pd.concat([table, pd.DataFrame(rows).T])


def against_rivals(sets: dict[str, Any], args: Namespace) -> None:
    results = run({"OSI": osi(), **{label: RIVALS[label] for label in args.models}}, sets, args)
    errors = ratios(results["rmse"])
    seconds = ratios(results["seconds"]).iloc[-1]
    covered = results["covered", "OSI"]
    show("Our RMSE over theirs", errors.assign(**{"90% interval covers": covered}))
    show("Our time to fit over theirs", seconds.to_frame().T)
    for label in errors.columns.intersection(["CatBoost", "EBM"]):
        mean = errors[label].iloc[-1]
        target(f"RMSE over {label}'s <= 0.99", mean, mean <= 0.99)
    for label, most_error, most_time in ("CatBoost", 1.05, 1 / 3), ("ridge", 1.01, None):
        if label in errors:
            worst = errors[label].max()
            name = errors[label].idxmax()
            target(f"on {name}, over {label}'s <= {most_error}", worst, worst <= most_error)
            if most_time:
                target(f"time over {label}'s <= 1/3", seconds[label], seconds[label] <= most_time)
    if "boosting" in seconds:
        target("time over boosting's <= 1", seconds["boosting"], seconds["boosting"] <= 1)
    target("mean coverage from 0.87 to 0.93", covered.mean(), 0.87 <= covered.mean() <= 0.93)
    target("lowest coverage >= 0.85", covered.min(), covered.min() >= 0.85)


def ablations(sets: dict[str, Any], args: Namespace) -> None:
    results = run(
        {"OSI": osi(), **{k: osi(**change) for k, change in ABLATIONS.items()}}, sets, args
    )
    table = {name: 1 / ratios(results[name]).iloc[-1] for name in ("rmse", "seconds")}
    show("Over the default's, geometric mean", pd.DataFrame(table))


def fit_a_million() -> tuple[float, float]:
    X, y = make_friedman1(1_000_000, 20, noise=1, random_state=0)
    return watched(lambda: osi().fit(X, y))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--ablations", action="store_true", help="turn off one part at a time")
    options.add_argument("--memory", action="store_true", help="fit a million rows of 20 numbers")
    options.add_argument("--models", nargs="*", choices=list(RIVALS), default=list(RIVALS))
    options.add_argument("--tables", nargs="*", help="only these tables")
    options.add_argument("--folds", type=int, default=10, help="use only the first N of the splits")
    options.add_argument("--cache", type=Path, help="folder that keeps the rivals' results")
    options.add_argument("--jobs", type=int, default=-1)
    args = options.parse_args()
    if args.memory:
        seconds, megabytes = in_new_process(fit_a_million)
        target(f"peak MB of a fit of {seconds:.0f} s < 1500", megabytes, megabytes < 1500)
    else:
        sets = regression_sets(args.data)
        sets = {name: sets[name] for name in args.tables or sets}
        (ablations if args.ablations else against_rivals)(sets, args)
