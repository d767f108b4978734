"""The columns and attribute paths that `inventory` can filter, sort and group by, with the SQL for each."""

import re
from typing import Literal, NamedTuple

from analysis.text.choices import choose
from store.catalogue import SITE, Column, Kind
from store.errors import BadArgumentError

# What a column of text holds, which decides how filters compare it. Free text may mention addresses; a path in
# attributes may hold anything; "other" is never read as an address or a port.
Content = Literal["addresses", "ports", "free text", "anything", "other"]

_SITE_NAME_SQL = (
    f"coalesce((SELECT any_value(name) FROM internal.identity i WHERE i.kind = '{SITE}' "
    "AND i.controller = t.controller AND i.key = t.site), t.site)"
)
_CONTENT_BY_ROLE: dict[str | None, Content] = {"address": "addresses", "ports": "ports", "text": "free text"}
# Such as hits, hit_count or last_hit_at.
_ABOUT_HITS = re.compile(r"(^|_)hit", re.IGNORECASE)
_ATTRIBUTE_PATH = re.compile(r"attributes(\.[\w-]+)+")


class Field(NamedTuple):
    """A column of a kind's SQL view, or a path such as attributes.vlan. Its SQL uses the alias `t` for the view."""

    name: str
    sql_type: str
    # SQL for its value in the view.
    expression: str
    content: Content = "other"
    # For a site or a reference to another entity: SQL for the key, where `expression` gives the name.
    key_expression: str | None = None
    # The kinds that a reference may point to.
    refers_to: tuple[str, ...] = ()

    @property
    def is_list(self) -> bool:
        """Whether it holds a list of values."""
        return self.sql_type.endswith("[]")

    @property
    def is_text(self) -> bool:
        """Whether it holds a text or a list of texts."""
        return self.sql_type.startswith("VARCHAR")

    @property
    def stored_values(self) -> str:
        """SQL for each of its values in a stored version, which is much quicker to read than the view."""
        # `name`, `ip` and `attributes` are columns of the stored table too, so only the view's alias has to go.
        # Every other field is inside the table's JSON column `fields`.
        if self.name in ("name", "ip") or self.name.startswith("attributes"):
            return f"{self.expression.replace('t.', '', 1)}::VARCHAR"
        if self.is_list:
            return f"unnest((fields->'{self.name}')::VARCHAR[])"
        return f"fields->>'{self.name}'"

    @property
    def sort_key(self) -> str:
        """SQL to sort by, which puts addresses, ports and names with numbers in the order that people expect."""
        if not self.is_text:
            return self.expression
        if self.is_list:
            return f"list_sort(list_transform({self.expression}, lambda member: {self._text_order('member')}))"
        return self._text_order(self.expression)

    def _text_order(self, text_sql: str) -> str:
        """Return the sort key of one of its texts, given the SQL for that text."""
        if self.content == "ports":
            # Drop the protocol from tcp/443, and the address from a container's 0.0.0.0:8080->80/tcp.
            return natural_order(f"regexp_replace({text_sql}, '^[a-z_]+/|^.*:(\\d+-)', '\\1')")
        if self.content == "addresses":
            is_ipv6 = f"regexp_full_match({text_sql}, '[0-9a-fA-F]*(:[0-9a-fA-F]*){{2,7}}(/\\d+)?')"
            return f"CASE WHEN {is_ipv6} THEN {_ipv6_order(text_sql)} ELSE {natural_order(text_sql)} END"
        return natural_order(text_sql)


def field_called(kind: Kind, name: str) -> Field:
    """Return the field of that name, or raise an error that lists the kind's fields."""
    if _ATTRIBUTE_PATH.fullmatch(name):
        return _attribute_field(name)
    fields = {field.name: field for field in _view_fields(kind)}
    if name not in fields:
        _refuse_metric(kind, name)
    return fields[choose("field", name, fields)]


def natural_order(expression: str) -> str:
    """Return SQL by which 9 sorts before 10 inside text, as addresses, versions and port names need."""
    # Put eleven zeros before every number, then take away those that make it longer than twelve digits.
    padded = rf"regexp_replace(lower({expression}), '(\d+)', '{'0' * 11}\1', 'g')"
    return rf"regexp_replace({padded}, '0*(\d{{12,}})', '\1', 'g')"


def _refuse_metric(kind: Kind, name: str) -> None:
    """Raise an error that points to the question `metrics`, if the name is that of a metric or the start of one."""
    # `slots` is keyed by the names of the kind's metrics.
    if "hits" in kind.slots and _ABOUT_HITS.search(name):
        raise BadArgumentError(
            "A rule's hits are not a column. Ask metrics with metric=hits, which ranks UniFi's and an FMC's rules; "
            "add ref for one rule or policy. For the rules without hits, ask audit with check=unused_rules."
        )
    for metric in kind.metrics:
        if metric.name.startswith(name):
            raise BadArgumentError(
                f"{metric.name} is measured at each poll: ask metrics with metric={metric.name} and kind={kind.name}."
            )


def _view_fields(kind: Kind) -> list[Field]:
    """Return a field for each column of the kind's view."""
    fields = [
        Field("controller", "VARCHAR", "t.controller"),
        Field("site", "VARCHAR", _SITE_NAME_SQL, key_expression="t.site"),
        Field("key", "VARCHAR", "t.key"),
        *(_column_field(column) for column in kind.columns.values()),
        Field("attributes", "JSON", "t.attributes", "free text"),
    ]
    if kind.is_ordered:
        fields += [Field("policy", "VARCHAR", "t.policy"), Field("position", "BIGINT", "t.position")]
    return fields


def _attribute_field(name: str) -> Field:
    """Return the field for a path such as attributes.source.port. Its last word tells whether it holds ports."""
    steps = name.removeprefix("attributes.").split(".")
    json_path = ".".join(f'"{step}"' for step in steps)
    holds_ports = re.search(r"(^|_)ports?$|[a-z]Ports?$", steps[-1])
    return Field(name, "VARCHAR", f"(t.attributes->>'$.{json_path}')", "ports" if holds_ports else "anything")


def _column_field(column: Column) -> Field:
    """Return the field for a declared column."""
    content = _CONTENT_BY_ROLE.get(column.role) or column.holds or "other"
    key_expression = f't."{column.key_name}"' if column.refers_to else None
    return Field(column.name, column.sql_type, f't."{column.name}"', content, key_expression, column.refers_to)


def _ipv6_order(text_sql: str) -> str:
    """Return SQL for an IPv6 address's sort key: all 32 digits, after a colon so that it follows every IPv4 address."""
    address = f"lower(split_part({text_sql}, '/', 1))"
    colons = f"(len(string_split({address}, ':')) - 1)"
    # Write out the groups of zeros that "::" stands for, to make eight groups.
    groups = f"string_split(replace({address}, '::', ':' || repeat('0:', 8 - {colons})), ':')"
    return f"':' || array_to_string(list_transform({groups}, lambda digits: lpad(digits, 4, '0')), '')"
