"""What OSI does to its global solution, which is a graph or an assignment of states."""

from .._graph.families import copy_graph
from .._jit import Array, kernel
from .._jit.dispatch import by_kind
from .._scoring.fitness import Fitness
from . import assignments, working
from .assignments import JointFitness, WorkingStates
from .bits import place
from .working import WorkingGraph

Solution = WorkingGraph | WorkingStates
AnyFitness = Fitness | JointFitness


@kernel
def _try_edges(network: WorkingGraph, fitness: Fitness, edges: Array, bits: Array) -> float:
    """Make the trial follow the bits, which then hold what it kept, and return its fitness."""
    copy_graph(network.graph, network.trial)
    place(network.trial, edges, bits, network.rules, network.walk)
    return working.judge(network, fitness)


try_bits = by_kind({WorkingGraph: _try_edges, WorkingStates: assignments.try_bits})
flip = by_kind({WorkingGraph: working.flip, WorkingStates: assignments.flip})
adopt = by_kind({WorkingGraph: working.adopt, WorkingStates: assignments.adopt})
