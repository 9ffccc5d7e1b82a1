import itertools

import numpy as np
import pytest

from skbnswarm.metrics._graphs import cpdag, edge_precision_recall, structural_hamming_distance


def random_dag(rng, n_nodes=9):
    pairs = itertools.combinations([f"v{v}" for v in rng.permutation(n_nodes)], 2)
    density = rng.uniform(0.15, 0.7)
    return [pair for pair in pairs if rng.random() < density]


def test_cpdag_is_the_union_of_the_equivalent_graphs():
    def colliders(edges):
        pairs = itertools.permutations(edges, 2)
        return {(a, b, c) for (a, c), (b, d) in pairs if c == d and not {(a, b), (b, a)} & edges}

    rng = np.random.default_rng(0)
    for _ in range(40):
        edges, union = set(random_dag(rng, 5)), set()
        for order in itertools.permutations(f"v{v}" for v in range(5)):
            turned = {tuple(sorted(edge, key=order.index)) for edge in edges}
            union |= turned if colliders(turned) == colliders(edges) else set()
        assert sorted(cpdag(edges)) == sorted(union)


def test_distances_agree_with_bnlearn(run_r, tmp_path):
    rng = np.random.default_rng(0)
    graphs = [random_dag(rng) for _ in range(40)]
    models = [
        "".join(
            f"[v{v}|{':'.join(a for a, b in edges if b == f'v{v}')}]".replace("|]", "]")
            for v in range(9)
        )
        for edges in graphs
    ]
    (tmp_path / "models").write_text("\n".join([*models, ""]))
    code = (
        "g <- lapply(readLines(commandArgs(TRUE)[1]), model2network); "
        "for (i in 2:40) cat(shd(g[[i]], g[[i - 1]]), hamming(g[[i]], g[[i - 1]]), "
        "compare(cpdag(g[[i - 1]]), cpdag(g[[i]]))$tp, '')"
    )
    ours = []
    for true, learned in itertools.pairwise(graphs):
        ours += [structural_hamming_distance(learned, true, on=on) for on in ("cpdag", "skeleton")]
        ours.append(round(edge_precision_recall(learned, true, on="cpdag")[0] * len(learned)))
    assert ours == [int(word) for word in run_r(code, tmp_path / "models").split()]


def test_networks_and_edge_lists_mix(alarm):
    assert len(cpdag(alarm)) == 46 + 4
    learned = [list(edge) for edge in alarm.edges[:23]] * 2
    assert structural_hamming_distance(learned, alarm, on="dag") == 23
    assert edge_precision_recall(learned, alarm) == (1.0, 0.5)
    assert edge_precision_recall([], alarm) == (1.0, 0.0)
    assert edge_precision_recall([(b, a) for a, b in alarm.edges], alarm, on="dag") == (0.0, 0.0)


@pytest.mark.parametrize(
    ("graph", "on", "message"),
    [
        ([(0, 1), (1, 0)], "dag", "cycle"),
        (["ab"], "dag", "must be a pair"),
        ([], "pdag", "on must"),
    ],
)
def test_bad_input(graph, on, message):
    with pytest.raises(ValueError, match=message):
        structural_hamming_distance(graph, [], on=on)
