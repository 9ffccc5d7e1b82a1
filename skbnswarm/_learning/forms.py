"""Choose each family's form by BIC: a table, or a regression with the terms that its rows need.

A regression starts with one plain term per parent. Score tests then say which curve or interaction
would gain most, and it is kept if the refitted model is better.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from .._counts.table import Table, cells_of
from .._encoding.columns import Column
from .._jit import Array
from .._limits import MAX_COEFFICIENTS, MAX_TABLE_CELLS, check_limit
from .._nodes.additive import Additive
from .._nodes.conditional import Conditional, shape_of, table_rows
from .._nodes.design import STATES, Basis, Design, Term, term_features, term_size
from .._nodes.linear_gaussian import LinearGaussian
from .._nodes.regression import NORMAL, Regression, Scale
from .._nodes.softmax import Softmax
from .score_tests import ScoreTests
from .variables import ContinuousVariable, DiscreteVariable, Variable, describe

# A score test understates a strong effect, so what gains this share of its cost is fitted.
HOPEFUL = 2 / 3
TIE = 1e-3  # nats by which a regression must beat a table
_FINE_PRECISION = 4.0  # AIC admits noisy coefficients, so a prior with an sd of 0.5 shrinks them.
_MAX_INTERACTION = 32  # features
_MIN_SPARE_ROWS = 3  # past a continuous node's coefficients
_STRENGTHS = 2.0 ** np.arange(-3, 9)  # in rows per state, of a regression under a table's cells


class FamilyRows(NamedTuple):
    inputs: Array  # (n_parents, n_rows)
    outcomes: Array
    weights: Array

    @classmethod
    def of(cls, cells: Array, weights: Array, shape: Sequence[int]) -> "FamilyRows":
        """From the parents' cells and then the node's: the known rows, with equal ones merged."""
        known = ~np.isnan(cells).any(axis=0)
        if not known.all():
            cells = cells[:, known]
            weights = weights[known]
        if 0 < math.prod(shape) <= 8 * len(weights):
            counts = np.bincount(table_rows(cells, shape), weights, math.prod(shape))
            return cls.of_counts(counts.reshape(shape))
        return cls(cells[:-1], cells[-1], weights)

    @classmethod
    def of_table(cls, table: Table, columns: Sequence[Column], family: list[int]) -> "FamilyRows":
        return cls.of(cells_of(table, family), table.weights, shape_of(columns, family))

    @classmethod
    def of_counts(cls, counts: Array) -> "FamilyRows":
        """From counts with the axes of a table."""
        cells = np.array(np.nonzero(counts))
        return cls(cells[:-1], cells[-1], counts[tuple(cells)])


@dataclass(frozen=True, eq=False)
class Forms:
    """Fits the families of one table of rows."""

    columns: Sequence[Column]
    table: Table
    families: str  # "auto" or "additive"
    penalty: float
    in_time: Callable[[], bool]  # Once time is up, no regression gains a term.

    @cached_property
    def variables(self) -> list[Variable]:
        return [
            describe(column, cells_of(self.table, [node])[0], self.table.weights)
            for node, column in enumerate(self.columns)
        ]

    @cached_property
    def cost(self) -> float:
        """Of a parameter, in nats."""
        return self.penalty * 0.5 * math.log(max(self.table.weights.sum(), 2))

    @cached_property
    def fine_cost(self) -> float:
        """Of a parameter that only tells bins apart more finely: one nat, as in AIC."""
        return min(self.cost, self.penalty)

    def rows(self, node: int, parents: Sequence[int]) -> FamilyRows:
        return FamilyRows.of_table(self.table, self.columns, [*parents, node])

    def table_size(self, node: int, parents: Sequence[int]) -> float:
        """The cells of the family's table; inf if it can have none."""
        *shape, n_states = shape_of(self.columns, [*parents, node])
        if n_states:
            return math.prod(shape) * n_states or math.inf
        return math.prod(filter(None, shape)) * (shape.count(0) + 2) ** 2

    def choose(self, node: int, parents: list[int]) -> tuple[Additive | None, bool]:
        """The family's best regression, if it has any; and whether to prefer it to a table."""
        if self.is_saturated(node, parents):
            return None, False
        rows = self.rows(node, parents)
        may_be_table = self.table_size(node, parents) <= MAX_TABLE_CELLS
        found = self.best_regression(node, parents, rows, self.families == "auto")
        if found is None:
            is_wanted = self.families == "additive" and not len(
                rows.weights
            )  # as under a latent node
            if may_be_table and not is_wanted:
                return None, False
            start = self.plain(node, parents)[0]
            what = f"The regression of {self.columns[node].name!r} would have {{}} coefficients"
            check_limit(
                start.n_parameters,
                MAX_COEFFICIENTS,
                what,
                "Give it fewer parents, or lower max_categories.",
            )
            return start, True
        if self.families == "additive" or not may_be_table:
            return found[0], True
        return found[0], found[1] > self.table_score(node, parents, rows) + TIE

    def is_saturated(self, node: int, parents: Sequence[int]) -> bool:
        """Whether a discrete node's table is all that a regression could be."""
        child = self.variables[node]
        if isinstance(child, ContinuousVariable):
            return False
        if not parents or not len(child.contrasts):
            return True
        first = self.variables[parents[0]]
        is_unordered = (
            isinstance(first, DiscreteVariable) and len(first.degrees) == len(child.degrees) == 1
        )
        return self.families == "auto" and len(parents) == 1 and is_unordered

    def table_score(self, node: int, parents: list[int], rows: FamilyRows) -> float:
        """The BIC of a table, or of a linear regression for each row of one."""
        *shape, n_states = shape_of(self.columns, [*parents, node])
        if not n_states:
            return self.score(node, LinearGaussian.blank(self.columns, parents).refit(*rows), rows)
        _, combination = np.unique(table_rows(rows.inputs, shape), return_inverse=True)
        counts = np.bincount(combination * n_states + rows.outcomes.astype(np.intp), rows.weights)
        totals = np.bincount(combination, rows.weights)
        likelihood = xlogy(counts, counts).sum() - xlogy(totals, totals).sum()
        return float(likelihood - self.cost * math.prod(shape) * (n_states - 1))

    def score(self, node: int, conditional: Conditional, rows: FamilyRows) -> float:
        likelihood = rows.weights @ conditional.log_density(rows.inputs, rows.outcomes)
        return float(likelihood - self.charge(node, conditional))

    def charge(self, node: int, conditional: Conditional) -> float:
        """BIC's penalty, but AIC's for the parameters that only tell bins apart more finely.

        Those claim no edge, curve or interaction, so all that matters is whether they predict.
        """
        if not isinstance(conditional, Additive):
            return self.cost * conditional.n_parameters
        design = conditional.design
        n_finer = sum(term_size(term) for term in design.terms if term[0][1] in self._finer_bases)
        n_coarse = (design.size - 1 - n_finer) * self.variables[node].degrees[0]
        n_fine = (design.size - 1) * conditional.degree - n_coarse
        return self.cost * (conditional.n_parameters - n_fine) + self.fine_cost * n_fine

    @cached_property
    def _finer_bases(self) -> set[Basis]:
        rungs = (rung for variable in self.variables for rung in variable.ladder[1:])
        return {basis for rung in rungs for basis in rung if basis.kind == STATES}

    def _is_fine(self, node: int, regression: Additive) -> Array:
        """A mask of the free coefficients that only tell bins apart more finely."""
        is_finer = [False]
        for term in regression.design.terms:
            is_finer += [term[0][1] in self._finer_bases] * term_size(term)
        mask = np.zeros(regression.coefficients.shape, bool)
        mask[: regression.degree] = is_finer
        mask[self.variables[node].degrees[0] : regression.degree, 1:] = True
        return mask

    def plain(self, node: int, parents: list[int]) -> list[Additive]:
        """Unfitted regressions with one plain term per parent: one for each scale of the node."""
        terms = [
            ((slot, basis),)
            for slot, parent in enumerate(parents)
            for basis in self.variables[parent].ladder[0]
        ]
        design = Design(tuple(terms))
        child = self.variables[node]
        shared = parents, shape_of(self.columns, parents), design
        if isinstance(child, DiscreteVariable):
            zeros = np.zeros((len(child.contrasts), design.size))
            return [Softmax(*shared, zeros, np.empty(0), child.contrasts, child.degrees[0], zeros)]
        zeros = np.zeros((1, design.size))
        spread = float(child.ladder[0][0].numbers[1])
        return [
            Regression(*shared, zeros, np.empty(0), scale, NORMAL, max(spread, least), least)
            for scale, least in child.scales.items()
        ]

    def best_regression(
        self,
        node: int,
        parents: list[int],
        rows: FamilyRows,
        interactions: bool,
        fitted: Additive | None = None,
    ) -> tuple[Additive, float] | None:
        """With its BIC; None if the rows are too few for any, or its coefficients too many.

        One that is already `fitted` to these rows stands in for the plain one on its scale.
        """
        starts = self.plain(node, parents)
        if not self.is_possible(starts[0], rows):
            return None
        fits = [
            fitted
            if fitted and _scale_of(fitted) == _scale_of(start)
            else self.fit(node, start, rows)
            for start in starts
        ]
        if not interactions:  # A search has no time to grow each scale's.
            fits = [max(fits, key=lambda fit: self.score(node, fit, rows))] if fits[1:] else fits
        grown = (self._grown(node, fit, rows, interactions) for fit in fits)
        return max(grown, key=lambda fit: fit[1])

    def is_possible(self, regression: Additive, rows: FamilyRows) -> bool:
        n_rows = rows.weights.sum()
        if isinstance(regression, Regression) and n_rows < regression.design.size + _MIN_SPARE_ROWS:
            return False
        return n_rows > 0 and regression.degree > 0 and regression.n_parameters <= MAX_COEFFICIENTS

    def _grown(
        self, node: int, best: Additive, rows: FamilyRows, interactions: bool
    ) -> tuple[Additive, float]:
        best_score = self.score(node, best, rows)
        while self.in_time():
            for larger in self._hopeful(node, best, rows, interactions):
                larger = self.fit(node, larger, rows)
                score = self.score(node, larger, rows)
                if score > best_score:
                    best = larger
                    best_score = score
                    break
            else:
                break
        return best, best_score

    def fit(self, node: int, regression: Additive, rows: FamilyRows) -> Additive:
        if isinstance(regression, Softmax):
            regression = replace(
                regression, shrinkage=_FINE_PRECISION * self._is_fine(node, regression)
            )
        regression = regression.refit(*rows)
        if not isinstance(regression, Regression):
            return regression
        for _ in range(2):  # The slopes that t noise gives may call for yet heavier tails.
            retailed = regression.with_best_noise(*rows, self.cost)
            if retailed.freedom == regression.freedom:
                break
            regression = retailed.refit(*rows)
        return regression

    def _hopeful(
        self, node: int, regression: Additive, rows: FamilyRows, interactions: bool
    ) -> list[Additive]:
        """Larger regressions that score tests favour, the most promising first."""
        child = self.variables[node]
        degree = regression.degree
        degrees = [d for d in child.degrees if d > degree and regression.design.terms]
        ladders = list(self._ladders(regression, interactions))
        if not degrees and not ladders:
            return []
        tests = ScoreTests(regression, *rows)
        options: list[tuple[float, Additive]] = []
        if isinstance(regression, Softmax):
            options += [
                (tests.unused[degree:d].sum(), replace(regression, n_sloped=d)) for d in degrees
            ]
        if ladders:
            by_feature = tests.gains(
                np.concatenate(
                    [term_features(term, rows.inputs) for rung in rungs for term in rung]
                )
                for rungs in ladders
            )
            gains = by_feature[:, :degree].sum(axis=1)
        for rungs in ladders:
            terms: list[Term] = []
            for rung in rungs:
                terms = terms + rung
                size = sum(map(term_size, terms))
                if gains[size - 1] > HOPEFUL * self.fine_cost * size * degree:
                    options.append((gains[size - 1], regression.with_terms(terms)))
            gains = gains[size:]
        ranked = []
        charge = self.charge(node, regression)
        for gain, larger in options:
            cost = self.charge(node, larger) - charge
            if gain > HOPEFUL * cost and self.is_possible(larger, rows):
                ranked.append((cost - gain, larger))
        return [larger for _, larger in sorted(ranked, key=lambda option: option[0])]

    def _ladders(self, regression: Additive, interactions: bool) -> Iterator[list[list[Term]]]:
        """Lists of rungs. A regression may gain the terms of the first few rungs of any one."""
        present = set(regression.design.terms)
        variables = [self.variables[parent] for parent in regression.parents]
        ladders: list[list[list[Term]]] = []
        for slot, variable in enumerate(variables):
            ladders.append([[((slot, basis),) for basis in rung] for rung in variable.ladder])
            if isinstance(variable, ContinuousVariable) and variable.beyond:
                ladders.append([[((slot, variable.beyond),)]])
        plain = [(slot, basis) for slot, v in enumerate(variables) for basis in v.ladder[0]]
        pairs = combinations(plain, 2) if interactions else ()
        ladders += [[[pair]] for pair in pairs if term_size(pair) <= _MAX_INTERACTION]
        for ladder in ladders:
            rungs = [rung for rung in ladder if rung and rung[0] not in present]
            if rungs:
                yield rungs


def _scale_of(regression: Additive) -> Scale | None:
    return regression.scale if isinstance(regression, Regression) else None


def leaning_table(counts: Array, regression: Softmax) -> Array:
    """A table whose rows are shrunk to a regression, as far as their marginal likelihood asks."""
    prior = np.maximum(regression.refit(*FamilyRows.of_counts(counts)).as_table(), 1e-300)
    totals = counts.sum(axis=-1, keepdims=True)
    seen = counts > 0

    def evidence(strength: float) -> float:
        cells = gammaln(counts[seen] + strength * prior[seen]) - gammaln(strength * prior[seen])
        return float(
            cells.sum() - (gammaln(totals[totals > 0] + strength) - gammaln(strength)).sum()
        )

    strength = max(_STRENGTHS * counts.shape[-1], key=evidence)
    return (counts + strength * prior) / (totals + strength)
