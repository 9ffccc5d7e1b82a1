"""How much of a learned graph would survive another sample."""

from collections import Counter
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.utils import check_random_state

from .._encoding.columns import Categories
from .._encoding.frames import as_table, node_names
from .._encoding.training import read_training
from .._estimators.base import NetworkEstimator
from .._estimators.classifier import Classifier
from .._estimators.constraints import find_edges
from .._estimators.continuous_nodes import find_continuous, with_continuous
from .._estimators.learner import Learner
from .._estimators.parameters import check_parameters
from .._estimators.training import encoding_settings_of
from .._jit import Array
from .._network.consensus import MAJORITY, orient, read_votes
from .._network.network import coded_of
from ..metrics import cpdag
from ..search import StructureLearner

Edge = tuple[str, str]


def bootstrap_edges(
    learner: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    n_resamples: int = 100,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Learn a network from each of many resamples of the rows, and count its edges.

    Parameters
    ----------
    learner : estimator
        A structure learner or a classifier of this package, or your own subclass of
        `search.StructureLearner`. It is cloned for each resample.
    X : DataFrame or array-like of shape (n_samples, n_features)
        The rows, as in ``fit``.
    y : array-like of shape (n_samples,), optional
        Their classes, as in ``fit``.
    sample_weight : array-like of shape (n_samples,), optional
        As in ``fit``. A resample has as many rows as they are worth.
    n_resamples : int, default=100
        How many resamples to draw, with replacement.
    random_state : int or RandomState, optional
        Fixes the resamples, and seeds each fit if the learner's own ``random_state`` is None.
    n_jobs : int, optional
        The number of threads, or of joblib's workers. It does not change the result.

    Returns
    -------
    DataFrame
        One row for each pair of nodes that was ever joined, the strongest first, indexed by
        ``parent`` and ``child`` in the commoner direction. ``strength`` is the share of networks
        that join the pair. ``direction``, from 0.5 to 1, is the share of those that point from
        parent to child. An edge whose direction data cannot tell counts half for each, unless
        that follows from the learner's required edges, forbidden edges and tiers, from a
        classifier's class being a parent, or from only the child being continuous.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbnswarm import IBPSOStructureLearner, bootstrap_edges
    >>> X = load_iris(as_frame=True).data
    >>> edges = bootstrap_edges(IBPSOStructureLearner(), X, n_resamples=10, random_state=0)
    >>> sorted(edges["strength"].idxmax())
    ['petal length (cm)', 'petal width (cm)']
    """
    if not isinstance(learner, NetworkEstimator):
        raise TypeError(f"learner must be an estimator of skbnswarm; got {learner!r:.80}.")
    if not isinstance(n_resamples, Integral) or n_resamples < 1:
        raise ValueError(f"n_resamples must be a whole number, 1 or more; got {n_resamples!r}.")
    check_parameters(learner)
    rows = _distinct_rows(learner, as_table(X), y, sample_weight)
    seeds = check_random_state(random_state).randint(2**31 - 1, size=n_resamples).tolist()
    template = clone(learner)  # A fitted learner would travel to the workers with its tables.
    results = Parallel(n_jobs, prefer="threads")(
        delayed(_votes)(template, *rows, seed) for seed in seeds
    )
    return _summary(sum(results, Counter()), n_resamples)


def consensus_edges(strengths: pd.DataFrame, threshold: float | str = "auto") -> list[Edge]:
    """Make one graph of the edges on which the resamples agree.

    An edge whose ``direction`` is above 0.75 keeps it. The others are directed so that they make
    no new collider where that can be avoided, and otherwise in their commoner direction. An edge
    that would close a cycle is turned round, or left out with a warning if no resample allows that.

    Parameters
    ----------
    strengths : DataFrame
        The result of `bootstrap_edges`.
    threshold : float or "auto", default="auto"
        Keep the edges that are stronger than this, and those of strength 1. ``"auto"`` is Scutari
        and Nagarajan's threshold, which keeps those that most resamples have.

    Returns
    -------
    list of (parent, child)
        A graph without cycles, the strongest edge first.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbnswarm import IBPSOStructureLearner, bootstrap_edges, consensus_edges
    >>> X = load_iris(as_frame=True).data[["petal length (cm)", "petal width (cm)"]]
    >>> learner = IBPSOStructureLearner(tiers=[["petal width (cm)"], ["petal length (cm)"]])
    >>> consensus_edges(bootstrap_edges(learner, X, n_resamples=10, random_state=0))
    [('petal width (cm)', 'petal length (cm)')]
    """
    cut = MAJORITY if isinstance(threshold, str) and threshold == "auto" else threshold
    if not (isinstance(cut, Real) and 0 <= float(cut) <= 1):
        raise ValueError(f"threshold must be 'auto' or a number from 0 to 1; got {threshold!r}.")
    votes = read_votes(strengths)
    return orient([vote for vote in votes if vote.strength > float(cut) or vote.strength == 1])


def _distinct_rows(
    learner: Any, table: Any, y: Any, sample_weight: Any
) -> tuple[pd.DataFrame, pd.Series | None, Array, list[int]]:
    """Rows, classes and weights, merged and in an order that depends only on what they hold.

    Categories are settled here, once: in a resample, an identifier would seem to repeat. So are
    the positions of the continuous columns, which come last.
    """
    settings = encoding_settings_of(learner, node_names(table))
    training = read_training(table, y, sample_weight, replace(settings, binning="quantile"))
    raws = list(training.raws)
    labels = None if training.classes is None else training.classes[training.table.codes[-1]]
    frame = pd.DataFrame({
        column.name: column.decode(codes) if isinstance(column, Categories) else raw
        for column, codes, raw in zip(training.columns, training.table.codes, [*raws, labels])
    })  # fmt: skip
    hashes = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    _, first, groups = np.unique(hashes, return_index=True, return_inverse=True)
    classes = None if labels is None else pd.Series(labels[first], name=training.names[-1])
    chosen = learner.continuous_features if isinstance(learner, Learner) else None
    continuous = find_continuous(chosen, training.columns, raws, settings)
    with_continuous(training, raws, continuous)  # It refuses the columns that a fit would.
    weights = np.bincount(groups, training.table.weights)
    return frame.iloc[first, : len(raws)], classes, weights, continuous


def _votes(
    learner: Any,
    X: pd.DataFrame,
    y: pd.Series | None,
    weights: Array,
    continuous: list[int],
    seed: int,
) -> Counter[Edge]:
    """One resample's vote for each edge, shared among its networks and the edge's directions."""
    rng, learner = np.random.default_rng(seed), clone(learner)
    drawn = rng.multinomial(max(round(weights.sum()), 1), weights / weights.sum())
    learner.weighting = "counts"  # A resample's repeats are no copies to be merged.
    settings = _settings(learner)
    if settings.get("random_state", 0) is None:
        learner.random_state = seed
    if is_classifier := isinstance(learner, Classifier):
        learner.class_prior = None  # It changes no edge, and a resample may lack a class.
    if continuous:  # A column may be constant in this resample, and is then left alone.
        learner.continuous_features = [n for n in continuous if X.iloc[drawn > 0, n].nunique() > 1]
    networks = learner.fit(X, y, sample_weight=drawn).networks_

    nodes = networks[0].nodes
    known = {name: settings.get(name) for name in ("forbidden_edges", "tiers")}
    required = find_edges(settings.get("required_edges"), "required_edges", nodes)
    if is_classifier:
        required += [(len(nodes) - 1, node) for node in range(len(nodes) - 1)]
    votes: Any = Counter()
    for network in networks:
        # An edge from a discrete node to a continuous one cannot turn round.
        numeric = {nodes[node] for node in coded_of(network).continuous}
        fixed = [(a, b) for a, b in network.edges if b in numeric and a not in numeric]
        arrows = cpdag(network, required_edges=[*required, *fixed], **known)
        either = set(arrows)
        for parent, child in arrows:
            votes[parent, child] += 0.5 if (child, parent) in either else 1.0
    return Counter({edge: total / len(networks) for edge, total in votes.items()})


def _settings(learner: Any) -> dict[str, Any]:
    """The parameters. A user's subclass has these four even if its ``__init__`` takes none."""
    if not isinstance(learner, StructureLearner):
        return learner.get_params(deep=False)
    return {
        "random_state": learner.random_state,
        "required_edges": learner.required_edges,
        "forbidden_edges": learner.forbidden_edges,
        "tiers": learner.tiers,
    }


def _summary(votes: Counter[Edge], n_resamples: int) -> pd.DataFrame:
    rows = [
        (parent, child, (ahead + back) / n_resamples, ahead / (ahead + back))
        for (parent, child), ahead in sorted(votes.items())
        if (ahead, child) > (back := votes[child, parent], parent)  # A tie goes by the alphabet.
    ]
    frame = pd.DataFrame(rows, columns=["parent", "child", "strength", "direction"])
    frame = frame.set_index(["parent", "child"]).astype(float).clip(upper=1.0)
    return frame.sort_values("strength", ascending=False, kind="stable")
