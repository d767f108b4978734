"""The conditions of a `where` argument, such as `online=false, vlan>10, name~cam`, as SQL over a kind's view."""

import contextlib
import operator
import re
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.query.address_and_port_terms import (
    PROTOCOL_SPELLINGS,
    Sought,
    fragment_pattern,
    parse_sought_address,
    parse_sought_port,
)
from analysis.query.filter_syntax import WrittenCondition, parse_condition, split_conditions
from analysis.query.inventory_fields import Field, field_called, natural_order
from analysis.query.last_event_times import resolve_event_time
from analysis.query.sql_builder import Source, Sql, compose, fetch, in_, not_, or_
from analysis.query.text_search import containing_text, has_any
from analysis.text.choices import choose
from analysis.text.letter_case import fold, folded_sql
from analysis.text.times import format_time, parse_time_span
from store.addresses import parse_ip, parse_mac
from store.catalogue import Kind
from store.errors import BadArgumentError

# Such as 10, -67, 1e9, 4 TB or 512MiB.
_NUMBER = re.compile(r"(?P<digits>-?[0-9.]+(?:e[0-9]{1,2})?) ?(?:(?P<prefix>[kmgtp])(?P<binary>i?)b)?", re.IGNORECASE)
_POWER_OF_PREFIX = {"k": 1, "m": 2, "g": 3, "t": 4, "p": 5}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_INEQUALITIES = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_MAX_SHOWN_LENGTH = 80


class Condition(NamedTuple):
    """One condition of a `where` argument, with its SQL."""

    field: Field
    # What a row must meet, or with `is_negated` must not. It is never NULL.
    test: Sql
    is_negated: bool
    # The condition as an answer repeats it, with any time as it was understood.
    shown: str
    # The addresses and ports among its values, parsed. It is empty for a condition such as name~cam.
    sought: list[Sought]

    @property
    def sql(self) -> Sql:
        """The whole condition, with any negation."""
        return not_(self.test) if self.is_negated else self.test


