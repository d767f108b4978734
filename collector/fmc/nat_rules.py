"""The rules of NAT policies, with their order."""

from typing import Any

from collector.base.mapping import Row, as_number, lowered, map_rows, nested_row
from collector.fmc.api import FmcApi
from collector.fmc.list_merging import read_child_list
from collector.fmc.references import References
from collector.fmc.rows import id_of, metadata
from store.ingest.listing import ComparisonRules, Listing, Order
from store.kinds.traffic_rules import NatRule

_POLICIES_PATH = "policy/ftdnatpolicies"
# In the order in which the firewall tries them.
_SECTIONS = ("BEFORE_AUTO", "AUTO", "AFTER_AUTO")
# The fields that each column comes from. Where there are two, manual rules have the first and auto rules the second.
_FIELDS_BY_COLUMN = {
    "in_interface": ("sourceInterface",),
    "out_interface": ("destinationInterface",),
    "source": ("originalSource", "originalNetwork"),
    "source_ports": ("originalSourcePort", "originalPort"),
    "destination": ("originalDestination",),
    "destination_ports": ("originalDestinationPort",),
    "translated_source": ("translatedSource", "translatedNetwork"),
    "translated_source_ports": ("translatedSourcePort", "translatedPort"),
    "translated_ip": ("translatedDestination",),
    "translated_ports": ("translatedDestinationPort",),
}
_FIELDS_IN_COLUMNS = {"enabled", "natType", "serviceProtocol"} | {*fields for fields in _FIELDS_BY_COLUMN.values()}
# A rule's name is made here from the names of its objects, so a new name is no edit of the rule.
_COMPARISON = ComparisonRules(unlogged_fields=lambda fields: {"name"})


def read_nat_rules(api: FmcApi, domain: str) -> Listing:
    """Return the listing of the rules of a domain's NAT policies."""
    listing = Listing(comparison=_COMPARISON)
    rules: list[Row] = []
    for policy in api.owned_rows(domain, _POLICIES_PATH):
        rows = read_child_list(api, listing, domain, _POLICIES_PATH, policy, "natrules")
        if rows is None:
            continue
        rows.sort(key=_sort_key)
        rule_ids = [str(row.get("id")) for row in rows]
        auto_rule_ids = frozenset(str(row.get("id")) for row in rows if row.get("type") == "FTDAutoNatRule")
        # Nobody chooses an auto rule's place, so these are passive: they never count as moved.
        listing.orders[str(policy.get("id"))] = Order(str(policy.get("name")), rule_ids, passive=auto_rule_ids)
        rules += rows
    return map_rows(rules, id_of, lambda key, row: _to_nat_rule(api.references, key, row), listing)


def _sort_key(row: Row) -> tuple[int, float, bool, str]:
    """Return the key that sorts rules by their section, and then by their position in it.

    Auto rules have no position: the firewall sorts them, static first and then by their addresses. Here they go
    static first and then by id.
    """
    section = metadata(row).get("section")
    section_rank = _SECTIONS.index(section) if section in _SECTIONS else len(_SECTIONS)
    position = as_number(metadata(row).get("index")) or 0
    is_dynamic = row.get("natType") != "STATIC"
    return section_rank, position, is_dynamic, str(row.get("id"))


def _to_nat_rule(references: References, key: str, row: Row) -> NatRule:
    """Return a manual or auto NAT rule. The FMC gives it no name, so it is named for what it translates."""
    values = {column: _first_set(row, fields) for column, fields in _FIELDS_BY_COLUMN.items()}
    original = _object_name(values, "source", "destination")
    # `translated_ip` is the translated destination.
    translated = _object_name(values, "translated_source", "translated_ip")
    return NatRule(
        key=key,
        name=f"{original} to {translated}",
        type=lowered(row["natType"]),
        section=lowered(metadata(row).get("section")),
        enabled=row.get("enabled", True),
        protocol=lowered(row.get("serviceProtocol")),
        attributes=references.attributes_of(row, besides=_FIELDS_IN_COLUMNS),
        **{column: _stored_value(value, references) for column, value in values.items()},
    )


def _first_set(row: Row, fields: tuple[str, ...]) -> Any:
    """Return the value of the first of these fields that is set, or None."""
    for field in fields:
        if row.get(field):
            return row[field]
    return None


def _object_name(values: Row, *columns: str) -> str:
    """Return the name of the object in the first of these columns that is set, or "interface" if none is.

    A rule that translates to its interface's own address names no object. `values` has the FMC's value for each column,
    such as {"source": {"id": "...", "name": "web-1"}, "destination": None}.
    """
    for column in columns:
        if values[column]:
            return str(nested_row(values, column).get("name"))
    return "interface"


def _stored_value(value: Any, references: References) -> Any:
    """Return the key of a reference. Anything else, such as an auto rule's port number, is stored as it is."""
    return references.key_of(value) if isinstance(value, dict) else value
