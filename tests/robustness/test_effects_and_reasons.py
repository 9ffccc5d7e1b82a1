"""`effects`, `interactions` and `reasons` against brute force, from predictions alone."""

import itertools
import math
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import zoo
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skbnswarm import (
    AODEClassifier,
    NaiveBayesClassifier,
    OSIBayesClassifier,
    TANClassifier,
    baselines,
)

DENSE = list(itertools.combinations(["sky", "road", "wind", "late"], 2))
AROUND_THE_CLASS = [("sky", "trip"), ("late", "trip"), ("trip", "wind"), ("road", "wind")]
MODELS = {
    "ensemble": OSIBayesClassifier(n_networks=3, max_iter=2, random_state=0),
    "dense": OSIBayesClassifier(n_networks=2, max_iter=0, required_edges=DENSE, random_state=0),
    "tree": TANClassifier(class_prior="balanced"),
    "naive": NaiveBayesClassifier(),
    "learner": baselines.HillClimbing(required_edges=AROUND_THE_CLASS),
}
every = pytest.mark.parametrize("estimator", MODELS.values(), ids=list(MODELS))
SIDES = {"label": "car", "versus": "bus"}


def log_odds(model, X):
    logs = pd.DataFrame(model.predict_log_proba(X), columns=model.classes_)
    return (logs["car"] - logs["bus"]).to_numpy()


class Grid:
    """The log-odds of every combination of values, with wind in the ranges of `effects`."""

    def __init__(self, model, X):
        highs = model.effects(**SIDES).query("column == 'wind'")["high"].to_numpy()
        highs = np.minimum(highs, X["wind"].max())
        self.X = X.assign(wind=highs[np.searchsorted(highs, X["wind"])])
        counted = [self.X[name].value_counts(normalize=True).sort_index() for name in X]
        self.values, self.shares = [c.index for c in counted], [c.to_numpy() for c in counted]
        rows = pd.DataFrame(itertools.product(*self.values), columns=X.columns)
        self.odds = log_odds(model, rows).reshape([len(own) for own in self.values])

    def given(self, known):
        """The mean over the other columns, for every combination."""
        odds = self.odds
        for axis in set(range(4)) - set(known):
            odds = np.average(odds, axis, self.shares[axis], keepdims=True)
        return np.broadcast_to(odds, self.odds.shape)

    def mean(self, values):
        return np.einsum("abcd,a,b,c,d", values, *self.shares)


@every
def test_effects_are_the_centred_partial_dependence(estimator, rows):
    model = clone(estimator).fit(*rows)
    grid, effects = Grid(model, rows[0]), model.effects(**SIDES)
    assert list(effects) == [
        "column",
        "value",
        "low",
        "high",
        "effect",
        "spread",
        "share",
        "lower",
        "upper",
    ]
    for axis, name in enumerate(rows[0]):
        own = effects[effects["column"] == name]
        expected = np.moveaxis(grid.given([axis]) - grid.given([]), axis, 0)[:, 0, 0, 0]
        assert_allclose(own["effect"], expected, atol=1e-9)
        assert_allclose(own["share"], grid.shares[axis], atol=1e-12)
        assert own["low"].isna().all() == (name != "wind")


@every
def test_a_strength_is_the_root_mean_square_of_a_pairs_own_part(estimator, rows):
    model = clone(estimator).fit(*rows)
    grid, pairs = Grid(model, rows[0]), model.interactions(**SIDES)
    assert pairs["strength"].is_monotonic_decreasing
    found = {(first, second): strength for first, second, strength in pairs.to_numpy()}
    for (a, b), names in zip(itertools.combinations(range(4), 2), DENSE):
        part = grid.given([a, b]) - grid.given([a]) - grid.given([b]) + grid.given([])
        assert_allclose(found.get(names, 0), grid.mean(part**2) ** 0.5, atol=1e-9)


