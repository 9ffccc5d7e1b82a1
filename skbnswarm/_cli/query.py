"""Ask a network for probabilities, given evidence or an intervention."""

import argparse
from collections.abc import Sequence
from typing import Any

import pandas as pd

from .._encoding.columns import unique_label
from .._encoding.ranges import ranges_of
from .._evaluation.render.text import aligned, visible
from .._evaluation.summary import Section
from .._network.network import BayesianNetwork
from . import console, models, options
from .outputs import TABLES

_LEVELS = ["node", "state"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    options.add_model_argument(parser)
    add("--target", metavar="NODE", help="the nodes to ask about (default: all)", **options.SEVERAL)
    add(
        "--evidence",
        metavar="NODE=VALUE",
        help="what is known: a value, or a range such as [60,80)",
        **options.SEVERAL,
    )
    add(
        "--soft",
        metavar="NODE=STATE:WEIGHT",
        help="how likely what you saw is under a state; give every state of the node",
        **options.SEVERAL,
    )
    add("--do", metavar="NODE=VALUE", help="what is set from outside", **options.SEVERAL)
    add("--joint", action="store_true", help="the targets' joint distribution, not each one's own")
    TABLES.add_option(parser, "-o", "--output")


def run(args: argparse.Namespace) -> None:
    """Write the files, and print the probabilities."""
    TABLES.check(args.output, [args.model])
    if args.joint and not args.target:
        raise ValueError("--joint needs the nodes, as in --target A B.")
    console.announce_compiling()
    model = models.open_model(args.model, args.model_encoding)
    network = getattr(model, "network_", model)
    evidence = read_values("--evidence", args.evidence, network)
    likelihoods = _likelihoods(args.soft, network.nodes)
    if args.do:
        network = network.do(read_values("--do", args.do, network, ranges=False))

    targets = list(dict.fromkeys(args.target))
    if args.joint:
        answer = network.query(targets, evidence, likelihoods=likelihoods)
    elif targets:
        each = {node: network.query(node, evidence, likelihoods=likelihoods) for node in targets}
        # As text, or one node's state True would be merged with another's 1.
        answer = pd.concat({n: p.rename(index=str) for n, p in each.items()}, names=_LEVELS)
    else:
        answer = network.marginals(evidence, likelihoods=likelihoods)
    table = answer.index.to_frame(index=False).map(str)
    nodes = targets or network.nodes
    moments = not all(map(network.states, nodes))  # A continuous node has a mean and sd instead.
    table[unique_label("value" if moments else "probability", table.columns)] = answer.to_numpy()
    rows = [[*labels, f"{value:.6g}"] for *labels, value in table.to_numpy().tolist()]
    section = Section(visible(_title(args, moments)), list(table.columns), rows)
    TABLES.write(table, args.output, aligned(section))


def _title(args: argparse.Namespace, moments: bool) -> str:
    given = [*(f"do({word})" for word in args.do), *args.evidence]
    given += ["soft evidence"] * bool(args.soft)
    what = "Posteriors" if moments else "Probabilities"
    return f"{what} given {', '.join(given)}" if given else what


def _node_and_value(flag: str, word: str, nodes: Sequence[str]) -> tuple[str, str]:
    """Both a name and a state may hold "=", so the longest name of a node says where to cut."""
    if "=" not in word:
        raise ValueError(f"{flag} takes a node, then = and a value; got {word!r}.")
    named = [node for node in nodes if word.startswith(f"{node}=")]
    if named:
        node = max(named, key=len)
        return node, word[len(node) + 1 :]
    node, _, value = word.partition("=")
    return node, value


def read_value(network: BayesianNetwork, node: str, text: str) -> Any:
    """The text; or an interval, if it is written like "[60,80)" and is no state's label."""
    found = ranges_of([text]) if text.startswith(("[", "(")) else []
    if not found or text in network.states(node):
        return text
    return pd.Interval(*found[0])


def read_values(
    flag: str, words: Sequence[str], network: BayesianNetwork, ranges: bool = True
) -> dict[str, Any]:
    """By node, from words like NODE=VALUE."""
    nodes = network.nodes
    values: dict[str, str] = {}
    for word in words:
        node, value = _node_and_value(flag, word, nodes)
        if values.setdefault(node, value) != value:
            raise ValueError(f"{flag} gives {node!r} two values, {values[node]!r} and {value!r}.")
    return {n: read_value(network, n, text) if ranges else text for n, text in values.items()}


def _likelihoods(words: Sequence[str], nodes: Sequence[str]) -> dict[str, Any]:
    weights: dict[str, dict[str, float]] = {}
    for word in words:
        try:
            pair, _, number = word.rpartition(":")
            node, state = _node_and_value("--soft", pair, nodes)
            weight = float(number)
        except ValueError:
            raise ValueError(
                f"--soft takes NODE=STATE:WEIGHT, as in xray=yes:0.8 xray=no:0.2; got {word!r}."
            ) from None
        if state in weights.setdefault(node, {}):
            raise ValueError(f"--soft gives the state {state!r} of {node!r} two weights.")
        weights[node][state] = weight
    return weights
