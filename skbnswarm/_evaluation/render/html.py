"""The summary as a notebook's table, and as a whole page with each model's details."""

import base64
from collections import Counter
from functools import cache
from statistics import fmean
from typing import Any

import numpy as np

from ..._plot.pages import templates_of
from ..analysis import Analysis
from ..fold_curves import GRID, Curves
from ..summary import Best, Section, Summary, number

_MAX_MATRIX_CLASSES = 30
_MAX_DRAWN_EDGES = 300


def fragment(summary: Summary) -> str:
    """HTML with no styles of its own, for a notebook."""
    return _templates().get_template("notebook.html").render(summary=summary)


def page(summary: Summary, analysis: Analysis) -> str:
    """A self-contained page."""
    experiment = analysis.experiment
    datasets = [
        {
            "name": name,
            "positive": facts.positive,
            "strips": [_strips(analysis, name, metric) for metric in experiment.metrics],
            "times": _times(analysis, name),
            "models": [_details(analysis, name, model) for model in experiment.models],
        }
        for name, facts in experiment.datasets.items()
    ]
    template = _templates().get_template("page.html")
    facts = next(iter(experiment.datasets.values()))
    title = "Classifier comparison" if facts.classes else "Structure learner comparison"
    if facts.is_regression:
        title = "Regressor comparison"
    return template.render(
        title=title, summary=summary, datasets=datasets, models=experiment.models
    )


@cache
def _templates() -> Any:
    environment = templates_of(__package__)
    environment.tests["best"] = lambda cell: isinstance(cell, Best)
    return environment


def _strips(analysis: Analysis, dataset: str, metric: str) -> dict[str, Any]:
    """Each model's fold scores as percentages of one shared axis, and as a table."""
    wide = analysis.fold_scores(dataset, metric)
    low = wide.min().min()
    high = wide.max().max()
    places = 100 * (wide - low) / (high - low) if high > low else wide * 0 + 50
    rows = [[f"{r + 1}.{f + 1}", *map(number, row)] for (r, f), row in wide.iterrows()]
    return {
        "metric": metric,
        "ticks": [number(tick) for tick in np.linspace(low, high, 3)],
        "rows": [(m, at.dropna().tolist(), at.mean()) for m, at in places.items() if at.count()],
        "table": Section(f"{metric} by repeat and fold", ["fold", *wide.columns], rows),
    }


def _times(analysis: Analysis, dataset: str) -> Section:
    times = analysis.times[analysis.times["dataset"] == dataset]
    medians = times.groupby("model", sort=False)[["fit_seconds", "predict_seconds"]].median()
    rows = [[model, *(number(s, 4) for s in row)] for model, row in medians.iterrows()]
    return Section("Median seconds per fold", ["model", "fit", "predict"], rows)


def _details(analysis: Analysis, dataset: str, model: str) -> dict[str, Any]:
    outcomes = [o for key, o in analysis.outcomes.items() if key[:2] == (dataset, model)]
    confusion: Counter[tuple[Any, Any]] = Counter()
    for outcome in outcomes:
        confusion.update(outcome.confusion)
    bins = [outcome.calibration for outcome in outcomes if outcome.calibration is not None]
    curves = [outcome.curves for outcome in outcomes if outcome.curves is not None]
    network = outcomes[0].network
    return {
        "name": model,
        "calibration": _calibration(np.sum(bins, axis=0)) if bins else None,
        "curves": _mean_curves(curves) if curves else None,
        "confusion": _confusion(confusion, analysis.experiment.datasets[dataset].classes),
        "network": None if network is None else _network(network),
    }


def _calibration(bins: Any) -> dict[str, Any]:
    rows, confidence, hits = bins[:, bins[0] > 0]
    return {
        "points": list(zip(confidence / rows, hits / rows, rows.astype(int), rows / rows.sum())),
        "error": number(np.abs(confidence - hits).sum() / rows.sum()),
    }


def _mean_curves(folds: list[Curves]) -> dict[str, Any]:
    rates = np.mean([fold.true_positive_rates for fold in folds], axis=0)
    return {
        "roc": [(0.0, 0.0), *zip(GRID, rates)],
        "precision": list(zip(GRID, np.mean([fold.precisions for fold in folds], axis=0))),
        "roc_auc": number(fmean(fold.roc_auc for fold in folds)),
        "average_precision": number(fmean(fold.average_precision for fold in folds)),
    }


def _confusion(counts: Counter[tuple[Any, Any]], classes: list[Any]) -> dict[str, Any] | None:
    if not counts:
        return None
    if len(classes) > _MAX_MATRIX_CLASSES:
        rows = [[f"{a} as {b}", f"{n:,}"] for (a, b), n in counts.most_common() if a != b]
        return {"mistakes": Section("The commonest mistakes", ["mistake", "rows"], rows[:15])}
    predicted = list(dict.fromkeys([*classes, *(guess for _, guess in counts)]))
    matrix = np.array([[counts[true, guess] for guess in predicted] for true in classes])
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    cells = [list(zip(*row)) for row in zip(matrix.tolist(), shares.tolist())]
    return {"mistakes": None, "predicted": predicted, "rows": list(zip(classes, cells))}


def _network(network: Any) -> dict[str, Any]:
    edges = list(network.edges)
    svg = network._repr_svg_() if len(edges) <= _MAX_DRAWN_EDGES else None
    # As an image, a drawing can run no script, and its ids cannot clash with another's.
    return {"edges": edges, "image": svg and base64.b64encode(svg.encode()).decode()}
