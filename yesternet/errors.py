"""How a command reports an error, and the status with which it then exits."""

import contextlib
import sys
from collections.abc import Iterator

import click

from analysis.answers.rendering import printable
from store.errors import BadArgumentError, QuestionError, StoreError

_FAILURE_STATUS = 1
_MISUSE_STATUS = 2


class ConfigError(click.ClickException):
    """The config is missing or wrong."""

    exit_code = _MISUSE_STATUS


@contextlib.contextmanager
def explaining_errors() -> Iterator[None]:
    """Print an error of a question or of the store as one line, and exit."""
    try:
        yield
    except (QuestionError, StoreError) as error:
        click.echo("Error: " + printable(str(error).replace("\n", " ")), err=True)
        sys.exit(_MISUSE_STATUS if isinstance(error, BadArgumentError) else _FAILURE_STATUS)
