"""Finds the dependents that only UniFi's own attributes tell of."""

from collections.abc import Iterator
from typing import Any

from analysis.dependencies import machines, networks
from analysis.dependencies.by_key import users_of_key
from analysis.dependencies.dependents import Finder
from analysis.dependencies.kind_lists import rule_kinds
from analysis.dependencies.mentions import conditions_in_attributes
from analysis.dependencies.outage_impact import port_outage
from analysis.dependencies.relation import Relation, used_by
from analysis.dependencies.scope import in_site_of
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.rule_conditions import texts_in

# A radio's band, as a WLAN's attributes spell it.
_WLAN_BANDS = {"2.4 GHz": "2g", "5 GHz": "5g", "6 GHz": "6g"}
_WORDS_FOR_EVERY_WAN = ("all", "both")


def _port_dependents(state: NetworkState, port: EntityVersion) -> Iterator[Relation]:
    """Yield the link aggregation groups that a port is in, and what goes down with it or may."""
    # This runs once, for the port's own device, or not at all if that is not stored.
    for device in machines.devices_in_site_of(state, port, [port["device"]]):
        site_lags = state.entities_where(["lag"], in_site_of(port))
        lags = [lag for lag in site_lags if port["number"] in _bundled_numbers(lag, device)]
        for lag in lags:
            yield Relation(lag, "uses", detail="one of its ports")
        bundled_numbers = [*_bundled_numbers(lag, device) for lag in lags]
        for relation in machines.behind_port(state, device, port, bundled_numbers):
            # The other ports of a bundle may carry on.
            if lags and relation.type == "goes down":
                yield relation._replace(type="may go down")
            else:
                yield relation


def _lag_dependents(state: NetworkState, lag: EntityVersion) -> Iterator[Relation]:
    """Yield what goes down with all the ports of a link aggregation group."""
    for device in machines.devices_in_site_of(state, lag, lag["devices"] or []):
        numbers = _bundled_numbers(lag, device)
        ports = state.entities_where(["port"], in_site_of(lag).and_(t"(fields->>'device') = {device.key}"))
        if any(port["is_uplink"] and port["number"] in numbers for port in ports):
            yield from machines.behind_uplink(state, device)
        else:
            yield from port_outage(state, device, numbers)


def _bundled_numbers(lag: EntityVersion, device: EntityVersion) -> list[int]:
    """Return the numbers of a device's ports that are in a link aggregation group.

    The group's attribute `members` is keyed by device, as in {"<device's MAC>": {"portIdxs": [7, 8]}}.
    """
    return [int(number) for number in lag.attribute_texts("members", device.key, "portIdxs") if number.isdecimal()]


def _radio_dependents(state: NetworkState, radio: EntityVersion) -> Iterator[Relation]:
    """Yield the WLANs that a radio offers, and the wireless clients and meshed devices that may be using it."""
    access_point = radio["device"]
    ap_groups = state.entities_where(["ap_group"], in_site_of(radio))
    groups_without_it = {group.key for group in ap_groups if access_point not in (group["devices"] or ())}
    ssids_not_offered = set()
    for wlan in state.entities_where(["wlan"], in_site_of(radio)):
        if _is_offered_on(wlan, radio, groups_without_it):
            yield Relation(wlan, "uses", detail="offered on it")
        else:
            ssids_not_offered.add(wlan.name)

    where = in_site_of(radio).and_(t"online AND coalesce(fields->>'uplink', fields->>'connected_to') = {access_point}")
    for machine in state.entities_where(["device", "client"], where):
        # A client has `wired` and `port`, and a device `uplink_port`. A meshed device has no `ssid`, so it counts.
        is_wired = machine.get("wired") or machine.get("port") or machine.get("uplink_port")
        if not is_wired and machine.get("ssid") not in ssids_not_offered:
            yield Relation(machine, "may go down", detail="on this access point, in some band")


def _is_offered_on(wlan: EntityVersion, radio: EntityVersion, groups_without_it: set[str]) -> bool:
    """Return whether a radio offers a WLAN. It does unless the WLAN is kept to other access points or other bands.

    `groups_without_it` are the keys of the AP groups that do not have the radio's access point.
    """
    groups = wlan.attribute_texts("ap_group_ids")
    if wlan.attribute("ap_group_mode") != "all" and groups and groups_without_it.issuperset(groups):
        return False
    band = _WLAN_BANDS.get(radio["band"])
    wlan_bands = wlan.attribute_texts("wlan_bands")
    # If the radio's band is unknown, or the WLAN lists no bands, nothing rules the radio out.
    return not band or not wlan_bands or band in wlan_bands


