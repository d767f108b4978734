"""Filters and searches compare addresses as addresses, ports as ports, and text in any letter case."""

import contextlib
import unicodedata
from datetime import timedelta

import duckdb
import pytest

from analysis.questions.argument_completion import suggestions
from analysis.text.letter_case import fold, folded_sql
from simulator.clock import SimulatedClock
from store.errors import NothingKnownError
from store.ingest.listing import Listing
from store.kinds.clients import Client
from store.kinds.devices import Device
from store.kinds.events import Event
from store.kinds.firewall import AddressObject, FirewallRule, PortObject
from store.kinds.links import Port
from store.kinds.networks import Network
from store.kinds.storage import Disk
from tests.rig import START, StoreRig
from tests.store.batches import forward, write, write_all

NAMES = ["İstanbul TV", "ΟΔΟΣ", "Straße", "Café", unicodedata.normalize("NFD", "Zoë"), "Işık", "oﬃce"]  # noqa: RUF001
MESSAGES = {
    "one": "Blocked from 192.168.1.1.",
    "ten": "Blocked from 192.168.1.10:32400 to 192.168.40.2",
    "net": "Added 10.1.0.0/16 for 3000-4000 on 2026-01-30",
    "six": "Seen at [2001:DB8:0:0::5]:443 as AC-1F-6B-E2-1A-40",
    "port": "Port 40 of Straße went down",
    "dns": "Opened udp/53",
}


def client(number, name, ip, **fields):
    mac = f"ac:1f:6b:00:00:{number:02x}"
    return Client(key=mac, mac=mac, name=name, ip=ip, online=True, **fields)


@pytest.fixture(scope="module")
def filled(new_folder):
    clients = [client(number, name, f"172.16.0.{number}") for number, name in enumerate(NAMES, 1)]
    clients += [
        client(10, "one", "192.168.1.1", connected_to="74:ac:b9:00:00:01"),
        client(11, "ten", "192.168.1.10"),
        client(12, "far", "192.168.10.5", note="Was 192.168.7.7."),
        client(13, "six-a", "2001:db8::a"),
        client(14, "six-10", "2001:db8::10"),
        client(15, "six-wide", "2001:db8:1::1"),
    ]
    forwards = [
        forward("games", "3000-4000", protocol="tcp_udp", inside_ip="192.168.1.10"),
        forward("plex", "32400", protocol="tcp", inside_ip="192.168.1.100"),
        forward("dns", "53,853", protocol="udp", inside_ip="192.168.1.11", allowed_from="office"),
        forward("camera", "8554", protocol="tcp", inside_ip="192.168.40.1", inside_ports="554"),
    ]
    events = [
        Event(key=key, occurred_at=START, type="log", severity="info", message=text, actor=key)
        for key, text in MESSAGES.items()
    ]
    listings = {
        "client": clients,
        "device": [Device(key="74:ac:b9:00:00:01", name="Switch")],
        "port": [Port(key="74:ac:b9:00:00:01/3", name="Switch port 3")],
        "port_forward": forwards,
        "network": [
            Network(key="lan", name="LAN", subnet="192.168.1.0/24", ipv6_subnet="2001:db8::/64"),
            Network(key="other", name="Other", subnet="192.168.1.0/25"),
        ],
        "address_object": [
            AddressObject(key="office", name="office", type="group", members=["198.51.100.8-198.51.100.20"]),
            AddressObject(key="all", name="all", type="network", members=["0.0.0.0/0"], value="0.0.0.0/0"),
        ],
        "port_object": [
            PortObject(key="https", name="HTTPS", protocol="tcp", ports=["443"]),
            PortObject(key="web", name="web", members=["https"]),
            PortObject(key="outer", name="outer", members=["web"]),
        ],
        "firewall_rule": [
            FirewallRule(key="a", name="literal", destination_ports=["tcp/440-450"], destinations=["10.0.0.0/8"]),
            FirewallRule(key="b", name="grouped", destination_ports=["outer"]),
            FirewallRule(key="c", name="quic", protocol="udp", destination_ports=["443"]),
        ],
        "event": Listing(events=events),
    }
    with contextlib.closing(StoreRig(new_folder(), SimulatedClock(START))) as store:
        write_all(store, listings, controller="Büro", product="unifi")
        yield store


def names(store, question, **arguments):
    return [row["name"] for row in store.answer(question, **arguments).rows]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3389", "Games"),
        ("udp/3389", "Games"),
        ("192.168.1.0/24", "Dns Games Plex"),
        ("192.168.1", "Dns Games Plex"),
        ("192.168.1.10-192.168.1.11", "Dns Games"),
        ("192.168.1.10", "Games"),
        ("192.168.1.10:3500", "Games"),
        ("192.168.1.10:32400", ""),
        ("tcp/32400", "Plex"),
        ("32400/udp", ""),
        ("192.168.1.1", ""),
        ("40", ""),
        ("554", "Camera"),
        ("1-1023", "Camera Dns"),
        ("198.51.100.9", "Dns"),
        ("AC1F.6B00.000B", "Games"),
        ("udp", "Dns Games"),
    ],
)
def test_exposure_finds_ways_by_address_and_port(filled, text, expected):
    assert names(filled, "exposure", text=text) == expected.split()


@pytest.mark.parametrize(
    ("kind", "where", "expected"),
    [
        ("port_forward", "outside_ports=3389", "Games"),
        ("port_forward", "outside_ports=853|3900-9000", "Camera Dns Games"),
        ("port_forward", "outside_ports~40", ""),
        ("port_forward", "outside_ports!=3389", "Camera Dns Plex"),
        ("port_forward", "outside_ports=tcp/53", ""),
        ("port_forward", "outside_ports=udp/53", "Dns"),
        ("port_forward", "outside_ports>3500", "Camera Games Plex"),
        ("port_forward", "outside_ports<100", "Dns"),
        ("port_forward", "inside_ip~192.168.1.10", "Games"),
        ("client", "ip~192.168.1", "one ten"),
        ("client", "ip=192.168.001.010", "ten"),
        ("client", "ip=2001:DB8::/64", "six-10 six-a"),
        ("client", "ip=2001:0db8:0:0::000A", "six-a"),
        ("client", "ip>2001:db8::a", "six-10 six-wide"),
        ("client", "note~192.168.7.7", "far"),
        ("client", "mac~AC-1F-6B-00-00-0A", "one"),
        ("client", "connected_to=74AC.B900.0001", "one"),
        ("network", "subnet=192.168.1.200", "LAN"),
        ("network", "ipv6_subnet=2001:db8::5", "LAN"),
        ("address_object", "members=198.51.100.9", "all office"),
        ("address_object", "members=0.0.0.0/0", "all"),
        ("firewall_rule", "destinations=10.1.2.3", "literal"),
        ("firewall_rule", "destination_ports=443", "literal quic"),
        ("firewall_rule", "destination_ports=udp/443", "quic"),
    ],
)
def test_inventory_compares_addresses_and_ports(filled, kind, where, expected):
    assert sorted(names(filled, "inventory", kind=kind, where=where)) == expected.split()


def test_a_forwarded_range_is_found_on_a_polled_site(rig):
    rig.row("port_forwards", "Minecraft").update(dst_port="3000-4000", fwd_port="3000-4000", enabled=True)
    rig.poll()
    assert names(rig, "exposure", text="3389") == ["Minecraft"]
    assert names(rig, "inventory", kind="port_forward", where="outside_ports=3389") == ["Minecraft"]
    texts = ("192.168.1.0/24", "tcp/32400", "192.168.1.1", "40")
    assert [rig.answer("exposure", text=text).total for text in texts] == [3, 1, 0, 0]


def test_an_object_is_not_taken_for_the_address_in_its_name(store):
    moved = AddressObject(key="h", name="host_10.0.0.5", members=["10.0.0.6"])
    write_all(store, {"address_object": [moved], "firewall_rule": [FirewallRule(key="r", sources=["h"])]})
    assert names(store, "inventory", kind="firewall_rule", where="sources=10.0.0.5") == []


def test_inventory_names_the_rules_that_match_only_through_objects(filled):
    def reply(where):
        return filled.ask("inventory", kind="firewall_rule", where=where)

    assert "1 more match through the objects that they name: grouped." in reply("destination_ports=tcp/443")
    assert "through the objects" not in reply("destination_ports=udp/443")


def test_addresses_and_ports_sort_as_numbers(filled):
    by_ip = names(filled, "inventory", kind="client", sort="ip")
    assert by_ip[len(NAMES) :] == ["one", "ten", "far", "six-a", "six-10", "six-wide"]
    assert names(filled, "inventory", kind="port_forward", sort="outside_ports") == ["Dns", "Games", "Camera", "Plex"]
    assert names(filled, "inventory", kind="firewall_rule", sort="destination_ports")[:2] == ["literal", "quic"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("tcp/443", ["HTTPS", "literal", "outer", "web"]),
        ("443/udp", ["quic"]),
        ("tcp/53", []),
        ("192.168.10", ["far"]),
        ("192.168.7.7", ["all", "far"]),
        ("[2001:db8::A]", ["six-a", "LAN"]),
        ("ac1f.6b00.000a", ["one"]),
        ("6b00.000a", ["one"]),
        ("switch port 3", ["Switch port 3"]),
    ],
)
def test_find_compares_addresses_and_ports(filled, text, expected):
    assert names(filled, "find", text=text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("192.168.1.1", "one"),
        ("192.168.1.0/24", "one ten"),
        ("192.168.1.10:32400", "ten"),
        ("10.1.2.3", "net"),
        ("2001:db8::5", "six"),
        ("ac1f.6be2.1a40", "six"),
        ("40", "port"),
        ("3389", "net"),
        ("443", "six"),
        ("udp/53", "dns"),
        ("tcp/53", ""),
        ("blocked 192.168.40", "ten"),
        ("STRASSE", "port"),
    ],
)
def test_events_compare_addresses_and_ports(filled, text, expected):
    assert sorted(row["actor"] for row in filled.answer("events", text=text).rows) == expected.split()


def test_a_ref_is_never_a_piece_of_another_address(filled):
    assert names(filled, "show", ref="192.168.1.0/255.255.255.128") == ["Other"]
    for ref in ("192.168.1.0/2", "168"):
        with pytest.raises(NothingKnownError, match="Nothing is called"):
            filled.answer("show", ref=ref)


@pytest.mark.parametrize("name", NAMES)
def test_letter_case_and_composition_do_not_matter(filled, name):
    forms = [name, name.upper(), name.lower(), *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))]
    for typed in {*forms, name.replace("İ", "i")}:
        assert names(filled, "inventory", kind="client", where=f"name={typed}") == [name]
        assert names(filled, "inventory", kind="client", where=f"name~{typed}") == [name]
        assert name in names(filled, "find", text=typed)
        assert names(filled, "show", ref=typed, kind="client", controller="BU\u0308RO") == [name]
        assert name in suggestions(filled.context(), "ref", typed)


def test_sql_folds_every_letter_as_python_does():
    letters = [chr(code) for code in range(0x20000) if unicodedata.category(chr(code)) in ("Lu", "Ll", "Lt")]
    wanted = [fold(letter) for letter in letters]
    query = f"SELECT {folded_sql('letter', ' '.join(wanted))} FROM unnest(?) letters(letter)"
    with duckdb.connect() as connection:
        # The store's search column is written after casefold().
        for stored in (letters, [letter.casefold() for letter in letters]):
            assert [folded for (folded,) in connection.execute(query, [stored]).fetchall()] == wanted


def test_find_tells_of_an_address_that_an_object_had_at_other_times(store):
    for address, subnet in (("10.0.0.5", "10.5.0.0/24"), ("10.0.0.6", "10.6.0.0/24")):
        members = {"web": address, "branch": subnet, "inside": "10.0.0.0/8"}
        write(
            store, [AddressObject(key=key, name=key, members=[one]) for key, one in members.items()], "address_object"
        )
    assert "At other times it was the address of: address_object web in 2026" in store.ask("find", text="10.0.0.5")
    assert "At other times it was the address of: address_object branch" in store.ask("find", text="10.5.0.0/24")
    assert "the address of: address_object web since 2026-03-02 12:10" in store.ask("find", text="10.0.0.6", at="1m")
    assert "At other times" not in store.ask("find", text="10.0.0.6")


def test_find_tells_of_a_drive_or_a_port_that_is_gone(store):
    for drive, port in (("WDC_WD80_VK0ABC12", "8080"), ("ST8000_ZA1XYZ", "8081")):
        disks = [Disk(key="disk1", name="disk1", drive=drive), Disk(key="parity", name="parity", drive="ST8000_ZA9")]
        write_all(store, {"disk": disks, "port_forward": [forward("web", port)]})
    assert "At other times there was: disk disk1." in store.ask("find", text="vk0abc12")
    assert "At other times there was: port_forward Web." in store.ask("find", text="8080")
    assert "At other times" not in store.ask("find", text="never")


def test_an_entry_at_midnight_belongs_to_the_day_that_begins(store):
    midnight = START.replace(hour=0)
    entries = [
        Event(key=str(days), occurred_at=midnight - timedelta(days=days), type="job", severity="info", message="Ran.")
        for days in (0, 1)
    ]
    write_all(store, {"event": Listing(events=entries)})
    rows = store.answer("events", since="yesterday", until="yesterday").rows
    assert [row["occurred_at"] for row in rows] == [midnight - timedelta(days=1)]
