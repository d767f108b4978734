import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulator.unifi.generated import generated_site
from store.errors import BadArgumentError
from store.ingest.listing import Listing, Order
from store.kinds.firewall import FirewallRule
from tests.store.batches import forward, write


def net(store, **arguments):
    rows = store.answer("what_changed", net=True, **arguments).rows
    return sorted((row["key"], row["field"] or row["op"], row["old_value"], row["new_value"]) for row in rows)


def test_the_net_difference_is_that_of_the_two_states(store):
    """Each example goes on from the last, in one store."""
    # Enough rows stay that no loss is a sudden one, which would be recorded a poll later.
    anchors = [forward(f"anchor{number}") for number in range(4)]
    write(store, anchors)

    @settings(max_examples=12)
    @given(st.lists(st.dictionaries(st.sampled_from("abc"), st.sampled_from("123")), min_size=2, max_size=5))
    def check(states):
        times = [
            write(store, [*anchors, *map(forward, state, state.values(), strict=False)], publish=False)
            for state in states
        ]
        store.writer.publish()
        first, last = states[0], states[-1]
        returned = {key for key in first.keys() & last.keys() if not all(key in state for state in states)}
        expected = [
            *((key, "added") for key in last.keys() - first.keys()),
            *((key, "removed") for key in first.keys() - last.keys()),
            *((key, "outside_ports") for key in first.keys() & last.keys() - returned if first[key] != last[key]),
        ]
        rows = net(store, since=times[0].isoformat())
        assert [row[:2] for row in rows if row[0] not in returned] == sorted(expected)
        for key, _, before, after in (row for row in rows if row[0] not in returned):
            assert (before and before[-1], after and after[-1]) == (first.get(key), last.get(key))
        assert {row[0] for row in rows if row[1] == "added"} >= returned

    check()


@pytest.mark.parametrize(
    ("orders", "moved"),
    [
        (["abc", "cab", "abc"], []),
        (["abc", "cab", "xcab", "xabc"], []),
        (["abc", "cab", "xcab", "xacb"], ["c"]),
    ],
)
def test_a_rule_that_moved_back_is_no_net_change(store, orders, moved):
    for order in orders:
        listing = Listing([FirewallRule(key=key, name=key) for key in order], orders={"p": Order("P", list(order))})
        write(store, listing, "firewall_rule")
    assert store.answer("what_changed", field="moved").total >= 2
    assert set(moved) <= (found := {row[0] for row in net(store, field="moved")})
    assert bool(found) == bool(moved)


def test_a_busy_day_fits_in_a_screen_and_loses_nothing(rig):
    site = generated_site("big", devices=40, clients=50, seed=1, now=rig.clock.now())
    rig.console.sites.append(site)
    rig.poll()
    for device in site.devices:
        device["version"] = "9.9.9"
    rig.row("port_forwards", "Plex")["dst_port"] = "1"
    rig.row("devices", "Garage AP")["state"] = 0
    rig.poll()
    reply = rig.ask("what_changed")
    assert reply.startswith("# 42 changes")
    assert [row["name"] for row in rig.answer("what_changed").rows] == ["Plex", "Garage AP"]
    assert "(kind=device field=firmware does): 40 device firmware" in reply
    assert rig.answer("what_changed", kind="device", field="firmware").total == 40


def test_changes_are_filtered_by_thing_field_and_actor(rig):
    rig.poll()
    for admin, name in (("alex", "Plex"), ("sam", "WireGuard")):
        rig.clock.advance(minutes=1)
        rig.site.now = rig.clock.now()
        row = rig.row("port_forwards", name)
        rig.site.record_edit(admin, "portforward", name, {"dst_port": (row["dst_port"], "9")})
        row["dst_port"] = "9"
    rig.site.disconnect(rig.row("users", "Tower")["mac"])
    rig.poll()

    def names(**arguments):
        return sorted(row["name"] for row in rig.answer("what_changed", **arguments).rows)

    assert names(actor="SAM") == names(actor="sam", net=True) == ["WireGuard"]
    assert (
        names(ref="plex, wireguard") == names(field="outside_ports") == names(field="config") == ["Plex", "WireGuard"]
    )
    assert names(ref="Core Switch", kind="port", include="all") == ["Core Switch port 4"]
    assert names(since="today", until="today") == ["Plex", "WireGuard"]
    assert rig.answer("history", ref="Core Switch", field="up").total == 1
    assert names(field="online") == ["Tower"]
    assert names(ref="Core Switch", field="up") == ["Core Switch port 4"]
    assert "No matching changes" in rig.ask("what_changed", field="vlan")
    with pytest.raises(BadArgumentError, match="Choose from: alex, sam"):
        names(actor="mallory")


def test_a_change_that_may_belong_in_the_window_is_not_passed_over(store):
    write(store, [forward("web")])
    write(store, [forward("web", "81")], minutes=10)
    reply = store.ask("what_changed", until="5m")
    assert "No changes seen" in reply
    assert "1 change first seen after the window may have been made in it: port_forward Web" in reply
