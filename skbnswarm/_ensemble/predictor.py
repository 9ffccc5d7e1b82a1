"""A fitted estimator's networks, and the one joint score behind all its predictions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from .._counts.smoothing import probabilities
from .._encoding.columns import Column
from .._graph.factors import Factors
from .._inference.elimination import log_joint
from .._jit import Array
from .._network.network import BayesianNetwork
from .._rounds.tables import Tables
from .._terms.decomposition import Decomposition
from .._terms.linear import Coinciding
from .._terms.model import TermModel, log_sum_exp
from .._terms.predictor import Predictor
from .._terms.term import Term
from .._terms.unknowns import averaging_unknowns
from .gaussian_factors import GaussianFactors
from .importance import feature_importances
from .member import Member
from .monotone import find_pools, pool_probabilities, pooled_table
from .shares import member_tallies

_SCORES_PER_PASS = 2**16
# Stands for an unsmoothed table's 0, so that a row which rules out every class still has scores.
LEAST_PROBABILITY = 1e-100
EDITED_CAVEAT = "This network lacks the model's edits, so its probabilities are not the model's."


@dataclass(frozen=True, eq=False)
class Model(Predictor):
    """The sum of the members' log-factors.

    The nodes are the table's columns, then any latent nodes, then any class.
    """

    caveat: ClassVar[str | None] = None  # for a network that is not the whole model
    class_is_root: ClassVar[bool] = True  # and so a parent of every other node
    max_bucket: ClassVar[int | None] = 2**14  # cells, past which unknowns are summed approximately

    members: Sequence[Member]
    smoothing: str | float
    best: int = 0
    class_prior: Array | None = None
    n_latent: int = 0
    gaussian: GaussianFactors | None = None  # added to the mean of the members
    rounds: Tables | None = None  # likewise
    class_weights: Array | None = None  # the user's weight for each count of a class

    @property
    def n_classes(self) -> int:
        return len(self.members[0].offsets)

    @property
    def target(self) -> int:
        return len(self.members[0].columns) - 1

    @property
    def inputs(self) -> Sequence[Column]:
        """The columns that a table's own are encoded with."""
        columns = self.views.columns
        return columns[: len(columns) - self.n_latent - bool(self.n_classes)]

    @cached_property
    def tables(self) -> list[list[Array]]:
        """Each member's conditional probabilities."""
        tables = []
        for index, member in enumerate(self.members):
            by_node = [self._smoothed(member, node) for node in range(len(member.counts))]
            for node, pools in self._pools[index].items():
                by_node[node] = pooled_table(by_node[node], pools, by_node[-1])
            if self.class_prior is not None:
                by_node[-1] = self.class_prior
            tables.append(by_node)
        return tables

    @property
    def why_not_additive(self) -> str | None:
        return "it sums over latent nodes" if self.n_latent else None

    @property
    def encodings(self) -> list[Sequence[Column]]:
        """Each member's columns, then those of any rounds, then those of any Gaussian factors."""
        parts = [*self.members, self.rounds, self.gaussian]
        return [part.columns for part in parts if part is not None]

    @cached_property
    def networks(self) -> list[BayesianNetwork]:
        whole = len(self.encodings) == 1 and self.members[0].is_plain
        caveat = EDITED_CAVEAT if self.edits else None if whole else self.caveat
        return [
            BayesianNetwork(member.columns, member.parents, tables, member.counts, caveat)
            for member, tables in zip(self.members, self.tables)
        ]

    def typical_range(self, node: int) -> tuple[float, float]:
        """The medians of a numeric column's lowest and highest bin."""
        binnings: list[Any] = [member.columns[node] for member in self.members]
        return min(b.medians[0] for b in binnings), max(b.medians[-1] for b in binnings)

    @property
    def summed_out_columns(self) -> list[int]:
        """Those in which an unknown value takes a row away from `term_model`."""
        return np.flatnonzero(self._unknown_codes[: len(self.inputs)] >= 0).tolist()

    def importances(self) -> Array:
        return feature_importances(self)

    def _tallies(self) -> list[Mapping[int, Array]]:
        tallies: list[Mapping[int, Array]] = [
            dict(enumerate(member_tallies(member))) for member in self.members
        ]
        if self.rounds is not None:
            tallies.append(dict(enumerate(self.rounds.tallies)))
        if self.gaussian is not None:
            tallies.append(self.gaussian.tallies)
        return tallies

    def _fitted_coinciding(self) -> list[Coinciding]:
        return [] if self.gaussian is None else self._on_states(self.gaussian.coinciding, -1)

    def _fitted_terms(self) -> TermModel:
        share = 1 / len(self.members)
        terms = [
            Term(term.axes, share * term.values)
            for index in range(len(self.members))
            for term in self.member_terms(index).values()
        ]
        return TermModel.of(
            [*terms, *self.gaussian_terms().values(), *self._rounds.terms],
            self.n_classes,
            "log_softmax",
        )

    def inferred_contributions(self, codes: Array) -> Array | None:
        """The result of `explain.contributions`, if the tables cannot give it."""
        return None

    def log_proba(self, codes: Array) -> Iterator[tuple[slice, Array]]:
        """Ranges of rows with their log-probabilities, classes by rows, in bounded memory."""
        n_rows = codes.shape[1]
        step = max(256, _SCORES_PER_PASS // self.n_classes)
        for start in range(0, n_rows, step):
            rows = slice(start, min(start + step, n_rows))
            logs = self._predict_known(codes, rows)
            unknown = self.rows_with_unknowns(codes[:, rows])
            if len(unknown):
                scores = self._edited_scores(codes[:, start + unknown])
                logs[:, unknown] = scores - log_sum_exp(scores)
            yield rows, logs

    def joint(self, index: int, codes: Array) -> Array:
        """One member's scores from its own codes, rows by classes, with unknowns summed out."""
        return log_joint(self._factors[index], codes, [self.target], self.max_bucket)

    def log_factor(self, index: int, node: int) -> Array:
        """What a known node adds to a member's scores, with the axes of its table."""
        table = self.tables[index][node]
        if node in self.directions:
            # How a pool is divided is alike in both classes. Left out, it cannot round a tie apart.
            table = pool_probabilities(table, self._pools[index][node])
        return np.log(np.maximum(table, LEAST_PROBABILITY))

    def member_terms(self, index: int) -> dict[int, Term]:
        """By node, what its factor adds to one member's scores, if it mentions the class."""
        terms = {}
        for node in range(self.target + 1):
            family = self.members[index].family(node)
            if self.target in family:
                values = np.moveaxis(self.log_factor(index, node), family.index(self.target), 0)
                axes = [self.axis(index, other) for other in family if other != self.target]
                terms[node] = Term.of(axes, values)
        return terms

    def round_reasons(self, codes: Array) -> Array:
        """Each column's Shapley value in the rounds: (n_nodes, n_classes, n_rows)."""
        reasons = np.zeros((len(codes), self.n_classes, codes.shape[1]))
        if self.rounds is not None:
            reasons[: len(self.shares)] = self._round_parts.averaged_reasons(codes)
        return reasons

    def round_means(self, codes: Array) -> Array:
        """The rounds' mean, shared among the known columns so that a blank row gets the prior."""
        is_used = np.isin(np.arange(len(codes)), [c for t in self._rounds.terms for c in t.columns])
        shares = self.is_known(codes) * is_used[:, None] / max(is_used.sum(), 1)
        return shares[:, None] * self._round_parts.base[:, None]

    @cached_property
    def _rounds(self) -> TermModel:
        maps = [by_encoding[len(self.members) :] for by_encoding in self.views.maps]
        terms = [] if self.rounds is None else self.rounds.on_states([m[0] for m in maps])
        return TermModel(np.zeros(self.n_classes), terms)

    @cached_property
    def _round_parts(self) -> Decomposition:
        return Decomposition(self._rounds, self.shares)

    @cached_property
    def _averaged_rounds(self) -> TermModel:
        """Rounds are no distribution to sum out, so they are averaged over an unknown value."""
        centred = TermModel(-self._round_parts.base, self._rounds.terms)
        return averaging_unknowns(centred, self.shares)

    def gaussian_terms(self) -> dict[int, Term]:
        """By column, what the Gaussian factors add to the scores."""
        tables = {} if self.gaussian is None else self.gaussian.tables
        return {node: Term.of([self.axis(-1, node)], table) for node, table in tables.items()}

    def gaussian_parts(self, codes: Array) -> Iterator[tuple[Array, list[int], Array]]:
        """Sets of rows, the factors' nodes, and what these add: nodes by classes by rows."""
        if self.gaussian is not None:
            for rows, parts in self.gaussian.parts(self.views.recode(codes, -1)):
                yield rows, list(self.gaussian.tables), parts

    def rows_with_unknowns(self, codes: Array) -> Array:
        """The rows in which a value must be summed out."""
        columns = np.flatnonzero(codes.max(axis=1) == self._unknown_codes)
        if not len(columns):
            return columns
        return np.flatnonzero((codes[columns] == self._unknown_codes[columns, None]).any(axis=0))

    def _smoothed(self, member: Member, node: int) -> Array:
        table = probabilities(
            member.counts[node], self.smoothing, member.strength, member.rare_rows
        )
        if node == self.target and self.class_weights is not None:
            table *= self.class_weights / (table @ self.class_weights)
        return table

    @cached_property
    def _pools(self) -> list[dict[int, Array]]:
        """By member and monotone column, each state's pool."""
        return [
            {
                node: find_pools(self._smoothed(member, node), member.columns[node].n_values, sign)
                for node, sign in self.directions.items()
            }
            for member in self.members
        ]

    @cached_property
    def _factors(self) -> list[Factors]:
        factors = []
        for index, (member, tables) in enumerate(zip(self.members, self.tables)):
            tables = [np.maximum(table, LEAST_PROBABILITY) for table in tables]
            observed = None
            if self.directions or not member.is_plain:
                observed = [np.exp(self.log_factor(index, node)) for node in range(len(tables))]
            marginals = [
                probabilities(counts.reshape(-1, counts.shape[-1]).sum(axis=0), "backoff")
                for counts in member.counts
            ]
            factors.append(Factors.build(member.parents, tables, observed, marginals))
        return factors

    def _predict_known(self, codes: Array, rows: slice) -> Array:
        return self.term_model.predict(codes, rows)

    def _edited_scores(self, codes: Array) -> Array:
        if not self.edits:
            return self._summed_out_scores(codes)
        scores = self._summed_out_scores(self.edited.codes_to_sum(codes))
        return scores + self.edited.added_scores(codes)

    def _summed_out_scores(self, codes: Array) -> Array:
        """For rows that have unknown values: (n_classes, n_rows)."""
        scores = self._member_scores(codes).mean(axis=0)
        for rows, _, parts in self.gaussian_parts(codes):
            scores[:, rows] += parts.sum(axis=0)
        if self.rounds is not None:
            scores += self._averaged_rounds.predict(codes) + self.round_means(codes).sum(axis=0)
        return scores

    def _member_scores(self, codes: Array) -> Array:
        """Of shape (n_members, n_classes, n_rows), with unknown values summed out."""
        indices = range(len(self.members))
        return np.array([self.joint(index, self.views.recode(codes, index)).T for index in indices])

    @cached_property
    def _unknown_codes(self) -> Array:
        """By column, the code that sends a row to variable elimination; -1 if none does."""
        families = [member.family(n) for member in self.members for n in range(self.target + 1)]
        used = {node for family in families if self.target in family for node in family}
        if self.edits:
            used = (used - self.edited.ignored) | self.edited.shifted
        return np.array([
            column.n_states if node in used and node != self.target and column.n_states > 1 else -1
            for node, column in enumerate(self.views.columns)
        ])  # fmt: skip
