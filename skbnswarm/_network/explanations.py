"""The most probable assignments, as users ask for them and get them."""

import math
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .._encoding.continuous import Continuous
from .._inference.abduction import swarm_codes
from .._inference.choice import posterior_of
from .._inference.elimination import TooLargeError
from .._inference.posterior import Findings
from .._inference.table_posterior import TablePosterior
from .._jit import Array
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Random
from .indexes import frame_of_cells

_LOG_PROBABILITY = "log_probability"


def explain(
    network: CodedNetwork, findings: Findings, n: Any, search: Any, rng: Random
) -> tuple[pd.Series | pd.DataFrame, float]:
    """The answer of `BayesianNetwork.most_probable`, and its sampling error."""
    _check_request(network, n, search)
    if search == "osi":
        cells, logs = _by_swarms(network, findings, n or 1, rng)
    else:
        try:
            posterior = posterior_of(network, findings)
            if n is None:
                return _as_series(network, posterior.most_probable()), posterior.error
            cells, logs = posterior.explanations(n)
        except TooLargeError:
            first = "discretized() and then " if network.continuous else ""
            raise TooLargeError(
                "This is too large for exact inference. Give values for more nodes, or use "
                f'{first}search="osi" for an approximate answer.'
            ) from None
    if n is None:
        return _as_series(network, cells[0].tolist()), 0.0
    frame = frame_of_cells(network.columns, cells.T, name_gaps=True)
    return pd.concat(
        [frame, pd.Series(logs + math.log(findings.scale), name=_LOG_PROBABILITY)], axis=1
    ), 0.0


def _check_request(network: CodedNetwork, n: Any, search: Any) -> None:
    if not (isinstance(search, str) and search in ("exact", "osi")):
        raise ValueError(f'search must be "exact" or "osi"; got {search!r}.')
    if n is None:
        return
    if not isinstance(n, Integral) or isinstance(n, bool) or int(n) < 1:
        raise ValueError(f"n must be a whole number, 1 or more, or None; got {n!r}.")
    if _LOG_PROBABILITY in network.positions:
        raise ValueError(
            f"A node is named {_LOG_PROBABILITY!r}, as the answer's last column is. Rename it."
        )


def _by_swarms(
    network: CodedNetwork, findings: Findings, n: int, rng: Random
) -> tuple[Array, Array]:
    if network.continuous:
        name = network.columns[network.continuous[0]].name
        raise ValueError(
            f'search="osi" chooses among states, and {name!r} is continuous. Ask the '
            "network that discretized() gives."
        )
    tables = TablePosterior(network, findings)
    generator = np.random.default_rng(np.frombuffer(rng.bytes(16), np.uint32))
    codes, logs = swarm_codes(tables.factors, tables.codes, n, generator)
    if not len(logs):
        raise ValueError(
            "The swarms found no assignment that agrees with the evidence. It is impossible, or "
            'else very hard to satisfy: search="exact" can tell which, if it is affordable.'
        )
    return codes[:, : len(network.columns)], logs


def _as_series(network: CodedNetwork, cells: list[Any]) -> pd.Series:
    states = [
        cell if isinstance(column, Continuous) else column.states[int(cell)]
        for column, cell in zip(network.columns, cells)
    ]
    return pd.Series(states, list(network.positions), dtype=object, name="state")
