"""The classifiers that we measure against, each with the input that suits it."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from common import timed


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


class CatBoost:
    """CatBoost at its defaults. It takes no gaps among categories, so they become one."""

    def __sklearn_clone__(self) -> "CatBoost":
        return CatBoost()

    def fit(self, X: pd.DataFrame, y: pd.Series) -> "CatBoost":
        from catboost import CatBoostClassifier

        self.text = list(X.select_dtypes("category"))
        self.model = CatBoostClassifier(
            one_hot_max_size=255, thread_count=1, verbose=False, allow_writing_files=False
        ).fit(self._filled(X), y, cat_features=self.text)
        self.classes_ = self.model.classes_
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(self._filled(X), thread_count=1)

    def _filled(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(**{name: X[name].astype(object).fillna("?") for name in self.text})


def measure(model: Any, X: pd.DataFrame, y: pd.Series, train: Any, test: Any, blanks: bool) -> dict:
    """Accuracy, log-loss and fit time on one split and one core; accuracy with blanks if asked."""
    X = X.loc[:, X.iloc[train].notna().any()]  # Boosting cannot bin a column without a value.
    X_train, y_train = X.iloc[train], y.iloc[train]
    X_test, truth = X.iloc[test], y.iloc[test].to_numpy()
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fitted, seconds = timed(lambda: clone(model).fit(X_train, y_train))
        classes = np.asarray(fitted.classes_)
        proba = fitted.predict_proba(X_test)
        own = (proba * (classes == truth[:, None])).sum(axis=1)
        result = {
            "accuracy": np.mean(classes[proba.argmax(axis=1)] == truth),
            "log_loss": -np.log(np.maximum(own, np.finfo(float).eps)).mean(),
            "seconds": seconds,
        }
        if blanks:
            blanked = X_test.mask(np.random.default_rng(0).random(X_test.shape) < 0.2)
            guesses = classes[fitted.predict_proba(blanked).argmax(axis=1)]
            result["blanked"] = np.mean(guesses == truth)
    return result
