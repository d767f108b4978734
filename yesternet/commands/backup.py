"""`yesternet backup`: copies the store."""

import os
from pathlib import Path

import click

from yesternet.cli_context import CliContext
from yesternet.errors import explaining_errors
from yesternet.help_layout import format_examples
lazy from store.writing.backup import back_up


@click.command(
    short_help="Copy the store to a new folder.",
    epilog=format_examples("backup /var/backups/yesternet/$(date +%F)"),
)
@click.argument(
    "destination",
    metavar="DEST",
    type=click.Path(path_type=Path),
    help="Make the copy in this new folder.",
)
@click.pass_obj
def backup(cli: CliContext, destination: Path) -> None:
    """Copy the store, even while it is collected, to a new folder that works as store.path."""
    with explaining_errors():
        back_up(cli.store, Path(os.path.expanduser(destination)))
    click.echo(f"Backed up to {destination}. It holds the fingerprint key, so keep it as private as the store.")
