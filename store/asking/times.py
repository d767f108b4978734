"""Times as people type and read them, in this machine's zone."""

import contextlib
import re
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from store.errors import BadArgumentError
from store.periods import parse_period

_FORMS = "Use ISO 8601 (2027-01-31T14:00), a period (90m, 24h, 2w), or words (yesterday, last tuesday 3pm)."
_NUMERIC_DATE = re.compile(r"(?<![\d./-])\d{1,2}[./-]\d{1,2}([./-]\d{2,4})?(?![\d:])")
# The library makes some date of almost anything, so it is given only forms that have one reading.
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_ORDINAL = r"\d{1,2}(st|nd|rd|th)?"
_DAY = (
    r"yesterday|today|(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?"
    rf"|({_ORDINAL} {_MONTH}|{_MONTH}( {_ORDINAL})?)(,? \d{{4}})?|\d{{4}}[/-](0?[1-9]|1[0-2])[/-]\d{{1,2}}"
)
_TIME = r"(\d{1,2}(:\d\d){1,2}( ?[ap]m)?|\d{1,2} ?[ap]m|noon|midnight)( (utc|gmt|[a-z]{1,3}t|[+-]\d\d:?\d\d))?"
_SPOKEN = re.compile(
    rf"((last|past|on) )?(?P<phrase>({_DAY})|({_DAY}),? (at )?(?P<after>{_TIME})|(?P<before>{_TIME})( ({_DAY}))?)"
)
_MONTHS_AGO = re.compile(r"\d{1,3} (month|year)s?")
_YEARS = range(1971, 9000)
_DAY_LENGTH = timedelta(days=1)
_LONGEST = 100


def parse_time(name: str, text: str, now: datetime) -> datetime:
    try:
        moment = _parse(text, now) if len(text) <= _LONGEST else None
        if moment and moment.year in _YEARS:
            return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise BadArgumentError(f"Cannot read {name}={text[:_LONGEST]!r} as a time. {_FORMS}")


class Window(NamedTuple):
    """After the start, and up to and including the end. None is open."""

    start: datetime | None
    end: datetime | None

    def describe(self, now: datetime) -> str:
        start = format_time(self.start, now) if self.start else "the start"
        return f"from {start} to {format_time(self.end, now) if self.end else 'now'}"


def parse_window(since: str, until: str, now: datetime, usual: timedelta | None = None) -> Window:
    """Without `since`, it has the usual length."""
    end = parse_time("until", until, now) if until and until.lower() != "now" else None
    start = parse_time("since", since, now) if since else usual and (end or now) - usual
    if start and start == end and (local := start.astimezone().replace(tzinfo=None)).time() == time():
        # From a day to the same day is that whole day.
        end = (local + timedelta(days=1)).astimezone(UTC)
    window = Window(start or None, end)
    if start and (start > now or (end and start >= end)):
        raise BadArgumentError(f"The window {window.describe(now)} ends before it starts. {zone_note(now)}")
    return window


def _parse(text: str, now: datetime) -> datetime | None:
    words = " ".join(text.lower().split())
    # Without a zone, so that midnight gets the offset of its own day and not today's.
    wall_clock = now.astimezone().replace(tzinfo=None)
    midnight = wall_clock.replace(hour=0, minute=0, second=0, microsecond=0)
    named = {
        "now": now,
        "today": midnight,
        "yesterday": midnight - timedelta(days=1),
        "last night": midnight - timedelta(hours=6),
        "this morning": midnight,
        "this week": midnight - timedelta(days=midnight.weekday()),
        "this month": midnight.replace(day=1),
        "this year": midnight.replace(month=1, day=1),
    }
    if words in named:
        return named[words]
    length = re.sub(r"^(now ?- ?|-|(the )?(last|past) |an? )| ago$", "", words)
    length = f"1 {length}" if length in ("hour", "day", "week", "month", "year") else length
    if period := parse_period(length):
        return now - period
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(text.upper())
    if _NUMERIC_DATE.search(words):
        raise BadArgumentError(f"{text!r} could have the day or the month first. {_FORMS}")
    if _MONTHS_AGO.fullmatch(length):
        return _spoken(f"{length} ago", wall_clock)
    if spoken := _SPOKEN.fullmatch(words):
        # A day with no time means its midnight.
        base = wall_clock if spoken["after"] or spoken["before"] else midnight
        moment = _spoken(spoken["phrase"], base, PREFER_DAY_OF_MONTH="first")
        is_bare_time = spoken["before"] == spoken["phrase"]
        # With a zone of its own, the library picks the day by our clock. A bare time means its latest occurrence.
        return (
            moment + (now - moment) // _DAY_LENGTH * _DAY_LENGTH
            if moment and moment.tzinfo and is_bare_time
            else moment
        )
    return None


def _spoken(phrase: str, base: datetime, **settings: str) -> datetime | None:
    # Slow to import, and most times do not need it.
    import dateparser

    options = {"RELATIVE_BASE": base, "PREFER_DATES_FROM": "past", **settings}
    moment: datetime | None = dateparser.parse(phrase, languages=["en"], settings=options)
    return moment


def format_time(moment: datetime, now: datetime) -> str:
    """To the second. The offset is shown where it is not the one that `zone_note` gives."""
    local = moment.astimezone()
    if local.utcoffset() != now.astimezone().utcoffset():
        return local.isoformat(" ", "seconds")
    return local.strftime("%Y-%m-%d %H:%M:%S")


def format_window(start: datetime, end: datetime, now: datetime) -> str:
    """Rounded outwards, so that it holds all of the true window."""
    first, last = format_time(start, now), format_time(next_whole_second(end), now)
    return f"{first}..{last.removeprefix(first[:11])}"


def next_whole_second(moment: datetime) -> datetime:
    return (moment + timedelta(microseconds=999_999)).replace(microsecond=0)


def zone_note(now: datetime) -> str:
    return f"Now is {now.astimezone().isoformat(' ', 'seconds')}; times are in that zone."
