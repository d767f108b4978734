"""Answers of real FMCs, and Cisco's specifications and examples."""

import json
import re
from datetime import UTC, datetime

import pytest

from simulator.fmc.rows import GLOBAL
from simulator.server import Response
from tests.rig import RECORDINGS, needs_recordings

pytestmark = needs_recordings

DATA = RECORDINGS.parents[1] / "fmc" / "data"
LAB = {
    **{name: f"fmc10/{name}" for name in ("serverversion", "networkaddresses", "networkgroups", "portobjectgroups")},
    **{name: f"fmc10/{name}" for name in ("protocolportobjects", "accesspolicies", "accessrules", "natrules")},
    **{name: f"fmc10/{name}" for name in ("physicalinterfaces", "ipv4staticroutes", "ftddevicecluster", "hitcounts")},
    **{name: f"fmc10/{name}" for name in ("deployabledevices", "jobhistories", "policyassignments")},
    "devicerecords": "fmc10/devicerecord",
    "ftddevicehapairs": "fmc10/ftddevicehapair",
    "alerts": "fmc10/health_alerts",
    "subinterfaces": "other/subinterfaces",
    "etherchannelinterfaces": "other/etherchannelinterfaces",
}


def items(name):
    body = json.loads((DATA / "recorded" / f"{name}.json").read_text())
    return body if isinstance(body, list) else body.get("items", [body])


def example(path):
    examples = json.loads((DATA / "cisco_examples" / "by_endpoint.json").read_text())
    [bodies] = [bodies for key, bodies in examples.items() if key.endswith(path)]
    return next(body["items"] for body in bodies.values() if body and len(body.get("items", [{}])[0]) > 4)


@pytest.fixture
def lists(rig):
    """By the last step of their paths. Any other list is empty."""
    lists = {path: items(name) for path, name in LAB.items()}
    lists["domain"] = [{"uuid": GLOBAL, "name": "Global"}]
    lists["ftdnatpolicies"] = [{"id": "nat", "name": "NAT", "type": "FTDNatPolicy"}]
    empty = json.loads((DATA / "recorded/fmc10/empty_list.json").read_text())

    def answer(request):
        rows = lists.get(request.path.rpartition("/")[2])
        return (
            None
            if request.method == "POST"
            else Response.json({"items": rows, "paging": {"count": len(rows)}} if rows else empty)
        )

    rig.api.overrides[""] = answer
    return lists


