import numpy as np
import pandas as pd
import pytest
import zoo
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skbnswarm import NaiveBayesClassifier, TANClassifier, load, save

every = pytest.mark.parametrize("estimator", zoo.CLASSIFIERS, ids=zoo.name)
either = pytest.mark.parametrize("missing", ["state", "unknown"])
pytestmark = pytest.mark.filterwarnings("error")
CLASSES = ["bus", "car", "walk"]


@pytest.fixture
def drifting(make_rows):
    """After row 200 come new categories, a column's first gaps, and another's first values."""
    X, y = make_rows(600)
    late = pd.Series(X.index >= 200)
    X["sky"] = X["sky"].mask(late & (X.index % 5 == 0), "hail").mask(X.index % 50 == 1)
    X["wind"] = X["wind"].mask(late & (X.index % 7 == 0))
    return X.assign(note=X["road"].where(late), depot=late.map({False: "old", True: "new"})), y


def in_chunks(model, X, y, weights, ends=(200, 201, 350, 600)):
    for rows in map(slice, (0, *ends), ends):
        model.partial_fit(X[rows], y[rows], CLASSES, weights[rows])
    return model


@every
@either
def test_later_batches_only_add_counts(estimator, missing, drifting):
    (X, y), weights = drifting, 1 + np.arange(600) % 3
    model = clone(estimator).set_params(missing=missing, weighting="counts")
    first = clone(model).fit(X[:200], y[:200], weights[:200])
    in_chunks(model, X, y, weights)
    assert {"hail", "sun"} < set(model.network_.states("sky"))
    for old, new in zip(first._model.members, model._model.members, strict=True):
        assert new.parents == old.parents
        assert_array_equal(new.columns[2].cuts, old.columns[2].cuts)
        assert_array_equal([*new.weights, *new.offsets], [*old.weights, *old.offsets])
        codes = [
            [c.n_states - (missing == "state") if pd.isna(v) else c.code_of(v) for v in cells]
            for c, (_, cells) in zip(new.columns, X.assign(trip=y).items())
        ]
        for node, counts in enumerate(new.counts):
            recount = np.zeros(np.add(counts.shape, 1))  # The last place is for unknown values.
            np.add.at(recount, tuple(codes[other] for other in new.family(node)), weights)
            assert_array_equal(counts, recount[(slice(-1),) * counts.ndim])
    assert_allclose(model.explain(X[195:215]).sum(axis=1), model.predict_log_proba(X[195:215]).flat)


@either
def test_chunks_give_the_model_of_one_pass(missing, drifting, tmp_path):
    (X, y), weights = drifting, np.arange(1, 601) % 7
    edges = list(zip(X.columns, X.columns[1:]))
    model = TANClassifier(required_edges=edges, binning={"wind": [1, 3]}, missing=missing)
    whole = clone(model.set_params(weighting="counts")).fit(X, y, weights)
    save(in_chunks(model, X, y, weights, ends=[200]), tmp_path / "model.skbn")
    model = in_chunks(load(tmp_path / "model.skbn"), X[200:], y[200:], weights[200:], [1, 400])
    for node in whole.network_.nodes:
        pd.testing.assert_frame_equal(model.network_.table(node), whole.network_.table(node))
    assert_array_equal(model.predict_proba(X), whole.predict_proba(X))
    assert_array_equal(model.feature_importances_, whole.feature_importances_)


@every
@either
@pytest.mark.parametrize("cuts", [None, [0, 2, 4]])
def test_a_column_of_gaps_gets_bins_from_its_first_numbers(
    estimator, missing, cuts, rows, tmp_path
):
    X, y = rows[0][["wind"]], rows[1]
    model = clone(estimator).set_params(missing=missing, binning={"wind": cuts} if cuts else {})
    model.fit(X[:30].assign(wind=None), y[:30]).partial_fit(X[:9].assign(wind=np.nan), y[:9])
    save(model.partial_fit(X, y), tmp_path / "model.skbn")
    assert len(model.network_.states("wind")) == (4 if cuts else 5) + (missing == "state")
    assert load(tmp_path / "model.skbn").score(X + 0.001, y) > 0.6


def test_new_categories_stop_at_max_categories_and_weights_choose_them():
    model = NaiveBayesClassifier(max_categories=4).fit([["b"], ["d"]], [0, 1])
    model.partial_fit([["a"], ["c"], ["e"], ["z"]], [0, 0, 1, 1], sample_weight=[1, 5, 1, 0])
    model.partial_fit([["f"]], [1])
    assert model.network_.states("x0") == ["b", "c", "d", "(other)"]
    assert_array_equal(model._model.members[0].counts[0], [[1, 5, 0, 1], [0, 0, 1, 2]])


@every
def test_the_first_batch_may_lack_classes(estimator, rows):
    X, y = rows
    model, walks = clone(estimator), y == "walk"
    model.partial_fit(X[walks], y[walks], classes=CLASSES[::-1])
    assert model.classes_.tolist() == CLASSES
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.partial_fit(X[~walks], y[~walks]).score(X, y) > 0.6


@every
def test_the_first_call_needs_every_class(estimator, rows):
    model = clone(estimator)
    for classes, message in (None, "classes must be passed"), (CLASSES[:2], r"\['walk'\], not"):
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*rows, classes=classes)
        with pytest.raises(NotFittedError):
            model.predict(rows[0])


@every
def test_a_refused_batch_changes_nothing(estimator, rows):
    X, y = rows
    model, new = clone(estimator).fit(X, y), X.assign(sky="hail")
    before = model.predict_proba(pd.concat([X, new]))
    for arguments, message in [
        ((new, y.replace("car", "tram")), r"\['tram'\], not among the classes"),
        ((new, y, [*CLASSES, "tram"]), "not the same as on last call"),
        ((new, y.mask(y == "car")), "gap"),
        ((new, None), "requires y"),
        ((new, y, None, -np.ones(300)), "sample_weight"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*arguments)
        assert_array_equal(model.predict_proba(pd.concat([X, new])), before)


@every
def test_fit_starts_again_and_networks_already_taken_stay_as_they_were(estimator, rows):
    X, y = rows
    model = clone(estimator).fit(X, y)
    network, before = model.network_, model.predict_proba(X)
    table = network.table("sky")
    assert not np.allclose(model.partial_fit(X.assign(sky="hail"), y).predict_proba(X), before)
    pd.testing.assert_frame_equal(network.table("sky"), table)
    assert_array_equal(model.fit(X, y).predict_proba(X), before)


def test_a_later_batch_takes_the_current_prior_and_smoothing(rows):
    X, y = rows[0].drop(columns="wind"), rows[1]
    settings = {"class_prior": [0.2, 0.7, 0.1], "smoothing": 9.0}
    model = NaiveBayesClassifier().fit(X[:99], y[:99]).set_params(**settings)
    expected = NaiveBayesClassifier(**settings).fit(X, y).predict_proba(X)
    assert_array_equal(model.partial_fit(X[99:], y[99:]).predict_proba(X), expected)
