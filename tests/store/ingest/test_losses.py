"""A thing is gone only when a whole list, or two polls running, say so."""

from datetime import timedelta

import pytest

from collector.base.mapping import map_rows
from store.ingest.feed_state import FeedState
from store.ingest.listing import UNIDENTIFIED, ComparisonRules, Listing, Problems
from store.kinds.clients import Client
from store.kinds.networks import Network
from store.kinds.wireless import Wlan
from tests.rig import START
from tests.store.batches import forward, write, write_all


def forwards(count):
    return [forward(f"f{number}") for number in range(count)]


def mapped(*rows):
    return map_rows(
        rows, lambda row: row["id"], lambda key, row: forward(key, str(int(row.get("port", 80)))), Listing()
    )


def changed(store):
    return [change[1:3] for change in store.changes()]


@pytest.mark.parametrize(("before", "after"), [(1, 0), (3, 1), (4, 2), (50, 40), (300, 200)])
def test_a_list_that_is_short_for_one_poll_records_nothing(store, before, after):
    for count in (before, after, before):
        write(store, forwards(count))
    assert store.changes() == []


@pytest.mark.parametrize(("before", "after", "polls"), [(2, 1, 1), (9, 6, 1), (100, 90, 1), (4, 2, 2), (50, 40, 2)])
def test_a_real_loss_is_recorded_with_the_poll_that_last_saw_the_things(store, before, after, polls):
    last_seen = write(store, forwards(before))
    for _ in range(polls):
        assert store.changes() == []
        write(store, forwards(after))
    assert store.sql("SELECT op, earliest_at, count(*) FROM change GROUP BY ALL") == [
        ("removed", last_seen, before - after)
    ]


def test_a_list_that_is_still_filling_up_does_not_confirm_a_loss(store):
    for count in (40, 1, 12, 40):
        write(store, forwards(count))
    assert store.changes() == []


def test_one_row_of_two_is_doubted_when_another_list_has_shrunk_too(store):
    networks = [Network(key=name, name=name) for name in ("lan", "lab")]
    for count in (5, 1, 5):
        write_all(store, {"port_forward": forwards(count), "network": networks[:count]})
    assert store.changes() == []


def test_a_part_that_vanishes_with_its_owner_is_doubted(store):
    whole = {"a/rules": 18, "b/rules": 2}
    for count, parts in ((20, whole), (18, {"a/rules": 18}), (20, whole), (18, {"a/rules": 18})):
        write(store, Listing(forwards(count), inner_sizes=parts))
    assert store.changes() == []
    write(store, Listing(forwards(18), inner_sizes={"a/rules": 18}))
    assert changed(store) == [("F18", "removed"), ("F19", "removed")]


def test_a_thing_that_returns_is_compared_with_what_it_was(store):
    last_seen = write(store, [*forwards(3), forward("web", attributes={"log": False})])
    write(store, forwards(3))
    write(store, forwards(3))
    write(store, [*forwards(3), forward("web", "81", attributes={"log": True})])
    assert store.sql("SELECT field, old_value, new_value, earliest_at FROM change WHERE op = 'changed' ORDER BY 1") == [
        ("attributes.log", "false", "true", last_seen),
        ("outside_ports", "80", "81", last_seen),
    ]
    assert "outside_ports\t80\t81" in store.ask("what_changed", net=True)


def test_what_a_returning_thing_does_not_show_is_no_edit(store):
    write(store, [*forwards(3), forward("web", protocol="tcp", attributes={"old": 1})])
    write(store, Listing(forwards(3), comparison=ComparisonRules(named_attributes=frozenset({"old", "new"}))))
    write(
        store,
        Listing(
            [*forwards(3), forward("web", attributes={"new": 1})],
            comparison=ComparisonRules(named_attributes=frozenset({"old", "new"})),
        ),
    )
    assert [change[2] for change in store.changes("significance = 'notable'")] == ["removed", "added"]


