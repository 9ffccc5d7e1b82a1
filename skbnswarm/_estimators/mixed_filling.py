"""Draw the gaps of rows that have continuous nodes, so that a search can run on whole rows."""

import numpy as np

from .._counts.table import Table, is_continuous, make_table, take_rows
from .._jit import Array
from .._learning.em import draw_gaps, row_per_draw
from .._network.coded import CodedNetwork
from .._network.linear import condition
from .._network.mixed_rows import MixedRows
from .._search.progress import Progress
from .mixed_fitting import MixedLikelihood, too_costly, values_by_node


def fill_in_mixed(
    likelihood: MixedLikelihood, network: CodedNetwork, rng: np.random.Generator
) -> Table:
    """Like `fill_in`, from a network of the likelihood. A row that costs too much is left out."""
    table, progress = row_per_draw(likelihood.table), likelihood.progress
    values = likelihood.scales.standardised(values_by_node(table))
    rows = MixedRows(network, table.codes, values)
    switched = table._replace(codes=_with_switches(rows, rng, progress))
    # The other discrete gaps touch no known number, so the discrete nodes alone settle them.
    chances = np.concatenate(network.skeleton.tables, axis=None)
    codes = draw_gaps(switched, network.skeleton.parents, chances, rng, progress).codes
    values = _with_numbers(network, codes, values, rng, progress)
    values = likelihood.scales.inverse().standardised(values)
    numbers = table.numbers._replace(values=values[is_continuous(table)])
    table = table._replace(codes=codes, numbers=numbers)
    kept = np.flatnonzero((codes < table.n_states[:, None]).all(axis=0) & ~too_costly(rows))
    table = take_rows(table, kept, table.weights[kept])
    return make_table(table.codes, table.n_states, table.weights)._replace(numbers=table.numbers)


def _with_switches(rows: MixedRows, rng: np.random.Generator, progress: Progress) -> Array:
    """The codes, with a draw of the unknown discrete parents on which known numbers bear."""
    codes, active = rows.codes.copy(), rows.active()
    lacking = np.flatnonzero((rows.count_cases(active) > 1) & ~too_costly(rows))
    for cases in rows.cases(active, lacking):
        if not progress.in_time():
            break
        chosen = (cases.logs + rng.gumbel(size=cases.logs.shape)).argmax(axis=1)
        codes[:, cases.rows] = cases.codes[:, np.arange(len(chosen)) * cases.logs.shape[1] + chosen]
    return codes


def _with_numbers(
    network: CodedNetwork, codes: Array, values: Array, rng: np.random.Generator, progress: Progress
) -> Array:
    """The values, with a draw of the unknown ones given the codes."""
    active, filled = np.zeros(values.shape, bool), values.copy()
    active[list(network.regressions)] = True
    gappy = np.flatnonzero((active & np.isnan(values)).any(axis=0))
    for part in condition(network.regressions, codes[:, gappy], values, active, gappy):
        if not progress.in_time():
            break
        n_cases, _, width = part.roots.shape
        noise = np.einsum("cab,cb->ca", part.roots, rng.standard_normal((n_cases, width)))
        filled[:, gappy[part.cases]] = part.means + noise[np.arange(n_cases), part.slots]
    return filled
