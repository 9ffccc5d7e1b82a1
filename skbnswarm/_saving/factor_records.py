"""A classifier's Gaussian factors, written and read. Slopes follow from the sums and products."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._encoding.columns import Column
from .._ensemble.gaussian_factors import MOST_VARIABLES, GaussianFactors
from .._ensemble.regressions import MOST_PARENTS, ClassMoments
from .._jit import Array
from .._scoring.weights import MAX_WEIGHT
from .._terms.linear import Variable
from .checks import are_indices, expect, read_fields
from .container import Arrays

_LARGEST = 1e9  # of a standardised value


def write_factors(
    factors: GaussianFactors | None, places: Mapping[Column, int]
) -> tuple[dict[str, Any] | None, list[Array]]:
    if factors is None:
        return None, []
    record = {
        "columns": [places[column] for column in factors.columns],
        "variables": [int(variable.node) for variable in factors.variables],
        "families": [[v for v in family if v >= 0] for family in factors.families.tolist()],
    }
    values = [variable.values for variable in factors.variables]
    moments = [factors.moments.sums, factors.moments.products]
    return record, [*values, factors.weights, *moments, *factors.tallies.values()]


def read_factors(
    record: Any, pool: Sequence[Column], arrays: Arrays, n_classes: int
) -> GaussianFactors | None:
    if record is None:
        return None
    what = "the Gaussian factors"
    places, nodes, listed = read_fields(record, what, columns=list, variables=list, families=list)
    expect(are_indices(places, len(pool)), f"the columns of {what} are not among the columns")
    columns = [pool[place] for place in places]
    size = len(nodes)
    fine = are_indices(nodes, len(columns) - 1) and 0 < size <= MOST_VARIABLES
    expect(fine and n_classes > 1, f"{what} have the wrong variables")
    expect(0 < len(listed) <= 8 * size, f"{what} are too few or too many")
    families = np.full((len(listed), MOST_PARENTS + 1), -1)
    for out, family in zip(families, listed):
        fine = are_indices(family, size) and 0 < len(set(family)) == len(family) <= len(out)
        expect(fine, f"a family of {what} must be a few distinct variables")
        out[: len(family)] = family
    variables = [Variable(node, arrays.take([columns[node].n_states], what)) for node in nodes]
    weights = arrays.take([len(listed)], what)
    moments = ClassMoments(arrays.take([n_classes, size + 1], what), arrays.take([size] * 2, what))
    tallies = {node: arrays.take([columns[node].n_states], what) for node in dict.fromkeys(nodes)}
    with np.errstate(all="ignore"):
        in_range = (
            all((np.abs(values) < _LARGEST).all() for _, values in variables)
            and ((weights >= 0) & (weights < 2 * MAX_WEIGHT)).all()
            and all(tally.min() >= 0 and tally.sum() < np.inf for tally in tallies.values())
            and _are_moments(moments)
        )
    expect(in_range, f"a number of {what} is out of range")
    return GaussianFactors(columns, variables, families, weights, moments, tallies, {})


def _are_moments(moments: ClassMoments) -> bool:
    """Whether some rows could have given them."""
    return bool(
        moments.sums[:, 0].min() >= 0
        and moments.n_rows < np.inf
        and (np.abs(moments.means) < _LARGEST).all()
        and (np.abs(moments.scatter) < _LARGEST**2).all()
        and np.allclose(moments.scatter, moments.scatter.T, rtol=1e-9, atol=1e-9)
        and np.linalg.eigvalsh(moments.scatter).min() > moments.ridge / 2
    )
