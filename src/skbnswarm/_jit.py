"""The one way in which this package compiles code."""

import gc
from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

Array = NDArray[Any]
int64: Any = np.int64  # In a kernel, int() would keep a narrow type.
_F = TypeVar("_F", bound=Callable[..., Any])


# Left alone, numba optimises and builds a kernel once for itself and again within every kernel
# above it, which adds seconds to the wait for a first fit. So each kernel has a twin for other
# kernels to call, which stays as unoptimised code until the outermost one is built.
class _UnbuiltLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        # With no machine code, there is nowhere to store the function's Python environment.
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _TwinCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _UnbuiltLibrary(self.state.targetctx.codegen(), func.__name__)
        return super().compile_extra(func)


class _Kernel(CPUDispatcher):
    twin_options: dict[str, Any]

    @cached_property
    def _twin(self) -> Any:
        twin = numba.njit(**TWIN_OPTIONS, **self.twin_options)(self.py_func)
        # Otherwise it would be compiled again for each constant and each width of integer.
        resolve = twin.get_call_template
        twin.get_call_template = lambda args, kws: resolve(tuple(map(_widen, args)), kws)
        return twin

    @property
    def _numba_type_(self) -> Any:
        return self._twin._numba_type_

    def compile(self, signature: Any) -> Any:
        """Compiling makes millions of objects, which the collector would keep revisiting."""
        with global_compiler_lock:
            was_enabled = gc.isenabled()
            gc.disable()
            try:
                return super().compile(signature)
            finally:
                if was_enabled:
                    gc.enable()


# Kernels never allocate or return arrays: their callers pass outputs and scratch space. That lets
# us turn off numba's reference counts, which would cost more than the work in the small kernels
# and a large part of the compile time.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
TWIN_OPTIONS: Any = {**_OPTIONS, "no_cpython_wrapper": True, "pipeline_class": _TwinCompiler}


def kernel(function: _F, **options: Any) -> _F:
    """Compile a serial function that releases the GIL, cached on disk where a folder allows."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    try:
        compiled = numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # No writable cache folder, as in a read-only container.
        compiled = numba.njit(**_OPTIONS, **options)(function)
    compiled.__class__ = _Kernel
    compiled.twin_options = options
    return cast(_F, compiled)


def inline_kernel(function: _F) -> _F:
    """Compile a kernel so small that passing its arguments would cost more than its work."""
    return kernel(function, forceinline=True)


def vector_kernel(function: _F) -> _F:
    """Compile a kernel whose sums may be reordered, which vector instructions need."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz", "nnan", "ninf"})


def _widen(kind: Any) -> Any:
    kind = numba.types.unliteral(kind)
    narrow = kind in numba.types.integer_domain and kind.bitwidth < 64
    return numba.types.int64 if narrow else kind
