"""The greedy choice of a round's network, from which its swarms start."""

from .._graph.families import toggle
from .._graph.rules import Rules, may_add
from .._jit import Array, large_kernel
from .._scoring.residuals import ANCHOR, ResidualFitness, add_level, best_weight, take_table


@large_kernel
def grow_table(fitness: ResidualFitness, rules: Rules, node: int, candidates: Array) -> None:
    """Give a node that has no table yet its best parent, and so on while one more gains."""
    levels = fitness.levels
    family = fitness.anchor[node]
    add_level(levels, 0, node)
    gain = best_weight(fitness, 1, ANCHOR)[1]
    for depth in range(1, rules.max_parents + 1):
        best = -1
        for parent in candidates:
            if may_add(rules, family, parent, node):
                add_level(levels, depth, parent)
                new_gain = best_weight(fitness, depth + 1, ANCHOR)[1]
                if new_gain > gain:
                    gain = new_gain
                    best = parent
        if best < 0:
            break
        if levels.nodes[depth] != best:
            add_level(levels, depth, best)
        toggle(family, best)
        fitness.ranks[node, best] = depth - rules.max_parents - 1  # before any that a swarm adds
    fitness.total[0] += take_table(fitness, node, family[0] + 1, ANCHOR)
