"""Fit node weights and class offsets to the held-out scores. The problem is convex.

SciPy's L-BFGS-B would do, but it holds the GIL and wakes the BLAS threads at every step. That took
longer than the search itself, and kept an ensemble's members from running side by side.
"""

from typing import NamedTuple

import numpy as np

from .._jit import Array, kernel, large_kernel, vector_kernel
from .fastmath import exp
from .fitness import evaluate
from .rows import ANCHOR, TRIAL, RowFitness, log_loss, sum_margins

MAX_WEIGHT = 4.0
WEIGHT_PENALTY = 4.0  # on each weight's squared distance from their mean
OFFSET_PENALTY = 1.0  # on each offset's square
_SMALL_GAIN = 1e-4  # as a share of the loss
_F = np.float32


class _Scores(NamedTuple):
    """The part of a `RowFitness` that the loss needs."""

    prior: Array
    store: Array
    class_ends: Array
    row_weights: Array
    margins: Array
    scratch: Array


def reweighted(fitness: RowFitness, graph: Array, max_steps: int = 12) -> RowFitness:
    """A fitness with weights improved for this graph, by projected L-BFGS.

    It takes over the blocks of the given one, which must not be used again.
    """
    evaluate(fitness, graph, True)
    weights = fitness.node_weights.copy()
    ends = fitness.blocks.class_ends
    arrays = fitness.prior, fitness.store, ends, fitness.row_weights, fitness.margins[TRIAL]
    work = np.zeros((2 * max_steps + 5, len(weights)))
    factors = np.zeros((2, max_steps))
    _descend(_Scores(*arrays, fitness.scratch), weights, work, factors, fitness.margins[ANCHOR])
    return fitness._replace(node_weights=weights)


@large_kernel
def _descend(scores: _Scores, point: Array, work: Array, factors: Array, margins: Array) -> None:
    """``work`` holds each past step with its change of gradient, then five vectors of scratch."""
    n_nodes = len(point) - len(scores.class_ends) + 1
    n_pairs = 0
    gradient = work[-1]
    hessian_diagonal = work[-2]
    direction = work[-3]
    trial = work[-4]
    new_gradient = work[-5]
    loss = np.inf
    length = 0.0
    scale = 0.5
    for _ in range(factors.shape[1]):
        for j in range(len(point)):
            value = point[j] - length * direction[j]
            trial[j] = min(max(value, 0.0), MAX_WEIGHT) if j < n_nodes else value
        new_loss = _loss(scores, trial, new_gradient, hessian_diagonal)
        if not new_loss < loss:
            length /= 4
            continue
        step = work[2 * n_pairs]
        change = work[2 * n_pairs + 1]
        agreement = 0.0
        size = 0.0
        for j in range(len(point)):
            free = j >= n_nodes or trial[j] != (0.0 if new_gradient[j] > 0 else MAX_WEIGHT)
            step[j] = trial[j] - point[j]
            change[j] = free * (new_gradient[j] - gradient[j])
            point[j] = trial[j]
            gradient[j] = new_gradient[j]
            direction[j] = free * new_gradient[j]
            hessian_diagonal[j] = hessian_diagonal[j] if free else np.inf
            agreement += step[j] * change[j]
            size += change[j] * change[j] / hessian_diagonal[j]
        if length == 1 and loss - new_loss < _SMALL_GAIN * new_loss:
            break
        if agreement > 0:
            factors[0, n_pairs] = 1 / agreement
            scale = agreement / size
            n_pairs += 1
        loss = new_loss
        length = 1.0
        for pair in range(n_pairs - 1, -1, -1):
            factors[1, pair] = factors[0, pair] * _dot(work[2 * pair], direction)
            _add(direction, -factors[1, pair], work[2 * pair + 1])
        for j in range(len(point)):
            direction[j] *= scale / hessian_diagonal[j]
        for pair in range(n_pairs):
            back = factors[0, pair] * _dot(work[2 * pair + 1], direction)
            _add(direction, factors[1, pair] - back, work[2 * pair])
        for j in range(len(point)):
            direction[j] *= hessian_diagonal[j] < np.inf
    sum_margins(scores.prior, scores.store, point, scores.class_ends, margins)


@kernel
def _dot(one: Array, other: Array) -> float:
    total = 0.0
    for j in range(len(one)):
        total += one[j] * other[j]
    return total


@kernel
def _add(target: Array, factor: float, source: Array) -> None:
    for j in range(len(target)):
        target[j] += factor * source[j]


@vector_kernel
def _loss(scores: _Scores, point: Array, gradient: Array, hessian_diagonal: Array) -> float:
    """The penalised log-loss, its gradient, and a rough Hessian diagonal."""
    ends = scores.class_ends
    margins = scores.margins
    n_rows = len(scores.row_weights)
    n_classes = len(ends) - 1
    n_nodes = len(point) - n_classes
    sum_margins(scores.prior, scores.store, point, ends, margins)
    loss = log_loss(margins, scores.row_weights, scores.scratch, True)
    mean = 0.0
    for j in range(n_nodes):
        mean += point[j] / n_nodes
    for j in range(len(point)):
        penalty, gap = (
            (WEIGHT_PENALTY, point[j] - mean) if j < n_nodes else (OFFSET_PENALTY, point[j])
        )
        loss = loss + penalty * gap * gap
        gradient[j] = 2 * penalty * gap
        hessian_diagonal[j] = 2 * penalty
    # Each margin becomes the loss's slope along it: the row's weight times the class's probability.
    highest = scores.scratch[0]
    total = scores.scratch[1]
    for slot in range(n_classes - 1):
        for label in range(n_classes):
            start = ends[label]
            part = _F(0)
            probabilities = margins[slot * n_rows + start : slot * n_rows + ends[label + 1]]
            tops = highest[start:]
            sums = total[start:]
            weights = scores.row_weights[start:]
            for row in range(len(probabilities)):
                probabilities[row] = exp(probabilities[row] - tops[row]) * weights[row] / sums[row]
                part += probabilities[row]
            other = n_nodes + (label + 1 + slot) % n_classes
            gradient[other] += part
            gradient[n_nodes + label] -= part
            hessian_diagonal[other] += part / 2
            hessian_diagonal[n_nodes + label] += part / 2
    for node in range(n_nodes):
        slope = _F(0)
        curve = _F(0)
        block = scores.store[node]
        for index in range(len(margins)):
            slope += margins[index] * block[index]
            curve += margins[index] * block[index] * block[index]
        gradient[node] += slope
        hessian_diagonal[node] += curve / 2
    return loss
