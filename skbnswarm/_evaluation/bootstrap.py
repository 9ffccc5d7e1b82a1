"""How much of a learned graph, or of an answer, would survive another sample."""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import check_random_state

from .._encoding.columns import Bins
from .._encoding.matching import listing
from .._estimators.classifier import Classifier
from .._estimators.constraints import find_edges
from .._estimators.dynamic import DynamicLearner, slice_fitting_of
from .._estimators.learner import Learner
from .._estimators.network_estimator import NetworkEstimator
from .._estimators.training import find_node
from .._jit import Array
from .._network.consensus import MAJORITY, orient, read_votes
from .._network.findings import NoSuchStateError
from .._network.network import BayesianNetwork, coded_of
from ..metrics import cpdag
from .resampling import Resampler, check_n_resamples, for_each_seed, over_time

Edge = tuple[str, str]


def bootstrap_edges(
    learner: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    n_resamples: int = 100,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: bool | int = False,
) -> pd.DataFrame:
    """Learn a network from each of many resamples of the rows, and count its edges.

    Parameters
    ----------
    learner : estimator
        A structure learner or a classifier of this package, or your own subclass of
        `search.StructureLearner`. It is cloned for each resample. A `DynamicLearner`
        draws whole units, or the transitions of one series.
    X : DataFrame or array-like of shape (n_samples, n_features)
        The rows, as in ``fit``.
    y : array-like of shape (n_samples,), optional
        Their classes, as in ``fit``.
    groups : array-like of shape (n_samples,), optional
        A label that rows share if they are not independent. Whole groups are then drawn.
    sample_weight : array-like of shape (n_samples,), optional
        As in ``fit``. Counts stand for so many rows; any other weight stays with its row.
    n_resamples : int, default=100
        How many resamples to draw, with replacement.
    random_state : int or RandomState, optional
        Fixes the resamples, and seeds each fit if the learner's own ``random_state`` is None.
    n_jobs : int, optional
        The number of threads, or of joblib's workers. It does not change the result.
    verbose : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    DataFrame
        One row for each pair of nodes that was ever joined, the strongest first, indexed by
        ``parent`` and ``child`` in the commoner direction. ``strength`` is the share of networks
        that join the pair. ``direction``, from 0.5 to 1, is the share of those that point from
        parent to child. An edge whose direction data cannot tell counts half for each, unless
        that follows from the learner's required edges, forbidden edges and tiers, from a
        classifier's class being a parent, or, among tables, from only the child being continuous.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbnswarm import IBPSOStructureLearner, bootstrap_edges
    >>> X = load_iris(as_frame=True).data
    >>> edges = bootstrap_edges(IBPSOStructureLearner(), X, n_resamples=10, random_state=0)
    >>> sorted(edges["strength"].idxmax())
    ['petal length (cm)', 'petal width (cm)']
    """
    if not isinstance(learner, NetworkEstimator | DynamicLearner):
        raise TypeError(f"learner must be an estimator of skbnswarm; got {learner!r:.80}.")
    check_n_resamples(n_resamples)
    if isinstance(learner, DynamicLearner):
        fitting = slice_fitting_of(learner, X, y, sample_weight, groups)
        known = _knowledge(fitting.learner) | fitting.knowledge()
        job = partial(over_time, partial(_network_votes, known), fitting)
    else:
        resampler = Resampler.of(learner, X, y, sample_weight, groups)
        job = partial(resampler.read_one, _votes, clone(learner))  # Workers need no fitted tables.
    results = for_each_seed(job, n_resamples, random_state, n_jobs, verbose)
    return _summary(sum(results, Counter()), n_resamples)


def bootstrap_query(
    learner: Any,
    X: Any,
    question: Callable[[BayesianNetwork], Any],
    *,
    groups: Any = None,
    sample_weight: Any = None,
    n_resamples: int = 200,
    level: float = 0.95,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: bool | int = False,
) -> pd.DataFrame:
    """Put an interval around any answer of a network, by learning it from resamples of the rows.

    With a structure learner the interval covers doubt about the graph too. Bins stay where the
    fit to all the rows cut them.

    Parameters
    ----------
    learner : estimator
        A structure learner, a `ParameterLearner` or a `DynamicLearner`. It is
        cloned for each resample.
    X : DataFrame or array-like of shape (n_samples, n_features)
        The rows, as in ``fit``.
    question : function
        It takes a `BayesianNetwork`, and returns a number or a Series of numbers.
    groups, sample_weight : array-like of shape (n_samples,), optional
        As in `bootstrap_edges`.
    n_resamples : int, default=200
        How many resamples to draw, with replacement.
    level : float, default=0.95
        The share of the resamples' answers that the interval holds.
    random_state, n_jobs, verbose : optional
        As in `bootstrap_edges`.

    Returns
    -------
    DataFrame
        A row for each number: its ``estimate`` from all the rows, and the ``lower`` and ``upper``
        percentiles of the resamples.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skbnswarm import ParameterLearner, bootstrap_query
    >>> rng = np.random.default_rng(0)
    >>> treated = rng.random(1000) < 0.5
    >>> X = pd.DataFrame({"treated": treated, "well": rng.random(1000) < 0.4 + 0.2 * treated})
    >>> learner = ParameterLearner(edges=[("treated", "well")])
    >>> question = lambda net: net.effect("treated", "well", (False, True))
    >>> found = bootstrap_query(learner, X, question, n_resamples=50, random_state=0)
    >>> bool(found.loc["difference", "lower"] < 0.2 < found.loc["difference", "upper"])
    True
    """
    if not isinstance(learner, Learner | DynamicLearner):
        raise TypeError(
            f"learner must be a structure learner or a ParameterLearner; got {learner!r:.80}."
        )
    if not callable(question):
        raise TypeError(f"question must be a function of a network; got {question!r:.80}.")
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise ValueError(f"level must be a number between 0 and 1, such as 0.95; got {level!r}.")
    check_n_resamples(n_resamples)
    rng = check_random_state(random_state)
    whole = clone(learner)
    seed = rng.randint(2**31 - 1)
    searcher = whole.learner if isinstance(whole, DynamicLearner) else whole
    if getattr(searcher, "random_state", 0) is None:
        searcher.random_state = seed
    network = whole.fit(X, sample_weight=sample_weight, groups=groups).network_
    estimate = _as_series(question(network))

    read = partial(_answer, question, estimate.index)
    if isinstance(learner, DynamicLearner):
        job = partial(over_time, read, slice_fitting_of(learner, X, None, sample_weight, groups))
    else:
        resampler = Resampler.of(learner, X, None, sample_weight, groups)
        settled = _with_settled_columns(learner, network)
        job = partial(resampler.read_one, partial(_of_network, read), settled)
    answers = pd.DataFrame(for_each_seed(job, n_resamples, rng, n_jobs, verbose))
    lacking = estimate.index[answers.isna().any().to_numpy() & estimate.notna().to_numpy()]
    if len(lacking):
        warnings.warn(
            f"Some resamples gave no number for {listing(lacking.tolist())}, so those intervals "
            "rest on the others.",
            stacklevel=2,
        )
    # Weibull's positions give an interval its level even from few resamples.
    levels = [(1 - level) / 2, (1 + level) / 2]
    ends = [
        np.quantile(a.dropna(), levels, method="weibull") if a.count() else [np.nan] * 2
        for _, a in answers.items()
    ]
    lower, upper = np.reshape(ends, (-1, 2)).T
    return pd.DataFrame(
        {"estimate": estimate.to_numpy(), "lower": lower, "upper": upper}, estimate.index
    )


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


