"""`yesternet shell`: opens the store in DuckDB's own command line."""

import os

import click

from store.layout import Layout
from yesternet.cli_context import CliContext
from yesternet.errors import explaining_errors
from yesternet.help_layout import format_examples
from yesternet.programs import find_program
from yesternet.store_access import stored_controllers


@click.command(
    short_help="Open the store in DuckDB's own command line.",
    epilog=format_examples("shell", "shell -c 'FROM device'"),
    context_settings={"ignore_unknown_options": True},
)
@click.argument(
    "arguments",
    nargs=-1,
    type=click.UNPROCESSED,
    help="These are passed on to DuckDB as they are, such as -c and a query.",
)
@click.pass_obj
def shell(cli: CliContext, arguments: tuple[str, ...]) -> None:
    """Open the store, read-only, in DuckDB's own command line."""
    with explaining_errors():
        # If the store cannot be read, our error says why better than DuckDB's would.
        stored_controllers(cli.store)
    program = find_program("duckdb")
    if not program:
        raise click.ClickException(
            "DuckDB's command line is not installed. Run `pip install duckdb-cli` beside Yesternet."
        )
    try:
        os.execv(program, [program, "-readonly", str(Layout(cli.store).link), *arguments])
    except OSError as error:
        raise click.ClickException(f"Cannot start {program}: {error.strerror}.") from None
