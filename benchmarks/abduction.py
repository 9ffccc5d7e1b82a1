"""most_probable(search="osi"): against the exact optimum, and against other searches at equal time.

Each query observes a fifth of the nodes of a sampled row. Times are the processor's. The rivals are
compiled as the swarms are, and share their starts and their way of scoring a change.
"""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from common import parser, show, target
from skbnswarm import BayesianNetwork, read_network
from skbnswarm._encoding.columns import Categories
from skbnswarm._inference.abduction import Abduction
from skbnswarm._inference.elimination import TooLargeError
from skbnswarm._jit import kernel
from skbnswarm._network.findings import read_evidence
from skbnswarm._network.network import coded_of
from skbnswarm._random import uniform
from skbnswarm._search.assignments import (
    STATE,
    begin_trial,
    flip,
    keep_if_good,
    set_state,
    try_bits,
)
from skbnswarm._search.working import CURRENT
from structure import NETWORKS

TIE = 1e-5  # nats
# Nodes, parents of each, states, and the chance that a cell is 0 unless it leads its row.
DENSE = {
    "100 nodes, 4 states": (100, 4, 4, 0.0),
    "150 nodes, 2 states": (150, 7, 2, 0.0),
    "100 nodes, with zeros": (100, 5, 3, 0.4),
}


@kernel
def descend(
    network: Any, fitness: Any, soft: Any, entries: Any, bits: Any, temperatures: Any, n_runs: int
) -> None:
    """From each new start, anneal the soft fitness with a sweep at each temperature; then climb."""
    random = network.walk.random
    for _ in range(n_runs):
        for entry in range(len(entries)):
            bits[entry] = uniform(random) < 0.3
        try_bits(network, fitness, entries, bits)
        for node in range(len(network.graph)):
            network.graph[node, STATE] = network.trial[node, STATE]
        begin_trial(network, fitness)
        for temperature in temperatures:
            for entry in range(len(entries)):
                node = entries[entry, 1]
                old = network.graph[node, STATE]
                if entries[entry, 0] != old:
                    gain = set_state(network, soft, node, entries[entry, 0])
                    if gain >= 0 or uniform(random) < math.exp(gain / temperature):
                        network.graph[node, STATE] = entries[entry, 0]
                    else:
                        set_state(network, soft, node, old)
        network.values[CURRENT] = 0.0
        for cell in network.cells:
            network.values[CURRENT] += fitness.logs[cell]
        keep_if_good(network, network.values[CURRENT])
        before = -np.inf
        while network.values[CURRENT] > before:
            before = network.values[CURRENT]
            for entry in range(len(entries)):
                flip(network, fitness, entries[entry, 0], entries[entry, 1], False)


class OneSwarm(Abduction):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.settings = self.settings._replace(n_particles=30)
        self.iterations = replace(self.iterations, n_iter_no_change=10)
        self.division = np.column_stack(np.broadcast_arrays(0, np.arange(len(self.entries))))


class Annealing(Abduction):
    temperatures = np.geomspace(0.9, 0.35, 100)  # about the best that we tried, on other queries
    zero_cost = 8.0  # nats; at its full cost, a zero is a wall that no move crosses
    n_runs = 1  # in one call

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        logs = self.fitness.logs
        self.soft = self.fitness._replace(
            logs=np.where(logs < self.fitness.least, -self.zero_cost, logs)
        )

    def run(self) -> Any:
        bits = np.empty(len(self.entries), dtype=bool)
        descend(
            self.network,
            self.fitness,
            self.soft,
            self.entries,
            bits,
            self.temperatures,
            self.n_runs,
        )
        return self.network.graph[:, STATE].copy()


class Greedy(Annealing):
    temperatures = np.empty(0)


class ManyGreedy(Greedy):
    n_runs = 100  # With nothing to do between climbs, it need not return to Python.


# Each search, and whether its runs are relinked.
SEARCHES: dict[str, tuple[type[Abduction], bool]] = {
    "OSI, relinked": (Abduction, True),
    "OSI": (Abduction, False),
    "one swarm": (OneSwarm, False),
    "one swarm, relinked": (OneSwarm, True),
    "greedy restarts": (ManyGreedy, False),
    "greedy restarts, relinked": (Greedy, True),
    "annealing": (Annealing, False),
    "annealing, relinked": (Annealing, True),
}


