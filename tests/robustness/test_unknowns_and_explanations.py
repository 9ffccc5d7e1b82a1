"""Summing out, `explain`, `feature_importances_` and `class_prior`, through the estimators."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import zoo
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, logsumexp
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel

from skbnswarm import (
    AODEClassifier,
    IBPSOStructureLearner,
    NaiveBayesClassifier,
    OSIBayesClassifier,
    PSOBayesClassifier,
    TANClassifier,
    load,
    save,
)
from skbnswarm._ensemble.regressions import Regressions

WEIGHTED = {"n_networks": 3, "node_weights": True, "binning": "mixed", "random_state": 0}
PRIOR = {"walk": 0.1, "bus": 0.2, "car": 0.7}
CLASSIFIERS = [*zoo.CLASSIFIERS, TANClassifier(**WEIGHTED), NaiveBayesClassifier(**WEIGHTED)]
classifiers = pytest.mark.parametrize("estimator", CLASSIFIERS, ids=zoo.name)
every = pytest.mark.parametrize("estimator", CLASSIFIERS + zoo.LEARNERS, ids=zoo.name)


def in_every_pattern(X):
    """One row for each set of columns that could be unknown; the last has no known value."""
    patterns = np.array(list(itertools.product([False, True], repeat=X.shape[1])))
    return X[: len(patterns)].mask(patterns)


def brute_force(model, row):
    """The log-probabilities, from each network's tables and every completion of the row."""
    scores = []
    for member, tables in zip(model._model.members, model._model.tables):
        known = [not pd.isna(value) for value in row] + [False]
        choices = [
            [column.code_of(value)] if is_known else range(column.n_states)
            for column, value, is_known in zip(member.columns, [*row, None], known)
        ]
        logs = np.zeros([len(choice) for choice in choices])
        for place, codes in zip(np.ndindex(logs.shape), itertools.product(*choices)):
            for node, table in enumerate(tables):
                chance = table[tuple(codes[other] for other in member.family(node))]
                logs[place] += np.log(chance) * (member.weights[node] if known[node] else 1)
        # The offsets come with the known values, in proportion to their weights.
        weights = member.weights[:-1] * [column.n_states > 1 for column in member.columns[:-1]]
        offsets = member.offsets * weights[known[:-1]].sum() / weights.sum()
        scores.append(logsumexp(logs.reshape(-1, logs.shape[-1]), axis=0) + offsets)
    combine = logsumexp if isinstance(model, AODEClassifier) else np.mean
    return log_softmax(combine(scores, axis=0) + gaussian_scores(model._model.gaussian, row))


def gaussian_scores(factors, row):
    """By class, the log-density of the known variables under their marginal Gaussian."""
    if factors is None:
        return 0
    known = np.array([not pd.isna(row[node]) for node, _ in factors.variables])
    values = [
        own[factors.columns[n].code_of(row[n])]
        for n, own in factors.variables
        if not pd.isna(row[n])
    ]
    whole = Regressions(factors.moments, factors.families).precision(factors.weights)
    side = whole[known][:, ~known]
    marginal = whole[known][:, known] - side @ np.linalg.pinv(whole[~known][:, ~known]) @ side.T
    gaps = np.reshape(values, (-1, 1)) - factors.moments.means[:-1][known]
    return -np.einsum("ac,ab,bc->c", gaps, marginal, gaps) / 2


@pytest.mark.parametrize("estimator", CLASSIFIERS + zoo.LEARNERS[:-1], ids=zoo.name)  # with bins
def test_unknown_values_are_summed_out_as_by_brute_force(estimator, rows):
    model, X = clone(estimator).fit(*rows), in_every_pattern(rows[0])
    expected = [brute_force(model, row) for row in X.itertuples(index=False)]
    assert_allclose(model.predict_log_proba(X), expected, atol=1e-7)


@every
def test_explanations_add_up_and_an_unknown_value_adds_nothing(estimator, rows):
    model, X = clone(estimator).fit(*rows), in_every_pattern(rows[0]).rename(index="r{}".format)
    parts = model.explain(X)
    assert parts.index.tolist() == list(itertools.product(X.index, model.classes_))
    assert parts.columns.tolist() == [*X, "(prior)", "(normaliser)"]
    assert_allclose(parts.sum(axis=1, skipna=False), model.predict_log_proba(X).ravel(), atol=1e-9)
    own = parts[X.columns].to_numpy().reshape(len(X), 3, -1)
    assert_allclose(own.sum(axis=1), 0, atol=1e-9)
    assert_allclose(own.transpose(0, 2, 1)[X.isna()], 0, atol=1e-9)
    assert np.abs(own[0]).max() > 0.5


def test_a_part_of_naive_bayes_is_its_centred_log_likelihood():
    model = NaiveBayesClassifier(smoothing=1.0).fit([["a"], ["a"], ["b"], ["b"]], [0, 0, 0, 1])
    logs = np.log([3 / 5, 1 / 3])
    assert_allclose(model.explain([["a"]])["x0"], logs - logs.mean())


