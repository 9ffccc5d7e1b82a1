"""Reach the estimators inside pipelines, parameter searches and other wrappers."""

from collections.abc import Iterator
from typing import Any

from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter


def innermost(model: Any) -> Any:
    """The estimator that does the learning, fitted if the model is."""
    if isinstance(model, Pipeline):
        return innermost(model[-1])
    if hasattr(model, "best_estimator_"):
        return innermost(model.best_estimator_)
    is_search = hasattr(model, "refit") and hasattr(model, "estimator")
    return innermost(model.estimator) if is_search else model


def innermost_input(model: Any, X: Any) -> Any:
    """These rows, as a fitted model hands them to its `innermost` estimator."""
    if isinstance(model, Pipeline):
        return innermost_input(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    if hasattr(model, "best_estimator_"):
        return innermost_input(model.best_estimator_, X)
    return X


def nested_parts(value: Any) -> Iterator[Any]:
    """Each estimator and splitter in a value, at any depth, the outermost first.

    Unlike ``get_params(deep=True)``, this reaches a search's grid and an inner splitter.
    """
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from nested_parts(item)
    elif isinstance(value, type):
        return
    elif hasattr(value, "get_params"):
        yield value
        yield from nested_parts(value.get_params(deep=False))
    elif hasattr(value, "split") and not isinstance(value, str):
        yield value


def fit_with_groups(model: Any, X: Any, y: Any, groups: Any) -> None:
    """Fit a clone, and hand the groups to each estimator and splitter in it that takes them.

    Only metadata routing can carry them through a search to its estimator, so it is turned on for
    this fit if any part wants them.
    """
    with config_context(enable_metadata_routing=True):
        if _request_groups(model):
            model.fit(X, y, groups=groups)
            return
    model.fit(X, y)


def _request_groups(model: Any) -> bool:
    """Make each part ask for the groups, unless the user has decided. True if any part asks."""
    for part in filter(_takes_groups, nested_parts(model)):
        if hasattr(part, "set_fit_request") and _fit_requests(part).get("groups", False) is None:
            part.set_fit_request(groups=True)
    for search in filter(_has_candidate_without_groups, nested_parts(model)):
        for part in nested_parts(search):
            if _fit_requests(part).get("groups"):
                part.set_fit_request(groups=False)
    if not hasattr(model, "get_metadata_routing"):
        return _takes_groups(model)
    try:
        return bool(get_routing_for_object(model).consumes("fit", ["groups"]))
    except NotImplementedError:  # A wrapper that routes nothing, such as AdaBoost.
        return False


def _takes_groups(part: Any) -> bool:
    return has_fit_parameter(part, "groups")


def _fit_requests(part: Any) -> dict[str, Any]:
    """What a plain estimator asks for in ``fit``. A wrapper's requests are those of its parts."""
    if not _takes_groups(part):
        return {}
    routing = get_routing_for_object(part)
    return routing.fit.requests if hasattr(routing, "fit") else {}


def _has_candidate_without_groups(search: Any) -> bool:
    """A search gives every candidate the same arguments, and this one's fit would then fail."""
    grid = getattr(search, "param_grid", getattr(search, "param_distributions", None))
    return any(
        hasattr(candidate, "predict") and not any(map(_takes_groups, nested_parts(candidate)))
        for candidate in nested_parts(grid)
    )
