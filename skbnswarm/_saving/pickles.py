"""Pickles that name public classes only, so that they outlast any move of a private module."""

import copy
import importlib
import pkgutil
from dataclasses import dataclass
from typing import Any, Self

PUBLIC_MODULES = ("skbnswarm", "skbnswarm.baselines")


def public_class(name: str, base: Any = object) -> type | None:
    """The public class of this name, if it derives from ``base``."""
    for module in PUBLIC_MODULES:
        found = vars(importlib.import_module(module)).get(name)
        if isinstance(found, type) and issubclass(found, base):
            return found
    return None


@dataclass(frozen=True)
class _ClassAt:
    """Unpickles as the class at this path.

    Changing the class's ``__module__`` would do too, but would hide its source from `inspect`.
    """

    path: str

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self.path,)


class PickledByPublicName:
    """A user's subclass is pickled by its own name."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        name = type(self).__name__
        kind: Any = type(self)
        for module in PUBLIC_MODULES:
            if vars(importlib.import_module(module)).get(name) is kind:
                kind = _ClassAt(f"{module}:{name}")
                break
        return object.__new__, (kind,), self.__getstate__()

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        memo[id(self)] = twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin
