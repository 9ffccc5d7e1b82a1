from collections import Counter

import numpy as np
import pytest
import twins

from skbnswarm._counts import groups as sparse
from skbnswarm._counts.table import (
    Numbers,
    cells_of,
    dense_counts,
    distinct,
    make_table,
    thin,
    unit_rows,
)

N_STATES = [2, 3, 1, 5, 9, 8, 7]
FAMILIES = [[0], [2], [3, 1], [1, 2, 0], [4, 0, 3], [6, 5, 4, 3]]
kinds = pytest.mark.parametrize("weights", ["unit", "whole", "fractional"])
gappy = pytest.mark.parametrize("gaps", [(), (1, 4)])


def weight_by_row(table):
    result = Counter()
    for row, weight in zip(table.codes.T.tolist(), table.weights):
        result[tuple(row)] += weight
    return result


@kinds
@gappy
@pytest.mark.parametrize("n_rows", [1, 64, 4500])
def test_dense_counts(n_rows, weights, gaps):
    table = twins.random_table(N_STATES, n_rows, weights=weights, gaps=gaps)
    for variables in FAMILIES:
        np.testing.assert_allclose(dense_counts(table, variables), twins.counts(table, variables))


@pytest.mark.parametrize(("dtype", "size"), [(np.uint8, 255), (np.uint16, 700)])
def test_cells_past_the_range_of_the_codes(dtype, size):
    table = twins.random_table([size, size, 3], 3000, gaps=[1], dtype=dtype)
    np.testing.assert_array_equal(dense_counts(table, [0, 1, 2]), twins.counts(table, [0, 1, 2]))


@kinds
@gappy
@pytest.mark.parametrize("n_rows", [1, 63, 64, 65, 3000])
def test_groups_are_the_occupied_cells(n_rows, weights, gaps):
    table = twins.random_table(N_STATES, n_rows, weights=weights, gaps=gaps)
    bits = sparse.pack(table)
    groups, forms = sparse.make_groups(table, bits), set()
    for variables in FAMILIES:
        n_groups, packed = sparse.split(table, bits, groups, np.array(variables, dtype=np.int32))
        forms.add(packed)
        dense, fields = twins.counts(table, variables), groups.fields[0, :n_groups]
        cells = np.argwhere(dense)
        np.testing.assert_allclose(fields[:, sparse.SIZE], dense[dense > 0])
        np.testing.assert_array_equal(fields[:, [sparse.FIRST, sparse.LAST]], cells[:, [0, -1]])
        new_context = (cells[1:, :-1] != cells[:-1, :-1]).any(axis=1)
        np.testing.assert_array_equal(np.diff(fields[:, sparse.SOURCE]) != 0, new_context)
        for extra in {1, 5} - set(variables):
            expected = twins.counts(table, [*variables, extra])[dense > 0]
            for group in range(n_groups):
                sparse.tally(table, bits, groups, packed, group, extra)
                assert np.allclose(groups.tally[: N_STATES[extra]], expected[group])
    if n_rows == 3000:
        assert forms == ({True, False} if weights == "unit" else {False})


@pytest.mark.parametrize("n_rows", [5, 64, 600])
def test_masks_hold_one_bit_per_row(n_rows):
    table = twins.random_table(N_STATES, n_rows, gaps=[3])
    masks = np.unpackbits(sparse.pack(table).masks.view(np.uint8), axis=1, bitorder="little")
    expected = [codes == state for codes, r in zip(table.codes, N_STATES) for state in range(r)]
    np.testing.assert_array_equal(masks[:, :n_rows], expected)
    assert not masks[:, n_rows:].any()


def test_distinct_rows_depend_only_on_what_the_rows_hold():
    table = twins.random_table([2, 3, 4], 300, weights="whole", gaps=[1])
    copies, merged = unit_rows(table, 10**6), distinct(table)
    assert (copies.weights == 1).all()
    assert weight_by_row(merged) == weight_by_row(table) == weight_by_row(copies)
    assert len(merged.weights) == len(weight_by_row(table))
    again = distinct(make_table(copies.codes[:, ::-1], table.n_states, None))
    np.testing.assert_array_equal(again.codes, merged.codes)
    np.testing.assert_array_equal(again.weights, merged.weights)


def test_thinning_draws_rows_by_weight():
    weights = np.repeat([1.0, 4.0], 10_000)
    table = make_table(np.repeat([[0, 1]], 10_000, axis=1).astype(np.uint8), [2], weights)
    sample = thin(table, 5000, np.random.default_rng(0))
    np.testing.assert_allclose(twins.counts(sample, [0]), [1000, 4000], rtol=0.1)


def test_cells_hold_states_and_numbers_with_nan_for_gaps():
    table = make_table(np.array([[0, 2, 1], [0, 0, 1]], dtype=np.uint8), [2, 1], None)
    table = table._replace(numbers=Numbers(np.array([[0.5, 1.0, np.nan]]), np.array([-1, 0])))
    states, numbers = [0, np.nan, 1], [0.5, 1, np.nan]
    np.testing.assert_array_equal(cells_of(table), [states, numbers])
    np.testing.assert_array_equal(cells_of(table, [1, 0]), [numbers, states])


def test_a_code_past_the_states_is_refused():
    with pytest.raises(ValueError, match="Variable 1"):
        make_table(np.array([[0, 2], [0, 3]], dtype=np.uint8), [2, 2], None)
