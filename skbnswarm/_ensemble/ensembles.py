"""The two ways in which a classifier combines its networks."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from .._counts.smoothing import probabilities
from .._jit import Array
from .._terms.model import TermModel, log_sum_exp
from .predictor import Model


@dataclass(frozen=True, eq=False)
class ProductModel(Model):
    """The mean of the members' log-probabilities, in which each node's factor has a weight."""

    kind: ClassVar[str] = "product"
    caveat: ClassVar[str] = (
        "This network does not give its model's own probabilities, which come from weighted "
        "factors or an ensemble. n_networks=1, node_weights=False learns one that does."
    )

    def log_factor(self, index: int, node: int) -> Array:
        """The class offsets are shared out, so that a row with no known value gets the prior."""
        member = self.members[index]
        logs = super().log_factor(index, node)
        if node == self.target:
            return logs
        logs *= member.weights[node]
        if member.naive_weights is not None and member.naive_weights[node]:
            counts = member.counts[node].sum(axis=tuple(range(1, logs.ndim - 1)), keepdims=True)
            naive = probabilities(counts, self.smoothing, member.strength, member.rare_rows)
            logs += member.naive_weights[node] * np.log(naive)
        offsets = member.offsets * self._shares[index][node]
        return logs + offsets.reshape(-1, *[1] * (logs.ndim - 1))

    @cached_property
    def _shares(self) -> list[Array]:
        shares = []
        for member in self.members:
            varies = np.array([column.n_states > 1 for column in member.columns[:-1]])
            share = (member.weights[:-1] + 1e-9) * varies
            shares.append(share / (share.sum() or 1))
        return shares


@dataclass(frozen=True, eq=False)
class MixtureModel(Model):
    """The mean of the members' joint probabilities."""

    kind: ClassVar[str] = "mixture"
    caveat: ClassVar[str] = (
        "This network does not give its model's own probabilities, which average several "
        "networks. n_networks=1 learns one that does."
    )

    @property
    def why_not_additive(self) -> str:
        return "it averages its networks' probabilities"

    def _predict_known(self, codes: Array, rows: slice) -> Array:
        scores = log_sum_exp(np.array([model.predict(codes, rows) for model in self._term_models]))
        return scores - log_sum_exp(scores)

    def _summed_out_scores(self, codes: Array) -> Array:
        return log_sum_exp(self._member_scores(codes))

    @cached_property
    def _term_models(self) -> list[TermModel]:
        """Each member's log joint probabilities."""
        return [
            TermModel.of(self.member_terms(index).values(), self.n_classes)
            for index in range(len(self.members))
        ]
