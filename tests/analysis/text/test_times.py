from datetime import UTC, datetime

import pytest

from analysis.text.times import format_time, format_window, parse_time
from store.addresses import parse_mac
from store.durations import parse_duration
from store.errors import BadArgumentError

# A Monday, the day after clocks in Berlin went forward.
NOW = datetime(2026, 3, 30, 8, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("now", "2026-03-30 08:30"),
        ("today", "2026-03-29 22:00"),
        ("Yesterday", "2026-03-28 23:00"),
        ("48h", "2026-03-28 08:30"),
        ("2w", "2026-03-16 08:30"),
        ("1h30m", "2026-03-30 07:00"),
        ("3 days ago", "2026-03-27 08:30"),
        ("last 2 hours", "2026-03-30 06:30"),
        ("last tuesday 3pm", "2026-03-24 14:00"),
        ("last monday", "2026-03-22 23:00"),
        ("last hour", "2026-03-30 07:30"),
        ("now-1h", "2026-03-30 07:30"),
        ("a week ago", "2026-03-23 08:30"),
        ("this week", "2026-03-29 22:00"),
        ("this month", "2026-02-28 23:00"),
        ("2 months ago", "2026-01-30 09:30"),
        ("yesterday at 9pm", "2026-03-29 19:00"),
        ("3pm friday", "2026-03-27 14:00"),
        ("Jan 5, 2026", "2026-01-04 23:00"),
        ("friday", "2026-03-26 23:00"),
        ("yesterday 18:15", "2026-03-29 16:15"),
        ("9am", "2026-03-30 07:00"),
        ("11pm", "2026-03-29 21:00"),
        ("5 March", "2026-03-04 23:00"),
        ("2026-01-15", "2026-01-14 23:00"),
        ("2026/01/15", "2026-01-14 23:00"),
        ("2026-01-15 10:00", "2026-01-15 09:00"),
        ("2026-01-15 10:00 UTC", "2026-01-15 10:00"),
        ("2026-01-15t10:00:00z", "2026-01-15 10:00"),
        ("2026-01-15T10:00-05:00", "2026-01-15 15:00"),
    ],
)
def test_times_are_read_in_the_users_zone(zone, text, utc):
    zone("Europe/Berlin")
    assert f"{parse_time('at', text, NOW):%Y-%m-%d %H:%M}" == utc


@pytest.mark.parametrize(
    "text",
    [
        "5",
        "1767225600",
        "soonish",
        "01/02/2026",
        "2026-13-01",
        "yesterday at 9",
        "last monday 9",
        "friday 17h",
        "tomorrow",
        "999999999w",
        "x" * 500,
    ],
)
def test_what_is_unclear_is_refused_with_the_forms_that_work(text):
    with pytest.raises(BadArgumentError, match="ISO 8601"):
        parse_time("at", text, NOW)


def test_a_time_in_another_offset_shows_it(zone):
    zone("Europe/Berlin")
    assert format_time(NOW, NOW) == "2026-03-30 10:30:00"
    assert format_time(NOW.replace(day=1), NOW) == "2026-03-01 09:30:00+01:00"


def test_a_window_is_rounded_outwards():
    window = format_window(NOW.replace(microsecond=900_000), NOW.replace(minute=35, microsecond=1), NOW)
    assert window == "2026-03-30 08:30:00..08:35:01"


@pytest.mark.parametrize(
    "text",
    ["0A:1B:2C:3D:4E:05", "0a-1b-2c-3d-4e-05", "0a1b.2c3d.4e05", "0A1B2C3D4E05", "a:1b:2c:3d:4e:5", "0a1b2c-3d4e05"],
)
def test_a_mac_is_understood_in_any_spelling(text):
    assert parse_mac(text) == "0a:1b:2c:3d:4e:05"


def test_a_bare_time_with_a_zone_is_its_latest_occurrence(zone):
    zone("America/Los_Angeles")
    now = datetime(2027, 1, 2, 17, tzinfo=UTC)
    assert [parse_time("since", text, now).day for text in ("4pm utc", "6pm utc")] == [2, 1]


def test_a_period_too_long_to_hold_is_unreadable():
    assert parse_duration("999999999y") is None
