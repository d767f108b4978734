"""Conditions as people write them, such as `online=false, vlan>10, name~cam`, as SQL over a kind's view."""

import ipaddress
import math
import re
from typing import Any, NamedTuple

from store.addresses import parse_ip, parse_mac
from store.asking.question import Context
from store.asking.selection import Sql
from store.asking.times import format_time, parse_time
from store.catalogue import SITE, Kind
from store.errors import BadArgumentError
from store.wording import choose

_OPERATORS = r"(?:!=|<>|!~|>=|<=|==|=|~|>|<)"
_NAME = r"[A-Za-z_][\w.]*"
_CONDITION = re.compile(rf"\s*({_NAME})\s*({_OPERATORS})\s*(.*?)\s*", re.DOTALL)
# Only where another condition follows, so that a value may have a comma or an "and".
_SEPARATOR = re.compile(rf"\s*(?:,|;|&+|\sand\s|\s)\s*(?={_NAME}\s*{_OPERATORS})", re.IGNORECASE)
_OR = re.compile(r"\|+|,| or ", re.IGNORECASE)
_ALTERNATIVE = re.compile(rf"( or |\|)\s*{_NAME}\s*{_OPERATORS}", re.IGNORECASE)
_IS_NULL = re.compile(r"\s+is\s+(not\s+)?null\b", re.IGNORECASE)
_NUMBER = re.compile(r"(-?[0-9.]+(?:e[0-9]{1,2})?) ?(?:([kmgtp])(i?)b)?", re.IGNORECASE)
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_SYNONYMS = {"==": "=", "<>": "!="}
_FORMS = "Write conditions with commas between, such as online=false, vlan>10, name~cam, state=exited|paused, ip!=null."
_SITE_NAME = (
    f"coalesce((SELECT any_value(name) FROM internal.identity i WHERE i.kind = '{SITE}' "
    "AND i.controller = t.controller AND i.key = t.site), t.site)"
)


class Field(NamedTuple):
    name: str
    sql_type: str
    # Over the kind's view, called `t`.
    expression: str

    @property
    def is_list(self) -> bool:
        return self.sql_type.endswith("[]")

    @property
    def sort_key(self) -> str:
        return _natural(self.expression) if self.sql_type == "VARCHAR" else self.expression


class Condition(NamedTuple):
    field: Field
    sql: Sql
    # With any time as it was understood.
    shown: str


def field_called(kind: Kind, name: str) -> Field:
    if re.fullmatch(r"attributes(\.[\w-]+)+", name):
        path = ".".join(f'"{part}"' for part in name.split(".")[1:])
        return Field(name, "VARCHAR", f"(t.attributes->>'$.{path}')")
    types = {"controller": "VARCHAR", "site": "VARCHAR", "key": "VARCHAR"}
    types |= {"policy": "VARCHAR", "position": "BIGINT"} if kind.is_ordered else {}
    types |= {column.name: column.sql_type for column in kind.columns.values()} | {"attributes": "JSON"}
    if name not in types and (measured := [metric.name for metric in kind.metrics if metric.name.startswith(name)]):
        raise BadArgumentError(f"{measured[0]} is measured at each poll: ask metrics.")
    name = choose("field", name, types)
    return Field(name, types[name], _SITE_NAME if name == "site" else f't."{name}"')


