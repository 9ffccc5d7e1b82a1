"""Sampled inference against the exact engines, and each kind of node against its own density."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_series_equal
from scipy.integrate import trapezoid
from scipy.special import ndtr

from skbnswarm import BayesianNetwork, ParameterLearner
from skbnswarm._inference import choice
from skbnswarm._network.network import coded_of

pytestmark = pytest.mark.filterwarnings("ignore:No exact answer")

EVIDENCE = [{}, {"z": 3.5}, {"b": "t", "y": -1.0}, {"a": "q", "x": 0.2, "y": 1.0, "z": 0.0}]


@pytest.fixture(scope="module")
def net():
    a = pd.Index(["p", "q"], name="a")
    b = pd.Index(["r", "s", "t"], name="b")
    return BayesianNetwork.from_tables({
        "a": {"p": 0.3, "q": 0.7},
        "b": pd.DataFrame([[0.6, 0.3, 0.1], [0.2, 0.2, 0.6]], a, list(b)),
        "x": pd.DataFrame({"intercept": [0, 1.0], "sd": [1, 0.5]}, a),
        "y": pd.DataFrame({"intercept": [0, 1.0, -1], "x": [1, -1, 0.5], "sd": 0.7}, b),
        "z": {"intercept": 1, "y": 0.8, "sd": 0.6},
    })  # fmt: skip


def sample_everything(monkeypatch):
    monkeypatch.setattr(choice, "_is_exact", lambda *_: False)


@pytest.mark.parametrize("evidence", EVIDENCE, ids=str)
def test_answers_match_the_exact_ones(net, evidence, monkeypatch):
    soft = {"b": {"r": 1, "s": 3, "t": 0.5}}
    exact = net.marginals(evidence, likelihoods=soft)
    joint = net.query(["a", "b"], evidence)
    best = net.most_probable(evidence)
    sample_everything(monkeypatch)
    found = net.marginals(evidence, likelihoods=soft)
    assert_allclose(found, exact, atol=5e-3)
    assert_series_equal(found, net.marginals(evidence, likelihoods=soft))
    for node in net.nodes:
        assert_allclose(net.query(node, evidence, likelihoods=soft), exact[node], atol=5e-3)
    assert_allclose(net.query(["a", "b"], evidence), joint, atol=5e-3)
    assert net.most_probable(evidence).tolist() == pytest.approx(best.tolist(), abs=0.01)
    drawn = net.sample(20_000, evidence=evidence, likelihoods=soft, random_state=0)
    assert drawn["y"].mean() == pytest.approx(exact["y", "mean"], abs=0.03)
    assert (drawn["b"] == "s").mean() == pytest.approx(exact["b", "s"], abs=0.015)
    # With every number known, the few discrete cases are listed.
    assert ("standard_error" in found.attrs) == (len(evidence) < 4)


def test_rows_match_the_exact_ones(net, monkeypatch):
    X = net.sample(200, random_state=0).mask(np.random.default_rng(0).random((200, 5)) < 0.4)
    questions = (
        lambda: net.log_likelihood(X),
        lambda: net.predict_proba(X, "b").to_numpy(),
        lambda: net.impute(X)[["x", "y", "z"]].to_numpy(),
    )
    exact = [ask() for ask in questions]
    sample_everything(monkeypatch)
    for ask, expected in zip(questions, exact):
        with pytest.warns(UserWarning, match="standard error is about"):
            assert np.abs(ask() - expected).mean() < 0.01
    assert_allclose(net.log_likelihood(X[7:8]), net.log_likelihood(X)[7])


def test_the_proposal_moves_to_sharp_and_far_evidence(monkeypatch):
    net = BayesianNetwork.from_tables({
        "x": {"intercept": 0, "sd": 1},
        "y": {"intercept": 0, "x": 1, "sd": 1e-3},
    })  # fmt: skip
    exact = net.query("x", {"y": 5.0})
    sample_everything(monkeypatch)
    found = net.query("x", {"y": 5.0})
    assert_allclose(found, exact, atol=1e-4)
    assert found.attrs["n_draws"] > 1000


def test_discrete_networks_can_be_sampled_too(alarm, monkeypatch):
    evidence = {"BP": "LOW", "HRBP": "HIGH"}
    exact = alarm.marginals(evidence)
    best = alarm.most_probable(evidence)
    five = alarm.most_probable(evidence, n=5)
    sample_everything(monkeypatch)
    assert_allclose(alarm.marginals(evidence), exact, atol=0.01)
    assert alarm.most_probable(evidence).tolist() == best.tolist()
    assert alarm.most_probable(evidence, n=5).equals(five)


def test_impossible_evidence_is_refused(net, monkeypatch):
    sample_everything(monkeypatch)
    with pytest.raises(ValueError, match="impossible"):
        net.do({"a": "p"}).query("z", {"a": "q"})


@pytest.mark.parametrize("noise", ["normal", "heavy", "right", "left"])
def test_a_regressions_draws_moments_and_ranges_follow_its_density(noise):
    rng = np.random.default_rng(0)
    g = rng.choice(list("abc"), 3000)
    centre = 0.5 * (g == "b")
    y = {
        "normal": centre + rng.normal(size=3000),
        "heavy": centre + rng.standard_t(5, 3000),
        "right": np.exp(centre + 0.5 * rng.normal(size=3000)),
        "left": 3 - np.exp(centre + 0.5 * rng.normal(size=3000)),
    }[noise]
    learner = ParameterLearner(edges=[("g", "y")], continuous_features="auto", families="additive")
    node = coded_of(learner.fit(pd.DataFrame({"g": g, "y": y})).network_).conditionals[1]
    assert node.scale.sign == {"right": 1, "left": -1}.get(noise, 0)
    assert bool(node.freedom) == (noise == "heavy")
    grid = np.linspace(-200, 200, 400_001)
    density = np.exp(node.log_density(np.ones((1, len(grid))), grid))
    mean, variance = node.moments(np.ones((1, 1)))
    assert trapezoid(density, grid) == pytest.approx(1, abs=1e-4)
    assert trapezoid(density * grid, grid) == pytest.approx(mean[0], abs=1e-3)
    assert trapezoid(density * (grid - mean) ** 2, grid) == pytest.approx(variance[0], rel=5e-3)
    score = node.noise_at(np.ones((1, 1)), 1.5)
    assert trapezoid(density[grid <= 1.5 + 1e-9], dx=1e-3) == pytest.approx(
        ndtr(score[0]), abs=1e-3
    )
    assert node.draw(np.ones((1, 1)), score)[0] == pytest.approx(1.5)
