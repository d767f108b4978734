"""Times as people type and read them, in this machine's zone."""

import contextlib
import re
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from analysis.text.calendar_periods import Period, calendar_period
from store.errors import BadArgumentError
from store.periods import parse_period

_FORMS = (
    "Use ISO 8601 (2027-01-31T14:00), a length back from now (90m, 24h, 2w), words (yesterday, last tuesday 3pm), "
    "a calendar period (january, 2026-12, last week, Q4 2026), or last upgrade, last reboot or last deployment."
)
_NUMERIC_DATE = re.compile(r"(?<![\d./-])\d{1,2}[./-]\d{1,2}([./-]\d{2,4})?(?![\d:])")
# The library makes some date of almost anything, so it is given only forms that have one reading.
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_ORDINAL = r"\d{1,2}(st|nd|rd|th)?"
_DAY = (
    r"yesterday|today|(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?"
    rf"|({_ORDINAL} {_MONTH}|{_MONTH} {_ORDINAL})(,? \d{{4}})?|\d{{4}}[/-](0?[1-9]|1[0-2])[/-]\d{{1,2}}"
)
_TIME = r"(\d{1,2}(:\d\d){1,2}( ?[ap]m)?|\d{1,2} ?[ap]m|noon|midnight)( (utc|gmt|[a-z]{1,3}t|[+-]\d\d:?\d\d))?"
_SPOKEN = re.compile(
    rf"((last|past|on) )?(?P<phrase>(?P<day>{_DAY})|({_DAY}),? (at )?{_TIME}|(?P<time_first>{_TIME})( ({_DAY}))?)"
)
_MONTHS_AGO = re.compile(r"\d{1,3} (month|year)s?")
_EVENT = re.compile(r"(before )?(the )?(last|latest) (?P<event>upgrade|reboot|deployment)")
_YEARS = range(1971, 9000)
_DAY_LENGTH = timedelta(days=1)
_LONGEST = 100


def parse_time(name: str, text: str, now: datetime) -> datetime:
    """Return the moment that the argument called `name` means. Of a day or a longer period, that is its start."""
    return parse_extent(name, text, now).start


def parse_extent(name: str, text: str, now: datetime) -> Period:
    """Return all the time that an argument means, in UTC: one moment, or a day or a longer period."""
    try:
        period = _parse(text, now) if len(text) <= _LONGEST else None
        if period and period.start.year in _YEARS:
            return Period(_in_utc(period.start), _in_utc(period.end))
    except ValueError, OverflowError:
        pass
    raise BadArgumentError(f"Cannot read {name}={text[:_LONGEST]!r} as a time. {_FORMS}")


def event_named_by(text: str) -> str | None:
    """Return "upgrade", "reboot" or "deployment" if the text means the time of the newest one."""
    found = _EVENT.fullmatch(_words(text))
    return found["event"] if found else None


class Window(NamedTuple):
    """After the start, and up to and including the end. None is open."""

    start: datetime | None
    end: datetime | None

    def describe(self, now: datetime) -> str:
        start = format_time(self.start, now) if self.start else "the start"
        return f"from {start} to {format_time(self.end, now) if self.end else 'now'}"


def parse_window(since: str, until: str, now: datetime, usual: timedelta | None = None) -> Window:
    """Return the window from the start of `since` to the end of `until`. Without `since`, it has the usual length."""
    start = parse_time("since", since, now) if since else None
    end = _parse_end(until, start, now)
    if usual and not start:
        start = (end or now) - usual
    window = Window(start, end)
    if start and (start > now or (end and start >= end)):
        raise BadArgumentError(f"The window {window.describe(now)} ends before it starts. {zone_note(now)}")
    return window


def _parse_end(until: str, start: datetime | None, now: datetime) -> datetime | None:
    """None is now, which is also as far as a period reaches while it lasts."""
    if not until or until.lower() == "now":
        return None
    period = parse_extent("until", until, now)
    if period.start <= now < period.end:
        return None
    # A weekday is otherwise one that is over, but on a Friday "monday to friday" ends today.
    weekday = now.astimezone().strftime("%A").lower()
    if start and period.end <= start and weekday.startswith(_words(until)):
        return None
    return period.end


def _parse(text: str, now: datetime) -> Period | None:
    """A time without a zone is on the wall clock, so that it gets the offset of its own day and not today's."""
    words = _words(text)
    wall_clock = now.astimezone().replace(tzinfo=None)
    midnight = datetime.combine(wall_clock, time())
    named = {
        "now": Period(now, now),
        "today": _day(midnight),
        "yesterday": _day(midnight - _DAY_LENGTH),
        "last night": Period(midnight - timedelta(hours=6), midnight + timedelta(hours=6)),
        "this morning": Period(midnight, midnight + timedelta(hours=12)),
    }
    if period := named.get(words) or calendar_period(words, midnight):
        return period
    # Python reads a date from the first eight of ten digits, such as a Unix time's.
    if words.isdecimal() and len(words) != len("YYYYMMDD"):
        return None
    with contextlib.suppress(ValueError):
        return _day(datetime.combine(date.fromisoformat(words.upper()), time()))
    spoken = _SPOKEN.fullmatch(words)
    if spoken and spoken["day"]:
        first_moment = _spoken(spoken["day"], midnight)
        return _day(first_moment) if first_moment else None
    moment = _moment(text, now, wall_clock)
    return Period(moment, moment) if moment else None


def _moment(text: str, now: datetime, wall_clock: datetime) -> datetime | None:
    words = _words(text)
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
    spoken = _SPOKEN.fullmatch(words)
    if not spoken:
        return None
    moment = _spoken(spoken["phrase"], wall_clock)
    # With a zone of its own, the library picks the day by our clock. A bare time means its latest occurrence.
    if moment and moment.tzinfo and spoken["time_first"] == spoken["phrase"]:
        return moment + (now - moment) // _DAY_LENGTH * _DAY_LENGTH
    return moment


def _words(text: str) -> str:
    return " ".join(text.lower().split())


def _day(midnight: datetime) -> Period:
    return Period(midnight, midnight + _DAY_LENGTH)


def _in_utc(moment: datetime) -> datetime:
    if moment.tzinfo:
        return moment.astimezone(UTC)
    # Where clocks skip midnight, `astimezone` would put the start of the day in the day before.
    return datetime.fromtimestamp(moment.timestamp(), UTC)


def _spoken(phrase: str, base: datetime) -> datetime | None:
    # Slow to import, and most times do not need it.
    import dateparser

    options = {"RELATIVE_BASE": base, "PREFER_DATES_FROM": "past"}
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
