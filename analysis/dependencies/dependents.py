"""What depends on one thing: whatever holds its key, and what is tied to each kind in some other way."""

from collections.abc import Callable, Iterable, Iterator

from analysis.dependencies.by_value import users_of_a_machines_address, users_of_addresses
from analysis.dependencies.outages import MACHINES, outage, own_site, port_outage, published_by, running_on, same_space
from analysis.dependencies.relation import Relation, Sort, user_of, users_among
from analysis.dependencies.where_used import user_kinds, uses
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.rule_conditions import RULE_KINDS, RuleVersion, more_conditions, texts_in
from analysis.query.sql import EVERYTHING, Sql
from analysis.text.letter_case import fold
from store.addresses import address_span
from store.catalogue import OBJECT_KINDS

# A machine's parts, and what is connected to it, refer to it in their columns without using it.
_PARTS_AND_NEIGHBOURS = ("client", "device", "port", "radio", "wan", "interface")
_WLAN_BANDS = {"2.4 GHz": "2g", "5 GHz": "5g", "6 GHz": "6g"}
_EVERY_WAN = ("all", "both")
# The kinds for which all that can use a thing is among the collected kinds, and is searched here.
_WITH_KNOWN_USERS = (
    *OBJECT_KINDS,
    *("device", "network", "zone", "wlan", "port", "docker_network", "firewall_policy"),
    *("port_profile", "user_group", "radius_profile", "ap_group"),
)
_FILES = "the folders that containers, VMs and other machines use are not collected"
_UNKNOWN_USERS = {
    **dict.fromkeys(("disk", "physical_disk", "share"), _FILES),
    **dict.fromkeys(RULE_KINDS, "it is traffic that uses a rule; audit's unused_rules goes by hit counts"),
    "radio": "the band that each client is on is not collected",
    "wan": "the traffic that takes it is in metrics",
    "site": "what is in a site is listed by inventory",
    **dict.fromkeys(("client", "container", "vm"), "what other machines ask of it is not collected"),
}


def dependents(state: NetworkState, item: EntityVersion) -> Iterator[Relation]:
    """Yield what goes down with a thing and what uses it. A thing may come more than once."""
    if finder := _FINDERS.get(item.kind):
        yield from finder(state, item)
    # A share that names a disk may do so to keep off it.
    if item.kind != "disk":
        yield from _by_key(state, item, item.key)


def why_users_may_be_unknown(item: EntityVersion) -> str | None:
    """Return why something may depend on this thing although `dependents` finds nothing; None if nothing can."""
    if item.kind == "port" and item["up"] is not False:
        return "it may have a link, and the controller does not say what is on it"
    if item.kind in _WITH_KNOWN_USERS:
        return None
    return _UNKNOWN_USERS.get(item.kind, "what relies on a thing of this kind is not collected")


def _by_key(state: NetworkState, item: EntityVersion, key: str) -> Iterator[Relation]:
    # UniFi's sites can have the same keys, such as a MAC or WAN. An FMC's domains use each other's things.
    is_shared = state.context.vendor(item.controller).sites_inherit
    where = EVERYTHING if is_shared else Sql("site = ?", [item.site])
    if item.kind in MACHINES:
        where = where.and_("kind NOT IN ? OR contains(attributes, ?)", list(_PARTS_AND_NEIGHBOURS), key)
    found = uses(state, item.controller, [key], user_kinds(state), where)
    return users_among(found)


def _of_machine(state: NetworkState, machine: EntityVersion) -> Iterator[Relation]:
    yield from outage(state, machine)
    addresses = dict.fromkeys(filter(None, [machine["ip"], machine.get("fixed_ip")]))
    for address in addresses:
        for relation in users_of_a_machines_address(state, same_space(state, machine), address):
            # A server's own reservation is on its row as a client.
            if not (machine.get("mac") and relation.item.get("mac") == machine.get("mac")):
                yield relation


def _of_port(state: NetworkState, port: EntityVersion) -> Iterator[Relation]:
    for device in _devices(state, port, [port["device"]]):
        lags = [lag for lag in state.select(["lag"], own_site(port)) if port["number"] in _bundled_ports(lag, device)]
        yield from (Relation(lag, "uses", None, "one of its ports") for lag in lags)
        if port["is_uplink"] and device["type"] == "gateway":
            wans = state.select(["wan"], own_site(port))
            yield from (Relation(wan, "may go down", device.name, "a WAN's port is not collected") for wan in wans)
            continue
        if port["is_uplink"]:
            behind = [Relation(device, "goes down", None, "its uplink"), *outage(state, device)]
        else:
            numbers = [port["number"], *(number for lag in lags for number in _bundled_ports(lag, device))]
            behind = port_outage(state, device, [number for number in numbers if number is not None])
        # The other ports of a bundle may carry on.
        yield from _in_doubt(behind) if lags else behind


