"""OSI's swarms, their competition and the seeding of the loser, one step at a time."""

import numpy as np
import pytest
import twins

from skbnswarm._counts.table import make_table
from skbnswarm._graph.families import make_graph
from skbnswarm._scoring.fitness import evaluate
from skbnswarm._search import osi
from skbnswarm._search.osi_batches import OverlappingSwarms
from skbnswarm._search.overlap import ENDPOINTS, NEIGHBOURS, NONE, divide_edges
from skbnswarm._search.swarm import Flight
from skbnswarm._search.working import CURRENT, make_working, rescore

HELPS, HURTS = (0, 1), (0, 2)
NO_NODES = np.arange(0)


def settings_of(overlap=ENDPOINTS, elitist=False):
    return osi.OSISettings(Flight(1.0, 1.0, 1.0, 1.0), 3, 1, elitist, overlap)


def slots_of(swarms, edge):
    """By swarm."""
    slots = np.flatnonzero((swarms.edges == edge).all(axis=1))
    return dict(zip(swarms.owners[slots].tolist(), slots.tolist()))


def set_up(edge, present, parent_wants, child_wants, overlap=ENDPOINTS):
    """Node 1 copies node 0, and node 2 is independent of both."""
    codes = np.array([[0, 0, 1, 1] * 20, [0, 0, 1, 1] * 20, [0, 1, 0, 1] * 20], dtype=np.uint8)
    problem = twins.make_problem(make_table(codes, [2, 2, 2], None))
    network = make_working(problem)
    swarms = OverlappingSwarms(problem, settings_of(overlap)).swarms
    network.graph[:] = make_graph(3, problem.rules.max_parents, [edge] * present)
    rescore(network, problem.fitness)
    entry = swarms.edges[swarms.slots[swarms.first_slot[:-1]]].tolist().index(list(edge))
    for node, slot in slots_of(swarms, edge).items():
        swarms.leader[slot] = child_wants if node == edge[osi.CHILD] else parent_wants
    swarms.particles.bits[:] = swarms.leader
    swarms.scores[:] = [[-9, 0, 0], [0, -9, 0], [0, 0, -9]]  # Node k's worst particle is k.
    return problem, network, swarms, entry


def settle(problem, network, swarms, entry, elitist):
    settings = settings_of(elitist=elitist)
    osi.iterate(swarms, network, problem.fitness, settings, NO_NODES, np.array([entry]))
    assert network.values[CURRENT] == evaluate(problem.fitness, network.graph, False)
    return np.argwhere(swarms.particles.bits != swarms.leader).tolist()


@pytest.mark.parametrize("overlap", [NONE, ENDPOINTS])
def test_each_edge_lies_in_its_childs_swarm_and_with_overlap_in_its_parents(overlap):
    problem = twins.make_problem(twins.random_table([2, 3, 2, 3, 2], 50), "mdl", 2, [(0, 1)])
    swarms = OverlappingSwarms(problem, settings_of(overlap)).swarms
    owners = np.searchsorted(swarms.starts, np.arange(len(swarms.edges)), side="right") - 1
    np.testing.assert_array_equal(swarms.owners, owners)
    for parent, child in problem.edges.tolist():
        expected = {child} if overlap == NONE else {parent, child}
        assert set(slots_of(swarms, (parent, child))) == expected
    assert len(swarms.edges) == len(problem.edges) * (1 if overlap == NONE else 2)


def test_a_neighbour_comes_from_the_start_if_that_has_one():
    edges = np.array([(0, 1), (1, 2), (2, 3), (3, 4)])
    division = divide_edges(edges, make_graph(6, 2, [(1, 2)]), NEIGHBOURS)
    swarms = [set(division[division[:, 1] == entry, 0].tolist()) for entry in range(4)]
    assert swarms == [{0, 1, 2}, {1, 2}, {1, 2, 3}, {2, 3, 4}]


def test_every_swarm_that_loses_is_seeded():
    problem = set_up(HELPS, False, False, False)[0]
    division = np.array([(0, 0), (1, 0), (2, 0), (2, 0)])
    swarms = osi.initialise(problem.edges[:1], division, problem.start, 3, problem.rng)
    swarms.edges[:] = HELPS
    swarms.particles.bits[:] = swarms.leader[:] = False, True, False
    swarms.scores[:] = -np.eye(3)
    network = make_working(problem)
    assert settle(problem, network, swarms, 0, elitist=False) == [[0, 0], [2, 2]]
    assert twins.graph_edges(network.graph) == {HELPS}


@pytest.mark.parametrize("parent_wants", [False, True])
@pytest.mark.parametrize("present", [False, True])
@pytest.mark.parametrize("edge", [HELPS, HURTS])
def test_the_fitter_value_wins_and_seeds_the_losers_worst_particle(edge, present, parent_wants):
    problem, network, swarms, entry = set_up(edge, present, parent_wants, not parent_wants)
    changed = settle(problem, network, swarms, entry, elitist=False)
    assert twins.graph_edges(network.graph) == ({edge} if edge == HELPS else set())
    loser = osi.CHILD if parent_wants == (edge == HELPS) else osi.PARENT
    assert changed == [[edge[loser], slots_of(swarms, edge)[edge[loser]]]]


@pytest.mark.parametrize("overlap", [NONE, ENDPOINTS, NEIGHBOURS])
@pytest.mark.parametrize("elitist", [False, True])
@pytest.mark.parametrize("wanted", [False, True])
@pytest.mark.parametrize("edge", [HELPS, HURTS])
def test_an_agreed_value_is_taken_unless_it_hurts_an_elitist(edge, wanted, elitist, overlap):
    problem, network, swarms, entry = set_up(edge, not wanted, wanted, wanted, overlap)
    assert settle(problem, network, swarms, entry, elitist) == []
    assert (edge in twins.graph_edges(network.graph)) == (edge == HELPS if elitist else wanted)


def test_agreed_removals_come_first_and_conflicts_last():
    _, _, swarms, _ = set_up(HELPS, False, False, False)
    wishes = [[1, 0], [1, 1], [0, 0], [0, 1], [0, 0], [1, 1]]
    swarms.leader[swarms.slots] = np.ravel(wishes)
    assert osi.order_entries(swarms).tolist() == [2, 4, 1, 5, 0, 3]
