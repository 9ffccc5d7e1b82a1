"""Pass our named tuples between kernels by address. Other packages' tuples stay as they are.

numba would spread one into seven arguments for each of its arrays. A search's state would become
hundreds of arguments, which are slow both to compile and to pass.
"""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.cgutils import alloca_once_value, gep_inbounds
from numba.core.datamodel import default_manager
from numba.core.datamodel.models import TupleModel

_PACKAGE = __name__.partition(".")[0]


class _ByAddress(TupleModel):
    def get_argument_type(self) -> Any:
        return self.get_value_type().as_pointer()

    def from_argument(self, builder: Any, address: Any) -> Any:
        address.add_attribute("noalias")  # Nothing writes to a tuple.
        return builder.load(address)

    def as_argument(self, builder: Any, value: Any) -> Any:
        return _address(builder, value) or alloca_once_value(builder, value)


def _address(builder: Any, value: Any) -> Any:
    """Where the value already lies, if it is the caller's own argument or a field of one."""
    if isinstance(value, ir.LoadInstr) and isinstance(value.operands[0], ir.Argument):
        return value.operands[0]
    outer = _address(builder, value.aggregate) if isinstance(value, ir.ExtractValue) else None
    return gep_inbounds(builder, outer, 0, *value.indices) if outer else None


def _model(manager: Any, kind: Any) -> Any:
    ours = kind.instance_class.__module__.partition(".")[0] == _PACKAGE
    return (_ByAddress if ours else TupleModel)(manager, kind)


default_manager.register(types.NamedTuple, _model)
