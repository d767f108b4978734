"""Access, prefilter and NAT rules, with their order."""

from functools import partial
from typing import Any

from collector.base.mapping import Row, as_number, is_true, lowered, map_rows, nested_row, rows_in
from collector.fmc.api import FmcApi, leave_owner_unread
from collector.fmc.objects import addresses, ports
from collector.fmc.references import References, id_of, metadata
from store.ingest.listing import ComparisonRules, Listing, Order
from store.kinds.firewall import FirewallRule
from store.kinds.traffic import NatRule

ACTIONS = {"PERMIT": "allow", "BLOCK_RESET": "block", "BLOCK_RESET_INTERACTIVE": "block_interactive"}

_RULE_LISTS = {"accesspolicies": "accessrules", "prefilterpolicies": "prefilterrules"}
_MODELS = {"access": "accesspolicies", "prefilter": "prefilterpolicies"}
_SIDES = ("source", "destination")
_IN_COLUMNS = frozenset(
    {"action", "enabled", "commentHistoryList"}
    | {f"{side}{what}" for side in _SIDES for what in ("Zones", "Interfaces", "Networks", "Ports")}
)
# Any other part that is not empty may narrow a rule, whether it is known here or not.
_NOT_CONDITIONS = _IN_COLUMNS | {
    *("variableSet", "ipsPolicy", "filePolicy", "syslogConfig", "snmpConfig", "advancedLogging", "tunnelZone"),
    *("safeSearch", "youTube", "newComments"),
}
_LOGGING = ("logBegin", "logEnd")
_PLACES = ("Country", "Continent", "Geolocation")
# The FMC makes a rule again, with a new id, to move it into a category. Names are unique in a policy.
_LASTING_ID = "_policy_and_name"
_NAT_SECTIONS = ("BEFORE_AUTO", "AUTO", "AFTER_AUTO")
_NAT_COLUMNS = {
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
_IN_NAT_COLUMNS = {
    "enabled",
    "natType",
    "serviceProtocol",
    *(name for names in _NAT_COLUMNS.values() for name in names),
}


def read_rules(api: FmcApi, domain: str) -> Listing:
    sources = {"resets": "action"} | dict.fromkeys(_LOGGING, "logged")
    listing = Listing(
        comparison=ComparisonRules(stable_id_attribute=_LASTING_ID, new_keys_are_ordinary=True, covered_by=sources)
    )
    lists = {name: partial(_rules_of, api, domain, name, listing) for name in _RULE_LISTS}
    rows = api.merged(listing, dict(lists), lambda fields: _MODELS[fields["model"]])
    return map_rows(rows, id_of, partial(_to_rule, api.references), listing)


def _rules_of(api: FmcApi, domain: str, collection: str, listing: Listing) -> list[Row]:
    """A policy lists its parent's rules too. They are stored once, with the parent, and have a place in both."""
    path, own = f"policy/{collection}", []
    visible = {policy.get("id") for policy in api.listed(domain, path)}
    if None in visible:
        # A junk row may be a parent, whose rules must not pass to its child for that.
        visible |= api.owners_last_read(_RULE_LISTS[collection])
    for policy in api.own(domain, path):
        key = str(policy.get("id"))
        if (rows := api.inside(listing, domain, path, policy, _RULE_LISTS[collection])) is None:
            continue
        own += [row for row in rows if "id" not in row]
        rows = sorted(
            (row for row in rows if "id" in row), key=lambda row: as_number(metadata(row).get("ruleIndex")) or 0
        )
        # Only a policy with a parent can list rules that are not its own.
        has_parent = bool(metadata(policy).get("parentPolicy"))
        named = {str(row.get("id")): nested_row(metadata(row), "accessPolicy").get("id") for row in rows}
        if has_parent and not all(isinstance(owner, str) for owner in named.values()):
            listing.problems.add("a rule does not say which policy it belongs to")
            leave_owner_unread(listing, policy)
            continue
        owners = {rule: owner if isinstance(owner, str) else key for rule, owner in named.items()}
        inherited = {rule for rule, owner in owners.items() if owner != key and owner in visible}
        listing.orders[key] = Order(str(policy.get("name")), list(owners), frozenset(inherited))
        model = "access" if collection == "accesspolicies" else "prefilter"
        own += [
            row | {"metadata": metadata(row) | {"model": model, "owner": owners[str(row.get("id"))]}}
            for row in rows
            if str(row.get("id")) not in inherited
        ]
    return own


def _to_rule(references: References, key: str, row: Row) -> FirewallRule:
    place = metadata(row)
    attributes = references.attributes(row, _IN_COLUMNS)
    others = [
        name for name, value in attributes.items() if isinstance(value, dict | list) and name not in _NOT_CONDITIONS
    ]
    conditions: Row = {}
    for side in _SIDES:
        zones, networks, services = (
            row.get(f"{side}Zones") or row.get(f"{side}Interfaces") or {},
            row.get(f"{side}Networks") or {},
            row.get(f"{side}Ports") or {},
        )
        conditions[f"{side}_zones"] = references.keys(zones.get("objects"))
        conditions[f"{side}s"] = addresses(networks, references)
        conditions[f"{side}_ports"] = ports(services, references)
        others += ["region"] * any(member.get("type") in _PLACES for member in rows_in(networks.get("objects")))
    attributes[_LASTING_ID] = f"{place['owner']}/{references.scrubber.text(row['name'])}"
    if "RESET" in row["action"]:
        attributes["resets"] = True
    return FirewallRule(
        key=key,
        name=row["name"],
        model=place["model"],
        action=ACTIONS.get(row["action"]) or row["action"].lower(),
        enabled=row["enabled"],
        logged=any(is_true(row.get(name)) for name in _LOGGING) if row.keys() & _LOGGING else None,
        section=lowered(place.get("section")),
        category=None if place.get("category") == "--Undefined--" else place.get("category"),
        other_conditions=others + ["tunnel"] * (row.get("ruleType") == "TUNNEL"),
        comments=[_comment(comment, references) for comment in rows_in(row.get("commentHistoryList"))],
        attributes=attributes,
        **conditions,
    )


def _comment(comment: Row, references: References) -> str:
    return f"{comment.get('date')} {nested_row(comment, 'user').get('name')}: {references.text(comment.get('comment'))}"


def read_nat_rules(api: FmcApi, domain: str) -> Listing:
    # Their names are made here, from those of their objects.
    listing, rules = Listing(comparison=ComparisonRules(unlogged_fields=lambda fields: {"name"})), []
    for policy in api.own(domain, "policy/ftdnatpolicies"):
        if (rows := api.inside(listing, domain, "policy/ftdnatpolicies", policy, "natrules")) is not None:
            rows.sort(key=_nat_place)
            automatic = frozenset(str(row.get("id")) for row in rows if row.get("type") == "FTDAutoNatRule")
            keys = [str(row.get("id")) for row in rows]
            listing.orders[str(policy.get("id"))] = Order(str(policy.get("name")), keys, automatic)
            rules += rows
    return map_rows(rules, id_of, partial(_to_nat_rule, api.references), listing)


def _nat_place(row: Row) -> tuple[int, float, bool, str]:
    """Auto rules have no place of their own: the firewall sorts them, static first and then by their addresses."""
    section = metadata(row).get("section")
    rank = _NAT_SECTIONS.index(section) if section in _NAT_SECTIONS else len(_NAT_SECTIONS)
    return rank, as_number(metadata(row).get("index")) or 0, row.get("natType") != "STATIC", str(row.get("id"))


def _to_nat_rule(references: References, key: str, row: Row) -> NatRule:
    parts = {column: next(filter(None, map(row.get, names)), None) for column, names in _NAT_COLUMNS.items()}

    def called(*columns: str) -> str:
        return next((str(nested_row(parts, column).get("name")) for column in columns if parts[column]), "interface")

    def value(part: Any) -> Any:
        return references.key(part) if isinstance(part, dict) else part

    return NatRule(
        key=key,
        name=f"{called('source', 'destination')} to {called('translated_source', 'translated_ip')}",
        type=lowered(row["natType"]),
        section=lowered(metadata(row).get("section")),
        enabled=row.get("enabled", True),
        protocol=lowered(row.get("serviceProtocol")),
        attributes=references.attributes(row, _IN_NAT_COLUMNS),
        **{column: value(part) for column, part in parts.items()},
    )
