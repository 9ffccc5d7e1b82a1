"""The default classifier against its rivals, 5×2: on 23 data sets, the field tables or flights."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import rivals
import skbnswarm as bn
from common import classification_sets, geometric_mean, parser, show, target
from measuring import measured
from skbnswarm._search.working import make_working

PAPER = ["car", "cmc", "ecoli", "nursery", "spect", "tictactoe", "vote"]
# The defaults were chosen on these sets, and only confirmed on the others.
TUNING = [
    *("adult", "car", "cmc", "diabetes", "kr-vs-kp", "letter", "lymphography"),
    *("optdigits", "segment", "soybean", "spect", "tictactoe", "vehicle"),
]
FIELD_TUNING = ["attrition", "credit-data", "diamonds", "hmda", "mlc-churn", "oj"]
FLIGHTS_TRAINED, FLIGHTS_TESTED = (30_000, 250_000), 60_000
RIVALS = {
    "forest": rivals.forest(),
    "boosting": rivals.boosting(),
    "logistic": rivals.logistic(),
    "CatBoost": rivals.CatBoost(),
}
FIELD_RIVALS = {
    "EBM": rivals.EBM(),
    "CatBoost": RIVALS["CatBoost"],
    "CatBoost, 5 folds": rivals.CatBoost(n_folds=5),
    "boosting": RIVALS["boosting"],
}
WITH_BLANKS = ("forest", "boosting", "OSI, unknown")
ABLATIONS: dict[str, dict[str, Any]] = {
    "Laplace smoothing": {"smoothing": 1.0},
    "the paper's `ll` fitness": {"fitness": "ll"},
    "no node weights": {"node_weights": False},
    "no Gaussian factors": {"gaussian": False},
    "no rounds": {"n_rounds": 0},
    "five bins at any size": {"n_bins": 5},
    "quantile bins": {"binning": "quantile"},
    "one network": {"n_networks": 1},
    "the paper's competition (`elitist=False`)": {"elitist": False},
    "no shortlist": {"max_candidates": None},
    "the start, with no search": {"max_iter": 0},
    "swarms and local search": {"local_search": True},
}
LONG_ABLATIONS: dict[str, dict[str, Any]] = {
    "no Gaussian factors": {"gaussian": False},
    "five bins at any size": {"n_bins": 5},
    "a search on 50,000 rows": {"max_samples": 50_000},
}


class NoSwarm:
    def __init__(self, problem: Any) -> None:
        self.network = make_working(problem)

    def iterate(self, fitness: Any) -> None:
        pass

    def forget_scores(self) -> None:
        pass


class LocalSearchAlone(bn.OSIBayesClassifier):
    """The same starts, weights and iterations, with no swarm."""

    def _swarm_maker(self, n_columns: int) -> Any:
        return NoSwarm


def osi(**parameters: Any) -> Any:
    return bn.OSIBayesClassifier(random_state=0, **parameters)


def compile_kernels() -> None:
    """That is no part of a fit's time."""
    X, y = bn.datasets.make_tictactoe(return_X_y=True, as_frame=True)
    osi().fit(X.assign(n=range(len(X))), y)


def chosen(models: dict[str, Any], args: Namespace) -> dict[str, Any]:
    """Our default, which comes first, and those of the others that were asked for."""
    if args.models is None:
        return models
    if unknown := [label for label in args.models if label not in models]:
        raise SystemExit(f"--models has {unknown}, but this part has only {list(models)}.")
    return {label: models[label] for label in [next(iter(models)), *args.models]}


def run(models: dict[str, Any], sets: dict[str, Any], args: Namespace) -> pd.DataFrame:
    """Mean results by data set, with one column per measure and model."""

    def job(label: str, key: str, *arguments: Any) -> Any:
        if args.cache and label in RIVALS | FIELD_RIVALS:
            return delayed(rivals.remembered)(args.cache, key, *arguments)
        return delayed(rivals.measure)(*arguments)

    compile_kernels()
    jobs = {
        (name, label, fold): job(
            label, f"{label} {name} {fold}", model, X, y, train, test, label in WITH_BLANKS
        )
        for label, model in chosen(models, args).items()
        for name, (X, y) in sets.items()
        for fold, (train, test) in enumerate(bn.FiveByTwoCV(random_state=0).split(X, y))
        if fold < args.folds and (not args.ablations or fold < (1 if len(X) > 2000 else 4))
    }
    results = pd.DataFrame(Parallel(args.jobs)(jobs.values()), pd.MultiIndex.from_tuples(jobs))
    if args.out:
        results.to_csv(args.out, index_label=["set", "model", "split"])
    return results.groupby(level=[0, 1], sort=False).mean().unstack(sort=False)


