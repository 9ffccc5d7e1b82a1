"""Weights, copies, near twins and groups: rows that are not what a count takes them for."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import cohen_kappa_score, log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.utils.class_weight import compute_sample_weight

from skbnswarm import IBPSOStructureLearner, OSIBayesClassifier, TANClassifier, load, save
from skbnswarm._counts.table import make_table
from skbnswarm._encoding import twins
from skbnswarm._encoding.folds import Folds
from skbnswarm._encoding.weighting import Weighting


def osi(**parameters):
    return OSIBayesClassifier(**{"n_networks": 8, "random_state": 0, **parameters})


def applicants(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 8)), columns=list("abcdefgh"))
    X["job"] = rng.choice(["clerk", "cook", "nurse"], n_rows)
    return X, rng.random(n_rows) < expit(X["a"] - X["b"] + (X["job"] == "cook") - 2)


def survey(n_rows, n_columns=5, seed=0):
    """So few answers are possible that chance repeats most rows."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.choice(3, (n_rows, n_columns), p=[0.6, 0.3, 0.1])).add_prefix("q")
    return X, pd.Series(rng.random(n_rows) < expit(X["q0"] * X["q1"] - X["q2"]), name="y")


X, y = applicants(800)
X_TEST, Y_TEST = applicants(4000, seed=1)


@pytest.fixture(scope="module")
def plain():
    return osi().fit(X, y)


def loss(model, rows=X_TEST):
    return log_loss(Y_TEST, model.predict_proba(rows))


@pytest.mark.parametrize("make", [osi, TANClassifier])
@pytest.mark.parametrize("rows", [(X, y), survey(800)], ids=["measurements", "crowded"])
def test_even_weights_of_any_size_and_even_copies_give_the_plain_model(make, rows):
    X, y = rows
    expected = make().fit(X, y).predict_proba(X)
    for weight in 1 / 800, 2, 1000:
        model = make().fit(X, y, sample_weight=np.full(800, weight))
        assert model.weighting_ == "importance"
        assert_allclose(model.predict_proba(X), expected, atol=1e-9)
    twice = np.arange(800).repeat(2)
    assert_allclose(make().fit(X.iloc[twice], y.iloc[twice]).predict_proba(X), expected, atol=1e-9)


def test_uneven_weights_of_any_scale_give_one_model(plain):
    weights = np.random.default_rng(0).integers(1, 9, 800)
    first, *others = (osi().fit(X, y, scale * weights) for scale in (1, 1e-4, 1000))
    for other in others:
        assert_allclose(other.predict_proba(X_TEST), first.predict_proba(X_TEST), atol=1e-6)
    assert loss(first) < loss(plain) + 0.01


def test_balanced_weights_move_only_the_prior(plain, tmp_path):
    model = osi().fit(X, y, compute_sample_weight("balanced", y))
    shift = model.decision_function(X_TEST) - plain.decision_function(X_TEST)
    assert_allclose(shift, np.log((~y).sum() / y.sum()), atol=1e-6)
    save(model, tmp_path / "model.skbn")
    loaded = load(tmp_path / "model.skbn")
    assert loaded.weighting_ == "importance"
    assert_allclose(loaded.predict_proba(X), model.predict_proba(X))


def test_a_later_batch_keeps_the_first_ones_scale():
    first, second = slice(400), slice(400, None)
    found = []
    for weights in np.ones(400), np.full(400, 1000.0):
        model = TANClassifier().partial_fit(X[first], y[first], [False, True], weights)
        found.append(model.partial_fit(X[second], y[second], None, weights).predict_proba(X))
    assert_allclose(*found)


def test_an_oversampled_class_keeps_the_ranking(plain):
    rows = np.append(np.arange(800), np.random.default_rng(0).choice(np.flatnonzero(y), 500))
    model = osi().fit(X.iloc[rows], y.iloc[rows])
    found, expected = (roc_auc_score(Y_TEST, m.decision_function(X_TEST)) for m in (model, plain))
    assert found > expected - 0.01


