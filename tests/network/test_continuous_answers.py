"""A network with continuous nodes, against the mixture of Gaussians that it stands for."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal
from scipy.stats import multivariate_normal, norm

from skbnswarm import BayesianNetwork, load, save
from skbnswarm._inference import gaussian_posterior, gaussian_rows
from skbnswarm._inference.posterior import warn_if_sampled

STATES = {"a": ["p", "q"], "b": ["r", "s", "t"], "c": ["u", "v"], "d": ["m", "n"]}
PARENTS = {"a": "", "b": "a", "c": "b", "d": "c", "w": "a", "x": "bw", "y": "cwx", "z": "y"}
NUMBERS = list("wxyz")
EVIDENCE = [{}, {"z": 1.5}, {"w": 0.3, "d": "n"}, {"x": -1, "z": 0.2, "a": "q"}, {"w": 1, "y": 2}]


@pytest.fixture(scope="module")
def tables():
    rng, tables = np.random.default_rng(0), {}
    for node, parents in PARENTS.items():
        given = [p for p in parents if p in STATES]
        index = pd.Index(STATES[given[0]], name=given[0]) if given else pd.Index([0])
        if node in STATES:
            cells = rng.dirichlet([3] * len(STATES[node]), len(index))
            tables[node] = pd.DataFrame(cells, index, STATES[node])
        else:
            names = ["intercept", *(p for p in parents if p in NUMBERS)]
            frame = pd.DataFrame(rng.normal(size=(len(index), len(names))), index, names)
            tables[node] = frame.assign(sd=rng.uniform(0.5, 1.5, len(index)))
    return tables


@pytest.fixture(scope="module")
def net(tables):
    return BayesianNetwork.from_tables(tables)


def brute_force(tables, evidence, likelihoods=None):
    """The evidence's density, and every node's answer."""
    seen = [at for at, node in enumerate(NUMBERS) if node in evidence]
    values, parts = np.array([evidence[NUMBERS[at]] for at in seen]), []
    for states in itertools.product(*STATES.values()):
        case = dict(zip(STATES, states))
        rows = {n: own.loc[case.get(own.index.name, 0)] for n, own in tables.items()}
        weight = np.prod([rows[n][s] * (evidence.get(n, s) == s) for n, s in case.items()])
        weight *= np.prod([own[case[n]] for n, own in (likelihoods or {}).items()])
        slopes = np.array([[rows[n].get(p, 0) for p in NUMBERS] for n in NUMBERS])
        total = np.linalg.inv(np.eye(4) - slopes)
        mean = total @ [rows[n]["intercept"] for n in NUMBERS]
        covariance = total @ np.diag([rows[n]["sd"] ** 2 for n in NUMBERS]) @ total.T
        if seen:
            block = covariance[np.ix_(seen, seen)]
            weight *= multivariate_normal(mean[seen], block).pdf(values)
            gain = covariance[:, seen] @ np.linalg.inv(block)
            mean, covariance = (
                mean + gain @ (values - mean[seen]),
                covariance - gain @ covariance[seen],
            )
        parts.append((weight, case, mean, np.diag(covariance)))
    weights, cases, means, variances = map(np.array, zip(*parts))
    shares, answers = weights / weights.sum(), {}
    for node, states in STATES.items():
        answers |= {(node, s): shares @ [case[node] == s for case in cases] for s in states}
    sds = np.sqrt(np.abs(shares @ (variances + (means - shares @ means) ** 2)))
    for node, mean, sd in zip(NUMBERS, shares @ means, sds):
        answers |= {(node, "mean"): mean, (node, "sd"): sd}
    return weights.sum(), pd.Series(answers)


@pytest.mark.parametrize("evidence", EVIDENCE, ids=str)
@pytest.mark.parametrize("likelihoods", [None, {"b": {"r": 1, "s": 0, "t": 4}}], ids=["", "soft"])
def test_queries_are_exact(net, tables, evidence, likelihoods):
    expected = brute_force(tables, evidence, likelihoods)[1]
    found = net.marginals(evidence, likelihoods=likelihoods)
    assert list(found.index) == list(expected.index)
    assert_allclose(found, expected, atol=1e-7)
    for node in net.nodes:
        assert_allclose(
            net.query(node, evidence, likelihoods=likelihoods), expected[node], atol=1e-7
        )


@pytest.mark.parametrize("most_listed", [1, 1024])
def test_rows_are_scored_predicted_and_imputed_exactly(net, tables, most_listed, monkeypatch):
    monkeypatch.setattr(gaussian_rows, "MOST_LISTED", most_listed)
    X = pd.DataFrame(EVIDENCE, columns=net.nodes)
    densities, answers = zip(*(brute_force(tables, evidence) for evidence in EVIDENCE))
    assert_allclose(net.log_likelihood(X), np.log(densities), atol=1e-9)
    filled = net.impute(X)
    for node in NUMBERS:
        assert_allclose(filled[node], [own[node, "mean"] for own in answers], atol=1e-9)
    for node in STATES:
        assert filled[node].tolist() == [own[node].idxmax() for own in answers]
    without = [{n: v for n, v in evidence.items() if n != "w"} for evidence in EVIDENCE]
    assert_allclose(net.predict(X, "w"), [net.query("w", own)["mean"] for own in without])


@pytest.mark.parametrize("evidence", EVIDENCE[::3], ids=str)
def test_samples_follow_the_posterior(net, evidence):
    rows = net.sample(40_000, evidence=evidence, random_state=0)
    expected = net.marginals(evidence)
    for node in NUMBERS:
        found = rows[node].agg(["mean", "std"])
        assert_allclose(found, expected[node], atol=0.03 * expected[node, "sd"] + 1e-12)
    assert_allclose(rows["c"].value_counts(normalize=True, sort=False), expected["c"], atol=0.01)
    assert net.sample(0, evidence=evidence).shape == (0, 8)


def test_a_sampled_answer_is_seeded_and_states_its_error(net, monkeypatch):
    evidence = {"z": 1.5}
    exact, density = net.marginals(evidence), net.log_likelihood(evidence)
    monkeypatch.setattr(gaussian_posterior.GaussianPosterior, "_is_affordable", lambda *_: False)
    monkeypatch.setattr(gaussian_rows, "MOST_LISTED", 1)
    with pytest.warns(UserWarning, match="standard error is about 0.00") as caught:
        found, again = net.marginals(evidence), net.marginals(evidence)
        assert_allclose(net.log_likelihood(evidence), density, atol=0.05)
        drawn = net.sample(20_000, evidence=evidence, random_state=0)
    assert {warning.filename for warning in caught} == {__file__}
    assert_series_equal(found, again)
    assert_allclose(found, exact, atol=0.02)
    assert drawn["x"].mean() == pytest.approx(exact["x", "mean"], abs=0.05)


def coins(n_coins, sd):
    """A chain of coins, each with a reading near its value."""
    tables = {"c0": {0: 0.5, 1: 0.5}}
    for n in range(n_coins):
        index = pd.Index([0, 1], name=f"c{n}")
        tables[f"c{n + 1}"] = pd.DataFrame([[0.8, 0.2], [0.2, 0.8]], index)
        tables[f"x{n}"] = pd.DataFrame({"intercept": [0, 1], "sd": sd}, index)
    return tables


def test_many_unknown_switches_are_exact_if_they_share_no_number():
    net, readings = BayesianNetwork.from_tables(coins(40, 1.0)), np.linspace(-1, 2, 40)
    forward = np.array([0.5, 0.5])
    for reading in readings:
        forward = forward * norm.pdf(reading, [0, 1]) @ [[0.8, 0.2], [0.2, 0.8]]
    evidence = {f"x{n}": reading for n, reading in enumerate(readings)}
    assert_allclose(net.query("c40", evidence), forward / forward.sum())
    assert_allclose(net.log_likelihood(evidence), np.log(forward.sum()))


def test_readings_that_contradict_each_other_by_thousands_of_nats():
    tables = coins(2, 0.01)
    tables["c1"] = pd.DataFrame(np.eye(2), tables["c1"].index)
    net = BayesianNetwork.from_tables(tables)
    assert_allclose(net.query("c0", {"x0": 0.1, "x1": 1.0}), [0, 1], atol=1e-12)
    assert_allclose(net.query("c0", {"x0": 0.0, "x1": 0.9}), [1, 0], atol=1e-12)


def test_most_probable_gives_means_under_the_likeliest_states(net):
    best = net.most_probable({"z": 1.5})
    assert tuple(best[list(STATES)]) == net.query(list(STATES), {"z": 1.5}).idxmax()
    assert best["x"] == pytest.approx(net.query("x", best[[*STATES, "z"]])["mean"])


@pytest.mark.parametrize("evidence", EVIDENCE)
def test_the_n_best_have_the_density_of_their_states_and_the_evidence(net, evidence):
    best = net.most_probable(evidence, n=5)
    known = best[[node for node in net.nodes if node in STATES or node in evidence]]
    assert_allclose(best["log_probability"], net.log_likelihood(known))
    shares = net.query(list(STATES), evidence).nlargest(5)
    assert list(best[list(STATES)].itertuples(index=False)) == shares.index.tolist()
    assert_allclose(best["x"], net.predict(known, "x") if "x" not in evidence else evidence["x"])


def test_the_n_best_are_ranked_however_unlikely_the_runners_up():
    kind = pd.Index(list("abcd"), name="kind")
    net = BayesianNetwork.from_tables({
        "kind": dict(zip(kind, [0.1, 0.5, 0.3, 0.1])),
        "x": pd.DataFrame({"intercept": [0, 300, 200, 100], "sd": 1}, kind),
    })  # fmt: skip
    best = net.most_probable({"x": 0}, n=2)
    assert best["kind"].tolist() == ["a", "d"]
    assert_allclose(best["log_probability"], np.log(0.1) + norm.logpdf([0, 100]))


def test_swarms_and_the_n_best_refuse_what_they_cannot_rank(net):
    with pytest.raises(ValueError, match=r"'w' is continuous.*discretized"):
        net.most_probable(search="osi")
    with pytest.raises(ValueError, match="interval of a continuous node"):
        net.most_probable({"z": pd.Interval(0, 1)}, n=2)


def test_an_intervention_fixes_a_number(net, tables):
    done = net.do({"y": 2.5})
    intercept, slope, sd = tables["z"].iloc[0]
    assert_allclose(done.query("z"), [intercept + 2.5 * slope, sd])
    assert done.query("y").tolist() == [2.5, 0]
    assert_allclose(done.query("x", {"z": 9}), net.query("x"))
    assert (done.sample(5, random_state=0)["y"] == 2.5).all()
    assert done.log_likelihood({"y": [2.5, 3]}).tolist() == pytest.approx([0, -np.inf])
    assert done.to_dot()
    with pytest.raises(ValueError, match="impossible"):
        done.query("z", {"y": 3})
    with pytest.raises(ValueError, match="impossible"):
        done.predict({"y": 3}, "z")


def test_tables_files_and_pickles_give_the_network_back(net, tables, tmp_path):
    net = net.do({"w": 1}).with_table("x", tables["x"].iloc[::-1, ::-1])
    assert_allclose(net.table("x"), tables["x"])
    save(net, tmp_path / "net.skbn")
    rebuilt = BayesianNetwork.from_tables({node: net.table(node) for node in net.nodes})
    for copy in rebuilt, load(tmp_path / "net.skbn"), pickle.loads(pickle.dumps(net)):
        for node in net.nodes:
            assert_frame_equal(copy.table(node), net.table(node))


@pytest.mark.parametrize("name", ["a.bif", "a.xml", "a.net", "a.xdsl.gz"])
def test_other_formats_name_the_continuous_nodes(net, name, tmp_path):
    with pytest.raises(ValueError, match="continuous: 'w', 'x'"):
        net.to_file(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda net: net.query(["a", "x"]), "'x' is continuous"),
        (lambda net: net.query("a", likelihoods={"x": {1: 1}}), "'x' is continuous"),
        (lambda net: net.query("a", {"x": np.inf}), "'x' has the value inf"),
        (lambda net: net.do({"x": "high"}), "'x' is continuous"),
        (lambda net: net.query("z", {"x": "high"}), "'x' is continuous"),
        (lambda net: net.with_table("z", {"intercept": 0, "y": 1, "sd": 0}), "'z' needs finite"),
        (lambda net: net.with_table("z", {"intercept": 0, "a": 1, "sd": 1}), "cannot name 'a'"),
        (lambda net: net.with_table("w", {"intercept": 0, "z": 1, "sd": 1}), "cycle"),
        (lambda net: net.with_table("z", {"mean": 0, "sd": 1}), "'z' is continuous"),
        (lambda net: net.with_table("b", net.table("b").rename_axis("z")), "cannot name 'z'"),
    ],
)
def test_refusals_name_the_node(net, ask, message):
    with pytest.raises(ValueError, match=message):
        ask(net)


def test_sensitivity_cuts_numbers_at_their_deciles():
    net = BayesianNetwork.from_tables(
        {"x": {"intercept": 0, "sd": 1}, "y": {"intercept": 0, "x": 0.5, "sd": 1}}
    )
    assert net.sensitivity("x")["y"] == pytest.approx(0.5 * np.log(1.25), rel=0.12)


def test_the_picture_shows_means_and_evidence(net):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    ax = net.do({"y": 2}).with_table("z", {"intercept": 10, "y": 2, "sd": 0.5}).plot(evidence={})
    assert {"= 2", "mean 14.00\nsd 0.50"} <= {text.get_text() for text in ax.texts}
    pyplot.close(ax.figure)


def test_a_handful_of_draws_is_called_rough():
    with pytest.warns(UserWarning, match="2 independent draws.*far larger"):
        warn_if_sampled(0.7)
    with pytest.warns(UserWarning, match=r"log-likelihood\. Values"):
        warn_if_sampled(0.1)
