"""Run one fit: its seeds, its clock, its progress bar, and stopping its threads."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._search.progress import Budget, Run


@dataclass(frozen=True)
class RunSettings:
    """The defaults suit a fit of one step that draws no random numbers."""

    max_iter: int = 1
    n_iter_no_change: int | None = None
    max_time: float | None = None
    random_state: Any = 0
    verbose: bool | int = False


@contextmanager
def running(
    name: str, settings: RunSettings, n_generators: int, n_searches: int | None = None
) -> Iterator[Run]:
    """The progress bar expects one search per generator, unless ``n_searches`` says otherwise."""
    started = time.time()
    seed = settings.random_state
    deadline = started + (settings.max_time or math.inf)
    budget = Budget(settings.max_iter, settings.n_iter_no_change, started, deadline)
    if not isinstance(seed, int | np.integer):
        seed = check_random_state(seed).randint(2**31 - 1)
    rngs = [np.random.default_rng([int(seed), index]) for index in range(n_generators)]
    with ExitStack() as stack:
        stack.callback(budget.cancelled.append, True)
        bar = None
        if settings.verbose:
            from tqdm.auto import tqdm

            bar = stack.enter_context(
                tqdm(total=(n_searches or n_generators) * budget.max_iter, desc=name)
            )
        yield Run(budget, rngs, bar)
        if bar is not None:
            bar.total = bar.n  # The search may have stopped early.
