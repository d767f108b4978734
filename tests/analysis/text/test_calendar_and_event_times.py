from datetime import UTC, datetime, timedelta

import pytest

from analysis.questions import QUESTIONS
from analysis.text.times import parse_window
from store.errors import BadArgumentError, NothingKnownError
from store.ingest.listing import Listing
from store.kinds.devices import Device
from store.kinds.events import Event
from tests.store.batches import forward, write, write_all

# A Monday, the day after clocks in Berlin went forward.
NOW = datetime(2026, 3, 30, 8, 30, tzinfo=UTC)


def edges(since, until, now=NOW):
    window = parse_window(since, until, now, timedelta(days=1))
    return tuple(f"{edge:%Y-%m-%d %H:%M}" if edge else "now" for edge in window)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("january", "2025-12-31 23:00", "2026-01-31 23:00"),
        ("Feb", "2026-01-31 23:00", "2026-02-28 23:00"),
        ("march", "2026-02-28 23:00", "now"),
        ("last march", "2025-02-28 23:00", "2025-03-31 22:00"),
        ("october", "2025-09-30 22:00", "2025-10-31 23:00"),
        ("February 2024", "2024-01-31 23:00", "2024-02-29 23:00"),
        ("2025-12", "2025-11-30 23:00", "2025-12-31 23:00"),
        ("last month", "2026-01-31 23:00", "2026-02-28 23:00"),
        ("this month", "2026-02-28 23:00", "now"),
        ("last week", "2026-03-22 23:00", "2026-03-29 22:00"),
        ("2026-W13", "2026-03-22 23:00", "2026-03-29 22:00"),
        ("last quarter", "2025-09-30 22:00", "2025-12-31 23:00"),
        ("Q4 2025", "2025-09-30 22:00", "2025-12-31 23:00"),
        ("2025-Q3", "2025-06-30 22:00", "2025-09-30 22:00"),
        ("q2", "2025-03-31 22:00", "2025-06-30 22:00"),
        ("2025", "2024-12-31 23:00", "2025-12-31 23:00"),
        ("last year", "2024-12-31 23:00", "2025-12-31 23:00"),
        ("yesterday", "2026-03-28 23:00", "2026-03-29 22:00"),
        ("today", "2026-03-29 22:00", "now"),
        ("friday", "2026-03-26 23:00", "2026-03-27 23:00"),
        ("2026-01-15", "2026-01-14 23:00", "2026-01-15 23:00"),
        ("5 March", "2026-03-04 23:00", "2026-03-05 23:00"),
        ("last night", "2026-03-29 16:00", "2026-03-30 04:00"),
    ],
)
def test_a_period_is_its_start_as_since_and_its_end_as_until(zone, text, start, end):
    zone("Europe/Berlin")
    assert edges(text, text) == (start, end)
    assert edges(text, "") == (start, "now")
    assert edges("2020", text)[1] == end


def test_a_moment_or_a_length_is_no_period():
    assert edges("past week", "2026-03-29T00:00") == ("2026-03-23 08:30", "2026-03-29 00:00")
    assert edges("a month ago", "friday 3pm") == ("2026-02-28 08:30", "2026-03-27 15:00")


def test_without_since_the_usual_length_ends_with_the_period_or_now():
    assert edges("", "yesterday") == ("2026-03-29 00:00", "2026-03-30 00:00")
    assert edges("", "march") == ("2026-03-29 08:30", "now")


def test_weekdays_up_to_today_end_now():
    assert edges("thursday", "monday") == ("2026-03-26 00:00", "now")


def test_a_day_whose_midnight_is_skipped_starts_when_the_clocks_go_forward(zone):
    zone("America/Santiago")
    now = datetime(2026, 9, 9, tzinfo=UTC)
    assert edges("2026-09-06", "2026-09-06", now) == ("2026-09-06 04:00", "2026-09-07 03:00")


@pytest.mark.parametrize("text", ["2026-13", "2026-00", "Q5 2026", "0001", "9999", "2026-W60", "maybe", "2026011512"])
def test_a_period_that_does_not_exist_is_refused(text):
    with pytest.raises(BadArgumentError, match="calendar period"):
        edges(text, "")


