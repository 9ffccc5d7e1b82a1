"""The one way in which this package compiles code."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from .stamps import source_stamp

try:
    from . import tuples, twins  # noqa: F401
except (ImportError, AttributeError):  # numba has changed inside, so compiling takes longer.
    twins = None  # type: ignore[assignment]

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
    **(twins.OUTERMOST if twins else {}),
}
TWIN_OPTIONS: Any = {**_OPTIONS, **(twins.OPTIONS if twins else {})}


def kernel(function: _F, **options: Any) -> _F:
    """Compile a serial function that releases the GIL, cached on disk where a folder allows."""
    if INTERPRETED:
        return cast(_F, _interpreted(function))
    try:
        compiled = _cached(function, {**_OPTIONS, **options})
    except (RuntimeError, OSError, AttributeError):
        # No writable folder, no source, or a cache that we cannot key: none is safer than stale.
        compiled = numba.njit(**_OPTIONS, **options)(function)
    if twins:
        twins.give_twin(compiled, {**TWIN_OPTIONS, **options})
    return cast(_F, compiled)


def inline_kernel(function: _F) -> _F:
    """Compile a kernel so small that passing its arguments would cost more than its work."""
    return kernel(function, forceinline=True)


def vector_kernel(function: _F) -> _F:
    """Compile a kernel whose sums may be reordered, which vector instructions need."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz", "nnan", "ninf"})


def _cached(function: Any, options: dict[str, Any]) -> Any:
    """numba watches only the kernel's own file, so we put a key for the rest in its files' names.

    A key inside the files would not do: numba unpickles them first, and an old class may be gone.
    """
    name, stamp = function.__qualname__, source_stamp(function.__module__)
    function.__qualname__ = f"{name}-{stamp}"
    try:
        compiled = numba.njit(cache=True, **options)(function)
    finally:
        function.__qualname__ = name
    if stamp not in compiled._cache._cache_file._index_path:
        raise RuntimeError("numba no longer names its cache after the function.")
    return compiled


def _interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a debugger: plain Python, whose integers widen and wrap as compiled ones do."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        narrow = np.int8 | np.uint8 | np.int16 | np.uint16 | np.int32 | np.uint32
        with np.errstate(all="ignore"):
            return function(*(int64(a) if isinstance(a, narrow) else a for a in arguments))

    return call
