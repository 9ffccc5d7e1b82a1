import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, norm

from skbnswarm import BayesianNetwork, ParameterLearner, read_network

PAIR = BayesianNetwork.from_tables(
    {"x": {"intercept": 0, "sd": 1}, "y": {"intercept": 0, "x": 0.9, "sd": 0.19**0.5}}
)


def ends(net, node):
    return [-9, *(float(state[1:].split(",")[0]) for state in net.states(node)[1:]), 9]


def test_the_tables_hold_the_normals_mass():
    net = PAIR.discretized(5)
    x = ends(net, "x")
    y = ends(net, "y")
    assert_allclose(net.query("x"), np.diff(norm.cdf(x)), atol=1e-12)
    assert_allclose(net.query("x"), 0.2, atol=0.02)
    below = multivariate_normal(cov=[[1, 0.9], [0.9, 1]]).cdf(
        np.dstack(np.meshgrid(x, y, indexing="ij"))
    )
    assert_allclose(net.query(["x", "y"]), np.diff(np.diff(below), axis=0).ravel(), atol=0.004)


def test_a_set_node_keeps_its_value():
    net = PAIR.do({"x": 2}).discretized()
    assert net.states("x") == [2]
    assert_allclose(net.query("y"), np.diff(norm.cdf(ends(net, "y"), 1.8, 0.19**0.5)), atol=1e-9)


def test_any_network_can_then_be_written(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"pay": rng.lognormal(10, 1, 2000)})
    X["owns"] = rng.logistic(size=2000) < X["pay"] / 20_000 - 2
    net = ParameterLearner(edges=[("pay", "owns")], continuous_features="auto").fit(X).network_
    with pytest.raises(ValueError, match="discretized"):
        net.to_file(tmp_path / "n.xdsl")
    net.discretized(20).to_file(tmp_path / "n.xdsl")
    again = read_network(tmp_path / "n.xdsl")
    for evidence in {}, {"pay": 30_000}:
        assert_allclose(again.query("owns", evidence), net.query("owns", evidence), atol=0.03)


def test_limits():
    with pytest.raises(ValueError, match="n_bins must"):
        PAIR.discretized(1)
    tables = {f"x{n}": {"intercept": 0, "sd": 1} for n in range(15)}
    wide = BayesianNetwork.from_tables(
        tables | {"y": {"intercept": 0, **dict.fromkeys(tables, 1), "sd": 1}}
    )
    with pytest.raises(ValueError, match=r"table of 'y'.*Lower n_bins"):
        wide.discretized()
    with pytest.raises(ValueError, match="page's tables"):
        wide.to_html()
