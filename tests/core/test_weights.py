"""The compiled optimiser of node weights, against SciPy's on a NumPy twin of the loss."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from skbnswarm._counts.table import make_table
from skbnswarm._graph.families import make_graph
from skbnswarm._scoring import weights
from skbnswarm._scoring.blocks import make_blocks
from skbnswarm._scoring.fitness import evaluate
from skbnswarm._scoring.rows import make_row_fitness

N_ROWS, N_NODES = 600, 6


def fitness_of(n_classes, seed):
    """Columns 0 to 2 are copies, 3 tells something else, and the rest are noise."""
    rng = np.random.default_rng(seed)
    labels = np.sort(rng.integers(n_classes, size=N_ROWS))
    codes = rng.integers(4, size=(N_NODES, N_ROWS))
    codes[:3], codes[3] = (np.where(rng.random(N_ROWS) < 0.5, labels, codes[n]) for n in (0, 3))
    codes = np.vstack([codes, labels]).astype(np.uint8)
    table = make_table(codes, [4] * N_NODES + [n_classes], rng.uniform(0.5, 2, N_ROWS))
    blocks = make_blocks(table, np.zeros((N_NODES, N_NODES)), "backoff", True, False, 64)
    return make_row_fitness(blocks, make_graph(N_NODES, 1), lambda n, job: [range(n)])


def log_loss(point, fitness):
    offsets, labels = point[N_NODES:], fitness.blocks.table.codes[-1]
    margins = (fitness.prior + point[:N_NODES] @ fitness.store[:N_NODES]).reshape(-1, N_ROWS)
    others = (labels + np.arange(1, len(offsets))[:, None]) % len(offsets)
    margins = np.vstack([np.zeros(N_ROWS), margins + offsets[others] - offsets[labels]])
    return logsumexp(margins, axis=0) @ fitness.row_weights


def penalised(point, fitness):
    penalty = weights.WEIGHT_PENALTY * N_NODES * point[:N_NODES].var()
    return (
        log_loss(point, fitness) + penalty + weights.OFFSET_PENALTY * (point[N_NODES:] ** 2).sum()
    )


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("seed", range(4))
def test_refitting_reaches_the_optimum(n_classes, seed):
    fitness = fitness_of(n_classes, seed)
    point, bounds = fitness.node_weights, [(0, weights.MAX_WEIGHT)] * N_NODES
    best = minimize(penalised, point.copy(), (fitness,), bounds=bounds + [(None, None)] * n_classes)
    assert penalised(point, fitness) > 1.05 * best.fun
    fitness = weights.reweighted(fitness, make_graph(N_NODES, 1))
    assert (point[:N_NODES] == 1).all(), "the old fitness keeps its weights"
    point = fitness.node_weights
    assert penalised(point, fitness) == pytest.approx(best.fun, rel=2e-3)
    assert point[:N_NODES].min() >= 0
    assert point[:3].sum() == pytest.approx(1, abs=0.3), "three copies count once"
    value = evaluate(fitness, make_graph(N_NODES, 1), False)
    assert -value == pytest.approx(log_loss(point, fitness), rel=1e-5)
