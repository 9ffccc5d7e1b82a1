"""Events, evidence as lists and ranges, interventions and effects."""

import gzip
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm, truncnorm

from skbnswarm import BayesianNetwork, ParameterLearner, read_network

ABOVE_60 = pd.Interval(60, np.inf)


@pytest.fixture(scope="module")
def net():
    age = pd.Index(["[20;40[", "[40;60[", "[60;80]"], name="age")
    both = pd.MultiIndex.from_product([age, ["no", "yes"]], names=["age", "treated"])
    ill = np.array([0.1, 0.05, 0.3, 0.2, 0.6, 0.4])
    return BayesianNetwork.from_tables({
        "age": dict(zip(age, [0.5, 0.3, 0.2])),
        "treated": pd.DataFrame({"no": [0.9, 0.5, 0.2], "yes": [0.1, 0.5, 0.8]}, age),
        "ill": pd.DataFrame({"no": 1 - ill, "yes": ill}, both),
    })  # fmt: skip


@pytest.fixture(scope="module")
def body(net):
    weight = pd.DataFrame(
        {"intercept": [70, 75], "sd": 10}, pd.Index(["no", "yes"], name="treated")
    )
    return BayesianNetwork.from_tables({**{n: net.table(n) for n in net.nodes}, "weight": weight})


def test_an_effect_adjusts_for_the_confounder(net):
    found = net.effect("treated", "ill", ("no", "yes"))
    assert found.to_dict() == pytest.approx(
        {"first": 0.26, "second": 0.165, "difference": -0.095, "ratio": 0.165 / 0.26}
    )
    assert net.effect("treated", "ill", ("no", "yes"), "no")["difference"] == pytest.approx(0.095)
    old = net.effect("treated", "ill", ("no", "yes"), evidence={"age": 70})
    assert old["difference"] == pytest.approx(-0.2)
    half = net.effect("treated", "ill", ("no", {"no": 0.5, "yes": 0.5}))
    assert half["difference"] == pytest.approx(-0.095 / 2)


def test_an_effect_on_a_number_is_on_its_mean_or_a_range(body):
    assert body.effect("treated", "weight", ("no", "yes"))["difference"] == pytest.approx(5)
    heavy = body.effect("treated", "weight", ("no", "yes"), pd.Interval(90, np.inf))
    assert_allclose(heavy[["first", "second"]], norm.sf(90, [70, 75], 10), rtol=1e-6)
    assert body.do({"weight": {"mean": 60, "sd": 2}}).query("weight").tolist() == [60, 2]


def test_lists_and_intervals_are_evidence(net):
    joint = net.query(["age", "ill"]).unstack()
    expected = joint[1:].sum() / joint[1:].to_numpy().sum()
    for older in ["[40;60[", 70], pd.Interval(40, 80), pd.Interval(40, np.inf, closed="left"):
        assert_allclose(net.query("ill", {"age": older}), expected)
    assert_allclose(net.query("age", {"age": pd.Interval(50, 80)}), np.divide([0, 0.15, 0.2], 0.35))


def test_an_interval_of_a_continuous_node_is_evidence(body):
    evidence = {"weight": pd.Interval(100, 130), "treated": "no"}
    expected = truncnorm(3, 6, 70, 10)
    assert_allclose(body.query("weight", evidence), [expected.mean(), expected.std()], rtol=1e-3)
    assert body.sample(100, evidence=evidence, random_state=0)["weight"].between(100, 130).all()
    assert body.probability({"weight": pd.Interval(110, 200)}, evidence) == pytest.approx(
        expected.sf(110)
    )


def test_an_interval_that_cuts_a_bin_takes_its_share():
    X = pd.DataFrame(
        {"x": np.random.default_rng(0).normal(50, 10, 20_000), "n": np.arange(20_000) % 4}
    )
    net = ParameterLearner().fit(X).network_
    for end in 30, 45, 51, 63:
        assert net.probability({"x": pd.Interval(end, np.inf)}) == pytest.approx(
            norm.sf(end, 50, 10), abs=0.02
        )
    assert net.probability({"n": pd.Interval(1, 3, closed="left")}) == pytest.approx(0.5, abs=1e-3)


