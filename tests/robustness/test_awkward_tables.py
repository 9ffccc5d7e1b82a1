"""Tables of the kinds that users report against other libraries."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
import zoo
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from skbnswarm import BayesianNetwork, TANClassifier, compare

every = pytest.mark.parametrize("estimator", zoo.ESTIMATORS, ids=zoo.name)
pytestmark = pytest.mark.filterwarnings(
    "error", "ignore:AStar reached max_time", "ignore:No exact answer"
)
FLOAT32 = 1e-5  # Node weights come from sums in single precision, whose order a column changes.


def assert_distributions(probabilities):
    assert (probabilities >= 0).all()
    assert_allclose(probabilities.sum(axis=-1), 1)


def with_room(estimator, **parameters):
    """A copy with those of these parameters that it takes."""
    own = estimator.get_params()
    return clone(estimator).set_params(**{k: v for k, v in parameters.items() if k in own})


@every
def test_an_unseen_category_is_unknown(estimator, rows):
    X, y = rows
    model = clone(estimator).fit(X, y)
    with pytest.warns(UserWarning, match="'sky' is ignored for 300 of 300 values"):
        unseen = model.predict_proba(X.assign(sky="hail"))
    assert_distributions(unseen)
    assert_array_equal(unseen[:50], model.predict_proba(X[:50].assign(sky=None)))
    for sky in "sun", "rain", "fog":
        assert not np.allclose(unseen, model.predict_proba(X.assign(sky=sky)))


@pytest.mark.parametrize("estimator", zoo.WITH_BINS, ids=zoo.name)
@pytest.mark.parametrize("missing", ["state", "unknown"])
def test_every_row_is_used_when_none_is_complete(estimator, missing, make_rows):
    X, y = make_rows(600)
    holed = X.mask(np.arange(len(X))[:, None] % 4 == np.arange(4))
    model = clone(estimator).set_params(missing=missing).fit(holed, y)
    table = holed.assign(trip=y)
    for member in model._model.members:
        for node, counts in enumerate(member.counts):
            usable = table.iloc[:, member.family(node)].notna().all(axis=1)
            if estimator in zoo.LEARNERS:  # EM uses a row if the node or a descendant is known.
                below = {node}
                for child in member.order():
                    if below & set(member.parents[child]):
                        below.add(child)
                usable = table.iloc[:, sorted(below)].notna().any(axis=1)
            assert counts.sum() == pytest.approx(len(X) if missing == "state" else usable.sum())
    assert model.score(X, y) > 0.7


@every
@pytest.mark.parametrize("missing", ["state", "unknown"])
def test_constant_and_empty_columns_have_no_effect(estimator, missing, rows):
    X, y = rows
    idle = {"word": "same", "number": 2.5, "none": None, "nan": np.nan, "nat": pd.NaT}
    estimator = clone(estimator).set_params(missing=missing)
    expected = clone(estimator).fit(X, y).predict_proba(X)
    model = estimator.fit(pd.DataFrame(idle, X.index).join(X), y)
    later = {"word": "other", "number": np.nan, "none": "text", "nan": 1.0, "nat": None}
    for values in idle, later:
        found = model.predict_proba(pd.DataFrame(values, X.index).join(X))
        assert_allclose(found, expected, rtol=FLOAT32)
    if estimator.get_params().get("continuous_features") is None:
        assert not model.feature_importances_[:5].any()


@every
def test_nothing_but_constant_columns(estimator):
    X, y = pd.DataFrame({"a": [1] * 400, "b": None}), [0, 0, 0, 1] * 100
    model = clone(estimator).fit(X, y)
    assert_allclose(model.predict_proba(X[:1]), [[0.75, 0.25]], atol=0.005)
    assert_allclose(model.explain(X[:1])[["a", "b"]], 0, atol=1e-12)


@pytest.mark.parametrize("estimator", zoo.WITH_BINS, ids=zoo.name)
def test_numbers_with_gaps_are_binned_and_the_gaps_tell(estimator):
    x = np.random.default_rng(0).normal(size=300)
    x[::3] = np.nan
    y = np.where(np.isnan(x), "gap", np.where(x > 0, "high", "low"))
    model = clone(estimator).set_params(missing="state").fit(pd.DataFrame({"x": x}), y)
    *bins, gap = model.network_.states("x")
    assert 2 <= len(bins) <= 10 and gap == "(missing)"
    assert model.predict(pd.DataFrame({"x": [np.nan, 2, -2]})).tolist() == ["gap", "high", "low"]


@pytest.mark.parametrize("estimator", zoo.WITH_BINS, ids=zoo.name)
@pytest.mark.parametrize("x", [[0] * 8 + [1, 2], [0] * 80 + [*range(1, 8)], [*range(7)] + [7] * 80])
def test_ties_leave_two_bins_and_no_empty_one(estimator, x):
    model = clone(estimator).set_params(binning="quantile", n_bins=5)
    member = model.fit(np.c_[x], np.arange(len(x)) % 2)._model.members[0]
    sizes = member.counts[0].reshape(-1, member.columns[0].n_states).sum(axis=0)
    assert len(sizes) >= 2 and sizes.all()


@every
@pytest.mark.parametrize("n_rows", [40, 3000])
def test_a_column_that_names_the_rows_changes_nothing(estimator, n_rows, make_rows):
    (X, y), (new, _) = make_rows(n_rows), make_rows(seed=1)
    model = clone(estimator).fit(X.assign(id=X.index.map("old{}".format)), y)
    assert model.network_.states("id") == ["(other)"]
    assert_allclose(
        model.predict_proba(new.assign(id=new.index.map("new{}".format))),
        clone(estimator).fit(X, y).predict_proba(new),
        rtol=FLOAT32,
    )


@every
def test_columns_of_twenty_states(estimator):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(20, size=(500, 6)), columns=list("abcdef")).astype(str)
    y = X["f"] < "3"
    assert with_room(estimator, max_parents=5).fit(X, y).score(X, y) > 0.6
    if "max_parents" in estimator.get_params():
        required = [(parent, "f") for parent in "abcde"]
        model = with_room(estimator, max_parents=5, required_edges=required, families="table")
        with pytest.raises(ValueError, match=r"'f' would have (64|128),000,000 cells; the limit"):
            model.fit(X, y)


@every
@pytest.mark.parametrize("smoothing", ["backoff", 1e-12])
def test_parents_that_never_occur_together(estimator, smoothing):
    a = np.arange(90) % 3
    X, y = pd.DataFrame({"a": a, "b": a, "c": a == 0}), a == 1
    edges = [("a", "c"), ("b", "c")][: 1 if isinstance(estimator, TANClassifier) else 2]
    model = with_room(estimator, required_edges=edges, smoothing=smoothing).fit(X, y)
    for network in model.networks_:
        assert_distributions(network.table("c").to_numpy())
    assert np.isfinite(model.predict_log_proba(X.assign(b=(a + 1) % 3, c=True))).all()


@pytest.mark.slow
@every
def test_two_thousand_columns_do_not_underflow(estimator):
    y = np.arange(60) % 2
    X = (np.random.default_rng(0).random((60, 2000)) < 0.2) ^ y[:, None]
    # A search of this size takes minutes, so the edges are given and it gets no time.
    model = with_room(estimator, max_time=1e-6, max_parents=1, n_networks=2, max_iter=0)
    if estimator in zoo.LEARNERS:
        model.set_params(required_edges=[(2000, column) for column in range(2000)])
    model.fit(X, y)
    holed = np.where(np.arange(2000) % 7 == 0, np.nan, X[:4])
    for table in X[:4], holed:
        assert np.isfinite(model.predict_log_proba(table)).all()
        assert_distributions(model.predict_proba(table))
        assert_array_equal(model.predict(table), y[:4])


@every
def test_a_class_with_one_row_and_a_table_with_one_row(estimator, rows):
    X, y = rows
    model = clone(estimator).fit(X, y.mask(y.index == 0, "skate"))
    assert model.classes_.tolist() == ["bus", "car", "skate", "walk"]
    assert_distributions(model.predict_proba(X))
    assert model.score(X, y) > 0.7
    assert_array_equal(model.fit(X[:1], y[:1]).predict_proba(X), np.ones((len(X), 1)))


@pytest.mark.slow
def test_compare_runs_every_estimator_with_a_class_missing_from_a_fold(rows):
    X, y = rows
    models = {zoo.name(estimator): estimator for estimator in zoo.ESTIMATORS}
    with warnings.catch_warnings():
        warnings.simplefilter("default")
        report = compare(models, X, y.mask(y.index == 0, "skate"), random_state=0)
    assert set(report.scores["model"]) == set(models) and report.scores["value"].notna().all()
    assert "skate" in str(report)


@every
def test_other_columns_than_those_fitted_are_named(estimator, rows):
    X, y = rows
    model = clone(estimator).fit(X, y)
    methods = [model.predict, model.predict_proba, model.explain, lambda X: model.score(X, y)]
    methods.append(getattr(model, "score_samples", lambda X: model.partial_fit(X, y)))
    for method in methods:
        for table, message in [
            (X.iloc[:, ::-1], "must be in the same order"),
            (X.drop(columns="road"), "now missing:\n- road"),
            (X.assign(fare=1), "unseen at fit time:\n- fare"),
        ]:
            with pytest.raises(ValueError, match=message):
                method(table)


@every
@pytest.mark.parametrize("name", [None, "trip"])
def test_columns_named_like_the_class_or_like_our_labels(estimator, name, rows):
    X, y = rows
    taken = name or "class"
    renamed = X.set_axis([taken, f"{taken}_", "(prior)", "(normaliser)"], axis=1)
    model = clone(estimator).fit(renamed, y.rename(name))
    assert model.network_.nodes == [*renamed, f"{taken}__"] == [*renamed, model.class_node_]
    assert model.explain(renamed).columns.is_unique
    assert_array_equal(model.predict_proba(renamed), clone(estimator).fit(X, y).predict_proba(X))


@pytest.mark.parametrize("estimator", zoo.WITH_BINS, ids=zoo.name)
def test_numbers_among_text_are_categories_and_infinities_join_the_end_bins(estimator, rows):
    X, y = rows
    mixed = X["sky"].astype(object).map({"sun": 1, "rain": "wet", "fog": np.inf})
    X = X.assign(sky=mixed, wind=X["wind"].astype(object))
    X.loc[:1, "wind"] = np.inf, -np.inf
    model = clone(estimator).fit(X, y)
    assert model.network_.states("sky") == [1, "inf", "wet"]
    assert len(model.network_.states("wind")) <= 10
    plain = X.assign(sky=mixed.map(str), wind=X["wind"].astype(float).clip(-1e6, 1e6))
    assert_array_equal(model.predict_proba(X), model.predict_proba(plain))


@every
def test_a_table_that_cannot_be_learned_is_refused_with_the_cause(estimator, rows):
    X, y = rows
    for arguments, message in [
        ((X.set_axis(list("abab"), axis=1), y), r"duplicate column names: \['a', 'b'\]"),
        ((X, y.mask(y.index == 7)), "1 rows have a gap .* position 7"),
        ((X, [*y[1:], np.nan]), "1 rows have a gap .* position 299"),
        ((X, X["wind"]), "continuous"),
        ((X, [*y[1:], 1]), "mixes text and numbers"),
        ((X, y[1:]), "300 rows, and y has 299"),
        ((X[:0], y[:0]), "0 rows"),
        ((X.assign(wind=1j), y), "Complex .* 'wind'"),
        ((X, y, y), "sample_weight .* row 0 has " + y[0]),
        ((X, y, [1] * 299 + [pd.NA]), "sample_weight .* row 299"),
        ((X, y, -X.index), "sample_weight .* row 1 has -1"),
    ]:
        with pytest.raises(ValueError, match=message):
            clone(estimator).fit(*arguments)


@pytest.mark.parametrize("root", ["trip", "class", "snow", 4])
def test_a_root_that_is_no_column_gets_the_valid_choices(root, rows):
    with pytest.raises(ValueError, match=r"root .* choices: 'sky', 'road', 'wind', 'late', or a"):
        TANClassifier(root=root).fit(*rows)


@pytest.mark.parametrize("learner", zoo.LEARNERS, ids=zoo.name)
def test_a_node_with_no_edges_is_kept(learner, rows, tmp_path):
    network = with_room(learner, continuous_features=None).fit(rows[0].assign(alone=1)).network_
    network.to_bif(tmp_path / "network.bif")
    assert "alone" in BayesianNetwork.from_bif(tmp_path / "network.bif").nodes
    assert network.to_networkx().degree["alone"] == 0
    assert '"alone"' in network.to_dot()


@pytest.mark.parametrize("estimator", [*zoo.CLASSIFIERS, zoo.LEARNERS[0]], ids=zoo.name)
def test_a_million_rows_take_little_more_memory_than_their_answer(estimator, rows):
    X, y = rows
    model = clone(estimator).fit(X, y)
    X = X.mask(X.index.to_numpy()[:, None] == [0, 100, 200, -1]).astype({"sky": "category"})
    expected, repeats = model.predict_proba(X), np.arange(10**6) % len(X)
    many = X.iloc[repeats]
    tracemalloc.start()
    try:
        probabilities, peak = model.predict_proba(many), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * probabilities.nbytes
    assert np.abs(probabilities - expected[repeats]).max() < 1e-12
