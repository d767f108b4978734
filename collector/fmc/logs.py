"""The audit log's saves, and deployments."""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote

import structlog

from collector.base.errors import ControllerError, ReadError
from collector.base.mapping import Row, as_number, lowered, map_events, rows_in
from collector.fmc import paging
from collector.fmc.api import DEVICES, FmcApi
from collector.fmc.session import PLATFORM
from store.ingest.listing import Listing
from store.kinds.events import Event

log = structlog.get_logger()

AUDIT, DEPLOYMENTS = "admin_event", "deployment_event"

# The log gives only its newest hundred, so it is walked backwards by time.
_AUDIT_PAGE, _MOST_AUDIT_PAGES = 100, 50
_FIRST_LOOK = timedelta(days=30)
_OVERLAP_SECONDS = 120
_MOST_DETAILED_SAVES = 30
# Records of the web UI's menus, such as "Objects > Object Management". That leaves out our own requests.
_MENUS = "%>%"
_SUBJECT = re.compile(
    r"(?:(?:Save|Delete|Create) Policy|create|delete|save|update|edit) (.+?)(?::[0-9]+)?", re.IGNORECASE
)
# These name the firewall, and not its part that was edited.
_PARTS = {"Interfaces": "interfaces", "Routing": "routes"}


def read_audit(api: FmcApi, domain: str, menus: set[str]) -> Listing:
    """Adds the menus under which something has been saved since the last poll."""
    listing = Listing()
    cursor = api.poll.previous.cursors.get((domain, AUDIT))
    since, seen = json.loads(cursor) if cursor else (int((api.poll.batch.started_at - _FIRST_LOOK).timestamp()), [])
    path = f"{PLATFORM}/domain/{quote(domain, safe='')}/audit"
    records = _walk_back(api, path, since, listing)
    saves = {key: record for key, record in records.items() if record.get("message") != "Page View"}
    seen = set(seen)
    news = {key: record for key, record in saves.items() if key not in seen}
    menus |= {str(record.get("subSystem")) for record in news.values()}
    own = [record for record in news.values() if _belongs(record, domain, api.domains)]
    map_events(own, lambda record: _save(api, record), listing)
    try:
        for record in own[:_MOST_DETAILED_SAVES] if cursor else ():
            map_events(_details(api, path, record), lambda detail: _detail(api, detail), listing)
    except ControllerError:
        raise
    except ReadError as error:
        # The saves are known without them; their actors are then only likely.
        log.debug("the details of a save could not be read", error=str(error))
    since = max([since, *(_time(record) - _OVERLAP_SECONDS for record in records.values())])
    listing.cursor = json.dumps([since, sorted(key for key, record in saves.items() if _time(record) >= since)])
    return listing


def _walk_back(api: FmcApi, path: str, since: int, listing: Listing) -> dict[str, Row]:
    records: dict[str, Row] = {}
    query: Row = {"limit": _AUDIT_PAGE, "subsystem": _MENUS, "starttime": since}
    for _ in range(_MOST_AUDIT_PAGES):
        page, _ = paging.read_page(api.session, f"{path}/auditrecords", query)
        # Some versions ignore the filters.
        records |= {_key(row): row for row in page if ">" in str(row.get("subSystem")) and _time(row) >= since}
        oldest = min(map(_time, page), default=0)
        if len(page) < _AUDIT_PAGE or oldest < since:
            return records
        if oldest > query.get("endtime", oldest):
            break
        if oldest == query.get("endtime"):
            listing.problems.messages = ["more records were made in one second than the FMC will list"]
        query["endtime"] = oldest - (oldest == query.get("endtime"))
    listing.problems.messages = ["the oldest of the new records could not be read"]
    return records


def _time(record: Row) -> int:
    return int(as_number(record.get("time")) or 0)


def _key(record: Row) -> str:
    return f"audit/{record.get('auditId') or (record.get('time'), record.get('username'), record.get('subSystem'))}"


def _belongs(record: Row, domain: str, domains: list[str]) -> bool:
    owners = {uuid.replace("-", "").upper(): uuid for uuid in domains}
    return owners.get(str(record.get("domain")).replace("-", "").upper(), domain) == domain


def _save(api: FmcApi, record: Row) -> Event:
    message = api.references.scrubber.output(record["message"])
    subject = _SUBJECT.fullmatch(message)
    part = next((kind for word, kind in _PARTS.items() if record["subSystem"].endswith(word)), None)
    return Event(
        key=_key(record),
        occurred_at=datetime.fromtimestamp(record["time"], UTC),
        type="audit",
        severity="info",
        message=f"{record['subSystem']}: {message}",
        subject_kind=part,
        subject_name=subject[1] if subject else None,
        actor=record.get("username"),
        is_edit=subject is not None,
        attributes=api.references.attributes({"ipAddress": record.get("source")}),
    )


def _details(api: FmcApi, path: str, record: Row) -> list[Row]:
    """From 7.4 the FMC tells which things a save touched. Their values are not kept: secrets are among them."""
    if not (record.get("snapshotId") and record.get("auditId")):
        return []
    query = {"auditLogId": record["auditId"], "snapshotId": record["snapshotId"]}
    rows = rows_in(paging.read_body(api.session, f"{path}/configchanges", query).get("items"))
    return [row | {"record": record} for row in rows if row.get("entityUUID") and row.get("action")]


def _detail(api: FmcApi, detail: Row) -> Event:
    record = detail["record"]
    return Event(
        key=f"{_key(record)}/{detail['entityUUID']}",
        occurred_at=datetime.fromtimestamp(record["time"], UTC),
        type="audit_detail",
        severity="info",
        message=api.references.scrubber.output(
            f"{lowered(detail['action'])} {detail.get('entityType')} {detail.get('entityName')}"
        ),
        subject_key=detail["entityUUID"],
        subject_name=detail.get("entityName"),
        actor=record.get("username"),
        is_edit=True,
        is_certain=True,
    )


def read_deployments(api: FmcApi, domain: str) -> Listing:
    """Newest first, so one page is enough. A job that is still running is replaced when it ends."""
    read_at = api.poll.previous.last_good_at.get((domain, DEPLOYMENTS))
    is_recent = read_at and api.poll.batch.started_at - read_at < timedelta(hours=1)
    address = api.address(domain, "deployment/jobhistories")
    rows, _ = paging.read_page(api.session, address, {"limit": 50 if is_recent else 1000})
    homes = {str(device.get("id")): home for home in api.domains for device in api.own(home, DEVICES)}

    def is_here(job: Row) -> bool:
        devices = sorted(str(device.get("deviceUUID")) for device in rows_in(job.get("deviceList")))
        return next((homes[device] for device in devices if device in homes), api.domains[0]) == domain

    listing = Listing()
    map_events(filter(is_here, rows), lambda job: _deployment(api, job), listing)
    return listing


def _deployment(api: FmcApi, job: Row) -> Event:
    status: Any = lowered(job["jobStatus"])
    devices = sorted(str(device.get("deviceName")) for device in rows_in(job.get("deviceList")))
    note = api.references.scrubber.output(job.get("deploymentNote") or "").strip()
    return Event(
        key=f"job/{job['id']}",
        occurred_at=datetime.fromisoformat(job["startTime"]),
        type=lowered(job.get("jobType")) or "deployment",
        severity="error" if "fail" in status else "info",
        message=f"{job.get('jobName')} to {', '.join(devices)}: {status}{f' ({note})' if note else ''}",
        actor=job.get("user"),
        attributes={"status": status, "devices": devices},
    )