def test_a_real_fmc_gives_these_values(rig, lists):
    lists["policyassignments"][1]["targets"][0]["id"] = lists["devicerecords"][0]["id"]
    lists["hitcounts"] += items("fmc10/hitcounts_default_action")
    rig.poll()
    rig.poll(minutes=60)
    assert (rig.troubles(), rig.changes()) == ({}, [])
    assert rig.one("SELECT version FROM system") == "10.0.1 (build 1)"
    assert rig.one("SELECT name, ip, firmware, online, health FROM device") == (
        "mcp-ftd1",
        "192.0.2.10",
        "10.0.0",
        True,
        "green",
    )
    assert rig.one("SELECT type, value FROM address_object WHERE name = 'any-ipv6'") == ("network", "::/0")
    assert rig.one("SELECT members FROM port_object WHERE name = 'mcp-test-web-ports'") == [
        "mcp-test-tcp-8443",
        "HTTPS",
    ]
    assert rig.one("SELECT protocol, ports FROM port_object WHERE name = 'Bittorrent'") == ("tcp", ["6881-6889"])
    assert rig.one("SELECT default_action FROM firewall_policy WHERE name = 'mcp-test-acp'") == "block"
    assert rig.one(
        "SELECT policy, position, action, sources, destinations, destination_ports, other_conditions "
        "FROM firewall_rule WHERE name = 'mcp-test-ssh-admin'"
    ) == ("mcp-test-acp", 2, "allow", ["10.0.0.0/8"], ["mcp-test-db"], ["tcp/22"], [])
    assert rig.sql("SELECT section, source, translated_source, source_ports FROM nat_rule ORDER BY position") == [
        ("before_auto", "mcp-test-dmz-net", "mcp-test-app-net", None),
        ("auto", "mcp-test-web", "mcp-test-db", None),
    ]
    assert rig.one("SELECT addresses FROM interface WHERE logical_name = 'outside'") == ["192.0.2.10/18"]
    assert rig.one("SELECT vlan, addresses FROM interface WHERE logical_name = 'ACI_Prod'") == (
        10,
        ["192.168.10.12/29"],
    )
    assert rig.one("SELECT networks, next_hop, interface FROM route") == (["any-ipv4"], "192.0.2.10", "outside")
    assert rig.sql("SELECT type, len(members), len(active) FROM device_group ORDER BY 1") == [
        ("cluster", 2, 1),
        ("ha_pair", 2, 1),
    ]
    assert rig.one("SELECT policies FROM undeployed WHERE name = 'changes for mcp-test-ha'") == ["mcp-test-ha-acp"]
    assert rig.one("SELECT hits, last_hit_at, fetched_at FROM hit_count WHERE name = 'hits of mcp-test-allow-out'") == (
        12,
        datetime(2026, 10, 14, 12, 43, 48, tzinfo=UTC),
        datetime(2026, 10, 14, 12, 43, 55, tzinfo=UTC),
    )
    assert rig.one("SELECT hits, last_hit_at FROM hit_count WHERE name = 'hits of Default Action'") == (0, None)
    assert rig.one("SELECT status FROM health WHERE name = 'mcp-ftd1 database'") == "ok"
    assert "Deploy_Job_68 to mcp-sdwan-t3-hub: deploying (Cluster create)" in rig.one("SELECT list(message) FROM event")


def test_a_real_audit_log_gives_its_saves_only(rig, lists):
    lists["auditrecords"] = items("fmc10/auditrecords") + items("fmc10/auditrecords_changes_unexpanded")
    rig.poll()
    saves = rig.sql("SELECT subject_kind, subject_name FROM internal.event WHERE is_edit ORDER BY ALL")
    assert saves == [
        ("interfaces", "mcp-sdwan-t1-hub"),
        ("routes", "mcp-sdwan-t1-hub"),
        *(
            (None, name)
            for name in (
                "mcp-fw-base-acp",
                "mcp-fw-client",
                "mcp-fw-demo-branch-wan",
                "mcp-fw-nat",
                "mcp-fw-threat-acp",
            )
        ),
    ]
    assert rig.one("SELECT count(*) FROM event WHERE type = 'audit'") == len(saves)


@pytest.mark.parametrize(
    ("name", "column", "values"),
    [
        ("fmc6/accessrules_fmc6237", "destinations", [["10.1.0.1"]]),
        ("fmc6/accessrules_fmc6301", "destinations", [["1.1.0.1"]]),
        ("fmc10/accessrule_icmp_category", "(category, destination_ports)", [("mcp-w6-cat-b", ["icmp"])]),
        ("fmc10/accessrules_app_time_vlan", "other_conditions", [["applications"], ["timeRangeObjects"], ["vlanTags"]]),
    ],
)
def test_real_rules_of_other_shapes(rig, lists, name, column, values):
    lists["accessrules"] = items(name)
    rig.poll()
    assert rig.one(f"SELECT list({column} ORDER BY position) FROM firewall_rule") == values


def test_a_user_of_a_child_domain_keeps_the_inherited_copies(rig, lists):
    lists["domain"] = [{"uuid": "a1c73df0-8353-8db7-1097-000000000000", "name": "Global/ mcp-test-leaf"}]
    lists["networkaddresses"] = items("fmc10/networkaddresses_child_domain")
    rig.poll()
    assert rig.one("SELECT name FROM site") == "Global/mcp-test-leaf"
    assert rig.one("SELECT count(*) FROM address_object WHERE type != 'group'") == len(lists["networkaddresses"])