class Filter:
    """Turns conditions on the entities of one kind into SQL.

    A test is an SQL condition on the kind's view, whose alias is `t`. The operator ~ means "contains".

    `versions` has all the entities that will be filtered. `controller` and `site` are the question's arguments, which
    say whose upgrade a time such as `last upgrade` means.
    """

    def __init__(self, context: Context, kind: Kind, versions: Source, controller: str = "", site: str = "") -> None:
        self._context = context
        self._kind = kind
        self._versions = versions
        self._controller = controller
        self._site = site
        # By the name of a field, all the values that it has, once they have been read.
        self._distinct_values: dict[str, list[str]] = {}

    def parse(self, text: str) -> list[Condition]:
        """Return the conditions of a `where` argument, all of which must hold."""
        return [self._translate(parse_condition(part)) for part in split_conditions(text)]

    def _translate(self, written: WrittenCondition) -> Condition:
        """Return one condition with its SQL, which depends on the field's type and on the operator."""
        field = field_called(self._kind, written.field_name)
        comparison = written.comparison
        asks_for_null = comparison == "=" and _means_null(written.whole_value)
        # The addresses and ports among the values.
        sought = []
        if field.sql_type == "TIMESTAMPTZ" and not asks_for_null:
            moment = self._parse_time(field, comparison, written.whole_value)
            values = [format_time(moment, self._context.now)]
            tests = [compose(t"{field.expression:sql} {comparison:sql} {moment}")]
        elif comparison in _INEQUALITIES:
            values = [written.whole_value]
            tests = [self._inequality_test(field, comparison, written.whole_value)]
        else:
            values = written.alternatives
            # A rule stores "any" as an empty list, so sources=any must match that too.
            if self._kind.is_ordered and any(value.lower() == "any" for value in values):
                values.append("null")
            tests = self._matching_tests(field, comparison, values, written.whole_value)
            for value in values:
                if address_or_port := _sought_in(field, comparison, value):
                    sought.append(address_or_port)
        # `coalesce` makes a comparison with NULL false, so that its negation is true.
        return Condition(
            field,
            test=compose(t"coalesce({or_(tests)}, false)"),
            is_negated=written.is_negated,
            shown=f"{field.name}{written.operator}{_shortened('|'.join(values))}",
            sought=sought,
        )

    def _parse_time(self, field: Field, comparison: str, text: str) -> datetime:
        """Return the moment to compare a time field with.

        A text such as 2027-01-08 names a period. `<=` compares with its end, and the other operators with its start.
        """
        if comparison not in _INEQUALITIES:
            raise BadArgumentError(f"Compare a time with > or <: {field.name}>7d means within the last 7 days.")
        text, _notes = resolve_event_time(self._context, text, self._controller, self._site)
        period = parse_time_span(field.name, text, self._context.now)
        return period.end if comparison == "<=" else period.start

    def _inequality_test(self, field: Field, comparison: str, text: str) -> Sql:
        """Return the test for >, >=, < or <=. Of a list, a range or a network, any part may meet it."""
        if field.sql_type == "JSON":
            raise BadArgumentError(f"{field.name} has no order. Compare one of them, such as attributes.vlan>10.")
        if not field.is_text:
            return compose(t"{field.expression:sql} {comparison:sql} {_parse_value(field, text)}")
        # The address or port that the text means in this field, if it means one.
        sought = _sought_in(field, comparison, text)
        if not sought:
            # Plain text is compared in the order in which it is sorted, so firmware 7.10 is greater than 7.9.
            sort_key = Sql(natural_order("?"), [text])
            return _any_member(
                field, lambda text_sql: compose(t"{natural_order(text_sql):sql} {comparison:sql} {sort_key}")
            )

        compare = _INEQUALITIES[comparison]
        # The value may be a range itself. >80-90 means above 90 and <=80-90 up to 90; the other two go by 80.
        bound = sought.span.high if comparison in (">", "<=") else sought.span.low

        def meets_it(value: str) -> bool:
            return any(compare(span.low, bound) or compare(span.high, bound) for span in sought.spans_in(value))

        return self._with_protocol(self._has_value_that(field, meets_it), sought)

    def _matching_tests(self, field: Field, comparison: str, values: list[str], whole_value: str) -> list[Sql]:
        """Return the tests for = or ~ with a list of values. One of the tests must hold.

        For state=exited|paused, `values` is ["exited", "paused"] and `whole_value` is "exited|paused".
        """
        tests = []
        if comparison == "=" and any(_means_null(value) for value in values):
            tests.append(_is_null(field))
            values = [value for value in values if not _means_null(value)]
        if comparison == "=" and not field.is_text and field.sql_type != "JSON":
            return tests + [compose(t"{field.expression:sql} = {_parse_value(field, value)}") for value in values]
        # A name may itself have a comma or an "or", so the unsplit text is tried too.
        if field.is_text and len(values) > 1:
            values = [*values, whole_value]
        tests += self._address_and_port_tests(field, comparison, values)
        # An address or a port has just had its own test, so it is not also sought as text.
        if comparison == "~":
            return tests + [_contains(field, value) for value in values if not _sought_in(field, comparison, value)]
        return tests + _equality_tests(field, values)

    def _address_and_port_tests(self, field: Field, comparison: str, values: list[str]) -> list[Sql]:
        """Return, for each value that is an address or a port, a test that the field overlaps it."""
        holds_single_addresses = field.name == "ip" or field.name.endswith("_ip")
        tests = []
        for value in values:
            sought = _sought_in(field, comparison, value)
            if not sought:
                continue
            # An `ip` is one address in one spelling, so `_equality_tests` covers it.
            if field.name == "ip" and comparison == "=" and parse_ip(value):
                continue
            # Everything overlaps 0.0.0.0/0, so among networks it means itself, as in a default route.
            if value.endswith("/0") and not holds_single_addresses:
                test = self._has_value_that(field, sought.is_exactly_in)
            else:
                test = self._has_value_that(field, sought.is_in)
            tests.append(self._with_protocol(test, sought))
        return tests

    def _has_value_that(self, field: Field, is_wanted: Callable[[str], bool]) -> Sql:
        """Return a test that the field has a value that a Python function accepts.

        DuckDB cannot read addresses, so Python picks among all the values that the field has.
        """
        if field.name not in self._distinct_values:
            rows = fetch(self._context.snapshot, t"SELECT DISTINCT {field.stored_values:sql} FROM {self._versions}")
            self._distinct_values[field.name] = [value for (value,) in rows if value]
        wanted = [value for value in self._distinct_values[field.name] if is_wanted(value)]
        # A field that refers to objects is tested by their keys and not by their names, because a name may spell an
        # address that its object no longer has.
        expression = field.key_expression or field.expression
        if field.is_list:
            return has_any(expression, wanted)
        return in_(f"{expression}::VARCHAR", wanted)

    def _with_protocol(self, test: Sql, sought: Sought) -> Sql:
        """Return a test of ports, narrowed to the protocol that was asked for if the kind has a column for it."""
        if not sought.protocol or "protocol" not in self._kind.columns:
            return test
        spellings = list(PROTOCOL_SPELLINGS[sought.protocol])
        return test.and_(t"t.protocol IS NULL OR lower(t.protocol) IN {spellings}")


