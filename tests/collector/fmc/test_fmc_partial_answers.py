"""Junk in an FMC's lists, and lists that fail beside others, cost only themselves."""

import pytest


@pytest.mark.parametrize("junk", [None, {}, {"id": 7, "type": "Host"}])
@pytest.mark.parametrize("path", ["networkaddresses", "accessrules", "devicerecords", "accesspolicies"])
def test_a_junk_row_raises_no_alarm_and_blocks_no_removal(rig, path, junk):
    def add_junk(body, request):
        if "items" in body:
            body["items"].append(junk)
            body["paging"]["count"] += 1

    rig.rewrite(path, add_junk)
    rig.poll()
    rig.fmc_state.delete("hosts", "web-public", "bob")
    rig.poll()
    rig.poll()
    assert (rig.troubles(), [change[1:3] for change in rig.edits()]) == ({}, [("web-public", "removed")])
    assert rig.one("SELECT sum(passed_over) FROM feed") > 0


def test_a_rule_is_removed_while_another_policys_rules_cannot_be_read(rig):
    rig.poll()
    policy, rule = rig.one(
        "SELECT min(policy), name FROM firewall_rule WHERE model = 'access' GROUP BY name HAVING count(*) = 1 "
        "ORDER BY name LIMIT 1"
    )
    rules = rig.one("SELECT count(DISTINCT key) FROM firewall_rule")
    rig.api.forbidden.add("prefilterrules")
    rig.fmc_state.delete_rule(policy, rule, "bob")
    rig.poll()
    assert [change[1:3] for change in rig.edits()] == [(rule, "removed")]
    assert rig.one("SELECT count(DISTINCT key) FROM firewall_rule") == rules - 1


def test_undeployed_changes_are_read_where_the_row_has_only_its_devices_id(rig):
    def as_in_7_2(body, request):
        for row in body.get("items", []):
            row["device"] = {"id": row.pop("id"), "type": "SENSOR"}

    rig.rewrite("deployabledevices", as_in_7_2)
    rig.poll()
    rig.fmc_state.edit("hosts", "web-public", "bob", value="203.0.113.77")
    rig.poll()
    assert rig.troubles() == {}
    assert "web-public" in str(rig.sql("SELECT changes FROM undeployed"))


def test_a_save_whose_record_has_the_things_id_dates_the_change(rig):
    rig.poll()
    rig.clock.advance(minutes=71)
    saved_at = rig.fmc_state.now = rig.clock.now().replace(microsecond=0)
    rig.fmc_state.edit("hosts", "web-public", "bob", value="203.0.113.77")
    rig.poll(minutes=170)
    assert rig.one("SELECT earliest_at, latest_at, actor_certainty FROM change WHERE category = 'config'") == (
        saved_at,
        saved_at,
        "certain",
    )