def _of_lag(state: NetworkState, lag: EntityVersion) -> Iterator[Relation]:
    for device in _devices(state, lag, lag["devices"] or []):
        numbers = _bundled_ports(lag, device)
        ports = state.select(["port"], own_site(lag).and_("(fields->>'device') = ?", device.key))
        if any(port["is_uplink"] and port["number"] in numbers for port in ports):
            yield Relation(device, "goes down", None, "its uplink")
            yield from outage(state, device)
        else:
            yield from port_outage(state, device, numbers)


def _bundled_ports(lag: EntityVersion, device: EntityVersion) -> list[int]:
    return [int(number) for number in lag.texts("members", device.key, "portIdxs") if number.isdecimal()]


def _of_radio(state: NetworkState, radio: EntityVersion) -> Iterator[Relation]:
    site = state.select(["wlan", "ap_group"], own_site(radio))
    elsewhere = {one.key for one in site if one.kind == "ap_group" and radio["device"] not in (one["devices"] or ())}
    band = _WLAN_BANDS.get(radio["band"])
    not_offered = set()
    for wlan in (one for one in site if one.kind == "wlan"):
        bands, groups = wlan.texts("wlan_bands"), wlan.texts("ap_group_ids")
        is_limited = wlan.attribute("ap_group_mode") != "all" and groups and elsewhere.issuperset(groups)
        if is_limited or (band and bands and band not in bands):
            not_offered.add(wlan.name)
        else:
            yield Relation(wlan, "uses", None, "offered on it")
    where = own_site(radio).and_("online AND coalesce(fields->>'uplink', fields->>'connected_to') = ?", radio["device"])
    for machine in state.select(["device", "client"], where):
        is_wired = machine["wired"] or machine["port"] or machine["uplink_port"]
        if not is_wired and machine["ssid"] not in not_offered:
            yield Relation(machine, "may go down", None, "on this access point, in some band")


def _of_wlan(state: NetworkState, wlan: EntityVersion) -> Iterator[Relation]:
    clients = state.select(["client"], own_site(wlan).and_("(fields->>'ssid') = ?", wlan.name))
    return (user_of(client, "ssid") for client in clients)


def _of_network(state: NetworkState, network: EntityVersion) -> Iterator[Relation]:
    if network["purpose"] == "wan" and (group := network.attribute("wan_networkgroup")):
        for wan in state.select(["wan"], own_site(network).and_("key = ?", str(group))):
            yield Relation(wan, "uses", None, "its settings")
            yield from _by_address(state, wan)
        yield from _naming_a_wan(state, network, str(group))
    if network["vlan"]:
        on_the_vlan = own_site(network).and_("(fields->>'vlan') = ?", str(network["vlan"]))
        yield from (user_of(account, "vlan") for account in state.select(["radius_user"], on_the_vlan))
    for span in filter(None, (address_span(network[column] or "") for column in ("subnet", "ipv6_subnet"))):
        yield from users_of_addresses(state, same_space(state, network), span, network)


def _of_wan(state: NetworkState, wan: EntityVersion) -> Iterator[Relation]:
    for network in state.select(["network"], own_site(wan).and_("(attributes->>'wan_networkgroup') = ?", wan.key)):
        yield from _by_key(state, network, network.key)
    yield from _naming_a_wan(state, wan, wan.key)
    yield from _by_address(state, wan)


def _by_address(state: NetworkState, wan: EntityVersion) -> Iterator[Relation]:
    return users_of_a_machines_address(state, same_space(state, wan), wan["ip"] or "")


def _naming_a_wan(state: NetworkState, origin: EntityVersion, key: str) -> Iterator[Relation]:
    """Yield what chooses a WAN by a word such as wan, WAN1 or wan2, and the forwards that listen on every WAN."""
    words = {key.lower(), f"{key.lower()}1", *_EVERY_WAN} if key.lower() == "wan" else {key.lower(), *_EVERY_WAN}
    for item in state.select(["dynamic_dns", "route", "network", "setting", *RULE_KINDS], own_site(origin)):
        settings = item.fields | {f"attributes.{name}": value for name, value in item.attributes.items()}
        choices = {field: value for field, value in settings.items() if field == "wan" or field.endswith("interface")}
        choices["attributes.destination_ips"] = item.attribute("destination_ips")
        if item.kind == "port_forward" and not item["wan"]:
            # Before it could be chosen, a forward listened on the first.
            choices["wan"] = "wan"
        for field, value in choices.items():
            if words.intersection(text.lower() for text in texts_in(value)):
                yield user_of(item, field)


