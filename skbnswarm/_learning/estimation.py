"""A graph's nodes, fitted to rows that may have gaps."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._counts.table import Table, dense_counts
from .._encoding.columns import Column
from .._encoding.continuous import Continuous
from .._jit import Array
from .._limits import MAX_EXPANDED_CELLS, check_model, check_table
from .._nodes.additive import Additive
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Conditional
from .._nodes.linear_gaussian import LinearGaussian
from .._nodes.softmax import Softmax
from .._nodes.table import ProbabilityTable
from .._search.progress import Progress
from .em import Fitted, Likelihood, ascend, converge, recorded
from .forms import Forms, leaning_table
from .gaussian_likelihood import GaussianLikelihood
from .priors import Prior
from .sampled_likelihood import SampledLikelihood
from .table_likelihood import TableLikelihood

_BACKOFF_PRIOR = 0.5  # Back-off has no objective, so EM runs with this pseudo-count instead.


@dataclass(frozen=True)
class EstimationSettings:
    smoothing: str | float
    families: str = "table"
    penalty: float = 1.0
    latent: Sequence[int] = ()
    latent_search: str = "em"
    given: Mapping[int, Conditional] = field(default_factory=dict)  # nodes that keep their forms
    prior_rows: float = 0.0  # what those count as
    records_history: bool = False  # whether EM's iterations are the fit's, and obey its budget


class Estimation:
    """Chooses each node's form, and then the likelihood that suits those forms."""

    def __init__(
        self,
        columns: Sequence[Column],
        parents: Sequence[Sequence[int]],
        table: Table,
        settings: EstimationSettings,
        progress: Progress,
    ) -> None:
        self.columns = columns
        self.parents = [list(above) for above in parents]
        self.table = table
        self.settings = settings
        self.progress = progress
        self.forms = Forms(columns, table, settings.families, settings.penalty, progress.in_time)
        self.regressions: dict[int, Additive] = {}
        self.runners_up: dict[int, Softmax] = {}  # the regressions that lost to a table
        for node in range(len(columns)):
            self._choose_form(node)
        shapes = {
            node: table.n_states[[*above, node]].tolist()
            for node, above in enumerate(self.parents)
            if node not in self.regressions
        }
        for node, shape in shapes.items():
            check_table(columns[node].name, shape)
        check_model(sum(map(math.prod, shapes.values())))
        smoothing = settings.smoothing
        self.prior = Prior(_BACKOFF_PRIOR if isinstance(smoothing, str) else float(smoothing))
        if settings.prior_rows:
            self.prior = self.prior.with_network(columns, settings.given, settings.prior_rows)

    def likelihood(self) -> Likelihood:
        """EM's objective, with an exact E step where there is one."""
        table = self.table
        if table.numbers is None and not self.prior.rows:
            written_out = {
                node: regression
                for node, regression in self.regressions.items()
                if isinstance(regression, Softmax) and regression.n_cells <= MAX_EXPANDED_CELLS
            }
            if table.has_gaps.any() and len(written_out) == len(self.regressions):
                return TableLikelihood.of(
                    table, self.parents, self.prior, self.progress, written_out
                )
        elif not self.regressions and not self.settings.prior_rows:
            return GaussianLikelihood(
                self.columns, self.parents, table, self.prior.pseudo_count, self.progress
            )
        nodes = [
            self.regressions.get(node) or self.blank(node) for node in range(len(self.columns))
        ]
        return SampledLikelihood(
            CodedNetwork(list(self.columns), nodes), table, self.prior, self.progress
        )

    def fit(self, rng: np.random.Generator) -> Fitted:
        """Count or regress on complete rows, and sum gaps and latent nodes out by EM."""
        if self.table.has_gaps.any():
            fitted = self._by_em(rng)
        elif self.table.numbers is None and not self.regressions:
            families = enumerate(self.parents)
            fitted = Fitted({n: dense_counts(self.table, [*above, n]) for n, above in families}, {})
        else:
            fitted = self.likelihood().fitted(None)
        if self.settings.families != "table" or self.regressions:
            # Rows with gaps hold less than EM's filled ones would claim, so they are left out.
            for node, conditional in fitted.conditionals.items():
                fitted.conditionals[node] = conditional.with_errors(
                    *self.forms.rows(node, self.parents[node])
                )
        for node, counts in fitted.counts.items():
            table = self._smoothed(node, counts)
            if table is not None:
                fitted.conditionals[node] = ProbabilityTable(self.parents[node], table)
        return fitted

    def _choose_form(self, node: int) -> None:
        given = self.settings.given.get(node)
        if isinstance(given, Additive):
            self.regressions[node] = given
        elif given is None and self.settings.families != "table":
            regression, is_better = self.forms.choose(node, self.parents[node])
            if regression is not None and is_better:
                self.regressions[node] = regression
            elif isinstance(regression, Softmax) and regression.n_cells <= MAX_EXPANDED_CELLS:
                self.runners_up[node] = regression

    def blank(self, node: int) -> Conditional:
        parents = self.parents[node]
        if isinstance(self.columns[node], Continuous):
            return LinearGaussian.blank(self.columns, parents)
        shape = self.table.n_states[[*parents, node]]
        return ProbabilityTable(parents, np.full(shape, 1 / shape[-1]))

    def _by_em(self, rng: np.random.Generator) -> Fitted:
        settings = self.settings
        likelihood = self.likelihood()
        if settings.latent and not settings.given:
            estimate = likelihood.search_latent(settings.latent, settings.latent_search, rng)
        else:
            # From a network's own tables, its latent states keep their meaning.
            start = (
                likelihood.start_from(settings.given)
                if settings.given
                else likelihood.first_guess()
            )
            if settings.records_history:
                estimate = recorded(ascend(likelihood, start), self.progress)
            else:
                estimate = converge(likelihood, start)
        _warn_if_unfinished(estimate.objective, likelihood.share_skipped)
        return likelihood.fitted(estimate)

    def _smoothed(self, node: int, counts: Array) -> Array | None:
        """A node's table, if it is smoothed by more than its own counts."""
        if node in self.prior.counts:
            counts = counts + self.prior.counts[node]
            return counts / counts.sum(axis=-1, keepdims=True)
        if node in self.runners_up and self.settings.smoothing == "backoff":
            return leaning_table(counts, self.runners_up[node])
        return None


def _warn_if_unfinished(objective: float, share_skipped: float) -> None:
    if objective == -np.inf:
        warnings.warn(
            "max_time ran out before EM had made one pass, so each table counts only the rows in "
            "which its node and parents are all known.",
            stacklevel=7,
        )
    elif share_skipped:
        warnings.warn(
            f"Exact EM would pass the limit on inference, so {share_skipped:.2%} of "
            "the unknown values were left out, with the tables that hold them in those rows. "
            "That is unbiased only if gaps fall completely at random. A graph with fewer parents "
            "(max_parents) or fewer states avoids it.",
            stacklevel=7,
        )