def with_means(table: pd.DataFrame) -> pd.DataFrame:
    tuning = table.index.isin(TUNING + FIELD_TUNING)
    groups = {"the paper's": table.index.isin(PAPER), "tuning": tuning, "confirming": ~tuning}
    means = {
        f"mean, {name} {own.sum()}": table[own].mean() for name, own in groups.items() if own.any()
    }
    return pd.concat([table, pd.DataFrame({**means, f"mean, all {len(table)}": table.mean()}).T])


def costs(results: pd.DataFrame, sets: dict[str, Any]) -> None:
    """The default's time against boosting's, and its memory on the set with the most cells."""
    seconds = results["seconds"]
    if "boosting" in seconds:
        ratios = seconds["OSI"] / seconds["boosting"]
        show("Processor seconds to fit", seconds.assign(**{"OSI over boosting": ratios}), 2)
        mean, worst = geometric_mean(ratios), ratios.max()
        target("fit's time over boosting's, geometric mean <= 1.3", mean, mean <= 1.3)
        target(f"on the worst set ({ratios.idxmax()}) <= 2", worst, worst <= 2)
    name = max(sets, key=lambda name: sets[name][0].size * sets[name][1].nunique())
    peak = measured(osi(), pd.concat(sets[name], axis=1))[1]
    target(f"peak MB of a fit on all of {name} < 1000", peak, peak < 1000)


def against_rivals(sets: dict[str, Any], args: Namespace) -> None:
    models = {
        "OSI": osi(),
        "OSI, one network": osi(n_networks=1),
        "OSI, unknown": osi(missing="unknown"),
        "PSO": bn.PSOBayesClassifier(random_state=0),
        "TAN": bn.TANClassifier(),
        "AODE": bn.AODEClassifier(),
        **RIVALS,
    }
    results = run(models, sets, args)
    accuracy, loss = results["accuracy"], results["log_loss"]
    for title, table in ("Accuracy", accuracy), ("Log-loss", loss):
        show(title, with_means(table.drop(columns="OSI, unknown", errors="ignore")))
    if "blanked" in results:
        blanked = results["blanked"].dropna(axis=1)
        show("Accuracy with a fifth of the test cells blank", with_means(blanked).iloc[len(sets) :])
        if set(WITH_BLANKS) <= set(blanked):
            lead = blanked["OSI, unknown"].mean() - blanked[["forest", "boosting"]].mean().max()
            target("with blanks, less the better tree rival's >= 0", lead, lead >= 0)
    for label, least in (("OSI", 0.868), ("OSI, one network", 0.850)):
        if label in accuracy:
            mean = accuracy.loc[PAPER, label].mean()
            target(f"{label} on the paper's sets >= {least}", mean, mean >= least)
    target("mean accuracy >= 0.903", accuracy["OSI"].mean(), accuracy["OSI"].mean() >= 0.903)
    target("mean log-loss <= 0.230", loss["OSI"].mean(), loss["OSI"].mean() <= 0.230)
    leads = accuracy.rsub(accuracy["OSI"], axis=0)
    for label in accuracy.columns.intersection(list(RIVALS)):
        lead, ratio = leads[label].mean(), loss["OSI"].mean() / loss[label].mean()
        most = 1 if label == "CatBoost" else 0.92
        target(f"accuracy less {label}'s >= 0", lead, lead >= 0)
        target(f"log-loss over {label}'s <= {most}", ratio, ratio <= most)
    for label, slack in (("TAN", 0.01), ("forest", 0.03), ("boosting", 0.03)):
        if label in leads:
            worst, lead = leads[label].idxmin(), leads[label].min()
            target(f"on the worst set ({worst}), less {label}'s >= -{slack}", lead, lead >= -slack)
    costs(results, sets)