def test_ciscos_examples_of_what_has_no_recording(rig, lists):
    for path in (
        "fqdns",
        "icmpv4objects",
        "urls",
        "urlgroups",
        "securityzones",
        "vlaninterfaces",
        "ftds2svpns",
        "endpoints",
    ):
        lists[path] = example(f"/{path}")[:1]
    rig.poll()
    assert rig.troubles() == {}
    assert rig.one("SELECT count(*) FROM address_object WHERE type = 'fqdn'") == 1
    assert rig.one("SELECT icmp FROM port_object WHERE protocol = 'icmp'").startswith("3")
    assert rig.one("SELECT count(*) FROM url_object") == 2
    assert rig.one("SELECT topology FROM vpn") == "point_to_point"


def test_every_path_and_parameter_is_in_a_specification(rig):
    rig.poll()
    sent = [request for _, request in rig.api.requests]
    rig.fmc_state.edit("hosts", "web-1", "bob", value="10.0.0.1")
    rig.poll()
    sent += [request for _, request in rig.api.requests]
    known = {}
    for file in (DATA / "spec").iterdir():
        spec = json.loads(file.read_text())
        shared = spec.get("parameters") or spec["components"]["parameters"]
        for path, operations in spec["paths"].items():
            parameters = [
                shared[p["$ref"].rpartition("/")[2]] if "$ref" in p else p for p in operations["get"]["parameters"]
            ]
            pattern = re.sub("{.+?}", "[0-9a-f-]{36}", path.removeprefix("/v1/cdfmc"))
            known.setdefault(pattern, set()).update(parameter["name"] for parameter in parameters)
    for request in (request for request in sent if request.method == "GET"):
        [allowed] = [names for pattern, names in known.items() if re.fullmatch(pattern, request.path)]
        # Reported from a real FMC, but in neither specification.
        observed = {"starttime", "endtime", "subsystem"} if request.path.endswith("auditrecords") else set()
        assert request.query.keys() <= allowed | observed, request.path
    assert any(request.path.endswith("configchanges") for request in sent)


def test_the_recorded_policy_is_audited_and_evaluated_as_its_names_say(rig, lists):
    [assignment] = [one for one in lists["policyassignments"] if one["policy"]["type"] == "AccessPolicy"][:1]
    assignment["policy"] = lists["accessrules"][0]["metadata"]["accessPolicy"] | {"type": "AccessPolicy"}
    assignment["targets"] = [{"id": lists["devicerecords"][0]["id"], "type": "Device"}]
    lists["accesspolicies"] = [one for one in lists["accesspolicies"] if one["id"] == assignment["policy"]["id"]]
    lists["ftddevicehapairs"] = lists["ftddevicecluster"] = []
    rig.poll()
    findings = rig.answer("audit", check="shadowed,redundant,disabled").rows
    assert {(row["check"], row["name"]) for row in findings} == {
        ("shadowed_rules", "mcp-test-shadowed"),
        ("redundant_rules", "mcp-test-redundant"),
        ("disabled_rules", "mcp-test-disabled"),
    }
    assert not {"any-ipv4", "HTTP"} & {row["name"] for row in rig.answer("audit", check="unused_objects").rows}
    for destination, port, verdict in (
        ("mcp-test-web", 443, "ALLOW by mcp-test-allow-web"),
        ("mcp-test-db", 3306, "BLOCK by mcp-test-block-app"),
        ("mcp-test-db", 22, "UNDECIDED: mcp-test-ssh-admin (allow), mcp-test-block-app (block)"),
        ("8.8.8.8", 443, "UNDECIDED: mcp-test-url-rule (allow), the default action (block). It depends on the URL"),
    ):
        assert rig.ask("check_flow", source="10.9.9.9", destination=destination, port=port).startswith(verdict)
