"""Times as people type and read them, in this machine's zone."""

import re
from datetime import UTC, datetime, timedelta

from store.errors import BadArgumentError
from store.periods import parse_period

_FORMS = "Use ISO 8601 (2027-01-31T14:00), a period (90m, 24h, 2w), or words (yesterday, last tuesday 3pm)."
_NUMERIC_DATE = re.compile(r"(?<![\d./-])\d{1,2}[./-]\d{1,2}([./-]\d{2,4})?(?![\d:])")
_TIME_OF_DAY = re.compile(r"\d:\d|\d ?[ap]\.?m|noon|midnight|ago|hour|minute")
_BEFORE_WEEKDAY = re.compile(r"\b(last|past|on) (?=(mon|tue|wed|thu|fri|sat|sun)(?!th))")
_YEARS = range(1971, 9000)
_LONGEST = 100


def parse_time(name: str, text: str, now: datetime) -> datetime:
    try:
        moment = _parse(text, now) if len(text) <= _LONGEST else None
        if moment and moment.year in _YEARS:
            return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise BadArgumentError(f"Cannot read {name}={text[:_LONGEST]!r} as a time. {_FORMS}")


def _parse(text: str, now: datetime) -> datetime | None:
    words = " ".join(text.lower().split())
    # Without a zone, so that midnight gets the offset of its own day and not today's.
    wall_clock = now.astimezone().replace(tzinfo=None)
    midnight = wall_clock.replace(hour=0, minute=0, second=0, microsecond=0)
    named = {"now": now, "today": midnight, "yesterday": midnight - timedelta(days=1)}
    if words in named:
        return named[words]
    if period := parse_period(re.sub(r"^(-|last |past )| ago$", "", words)):
        return now - period
    try:
        return datetime.fromisoformat(text.upper())
    except ValueError:
        pass
    if _NUMERIC_DATE.search(words):
        raise BadArgumentError(f"{text!r} could have the day or the month first. {_FORMS}")
    if not re.search("[a-z:/-]", words):
        return None

    # Slow to import, and most times do not need it.
    import dateparser

    # "Last Tuesday" is what the library calls "Tuesday", and a day with no time means its midnight.
    base = wall_clock if _TIME_OF_DAY.search(words) else midnight
    moment: datetime | None = dateparser.parse(
        _BEFORE_WEEKDAY.sub("", words),
        languages=["en"],
        settings={"RELATIVE_BASE": base, "PREFER_DATES_FROM": "past", "PREFER_DAY_OF_MONTH": "first"},
    )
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