def test_explaining_holds_one_members_parts_at_a_time():
    X = np.random.default_rng(0).integers(2, size=(4000, 30))
    model = AODEClassifier().fit(X, X[:, 0])
    model.explain(X[:2])
    tracemalloc.start()
    try:
        parts, peak = model.explain(X), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10 * parts.to_numpy().nbytes


@every
def test_a_row_with_no_known_value_gets_the_prior(estimator, rows):
    X, y = rows
    model = clone(estimator).fit(X, y)
    nothing = pd.DataFrame({"sky": ["hail"], "road": None, "wind": np.nan, "late": pd.NA})
    assert_allclose(model.predict_proba(nothing)[0], model.network_.query("trip"))
    assert_allclose(model.predict_proba(nothing)[0], y.value_counts().sort_index() / 300, atol=0.02)


@pytest.mark.parametrize("kind", [OSIBayesClassifier, IBPSOStructureLearner])
def test_a_dense_network_with_many_unknowns(kind):
    """Exact sums would need about 4**30 cells: a classifier approximates, and a learner says so."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    X = np.where(rng.random((400, 150)) < 0.5, y[:, None], rng.integers(4, size=(400, 150)))
    edges = [(int(p), child) for child in range(30, 150) for p in rng.choice(30, 3, replace=False)]
    edges += [(150, child) for child in range(150) if kind is IBPSOStructureLearner]
    model = kind(required_edges=edges, max_iter=0, max_parents=4, max_time=1e-6).fit(X, y)
    holed = np.where(np.arange(150) < 30, np.nan, X[:5])
    if kind is IBPSOStructureLearner:
        with pytest.raises(ValueError, match="too large for exact inference"):
            model.predict(holed)
    else:
        assert_array_equal(model.predict(holed), y[:5])
        parts = model.explain(holed[:1])
        assert_allclose(parts.sum(axis=1), model.predict_log_proba(holed[:1])[0], atol=1e-9)


@pytest.mark.parametrize(
    "estimator",
    [
        OSIBayesClassifier(random_state=0),
        PSOBayesClassifier(random_state=0),
        TANClassifier(),
        AODEClassifier(),
        IBPSOStructureLearner(required_edges=[("b", "class"), ("e", "class")], random_state=0),
        IBPSOStructureLearner(required_edges=[("b", "e"), ("class", "e")], random_state=0),
    ],
    ids=zoo.name,
)
def test_selection_keeps_both_halves_of_an_xor(estimator):
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(500, 6)), columns=list("abcdef"))
    selector = SelectFromModel(estimator).fit(X, (X["b"] ^ X["e"]).to_numpy())
    assert selector.get_feature_names_out().tolist() == ["b", "e"]
    assert_allclose(selector.estimator_.feature_importances_[[1, 4]], 0.5, atol=0.05)


@classifiers
def test_a_class_prior_replaces_the_counted_one_and_nothing_else(estimator, rows):
    X, y = in_every_pattern(rows[0]), rows[1]
    counted = clone(estimator).fit(*rows).predict_log_proba(X)
    given = clone(estimator).set_params(class_prior=PRIOR).fit(rows[0], y).predict_log_proba(X)
    assert_allclose(np.exp(given[-1]), [0.2, 0.7, 0.1])
    assert_allclose(given, log_softmax(counted - counted[-1] + given[-1], axis=1), atol=1e-9)


@pytest.mark.parametrize("prior", [[0.2, 0.7, 0.1], np.array([0.2, 0.7, 0.1]), pd.Series(PRIOR)])
def test_a_prior_is_in_the_order_of_the_classes_unless_it_has_labels(prior, rows, tmp_path):
    save(NaiveBayesClassifier(class_prior=prior).fit(*rows), tmp_path / "model.skbn")
    model = load(tmp_path / "model.skbn")
    for fitted in model, clone(model).fit(*rows):
        assert_allclose(fitted.network_.query("trip"), [0.2, 0.7, 0.1])


@pytest.mark.parametrize(
    "prior",
    [
        ["a", "b", "c"],
        [None, 0.5, 0.5],
        [[0.2], [0.7, 0.1], 0],
        [np.nan, 0.5, 0.5],
        [0, 0.5, 0.5],
        [1, 2, 3],
        [0.5, 0.5],
        pytest.param({0.2, 0.7, 0.1}, id="a set"),  # Its order differs between workers.
        np.array(1.0),
        {"walk": 0.1, "bus": 0.2, "tram": 0.7},
        {**PRIOR, "tram": 0.0},
        {**PRIOR, "car": "most"},
    ],
    ids=repr,
)
def test_a_bad_prior_is_named(prior, rows):
    with pytest.raises(ValueError, match=r"class_prior.* must"):
        NaiveBayesClassifier(class_prior=prior).fit(*rows)


@classifiers
def test_a_balanced_prior_gives_equal_shares(estimator, rows):
    balanced, equal = (
        clone(estimator).set_params(class_prior=prior).fit(*rows).predict_proba(rows[0])
        for prior in ("balanced", [1 / 3] * 3)
    )
    assert_allclose(balanced, equal)