def _network_dependents(state: NetworkState, network: EntityVersion) -> Iterator[Relation]:
    """Yield a network's usual dependents and, if it holds a WAN's settings, that WAN and what uses it."""
    # UniFi keeps a WAN's settings in a network, whose `wan_networkgroup` is the WAN's key, such as WAN2.
    if network["purpose"] == "wan" and network.attribute("wan_networkgroup"):
        wan_key = str(network.attribute("wan_networkgroup"))
        for wan in state.entities_where(["wan"], in_site_of(network).and_(t"key = {wan_key}")):
            yield Relation(wan, "uses", detail="its settings")
            yield from networks.wan_dependents(state, wan)
        yield from _users_of_wan_name(state, network, wan_key)
    yield from networks.network_dependents(state, network)


def _wan_dependents(state: NetworkState, wan: EntityVersion) -> Iterator[Relation]:
    """Yield what names a WAN: by the network that holds its settings, by a word such as wan2, or by its address."""
    holds_its_settings = in_site_of(wan).and_(t"(attributes->>'wan_networkgroup') = {wan.key}")
    for network in state.entities_where(["network"], holds_its_settings):
        yield from users_of_key(state, network, network.key)
    yield from _users_of_wan_name(state, wan, wan.key)
    yield from networks.wan_dependents(state, wan)


def _users_of_wan_name(state: NetworkState, origin: EntityVersion, wan_key: str) -> Iterator[Relation]:
    """Yield what chooses the WAN with this key by a word such as wan, WAN1 or wan2, or chooses every WAN.

    `origin` only gives the site to search. It is the WAN, or the network that holds the WAN's settings.
    """
    words = {wan_key.lower(), *_WORDS_FOR_EVERY_WAN}
    # The first WAN's key has no number, but settings may give it one.
    if wan_key.lower() == "wan":
        words.add("wan1")
    kinds = ["dynamic_dns", "route", "network", "setting", *rule_kinds(state.context)]
    for entity in state.entities_where(kinds, in_site_of(origin)):
        for field, value in _wan_choices(entity).items():
            if any(text.lower() in words for text in texts_in(value)):
                yield used_by(entity, field)


def _wan_choices(entity: EntityVersion) -> dict[str, Any]:
    """Return those of an entity's columns and attributes in which it may choose a WAN.

    The result is by field, as in {"wan": "wan2", "attributes.interface": "wan"}. Most values name no WAN, and the
    caller picks out those that do.
    """
    fields = entity.fields | {f"attributes.{name}": value for name, value in entity.attributes.items()}
    choices = {field: value for field, value in fields.items() if field == "wan" or field.endswith("interface")}
    # A port forward that listens on all WANs has this attribute.
    choices["attributes.destination_ips"] = entity.attribute("destination_ips")
    if entity.kind == "port_forward" and not entity["wan"]:
        # A forward from before UniFi offered a choice of WAN listens on the first, which is called "wan".
        choices["wan"] = "wan"
    return choices


def _application_dependents(state: NetworkState, application: EntityVersion) -> Iterator[Relation]:
    """Yield the rules that match an application, or its whole category. Its key is CATEGORY/NUMBER."""
    category, _, number = application.key.partition("/")
    if not (category.isdecimal() and number.isdecimal()):
        return
    # A rule's `app_ids` pack both numbers into one: the category above the low 16 bits, and the number in them.
    ids_by_attribute = {"app_ids": int(category) << 16 | int(number), "app_category_ids": int(category)}
    where = in_site_of(application).and_("contains(attributes, 'app_')")
    for rule in state.entities_where(rule_kinds(state.context), where):
        for path, values in conditions_in_attributes(state, rule).items():
            _, _, attribute = path.rpartition(".")
            if attribute not in ids_by_attribute or not isinstance(values, list):
                continue
            if any(str(value) == str(ids_by_attribute[attribute]) for value in values):
                yield used_by(rule, f"attributes.{path}")


# By the kind of the entity whose dependents are sought. Each takes the place of the common finder for its kind.
FINDERS: dict[str, Finder] = {
    "port": _port_dependents,
    "lag": _lag_dependents,
    "radio": _radio_dependents,
    "network": _network_dependents,
    "wan": _wan_dependents,
    "application": _application_dependents,
}
