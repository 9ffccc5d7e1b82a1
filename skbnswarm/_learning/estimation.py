"""A graph's nodes, fitted to rows that may have gaps."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._counts.table import Table, dense_counts
from .._encoding.columns import Column
from .._nodes.conditional import Conditional
from .._search.progress import Progress
from .em import Fitted, Likelihood, ascend, converge, recorded
from .gaussian_likelihood import GaussianLikelihood
from .table_likelihood import TableLikelihood

Parents = Sequence[Sequence[int]]

_BACKOFF_PRIOR = 0.5  # Back-off has no objective, so EM runs with this pseudo-count instead.


@dataclass(frozen=True)
class EstimationSettings:
    smoothing: str | float
    latent: Sequence[int] = ()
    latent_search: str = "em"
    given: Mapping[int, Conditional] = field(default_factory=dict)  # the nodes of a user's network
    records_history: bool = False  # whether EM's iterations are the fit's, and obey its budget

    @property
    def pseudo_count(self) -> float:
        return _BACKOFF_PRIOR if isinstance(self.smoothing, str) else float(self.smoothing)


def likelihood_of(
    columns: Sequence[Column],
    parents: Parents,
    table: Table,
    settings: EstimationSettings,
    progress: Progress,
) -> Likelihood:
    """EM's objective for this graph."""
    if table.numbers is None:
        return TableLikelihood.of(table, parents, settings.pseudo_count, progress)
    return GaussianLikelihood(columns, parents, table, settings.pseudo_count, progress)


def estimate_nodes(
    columns: Sequence[Column],
    parents: Parents,
    table: Table,
    settings: EstimationSettings,
    progress: Progress,
    rng: np.random.Generator,
) -> Fitted:
    """Count complete rows, and sum gaps and latent nodes out by EM."""
    if table.numbers is None and not table.has_gaps.any():
        families = enumerate(parents)
        return Fitted({node: dense_counts(table, [*above, node]) for node, above in families}, {})
    likelihood = likelihood_of(columns, parents, table, settings, progress)
    if not table.has_gaps.any():
        return likelihood.fitted(None)
    if settings.latent and not settings.given:
        estimate = likelihood.search_latent(settings.latent, settings.latent_search, rng)
    else:
        # From a network's own tables, its latent states keep their meaning.
        start = (
            likelihood.start_from(settings.given) if settings.latent else likelihood.first_guess()
        )
        if settings.records_history:
            estimate = recorded(ascend(likelihood, start), progress)
        else:
            estimate = converge(likelihood, start)
    _warn_if_unfinished(estimate.objective, likelihood.share_skipped)
    return likelihood.fitted(estimate)


def _warn_if_unfinished(objective: float, share_skipped: float) -> None:
    if objective == -np.inf:
        warnings.warn(
            "max_time ran out before EM had made one pass, so each table counts only the rows in "
            "which its node and parents are all known.",
            stacklevel=6,
        )
    elif share_skipped:
        warnings.warn(
            f"Exact EM would pass the limit on inference, so {share_skipped:.2%} of "
            "the unknown values were left out, with the tables that hold them in those rows. "
            "That is unbiased only if gaps fall completely at random. A graph with fewer parents "
            "(max_parents) or fewer states avoids it.",
            stacklevel=6,
        )
