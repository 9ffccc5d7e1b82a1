"""What a network remembers for its pictures. None of it changes an answer."""

from dataclasses import dataclass, replace

from .coded import CodedNetwork


@dataclass(frozen=True)
class Appearance:
    tiers: list[int] | None = None  # each node's, with -1 for none
    in_time: bool = False  # whether the tiers are steps
    before_do: CodedNetwork | None = None  # the network before any node was set
    set_nodes: frozenset[int] = frozenset()

    def after_do(self, before: CodedNetwork, after: CodedNetwork) -> "Appearance":
        pairs = enumerate(zip(before.conditionals, after.conditionals))
        changed = {node for node, (old, new) in pairs if old is not new}
        return replace(self, before_do=self.before_do or before, set_nodes=self.set_nodes | changed)

    def after_edit(self) -> "Appearance":
        """A new table may bring edges that the network before `do` never had."""
        return Appearance(self.tiers, self.in_time)
