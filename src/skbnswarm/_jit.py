"""The one way in which this package compiles code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
_F = TypeVar("_F", bound=Callable[..., Any])

# Kernels never allocate or return arrays: their callers pass outputs and scratch space. That lets
# us turn off numba's reference counts, which would cost more than the work in the small kernels
# and a large part of the compile time.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: _F, **options: Any) -> _F:
    """Compile a serial function that releases the GIL, cached on disk where a folder allows."""
    try:
        return cast(_F, numba.njit(cache=True, **OPTIONS, **options)(function))
    except RuntimeError:  # No writable cache folder, as in a read-only container.
        return cast(_F, numba.njit(**OPTIONS, **options)(function))


def vector_kernel(function: _F) -> _F:
    """Compile a kernel whose sums may be reordered, which vector instructions need."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz", "nnan", "ninf"})
