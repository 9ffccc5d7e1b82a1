import dataclasses
import datetime as dt
import errno
import json
import os
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from persistence.fixtures.write import ESTIMATORS, answers, make, make_rows, read_rows
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from skbnswarm import (
    BayesianNetwork,
    IBPSOStructureLearner,
    NaiveBayesClassifier,
    TANClassifier,
    load,
    save,
)
from skbnswarm._saving.container import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "fixtures"
X, y = make_rows(200, seed=0)
NEW_X, NEW_Y = make_rows(60, seed=5)
NEW_X.loc[:5, "town"], NEW_X.loc[4:9, "since"] = "Rome", pd.NaT


@pytest.fixture
def reloaded(tmp_path):
    def through_a_file(model):
        save(model, tmp_path / "model.skbn")
        return load(tmp_path / "model.skbn")

    return through_a_file


def assert_same(one, other):
    """Field by field, so that a field which is added to a model but not to its file is noticed."""
    if dataclasses.is_dataclass(one):
        assert type(one) is type(other)
        for field in dataclasses.fields(one):
            assert_same(getattr(one, field.name), getattr(other, field.name))
    elif isinstance(one, dict):
        assert_same(list(one.items()), list(other.items()))
    elif isinstance(one, list | tuple):
        for pair in zip(one, other, strict=True):
            assert_same(*pair)
    else:
        assert_array_equal(one, other)


def sharing(model):
    columns = [id(column) for member in model._model.members for column in member.columns]
    return [columns.index(column) for column in columns]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_comes_back_whole(name, reloaded):
    model = make(ESTIMATORS[name]).fit(X, y, sample_weight=1 + np.arange(len(X)) % 3 / 7)
    copy = reloaded(model)
    assert type(copy) is type(model) and vars(copy).keys() == vars(model).keys()
    for attribute, value in vars(model).items():
        assert_same(value, getattr(copy, attribute))
    assert sharing(copy) == sharing(model)
    assert_frame_equal(copy.history_, model.history_, check_exact=True)
    assert_frame_equal(copy.explain(NEW_X), model.explain(NEW_X), check_exact=True)
    assert_array_equal(copy.predict_proba(NEW_X), model.predict_proba(NEW_X))
    if hasattr(model, "partial_fit"):
        copy = reloaded(copy.partial_fit(NEW_X, NEW_Y))
        assert_array_equal(copy.predict_proba(X), model.partial_fit(NEW_X, NEW_Y).predict_proba(X))


def test_a_learner_without_classes_or_names(reloaded):
    model = IBPSOStructureLearner(random_state=0).fit(X.to_numpy())
    copy = reloaded(model)
    assert vars(copy).keys() == vars(model).keys()
    assert_array_equal(copy.score_samples(NEW_X.to_numpy()), model.score_samples(NEW_X.to_numpy()))


@pytest.mark.parametrize("counted", [True, False])
def test_networks_keep_their_tables_counts_and_caveat(counted, reloaded, tmp_path):
    net = TANClassifier(node_weights=True).fit(X, y).network_
    if not counted:
        with pytest.warns(UserWarning, match="own probabilities"):
            net.to_bif(tmp_path / "net.bif")
        net = BayesianNetwork.from_bif(tmp_path / "net.bif")
    copy = reloaded(net)
    assert_same(net._coded, copy._coded)
    assert_array_equal(copy.log_likelihood(NEW_X), net.log_likelihood(NEW_X))


@pytest.mark.parametrize("seed", range(24))
def test_generated_tables(seed, reloaded):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 150))
    cells = np.array([1, "1", 2.5, True, "é\ud800\n", None, np.inf, b"x", (1,)], dtype=object)
    ticks = rng.integers(0, 10 ** int(rng.integers(1, 19)), n)
    rows = pd.DataFrame({
        "tiny or huge": rng.normal(size=n) * 10.0 ** rng.integers(-300, 300),
        "close": 1 + rng.integers(0, 9, n) * 2.0**-52,
        "wild": rng.choice([-np.inf, np.inf, np.nan, 0, 1e308, -1e308, 5e-324], n),
        "whole": ticks,
        "mixed": rng.choice(cells, n),
        "id": [f"row {row}" for row in range(n)],
        "when": pd.to_datetime(ticks, utc=True).tz_convert(["Asia/Tokyo", "+01:30"][seed % 2]),
        "span": pd.to_timedelta(ticks),
        "cut": rng.integers(0, 5, n),
        "empty": np.nan,
    })  # fmt: skip
    binning = ["quantile", "entropy", "jittered", "mixed", {"cut": [-9, -5, 0.5, 0.7, 80, 90]}]
    model = TANClassifier(binning=binning[seed % 5], n_networks=1 + seed % 3, random_state=seed)
    model.fit(rows, rng.integers(0, 3, n), sample_weight=rng.choice([1, 300, 7e4, 1e12], n))
    assert_array_equal(reloaded(model).predict_proba(rows), model.predict_proba(rows))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([3, 200], dtype=np.uint8),
        np.array([-1, 2**62]),
        np.array([1, 2], dtype=np.float32),
        np.array([False, True]),
        np.array(["é", "longer"]),
        np.array([b"a", b"b"]),
        np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[D]"),
        pd.Series(["a", "b"], dtype="category"),
        pd.Series([1, 2], dtype="Int64"),
        pd.Series(pd.qcut([1.5, 2.5], 2)),
        pd.Series(pd.date_range("2020", periods=2, tz="Asia/Tokyo")),
        pd.Series(pd.period_range("2020", periods=2, freq="M")),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_classes_keep_their_type(labels, reloaded):
    model = NaiveBayesClassifier().fit([["u"], ["v"]], labels)
    copy = reloaded(model).partial_fit([["u"], ["v"]], labels)
    assert_array_equal(copy.classes_, model.classes_, strict=True)
    assert [*map(type, copy.classes_)] == [*map(type, model.classes_)]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("required_edges", [("age", "owner"), [0, np.int8(1)]]),
        ("required_edges", np.array([["age", "owner"]])),
        ("required_edges", np.array([["age", 2]], dtype=object)),
        ("required_edges", np.empty((0, 2), dtype=int)),
        ("forbidden_edges", {("age", "owner")}),
        ("forbidden_edges", frozenset({(0, 1)})),
        ("categorical_features", np.array([False, True, False, False])),
        ("binning", {"age": np.array([30, 40], dtype=np.float32), 3: ("2020-05-01",)}),
        ("binning", {"age": [Decimal("30.5"), 41]}),
        ("binning", {"since": [dt.date(2020, 2, 1), dt.datetime(2020, 3, 1, 12)]}),
        ("binning", {"since": [np.datetime64("2020-02-01"), pd.Timestamp("2020-03-01")]}),
        ("class_prior", {"free": 0.5, "gold": np.float64(0.25), "plus": Fraction(1, 4)}),
        ("smoothing", np.float32(0.1)),
        ("smoothing", 2),
        ("node_weights", np.True_),
        ("random_state", 2**70),
    ],
)
def test_parameters_keep_their_type(name, value, reloaded):
    model = TANClassifier(**{name: value}).fit(X, y)
    copy = reloaded(model)
    assert repr(getattr(copy, name)) == repr(value)
    assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


