"""What every subcommand is given: the config and the store that the user chose."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from yesternet.config_path import find_config
from yesternet.errors import ConfigError
lazy from collector.base.errors import SettingError
lazy from collector.settings import ControllerSettings
lazy from yesternet.config import Config, load_config


@dataclass
class CliContext:
    """The options --config and --store, and what they lead to. The config is not read until it is needed."""

    given_config: Path | None
    given_store: Path | None

    @cached_property
    def config_file(self) -> Path:
        """The path of the config file."""
        return find_config(self.given_config)

    @cached_property
    def config(self) -> Config:
        """The checked contents of the config file."""
        return load_config(self.config_file)

    @property
    def controllers(self) -> dict[str, ControllerSettings]:
        """The settings of each controller, by its name. It is an error if the config has none."""
        if not self.config.controllers:
            raise ConfigError(f"{self.config_file} names no controller. Run `yesternet init`, or try `yesternet demo`.")
        return self.config.controllers

    @property
    def store(self) -> Path:
        """The store's folder. With --store this needs no config, so commands that only read see none of its secrets."""
        path = Path(os.path.expanduser(self.given_store or self.config.store.path)).absolute()
        if path.name == "yesternet.duckdb":
            # The user has named the database, and means the folder that holds it.
            return path.parent
        return path

    @contextlib.contextmanager
    def in_section(self, section: str) -> Iterator[None]:
        """Turn an error about a setting into one that also names the config file and this section of it.

        With the section "controllers.home", an error about `password` becomes one about `controllers.home.password`.
        """
        try:
            yield
        except SettingError as error:
            raise ConfigError(f"{self.config_file}: {section}.{error}.") from None
