"""Binary particles, and how they fly."""

import math
from typing import NamedTuple

import numpy as np

from .._jit import Array, kernel
from .._random import uniform

_SLOWEST = 1e-30  # A decaying velocity keeps its sign, and so its edge.


class Flight(NamedTuple):
    """The velocity update, and one of three ways to turn a velocity v into a bit.

    With ``noise`` σ, a draw from N(2·sigmoid(v), σ) must pass 0.5, as in the OSI paper. Otherwise
    sigmoid(v) must pass ``threshold``, as in the IBPSO paper, or a uniform draw if that is NaN.
    """

    inertia: float
    cognitive: float
    social: float
    max_velocity: float
    noise: float = math.nan
    threshold: float = math.nan


class Particles(NamedTuple):
    """Each array is particles by edges."""

    bits: Array
    velocity: Array
    own_best: Array


def launch(bits: Array, speed: float) -> Particles:
    """Particles at these positions, moving towards them."""
    return Particles(bits, np.where(bits, np.float32(speed), np.float32(-speed)), bits.copy())


@kernel
def fly(
    flight: Flight, random: Array, bits: Array, velocity: Array, own_best: Array, leader: Array
) -> None:
    """Move one particle, pulled by its own best position and by the swarm's."""
    fixed = not np.isnan(flight.threshold)
    level = math.log(flight.threshold / (1 - flight.threshold))
    for slot in range(len(bits)):
        v = flight.inertia * velocity[slot]
        toward = -1.0 if bits[slot] else 1.0
        if own_best[slot] != bits[slot]:
            v += toward * flight.cognitive * uniform(random)
        if leader[slot] != bits[slot]:
            v += toward * flight.social * uniform(random)
        v = math.copysign(min(max(abs(v), _SLOWEST), flight.max_velocity, 1e30), v)
        velocity[slot] = v
        if fixed:
            bits[slot] = v > level
            continue
        chance = 1 / (1 + np.exp(-v))
        if not np.isnan(flight.noise):
            chance = 0.5 * math.erfc((0.5 - 2 * chance) / (flight.noise * math.sqrt(2.0)))
        bits[slot] = uniform(random) < chance
