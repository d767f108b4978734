"""A new kind needs only its class, and gets whatever its traits ask for."""

from store.catalogue import Metric
from store.ingest.listing import Listing
from store.kinds import KINDS
from store.kinds.base import Entity, fact
from store.traits import Presence, WellWhen
from tests.store.batches import write


class Fan(Entity):
    """A cooling fan, with no traits."""

    brief = ("turning",)

    turning: bool | None = fact("Whether it turns.")


class Tunnel(Entity):
    """A VPN tunnel, with traits."""

    brief = ("connected",)
    well_when = WellWhen("connected")
    presence = Presence("Connected", "Down", is_outage=True)
    metrics = (
        Metric("rx_drops", "counter_1", "Packets dropped on the way in.", part_of="drops"),
        Metric("tx_drops", "counter_2", "Packets dropped on the way out.", part_of="drops"),
        Metric("jitter_ms", "gauge_1", "Variation of the round trip.", synonyms=("wobble",)),
    )

    connected: bool | None = fact("Whether its peer answers.")


def test_kind_without_traits_is_answered_and_nothing_is_claimed_of_it(store):
    store.restart(kinds=[*KINDS, Fan])
    for turning in (True, False):
        write(store, [Fan(key="f", name="Rear fan", turning=turning)], "fan")
    changed = store.answer("what_changed")
    assert [row["field"] for row in changed.rows] == ["turning"]
    assert "did not come back" not in changed.headline
    assert "at every poll" not in store.ask("history", ref="Rear fan")
    assert "may have one" in store.ask("references", ref="Rear fan")


def test_traits_bring_outages_sums_and_synonyms(store):
    store.restart(kinds=[*KINDS, Tunnel])
    for connected, drops in ((True, 0), (True, 5), (False, 7)):
        samples = {"t": {"rx_drops": drops, "tx_drops": drops, "jitter_ms": 3}}
        write(store, Listing([Tunnel(key="t", name="Branch", connected=connected)], samples=samples), "tunnel")
    assert "1 tunnel went down and did not come back" in store.answer("what_changed").headline
    assert "Down 1 time" in store.ask("history", ref="Branch")
    assert store.answer("metrics", metric="drops").rows[0]["total"] == 14
    assert store.answer("metrics", metric="wobble").rows[0]["mean"] == 3
