"""5×2 cross-validation, and the splits that every model of a comparison shares."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import model_selection
from sklearn.utils import check_random_state, column_or_1d, indexable
from sklearn.utils.multiclass import type_of_target

from .._jit import Array
from .._saving.pickles import PickledByPublicName
from .inputs import Dataset
from .seeds import seeded
from .significance import N_REPEATS, Design, degrees_of_freedom

FoldKey = tuple[str, str, int, int]  # Data set, model, repeat, fold.

_N_CANDIDATES = 20  # So many halvings of the groups are drawn, and the best five kept.


class FiveByTwoCV(PickledByPublicName, model_selection.BaseCrossValidator):
    """Five repeats of two-fold cross-validation.

    Each repeat shuffles the rows into two halves, and each half is tested once. With
    ``groups``, a group's rows stay in one half, and the five divisions all differ wherever the
    groups allow five that are about balanced.

    Parameters
    ----------
    stratify : bool, default=True
        Keep the classes' shares alike in both halves. A ``y`` with fractions has no classes.
    random_state : int, RandomState or None, default=None
        An integer gives the same splits on every call.

    Examples
    --------
    >>> from skbnswarm import FiveByTwoCV
    >>> splits = list(FiveByTwoCV(random_state=0).split([[0]] * 8, [0, 1] * 4))
    >>> len(splits), [len(half) for half in splits[0]]
    (10, [4, 4])
    """

    n_repeats = N_REPEATS
    __metadata_request__split: ClassVar = {"groups": True}  # As scikit-learn's group splitters do.

    def __init__(self, *, stratify: bool = True, random_state: Any = None) -> None:
        self.stratify = stratify
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the positions of the training rows and of the test rows, ten times."""
        if self.stratify and y is None:
            raise ValueError("Stratified splits need y. Pass it, or set stratify=False.")
        stratify = self.stratify and type_of_target(y) != "continuous"
        rng = check_random_state(self.random_state)
        if groups is None:
            for _ in range(self.n_repeats):
                yield from _k_fold(2, stratify, False, rng).split(X, y)
            return
        X, y, groups = indexable(X, y, groups)
        group_of_row = _codes(groups)
        class_of_row = _codes(y) if stratify else np.zeros_like(group_of_row)
        counts = np.zeros((group_of_row.max() + 1, class_of_row.max() + 1))
        np.add.at(counts, (group_of_row, class_of_row), 1)
        for is_first_half in _halve_groups(counts, rng):
            first = np.flatnonzero(is_first_half[group_of_row])
            second = np.flatnonzero(~is_first_half[group_of_row])
            yield first, second
            yield second, first

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits: ten."""
        return 2 * self.n_repeats


def _codes(values: Any) -> Array:
    """Number the distinct values in the order in which they first occur."""
    return pd.factorize(column_or_1d(np.asarray(values, dtype=object)), use_na_sentinel=False)[0]


def _halve_groups(counts: Array, rng: np.random.RandomState) -> Array:
    """Five divisions of the groups into two halves, each with about half of every class.

    `StratifiedGroupKFold` would not do: it shuffles only groups with like counts, so that a few
    unequal groups are divided the same way every time.

    `counts` has shape (n_groups, n_classes). The result has shape (5, n_groups), and is True for
    the groups of the first half.
    """
    n_groups, n_classes = counts.shape
    if n_groups < 2:
        raise ValueError("Two halves need at least two groups, and there is one.")
    shares = counts / counts.sum(axis=0)
    # Each candidate takes the groups in a random order, and puts each in the half that has less of
    # its classes so far. A lead is the first half's share of a class minus the second half's.
    candidates = np.arange(_N_CANDIDATES)
    orders = np.array([rng.permutation(n_groups) for _ in candidates])
    is_first_half = np.zeros((_N_CANDIDATES, n_groups), dtype=bool)
    leads = np.zeros((_N_CANDIDATES, n_classes))
    for step, groups in enumerate(orders.T):
        need = -(leads * shares[groups]).sum(axis=1)
        # Taking turns on a tie keeps either half from being empty.
        goes_first = np.where(need == 0, step % 2 == 0, need > 0)
        is_first_half[candidates, groups] = goes_first
        leads += np.where(goes_first[:, None], shares[groups], -shares[groups])

    # Swapping the halves gives the same division, so compare them by who joins the first group.
    divisions = [(half == half[0]).tobytes() for half in is_first_half]
    distinct = np.flatnonzero(~pd.Index(divisions).duplicated())
    best = distinct[np.argsort((leads[distinct] ** 2).sum(axis=1), kind="stable")]
    return is_first_half[np.resize(best, N_REPEATS)]


@dataclass(frozen=True)
class Split:
    """One division of the rows."""

    repeat: int
    fold: int
    train: Array
    test: Array


def make_splitter(cv: Any, dataset: Dataset, seed: int) -> Any:
    """A seeded splitter for whatever `compare` takes as ``cv``."""
    stratify = len(dataset.classes) > 0
    if isinstance(cv, FiveByTwoCV) and dataset.is_regression:
        cv = FiveByTwoCV(stratify=False, random_state=cv.random_state)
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
    rows = np.arange(dataset.n_rows)
    per_repeat = len(pairs) // getattr(splitter, "n_repeats", 1)
    splits = [
        Split(number // per_repeat, number % per_repeat, rows[train], rows[test])
        for number, (train, test) in enumerate(pairs)
    ]
    if any(len(split.train) == 0 or len(split.test) == 0 for split in splits):
        raise ValueError("cv gave a split with no training rows or no test rows.")
    return splits


def design_of(splits: list[Split], groups: Any) -> Design:
    """What the significance tests must know about these splits."""
    test_per_train = sum(len(s.test) for s in splits) / sum(len(s.train) for s in splits)
    if groups is None or len(splits) != 2 * N_REPEATS:
        return Design(test_per_train)
    codes = _codes(groups)
    shares = np.array(
        [np.bincount(codes[s.test], minlength=codes.max() + 1) / len(s.test) for s in splits]
    )
    contrasts = shares[::2] - shares[1::2]
    return Design(test_per_train, degrees_of_freedom(contrasts) if contrasts.any() else N_REPEATS)


def _k_fold(n_splits: int, stratify: bool, grouped: bool, random_state: Any) -> Any:
    if grouped:
        kind = model_selection.StratifiedGroupKFold if stratify else model_selection.GroupKFold
    else:
        kind = model_selection.StratifiedKFold if stratify else model_selection.KFold
    return kind(n_splits, shuffle=True, random_state=random_state)
