"""Writes to a store directly, as any vendor's collector would."""

from datetime import timedelta

from store.ingest.batch import Batch, FeedRead
from store.ingest.listing import Listing
from store.kinds.networks import PortForward

INTERVAL = timedelta(minutes=5)


def forward(key, port="80", **fields):
    return PortForward(key=key, **{"name": key.title(), "outside_ports": port} | fields)


def write(store, result, kind="port_forward", *, site="default", version=None, minutes=5, publish=True):
    """`result` is a list of entities, a Listing or a Failure. Returns the time at which it was stored."""
    store.clock.advance(minutes=minutes)
    now = store.clock.now()
    reading = FeedRead(kind, site, Listing(result) if isinstance(result, list) else result, now, INTERVAL)
    outcome = store.writer.write(Batch("home", "test", now, version=version, reads=[reading]))
    if publish:
        store.publish_before_reading()
    return outcome.polls[0].started_at


def write_all(store, listings, *, controller="fw", product="fmc", site="default", group=None):
    """Several kinds in one poll, by name."""
    store.clock.advance(minutes=5)
    now = store.clock.now()
    readings = [
        FeedRead(kind, site, Listing(result) if isinstance(result, list) else result, now, INTERVAL)
        for kind, result in listings.items()
    ]
    store.writer.write(Batch(controller, product, now, group=group, reads=readings))
    store.publish_before_reading()
