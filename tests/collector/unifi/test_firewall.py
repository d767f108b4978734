import pytest

from simulator.server import Response
from simulator.unifi import firewall
from tests.rig import api_error

PAIR = "IoT to Internal"


def policy(rig, name):
    return rig.site.named(rig.site.collections["firewall-policies"], name)


def order(rig, source="firewall_rule", *parameters):
    query = f"SELECT name FROM {source} WHERE policy = '{PAIR}' AND NOT generated ORDER BY position"
    return [name for (name,) in rig.sql(query, *parameters)]


def notable(rig):
    return [change[1:] for change in rig.changes("significance = 'notable'")]


def test_rules_name_their_zones_objects_and_order(rig):
    rig.poll()
    assert order(rig) == ["Allow IoT to DNS", "Allow camera to NAS", "Block IoT to LAN"]
    assert rig.one(
        "SELECT position, source_zones, destination_zones, destinations, destination_ports FROM firewall_rule "
        "WHERE name = 'Allow IoT to DNS'"
    ) == (1, ["IoT"], ["Internal"], ["DNS servers"], ["DNS ports"])
    listed = [(row["policy"], row["position"]) for row in rig.answer("inventory", kind="firewall_rule").rows]
    assert listed == rig.sql("SELECT policy, position FROM firewall_rule ORDER BY ALL")
    assert "used_by.firewall_rule.destinations\t1: Allow IoT to DNS" in rig.ask("show", ref="DNS servers")


def test_an_inserted_rule_is_one_addition_and_the_old_order_is_remembered(rig):
    before = rig.poll()
    firewall.add_policy(rig.site, "Allow MQTT", "ALLOW", "IoT", "Internal", before="Allow IoT to DNS")
    rig.poll()
    [(name, op, _, summary)] = notable(rig)
    assert (name, op) == ("Allow MQTT", "added")
    assert summary.startswith(f"policy={PAIR}, position=1, action=allow")
    assert order(rig) == ["Allow MQTT", *order(rig, "firewall_rule_at(?)", before)]
    assert rig.sql("SELECT name FROM internal.closed_version WHERE kind = 'firewall_rule'") == []
    assert rig.answer("show", ref="Block IoT to LAN", at="1m").rows[0]["position"] == 3


def test_a_moved_rule_is_one_move(rig):
    rig.poll()
    for index, name in enumerate(("Block IoT to LAN", "Allow IoT to DNS", "Allow camera to NAS"), 10_000):
        policy(rig, name)["index"] = index
    rig.poll()
    assert rig.sql("SELECT name, op, category, old_value, new_value FROM change") == [
        ("Block IoT to LAN", "moved", "config", "3", "1")
    ]
    assert "\tBlock IoT to LAN\tmoved\t3\t1" in rig.ask("what_changed")


def test_renumbered_indexes_and_positional_ids_are_no_change(rig):
    rig.poll()
    for rule in rig.site.collections["firewall-policies"]:
        rule["index"] = min(rule["index"] + 1, 2**31 - 1)
        if rule["predefined"]:
            rule["_id"] = f"{rule['source']['zone_id']}{rule['destination']['zone_id']}{rule['index']}"
    rig.poll()
    assert rig.changes() == []


@pytest.mark.parametrize(("path", "name"), [("firewall/zone", "IoT"), ("rest/firewallgroup", "DNS servers")])
def test_renaming_what_rules_use_is_one_change(rig, path, name):
    rig.poll()
    rig.site.named(rig.site.collections[path], name)["name"] = "Renamed"
    rig.poll()
    assert notable(rig) == [("Renamed", "name", name, "Renamed")]
    assert "Renamed" in repr(rig.one("SELECT policy, destinations FROM firewall_rule WHERE name = 'Allow IoT to DNS'"))


def test_a_rule_that_is_deleted_and_made_again_is_just_that(rig):
    rig.poll()
    rule = policy(rig, "Block IoT to LAN")
    rule.update(_id="f" * 24, external_id="ffffffff-ffff-4fff-8fff-ffffffffffff")
    rig.poll()
    assert sorted(change[1] for change in notable(rig)) == ["added", "removed"]


