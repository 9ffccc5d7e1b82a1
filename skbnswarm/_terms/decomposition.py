"""A term model's scores as a base, a curve per column, a surface per pair and a remainder."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from .._jit import Array
from .anova import Anova
from .linear import Coinciding
from .model import TermModel
from .term import Term, common_axes, sum_terms
from .unknowns import averaging_unknowns

Columns = tuple[int, ...]


class Decomposition:
    """Averages draw each column independently, by ``shares``: one (n_states,) array per column.

    Variances are summed over the model's outputs. The curves of ``coinciding`` columns, on these
    same states, are read as their shared ones.
    """

    def __init__(
        self, model: TermModel, shares: Sequence[Array], coinciding: Sequence[Coinciding] = ()
    ) -> None:
        self.model = model
        self.shares = shares
        self.coinciding = coinciding
        self._anovas = [Anova(term, shares) for term in model.terms]

    @cached_property
    def base(self) -> Array:
        """The mean score, (n_outputs,)."""
        mean = sum((anova.mean() for anova in self._anovas), self.model.intercept)
        return mean - sum(self.model.curve_means.values())

    @cached_property
    def curves(self) -> list[Array]:
        """By column, its centred partial dependence: (n_outputs, n_states)."""
        curves = [np.zeros((len(self.model.intercept), len(shares))) for shares in self.shares]
        for anova in self._anovas:
            for part in anova.parts(1):
                column, bins = part.axes[0]
                curves[column] += part.values[:, bins]
        for group in self.coinciding:
            for column, fitted, shared in zip(group.columns, group.fitted, group.shared):
                curves[column] += self._centred(column, shared - fitted)
        for column, mean in self.model.curve_means.items():
            curves[column] += mean[:, None]
        return curves

    def surface(self, first: int, second: int) -> Array:
        """What two columns add to their curves: (n_outputs, first's states, second's states)."""
        if first > second:
            return self.surface(second, first).transpose(0, 2, 1)
        states = [np.arange(len(self.shares[column])) for column in (first, second)]
        if (first, second) not in self._pair_parts:
            return np.zeros((len(self.model.intercept), *map(len, states)))
        return self._pair_term((first, second)).at(states)

    def reasons(self, codes: Array) -> Array:
        """The first output's Shapley values, then its base: (n_columns + 1, n_rows).

        As in `TermModel.predict`, the caller must replace rows that have an unknown value.
        """
        reasons = np.empty((len(self.shares) + 1, codes.shape[1]))
        for column, model in enumerate(self.shapley_models):
            reasons[column] = model.predict(codes)[0]
        reasons[-1] = self.base[0]
        return reasons

    def averaged_reasons(self, codes: Array) -> Array:
        """The Shapley values, averaged over unknown values: (n_columns, n_outputs, n_rows)."""
        return np.array([model.predict(codes) for model in self._averaged_shapley_models])

    @cached_property
    def _averaged_shapley_models(self) -> list[TermModel]:
        return [averaging_unknowns(model, self.shares) for model in self.shapley_models]

    @cached_property
    def curve_variances(self) -> Array:
        """By column."""
        centred = [self._centred(column, curve) for column, curve in enumerate(self.curves)]
        return np.array([(curve**2 @ s).sum() for curve, s in zip(centred, self.shares)])

    @cached_property
    def pair_variances(self) -> dict[Columns, float]:
        """For each pair that shares a term, largest first."""
        variances = {}
        for pair in sorted(self._pair_parts):
            term = self._pair_term(pair)
            down, across = (np.bincount(bins, self.shares[column]) for column, bins in term.axes)
            variances[pair] = (term.values**2 @ across @ down).sum()
        return dict(sorted(variances.items(), key=lambda item: -item[1]))

    @cached_property
    def remainder_variances(self) -> dict[Columns, float]:
        """For each set of three or more columns that has a term, and each coinciding set.

        This is an estimate. Terms over the same columns are taken to be perfectly correlated, and
        terms over different columns to be uncorrelated.
        """
        deviations: dict[Columns, Array] = {}
        for anova in self._anovas:
            columns = anova.term.columns
            if len(columns) > 2:
                deviations[columns] = deviations.get(columns, 0) + np.sqrt(anova.variance_beyond(2))
        variances = {columns: (deviation**2).sum() for columns, deviation in deviations.items()}
        for group in self.coinciding:
            columns = tuple(group.columns)
            variances[columns] = variances.get(columns, 0) + np.trace(group.remainder)
        return variances

    @cached_property
    def variances(self) -> Array:
        """By column: its curve's variance, and an equal part of each that it shares with others."""
        totals = self.curve_variances.copy()
        for columns, variance in (*self.pair_variances.items(), *self.remainder_variances.items()):
            totals[list(columns)] += variance / len(columns)
        return totals

    def by_importance(self) -> list[int]:
        """The columns, from the largest of `variances` to the smallest."""
        return np.argsort(-self.variances, kind="stable").tolist()

    @cached_property
    def shapley_models(self) -> list[TermModel]:
        """By column, a model that predicts its Shapley value."""
        terms: list[list[Term]] = [[] for _ in self.shares]
        for anova in self._anovas:
            for position, column in enumerate(anova.term.columns):
                terms[column].append(anova.shapley(position))
        for group in self.coinciding:
            for source, fitted in zip(group.columns, group.fitted):
                curve = self._centred(source, fitted)
                for column in group.columns:
                    share = 1 / len(group.columns) - (column == source)
                    terms[column].append(Term.of_curve(source, share * curve))
        models = [TermModel(np.zeros_like(self.base), column_terms) for column_terms in terms]
        for column, mean in self.model.curve_means.items():
            models[column] = TermModel(mean, terms[column], curve_means={column: mean})
        return models

    @cached_property
    def _pair_parts(self) -> dict[Columns, list[Term]]:
        parts = defaultdict(list)
        for anova in self._anovas:
            for part in anova.parts(2):
                parts[part.columns].append(part)
        return dict(parts)

    def _centred(self, column: int, curve: Array) -> Array:
        return curve - (curve @ self.shares[column])[:, None]

    def _pair_term(self, pair: Columns) -> Term:
        """Not cached, because all the pairs on their common axes might not fit in memory."""
        parts = self._pair_parts[pair]
        return sum_terms(parts, common_axes(parts))
