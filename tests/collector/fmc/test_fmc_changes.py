import pytest

from simulator.fmc.object_references import port_forward_fields
from simulator.fmc.rows import GLOBAL, address, condition
from simulator.server import Response

CORPORATE = ["block-quarantine", "block-countries", "monitor-servers", "allow-web", "web-to-db", "admin-ssh"]
CORPORATE += ["allow-ping", "block-games", "old-tunnel"]
BRANCH = [*CORPORATE[:2], "branch-dns", "branch-printing", "branch-updates", *CORPORATE[2:]]


@pytest.fixture
def rig(rig):
    rig.poll()
    return rig


def actors(rig):
    return rig.sql("SELECT DISTINCT actor, actor_certainty FROM change WHERE category = 'config'")


def test_the_first_poll_is_a_baseline_with_each_inherited_thing_once(rig):
    assert (rig.changes(), rig.troubles()) == ([], {})
    assert rig.one("SELECT list(name ORDER BY name) FROM site") == ["Global", "Global/Branch"]
    assert rig.one("SELECT count(*) = count(DISTINCT key) FROM internal.entity")
    assert rig.one("SELECT site FROM address_object WHERE name = 'db-primary'") == GLOBAL
    assert (rig.order("Corporate"), rig.order("Branch")) == (CORPORATE, BRANCH)
    assert rig.one("SELECT parent, prefilter, default_action FROM firewall_policy WHERE name = 'Branch'") == (
        *("Corporate", "Edge prefilter"),
        "inherit_from_parent",
    )
    assert rig.one("SELECT addresses, zone FROM interface WHERE logical_name = 'dmz'") == (["10.10.20.1/24"], "dmz")
    assert rig.one("SELECT object, target, members FROM override") == ("dns-server", "branch-fw", ["10.20.0.53"])
    assert rig.one("SELECT active FROM device_group WHERE type = 'ha_pair'") == ["hq-fw-1"]
    assert rig.one("SELECT DISTINCT other_conditions FROM firewall_rule WHERE name = 'block-games'") == [
        "applications",
        "urls",
    ]


def test_an_inserted_rule_is_one_addition_in_both_policies_that_list_it(rig):
    rig.fmc_state.insert_rule("Corporate", 3, "new", "alice")
    rig.poll()
    assert [change[1:3] for change in rig.edits()] == [("new", "added")]
    assert rig.order("Branch") == [*BRANCH[:5], "new", *BRANCH[5:]]
    assert actors(rig) == [("alice", "certain")]


@pytest.mark.parametrize("new_id", [False, True])
def test_a_moved_rule_is_one_move(rig, new_id):
    rig.fmc_state.move_rule("Corporate", "old-tunnel", 4, "alice", new_id=new_id)
    rig.poll()
    assert rig.edits() == [("firewall_rule", "old-tunnel", "position", "9", "4")]
    assert rig.order("Branch")[6] == "old-tunnel"


def test_a_renamed_thing_is_one_change(rig):
    things = [
        ("hosts", "web-1"),
        ("hosts", "dns-server"),
        ("networks", "hq-net"),
        ("networkgroups", "db-servers"),
        ("protocolportobjects", "postgres"),
        ("securityzones", "outside"),
        ("dynamicobjects", "quarantine"),
        ("urls", "intranet"),
        ("timeranges", "until-2030"),
        ("accesspolicies", "Corporate"),
        ("prefilterpolicies", "Edge prefilter"),
        ("devicerecords", "branch-fw"),
        ("devicerecords", "hq-fw-1"),
    ]
    for collection, name in things:
        rig.fmc_state.edit(collection, name, "bob", name=f"new {name}")
    rig.poll(minutes=60)
    changes = sorted(change[2:] for change in rig.changes("kind != 'undeployed'"))
    assert changes == sorted(("name", name, f"new {name}") for _, name in things)


@pytest.mark.parametrize(
    ("fields", "change"),
    [
        ({"action": "BLOCK_RESET"}, ("action", "allow", "block")),
        ({"enabled": False}, ("enabled", "true", "false")),
        ({"sourceNetworks": None}, ("sources", '["web-1"]', "[]")),
        ({"sourceNetworks": condition(address("10.0.0.0/8"))}, ("sources", '["web-1"]', '["10.0.0.0/8"]')),
        ({"name": "shop"}, ("name", "web-to-db", "shop")),
        ({"logEnd": True}, ("logged", "false", "true")),
        ({"logFiles": True}, ("attributes.logFiles", "false", "true")),
    ],
)
def test_one_edit_of_a_rule_is_one_change(rig, fields, change):
    rig.fmc_state.edit_rule("Corporate", "web-to-db", "bob", **fields)
    rig.poll()
    assert [edit[2:] for edit in rig.edits()] == [change]