def test_durations_as_cut_points(reloaded):
    cuts = {0: [dt.timedelta(1, 2, 3), pd.Timedelta(days=2), np.timedelta64(3, "D")]}
    spans = pd.DataFrame({"span": pd.to_timedelta(range(6), "D")})
    model = NaiveBayesClassifier(binning=cuts).fit(spans, [0, 1] * 3)
    assert repr(reloaded(model).binning) == repr(cuts)


def test_a_time_zone_without_a_name_that_pandas_knows(reloaded):
    zone = dt.timezone(dt.timedelta(hours=1), "office time")
    times = pd.DataFrame({"when": pd.date_range("2020", periods=20, tz=zone)})
    model = NaiveBayesClassifier().fit(times, [0] * 10 + [1] * 10)
    assert_array_equal(reloaded(model).predict_proba(times), model.predict_proba(times))


def test_other_collections_become_lists(reloaded):
    edges = pd.MultiIndex.from_tuples([("age", "owner")])
    copy = reloaded(TANClassifier(required_edges=edges, categorical_features=range(1)).fit(X, y))
    assert (copy.required_edges, copy.categorical_features) == ([("age", "owner")], [0])


@pytest.mark.parametrize("generator", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
def test_a_random_state_goes_on_where_it_was(generator, reloaded):
    state = np.random.RandomState(getattr(np.random, generator)(1))
    state.normal()
    copy = reloaded(TANClassifier(random_state=state).fit(X, y))
    assert_array_equal(copy.random_state.normal(size=700), state.normal(size=700))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("v*/*.skbn")), ids=lambda path: path.stem)
def test_files_from_every_release_still_give_their_probabilities(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    model, rows = load(path), read_rows(path.parent)
    assert_allclose(answers(model, rows), expected, rtol=1e-9)
    if hasattr(model, "partial_fit"):
        model.partial_fit(rows, [model.classes_[1]] * len(rows))
        assert model.predict_proba(rows)[:, 1].sum() > np.array(expected)[:, 1].sum()


def test_each_kind_has_a_fixture():
    names = {path.stem for path in FIXTURES.glob("v*/*.skbn")}
    assert names >= {*ESTIMATORS, "BayesianNetwork", "DynamicLearner", "OSIBayesRegressor"}


def test_the_fixtures_are_of_the_released_formats_and_new_files_of_the_current_one(tmp_path):
    def version_of(path):
        return int.from_bytes(path.read_bytes()[12:16], "little")

    for version in range(1, FORMAT_VERSION + 1):
        assert {version_of(path) for path in FIXTURES.glob(f"v{version}/*.skbn")} == {version}
    save(load(FIXTURES / "v1" / "TANClassifier.skbn"), tmp_path / "again.skbn")
    assert version_of(tmp_path / "again.skbn") == FORMAT_VERSION == 3


def test_what_cannot_be_saved_is_named(tmp_path):
    class Mine(TANClassifier):
        pass

    path, model = tmp_path / "model.skbn", TANClassifier().fit(X, y)
    with pytest.raises(NotFittedError):
        save(TANClassifier(), path)
    for stranger in (Mine().fit(X, y), make_pipeline(model), path):
        with pytest.raises(TypeError, match=f"got a {type(stranger).__name__}"):
            save(stranger, path)
    with pytest.raises(TypeError, match=r"Cannot save root.*object"):
        save(model.set_params(root=object()), path)
    assert not list(tmp_path.iterdir())


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "model.skbn"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model\.skbn"):
        save(TANClassifier().fit(X, y), path)
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


def test_saving_follows_links_and_keeps_permissions(tmp_path):
    real, link, model = tmp_path / "real", tmp_path / "link", TANClassifier().fit(X, y)
    real.touch(mode=0o600)
    link.symlink_to(real)
    save(model, str(link))
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600
    assert type(load(real)) is TANClassifier
    with pytest.raises(FileNotFoundError, match=r"model\.skbn"):
        save(model, tmp_path / "nowhere" / "model.skbn")
    with pytest.raises(OSError, match="not a regular file"):
        save(model, tmp_path)