def queries(net: BayesianNetwork, count: int) -> Iterator[pd.Series]:
    rng = np.random.default_rng(0)
    for _, row in net.sample(count, random_state=0).iterrows():
        yield row.sample(round(len(row) / 5), random_state=rng)


def solve(net: BayesianNetwork, evidence: Any, search: str, seed: int) -> tuple[float, float]:
    """The best log-probability, and the seconds that it took."""
    started = time.process_time()
    best = net.most_probable(evidence, 1, search, random_state=seed)
    return best["log_probability"][0], time.process_time() - started


def race(label: str, net: BayesianNetwork, evidence: Any, seconds: float, seed: int) -> float:
    """The best log-probability that it sees. It may finish the run that it is in."""
    deadline = time.process_time() + seconds
    kind, is_relinked = SEARCHES[label]
    coded = coded_of(net)
    codes = read_evidence(evidence, coded).codes
    search = kind(coded.factors, codes, 1, np.random.default_rng(seed))
    while time.process_time() < deadline:
        states = search.run()
        if is_relinked:
            search.relink(states)
    best = search.network.kept_scores[0]
    return best if best > search.fitness.least else -np.inf


def against_the_optimum(data: Path, count: int) -> None:
    rows = {}
    for name in NETWORKS:
        net = read_network(data / "networks" / f"{name}.bif")
        for seed, evidence in enumerate(queries(net, count)):
            optimum, exact_seconds = solve(net, evidence, "exact", seed)
            found, seconds = solve(net, evidence, "osi", seed)
            rows[name, seed] = {
                "optimum found": float(optimum - found < TIE),
                "mean loss, nats": optimum - found,
                "OSI, seconds": seconds,
                "exact, seconds": exact_seconds,
            }
    results = pd.DataFrame(rows).T
    show(f"{count} queries of each reference network", results.groupby(level=0, sort=False).mean())
    share = results["optimum found"].mean()
    target("share of queries in which OSI finds the optimum >= 0.95", share, share >= 0.95)


def dense_network(n_nodes: int, n_parents: int, n_states: int, zeros: float) -> BayesianNetwork:
    rng = np.random.default_rng(0)
    columns = [Categories(f"x{node}", tuple(range(n_states))) for node in range(n_nodes)]
    parents = [rng.permutation(node)[:n_parents].tolist() for node in range(n_nodes)]
    tables = []
    for above in parents:
        table = rng.dirichlet(np.ones(n_states), [n_states] * len(above))
        is_largest = table == table.max(axis=-1, keepdims=True)
        table *= is_largest | (rng.random(table.shape) >= zeros)
        tables.append(table / table.sum(axis=-1, keepdims=True))
    return BayesianNetwork(columns, parents, tables)


def at_equal_time(count: int, seconds: float) -> None:
    rows = {}
    for name, shape in DENSE.items():
        net = dense_network(*shape)
        for seed, evidence in enumerate(queries(net, count)):
            with suppress(TooLargeError):
                net.most_probable(evidence)
                raise SystemExit(f"The network of {name} is not past the exact limit.")
            rows[name, seed] = {
                label: race(label, net, evidence, seconds, seed) for label in SEARCHES
            }
    logs = pd.DataFrame(rows)
    losses = logs.max() - logs
    table = losses.T.groupby(level=0, sort=False).mean().T
    table[f"best, of {len(rows)}"] = (losses < TIE).sum(axis=1)
    show("Nats below the best that any search found, on dense networks", table, digits=2)


def compile_kernels() -> None:
    """That is no part of a search's time."""
    net = dense_network(10, 2, 2, 0.0)
    for search in ("exact", "osi"):
        solve(net, {}, search, 0)
    for label in SEARCHES:
        race(label, net, {}, 0.05, 0)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--queries", type=int, default=15, help="of each reference network")
    options.add_argument("--dense-queries", type=int, default=8, help="of each dense network")
    options.add_argument("--seconds", type=float, default=0.5, help="for each search of those")
    args = options.parse_args()
    compile_kernels()
    if args.queries:
        against_the_optimum(args.data, args.queries)
    if args.dense_queries:
        at_equal_time(args.dense_queries, args.seconds)
