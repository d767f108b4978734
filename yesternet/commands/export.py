"""`yesternet export`: writes the configuration as JSON, or every view as Parquet or CSV."""

import json
import os
import sys
from pathlib import Path

import click

from analysis.answers.rendering import printable, to_json_types
from analysis.text.choices import choose
from store.safe_files import close_new_files_to_others
from yesternet.cli_context import CliContext
from yesternet.errors import explaining_errors
from yesternet.help_layout import format_examples
from yesternet.store_access import reading, stored_controllers
lazy from analysis.questions.configuration import configuration
lazy from store.reading.export import export_views


@click.command(
    short_help="Write the data out as JSON, Parquet or CSV.",
    epilog=format_examples("export --at yesterday > before.json", "export --format parquet archive"),
)
@click.argument(
    "bare_output",
    metavar="[DEST]",
    required=False,
    type=click.Path(path_type=Path),
    help="Write to this new file (for json) or new folder (for parquet and csv). Without it, or with -, JSON goes to "
    "standard output.",
)
@click.option("--output", "-o", type=click.Path(path_type=Path), help="This is another way to give DEST.")
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["json", "parquet", "csv"], case_sensitive=False),
    default="json",
    show_default=True,
    help="With json you get the configuration at one time. With parquet or csv you get all that is stored.",
)
@click.option(
    "--at",
    default="",
    help="Export the configuration as it was at this past time, such as yesterday or 2w. It works only with json.",
)
@click.option("--controller", default="", help="Export only this controller's data.")
@click.pass_obj
def export(
    cli: CliContext, bare_output: Path | None, output: Path | None, file_format: str, at: str, controller: str
) -> None:
    """Write the configuration as JSON, or everything as Parquet or CSV.

    JSON goes to the new file DEST, or to standard output. Parquet and CSV go to the new folder DEST, a file for
    each view.
    """
    # DEST is given either as an argument (`bare_output`) or with --output.
    destination = _destination(bare_output or output)
    close_new_files_to_others()
    if file_format == "json":
        _export_configuration(cli, destination, at, controller)
    elif destination and not at:
        _export_every_view(cli, destination, file_format, controller)
    else:
        raise click.UsageError(f"{file_format} needs a folder DEST, and takes no --at: it holds every version.")


def _destination(given: Path | None) -> Path | None:
    """Return the file or folder to write, or None for standard output."""
    if not given or given.name == "-":
        return None
    return Path(os.path.expanduser(given))


def _export_configuration(cli: CliContext, file: Path | None, at: str, controller: str) -> None:
    """Write the configuration as JSON to a new file or to standard output, and its notes to standard error."""
    if file and file.suffix.lower() in (".csv", ".parquet"):
        meant_format = file.suffix.lower().removeprefix(".")
        raise click.UsageError(f"For {meant_format}, give --format {meant_format} and a folder: each view is a file.")
    with explaining_errors(), reading(cli.store) as new_context:
        answer = configuration.ask(new_context(), {"at": at, "controller": controller})
    text = json.dumps([to_json_types(row) for row in answer.rows], indent=1)
    if file:
        _write_new_file(file, text)
    else:
        print(text)
    for line in [answer.headline, *answer.notes]:
        print(printable(line), file=sys.stderr)


def _write_new_file(path: Path, text: str) -> None:
    """Write a text to a file that must not exist yet."""
    try:
        with path.open("x", encoding="utf-8") as file:
            print(text, file=file)
    except OSError as error:
        raise click.ClickException(f"Cannot write {path}: {error.strerror}.") from None


def _export_every_view(cli: CliContext, folder: Path, file_format: str, controller: str) -> None:
    """Write a Parquet or CSV file for each view into a new folder."""
    with explaining_errors():
        # This also finds out whether the store can be read at all.
        known_controllers = stored_controllers(cli.store)
        if controller:
            controller = choose("controller", controller, known_controllers)
        file_count = export_views(cli.store, folder, file_format, controller)
    click.echo(f"Wrote {file_count} files to {folder}.")
