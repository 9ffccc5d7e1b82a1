"""The score of a family in its best form, for the searches of `_search`."""

import math
from collections.abc import Callable

import numpy as np

from .._graph.rules import FREE, Rules
from .._limits import MAX_SEARCH_CELLS
from .._nodes.additive import Additive
from .._scoring.family_scores import NONE, Scorer, family_score, score_additions
from .._scoring.own_score import PythonScore
from .forms import HOPEFUL, TIE, FamilyRows, Forms, ScoreTests
from .variables import DiscreteVariable


class BestFormScore(PythonScore):
    """BIC, on rows without gaps.

    A fit costs a thousand times what counting a table does. So when a search asks about one more
    parent, a score test answers for those that could not improve the family, and only the others
    are fitted. A family keeps its first answer, so that the search sees one consistent score.
    """

    def __init__(
        self, forms: Forms, tables: Scorer, rules: Rules, stop: Callable[[], None]
    ) -> None:
        super().__init__(stop)
        self.forms = forms
        self.tables = tables
        self.rules = rules
        self._grid = tables.formula.grid * 2**12
        # A regression's edge may cost a single parameter, so among many pairs some would win by
        # luck. As in the extended BIC, each parent also pays for having been chosen among them.
        self._parent_cost = forms.penalty * math.log(max(len(forms.columns) - 1, 1))
        self._ruled_out = -1e4 * tables.formula.total
        self._regressions: dict[tuple[int, ...], tuple[Additive, float] | None] = {}
        self._latest: tuple[int, ...] = ()
        self._additions: dict[int, tuple[float, float, bool]] = {}

    def score(self, parents: list[int], child: int, extra: int) -> float:
        if extra == NONE:
            return self._best(parents, child, self._table_scores(parents, child)[0])
        if self._latest != (*parents, child):
            self._additions = self._screen(parents, child)
            self._latest = (*parents, child)
        table_score, estimate, is_hopeful = self._additions[extra]
        if is_hopeful:
            return self._best(sorted([*parents, extra]), child, table_score)
        return self._on_grid(max(table_score, estimate))

    def _best(self, parents: list[int], child: int, table_score: float) -> float:
        found = (
            None if self.forms.is_saturated(child, parents) else self._regression(parents, child)
        )
        if found is None and self.forms.is_saturated(child, parents):
            return self._on_grid(
                self.forms.table_score(child, parents, self.forms.rows(child, parents))
            )
        return self._on_grid(max(table_score, -math.inf if found is None else found[1] - TIE))

    def _regression(self, parents: list[int], child: int) -> tuple[Additive, float] | None:
        key = (*parents, child)
        if key not in self._regressions:
            rows = self.forms.rows(child, parents)
            found = self.forms.best_regression(child, parents, rows, False)
            if found is not None:
                found = found[0], found[1] - self._parent_cost * len(parents)
            self._regressions[key] = found
        return self._regressions[key]

    def _screen(self, parents: list[int], child: int) -> dict[int, tuple[float, float, bool]]:
        """By extra parent: its table's score, its regression's estimate, and whether to fit."""
        allowed = np.flatnonzero(self.rules.status[child] == FREE).tolist()
        extras = [extra for extra in allowed if extra not in parents]
        table_score, *table_scores = self._table_scores(parents, child, extras)
        found = self._regression(parents, child)
        if found is None:
            return {extra: (score, -math.inf, False) for extra, score in zip(extras, table_scores)}
        forms = self.forms
        regression, score = found
        tests = ScoreTests(
            regression, FamilyRows(forms.cells[parents], forms.cells[child], forms.table.weights)
        )
        degrees = np.array([d for d in forms.variables[child].degrees if d >= regression.degree])
        more_sums = np.array([tests.unused[regression.degree : d].sum() for d in degrees])
        more_slopes = (degrees - regression.degree) * (regression.design.size - 1)
        additions = {}
        for extra, extra_table in zip(extras, table_scores):
            rungs = [
                [basis.features(forms.cells[extra]) for basis in rung]
                for rung in forms.variables[extra].ladder
            ]
            sizes = np.cumsum([sum(map(len, rung)) for rung in rungs])
            gains = tests.gains(np.concatenate([part for rung in rungs for part in rung]))
            gains = gains[sizes - 1][:, degrees - 1] + more_sums
            is_binned = isinstance(forms.variables[extra], DiscreteVariable)
            n_coarse = (sizes[0] if is_binned else sizes[:, None]) * forms.variables[child].degrees[
                0
            ]
            n_fine = sizes[:, None] * degrees + more_slopes - n_coarse
            costs = forms.cost * n_coarse + forms.fine_cost * n_fine + self._parent_cost
            to_beat = max(score, table_score, extra_table)
            is_hopeful = bool(score + (gains / HOPEFUL - costs).max() > to_beat)
            additions[extra] = extra_table, score + (gains - costs).max() - TIE, is_hopeful
        return additions

    def _table_scores(
        self, parents: list[int], child: int, extras: list[int] | None = None
    ) -> list[float]:
        """Of the family, and then with each extra parent; -inf where no table may be built."""
        extras = extras or []
        scores = np.full(1 + len(extras), -math.inf)
        if (
            self.forms.families == "auto"
            and self.forms.table_size(child, parents) <= MAX_SEARCH_CELLS
        ):
            family = np.array([len(parents), *parents, 0], dtype=np.int32)
            scores[0] = family_score(self.tables, family, child)
            fits = [
                self.forms.table_size(child, [*parents, extra]) <= MAX_SEARCH_CELLS
                for extra in extras
            ]
            found = np.empty(sum(fits))
            score_additions(
                self.tables, family, child, np.array(extras, dtype=np.int32)[fits], found
            )
            scores[1:][fits] = found
        return scores.tolist()

    def _on_grid(self, score: float) -> float:
        """Searches need sums that are exact."""
        return round(score / self._grid) * self._grid if math.isfinite(score) else self._ruled_out
