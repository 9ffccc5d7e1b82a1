"""Check what `compare` was given, before anything is fitted."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.utils import column_or_1d, get_tags, indexable
from sklearn.utils.multiclass import type_of_target

from .._encoding.cells import to_scalar
from .._encoding.columns import Categories
from .._encoding.labels import read_targets
from .._encoding.panels import units_of
from .._estimators.dynamic import DynamicLearner
from .._estimators.network_estimator import NetworkEstimator
from .._jit import Array
from .seeds import seeded
from .wrappers import innermost


@dataclass(frozen=True)
class Dataset:
    """A table, with classes, with numbers to predict, or with neither."""

    X: Any
    y: Any
    groups: Any
    classes: Array  # Empty unless y holds classes.
    labels: Array  # Each row's position in `classes`.
    positive: Any = None  # One of two classes.

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def is_regression(self) -> bool:
        return self.y is not None and not len(self.classes)

    def describe(self) -> str:
        """The sizes, in words."""
        is_table = len(getattr(self.X, "shape", ())) == 2
        sizes = describe_table(self.X) if is_table else f"{self.n_rows:,} rows"
        if self.y is None:
            return sizes
        target = getattr(self.y, "name", None)
        kind = "a number to predict" if self.is_regression else f"{len(self.classes):,} classes"
        return f"{sizes}, {kind}" + (f' in "{target}"' if target else "")


def describe_table(X: Any) -> str:
    """A table's shape and kinds of column, by which a reader can see that it was read right."""
    n_rows, n_columns = X.shape
    text = f"{n_rows:,} rows, {n_columns:,} column{'s' * (n_columns != 1)}"
    if isinstance(X, pd.DataFrame):
        numeric = sum(dtype.kind in "iufmM" for dtype in X.dtypes)
        text += f" ({numeric} numeric, {n_columns - numeric} categorical)"
    return text


def check_dataset(X: Any, y: Any, groups: Any = None, is_regression: bool = False) -> Dataset:
    """A data set whose ``y``, if it has one, holds a class or a number for every row."""
    if groups is not None and pd.isna(np.asarray(groups, dtype=object)).any():
        raise ValueError("The groups have gaps. Every row needs a group.")
    if isinstance(X, pd.DataFrame) and X.columns.has_duplicates:
        repeated = X.columns[X.columns.duplicated()].unique().tolist()
        raise ValueError(f"X has duplicate column names: {repeated}. Rename or drop them.")
    if y is None:
        X, groups = indexable(X, groups)
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        return Dataset(X, None, groups, np.empty(0), np.zeros(n_rows, dtype=int))
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    name = getattr(y, "name", None)
    what = f"The target {name!r}" if name else "y"
    gaps = np.flatnonzero(pd.isna(column_or_1d(np.asarray(y, dtype=object))))
    if len(gaps):
        raise ValueError(
            f"{what} has {len(gaps)} gap(s), the first in data row {gaps[0] + 1}. Every row needs "
            f"a {'number' if is_regression else 'class'}: fill or remove those rows."
        )
    if is_regression:
        values = read_targets(y, len(y))
        labels = np.zeros(len(values), dtype=int)
        classes = np.empty(0)
    else:
        values = pd.Series(np.asarray(y).ravel()).infer_objects().to_numpy()
        labels, classes = _check_classes(values, what)
    # A Series keeps its name, which becomes the name of a network's class node.
    X, y, groups = indexable(X, pd.Series(values, name=name) if name else values, groups)
    if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series):
        y.index = X.index
    return Dataset(X, y, groups, classes, labels)


def _check_classes(values: Array, what: str) -> tuple[Array, Array]:
    """Each row's position among the classes, and those classes."""
    if values.dtype == object and not all(isinstance(value, str) for value in values):
        raise ValueError(f"{what} mixes text with other values. Make all the classes one type.")
    if values.dtype.kind == "f" and type_of_target(values) == "continuous":
        raise ValueError(f"{what} is continuous, and a classifier needs classes. Use regressors.")
    labels, classes = pd.factorize(values, sort=True)
    if len(classes) < 2:
        raise ValueError(f"{what} has {len(classes)} class(es), and needs at least two.")
    return labels, classes


def with_positive(dataset: Dataset, wanted: Any) -> Dataset:
    """The data set with its positive class, if it has two classes."""
    classes = dataset.classes.tolist()
    if len(classes) != 2:
        if wanted is not None:
            shown = f", such as {classes[:5]}" if classes else ""
            raise ValueError(
                f"A positive class needs two classes, and there are {len(classes)}{shown}."
            )
        return dataset
    if wanted is None:  # scikit-learn's metrics take 1, and its classifiers the later class.
        place = 0 if classes[0] == 1 else 1
    else:
        place = Categories("y", tuple(map(to_scalar, classes))).code_of(wanted)
    if place >= len(classes):
        raise ValueError(
            f"The positive class must be {classes[0]!r} or {classes[1]!r}, not {wanted!r}."
        )
    return replace(dataset, positive=classes[place])