def test_a_save_with_the_same_content_in_another_order_is_no_change(rig):
    group = rig.fmc_state.named("networkgroups", "servers")
    rig.fmc_state.edit("networkgroups", "servers", "someone else", objects=group["objects"][::-1], description=" ")
    rig.poll()
    assert rig.asked("networkgroups")
    assert rig.edits() == []


def test_a_poll_that_is_cut_short_doubles_and_loses_nothing(rig):
    rig.fmc_state.insert_rule("Branch", 1, "new", "alice")
    rig.api.overrides["prefilterrules"] = lambda request: rig.poller.interrupt()
    rig.poll()
    rig.api.overrides.clear()
    rig.restart()
    rig.poll()
    assert [change[1:3] for change in rig.edits()] == [("new", "added")]
    assert len(rig.order("Branch")) == len(BRANCH) + 1


def test_without_details_a_rules_actor_is_likely_whoever_saved_its_policy(rig):
    rig.api.forbidden.add("configchanges")
    rig.fmc_state.edit_rule("Corporate", "web-to-db", "bob", enabled=False)
    rig.fmc_state.edit_rule("Edge prefilter", "block-gre", "carol", enabled=False)
    rig.poll()
    assert rig.sql("SELECT name, actor, actor_certainty FROM change WHERE category = 'config' ORDER BY ALL") == [
        ("block-gre", "carol", "likely"),
        ("web-to-db", "bob", "likely"),
    ]


def test_two_editors_of_one_thing_are_never_certain(rig):
    rig.fmc_state.edit("hosts", "web-1", "bob", value="10.0.0.1")
    rig.fmc_state.edit("hosts", "web-1", "alice", description="Shop")
    rig.poll()
    assert actors(rig) == [("alice or bob", "likely")]


def test_more_saves_than_the_log_lists_at_once_are_all_stored(rig):
    before = rig.one("SELECT count(*) FROM event WHERE type = 'audit'")
    for number in range(250):
        rig.fmc_state.now = rig.clock.now()
        rig.fmc_state.add_host(f"host-{number}", f"10.7.0.{number}", "bob")
        rig.clock.advance(seconds=1)
    rig.poll()
    rig.poll()
    assert rig.one("SELECT count(*) FROM event WHERE type = 'audit'") == before + 250
    assert actors(rig) == [("bob", "likely")]


def test_a_change_is_undeployed_until_a_deployment_which_is_an_event(rig):
    rig.fmc_state.deploy("admin")
    rig.poll()
    assert rig.sql("FROM undeployed") == []
    rig.fmc_state.edit_rule("Branch", "branch-dns", "bob", enabled=False)
    rig.poll()
    assert rig.one("SELECT name, changes FROM undeployed") == (
        "changes for branch-fw",
        ["update AccessRule branch-dns by bob"],
    )
    rig.fmc_state.deploy("carol")
    rig.poll()
    assert rig.sql("FROM undeployed") == []
    assert rig.one("SELECT message FROM event WHERE actor = 'carol'") == "Deploy_Job_3 to branch-fw: deployed"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("10.10.10.5", "db-primary db-servers servers db-range db-net fifth-hosts hq-net any any-ipv4"),
        ("10.10.77.5", "fifth-hosts hq-net any any-ipv4"),
        ("10.10.77.6", "hq-net any any-ipv4"),
        ("10.10.77.8/29", "hq-net any any-ipv4"),
        ("10.10.50.66", "quarantine hq-net any any-ipv4"),
        ("2001:DB8:20::10", "web-v6 servers v6-pool dmz-v6 any any-ipv6"),
        ("fe80::1", "any any-ipv6"),
    ],
)
def test_find_gives_what_contains_an_address_smallest_first(rig, text, names):
    assert [row["name"] for row in rig.answer("find", text=text, kind="address_object").rows] == names.split()


