"""The metrics of a comparison, and how they learn of the positive class."""

import copy
import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.metrics import class_likelihood_ratios, get_scorer, make_scorer

from .inputs import by_name

LIKELIHOOD = "log_likelihood"


def check_scorers(scoring: Any, has_target: bool = True) -> dict[str, Any]:
    """Scorers by name."""
    if scoring is None:
        scoring = "accuracy" if has_target else LIKELIHOOD
    if isinstance(scoring, Mapping):
        pairs = list(scoring.items())
    else:
        several = isinstance(scoring, list | tuple | set)
        given = sorted(scoring) if isinstance(scoring, set) else scoring if several else [scoring]
        pairs = [(s if isinstance(s, str) else getattr(s, "__name__", "score"), s) for s in given]
    return by_name(((name, _scorer(name, s, has_target)) for name, s in pairs), "metric")


def for_positive(scorer: Any, positive: Any) -> Any:
    """The scorer for this class, if its metric takes a ``pos_label`` and was given none."""
    # What make_scorer was given can be read and changed only through these two attributes.
    if positive is None or not hasattr(scorer, "_score_func"):
        return scorer
    takes_label = "pos_label" in inspect.signature(scorer._score_func).parameters
    averaged = scorer._kwargs.get("average", "binary") != "binary"
    if takes_label and not averaged:
        scorer = copy.copy(scorer)
        scorer._kwargs = {"pos_label": positive, **scorer._kwargs}
    return scorer


def mean_log_likelihood(model: Any, X: Any, y: None = None) -> float:
    """In nats per row."""
    return float(np.mean(model.score_samples(X)))


def _scorer(name: Any, scorer: Any, has_target: bool) -> Any:
    if callable(scorer):
        is_metric = getattr(scorer, "__module__", "").startswith("sklearn.metrics._")
        if is_metric and hasattr(scorer, "__name__"):
            raise TypeError(f"{name!r} is a metric, not a scorer. Wrap it in make_scorer.")
        return scorer
    if not isinstance(scorer, str):
        raise TypeError(f"A metric must be a scorer or a scorer's name, not {scorer!r}.")
    if scorer == LIKELIHOOD:
        if has_target:
            raise ValueError(f"{LIKELIHOOD!r} is for structure learners, compared without y.")
        return mean_log_likelihood
    if not has_target:
        raise ValueError(
            f"Without y, a metric is {LIKELIHOOD!r} or a function of (model, X, y); got {scorer!r}."
        )
    # scikit-learn's own two scorers cannot be told which class is positive.
    if scorer == "positive_likelihood_ratio":
        return make_scorer(_likelihood_ratio, which=0)
    if scorer == "neg_negative_likelihood_ratio":
        return make_scorer(_likelihood_ratio, which=1, greater_is_better=False)
    return get_scorer(scorer)


def _likelihood_ratio(y: Any, predicted: Any, which: int, pos_label: Any = None) -> float:
    if pos_label is not None:
        y = np.asarray(y) == pos_label
        predicted = np.asarray(predicted) == pos_label
    return class_likelihood_ratios(y, predicted)[which]
