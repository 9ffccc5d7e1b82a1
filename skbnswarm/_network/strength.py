"""How much each edge matters, and how much each node tells of another."""

import math

import numpy as np
from scipy.special import entr, rel_entr

from .._counts.moments import sum_products
from .._graph.separation import connected_nodes
from .._inference.posterior import Posterior
from .._inference.table_posterior import TablePosterior
from .._jit import Array
from .._learning.forms import FamilyRows
from .._nodes.additive import Additive
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import shape_of, table_rows
from .._nodes.least_squares import Scales, fit_likelihood, regress
from .._nodes.linear_gaussian import LinearGaussian
from .._nodes.table import ProbabilityTable

_N_DRAWS = 10_000
_N_POSTERIOR_DRAWS = 2**16
_LEAST_VARIANCE = 1e-12


def edge_strengths(network: CodedNetwork) -> Array:
    """For each edge, child by child, its ends' mutual information given the other parents.

    It comes from the training counts, or else from a fixed sample. A sample rather than inference,
    so that a network too dense to query can still be drawn.
    """
    are_tables = all(isinstance(node, ProbabilityTable) for node in network.conditionals)
    cells = np.empty(0) if are_tables and network.counts else _sample(network)
    strengths = []
    for node, conditional in enumerate(network.conditionals):
        if isinstance(conditional, Additive):
            strengths += _additive_losses(conditional, cells, node, network)
        elif isinstance(conditional, LinearGaussian):
            strengths += _regression_losses(conditional, cells, node)
        elif network.counts:
            strengths += _parent_information(network.counts[node])
        else:
            table = conditional.as_table()
            rows = table_rows(cells[conditional.parents], table.shape)
            visits = np.bincount(rows, minlength=table[..., 0].size)
            strengths += _parent_information(table * visits.reshape(*table.shape[:-1], 1))
    return np.array(strengths)


def information(posterior: Posterior, target: int) -> Array:
    """Each node's mutual information with the target, in nats; 0 for the target itself."""
    network = posterior.network
    posterior.joint([target])  # It refuses impossible evidence, even if no node is connected.
    result = np.zeros(len(network.columns))
    known = set(range(len(result))) - set(posterior.unknown)
    # Virtual evidence is a known child, and so can connect its node's parents.
    soft = [*posterior.findings.likelihoods, *posterior.findings.ranges]
    parents = [*network.parents, *([node] for node in soft)]
    known |= set(range(len(result), len(parents)))
    others = sorted(connected_nodes(parents, {target}, known) - {target})
    if isinstance(posterior, TablePosterior):
        joints = [posterior.joint([target, node]) for node in others]
    else:
        codes = _binned_sample(posterior)
        joints = [_shares(codes[[target, node]]) for node in others]
    for node, joint in zip(others, joints):
        result[node] = rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum()
    return result.clip(min=0)


def _shares(codes: Array) -> Array:
    shape = codes.max(axis=1) + 1
    return (
        np.bincount(table_rows(codes, shape), minlength=shape.prod()).reshape(shape)
        / codes.shape[1]
    )


def _binned_sample(posterior: Posterior) -> Array:
    """Codes from the posterior, with each continuous node cut at its deciles."""
    cells = posterior.sample(np.random.default_rng(0), _N_POSTERIOR_DRAWS)
    for node in posterior.network.continuous:
        cells[node] = np.searchsorted(np.quantile(cells[node], np.arange(1, 10) / 10), cells[node])
    return cells.astype(np.intp)


def _sample(network: CodedNetwork) -> Array:
    rng = np.random.RandomState(0)
    cells = np.empty((len(network.columns), _N_DRAWS))
    if network.has_additive_nodes:
        network.draw(rng, cells, network.order)
    else:
        network.skeleton.draw(rng, cells, network.skeleton.order)
        network.draw(rng, cells, network.regressions)
    return cells


def _additive_losses(
    regression: Additive, cells: Array, node: int, network: CodedNetwork
) -> list[float]:
    """By parent, what the regression loses without it, in nats per row."""
    family = [*regression.parents, node]
    rows = FamilyRows.of(cells[family], np.ones(_N_DRAWS), shape_of(network.columns, family))
    smaller = (regression.without_parent(slot) for slot in range(len(regression.parents)))
    whole, *without = (
        rows.weights @ start.refit(*rows).log_density(rows.inputs, rows.outcomes) / _N_DRAWS
        for start in (regression, *smaller)
    )
    return [max(whole - likelihood, 0.0) for likelihood in without]


def _parent_information(counts: Array) -> list[float]:
    """Per parent axis, its mutual information with the child given the other parents, in nats."""
    joint = counts / (counts.sum() or 1.0)
    with_all = _conditional_entropy(joint)
    return [
        max(0.0, _conditional_entropy(joint.sum(axis=axis)) - with_all)
        for axis in range(counts.ndim - 1)
    ]


def _regression_losses(regression: LinearGaussian, cells: Array, node: int) -> list[float]:
    """By parent, what the regression loses without it, in nats per row."""
    weights = np.ones(_N_DRAWS)
    values = cells[[*regression.regressors, node]]
    values = Scales.of(values, weights).standardised(values)
    shape = regression.table.shape[:-1]
    rows = table_rows(cells[regression.switches], shape)
    products = sum_products(values, rows, math.prod(shape), weights)
    products = products.reshape(*shape, *products.shape[1:])
    without = {}
    for axis, parent in enumerate(regression.switches):
        without[parent] = products.sum(axis=axis)
    for place, parent in enumerate(regression.regressors, 1):
        without[parent] = np.delete(np.delete(products, place, axis=-1), place, axis=-2)
    whole = _mean_likelihood(products)
    return [max(whole - _mean_likelihood(without[parent]), 0.0) for parent in regression.parents]


def _mean_likelihood(products: Array) -> float:
    products = products.reshape(-1, *products.shape[-2:])
    fits = regress(products, np.full(len(products), _LEAST_VARIANCE), products[:, 0, 0])
    return fit_likelihood(fits, products) / _N_DRAWS


def _conditional_entropy(joint: Array) -> float:
    return float(entr(joint).sum() - entr(joint.sum(axis=-1)).sum())
