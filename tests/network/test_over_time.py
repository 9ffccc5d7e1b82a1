"""Unrolling and filtering, on networks whose answers are known."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skbnswarm import BayesianNetwork, read_network
from skbnswarm._encoding.panels import read_panel
from skbnswarm._network import forecasting
from skbnswarm._network.network import coded_of
from skbnswarm._network.slices import Slices

STATES = ["p", "q"]
FAMILIES = {
    "kind": [],
    **{"a[t-2]": ["kind"], "b[t-2]": ["a[t-2]"], "c[t-2]": []},
    **{"a[t-1]": ["a[t-2]"], "b[t-1]": ["a[t-1]", "c[t-2]"], "c[t-1]": ["kind"]},
    **{"a[t]": ["a[t-1]", "b[t-2]"], "b[t]": ["a[t]", "kind"], "c[t]": ["a[t]", "b[t-1]"]},
}


@pytest.fixture(scope="module")
def two_lags():
    rng = np.random.default_rng(0)
    tables = {}
    for node, parents in FAMILIES.items():
        index = (
            pd.MultiIndex.from_product([STATES] * len(parents), names=parents) if parents else [0]
        )
        tables[node] = pd.DataFrame(rng.dirichlet([0.5, 0.5], len(index)), index, STATES)
    return BayesianNetwork.from_tables(tables)


def as_evidence(history):
    cells = history.drop(columns="kind", errors="ignore").stack().dropna()
    evidence = {f"{name}[{step}]": value for (step, name), value in cells.items()}
    return evidence | ({"kind": history["kind"].iloc[0]} if "kind" in history else {})


def test_unrolling_repeats_the_transition(two_lags):
    net = two_lags.unroll(5)
    assert net.nodes == ["kind", *(f"{name}[{step}]" for step in range(5) for name in "abc")]
    assert [edge for edge in net.edges if edge[1] == "a[4]"] == [("a[3]", "a[4]"), ("b[2]", "a[4]")]
    for node, source in [
        ("b[0]", "b[t-2]"),
        ("b[1]", "b[t-1]"),
        ("b[2]", "b[t]"),
        ("c[4]", "c[t]"),
    ]:
        assert_allclose(net.table(node), two_lags.table(source))
    assert two_lags.unroll(1).nodes == ["kind", "a[0]", "b[0]", "c[0]"]
    treated = net.do({"b[1]": "p"})
    assert_allclose(treated.query("a[2]"), net.query("a[2]"))
    assert abs(treated.query("a[3]") - net.query("a[3]")).max() > 0.01


@pytest.mark.parametrize("hidden", [[], ["kind"], ["a"], ["kind", "a", "b"]])
@pytest.mark.parametrize(("length", "blank"), [(1, 0), (2, 0.3), (7, 0), (33, 0.3), (33, 0.8)])
def test_filtering_agrees_with_the_unrolled_network(two_lags, hidden, length, blank):
    rng = np.random.default_rng(length)
    history = pd.DataFrame(rng.choice(STATES, (length, 3)), columns=[*"abc"])
    history = history.mask(rng.random(history.shape) < blank).assign(kind="q").drop(columns=hidden)
    net = two_lags.unroll(length + 2)
    evidence = as_evidence(history)
    for name in "ac":
        exact = [net.query(f"{name}[{length + ahead}]", evidence) for ahead in range(2)]
        assert_allclose(two_lags.forecast_proba(history, name, 2), exact, atol=1e-9, rtol=0)
    logs = forecasting.log_likelihood(
        Slices.of(coded_of(two_lags)), read_panel(history, None, None)
    )
    for end in {1, length // 2 + 1, length}:
        so_far = pd.DataFrame([{"c[0]": None} | as_evidence(history[:end])])
        assert logs[:end].sum() == pytest.approx(net.log_likelihood(so_far)[0], abs=1e-9)


def test_gaussian_filtering_is_kalmans():
    def node(sd, **slopes):
        return {
            "intercept": 1.0,
            **{
                name.replace("_0", "[t]").replace("_1", "[t-1]"): slope
                for name, slope in slopes.items()
            },
            "sd": sd,
        }

    net = BayesianNetwork.from_tables({
        **{f"{name}[t-1]": node(2.0) for name in "xvy"},
        "x[t]": node(0.1, x_1=1.0, v_1=1.0),
        "v[t]": node(0.01, v_1=0.99),
        "y[t]": node(30.0, x_0=1.0),
    })  # fmt: skip
    seen = np.random.default_rng(0).normal(size=60).cumsum()
    seen[[0, 20, 21, 59]] = np.nan
    step = np.array([[1, 1], [0, 0.99]])
    mean = np.ones(2)
    covariance = 4 * np.eye(2)
    for value in seen:
        if not np.isnan(value):
            gain = covariance[0] / (covariance[0, 0] + 30**2)
            mean = mean + gain * (value - 1 - mean[0])
            covariance = covariance - np.outer(gain, covariance[0])
        mean = 1 + step @ mean
        covariance = step @ covariance @ step.T + np.diag([0.1, 0.01]) ** 2
    assert_allclose(net.forecast(pd.DataFrame({"y": seen})).loc[1], [*mean, 1 + mean[0]], rtol=1e-9)


def test_no_network_grows_with_the_history(two_lags, monkeypatch):
    lengths = []
    unrolled = Slices.unrolled
    monkeypatch.setattr(
        Slices, "unrolled", lambda s, n, *a: lengths.append(n) or unrolled(s, n, *a)
    )
    two_lags.forecast(pd.DataFrame({"c": ["p", "q", "q"] * 100}))
    assert max(lengths) <= 11 and len(lengths) < 100


def test_a_skipped_step_is_a_gap(two_lags):
    rows = pd.DataFrame({"who": [*"xxxy"], "when": [7, 3, 4, 1], "a": [*"pqqp"]})
    found = two_lags.forecast_proba(rows, "c", unit="who", time="when")
    spelt_out = two_lags.forecast_proba(pd.DataFrame({"a": ["q", "q", None, None, "p"]}), "c")
    assert found.index.tolist() == [("x", 1), ("y", 1)]
    assert_allclose(found.loc["x"], spelt_out)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (["a"], "not one over time"),
        (["a[t]", "a[t-1]", "b[t]"], r"no 'b\[t-1\]'"),
    ],
)
def test_what_is_not_a_network_over_time(tables, message):
    with pytest.raises(ValueError, match=message):
        BayesianNetwork.from_tables({name: {"p": 1.0} for name in tables}).unroll(2)


def test_bad_questions(two_lags):
    rows = pd.DataFrame({"a": ["p", "q"], "kind": ["p", "q"]})
    backwards = pd.DataFrame(np.eye(2), pd.Index(STATES, name="c[t]"), STATES)
    for ask, message in [
        (lambda: two_lags.unroll(0), "n_steps"),
        (lambda: two_lags.unroll(10**9), "the limit"),
        (lambda: two_lags.forecast(rows), "'kind' never changes"),
        (lambda: two_lags.forecast(rows.add_prefix("_")), "none of the model's columns"),
        (lambda: two_lags.forecast_proba(rows[["a"]], "kind"), "columns that change"),
        (lambda: two_lags.with_table("c[t-1]", backwards).unroll(2), "back in time"),
    ]:
        with pytest.raises(ValueError, match=message):
            ask()


def test_genies_temporal_files(data, tmp_path):
    net = read_network(data / "formats" / "temporal-umbrella.xdsl")
    # Russell and Norvig's umbrella, but for a first step of 0.7.
    belief = np.array([0.7, 0.3])
    for _ in range(2):
        belief = (belief * [0.9, 0.2]) @ [[0.7, 0.3], [0.3, 0.7]]
    history = pd.DataFrame({"Location": "Pittsburgh", "Umbrella": ["true", "true"]})
    net.to_file(tmp_path / "again.xdsl")
    for same in net, read_network(tmp_path / "again.xdsl"), pickle.loads(pickle.dumps(net)):
        assert_allclose(same.forecast_proba(history, "Rain").loc[1], belief / belief.sum())
    smuggling = read_network(data / "formats" / "temporal-smuggling.xdsl").unroll(10)
    assert smuggling.query("Main_Situation[9]")["true"] == pytest.approx(0.52966)


PLATE = """<smile><nodes>
<cpt id="start" dynamic="init"><state id="p"/><state id="q"/>
<probabilities>.5 .5</probabilities></cpt>
<cpt id="x" dynamic="plate"><state id="p"/><state id="q"/><parents>start</parents>
<probabilities>.9 .1 .2 .8</probabilities></cpt>
</nodes><dynamic numslices="5">
<cpt id="x" order="1"><parents>x</parents><probabilities>.6 .4 .3 .7</probabilities></cpt>
</dynamic></smile>"""


def test_what_a_plate_may_hold(tmp_path):
    def read(text):
        (tmp_path / "t.xdsl").write_text(text)
        return read_network(tmp_path / "t.xdsl")

    assert read(PLATE).unroll(3).edges == [("start", "x[0]"), ("x[0]", "x[1]"), ("x[1]", "x[2]")]
    two_back = PLATE.replace('order="1"', 'order="2"').replace("<parents>start</parents>", "")
    assert read(two_back.replace(".2 .8", "")).unroll(4).edges == [
        ("x[0]", "x[2]"),
        ("x[1]", "x[3]"),
    ]
    with pytest.raises(ValueError, match="'start' is of the kind 'terminal condition'"):
        read(PLATE.replace("init", "term"))
    with pytest.raises(ValueError, match="several temporal orders"):
        read(PLATE.replace("</dynamic>", '<cpt id="x" order="2"/></dynamic>'))
