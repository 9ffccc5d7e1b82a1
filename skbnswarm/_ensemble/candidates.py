"""The variables among which a classifier's Gaussian factors are chosen."""

from collections.abc import Container, Mapping, Sequence

import numpy as np

from .._counts.table import Table, dense_counts
from .._encoding.binning import TAIL, fewest_rows
from .._encoding.columns import Column
from .._encoding.grids import Grid
from .._terms.linear import Variable
from .._terms.readings import ReadingLimits, is_monotone, standardised_readings

MOST_VARIABLES = 256
_MOST_INDICATORS = 16  # in one column
_FEWEST_ROWS = 10  # for a state to get an indicator
_FEWEST_EXPECTED = 2  # of them in the second commonest class. Slopes on fewer would be wild.


def candidate_variables(
    table: Table,
    choosing: Table,
    columns: Sequence[Column],
    grids: Mapping[int, Grid],
    monotone: Container[int],
) -> list[tuple[str, Variable]]:
    """With their kinds. Among too many, those that differ most by class in ``choosing``."""
    target = len(columns) - 1
    class_counts = dense_counts(table, [target])
    fewest = max(_FEWEST_ROWS, _FEWEST_EXPECTED * class_counts.sum() / np.sort(class_counts)[-2])
    tail_rows = max(TAIL * class_counts.sum(), fewest_rows(class_counts.sum()) / 2)
    limits = ReadingLimits(fewest, _MOST_INDICATORS, tail_rows)
    found = []
    between_classes = []
    for node in range(target):
        counts = dense_counts(choosing, [target, node])
        tally = dense_counts(table, [node])
        sizes = counts.sum(axis=1) + 1
        grid = None if node in monotone else grids.get(node)
        for kind, values in standardised_readings(columns[node], tally, grid, limits):
            if node not in monotone or is_monotone(values, columns[node]):
                found.append((kind, Variable(node, values)))
                between_classes.append((counts @ values / sizes) ** 2 @ sizes)
    best = np.argsort(between_classes, kind="stable")[-MOST_VARIABLES:]
    return [found[index] for index in np.sort(best)]
