from datetime import timedelta

import pytest

from store.errors import StoreError
from store.ingest.batch import Failure
from store.ingest.listing import UNIDENTIFIED, ComparisonRules, Listing, Problems
from store.kinds import KINDS
from store.kinds.base import UNOBSERVED, Entity, config
from store.kinds.events import Event
from store.kinds.networks import Network
from store.kinds.wireless import Wlan
from store.views.joins import JOIN_VIEWS
from tests.rig import START
from tests.store.batches import forward, write

FAILED = Failure("failed", "HTTP 500")


def names(store):
    return [name for (name,) in store.sql("SELECT name FROM port_forward ORDER BY name")]


def test_the_first_poll_is_a_baseline(store):
    write(store, FAILED)
    write(store, [forward("web")])
    assert names(store) == ["Web"]
    assert store.changes() == []


def test_an_edit_is_one_row_with_the_window_in_which_it_happened(store):
    before = write(store, [forward("web")])
    write(store, FAILED)
    seen = write(store, [forward("web", "81")])
    assert store.sql("SELECT op, category, field, old_value, new_value, earliest_at, observed_at FROM change") == [
        ("changed", "config", "outside_ports", "80", "81", before, seen)
    ]
    assert store.sql("SELECT outside_ports, valid_from, valid_to FROM port_forward_history ORDER BY 2") == [
        ("80", before, seen),
        ("81", seen, None),
    ]
    assert store.sql("SELECT started_at, ended_at, reason FROM gap") == [(before, seen, "failed: HTTP 500")]


def test_additions_and_removals_carry_a_summary(store):
    write(store, [forward("web")])
    write(store, [forward("ssh", "22")])
    assert store.changes() == [
        ("port_forward", "Ssh", "added", None, "outside_ports=22"),
        ("port_forward", "Web", "removed", "outside_ports=80", None),
    ]


def test_attributes_are_compared_by_path(store):
    write(store, [forward("web", attributes={"limits": {"up": 1, "down": 2}, "tags": ["a"]})])
    write(store, [forward("web", attributes={"limits": {"up": 5, "down": 2}, "tags": ["a", "b"], "log": True})])
    assert [change[2:] for change in store.changes()] == [
        ("attributes.limits.up", "1", "5"),
        ("attributes.log", None, "true"),
        ("attributes.tags", '["a"]', '["a","b"]'),
    ]


@pytest.mark.parametrize(("old", "new"), [(60, "60"), (60.0, 60), (True, "true"), ([1, 2], ["1", "2"]), (False, 0)])
def test_another_spelling_of_a_value_is_no_change_and_no_version(store, old, new):
    for value in (old, new, old):
        write(store, [forward("web", attributes={"knob": value})])
    assert store.changes() == []
    assert store.one("SELECT count(*) FROM port_forward_history") == 1


def test_a_number_equals_the_fingerprint_of_its_digits_and_no_other(store):
    for value in (60, store.writer.fingerprint("60"), 60, store.writer.fingerprint("61")):
        write(store, [forward("web", attributes={"knob": value})])
    assert [change[3:] for change in store.changes()] == [("60", store.writer.fingerprint(61))]


def test_losing_the_fingerprint_key_claims_no_change(store):
    write(store, [Wlan(key="w", passphrase=store.writer.fingerprint("one"))], "wlan")
    (store.folder / "private" / "fingerprint.key").unlink()
    store.restart()
    write(store, [Wlan(key="w", passphrase=store.writer.fingerprint("one"))], "wlan")
    assert store.changes() == []
    write(store, [Wlan(key="w", passphrase=store.writer.fingerprint("two"))], "wlan")
    assert len(store.changes()) == 1


def test_an_unobserved_field_keeps_its_value(store):
    write(store, [forward("web", wan="wan2", attributes={"a": 1, "b": 2})])
    write(store, [forward("web", wan=UNOBSERVED, attributes={"a": UNOBSERVED, "b": 2, "c": UNOBSERVED})])
    write(store, [forward("web")])
    assert store.one("SELECT wan, attributes::VARCHAR FROM port_forward") == ("wan2", '{"b":2,"a":1}')
    assert store.changes() == []


def test_a_release_that_maps_more_reports_nothing_but_still_sees_edits(store):
    write(store, Listing([forward("web", attributes={"pfwd": "wan2"})]))
    newer = {"wan": "wan2", "protocol": None, "attributes": {"led": "on"}}
    selection = frozenset({"pfwd", "led"})
    write(store, Listing([forward("web", "81", **newer)], comparison=ComparisonRules(named_attributes=selection)))
    assert [change[2] for change in store.changes()] == ["outside_ports"]
    write(
        store,
        Listing(
            [forward("web", "81", **newer | {"protocol": "udp", "attributes": {}})],
            comparison=ComparisonRules(named_attributes=selection),
        ),
    )
    assert [change[2] for change in store.changes()] == ["outside_ports", "attributes.led", "protocol"]


def test_fields_that_come_with_an_upgrade_are_counted_and_listed_on_request(store):
    write(store, [forward("web", attributes={"log": False})], version="9.5")
    write(store, [forward("web", attributes={"log": True, "novel": 1})], version="10.0")
    write(store, [forward("web", attributes={"log": True, "novel": 1, "later": 2})], version="10.0")
    assert store.sql("SELECT field, significance FROM change ORDER BY 1") == [
        ("attributes.later", "notable"),
        ("attributes.log", "notable"),
        ("attributes.novel", "upgrade"),
    ]
    assert "attributes.novel" not in store.ask("what_changed")
    assert "1 setting came or went with a controller upgrade" in store.ask("what_changed")
    assert "attributes.novel" in store.ask("what_changed", include="upgrade")


