"""The one way in which this package compiles code."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from .caching import compile_with_cache

# `shortcuts`, `tuples` and `twins` patch numba's internals to shorten compiling. Internals change
# without notice, so add a version here only after the whole test suite has passed with it.
TESTED_NUMBA = ("0.61", "0.68")
PATCHED = ".".join(numba.__version__.split(".")[:2]) in TESTED_NUMBA
if PATCHED:
    from . import tuples, twins  # noqa: F401 (importing `tuples` registers its data model)

Array = NDArray[Any]
int64: Any = np.int64  # In a kernel, int() would keep a narrow type.
INTERPRETED: bool = numba.config.DISABLE_JIT  # type: ignore[attr-defined]
_F = TypeVar("_F", bound=Callable[..., Any])

# Kernels never allocate or return arrays: their callers pass outputs and scratch space. That lets
# us turn off numba's reference counts, which would cost more than the work in the small kernels
# and a large part of the compile time.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    **(twins.OUTERMOST_OPTIONS if PATCHED else {}),
}
# For code that only other kernels call.
TWIN_OPTIONS: Any = {**_OPTIONS, **(twins.INNER_OPTIONS if PATCHED else {})}


def kernel(function: _F, **options: Any) -> _F:
    """Compile a serial function that releases the GIL, cached on disk where a folder allows."""
    if INTERPRETED:
        return cast(_F, _interpreted(function))
    try:
        compiled = compile_with_cache(function, {**_OPTIONS, **options})
    except (RuntimeError, OSError, AttributeError):
        # No writable folder, no source, or a cache that we cannot key: none is safer than stale.
        compiled = numba.njit(**{**_OPTIONS, **options})(function)
    if PATCHED:
        twins.give_twin(compiled, {**options, **TWIN_OPTIONS})
    return cast(_F, compiled)


def inline_kernel(function: _F) -> _F:
    """Compile a kernel so small that passing its arguments would cost more than its work."""
    return kernel(function, forceinline=True)


def large_kernel(function: _F) -> _F:
    """Compile a kernel that calls so many loops that unrolling them would slow a first fit."""
    return kernel(function, **(twins.LARGE_OPTIONS if PATCHED else {}))


def vector_kernel(function: _F) -> _F:
    """Compile a kernel whose sums may be reordered, which vector instructions need."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz", "nnan", "ninf"})


def _interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a debugger: plain Python, whose integers widen and wrap as compiled ones do."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        narrow = np.int8 | np.uint8 | np.int16 | np.uint16 | np.int32 | np.uint32
        with np.errstate(all="ignore"):
            return function(*(int64(a) if isinstance(a, narrow) else a for a in arguments))

    return call
