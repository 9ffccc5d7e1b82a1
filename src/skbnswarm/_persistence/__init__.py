"""Fitted models as files, in the format that docs/file-formats.md specifies."""

from .files import load, save

__all__ = ["load", "save"]
