"""One prediction as steps from the base to its probability."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from .._jit import Array
from .charts import new_axes
from .curves import LOWERS, NEUTRAL, RAISES, amount, percent
from .lettering import LITERAL, printable

_MOST_STEPS = 15


def draw_waterfall(
    labels: Sequence[str],
    steps: Array,
    base: float,
    title: str,
    scale: str,
    ax: Any = None,
    is_log_odds: bool = True,
) -> Any:
    """Steps in log-odds or in a target's units, the largest first and the smallest pooled."""
    order = np.argsort(-np.abs(steps), kind="stable")
    shown = order if len(order) <= _MOST_STEPS else order[: _MOST_STEPS - 1]
    names = [printable(labels[step], 44) for step in shown]
    sizes = steps[shown].tolist()
    colours = [RAISES if size >= 0 else LOWERS for size in sizes]
    rest = order[len(shown) :]
    if len(rest):
        names.append(f"{len(rest):,} others")
        sizes.append(steps[rest].sum())
        colours.append(NEUTRAL)
    levels = np.cumsum([base, *sizes])
    last = len(sizes) + 1

    ax = ax or new_axes(1.9 + 0.3 * len(sizes))
    bars = ax.barh(range(1, last), sizes, 0.7, left=levels[:-1], color=colours)
    ax.bar_label(
        bars,
        [f"{size:+.2f}" if is_log_odds else amount(size, "+") for size in sizes],
        padding=3,
        fontsize="small",
    )
    ax.vlines(levels, range(last), range(1, last + 1), color=NEUTRAL, linewidth=0.8, zorder=0)
    for place, level in (0, base), (last, levels[-1]):
        ax.plot(level, place, "o", color="black")
        text = percent(expit(level)) if is_log_odds else amount(level)
        ax.annotate(text, (level, place), (7, 0), textcoords="offset points", va="center")
    ax.set_yticks(range(last + 1), ["base", *names, "this row"], **LITERAL)
    ax.set_ylim(last + 0.7, -0.7)
    ax.use_sticky_edges = False
    ax.margins(x=0.2)
    ax.set_xlabel(printable(scale, 60, lines=2), **LITERAL)
    ax.set_title(printable(title, 60, lines=2), **LITERAL)
    return ax
