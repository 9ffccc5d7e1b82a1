"""Data sets that are generated, so that nothing is downloaded."""

from typing import Any

import pandas as pd
from sklearn.utils import Bunch

__all__ = ["make_tictactoe"]

_SQUARES = [
    f"{row}-{column}-square"
    for row in ("top", "middle", "bottom")
    for column in ("left", "middle", "right")
]
_LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def make_tictactoe(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Generate the 958 boards on which a game of tic-tac-toe can end, when x moves first.

    Each of the nine columns is a square that holds ``"x"``, ``"o"`` or ``"b"`` (blank). The class
    is ``"positive"`` if x has won and ``"negative"`` otherwise.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return ``(data, target)`` in place of a Bunch.
    as_frame : bool, default=False
        Give a DataFrame and a Series in place of arrays.

    Returns
    -------
    Bunch or tuple
        ``data``, ``target``, ``feature_names``, ``target_names`` and ``frame`` (the whole table,
        or None without `as_frame`).

    Examples
    --------
    >>> from skbnswarm.datasets import make_tictactoe
    >>> X, y = make_tictactoe(return_X_y=True, as_frame=True)
    >>> X.shape, int((y == "positive").sum())
    ((958, 9), 626)
    """
    rows = [[*board, "positive" if _has_won(board, "x") else "negative"] for board in _endgames()]
    frame = pd.DataFrame(rows, columns=[*_SQUARES, "class"])
    X = frame[_SQUARES]
    y = frame["class"]
    if not as_frame:
        X = X.to_numpy(dtype=object)
        y = y.to_numpy(dtype=object)
    if return_X_y:
        return X, y
    return Bunch(
        data=X,
        target=y,
        feature_names=list(_SQUARES),
        target_names=["negative", "positive"],
        frame=frame if as_frame else None,
    )


def _has_won(board: str, player: str) -> bool:
    return any(board[a] == board[b] == board[c] == player for a, b, c in _LINES)


def _endgames() -> list[str]:
    """Play every game at once, a move at a time: x's wins, then o's, then the draws."""
    playing = {"b" * 9}
    won: dict[str, set[str]] = {"x": set(), "o": set()}
    for player in "xoxoxoxox":
        playing = {
            board[:square] + player + board[square + 1 :]
            for board in playing
            for square in range(9)
            if board[square] == "b"
        }
        won[player] |= {board for board in playing if _has_won(board, player)}
        playing -= won[player]
    return [board for ended in (*won.values(), playing) for board in sorted(ended, reverse=True)]
