"""Run an iteration of OSI a moment at a time, so that Ctrl-C and ``max_time`` are heard."""

from functools import partial

import numpy as np

from .._scoring.fitness import Fitness
from . import osi
from .overlap import divide_edges
from .problem import Problem
from .working import make_working


class OverlappingSwarms:
    """An `iterating.Swarm`."""

    def __init__(self, problem: Problem, settings: osi.OSISettings) -> None:
        self.progress = problem.progress
        self.settings = settings
        self.network = make_working(problem)
        entries = problem.rng.permutation(problem.edges)
        division = divide_edges(entries, problem.start, settings.overlap)
        self.swarms = osi.initialise(
            entries, division, problem.start, settings.n_particles, problem.rng
        )

    def iterate(self, fitness: Fitness) -> None:
        iterate = partial(osi.iterate, self.swarms, self.network, fitness, self.settings)
        nodes = np.arange(len(self.network.graph))
        none = np.arange(0)
        for batch in self.progress.batches(len(nodes), "solve"):
            iterate(nodes[batch.start : batch.stop], none)
        entries = osi.order_entries(self.swarms)
        for batch in self.progress.batches(len(entries), "compete"):
            iterate(none, entries[batch.start : batch.stop])

    def forget_scores(self) -> None:
        """OSI keeps no score from one iteration to the next."""
