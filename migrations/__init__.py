"""The store's format, as numbered SQL files that the collector applies in order."""

from importlib import resources
from importlib.resources.abc import Traversable


def scripts() -> dict[int, Traversable]:
    """Return each migration's file by the number that its name begins with, oldest first."""
    files_by_number = {}
    for file in resources.files(__name__).iterdir():
        if file.name.endswith(".sql"):
            files_by_number[int(file.name[:4])] = file
    return dict(sorted(files_by_number.items()))


def newest_version() -> int:
    """Return the number of the format that this release writes."""
    return max(scripts())
