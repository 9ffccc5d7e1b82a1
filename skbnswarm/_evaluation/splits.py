"""5×2 cross-validation, and the splits that every model of a comparison shares."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn import model_selection
from sklearn.utils import check_random_state

from .._jit import Array
from .._saving.pickles import PickledByPublicName
from .inputs import Dataset
from .seeds import seeded


class FiveByTwoCV(PickledByPublicName, model_selection.BaseCrossValidator):
    """Five repeats of two-fold cross-validation.

    Each repeat shuffles the rows into two halves, and each half is tested once. With `groups`,
    a group's rows stay in one half.

    Parameters
    ----------
    stratify : bool, default=True
        Keep the classes' shares alike in both halves.
    random_state : int, RandomState or None, default=None
        An integer gives the same splits on every call.

    Examples
    --------
    >>> from skbnswarm import FiveByTwoCV
    >>> splits = list(FiveByTwoCV(random_state=0).split([[0]] * 8, [0, 1] * 4))
    >>> len(splits), [len(half) for half in splits[0]]
    (10, [4, 4])
    """

    n_repeats = 5
    __metadata_request__split: ClassVar = {"groups": True}  # As scikit-learn's group splitters do.

    def __init__(self, *, stratify: bool = True, random_state: Any = None) -> None:
        self.stratify = stratify
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the positions of the training rows and of the test rows, ten times."""
        if self.stratify and y is None:
            raise ValueError("Stratified splits need y. Pass it, or set stratify=False.")
        rng = check_random_state(self.random_state)
        for _ in range(self.n_repeats):
            yield from _k_fold(2, self.stratify, groups is not None, rng).split(X, y, groups)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits: ten."""
        return 2 * self.n_repeats


@dataclass(frozen=True)
class Split:
    """One division of the rows."""

    repeat: int
    fold: int
    train: Array
    test: Array


def make_splitter(cv: Any, dataset: Dataset, seed: int) -> Any:
    """A seeded splitter for whatever `compare` takes as ``cv``."""
    stratify = dataset.y is not None
    if cv is None:
        return FiveByTwoCV(stratify=stratify, random_state=seed)
    if isinstance(cv, Integral):
        return _k_fold(int(cv), stratify, dataset.groups is not None, seed)
    return seeded(model_selection.check_cv(cv), seed)


def make_splits(splitter: Any, dataset: Dataset) -> list[Split]:
    """The splitter's splits of one data set, numbered by repeat and fold."""
    with warnings.catch_warnings():
        # The report names the rare classes, which this warning does not.
        warnings.filterwarnings("ignore", "The least populated class")
        pairs = list(splitter.split(dataset.X, dataset.y, dataset.groups))
    if not pairs:
        raise ValueError("cv gave no splits.")
    rows, per_repeat = np.arange(dataset.n_rows), len(pairs) // getattr(splitter, "n_repeats", 1)
    splits = [
        Split(number // per_repeat, number % per_repeat, rows[train], rows[test])
        for number, (train, test) in enumerate(pairs)
    ]
    if any(len(split.train) == 0 or len(split.test) == 0 for split in splits):
        raise ValueError("cv gave a split with no training rows or no test rows.")
    return splits


def _k_fold(n_splits: int, stratify: bool, grouped: bool, random_state: Any) -> Any:
    kinds = [
        [model_selection.KFold, model_selection.GroupKFold],
        [model_selection.StratifiedKFold, model_selection.StratifiedGroupKFold],
    ]
    return kinds[bool(stratify)][grouped](n_splits, shuffle=True, random_state=random_state)
