"""The `yesternet` command: its own options, and the list of its subcommands.

Every subcommand's file is imported at each start. So that the start stays quick, those files import the collector, the
MCP server and whatever else is slow with `lazy`.
"""

import io
import sys
from pathlib import Path
from typing import cast

import click

from analysis.questions import QUESTIONS
from yesternet.cli_context import CliContext
from yesternet.commands.backup import backup
from yesternet.commands.check import check
from yesternet.commands.collect import collect
from yesternet.commands.completion import completion
from yesternet.commands.demo import demo
from yesternet.commands.export import export
from yesternet.commands.forget import forget
from yesternet.commands.init import init
from yesternet.commands.questions import command_for
from yesternet.commands.report import report
from yesternet.commands.serve import serve
from yesternet.commands.shell import shell
from yesternet.garbage_collection import collect_garbage_rarely
from yesternet.help_layout import SectionedGroup, format_examples

# The help lists these questions apart. Any other, such as a new one, is listed under "Asking questions".
_REASONING_QUESTIONS = ("references", "exposure", "check_flow", "audit")


@click.group(
    cls=SectionedGroup,
    epilog=format_examples("what-changed --since yesterday", "--store yesternet-demo overview", "find --help"),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Use this config file. Without it, the file is the one that $YESTERNET_CONFIG names, or else config.toml in "
    "this folder, in ~/.config/yesternet or in /etc/yesternet.",
)
@click.option(
    "--store",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Use the store in this folder. Commands that only read it then need no config.",
)
@click.version_option(package_name="yesternet")
@click.pass_context
def main(click_context: click.Context, config: Path | None, store: Path | None) -> None:
    """Yesternet remembers a network, and tells you what changed. Start with `yesternet demo`."""
    # A host name can have characters that this terminal's encoding lacks.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    collect_garbage_rarely()
    click_context.obj = CliContext(config, store)


_asking = [command_for(question) for question in QUESTIONS.values() if question.name not in _REASONING_QUESTIONS]
_reasoning = [command_for(QUESTIONS[name]) for name in _REASONING_QUESTIONS]

main.add_section("Asking questions", [*_asking, report])
main.add_section("Reasoning about the network", _reasoning)
main.add_section("Setting up and running", [demo, init, check, collect, serve, completion])
main.add_section("Looking after the store", [backup, export, shell, forget])
