"""Linear Gaussian factors of a classifier: shared slopes and variance, an intercept per class.

The variables are standardised. Each class has one more row, at their mean, and each variable a
little more variance, so that a rare class or a duplicated column still gives finite estimates.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._jit import Array

MOST_PARENTS = 8
_F = np.float32


@dataclass(frozen=True, eq=False)
class ClassMoments:
    """All that the factors keep of the rows."""

    sums: Array  # classes by (the weight, then each variable's sum)
    products: Array  # variables by variables, over all classes

    @classmethod
    def of(cls, values: Array, labels: Array, n_classes: int, weights: Array) -> "ClassMoments":
        """For ``values`` that are variables by rows."""
        weighted = values * weights
        cells = labels + n_classes * np.arange(len(values))[:, None]
        sums = np.bincount(cells.ravel(), weighted.ravel(), len(values) * n_classes)
        sizes = np.bincount(labels, weights, n_classes)
        roots = values * np.sqrt(weights)
        return cls(np.column_stack([sizes, sums.reshape(-1, n_classes).T]), roots @ roots.T)

    def __add__(self, other: "ClassMoments") -> "ClassMoments":
        return ClassMoments(self.sums + other.sums, self.products + other.products)

    def __sub__(self, other: "ClassMoments") -> "ClassMoments":
        return ClassMoments(self.sums - other.sums, self.products - other.products)

    def of_variables(self, kept: Array) -> "ClassMoments":
        return ClassMoments(self.sums[:, np.append(0, kept + 1)], self.products[np.ix_(kept, kept)])

    @cached_property
    def sizes(self) -> Array:
        return self.sums[:, 0] + 1

    @cached_property
    def n_rows(self) -> float:
        return float(self.sums[:, 0].sum())

    @cached_property
    def means(self) -> Array:
        """Variables by classes. A last variable, always 0, fills the places of absent parents."""
        return np.pad(self.sums[:, 1:].T / self.sizes, ((0, 1), (0, 0)))

    @cached_property
    def scatter(self) -> Array:
        """The products about the classes' means, per row, with that last variable too."""
        about_means = np.pad(self.products, (0, 1)) - self.means * self.sizes @ self.means.T
        return about_means / (self.n_rows + 1) + self.ridge * np.eye(len(about_means))

    @property
    def ridge(self) -> float:
        return 1 / (self.n_rows + 1) + 1e-7


class Regressions:
    """``families`` has a row per factor: its variable, then its parents, filled up with -1."""

    def __init__(self, moments: ClassMoments, families: Array) -> None:
        self.moments = moments
        self.families = families
        scatter = moments.scatter[families[:, :, None], families[:, None, :]]
        absent = families[:, 1:, None] < 0
        inverses = np.linalg.inv(np.where(absent, np.eye(absent.shape[1]), scatter[:, 1:, 1:]))
        slopes = (inverses @ scatter[:, 1:, :1])[:, :, 0]
        # Times a family's distance from a class's mean, these give the residual.
        self.contrasts = np.column_stack([np.ones(len(families)), -slopes])
        self.variances = np.maximum((scatter[:, 0] * self.contrasts).sum(axis=1), moments.ridge)

    def precision(self, weights: Array) -> Array:
        """Of the Gaussian that is the factors' product, each to the power of its weight."""
        rows = self._contrast_matrix()
        return (rows.T * (weights / self.variances) @ rows)[:-1, :-1]

    def margins(self, values: Array, labels: Array) -> Array:
        """Each class's log-density less that of the row's own: (n_factors, n_classes, n_rows).

        ``values`` is (n_variables, n_rows).
        """
        contrasts = self._contrast_matrix()
        residuals = (contrasts[:, :-1].astype(_F) @ values.astype(_F))[:, None]
        intercepts = (contrasts @ self.moments.means).astype(_F)[:, :, None]
        true_intercepts = intercepts[:, labels, 0][:, None]
        margins = intercepts - true_intercepts
        margins *= residuals - (intercepts + true_intercepts) / 2
        margins /= self.variances.astype(_F)[:, None, None]
        return margins

    def _contrast_matrix(self) -> Array:
        """Times the variables, it gives each factor's residual: (n_factors, n_variables + 1)."""
        rows = np.zeros((len(self.families), len(self.moments.means)))
        np.put_along_axis(rows, self.families, self.contrasts, axis=1)
        return rows


def choose_families(moments: ClassMoments, order: Array) -> Array:
    """Each variable in the order takes earlier ones as parents, greedily, while BIC gains."""
    size = len(order)
    each = np.arange(len(order))
    scatter = moments.scatter[np.ix_(order, order)]
    ridge = moments.ridge
    families = np.full((size, MOST_PARENTS + 1), -1)
    families[:, 0] = order
    # Row i holds what is left of each covariance with i, and of each variance, given i's parents.
    covariances = scatter.copy()
    variances = np.tile(np.diag(scatter), (size, 1))
    free = np.tri(size, k=-1, dtype=bool)
    directions = np.zeros((size, MOST_PARENTS, size))
    least_share = -np.expm1(-np.log(moments.n_rows + 1) / (moments.n_rows + 1))
    for step in range(MOST_PARENTS):
        gains = free * covariances**2 / np.maximum(variances, ridge)
        best = gains.argmax(axis=1)
        takes = gains[each, best] > least_share * np.maximum(variances[each, each], ridge)
        if not takes.any():
            break
        families[takes, step + 1] = order[best[takes]]
        free[each, best] = False
        free &= takes[:, None]
        new = scatter[best] - (directions[each, :, best][:, None] @ directions)[:, 0]
        new *= (takes / np.sqrt(np.maximum(variances[each, best], ridge)))[:, None]
        directions[:, step] = new
        covariances -= new * new[each, each, None]
        variances -= new**2
    return families
