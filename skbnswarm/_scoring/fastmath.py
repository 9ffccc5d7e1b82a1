"""Single-precision exp and log as plain arithmetic, so that loops over them use vector units."""

import math

import numpy as np

from .._jit import kernel

_F = np.float32
_LN2 = _F(math.log(2))
_LOG2_E = _F(1 / math.log(2))
_E2, _E3, _E4, _E5, _E6 = (_F(1 / math.factorial(power)) for power in range(2, 7))
_L3 = _F(2 / 3)
_L5 = _F(2 / 5)
_L7 = _F(2 / 7)
_ROOT_HALF_BITS = int(_F(math.sqrt(0.5)).view(np.int32))


def _exp(x: np.float32) -> np.float32:
    """exp(x) for x <= 0: a power of two times a Taylor series."""
    x = max(x, _F(-60))  # Lower results would become subnormal, and slow, when multiplied.
    power = np.floor(x * _LOG2_E + _F(0.5))
    t = x - power * _LN2
    series = _F(1) + t * (_F(1) + t * (_E2 + t * (_E3 + t * (_E4 + t * (_E5 + t * _E6)))))
    return series * np.int32((np.int32(power) + 127) << 23).view(np.float32)


def _log(x: np.float32) -> np.float32:
    """log(x) for x > 0: the exponent, plus the series of 2 artanh for the mantissa."""
    bits = np.float32(x).view(np.int32)
    power = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> 23)
    mantissa = np.int32(bits - (power << 23)).view(np.float32)
    z = (mantissa - _F(1)) / (mantissa + _F(1))
    square = z * z
    return _F(power) * _LN2 + z * (_F(2) + square * (_L3 + square * (_L5 + square * _L7)))


exp = kernel(_exp, forceinline=True, fastmath={"contract", "nnan", "nsz"})
log = kernel(_log, forceinline=True, fastmath={"contract"})