@every
def test_reasons_are_shapley_values(estimator, rows):
    model, X = clone(estimator).fit(*rows), rows[0].rename(index="r{}".format)
    grid, reasons = Grid(model, X), model.reasons(X, **SIDES)
    assert reasons.index.equals(X.index) and list(reasons) == [*X, "(base)"]
    cells = tuple(values.get_indexer(grid.X[name]) for name, values in zip(X, grid.values))
    expected = np.zeros(X.shape)
    for order in itertools.permutations(range(4)):
        for place, axis in enumerate(order):
            added = grid.given(order[: place + 1]) - grid.given(order[:place])
            expected[:, axis] += added[cells] / math.factorial(4)
    assert_allclose(reasons[X.columns], expected, atol=1e-9)
    assert_allclose(reasons["(base)"], grid.mean(grid.odds), atol=1e-9)


@every
@pytest.mark.parametrize("missing", ["state", "unknown"])
def test_rows_with_gaps_add_up_and_an_unknown_value_gets_nothing(estimator, missing, rows):
    X, y = rows
    holed = X.mask(np.random.default_rng(0).random(X.shape) < 0.3)
    model = clone(estimator).set_params(missing=missing).fit(holed, y)
    holed.loc[0, "sky"] = "hail"
    reasons, expected = model.reasons(holed, **SIDES), log_odds(model, holed)
    assert_allclose(reasons.sum(axis=1, skipna=False), expected, atol=1e-9)
    assert reasons.loc[0, "sky"] == 0
    assert reasons[X.columns].to_numpy()[holed.isna()].any() == (missing == "state")
    effects = model.effects(**SIDES)
    assert (effects["share"] >= 0).all()
    assert_allclose(effects.groupby("column")["share"].sum(), 1)
    assert ("(missing)" in effects["value"].tolist()) == (missing == "state")


@every
def test_the_base_depends_on_which_values_are_unknown_and_not_on_the_others(estimator, rows):
    """So nothing that a known value tells is hidden in it."""
    model, X = clone(estimator).fit(*rows), rows[0][:40]
    for unknown in itertools.product([False, True], repeat=4):
        bases = model.reasons(X.mask(np.tile(unknown, (40, 1))), **SIDES)["(base)"]
        assert_allclose(bases, bases[0], atol=1e-9)


@pytest.mark.filterwarnings("ignore:This network does not give")
def test_the_spread_is_the_standard_deviation_of_the_members_effects(rows):
    model = NaiveBayesClassifier(n_networks=4, binning="jittered", random_state=0).fit(*rows)
    wind, own = model.effects(**SIDES).query("column == 'wind'"), []
    values = pd.DataFrame({"wind": wind["high"].clip(upper=99)})
    for network in model.networks_:
        chances = [network.query("trip", row) for row in values.to_dict("records")]
        odds = np.log([chance["car"] / chance["bus"] for chance in chances])
        own.append(odds - odds @ wind["share"])
    assert_allclose(wind["spread"], np.std(own, axis=0), atol=1e-9)
    assert wind["spread"].max() > 0.1


