"""Times as people type and read them, in this machine's zone."""

import contextlib
import re
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

# It is slow to import, and most times do not need it.
lazy import dateparser

from analysis.text.calendar_periods import Period, calendar_period
from store.durations import parse_duration
from store.errors import BadArgumentError

_ACCEPTED_FORMS = (
    "Use ISO 8601 (2027-01-31T14:00), a length back from now (90m, 24h, 2w), words (yesterday, last tuesday 3pm), "
    "a calendar period (january, 2026-12, last week, Q4 2026), or last upgrade, last reboot or last deployment."
)
# Such as 3/4/2027, which is refused: it is in March for some people and in April for others.
_NUMERIC_DATE = re.compile(r"(?<![\d./-])\d{1,2}[./-]\d{1,2}([./-]\d{2,4})?(?![\d:])")
# dateparser makes some date of almost anything, so it is given only forms that have one reading.
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_ORDINAL = r"\d{1,2}(st|nd|rd|th)?"
_DAY = (
    r"yesterday|today|(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?"
    rf"|({_ORDINAL} {_MONTH}|{_MONTH} {_ORDINAL})(,? \d{{4}})?|\d{{4}}[/-](0?[1-9]|1[0-2])[/-]\d{{1,2}}"
)
_TIME = r"(\d{1,2}(:\d\d){1,2}( ?[ap]m)?|\d{1,2} ?[ap]m|noon|midnight)( (utc|gmt|[a-z]{1,3}t|[+-]\d\d:?\d\d))?"
# A day alone, a day and then a time, or a time and perhaps a day.
_SPOKEN = re.compile(
    rf"((last|past|on) )?(?P<phrase>(?P<day>{_DAY})|({_DAY}),? (at )?{_TIME}|(?P<time_first>{_TIME})( ({_DAY}))?)"
)
_MONTHS_AGO = re.compile(r"\d{1,3} (month|year)s?")
_EVENT = re.compile(r"(before )?(the )?(last|latest) (?P<event>upgrade|reboot|deployment)")
_VALID_YEARS = range(1971, 9000)
_DAY_LENGTH = timedelta(days=1)
_MAX_TEXT_LENGTH = 100


def parse_time(name: str, text: str, now: datetime) -> datetime:
    """Return the moment that the argument called `name` means. Of a day or a longer period, that is its start."""
    return parse_time_span(name, text, now).start


def parse_time_span(name: str, text: str, now: datetime) -> Period:
    """Return all the time that an argument means, in UTC: one moment, or a day or a longer period.

    `name` is the argument's name, such as "since", for the error message.
    """
    try:
        period = _parse_any_form(text, now) if len(text) <= _MAX_TEXT_LENGTH else None
        if period and period.start.year in _VALID_YEARS:
            return Period(_in_utc(period.start), _in_utc(period.end))
    except ValueError, OverflowError:
        pass
    raise BadArgumentError(f"Cannot read {name}={text[:_MAX_TEXT_LENGTH]!r} as a time. {_ACCEPTED_FORMS}")


def event_named_by(text: str) -> str | None:
    """Return "upgrade", "reboot" or "deployment" if the text means the time of the newest one."""
    found = _EVENT.fullmatch(_normalized(text))
    return found["event"] if found else None


class Window(NamedTuple):
    """The time after `start`, up to and including `end`. None leaves that side open."""

    start: datetime | None
    end: datetime | None

    def describe(self, now: datetime) -> str:
        """Return the window in words, such as "from 2027-01-31 14:00:00 to now"."""
        start = format_time(self.start, now) if self.start else "the start"
        end = format_time(self.end, now) if self.end else "now"
        return f"from {start} to {end}"


def parse_window(since: str, until: str, now: datetime, default_length: timedelta | None = None) -> Window:
    """Return the window from the start of `since` to the end of `until`. Without `since`, it has the default length."""
    start = parse_time("since", since, now) if since else None
    end = _parse_end(until, start, now)
    if default_length and not start:
        start = (end or now) - default_length
    window = Window(start, end)
    if start and (start > now or (end and start >= end)):
        raise BadArgumentError(f"The window {window.describe(now)} ends before it starts. {zone_note(now)}")
    return window


def _parse_end(until: str, start: datetime | None, now: datetime) -> datetime | None:
    """Return the end of a window, or None for now. A period that is not over yet reaches only to now."""
    if not until or until.lower() == "now":
        return None
    period = parse_time_span("until", until, now)
    if period.start <= now < period.end:
        return None
    # On a Friday, "friday" is read as last week's. In "monday to friday" that is before the start, so today is meant.
    weekday = now.astimezone().strftime("%A").lower()
    if start and period.end <= start and weekday.startswith(_normalized(until)):
        return None
    return period.end


