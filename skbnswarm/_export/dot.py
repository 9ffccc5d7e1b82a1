"""Write a graph in Graphviz's DOT language."""

from collections.abc import Iterable, Sequence

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\0": "\\0"})


def dot_text(
    nodes: Sequence[str], edges: Sequence[tuple[str, str]], widths: Iterable[float]
) -> str:
    """A directed graph whose nodes show their names literally."""
    lines = ["digraph {", "  node [shape=box, style=rounded];"]
    for node in nodes:
        # Graphviz reads HTML entities in every label.
        lines.append(f"  {_quoted(node)} [label={_quoted(node.replace('&', '&amp;'))}];")
    for (parent, child), width in zip(edges, widths):
        lines.append(f"  {_quoted(parent)} -> {_quoted(child)} [penwidth={width:.2f}];")
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'