def _sought_in(field: Field, comparison: str, text: str) -> Sought | None:
    """Return the address or port that a value means in this field, if it means one."""
    if field.content == "ports":
        return parse_sought_port(text)
    # Free text can mention an address, but is not equal to one.
    if field.content in ("addresses", "anything") or (field.content == "free text" and comparison == "~"):
        return parse_sought_address(text)
    return None


def _is_null(field: Field) -> Sql:
    """Return a test that the field is NULL or an empty list."""
    if field.is_list:
        return Sql(f"{field.expression} IS NULL OR len({field.expression}) = 0")
    return Sql(f"{field.expression} IS NULL")


def _equality_tests(field: Field, values: list[str]) -> list[Sql]:
    """Return tests that a text is one of the values, in any letter case or spelling. One of the tests must hold."""
    if not values:
        return []
    # `parse_mac` and `parse_ip` give the stored spelling of a MAC or an IP, and None for any other text.
    spellings = {*(fold(value), parse_mac(value), parse_ip(value)) for value in values}
    wanted = sorted(spelling for spelling in spellings if spelling)

    def is_wanted(text_sql: str) -> Sql:
        return compose(t"list_contains({wanted}, {folded_sql(text_sql, ' '.join(wanted)):sql})")

    tests = [_any_member(field, is_wanted)]
    # A reference is also equal to its key, which for a device or a client is its MAC.
    if field.key_expression:
        keys = sorted({*values, *wanted})
        tests.append(has_any(field.key_expression, keys) if field.is_list else in_(field.key_expression, keys))
    return tests


def _contains(field: Field, text: str) -> Sql:
    """Return a test that the field contains a text. Part of an address, such as 10.0.1, is not found in 10.0.10.5."""
    pattern = fragment_pattern(text)
    if pattern and field.content in ("addresses", "free text", "anything"):
        return _any_member(field, lambda text_sql: compose(t"regexp_matches({text_sql:sql}, {pattern})"))
    return _any_member(field, lambda text_sql: containing_text(text_sql, text))


def _any_member(field: Field, test_of: Callable[[str], Sql]) -> Sql:
    """Return a test of the field's text or, if it is a list, of any member. `test_of` is given the SQL for a text."""
    if not field.is_list:
        return test_of(f"{field.expression}::VARCHAR")
    return compose(t"len(list_filter({field.expression:sql}, lambda member: {test_of('member')})) > 0")


def _parse_value(field: Field, text: str) -> bool | float:
    """Return the boolean or the number that was typed for a field that is not text. A size may have a unit."""
    if field.sql_type == "BOOLEAN":
        return _BOOLEANS[choose(f"value for {field.name}", text.lower(), _BOOLEANS)]
    if found := _NUMBER.fullmatch(text):
        # The pattern lets through such as 1.2.3, which `float` refuses, and which then gets the error below.
        with contextlib.suppress(ValueError):
            number = float(found["digits"])
            if found["prefix"]:
                base = 1024 if found["binary"] else 1000
                number *= base ** _POWER_OF_PREFIX[found["prefix"].lower()]
            return number
    raise BadArgumentError(f"{field.name} is a number, and {text[:80]!r} is not.")


def _means_null(text: str) -> bool:
    return text.lower() in ("null", "")


def _shortened(text: str) -> str:
    """Return the text, cut with an ellipsis if it is too long for a headline."""
    if len(text) <= _MAX_SHOWN_LENGTH:
        return text
    return text[: _MAX_SHOWN_LENGTH - 1] + "…"
