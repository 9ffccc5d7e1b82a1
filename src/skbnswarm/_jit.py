"""The one way in which this package compiles code."""

from collections.abc import Callable
from pathlib import Path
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
        compiled = numba.njit(cache=True, **OPTIONS, **options)(function)
    except RuntimeError:  # No writable cache folder, as in a read-only container.
        compiled = numba.njit(**OPTIONS, **options)(function)
    # Left alone, numba compiles a callee again for each constant and each width of integer.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: resolve(tuple(map(_widen, args)), kws)
    return cast(_F, compiled)


def inline_kernel(function: _F) -> _F:
    """Compile a kernel so small that passing its arguments would cost more than its work."""
    return kernel(function, forceinline=True)


def vector_kernel(function: _F) -> _F:
    """Compile a kernel whose sums may be reordered, which vector instructions need."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz", "nnan", "ninf"})


def is_cold() -> bool:
    """Whether the searches have yet to be compiled into the cache."""
    from ._graph.cycles import repair

    folder = getattr(repair, "stats").cache_path  # noqa: B009 (kernels are typed as functions)
    return folder is None or not any(Path(folder).glob("cycles.repair-*.nbi"))


def _widen(kind: Any) -> Any:
    kind = numba.types.unliteral(kind)
    narrow = isinstance(kind, numba.types.Integer) and kind.bitwidth < 64
    return numba.types.int64 if narrow else kind