def test_periods_in_the_wrong_order_are_refused():
    with pytest.raises(BadArgumentError, match="ends before it starts"):
        edges("february", "january")


def test_a_month_at_both_ends_lists_all_of_its_changes(store):
    for port in ("80", "81", "82", "83"):
        write(store, [forward("web", port)], minutes=9 * 24 * 60)
    rows = store.answer("what_changed", since="march", until="march").rows
    assert [row["new_value"] for row in rows] == ["82", "81"]


def switch(firmware):
    return Device(key="sw", name="Switch", firmware=firmware)


def entry(at, sort, **fields):
    return Event(key=f"{sort}{at}", occurred_at=at, type=sort, severity="info", message=f"A {sort}.", **fields)


def log(store, *entries, **place):
    write_all(store, {"event": Listing(events=list(entries))}, **place)


def test_last_upgrade_is_just_before_the_newest_one_of_the_controllers_asked_about(store):
    for controller in ("east", "west"):
        for firmware, port in (("1", "80"), ("2", "81"), ("3", "82"), ("3", "83")):
            listings = {"device": [switch(firmware)], "port_forward": [forward("web", port)]}
            write_all(store, listings, controller=controller, product="unifi")

    def changes(**arguments):
        return sorted((row["controller"], row["new_value"]) for row in store.answer("what_changed", **arguments).rows)

    assert changes(since="last upgrade") == [("west", "3"), ("west", "82"), ("west", "83")]
    assert changes(since="Last  Upgrade", controller="east") == [("east", "3"), ("east", "82"), ("east", "83")]
    assert changes(until="last upgrade", controller="east") == [("east", "2"), ("east", "81")]
    before = store.answer("inventory", kind="device", at="last upgrade", controller="east")
    assert [row["firmware"] for row in before.rows] == ["2"]
    assert before.notes[0].endswith("just before this on east: Switch went from 2 to 3.")


@pytest.mark.parametrize(("logged", "shown"), [(-2, "12:07:59"), (1, "12:09:59")])
def test_an_upgrade_has_its_logged_time_but_is_never_after_the_poll_that_saw_it(store, logged, shown):
    write_all(store, {"device": [switch("1")]}, product="unifi")
    write_all(store, {"device": [switch("2")]}, product="unifi")
    upgrade = entry(store.clock.now() + timedelta(minutes=logged), "device_updated", subject_key="sw")
    log(store, upgrade, product="unifi")
    answer = store.answer("show", ref="Switch", at="last upgrade")
    assert answer.rows[0]["firmware"] == "1"
    assert shown in answer.headline


def test_last_reboot_is_within_the_site_and_its_window_holds_it(store):
    start = store.clock.now()
    log(store, entry(start, "reboot"), entry(start - timedelta(hours=1), "reboot"), site="a")
    log(store, entry(start + timedelta(minutes=1), "reboot"), site="b")
    assert [row["occurred_at"] for row in store.answer("events", since="last reboot", site="a").rows] == [start]
    assert [row["site"] for row in store.answer("events", since="last reboot").rows] == ["b"]


def test_a_deployment_counts_in_the_domain_of_each_of_its_firewalls(store):
    start = store.clock.now()
    write_all(store, {"device": [Device(key="b", name="branch-fw")]}, site="branch")
    both = entry(start + timedelta(minutes=7), "deployment", attributes={"devices": ["branch-fw", "hq-fw"]})
    log(store, both, entry(start + timedelta(minutes=9), "deployment", attributes={"devices": ["hq-fw"]}), site="hq")
    assert "12:06:59" in store.answer("inventory", kind="device", at="last deployment", site="branch").headline
    assert "12:08:59" in store.answer("inventory", kind="device", at="last deployment").headline


def test_every_time_argument_takes_an_event_and_says_when_there_was_none(store):
    write(store, [forward("web")])
    for question in QUESTIONS.values():
        required = {argument.name: "x" for argument in question.arguments if argument.is_required}
        for name in {"since", "until", "at"} & {argument.name for argument in question.arguments}:
            with pytest.raises(NothingKnownError, match="No deployment is recorded for home"):
                store.answer(question.name, **required, **{name: "last deployment"})
