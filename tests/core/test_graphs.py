import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pytest
import twins

from skbnswarm._graph import families
from skbnswarm._graph.cycles import find_ancestors, make_walk, repair
from skbnswarm._graph.families import make_graph, parent_lists
from skbnswarm._graph.rules import free_edges, make_rules, may_add, may_remove, required_graph
from skbnswarm._search import tan


def open_rules(n_nodes, **edges):
    return make_rules(np.full(n_nodes, 2), n_nodes, np.inf, **edges)


def test_a_family_behaves_as_a_sorted_set():
    rng, family, members, keys = np.random.default_rng(0), make_graph(1, 6)[0], set(), {}
    for parent in rng.integers(6, size=500).tolist():
        before = family.copy()
        families.toggle(family, parent)
        members ^= {parent}
        assert family.tolist() == [len(members), *sorted(members)] + [0] * (7 - len(members))
        assert {p for p in range(6) if families.has_parent(family, p)} == members
        assert not families.same_family(family, before)
        families.copy_family(family, before)
        assert families.same_family(family, before)
        for child in 6, 7:
            key = families.family_key(family, child)
            assert keys.setdefault(key, (child, *sorted(members))) == (child, *sorted(members))
    assert len(keys) == len(set(keys.values()))


def test_rules_decide_what_may_be_added_and_removed():
    n_states = [2, 3, 4, 1, 5, 2]
    rules = make_rules(np.array(n_states), 2, 24, required=[(0, 1)], forbidden=[(2, 5)])
    assert twins.graph_edges(required_graph(rules)) == {(0, 1)}
    for parent, child in itertools.product(range(6), repeat=2):
        free = parent != child and 3 not in (parent, child)
        free &= (parent, child) not in [(0, 1), (1, 0), (2, 5)]
        assert ([parent, child] in free_edges(rules).tolist()) == free
        assert may_remove(rules, parent, child) == ((parent, child) != (0, 1))
        for own in twins.subsets([node for node in (0, 2, 4, 5) if node != child]):
            fits = len(own) < 2 and np.prod([n_states[n] for n in (*own, parent, child)]) <= 24
            expected = free and fits and parent not in own
            assert may_add(rules, twins.family(own), parent, child) == expected


@pytest.mark.parametrize("density", [0.05, 0.2, 0.9])
def test_repair_cuts_only_edges_on_cycles_and_never_required_ones(density):
    rng = np.random.default_rng(0)
    for _ in range(60):
        required = twins.graph_edges(twins.random_graph(10, 1, rng))
        drawn = {(p, c) for p, c in np.argwhere(rng.random((10, 10)) < density).tolist() if p != c}
        before, walk = drawn | required, make_walk(10, 0, rng)
        graph = make_graph(10, 9, before)
        n_removed = repair(graph, open_rules(10, required=required), walk)
        after, order = twins.graph_edges(graph), walk.order.tolist()
        assert required <= after <= before
        assert n_removed == len(before - after)
        assert sorted(order) == list(range(10))
        assert all(order.index(parent) < order.index(child) for parent, child in after)
        whole = nx.DiGraph(list(before))
        assert all(nx.has_path(whole, child, parent) for parent, child in before - after)


def test_repair_cuts_each_edge_of_a_cycle_equally_often():
    ring, walk = {(0, 1), (1, 2), (2, 3), (3, 0)}, make_walk(4, 0, np.random.default_rng(0))
    cut = Counter()
    for _ in range(2000):
        repair(graph := make_graph(4, 3, ring), open_rules(4), walk)
        cut.update(ring - twins.graph_edges(graph))
    np.testing.assert_allclose([cut[edge] for edge in ring], 500, rtol=0.15)


@pytest.mark.parametrize("n_nodes", [5, 64, 150])
def test_ancestors(n_nodes):
    rng = np.random.default_rng(0)
    graph, walk = twins.random_graph(n_nodes, 3, rng), make_walk(n_nodes, 0, rng)
    assert repair(graph, open_rules(n_nodes), walk) == 0
    words = np.full((n_nodes, n_nodes // 64 + 1), -1)
    find_ancestors(graph, walk.order, words)
    upward = nx.DiGraph(dict(enumerate(parent_lists(graph))))
    for node, bits in enumerate(np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")):
        assert set(np.flatnonzero(bits)) == nx.descendants(upward, node) | {node}


@pytest.mark.parametrize("root", [None, 3])
def test_the_tree_is_the_heaviest_spanning_tree(root):
    weights = np.triu(np.random.default_rng(0).random((30, 30)), 1)
    graph = tan.search(weights + weights.T, make_rules(np.full(30, 2), 1, np.inf), root)
    expected = nx.maximum_spanning_tree(nx.from_numpy_array(weights))
    assert twins.graph_edges(graph) == set(nx.bfs_edges(expected, root or 0))


@pytest.mark.parametrize("seed", range(30))
def test_a_constrained_tree_is_the_heaviest_branching(seed):
    rng, root = np.random.default_rng(seed), [None, 0][seed % 2]
    weights = np.triu(rng.random((5, 5)), 1)
    weights += weights.T
    pairs = rng.permutation(list(itertools.permutations(range(5), 2))).tolist()
    required = [tuple(edge) for edge in pairs[: seed % 3 == 0] if edge[1] != root]
    rules = make_rules(np.full(5, 2), 1, np.inf, required, pairs[1 : 2 + seed % 12])

    def allowed(parents):
        small = max(map(len, parents)) < 2 and (root is None or not parents[root])
        return small and twins.obeys(parents, rules)

    found = parent_lists(tan.search(weights, rules, root))
    best = twins.brute_force(5, lambda own, child: weights[child, list(own)].sum(), allowed)
    assert allowed(found)
    assert sum(weights[edge] for edge in twins.edges_of(found)) == pytest.approx(best)
