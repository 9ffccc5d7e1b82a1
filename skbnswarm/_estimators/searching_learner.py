"""The base of the structure learners: it checks what the user knows, and starts the search."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._counts.table import is_continuous
from .._encoding.matching import listing
from .._encoding.training import Training
from .._ensemble.predictor import Model
from .._graph.constraints import Constraints
from .._jit import Array
from .._learning.structure import Score, Shortcuts, StructureLearning
from .._network.network import BayesianNetwork, with_tiers
from .._scoring.family_scores import Scorer
from .._search.problem import Problem
from .._search.progress import History, Run
from .constraints import Knowledge, read_constraints
from .learner import Learner, warn_of_blank_nodes
from .running import RunSettings


@dataclass(frozen=True)
class NodeNames:
    searched: list[str]  # by position in the problem, which leaves out constant columns
    everyone: list[str]
    class_node: str | None
    tiers: Array  # of the searched nodes, with -1 for none


class SearchingLearner(Learner):
    """A subclass lists its parameters, which include these, and has a `_search`."""

    fitness: str | Callable[[Array], float]
    penalty: float
    equivalent_sample_size: float
    max_parents: int | None
    required_edges: Any
    forbidden_edges: Any
    tiers: Any
    max_time: float | None
    verbose: bool | int
    n_refinements: int

    @property
    def networks_(self) -> list[BayesianNetwork]:
        """The one network, whose pictures have a row for each of the tiers."""
        (network,) = super().networks_
        return [network if self.tiers is None else with_tiers(network, self.tiers)]

    def _search(self, problem: Problem[Scorer], nodes: NodeNames) -> Array:
        """The graph. It is called with at least one node."""
        raise NotImplementedError

    def _run_settings(self) -> RunSettings:
        return RunSettings(max_time=self.max_time, verbose=self.verbose)

    def _shortcuts(self) -> Shortcuts:
        return Shortcuts()

    def _initial_edges(self) -> Any:
        """The graph to start from, for a search that has a start."""
        return None

    def _check(self, training: Training, constraints: Constraints) -> None:
        """Refuse, before any work, what this search cannot do."""

    def _learn(self, training: Training, run: Run) -> tuple[Model, History]:
        self._check_fitness(training)
        edges = self.required_edges, self.forbidden_edges
        estimation = self._estimation_settings()
        needs_tables = estimation.families == "table"
        knowledge = Knowledge(
            self.max_parents, *edges, self.tiers, self._initial_edges(), needs_tables
        )
        constraints = read_constraints(training, knowledge, False)
        rng = run.rngs[0]
        self._check(training, constraints)
        warn_of_blank_nodes(training, constraints.active.tolist())
        names = training.names
        searched = [names[node] for node in constraints.active]
        class_node = None if training.classes is None else names[-1]
        learning = StructureLearning(
            training.columns,
            constraints,
            partial(self._search, nodes=NodeNames(searched, names, class_node, constraints.tiers)),
            Score(self.fitness, self.penalty, self.equivalent_sample_size),
            self._shortcuts(),
            estimation,
            self.n_refinements,
            rng,
        )
        parents, progress = learning.learn(training.table, run.progress)
        return self._estimate(training, parents, estimation, run.progress(), rng), progress.history

    def _check_fitness(self, training: Training) -> None:
        if training.table.numbers is not None and self.fitness not in ("mdl", "bic"):
            given = repr(self.fitness) if isinstance(self.fitness, str) else "a function"
            names = np.array(training.names)[is_continuous(training.table)].tolist()
            raise ValueError(
                f"The continuous nodes {listing(names)} can be scored only by fitness='mdl' or "
                f"'bic', and not by {given}. Change fitness, or set continuous_features=None."
            )


class RandomisedLearner(SearchingLearner):
    """One that draws random numbers, and iterates until it stops gaining."""

    max_iter: int
    n_iter_no_change: int | None
    random_state: Any

    def _run_settings(self) -> RunSettings:
        stopping = self.max_iter, self.n_iter_no_change, self.max_time
        return RunSettings(*stopping, self.random_state, self.verbose)
