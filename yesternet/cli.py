"""The `yesternet` command. Each subcommand imports what it needs, so that the others start quickly."""

import io
import sys
from pathlib import Path
from typing import cast

import click

from store.questions import QUESTIONS
from yesternet.asking import ask, command_for, reading
from yesternet.places import Places


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option("--config", type=click.Path(path_type=Path), metavar="FILE", help="The config file to use.")
@click.option("--store", type=click.Path(path_type=Path), metavar="FOLDER", help="Read this store, with no config.")
@click.version_option(package_name="yesternet")
@click.pass_context
def main(context: click.Context, config: Path | None, store: Path | None) -> None:
    """Yesternet remembers a network, and tells you what changed. Start with `yesternet demo`."""
    # A host name can have characters that this terminal's encoding lacks.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    context.obj = Places(config, store)


@main.command()
@click.option("--once", is_flag=True, help="Poll every controller once, then exit; 1 if any poll failed.")
@click.option("--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info")
@click.pass_obj
def collect(places: Places, once: bool, log_level: str) -> None:
    """Poll the controllers on their schedules until stopped."""
    from collector.logs import configure_logging
    from yesternet import collecting

    configure_logging(log_level)
    sys.exit(0 if collecting.collect(places, once=once) else 1)


@main.command()
@click.pass_obj
def serve(places: Places) -> None:
    """Answer an assistant over MCP, on standard input and output."""
    from mcp_server.server import build_server

    with reading(places.store) as new_context:
        build_server(new_context).run()


@main.command()
@click.pass_obj
def demo(places: Places) -> None:
    """Collect a simulated week and show what changed since yesterday.

    The store goes in ./yesternet-demo, or in the folder given with --store. No config is read, and only
    its own servers on loopback are contacted.
    """
    from collector.logs import configure_logging
    from yesternet.demo import build_demo, next_steps

    configure_logging("warning")
    store = places.store if places.given_store else Path("yesternet-demo").absolute()
    build_demo(store)
    click.echo("$ yesternet what-changed --since yesterday")
    ask(store, QUESTIONS["what_changed"], {"since": "yesterday"})
    click.echo(next_steps(store))


for question in QUESTIONS.values():
    main.add_command(command_for(question))
