"""Past readings in buckets. Bytes are differences of the live counters' curve, so every scale adds up alike."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from zlib import crc32

from simulator.server import Response
from simulator.unifi.calls import Call
from simulator.unifi.envelopes import ok
from simulator.unifi.noise import DEVICE_BYTES_PER_SECOND, traffic, wan_traffic
from simulator.unifi.site import Row, Site
from simulator.unifi.system import kept_since

SCALES = {"5minutes": 300, "hourly": 3_600, "daily": 86_400}
_LONG_GONE_SECONDS = 7 * 86_400


@dataclass
class _Subject:
    """Counters and gauges are functions of Unix seconds."""

    oid: str
    counters: Callable[[int], Row]
    gauges: dict[str, Callable[[int], float]] = field(default_factory=dict)
    first_seen: int = 0


def report(scale: str, kind: str, call: Call, site: Site) -> Response:
    step, now = SCALES[scale], site.timestamp
    start = max(call.number("start", 0), kept_since(f"{scale}_scale", site))
    end = min(call.number("end", site.milliseconds), site.milliseconds)
    buckets = range(-(-start // (step * 1_000)) * step, end // 1_000 + 1, step)
    # A GET has no say in the attributes, and gets only ids.
    attributes = call.words("attrs") if call.request.method == "POST" else []
    macs = call.words("macs")

    rows = []
    for subject in SUBJECTS[kind](site):
        if macs and kind != "site" and subject.oid not in macs:
            continue
        for bucket in buckets:
            if bucket + step > subject.first_seen:
                values = _values(subject, bucket, min(bucket + step, now))
                wanted = {name: values[name] for name in attributes if name in values}
                rows.append({"o": kind, "oid": subject.oid, kind: subject.oid, **wanted})
    return ok(rows)


def _values(subject: _Subject, start: int, end: int) -> Row:
    before, after = subject.counters(max(start, subject.first_seen)), subject.counters(max(end, subject.first_seen))
    return {
        "time": start * 1_000,
        **{name: float(after[name] - before[name]) for name in after},
        **{name: gauge(start) for name, gauge in subject.gauges.items()},
    }


def _bytes(key: str, rate: int, moment: int) -> Row:
    counters = traffic(key, rate, 0, moment)
    received, sent = counters["rx_bytes"], counters["tx_bytes"]
    return {"rx_bytes": received, "tx_bytes": sent, "bytes": received + sent}


def _wan_bytes(mac: str, moment: int) -> Row:
    counters = wan_traffic(mac, DEVICE_BYTES_PER_SECOND, 0, moment)
    return {"wan-rx_bytes": counters["rx_bytes"], "wan-tx_bytes": counters["tx_bytes"]}


def _wave(key: str, low: float, high: float, moment: int) -> float:
    angle = moment * math.tau / 86_400 + crc32(key.encode()) % 628 / 100
    return round(low + (high - low) * (1 + math.sin(angle)) / 2, 2)


def _crowd(site: Site, share: float) -> Callable[[int], int]:
    arrivals = sorted(user.get("first_seen", 0) for user in site.users)
    return lambda moment: round(bisect_right(arrivals, moment) * share * _wave(site.seed, 0.65, 0.85, moment))


def _site(site: Site) -> Iterator[_Subject]:
    mac = site.gateway.get("mac")
    yield _Subject(site.id, partial(_wan_bytes, mac) if mac else lambda moment: {}, {"num_sta": _crowd(site, 1)})


def _access_points(site: Site) -> Iterator[_Subject]:
    macs = [device["mac"] for device in site.devices if device.get("type") == "uap"]
    crowd = _crowd(site, 0.75 / max(1, len(macs)))
    for mac in macs:
        counters = partial(_bytes, mac, DEVICE_BYTES_PER_SECOND)
        yield _Subject(mac, counters, {"num_sta": crowd, "satisfaction": partial(_wave, mac, 90, 100)})


def _gateway(site: Site) -> Iterator[_Subject]:
    if mac := site.gateway.get("mac"):
        ranges = {"cpu": (5, 25), "mem": (42, 48), "loadavg_5": (0.1, 0.9)}
        yield _Subject(mac, partial(_wan_bytes, mac), {name: partial(_wave, mac, *ranges[name]) for name in ranges})


def _clients(site: Site) -> Iterator[_Subject]:
    for user in site.users:
        mac = user.get("mac", "")
        recent = mac in site.connections or user.get("last_seen", 0) > site.timestamp - _LONG_GONE_SECONDS
        if recent and (link := site.links.get(mac)):
            subject = _Subject(mac, partial(_bytes, mac, link.bytes_per_second), first_seen=user.get("first_seen", 0))
            if link.wlan_id:
                subject.gauges["signal"] = partial(_wave, mac, -68, -50)
            yield subject


SUBJECTS: dict[str, Callable[[Site], Iterator[_Subject]]] = {
    "site": _site,
    "ap": _access_points,
    "gw": _gateway,
    "user": _clients,
}
