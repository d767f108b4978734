"""The `yesternet` command. Each subcommand imports what it needs, so that the others start quickly."""

import io
import sys
from pathlib import Path
from typing import Any, cast

import click

from analysis.questions import QUESTIONS
from yesternet.cli_context import CliContext
from yesternet.commands.maintenance import backup, export, forget, shell
from yesternet.commands.questions import ask, command_for
from yesternet.commands.report import report, write_report
from yesternet.examples import examples_of
from yesternet.garbage_collection import collect_garbage_rarely


@click.group(epilog=examples_of(""), context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option("--config", type=click.Path(path_type=Path), metavar="FILE", help="The config file to use.")
@click.option("--store", type=click.Path(path_type=Path), metavar="FOLDER", help="Read this store, with no config.")
@click.version_option(package_name="yesternet")
@click.pass_context
def main(context: click.Context, config: Path | None, store: Path | None) -> None:
    """Yesternet remembers a network, and tells you what changed. Start with `yesternet demo`."""
    # A host name can have characters that this terminal's encoding lacks.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    collect_garbage_rarely()
    context.obj = CliContext(config, store)


@main.command(epilog=examples_of("init"))
@click.option("--type", "product", type=click.Choice(["unifi", "unraid", "fmc"], case_sensitive=False))
@click.option("--url", help="The controller's address.")
@click.option("--name", help="Its name in the store.  [default: its type]")
@click.option("--username", help="Omit it to use an API key, or a cloud FMC's token.")
@click.option(
    "--secret-file", type=click.File("rb"), help="Read the key, password or token from here; - is standard input."
)
@click.option("--secret-env", metavar="NAME", help="Or from this environment variable.")
@click.option("--fingerprint", help="The SHA-256 fingerprint that its certificate must have.")
@click.option("--accept-certificate", is_flag=True, help="Trust the certificate that it shows now, without asking.")
@click.option("--insecure", is_flag=True, help="Trust any certificate, or use plain http.")
@click.option("--group", help="The address space that it shares with other controllers.")
@click.pass_obj
def init(places: CliContext, /, **answers: Any) -> None:
    """Add a controller to the config, asking for whatever is not given. Its secret goes in a file of its own."""
    from collector.base.logs import configure_logging
    from yesternet.commands import init as setting_up

    configure_logging("error")
    setting_up.init(places, setting_up.Answers(**answers))


@main.command(epilog=examples_of("check"))
@click.argument("controllers", nargs=-1)
@click.option("--evict", is_flag=True, help="Log in to an FMC even if that ends a running collector's session.")
@click.option("--notifications", is_flag=True, help="Instead, send a test to each destination in the config.")
@click.pass_obj
def check(places: CliContext, controllers: tuple[str, ...], evict: bool, notifications: bool) -> None:
    """Try each controller, and say what is readable and what to do about the rest. Nothing is stored."""
    from collector.base.logs import configure_logging
    from yesternet.commands import check as checking
    from yesternet.notifications import destinations as notifying

    configure_logging("error")
    went_well = notifying.send_tests(places) if notifications else checking.check(places, controllers, evict=evict)
    sys.exit(0 if went_well else 1)


@main.command(epilog=examples_of("collect"))
@click.option("--once", is_flag=True, help="Poll every controller once, then exit; 1 if any poll failed.")
@click.option("--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info")
@click.pass_obj
def collect(places: CliContext, once: bool, log_level: str) -> None:
    """Poll the controllers on their schedules until stopped."""
    from collector.base.logs import configure_logging
    from yesternet.commands import collect as collecting

    configure_logging(log_level)
    sys.exit(0 if collecting.collect(places, log_level, once=once) else 1)


@main.command(epilog=examples_of("serve"))
@click.option("--http", is_flag=True, help="Serve at /mcp, to whoever has the token in $YESTERNET_HTTP_TOKEN.")
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="[default: 8765]")
@click.option("--allow-host", multiple=True, metavar="NAME", help="A further name or address that clients call it by.")
@click.option("--disable", multiple=True, metavar="TOOL", help="Switch a tool off.")
@click.option("--log-level", type=click.Choice(["info", "warning"]), help="info logs each call, as --http does anyway.")
@click.pass_obj
def serve(places: CliContext, /, **options: Any) -> None:
    """Answer an assistant over MCP, on standard input and output or over HTTP."""
    from yesternet.commands import serve as serving

    serving.serve(places, **options)


@main.command(epilog=examples_of("completion"))
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a script that completes commands, options, kinds and names."""
    from click.shell_completion import shell_complete

    shell_complete(main, {}, "yesternet", "_YESTERNET_COMPLETE", f"{shell}_source")


@main.command(epilog=examples_of("demo"))
@click.pass_obj
def demo(places: CliContext) -> None:
    """Collect a simulated week and show what changed since yesterday.

    The store goes in ./yesternet-demo, or in the folder given with --store. No config is read, and only
    its own servers on loopback are contacted.
    """
    from collector.base.logs import configure_logging
    from yesternet.commands.demo import REPORT, build_demo, next_steps

    configure_logging("warning")
    store = places.store if places.given_store else Path("yesternet-demo").absolute()
    build_demo(store)
    click.echo("$ yesternet what-changed --since yesterday")
    ask(store, QUESTIONS["what_changed"], {"since": "yesterday"})
    write_report(store, store / REPORT, since="7d")
    click.echo(next_steps(store))


for command in (report, backup, export, shell, forget, *map(command_for, QUESTIONS.values())):
    main.add_command(command)
