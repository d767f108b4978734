"""Conditions as people write them, such as `online=false, vlan>10, name~cam`, as SQL over a kind's view."""

import math
import operator
import re
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from analysis.answers.question import Context
from analysis.query.event_times import resolve_event_time
from analysis.query.fields import Field, field_called, natural_order
from analysis.query.search_terms import (
    PROTOCOL_SPELLINGS,
    Sought,
    fragment_pattern,
    parse_sought_address,
    parse_sought_port,
)
from analysis.query.sql import Source, Sql, in_, or_
from analysis.query.text_search import containing_text, has_any
from analysis.text.letter_case import fold, folded_sql
from analysis.text.phrases import choose
from analysis.text.times import format_time, parse_extent
from store.addresses import parse_ip, parse_mac
from store.catalogue import Kind
from store.errors import BadArgumentError

_OPERATORS = r"(?:!=|<>|!~|>=|<=|==|=|~|>|<)"
_NAME = r"[A-Za-z_][\w.]*+"
_CONDITION = re.compile(rf"(?P<field>{_NAME})\s*+(?P<operator>{_OPERATORS})(?P<value>.*)", re.DOTALL)
# Only where another condition follows, so that a value may have a comma or an "and". Each of these patterns enters
# a run of spaces only at its start, and never gives any back, so that its time is linear.
_SEPARATOR = re.compile(rf"(?<![\s,;&])[\s,;&]++(?:and\s++)?(?={_NAME}\s*+{_OPERATORS})", re.IGNORECASE)
_IS_NULL = re.compile(r"(?<!\s)\s++is\s++(not\s++)?null\b", re.IGNORECASE)
_ALTERNATIVE = re.compile(rf"( or |\|)\s*+{_NAME}\s*+{_OPERATORS}", re.IGNORECASE)
_OR = re.compile(r"\|+|,| or ", re.IGNORECASE)
_NUMBER = re.compile(r"(-?[0-9.]+(?:e[0-9]{1,2})?) ?(?:([kmgtp])(i?)b)?", re.IGNORECASE)
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_SYNONYMS = {"==": "=", "<>": "!="}
_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_FORMS = "Write conditions with commas between, such as online=false, vlan>10, name~cam, state=exited|paused, ip!=null."
_MAX_CONDITIONS = 20
_MAX_VALUES = 200


class Condition(NamedTuple):
    """One condition, understood."""

    field: Field
    # What a row must meet, or with `is_negated` must not. It is never NULL.
    test: Sql
    is_negated: bool
    # With any time as it was understood.
    shown: str
    # The addresses and ports that it asks for.
    sought: list[Sought]

    @property
    def sql(self) -> Sql:
        return Sql(f"NOT {self.test.text}", self.test.parameters) if self.is_negated else self.test


