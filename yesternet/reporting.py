"""The command that writes the HTML report."""

import os
from pathlib import Path

import click

from yesternet.asking import explaining_errors, reading
from yesternet.examples import examples_of
from yesternet.places import Places


@click.command(epilog=examples_of("report"))
@click.option("--since", default="", help="ISO 8601, 2w, yesterday, last tuesday 3pm.  [default: 24h]")
@click.option("--until", default="", help="Omit for now.")
@click.option("--controller", default="", help="Only these, with commas.")
@click.option("--site", default="", help="Only this one.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    default="report.html",
    show_default=True,
    help="A new file, an earlier report, or - for standard output.",
)
@click.pass_obj
def report(places: Places, /, output: Path, **arguments: str) -> None:
    """Write one HTML page to forward: changes with who, findings, blind spots, topology, traffic and capacity."""
    write_report(places.store, Path(os.path.expanduser(output)), **arguments)
    if str(output) != "-":
        click.echo(f"Wrote {output}.")


def write_report(store: Path, output: Path, **arguments: str) -> None:
    from report.page import SIGNATURE, render_report

    with explaining_errors(), reading(store) as new_context:
        page = render_report(new_context(), **{name: value.strip() for name, value in arguments.items()})
    # A report is as private as the store.
    os.umask(os.umask(0o777) | 0o027)
    try:
        if str(output) != "-" and output.is_file() and output.stat().st_size:
            with output.open("rb") as earlier:
                if SIGNATURE.encode() not in earlier.read(1000):
                    raise click.ClickException(f"{output} exists and is not an earlier report. Name another file.")
        with click.open_file(output, "wb") as file:
            file.write(page.encode())
    except OSError as error:
        raise click.ClickException(f"Cannot write {output}: {error.strerror}.") from None
