"""The command that writes the HTML report."""

import os
from pathlib import Path

import click

from store.folders import close_new_files_to_others
from yesternet.cli_context import CliContext
from yesternet.commands.questions import explaining_errors, reading
from yesternet.examples import examples_of


def _not_blank(context: click.Context, option: click.Parameter, value: str | None) -> str:
    """An unset shell variable must not turn one customer's report into everyone's."""
    if value is not None and not value.strip(" ,"):
        raise click.BadParameter("it is empty. Omit it to mean all.")
    return value or ""


@click.command(epilog=examples_of("report"))
@click.option("--since", default="", help="ISO 8601, 2w, yesterday, january, last upgrade.  [default: 24h]")
@click.option("--until", default="", help="Omit for now.")
@click.option("--controller", callback=_not_blank, help="Only these, with commas.")
@click.option("--site", callback=_not_blank, help="Only this one.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    default="report.html",
    show_default=True,
    help="A new file, an earlier report, or - for standard output.",
)
@click.pass_obj
def report(places: CliContext, /, output: Path, **arguments: str) -> None:
    """Write one HTML page to forward: changes with who, findings, blind spots, topology, traffic and capacity."""
    write_report(places.store, Path(os.path.expanduser(output)), **arguments)
    if str(output) != "-":
        click.echo(f"Wrote {output}.")


def write_report(store: Path, output: Path, **arguments: str) -> None:
    from yesternet.report.page import SIGNATURE, render_report

    with explaining_errors(), reading(store) as new_context:
        page = render_report(new_context(), **{name: value.strip() for name, value in arguments.items()})
    close_new_files_to_others()
    try:
        if str(output) != "-" and output.is_file() and output.stat().st_size:
            with output.open("rb") as earlier:
                if SIGNATURE.encode() not in earlier.read(1000):
                    raise click.ClickException(f"{output} exists and is not an earlier report. Name another file.")
            output.chmod(output.stat().st_mode & 0o770)
        with click.open_file(output, "wb") as file:
            file.write(page.encode())
    except OSError as error:
        raise click.ClickException(f"Cannot write {output}: {error.strerror}.") from None
