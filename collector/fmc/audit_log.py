"""The saves in an FMC's audit log. They are events, and they tell the poll that configuration must be read again.

A record is like {"auditId": "...", "time": 1799400000, "username": "sam", "subSystem": "Objects > Object Management",
"message": "..."}. Its `subSystem` is the menu of the web UI. A save is any record from a menu but a "Page View".
"""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from urllib.parse import quote

import structlog

from collector.base.errors import ControllerError, ReadError
from collector.base.mapping import Row, as_number, lowered, map_events, rows_in
from collector.fmc import paging
from collector.fmc.api import FmcApi
from collector.fmc.session import PLATFORM_PATH
from store.ingest.listing import Listing
from store.kinds.events import Event

log = structlog.get_logger()

FEED_KIND = "admin_event"

# The log gives only its newest hundred records, so it is walked backwards by time.
_PAGE_SIZE = 100
_MAX_PAGES = 50
# How far back the first poll reads.
_FIRST_LOOK_BACK = timedelta(days=30)
# Each poll reads this much of the log again, in case a record has been written late.
_OVERLAP_SECONDS = 120
# The details of a save cost a request.
_MAX_SAVES_WITH_DETAILS = 30
# Matches the web UI's menus, such as "Objects > Object Management". That leaves out our own requests.
_MENU_FILTER = "%>%"
# The message of an edit, with the name of what was edited.
_EDIT_MESSAGE = re.compile(
    r"(?:(?:Save|Delete|Create) Policy|create|delete|save|update|edit) (?P<name>.+?)(?::[0-9]+)?", re.IGNORECASE
)
# A save under a menu with one of these endings names the firewall, and not the part of it that was edited.
_SUBJECT_KINDS_BY_MENU = {"Interfaces": "interfaces", "Routing": "routes"}


class _Cursor(NamedTuple):
    """How far the log has been read. It is stored as a JSON list."""

    # Where the next poll starts, in seconds since 1970.
    since: int
    # The keys of the saves from then on that are known already.
    known_keys: list[str]


def read_saves(api: FmcApi, domain: str, saved_menus: set[str]) -> Listing:
    """Return the events of a domain's new saves, and add the menus under which they were made to `saved_menus`.

    A save is any record from the web UI but a page view. `saved_menus`, such as {"Objects > Object Management"}, tells
    the caller which configuration to read again.
    """
    stored_cursor = api.poll.previous.cursors.get((domain, FEED_KIND))
    if stored_cursor:
        cursor = _Cursor(*json.loads(stored_cursor))
    else:
        cursor = _Cursor(since=int((api.poll.batch.started_at - _FIRST_LOOK_BACK).timestamp()), known_keys=[])

    listing = Listing()
    path = f"{PLATFORM_PATH}/domain/{quote(domain, safe='')}/audit"
    records = _fetch_records(api, path, cursor.since, listing)
    saves = {key: record for key, record in records.items() if record.get("message") != "Page View"}
    known_keys = set(cursor.known_keys)
    new_saves = [record for key, record in saves.items() if key not in known_keys]
    saved_menus.update(str(record.get("subSystem")) for record in new_saves)

    # A save that names another of the polled domains is left to that domain's feed.
    domain_saves = [record for record in new_saves if _belongs_to(record, domain, api.domains)]
    map_events(domain_saves, lambda record: _to_save_event(api, record), listing)
    # Details serve to attribute changes, and the first poll finds no changes.
    if stored_cursor:
        _add_detail_events(api, path, domain_saves[:_MAX_SAVES_WITH_DETAILS], listing)
    listing.cursor = json.dumps(_next_cursor(cursor, records, saves))
    return listing


def _next_cursor(cursor: _Cursor, records: dict[str, Row], saves: dict[str, Row]) -> _Cursor:
    """Return the cursor for the next poll, which starts a little before the newest record.

    `records` is all that this poll read, and `saves` is those that are not page views. Both are by their events' keys.
    """
    since = cursor.since
    for record in records.values():
        since = max(since, _time_of(record) - _OVERLAP_SECONDS)
    return _Cursor(since, sorted(key for key, record in saves.items() if _time_of(record) >= since))


