"""How much each edge matters."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import entr

from .._counts.moments import sum_products
from .._jit import Array
from .._nodes.least_squares import Scales, fit_likelihood, regress
from .linear import Regression, Regressions, draw_numbers
from .sampling import sample_codes, table_rows

_N_DRAWS = 10_000
_LEAST_VARIANCE = 1e-12


def parent_information(counts: Array) -> list[float]:
    """Per parent axis, its mutual information with the child given the other parents, in nats."""
    joint = counts / (counts.sum() or 1.0)
    with_all = _conditional_entropy(joint)
    return [
        max(0.0, _conditional_entropy(joint.sum(axis=axis)) - with_all)
        for axis in range(counts.ndim - 1)
    ]


def expected_counts(parents: Sequence[Sequence[int]], tables: Sequence[Array]) -> list[Array]:
    """Each table, weighted by how often its rows come up in a fixed sample.

    A sample rather than inference, so that a network too dense to query can still be drawn.
    """
    codes = np.empty((len(tables), _N_DRAWS), dtype=np.uint16)
    sample_codes(parents, tables, np.random.RandomState(0), codes)
    counts = []
    for own, table in zip(parents, tables):
        visits = np.bincount(table_rows(own, table, codes), minlength=table[..., 0].size)
        counts.append(table * visits.reshape(*table.shape[:-1], 1))
    return counts


def linear_information(
    parents: Sequence[Sequence[int]], tables: Sequence[Array], regressions: Regressions
) -> dict[tuple[int, int], float]:
    """By edge to a continuous node, what its regression loses without it, in nats per row.

    The rows are a fixed sample. ``parents`` and ``tables`` are the discrete part's.
    """
    rng, codes = np.random.RandomState(0), np.empty((len(tables), _N_DRAWS), dtype=np.uint16)
    sample_codes(parents, tables, rng, codes)
    draw_numbers(regressions, rng, codes, values := np.full(codes.shape, np.nan))
    values = Scales.of(values, np.ones(_N_DRAWS)).standardised(values)
    found = {}
    for node, regression in regressions.items():
        products = _products(regression, codes, values[[*regression.inputs, node]])
        whole = _mean_likelihood(products)
        for axis, parent in enumerate(regression.switches):
            found[parent, node] = whole - _mean_likelihood(products.sum(axis=axis))
        for place, parent in enumerate(regression.inputs, 1):
            without = np.delete(np.delete(products, place, axis=-1), place, axis=-2)
            found[parent, node] = whole - _mean_likelihood(without)
    return {edge: max(nats, 0.0) for edge, nats in found.items()}


def _products(regression: Regression, codes: Array, values: Array) -> Array:
    shape = regression.table.shape[:-1]
    products = sum_products(values, regression.cells(codes), math.prod(shape), np.ones(_N_DRAWS))
    return products.reshape(*shape, *products.shape[1:])


def _mean_likelihood(products: Array) -> float:
    products = products.reshape(-1, *products.shape[-2:])
    fits = regress(products, np.full(len(products), _LEAST_VARIANCE), products[:, 0, 0])
    return fit_likelihood(fits, products) / _N_DRAWS


def _conditional_entropy(joint: Array) -> float:
    return float(entr(joint).sum() - entr(joint.sum(axis=-1)).sum())
