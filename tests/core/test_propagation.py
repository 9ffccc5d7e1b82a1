"""The pass of messages, against the joint table written out in full."""

import numpy as np
import pytest

from skbnswarm._graph.factors import Factors, Layout
from skbnswarm._inference.pieces import find_pieces
from skbnswarm._inference.propagation import Propagation, node_posteriors
from skbnswarm._search.progress import Budget, Progress


def random_network(rng, n_nodes=7, fewest_states=2):
    n_states, order = rng.integers(fewest_states, 4, n_nodes), rng.permutation(n_nodes)
    parents = [[] for _ in order]
    for rank, node in enumerate(order):
        parents[node] = rng.permutation(order[:rank])[: rng.integers(4)].tolist()
    tables = [rng.dirichlet(np.ones(r), n_states[own]) for r, own in zip(n_states, parents)]
    return n_states, parents, tables


def joint_with(parents, tables, row):
    """The joint table, with 0 wherever it disagrees with the row."""
    operands = []
    for node, (own, table) in enumerate(zip(parents, tables)):
        r = table.shape[-1]
        operands += [table * ((np.arange(r) == row[node]) | (row[node] >= r)), [*own, node]]
    return np.einsum(*operands, range(len(parents)))


def flat_logs(tables):
    return np.log(np.concatenate([table.ravel() for table in tables]))


@pytest.mark.parametrize("seed", range(12))
def test_every_posterior_of_one_row(seed):
    rng = np.random.default_rng(seed)
    n_states, parents, tables = random_network(rng, fewest_states=1)
    tables = [table * rng.random(table.shape[-1]) for table in tables]  # soft evidence
    row = np.where(rng.random(7) < 0.7, n_states, rng.integers(n_states))
    joint = joint_with(parents, tables, row)
    total, posteriors = node_posteriors(Factors.build(parents, tables), row)
    assert total == pytest.approx(np.log(joint.sum()))
    for node, posterior in enumerate(posteriors):
        np.testing.assert_allclose(posterior, np.einsum(joint, range(7), [node]) / joint.sum())


def test_zeros_and_impossible_evidence():
    parents, tables = [[], [0], [1]], [np.array([1.0, 0]), np.eye(2), np.eye(2)]
    total, posteriors = node_posteriors(Factors.build(parents, tables), np.array([2, 2, 2]))
    assert total == 0 and np.array_equal(posteriors, [[1, 0]] * 3)
    assert node_posteriors(Factors.build(parents, tables), np.array([2, 2, 1]))[0] == -np.inf


def test_thousands_of_children_do_not_underflow():
    tables = [np.array([0.3, 0.7]), *[np.array([[0.99, 0.01], [0.01, 0.99]])] * 2000]
    row = np.array([2, *[0] * 1000, *[1] * 1000])
    total, posteriors = node_posteriors(Factors.build([[], *[[0]] * 2000], tables), row)
    assert total == pytest.approx(1000 * np.log(0.0099))
    np.testing.assert_allclose(posteriors[0], [0.3, 0.7])


def test_past_the_limit_there_is_no_answer():
    parents = [[]] * 30 + [[one, other] for one in range(30) for other in range(one)]
    tables = [np.full((2,) * (len(own) + 1), 0.5) for own in parents]
    assert node_posteriors(Factors.build(parents, tables), np.full(len(parents), 2)) is None


@pytest.mark.parametrize("seed", range(6))
def test_expected_counts_of_weighted_rows(seed):
    rng, progress = np.random.default_rng(seed), Progress(Budget())
    n_states, parents, tables = random_network(rng)
    rows = np.where(rng.random((80, 7)) < 0.4, n_states, rng.integers(n_states, size=(80, 7)))
    weights, layout = rng.random(80), Layout.of(n_states, parents)
    pieces = find_pieces(layout, rows.T, weights, progress, for_counts=True)
    total, counts = Propagation(layout, pieces).expect(flat_logs(tables), progress)

    expected, expected_total = [np.zeros(table.shape) for table in tables], 0.0
    for row, weight in zip(rows, weights):
        joint, known = joint_with(parents, tables, row), row < n_states
        expected_total += weight * np.log(joint.sum())
        needed = set(np.flatnonzero(known))
        for _ in range(7):
            needed |= {parent for node in needed for parent in parents[node]}
        for node in needed:
            family = [*parents[node], node]
            if known[family].all():
                expected_total -= weight * np.log(tables[node][tuple(row[family])])
            else:
                expected[node] += weight * np.einsum(joint, range(7), family) / joint.sum()
    assert total == pytest.approx(expected_total)
    for ours, theirs in zip(layout.split(counts), expected):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_draws_follow_the_posterior():
    rng, progress = np.random.default_rng(0), Progress(Budget())
    n_states, parents, tables = random_network(rng, 5)
    row, layout = np.append(n_states[:4], 0), Layout.of(n_states, parents)
    codes = np.repeat(row[:, None], 4000, axis=1)
    pieces = find_pieces(layout, codes, np.ones(4000), progress, for_counts=False)
    drawn = Propagation(layout, pieces).draw(flat_logs(tables), rng, progress)
    joint, shares = joint_with(parents, tables, row), np.zeros(n_states)
    np.add.at(shares, tuple(drawn.T), 1 / 4000)
    np.testing.assert_allclose(shares, joint / joint.sum(), atol=0.02)
