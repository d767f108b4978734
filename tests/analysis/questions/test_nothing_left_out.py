"""An answer never loses a rule's condition, and says what a limit made it leave out."""

from analysis.answers.answer import Answer
from analysis.questions import QUESTIONS
from analysis.questions.argument_completion import suggestions
from mcp_server.replies import USUAL_CHARACTERS, render
from simulator.unifi.generated import generated_site
from store.kinds.clients import Client
from store.kinds.firewall import AddressObject, FirewallRule, Zone
from store.kinds.networks import Network
from tests.rig import START
from tests.store.batches import forward, write, write_all
from yesternet.output import print_answer


def rule(name, **fields):
    usual = {"action": "allow", "enabled": True, "generated": False, "other_conditions": [], "ip_version": "both"}
    return FirewallRule(key=name, name=name, **usual | fields)


def test_every_condition_of_a_rule_is_shown_however_long_the_others_are(store, capsys):
    sources = [f"10.{number}.100.100" for number in range(200)]
    regions = {"source": {"matching_target": "REGION", "regions": [f"R{number}" for number in range(100)]}}
    attributes = regions | {"schedule": {"mode": "EVERY_DAY"}}
    rules = [
        rule(f"block-{number}", sources=sources, destination_zones=["z"], source_ports=["99"], attributes=attributes)
        for number in range(9)
    ]
    write_all(store, {"zone": [Zone(key="z", name="dmz")], "firewall_rule": rules}, product="unifi")
    print_answer(store.answer("inventory", kind="firewall_rule"), store.clock.now(), "csv")
    replies = [
        store.ask("inventory", kind="firewall_rule"),
        store.ask("find", text="block"),
        store.ask("show", ref="block-1"),
        capsys.readouterr().out,
    ]
    for reply, source_port in zip(replies, ("\t99\t", "source_ports=99", "source_ports\t99", '"99"'), strict=True):
        assert [condition for condition in ("dmz", source_port, "R99", "EVERY_DAY") if condition not in reply] == []
    assert "A value that ends in … is cut" in replies[0]
    assert "and 190 more" in replies[1]
    picked = store.ask("inventory", kind="firewall_rule", fields="action,enabled,sources,more_conditions")
    assert "These rules also have: " in picked
    assert "destination_zones" in picked


def test_exposure_shows_what_narrows_a_way_in_and_looks_inside_zones(store):
    zones = [
        Zone(key="out", name="External", attributes={"zone_key": "external"}),
        Zone(key="in", name="Servers", networks=["lan"]),
        Zone(key="self", name="Gateway"),
    ]
    from_norway = {"source": {"matching_target": "REGION", "regions": ["NO"]}}
    rules = [
        rule("ssh", source_zones=["out"], destination_zones=["in"], source_ports=["99"], attributes=from_norway),
        rule("ping", source_zones=["out"], destination_zones=["self"], protocol="icmp"),
    ]
    network = Network(key="lan", name="LAN", subnet="10.0.0.0/24")
    write_all(store, {"zone": zones, "network": [network], "firewall_rule": rules}, product="unifi")
    answer = store.answer("exposure", text="10.0.0.5")
    [row] = answer.rows
    assert all(part in row["conditions"] for part in ("source_ports: 99", '["NO"]', "destination_zones: Servers"))
    assert "May have '10.0.0.5' too, in a part that cannot be compared: ping." in " ".join(answer.notes)
    assert [row["name"] for row in store.answer("exposure", text="22").rows] == ["ssh"]


def test_every_at_macro_says_when_collection_began(store):
    listings = {
        "port_forward": [forward("web")],
        "address_object": [AddressObject(key="a")],
        "network": [Network(key="n")],
        "client": [Client(key="c")],
    }
    write_all(store, listings, controller="first")
    write_all(store, listings, controller="second")
    snapshot = store.reader.snapshot()
    joins = {macro.removesuffix("_at") for macro in snapshot.macros} - set(snapshot.kinds)
    assert {"exposure", "group_member"} <= joins
    for view in (*joins, "client"):
        note = store.answer("sql", query=f"FROM {view}_at('2001-01-01')").notes[0]
        assert note.startswith(f"{view} was not collected before 2026-03-02 12:05:00 (on second 2026-03-02 12:10:00")


def test_notes_that_do_not_fit_are_counted_and_the_age_is_kept():
    answer = Answer("Headline.", notes=[*(f"{number} {'x' * 500}" for number in range(20)), "Data is 5 min old."])
    reply = render(answer, START, USUAL_CHARACTERS)
    assert reply.splitlines()[-2].startswith(f"# {20 - reply.count('x' * 500)} more notes did not fit.")
    assert reply.endswith("# Data is 5 min old.")


def test_counts_and_completions_are_of_everything(store):
    write(store, [forward(f"old{number}") for number in range(120)])
    assert len(suggestions(store.context(), "ref", "old")) == 120
    for _ in range(2):
        write(store, [forward("new")])
    assert "and 115 more" in store.ask("find", text="old")


def test_exposure_says_how_many_rows_lack_a_verdict_and_a_script_gets_them_all(rig):
    now = rig.clock.now()
    rig.console.sites[:] = [
        generated_site(f"s{number}", devices=2, clients=2, seed=number, now=now) for number in range(6)
    ]
    rig.poll()
    answer = rig.answer("exposure")
    unjudged = sum(row["kind"] == "port_forward" and not row["firewall"] for row in answer.rows)
    assert answer.notes[0].startswith(f"{unjudged} row")
    whole = QUESTIONS["exposure"].ask(rig.context(), {})
    assert all(row["firewall"] for row in whole.rows if row["kind"] == "port_forward")
