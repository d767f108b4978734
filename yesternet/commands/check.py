"""`check`: tries each controller, and says what is readable and why not."""

import contextlib
import sys
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

import click

from analysis.answers.cells import printable
from analysis.query.freshness import is_overdue
from analysis.text.phrases import choose
from collector.base.clock import SystemClock
from collector.base.settings import SettingError
from collector.probe import advice, survey
from store.errors import BadArgumentError, StoreError
from store.ingest.batch import Batch, Reading
from store.ingest.controller_identity import AnotherControllerError, SecondEntryError, histories, recognise
from store.ingest.controller_ids import marks_in
from store.layout import Layout
from store.reading.reader import Reader
from store.reading.snapshot import FeedStatus
from yesternet.cli_context import CliContext

_MARKS = {
    "ok": ("readable", "green"),
    "unsupported": ("unsupported", None),
    "unavailable": ("switched off", None),
    "partial": ("partly readable", "yellow"),
    "forbidden": ("forbidden", "yellow"),
    "failed": ("failed", "red"),
}


def check(places: CliContext, names: tuple[str, ...], *, evict: bool) -> bool:
    """Whether nothing failed."""
    controllers = places.controllers
    try:
        chosen = [choose("controller", name, controllers) for name in names] or list(controllers)
    except BadArgumentError as error:
        raise click.UsageError(str(error)) from None
    verdicts = []
    contacted: dict[str, Batch] = {}
    for name in chosen:
        settings = controllers[name]
        click.secho(f"{name} ({settings.type}, {settings.url})", bold=True)
        feeds = _stored_feeds(places, name)
        if settings.type == "fmc" and settings.username and not evict and _is_being_collected(places, feeds):
            click.echo("  Not contacted: a login would end a running collector's session (--evict does so anyway).")
            if not feeds:
                click.echo(
                    "  No poll of it can be read from the store, so nothing is known. Run this as the store's user."
                )
                verdicts.append(False)
                continue
            click.echo("  This is what the collector last saw:")
            verdicts.append(print_outcomes(settings.type, ((feed.kind, feed.status, feed.error) for feed in feeds)))
        else:
            verdicts.append(_contact(places, name, contacted))
    return all(verdicts)


def _contact(places: CliContext, name: str, contacted: dict[str, Batch]) -> bool:
    """Poll a controller, print how that went and add the poll to `contacted`. Return whether nothing failed."""
    settings = places.controllers[name]

    def show_progress(reading: Reading) -> bool:
        if sys.stderr.isatty():
            click.echo(f"  read {reading.kind}\x1b[K\r", nl=False, err=True)
        return True

    try:
        batch = survey(settings, settings.credentials(), SystemClock(), show_progress)
    except SettingError as error:
        click.secho(f"  failed: {error}.", fg="red")
        return False
    finally:
        if sys.stderr.isatty():
            click.echo("\x1b[K", nl=False, err=True)
    outcomes = ((reading.kind, reading.result.status, reading.result.error) for reading in batch.readings)
    went_well = print_outcomes(settings.type, outcomes)
    batch.controller = name
    batch.replacement = settings.replacement
    try:
        _check_identity(places, batch, contacted)
    except (AnotherControllerError, SecondEntryError) as error:
        click.secho(f"  failed: {str(error).removesuffix('.')}.", fg="red")
        return False
    contacted[name] = batch
    return went_well


def _check_identity(places: CliContext, batch: Batch, contacted: dict[str, Batch]) -> None:
    """Raise what the collector would, if it would not store this poll."""
    stored = {}
    with contextlib.suppress(StoreError), Reader(places.store) as reader, reader.snapshot().cursor() as cursor:
        stored = {
            name: history._replace(is_in_config=name in places.controllers)
            for name, history in histories(cursor, batch.type).items()
        }
    if former_name := recognise(batch, stored).former_name:
        click.echo(f"  It is stored as {former_name}. That history carries on when the collector next starts.")
    if batch.controller not in stored:
        for name, earlier in contacted.items():
            if earlier.type == batch.type and marks_in(batch).duplicates(marks_in(earlier)):
                raise SecondEntryError(batch.controller, name)


def print_outcomes(product: str, outcomes: Iterable[tuple[str, str, str | None]]) -> bool:
    """Prints each kind under its status and error. Whether nothing failed."""
    groups: dict[tuple[str, str], set[str]] = defaultdict(set)
    for kind, status, error in outcomes:
        groups[status, error or ""].add(kind)
    is_blind = all(status not in ("ok", "partial") for status, _ in groups)
    for (status, error), kinds in sorted(groups.items(), key=lambda group: list(_MARKS).index(group[0][0])):
        label, colour = _MARKS[status]
        what = "everything" if is_blind and len(groups) == 1 else ", ".join(sorted(kinds))
        click.echo(f"  {click.style(label, fg=colour)}: {what}")
        for line in filter(None, (error, advice(product, status, error, is_all=is_blind))):
            click.echo(f"    {printable(line)}")
    return not (groups and is_blind) and all(status != "failed" for status, _ in groups)


def _stored_feeds(places: CliContext, controller: str) -> list[FeedStatus]:
    with contextlib.suppress(StoreError), Reader(places.store) as reader:
        return [feed for feed in reader.snapshot().feeds if feed.controller == controller and not feed.retired_at]
    return []


def _is_being_collected(places: CliContext, feeds: list[FeedStatus]) -> bool:
    try:
        return Layout(places.store).has_collector()
    except PermissionError:
        # The lock is closed to other users. So may the whole store be, and then it is safer to assume one.
        return not feeds or not all(is_overdue(feed, datetime.now(UTC)) for feed in feeds)
