"""what_changed and the report leave nothing out in silence, and go by when a change was made."""

from datetime import timedelta

import duckdb

from analysis.questions.what_changed import unseen_changes
from analysis.text.times import Window
from store.ingest.listing import Listing
from store.kinds.devices import Device
from store.kinds.firewall import AddressObject, FirewallRule
from store.layout import Layout
from store.reading.snapshot import Snapshot
from store.writing.writer import Writer
from tests.store.batches import forward, write, write_all
from yesternet.report.page import render_report

HOST, GROUP = "host-00000000001", "group-0000000001"


def edit_a_host(store, number, site="default", product="fmc"):
    """The rule "early" uses it until the fifth poll, and "late" through a group from the tenth."""
    objects = [
        AddressObject(key=HOST + site, name=f"db of {site}", type="host", value=f"10.0.0.{number}"),
        AddressObject(key=GROUP + site, name="servers", type="group", members=[HOST + site]),
    ]
    rules = [
        FirewallRule(key=f"a{site}", name="always", destinations=[HOST + site]),
        FirewallRule(key=f"e{site}", name="early", destinations=[HOST + site] if number < 5 else []),
        FirewallRule(key=f"l{site}", name="late", destinations=[GROUP + site] if number >= 10 else []),
    ]
    write_all(store, {"address_object": objects, "firewall_rule": rules}, site=site, product=product)


def test_every_edit_has_the_rules_that_used_it_then_and_more_edits_cost_no_more_queries(store, monkeypatch):
    for number in range(15):
        edit_a_host(store, number)
    answer = store.answer("what_changed", kind="address_object")
    expected = [["always", "late"]] * 5 + [["always"]] * 5 + [["always", "early"]] * 4
    assert [row["affects"] for row in answer.rows] == expected
    assert [row["affects"] for row in store.answer("what_changed", field="value").rows] == expected
    assert answer.brief(answer.rows[-1])["affects"] == "always, early"
    assert any(note.startswith("8 more edits changed the meaning of rules") for note in answer.notes)
    assert render_report(store.context()).count("This changed the meaning of") == 14

    queries, rows = [], Snapshot.rows
    monkeypatch.setattr(Snapshot, "rows", lambda *arguments: queries.append(1) or rows(*arguments))
    store.answer("what_changed", kind="address_object", since="9m")
    for_two_edits = len(queries)
    store.answer("what_changed", kind="address_object")
    assert len(queries) == 2 * for_two_edits


def test_one_sites_changes_tell_nothing_of_anothers_objects(store):
    for number in (1, 2):
        for site in ("ours", "theirs"):
            edit_a_host(store, number, site, "unifi")
    reply = store.ask("what_changed", site="ours")
    assert "The edit of db of ours" in reply
    assert "theirs" not in reply


def test_devices_that_die_lead_over_reboots_and_are_never_only_counted(store):
    def poll(site, uptime, dead=0, firmware="1"):
        devices = [Device(key=f"{site}{n}", name=f"{site} {n}", online=n >= dead, firmware=firmware) for n in range(10)]
        samples = {device.key: {"uptime_seconds": uptime} for device in devices[dead:]}
        write(store, Listing(devices, samples=samples), "device", site=site, publish=False)

    for site in ("dead", "flaky", "calm"):
        poll(site, 10**6)
    poll("dead", 10**6, dead=7)
    poll("flaky", 10**6, dead=3)
    poll("flaky", 10, firmware="2")
    poll("calm", 10, firmware="2")
    store.writer.publish()
    for answer in (store.answer("what_changed"), store.answer("what_changed", limit=100)):
        assert answer.headline.endswith("7 devices went offline and did not come back in this time: 7 in home / dead.")
        steps = [(row["site"], row["field"], row["new_value"]) for row in answer.rows[:13]]
        assert steps == [
            *[("dead", "online", "false")] * 7,
            *[("flaky", "online", "true")] * 3,
            *[("flaky", "online", "false")] * 3,
        ]
    assert "20 device firmware; to 2 (20); in home / calm (10), home / flaky (10);" in store.ask("what_changed")


def test_a_change_with_a_logged_time_is_shown_selected_and_ordered_by_it(store):
    start = write(store, [forward("logged"), forward("polled")])
    write(store, [forward("logged"), forward("polled", "81")], minutes=60)
    write(store, [forward("logged", "81"), forward("polled", "81")], minutes=60)
    store.writer.close()
    with duckdb.connect(Layout(store.folder).master) as master:
        made = start + timedelta(minutes=10)
        master.execute("UPDATE internal.change SET earliest_at = $1, latest_at = $1 WHERE key = 'logged'", [made])
    store.writer = Writer(store.folder)
    write(store, [forward("logged", "81"), forward("polled", "81")], minutes=1)

    def names(**arguments):
        return [row["name"] for row in store.answer("what_changed", **arguments).rows]

    assert names() == ["Polled", "Logged"]
    assert names(until="100m") == names(until="100m", net=True) == ["Logged"]
    assert "\n2026-03-02 12:15:00\t" in store.ask("what_changed")
    assert "Made before the window, but first seen in it: 1 change" in store.ask("what_changed", since="30m")
    assert names(since="30m") == []
    last_half_hour = Window(store.clock.now() - timedelta(minutes=30), None)
    assert [change.name for change in unseen_changes(store.context(), last_half_hour).changes] == ["Logged"]
    assert "at 2026-03-02 12:15:00" in render_report(store.context(), since="30m")


def test_unseen_changes_say_why_there_are_none_where_nothing_was_collected(store):
    first_poll = write(store, [forward("web")])
    before_it = Window(first_poll - timedelta(days=2), first_poll - timedelta(days=1))
    unseen = unseen_changes(store.context(), before_it)
    assert unseen.changes == []
    assert "was not collected" in unseen.headline
