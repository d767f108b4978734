"""The commands that look after a store: backup, export, shell and forget."""

import json
import os
import sys
from pathlib import Path

import click

from analysis.answers.cells import plain, printable
from analysis.answers.question import Answer
from analysis.questions.configuration import configuration
from analysis.text.phrases import choose, unknown
from store.folders import close_new_files_to_others
from store.layout import Layout
from yesternet.cli_context import CliContext, installed
from yesternet.commands.questions import explaining_errors, reading
from yesternet.examples import examples_of

_DESTINATION = click.Path(path_type=Path)


@click.command(epilog=examples_of("backup"))
@click.argument("destination", metavar="DEST", type=_DESTINATION)
@click.pass_obj
def backup(places: CliContext, destination: Path) -> None:
    """Copy the store, even while it is collected, to a new folder that works as store.path."""
    from store.writing.backup import back_up

    with explaining_errors():
        back_up(places.store, Path(os.path.expanduser(destination)))
    click.echo(f"Backed up to {destination}. It holds the fingerprint key, so keep it as private as the store.")


@click.command(epilog=examples_of("export"))
@click.argument("bare", metavar="[DEST]", required=False, type=_DESTINATION)
@click.option("--output", "-o", type=_DESTINATION, help="The same as DEST.")
@click.option(
    "--format", "file_format", type=click.Choice(["json", "parquet", "csv"], case_sensitive=False), default="json"
)
@click.option("--at", default="", help="For json: a past time.")
@click.option("--controller", default="", help="Only this one.")
@click.pass_obj
def export(
    places: CliContext, bare: Path | None, output: Path | None, file_format: str, at: str, controller: str
) -> None:
    """Write the configuration as JSON, or everything as Parquet or CSV.

    JSON goes to the new file DEST, or to standard output. Parquet and CSV go to the new folder DEST, a file for
    each view.
    """
    destination = Path(os.path.expanduser(given)) if (given := bare or output) else None
    if destination and destination.name == "-":
        destination = None
    close_new_files_to_others()
    if file_format == "json":
        if destination and (suffix := destination.suffix.lower()) in (".csv", ".parquet"):
            raise click.UsageError(f"For {suffix[1:]}, give --format {suffix[1:]} and a folder: each view is a file.")
        with explaining_errors(), reading(places.store) as new_context:
            _write_json(configuration.ask(new_context(), {"at": at, "controller": controller}), destination)
        return
    if at or not destination:
        raise click.UsageError(f"{file_format} needs a folder DEST, and takes no --at: it holds every version.")
    from store.reading.export import export_views

    with explaining_errors():
        known = _controllers_in(places.store)
        count = export_views(
            places.store, destination, file_format, controller and choose("controller", controller, known)
        )
    click.echo(f"Wrote {count} files to {destination}.")


def _controllers_in(store: Path) -> list[str]:
    """This also finds out whether the store can be read, and lets go of it again."""
    with reading(store) as new_context:
        return list(new_context().snapshot.controller_types)


def _write_json(answer: Answer, destination: Path | None) -> None:
    text = json.dumps(list(map(plain, answer.rows)), indent=1)
    if not destination:
        print(text)
    else:
        try:
            with destination.open("x", encoding="utf-8") as file:
                print(text, file=file)
        except OSError as error:
            raise click.ClickException(f"Cannot write {destination}: {error.strerror}.") from None
    print(*map(printable, [answer.headline, *answer.notes]), sep="\n", file=sys.stderr)


@click.command(epilog=examples_of("shell"), context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@click.pass_obj
def shell(places: CliContext, arguments: tuple[str, ...]) -> None:
    """Open the store, read-only, in DuckDB's own command line. Further arguments go to it."""
    with explaining_errors():
        _controllers_in(places.store)
    if not (program := installed("duckdb")):
        raise click.ClickException(
            "DuckDB's command line is not installed. Run `pip install duckdb-cli` beside Yesternet."
        )
    try:
        os.execv(program, [program, "-readonly", str(Layout(places.store).link), *arguments])
    except OSError as error:
        raise click.ClickException(f"Cannot start {program}: {error.strerror}.") from None


@click.command(epilog=examples_of("forget"))
@click.argument("controller")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.pass_obj
def forget(places: CliContext, controller: str, yes: bool) -> None:
    """Delete all of one controller's history, for good. The collector must be stopped."""
    from collector.base.logs import configure_logging
    from store.writing.writer import Writer

    configure_logging("info")
    with explaining_errors():
        if controller not in (known := _controllers_in(places.store)):
            raise unknown("controller", controller, known)
        with Writer(places.store) as writer:
            question = f"This deletes every version, change, event and sample of {controller}. Type its name to go on"
            if not yes and click.prompt(question, default="", show_default=False).strip() != controller:
                raise click.ClickException("Nothing was deleted.")
            writer.forget(controller)
    click.echo(f"Deleted {controller}. While it is in the config, the collector starts a new history of it.")