def _fetch_records(api: FmcApi, path: str, since: int, listing: Listing) -> dict[str, Row]:
    """Return the web UI's records from a time on, by key. Say in the listing if some could not be reached.

    The FMC gives the newest page first, so each further request ends at the oldest time in the page before it.
    """
    records: dict[str, Row] = {}
    query: Row = {"limit": _PAGE_SIZE, "subsystem": _MENU_FILTER, "starttime": since}
    for _ in range(_MAX_PAGES):
        rows = paging.read_page(api.session, f"{path}/auditrecords", query).rows
        for row in rows:
            # Some versions ignore the filters, so apply them again. A record from the web UI has a menu as its
            # `subSystem`, such as "Objects > Object Management".
            if ">" in str(row.get("subSystem")) and _time_of(row) >= since:
                records[_key_of(row)] = row
        oldest_time = min((_time_of(row) for row in rows), default=0)
        if len(rows) < _PAGE_SIZE or oldest_time < since:
            return records

        end_time = query.get("endtime")
        if end_time is None or oldest_time < end_time:
            query["endtime"] = oldest_time
        elif oldest_time == end_time:
            # The whole page is from one second. Skip the rest of that second, to reach what is older.
            listing.problems.messages = ["more records were made in one second than the FMC will list"]
            query["endtime"] = oldest_time - 1
        else:
            # The FMC has ignored the end time, so it would give the same page for ever.
            break
    listing.problems.messages = ["the oldest of the new records could not be read"]
    return records


def _time_of(record: Row) -> int:
    """Return when a record was made, in seconds since 1970, or 0 if it does not say."""
    return int(as_number(record.get("time")) or 0)


def _key_of(record: Row) -> str:
    """Return the key of a record's event. A record without an id is known by its time, user and menu."""
    identity = record.get("auditId") or (record.get("time"), record.get("username"), record.get("subSystem"))
    return f"audit/{identity}"


def _belongs_to(record: Row, domain: str, domains: list[str]) -> bool:
    """Return whether a record is stored in this domain, as it is unless it names another one that we read."""
    domains_by_digits = {_digits_of(known_domain): known_domain for known_domain in domains}
    return domains_by_digits.get(_digits_of(str(record.get("domain"))), domain) == domain


def _digits_of(uuid: str) -> str:
    """Return a domain's id as the log can spell it: in capitals and without hyphens."""
    return uuid.replace("-", "").upper()


def _to_save_event(api: FmcApi, record: Row) -> Event:
    """Return the event of one save."""
    message = api.references.scrubber.output(record["message"])
    edit = _EDIT_MESSAGE.fullmatch(message)
    menu = record["subSystem"]
    # A save of interfaces or routes names only the firewall, so the menu must tell which kind was edited.
    subject_kind = next((kind for ending, kind in _SUBJECT_KINDS_BY_MENU.items() if menu.endswith(ending)), None)
    return Event(
        key=_key_of(record),
        occurred_at=datetime.fromtimestamp(record["time"], UTC),
        type="audit",
        severity="info",
        message=f"{menu}: {message}",
        subject_kind=subject_kind,
        subject_name=edit["name"] if edit else None,
        actor=record.get("username"),
        is_edit=edit is not None,
        attributes=api.references.attributes_of({"ipAddress": record.get("source")}),
    )


def _add_detail_events(api: FmcApi, path: str, saves: list[Row], listing: Listing) -> None:
    """Add an event to the listing for each entity that these saves touched, as far as the FMC tells.

    `path` is that of the domain's audit API.
    """
    try:
        for record in saves:
            map_events(_fetch_details(api, path, record), lambda detail: _to_detail_event(api, detail), listing)
    except ControllerError:
        raise
    except ReadError as error:
        # The saves are known without their details; their actors are then only likely.
        log.debug("the details of a save could not be read", error=str(error))


def _fetch_details(api: FmcApi, path: str, record: Row) -> list[Row]:
    """Return a row for each entity that a save touched. Each row also holds the save's own record, under "record".

    `path` is that of the domain's audit API. Only FMC 7.4 and later give these details.
    """
    if not (record.get("snapshotId") and record.get("auditId")):
        return []
    query = {"auditLogId": record["auditId"], "snapshotId": record["snapshotId"]}
    rows = rows_in(paging.read_body(api.session, f"{path}/configchanges", query).get("items"))
    return [row | {"record": record} for row in rows if row.get("entityUUID") and row.get("action")]


def _to_detail_event(api: FmcApi, detail: Row) -> Event:
    """Return the event of one entity that a save touched. Its values are not kept: secrets are among them.

    `detail` is a row from `_fetch_details`.
    """
    record = detail["record"]
    message = f"{lowered(detail['action'])} {detail.get('entityType')} {detail.get('entityName')}"
    return Event(
        key=f"{_key_of(record)}/{detail['entityUUID']}",
        occurred_at=datetime.fromtimestamp(record["time"], UTC),
        type="audit_detail",
        severity="info",
        message=api.references.scrubber.output(message),
        subject_key=detail["entityUUID"],
        subject_name=detail.get("entityName"),
        actor=record.get("username"),
        is_edit=True,
        # It names the entity by its id, so the actor of the change is certain and not just likely.
        is_certain=True,
    )
