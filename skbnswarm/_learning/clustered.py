"""Which edges the repeats of a few units would support, though the units themselves do not.

Under a network over time, each row is new evidence given the row before it. Where units differ for
reasons that no column holds, that fails, and only for some pairs of nodes. So the rows keep their
weight, and each pair gets a design effect of its own, after Rao and Scott. One design effect for
the whole table would leave ten long series with the evidence of ten rows.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import fdtrc, ndtri
from scipy.stats import rankdata

from .._jit import Array

_HARMLESS_EFFECT = 1.5  # The score's own penalty covers a design effect up to this.
_LEVEL = 0.001
_MOST_STATES = 12  # The rarer states of a column are taken together.
_MOST_GROUPS = 500  # from which the design effects are estimated


def unsupported_edges(
    cells: Array, is_continuous: Sequence[bool], pasts: Mapping[int, list[int]], groups: Array
) -> list[tuple[int, int]]:
    """The pairs whose rows are dependent, and which a test across the groups does not confirm.

    `cells` is of shape (n_nodes, n_rows), with NaN for a gap. There are several groups.
    `pasts` gives each child's own
    earlier nodes. What those predict is taken out of it, and their edges are never in doubt.
    """
    sizes = np.unique_counts(groups)[1]
    blocks = list(map(_features, cells, is_continuous))
    surprises = []
    for child, past in pasts.items():
        known = np.all(np.isfinite(cells[[child, *past]].T), axis=1, keepdims=True)
        inputs = np.hstack([known, *(blocks[node] for node in past)]) * known
        outputs = blocks[child] * known
        surprises.append(_whitened(outputs - inputs @ np.linalg.lstsq(inputs, outputs)[0]))
    parents = np.hstack(blocks)
    children = np.hstack(surprises)
    totals = parents.T @ children

    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(sizes)[:-1])
    members = members[:: -(-len(members) // _MOST_GROUPS)]
    variances = np.zeros(totals.shape)
    for rows in members:
        variances += (parents[rows].T @ children[rows] - totals * len(rows) / len(groups)) ** 2
    variances *= len(groups) / sum(map(len, members)) * len(members) / (len(members) - 1)

    # From features to nodes. A pair has a degree of freedom for each pair of their features.
    to_parent = np.repeat(np.eye(len(blocks)), [block.shape[1] for block in blocks], axis=1)
    to_child = np.repeat(np.eye(len(pasts)), [block.shape[1] for block in surprises], axis=0)
    signal, noise, freedom = (
        to_parent @ matrix @ to_child for matrix in (totals**2, variances, np.ones(totals.shape))
    )
    is_clustered = noise > _HARMLESS_EFFECT * len(groups) * freedom
    with np.errstate(invalid="ignore", divide="ignore"):
        p_values = fdtrc(freedom, freedom * (len(members) - 1), signal / noise)
    nodes = list(pasts)
    pairs = [(int(a), nodes[b]) for a, b in np.argwhere(is_clustered & (p_values > _LEVEL))]
    return [(parent, child) for parent, child in pairs if parent not in (child, *pasts[child])]


def _features(cells: Array, is_continuous: bool) -> Array:
    """Normal scores, or indicators of the states: (n_rows, n_features), with 0 for a gap."""
    known = ~np.isnan(cells)
    if is_continuous:
        values = ndtri(rankdata(cells[known]) / (known.sum() + 1))[:, None]
    else:
        states, counts = np.unique_counts(cells[known])
        values = cells[known, None] == states[np.argsort(-counts, kind="stable")[:_MOST_STATES]]
    features = np.zeros((len(cells), values.shape[1]))
    features[known] = values - np.ones(len(values)) @ values / max(len(values), 1)
    return _whitened(features)


def _whitened(features: Array) -> Array:
    """Uncorrelated features of variance 1 that span the same space."""
    variances, vectors = np.linalg.eigh(features.T @ features / len(features))
    kept = variances > 1e-9
    return features @ (vectors[:, kept] / np.sqrt(variances[kept]))
