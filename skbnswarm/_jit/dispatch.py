"""Choose among kernels by the kind of their first argument."""

from collections.abc import Callable, Mapping
from typing import Any

from numba.extending import overload

from . import TWIN_OPTIONS


def by_kind(kernels: Mapping[type, Any]) -> Callable[..., Any]:
    """One function for these kernels, which are keyed by classes of named tuples.

    Kernels can call it too, and are compiled for just the kind that they are given.
    """

    def call(*arguments: Any) -> Any:
        return kernels[type(arguments[0])](*arguments)

    @overload(call, jit_options=TWIN_OPTIONS | {"forceinline": True}, strict=False)
    def call_in_kernels(*arguments: Any) -> Any:
        chosen = kernels[arguments[0].instance_class]
        # `*arguments` would copy each named tuple into one more, which is slow to compile and run.
        return {
            3: lambda a, b, c: chosen(a, b, c),
            4: lambda a, b, c, d: chosen(a, b, c, d),
            5: lambda a, b, c, d, e: chosen(a, b, c, d, e),
        }[len(arguments)]

    return call