def test_an_emptied_list_needs_confirming_even_across_a_restart(store):
    last_seen = write(store, [forward("web")])
    write(store, [])
    assert names(store) == ["Web"]
    assert store.status_of("port_forward")[0] == "partial"
    store.restart()
    write(store, [])
    assert names(store) == []
    assert store.one("SELECT op, earliest_at FROM change") == ("removed", last_seen)


def test_a_controller_that_restarts_twice_removes_nothing(store):
    for result in ([forward("web")], [], [forward("web")], [], FAILED, [], [forward("web")]):
        write(store, result)
    assert store.changes() == []


def test_a_partial_listing_updates_what_it_has_and_removes_nothing(store):
    last_whole = write(store, [forward("web"), forward("ssh"), forward("old")])
    write(store, Listing([forward("web", "81")], problems=Problems(unread_keys=["ssh"], messages=["row ssh: odd"])))
    assert names(store) == ["Old", "Ssh", "Web"]
    assert store.status_of("port_forward") == ("partial", "row ssh: odd")
    write(store, [forward("web", "81"), forward("ssh", "22")])
    assert store.sql("SELECT name, op, earliest_at FROM change ORDER BY name") == [
        ("Old", "removed", last_whole),
        ("Ssh", "changed", last_whole),
        ("Web", "changed", last_whole),
    ]


@pytest.mark.parametrize("unread", ["ssh", UNIDENTIFIED])
def test_a_row_that_the_baseline_could_not_read_is_not_new_later(store, unread):
    write(store, Listing([forward("web")], problems=Problems(unread_keys=[unread])))
    write(store, Listing([forward("web"), forward("new")], problems=Problems(unread_keys=[unread])))
    write(store, [forward("web"), forward("new"), forward("ssh")])
    assert [change[1:3] for change in store.changes()] == [("New", "added")]


def test_references_are_compared_by_id_and_shown_by_name(store):
    write(store, [Network(key="n1", name="Lan"), Network(key="n2", name="Lab")], "network")
    before = write(store, [Wlan(key="w", name="Home", network="n1")], "wlan")
    write(store, [Network(key="n1", name="Main"), Network(key="n2", name="Lab")], "network")
    write(store, [Wlan(key="w", name="Home", network="n1")], "wlan")
    assert store.one("SELECT network, network_key FROM wlan") == ("Main", "n1")
    assert store.one("SELECT network FROM wlan_at(?)", before) == "Lan"
    write(store, [Wlan(key="w", name="Home", network="n2")], "wlan")
    assert store.changes() == [("network", "Main", "name", "Lan", "Main"), ("wlan", "Home", "network", "Main", "Lab")]


def test_stored_time_never_runs_backwards(store):
    first = write(store, [forward("web")])
    second = write(store, [forward("web", "81")], minutes=-60)
    assert second > first
    assert store.one("SELECT outside_ports FROM port_forward_at(?)", first) == "80"
    assert store.one("SELECT outside_ports FROM port_forward_at(?)", second) == "81"


def test_a_batch_is_stored_whole_or_not_at_all(store, monkeypatch):
    write(store, [forward("web")])

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="No space left"):
        patch.setattr("store.ingest.batch_writer.write_events", full_disk)
        write(store, [forward("web", "81")])
    write(store, [forward("web", "81")])
    assert store.changes() == [("port_forward", "Web", "outside_ports", "80", "81")]
    assert store.one("SELECT count(*) FROM poll") == 2


def test_an_event_is_stored_once_and_follows_its_updates(store):
    def job(message):
        event = Event(key="job", occurred_at=START, type="deployment", severity="info", message=message)
        return Listing(events=[event, event], cursor=message)

    for message in ("running", "running", "done"):
        write(store, job(message), "event")
    assert store.sql("SELECT occurred_at, message FROM event") == [(START, "done")]
    assert store.writer.poll_state("home").cursors == {("default", "event"): "done"}


def test_a_new_kind_needs_only_its_class(store):
    class StorageShare(Entity):
        """A folder on offer."""

        brief = ("size_bytes",)

        size_bytes: int | None = config("Its size.")
        networks: list[str] | None = config("Where it is offered.", refers_to="network")

    store.restart(kinds=[*KINDS, StorageShare])
    write(store, [Network(key="n1", name="Lan")], "network")
    write(store, [StorageShare(key="s", name="Films", size_bytes=2**40, networks=[])], "storage_share")
    write(store, [StorageShare(key="s", name="Films", size_bytes=2**40, networks=["n1", "n9"])], "storage_share")
    assert store.one("SELECT size_bytes, networks FROM storage_share") == (2**40, ["Lan", "n9"])
    assert store.one("SELECT networks FROM storage_share_at(?)", store.clock.now() - timedelta(minutes=1)) == []
    assert "networks\t(empty)\tLan, n9" in store.ask("what_changed")
    assert "used_by.storage_share.networks\t1: Films" in store.ask("show", ref="Lan")


def test_every_view_and_column_has_a_comment_and_can_be_read(store):
    views = store.sql("SELECT view_name, comment FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal")
    expected = {kind.kind_name() + suffix for kind in KINDS for suffix in ("", "_history")}
    assert expected < {name for name, _ in views}
    assert all(comment and store.sql(f'FROM "{name}"') == [] for name, comment in views)
    assert not store.sql(
        "FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal AND coalesce(comment, '') = ''"
    )
    macros = store.sql("SELECT comment FROM duckdb_functions() WHERE function_type = 'table_macro' AND NOT internal")
    assert len(macros) == len(KINDS) + len(JOIN_VIEWS)
    assert all(comment for (comment,) in macros)
