"""The stat/report routes: past readings in buckets of five minutes, an hour or a day.

A scale is a size of bucket: "5minutes", "hourly" or "daily". A bucket's bytes are the rise of the counters in
`traffic_counters` over its time, so the twelve five-minute buckets of an hour add up to its hourly one.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from simulator.server import Response
from simulator.unifi.api_call import ApiCall
from simulator.unifi.envelopes import ok
from simulator.unifi.site import Row, Site
from simulator.unifi.system_info import retention_start
from simulator.unifi.traffic_counters import DEVICE_BYTES_PER_SECOND, daily_phase, traffic, wan_traffic

SECONDS_PER_BUCKET = {"5minutes": 300, "hourly": 3_600, "daily": 86_400}
# A client that has been away for longer is left out of the reports.
_MAX_ABSENCE_SECONDS = 7 * 86_400


@dataclass
class _Subject:
    """A site, device or client that a report covers. Its counters and gauges are functions of Unix seconds.

    `counters` returns running totals, such as {"rx_bytes": ..., "tx_bytes": ...}; a gauge returns one reading. Buckets
    that end by `first_seen` are left out.
    """

    id: str
    counters: Callable[[int], Row]
    gauges: dict[str, Callable[[int], float]] = field(default_factory=dict)
    first_seen: int = 0


def report(scale: str, subject_type: str, call: ApiCall, site: Site) -> Response:
    """Answer stat/report/<scale>.<subject_type> with a row for each subject and bucket.

    A row is like {"o": "ap", "oid": <its MAC>, "ap": <its MAC>}, plus the attributes that the request's `attrs` names,
    such as "time" and "rx_bytes".
    """
    buckets = _bucket_starts(scale, call, site)
    bucket_seconds = SECONDS_PER_BUCKET[scale]
    now = site.timestamp
    # A GET cannot choose attributes, and gets only ids.
    attributes = call.strings("attrs") if call.request.method == "POST" else []
    macs = call.strings("macs")

    rows = []
    for subject in SUBJECTS[subject_type](site):
        if macs and subject_type != "site" and subject.id not in macs:
            continue
        for start in buckets:
            end = start + bucket_seconds
            if end > subject.first_seen:
                values = _bucket_values(subject, start, min(end, now))
                wanted = {name: values[name] for name in attributes if name in values}
                rows.append({"o": subject_type, "oid": subject.id, subject_type: subject.id, **wanted})
    return ok(rows)


def _bucket_starts(scale: str, call: ApiCall, site: Site) -> range:
    """Return the Unix second at which each bucket starts, for those in the asked period that are still kept.

    `scale` is the size of a bucket, such as "hourly". The request gives its `start` and `end` in Unix milliseconds, and
    `site.milliseconds` is the present.
    """
    bucket_seconds = SECONDS_PER_BUCKET[scale]
    start_milliseconds = max(call.integer("start", 0), retention_start(f"{scale}_scale", site))
    end_milliseconds = min(call.integer("end", site.milliseconds), site.milliseconds)
    first_bucket = math.ceil(start_milliseconds / (bucket_seconds * 1_000)) * bucket_seconds
    return range(first_bucket, end_milliseconds // 1_000 + 1, bucket_seconds)


def _bucket_values(subject: _Subject, start: int, end: int) -> Row:
    """Return how far each of a subject's counters rose in a bucket, and its gauges at the bucket's start."""
    before = subject.counters(max(start, subject.first_seen))
    after = subject.counters(max(end, subject.first_seen))
    values: Row = {"time": start * 1_000}
    for name in after:
        values[name] = float(after[name] - before[name])
    for name, gauge in subject.gauges.items():
        values[name] = gauge(start)
    return values


def _byte_counters(key: str, bytes_per_second: int, moment: int) -> Row:
    """Return the byte counters of an access point or a client at a Unix second."""
    counters = traffic(key, bytes_per_second, 0, moment)
    received = counters["rx_bytes"]
    sent = counters["tx_bytes"]
    return {"rx_bytes": received, "tx_bytes": sent, "bytes": received + sent}


def _wan_byte_counters(mac: str, moment: int) -> Row:
    """Return a gateway's WAN byte counters at a Unix second."""
    counters = wan_traffic(mac, DEVICE_BYTES_PER_SECOND, 0, moment)
    return {"wan-rx_bytes": counters["rx_bytes"], "wan-tx_bytes": counters["tx_bytes"]}


