"""The one summary behind every renderer: plain sentences and tables, with nothing escaped."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .analysis import Analysis
from .scorers import LIKELIHOOD
from .significance import DIGITS, N_REPEATS, TESTS


class Best(str):
    """A cell that is tied for best."""


@dataclass(frozen=True)
class Section:
    """Text in a grid. The first column holds names, and the rest numbers."""

    title: str
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Summary:
    """What every form of the report says."""

    verdict: str
    datasets: list[str]
    results: list[Section]
    legend: str  # What the mark on a `Best` cell means.
    tests: list[Section]
    notes: list[str]
    provenance: str
    caution: str  # About the paired t-test; may be empty.
    positives: str  # Which classes are positive; may be empty.


def summarise(analysis: Analysis) -> Summary:
    """Put an analysis into words."""
    experiment = analysis.experiment
    method = _method(analysis)
    splitters = dict.fromkeys(facts.splitter for facts in experiment.datasets.values())
    versions = ", ".join(f"{name} {number}" for name, number in experiment.versions.items())
    return Summary(
        verdict=_verdict(analysis),
        datasets=[
            f"{name}: {facts.description}; {facts.n_splits} splits."
            for name, facts in experiment.datasets.items()
        ],
        results=_results(analysis),
        legend=f"best, or not significantly different from it ({method}, {_level(analysis)}).",
        tests=[*_across(analysis), *_pairwise(analysis)],
        notes=_notes(analysis),
        provenance=f"Seed {experiment.seed}; {'; '.join(splitters)}. {versions}.",
        caution=_caution(analysis),
        positives=_positives(analysis),
    )


def number(value: float, decimals: int = 3, sign: str = "-") -> str:
    """A number for a table. One that would round to zero keeps its sign and its first digit."""
    if np.isnan(value):
        return "n/a"
    value = round(float(value), DIGITS)
    if value != 0 and round(value, decimals) == 0:
        decimals = -math.floor(math.log10(abs(value)))
    return f"{value:{sign}z.{decimals}f}"


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else number(value)


def _level(analysis: Analysis) -> str:
    return f"{100 * (1 - analysis.experiment.alpha):g}%"


def _holm(analysis: Analysis) -> str:
    return " with Holm's correction" if analysis.experiment.correction else ""


def _method(analysis: Analysis) -> str:
    return TESTS[analysis.experiment.test].title + _holm(analysis)


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _caution(analysis: Analysis) -> str:
    experiment = analysis.experiment
    if len(experiment.models) < 2:
        return ""
    if experiment.adds_paired_t:
        return (
            f"Ties are decided by the test {experiment.test}. The OSI paper's paired t-test is "
            "shown beside it, and rejects too often."
        )
    if experiment.test != "paired_t":
        return ""
    splitters = (facts.splitter for facts in experiment.datasets.values())
    better = "5x2cv_f" if all(s.startswith("FiveByTwoCV(") for s in splitters) else "corrected_t"
    return f"The paired t-test rejects too often. For a result to publish, use the test {better}."


def _positives(analysis: Analysis) -> str:
    datasets = analysis.experiment.datasets
    named = [
        f'"{facts.positive}"' + f" in {name}" * (len(datasets) > 1)
        for name, facts in datasets.items()
        if facts.positive is not None
    ]
    return f"The positive class is {_listed(named)}." if named else ""


def _unit(metrics: list[str]) -> str:
    return f" ({LIKELIHOOD}: nats per held-out row)" if LIKELIHOOD in metrics else ""


def _verdict(analysis: Analysis) -> str:
    """One sentence, on the first metric."""
    experiment = analysis.experiment
    metric = experiment.metrics[0]
    rows = analysis.summary[analysis.summary["metric"] == metric]
    tied = rows[rows["tied_for_best"]]
    if tied.empty:
        return f"No model has a complete set of {metric} scores; see the notes."
    if len(experiment.datasets) > 1:
        return _verdict_across_datasets(analysis, metric, tied)

    (dataset,) = experiment.datasets
    best = analysis.best(dataset, metric)
    mean = number(tied.set_index("model")["mean"][best])
    finished = analysis.comparable(dataset, metric).shape[1]
    if finished == 1:
        alone = ", and is the only model that finished" if len(rows) > 1 else ""
        return f"{best} has a mean {metric} of {mean}{alone}."
    lead = f"{best} has the best mean {metric} ({mean})"
    if analysis.p_values.loc[analysis.p_values["metric"] == metric, "p_value"].isna().all():
        return f"{lead}, but there are too few scored folds for a test."
    others = [model for model in tied["model"] if model != best]
    if others:
        return f"{lead}, but is not significantly ahead of {_listed(others)}."
    rivals = "every other model" + (" that finished" if finished < len(rows) else "")
    return f"{lead}, significantly ahead of {rivals}."


def _verdict_across_datasets(analysis: Analysis, metric: str, tied: pd.DataFrame) -> str:
    ranks = analysis.ranks[analysis.ranks["metric"] == metric].set_index("model")["mean_rank"]
    wins = tied["model"].value_counts(sort=False)
    total = len(analysis.experiment.datasets)
    if ranks.empty:
        return f"{wins.idxmax()} is best or tied in {metric} on {wins.max()} of {total} sets."
    leaders = list(ranks.index[ranks == ranks.min()])
    lead = f"the best mean rank in {metric} ({ranks.min():.2f})"
    if len(leaders) > 1:
        return f"{_listed(leaders)} share {lead} over {total} data sets."
    count = wins.get(leaders[0], 0)
    return f"{leaders[0]} has {lead}, and is best or tied on {count} of {total} data sets."


def _results(analysis: Analysis) -> list[Section]:
    experiment = analysis.experiment
    cells = {}
    counts = analysis.scores.groupby(["dataset", "metric", "model"])["value"].count()
    for row in analysis.summary.itertuples():
        key = (row.dataset, row.metric, row.model)
        text = _mean_and_std(row, counts[key], experiment.datasets[row.dataset].n_splits)
        cells[key] = Best(text) if row.tied_for_best else text

    models = list(experiment.models)
    metrics = experiment.metrics
    if len(experiment.datasets) == 1:
        (dataset,) = experiment.datasets
        rows = [[model, *(cells[dataset, m, model] for m in metrics)] for model in models]
        title = f"Mean ± standard deviation over the folds{_unit(metrics)}"
        return [Section(title, ["model", *metrics], rows)]
    tables = []
    for metric in metrics:
        rows = [[d, *(cells[d, metric, model] for model in models)] for d in experiment.datasets]
        ranks = analysis.ranks[analysis.ranks["metric"] == metric].set_index("model")
        if len(ranks):
            label = f"mean rank ({ranks['n_datasets'].iloc[0]} sets)"
            rows.append([label, *(number(r, 2) for r in ranks["mean_rank"].reindex(models))])
        title = f"Mean {metric} ± standard deviation over the folds{_unit([metric])}"
        tables.append(Section(title, ["data set", *models], rows))
    return tables


def _mean_and_std(row: Any, n_finished: int, n_splits: int) -> str:
    if n_finished == 0:
        return "failed"
    text = number(row.mean)
    if n_finished > 1:
        text += f" ± {number(row.std)}"
    if n_finished < n_splits:
        text += f" ({n_finished} of {n_splits} folds)"
    return text


def _pair(row: Any) -> list[str]:
    return [f"{row.model_a} vs {row.model_b}", number(row.difference, sign="+"), _p(row.p_value)]


def _interval(row: Any) -> str:
    if np.isnan(row.ci_low):
        return "n/a"
    return f"{number(row.ci_low, sign='+')} to {number(row.ci_high, sign='+')}"


def _pairwise(analysis: Analysis) -> list[Section]:
    tables = []
    tested = analysis.p_values.dropna(subset="difference")
    for (dataset, metric), pairs in tested.groupby(["dataset", "metric"], sort=False):
        header = ["pair", "difference", "p", f"{_level(analysis)} interval", "statistic"]
        rows = [
            [*_pair(row), _interval(row), number(row.statistic, 2)] for row in pairs.itertuples()
        ]
        if analysis.experiment.adds_paired_t:
            header.append("p, paired t")
            for cells, p_value in zip(rows, pairs["paired_t_p_value"]):
                cells.append(_p(p_value))
        tables.append(Section(f"Pairs on {dataset}, {metric}: {_method(analysis)}", header, rows))
    return tables


def _across(analysis: Analysis) -> list[Section]:
    tables = []
    if len(analysis.friedman):
        rows = [
            [row.metric, _p(row.p_value), number(row.statistic, 2)]
            for row in analysis.friedman.itertuples()
        ]
        tables.append(
            Section("Across data sets: Friedman test", ["metric", "p", "statistic"], rows)
        )
    for metric, pairs in analysis.wilcoxon.groupby("metric", sort=False):
        rows = [[*_pair(row), number(row.statistic, 1)] for row in pairs.itertuples()]
        title = f"Across data sets, {metric}: exact Wilcoxon signed-rank test{_holm(analysis)}"
        tables.append(Section(title, ["pair", "difference", "p", "statistic"], rows))
    return tables


def _notes(analysis: Analysis) -> list[str]:
    notes = []
    datasets = analysis.experiment.datasets
    for name, facts in datasets.items():
        if facts.degrees < N_REPEATS - 1 and TESTS[analysis.experiment.test].needs_five_by_two:
            notes.append(
                f"In {name}, a few groups hold most of the rows. The test has {facts.degrees:.1f} "
                f"degrees of freedom in place of {N_REPEATS}, and finds only large differences."
            )
        for side, lacking in (("training", facts.untrained), ("test", facts.untested)):
            if lacking:
                shown = [f'"{c}" ({n} of {facts.n_splits} folds)' for c, n in lacking.items()]
                if len(shown) > 5:
                    shown[5:] = [f"{len(shown) - 5} more"]
                notes.append(f"In {name}, the {side} rows lack class {_listed(shown)}.")
    failures = analysis.errors.groupby(["dataset", "model", "step"], sort=False)["error"]
    for (name, model, step), errors in failures:
        message = errors.iloc[0].strip().splitlines()[0][:300]
        folds = f"{len(errors)} of {datasets[name].n_splits} folds"
        notes.append(f"In {name}, {model} failed at {step} on {folds}: {message}")
    return notes
