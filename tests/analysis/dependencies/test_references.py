"""references finds what uses a thing, and says "nothing" only when it can know."""

import pytest

from store.ingest.batch import Failure
from store.kinds.clients import Client
from store.kinds.devices import Device
from store.kinds.firewall import AddressObject, FirewallRule, PortObject
from store.kinds.links import Lag, Port
from store.kinds.networks import Network
from store.kinds.storage import Disk, DiskArray, Share
from store.kinds.traffic_rules import AclRule, NatRule, TrafficRule
from store.kinds.workloads import Container, DockerNetwork, Vm
from tests.store.batches import forward, write_all

SWITCH = "02:00:00:00:00:01"


def related(store, ref, relation="uses", **arguments):
    return {row["name"] for row in store.answer("references", ref=ref, **arguments).rows if row["relation"] == relation}


def unifi(store, site="default", **listings):
    write_all(store, listings, controller="home", product="unifi", site=site)


def test_a_sites_subnets_ports_radios_wans_and_wlans_have_their_users(rig):
    rig.poll()
    assert related(rig, "192.168.20.0/24", "is it") == related(rig, "192.168.20.77", "contains it") == {"IoT"}
    assert related(rig, "192.168.20.0/24") >= {"Maple IoT", "Driveway camera", "Allow camera to NAS", "IoT port"}
    assert related(rig, "192.168.16.0/20", "is within it") == {"IoT", "Guest"}
    assert "Driveway camera" not in related(rig, "192.168.20.77")
    assert related(rig, "198.51.100.53") == {"Internet"}

    behind = related(rig, "Core Switch port 3", "goes down")
    assert behind == {"Garage AP"} | related(rig, "Garage AP", "goes down")
    assert "Driveway camera" in behind
    assert related(rig, "Core Switch port 16", "goes down") >= {"Core Switch", "Garage AP", "Tower"}
    assert "Driveway camera" in related(rig, "Garage AP 2.4 GHz", "may go down")
    assert "Driveway camera" in related(rig, "Maple IoT")
    for kind in ("wan", "network"):
        assert related(rig, "Internet", kind=kind) >= {"Plex", "default.dyn.example", "Work over the main line"}


def test_addresses_are_found_wherever_they_are_written(store):
    unifi(
        store,
        acl_rule=[AclRule(key="acl", name="acl", attributes={"traffic_source": {"ips_or_subnets": ["10.0.0.0/28"]}})],
        traffic_rule=[
            TrafficRule(
                key="range",
                name="range",
                matches="ip",
                attributes={"ip_ranges": [{"ip_start": "10.0.0.1", "ip_stop": "10.0.0.9"}]},
            ),
            TrafficRule(key="old", name="left over", matches="app", attributes={"ip_addresses": ["10.0.0.5"]}),
        ],
        nat_rule=[
            NatRule(key="nat", name="nat", source="!10.0.0.5", attributes={"source_filter": {"address": "10.0.0.5"}})
        ],
        network=[Network(key="lan", name="dns", attributes={"dhcpd_dns_1": "10.0.0.5", "dns6": "2001:db8::5"})],
        firewall_rule=[FirewallRule(key="any", name="any", sources=["0.0.0.0/0"])],
        client=[Client(key="pi", name="Pi", ip="10.0.0.5", online=True)],
    )
    assert related(store, "10.0.0.5") == {"acl", "range", "nat", "dns", "Pi"}
    assert related(store, "10.0.0.10-10.0.0.20") == {"acl"}
    assert related(store, "Pi") == {"nat", "dns"}
    assert related(store, "2001:db8::/64") == {"dns"}


def test_ports_are_compared_as_numbers_of_their_protocol(store):
    unifi(
        store,
        port_forward=[forward("range", "3000-4000", protocol="tcp"), forward("longer", "33890", protocol="tcp")],
        port_object=[PortObject(key="group-0000001", name="remote", ports=["3389"])],
        firewall_rule=[FirewallRule(key="r", name="by udp", protocol="udp", destination_ports=["group-0000001"])],
        network=[Network(key="vpn", name="vpn", attributes={"local_port": 3389, "vlan": 22})],
        device=[Device(key=SWITCH, name="101")],
    )
    assert related(store, "3389") == {"Range", "remote", "by udp", "vpn"}
    assert related(store, "tcp/3389") == related(store, "3389/TCP") == {"Range", "remote", "vpn"}
    assert related(store, "port 3900-33890") == {"Range", "Longer"}
    assert "has no known user" in store.answer("references", ref="22").headline
    assert store.answer("references", ref="101").headline.startswith("device 101")


