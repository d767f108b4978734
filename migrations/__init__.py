"""The store's format, as numbered SQL files that the collector applies in order."""

from importlib import resources
from importlib.resources.abc import Traversable


def scripts() -> dict[int, Traversable]:
    """Each migration by its number, oldest first."""
    files = (file for file in resources.files(__name__).iterdir() if file.name.endswith(".sql"))
    return {int(file.name[:4]): file for file in sorted(files, key=lambda file: file.name)}


def newest_version() -> int:
    return max(scripts())
