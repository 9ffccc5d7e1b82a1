"""Split each class's score into what each column adds."""

from collections.abc import Iterator

import numpy as np

from .._jit import Array
from .._terms.linear import share_equally
from .._terms.model import log_sum_exp
from .ensembles import MixtureModel
from .predictor import Model


def contributions(model: Model, codes: Array) -> Array:
    """Rows by classes by parts: one per column, then the prior and the normaliser.

    Each column's parts are centred on its mean over the classes, which changes no probability.
    """
    inferred = model.inferred_contributions(codes)
    if inferred is not None:
        return inferred
    if isinstance(model, MixtureModel):
        parts = _mix(model, codes)
    else:
        parts = np.divide(sum(_each(model, codes)), len(model.members))
    if model.gaussian is not None:
        linear = np.zeros_like(parts)
        for rows, nodes, added in model.gaussian_parts(codes):
            linear[np.ix_(np.array(nodes), np.arange(model.n_classes), rows)] = added
        share_equally(linear, model.is_known(codes), model.gaussian.coinciding)
        parts += linear
    if model.rounds is not None:
        parts += model.round_reasons(codes) + model.round_means(codes)
    parts = np.delete(parts, slice(len(model.inputs), -1), axis=0)  # Latent nodes add nothing.
    parts[:-1] -= parts[:-1].mean(axis=1, keepdims=True)
    normaliser = np.broadcast_to(-log_sum_exp(parts.sum(axis=0)), parts[:1].shape)
    return np.concatenate([parts, normaliser]).T


def edited_contributions(model: Model, codes: Array) -> Array:
    """As `contributions`, with one more part before the normaliser: all that the edits add."""
    parts = contributions(model, model.edited.masked(codes))
    logs = np.concatenate([scores.T for _, scores in model.log_proba(codes)])
    added = logs - parts.sum(axis=2)
    mean = added.mean(axis=1, keepdims=True)
    parts[..., -1] += mean
    return np.insert(parts, -1, added - mean, axis=2)


def _each(model: Model, codes: Array) -> Iterator[Array]:
    """One member's parts at a time: all of them at once might not fit in memory."""
    return (chain_parts(model, index, codes) for index in range(len(model.members)))


def chain_parts(model: Model, index: int, codes: Array) -> Array:
    """Nodes by classes by rows, by the chain rule: what a value adds to those before it.

    For a node whose parents are known, that is its own factor. The class's part is the prior.
    """
    member = model.members[index]
    target = model.target
    codes = model.views.recode(codes, index)
    nothing = np.array([column.n_states for column in member.columns], dtype=codes.dtype)[:, None]
    known = codes < nothing
    so_far = np.repeat(nothing, codes.shape[1], axis=1)
    parts = np.zeros((len(codes), model.n_classes, codes.shape[1]))
    parts[target] = model.joint(index, nothing).T
    for node in member.order():
        if node == target:
            continue
        others = member.family(node)[1:]
        direct = known[others].all(axis=0) & model.class_is_root
        if direct.any():
            cells = (slice(None), *codes[others][:, direct])
            parts[node][:, direct] = model.log_factor(index, node)[cells]
        rows = np.flatnonzero(known[node] & ~direct)
        if len(rows):
            before = so_far[:, rows]
            after = so_far[:, rows]
            after[node] = codes[node, rows]
            parts[node][:, rows] = (model.joint(index, after) - model.joint(index, before)).T
        so_far[node] = codes[node]
    return parts


def _mix(model: Model, codes: Array) -> Array:
    """The log of a mean is the members' logs weighted by their shares, plus the shares' entropy.

    A member's term of that entropy goes to its super-parent or, where that is unknown, to the known
    columns in equal parts.
    """
    totals = np.array([parts.sum(axis=0) for parts in _each(model, codes)])
    log_shares = totals - log_sum_exp(totals)
    mixed = np.zeros((len(codes), *totals.shape[1:]))
    n_states = np.array([[column.n_states] for column in model.views.columns[:-1]])
    known = (codes[:-1] < n_states) & (n_states > 1)
    for member, parts, log_share in zip(model.members, _each(model, codes), log_shares):
        ranks = [
            (len(above), c.n_states < 2) for above, c in zip(member.parents[:-1], member.columns)
        ]
        hub = ranks.index(min(ranks))
        takers = known & ~known[hub]
        takers[hub] = ~takers.any(axis=0)
        parts[:-1] -= (takers / takers.sum(axis=0))[:, None] * log_share
        mixed += np.exp(log_share) * parts
    return mixed