def test_a_site_with_zones_is_not_taken_for_one_with_no_rules(rig):
    rig.poll()
    assert rig.site.collections["rest/firewallrule"] == []
    assert rig.one("SELECT model FROM firewall") == "zone"
    assert rig.one("SELECT count(*) FROM firewall_rule") == len(rig.site.collections["firewall-policies"])


def test_legacy_rules_are_read_where_zones_are_not_in_use(rig):
    firewall.use_legacy_firewall(rig.site)
    rig.poll()
    assert rig.one("SELECT model FROM firewall") == "legacy"
    assert rig.one(
        "SELECT policy, position, action, sources, destinations, destination_ports FROM firewall_rule "
        "WHERE name = 'Allow IoT to DNS'"
    ) == ("LAN_IN", 2, "allow", ["IoT"], ["DNS servers"], ["DNS ports"])
    rig.site.collections["rest/firewallrule"][0]["rule_index"] = "2999"
    rig.poll()
    assert [change[:2] for change in notable(rig)] == [("Allow established", "position")]


@pytest.mark.parametrize(
    ("path", "answer", "status"),
    [
        ("firewall-policies", Response(500), "failed"),
        ("firewall-policies", api_error(404, "NotFound"), "unsupported"),
        ("firewall-policies", Response.json([]), "partial"),
        ("rest/firewallrule", Response(500), "partial"),
        ("rest/firewallrule", api_error(404, "NotFound"), "ok"),
        ("firewall/zone", Response(500), "ok"),
    ],
)
def test_one_route_failing_loses_no_rule_and_no_order(rig, path, answer, status):
    rig.console.overrides["site-feature-migration"] = Response.json([])
    rig.poll()
    before = rig.sql("SELECT policy, position, name FROM firewall_rule ORDER BY ALL")
    rig.console.overrides[path] = answer
    for _ in range(1 if status == "partial" else 2):
        rig.poll()
    assert rig.status_of("firewall_rule")[0] == status
    assert rig.sql("SELECT policy, position, name FROM firewall_rule ORDER BY ALL") == before
    del rig.console.overrides[path]
    rig.poll()
    assert rig.changes() == []


def test_a_policy_without_an_id_costs_no_other(rig):
    rig.rewrite("firewall-policies", lambda found: rig.site.named(found, "Block IoT to LAN").pop("_id"))
    rig.poll()
    assert rig.one("SELECT count(*), count(position) FROM firewall_rule") == (43, 43)
    assert order(rig)[-1] == "Block IoT to LAN"


def test_an_unreadable_rule_keeps_its_place(rig):
    rig.poll()
    rig.rewrite("firewall-policies", lambda found: rig.site.named(found, "Allow camera to NAS").clear())
    rig.poll()
    assert (rig.changes(), rig.status_of("firewall_rule")[0]) == ([], "partial")
    assert order(rig) == ["Allow IoT to DNS", "Allow camera to NAS", "Block IoT to LAN"]


@pytest.mark.parametrize("lacking", ["rule_index", "ruleset"])
def test_a_legacy_rule_that_does_not_say_where_it_stands_stays_put(rig, lacking):
    firewall.use_legacy_firewall(rig.site)
    rig.poll()
    before = rig.sql("SELECT policy, position, name FROM firewall_rule ORDER BY ALL")
    rig.rewrite("rest/firewallrule", lambda found: rig.site.named(found, "Allow IoT to DNS").pop(lacking))
    rig.poll()
    assert rig.sql("SELECT policy, position, name FROM firewall_rule ORDER BY ALL") == before
    assert (rig.changes(), rig.status_of("firewall_rule")[0]) == ([], "partial")


def test_a_legacy_rule_that_passes_the_predefined_ones_is_a_change(rig):
    firewall.use_legacy_firewall(rig.site)
    rig.poll()
    rules = [rule for rule in rig.site.collections["rest/firewallrule"] if rule["ruleset"] == "LAN_IN"]
    rules[-1]["rule_index"] = 4000
    rig.poll()
    assert [change[2:] for change in rig.changes()] == [("attributes.after_predefined_rules", "false", "true")]
