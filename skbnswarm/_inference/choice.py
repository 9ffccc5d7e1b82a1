"""The one place that chooses how to infer."""

from .._jit import Array
from .._nodes.coded import CodedNetwork
from .gaussian_posterior import GaussianPosterior
from .gaussian_rows import GaussianRows
from .posterior import Findings, Posterior, RowPosteriors
from .table_posterior import TablePosterior, TableRows


def posterior_of(network: CodedNetwork, findings: Findings) -> Posterior:
    """The network given this evidence."""
    return _choose(network)[0](network, findings)


def row_posteriors_of(network: CodedNetwork, codes: Array, values: Array) -> RowPosteriors:
    """The network given each row. Codes and values are of shape (n_nodes, n_rows)."""
    return _choose(network)[1](network, codes, values)


def _choose(network: CodedNetwork) -> tuple[type[Posterior], type[RowPosteriors]]:
    """Elimination for tables, and conditioning for linear Gaussians."""
    if network.continuous:
        return GaussianPosterior, GaussianRows
    return TablePosterior, TableRows
