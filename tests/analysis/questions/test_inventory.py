import pytest

from analysis.questions import QUESTIONS
from store.errors import BadArgumentError
from yesternet.store_access import reading


@pytest.fixture(scope="module")
def inventory(demo_store):
    with reading(demo_store) as new_context:
        yield lambda kind, **arguments: QUESTIONS["inventory"].ask(new_context(), {"kind": kind} | arguments)


@pytest.mark.parametrize(
    ("kind", "where", "names"),
    [
        ("network", "vlan>20", ["Guest", "Office"]),
        ("network", "vlan >= 30 AND vlan != 40", ["Guest"]),
        ("network", "vlan is null, purpose == 'lan'", ["Default"]),
        ("network", "vlan!=20, purpose=lan", ["Default", "Office"]),
        ("network", "name!=IoT,Guest purpose!=wan", ["Default", "Office"]),
        ("network", "name=IoT or Guest && vlan>20", ["Guest"]),
        ("firewall_rule", "destination_ports=22", ["admin-ssh"]),
        ("firewall_rule", "sources=any, action=monitor", ["monitor-servers"]),
        ("client", "name~PRINTER,", ["Label printer", "Office printer"]),
        ("client", "ip=192.168.40.100/31", ["Desk phone", "Scanner"]),
        ("client", "ip>192.168.40.12, ip<192.168.40.101", ["Desk phone"]),
        ("client", "mac=AC1F.6BE2.1A66", ["Tower"]),
        ("client", "name=Sam's ThinkPad", ["Sam's ThinkPad"]),
        ("client", "name=' OR 1=1 --", []),
        ("client", "connected_to=garage ap, online=yes, name!~door", ["Driveway camera", "Sprinklers"]),
        ("client", "last_seen<60d", ["Holiday lights", "Old laptop"]),
        ("vm", "state=running|paused", ["Home Assistant"]),
        ("disk", "size_bytes>10TB, role=data", ["disk1", "disk3"]),
        ("device", "site=Global/Branch, name~branch", ["branch-fw"]),
        ("firewall_rule", "destinations=db-servers", ["vendor-to-db", "web-to-db"]),
        ("setting", "attributes.upnp_enabled=true", ["usg"]),
    ],
)
def test_conditions_as_people_write_them(inventory, kind, where, names):
    assert [row["name"] for row in inventory(kind, where=where).rows] == names


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"where": "online"}, "Cannot read the condition 'online'"),
        ({"where": "onlin=true"}, "Did you mean online"),
        ({"where": "online=maybe"}, "Choose from: .*true"),
        ({"where": "port>many"}, "port is a number"),
        ({"where": "first_seen=today"}, "Compare a time with"),
        ({"where": "wired=true or guest=true"}, "use sql"),
        ({"sort": "name sideways"}, "asc, desc"),
        ({"group_by": "network", "sort": "ip"}, "Choose from: count, network"),
    ],
)
def test_a_wrong_condition_is_never_an_empty_list(inventory, arguments, message):
    with pytest.raises(BadArgumentError, match=message):
        inventory("client", **arguments)


def test_no_match_names_the_values_that_there_are(inventory):
    assert "Values of state: running, exited." in inventory("container", where="state=stopped").notes


def test_sorting_is_natural_and_pages_add_up(inventory):
    ips = [row["ip"] for row in inventory("client", where="network=Office", sort="-ip").rows]
    assert ips == ["192.168.40.102", "192.168.40.101", "192.168.40.100", "192.168.40.12"]
    page = inventory("client", where="network=Office", sort="ip desc", limit=2, offset=2, fields="ip")
    assert ([row["ip"] for row in page.rows], page.total) == (ips[2:], 4)


def test_groups_count_at_any_time(inventory):
    def offline(at):
        return inventory("client", at=at, where="connected_to=Garage AP", group_by="online").rows

    assert offline("") == [{"online": True, "count": 3}]
    assert offline("13h") == [{"online": False, "count": 2}]


def test_an_inherited_rule_counts_once_but_stands_in_each_policy(inventory):
    assert (
        inventory("firewall_rule", controller="office", sort="name").total
        == inventory("firewall_rule", controller="office").total
    )
    positions = [row["position"] for row in inventory("firewall_rule", where="policy=Branch").rows]
    assert positions == list(range(1, 25))