def positives_by_name(positive: Any, datasets: Mapping[str, Dataset]) -> dict[str, Any]:
    """The class that was asked for in each data set. A lone one is for those with two classes."""
    if not isinstance(positive, Mapping):
        binary = [name for name, dataset in datasets.items() if len(dataset.classes) == 2]
        return dict.fromkeys(binary or datasets, positive)
    wanted = {str(name): label for name, label in positive.items()}
    unknown = [name for name in wanted if name not in datasets]
    if unknown:
        raise ValueError(f"positive names {unknown[0]!r}; the data sets are {list(datasets)}.")
    return wanted


def named_datasets(X: Any, y: Any, groups: Any) -> dict[str, tuple[Any, ...]]:
    """``(X, y)`` or ``(X, y, groups)`` by name, where ``y`` may be None."""
    if not isinstance(X, Mapping):
        return {"data": (X, y, groups)}
    if y is not None or groups is not None:
        raise ValueError("With several data sets, put y and groups in each one's tuple.")
    named = {name: (data, None) if hasattr(data, "shape") else data for name, data in X.items()}
    for name, parts in named.items():
        if not isinstance(parts, tuple | list) or len(parts) not in (2, 3):
            raise ValueError(f"Data set {name!r} must be (X, y), (X, y, groups) or a table.")
    return by_name(named.items(), "data set")


def check_has_targets(named: Mapping[str, tuple[Any, ...]], models: Mapping[str, Any]) -> bool:
    """Whether the data sets have ``y``. If not, every model must learn without them."""
    without = [name for name, parts in named.items() if parts[1] is None]
    if without and len(without) < len(named):
        raise ValueError(f"y is missing from {without[0]!r}. Give it to every data set or to none.")
    for name, model in models.items():
        last = innermost(model)
        is_learner = isinstance(last, NetworkEstimator) and not get_tags(last).target_tags.required
        if isinstance(last, DynamicLearner) and not without:
            raise ValueError(f"{name!r} learns a network over time, and takes no y.")
        if without and not (is_learner or isinstance(last, DynamicLearner)):
            raise ValueError(
                f"y is missing, and {name!r} is not a structure learner. For others, the data "
                "must be X and y, or a dict of (X, y) pairs by name."
            )
    return not without


def check_is_regression(models: Mapping[str, Any]) -> bool:
    """Whether the models are regressors. If one is, all must be."""
    names = {hasattr(m, "__sklearn_tags__") and is_regressor(m): name for name, m in models.items()}
    if len(names) > 1:
        raise TypeError(
            f"Model {names[True]!r} is a regressor and {names[False]!r} is not. Compare them apart."
        )
    return True in names


def with_units_as_groups(dataset: Dataset, models: Mapping[str, Any], cv: Any) -> Dataset:
    """A network over time is tested on whole units that it has not seen."""
    learners = [innermost(model) for model in models.values()]
    units = {learner.unit for learner in learners if isinstance(learner, DynamicLearner)}
    if not units or dataset.groups is not None:
        return dataset
    if len(units) > 1:
        raise ValueError("The dynamic learners differ in their unit. Pass groups, to hold out.")
    unit = units.pop()
    if unit is not None:
        return replace(dataset, groups=units_of(dataset.X, unit))
    if cv is None or isinstance(cv, int):
        raise ValueError(
            "One series cannot be split at random. Sort it by time, and pass cv=TimeSeriesSplit()."
        )
    return dataset


def check_models(estimators: Any, seed: int) -> dict[str, Any]:
    """Unfitted, seeded copies by name."""
    if isinstance(estimators, Mapping):
        pairs = list(estimators.items())
    elif isinstance(estimators, list | tuple):
        pairs = [e if isinstance(e, tuple) else (type(e).__name__, e) for e in estimators]
    else:
        raise TypeError("estimators must be a dict of models by name, or a list of them.")
    for name, model in pairs:
        if isinstance(model, type) or not hasattr(model, "fit") or not hasattr(model, "get_params"):
            raise TypeError(f"Model {name!r} is not a scikit-learn estimator instance: {model!r}.")
    return by_name(((name, seeded(clone(model), seed)) for name, model in pairs), "model")


def by_name(pairs: Iterable[tuple[Any, Any]], what: str) -> dict[str, Any]:
    """A dict of at least one thing, under names that are text and distinct."""
    named = [(str(name), value) for name, value in pairs]
    if not named:
        raise ValueError(f"A comparison needs at least one {what}.")
    name, count = Counter(name for name, _ in named).most_common(1)[0]
    if count > 1:
        raise ValueError(f"More than one {what} is called {name!r}. Pass a dict of distinct names.")
    return dict(named)