def test_which_classes_are_compared(rows):
    X, y = rows
    model = TANClassifier().fit(X, y)
    assert_frame_equal(model.reasons(X, label="car"), model.reasons(X, label="car", versus="walk"))
    assert_frame_equal(model.effects(label="walk"), model.effects(label="walk", versus="bus"))
    for sides, message in [
        ({}, "pass label"),
        ({"label": "tram"}, "label 'tram' is not among"),
        ({"label": "car", "versus": "car"}, "must differ"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.effects(**sides)
    model.fit(X, y == "car")
    assert_array_equal(model.reasons(X).sum(axis=1) > 0, model.predict(X))
    for sides in {"label": False}, {"versus": True}:
        assert_allclose(model.reasons(X, **sides), -model.reasons(X))


def test_readings_follow_partial_fit_and_survive_a_pickle(rows):
    X, y = rows
    model = NaiveBayesClassifier(binning={"wind": [1, 3]})
    expected = clone(model).fit(X, y).reasons(X, **SIDES)
    model.fit(X[:100], y[:100]).reasons(X, **SIDES)
    model.partial_fit(X[100:], y[100:])
    for fitted in model, pickle.loads(pickle.dumps(model)):
        assert_frame_equal(fitted.reasons(X, **SIDES), expected)


def test_column_labels_are_kept():
    X = pd.DataFrame({"(base)": [0, 0, 1, 1], "same": 1})
    assert list(TANClassifier().fit(X, X["(base)"]).reasons(X)) == ["(base)", "same", "(base)_"]
    X.columns = [7, 3]
    assert list(TANClassifier().fit(X, X[7]).reasons(X)) == [7, 3, "(base)"]


@pytest.mark.parametrize("method", ["effects", "interactions", "plot_effects", "to_html"])
def test_what_has_no_sum_of_terms_says_so(method, rows):
    X, y = rows
    for model, message in [
        (AODEClassifier().fit(X, y), "AODEClassifier are not a sum of terms.*explain"),
        (baselines.HillClimbing().fit(X), "without y"),
        (TANClassifier().fit(X, ["car"] * len(X)), "only one class"),
    ]:
        with pytest.raises(ValueError, match=message):
            getattr(model, method)(label="car")
    with pytest.raises(NotFittedError):
        getattr(TANClassifier(), method)()


@pytest.mark.parametrize("estimator", zoo.LEARNERS[:4], ids=zoo.name)
def test_a_learner_whose_class_has_no_edge_has_only_a_base(estimator, rows):
    X, y = rows
    apart = [edge for name in X for edge in ((name, "trip"), ("trip", name))]
    model = clone(estimator).set_params(forbidden_edges=apart).fit(X, y)
    assert not model.reasons(X, **SIDES)[X.columns].to_numpy().any()
    assert model.interactions(**SIDES).empty and not model.feature_importances_.any()


def test_a_table_with_zeros_gives_finite_reasons(rows):
    X, y = rows[0][["sky", "late"]], rows[0]["sky"].map({"sun": "car"}).fillna("bus")
    model = baselines.HillClimbing(required_edges=[(2, 0), (2, 1)]).fit(X, y.rename("trip"))
    model._model = replace(model._model, smoothing=0)
    model, X = pickle.loads(pickle.dumps(model)), X.assign(late=X["late"].mask(X.index < 9))
    assert not model._model.tables[0][0].all()
    reasons = model.reasons(X)
    assert np.isfinite(reasons).all(axis=None)
    assert_allclose(reasons.sum(axis=1), log_odds(model, X))


def test_latent_nodes_leave_explain_but_no_effects(rows):
    X, y = rows
    whole = baselines.HillClimbing(required_edges=[("trip", "late"), ("late", "sky")]).fit(X, y)
    model, X = clone(whole).set_params(required_edges=None).fit(X.iloc[:, :3], y), X.iloc[:, :3]
    model._model = replace(whole._model, n_latent=1)
    assert_allclose(model.explain(X).sum(axis=1), model.predict_log_proba(X).ravel(), atol=1e-9)
    assert len(model.feature_importances_) == 3
    with pytest.raises(ValueError, match="latent nodes"):
        model.reasons(X, **SIDES)


def test_importance_is_the_share_of_the_variance(rows):
    X, y = rows[0][rows[1] != "walk"], rows[1][rows[1] != "walk"]
    model = clone(MODELS["dense"]).set_params(n_networks=1)
    model.set_params(required_edges=DENSE[:2] + DENSE[3:4], max_parents=2).fit(X, y)
    grid, shares = Grid(model, X), np.zeros(4)
    for size in range(1, 5):
        for columns in itertools.combinations(range(4), size):
            subsets = (s for n in range(size + 1) for s in itertools.combinations(columns, n))
            part = sum((-1) ** (size - len(known)) * grid.given(known) for known in subsets)
            shares[list(columns)] += grid.mean(part**2) / size
    assert_allclose(model.feature_importances_, shares / shares.sum(), atol=1e-9)


def test_a_random_column_of_many_levels_ranks_low(data):
    X = pd.read_csv(data / "uci" / "credit-g.csv")
    y = X.pop("class")
    for seed in range(4):
        X["noise"] = np.random.default_rng(seed).integers(20, size=len(X)).astype(str)
        shares = OSIBayesClassifier(random_state=seed).fit(X, y).feature_importances_
        assert (shares > shares[-1]).sum() >= 4 and shares[-1] < 0.04
