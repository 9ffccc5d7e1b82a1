"""What every page of HTML is rendered with."""

from typing import Any


def templates_of(package: str) -> Any:
    """A Jinja environment for a package's templates, in which a user's text stays text."""
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
