"""The result of `compare`."""

import os
from typing import Any

from .._files import write_or_return
from .._saving.pickles import PickledByPublicName
from .analysis import Analysis, DatasetFacts, Experiment
from .fold_curves import Curves
from .folds import Outcome
from .render import html, latex, text
from .summary import Summary, summarise

_Path = str | os.PathLike[str] | None


class Report(PickledByPublicName):
    """The result of `compare`. It prints as a table, and shows as one in a notebook.

    Each ``to_`` method returns its text, or, given a path, writes it there as UTF-8. A report
    can be pickled, and later releases open it.

    Attributes
    ----------
    scores : DataFrame
        ``dataset``, ``model``, ``repeat``, ``fold``, ``metric``, ``value`` (NaN if it failed).
    summary : DataFrame
        ``dataset``, ``metric``, ``model``, ``mean``, ``std``, ``tied_for_best``, and
        ``tied_by_paired_t``: the ties that the OSI paper's test would give.
    p_values : DataFrame
        ``dataset``, ``metric``, ``model_a``, ``model_b``, ``difference`` (a minus b),
        ``statistic``, ``p_value``, ``ci_low``, ``ci_high``, and the paper's ``paired_t_p_value``.
        With ``test="paired_t"``, neither frame has its last column. An interval holds the
        differences that the test would not reject. Dietterich's is centred on the first fold's
        difference, as his statistic is. Alpaydin's is NaN where the repeats disagree too much for
        any one difference to fit. Identical scores give p = 1, and the same non-zero difference
        on every fold gives p = 0.
    times : DataFrame
        ``fit_seconds`` and ``predict_seconds`` for each fold. The first may include compiling.
    errors : DataFrame
        The ``step`` (fit, predict or a metric) and the ``error`` of each failure.
    ranks, wilcoxon, friedman : DataFrame
        Mean ranks and tests across data sets; empty for a single one. All use each set's mean
        score. Wilcoxon's test is exact: it drops zero differences, gives equal ones their mean
        rank, and counts every choice of signs. Friedman's needs three or more models.
    verdict : str
        The result on the first metric, in a sentence.
    random_state : int
        The seed that reproduces the comparison.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.dummy import DummyClassifier
    >>> from skbnswarm import compare
    >>> compare({"guess": DummyClassifier()}, *load_iris(return_X_y=True)).verdict
    'guess has a mean accuracy of 0.333.'
    """

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        # Copies, so that editing a frame cannot make the pages disagree with each other.
        self.scores = analysis.scores.copy()
        self.summary = analysis.summary.copy()
        self.p_values = analysis.p_values.copy()
        self.times = analysis.times.copy()
        self.errors = analysis.errors.copy()
        self.ranks = analysis.ranks.copy()
        self.wilcoxon = analysis.wilcoxon.copy()
        self.friedman = analysis.friedman.copy()
        self.verdict = self._summary.verdict
        self.random_state = analysis.experiment.seed

    @property
    def _summary(self) -> Summary:
        """Never stored, so that a report from an older pickle is worded as a new one is."""
        return summarise(self._analysis)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_analysis": _to_record(self._analysis)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        vars(self).pop("_summary", None)  # Release 0.1 stored it.
        if not isinstance(self._analysis, Analysis):  # Releases 0.1 and 0.2 stored the object.
            self._analysis = _from_record(self._analysis)

    def __repr__(self) -> str:
        return text.terminal(self._summary)

    def _repr_html_(self) -> str:
        return html.fragment(self._summary)

    def to_html(self, path: _Path = None) -> str | None:
        """One page that needs no network.

        It has the tables, the fold scores, ROC and precision-recall curves, calibration, confusion
        matrices, the learned networks (drawn with the ``plot`` extra), the seed and the versions.
        """
        return write_or_return(html.page(self._summary, self._analysis), path)

    def to_markdown(self, path: _Path = None) -> str | None:
        """The verdict and the tables, with ties for best in bold."""
        return write_or_return(text.markdown(self._summary), path)

    def to_latex(self, path: _Path = None) -> str | None:
        r"""Tables for ``\input`` that need no package, with ties for best in bold.

        A table too large for a page is split. A letter that LaTeX's default fonts lack prints as
        its code point, and a comment says how to restore it.
        """
        return write_or_return(latex.latex(self._summary), path)

    def to_csv(self, path: _Path = None) -> str | None:
        """The ``summary`` frame, with a last column ``note`` on the tests and the positive class.

        A name that a spreadsheet would run as a formula gets a leading apostrophe.
        """
        frame = self._analysis.summary
        summary = self._summary
        note = f"{summary.caution} {summary.positives}".strip()
        return write_or_return(text.csv(frame.assign(note=note) if note else frame), path)


def _to_record(analysis: Analysis) -> dict[str, Any]:
    """What decides an analysis, with plain dicts in place of our private classes."""
    experiment = analysis.experiment
    datasets = {name: vars(facts) for name, facts in experiment.datasets.items()}
    outcomes = {
        # The divisions served only to check that the models compare.
        key: {**vars(outcome), "curves": outcome.curves and vars(outcome.curves), "divisions": None}
        for key, outcome in analysis.outcomes.items()
    }
    return {"experiment": {**vars(experiment), "datasets": datasets}, "outcomes": outcomes}


def _from_record(record: dict[str, Any]) -> Analysis:
    experiment = record["experiment"]
    datasets = {name: DatasetFacts(**facts) for name, facts in experiment["datasets"].items()}
    outcomes = {
        key: Outcome(**{**fields, "curves": fields["curves"] and Curves(**fields["curves"])})
        for key, fields in record["outcomes"].items()
    }
    return Analysis(Experiment(**{**experiment, "datasets": datasets}), outcomes)
