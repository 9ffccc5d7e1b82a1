"""The classifiers that we measure against, each with the input that suits it."""

import json
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits


def _one_hot(numbers: Any) -> Any:
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (encoder, make_column_selector(dtype_include="category")), remainder=numbers
    )


def forest() -> Any:
    return make_pipeline(_one_hot("passthrough"), RandomForestClassifier(random_state=0))


def boosting() -> Any:
    return HistGradientBoostingClassifier(l2_regularization=1, random_state=0)


def logistic() -> Any:
    numbers = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
    return make_pipeline(_one_hot(numbers), LogisticRegression(max_iter=1000))


def boosted_regression() -> Any:
    return HistGradientBoostingRegressor(random_state=0)


def ridge() -> Any:
    numbers = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
    return make_pipeline(_one_hot(numbers), RidgeCV(np.geomspace(1e-3, 1e4, 30)))


class CatBoost(BaseEstimator):
    """CatBoost at its defaults; or the mean of several fits, each stopped early on its own fold.

    It takes no gaps among categories, so they become one.
    """

    def __init__(self, n_folds: int | None = None) -> None:
        self.n_folds = n_folds

    def fit(self, X: pd.DataFrame, y: pd.Series, sample_weight: Any = None) -> "CatBoost":
        from catboost import CatBoostClassifier

        self.text_ = list(X.select_dtypes("category"))
        X = self._filled(X)
        blank = partial(
            CatBoostClassifier,
            cat_features=self.text_,
            one_hot_max_size=255,
            thread_count=1,
            verbose=False,
            allow_writing_files=False,
        )
        if self.n_folds is None:
            self.models_ = [blank().fit(X, y, sample_weight=sample_weight)]
        else:
            folds = StratifiedKFold(self.n_folds, shuffle=True, random_state=0).split(X, y)
            self.models_ = [
                blank(early_stopping_rounds=50).fit(
                    X.iloc[kept], y.iloc[kept], eval_set=(X.iloc[held], y.iloc[held])
                )
                for kept, held in folds
            ]
        self.classes_ = self.models_[0].classes_
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        X = self._filled(X)
        return np.mean([model.predict_proba(X, thread_count=1) for model in self.models_], axis=0)

    def shap_values(self, X: pd.DataFrame) -> np.ndarray:
        from catboost import Pool

        rows = Pool(self._filled(X), cat_features=self.text_, thread_count=1)
        each = (m.get_feature_importance(rows, "ShapValues", thread_count=1) for m in self.models_)
        return sum(each) / len(self.models_)

    def _filled(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(**{name: X[name].astype(object).fillna("?") for name in self.text_})


class CatBoostRegression(CatBoost):
    """CatBoost's regressor at its defaults."""

    def fit(self, X: pd.DataFrame, y: pd.Series, sample_weight: Any = None) -> "CatBoostRegression":
        from catboost import CatBoostRegressor

        self.text_ = list(X.select_dtypes("category"))
        self.model_ = CatBoostRegressor(
            cat_features=self.text_,
            one_hot_max_size=255,
            thread_count=1,
            verbose=False,
            allow_writing_files=False,
        ).fit(self._filled(X), y, sample_weight=sample_weight)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict(self._filled(X), thread_count=1)


class EBMRegression(BaseEstimator):
    """interpret's regressor at its defaults, on one core."""

    def fit(self, X: pd.DataFrame, y: pd.Series) -> "EBMRegression":
        from interpret.glassbox import ExplainableBoostingRegressor

        self.model_ = ExplainableBoostingRegressor(n_jobs=1).fit(X, y)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict(X)


class EBM(BaseEstimator):
    """interpret's explainable boosting machine at its defaults, on one core."""

    def fit(self, X: pd.DataFrame, y: pd.Series) -> "EBM":
        from interpret.glassbox import ExplainableBoostingClassifier

        self.model_ = ExplainableBoostingClassifier(n_jobs=1).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict_proba(X)


def measure(model: Any, X: pd.DataFrame, y: pd.Series, train: Any, test: Any, blanks: bool) -> dict:
    """The scores and the fit's processor time on one split; accuracy with blanks if asked."""
    X = X.loc[:, X.iloc[train].notna().any()]  # Boosting cannot bin a column without a value.
    X_train, y_train = X.iloc[train], y.iloc[train]
    X_test, truth = X.iloc[test], y.iloc[test].to_numpy()
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        started = time.process_time()
        fitted = clone(model).fit(X_train, y_train)
        seconds = time.process_time() - started
        classes = np.asarray(fitted.classes_)
        proba, right = fitted.predict_proba(X_test), classes == truth[:, None]
        present = right.any(axis=0)
        result = {
            "accuracy": np.mean(classes[proba.argmax(axis=1)] == truth),
            "log_loss": -np.log(
                np.maximum((proba * right).sum(axis=1), np.finfo(float).eps)
            ).mean(),
            "auc": roc_auc_score(right[:, present], proba[:, present]),  # each against the rest
            "seconds": seconds,
        }
        if blanks:
            blanked = X_test.mask(np.random.default_rng(0).random(X_test.shape) < 0.2)
            guesses = classes[fitted.predict_proba(blanked).argmax(axis=1)]
            result["blanked"] = np.mean(guesses == truth)
    return result


def remembered(cache: Path, key: str, *arguments: Any, measure: Any = measure) -> dict:
    """`measure`, kept in the folder under a key that names the rival, the set and the split."""
    path = cache / f"{key}.json"
    if not path.exists():
        result = measure(*arguments)
        cache.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result))
    return json.loads(path.read_text())
