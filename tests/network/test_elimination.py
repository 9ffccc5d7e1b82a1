import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import comb, logsumexp

from skbnswarm._graph.factors import Factors
from skbnswarm._inference import abduction, elimination, messages
from skbnswarm._inference.elimination import TooLargeError, log_joint, most_probable_codes


def random_network(rng, n_nodes, max_parents=3, states=(1, 5), zeros=0.0):
    sizes, order = rng.integers(*states, n_nodes), rng.permutation(n_nodes)
    parents, tables = [None] * n_nodes, [None] * n_nodes
    for rank, node in enumerate(order):
        parents[node] = list(rng.permutation(order[:rank])[: rng.integers(max_parents + 1)])
        table = rng.random(sizes[[*parents[node], node]])
        table[..., 1:] *= rng.random(table[..., 1:].shape) >= zeros
        tables[node] = table / table.sum(axis=-1, keepdims=True)
    return parents, tables


def random_codes(rng, tables, n_rows, unknown):
    sizes = np.array([[table.shape[-1]] for table in tables])
    codes = rng.integers(sizes, size=(len(tables), n_rows))
    return np.where(rng.random(codes.shape) < unknown, sizes, codes).astype(np.uint8)


def full_product(parents, tables, observed, row, targets):
    """The product of all factors as one array, zero where it contradicts the row."""
    operands = []
    for node, table in enumerate(tables):
        known = row[node] < table.shape[-1] and node not in targets
        factor = observed[node] * (np.arange(table.shape[-1]) == row[node]) if known else table
        operands += [factor, [*map(int, parents[node]), node]]
    return np.einsum(*operands, range(len(tables)))


def brute_force(parents, tables, observed, codes, targets):
    joints = (full_product(parents, tables, observed, row, targets) for row in codes.T)
    return np.array([np.einsum(j, range(j.ndim), targets).ravel() for j in joints])


@pytest.mark.parametrize("seed", range(40))
def test_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    parents, tables = random_network(rng, 8, max_parents=6, zeros=0.3 * (seed % 2))
    observed = [table ** rng.uniform(0.1, 2) for table in tables]
    codes = random_codes(rng, tables, 25, unknown=rng.uniform(0.1, 1))
    targets = rng.permutation(8)[: seed % 4].tolist()
    result = log_joint(Factors.build(parents, tables, observed), codes, targets)
    expected = brute_force(parents, tables, observed, codes, targets)
    assert_allclose(np.exp(result), expected, rtol=1e-11)
    assert_array_equal(np.isneginf(result), expected == 0)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("n", [1, 7, 10**9])
def test_most_probable_equals_brute_force(seed, n):
    rng = np.random.default_rng(seed)
    parents, tables = random_network(rng, 8, max_parents=6, zeros=0.1)
    for row in random_codes(rng, tables, 5, unknown=0.7).T:
        found = most_probable_codes(Factors.build(parents, tables), row, n)
        assert_are_the_best(*found, full_product(parents, tables, tables, row, []), n)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_swarms_equal_brute_force_on_small_networks(seed):
    rng = np.random.default_rng(seed)
    parents, tables = random_network(rng, 8, max_parents=6, zeros=0.2)
    (row,) = random_codes(rng, tables, 1, unknown=0.8).T
    found = abduction.swarm_codes(Factors.build(parents, tables), row, 5, rng)
    assert_are_the_best(*found, full_product(parents, tables, tables, row, []), 5)


def assert_are_the_best(rows, logs, joint, n):
    assert_allclose(np.exp(logs), np.sort(joint[joint > 0])[::-1][:n], rtol=1e-11)
    assert_allclose(np.exp(logs), joint[tuple(rows.T)], rtol=1e-11)
    assert len(np.unique(rows, axis=0)) == len(rows)