def _daily_gauge(key: str, low: float, high: float) -> Callable[[int], float]:
    """Return a gauge that swings between `low` and `high` once a day. `key` fixes the time of its peak."""
    phase = daily_phase(key)

    def gauge(moment: int) -> float:
        angle = moment * math.tau / 86_400 + phase
        return round(low + (high - low) * (1 + math.sin(angle)) / 2, 2)

    return gauge


def _client_count_gauge(site: Site, share: float) -> Callable[[int], int]:
    """Return a gauge of how many clients are connected, out of a share of those that the site knew by then.

    `share` is 1 for the whole site, and less for one access point. From 65% to 85% of those are connected, depending on
    the time of day.
    """
    first_seen_times = sorted(user.get("first_seen", 0) for user in site.users)
    connected_share = _daily_gauge(site.seed, 0.65, 0.85)

    def gauge(moment: int) -> int:
        known_clients = bisect_right(first_seen_times, moment)
        return round(known_clients * share * connected_share(moment))

    return gauge


def _site_subjects(site: Site) -> Iterator[_Subject]:
    """Yield the site itself. Without a gateway it has no counters."""
    gauges: dict[str, Callable[[int], float]] = {"num_sta": _client_count_gauge(site, 1)}
    if mac := site.gateway.get("mac"):
        yield _Subject(site.id, partial(_wan_byte_counters, mac), gauges)
    else:
        yield _Subject(site.id, lambda moment: {}, gauges)


def _access_point_subjects(site: Site) -> Iterator[_Subject]:
    """Yield the access points, which share three quarters of the clients evenly."""
    macs = [device["mac"] for device in site.devices if device.get("type") == "uap"]
    client_count = _client_count_gauge(site, 0.75 / max(1, len(macs)))
    for mac in macs:
        counters = partial(_byte_counters, mac, DEVICE_BYTES_PER_SECOND)
        yield _Subject(mac, counters, {"num_sta": client_count, "satisfaction": _daily_gauge(mac, 90, 100)})


def _gateway_subjects(site: Site) -> Iterator[_Subject]:
    """Yield the gateway, if the site has one."""
    if mac := site.gateway.get("mac"):
        gauges = {
            "cpu": _daily_gauge(mac, 5, 25),
            "mem": _daily_gauge(mac, 42, 48),
            "loadavg_5": _daily_gauge(mac, 0.1, 0.9),
        }
        yield _Subject(mac, partial(_wan_byte_counters, mac), gauges)


def _client_subjects(site: Site) -> Iterator[_Subject]:
    """Yield the clients that are connected or were seen in the last week."""
    for user in site.users:
        mac = user.get("mac", "")
        link = site.links.get(mac)
        is_recent = mac in site.connections or user.get("last_seen", 0) > site.timestamp - _MAX_ABSENCE_SECONDS
        if link is None or not is_recent:
            continue
        subject = _Subject(
            mac, partial(_byte_counters, mac, link.bytes_per_second), first_seen=user.get("first_seen", 0)
        )
        if link.wlan_id:
            subject.gauges["signal"] = _daily_gauge(mac, -68, -50)
        yield subject


# By the last part of a report's route, as in stat/report/hourly.ap.
SUBJECTS: dict[str, Callable[[Site], Iterator[_Subject]]] = {
    "site": _site_subjects,
    "ap": _access_point_subjects,
    "gw": _gateway_subjects,
    "user": _client_subjects,
}
