"""The one place that chooses how to infer."""

from collections.abc import Sequence

import numpy as np

from .._graph.factors import Layout
from .._jit import Array
from .._limits import MAX_EXPANDED_CELLS
from .._nodes.additive import Additive
from .._nodes.coded import CodedNetwork
from .._search.progress import Budget, Progress
from .gaussian_posterior import GaussianPosterior
from .gaussian_rows import GaussianRows
from .pieces import find_pieces
from .posterior import Findings, Posterior, RowPosteriors
from .sampled_posterior import MOST_DRAWS, SampledPosterior, SampledRows
from .table_posterior import TablePosterior, TableRows

# Cells of elimination past which sampling is the quicker, in a network that has regressions.
MOST_CELLS = 2**24
MOST_CELLS_PER_ROW = 2**18


def posterior_of(
    network: CodedNetwork,
    findings: Findings,
    targets: Sequence[int] | None = None,
    most_draws: int = MOST_DRAWS,
) -> Posterior:
    """The network given this evidence. With `targets`, it answers only about those."""
    codes = findings.codes[:, None]
    if network.has_additive_nodes:
        asked = range(len(codes)) if targets is None else targets
        known = np.flatnonzero(findings.codes < network.n_states).tolist()
        needed = [*asked, *known, *findings.likelihoods, *findings.ranges]
        network = network.above(needed)  # A regression further down need not spoil an exact answer.
    if findings.ranges or not _is_exact(network, codes, MOST_CELLS):
        return SampledPosterior(network, findings, most_draws)
    return (GaussianPosterior if network.continuous else TablePosterior)(network, findings)


def row_posteriors_of(network: CodedNetwork, codes: Array, values: Array) -> RowPosteriors:
    """The network given each row. Codes and values are of shape (n_nodes, n_rows)."""
    if not _is_exact(network, codes, MOST_CELLS_PER_ROW):
        return SampledRows(network, codes, values)
    return (GaussianRows if network.continuous else TableRows)(network, codes, values)


def _is_exact(network: CodedNetwork, codes: Array, most_cells: int) -> bool:
    """Whether the nodes are tables and linear Gaussians, or can be written as affordable ones."""
    if not network.has_additive_nodes:
        return True
    for conditional in network.conditionals:
        if isinstance(conditional, Additive) and conditional.n_cells > MAX_EXPANDED_CELLS:
            return False
    skeleton = network.skeleton
    unknown = (codes >= skeleton.n_states[:, None]) & (skeleton.n_states > 1)[:, None]
    patterns = unknown[:, np.unique(np.packbits(unknown, axis=0), axis=1, return_index=True)[1]]
    layout = Layout.of(skeleton.n_states, skeleton.parents)
    gaps = patterns * skeleton.n_states[:, None]
    pieces = find_pieces(layout, gaps, np.ones(gaps.shape[1]), Progress(Budget()), for_counts=False)
    return bool(pieces.costs.max(initial=0) <= most_cells)