def test_messages_of_many_blocks_and_nodes_of_many_states():
    rng = np.random.default_rng(0)
    sizes, parents = [7, 600, 6, 9, 3], [[], [0], [1, 0], [2, 0, 1], [3, 1, 2, 0]]
    tables = [
        rng.dirichlet(np.ones(sizes[v]), [sizes[p] for p in parents[v]]) for v in range(len(sizes))
    ]
    codes = np.array([[7, 600, 6, 9, 1], [7, 599, 6, 9, 2]], dtype=np.uint16).T
    result = log_joint(Factors.build(parents, tables), codes, [2])
    assert_allclose(np.exp(result), brute_force(parents, tables, tables, codes, [2]), rtol=1e-11)


def test_no_underflow_when_thousands_of_children_pull_both_ways():
    child = np.array([[0.99, 0.01], [0.02, 0.98]])
    tables = [np.array([0.3, 0.7]), np.array([[0.6, 0.4], [0.1, 0.9]]), *[child] * 2000]
    factors = Factors.build([[], [0], *[[1]] * 2000], tables)
    codes = np.array([[2, 2, *[0] * 1000, *[1] * 1000]], dtype=np.uint8).T
    joint = np.log(tables[0][:, None] * tables[1]) + 1000 * np.log(child).sum(axis=1)
    assert_allclose(log_joint(factors, codes, [0])[0], logsumexp(joint, axis=1), rtol=1e-12)
    assert_allclose(log_joint(factors, codes, [0, 1])[0], joint.ravel(), rtol=1e-12)


def test_bounded_mode_averages_over_the_marginal():
    rng = np.random.default_rng(0)
    parents = [[], [], [], [0, 1], [0, 2], [1, 2]]
    tables = [rng.dirichlet(np.ones(3), [3] * len(own)) for own in parents]
    marginals = list(rng.dirichlet(np.ones(3), 6))
    factors = Factors.build(parents, tables, marginals=marginals)
    codes = np.array([[3, 3, 3, 0, 1, 2]], dtype=np.uint8).T
    a, b, c, ab, ac, bc = *tables[:3], tables[3][..., 0], tables[4][..., 1], tables[5][..., 2]
    expected = (b * (a @ ab)) @ bc @ (c * (marginals[0] @ ac))
    assert_allclose(np.exp(log_joint(factors, codes, [], max_cells=9)), [[expected]], rtol=1e-12)
    assert_array_equal(log_joint(factors, codes, [], max_cells=27), log_joint(factors, codes, []))


@pytest.mark.parametrize("max_cells", [1, 4, 16, 64])
def test_bounded_mode_stays_a_distribution_over_the_known_leaves(max_cells):
    rng = np.random.default_rng(max_cells)
    parents, tables = random_network(rng, 9, max_parents=5, states=(2, 4))
    parents.append([0, 3, 5, 8])
    tables.append(rng.dirichlet(np.ones(4), [tables[p].shape[-1] for p in parents[-1]]))
    marginals = [rng.dirichlet(np.ones(table.shape[-1])) for table in tables]
    factors = Factors.build(parents, tables, marginals=marginals)
    result = log_joint(factors, np.full((10, 1), 9, dtype=np.uint8), [9], max_cells)
    assert_allclose(np.exp(result).sum(), 1, rtol=1e-12)


def test_too_large_is_refused_unless_bounded():
    pairs = list(itertools.combinations(range(30), 2))
    tables = [np.full(2, 0.5)] * 30 + [np.full((2, 2, 2), 0.5)] * len(pairs)
    factors = Factors.build([[]] * 30 + pairs, tables, marginals=[tables[0]] * len(tables))
    codes = np.array([[2] * 30 + [0] * len(pairs)], dtype=np.uint8).T
    with pytest.raises(TooLargeError, match="too large for exact inference"):
        log_joint(factors, codes, [])
    with pytest.raises(TooLargeError):
        most_probable_codes(factors, codes[:, 0], 1)
    assert_allclose(log_joint(factors, codes, [], 256), len(pairs) * np.log(0.5))


