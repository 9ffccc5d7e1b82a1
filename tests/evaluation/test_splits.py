import numpy as np
import pytest
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB

from skbnswarm import FiveByTwoCV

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


def test_stratifying_needs_y():
    with pytest.raises(ValueError, match="stratify=False"):
        next(FiveByTwoCV().split(X))
