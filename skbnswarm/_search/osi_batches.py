"""Run an iteration of OSI a moment at a time, so that Ctrl-C and ``max_time`` are heard."""

from functools import partial

import numpy as np

from . import osi
from .moves import AnyFitness, Solution
from .overlap import divide_edges
from .problem import Problem
from .progress import Progress
from .working import WorkingGraph, make_working


class SwarmsAtWork:
    def __init__(
        self, network: Solution, swarms: osi.Swarms, settings: osi.OSISettings, progress: Progress
    ) -> None:
        self.network = network
        self.swarms = swarms
        self.settings = settings
        self.progress = progress

    def iterate(self, fitness: AnyFitness) -> None:
        iterate = partial(osi.iterate, self.swarms, self.network, fitness, self.settings)
        nodes = np.arange(len(self.network.graph))
        none = np.arange(0)
        for batch in self.progress.batches(len(nodes), "solve"):
            iterate(nodes[batch.start : batch.stop], none)
        entries = osi.order_entries(self.swarms)
        for batch in self.progress.batches(len(entries), "compete"):
            iterate(none, entries[batch.start : batch.stop])


class OverlappingSwarms(SwarmsAtWork):
    """An `iterating.Swarm`, which searches for a graph."""

    network: WorkingGraph

    def __init__(self, problem: Problem, settings: osi.OSISettings) -> None:
        network = make_working(problem)
        entries = problem.rng.permutation(problem.edges)
        division = divide_edges(entries, problem.start, settings.overlap)
        swarms = osi.initialise(entries, division, problem.start, settings.n_particles, problem.rng)
        super().__init__(network, swarms, settings, problem.progress)

    def forget_scores(self) -> None:
        """OSI keeps no score from one iteration to the next."""
