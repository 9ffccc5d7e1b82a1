"""The tests that stand in for fits, and the climb that trusts them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.linalg import helmert
from scipy.special import expit

from skbnswarm import IBPSOStructureLearner
from skbnswarm._learning import form_climb, score_tests
from skbnswarm._learning.score_tests import ScoreTests
from skbnswarm._nodes.design import LINEAR, Basis, Design
from skbnswarm._nodes.softmax import Softmax

PLAIN = Basis(LINEAR, np.array([0, 1, -np.inf, np.inf]))


def fitted_softmax(inputs, outcomes, n_states, n_sloped):
    design = Design(tuple(((slot, PLAIN),) for slot in range(len(inputs))))
    zeros = np.zeros((n_states - 1, design.size))
    parents = list(range(len(inputs)))
    shape = (0,) * len(inputs)
    blank = Softmax(parents, shape, design, zeros, np.empty(0), helmert(n_states), n_sloped, zeros)
    rows = inputs, outcomes, np.ones(len(outcomes))
    return blank.refit(*rows).final_fit(*rows)


@pytest.mark.parametrize("batch", [1, 2**17])
def test_score_tests_agree_with_statsmodels(monkeypatch, batch):
    monkeypatch.setattr(score_tests, "_NUMBERS_PER_BATCH", batch)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(7, 800))
    x[2:] += 0.7 * x[0] + 0.5 * x[3]
    y = 1.0 * (rng.random(800) < expit(x[0] + 0.3 * x[4]))
    tests = ScoreTests(fitted_softmax(x[:2], y, 2, 1), x[:2], y, np.ones(800))
    blocks = [x[2:5], x[5:6], x[3:]]
    theirs = sm.GLM(y, sm.add_constant(x[:2].T), family=sm.families.Binomial()).fit()
    expected = [
        np.ravel(theirs.score_test(block[:n].T)[0])[0] / 2
        for block in blocks
        for n in range(1, len(block) + 1)
    ]
    assert_allclose(tests.gains(blocks)[:, 0], expected, rtol=1e-4)


def test_a_repeated_feature_gains_nothing():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 500))
    y = 1.0 * (rng.random(500) < expit(x.sum(axis=0)))
    tests = ScoreTests(fitted_softmax(x[:1], y, 2, 1), x[:1], y, np.ones(500))
    present, new, again = tests.gains([x[[0, 1, 1]]])[:, 0]
    assert present < 1e-4
    assert again == pytest.approx(new, abs=1e-4)
    assert new > 10


@pytest.mark.parametrize("n_sloped", [1, 2, 4])
def test_the_information_is_the_sum_of_each_rows(n_sloped):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3, 300))
    node = fitted_softmax(x, rng.integers(5, size=300), 5, n_sloped)
    features = node.design.features(x)
    probabilities = node.probabilities(x)
    weights = rng.random(300)
    expected = sum(
        weight
        * np.kron(node.contrasts @ (np.diag(p) - np.outer(p, p)) @ node.contrasts.T, products)
        for weight, p, row in zip(weights, probabilities.T, features.T)
        for products in [np.outer(row, row)]
    )
    free = np.ravel_multi_index(node.free, node.coefficients.shape)
    assert_allclose(node._information(features, probabilities, weights), expected[free][:, free])


@pytest.mark.parametrize("chosen", [None, "auto"])
def test_fitting_every_move_would_find_no_better_one(monkeypatch, chosen):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(7, 1000))
    for node in range(1, 7):
        x[node] += (0.5 * rng.choice([-1, 0, 1], node)) @ x[:node]
    climbs = []
    climb = form_climb.FormClimb.climb
    monkeypatch.setattr(form_climb.FormClimb, "climb", lambda c: climbs.append(c) or climb(c))
    IBPSOStructureLearner(continuous_features=chosen, random_state=0).fit(pd.DataFrame(x.T))
    (done,) = climbs
    doubtful = np.argwhere(done.likely.gains < done.hoped.gains).tolist()
    assert len(doubtful) > 10
    for child, other in doubtful:
        done._verify(child, other)
    assert form_climb._changes(done.likely) == []