def _of_interface(state: NetworkState, interface: EntityVersion) -> Iterator[Relation]:
    """Routes name it by its logical name, rules by its zone, and the rest by the FMC's id for it."""
    own = Sql("controller = ?", [interface.controller])
    for route in state.select(["route"], own.and_("(fields->>'device') = ?", interface["device"])):
        if interface["logical_name"] and route["interface"] == interface["logical_name"]:
            yield user_of(route, "interface")
    for zone in state.select(["zone"], own.and_("key = ?", interface["zone"])):
        yield Relation(zone, "uses", None, "its zone")
        found = uses(state, zone.controller, [zone.key], list(RULE_KINDS))
        yield from users_among(found, {zone.key: zone.name})
    yield from _by_key(state, interface, interface.key.rpartition("/")[2])


def _of_application(state: NetworkState, application: EntityVersion) -> Iterator[Relation]:
    category, _, number = application.key.partition("/")
    if not (category.isdecimal() and number.isdecimal()):
        return
    # A rule has an application's two numbers in one.
    ids = {"app_ids": int(category) << 16 | int(number), "app_category_ids": int(category)}
    for rule in state.select(list(RULE_KINDS), own_site(application).and_("contains(attributes, 'app_')")):
        conditions = more_conditions(RuleVersion(rule.controller, rule.kind, rule.fields, rule.attributes, None))
        for path, value in conditions.items():
            wanted = ids.get(path.rpartition(".")[2])
            if wanted is not None and isinstance(value, list) and str(wanted) in map(str, value):
                yield user_of(rule, f"attributes.{path}")


def _of_dns_record(state: NetworkState, record: EntityVersion) -> Iterator[Relation]:
    others = state.select(["dns_record"], own_site(record))
    return (user_of(other, "value") for other in others if fold(other["value"] or "") == fold(record.name))


def _of_docker_network(state: NetworkState, network: EntityVersion) -> Iterator[Relation]:
    """A container's column has only its first network. Its addresses tell of the others."""
    subnets = [span for text in network["subnets"] or () if (span := address_span(text))]
    for container in state.select(["container"], own_site(network)):
        addresses = [span for text in container["addresses"] or () if (span := address_span(text))]
        if container["network"] != network.key and any(one.overlaps(subnet) for one in addresses for subnet in subnets):
            yield user_of(container, "addresses")


def _of_disk(state: NetworkState, disk: EntityVersion) -> Iterator[Relation]:
    """A share may put files on every data disk that it does not rule out. Which pool it uses is not collected."""
    names = {disk.key, disk.name}
    for item in state.select(["disk_array", "share"], own_site(disk)):
        if item.kind == "disk_array":
            if disk["role"] in ("data", "parity"):
                yield Relation(item, "uses", None, f"a {disk['role']} disk")
        elif names.intersection(item["included_disks"] or ()):
            yield user_of(item, "included_disks")
        elif disk["role"] == "data" and not (
            item["included_disks"] or names.intersection(item["excluded_disks"] or ())
        ):
            yield Relation(item, "uses", None, "it may use any data disk")


def _of_physical_disk(state: NetworkState, drive: EntityVersion) -> Iterator[Relation]:
    for disk in state.select(["disk"], own_site(drive).and_("? IN (key, name)", drive["slot"] or "")):
        yield Relation(disk, "uses", None, "its slot")
        yield from _of_disk(state, disk)


def _of_array(state: NetworkState, array: EntityVersion) -> Iterator[Relation]:
    """Docker and the VMs stop with the array."""
    workloads = running_on(state, array.controller)
    yield from (Relation(one, "goes down") for one in (*state.select(["share"], own_site(array)), *workloads))
    yield from published_by(state, same_space(state, array), workloads)


def _devices(state: NetworkState, part: EntityVersion, keys: list[str]) -> list[EntityVersion]:
    return state.select(["device"], own_site(part).and_in("key", keys))


def _in_doubt(relations: list[Relation]) -> Iterator[Relation]:
    for relation in relations:
        sort: Sort = "may go down" if relation.sort == "goes down" else relation.sort
        yield relation._replace(sort=sort)


_FINDERS: dict[str, Callable[[NetworkState, EntityVersion], Iterable[Relation]]] = {
    **dict.fromkeys((*MACHINES, "vm"), _of_machine),
    "port": _of_port,
    "lag": _of_lag,
    "radio": _of_radio,
    "wlan": _of_wlan,
    "network": _of_network,
    "wan": _of_wan,
    "interface": _of_interface,
    "application": _of_application,
    "dns_record": _of_dns_record,
    "docker_network": _of_docker_network,
    "disk": _of_disk,
    "physical_disk": _of_physical_disk,
    "disk_array": _of_array,
}
