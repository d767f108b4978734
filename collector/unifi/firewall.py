"""The firewall in both its models. A migrated site answers the legacy route with an empty list, so both are read."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from collector.base.errors import ControllerError, ReadError, UnsupportedError
from collector.base.mapping import Row, is_true
from collector.unifi.api import SiteApi
from collector.unifi.config_list import ConfigList
from collector.unifi.legacy_rules import LEGACY_RULES, read_legacy_rules
from collector.unifi.zone_policies import ZONE_POLICIES, fetch_zone_policies, is_migrated, read_zone_policies
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.firewall import AddressObject, Firewall, FirewallRule, PortObject, Zone

_MODELS: dict[str, Callable[[SiteApi], Listing]] = {"zone": read_zone_policies, "legacy": read_legacy_rules}


def _networks_of_locked_zone(row: Row) -> set[str]:
    """The controller itself puts WANs into External, and VPNs into Vpn."""
    return {"networks"} if is_true(row.get("attr_no_edit")) else set()


def _has_other_source(row: Row) -> bool:
    """A group without a source is static, which the first save spells out."""
    return row.get("source") not in (None, "static")


def _self_written_in_group(row: Row) -> set[str]:
    """The value only repeats the members. Those of a remote list are downloaded by the controller."""
    return {"value", "members"} if row.get("url") and _has_other_source(row) else {"value"}


ZONES = ConfigList(
    Zone,
    "firewall/zone",
    copied={"name": "name", "networks": "network_ids", "built_in": "default_zone"},
    defaults={"default_zone": False, "network_ids": []},
    self_written=_networks_of_locked_zone,
)
_ADDRESS_GROUPS = ConfigList(
    AddressObject,
    "rest/firewallgroup",
    copied={"name": "name", "members": "group_members"},
    derive=lambda row, scrubber: {"type": "group", "value": ", ".join(sorted(set(row.get("group_members") or [])))},
    kept_if={"source": _has_other_source},
    self_written=_self_written_in_group,
    required=("name", "group_type"),
)
_PORT_GROUPS = ConfigList(
    PortObject,
    "rest/firewallgroup",
    copied={"name": "name", "ports": "group_members"},
    kept_if={"source": _has_other_source},
)


def read_address_groups(api: SiteApi) -> Listing:
    return _groups(api, _ADDRESS_GROUPS, lambda row: row.get("group_type") != "port-group")


def read_port_groups(api: SiteApi) -> Listing:
    return _groups(api, _PORT_GROUPS, lambda row: row.get("group_type") == "port-group")


def _groups(api: SiteApi, collection: ConfigList, belongs: Callable[[Row], bool]) -> Listing:
    rows = collection.fetch(api)
    own_rows = []
    for row in rows:
        if not isinstance(row, dict):
            own_rows.append(row)
        elif not row.get("group_type"):
            # It could be of either sort, so both listings must hear of it, as a row that cannot be read.
            own_rows.append({"_id": row["_id"]} if row.get("_id") else row)
        elif belongs(row):
            own_rows.append(row)
    listing = collection.listing(own_rows, api.scrubber)
    listing.sizes = {"groups": len(rows)}
    return listing


def read_firewall_model(api: SiteApi) -> Listing:
    """Return which of the two models the site enforces."""
    policies = None
    with contextlib.suppress(UnsupportedError):
        policies = fetch_zone_policies(api)
    # A site that began with zones was never migrated, and one that was may not say so.
    is_zoned = bool(policies) or is_migrated(api)
    was_zoned = api.poll.previous.sizes.get((api.site, Firewall.kind_name()), {}).get("zone model")
    if was_zoned and not is_zoned and policies is None:
        raise UnsupportedError("this controller no longer serves its zone policies")
    firewall = Firewall(key="firewall", name="Firewall", model="zone" if is_zoned else "legacy")
    return Listing([firewall], sizes={"zone model": int(is_zoned)})


def read_firewall_rules(api: SiteApi) -> Listing:
    """Return the rules of both models. What one list proves holds even if the other cannot be read."""
    merged = Listing(
        comparison=ComparisonRules(
            named_attributes=ZONE_POLICIES.left_out | LEGACY_RULES.left_out,
            covered_by={**ZONE_POLICIES.sources, **LEGACY_RULES.sources},
            stable_id_attribute="external_id",
        )
    )
    sizes_before = api.poll.previous.sizes.get((api.site, FirewallRule.kind_name()), {})
    errors: list[ReadError] = []
    whole_models = set()
    parts: dict[str, Listing] = {}
    for model, read in _MODELS.items():
        try:
            part = read(api)
        except ControllerError:
            raise
        except ReadError as error:
            errors.append(error)
            if not isinstance(error, UnsupportedError) or sizes_before.get(model):
                merged.problems.add(f"{model} rules: {error}")
            continue
        parts[model] = part
        merged.sizes[model] = len(part.entities) + len(part.problems.unread_keys)
        if not part.problems.is_cut:
            whole_models.add(model)
        merged.learned = merged.learned or part.learned
        merged.entities += part.entities
        merged.problems.unread_keys += part.problems.unread_keys
        merged.problems.junk_rows += part.problems.junk_rows
        merged.problems.messages += part.problems.messages
        merged.orders |= part.orders
        merged.samples |= part.samples
        merged.cursor = merged.cursor or part.cursor
    # With one model unreadable, an empty list from the other would read as "no firewall rules".
    if len(errors) == len(_MODELS) or (errors and merged.problems.messages and not any(merged.sizes.values())):
        raise min(errors, key=lambda error: isinstance(error, UnsupportedError))
    merged.problems.is_in_unread_part = lambda fields: fields["model"] not in whole_models
    merged.comparison = replace(
        merged.comparison,
        unlogged_fields=lambda fields: parts.get(fields["model"], Listing()).comparison.unlogged_fields(fields),
        is_routine=lambda fields: bool(fields.get("derived_from")),
        is_built_in=lambda fields: bool(fields.get("generated")),
    )
    return merged