@pytest.mark.parametrize("make", [osi, TANClassifier])
@pytest.mark.parametrize("n_columns", [3, 7])
def test_a_table_of_counts_gives_the_model_of_its_rows(make, n_columns):
    X, y = survey(3000, n_columns)
    table = X.assign(y=y).value_counts().reset_index()
    counted = make().fit(table[X.columns], table["y"], table["count"])
    expanded = make().fit(X, y)
    assert counted.weighting_ == expanded.weighting_ == "counts"
    assert_allclose(counted.predict_proba(X), expanded.predict_proba(X), atol=1e-9)


def test_weighting_can_be_told():
    assert TANClassifier(weighting="counts").fit(X, y, 50).weighting_ == "counts"
    assert TANClassifier.as_published().fit(X, y, 0.5).weighting_ == "counts"
    table = pd.DataFrame({"a": list("xxyy")}), [0, 1, 0, 1], [90, 10, 10, 90]
    sure, unsure = (TANClassifier(weighting=w).fit(*table) for w in ("auto", "importance"))
    assert sure.predict_proba(table[0])[0, 0] > 0.85 > unsure.predict_proba(table[0])[0, 0]


@pytest.mark.parametrize("given", [True, False], ids=["groups", "found"])
def test_snapshots_of_one_customer_do_no_harm(plain, given):
    customer = np.arange(800).repeat(3)
    rows = X.iloc[customer].assign(month=np.arange(2400) % 3)
    if given:  # Now no two rows are near twins.
        rows[["a", "b"]] += np.random.default_rng(0).normal(0, 0.01, (2400, 2))
    model = osi().fit(rows, y.iloc[customer], groups=customer if given else None)
    assert loss(model, X_TEST.assign(month=1)) < loss(plain) + 0.01


def test_a_few_large_groups_keep_their_rows(plain):
    model = osi().fit(X, y, groups=np.array(["Leeds", "York", "Hull"])[np.arange(800) % 3])
    assert loss(model) < loss(plain) + 0.01


def test_groups_arrive_through_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        model = TANClassifier().set_fit_request(groups=True)
        customer = np.arange(800).repeat(4)
        rows = X.iloc[customer].assign(month=np.arange(3200) % 4)
        result = cross_validate(
            model, rows, y.iloc[customer], cv=GroupKFold(2), params={"groups": customer},
            return_estimator=True,
        )  # fmt: skip
    assert result["estimator"][0]._model.members[0].counts[-1].sum() == pytest.approx(400)


@pytest.mark.parametrize(
    ("groups", "message"),
    [([1, 2], "groups has shape"), ([None, *range(799)], "1 gaps, the first at position 0")],
)
def test_bad_groups_are_named(groups, message):
    with pytest.raises(ValueError, match=message):
        TANClassifier().fit(X, y, groups=groups)


@pytest.mark.parametrize("case", ["tens", "shares", "survey", "twice", "snapshots", "groups"])
def test_a_learner_finds_no_edge_between_independent_columns(case):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(3, size=(600, 12))).add_prefix("c")
    person = np.arange(600).repeat(6)
    uneven = rng.lognormal(0, 0.7, 600)
    arguments = {
        "tens": {"X": rows, "sample_weight": 10},
        "shares": {"X": rows, "sample_weight": uneven / uneven.sum()},
        "survey": {"X": rows, "sample_weight": np.ceil(3000 * uneven)},
        "twice": {"X": rows.iloc[person]},
        "snapshots": {"X": rows.iloc[person].assign(year=np.arange(3600) % 6)},
        "groups": {"X": rows.iloc[person, :4], "groups": person},
    }[case]
    assert IBPSOStructureLearner(random_state=0).fit(**arguments).network_.edges == []


