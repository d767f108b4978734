"""The firewall in both its models. A migrated site answers the legacy route with an empty list, so both are read."""

import contextlib
from collections.abc import Callable

from collector.errors import ControllerError, ReadError, UnsupportedError
from collector.mapping import Row, objects
from collector.unifi.api import SiteApi
from collector.unifi.collection import Collection
from collector.unifi.legacy_rules import LEGACY_RULES, read_legacy_rules
from collector.unifi.zone_policies import ZONE_POLICIES, read_zone_policies
from store.kinds.firewall import AddressObject, Firewall, FirewallRule, PortObject, Zone
from store.writing.batch import Listing

_MODELS: dict[str, Callable[[SiteApi], Listing]] = {"zone": read_zone_policies, "legacy": read_legacy_rules}

ZONES = Collection(
    Zone,
    "firewall/zone",
    copied={"name": "name", "networks": "network_ids", "built_in": "default_zone"},
    defaults={"default_zone": False, "network_ids": []},
)
_ADDRESS_GROUPS = Collection(
    AddressObject,
    "rest/firewallgroup",
    copied={"name": "name", "members": "group_members"},
    derive=lambda row, scrubber: {"type": "group", "value": ", ".join(sorted(set(row.get("group_members") or [])))},
    required=("name", "group_type"),
)
_PORT_GROUPS = Collection(PortObject, "rest/firewallgroup", copied={"name": "name", "ports": "group_members"})


def read_address_groups(api: SiteApi) -> Listing:
    return _groups(api, _ADDRESS_GROUPS, lambda row: row.get("group_type") != "port-group")


def read_port_groups(api: SiteApi) -> Listing:
    return _groups(api, _PORT_GROUPS, lambda row: row.get("group_type") == "port-group")


def _groups(api: SiteApi, collection: Collection, belongs: Callable[[Row], bool]) -> Listing:
    rows = collection.fetch(api)
    # A row that does not say which sort it is could be either, so both listings must hear of it.
    sorted_out = [row for row in objects(rows) if row.get("group_type")]
    unsorted = [{"_id": row.get("_id")} if isinstance(row, dict) else row for row in rows if row not in sorted_out]
    listing = collection.listing([*filter(belongs, sorted_out), *unsorted], api.scrubber)
    listing.sizes = {"groups": len(rows)}
    # It only repeats the members.
    listing.unlogged = lambda fields: {"value"}
    return listing


def read_firewall_model(api: SiteApi) -> Listing:
    # A site that began with zones was never migrated, and one that was may not say so.
    is_zoned, is_answered = False, False
    with contextlib.suppress(UnsupportedError):
        is_zoned, is_answered = bool(api.v2("firewall-policies")), True
    with contextlib.suppress(UnsupportedError):
        is_zoned = is_zoned or "ZONE_BASED_FIREWALL" in str(api.v2("site-feature-migration"))
    was_zoned = api.poll.recollection.sizes.get((api.site, Firewall.kind_name()), {}).get("zone model")
    if was_zoned and not (is_zoned or is_answered):
        raise UnsupportedError("this controller no longer serves its zone policies")
    firewall = Firewall(key="firewall", name="Firewall", model="zone" if is_zoned else "legacy")
    return Listing([firewall], sizes={"zone model": int(is_zoned)})


def read_firewall_rules(api: SiteApi) -> Listing:
    merged = Listing(
        selection=ZONE_POLICIES.left_out | LEGACY_RULES.left_out,
        sources={**ZONE_POLICIES.sources, **LEGACY_RULES.sources},
        lasting_id="external_id",
    )
    sizes_before = api.poll.recollection.sizes.get((api.site, FirewallRule.kind_name()), {})
    errors: list[ReadError] = []
    for model, read in _MODELS.items():
        try:
            part = read(api)
        except ControllerError:
            raise
        except ReadError as error:
            errors.append(error)
            if not isinstance(error, UnsupportedError) or sizes_before.get(model):
                merged.problems.append(f"{model} rules: {error}")
            continue
        merged.sizes[model] = len(part.entities) + len(part.unread)
        merged.entities += part.entities
        merged.unread += part.unread
        merged.passed_over += part.passed_over
        merged.problems += part.problems
        merged.orders |= part.orders
        merged.samples |= part.samples
        merged.cursor = merged.cursor or part.cursor
    # With one model unreadable, an empty list from the other would read as "no firewall rules".
    if len(errors) == len(_MODELS) or (errors and merged.problems and not any(merged.sizes.values())):
        raise min(errors, key=lambda error: isinstance(error, UnsupportedError))
    merged.if_absent = lambda fields: None if fields["model"] in merged.sizes else {}
    merged.is_derived = lambda fields: bool(fields.get("derived_from"))
    merged.is_built_in = lambda fields: bool(fields.get("generated"))
    return merged
