"""The models that commands offer by name. All of them take text, numbers, dates and gaps."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_regressor

import skbnswarm

from .. import baselines
from .._encoding.cells import text_of, to_numbers, unit_of
from .._encoding.sources import raw_of
from .._estimators.base import model_of
from .._export.network_files import FORMATS
from .._files import extension_of
from .._network.reading import read_network
from .._saving.save_and_load import load

NETWORK_FILES = [extension + packing for extension in FORMATS for packing in ("", ".gz")]

OURS = {
    "osi": skbnswarm.OSIBayesClassifier,
    "pso": skbnswarm.PSOBayesClassifier,
    "tan": skbnswarm.TANClassifier,
    "nb": skbnswarm.NaiveBayesClassifier,
    "aode": skbnswarm.AODEClassifier,
    "ibpso": skbnswarm.IBPSOStructureLearner,
}
NAMES = [*OURS, "forest", "boosting", "logistic"]
REGRESSORS = {"osi": skbnswarm.OSIBayesRegressor}
REGRESSOR_NAMES = [*REGRESSORS, "forest", "boosting", "ridge"]
LEARNERS = {
    "ibpso": skbnswarm.IBPSOStructureLearner,
    "osi": skbnswarm.OSIStructureLearner,
    "thick-thinning": baselines.GreedyThickThinning,
    "hill-climbing": baselines.HillClimbing,
    "k2": baselines.K2,
    "annealing": baselines.SimulatedAnnealing,
    "astar": baselines.AStar,
    "binary-pso": baselines.BinaryPSO,
    "genetic": baselines.GeneticAlgorithm,
    "islands": baselines.IslandGA,
    "k2aco": baselines.K2ACO,
}

# The rarer values of a text column share one indicator, so that an ID cannot fill the memory.
_MAX_INDICATORS = 50


def open_model(path: Path, encoding: str | None) -> Any:
    """The network in another program's file, or whatever a saved file holds."""
    if extension_of(path) not in NETWORK_FILES:
        return load(path)
    with suppress(ValueError):  # `save` takes any name, even model.net.
        return load(path)
    return read_network(path, encoding)


def open_predictor(path: Path) -> Any:
    """A saved classifier or regressor."""
    model = load(path)
    if not isinstance(model, BaseEstimator) or not (
        hasattr(model, "classes_") or is_regressor(model)
    ):
        raise ValueError(
            f"{path} has no target to predict. The command fit makes a model that has."
        )
    return model


def target_of(model: Any) -> str:
    """The name of the column that a classifier or a regressor predicts."""
    return model_of(model).target_name if is_regressor(model) else model.class_node_


def make_model(name: str, is_regression: bool = False) -> Any:
    """A new estimator with its default settings."""
    ours = REGRESSORS if is_regression else OURS
    return ours[name]() if name in ours else _rival(name, is_regression)


def _rival(name: str, is_regression: bool) -> Any:
    from sklearn import ensemble
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression, RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

    numbers = [FunctionTransformer(as_numbers)]
    if name in ("logistic", "ridge"):  # The trees take gaps as they are.
        numbers += [SimpleImputer(strategy="median", add_indicator=True), StandardScaler()]
    indicators = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=_MAX_INDICATORS, sparse_output=False
    )
    columns = make_column_transformer(
        (make_pipeline(*numbers), numeric_columns),
        (make_pipeline(FunctionTransformer(as_texts), indicators), text_columns),
    )
    classifiers = {
        "forest": ensemble.RandomForestClassifier(),
        "boosting": ensemble.HistGradientBoostingClassifier(),
        "logistic": LogisticRegression(max_iter=1000),
    }
    regressors = {
        "forest": ensemble.RandomForestRegressor(),
        "boosting": ensemble.HistGradientBoostingRegressor(),
        "ridge": RidgeCV(np.logspace(-3, 4, 15)),
    }
    return make_pipeline(columns, (regressors if is_regression else classifiers)[name])


def numeric_columns(X: pd.DataFrame) -> list[str]:
    """The columns of numbers or dates, but for those that hold only gaps."""
    return [name for name, column in X.items() if column.dtype.kind in "iufmM" and column.count()]


def text_columns(X: pd.DataFrame) -> list[str]:
    """The columns of categories."""
    return [name for name, column in X.items() if column.dtype.kind not in "iufmM"]


def as_numbers(X: pd.DataFrame) -> Any:
    """Floats, with dates in seconds and gaps for the infinities that scikit-learn refuses."""
    raws = [raw_of(column) for _, column in X.items()]
    numbers = np.column_stack([to_numbers(raw, unit_of(raw) or "number") for raw in raws])
    return np.where(np.isinf(numbers), np.nan, numbers)


def as_texts(X: pd.DataFrame) -> Any:
    """Text in every cell, and the empty text for a gap."""
    return X.astype(object).map(text_of).where(X.notna(), "").to_numpy(dtype=object)