def in_the_field(sets: dict[str, Any], args: Namespace) -> None:
    models = {
        "OSI": osi(),
        "gaussian=False": osi(gaussian=False),
        "max_parents=0": osi(max_parents=0),
        "max_parents=1": osi(max_parents=1),
        **FIELD_RIVALS,
    }
    results = run(models, sets, args)
    for title, measure in ("AUC", "auc"), ("Log-loss", "log_loss"), ("Seconds to fit", "seconds"):
        show(title, with_means(results[measure]))
    auc, loss, seconds = (results[measure].mean() for measure in ("auc", "log_loss", "seconds"))
    for label in auc.index.intersection(["CatBoost", "CatBoost, 5 folds"]):
        lead, excess = auc["OSI"] - auc[label], loss["OSI"] - loss[label]
        target(f"AUC less that of {label} >= 0", lead, lead >= 0)
        target(f"log-loss less that of {label} <= 0", excess, excess <= 0)
    if "EBM" in auc:
        lead, ratio = auc["OSI"] - auc["EBM"], seconds["OSI"] / seconds["EBM"]
        target("AUC less EBM's >= -0.002", lead, lead >= -0.002)
        target("time over EBM's <= 0.05", ratio, ratio <= 0.05)
    costs(results, sets)


def flights(sets: dict[str, Any], args: Namespace) -> None:
    """The rows are shuffled: the first ones train, and the last ones test."""
    X, y = sets["flights"]
    changed = {label: osi(**change) for label, change in LONG_ABLATIONS.items()}
    models = chosen({"OSI": osi(), **changed, "boosting": RIVALS["boosting"]}, args)
    compile_kernels()
    test = np.arange(len(X) - FLIGHTS_TESTED, len(X))
    found = {
        (f"{n_rows:,} rows", label): rivals.measure(model, X, y, np.arange(n_rows), test, False)
        for n_rows in FLIGHTS_TRAINED
        for label, model in models.items()
    }
    if args.out:
        pd.DataFrame(found).T.to_csv(args.out, index_label=["set", "model"])
    results = pd.DataFrame(found).T.unstack(sort=False)
    for title, measure in ("AUC", "auc"), ("Log-loss", "log_loss"):
        show(title, results[measure])
    if "boosting" in models:
        for size, lead in (results["auc", "OSI"] - results["auc", "boosting"]).items():
            target(f"on {size}, AUC less boosting's >= 0.02", lead, lead >= 0.02)
    costs(results, sets)


def ablations(sets: dict[str, Any], args: Namespace) -> None:
    models = {label: osi(**change) for label, change in {"default": {}, **ABLATIONS}.items()}
    models["local search alone"] = LocalSearchAlone(local_search=True, random_state=0)
    results = run(models, sets, args)
    table = {
        "accuracy, paper's 7": results["accuracy"].loc[PAPER].mean(),
        "accuracy, all 23": results["accuracy"].mean(),
        "log-loss, all 23": results["log_loss"].mean(),
    }
    show("One change at a time: the first four splits, or one past 2,000 rows", pd.DataFrame(table))


if __name__ == "__main__":
    options = parser(__doc__)
    parts = options.add_mutually_exclusive_group()
    parts.add_argument("--ablations", action="store_true", help="turn off one addition at a time")
    parts.add_argument("--field", action="store_true", help="the field tables, with EBM")
    parts.add_argument("--flights", action="store_true", help="one long table, at two sizes")
    options.add_argument("--models", nargs="*", help="run only these beside our default")
    options.add_argument("--out", type=Path, help="a CSV file for the results on every split")
    options.add_argument("--folds", type=int, default=10, help="use only the first N of the splits")
    options.add_argument("--cache", type=Path, help="folder that keeps the rivals' results")
    options.add_argument("--jobs", type=int, default=-1)
    args = options.parse_args()
    if args.field:
        in_the_field(classification_sets(args.data, "field"), args)
    elif args.flights:
        flights(classification_sets(args.data, "long"), args)
    else:
        part = ablations if args.ablations else against_rivals
        part(classification_sets(args.data, "paper", "uci"), args)
