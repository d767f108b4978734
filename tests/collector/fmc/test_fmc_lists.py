import pytest

from simulator.fmc.generated import generated_fmc
from simulator.server import Response


@pytest.mark.parametrize("most", [1, 2, 7])
def test_a_lowered_limit_loses_nothing_and_keeps_the_order(rig, most):
    rig.poll()
    order = rig.order("Branch")
    rig.api.max_per_page = most
    rig.poll(minutes=60)
    assert (rig.changes(), rig.order("Branch")) == ([], order)
    assert rig.troubles().keys() <= {"admin_event"}


def test_pages_longer_than_asked_for_are_taken(rig):
    rig.configure(username=rig.api.username, password=rig.api.password, page_size=2)
    rig.api.overrides["networkaddresses"] = lambda request: request.query.update(limit="5")
    rig.poll()
    assert (rig.troubles(), rig.one("SELECT count(*) FROM address_object")) == ({}, 23)


def test_a_row_added_and_one_deleted_between_pages_removes_no_other(rig):
    def edit_once(body, request):
        if not done:
            done.append(rig.fmc_state.add_host("late", "10.9.9.9", "bob"))
            rig.fmc_state.delete("hosts", "early", "bob")

    done = []
    early = rig.fmc_state.add_host("early", "10.9.9.8", "bob")
    hosts = rig.fmc_state.rows("hosts")
    hosts.insert(0, hosts.pop(hosts.index(early)))
    rig.poll()
    rig.api.max_per_page = 5
    rig.rewrite("networkaddresses", edit_once)
    rig.poll(minutes=60)
    assert [change[1:3] for change in rig.edits()] == [("early", "removed"), ("late", "added")]


@pytest.mark.parametrize("path", ["networkgroups", "accessrules", "subinterfaces", "devicerecords", "info/domain"])
def test_an_incomplete_list_removes_nothing(rig, path):
    damages = {
        "no items": lambda body, request: body.pop("items", None),
        "one short": lambda body, request: body.get("items", [None]).pop(),
        "no body": lambda body, request: body.clear(),
        "not a list": lambda body, request: body.update(items="none"),
    }
    rig.poll()
    for name, damage in damages.items():
        rig.rewrite(path, damage)
        rig.poll(minutes=60)
        rig.poll()
        assert (rig.changes(), bool(rig.troubles())) == ([], True), name
        rig.api.overrides.clear()
        rig.poll(minutes=10)
        assert (rig.changes(), rig.troubles()) == ([], {}), name


@pytest.mark.parametrize(
    ("path", "kinds"),
    [
        ("deployabledevices", {"undeployed"}),
        ("auditrecords", {"admin_event"}),
        ("fqdns", {"address_object", "override"}),
        ("prefilterpolicies", {"firewall_policy", "firewall_rule"}),
        ("ikesettings", {"vpn"}),
    ],
)
def test_a_403_is_forbidden_and_costs_nothing_else(rig, path, kinds):
    rig.poll()
    rig.api.forbidden.add(path)
    rig.fmc_state.delete("hosts", "web-public", "bob")
    rig.poll(minutes=60)
    assert rig.troubles() == dict.fromkeys(kinds, "forbidden")
    rig.api.forbidden.clear()
    rig.poll(minutes=60)
    assert [change[1:3] for change in rig.edits()] == [("web-public", "removed")]


def test_what_becomes_readable_was_not_added(rig):
    rig.api.forbidden |= {"fqdns", "prefilterrules", "vlaninterfaces", "endpoints"}
    rig.poll()
    rig.api.forbidden.clear()
    rig.poll(minutes=60)
    assert (rig.edits(), rig.troubles()) == ([], {})


def test_a_passing_400_is_not_taken_for_a_firewall_without_such_interfaces(rig):
    rig.poll()
    rig.api.overrides["subinterfaces"] = Response.json(
        {"error": {"messages": [{"description": "Please try again"}]}}, 400
    )
    rig.poll(minutes=60)
    assert (rig.changes(), rig.troubles()) == ([], {"interface": "partial"})


def test_a_long_policy_arrives_in_order_and_one_edit_is_one_change(rig_for, clock):
    """`make bench` does this with 23,000 rules and 100,000 objects."""
    rig = rig_for(generated_fmc(clock.now(), rules=2300, objects=3000, seed=1))
    rig.poll()
    names = [rule["name"] for rule in rig.fmc_state.rows("accessrules", rig.fmc_state.named("accesspolicies", "Big"))]
    assert rig.order("Big") == names
    assert len(names) == 2300
    rig.fmc_state.edit_rule("Big", names[1500], "bob", logBegin=True, logEnd=True, enabled=False)
    rig.poll()
    assert {change[1] for change in rig.edits()} == {names[1500]}


@pytest.mark.parametrize("path", ["accessrules", "subinterfaces"])
def test_one_empty_list_among_several_is_doubted(rig, path):
    rig.fmc_state.put_rule(rig.fmc_state.put_access_policy("Other", "BLOCK"), "other")
    owner = rig.fmc_state.named(
        *(("accesspolicies", "Corporate") if path == "accessrules" else ("devicerecords", "hq-fw-1"))
    )
    rig.poll()
    rig.api.overrides[f"{owner['id']}/{path}"] = Response.json({"paging": {"count": 0}})
    rig.poll(minutes=60)
    assert list(rig.troubles().values()) == ["partial"]
    rig.api.overrides.clear()
    rig.poll()
    assert (rig.changes(), rig.troubles()) == ([], {})


def test_a_400_from_a_list_that_had_rows_is_retried_and_keeps_the_window(rig):
    read_at = rig.poll()
    saved_at = rig.fmc_state.now.replace(microsecond=0)
    rig.fmc_state.edit("hosts", "web-1", "bob", value="10.0.0.1")
    rig.api.overrides["networkaddresses"] = Response.json({}, 400)
    rig.poll()
    assert rig.troubles()["address_object"] == "partial"
    rig.api.overrides.clear()
    rig.poll()
    change = rig.one("SELECT polled_after, earliest_at, actor FROM internal.change WHERE category = 'config'")
    assert change == (read_at, saved_at, "bob")


def test_a_lasting_fault_is_asked_about_ever_less_often(rig):
    rig.poll()
    rig.api.forbidden.add("ftds2svpns")
    rig.api.overrides["loopbackinterfaces"] = Response.json({}, 500)
    rig.poll(minutes=60)
    asked = []
    for _ in range(8):
        rig.poll(minutes=4.5)
        asked.append((bool(rig.asked("loopbackinterfaces")), rig.asked("ftds2svpns")))
    assert [number for number, (loopbacks, _) in enumerate(asked) if loopbacks] == [0, 2, 6]
    assert not any(vpns for _, vpns in asked)
