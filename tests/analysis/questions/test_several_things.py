"""A name that fits a few things is answered for all of them, and a server and its client row are one machine."""

import pytest

from analysis.firewall.engine.endpoints import resolve_endpoint
from analysis.query.network_state import NetworkState
from analysis.query.selection import select
from analysis.questions import QUESTIONS
from mcp_server.replies import USUAL_CHARACTERS
from store.errors import BadArgumentError
from store.kinds.clients import Client
from store.kinds.devices import Device
from store.kinds.networks import Network
from tests.store.batches import forward, write_all
from yesternet.commands.questions import ask_and_print

MAC = "ac:1f:6b:e2:1a:66"


def write_site(store, site="default", **listings):
    write_all(store, listings, controller="home", product="unifi", site=site)


def write_server(store, group=None, **fields):
    server = Device(key="server", **{"name": "Tower", "mac": MAC, "ip": "10.0.0.5", "online": True} | fields)
    write_all(store, {"device": [server]}, controller="tower", product="unraid", site="", group=group)


def client(name, **fields):
    return Client(key=MAC, name=name, **{"mac": MAC, "ip": "10.0.0.5", "online": True} | fields)


def end_called(store, name):
    context = store.context()
    return resolve_endpoint(NetworkState(context, None), select(context), "source", name)


def test_pages_run_through_every_thing_and_each_row_says_whose_it_is(store):
    for step in range(5):
        network = Network(key="n", name="Plex", vlan=min(step, 2) + 1)
        write_site(store, port_forward=[forward("plex", port=str(80 + step))], network=[network])
    whole = store.answer("history", ref="Plex")
    assert whole.headline == "'Plex' means 2 things: network Plex, with 2 rows; port_forward Plex, with 4 rows."
    labels = [(row["thing"], row["kind"]) for row in whole.rows]
    assert labels == [("network Plex", "network")] * 2 + [("port_forward Plex", "port_forward")] * 4
    for limit in (1, 3, 4):
        pages = [store.answer("history", ref="Plex", limit=limit, offset=offset) for offset in range(0, 9, limit)]
        assert [*page.rows for page in pages] == whole.rows
        assert {page.total for page in pages} == {6}

    one_field = store.answer("history", ref="Plex", field="vlan")
    assert one_field.total == 2
    assert "port_forward Plex: No field 'vlan'" in " ".join(one_field.notes)
    with pytest.raises(BadArgumentError, match="No field 'colour'"):
        store.answer("history", ref="Plex", field="colour")


def test_things_of_one_kind_and_name_get_different_labels(store, capsys):
    write_site(store, "a", port_forward=[forward("1", name="Web"), forward("2", name="Web")])
    write_site(store, "b", port_forward=[forward("3", name="Web")])
    ask_and_print(store.folder, QUESTIONS["show"], {"ref": "Web"}, "csv")
    header, *lines = capsys.readouterr().out.splitlines()
    assert header.startswith("thing,")
    labels = [
        '"port_forward Web (home / a, key 1)"',
        '"port_forward Web (home / a, key 2)"',
        "port_forward Web (home / b)",
    ]
    assert [line.partition(",home,")[0] for line in lines] == labels


@pytest.mark.parametrize("question", ["show", "history", "references"])
def test_more_than_four_things_are_only_listed(store, question):
    forwards = [forward(str(number), name="Web") for number in range(5)]
    write_site(store, port_forward=forwards[:4])
    assert "means 4 things" in store.answer(question, ref="Web").headline
    write_site(store, port_forward=forwards)
    answer = store.answer(question, ref="Web")
    assert "ambiguous: 5 candidates" in answer.headline
    assert [row["key"] for row in answer.rows] == list("01234")
    with pytest.raises(SystemExit, match="1"):
        ask_and_print(store.folder, QUESTIONS[question], {"ref": "Web"})


def test_a_long_record_does_not_crowd_out_the_next(store):
    attributes = {f"setting_{number}": "some words " * 5 for number in range(300)}
    write_site(store, port_forward=[forward("1", name="Web", attributes=attributes), forward("2", "81", name="Web")])
    reply = store.ask("show", ref="Web")
    assert len(reply) <= USUAL_CHARACTERS
    assert "key 2)\toutside_ports\t81" in reply
    assert "more fields. Ask for one of them" in reply


@pytest.mark.parametrize("ref", ["Tower", "NAS", "10.0.0.5", MAC])
def test_a_server_and_its_client_row_are_one_machine(store, ref):
    write_server(store, firmware="7.1")
    write_site(
        store, client=[client("NAS", blocked=False)], port_forward=[forward("web", inside_ip="10.0.0.5", enabled=True)]
    )
    write_server(store, firmware="7.2")
    write_site(store, client=[client("NAS", blocked=True)])

    assert [row["thing"] for row in store.answer("show", ref=ref).rows] == ["device Tower", "client NAS"]
    history = store.answer("history", ref=ref)
    assert [(row["kind"], row["field"]) for row in history.rows] == [("client", "blocked"), ("device", "firmware")]
    assert "are one machine" in history.notes[0]
    assert store.answer("references", ref="NAS").headline.startswith("device Tower takes down 1 port_forward")
    [alone] = store.answer("show", ref=ref, kind="device" if ref == "Tower" else "client").rows
    assert "thing" not in alone


@pytest.mark.parametrize("difference", [{"group": "elsewhere"}, {"mac": "ac:1f:6b:00:00:01"}])
def test_a_name_alone_does_not_make_one_machine(store, difference):
    write_server(store, **difference)
    write_site(store, client=[client("Tower")])
    assert "means 2 things" in store.answer("history", ref="Tower").headline


def test_an_end_of_a_flow_is_where_the_machine_is_now_and_is_never_guessed(store):
    write_server(store)
    write_site(store, client=[client("Tower", ip="10.0.0.9", online=False)], port_forward=[forward("tower")])
    assert end_called(store, "Tower").label == "Tower (10.0.0.5)"

    write_site(store, client=[client("Tower", ip="10.0.0.9")])
    with pytest.raises(BadArgumentError, match="could mean"):
        end_called(store, "Tower")

    write_server(store, ip=None, name="Vault")
    assert end_called(store, "Vault").label == "Tower (10.0.0.9)"
