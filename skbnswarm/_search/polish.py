"""Local search on one graph, by moves on its order and on its edges."""

from .._jit import Array
from .._scoring.family_scores import Scorer
from .._scoring.fitness import evaluate
from .climb import climb
from .problem import Problem
from .regrow import make_memo
from .reorder import Slider, make_slider, reorder

_PATIENCE = 3  # Each round crosses the plateaus in a new way, mostly through cached scores.


def slider_for(problem: Problem[Scorer]) -> Slider:
    return make_slider(problem.rules, make_memo(len(problem.start)), problem.make_walk())


def improve(slider: Slider, problem: Problem[Scorer], graph: Array) -> None:
    """One round of each kind of move, in place."""
    n_scored = reorder(slider, problem.fitness, graph, None, problem.progress)
    problem.progress.n_evaluations += n_scored
    climb(problem, graph)


def polish(problem: Problem[Scorer], graph: Array) -> None:
    """Rounds of `improve`, until several in a row gain nothing."""
    slider = slider_for(problem)
    best = evaluate(problem.fitness, graph, False)
    n_idle = 0
    while n_idle < _PATIENCE and problem.progress.in_time():
        improve(slider, problem, graph)
        score = evaluate(problem.fitness, graph, False)
        n_idle = 0 if score > best else n_idle + 1
        best = score
