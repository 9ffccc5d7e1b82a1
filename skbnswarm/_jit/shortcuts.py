"""Spare numba the work that our kernels never need, to shorten the wait for a first fit.

This patches numba's internals, so it is imported only on the versions in `TESTED_NUMBA`.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import CPUCodegen, JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering, NopythonRewrites
from numba.core.types import Array, BaseTuple
from numba.core.types.functions import BaseFunction
from numba.core.untyped_passes import InlineClosureLikes


class _Lower(Lower):
    """Kernels count no references, so a variable need not be cleared, nor an argument copied."""

    def init(self) -> None:
        super().init()
        self.arguments: dict[str, Any] = {}

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        never_reassigned = argidx is not None and len(self.func_ir._definitions[name]) == 1
        if never_reassigned and isinstance(self.typeof(name), BaseTuple | Array):
            self.arguments[name] = value
        else:
            super().storevar(value, name, argidx)

    def loadvar(self, name: str) -> Any:
        return self.arguments[name] if name in self.arguments else super().loadvar(name)

    def delvar(self, name: str) -> None:
        pass


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = f"{__name__}.lowering"
    lowering_class = _Lower


class Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Only tidy up: the whole kernel is optimised once its parts are joined."""
        if not hasattr(CPUCodegen, "_pass_builder"):  # before numba 0.62
            return super()._optimize_functions(module)
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.run(module, self._codegen._pass_builder())


class _RolledLibrary(Library):
    def _optimize_final_module(self) -> None:
        if not hasattr(CPUCodegen, "_pass_builder"):
            return super()._optimize_final_module()
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization = True
        tuning.slp_vectorization = False
        tuning.loop_unrolling = False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class LeanCompiler(Compiler):
    """For functions with no closures, comprehensions or array expressions."""

    library_class = Library

    def compile_extra(self, func: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), func.__name__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is NativeLowering else step, about)
            for step, about in pipeline.passes
            if step not in (InlineClosureLikes, NopythonRewrites)
        ]
        pipeline.finalize()
        return [pipeline]


class RolledCompiler(LeanCompiler):
    """It unrolls no loops."""

    library_class = _RolledLibrary


_call_type = BaseFunction.get_call_type


@cache
def _operator_type(function: Any, context: Any, args: Any) -> Any:
    return _call_type(function, context, args, {})


def _memoised_call_type(function: Any, context: Any, args: Any, kws: Any) -> Any:
    if getattr(function.typing_key, "__module__", None) == "_operator":
        return _operator_type(function, context, tuple(args))
    return _call_type(function, context, args, kws)


@contextmanager
def compiling() -> Iterator[None]:
    """While a kernel compiles, memoise the typing of operators and pause the garbage collector.

    numba types each ``a[i]`` and ``a + b`` afresh, and makes about a million objects that the
    collector would scan again and again. The lock keeps other code from compiling meanwhile.
    """
    with global_compiler_lock:
        gc_was_enabled = gc.isenabled()
        previous = BaseFunction.get_call_type
        gc.disable()
        BaseFunction.get_call_type = _memoised_call_type  # type: ignore[method-assign,assignment]
        try:
            yield
        finally:
            BaseFunction.get_call_type = previous  # type: ignore[method-assign]
            if gc_was_enabled:
                gc.enable()
