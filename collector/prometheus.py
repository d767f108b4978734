"""The collector's own health, as a text file for Prometheus's node exporter."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import structlog
from prometheus_client import CollectorRegistry, Gauge, write_to_textfile

from collector.poller import Poller
from store.ingest.listing import Status

log = structlog.get_logger()


def write_health(path: Path, pollers: Sequence[Poller], published_at: float, snapshot: Path) -> None:
    """Write how each controller's last poll went, and when the snapshot was published. A failure is only logged."""
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"yesternet_{name}", meaning, labels, registry=registry)

    up = gauge("up", "Whether the last poll read something and was stored.", "controller")
    finished = gauge("last_poll_timestamp_seconds", "When the last poll ended.", "controller")
    seconds = gauge("poll_duration_seconds", "How long the last poll took.", "controller")
    interval = gauge("poll_interval_seconds", "How often it is meant to be polled.", "controller")
    reads = gauge("reads", "Reads in the last poll, by status.", "controller", "status")
    for poller in pollers:
        interval.labels(poller.name).set(poller.interval.total_seconds())
        if result := poller.latest:
            up.labels(poller.name).set(bool(result.statuses) and not result.is_down)
            finished.labels(poller.name).set(result.finished_at.timestamp())
            seconds.labels(poller.name).set(result.seconds)
            for status in get_args(Status):
                reads.labels(poller.name, status).set(result.statuses[status])
    gauge("last_publish_timestamp_seconds", "When a snapshot was last published.").set(published_at)
    try:
        gauge("snapshot_bytes", "Size of that snapshot.").set(snapshot.stat().st_size)
        write_to_textfile(str(path), registry)
        # The exporter runs as another user, and none of this is private.
        path.chmod(0o644)
    except OSError as error:
        log.warning("cannot write prometheus_file", path=str(path), error=error.strerror)
