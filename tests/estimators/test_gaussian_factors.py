"""Gaussian factors in the classifiers, and a resolution that grows with the rows."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from skbnswarm import OSIBayesClassifier, load, save
from skbnswarm._counts.table import make_table
from skbnswarm._ensemble.gaussian_factors import moments_of
from skbnswarm._ensemble.regressions import ClassMoments, Regressions, choose_families
from skbnswarm._estimators.base import model_of
from skbnswarm._estimators.swarm_classifiers import _most_classes
from skbnswarm._saving.model_records import pack_model, unpack_model


def slanted(n_rows, seed=0):
    """The class shows only in the small difference between two columns."""
    rng = np.random.default_rng(seed)
    y, size = rng.integers(2, size=n_rows), rng.normal(size=n_rows)
    X = pd.DataFrame({
        "length": size,
        "width": size + 0.1 * (y + 0.5 * rng.normal(size=n_rows)),
        "age": np.where(rng.random(n_rows) < 0.1, np.nan, y + rng.normal(size=n_rows)),
        "kind": rng.choice(["b", "c", "d"], n_rows),
    })  # fmt: skip
    return X, y


def small(**parameters):
    return OSIBayesClassifier(**{"n_networks": 3, "max_iter": 2, "random_state": 0, **parameters})


def log_odds(model, X):
    return np.diff(model.predict_log_proba(X))[:, 0]


@pytest.fixture(scope="module")
def model():
    return small().fit(*slanted(600))


@pytest.fixture
def rows():
    X = slanted(40, seed=1)[0]
    return X.mask(np.random.default_rng(0).random(X.shape) < 0.2)


def test_margins_equal_those_of_least_squares():
    rng = np.random.default_rng(0)
    labels, weights = np.append(rng.integers(2, size=39), 2), rng.choice([0.3, 1, 4], 40)
    values = rng.normal(size=(4, 4)) @ rng.normal(size=(4, 40)) + labels
    moments = ClassMoments.of(values, labels, 3, weights)
    families = np.array([[0, -1, -1, -1], [1, 0, -1, -1], [3, 1, 2, 0]])
    found = Regressions(moments, families).margins(values, labels)
    # The priors are rows too: one for each class, and one for each variable.
    table = np.vstack([values.T, np.zeros((3, 4)), np.eye(4)])
    classes = np.vstack([np.eye(3)[labels], np.eye(3), np.zeros((4, 3))])
    roots = np.sqrt(np.append(weights, np.ones(7)))
    for row in range(40):
        for scores, family in zip(found, families):
            child, *parents = family[family >= 0]
            design = np.hstack([classes, table[:, parents]])
            fit, [squares], *_ = np.linalg.lstsq(design * roots[:, None], table[:, child] * roots)
            errors = table[row, child] - fit[:3] - table[row, parents] @ fit[3:]
            logs = -(errors**2) / (2 * squares / (weights.sum() + 1))
            np.testing.assert_allclose(scores[:, row], logs - logs[labels[row]], 1e-3, 1e-3)


def test_parents_are_chosen_greedily_by_bic():
    rng = np.random.default_rng(0)
    values, order = rng.normal(size=(7, 7)) @ rng.normal(size=(7, 200)), rng.permutation(7)
    moments = ClassMoments.of(values, np.zeros(200, int), 1, np.ones(200))

    def cost(child, *parents):
        among = moments.scatter[np.ix_([child, *parents], [child, *parents])]
        return -201 * np.log(np.linalg.inv(among)[0, 0]) + len(parents) * np.log(201)

    for place, found in enumerate(choose_families(moments, order)):
        family = [order[place]]
        while options := [[*family, other] for other in order[:place] if other not in family]:
            if cost(*(best := min(options, key=lambda own: cost(*own)))) >= cost(*family):
                break
            family = best
        assert found[found >= 0].tolist() == family
    assert len(family) > 3


def test_they_see_what_bins_miss(model):
    X, y = slanted(2000, seed=1)
    binned = small(gaussian=False).fit(*slanted(600))
    assert model_of(binned).gaussian is None
    assert log_loss(y, model.predict_proba(X)) < 0.8 * log_loss(y, binned.predict_proba(X))
    assert [net.edges for net in model.networks_] == [net.edges for net in binned.networks_]


def test_they_need_node_weights_and_a_numeric_column():
    X, y = slanted(200)
    assert model_of(small(node_weights=False).fit(X, y)).gaussian is None
    assert model_of(small().fit(X[["kind"]], y)).gaussian is None


def test_a_row_with_nothing_known_gets_the_prior():
    X, y = slanted(300)
    model = small(missing="unknown", class_prior=[0.2, 0.8]).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X[:1].mask(X[:1].notna())), [[0.2, 0.8]])


def test_explanations_and_reasons_add_up(model, rows):
    parts = model.explain(rows)
    np.testing.assert_allclose(parts.sum(axis=1), model.predict_log_proba(rows).ravel(), atol=1e-9)
    reasons = model.reasons(rows)
    np.testing.assert_allclose(reasons.sum(axis=1), log_odds(model, rows), atol=1e-9)
    assert (reasons["width"][rows["width"].isna()] == 0).all()


def test_effects_are_all_of_an_additive_model():
    X, y = slanted(400)
    X = X.assign(width=X["width"] - X["length"])  # So the two no longer coincide.
    model = small(max_parents=0).fit(X, y)
    effects = model.effects().query("column == 'width'")
    places = np.searchsorted(effects["high"], X["width"])
    np.testing.assert_allclose(effects["share"], np.bincount(places) / 400, atol=1e-12)
    moved = log_odds(model, X.iloc[[0] * 400].assign(width=X["width"].to_numpy()))
    np.testing.assert_allclose(
        effects["effect"].to_numpy()[places], moved - moved.mean(), atol=1e-9
    )
    np.testing.assert_allclose(model.reasons(X)["width"], moved - moved.mean(), atol=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("turned", [False, True])
def test_a_monotone_column_stays_monotone(rows, sign, turned, tmp_path):
    """Length counts against the class beside width, and for it where width is unknown."""
    X, y = slanted(400)
    X[["length", "width"]] += 0.5 * y[:, None]
    model = small(monotonic_cst={"length": sign}, missing="unknown").fit(X, y)
    if turned:
        more, labels = slanted(2000, seed=3)
        model.partial_fit(more, 1 - labels)
    save(model, tmp_path / "model")
    assert model_of(model).gaussian is not None
    for fitted in model, load(tmp_path / "model"):
        for _, row in pd.concat([rows[:3], rows[:3].assign(width=np.nan)]).iterrows():
            sweep = pd.DataFrame([row] * 50).assign(length=np.linspace(-3, 3, 50))
            assert (sign * np.diff(log_odds(fitted, sweep)) >= -1e-12).all()


def test_true_constraints_keep_what_the_factors_gain():
    bound = {"length": -1, "width": 1}
    test = slanted(2000, seed=1)
    scores = [small(monotonic_cst=given).fit(*slanted(400)).score(*test) for given in (None, bound)]
    assert scores[1] > scores[0] - 0.02 > 0.8


@pytest.mark.parametrize("kind", ["nothing to gain", "no loss left"])
def test_a_search_ends_early_unless_told_not_to(kind):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(4000, 4))
    y = X[:, 0] ^ (rng.random(4000) < (0.2 if kind == "nothing to gain" else 0))
    model = OSIBayesClassifier(n_networks=1, random_state=0)
    assert model.fit(X, y).n_iter_ == (2 if kind == "nothing to gain" else 1)
    assert model.set_params(n_iter_no_change=None, tol=0).fit(X, y).n_iter_ == 5


def test_weights_equal_copies(rows):
    X, y = slanted(200)
    weights = np.random.default_rng(0).integers(4, size=200)
    copies = small().fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    weighted = small(n_jobs=2).fit(X, y, weights)
    np.testing.assert_array_equal(weighted.predict_proba(rows), copies.predict_proba(rows))


def test_batches_add_to_the_sums_and_products():
    (X, y), (more, labels) = slanted(300), slanted(200, seed=2)
    more.loc[:20, "kind"], more.loc[:5, "width"] = "a", np.nan
    model = small().fit(X, y).partial_fit(more, labels)
    fitted, factors = model_of(model), model_of(model).gaussian
    codes = fitted.views.recode(model._encode(pd.concat([X, more])), -1)
    codes[-1] = np.append(y, labels)
    table = make_table(codes, [column.n_states for column in factors.columns], None)
    expected = moments_of(factors.variables, table)
    np.testing.assert_allclose(factors.moments.sums, expected.sums, atol=1e-9)
    np.testing.assert_allclose(factors.moments.products, expected.products, atol=1e-9)
    assert factors.tallies[1][-1] == 6


def test_files_and_pickles_keep_them(model, rows, tmp_path):
    save(model, tmp_path / "model.skbn")
    for twin in load(tmp_path / "model.skbn"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(twin.predict_proba(rows), model.predict_proba(rows))
        pd.testing.assert_frame_equal(twin.effects(), model.effects())


@pytest.mark.parametrize("factor", [-1, np.nan, 1e300])
def test_impossible_products_are_refused(model, factor):
    fitted = model_of(model)
    moments = replace(fitted.gaussian.moments, products=factor * fitted.gaussian.moments.products)
    data = pack_model(replace(fitted, gaussian=replace(fitted.gaussian, moments=moments)))
    with pytest.raises(ValueError, match="Gaussian factors is out of range"):
        unpack_model(data)


def test_awkward_numbers_give_finite_probabilities():
    X, y = slanted(200)
    X = X.assign(twin=X["width"], flat=1.0, huge=X["length"] * 4e307, label=y)
    X.loc[:3, "length"] = np.inf, -np.inf, 1e300, -1e300
    model = small().fit(X, y)
    assert np.isfinite(model.predict_log_proba(X.assign(twin=np.nan))).all()
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    ("n_rows", "n_bins", "expected"), [(600, "auto", 5), (12_800, "auto", 20), (12_800, 5, 5)]
)
def test_bins_grow_with_the_rows_unless_they_are_given(n_rows, n_bins, expected):
    model = small(n_networks=1, max_iter=0, binning="quantile", n_bins=n_bins).fit(*slanted(n_rows))
    assert model_of(model).members[0].columns[0].n_states == expected


def test_with_many_classes_the_search_takes_some_and_the_model_knows_all():
    rng = np.random.default_rng(0)
    y, switch = np.arange(3000) % 60, rng.integers(2, size=3000)
    X = pd.DataFrame({"switch": switch, "code": (y + 30 * switch) % 60}).astype(str)
    model = small(n_networks=2, max_iter=3, smoothing=0.01, max_samples="auto")
    assert model.fit(X[:2400], y[:2400]).score(X[2400:], y[2400:]) > 0.95


def test_a_search_stops_when_next_to_no_loss_is_left():
    X, y = slanted(2000)
    assert small(max_iter=4).fit(X.assign(leak=y), y).n_iter_ == 1
    assert small(max_iter=4).fit(X, y).n_iter_ == 4


@pytest.mark.parametrize(("rows_per_class", "most"), [(20, 48), (250, 20), (5000, 16)])
def test_a_search_takes_fewer_classes_the_more_rows_each_has(rows_per_class, most):
    table = make_table(np.arange(60, dtype=np.uint8)[None], [60], np.full(60, rows_per_class))
    assert _most_classes(table) == most
