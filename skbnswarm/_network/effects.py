"""The probability of an event, and the effect of an intervention."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._encoding.columns import Bins
from .._encoding.ranges import Range
from .._inference.choice import posterior_of
from .._inference.posterior import Findings, check_possible
from .._jit import Array
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Discrete, Numeric, table_rows
from .._nodes.table import ProbabilityTable
from .editing import intervened
from .filling import count_values
from .findings import read_evidence

_N_PEOPLE = 2000  # rows drawn from the network, to see where an effect lacks support
_FEW_ROWS = 5
_RARE = 1 / 20  # of a state's overall probability: where it is less likely, it hardly occurs
_FAR = 3.0  # normal scores, likewise for a number
_NOTABLE = 0.05  # share of the population that must lack support for it to be mentioned


def probability_of(network: CodedNetwork, event: Findings, given: Findings) -> tuple[float, float]:
    """With its sampling error, as in `Posterior`."""
    before = posterior_of(network, given, [])
    log_before = before.log_evidence()
    check_possible(log_before)
    both = _intersection(network, event, given)
    if both is None:
        return 0.0, 0.0
    after = posterior_of(network, both, [])
    share = math.exp(after.log_evidence() - log_before) * both.scale / given.scale
    return min(share, 1.0), max(before.error, after.error)


def _intersection(network: CodedNetwork, event: Findings, given: Findings) -> Findings | None:
    """Evidence that says both; None if they contradict each other."""
    codes = given.codes.copy()
    likelihoods = dict(given.likelihoods)
    ranges = dict(given.ranges)
    wanted = dict(event.likelihoods)
    for node in np.flatnonzero(event.codes < network.n_states).tolist():
        if node in network.continuous:
            name = network.columns[node].name
            raise ValueError(
                f"{name!r} is continuous, so only a pd.Interval of it has a probability."
            )
        if codes[node] == network.n_states[node] and node not in likelihoods:
            codes[node] = event.codes[node]
        else:
            wanted[node] = 1.0 * (np.arange(network.n_states[node]) == event.codes[node])
    for node, shares in wanted.items():
        likelihoods[node] = np.minimum(shares, likelihoods.get(node, 1))
    for node, (low, high) in event.ranges.items():
        if not np.isnan(given.values[node]):
            if not Range(low, high).holds(given.values[node]):
                return None
            continue
        old_low, old_high = ranges.get(node, (low, high))
        ranges[node] = max(low, old_low), min(high, old_high)
    if any(low >= high for low, high in ranges.values()) or not all(
        map(np.any, likelihoods.values())
    ):
        return None
    return Findings(codes, given.values, likelihoods, ranges)


def outcomes_under(
    network: CodedNetwork, treatment: int, outcome: int, values: Any, state: Any, given: Findings
) -> tuple[list[float], float]:
    """The outcome's mean or probability under each of two interventions, and the sampling error."""
    names = [network.columns[node].name for node in (treatment, outcome)]
    if (
        not isinstance(values, Sequence | np.ndarray | pd.Index)
        or isinstance(values, str)
        or len(values) != 2
    ):
        raise ValueError(
            f"values must be two values of {names[0]!r} to compare; got {values!r:.80}."
        )
    if treatment == outcome:
        raise ValueError(f"The treatment and the outcome must differ; both are {names[0]!r}.")
    for node, name in zip((treatment, outcome), names):
        if given.codes[node] < network.n_states[node] or node in (
            *given.likelihoods,
            *given.ranges,
        ):
            raise ValueError(
                f"The evidence cannot be about the treatment or the outcome; it names {name!r}."
            )
    event = None if state is None else read_evidence({outcome: state}, network)
    found = []
    error = 0.0
    for value in values:
        done = intervened(network, {treatment: value})
        if event is None:
            posterior = posterior_of(done, given, [outcome])
            last = (
                0 if outcome in network.continuous else count_values(network.columns[outcome]) - 1
            )
            answer = float(posterior.joint([outcome])[last]), posterior.error
        else:
            answer = probability_of(done, event, given)
        found.append(answer[0])
        error = max(error, answer[1])
    return found, error


def comparison(
    network: CodedNetwork, outcome: int, state: Any, first: float, second: float
) -> pd.Series:
    """The answer of `BayesianNetwork.effect`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.divide(second, first)
    found = {"first": first, "second": second, "difference": second - first, "ratio": ratio}
    column = network.columns[outcome]
    name = column.name
    if state is None and isinstance(column, Bins) and outcome not in network.continuous:
        # Under a number's own name, a probability would read as a mean.
        name = f"P({name} = {column.states[count_values(column) - 1]})"
    return pd.Series(found, name=name)


def doubts_about(
    network: CodedNetwork, treatment: int, outcome: int, values: Sequence[Any], given: Findings
) -> Iterator[str]:
    """Reasons not to take this effect at its face value."""
    name = network.columns[treatment].name
    above = network.ancestors([outcome])
    if treatment not in above:
        yield (
            f"The network has no directed path from {name!r} to {network.columns[outcome].name!r}, "
            "so the graph "
            "rules out an effect, and none was estimated. To estimate it, require that edge."
        )
        return
    settings = [
        intervened(network, {treatment: v}).conditionals[treatment].as_table() for v in values
    ]
    if np.array_equal(settings[0], settings[1]):
        yield f"Both values stand for the same state of {name!r}, so the effect is 0."
        return
    if network.counts is None:  # No rows are behind it, or it has been edited since.
        return
    people = posterior_of(network, given).sample(np.random.default_rng(0), _N_PEOPLE).astype(float)
    for value, setting in zip(values, settings):
        people[treatment] = setting[0] if treatment in network.continuous else setting.argmax()
        share = max(
            _share_without_overlap(network, treatment, people),
            *(
                _share_in_thin_rows(network, node, people)
                for node in above
                if treatment in network.parents[node]
            ),
        )
        if share > _NOTABLE:
            yield (
                f"For {share:.0%} of the population, the training rows hardly hold anyone like "
                f"them with {name}={value!r:.60}. There the effect rests on the model's form or "
                "its smoothing, and not on data."
            )


def _share_without_overlap(network: CodedNetwork, treatment: int, people: Array) -> float:
    """Of people whose causes of treatment all but rule out the value that they have been given."""
    conditional = network.conditionals[treatment]
    inputs = people[conditional.parents]
    if isinstance(conditional, Numeric):
        return float(np.mean(np.abs(conditional.noise_at(inputs, people[treatment, 0])) > _FAR))
    assert isinstance(conditional, Discrete) and network.counts is not None
    state = int(people[treatment, 0])
    counts = network.counts[treatment]
    if counts[..., state].sum() < _FEW_ROWS:
        return 1.0
    overall = counts[..., state].sum() / counts.sum()
    return float(np.mean(conditional.probabilities(inputs)[state] < _RARE * overall))


def _share_in_thin_rows(network: CodedNetwork, node: int, people: Array) -> float:
    """Of people who read a row of this node's table that few training rows filled."""
    conditional = network.conditionals[node]
    if not isinstance(conditional, ProbabilityTable) or network.counts is None:
        return 0.0
    totals = network.counts[node].sum(axis=-1).ravel()
    rows = table_rows(people[conditional.parents], conditional.table.shape)
    return float(np.mean(totals[rows] < _FEW_ROWS))
