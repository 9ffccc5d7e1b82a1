"""An estimator's swarm parameters, as the settings of a search."""

import math
from typing import Any

from .._search.osi import OSISettings
from .._search.overlap import OVERLAPS
from .._search.swarm import Flight


def flight_of(estimator: Any, noise: float = math.nan, threshold: float | str = math.nan) -> Flight:
    pulls = estimator.inertia, estimator.cognitive, estimator.social
    threshold = math.nan if threshold == "random" else threshold
    return Flight(*map(float, (*pulls, estimator.max_velocity or math.inf, noise, threshold)))


def osi_settings_of(estimator: Any) -> OSISettings:
    sizes = int(estimator.n_particles), int(estimator.n_flights)
    flight = flight_of(estimator, noise=estimator.position_noise)
    return OSISettings(flight, *sizes, bool(estimator.elitist), OVERLAPS.index(estimator.overlap))
