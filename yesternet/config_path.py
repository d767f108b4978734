"""Finds the config file."""

import os
from pathlib import Path

import click


class ConfigError(click.ClickException):
    exit_code = 2


def find_config(given: Path | None) -> Path:
    if named := given or os.environ.get("YESTERNET_CONFIG"):
        return Path(os.path.expanduser(named))
    folders = (Path(), Path(click.get_app_dir("yesternet")), Path("/etc/yesternet"))
    places = [folder / "config.toml" for folder in folders]
    # os.path.exists, unlike pathlib's, passes over a folder that this user may not enter.
    if found := next(filter(os.path.exists, places), None):
        return found
    raise ConfigError(
        f"No config file at {', '.join(map(str, places))}. Make one with `yesternet init`, name one with --config "
        f"or $YESTERNET_CONFIG, "
        "read an existing store with --store FOLDER, or try `yesternet demo`."
    )