class Filter:
    """Reads conditions on the things of one kind. `versions` is a FROM and WHERE clause for all of them."""

    def __init__(self, context: Context, kind: Kind, versions: Source, controller: str = "", site: str = "") -> None:
        self._context = context
        self._kind = kind
        self._versions = versions
        self._controller = controller
        self._site = site
        self._distinct_values: dict[str, list[str]] = {}

    def parse(self, text: str) -> list[Condition]:
        """Return the conditions of a `where` argument, all of which must hold."""
        text = _IS_NULL.sub(lambda found: "!=null" if found[1] else "=null", text)
        if _ALTERNATIVE.search(text):
            raise BadArgumentError(f"All conditions must hold; for `or` across fields, use sql. {_FORMS}")
        parts = _SEPARATOR.split(text) if text else []
        if len(parts) > _MAX_CONDITIONS or len(_OR.findall(text)) >= _MAX_VALUES:
            raise BadArgumentError(
                f"where takes at most {_MAX_CONDITIONS} conditions and {_MAX_VALUES} values. For more, use sql."
            )
        return [self._condition(part) for part in parts]

    def _condition(self, text: str) -> Condition:
        found = _CONDITION.fullmatch(text.strip().rstrip(", "))
        if not found:
            raise BadArgumentError(f"Cannot read the condition {text.strip()[:80]!r}. {_FORMS}")
        field = field_called(self._kind, found["field"])
        written = _SYNONYMS.get(found["operator"], found["operator"])
        comparison = written.lstrip("!")
        whole = _unquoted(found["value"])
        values = [whole]
        if field.sql_type == "TIMESTAMPTZ" and not (comparison == "=" and _means_null(whole)):
            moment = self._time(field, comparison, whole)
            tests = [Sql(f"{field.expression} {comparison} ?", [moment])]
            values = [format_time(moment, self._context.now)]
        elif comparison in _COMPARISONS:
            tests = [self._compared(field, comparison, whole)]
        else:
            values = [_unquoted(value) for value in _OR.split(found["value"])]
            # In a rule, an empty list is any.
            if self._kind.is_ordered and "any" in map(str.lower, values):
                values.append("null")
            tests = self._alternatives(field, comparison, values, whole)
        either = or_(tests)
        sought = [one for value in values if comparison in "=~" and (one := _sought(field, comparison, value))]
        return Condition(
            field,
            Sql(f"coalesce({either.text}, false)", either.parameters),
            is_negated=written.startswith("!"),
            shown=f"{field.name}{written}{_shortened('|'.join(values))}",
            sought=sought,
        )

    def _time(self, field: Field, comparison: str, text: str) -> datetime:
        if comparison not in _COMPARISONS:
            raise BadArgumentError(f"Compare a time with > or <: {field.name}>7d means within the last 7 days.")
        text, _ = resolve_event_time(self._context, text, self._controller, self._site)
        period = parse_extent(field.name, text, self._context.now)
        return period.end if comparison == "<=" else period.start

    def _compared(self, field: Field, comparison: str, text: str) -> Sql:
        """Of a list, a range or a network, any part may meet the comparison."""
        if field.sql_type == "JSON":
            raise BadArgumentError(f"{field.name} has no order. Compare one of them, such as attributes.vlan>10.")
        if not field.is_text:
            return Sql(f"{field.expression} {comparison} ?", [_typed(field, text)])
        sought = _sought(field, comparison, text)
        if not sought:
            return _on_members(
                field, lambda value: Sql(f"{natural_order(value)} {comparison} {natural_order('?')}", [text])
            )
        compare = _COMPARISONS[comparison]
        bound = sought.span.high if comparison in (">", "<=") else sought.span.low

        def meets_it(value: str) -> bool:
            return any(compare(span.low, bound) or compare(span.high, bound) for span in sought.spans_in(value))

        return self._with_protocol(self._having(field, meets_it), sought)

    def _alternatives(self, field: Field, comparison: str, values: list[str], whole: str) -> list[Sql]:
        """The tests of = or ~, of which one must hold."""
        tests = []
        if comparison == "=" and any(map(_means_null, values)):
            is_empty = f" OR len({field.expression}) = 0" if field.is_list else ""
            tests.append(Sql(f"{field.expression} IS NULL{is_empty}"))
            values = [value for value in values if not _means_null(value)]
        if comparison == "=" and not field.is_text and field.sql_type != "JSON":
            return tests + [Sql(f"{field.expression} = ?", [_typed(field, value)]) for value in values]
        # A name may itself have a comma or an "or".
        if field.is_text and len(values) > 1:
            values = [*values, whole]
        tests += self._address_tests(field, comparison, values)
        if comparison == "~":
            return tests + [_containing(field, value) for value in values if not _sought(field, comparison, value)]
        return tests + _equal_to(field, values)

    def _address_tests(self, field: Field, comparison: str, values: list[str]) -> list[Sql]:
        tests = []
        for value in values:
            sought = _sought(field, comparison, value)
            # An `ip` is one address in one spelling, so equality says it all.
            if not sought or (field.name == "ip" and comparison == "=" and parse_ip(value)):
                continue
            # Everything overlaps 0.0.0.0/0, so among networks it means itself, as in a default route.
            if value.endswith("/0") and field.name.rpartition("_")[2] != "ip":
                test = self._having(field, sought.is_exactly_in)
            else:
                test = self._having(field, sought.is_in)
            tests.append(self._with_protocol(test, sought))
        return tests

    def _having(self, field: Field, is_wanted: Callable[[str], bool]) -> Sql:
        """DuckDB cannot read addresses, so Python picks among the values that the field has."""
        if field.name not in self._distinct_values:
            query = f"SELECT DISTINCT {field.stored_values} FROM {self._versions.text}"
            found = self._context.snapshot.rows(query, self._versions.parameters)
            self._distinct_values[field.name] = [value for (value,) in found if value]
        wanted = list(filter(is_wanted, self._distinct_values[field.name]))
        # By key, because an object's name may tell of an address that it no longer has.
        stored = field.key_expression or field.expression
        return has_any(stored, wanted) if field.is_list else in_(f"{stored}::VARCHAR", wanted)

    def _with_protocol(self, test: Sql, sought: Sought) -> Sql:
        if not sought.protocol or "protocol" not in self._kind.columns:
            return test
        return test.and_("t.protocol IS NULL OR lower(t.protocol) IN ?", list(PROTOCOL_SPELLINGS[sought.protocol]))


