"""Gives a site one example of each sort of route, NAT rule, traffic rule, QoS rule, ACL and content filter."""

from simulator.unifi import dpi
from simulator.unifi.row_builders import add_row, add_v2_row, host_address
from simulator.unifi.site import Row, Site


def add_routes_and_nat(site: Site, wan: Row, lan: Row, iot: Row) -> None:
    """Add a static route, a policy-based route and a NAT rule."""
    route = {
        "static-route_type": "nexthop-route",
        "static-route_network": "172.30.0.0/24",
        "static-route_nexthop": host_address(lan, 10),
        "static-route_distance": 1,
    }
    add_row(site, "rest/routing", "Lab", enabled=True, type="static-route", gateway_type="default", **route)
    work_traffic = _match_network("DOMAIN", lan)
    work_traffic["domains"] = [{"domain": "work.example", "ports": [], "port_ranges": []}]
    add_v2_row(
        site,
        "trafficroutes",
        description="Work over the main line",
        **work_traffic,
        network_id=wan["_id"],
        next_hop="",
    )
    anything = {"filter_type": "NONE", "invert_address": False, "invert_port": False}
    add_v2_row(
        site,
        "nat",
        description="Redirect IoT DNS",
        type="DNAT",
        rule_index=1,
        ip_version="IPV4",
        protocol="tcp_udp",
        in_interface=iot["_id"],
        ip_address=host_address(lan, 11),
        port="53",
        source_filter=anything | {"firewall_group_ids": []},
        destination_filter=anything | {"firewall_group_ids": [], "filter_type": "ADDRESS_AND_PORT", "port": "53"},
        exclude=False,
        logging=False,
        is_predefined=False,
    )


def add_traffic_rules(site: Site, wan: Row, lan: Row, iot: Row, guest: Row) -> None:
    """Add a traffic rule, a QoS rule, an object policy, an ACL rule and a content filter."""
    _add_guest_curfew(site, guest)
    _add_bandwidth_rules(site, wan, lan, guest)
    _add_filters(site, iot, guest)


def _add_guest_curfew(site: Site, guest: Row) -> None:
    """Add a traffic rule that blocks the guest network's internet at night."""
    add_v2_row(
        site,
        "trafficrules",
        description="No guest internet at night",
        action="BLOCK",
        **_match_network("INTERNET", guest),
        app_ids=[],
        app_category_ids=[],
        network_ids=[],
        bandwidth_limit={"enabled": False, "download_limit_kbps": 2_000, "upload_limit_kbps": 2_000},
        schedule={"mode": "EVERY_DAY", "time_all_day": False, "time_range_start": "01:00", "time_range_end": "06:00"},
    )


def _add_bandwidth_rules(site: Site, wan: Row, lan: Row, guest: Row) -> None:
    """Add a QoS rule that favours calls, and a disabled object policy that slows guests down."""
    add_v2_row(
        site,
        "qos-rules",
        name="Prioritize calls",
        index=10_000,
        objective="PRIORITIZE",
        wan_or_vpn_network=wan["_id"],
        source={"matching_target": "NETWORK", "network_ids": [lan["_id"]], "port_matching_type": "ANY"},
        # Application 7 of category 6 is Zoom.
        destination={"matching_target": "APP", "app_ids": [dpi.application_id(6, 7)], "port_matching_type": "ANY"},
        schedule={"mode": "ALWAYS"},
    )
    site.collections["object-oriented-network-configs"].append(
        {
            "id": site.new_id("object-oriented-network-configs", 0),
            "name": "Slow down guests",
            "enabled": False,
            "target_type": "NETWORKS",
            "targets": [guest["_id"]],
            "qos": {"enabled": True, "mode": "LIMIT", "download_limit": {"enabled": True, "limit": 10_000}},
        }
    )


def _add_filters(site: Site, iot: Row, guest: Row) -> None:
    """Add an ACL rule that isolates the camera, and a content filter for guests."""
    camera_ip = host_address(iot, 10)
    # A generated site may have no client at that address, and then gets a made-up MAC.
    camera_mac = next((mac for mac, link in site.links.items() if link.ip == camera_ip), "02:00:00:00:00:10")
    add_v2_row(
        site,
        "acl-rules",
        name="Isolate camera",
        type="MAC",
        action="BLOCK",
        acl_index=0,
        mac_acl_network_id=iot["_id"],
        specific_enforcers=[],
        traffic_source=_match_macs(camera_mac),
        traffic_destination=_match_macs(),
    )
    add_v2_row(
        site,
        "content-filtering",
        name="Guest filter",
        categories=["ADULT", "MALWARE"],
        network_ids=[guest["_id"]],
        client_macs=[],
        allow_list=[],
        block_list=["ads.example"],
        safe_search=["GOOGLE"],
        schedule={"mode": "ALWAYS"},
    )


def _match_network(target: str, network: Row) -> Row:
    """Return the fields of a rule or route that applies to one network's traffic to a type of target.

    `target` is UniFi's `matching_target`, such as "INTERNET" or "DOMAIN".
    """
    lists: Row = {name: [] for name in ("domains", "ip_addresses", "ip_ranges", "regions")}
    return lists | {"matching_target": target, "target_devices": [{"type": "NETWORK", "network_id": network["_id"]}]}


def _match_macs(*macs: str) -> Row:
    """Return one side of an ACL rule that matches these MACs."""
    unused: Row = {"ips_or_subnets": [], "network_ids": [], "ports": []}
    return {"type": "CLIENT_MAC", "specific_mac_addresses": list(macs), **unused}
