import math

import numpy as np
import pytest
from scipy.stats import entropy

from skbnswarm._encoding.binning import entropy_cuts
from skbnswarm._encoding.cells import as_written
from skbnswarm._encoding.columns import Bins, Categories
from skbnswarm._encoding.learning import _tally


@pytest.mark.parametrize("n_cuts", [0, 1, 2, 3, 8, 100])
@pytest.mark.parametrize("gap", [False, True])
def test_binning_is_a_sorted_search(n_cuts, gap):
    rng = np.random.default_rng(0)
    cuts = np.sort(rng.normal(size=n_cuts))
    numbers = np.concatenate([rng.normal(size=500), cuts, [-np.inf, np.inf, np.nan, np.nan]])
    codes, column = np.empty(len(numbers), np.uint8), Bins("x", cuts, np.append(cuts, 9), gap=gap)
    assert column.encode_numbers(numbers, codes) == 2
    assert codes.tolist() == [*np.searchsorted(cuts, numbers[:-2]), n_cuts + 1, n_cuts + 1]


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_categories_are_looked_up_and_tallied(dtype):
    positions = np.random.default_rng(0).integers(-1, 127, size=1001).astype(dtype)
    values, codes = [f"v{n}" for n in range(127)], np.empty(1001, dtype=np.uint8)
    Categories("x", ("v5", "v126"), gap=True).encode_factorized(positions, values, codes)
    assert codes.tolist() == [{5: 0, 126: 1, -1: 2}.get(p, 3) for p in positions.tolist()]
    expected = np.bincount(positions.astype(int) + 1, minlength=128)
    np.testing.assert_array_equal(_tally(positions, 127, None), expected)


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
@pytest.mark.parametrize("gap", [False, True])
def test_a_few_categories_in_their_own_order_keep_their_positions(dtype, gap):
    positions = np.random.default_rng(0).integers(-1, 3, size=1001).astype(dtype)
    codes = np.empty(1001, dtype=np.uint8)
    Categories("x", ("a", "b", "c"), gap=gap).encode_factorized(positions, list("abc"), codes)
    np.testing.assert_array_equal(codes, positions % 4)
    np.testing.assert_array_equal(_tally(positions, 3, None), np.bincount(positions + 1))


def test_single_precision_is_widened_to_the_decimal_that_numpy_prints():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=2000) * 10.0 ** rng.integers(-9, 6, size=2000)
    narrow = np.float32([*numbers, *numbers.round(2), np.nan, np.inf, -np.inf])
    np.testing.assert_array_equal(as_written(narrow), narrow.astype(str).astype(float))
    unchanged = np.float32([2**31, 1e-40])
    np.testing.assert_array_equal(as_written(unchanged), unchanged)


def mdlp(histogram):
    """Fayyad and Irani's recursion, in bits as they write it."""
    whole = histogram.sum(axis=0)
    n, splits = whole.sum(), []
    for cut in range(1, len(histogram)):
        sides = histogram[:cut].sum(axis=0), histogram[cut:].sum(axis=0)
        splits.append((sum(side.sum() / n * entropy(side, base=2) for side in sides), cut, sides))
    if not splits:
        return []
    left_over, cut, sides = min(splits, key=lambda split: split[0])
    spread = [np.count_nonzero(part) * entropy(part, base=2) for part in (whole, *sides)]
    delta = math.log2(3 ** int(np.count_nonzero(whole)) - 2) - (spread[0] - sum(spread[1:]))
    if entropy(whole, base=2) - left_over <= (math.log2(n - 1) + delta) / n:
        return []
    return [*mdlp(histogram[:cut]), cut - 1, *(cut + later for later in mdlp(histogram[cut:]))]


def test_entropy_cuts_are_fayyad_and_iranis():
    rng, n_cuts = np.random.default_rng(0), set()
    for size in 2, 5, 30:
        for n_classes in 2, 3, 6:
            shares = np.repeat(rng.dirichlet(np.ones(n_classes), 5), 3, axis=0)
            histogram = np.array([rng.multinomial(size, own) for own in shares], dtype=float)
            expected = mdlp(histogram)
            assert entropy_cuts(histogram, None).tolist() == expected
            n_cuts.add(len(expected))
    assert {0, 1, 3} <= n_cuts
