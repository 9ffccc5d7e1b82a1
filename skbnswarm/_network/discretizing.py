"""Continuous nodes cut into bins, so that tables can stand for them."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr

from .._encoding.columns import Bins, Column
from .._jit import Array
from .._limits import MAX_MODEL_CELLS, MAX_TABLE_CELLS, check_limit
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Conditional, Discrete, Numeric
from .._nodes.table import ProbabilityTable

_N_DRAWS = 2**15  # from which the bins are cut
_MOST_POINTS = 32  # in each bin of a parent, over which a child's row is averaged
_MOST_EVALUATIONS = 2**20  # A large table gets fewer points.
_ROWS_PER_CHUNK = 2**15


def prior_draws(network: CodedNetwork) -> Array:
    """A fixed sample, of shape (n_nodes, n_draws)."""
    cells = np.empty((len(network.columns), _N_DRAWS))
    network.draw(np.random.default_rng(0), cells, network.order)
    return cells


def binned_families(network: CodedNetwork) -> list[int]:
    """The nodes that are continuous, or have a continuous parent."""
    continuous = set(network.continuous)
    families = enumerate(network.parents)
    return [node for node, parents in families if not continuous.isdisjoint([node, *parents])]


def table_sizes(network: CodedNetwork, n_bins: int) -> list[int]:
    """The most cells that each node's table would have."""
    n_states = network.n_states.copy()
    n_states[network.continuous] = n_bins
    families = enumerate(network.parents)
    return [math.prod(n_states[[node, *parents]].tolist()) for node, parents in families]


def check_sizes(network: CodedNetwork, n_bins: int) -> None:
    sizes = table_sizes(network, n_bins)
    name = network.columns[int(np.argmax(sizes))].name
    remedy = "Lower n_bins, or learn the network with a lower max_parents."
    check_limit(max(sizes), MAX_TABLE_CELLS, f"The table of {name!r} would have {{}} cells", remedy)
    check_limit(sum(sizes), MAX_MODEL_CELLS, "The tables would have {} cells in all", remedy)


def with_bins(network: CodedNetwork, n_bins: int) -> CodedNetwork:
    """Each continuous node in bins that are about equally likely. Other families stay the same."""
    if not network.continuous:
        return network
    draws = prior_draws(network)
    columns = list(network.columns)
    points = {}
    for node in network.continuous:
        columns[node], points[node] = _bins(columns[node].name, draws[node], n_bins)
    conditionals = list(network.conditionals)
    for node in binned_families(network):
        table = _table(conditionals[node], columns[node], columns, points)
        conditionals[node] = ProbabilityTable(network.parents[node], table)
    return CodedNetwork(columns, conditionals, caveat=network.caveat)


def _bins(name: str, draws: Array, n_bins: int) -> tuple[Bins, Array]:
    """The column, and evenly spaced quantiles within each bin, of shape (n_bins, n_points)."""
    draws = np.sort(draws)
    if draws[0] == draws[-1]:  # An intervention has set it.
        return Bins(name, np.empty(0), draws[:1], exact=True), draws[None, :_MOST_POINTS]
    quantiles = np.quantile(draws, np.linspace(0, 1, n_bins + 1))
    widths = np.diff(quantiles)
    # Each cut is rounded to the digit that the narrower of its two bins needs.
    room = np.minimum(widths[:-1], widths[1:])
    cuts = np.unique([
        round(cut, -math.floor(math.log10(width / 10))) + 0.0
        for cut, width in zip(quantiles[1:-1].tolist(), room)
        if width > 0
    ])  # fmt: skip
    ends = np.searchsorted(draws, cuts, "right")
    cuts = cuts[(np.diff(ends, prepend=0) > 0) & (ends < len(draws))]
    parts = np.split(draws, np.searchsorted(draws, cuts, "right"))
    levels = (np.arange(_MOST_POINTS) + 0.5) / _MOST_POINTS
    medians = np.array([np.median(part) for part in parts])
    return Bins(name, cuts, medians), np.array([np.quantile(part, levels) for part in parts])


def _table(
    conditional: Conditional, column: Column, columns: list[Column], points: Mapping[int, Array]
) -> Array:
    """Each row is averaged over a Latin hypercube within its continuous parents' bins."""
    parents = conditional.parents
    shape = [columns[parent].n_states for parent in parents]
    n_rows = math.prod(shape)
    n_points = _MOST_POINTS if any(parent in points for parent in parents) else 1
    while n_points > 1 and n_points * n_rows * column.n_states > _MOST_EVALUATIONS:
        n_points //= 2
    rng = np.random.default_rng(0)
    chosen = {
        slot: points[parent].reshape(shape[slot], n_points, -1).mean(axis=2)
        for slot, parent in enumerate(parents)
        if parent in points
    }
    table = np.zeros((n_rows, column.n_states))
    for start in range(0, n_rows, _ROWS_PER_CHUNK):
        rows = np.arange(start, min(start + _ROWS_PER_CHUNK, n_rows))
        codes = np.array(np.unravel_index(rows, [*shape, 1]))[:-1]
        orders = np.tile(np.arange(n_points)[:, None], (len(parents), 1, len(rows)))
        orders = rng.permuted(orders, axis=1)
        for point in range(n_points):
            inputs = codes.astype(float)
            for slot, values in chosen.items():
                inputs[slot] = values[codes[slot], orders[slot, point]]
            table[rows] += _probabilities(conditional, column, inputs).T
    return (table / table.sum(axis=1, keepdims=True)).reshape(*shape, -1)


def _probabilities(conditional: Conditional, column: Column, inputs: Array) -> Array:
    """Of shape (n_states, n_rows)."""
    if isinstance(conditional, Discrete):
        return conditional.probabilities(inputs)
    assert isinstance(conditional, Numeric) and isinstance(column, Bins)
    ends = np.array([conditional.noise_at(inputs, cut) for cut in (-np.inf, *column.cuts, np.inf)])
    # Above the median, the upper tail keeps the digits that 1 less a small number would lose.
    return np.where(ends[:-1] > 0, -np.diff(ndtr(-ends), axis=0), np.diff(ndtr(ends), axis=0))
