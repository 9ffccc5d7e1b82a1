"""Leave-one-out blocks and the fitnesses built on them, against a recount without each row."""

import math

import numpy as np
import pytest
import twins
from scipy.special import logsumexp

from skbnswarm._counts.table import take_rows
from skbnswarm._graph.families import make_graph, parent_lists
from skbnswarm._scoring.blocks import fill_block, make_blocks
from skbnswarm._scoring.fitness import evaluate
from skbnswarm._scoring.network_scores import unseen_scores
from skbnswarm._scoring.rows import ANCHOR, make_row_fitness, sum_margins

STRENGTH = 3.0


def sorted_table(n_classes, n_rows, **options):
    table = twins.random_table([3, 2, 4, 3, n_classes], n_rows, **options)
    order = np.argsort(table.codes[-1], kind="stable")
    return take_rows(table, order, table.weights[order])


def blocks_of(table, smoothing, held_out, whole_rows=False):
    """The higher a parent's number, the more relevant it is."""
    relevance = np.tile(np.arange(4.0), (4, 1))
    return make_blocks(table, relevance, smoothing, held_out, whole_rows, 72)


def without(table, row, held_out, whole_rows=False):
    weights = table.weights.copy()
    weights[row] -= min(weights[row], math.inf if whole_rows else 1) * held_out
    return table._replace(weights=weights)


def log_factor(table, row, parents, child, smoothing):
    """By class, the log-probability of the row's state. An unknown parent ends the back-off."""
    parents, values, r = sorted(parents, reverse=True), table.codes[:, row], table.n_states[child]
    if values[child] == r:
        return np.zeros(table.n_states[-1])
    cells = twins.counts(table, [4, *parents, child])
    theta = (cells[..., values[child]].sum() + 1 / r) / (cells.sum() + 1)
    rare = 20 / max(cells[..., values[child]].sum(), 0.5) / (1 + (theta / 0.05) ** 2)
    rare *= smoothing == "backoff"
    theta = np.full(len(cells), theta if smoothing == "backoff" else 1 / r)
    for depth in range(len(parents) + 1):
        if depth:
            if values[parents[depth - 1]] == cells.shape[1]:
                break
            cells = cells[:, values[parents[depth - 1]]]
        level = cells.reshape(len(cells), -1, r).sum(axis=1)
        if smoothing == "backoff" or depth == len(parents):
            m = STRENGTH * math.sqrt(r) if smoothing == "backoff" else smoothing * r
            theta = (
                theta
                * (level[:, values[child]] + m * theta + rare)
                / ((level.sum(axis=1) + m) * theta + rare)
            )
    return np.log(theta)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("smoothing", ["backoff", 0.5])
@pytest.mark.parametrize(("held_out", "whole_rows"), [(True, False), (True, True), (False, False)])
@pytest.mark.parametrize(
    ("weights", "gaps"), [("unit", ()), ("whole", (2,)), ("fractional", (0, 3))]
)
def test_blocks_equal_a_recount(n_classes, smoothing, held_out, whole_rows, weights, gaps):
    table = sorted_table(n_classes, 60, weights=weights, gaps=gaps)
    blocks = blocks_of(table, smoothing, held_out, whole_rows)
    for parents, child in ([], 0), ([2], 1), ([0, 3], 2), ([1, 2, 3], 0):
        found = np.full((n_classes - 1, 60), np.nan, dtype=np.float32)
        fill_block(blocks, twins.family(parents), child, found.ravel())
        for row, label in enumerate(table.codes[-1].tolist()):
            logs = log_factor(
                without(table, row, held_out, whole_rows), row, parents, child, smoothing
            )
            expected = np.roll(logs, -label)[1:] - logs[label]
            assert np.allclose(found[:, row], expected, rtol=0, atol=1e-5), (parents, row)


def test_a_block_of_many_rows_and_an_absent_class():
    table = sorted_table(2, 2500)._replace(n_states=np.array([3, 2, 4, 3, 3]))
    found = np.empty((2, 2500), dtype=np.float32)
    fill_block(blocks_of(table, "backoff", True), twins.family([0, 3]), 2, found.ravel())
    for row in range(0, 2500, 49):
        logs, label = (
            log_factor(without(table, row, True), row, [0, 3], 2, "backoff"),
            table.codes[4, row],
        )
        assert np.allclose(found[:, row], np.roll(logs, -int(label))[1:] - logs[label], atol=1e-5)


@pytest.mark.parametrize("held_out", [True, False])
@pytest.mark.parametrize(("smoothing", "weights"), [("backoff", "fractional"), (1.0, "unit")])
def test_fitness_follows_a_walk_through_graphs(held_out, smoothing, weights):
    table, rng = sorted_table(3, 50, weights=weights, gaps=[1]), np.random.default_rng(0)
    blocks, labels = blocks_of(table, smoothing, held_out), table.codes[-1]
    fitness = make_row_fitness(blocks, make_graph(4, 3), lambda n, job: [range(n)])
    fitness.node_weights[:] = rng.uniform(0, 2, 7)
    powers, offsets = np.split(fitness.node_weights, [4])
    margins = fitness.margins[ANCHOR]
    sum_margins(fitness.prior, fitness.store, fitness.node_weights, blocks.class_ends, margins)
    for step in range(8):
        graph, scores = twins.random_graph(4, 3, rng), np.empty((50, 3))
        for row in range(50):
            rest = without(table, row, held_out)
            prior = twins.counts(rest, [4]) + (1 / 3 if smoothing == "backoff" else smoothing)
            families = enumerate(parent_lists(graph))
            factors = [log_factor(rest, row, own, child, smoothing) for child, own in families]
            scores[row] = np.log(prior) + offsets + powers @ factors
        losses = logsumexp(scores, axis=1) - scores[np.arange(50), labels]
        losses = losses if held_out else scores.argmax(axis=1) != labels
        expected = -(table.weights @ losses) - fitness.edge_cost * graph[:, 0].sum()
        assert evaluate(fitness, graph, step % 3 == 1) == pytest.approx(expected, rel=1e-5)


def test_unseen_rows_are_scored_by_tables_that_leave_them_all_out():
    table = sorted_table(3, 60, weights="fractional", gaps=[1])
    is_unseen = np.arange(60) % 4 == 0
    parents = [[], [0], [3, 1], [0]]
    weights = np.random.default_rng(0).random((2, 4))
    found = unseen_scores(table, is_unseen, parents, weights, "backoff")
    rest = table._replace(weights=table.weights * ~is_unseen)
    for place, row in enumerate(np.flatnonzero(is_unseen)):
        for which, graph in enumerate([parents, [[]] * 4]):
            logs = weights[which] @ [
                log_factor(rest, row, graph[n], n, "backoff") for n in range(4)
            ]
            assert np.allclose(found[which, :, place], logs - logs[table.codes[4, row]], atol=1e-4)
