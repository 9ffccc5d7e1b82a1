import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import TimeSeriesSplit

import skbnswarm as bn
from skbnswarm import DynamicLearner
from skbnswarm._cli import main
from skbnswarm._encoding.panels import read_panel
from skbnswarm.baselines import K2, HillClimbing

TRUE = {
    ("sex", "dose[t]"),
    ("level[t-1]", "level[t]"),
    ("dose[t-1]", "level[t]"),
    ("level[t]", "ill[t]"),
}


def visits(n_units=200, n_steps=6, seed=0):
    """A dose raises the next step's level by 2, and the level makes ill."""
    rng = np.random.default_rng(seed)
    sex = rng.random(n_units) < 0.5
    level = rng.normal(size=n_units)
    steps = []
    for step in range(n_steps):
        dose = rng.random(n_units) < 0.2 + 0.6 * sex
        ill = rng.logistic(size=n_units) < 2 * level - 2
        columns = {"id": range(n_units), "year": 2000 + 2 * step, "sex": np.where(sex, "f", "m")}
        steps.append(
            pd.DataFrame(
                {**columns, "dose": np.where(dose, "yes", "no"), "level": level, "ill": ill}
            )
        )
        level = 0.5 * level + 2 * dose + rng.normal(size=n_units)
    return pd.concat(steps, ignore_index=True)


X = visits()


def dynamic(learner=None, **options):
    return DynamicLearner(learner, **{"unit": "id", "time": "year"} | options)


def transition(model):
    return {edge for edge in model.network_.edges if edge[1].endswith("[t]")}


@pytest.fixture(scope="module")
def model():
    return dynamic().fit(X)


def test_it_finds_the_transition_and_what_a_dose_changes_later(model):
    assert transition(model) == TRUE
    assert model.network_.nodes[:2] == ["sex", "dose[t-1]"]
    net = model.unroll(4)
    given, withheld = (net.do({"dose[1]": dose}).marginals() for dose in ("yes", "no"))
    changes = [(given - withheld)[f"level[{step}]", "mean"] for step in range(4)]
    assert changes == pytest.approx([0, 0, 2, 1], abs=0.15)


def test_forecasts(model):
    history = visits(50, seed=1)
    found = model.forecast(history, n_steps=2)
    assert found.index.names == ["id", "step"] and list(found) == ["dose", "level", "ill"]
    last = history.groupby("id").last()
    expected = 0.5 * last["level"] + 2 * (last["dose"] == "yes")
    assert (found.xs(1, level="step")["level"] - expected).abs().max() < 0.3
    chances = model.forecast_proba(history, "dose", 2)
    assert chances.idxmax(axis=1).tolist() == found["dose"].tolist()
    # Two rows say nothing of the length of a step, so the model's is used.
    apart = history[(history["id"] == 0) & history["year"].isin([2000, 2004])]
    spelt_out = pd.concat([apart, pd.DataFrame({"id": [0], "year": [2002]})])
    blank = {"level": np.nan, "ill": None}
    assert_frame_equal(
        model.forecast(apart.assign(**blank)), model.forecast(spelt_out.assign(**blank))
    )
    with pytest.raises(ValueError, match="year 2000 and 2003, but the model's steps are 2 apart"):
        model.forecast(apart.assign(year=[2000, 2003]))


def test_shuffled_rows_change_nothing(model):
    shuffled = X.sample(frac=1, random_state=0)
    again = dynamic().fit(shuffled.set_index(["id", "year"]))
    assert pickle.dumps(again.network_) == pickle.dumps(model.network_)
    assert again.score_samples(shuffled) == pytest.approx(model.score_samples(X)[shuffled.index])


def test_slices_share_their_states():
    rising = X.assign(level=X["level"] + X["year"], dose=X["dose"].mask(X["year"] == 2010, "last"))
    net = dynamic(HillClimbing(), lags=2).fit(rising).network_
    for name in "level", "dose":
        assert net.states(f"{name}[t-2]") == net.states(f"{name}[t-1]") == net.states(f"{name}[t]")
    assert "last" in net.states("dose[t-2]")


def test_a_skipped_step_is_no_neighbour():
    series = pd.DataFrame({"t": range(600), "x": ["a", "b"] * 300})
    thinned = series[np.random.default_rng(0).random(600) < 0.5]
    model = DynamicLearner(time="t").fit(thinned)
    assert model.network_.table("x[t]").loc["a", "b"] > 0.98
    assert model.forecast(series[:3], 3)["x"].tolist() == ["b", "a", "b"]
    assert DynamicLearner().fit(thinned[["x"]]).network_.table("x[t]").loc["a", "b"] < 0.8


def test_gaps_leave_the_transition_as_it_is():
    holes = visits(400)
    blank = np.random.default_rng(0).random(holes.shape) < 0.2
    blank[:, :2] = False
    model = dynamic().fit(holes.mask(blank))
    assert transition(model) == TRUE


