"""The chart of a search's progress."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._extras import require
from .lettering import LITERAL, printable

_CLOCKS = {"iteration": "iteration", "seconds": "seconds", "evaluations": "n_evaluations"}


def plot_convergence(model_or_models: Any, ax: Any = None, *, x: str = "iteration") -> Any:
    """Plot the fitness that a search had reached as it went. Needs matplotlib.

    Parameters
    ----------
    model_or_models : estimator, list of estimators, or dict of name to estimator
        Fitted estimators that have a ``history_``. Each gets a colour, and each member of an
        ensemble a line. Heights compare only between models with the same fitness and data.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure.
    x : {"iteration", "seconds", "evaluations"}, default="iteration"
        What to plot against. An iteration of one search may cost far more than another's.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbnswarm import IBPSOStructureLearner, plot_convergence
    >>> learner = IBPSOStructureLearner(random_state=0).fit(load_iris().data)
    >>> plot_convergence(learner).get_xlabel()
    'iteration'
    """
    if not isinstance(x, str) or x not in _CLOCKS:
        raise ValueError(f"x must be one of {list(_CLOCKS)}; got {x!r}.")
    histories = _histories(model_or_models)
    ax = ax or new_axes(4.0)
    handles = []
    for _, history in histories:
        colour = None
        for _, member in history.groupby("member"):
            (line,) = ax.plot(
                member[_CLOCKS[x]].to_numpy(),
                member["fitness"].to_numpy(),
                color=colour,
                drawstyle="steps-post",
                marker="o",
                markersize=4,
                markevery=[-1],  # Shows where it stopped, even after a single iteration.
            )
            colour = line.get_color()
        handles.append(line)
    legend = ax.legend(handles, [""] * len(handles), frameon=False)
    for text, (name, _) in zip(legend.get_texts(), histories):
        text.set(text=printable(name, 50), **LITERAL)
    ax.set(xlabel=x, ylabel="fitness (higher is better)")
    ax.locator_params(axis="x", integer=x != "seconds")
    ax.ticklabel_format(axis="y", useOffset=False)
    return ax


def _histories(models: Any) -> list[tuple[Any, pd.DataFrame]]:
    if isinstance(models, Mapping):
        named = list(models.items())
    elif isinstance(models, list | tuple):
        named = [(f"{at}: {type(model).__name__}", model) for at, model in enumerate(models)]
    else:
        named = [(type(models).__name__, models)]
    if not named:
        raise ValueError("plot_convergence needs at least one model.")
    for name, model in named:
        if len(getattr(model, "history_", ())) == 0:
            check_is_fitted(model)
            raise ValueError(f"{name} has no history_ to plot: it does not search.")
    return [(name, model.history_) for name, model in named]


def new_axes(height: float) -> Any:
    _, ax = require("matplotlib.pyplot", "plot").subplots(figsize=(7, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax
