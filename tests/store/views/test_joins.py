"""Addresses across controllers: exposure, references and the checks that rest on them."""

import pytest

from store.errors import BadArgumentError
from store.kinds.clients import Client
from store.kinds.devices import Device
from store.kinds.networks import Network
from store.kinds.workloads import Container, DockerNetwork, Vm
from store.reading.reader import Reader
from tests.store.batches import forward, write_all

SERVER = "02:00:00:00:00:01"
OTHER = "02:00:00:00:00:02"


def client(name, mac, ip="10.0.0.5", **fields):
    return Client(key=mac, mac=mac, name=name, ip=ip, **{"online": True} | fields)


def site(store, controller, *clients, group=None, name="default", inside="10.0.0.5"):
    """Store a poll of a UniFi site that has these clients, one LAN, and a forward of port 443 to `inside`."""
    lan = Network(key="lan", name="LAN", purpose="lan", subnet="10.0.0.0/24", dhcp_pool="10.0.0.100-10.0.0.200")
    rule = forward(f"{controller} {name}", "443", protocol="tcp", inside_ip=inside, inside_ports="8080", enabled=True)
    listings = {"network": [lan], "client": list(clients), "port_forward": [rule]}
    write_all(store, listings, controller=controller, product="unifi", site=name, group=group)


def server(store, group=None):
    """Store a poll of an Unraid server at 10.0.0.5, with three containers and a VM."""
    listings = {
        "device": [Device(key="server", name="Tower", type="server", mac=SERVER, ip="10.0.0.5", online=True)],
        "docker_network": [DockerNetwork(key="br0", driver="ipvlan"), DockerNetwork(key="bridge", driver="bridge")],
        "container": [
            Container(
                key="web", name="web", state="running", network="bridge", ip="172.17.0.2", ports=["8080->80/tcp"]
            ),
            Container(key="udp", name="udp", state="running", network="bridge", ports=["8080->80/udp"]),
            Container(key="dns", name="dns", state="running", network="br0", ip="10.0.0.53"),
        ],
        "vm": [Vm(key="ha", name="Home Assistant", state="running")],
    }
    write_all(store, listings, controller="nas", product="unraid", site="", group=group)


def path(store, **arguments):
    """Return the host, the workload and the link of the one row that `exposure` answers with."""
    [row] = store.answer("exposure", **{"controller": "a"} | arguments).rows
    return row["host"], row["workload"], row["link"]


def test_a_path_crosses_to_the_server_and_the_container_with_that_port(store):
    site(store, "a", client("Tower", SERVER))
    site(store, "b", client("Till", OTHER))
    server(store)
    assert path(store) == ("Tower", "container web (publishes the port)", None)
    assert path(store, controller="b") == ("Till", None, None)
    down = {row["name"] for row in store.answer("references", ref="Tower").rows if row["relation"] == "goes down"}
    assert down == {"web", "udp", "dns", "Home Assistant", "A Default"}


def test_customers_in_other_groups_or_sites_are_never_joined(store):
    site(store, "a", client("PC", OTHER, "10.0.0.9"), group="one")
    site(store, "a", client("Till", OTHER), group="one", name="shop")
    server(store, group="two")
    assert store.sql("SELECT site, host FROM exposure ORDER BY 1") == [("default", None), ("shop", "Till")]


@pytest.mark.parametrize(("sites", "link"), [("a", None), ("ab", "ambiguous")])
def test_an_address_alone_joins_only_where_one_site_has_it(store, sites, link):
    for name in sites:
        site(store, name)
    server(store)
    assert path(store)[2] == link


def test_a_vm_is_matched_by_name_and_the_past_by_who_held_the_address_then(store):
    server(store)
    site(store, "a", client("homeassistant", "52:54:00:00:00:01", "10.0.0.7"), inside="10.0.0.7")
    site(
        store,
        "a",
        client("homeassistant", "52:54:00:00:00:01", "10.0.0.8"),
        client("Guest", OTHER, "10.0.0.7"),
        inside="10.0.0.7",
    )
    assert path(store, at="3m") == ("homeassistant", "vm Home Assistant (likely, by name)", None)
    assert path(store) == ("Guest", None, None)
    [finding] = store.answer("audit", check="reassigned").rows
    assert (finding["severity"], finding["name"]) == ("high", "A Default")


def test_conflicts_are_between_machines_and_not_within_one(store):
    def conflicts(*clients):
        site(store, "a", *clients)
        return [row["evidence"] for row in store.answer("audit", check="conflicts").rows]

    server(store)
    assert (
        conflicts(client("Tower", SERVER, "10.0.0.53"), client("PC", OTHER, "10.0.0.150", fixed_ip="10.0.0.150")) == []
    )
    assert conflicts(client("Tower", SERVER), client("PC", OTHER, "10.0.0.53")) == [
        "10.0.0.53 is the address of container dns and is held by PC."
    ]
    assert conflicts(client("Tower", SERVER), client("PC", OTHER, None, online=False, fixed_ip="10.0.0.5")) == [
        "10.0.0.5 is reserved for PC and is held by Tower."
    ]


def test_the_joins_are_views_now_and_at_a_past_time(demo_store):
    with Reader(demo_store) as reader:
        rows = reader.snapshot().rows
        deep = "SELECT value, depth FROM {} WHERE name = 'production' AND member = 'db-reporting'"
        assert rows(deep.format("group_member")) == [("10.10.10.7", 3)]
        assert rows(deep.format("group_member_at(now() - INTERVAL 1 DAY)")) == []
        assert rows("SELECT value FROM group_member WHERE name = 'web-ports' ORDER BY 1") == [("tcp/443",), ("tcp/80",)]
        assert rows("SELECT host_kind, link FROM exposure WHERE name = 'Plex' ORDER BY 1") == [
            ("client", "same site"),
            ("device", "same MAC"),
        ]
        assert rows("SELECT used, size, used_percent FROM dhcp_pool WHERE network = 'Office'") == [(3, 3, 100)]


def test_a_server_belongs_to_the_site_that_has_seen_it(store):
    site(store, "a", client("Tower", SERVER))
    site(store, "a", client("Till", OTHER), name="shop")
    server(store)
    assert [row["workload"] for row in store.answer("exposure", site="shop").rows] == [None]
    assert {row["name"] for row in store.answer("references", ref="Till").rows} == {"A Shop"}
    assert "A Shop" not in store.ask("references", ref="Tower")


def test_a_named_end_keeps_to_its_own_customers_firewall(store):
    site(store, "a", client("Till", OTHER), group="one")
    site(store, "b", client("PC", SERVER, "10.0.0.6"), group="two")
    write_all(store, {"firewall_rule": []}, controller="a", product="unifi", group="one")
    assert "On a/default" in store.ask("check_flow", source="Till", destination="10.0.0.6")
    with pytest.raises(BadArgumentError, match="different groups"):
        store.ask("check_flow", source="Till", destination="PC")


@pytest.mark.parametrize("view", ["exposure", "opening", "group_member", "address_holder", "dhcp_pool"])
def test_the_sql_question_can_ask_a_join_about_the_past(store, view):
    write_all(store, {"port_forward": []})
    assert store.answer("sql", query=f"FROM {view}_at(now())").headline == "0 rows."
    assert store.answer("schema", table=f"{view}_at").headline.startswith(f"{view}: ")
