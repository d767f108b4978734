"""The jobs that have deployed configuration to the firewalls, as events."""

from datetime import datetime, timedelta

from collector.base.mapping import Row, lowered, map_events, rows_in
from collector.fmc import paging
from collector.fmc.api import DEVICES_PATH, FmcApi, list_path
from store.ingest.listing import Listing
from store.kinds.events import Event

FEED_KIND = "deployment_event"

# Jobs are listed newest first, so one page is enough. It is a long one unless they were read recently.
_RECENTLY = timedelta(hours=1)
_SHORT_PAGE_SIZE = 50
_LONG_PAGE_SIZE = 1000


def read_deployments(api: FmcApi, domain: str) -> Listing:
    """Return an event for each of a domain's latest jobs. A running job's event is replaced when the job ends."""
    last_read_at = api.poll.previous.last_good_at.get((domain, FEED_KIND))
    # Jobs are listed newest first, and only the first page is read. A short one does after a recent read.
    page_size = _LONG_PAGE_SIZE
    if last_read_at and api.poll.batch.started_at - last_read_at < _RECENTLY:
        page_size = _SHORT_PAGE_SIZE
    jobs = paging.read_page(api.session, list_path(domain, "deployment/jobhistories"), {"limit": page_size}).rows

    domains_by_device = _domains_by_device(api)
    # Each job is stored in one domain only: that of one of its firewalls, or else the top one, `domains[0]`.
    domain_jobs = [job for job in jobs if _domain_of(job, domains_by_device, api.domains[0]) == domain]
    listing = Listing()
    map_events(domain_jobs, lambda job: _to_event(api, job), listing)
    return listing


def _domains_by_device(api: FmcApi) -> dict[str, str]:
    """Return the domain that owns each firewall, by the firewall's id."""
    domains = {}
    for domain in api.domains:
        for device in api.owned_rows(domain, DEVICES_PATH):
            domains[str(device.get("id"))] = domain
    return domains


def _domain_of(job: Row, domains_by_device: dict[str, str], top_domain: str) -> str:
    """Return the one domain in which a job is stored: that of its first firewall that still exists, or the top one.

    A job names its firewalls like {"deviceList": [{"deviceUUID": "...", "deviceName": "fw-1"}]}. They are taken in the
    order of their ids, so that every poll picks the same one.
    """
    device_ids = sorted(str(device.get("deviceUUID")) for device in rows_in(job.get("deviceList")))
    for device_id in device_ids:
        if device_id in domains_by_device:
            return domains_by_device[device_id]
    return top_domain


def _to_event(api: FmcApi, job: Row) -> Event:
    """Return the event of one job."""
    status = lowered(job["jobStatus"])
    device_names = sorted(str(device.get("deviceName")) for device in rows_in(job.get("deviceList")))
    message = f"{job.get('jobName')} to {', '.join(device_names)}: {status}"
    note = api.references.scrubber.output(job.get("deploymentNote") or "").strip()
    if note:
        message += f" ({note})"
    return Event(
        key=f"job/{job['id']}",
        occurred_at=datetime.fromisoformat(job["startTime"]),
        type=lowered(job.get("jobType")) or "deployment",
        severity="error" if "fail" in status else "info",
        message=message,
        actor=job.get("user"),
        attributes={"status": status, "devices": device_names},
    )
