"""Tables for a graph that the user gives."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from .._counts.table import is_continuous
from .._encoding.continuous import Continuous
from .._encoding.matching import listing
from .._encoding.training import Training
from .._ensemble.predictor import Model
from .._learning.estimation import EstimationSettings
from .._limits import MAX_PARENTS, MAX_STATES
from .._network.network import BayesianNetwork, coded_of
from .._nodes.coded import CodedNetwork
from .._search.progress import History, Run
from .base import with_parameters
from .constraints import find_edges, parents_of
from .continuous_nodes import with_continuous
from .given_nodes import conditionals_of, with_latent, with_states_of
from .learner import LEARNER_PARAMETERS, Learner, warn_of_blank_nodes
from .parameters import EDGES, NONE, Kind, Parameter, documented, number, one_of, whole
from .running import RunSettings

_N_STATES = whole(2, MAX_STATES)


def _are_latent(value: Any) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(name, str) and _N_STATES.accepts(size) for name, size in value.items()
    )


@documented
@with_parameters
class ParameterLearner(Learner):
    """The tables and regressions of a network whose graph you give.

    Complete rows are counted. Gaps and latent nodes are summed out by expectation maximisation
    (EM), and ``history_`` then holds its objective.

    Examples
    --------
    >>> import pandas as pd
    >>> from skbnswarm import ParameterLearner
    >>> X = pd.DataFrame({"rain": list("yynn"), "wet": list("yyyn")})
    >>> net = ParameterLearner(edges=[("rain", "wet")], smoothing=0).fit(X).network_
    >>> net.query("wet", evidence={"rain": "n"}).tolist()
    [0.5, 0.5]
    """

    edges: Any = None
    families: str = "auto"
    prior_rows: float = 0
    latent: Mapping[str, int] | None = None
    search: str = "em"
    # From columns to states and tables
    n_bins: int | str = "auto"
    binning: Any = "quantile"
    categorical_features: Any = None
    continuous_features: Any = None
    max_categories: int | None = 64
    missing: str = "unknown"
    weighting: str = "auto"
    smoothing: str | float = "backoff"
    # How long to search
    max_iter: int = 200
    n_iter_no_change: int | None = 10
    max_time: float | None = None
    # Running
    random_state: Any = None
    verbose: bool | int = False

    _parameters: ClassVar[dict[str, Parameter]] = {
        **LEARNER_PARAMETERS,
        "edges": (
            EDGES,
            "The graph. A column that is in no edge stands alone. A network also gives its states "
            "and bins, and its nodes are found among the columns by name.",
        ),
        "prior_rows": (
            number(0, 1e15),
            "When ``edges`` is a network, its own tables and regressions count as so many rows, in "
            "place of ``smoothing``. Each of its nodes then keeps its form.",
        ),
        "latent": (
            Kind(f"dict of str to {_N_STATES.text}", _are_latent) | NONE,
            "The nodes that have no column, with their numbers of states.",
        ),
        "search": (
            one_of("em", "osi"),
            'How the tables around latent nodes are found. An iteration of "em" is a run of EM '
            'from a random start. "osi" gives overlapping swarms to the latent nodes and their '
            "children, with EM as the local step. When ``edges`` is a network there is no search: "
            "EM starts from its tables, so that its states keep their meaning.",
        ),
    }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # It finds no edge to a class by itself.
        return tags

    def _run_settings(self) -> RunSettings:
        stopping = self.max_iter, self.n_iter_no_change, self.max_time
        return RunSettings(*stopping, self.random_state, self.verbose)

    def _given_network(self) -> CodedNetwork | None:
        return coded_of(self.edges) if isinstance(self.edges, BayesianNetwork) else None

    def _read(self, frame: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        training = super()._read(frame, y, sample_weight, groups).with_declared()
        network = self._given_network()
        if network is None:
            return with_latent(training, self.latent or {}, None)
        present = {*training.names, *(self.latent or ())}
        absent = [column for column in network.columns if column.name not in present]
        if absent:
            raise ValueError(
                f"X has no column for the network's nodes {listing([c.name for c in absent])}; "
                f"it has {listing(training.names)}. For a node that is never observed, pass "
                f"latent={{{absent[0].name!r}: {absent[0].n_states}}}."
            )
        raws = training.raws
        theirs = {network.columns[node].name for node in network.continuous}
        unseen = sorted(theirs - set(training.names[: len(raws)]))
        if unseen:
            raise ValueError(f"The continuous node {unseen[0]!r} must be a column of X.")
        training = with_states_of(network, training, raws)
        nodes = [n for n, c in enumerate(training.columns) if isinstance(c, Continuous)]
        return with_latent(with_continuous(training, raws, nodes), self.latent or {}, network)

    def _is_free(self, training: Training, node: int) -> bool:
        network = self._given_network()
        name = training.names[node]
        if network is None or name not in network.positions:
            return True
        is_named = not isinstance(self.continuous_features, str)
        if is_named and network.positions[name] not in network.continuous:
            raise ValueError(
                f"continuous_features names {name!r}, which is discrete in the network. To change "
                "that, pass edges=network.edges."
            )
        return False

    def _learn(self, training: Training, run: Run) -> tuple[Model, History]:
        parents = self._parents(training)
        latent = self._latent_nodes(training)
        linked = {node for child, above in enumerate(parents) if above for node in (child, *above)}
        warn_of_blank_nodes(training, linked - {*latent})
        network = self._given_network()
        if self.prior_rows and network is None:
            raise ValueError("prior_rows needs a network for edges, whose tables are the prior.")
        keeps_forms = network is not None and bool(latent or self.prior_rows)
        families = self.families
        if families == "auto" and self.smoothing == 0 and training.table.numbers is None:
            families = "table"  # Unsmoothed tables are the rows' own shares, as no regression is.
        settings = EstimationSettings(
            self.smoothing,
            families,
            prior_rows=float(self.prior_rows),
            latent=latent,
            latent_search=self.search,
            given=conditionals_of(network, training.columns) if network and keeps_forms else {},
            records_history=True,
        )
        progress = run.progress()
        model = self._estimate(training, parents, settings, progress, run.rngs[0])
        if network is None:  # A network's tables keep their axes.
            model = model.most_relevant_first()
        history = [row for row in progress.history if row[1] > -np.inf]  # A pass may be cut short.
        return replace(model, n_latent=len(latent)), history or [(1, 0.0, 1, 0.0)]

    def _latent_nodes(self, training: Training) -> list[int]:
        return [training.names.index(name) for name in self.latent or ()]

    def _parents(self, training: Training) -> list[list[int]]:
        names = training.names
        given = parents_of(find_edges(self.edges, "edges", names), names, "edges", MAX_PARENTS)
        network = self._given_network()
        if network is not None:
            places = [names.index(column.name) for column in network.columns]
            given = {at: [places[p] for p in above] for at, above in zip(places, network.parents)}
        continuous = is_continuous(training.table)
        for node, above in given.items():
            wrong = [names[p] for p in above if continuous[p] and not continuous[node]]
            if wrong and self.families == "table":
                raise ValueError(
                    f"edges give the discrete node {names[node]!r} the continuous parent "
                    f"{wrong[0]!r}. A table cannot have one: use families='auto'."
                )
        if network is None and self.families != "table":  # Whatever the order of the columns.
            for node in given.keys() - set(np.flatnonzero(continuous).tolist()):
                given[node].sort(key=names.__getitem__)
        for node in self._latent_nodes(training):
            if not any(node in above for above in given.values()):
                raise ValueError(
                    f"The latent node {names[node]!r} has no child in edges, so the rows say "
                    "nothing about it."
                )
        return [given.get(node, []) for node in range(len(names))]