def _sought(field: Field, comparison: str, text: str) -> Sought | None:
    """The address or port that a value means in this field. Free text can mention an address, but is not one."""
    if field.content == "ports":
        return parse_sought_port(text)
    if field.content in ("addresses", "anything") or (field.content == "free text" and comparison == "~"):
        return parse_sought_address(text)
    return None


def _equal_to(field: Field, values: list[str]) -> list[Sql]:
    """A reference is also equal to its key, which for a device or a client is its MAC."""
    if not values:
        return []
    spellings = {spelling for value in values for spelling in (fold(value), parse_mac(value), parse_ip(value))}
    wanted = sorted(filter(None, spellings))

    def is_wanted(value: str) -> Sql:
        return Sql(f"list_contains(?, {folded_sql(value, ' '.join(wanted))})", [wanted])

    tests = [_on_members(field, is_wanted)]
    if field.key_expression:
        keys = sorted({*values, *wanted})
        tests.append(has_any(field.key_expression, keys) if field.is_list else in_(field.key_expression, keys))
    return tests


def _containing(field: Field, text: str) -> Sql:
    if field.content in ("addresses", "free text", "anything") and (pattern := fragment_pattern(text)):
        return _on_members(field, lambda value: Sql(f"regexp_matches({value}, ?)", [pattern]))
    return _on_members(field, lambda value: containing_text(value, text))


def _on_members(field: Field, test_of: Callable[[str], Sql]) -> Sql:
    """Apply a test of text to a field, or to each member of a list."""
    if not field.is_list:
        return test_of(f"{field.expression}::VARCHAR")
    test = test_of("member")
    return Sql(f"len(list_filter({field.expression}, lambda member: {test.text})) > 0", test.parameters)


def _typed(field: Field, text: str) -> bool | float:
    if field.sql_type == "BOOLEAN":
        return _TRUTHS[choose(f"value for {field.name}", text.lower(), _TRUTHS)]
    try:
        number, prefix, binary = _NUMBER.fullmatch(text).groups()  # type: ignore[union-attr]
        return float(number) * math.pow(1024 if binary else 1000, " kmgtp".index((prefix or " ").lower()))
    except AttributeError, ValueError:
        raise BadArgumentError(f"{field.name} is a number, and {text[:80]!r} is not.") from None


def _means_null(text: str) -> bool:
    return text.lower() in ("null", "")


def _unquoted(text: str) -> str:
    return text.strip().strip("'\"")


def _shortened(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:79]}…"