def test_a_port_is_unused_only_without_a_link_and_a_bundled_one_may_be_spared(store):
    def port(number, up):
        return Port(key=f"{SWITCH}/{number}", name=f"port-{number}", device=SWITCH, number=number, up=up)

    unifi(
        store,
        device=[Device(key=SWITCH, name="Switch", online=True)],
        port=[port(1, up=True), port(2, up=False), port(3, up=False), port(4, up=True), port(5, up=True)],
        lag=[Lag(key="lag", name="bond", devices=[SWITCH], attributes={"members": {SWITCH: {"portIdxs": [4, 5]}}})],
        client=[
            Client(key="tv", name="TV", connected_to=SWITCH, port=3, online=False),
            Client(key="nas", name="NAS", connected_to=SWITCH, port=4, online=True),
        ],
    )
    assert "has no known user, but may have one" in store.answer("references", ref="port-1").headline
    assert "is used by nothing" in store.answer("references", ref="port-2").headline
    assert related(store, "port-3", "last used") == {"TV"}
    assert related(store, "port-5", "may go down") == related(store, "bond", "goes down") == {"NAS"}


def test_disks_and_docker_networks_have_their_users(store):
    listings = {
        "disk_array": [DiskArray(key="array", name="array")],
        "disk": [Disk(key="disk1", name="disk1", role="data"), Disk(key="cache", name="cache", role="cache")],
        "share": [
            Share(key="all", name="all"),
            Share(key="only", name="only", included_disks=["disk1"]),
            Share(key="other", name="other", included_disks=["disk2"]),
            Share(key="never", name="never", excluded_disks=["disk1"]),
        ],
        "docker_network": [DockerNetwork(key="proxy", name="proxy", subnets=["172.18.0.0/16"])],
        "container": [
            Container(key="first", name="first", network="proxy"),
            Container(key="second", name="second", network="bridge", addresses=["172.17.0.2", "172.18.0.3"]),
        ],
    }
    write_all(store, listings, controller="nas", product="unraid", site="")
    assert related(store, "disk1") == {"array", "all", "only"}
    assert related(store, "proxy") == related(store, "172.18.0.0/16") == {"first", "second"}
    for ref in ("cache", "only"):
        assert "has no known user, but may have one" in store.answer("references", ref=ref).headline


def test_an_offline_clients_reservation_still_uses_its_network(store):
    clients = [
        Client(key="a", name="Printer", network="lan", fixed_ip="10.0.0.5", online=False),
        Client(key="b", name="Visitor", network="lan", online=False),
    ]
    unifi(store, network=[Network(key="lan", name="LAN")], client=clients)
    assert (related(store, "LAN"), related(store, "LAN", "last used")) == ({"Printer"}, {"Visitor"})


@pytest.mark.parametrize("status", ["forbidden", "failed"])
def test_nothing_is_unused_while_a_kind_that_could_use_it_is_unread(store, status):
    group = [AddressObject(key="group-0000001", name="spare", type="group")]
    unifi(store, address_object=group, traffic_rule=Failure(status, "no"))
    assert store.answer("references", ref="spare").headline.endswith("not all of these were read: traffic_rule.")
    audit = store.answer("audit", check="unused_objects")
    assert (audit.rows, sum(note.startswith("Not judged") for note in audit.notes)) == ([], 1)

    unifi(store, address_object=group, traffic_rule=[])
    assert "is used by nothing" in store.answer("references", ref="spare").headline
    assert store.answer("audit", check="unused_objects").total == 1


def test_an_entity_of_any_kind_can_be_asked_about(rig):
    """A finder that meets several kinds must not read a column that only some of them have."""
    rig.poll()
    for kind, key in rig.sql("SELECT kind, min(key) FROM internal.entity GROUP BY kind"):
        assert rig.answer("references", ref=key, kind=kind).headline


def test_a_vm_and_a_containers_address_can_be_asked_about(store):
    listings = {
        "device": [Device(key="nas", name="NAS", type="server", mac=SWITCH, ip="10.0.0.2")],
        "vm": [Vm(key="vm", name="Windows", state="running")],
        "container": [Container(key="dns", name="pihole", ip="10.0.0.53", state="running")],
    }
    write_all(store, listings, controller="nas", product="unraid", site="")
    assert "has no known user" in store.answer("references", ref="Windows").headline
    assert related(store, "10.0.0.53") == {"pihole"}
