"""The model of a structure learner."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from .._jit import Array
from .predictor import Model


@dataclass(frozen=True, eq=False)
class NetworkModel(Model):
    """One plain network, in which a class is a node like any other. Its answers are exact."""

    kind: ClassVar[str] = "network"
    class_is_root: ClassVar[bool] = False
    max_bucket: ClassVar[int | None] = None

    regressions: Mapping[int, Array] = field(default_factory=dict)  # continuous nodes' tables

    @cached_property
    def tables(self) -> list[list[Array]]:
        return [[self.regressions.get(node, own) for node, own in enumerate(super().tables[0])]]

    @property
    def why_not_additive(self) -> str | None:
        return "it has continuous nodes" if self.regressions else super().why_not_additive
