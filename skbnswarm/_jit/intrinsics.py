"""The few operations that kernels need and numba lacks."""

import ctypes
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from . import INTERPRETED

Callback = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


def _popcount(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


def _times_plus(context: Any, first: Any, second: Any, third: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.add(builder.mul(args[0], args[1]), args[2])

    return numba.uint32(*[numba.uint32] * 3), generate


def _call_back(context: Any, address: Any, first: Any, second: Any, third: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.IntType(64)] * 3)
        return builder.call(builder.inttoptr(args[0], ir.PointerType(kind)), args[1:])

    return numba.float64(*[numba.int64] * 4), generate


def _plain_popcount(word: np.uint64) -> np.uint64:
    return np.uint64(int(word).bit_count())


def _plain_times_plus(first: int, second: int, third: int) -> int:
    return int(first) * int(second) + int(third)


def _plain_call_back(address: int, *arguments: int) -> float:
    return Callback(address)(*map(int, arguments))


# The number of set bits in a word.
popcount: Any = _plain_popcount if INTERPRETED else intrinsic(_popcount)
# a * b + c in 32 bits. numba would widen it to 64, which vector units multiply far more slowly.
times_plus: Any = _plain_times_plus if INTERPRETED else intrinsic(_times_plus)
# Call the `Callback` at an address. Unlike a function as an argument, an address can be cached.
call_back: Any = _plain_call_back if INTERPRETED else intrinsic(_call_back)