def _parse_any_form(text: str, now: datetime) -> Period | None:
    """Return the period or moment that the text means, or None if it is not understood.

    A time that names no zone is returned without one, so that it gets the offset of its own day and not today's.
    """
    words = _normalized(text)
    wall_clock = now.astimezone().replace(tzinfo=None)
    midnight = datetime.combine(wall_clock, time())
    named_periods = {
        "now": Period(now, now),
        "today": _whole_day(midnight),
        "yesterday": _whole_day(midnight - _DAY_LENGTH),
        "last night": Period(midnight - timedelta(hours=6), midnight + timedelta(hours=6)),
        "this morning": Period(midnight, midnight + timedelta(hours=12)),
    }
    if words in named_periods:
        return named_periods[words]
    if period := calendar_period(words, midnight):
        return period
    # A bare number must be a date such as 20270131. Python would read a Unix time as the date in its first 8 digits.
    if words.isdecimal() and len(words) != len("YYYYMMDD"):
        return None
    with contextlib.suppress(ValueError):
        return _whole_day(datetime.combine(date.fromisoformat(words.upper()), time()))
    spoken = _SPOKEN.fullmatch(words)
    if spoken and spoken["day"]:
        first_moment = _parse_english(spoken["day"], midnight)
        return _whole_day(first_moment) if first_moment else None
    moment = _parse_moment(text, now, wall_clock)
    return Period(moment, moment) if moment else None


def _parse_moment(text: str, now: datetime, wall_clock: datetime) -> datetime | None:
    """Return the moment meant by a length back from now, an ISO 8601 time, or words such as "tuesday 3pm".

    `wall_clock` is `now` in local time, without a zone.
    """
    words = _normalized(text)
    length_text = _bare_length(words)
    if length := parse_duration(length_text):
        return now - length
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(text.upper())
    if _NUMERIC_DATE.search(words):
        raise BadArgumentError(f"{text!r} could have the day or the month first. {_ACCEPTED_FORMS}")
    # A length such as "3 months" or "2 years" is counted back on the calendar.
    if _MONTHS_AGO.fullmatch(length_text):
        return _parse_english(f"{length_text} ago", wall_clock)
    spoken = _SPOKEN.fullmatch(words)
    if not spoken:
        return None
    moment = _parse_english(spoken["phrase"], wall_clock)
    # A time without a day means its latest occurrence. If it names a zone, as in "3pm utc", dateparser still picks the
    # day by our clock, so the result is moved by whole days into the last 24 hours.
    is_bare_time = spoken["time_first"] == spoken["phrase"]
    if moment and moment.tzinfo and is_bare_time:
        whole_days_ago = (now - moment) // _DAY_LENGTH
        return moment + whole_days_ago * _DAY_LENGTH
    return moment


def _bare_length(words: str) -> str:
    """Return a length of time without the words around it: "2h" for "now-2h", and "1 hour" for "an hour ago"."""
    length = re.sub(r"^(now ?- ?|-|(the )?(last|past) |an? )| ago$", "", words)
    if length in ("hour", "day", "week", "month", "year"):
        return f"1 {length}"
    return length


def _normalized(text: str) -> str:
    """Return the text in lower case, with single spaces between its words."""
    return " ".join(text.lower().split())


def _whole_day(midnight: datetime) -> Period:
    """Return the day that starts at this midnight."""
    return Period(midnight, midnight + _DAY_LENGTH)


def _in_utc(moment: datetime) -> datetime:
    """Return the moment in UTC. One without a zone is taken to be on this machine's clock."""
    if moment.tzinfo:
        return moment.astimezone(UTC)
    # Where clocks skip midnight, `astimezone` would put the start of the day in the day before.
    return datetime.fromtimestamp(moment.timestamp(), UTC)


def _parse_english(phrase: str, base: datetime) -> datetime | None:
    """Return the moment that dateparser reads in a phrase, looking back from `base`."""
    options = {"RELATIVE_BASE": base, "PREFER_DATES_FROM": "past"}
    moment: datetime | None = dateparser.parse(phrase, languages=["en"], settings=options)
    return moment


def format_time(moment: datetime, now: datetime) -> str:
    """Return a moment in local time, to the second. Its offset is shown if it is not the one in `zone_note`."""
    local = moment.astimezone()
    if local.utcoffset() != now.astimezone().utcoffset():
        return local.isoformat(" ", "seconds")
    return local.strftime("%Y-%m-%d %H:%M:%S")


def format_window(start: datetime, end: datetime, now: datetime) -> str:
    """Return a window as "start..end", without repeating the date. It is rounded outwards, to hold the true window."""
    start_text = format_time(start, now)
    end_text = format_time(next_whole_second(end), now)
    start_date, _, _ = start_text.partition(" ")
    return f"{start_text}..{end_text.removeprefix(f'{start_date} ')}"


def next_whole_second(moment: datetime) -> datetime:
    """Return the moment rounded up to a whole second."""
    return (moment + timedelta(microseconds=999_999)).replace(microsecond=0)


def zone_note(now: datetime) -> str:
    """Return the sentence that tells the reader the present time, and the zone of all times in an answer."""
    return f"Now is {now.astimezone().isoformat(' ', 'seconds')}; times are in that zone."