def test_a_second_lag():
    x = np.random.default_rng(0).random(800) < 0.5
    model = DynamicLearner(lags=2).fit(pd.DataFrame({"x": x, "y": np.roll(x, 2)}))
    assert transition(model) == {("x[t-2]", "y[t]")}
    assert model.forecast(pd.DataFrame({"x": [True, False]}), 2)["y"].tolist() == [True, False]


def test_a_trait_of_units_gets_no_edge_from_their_repeats():
    rng = np.random.default_rng(0)
    traits = (
        pd.DataFrame(rng.random((60, 8)) < 0.5).add_prefix("coin").assign(rate=rng.beta(1, 1, 60))
    )
    rows = traits.loc[traits.index.repeat(60)].rename_axis("id").reset_index()
    rows["x"] = rng.random(len(rows)) < rows.pop("rate")
    assert transition(DynamicLearner(unit="id").fit(rows)) == {("x[t-1]", "x[t]")}


def test_a_few_long_series_show_their_dynamics_and_nothing_else():
    """Each unit has a level of its own in each column, and only a drives b."""
    rng = np.random.default_rng(0)
    levels = 3 * rng.normal(size=(12, 5))
    steps = [levels]
    for _ in range(300):
        now = 0.5 * steps[-1] + levels + rng.normal(size=levels.shape)
        now[:, 1] += 0.7 * (steps[-1][:, 0] - 2 * levels[:, 0])
        steps.append(now)
    rows = pd.DataFrame(np.concatenate(steps), columns=[*"abcde"]).assign(id=[*range(12)] * 301)
    rows = rows.assign(make=rows["id"] % 2, site=rows["id"] % 3)
    found = transition(DynamicLearner(unit="id").fit(rows))
    assert {(f"{name}[t-1]", f"{name}[t]") for name in "abcde"} <= found
    assert {(a[0], b[0]) for a, b in found if a[0] != b[0]} <= {("a", "b"), ("b", "a")}
    driven = rows.assign(f=rng.normal(size=len(rows)))
    driven["c"] += driven.groupby("id")["f"].shift(fill_value=0)
    assert ("f[t-1]", "c[t]") in transition(DynamicLearner(unit="id").fit(driven))


def test_constraints_name_columns_or_nodes():
    learner = HillClimbing(
        required_edges=[("ill[t-1]", "dose[t]"), ("dose", "ill")],
        forbidden_edges=[("dose", "level")],
        tiers=[["ill"], ["level"]],
        binning={"level": [0, 2]},
    )
    net = dynamic(learner).fit(X).network_
    edges = set(net.edges)
    assert {("ill[t-1]", "dose[t]"), ("dose[t]", "ill[t]"), ("dose[t-1]", "ill[t-1]")} <= edges
    assert not {("dose[t-1]", "level[t]"), ("dose[t]", "level[t]"), ("level[t]", "ill[t]")} & edges
    assert net.states("level[t-1]") == ["(-inf, 0]", "(0, 2]", "(2, inf)"]
    ordered = dynamic(K2(order=["ill", "level", "dose", "sex"])).fit(X)
    assert ("ill[t]", "level[t]") in transition(ordered)


DAYS = pd.date_range("2024-03-29", periods=5, tz="Europe/Oslo")


@pytest.mark.parametrize(
    "times",
    [
        [5, 10, 15, 20, 25],
        (2024 + np.arange(5) / 12).round(4),
        DAYS,
        DAYS.date,
        DAYS.strftime("%Y-%m-%d"),
        pd.date_range("2024-03-31", periods=5, freq="h", tz="Europe/Oslo"),
        pd.date_range("2024-01-31", periods=5, freq="ME"),
        pd.date_range("2023-01-01", periods=5, freq="QS"),
        pd.date_range("2023-01-31", periods=5, freq="28D"),
        pd.period_range("2024Q3", periods=5, freq="Q"),
        ["2024-11", "2024-12", "2025-01", "2025-02", "2025-03"],
        pd.to_timedelta(range(5), "min"),
        pd.Categorical([*"zyxwv"], [*"zyxwv"], ordered=True),
    ],
)
def test_grids_of_time(times):
    panel = read_panel(pd.DataFrame({"t": times, "x": range(5)}).iloc[[4, 0, 1, 2]], None, "t")
    assert panel.steps.tolist() == panel.frame["x"].tolist() == [0, 1, 2, 4]


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({}, pd.concat([X, X[7:8]]), "Unit 7 has rows at year 2000 and 2000.*leave out time"),
        ({"unit": None}, X, "The series has rows.*name those with unit"),
        ({}, X.assign(year=X["year"] + X.index % 7 / 9), "no regular grid. Unit.*leave out time"),
        ({}, X.assign(year=X["year"].map("wave {}".format)), "order is not known"),
        ({}, X.assign(id=X["id"].mask(X.index == 3)), "'id' has 1 gap.*row 3"),
        ({"time": "day"}, X, "no 'day'"),
        ({"lags": 0}, X, "lags must"),
        ({"lags": 6}, X, "more than 6 step"),
        ({}, X[["id", "year", "sex"]], "No column changes"),
        ({"learner": HillClimbing(required_edges=[("ill", "sex")])}, X, "never changes"),
        ({"learner": HillClimbing(required_edges=[("ill[t]", "ill[t-1]")])}, X, "back in time"),
        ({"learner": HillClimbing(tiers=[["Ill"]])}, X, "tiers names 'Ill'"),
    ],
)
def test_bad_input(options, rows, message):
    with pytest.raises(ValueError, match=message):
        dynamic(**options).fit(rows)


