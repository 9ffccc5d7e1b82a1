"""How much each model worsens when a field table is weighted, repeated, padded or damaged."""

import warnings
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

import rivals
import skbnswarm as bn
from common import classification_sets, parser, regression_sets, show, target

MOST_TRAINED = 3000
MOST_TESTED = 10_000
SLACK = 0.01


class Split(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series
    weights: np.ndarray | None = None

    def rows(self, rows: Any) -> "Split":
        X = self.X.iloc[rows].reset_index(drop=True)
        return self._replace(X=X, y=self.y.iloc[rows].reset_index(drop=True))

    def with_both(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> "Split":
        return self._replace(X=change(self.X), X_test=change(self.X_test))


def balanced(split: Split, rng: Any) -> Split:
    return split._replace(weights=compute_sample_weight("balanced", split.y))


def oversampled(split: Split, rng: Any) -> Split:
    by_class = [np.flatnonzero(split.y == label) for label in split.y.unique()]
    most = max(map(len, by_class))
    extra = [rng.choice(rows, most - len(rows)) for rows in by_class]
    return split.rows(np.concatenate([*by_class, *extra]))


def heavy(split: Split, rng: Any) -> Split:
    return split._replace(weights=np.full(len(split.y), 1000.0))


def snapshots(split: Split, rng: Any) -> Split:
    split = split.rows(np.arange(len(split.y)).repeat(3))
    return split.with_both(lambda X: X.assign(snapshot=np.arange(len(X)) % 3))


def noise(split: Split, rng: Any) -> Split:
    def padded(X: pd.DataFrame) -> pd.DataFrame:
        return X.join(pd.DataFrame(rng.normal(size=(len(X), 100)), X.index).add_prefix("noise"))

    return split.with_both(padded)


def few_rows(split: Split, rng: Any) -> Split:
    return split.rows(slice(300))


def flipped(split: Split, rng: Any) -> Split:
    y = split.y.copy()
    for row in rng.choice(len(y), len(y) // 100, replace=False):
        y.iloc[row] = rng.choice(split.y[split.y != split.y.iloc[row]].unique())
    return split._replace(y=y)


def rare_category(split: Split, rng: Any) -> Split:
    """Two training rows of the rarest outcome have it, by chance, and then 5% of the test rows."""

    def branches(n_rows: int, rare: Any) -> pd.Categorical:
        values = rng.choice(["north", "south", "east"], n_rows).astype(object)
        values[rare] = "new"
        return pd.Categorical(values, ["north", "south", "east", "new"])

    if pd.api.types.is_numeric_dtype(split.y):
        rarest = np.argsort(split.y.to_numpy())[-2:]
    else:
        rarest = np.flatnonzero(split.y == split.y.value_counts().idxmin())[:2]
    X = split.X.assign(branch=branches(len(split.y), rarest))
    X_test = split.X_test.assign(branch=branches(len(split.y_test), slice(None, None, 20)))
    return split._replace(X=X, X_test=X_test)


def blank_column(split: Split, rng: Any) -> Split:
    """A column has two gaps in training, and nothing but gaps at prediction."""
    name = split.X.columns[rng.integers(split.X.shape[1])]
    X = split.X.assign(**{name: split.X[name].mask(np.arange(len(split.y)) < 2)})
    blank = split.X_test[name].mask(np.ones(len(split.y_test), dtype=bool))
    return split._replace(X=X, X_test=split.X_test.assign(**{name: blank}))


def survey_weights(split: Split, rng: Any) -> Split:
    return split._replace(weights=np.ceil(rng.lognormal(7, 0.8, len(split.y))))


def restated_column(split: Split, rng: Any) -> Split:
    name = split.X.select_dtypes("number").nunique().idxmax()

    def restated(X: pd.DataFrame) -> pd.DataFrame:
        copies = {f"copy{n}": X[name] * rng.normal(n + 1, 0.01, len(X)) for n in range(10)}
        return X.assign(**copies)

    return split.with_both(restated)


def wild_cells(split: Split, rng: Any) -> Split:
    def damaged(X: pd.DataFrame) -> pd.DataFrame:
        numbers = X.select_dtypes("number")
        return X.assign(**numbers.mask(rng.random(numbers.shape) < 0.01, numbers * 1000))

    return split.with_both(damaged)


CHANGES: dict[str, Callable[[Split, Any], Split]] = {
    "none": lambda split, rng: split,
    "balanced weights": balanced,
    "oversampling": oversampled,
    "weights ×1,000": heavy,
    "three snapshots per row": snapshots,
    "100 columns of noise": noise,
    "300 training rows": few_rows,
    "1% of labels flipped": flipped,
    "a rare category": rare_category,
    "a column blank at prediction": blank_column,
    "uneven survey weights": survey_weights,
    "one column restated ten times": restated_column,
    "1% of numbers ×1,000": wild_cells,
}
BY_AUC = ("balanced weights", "oversampling")  # They shift the base rate on purpose.


def measure(model: Any, X: pd.DataFrame, y: pd.Series, change: str, seed: int) -> dict:
    is_number = pd.api.types.is_numeric_dtype(y)
    sizes = min(len(y) // 2, MOST_TRAINED), min(len(y) // 2, MOST_TESTED)
    X, X_test, y, y_test = train_test_split(
        X,
        y,
        train_size=sizes[0],
        test_size=sizes[1],
        random_state=seed,
        stratify=None if is_number else y,
    )
    split = CHANGES[change](Split(X, y, X_test, y_test), np.random.default_rng(seed))
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fitted = clone(model).fit(split.X, split.y, sample_weight=split.weights)
        if is_number:  # A rise of 0.01 in this loss is 1% of the RMSE.
            return {
                "loss": np.log(root_mean_squared_error(split.y_test, fitted.predict(split.X_test)))
            }
        proba = fitted.predict_proba(split.X_test)
    truth = np.asarray(fitted.classes_) == split.y_test.to_numpy()[:, None]
    return {"loss": log_loss(truth, proba), "1 - AUC": 1 - roc_auc_score(truth, proba)}


def worsening(sets: dict[str, Any], models: dict[str, Any], args: Namespace) -> None:
    def job(label: str, name: str, change: str, seed: int) -> Any:
        arguments = models[label], *sets[name], change, seed
        if args.cache and label != "OSI":
            key = f"robustness {label} {name} {change} {seed}"
            return delayed(rivals.remembered)(args.cache, key, *arguments, measure=measure)
        return delayed(measure)(*arguments)

    changes = [change for change in CHANGES if not (args.regression and change in BY_AUC)]
    keys = pd.MultiIndex.from_product([models, sets, changes, range(args.splits)])
    found = pd.DataFrame(Parallel(args.jobs)(job(*key) for key in keys), keys)
    found = found.groupby(level=[0, 1, 2], sort=False).mean()
    rises = {}
    for change in changes[1:]:
        column = found["1 - AUC" if change in BY_AUC else "loss"].unstack(sort=False)
        rises[change] = (column[change] - column["none"]).unstack(0, sort=False)
    table = pd.DataFrame({change: rise.mean() for change, rise in rises.items()}).T
    excess = pd.DataFrame({c: rise["OSI"] - rise["boosting"] for c, rise in rises.items()})
    table["worst table, less boosting's"] = excess.max()
    table["which is"] = excess.idxmax()
    show("Mean rise in log-loss or in log RMSE; fall in AUC where the base rate shifts", table)
    for change, mean in excess.mean().items():
        target(f"{change}: our rise less boosting's <= {SLACK}", mean, mean <= SLACK)


def diamonds(X: pd.DataFrame, y: pd.Series) -> None:
    model = bn.OSIBayesClassifier(random_state=0).fit(X, y)
    importances = pd.Series(model.feature_importances_, X.columns, name="importance")
    show("Diamonds", importances.to_frame().T)
    lead = importances[["depth", "table"]].sum() - importances[["x", "y"]].sum()
    target("depth and table, less x and y > 0", lead, lead > 0)


CURVES: dict[str, Callable[[Any], Any]] = {
    "line": lambda x: 0.8 * x,
    "wave": lambda x: 0.7 * np.sin(2 * x),
    "bowl": lambda x: 0.6 * np.abs(x),
    "step": lambda x: 0.8 * (x > 0.5),
    "flat": lambda x: 0 * x,
}
LEVELS = np.array([-0.5, 0, 0.3, 0.8, -0.8])
LEVEL_SHARES = [0.45, 0.3, 0.15, 0.08, 0.02]


def coverage(n_rows: int, correlation: float, seed: int) -> float:
    """The share of the rows and columns at which the interval holds the true, centred effect."""
    rng = np.random.default_rng(seed)
    common = np.sqrt(correlation) * rng.normal(size=(n_rows, 1))
    numbers = common + np.sqrt(1 - correlation) * rng.normal(size=(n_rows, len(CURVES)))
    X = pd.DataFrame(numbers, columns=list(CURVES))
    truth = pd.DataFrame({name: curve(X[name]) for name, curve in CURVES.items()})
    levels = rng.choice(len(LEVELS), n_rows, p=LEVEL_SHARES)
    X["level"] = pd.Categorical(levels)
    truth["level"] = LEVELS[levels]
    truth -= truth.mean()
    y = rng.random(n_rows) < expit(truth.sum(axis=1) - seed % 2)
    effects = bn.OSIBayesClassifier(random_state=0).fit(X, y).effects()
    covered = []
    for name, curve in effects.groupby("column"):
        is_number = name in CURVES
        rows = curve.iloc[np.searchsorted(curve["high"], X[name]) if is_number else levels]
        covered.append(truth[name].between(rows["lower"].to_numpy(), rows["upper"].to_numpy()))
    return float(np.mean(covered))


def intervals() -> None:
    table = {
        f"correlation {correlation}": {
            f"{n_rows:,} rows": np.mean([coverage(n_rows, correlation, s) for s in range(10)])
            for n_rows in (500, 2000, 10_000)
        }
        for correlation in (0.0, 0.5)
    }
    table = pd.DataFrame(table)
    show("Coverage of the 95% intervals", table)
    target("lowest coverage >= 0.88", table.min().min(), table.min().min() >= 0.88)
    target("highest coverage <= 0.99", table.max().max(), table.max().max() <= 0.99)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--readings", action="store_true", help="importances and intervals")
    options.add_argument("--regression", action="store_true", help="the regressor and its tables")
    options.add_argument("--no-catboost", action="store_true", help="it takes most of the time")
    options.add_argument("--tables", nargs="*", help="only these tables")
    options.add_argument("--splits", type=int, default=1)
    options.add_argument("--cache", type=Path, help="folder that keeps the rivals' results")
    options.add_argument("--jobs", type=int, default=-1)
    args = options.parse_args()
    if args.regression:
        sets = regression_sets(args.data)
        kinds = bn.OSIBayesRegressor, rivals.boosted_regression, rivals.CatBoostRegression
    else:
        sets = classification_sets(args.data, "field")
        kinds = bn.OSIBayesClassifier, rivals.boosting, rivals.CatBoost
    models = {"OSI": kinds[0](random_state=0), "boosting": kinds[1]()}
    if not args.no_catboost:
        models["CatBoost"] = kinds[2]()
    if args.readings:
        diamonds(*sets["diamonds"])
        intervals()
    else:
        worsening({name: sets[name] for name in args.tables or sets}, models, args)
