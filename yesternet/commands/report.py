"""`yesternet report`: writes the HTML report to a file. The page itself is made in yesternet/report/."""

import os
from pathlib import Path

import click

from store.safe_files import close_new_files_to_others
from yesternet.cli_context import CliContext
from yesternet.errors import explaining_errors
from yesternet.help_layout import format_examples
from yesternet.store_access import reading
lazy from yesternet.report.page import SIGNATURE, render_report

_STANDARD_OUTPUT = Path("-")
# The signature is a <meta> tag that marks a file as our report. It is within this many bytes of the start.
_SIGNATURE_WITHIN_BYTES = 1000


def _refuse_blank(_context: click.Context, _option: click.Parameter, value: str | None) -> str:
    """Return an option's value, or "" if it was omitted. A value that is given but blank is an error.

    An unset shell variable must not turn one customer's report into everyone's.
    """
    if value is None:
        return ""
    if not value.strip(" ,"):
        raise click.BadParameter("it is empty. Omit it to mean all.")
    return value


@click.command(
    short_help="Write one HTML page about a period, to forward.",
    epilog=format_examples(
        "report --since 24h --output today.html",
        "report --since 7d --controller home,tower -o week.html",
    ),
)
@click.option(
    "--since",
    default="",
    help="Start at this time, such as 2027-01-31T14:00, 2w, yesterday, january or last upgrade. Without it, the report "
    "covers 24 hours.",
)
@click.option("--until", default="", help="End at this time. Without it, the report runs up to now.")
@click.option(
    "--controller", callback=_refuse_blank, help="Report only on these controllers. Separate several with commas."
)
@click.option(
    "--site", callback=_refuse_blank, help="Report only on this UniFi site or FMC domain. Put commas between several."
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    default="report.html",
    show_default=True,
    help="Write to this file, which must be new or an earlier report. Give - for standard output.",
)
@click.pass_obj
def report(cli: CliContext, since: str, until: str, controller: str, site: str, output: Path) -> None:
    """Write one HTML page to forward: changes with who, findings, blind spots, topology, traffic and capacity."""
    path = Path(os.path.expanduser(output))
    write_report(cli.store, path, since.strip(), until.strip(), controller.strip(), site.strip())
    if output != _STANDARD_OUTPUT:
        click.echo(f"Wrote {output}.")


def write_report(store: Path, output: Path, since: str, until: str = "", controller: str = "", site: str = "") -> None:
    """Make the report and write it to `output`, where other users cannot read it."""
    with explaining_errors(), reading(store) as new_context:
        page = render_report(new_context(), since, until, controller, site)
    close_new_files_to_others()
    try:
        if output != _STANDARD_OUTPUT and output.is_file() and output.stat().st_size:
            _prepare_to_replace(output)
        with click.open_file(output, "wb") as file:
            file.write(page.encode())
    except OSError as error:
        raise click.ClickException(f"Cannot write {output}: {error.strerror}.") from None


def _prepare_to_replace(path: Path) -> None:
    """Check that an existing file is an earlier report, and close it to other users."""
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_WITHIN_BYTES)
    if SIGNATURE.encode() not in start:
        raise click.ClickException(f"{path} exists and is not an earlier report. Name another file.")
    path.chmod(path.stat().st_mode & 0o770)
