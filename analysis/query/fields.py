"""The columns of a kind's view, as filters, sorts and groups name them."""

import re
from typing import Literal, NamedTuple

from analysis.text.phrases import choose
from store.catalogue import SITE, Column, Kind
from store.errors import BadArgumentError

# What a column of text holds. Free text may mention addresses; a path in attributes may hold anything.
Content = Literal["addresses", "ports", "free text", "anything", "other"]

_SITE_NAME = (
    f"coalesce((SELECT any_value(name) FROM internal.identity i WHERE i.kind = '{SITE}' "
    "AND i.controller = t.controller AND i.key = t.site), t.site)"
)
# These have no role, because `find` already matches another column that says the same.
_CONTENT_WITHOUT_ROLE: dict[tuple[str, str], Content] = {
    ("address_object", "value"): "addresses",
    ("network", "dhcp_start"): "addresses",
    ("network", "dhcp_end"): "addresses",
    ("docker_network", "gateways"): "addresses",
    ("container", "ports"): "ports",
}
_CONTENT_BY_ROLE: dict[str | None, Content] = {"address": "addresses", "ports": "ports", "text": "free text"}
_ATTRIBUTE_PATH = re.compile(r"attributes(\.[\w-]+)+")


class Field(NamedTuple):
    """A column of a kind's view, which is called `t`, or a path in its attributes."""

    name: str
    sql_type: str
    expression: str
    content: Content = "other"
    # For a site or a reference, which `expression` gives by name.
    key_expression: str | None = None
    refers_to: tuple[str, ...] = ()

    @property
    def is_list(self) -> bool:
        return self.sql_type.endswith("[]")

    @property
    def is_text(self) -> bool:
        return self.sql_type.startswith("VARCHAR")

    @property
    def stored_values(self) -> str:
        """SQL for each of its values in a stored version, which is much quicker to read than the view."""
        if self.name in ("name", "ip") or self.name.startswith("attributes"):
            return f"{self.expression.replace('t.', '', 1)}::VARCHAR"
        if self.is_list:
            return f"unnest((fields->'{self.name}')::VARCHAR[])"
        return f"fields->>'{self.name}'"

    @property
    def sort_key(self) -> str:
        if not self.is_text:
            return self.expression
        if self.is_list:
            return f"list_sort(list_transform({self.expression}, lambda member: {self._order_of('member')}))"
        return self._order_of(self.expression)

    def _order_of(self, text: str) -> str:
        if self.content == "ports":
            return natural_order(f"regexp_replace({text}, '^[a-z_]+/|^.*:(\\d+-)', '\\1')")
        if self.content == "addresses":
            is_ipv6 = f"regexp_full_match({text}, '[0-9a-fA-F]*(:[0-9a-fA-F]*){{2,7}}(/\\d+)?')"
            return f"CASE WHEN {is_ipv6} THEN {_ipv6_order(text)} ELSE {natural_order(text)} END"
        return natural_order(text)


def field_called(kind: Kind, name: str) -> Field:
    """Return the field of that name, or raise an error that lists the kind's fields."""
    if _ATTRIBUTE_PATH.fullmatch(name):
        steps = name.split(".")[1:]
        path = ".".join(f'"{step}"' for step in steps)
        is_port = re.search(r"(^|_)ports?$|[a-z]Ports?$", steps[-1])
        return Field(name, "VARCHAR", f"(t.attributes->>'$.{path}')", "ports" if is_port else "anything")
    fields = [
        Field("controller", "VARCHAR", "t.controller"),
        Field("site", "VARCHAR", _SITE_NAME, key_expression="t.site"),
        Field("key", "VARCHAR", "t.key"),
        *(_field_of(kind, column) for column in kind.columns.values()),
        Field("attributes", "JSON", "t.attributes", "free text"),
    ]
    if kind.is_ordered:
        fields += [Field("policy", "VARCHAR", "t.policy"), Field("position", "BIGINT", "t.position")]
    by_name = {field.name: field for field in fields}
    if name not in by_name and (measured := [metric.name for metric in kind.metrics if metric.name.startswith(name)]):
        raise BadArgumentError(f"{measured[0]} is measured at each poll: ask metrics.")
    return by_name[choose("field", name, by_name)]


def natural_order(expression: str) -> str:
    """Return SQL by which 9 sorts before 10 inside text, as addresses, versions and port names need."""
    padded = rf"regexp_replace(lower({expression}), '(\d+)', '{'0' * 11}\1', 'g')"
    return rf"regexp_replace({padded}, '0*(\d{{12,}})', '\1', 'g')"


def _field_of(kind: Kind, column: Column) -> Field:
    content = _CONTENT_BY_ROLE.get(column.role) or _CONTENT_WITHOUT_ROLE.get((kind.name, column.name), "other")
    key_expression = f't."{column.key_name}"' if column.refers_to else None
    return Field(column.name, column.sql_type, f't."{column.name}"', content, key_expression, column.refers_to)


def _ipv6_order(text: str) -> str:
    """All 32 digits, after a colon so that they follow every IPv4 address."""
    address = f"lower(split_part({text}, '/', 1))"
    colons = f"(len(string_split({address}, ':')) - 1)"
    groups = f"string_split(replace({address}, '::', ':' || repeat('0:', 8 - {colons})), ':')"
    return f"':' || array_to_string(list_transform({groups}, lambda digits: lpad(digits, 4, '0')), '')"
