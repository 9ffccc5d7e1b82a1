"""Cooper and Herskovits's K2: from an order of the nodes to a graph."""

import numpy as np

from .._graph.cycles import repair
from .._graph.families import toggle
from .._graph.rules import Rules, may_add
from .._jit import Array, kernel
from .._scoring.family_scores import Scorer, family_score, score_additions
from .._scoring.fitness import evaluate
from .problem import Problem

_ROWS_PER_CALL = 2**23  # counted before a kernel returns to Python


class Judge:
    """Scores orders by the graphs that K2 makes of them, and keeps the best graph."""

    def __init__(self, problem: Problem[Scorer]) -> None:
        self.problem = problem
        self.walk = problem.make_walk()
        self.best = problem.start
        self.best_score = evaluate(problem.fitness, problem.start, False)
        self._scratch = np.empty_like(self.walk.order), np.empty(len(problem.start))

    def score(self, order: Array) -> float:
        """The order's score. It is first mended, in place, to put required parents first."""
        problem = self.problem
        graph = self.problem.start.copy()
        done = 0
        self.walk.order[:] = order
        repair(graph, problem.rules, self.walk)
        order[:] = self.walk.order
        while done < len(order) and problem.progress.in_time():
            done = _grow(
                graph, self.walk.order, done, problem.rules, problem.fitness, *self._scratch
            )
        problem.progress.n_evaluations += 1
        score = evaluate(problem.fitness, graph, False)
        if score > self.best_score:
            self.best = graph
            self.best_score = score
        return score


def search(problem: Problem[Scorer], order: Array) -> Array:
    judge = Judge(problem)
    problem.progress.record(judge.best_score)
    problem.progress.record(judge.score(order))
    return judge.best


@kernel
def _grow(
    graph: Array,
    order: Array,
    done: int,
    rules: Rules,
    scorer: Scorer,
    extras: Array,
    scores: Array,
) -> int:
    """Give each next node the best earlier parent while one helps; return how many are done."""
    limit = scorer.work[0] + _ROWS_PER_CALL
    while done < len(order) and scorer.work[0] < limit:
        child = order[done]
        n_extras = 0
        family = graph[child]
        for parent in order[:done]:
            extras[n_extras] = parent
            n_extras += may_add(rules, family, parent, child)
        score_additions(scorer, family, child, extras[:n_extras], scores)
        best = family_score(scorer, family, child)
        chosen = -1
        for index in range(n_extras):
            if scores[index] > best:
                best = scores[index]
                chosen = index
        if chosen >= 0:
            toggle(family, extras[chosen])
        else:
            done += 1
    return done