def parse_conditions(context: Context, kind: Kind, text: str) -> list[Condition]:
    text = _IS_NULL.sub(lambda found: "!=null" if found[1] else "=null", text)
    if _ALTERNATIVE.search(text):
        raise BadArgumentError(f"All conditions must hold; for `or` across fields, use sql. {_FORMS}")
    conditions = []
    for part in _SEPARATOR.split(text) if text else ():
        if not (found := _CONDITION.fullmatch(part.rstrip(", "))):
            raise BadArgumentError(f"Cannot read the condition {part.strip()[:80]!r}. {_FORMS}")
        field, operator = field_called(kind, found[1]), _SYNONYMS.get(found[2], found[2])
        texts = [alternative.strip().strip("'\"") for alternative in _OR.split(found[3])]
        if field.sql_type == "TIMESTAMPTZ" or operator[0] in "<>":
            texts = [found[3].strip("'\"")]
        # In a rule, an empty list is any.
        texts += ["null"] * (kind.is_ordered and "any" in map(str.lower, texts))
        whole = [found[3].strip("'\"")] * (len(texts) > 1 and field.sql_type.startswith("VARCHAR"))
        tests = [_test(context, field, operator.lstrip("!"), alternative) for alternative in texts + whole]
        either = f"coalesce({' OR '.join(f'({test.text})' for test in tests)}, false)"
        sql = Sql("NOT " * operator.startswith("!") + either, [value for test in tests for value in test.parameters])
        if field.sql_type == "TIMESTAMPTZ" and len(sql.parameters) == 1:
            texts = [format_time(sql.parameters[0], context.now)]
        conditions.append(Condition(field, sql, f"{field.name}{operator}{'|'.join(texts)[:80]}"))
    return conditions


def _test(context: Context, field: Field, operator: str, text: str) -> Sql:
    if text.lower() in ("null", "") and operator == "=":
        return Sql(f"{field.expression} IS NULL" + f" OR len({field.expression}) = 0" * field.is_list)
    if field.is_list:
        member = _test(context, Field(field.name, "VARCHAR", "member"), operator, text)
        return Sql(f"len(list_filter({field.expression}, lambda member: {member.text})) > 0", member.parameters)
    if operator == "~":
        return Sql(f"contains(lower({field.expression}::VARCHAR), lower(?))", [text])
    if field.sql_type not in ("VARCHAR", "JSON"):
        if field.sql_type == "TIMESTAMPTZ" and operator == "=":
            raise BadArgumentError(f"Compare a time with > or <: {field.name}>7d means within the last 7 days.")
        return Sql(f"{field.expression} {operator} ?", [_typed(context, field, text)])
    if operator != "=":
        return Sql(f"{field.sort_key} {operator} {_natural('?')}", [text])
    if field.name.rpartition("_")[2] == "ip" and (network := _network(text)):
        ends = [str(network.network_address), str(network.broadcast_address)]
        return Sql(f"{field.sort_key} BETWEEN {_natural('?')} AND {_natural('?')}", ends)
    spellings = [text.lower(), *filter(None, [parse_mac(text), parse_ip(text)])]
    spellings += [f"tcp/{text}", f"udp/{text}"] * field.name.endswith("ports")
    return Sql(f"list_contains(?, lower({field.expression}::VARCHAR))", [spellings])


def _typed(context: Context, field: Field, text: str) -> Any:
    if field.sql_type == "TIMESTAMPTZ":
        return parse_time(field.name, text, context.now)
    if field.sql_type == "BOOLEAN":
        return _TRUTHS[choose(f"value for {field.name}", text.lower(), _TRUTHS)]
    try:
        number, prefix, binary = _NUMBER.fullmatch(text).groups()  # type: ignore[union-attr]
        return float(number) * math.pow(1024 if binary else 1000, " kmgtp".index((prefix or " ").lower()))
    except (AttributeError, ValueError):
        raise BadArgumentError(f"{field.name} is a number, and {text[:80]!r} is not.") from None


def _network(text: str) -> ipaddress.IPv4Network | None:
    try:
        return ipaddress.IPv4Network(text, strict=False) if "/" in text else None
    except ValueError:
        return None


def _natural(expression: str) -> str:
    """Sorts 9 before 10 inside text, as addresses, versions and port names need."""
    padded = rf"regexp_replace(lower({expression}), '(\d+)', '{'0' * 11}\1', 'g')"
    return rf"regexp_replace({padded}, '0*(\d{{12,}})', '\1', 'g')"