def test_find_follows_nesting_as_it_was_and_survives_a_cycle(rig):
    before = rig.clock.now().isoformat()
    rig.fmc_state.add_member("db-servers", "web-public", "bob")
    rig.fmc_state.add_member("db-servers", "servers", "bob")
    rig.poll()
    now, then = (rig.answer("find", text="203.0.113.10", kind="address_object", at=at).rows for at in ("", before))
    assert [row["name"] for row in now] == ["web-public", "db-servers", "servers", "any", "any-ipv4"]
    assert [row["name"] for row in then] == ["web-public", "any", "any-ipv4"]


def test_a_rule_is_shown_in_its_own_policy_and_found_by_a_literal_port(rig):
    [rule] = rig.answer("find", text="tcp/22", kind="firewall_rule").rows
    assert (rule["name"], rule["policy"], rule["position"]) == ("admin-ssh", "Corporate", 6)


def test_a_save_without_details_keeps_another_from_being_certain(rig):
    def only_the_first(request):
        return Response.json({}, 500) if rig.asked("configchanges") > 1 else None

    rig.api.overrides["configchanges"] = only_the_first
    rig.fmc_state.edit_rule("Corporate", "web-to-db", "alice", action="BLOCK")
    rig.fmc_state.edit_rule("Corporate", "web-to-db", "bob", logFiles=True)
    rig.poll()
    assert (actors(rig), rig.troubles()) == ([("alice or bob", "likely")], {})


def test_an_interfaces_actor_is_whoever_saved_that_firewall(rig):
    for user, firewall in (("bob", "branch-fw"), ("alice", "hq-fw-1")):
        device = rig.fmc_state.named("devicerecords", firewall)
        rig.fmc_state.rows("physicalinterfaces", device)[0]["MTU"] = 1400
        menu = "Devices > Device Management > Secure Firewall Interfaces"
        rig.fmc_state.audit.write(
            rig.clock.now(), device["metadata"]["domain"]["id"], user, menu, f"Save Policy {firewall}:5"
        )
    rig.poll()
    assert rig.sql("SELECT name, actor FROM change ORDER BY name") == [
        ("branch-fw Ethernet1/1", "bob"),
        ("hq-fw-1 Ethernet1/1", "alice"),
    ]


def test_without_the_log_an_objects_last_editor_is_the_likely_actor(rig):
    rig.api.forbidden.add("auditrecords")
    rig.fmc_state.edit("hosts", "web-1", "bob", description="login with password: FAKE-SECRET")
    rig.poll(minutes=60)
    assert actors(rig) == [("bob", "likely")]
    assert "FAKE-SECRET" not in rig.everything()


def test_a_route_in_another_virtual_router_is_a_change(rig):
    def listing(*rows):
        return Response.json({"items": rows, "paging": {"count": len(rows)}})

    routing = f"{rig.fmc_state.named('devicerecords', 'branch-fw')['id']}/routing/virtualrouters"
    route = {"id": "r", "selectedNetworks": [], "gateway": {"literal": {"value": "10.3.0.1"}}}
    rig.api.overrides[routing] = listing({"id": "g", "name": "Global"}, {"id": "v", "name": "Guests"})
    rig.api.overrides[f"{routing}/v/ipv4staticroutes"] = listing(route)
    rig.poll(minutes=60)
    assert [change[2:] for change in rig.changes()] == [("added", None, "next_hop=10.3.0.1")]
    assert rig.asked("/g/ipv4staticroutes") == 0


def test_a_rule_with_a_new_id_hides_no_other_edit(rig):
    for last_digit in "12":
        rig.fmc_state.edit_rule("Corporate", "web-to-db", "bob", filePolicy={"id": GLOBAL[:-1] + last_digit})
        if last_digit == "2":
            rig.fmc_state.move_rule("Corporate", "old-tunnel", 9, "alice", new_id=True)
        rig.poll()
    assert [change[1:3] for change in rig.edits()] == [("web-to-db", "attributes.filePolicy")] * 2


def test_an_added_nat_rule_is_logged_with_its_interfaces(rig):
    forward = port_forward_fields(rig.fmc_state, "dmz", ("web-1", 8080), ("web-public", 80))
    rig.fmc_state.add_nat_rule("HQ NAT", "AUTO", "bob", **forward)
    rig.poll()
    [(*_, summary)] = rig.edits()
    assert "in_interface=dmz, out_interface=outside" in summary
