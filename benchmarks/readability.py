"""What reading a classifier holds and costs: curves and pairs, monotone columns, and speed."""

import time
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import rivals
import skbnswarm as bn
from common import classification_sets, parser, show, target
from skbnswarm._encoding.frames import encode, raw_columns
from skbnswarm._ensemble.log_odds import LogOdds
from skbnswarm._estimators.base import model_of

Sets = dict[str, tuple[pd.DataFrame, pd.Series]]

# What a lender would insist on. The second classes are "good" and a denial's "yes".
CONSTRAINTS = {
    "credit-data": {
        "Seniority": 1,
        "Income": 1,
        "Assets": 1,
        "Expenses": -1,
        "Debt": -1,
        "Amount": -1,
    },
    "hmda": {"pirat": 1, "hirat": 1, "lvrat": 1, "chist": 1, "mhist": 1, "unemp": 1},
}


def osi(**parameters: Any) -> Any:
    return bn.OSIBayesClassifier(**{"random_state": 0, **parameters})


def splits(X: pd.DataFrame, y: pd.Series, n_folds: int) -> Any:
    for train, test in islice(bn.FiveByTwoCV(random_state=0).split(X, y), n_folds):
        yield (X.iloc[train], y.iloc[train]), (X.iloc[test], y.iloc[test])


def held(fitted: Any, X: pd.DataFrame) -> dict[str, float]:
    """One less the variance of what is left out of these rows' log-odds, over that of all."""
    model = model_of(fitted)
    odds = LogOdds.of(model, 1, 0).decomposition
    codes = encode(model.inputs, raw_columns(X), len(X))
    whole = np.diff(fitted.predict_log_proba(X))[:, 0]
    # An unknown value's code is one past the last state, and gets 0.
    curves = sum(np.append(curve[0], 0)[own] for curve, own in zip(odds.curves, codes))
    pairs = sum(
        np.pad(odds.surface(a, b)[0], (0, 1))[codes[a], codes[b]]
        for a, b in islice(odds.pair_variances, 10)
    )
    return {
        "curves": 1 - np.var(whole - curves) / np.var(whole),
        "and ten pairs": 1 - np.var(whole - curves - pairs) / np.var(whole),
    }


def variance(sets: Sets, n_folds: int) -> None:
    rows = {
        name: pd.DataFrame(
            held(osi().fit(*train), test[0]) for train, test in splits(X, y, n_folds)
        ).mean()
        for name, (X, y) in sets.items()
    }
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    show("Share of the held-out log-odds' variance", table)
    share = table.loc["mean", "and ten pairs"]
    target("curves and ten pairs hold >= 0.98", share, share >= 0.98)


def monotone(sets: Sets, n_folds: int) -> None:
    for name, signs in CONSTRAINTS.items():
        free, bound = (
            np.mean([
                roc_auc_score(y, osi(monotonic_cst=given).fit(*train).predict_proba(X)[:, 1])
                for train, (X, y) in splits(*sets[name], n_folds)
            ])
            for given in (None, signs)
        )  # fmt: skip
        claim = f"on {name}, AUC lost to constraints ({free:.4f} to {bound:.4f}) <= 0.005"
        target(claim, free - bound, free - bound <= 0.005)


def one_network(X: pd.DataFrame, y: pd.Series, n_folds: int) -> None:
    scores = [
        np.mean([model.fit(*train).score(*test) for train, test in splits(X, y, n_folds)])
        for model in (osi(n_networks=1, node_weights=False, random_state=s) for s in range(10))
    ]
    target("on hypothyroid, the worst of ten seeds >= 0.98", min(scores), min(scores) >= 0.98)


def seconds(call: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    started = time.process_time()
    call(*arguments, **options)
    return time.process_time() - started


def speed_on(X: pd.DataFrame, y: pd.Series, with_catboost: bool) -> dict[str, float]:
    """Each reading is the first of its model, so none is helped by what an earlier one kept."""
    many, model = X.sample(100_000, replace=True, random_state=0), osi()
    row = {"fit": seconds(model.fit, X, y), "effects": seconds(model.effects)}
    model.fit(X, y).predict_proba(X)
    row["predict_proba"] = min(seconds(model.predict_proba, many) for _ in range(3))
    row["reasons"] = seconds(model.reasons, many)
    if with_catboost:
        # All the rows would take it minutes, and a tenth of them is the harder target.
        row["CatBoost's SHAP"] = seconds(rivals.CatBoost().fit(X, y).shap_values, many[:10_000])
    return row


def speed(sets: Sets, with_catboost: bool) -> None:
    speed_on(*sets["credit-data"], False)  # It compiles.
    table = pd.DataFrame({name: speed_on(*own, with_catboost) for name, own in sets.items()}).T
    show("Processor seconds: ours on 100,000 rows, and CatBoost's on 10,000", table)
    limits = [("effects", "fit", 1), ("reasons", "predict_proba", 10)]
    for ours, other, most in limits + [("reasons", "CatBoost's SHAP", 1)] * with_catboost:
        ratio = (table[ours] / table[other]).max()
        target(f"at worst, {ours} over {other} <= {most}", ratio, ratio <= most)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--folds", type=int, default=10, help="use only the first N of the splits")
    options.add_argument("--no-catboost", action="store_true", help="skip its slow SHAP values")
    args = options.parse_args()
    field = classification_sets(args.data, "field")
    two_class = {name: (X, y) for name, (X, y) in field.items() if y.nunique() == 2}
    variance(two_class, args.folds)
    monotone(field, args.folds)
    one_network(*classification_sets(args.data, "uci")["hypothyroid"], args.folds)
    speed(two_class, not args.no_catboost)
