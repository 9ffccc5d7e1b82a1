import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, VotingClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    cross_val_score,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skbnswarm import FiveByTwoCV, compare

X = np.random.default_rng(0).normal(size=(61, 2))
y = np.arange(61) % 3


@pytest.mark.parametrize(
    ("stratify", "peer"), [(True, RepeatedStratifiedKFold), (False, RepeatedKFold)]
)
def test_the_splits_are_scikit_learns(stratify, peer):
    ours = FiveByTwoCV(stratify=stratify, random_state=0)
    expected = list(peer(n_splits=2, n_repeats=5, random_state=0).split(X, y))
    np.testing.assert_equal(list(ours.split(X, y)), expected)
    np.testing.assert_equal(list(ours.split(X, y)), expected)
    assert len(cross_val_score(GaussianNB(), X, y, cv=ours)) == ours.get_n_splits() == 10


@pytest.mark.parametrize("stratify", [True, False])
def test_a_group_stays_in_one_half(stratify):
    groups = np.arange(61) // 4
    splits = list(FiveByTwoCV(stratify=stratify, random_state=0).split(X, y, groups))
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in splits)
    assert len({tuple(test) for _, test in splits}) > 2


@pytest.mark.parametrize("stratify", [True, False])
@pytest.mark.parametrize("seed", range(10))
def test_eight_unequal_groups_give_five_divisions_that_are_about_stratified(stratify, seed):
    groups = np.repeat(list("abcdefgh"), [12, 17, 25, 31, 38, 46, 57, 74])
    classes = np.random.default_rng(seed).random(len(groups)) < 0.3
    splits = list(FiveByTwoCV(stratify=stratify, random_state=seed).split(groups, classes, groups))
    assert len({tuple(test) for _, test in splits}) == 10
    for (train, test), (other_train, _) in zip(splits[::2], splits[1::2]):
        assert test.tolist() == other_train.tolist()
        assert len(train) + len(test) == len(groups)
        assert len(test) / len(groups) == pytest.approx(0.5, abs=0.1)
        if stratify:
            assert classes[test].sum() / classes.sum() == pytest.approx(0.5, abs=0.12)


def test_every_class_with_two_groups_is_in_both_halves():
    groups = np.arange(300) // 5
    for _, test in FiveByTwoCV(random_state=0).split(groups, groups // 2, groups):
        assert len(set(groups[test] // 2)) == 30


def test_two_groups_are_the_halves_and_one_is_refused():
    assert {len(test) for _, test in FiveByTwoCV().split(X, y, y == 0)} == {21, 40}
    with pytest.raises(ValueError, match="at least two groups"):
        next(FiveByTwoCV().split(X, y, np.zeros(61)))


class NeedsGroups(GaussianNB):
    """Its first column holds each row's group."""

    def fit(self, X, y, groups=None):
        assert X[:, 0].tolist() == list(groups)
        return super().fit(X, y)


class MayHaveGroups(GaussianNB):
    def fit(self, X, y, groups=None):
        return super().fit(X, y)


PIPELINE = Pipeline([("first", FunctionTransformer()), ("last", NeedsGroups())])


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        NeedsGroups(),
        make_pipeline(FunctionTransformer(), PIPELINE),
        GridSearchCV(NeedsGroups(), {"var_smoothing": [1e-9]}, cv=2, error_score="raise"),
        GridSearchCV(PIPELINE, {"last": [NeedsGroups()]}, cv=GroupKFold(2), error_score="raise"),
        VotingClassifier([("with", NeedsGroups()), ("without", GaussianNB())]),
        CalibratedClassifierCV(NeedsGroups(), cv=2),
        AdaBoostClassifier(n_estimators=2),
        GridSearchCV(
            make_pipeline(MayHaveGroups()),
            {"mayhavegroups": [MayHaveGroups(), GaussianNB()]},
            cv=GroupKFold(2),
            error_score="raise",
        ),
    ],
    ids=["alone", "pipeline", "search", "grid", "vote", "calibrated", "no routing", "mixed grid"],
)
def test_each_training_folds_groups_reach_every_fit_that_takes_them(model, routing):
    groups = np.arange(61) // 4
    with config_context(enable_metadata_routing=routing):
        report = compare([model], np.column_stack([groups, X]), y, groups=groups, cv=2)
    assert report.errors["error"].tolist() == []


def test_a_model_may_decline_the_groups():
    groups = np.arange(61) // 4
    with config_context(enable_metadata_routing=True):
        model = NeedsGroups().set_fit_request(groups=False)
    report = compare([model], np.column_stack([groups, X]), y, groups=groups, cv=2)
    assert report.errors["error"].str.contains("NoneType").tolist() == [True, True]


def test_groups_are_routed_to_it():
    groups, cv = np.arange(61) // 4, FiveByTwoCV(random_state=0)
    with config_context(enable_metadata_routing=True):
        found = cross_validate(
            GaussianNB(), X, y, cv=cv, params={"groups": groups}, return_indices=True
        )
        assert len(cross_val_score(GaussianNB(), X, y, cv=cv, params={})) == 10
    np.testing.assert_equal(list(found["indices"]["test"]), [b for _, b in cv.split(X, y, groups)])


def test_compare_routes_groups_to_a_search_that_asks_for_them():
    groups, cv = np.arange(61) // 4, FiveByTwoCV(random_state=0)
    search = GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9]}, cv=cv)

    def inner(model, X, y):
        return model.best_score_

    train, test = next(cv.split(X, y, groups))
    with config_context(enable_metadata_routing=True):
        report = compare(
            [search, GaussianNB()], X, y, groups=groups, cv=[(train, test)], scoring=inner
        )
    assert report.errors["step"].tolist() == ["inner"]  # The plain model was fitted without them.
    expected = cross_val_score(GaussianNB(), X[train], y[train], groups=groups[train], cv=cv)
    assert report.scores["value"][0] == pytest.approx(expected.mean())


def test_its_pickle_names_no_private_module():
    assert b"_evaluation" not in (pickled := pickle.dumps(FiveByTwoCV(random_state=3)))
    assert pickle.loads(pickled).random_state == 3


def test_stratifying_needs_y():
    with pytest.raises(ValueError, match="stratify=False"):
        next(FiveByTwoCV().split(X))
