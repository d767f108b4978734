"""`yesternet forget`: deletes one controller's history."""

import click

from analysis.text.choices import unknown_choice_error
from yesternet.cli_context import CliContext
from yesternet.errors import explaining_errors
from yesternet.help_layout import format_examples
from yesternet.store_access import stored_controllers
lazy from collector.base.logging_setup import configure_logging
lazy from store.writing.writer import Writer


@click.command(
    short_help="Delete all of one controller's history, for good.",
    epilog=format_examples("forget old-office"),
)
@click.argument("controller", help="Delete the controller that has exactly this name in the store.")
@click.option("--yes", is_flag=True, help="Delete it without asking for confirmation.")
@click.pass_obj
def forget(cli: CliContext, controller: str, yes: bool) -> None:
    """Delete all of one controller's history, for good. The collector must be stopped."""
    configure_logging("info")
    with explaining_errors():
        known_controllers = stored_controllers(cli.store)
        if controller not in known_controllers:
            raise unknown_choice_error("controller", controller, known_controllers)
        with Writer(cli.store) as writer:
            if not yes:
                _confirm(controller)
            writer.forget(controller)
    click.echo(f"Deleted {controller}. While it is in the config, the collector starts a new history of it.")


def _confirm(controller: str) -> None:
    """Ask the user to type the controller's name, and stop the command if they type anything else."""
    prompt = f"This deletes every version, change, event and sample of {controller}. Type its name to go on"
    typed = click.prompt(prompt, default="", show_default=False)
    if typed.strip() != controller:
        raise click.ClickException("Nothing was deleted.")
