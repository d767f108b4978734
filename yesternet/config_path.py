"""Finds the config file."""

import os
from pathlib import Path

import click

from yesternet.errors import ConfigError


def find_config(given: Path | None) -> Path:
    """Return the config file that --config or $YESTERNET_CONFIG names, or else the first in the usual folders."""
    named = given or os.environ.get("YESTERNET_CONFIG")
    if named:
        return Path(os.path.expanduser(named))
    folders = (Path(), Path(click.get_app_dir("yesternet")), Path("/etc/yesternet"))
    candidates = [folder / "config.toml" for folder in folders]
    for candidate in candidates:
        # os.path.exists, unlike pathlib's, passes over a folder that this user may not enter.
        if os.path.exists(candidate):  # noqa: PTH110
            return candidate
    tried = ", ".join(str(candidate) for candidate in candidates)
    raise ConfigError(
        f"No config file at {tried}. Make one with `yesternet init`, name one with --config or $YESTERNET_CONFIG, "
        "read an existing store with --store FOLDER, or try `yesternet demo`."
    )