def test_a_row_gets_the_same_bits_in_any_batch_or_thread(monkeypatch):
    rng = np.random.default_rng(0)
    parents, tables = random_network(rng, 60, max_parents=4, states=(4, 7), zeros=0.01)
    factors, codes = Factors.build(parents, tables), random_codes(rng, tables, 3000, 0.3)
    statuses, sum_rows = [], messages.sum_rows

    def spy(*arguments):
        done, status = sum_rows(*arguments)
        statuses.append(status)
        return done, status

    monkeypatch.setattr(messages, "sum_rows", spy)
    whole = log_joint(factors, codes, [3, 1])
    assert statuses.count(messages.PAUSED) > 1 and messages.NEEDS_MEMORY in statuses
    monkeypatch.setattr(elimination, "_CODES_PER_CHUNK", 2000)
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(lambda part: log_joint(factors, part, [3, 1]), np.hsplit(codes, 10))
    assert_array_equal(np.vstack(list(parts)), whole)


def test_mismatched_arrays_never_reach_the_kernel():
    tables = [np.full(2, 0.5), np.full((2, 2), 0.5)]
    with pytest.raises(ValueError, match="node 1"):
        Factors.build([[], []], tables)
    factors, codes = Factors.build([[], [0]], tables), np.zeros((2, 1), dtype=np.uint8)
    for bad_codes, targets in [(codes[:1], []), (codes, [2]), (codes, [-1]), (codes, [0, 0])]:
        with pytest.raises(ValueError, match="distinct targets"):
            log_joint(factors, bad_codes, targets)
    with pytest.raises(ValueError, match="marginals"):
        log_joint(factors, codes, [], max_cells=8)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1.0, 1e-200])
def test_one_long_sum_keeps_returning_to_python(monkeypatch, scale):
    """Ctrl-C is heard only between kernel calls, so even a single answer must take several."""
    pairs = list(itertools.combinations(range(22), 2))
    agree = np.array([[[0.6, 0.4], [0.3, 0.7]], [[0.3, 0.7], [0.6, 0.4]]])
    tables = [np.full(2, 0.5)] * 22 + [agree] * len(pairs)
    observed = [*tables[:22], agree * scale, agree * scale, *tables[24:]]
    factors = Factors.build([[]] * 22 + pairs, tables, observed)
    codes = np.array([[2] * 22 + [0] * len(pairs)], dtype=np.uint8).T
    calls, sum_rows = [], messages.sum_rows
    monkeypatch.setattr(messages, "sum_rows", lambda *a: calls.append(sum_rows(*a)) or calls[-1])

    ones = np.arange(23)
    split = ones * (22 - ones)
    terms = np.log(comb(22, ones) / 2**22) + split * np.log(0.5) + len(pairs) * np.log(0.6)
    assert_allclose(log_joint(factors, codes, []), logsumexp(terms) + 2 * np.log(scale), rtol=1e-12)
    assert calls.count((0, messages.PAUSED)) >= 2
    (best,), (log_probability,) = most_probable_codes(factors, codes[:, 0], 1)
    assert len(set(best[:22])) == 1
    assert_allclose(log_probability, terms[0] + 2 * np.log(scale), rtol=1e-12)


def test_a_long_plan_keeps_returning_to_python(monkeypatch):
    step = np.array([[0.9999, 0.0001], [0.0002, 0.9998]])
    tables = [np.array([0.3, 0.7]), *[step] * 2999]
    factors = Factors.build([[], *([v] for v in range(2999))], tables)
    calls, sum_rows = [], messages.sum_rows
    monkeypatch.setattr(messages, "sum_rows", lambda *a: calls.append(sum_rows(*a)) or calls[-1])
    result = log_joint(factors, np.full((3000, 1), 2, dtype=np.uint8), [2999])
    assert_allclose(np.exp(result[0]), tables[0] @ np.linalg.matrix_power(step, 2999))
    assert calls.count((0, messages.PAUSED)) >= 2