@pytest.mark.parametrize("junk", [{}, {"id": None, "note": "left over"}, None, "text"])
def test_a_junk_row_is_counted_and_costs_nothing(store, junk):
    rows = [{"id": f"f{number}"} for number in range(4)]
    write(store, mapped(*rows, junk))
    previous = write(store, mapped(*rows, junk))
    write(store, mapped(*rows[1:], {"id": "new"}, junk))
    if not (isinstance(junk, dict) and junk):
        # A blank row may be another one than at the last poll, so the next must agree.
        assert changed(store) == [("New", "added")]
        write(store, mapped(*rows[1:], {"id": "new"}, junk))
    assert store.sql("SELECT name, op, earliest_at FROM change ORDER BY 1") == [
        ("F0", "removed", previous),
        ("New", "added", previous),
    ]
    assert store.one("SELECT status, things, passed_over FROM feed") == ("ok", 4, 1)
    assert "port_forward: passed over 1 row without an identifier" in store.ask("status")
    assert "Nothing is known to need attention" in store.ask("overview")


def test_damage_that_moves_from_row_to_row_removes_nothing(store):
    rows = [{"id": key} for key in "abcdef"]
    write(store, mapped(*rows))
    for damaged in (0, 1, 1, 1, 2):
        write(store, mapped(*rows[:damaged], None, *rows[damaged + 1 :]))
    assert store.changes() == []


def test_new_junk_holds_a_removal_for_one_poll(store):
    rows = [{"id": f"f{number}"} for number in range(4)]
    write(store, mapped(*rows))
    write(store, mapped(*rows[1:], {"state": "dead"}))
    assert (store.changes(), store.status_of("port_forward")[0]) == ([], "partial")
    write(store, mapped(*rows[1:], {"state": "dead"}))
    assert (changed(store), store.status_of("port_forward")[0]) == ([("F0", "removed")], "ok")


def test_a_known_thing_whose_row_has_lost_its_id_is_never_removed(store):
    rows = [{"id": f"f{number}"} for number in range(4)]
    write(store, mapped(*rows))
    for _ in range(3):
        write(store, mapped(*rows[1:], {"name": "F0"}))
    assert store.changes() == []
    assert store.status_of("port_forward") == ("partial", "a row has no usable identifier, and may be F0")


@pytest.mark.parametrize("junk", [[{}], [{"uuid": "1"}], [{"uuid": str(number)} for number in range(4)]])
def test_a_list_of_nothing_but_junk_is_not_understood(store, junk):
    write(store, mapped({"id": "web"}))
    for _ in range(3):
        write(store, mapped(*junk))
    assert (store.changes(), store.status_of("port_forward")[0]) == ([], "partial")


def test_a_row_that_is_always_unreadable_does_not_block_other_removals(store):
    rows = [{"id": f"f{number}"} for number in range(4)]
    for listed in (rows, rows, rows[1:]):
        write(store, mapped(*listed, {"id": "odd", "port": "many"}))
    assert changed(store) == [("F0", "removed")]


def test_a_cut_keeps_only_what_it_could_hide(store):
    def cut(entities):
        return Listing(
            entities,
            problems=Problems(
                unread_keys=[UNIDENTIFIED], is_in_unread_part=lambda fields: fields["outside_ports"] == "22"
            ),
        )

    write(store, [*forwards(6), forward("ssh", "22")])
    write(store, cut(forwards(5)))
    assert changed(store) == [("F5", "removed")]


@pytest.mark.parametrize("versions", [("9.5", "9.5"), ("10.5", "11.0")])
def test_text_that_looks_like_an_id_is_compared_as_text(store, versions):
    old, new = "4c4c4544-0042-3510-8054", "4c4c4544-0042-3510-8054-b4c04f4d3732"
    earlier = write(store, [Client(key="pc", note=old, attributes={"asset": old})], "client", version=versions[0])
    write(store, [Client(key="pc", note=new, attributes={"asset": new})], "client", version=versions[1])
    assert [change[2:] for change in store.changes()] == [("attributes.asset", old, new), ("note", old, new)]
    assert store.one("SELECT note FROM client_at(?)", earlier) == old


@pytest.mark.parametrize(("version", "changes"), [("10.5", 1), ("11.0", 0)])
def test_an_untraceable_reference_is_taken_for_renumbered_only_in_an_upgrade(store, version, changes):
    write(store, [Wlan(key="w", network="6613a1f0c4b2d90a5e1f0001")], "wlan", version="10.5")
    write(store, [Wlan(key="w", network="4c4c4544-0042-3510-8054-b4c04f4d3732")], "wlan", version=version)
    assert len(store.changes()) == changes


def test_the_time_of_an_upgrade_moves_back_with_a_clock_that_was_ahead():
    state = FeedState(steady_since=START + timedelta(days=400))
    state.move_back(START, timedelta(days=400))
    assert state.steady_since == START
