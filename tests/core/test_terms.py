"""The term model against plain indexing, with no classifier involved."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from skbnswarm._terms.decomposition import Decomposition
from skbnswarm._terms.model import TermModel
from skbnswarm._terms.term import Axis, Term


def random_tables(rng, sets_of_columns, n_states, n_outputs, most_bins=6):
    """Each table cuts its columns in its own places."""
    tables = []
    for columns in sets_of_columns:
        sizes = rng.integers(1, most_bins, size=len(columns))
        axes = []
        for column, size in zip(columns, sizes):
            cuts = np.sort(rng.choice(n_states - 1, size - 1, replace=False))
            axes.append(Axis(column, np.searchsorted(cuts, np.arange(n_states))))
        tables.append((axes, rng.normal(size=(n_outputs, *sizes))))
    return tables


def sum_of(tables, codes):
    return sum(
        values[:, *(bins[codes[column]] for column, bins in axes)].reshape(len(values), -1)
        for axes, values in tables
    )


@pytest.mark.parametrize("link", ["identity", "log_softmax"])
def test_a_model_sums_one_cell_of_each_table(link):
    rng = np.random.default_rng(0)
    codes = rng.integers(9, size=(3, 2600)).astype(np.uint8)
    tables = random_tables(rng, 5 * [[], [1], [2, 0], [0, 2], [1, 0, 2]], 9, 4)
    model = TermModel.of([Term.of(*table) for table in tables], 4, link)
    expected = sum_of(tables, codes)
    if link == "log_softmax":
        expected = log_softmax(expected, axis=0)
    assert_allclose(model.predict(codes, slice(7, 2590)), expected[:, 7:2590], atol=1e-12)
    assert [term.columns for term in model.terms].count((0, 2)) == 1


def test_tables_with_different_cuts_are_not_summed_into_a_huge_one():
    tables = random_tables(np.random.default_rng(0), 30 * [[0], [0, 1], [0, 1, 2]], 250, 2, 12)
    model = TermModel.of([Term.of(*table) for table in tables], 2)
    size_apart = sum(values.size for _, values in tables)
    assert sum(term.values.size for term in model.terms) <= 2 * size_apart
    assert [term.columns for term in model.terms].count((0,)) == 1


def test_the_parts_and_the_reasons_of_any_model_add_up_to_it():
    rng = np.random.default_rng(1)
    codes = rng.integers(9, size=(3, 200)).astype(np.uint8)
    tables = random_tables(rng, 3 * [[], [1], [2, 0], [1, 2]], 9, 1)
    model = TermModel.of([Term.of(*table) for table in tables], 1)
    parts = Decomposition(model, rng.dirichlet(np.ones(9), size=3))
    total = parts.base[0] + sum(curve[0, states] for curve, states in zip(parts.curves, codes))
    for first, second in (0, 1), (2, 0), (1, 2):
        total += parts.surface(first, second)[0, codes[first], codes[second]]
    assert_allclose(total, sum_of(tables, codes)[0])
    assert_allclose(parts.reasons(codes).sum(axis=0), total)
