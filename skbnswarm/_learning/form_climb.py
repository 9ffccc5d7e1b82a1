"""A hill climb in which each family is scored in its best form, by BIC, on rows without gaps.

A fit costs a thousand times what counting a table does. So score tests estimate what each new
parent would gain, and Wald tests what each present one is worth. A family is fitted only when the
move to it looks the best one, or when no move looks good and the estimate could be hiding one.
"""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._counts.table import cells_of
from .._graph.families import toggle
from .._graph.rules import FREE
from .._jit import Array
from .._limits import MAX_SEARCH_CELLS
from .._nodes.additive import Additive
from .._nodes.conditional import shape_of
from .._nodes.design import Basis
from .._nodes.softmax import Softmax
from .._scoring.family_scores import Scorer, family_score, score_additions
from .._search.climb import ALL_MOVES, REVERSE, Climber, best_move, blank_climber
from .._search.problem import Problem
from .forms import TIE, FamilyRows, Forms
from .score_tests import ScoreTests
from .variables import DiscreteVariable

_DOUBT = 0.25  # the share of a change in log-likelihood by which a test may be wrong
_MOST_EXPLAINED = 0.99  # of a sum's variance
_MAX_NUMBERS = 2**24  # in the features that are kept

Parents = tuple[int, ...]


class _Fit(NamedTuple):
    score: float  # in the best form
    regression: Additive | None


class _Guess(NamedTuple):
    """About the regression on one parent more or fewer."""

    score: float
    highest: float
    n_rungs: int = 0  # of the new parent's ladder
    degree: int = 0