def test_the_probability_of_an_event(net, body):
    assert net.probability({"age": ABOVE_60, "treated": "yes"}) == pytest.approx(0.16)
    assert net.probability({"ill": "yes"}, {"age": ABOVE_60}) == pytest.approx(0.44)
    assert net.probability({"age": 70}, {"age": pd.Interval(40, 80)}) == pytest.approx(0.4)
    assert net.probability({"age": pd.Interval(50, 55)}, {"age": pd.Interval(50, 55)}) == 1
    assert net.probability({"ill": "yes"}, {"ill": "no"}) == 0
    assert body.probability({"weight": ABOVE_60}, {"weight": 60}) == 0
    assert body.probability({"weight": pd.Interval(60, 70, "both")}, {"weight": 60}) == 1


def test_probabilities_by_row(net):
    X = pd.DataFrame({"age": [25, 70, None], "ill": ["yes", "no", "no"]}, index=list("abc"))
    found = net.predict_proba(X, "treated")
    for label, row in X.iterrows():
        assert_allclose(found.loc[label], net.query("treated", row))


def test_numbers_find_their_ranges_in_any_network(net, tmp_path):
    assert net.query("age", {"age": 60}).idxmax() == "[60;80]"
    learned = ParameterLearner().fit(pd.DataFrame({"x": np.arange(100) / 2})).network_
    copy = BayesianNetwork.from_tables({"x": learned.table("x")})
    for value in -5, 9.5, 9.6, 1000:
        assert copy.query("x", {"x": value}).idxmax() == learned.query("x", {"x": value}).idxmax()
    net.to_bif(tmp_path / "net.bif.gz")
    assert gzip.decompress((tmp_path / "net.bif.gz").read_bytes()).startswith(b"network")
    assert read_network(tmp_path / "net.bif.gz").query("age", {"age": 45}).idxmax() == "[40;60["


def test_a_sample_takes_soft_evidence(net):
    soft = {"ill": {"no": 1, "yes": 9}}
    drawn = net.sample(20_000, likelihoods=soft, random_state=0)
    assert list(drawn) == net.nodes
    assert (drawn["ill"] == "yes").mean() == pytest.approx(
        net.query("ill", likelihoods=soft)["yes"], abs=0.01
    )


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda net: net.query("age", {"ill": "Yes"}), "no state 'Yes'. Did you mean 'yes'?"),
        (lambda net: net.query("ill", {"age": 95}), "no state 95"),
        (lambda net: net.query("age", {"ill": []}), "holds none of the states of 'ill'"),
        (lambda net: net.query("age", {"ill": ABOVE_60}), "states of 'ill' are not numbers"),
        (lambda net: net.query("age", {"weight": [1, 2]}), "one number or a pd.Interval"),
        (lambda net: net.probability({"weight": 70}), "only a pd.Interval"),
        (lambda net: net.predict_proba({"age": 30}, "weight"), "'weight' is continuous"),
        (lambda net: net.do({"ill": {"no": 0.5}}), "must sum to 1"),
        (lambda net: net.do({"weight": {"mean": 1}}), "needs a 'mean' and an 'sd'"),
        (lambda net: net.effect("treated", "ill", "no"), "two values of 'treated'"),
        (lambda net: net.effect("ill", "ill", ("no", "yes")), "must differ"),
        (
            lambda net: net.effect("treated", "ill", ("no", "yes"), None, {"ill": "no"}),
            "names 'ill'",
        ),
    ],
)
def test_refusals_name_the_node(body, ask, message):
    with pytest.raises(ValueError, match=message):
        ask(body)


def test_an_effect_of_zero_by_construction_says_so(net):
    with pytest.warns(UserWarning, match="no directed path from 'ill' to 'treated'") as caught:
        assert net.effect("ill", "treated", ("no", "yes"))["difference"] == pytest.approx(0)
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="the same state of 'age'"):
        net.effect("age", "ill", (62, 75))


@pytest.mark.parametrize("families", ["auto", "table"])
def test_an_effect_that_the_rows_cannot_show_says_so(net, families):
    X = net.sample(4000, random_state=0)
    learner = ParameterLearner(edges=net.edges, families=families)
    with warnings.catch_warnings(action="error"):
        learner.fit(X).network_.effect("treated", "ill", ("no", "yes"))
    X.loc[X["age"] == "[60;80]", "treated"] = "yes"
    with pytest.warns(UserWarning, match="For (19|20|21)% of the population.* treated='no'"):
        learner.fit(X).network_.effect("treated", "ill", ("no", "yes"))
