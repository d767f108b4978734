"""A store in which step n holds the number n everywhere, so that anything lost or invented shows."""

from datetime import timedelta

from store.ingest.batch import Batch, FeedRead
from store.ingest.listing import Listing
from store.kinds.clients import Client
from store.writing.retention import Retention
from store.writing.writer import Writer
from tests.rig import START
from tests.store.batches import forward

_STEP = timedelta(minutes=20)
_CLIENTS = 50


def last_step(snapshot):
    """Asserts that the snapshot is whole."""
    [(step, changes, in_order, versions, traffic)] = snapshot.rows(
        "SELECT (SELECT max(outside_ports::INT) FROM port_forward), count(*), "
        "count(*) FILTER (new_value::INT = old_value::INT + 1), (SELECT count(*) FROM port_forward_history), "
        "(SELECT coalesce(sum(rx_bytes), 0) FROM client_sample) FROM change"
    )
    assert (changes, in_order, versions, traffic) == (step, step, step + 1, step * _CLIENTS)
    return step


def write_step(writer, step):
    # Every fourth step is a day on, so that retention always has something to do.
    at = START + step * _STEP + timedelta(days=step // 4)
    keys = [f"c{number}" for number in range(_CLIENTS)]
    clients = Listing([Client(key=key) for key in keys], samples={key: {"rx_bytes": step} for key in keys})
    listings = {"port_forward": Listing([forward("web", str(step))]), "client": clients}
    writer.write(
        Batch("home", "test", at, reads=[FeedRead(kind, "default", one, at, _STEP) for kind, one in listings.items()])
    )


def keep_writing(folder, tell):
    """Goes on from whatever is stored, telling of each phase as it begins."""
    tell(("migration", None))
    with Writer(folder) as writer:
        [(step,)] = writer._connection().execute("SELECT max(outside_ports::INT) FROM port_forward").fetchall()
        while True:
            tell(("poll", step))
            write_step(writer, step := step + 1)
            tell(("retention", None))
            while writer.tidy(Retention(timedelta(days=1))):
                pass
            tell(("publish", None))
            writer.publish()