def test_each_row_is_held_out_once_in_every_four_networks_and_with_its_group():
    rng = np.random.default_rng(0)
    table = make_table(rng.integers(2, size=(9, 300)).astype(np.uint8), [2] * 9, None)
    groups = rng.integers(60, size=300)
    folds = Folds.deal(table, Weighting(whole_rows=True, groups=groups, correlation=1.0), rng)
    is_held_out = folds.held_out_parts(8, rng)
    assert (is_held_out.reshape(2, 4, -1).sum(axis=1) == 1).all()
    assert pd.Series(folds.parts).groupby(folds.groups).nunique().eq(1).all()
    seen = folds.training_rows(is_held_out[0], rng)
    is_seen = ~is_held_out[0][folds.parts]
    assert len(seen.weights) == len(set(folds.groups[is_seen]))
    assert seen.weights.sum() == pytest.approx(is_seen.sum())


def test_agreement_is_cohens_kappa_for_pairs():
    rng = np.random.default_rng(0)
    first = rng.integers(3, size=500)
    second = np.where(rng.random(500) < 0.6, first, rng.integers(3, size=500))
    found = twins.agreement(np.tile(np.arange(500), 2), np.append(first, second))
    assert found == pytest.approx(cohen_kappa_score([*first, *second], [*second, *first]))


@pytest.mark.parametrize("n_cities", [30, 120])
@pytest.mark.parametrize("columns", [["city"], ["city", "country"]])
@pytest.mark.parametrize("is_balanced", [False, True])
def test_a_category_that_settles_the_whole_row_is_not_merged_away(n_cities, columns, is_balanced):
    rng = np.random.default_rng(0)
    city = np.arange(8 * n_cities) // 8 if is_balanced else rng.integers(n_cities, size=1500)
    rows = pd.DataFrame({"city": city, "country": city % 3}).astype(str)[columns]
    model = TANClassifier(max_categories=None).fit(rows, city % 2)
    assert model.weighting_ == "counts"
    assert model.score(rows, city % 2) == 1


def test_copies_are_merged_although_an_identifier_is_copied_with_them():
    rows = np.random.default_rng(0).integers(len(X), size=8 * len(X))
    named = X.assign(name=X.index.astype(str))
    model = TANClassifier().fit(named.iloc[rows], y.iloc[rows])
    assert model.weighting_ == "importance"
    assert model.feature_importances_[-1] == 0


def test_sets_are_numbered_as_pandas_numbers_them():
    keys = np.random.default_rng(0).integers(-300, 300, 1000) << 40
    sets = twins.Sets.of(keys)
    assert (sets.of_row == pd.factorize(keys)[0]).all()
    assert (keys[sets.firsts] == pd.unique(keys)).all()


def test_the_kernels_equal_their_definitions():
    rng = np.random.default_rng(0)
    cells = rng.integers(3, size=(5, 40)).astype(np.int32)
    hashes = twins.hash_rows(cells)
    assert ((hashes[:, None] == hashes) == (cells[:, :, None] == cells[:, None]).all(axis=0)).all()
    assert (hashes - twins.hash_rows(cells[4:], 4) == twins.hash_rows(cells[:4])).all()
    copies = rng.integers(1, 4, 40).astype(float)
    found = np.empty(1)
    twins._expected_copies(cells, copies, np.array([0]), 0.4, np.empty(40), found)
    alike = cells[:, 1:] == cells[:, :1]
    by_cell = 0.6 * alike + 0.4 * alike.mean(axis=1, keepdims=True)
    assert found[0] == pytest.approx(by_cell.prod(axis=0) @ copies[1:])


def test_one_huge_weight_leaves_the_other_rows_their_say(plain):
    model = osi().fit(X, y, np.append(1000.5, np.ones(799)))
    found, expected = (roc_auc_score(Y_TEST, m.decision_function(X_TEST)) for m in (model, plain))
    assert found > expected - 0.02