def _with_settled_columns(learner: Any, network: BayesianNetwork) -> Any:
    """A copy that cuts numbers where this network does, so that its states keep their labels."""
    settled = clone(learner)
    if isinstance(getattr(learner, "edges", None), BayesianNetwork):
        return settled
    cuts = {
        column.name: column.cuts.tolist()
        for column in coded_of(network).columns
        if isinstance(column, Bins)
        and len(column.cuts)
        and not column.exact
        and column.unit in ("integer", "number")
    }
    given = learner.binning if isinstance(learner.binning, Mapping) else {}
    names = network.nodes
    settled.binning = {names[find_node(k, names, "binning")]: v for k, v in given.items()} | cuts
    return settled


def _as_series(answer: Any) -> pd.Series:
    if isinstance(answer, Real):
        return pd.Series({"value": float(answer)})
    if (
        not isinstance(answer, pd.Series)
        or not pd.api.types.is_numeric_dtype(answer)
        or not answer.index.is_unique
    ):
        raise TypeError(
            "question must return a number, or a Series of numbers with distinct labels; got "
            f"{answer!r:.80}."
        )
    return answer.astype(float)


def _answer(
    question: Callable[[BayesianNetwork], Any], labels: pd.Index, network: BayesianNetwork
) -> Array:
    try:
        return _as_series(question(network)).reindex(labels).to_numpy()
    except NoSuchStateError:  # This resample has no row with a rare number that is asked about.
        return np.full(len(labels), np.nan)


def _of_network(read: Callable[[BayesianNetwork], Array], learner: Any) -> Array:
    return read(learner.network_)


def _votes(learner: Any) -> Counter[Edge]:
    """A fitted learner's vote for each edge, shared among its networks and the directions."""
    settings = _knowledge(learner)
    networks = learner.networks_
    votes: Any = Counter()
    for network in networks:
        votes.update(_network_votes(settings, network, isinstance(learner, Classifier)))
    return Counter({edge: total / len(networks) for edge, total in votes.items()})


def _network_votes(
    settings: dict[str, Any], network: BayesianNetwork, class_is_parent: bool = False
) -> Counter[Edge]:
    """A vote for each edge, which is halved if data cannot tell its direction."""
    nodes = network.nodes
    known = {name: settings.get(name) for name in ("forbidden_edges", "tiers")}
    required = find_edges(settings.get("required_edges"), "required_edges", nodes)
    if class_is_parent:
        required += [(len(nodes) - 1, node) for node in range(len(nodes) - 1)]
    # Among tables, an edge from a discrete node to a continuous one cannot turn round.
    numeric = {nodes[node] for node in coded_of(network).continuous}
    fixed = [(a, b) for a, b in network.edges if b in numeric and a not in numeric]
    fixed = fixed if settings.get("families", "table") == "table" else []
    arrows = cpdag(network, required_edges=[*required, *fixed], **known)
    either = set(arrows)
    votes: Any = {edge: 0.5 if edge[::-1] in either else 1.0 for edge in arrows}
    return Counter(votes)


def _knowledge(learner: Any) -> dict[str, Any]:
    """The settings that fix an edge's direction, of those that this learner has."""
    names = ("required_edges", "forbidden_edges", "tiers", "families")
    return {name: getattr(learner, name) for name in names if hasattr(learner, name)}


def _summary(votes: Counter[Edge], n_resamples: int) -> pd.DataFrame:
    rows = []
    for (parent, child), ahead in sorted(votes.items()):
        back = votes[child, parent]
        if (ahead, child) > (back, parent):  # A tie goes by the alphabet.
            rows.append((parent, child, (ahead + back) / n_resamples, ahead / (ahead + back)))
    frame = pd.DataFrame(rows, columns=["parent", "child", "strength", "direction"])
    frame = frame.set_index(["parent", "child"]).astype(float).clip(upper=1.0)
    return frame.sort_values("strength", ascending=False, kind="stable")