class FormClimb:
    """It changes the problem's start in place. The problem's fitness scores the tables."""

    def __init__(self, forms: Forms, problem: Problem[Scorer]) -> None:
        self.forms = forms
        self.problem = problem
        self.graph = problem.start
        self.cells = cells_of(forms.table)
        self.likely = blank_climber(problem.rules, problem.make_walk(), self.graph)
        self.hoped = blank_climber(problem.rules, self.likely.walk, self.graph)
        # An edge may cost a single parameter, so among many pairs some would win by luck.
        # As in the extended BIC, each parent also pays for having been chosen among them.
        self.parent_cost = forms.penalty * math.log(max(len(forms.columns) - 1, 1))
        self.fits: list[dict[Parents, _Fit]] = [{} for _ in self.graph]
        self.guesses: list[dict[int, _Guess]] = [{} for _ in self.graph]
        sizes = [sum(basis.size for basis in self._bases(node)) for node in range(len(self.graph))]
        n_kept = _MAX_NUMBERS // (max(*sizes, 1) * len(forms.table.weights))
        self.features_of = lru_cache(n_kept)(self._features_of)

    def climb(self) -> None:
        in_time = self.problem.progress.in_time
        for node in range(len(self.graph)):
            if in_time():
                self._settle(node)
        while in_time():
            changes = _changes(self.likely) or _changes(self.hoped)
            if not changes:
                return
            doubtful = [
                edge for edge in changes if self.likely.gains[edge] < self.hoped.gains[edge]
            ]
            if doubtful:
                self._verify(*doubtful[0])
                continue
            for child, parent in changes:
                toggle(self.graph[child], parent)
                self._settle(child)

    def _parents(self, child: int) -> Parents:
        family = self.graph[child]
        return tuple(family[1 : family[0] + 1].tolist())

    def _settle(self, child: int) -> None:
        """Give the node's regression the terms that it needs, and estimate each change to it."""
        forms = self.forms
        parents = self._parents(child)
        fits = self.fits[child]
        rows = forms.rows(child, parents)
        known = fits.get(parents, _Fit(-math.inf, None))
        found = forms.best_regression(child, list(parents), rows, False, known.regression)
        score = max(known.score, self._best_score(child, parents, found))
        fits[parents] = _Fit(score, found and found[0])

        others = np.flatnonzero(self.problem.rules.status[child] == FREE).tolist()
        extras = [other for other in others if other not in parents]
        extras = extras if len(parents) < self.problem.rules.max_parents else []
        removable = [parent for parent in parents if parent in others]
        tables = dict(zip(extras, self._tables_with(child, parents, extras)))
        tables |= {parent: self._table(child, _toggled(parents, parent)) for parent in removable}
        if found is None:
            guesses = dict.fromkeys(removable, _Guess(-math.inf, math.inf))
        else:
            guesses = self._additions(child, *found, extras) | self._removals(child, *found, rows)
        self.guesses[child] = guesses

        for climber in self.likely, self.hoped:
            climber.gains[child] = climber.best_gains[child] = -math.inf
        for other, table in tables.items():
            changed = _toggled(parents, other)
            likely = hoped = fits[changed].score if changed in fits else table
            if other in guesses and changed not in fits and not forms.is_saturated(child, changed):
                charge = self.parent_cost * len(changed) + TIE
                likely = max(table, guesses[other].score - charge)
                hoped = max(table, guesses[other].highest - charge)
            self._note(child, other, likely - score, hoped - score)

    def _verify(self, child: int, other: int) -> None:
        """Fit the node with this parent added or removed, from its present regression."""
        forms = self.forms
        parents = self._parents(child)
        present = self.fits[child][parents]
        changed = _toggled(parents, other)
        rows = forms.rows(child, changed)
        found = None
        if present.regression is None:
            found = forms.best_regression(child, list(changed), rows, False)
        else:
            start = self._start(present.regression, changed, other, self.guesses[child][other])
            if forms.is_possible(start, rows):
                regression = forms.fit(child, start, rows)
                found = regression, forms.score(child, regression, rows)
        score = self._best_score(child, changed, found)
        self.fits[child][changed] = _Fit(score, found and found[0])
        self._note(child, other, score - present.score, score - present.score)

    def _start(self, present: Additive, changed: Parents, other: int, guess: _Guess) -> Additive:
        shape = shape_of(self.forms.columns, changed)
        if other not in changed:
            smaller = present.without_parent(present.parents.index(other))
            return smaller.with_parents(list(changed), shape)
        rungs = self.forms.variables[other].ladder[: guess.n_rungs]
        terms = [((changed.index(other), basis),) for rung in rungs for basis in rung]
        larger = present.with_parents(list(changed), shape).with_terms(terms)
        return replace(larger, n_sloped=guess.degree) if isinstance(larger, Softmax) else larger

    def _note(self, child: int, other: int, likely: float, hoped: float) -> None:
        """Keep a change's gains. Rounding must not choose between two directions of an edge."""
        for climber, gain in (self.likely, likely), (self.hoped, hoped):
            climber.gains[child, other] = round(gain - TIE, 6) if math.isfinite(gain) else gain
            climber.best_gains[child] = max(climber.best_gains[child], gain)

    def _best_score(
        self, child: int, parents: Parents, found: tuple[Additive, float] | None
    ) -> float:
        score = max(self._table(child, parents), -1e4 * self.problem.fitness.formula.total)
        if found is None or self.forms.is_saturated(child, parents):
            return score
        return max(score, found[1] - self.parent_cost * len(parents) - TIE)

    def _table(self, child: int, parents: Parents) -> float:
        """The score of the family's table; -inf if it may have none."""
        forms = self.forms
        if not forms.is_saturated(child, parents) and not self._allows_table(child, parents):
            return -math.inf
        family = np.array([len(parents), *parents, 0], dtype=np.int32)
        score = family_score(self.problem.fitness, family, child)
        return score - self.parent_cost * len(parents)

    def _tables_with(self, child: int, parents: Parents, extras: list[int]) -> list[float]:
        """`_table` with each extra parent."""
        scores = np.full(len(extras), -math.inf)
        allowed = [self._allows_table(child, (*parents, extra)) for extra in extras]
        if any(allowed):
            family = np.array([len(parents), *parents, 0], dtype=np.int32)
            found = np.empty(sum(allowed))
            chosen = np.array(extras, dtype=np.int32)[allowed]
            score_additions(self.problem.fitness, family, child, chosen, found)
            scores[allowed] = found - self.parent_cost * (len(parents) + 1)
        return scores.tolist()

    def _allows_table(self, child: int, parents: Parents) -> bool:
        forms = self.forms
        return forms.families == "auto" and forms.table_size(child, parents) <= MAX_SEARCH_CELLS

    def _additions(
        self, child: int, regression: Additive, score: float, extras: list[int]
    ) -> dict[int, _Guess]:
        """By a score test of each extra parent's rungs, in each number of the node's sums."""
        if not extras:
            return {}
        forms = self.forms
        weights = forms.table.weights
        tests = ScoreTests(regression, self.cells[regression.parents], self.cells[child], weights)
        by_sum = tests.gains(map(self.features_of, extras))
        # A score test measures the share of variance explained, and so understates a strong effect.
        half = weights.sum() / 2
        by_sum = -half * np.log1p(-np.minimum(by_sum / half, _MOST_EXPLAINED))

        # One row for each rung of each extra, and one column for each degree.
        rungs = []
        n_before = 0
        for index, extra in enumerate(extras):
            variable = forms.variables[extra]
            size = n_coarse = 0
            for number, rung in enumerate(variable.ladder):
                size += sum(basis.size for basis in rung)
                n_coarse = n_coarse if number and isinstance(variable, DiscreteVariable) else size
                rungs.append((index, number + 1, n_before + size - 1, size, n_coarse))
            n_before += size
        owners, n_rungs, last_features, sizes, coarse_sizes = np.array(rungs).T
        all_degrees = forms.variables[child].degrees
        degrees = np.array([degree for degree in all_degrees if degree >= regression.degree])
        more_sums = np.array([tests.unused[regression.degree : degree].sum() for degree in degrees])
        gains = by_sum[last_features].cumsum(axis=1)[:, degrees - 1] + more_sums
        n_new = sizes[:, None] * degrees + (degrees - regression.degree) * (
            regression.design.size - 1
        )
        n_coarse_new = coarse_sizes[:, None] * all_degrees[0]
        scores = (
            score + gains - forms.cost * n_coarse_new - forms.fine_cost * (n_new - n_coarse_new)
        )

        best = scores.argmax(axis=1)
        options = zip(
            scores.max(axis=1).tolist(),
            (scores + _DOUBT * gains)[np.arange(len(best)), best].tolist(),
            n_rungs.tolist(),
            degrees[best].tolist(),
        )
        guesses: dict[int, _Guess] = {}
        for owner, option in sorted(zip(owners.tolist(), options)):  # Each extra's best comes last.
            guesses[extras[owner]] = _Guess(*option)
        return guesses

    def _removals(
        self, child: int, regression: Additive, score: float, rows: FamilyRows
    ) -> dict[int, _Guess]:
        """By a Wald test of each parent's coefficients."""
        if not regression.parents:
            return {}
        covariance = regression.with_errors(*rows).covariance
        coefficients = regression.coefficients[regression.free]
        half = rows.weights.sum() / 2
        likelihood = score + self.forms.charge(child, regression)
        guesses = {}
        for slot, parent in enumerate(regression.parents):
            tested = np.flatnonzero(regression.slopes_on(slot)[regression.free[1]])
            slopes = coefficients[tested]
            wald = slopes @ np.linalg.lstsq(covariance[tested][:, tested], slopes)[0] / 2
            loss = half * math.log1p(max(wald, 0) / half)
            smaller = likelihood - loss - self.forms.charge(child, regression.without_parent(slot))
            guesses[parent] = _Guess(smaller, smaller + _DOUBT * loss + TIE)
        return guesses

    def _bases(self, node: int) -> list[Basis]:
        return [basis for rung in self.forms.variables[node].ladder for basis in rung]

    def _features_of(self, node: int) -> Array:
        """Those of all its rungs, of shape (n_features, n_rows)."""
        return np.concatenate([basis.features(self.cells[node]) for basis in self._bases(node)])


def _changes(climber: Climber) -> list[tuple[int, int]]:
    """The best move, as each child that would gain or lose a parent, with that parent."""
    kind, parent, child = best_move(climber, ALL_MOVES)[1]
    if kind == REVERSE:
        return [(child, parent), (parent, child)]
    return [(child, parent)] if kind else []


def _toggled(parents: Parents, other: int) -> Parents:
    return tuple(sorted(set(parents) ^ {other}))
