"""Where the config, the store and our programs are."""

import contextlib
import os
import shutil
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from yesternet.config_path import ConfigError, find_config

if TYPE_CHECKING:
    from collector.base.settings import ControllerSettings
    from yesternet.config import Config


@dataclass
class CliContext:
    given_config: Path | None
    given_store: Path | None

    @cached_property
    def config_file(self) -> Path:
        return find_config(self.given_config)

    @cached_property
    def config(self) -> Config:
        from yesternet.config import load_config

        return load_config(self.config_file)

    @property
    def controllers(self) -> dict[str, ControllerSettings]:
        if not self.config.controllers:
            raise ConfigError(f"{self.config_file} names no controller. Run `yesternet init`, or try `yesternet demo`.")
        return self.config.controllers

    @property
    def store(self) -> Path:
        """With --store, this needs no config, so reading commands see none of its secrets."""
        folder = Path(os.path.expanduser(self.given_store or self.config.store.path)).absolute()
        return folder.parent if folder.name == "yesternet.duckdb" else folder

    @contextlib.contextmanager
    def blaming(self, section: str) -> Iterator[None]:
        from collector.base.settings import SettingError

        try:
            yield
        except SettingError as error:
            raise ConfigError(f"{self.config_file}: {section}.{error}.") from None


def installed(program: str) -> str | None:
    """By its full path, because an assistant does not start in this environment."""
    return shutil.which(program, path=sysconfig.get_path("scripts")) or shutil.which(program)
