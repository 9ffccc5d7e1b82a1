"""A user's text in a picture."""

import textwrap
from typing import Any

# Keywords that keep matplotlib from reading a user's text as mathematics.
LITERAL = {"parse_math": False, "usetex": False}

_LINE_SPACING = 1.2


def printable(text: Any, width: int, lines: int = 1) -> str:
    """A user's text without control characters, cut in the middle if it overflows the lines."""
    text = "".join(char if char.isprintable() else " " for char in str(text))
    if len(text) > width * lines:
        half = width * lines // 2
        text = f"{text[: half - 1]}…{text[-half:]}"
    # Names such as mean_radius break best after an underscore, which textwrap does not know.
    marked = text.replace("_", "_\0 ") if len(text) > width else text
    wrapped = textwrap.wrap(marked, width + 2, break_long_words=False)
    return "\n".join(line.replace("\0 ", "").replace("\0", "") for line in wrapped)


def text_size(text: str, size: float) -> tuple[float, float]:
    """Its width and height, in points."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=size)
    lines = text.split("\n")
    width = max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
    return width, len(lines) * size * _LINE_SPACING
