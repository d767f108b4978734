"""Weeks, months, quarters and years as people name them, on the wall clock and without a zone."""

# ruff: noqa: DTZ001

import re
from datetime import datetime, timedelta
from typing import NamedTuple

_MONTH_NAMES = (
    "jan(uary)?",
    "feb(ruary)?",
    "mar(ch)?",
    "apr(il)?",
    "may",
    "june?",
    "july?",
    "aug(ust)?",
    "sep(t|tember)?",
    "oct(ober)?",
    "nov(ember)?",
    "dec(ember)?",
)
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_RELATIVE = re.compile(r"(?P<which>this|last|previous) (?P<unit>week|month|quarter|year)")
_YEAR = re.compile(r"[0-9]{4}")
_NUMBERED_MONTH = re.compile(r"(?P<year>[0-9]{4})[-/](?P<month>[0-9]{1,2})")
_NUMBERED_WEEK = re.compile(r"(?P<year>[0-9]{4})-?w(?P<week>[0-9]{2})")
# Such as "march", "last march" or "q4 2026", and then such as "2026 q4".
_NAMED = re.compile(r"((?P<which>last|past|this|in) )?(?P<name>q[1-4]|[a-z]+)(,?[ /-]?(?P<year>[0-9]{4}))?")
_YEAR_FIRST = re.compile(r"(?P<year>[0-9]{4})[ /-]?(?P<name>q[1-4]|[a-z]+)")
_WEEK = timedelta(weeks=1)


class Period(NamedTuple):
    """A stretch of time that includes `start` and leaves out `end`. For a single moment, the two are equal."""

    start: datetime
    end: datetime


def calendar_period(words: str, today: datetime) -> Period | None:
    """Return the period that these lower-case words name, if any. Raises ValueError for such as month 13.

    `today` must be today's midnight, without a zone. Weeks start on Monday. A month or quarter without a year is the
    latest one that has begun.
    """
    if found := _RELATIVE.fullmatch(words):
        units_back = 0 if found["which"] == "this" else 1
        return _relative_period(found["unit"], units_back, today)
    if _YEAR.fullmatch(words):
        return _run_of_months(int(words), first_month=1, length=12)
    if found := _NUMBERED_MONTH.fullmatch(words):
        return _run_of_months(int(found["year"]), int(found["month"]), length=1)
    if found := _NUMBERED_WEEK.fullmatch(words):
        monday = datetime.fromisocalendar(int(found["year"]), int(found["week"]), 1)
        return Period(monday, monday + _WEEK)
    if found := _NAMED.fullmatch(words):
        return _named_period(found["name"], found["year"], found["which"], today)
    if found := _YEAR_FIRST.fullmatch(words):
        return _named_period(found["name"], found["year"], None, today)
    return None


def _relative_period(unit: str, units_back: int, today: datetime) -> Period:
    """Return the week, month, quarter or year that is so many before the present one."""
    if unit == "week":
        monday = today - timedelta(days=today.weekday(), weeks=units_back)
        return Period(monday, monday + _WEEK)
    # Numbering the periods from the year 0 lets a subtraction cross New Year.
    length = _MONTHS_IN[unit]
    periods_since_year_zero = (today.year * 12 + today.month - 1) // length
    year, months_into_year = divmod((periods_since_year_zero - units_back) * length, 12)
    return _run_of_months(year, months_into_year + 1, length)


def _named_period(name: str, year: str | None, which: str | None, today: datetime) -> Period | None:
    """Return the period of a month or a quarter, named like "march" or "q1", or None for any other name.

    `year` is the year that was given with the name, if any. `which` is the word before the name, such as "last".
    """
    if month := _month_number(name):
        first_month = month
        length = 1
    elif re.fullmatch("q[1-4]", name):
        first_month = int(name.removeprefix("q")) * 3 - 2
        length = 3
    else:
        return None
    period = _run_of_months(int(year or today.year), first_month, length)
    if year or which == "this":
        return period
    # Take this year's if it has begun, and else last year's. "Last March" must also be over, even in March.
    deciding_edge = period.end if which in ("last", "past") else period.start
    if deciding_edge <= today:
        return period
    return _run_of_months(today.year - 1, first_month, length)


def _month_number(name: str) -> int | None:
    """Return 1 for "jan" or "january" and so on, or None if the name is no month's."""
    for number, pattern in enumerate(_MONTH_NAMES, 1):
        if re.fullmatch(pattern, name):
            return number
    return None


def _run_of_months(year: int, first_month: int, length: int) -> Period:
    """Return the period of `length` whole months that begins with this month."""
    years_on, months_into_year = divmod(first_month - 1 + length, 12)
    return Period(datetime(year, first_month, 1), datetime(year + years_on, months_into_year + 1, 1))
