"""A fourth vendor needs only its own folder and one line in each of the two lists."""

import contextlib

import pytest

from analysis import vendors as reading_side
from analysis.questions import QUESTIONS
from collector import vendors as collecting_side
from simulator.server import Response
from tests.rig import CollectorRig, route
from tests.vendor_example.vendor import ACME


@pytest.fixture
def rig(monkeypatch, new_folder, clock, http):
    """A store with two polls of a router that blocks everything, between which its port forward was edited."""
    monkeypatch.setitem(collecting_side.VENDORS, ACME.name, ACME)
    monkeypatch.setattr(reading_side, "VENDORS", [*reading_side.VENDORS, reading_side.Vendor("acme", "Acme")])

    server = {"mac": "00:00:5e:00:53:01", "label": "Server", "ip": "10.0.2.5", "network": "n2", "received": 0}
    forward = {"id": "f1", "label": "Web", "port": "80", "to": "10.0.2.5"}
    lists = {
        "/networks": [
            {"id": "n1", "label": "Office", "cidr": "10.0.1.0/24"},
            {"id": "n2", "label": "Servers", "cidr": "10.0.2.0/24"},
        ],
        "/clients": [server],
        "/rules": [{"id": "r1", "label": "Block all", "action": "block"}],
        "/forwards": [forward],
    }
    route(http, lambda request: Response.json(lists[request.path]))
    with contextlib.closing(CollectorRig(new_folder(), clock, "acme", None, token="t")) as rig:
        rig.poll()
        forward["port"] = "443"
        server["received"] = 5000
        rig.poll()
        yield rig


# For each question: its arguments, and what its reply must hold.
EXPECTED = {
    "what_changed": ({}, "Web\toutside_ports\t80\t443"),
    "overview": ({}, "2 networks"),
    "status": ({}, "\tok\t"),
    "find": ({"text": "10.0.2.5"}, "Server"),
    "inventory": ({"kind": "firewall_rule"}, "Block all"),
    "show": ({"ref": "Office"}, "10.0.1.0/24"),
    "history": ({"ref": "Web"}, "outside_ports\t80\t443"),
    "events": ({}, "no log is read from home"),
    "metrics": ({"metric": "rx_bytes"}, "Server"),
    "references": ({"ref": "Servers"}, "port_forward\tWeb"),
    "exposure": ({}, "that firewall is not modelled"),
    "check_flow": ({"source": "Office", "destination": "Servers"}, "UNDECIDED: the firewall of home (Acme)"),
    "audit": ({}, "Not judged: what the firewall rules of home do"),
    "schema": ({}, "port_forward"),
    "sql": ({"query": "SELECT host FROM exposure"}, "Server"),
}


def test_every_question_answers(rig):
    replies = {name: rig.ask(name, **EXPECTED[name][0]) for name in QUESTIONS}
    assert {name: reply for name, reply in replies.items() if EXPECTED[name][1] not in reply} == {}


@pytest.mark.parametrize(("source", "destination"), [("Office", "Servers"), ("internet", "Server"), ("Server", "any")])
def test_no_flow_gets_a_verdict_from_another_vendors_model(rig, source, destination):
    assert rig.ask("check_flow", source=source, destination=destination, port=443).startswith("UNDECIDED")
