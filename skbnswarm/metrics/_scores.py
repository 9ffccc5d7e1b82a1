"""One scorer for any graph, whoever learned it."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._counts.table import make_table
from .._encoding.binning import Spread
from .._encoding.cells import Raw, to_numbers, unit_of
from .._encoding.columns import Bins, Column
from .._encoding.continuous import Continuous
from .._encoding.frames import as_table, column_names, encode, node_names
from .._encoding.learning import EncodingSettings, learn_column
from .._encoding.matching import listing
from .._encoding.training import Training, read_rows
from .._estimators.constraints import find_edges, parents_of
from .._estimators.continuous_nodes import CONTINUOUS_FEATURES, find_continuous, with_continuous
from .._graph.families import make_graph
from .._jit import Array
from .._limits import MAX_PARENTS
from .._network.network import BayesianNetwork, coded_of
from .._scoring.family_scores import make_scorer
from .._scoring.fitness import evaluate

_FEW_VALUES = 20


def description_length(
    edges: Iterable[Any] | BayesianNetwork,
    X: Any,
    *,
    sample_weight: Any = None,
    continuous_features: Any = None,
) -> float:
    """A graph's minimum description length on these rows, in nats; lower is better.

    It is minus BIC: the negative log-likelihood, plus ½ ln N for each free parameter. Every
    family is scored as a table, as with ``families="table"``.

    Given a network, its own states, bins and continuous nodes are used. Otherwise a column's states
    are the values that occur in it. Numbers that have many values, or seldom repeat, get a
    structure learner's default bins, with a warning: lengths compare only under the same states.

    Parameters
    ----------
    edges : list of (parent, child), or BayesianNetwork
        The graph, by column name or position.
    X : DataFrame or array-like of shape (n_samples, n_features)
        The rows. Every column is a node, with or without edges.
    sample_weight : array-like of shape (n_samples,), optional
        Frequencies.
    continuous_features : "auto" or list, optional
        The columns that are linear Gaussian nodes, as in a structure learner.

    Returns
    -------
    float

    Examples
    --------
    >>> import pandas as pd
    >>> from skbnswarm.metrics import description_length
    >>> X = pd.DataFrame({"a": list("xxxxyyyy"), "b": list("ppppqqqq")})
    >>> round(description_length([], X), 2), round(description_length([("a", "b")], X), 2)
    (13.17, 8.66)
    """
    table = as_table(X)
    names = node_names(table)
    given = {}
    if isinstance(edges, BayesianNetwork):
        given = {column.name: column for column in coded_of(edges).columns}
        if column_names(table) is None and len(names) == len(given):
            names = list(given)
    found = find_edges(edges, "edges", names)
    parents_of(found, names, "edges", MAX_PARENTS)
    raws, _, weights, _ = read_rows(table, None, sample_weight)
    columns = [given.get(name) or _states_of(name, raw, weights) for name, raw in zip(names, raws)]
    continuous = _continuous(continuous_features, columns, given, raws, weights)
    for parent, child in found:
        if parent in continuous and child not in continuous:
            raise ValueError(
                f"edges give the discrete node {names[child]!r} the continuous parent "
                f"{names[parent]!r}, which no table can have."
            )
    columns = [Continuous(c.name) if n in continuous else c for n, c in enumerate(columns)]
    binned = [c.name for c in columns if c.name not in given and _has_ranges(c)]
    if binned:
        warnings.warn(
            f"description_length cut the columns {listing(binned)} into bins. To choose their "
            'states, pass a network, or convert them with pd.cut or astype("category").',
            stacklevel=2,
        )
    codes = encode(columns, raws, len(raws[0]), every_unknown=True)
    counts = make_table(codes, [column.n_states for column in columns], weights)
    training = Training(counts, columns, None)
    counts = with_continuous(training, raws, continuous).table
    graph = make_graph(len(names), MAX_PARENTS, found)
    return -evaluate(make_scorer(counts, "mdl", n_slots=1), graph, False)


def _continuous(
    chosen: Any,
    columns: list[Column],
    given: dict[str, Column],
    raws: list[Raw],
    weights: Array | None,
) -> set[int]:
    """The network's own continuous nodes, and those that are chosen among the other columns."""
    if not CONTINUOUS_FEATURES.accepts(chosen):
        raise ValueError(f"continuous_features must be {CONTINUOUS_FEATURES.text}; got {chosen!r}.")
    is_auto = isinstance(chosen, str)
    names = [column.name for column in columns]
    usual = [_learned(n, raw, weights) for n, raw in zip(names, raws)] if is_auto else columns
    found = find_continuous(chosen, usual, raws, EncodingSettings())
    theirs = {node for node, column in enumerate(columns) if isinstance(column, Continuous)}
    wrong = [names[n] for n in found if names[n] in given and n not in theirs]
    if wrong and not is_auto:
        raise ValueError(
            f"continuous_features names {wrong[0]!r}, which is discrete in the network. To change "
            "that, pass network.edges."
        )
    return theirs | {node for node in found if names[node] not in given}


def _states_of(name: str, raw: Raw, weights: Array | None) -> Column:
    """A learner's default states, but with every value of a number that is plainly discrete."""
    unit = unit_of(raw)
    if unit is not None:
        spread = Spread.of(to_numbers(raw, unit), weights)
        if _is_discrete(spread):
            return _learned(name, raw, weights, len(spread.values))
    return _learned(name, raw, weights)


def _learned(name: str, raw: Raw, weights: Array | None, n_bins: int | None = None) -> Column:
    settings = EncodingSettings(n_bins=n_bins, gap_state=False)
    column: Any = learn_column(0, name, raw, settings, weights)[0]  # Quantiles need no grid.
    return column


def _is_discrete(spread: Spread) -> bool:
    """Whether a few values repeat, or somewhat more whole numbers repeat often."""
    n_values = len(spread.values)
    n_rows = spread.below.max(initial=0)
    if n_values <= _FEW_VALUES:
        return bool(0 < 2 * n_values <= n_rows)
    whole = (spread.values == np.floor(spread.values)).all()
    return bool(whole and n_values <= EncodingSettings.max_categories and 4 * n_values <= n_rows)


def _has_ranges(column: Column) -> bool:
    return isinstance(column, Bins) and not (column.exact or isinstance(column, Continuous))
