"""Build each kernel once.

Left alone, numba optimises and builds a kernel once for itself and again within every kernel above
it, which adds seconds to the wait for a first fit. So each kernel has a twin for other kernels to
call, which stays as unoptimised code until the outermost one is built.
"""

from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numba
from numba.core.registry import CPUDispatcher

from .shortcuts import LeanCompiler, Library, RolledCompiler, compiling


class _UnbuiltLibrary(Library):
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


class _TwinCompiler(LeanCompiler):
    library_class = _UnbuiltLibrary


class _Kernel(CPUDispatcher):
    twin_options: dict[str, Any]

    @cached_property
    def _twin(self) -> Any:
        twin = numba.njit(**self.twin_options)(self.py_func)
        # Otherwise it would be compiled again for each constant and each width of integer.
        resolve = twin.get_call_template
        twin.get_call_template = lambda args, kws: resolve(tuple(map(_widen, args)), kws)
        return twin

    @property
    def _numba_type_(self) -> Any:
        return self._twin._numba_type_

    def compile(self, signature: Any) -> Any:
        with compiling():
            return super().compile(signature)


OUTERMOST_OPTIONS: dict[str, Any] = {"pipeline_class": LeanCompiler}
LARGE_OPTIONS: dict[str, Any] = {"pipeline_class": RolledCompiler}
INNER_OPTIONS: dict[str, Any] = {"no_cpython_wrapper": True, "pipeline_class": _TwinCompiler}


def give_twin(compiled: Any, options: dict[str, Any]) -> None:
    """Make other kernels call a twin of this one, which is compiled with these options."""
    compiled.__class__ = _Kernel
    compiled.twin_options = options


def _widen(kind: Any) -> Any:
    kind = numba.types.unliteral(kind)
    narrow = kind in numba.types.integer_domain and kind.bitwidth < 64
    return numba.types.int64 if narrow else kind
