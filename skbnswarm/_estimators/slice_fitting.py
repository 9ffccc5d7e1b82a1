"""A network over time from an ordinary learner: one fit for each slice, on a table of its lags."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import take
from sklearn.base import clone

from .._encoding.cells import Raw
from .._encoding.columns import Column
from .._encoding.continuous import Continuous
from .._encoding.learning import declared, learn_column
from .._encoding.panels import Panel
from .._encoding.sources import raw_of
from .._graph.slice_names import lagged_name, split_name
from .._jit import Array
from .._learning.clustered import unsupported_edges
from .._limits import MAX_NODES, check_limit
from .._network.edge_lists import edge_list
from .._network.forecasting import cells_of
from .._network.network import coded_of
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Conditional
from .continuous_nodes import find_continuous
from .learner import fit_with_states
from .training import encoding_settings_of, find_node

_FEWEST_UNITS = 50  # With fewer, a series' first steps are learned from all its steps.

Node = tuple[str, int | None]  # a column and its lag, which is None if it never changes
Edge = tuple[Node, Node]


@dataclass(frozen=True)
class SliceFitting:
    """Weights and groups are by row of the panel."""

    learner: Any
    panel: Panel
    lags: int
    statics: list[str]
    weights: Array | None
    groups: Array
    columns: dict[str, Column]  # which all slices share

    @classmethod
    def of(
        cls, learner: Any, panel: Panel, lags: int, weights: Array | None, groups: Array | None
    ) -> "SliceFitting":
        """Settle which columns change, and their states. The arrays are in the user's order."""
        statics = [name for name in panel.frame if panel.first_change(name) is None]
        weights = None if weights is None else weights[panel.rows]
        if weights is not None and learner.weighting != "counts":
            weights = weights * weights.sum() / (weights @ weights)  # Kish's effective number
        groups = panel.units if groups is None else groups[panel.rows]
        fitting = cls(learner, panel, lags, statics, weights, groups, {})
        fitting._check()
        return replace(fitting, columns=fitting._shared_columns())

    def resampled(self, rng: np.random.Generator) -> "SliceFitting":
        """With whole groups drawn with replacement; or, from one series, its transitions."""
        labels, by_unit = np.unique_inverse(self.groups[self.panel.firsts])
        learner = clone(self.learner)
        learner.verbose = False
        if getattr(learner, "random_state", 0) is None:
            learner.random_state = int(rng.integers(2**31 - 1))
        if len(labels) == 1:
            n_rows = len(self.groups)
            times = np.bincount(rng.integers(n_rows, size=n_rows), minlength=n_rows)
            scale = 1 if self.weights is None else self.weights
            return replace(self, learner=learner, weights=times * scale)
        drawn = [np.flatnonzero(by_unit == group) for group in rng.choice(len(labels), len(labels))]
        panel, rows = self.panel.take(np.concatenate(drawn))
        groups = np.repeat(np.arange(len(drawn)), list(map(len, drawn)))[panel.units]
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, learner=learner, panel=panel, weights=weights, groups=groups)

    def knowledge(self) -> dict[str, Any]:
        """The constraints on the whole network, under its nodes' names."""
        required = []
        forbidden = []
        for depth in range(self.lags + 1):
            shift = self.lags - depth
            required += _named(self._edges("required_edges", depth), shift)
            forbidden += _named(self._edges("forbidden_edges", depth), shift)
            forbidden += _named(self._against_tiers(depth), shift)
        lags = (None, *range(self.lags, -1, -1))
        tiers = [[_name(node) for node in self._nodes(self.lags) if node[1] == lag] for lag in lags]
        return {"required_edges": required, "forbidden_edges": forbidden, "tiers": tiers}

    def network(self) -> CodedNetwork:
        """The unchanging nodes, and then the slices from the earliest."""
        columns = self._columns_of(self._nodes(self.lags))
        places = {column.name: place for place, column in enumerate(columns)}
        conditionals: dict[int, Conditional] = {}
        for depth in range(self.lags, -1, -1):
            # This fit's slice t is the network's slice t - shift.
            shift = self.lags - depth
            fitted_nodes = self._nodes(depth)
            moved = [places[_name(node, shift)] for node in fitted_nodes]
            for node, conditional in enumerate(self._fit(depth).conditionals):
                if _is_child(fitted_nodes[node], depth):
                    parents = [moved[parent] for parent in conditional.parents]
                    conditionals[moved[node]] = replace(conditional, parents=parents)
        return CodedNetwork(columns, [conditionals[place] for place in range(len(columns))])

    @property
    def _names(self) -> list[str]:
        return list(self.panel.frame.columns)

    @cached_property
    def _raws(self) -> dict[str, Raw]:
        """Each column's cells: by row, or by unit if it never changes."""
        by_unit = self.panel.by_unit(self.statics)
        frames = {
            name: by_unit if name in self.statics else self.panel.frame for name in self._names
        }
        return {name: raw_of(frame[name]) for name, frame in frames.items()}

    def _nodes(self, depth: int) -> list[Node]:
        """Those of a fit that looks so many steps back."""
        changing = [name for name in self._names if name not in self.statics]
        in_time = [(name, lag) for lag in range(depth, -1, -1) for name in changing]
        return [*((name, None) for name in self.statics), *in_time]

    def _columns_of(self, nodes: list[Node]) -> list[Column]:
        return [replace(self.columns[node[0]], name=_name(node)) for node in nodes]

    def _check(self) -> None:
        if self.panel.steps.max() < self.lags:
            raise ValueError(
                f"No unit has more than {self.panel.steps.max() + 1} step(s), and lags={self.lags} "
                f"needs {self.lags + 1}. Check that unit names what is measured repeatedly."
            )
        if len(self.statics) == len(self._names):
            raise ValueError("No column changes within a unit, so there is nothing to forecast.")
        for name in self.statics:
            if split_name(name)[1] is not None:
                raise ValueError(f"Column {name!r} would be taken for a node in time. Rename it.")
        check_limit(len(self._nodes(self.lags)), MAX_NODES, "With its lags, X has {} columns")

    def _shared_columns(self) -> dict[str, Column]:
        """Each column's states, from all its steps; an unchanging column's from a row per unit."""
        settings = encoding_settings_of(self.learner, self._names)
        if settings.binning == "entropy":
            raise ValueError("Entropy binning needs classes. Use binning='quantile'.")
        raws = list(self._raws.values())
        columns: list[Any] = []
        for position, (name, raw) in enumerate(self._raws.items()):
            column: Any = learn_column(position, name, raw, settings, None)[0]
            columns.append(declared(column, raw, settings))
        for node in find_continuous(self.learner.continuous_features, columns, raws, settings):
            columns[node] = Continuous(self._names[node])
        return dict(zip(self._names, columns))

    def _fit(self, depth: int) -> CodedNetwork:
        """A network in which slice t is a series' step `depth`, or for the last depth any later."""
        nodes = self._nodes(depth)
        states = self._columns_of(nodes)
        continuous = [column.name for column in states if isinstance(column, Continuous)]
        sources = [self.panel.earlier(lag) for lag in range(depth + 1)]
        # A row with no earlier row in sight says nothing of how one step leads to the next.
        usable = (self.panel.steps >= depth) & (np.max(sources[1:] or sources, axis=0) >= 0)
        if self.weights is not None:
            usable &= self.weights > 0
        rows = np.flatnonzero(usable & ((self.panel.steps == depth) | (depth == self.lags)))
        table = self._table(nodes, sources, rows)
        is_thin = len(rows) < _FEWEST_UNITS or any(table[name].nunique() < 2 for name in continuous)
        if is_thin:
            rows = np.flatnonzero(usable)
            table = self._table(nodes, sources, rows)
        learner = clone(self.learner)
        learner.binning = "quantile"
        learner.categorical_features = None
        learner.continuous_features = continuous or None
        learner.weighting = "counts"  # A unit that stays as it is gives equal rows, and no copies.
        self._constrain(learner, depth, table, self._unsupported(depth, table, rows))
        weights = None if self.weights is None else self.weights[rows]
        fit_with_states(learner, table, states, weights)
        return coded_of(learner.network_)

    def _table(self, nodes: list[Node], sources: list[Array], rows: Array) -> pd.DataFrame:
        """A column for each node. The position -1, of a skipped step, gives a gap."""
        cells = {}
        for name, lag in nodes:
            taken = self.panel.units[rows] if lag is None else sources[lag][rows]
            cells[_name((name, lag))] = take(self._raws[name], taken, allow_fill=True)
        return pd.DataFrame(cells, copy=False)

    def _unsupported(self, depth: int, table: pd.DataFrame, rows: Array) -> list[Edge]:
        """The edges for which these rows' groups are too few, unless the user asks for them."""
        if len(np.unique(self.groups[rows])) in (1, len(rows)):
            return []
        nodes = self._nodes(depth)
        columns = self._columns_of(nodes)
        pasts = {
            child: [place for place, (name, lag) in enumerate(nodes) if lag and name == node[0]]
            for child, node in enumerate(nodes)
            if _is_child(node, depth)
        }
        is_continuous = [isinstance(column, Continuous) for column in columns]
        found = unsupported_edges(
            cells_of(columns, table).T, is_continuous, pasts, self.groups[rows]
        )
        asked = {*self._edges("required_edges", depth), *self._edges("initial_edges", depth)}
        return [(nodes[a], nodes[b]) for a, b in found if (nodes[a], nodes[b]) not in asked]

    def _constrain(
        self, learner: Any, depth: int, table: pd.DataFrame, doubted: list[Edge]
    ) -> None:
        """Give one fit the user's constraints under its own names, and those that time sets."""
        nodes = self._nodes(depth)
        given = [node for node in nodes if not _is_child(node, depth)]
        forbidden = self._edges("forbidden_edges", depth) + self._against_tiers(depth) + doubted
        # Edges among the given nodes are dropped afterwards, but they help EM to fill gaps.
        if not table[list(map(_name, given))].isna().any(axis=None):
            forbidden += permutations(given, 2)
        learner.forbidden_edges = _named(forbidden)
        learner.tiers = [[_name(n) for n in nodes if (n[1] == 0) == now] for now in (False, True)]
        for parameter in ("required_edges", "initial_edges"):
            if getattr(learner, parameter, None) is not None:
                setattr(learner, parameter, _named(self._edges(parameter, depth)))
        if getattr(learner, "order", None) is not None:  # K2's
            order = [self._names[find_node(name, self._names, "order")] for name in learner.order]
            in_order = [(name, lag) for lag in (None, *range(depth, -1, -1)) for name in order]
            learner.order = [_name(node) for node in in_order if node in nodes]

    def _edges(self, parameter: str, depth: int) -> list[Edge]:
        """A parameter's edges into this fit's children.

        Between two plain names, an edge is within a step; if it is forbidden, at every lag.
        """
        listed = getattr(self.learner, parameter, None)
        edges = []
        for edge in () if listed is None else edge_list(listed):
            (parent, parent_lag), (child, child_lag) = (self._node(end, parameter) for end in edge)
            lags: Sequence[int | None] = [None]
            if parent not in self.statics and parent_lag is not None:
                lags = [parent_lag - (child_lag or 0)]
            elif parent not in self.statics:
                lags = range(depth + 1) if parameter == "forbidden_edges" else [0]
            if lags[0] is not None and (lags[0] < 0 or child in self.statics):
                if parameter == "forbidden_edges":
                    continue
                raise ValueError(
                    f"{parameter} has {tuple(edge)}, which runs back in time or into a column "
                    "that never changes."
                )
            end = (child, None if child in self.statics else 0)
            edges += [((parent, lag), end) for lag in lags if (lag or 0) <= depth]
        return [edge for edge in edges if _is_child(edge[1], depth)]

    def _against_tiers(self, depth: int) -> list[Edge]:
        """The user's tiers order the columns within a step. Any column may affect a later step."""
        tiers: dict[Node, int] = {}
        for tier, members in enumerate(() if self.learner.tiers is None else self.learner.tiers):
            for member in members:
                name = self._names[find_node(member, self._names, "tiers")]
                if tiers.setdefault((name, None if name in self.statics else 0), tier) != tier:
                    raise ValueError(f"tiers has {name!r} in two groups.")
        return [(a, b) for a in tiers for b in tiers if tiers[a] > tiers[b] and _is_child(b, depth)]

    def _node(self, given: Any, parameter: str) -> Node:
        """A column with no lag, or a node such as ``x[t-1]``."""
        if isinstance(given, str) and given not in self._names:
            name, lag = split_name(given)
            if (name, lag) in self._nodes(self.lags):
                return name, lag
        return self._names[find_node(given, self._names, parameter)], None


def _is_child(node: Node, depth: int) -> bool:
    """Whether the fit of this depth is the one that learns the node's distribution."""
    return node[1] == 0 or (node[1] is None and depth == 0)


def _name(node: Node, shift: int = 0) -> str:
    name, lag = node
    return name if lag is None else lagged_name(name, lag + shift)


def _named(edges: list[Edge], shift: int = 0) -> list[tuple[str, str]]:
    return [(_name(parent, shift), _name(child, shift)) for parent, child in edges]