def test_uneven_visits_go_by_order(data):
    rows = pd.read_csv(data / "panels" / "pbcseq.csv.gz")[["id", "day", "sex", "stage"]]
    with pytest.raises(ValueError, match="no regular grid"):
        DynamicLearner(unit="id", time="day").fit(rows)
    model = DynamicLearner(unit="id").fit(rows.drop(columns="day"))
    assert transition(model) == {("stage[t-1]", "stage[t]")}


def test_saving_and_cloning(model, tmp_path):
    wrapped = dynamic(HillClimbing(max_parents=2)).fit(X)
    for fitted in model, wrapped:
        bn.save(fitted, tmp_path / "m.skbn")
        assert b"skbnswarm._" not in pickle.dumps(fitted)
        for twin in bn.load(tmp_path / "m.skbn"), pickle.loads(pickle.dumps(fitted)):
            assert repr(twin) == repr(fitted)
            assert_frame_equal(twin.forecast(X[X["id"] < 3]), fitted.forecast(X[X["id"] < 3]))
    with pytest.raises(NotFittedError):
        clone(model).forecast(X)
    with pytest.raises(TypeError, match="structure learner"):
        dynamic(bn.TANClassifier()).fit(X)


@pytest.mark.slow
def test_compare_holds_units_out():
    models = {"edges": dynamic(HillClimbing()), "none": dynamic(HillClimbing(max_parents=0))}
    report = bn.compare(models, X)
    assert report.summary["tied_for_best"].tolist() == [True, False]
    assert_frame_equal(report.p_values, bn.compare(models, X, groups=X["id"]).p_values)
    with pytest.raises(ValueError, match="bins or states differ"):
        bn.compare({**models, "none": dynamic(HillClimbing(n_bins=2))}, X, cv=2)
    series = visits(1, 200).drop(columns=["id", "sex"])
    alone = {name: clone(model).set_params(unit=None) for name, model in models.items()}
    with pytest.raises(ValueError, match="TimeSeriesSplit"):
        bn.compare(alone, series)
    assert len(bn.compare(alone, series, cv=TimeSeriesSplit(3)).summary) == 2


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["id", None])
def test_bootstraps(unit):
    rows = X if unit else visits(1, 500).drop(columns=["id", "sex"])
    learner = dynamic(unit=unit)
    edges = bn.bootstrap_edges(learner, rows, n_resamples=4, random_state=0)
    assert edges.loc[("dose[t-1]", "level[t]")].tolist() == [1, 1]
    found = bn.bootstrap_query(
        learner,
        rows,
        lambda net: net.unroll(3).effect("dose[1]", "level[2]", ("no", "yes")),
        n_resamples=12,
        random_state=0,
    ).loc["difference"]
    assert 1.6 < found["lower"] < found["estimate"] < found["upper"] < 2.4


def test_the_command_line(tmp_path, capsys):
    rows = X.assign(id=X["id"].map("{:04}".format), year=X["year"].map("{}-06-30".format))
    rows.to_csv(tmp_path / "v.csv", index=False)
    rows[rows["id"] < "0002"].drop(columns="ill").to_csv(tmp_path / "h.csv", index=False)
    table, history, saved = (str(tmp_path / name) for name in ("v.csv", "h.csv", "m.skbn"))
    assert main(["learn", table, "--unit", "id", "--time", "year", "-o", saved]) == 0
    assert "dose[t-1] -> level[t]" in capsys.readouterr().out
    assert main(["forecast", saved, history, "--steps", "2", "-o", str(tmp_path / "f.csv")]) == 0
    found = pd.read_csv(tmp_path / "f.csv", dtype={"id": str}).set_index(["id", "step"])
    expected = bn.load(saved).forecast(rows[rows["id"] < "0002"].drop(columns="ill"), 2)
    assert found["level"].to_dict() == pytest.approx(expected["level"].to_dict())
    assert main(["forecast", saved, history, "--proba", "dose"]) == 0
    assert capsys.readouterr().out.startswith("id,step,no,yes\n0000,1,")
