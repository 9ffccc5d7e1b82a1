"""What more features would add to a fitted regression's log-likelihood, without a new fit."""

from collections.abc import Iterable

import numpy as np

from .._jit import Array, kernel, vector_kernel
from .._nodes.additive import Additive

# A ridge of this share of each feature's variance, so that a repeated feature gets nothing.
_RIDGE = 1e-7
_LEAST_RIDGE = 1e-9
_NUMBERS_PER_BATCH = 2**17  # in the features that are tested at once


class ScoreTests:
    def __init__(self, node: Additive, inputs: Array, outcomes: Array, weights: Array) -> None:
        features = node.design.features(inputs)
        gradients, self._curvature = node.gradients(features, outcomes, weights)
        weighted = features * self._curvature
        products = weighted @ features.T
        ridge = np.diag(_RIDGE * products.diagonal() + _LEAST_RIDGE)
        self._whitener = np.linalg.inv(np.linalg.cholesky(products + ridge))
        self._present = self._whitener @ (features @ gradients.T)
        self._by_row = np.concatenate([weighted, gradients])
        # By sum: what slopes on the present features would gain, where it has none.
        self.unused = 0.5 * np.square(self._present).sum(axis=0)

    def gains(self, blocks: Iterable[Array]) -> Array:
        """Each block of features, of shape (n_features, n_rows), is tested apart from the others.

        The result has a row for each feature and a column for each sum. It holds what that feature
        and those before it in its block would gain in that sum.
        """
        found = []
        batch: list[Array] = []
        n_numbers = 0
        for block in blocks:
            if n_numbers > _NUMBERS_PER_BATCH:
                found.append(self._test(batch))
                batch = []
                n_numbers = 0
            batch.append(block)
            n_numbers += block.size
        return np.concatenate([*found, self._test(batch)])

    def _test(self, blocks: list[Array]) -> Array:
        features = np.concatenate(blocks)
        sizes = np.array([len(block) for block in blocks])
        products = features @ self._by_row.T
        shared = products[:, : len(self._whitener)] @ self._whitener.T
        gradients = products[:, len(self._whitener) :] - shared @ self._present
        triangle = np.empty((sizes.max(), sizes.max()))
        gains = np.empty(gradients.shape)
        _test_blocks(features, self._curvature, shared, gradients, sizes, triangle, gains)
        return gains


@kernel
def _test_blocks(
    features: Array,
    curvature: Array,
    shared: Array,
    gradients: Array,
    sizes: Array,
    triangle: Array,
    gains: Array,
) -> None:
    """Make each block's features orthonormal by Cholesky's method, and add up squared gradients.

    `shared` holds each feature's part in the regression's own features, which gains nothing.
    """
    start = 0
    for size in sizes:
        for row in range(size):
            feature = start + row
            for column in range(row + 1):
                product = _product(features[feature], features[start + column], curvature)
                ridge = _RIDGE * product + _LEAST_RIDGE
                for present in range(shared.shape[1]):
                    product -= shared[feature, present] * shared[start + column, present]
                for earlier in range(column):
                    product -= triangle[row, earlier] * triangle[column, earlier]
                if column < row:
                    triangle[row, column] = product / triangle[column, column]
                else:
                    triangle[row, row] = np.sqrt(max(product, 0.0) + ridge)
            for index in range(gains.shape[1]):
                gradient = gradients[feature, index]
                for earlier in range(row):
                    gradient -= triangle[row, earlier] * gradients[start + earlier, index]
                gradient /= triangle[row, row]
                gradients[feature, index] = gradient
                before = gains[feature - 1, index] if row else 0.0
                gains[feature, index] = before + 0.5 * gradient * gradient
        start += size


@vector_kernel
def _product(one: Array, other: Array, weights: Array) -> float:
    total = 0.0
    for row in range(len(weights)):
        total += one[row] * other[row] * weights[row]
    return total
