"""The tables of rounds and their fitness, against sums in plain NumPy."""

import numpy as np
import pytest
import twins
from numpy.testing import assert_allclose
from scipy.optimize import isotonic_regression

from skbnswarm._graph.families import parent_lists
from skbnswarm._graph.rules import make_rules
from skbnswarm._scoring.fitness import evaluate
from skbnswarm._scoring.residuals import (
    Axes,
    Targets,
    add_level,
    make_levels,
    make_residual_fitness,
)
from skbnswarm._search.greedy_tables import grow_table

N_BINS = np.array([3, 2, 4, 3])
STRENGTH = 1.5


def levels_of(signs=(0, 0, 0, 0), n_rows=200):
    rng = np.random.default_rng(0)
    codes = rng.integers(N_BINS[:, None], size=(4, n_rows)).astype(np.uint16)
    gradients = rng.normal(size=(2, n_rows)) + 2.0 * (codes[0] == codes[2]) - 0.5
    parts = gradients, rng.uniform(0.2, 1, (2, n_rows)), rng.choice([0.5, 1], n_rows)
    targets = Targets(*(part.astype(np.float32) for part in parts))
    return make_levels(Axes(codes, N_BINS, np.array(signs), N_BINS), targets, STRENGTH, 3, 72, True)


def held_out(levels, family):
    gradients, hessians, removed = levels.targets
    values = np.zeros(gradients.shape)
    together = np.ones((len(removed), len(removed)))
    for node in family:
        together *= levels.axes.codes[node] == levels.axes.codes[node][:, None]
        others = together - np.diag(removed)
        values = (gradients @ others + STRENGTH * values) / (hessians @ others + STRENGTH)
    return values


@pytest.mark.parametrize("family", [[1], [2, 0], [3, 1, 0, 2]])
def test_held_out_values_equal_sums_without_the_row(family):
    levels = levels_of()
    for depth, node in enumerate(family):
        add_level(levels, depth, node)
    assert_allclose(levels.held_out[len(family)], held_out(levels, family), atol=1e-5)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_monotone_table_is_the_isotonic_regression_of_each_line(sign):
    free, pooled = levels_of(), levels_of((0, 0, sign, 0))
    for levels in free, pooled:
        add_level(levels, 0, 0)
        add_level(levels, 1, 2)
    weights = np.bincount(free.cells[2], free.targets.hessians[0]).reshape(3, 4) + STRENGTH
    lines = zip(free.values[2, 0, :12].reshape(3, 4), weights)
    expected = [isotonic_regression(v, weights=w, increasing=sign > 0).x for v, w in lines]
    assert_allclose(pooled.values[2, 0, :12].reshape(3, 4), expected)


def test_the_fitness_is_the_fall_in_the_quadratic_loss_along_a_walk():
    levels = levels_of()
    gradients, hessians, _ = levels.targets
    fitness = make_residual_fitness(levels, 3.0, 0.5)
    for node in range(4):
        grow_table(fitness, make_rules(N_BINS, 3, 72), node, np.arange(node + 1, 4))
    assert 2 in parent_lists(fitness.anchor)[0]
    rng = np.random.default_rng(0)
    for graph in [fitness.anchor.copy(), *(twins.random_graph(4, 3, rng) for _ in range(6))]:
        tried = evaluate(fitness, graph, False)
        assert evaluate(fitness, graph, True) == pytest.approx(tried)
        step = sum(
            weight * held_out(levels, [node, *sorted(parents, key=fitness.ranks[node].item)])
            for node, (weight, parents) in enumerate(zip(fitness.weights, parent_lists(graph)))
        )
        costs = 1.5 * (fitness.weights**2).sum() + 0.5 * fitness.weights.sum()
        expected = (step * gradients - hessians * step**2 / 2).sum() - costs
        assert tried == pytest.approx(expected, rel=1e-3, abs=1e-2)
