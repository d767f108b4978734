"""Whatever is typed into whichever argument, a question answers or refuses in words, and soon."""

import time
from dataclasses import replace
from random import Random

import pytest

from analysis.answers.rendering import to_json_types
from analysis.questions import QUESTIONS
from analysis.questions.argument_completion import suggestions
from analysis.questions.configuration import configuration
from mcp_server.replies import USUAL_CHARACTERS, render
from store.errors import BadArgumentError, QuestionError
from store.kinds.firewall import AddressObject, FirewallRule, PortObject
from tests.rig import IS_LONG
from tests.store.batches import write_all

ODD = [
    *("", " ", ",", ",,", "|", "-", "+", ":", "/", ".", "*", "%", "_", "?", "$1", "'", '"', "\\", "(", "[", "{}", "!"),
    *("\0", "a\0b", "\n", "\ud800", "İ", "ß", "ﬃ", "\u0307", "\u202e", "²", "٣", "😀", "null", "any", "true", "nan"),
    *("0", "-1", "00", "40", "65535", "65536", "1e99", "1.2.3", "9" * 40, "9" * 400, "4TB", "1-", "9-1", "0-65535"),
    *("tcp/", "tcp/0", "udp/53", "53/udp", "icmp/999/999", "tcp", "vlan 99999", "192.168.1.", "192.168.1.10"),
    *("0.0.0.0/0", "::", "::/0", "fe80::1%eth0", "[::1]:80", "1.2.3.4:99999", "1.2.3.4/33", "10.0.0.5/255.0.0.255"),
    *("10.0.0.9-10.0.0.1", "::1-1.2.3.4", "ac1f.6be2.1a66", "ac-1f", "attributes", "attributes.", "attributes.a.0"),
    *("2026", "1971", "8999", "9999-12", "2026-02-30", "0001-01-01T00:00+23:59", "8999-12-31T23:59", "30 february"),
    *("0s", "0.0001s", "99999d", "999999999y", "999 years ago", "25:61", "13pm", "3pm xyzt", "q4", "last month", "now"),
    *("today", "last upgrade", "last reboot", "a" + " " * 1000 + "b", "a," * 900, "1." * 900, ":" * 1900, "x" * 5000),
]
USUAL = {
    "ref": ["Tower", "Core Switch", "Core Switch port 3", "IoT", "Plex", "192.168.1.10", "web"],
    "text": ["plex", "192.168.1.10", "443"],
    "kind": ["client", "firewall_rule", "port_forward", "network", "device", "address_object"],
    "source": ["internet", "IoT", "192.168.20.5"],
    "destination": ["Tower", "192.168.1.10"],
    "metric": ["bytes", "cpu_percent"],
    "query": ["SELECT 1"],
    "port": [443],
    "protocol": ["tcp", "icmp"],
    "field": ["online", "attributes"],
    "controller": ["home"],
    "site": ["default"],
    **{name: ["1m", "today", "now"] for name in ("at", "since", "until")},
}
OPERATORS = ["=", "!=", "~", "!~", ">", "<=", "==", " is ", "<>"]
ASKED = [*QUESTIONS.values(), configuration]
MAX_CPU_SECONDS = 1.5


def odd_text(random):
    parts = random.choices(ODD, k=random.choice([1, 1, 1, 2]))
    return random.choice(["", " ", ",", "|", "."]).join(parts)


def odd_value(random, argument, columns):
    if argument.type is bool:
        return True
    if argument.type is int:
        return random.choice([-1, 1, 2, 255, 65535, 10**9, 10**30])
    if argument.name == "where" and random.random() < 0.9:
        return random.choice(columns) + random.choice(OPERATORS) + odd_text(random)
    if argument.name in ("fields", "sort", "group_by") and random.random() < 0.8:
        return ",".join(random.choices(columns, k=random.choice([1, 2, 60])))
    return odd_text(random)


def odd_call(random, question, target, kinds):
    """One argument is odd, and the others are mostly sound, so that it is reached."""
    given = {}
    for argument in question.arguments:
        if argument.name in USUAL and (argument.is_required or random.random() < 0.15):
            given[argument.name] = random.choice(USUAL[argument.name])
    if question.name == "inventory" and random.random() < 0.3:
        given["kind"] = random.choice(list(kinds))
    columns = [*kinds[given.get("kind", "client")].columns, "site", "key", "attributes", "attributes.port", "policy"]
    for argument in question.arguments:
        if argument is target or random.random() < 0.03:
            given[argument.name] = odd_value(random, argument, columns)
    return given


def faults(context, seed, rounds):
    """Return the calls that crashed or were slow, each with what went wrong."""
    random, found = Random(seed), []
    for question in ASKED:
        for argument in question.arguments:
            for _ in range(rounds * (10 if argument.name == "where" else 1)):
                given = odd_call(random, question, argument, context.snapshot.kinds)
                started = time.process_time()
                try:
                    answer = question.ask(replace(context, default_rows=100), given)
                    if question.name in QUESTIONS:
                        render(answer, context.now, USUAL_CHARACTERS).encode()
                    to_json_types(answer.rows)
                except QuestionError:
                    pass
                except Exception as error:
                    found.append((question.name, given, repr(error)))
                if time.process_time() - started > MAX_CPU_SECONDS:
                    found.append((question.name, given, "slow"))
    return found


@pytest.fixture
def filled(rig):
    rig.poll()
    rig.row("port_forwards", "Plex")["dst_port"] = "32401"
    rig.poll()
    firewall = {
        "address_object": [AddressObject(key="web", name="web", type="host", members=["2001:db8::5"])],
        "port_object": [PortObject(key="https", name="HTTPS", protocol="tcp", ports=["443"])],
        "firewall_rule": [FirewallRule(key="r", name="r", destinations=["web"], destination_ports=["https"])],
    }
    write_all(rig, firewall)
    return rig


def test_no_argument_ends_in_a_traceback_or_takes_long(filled):
    # The first spoken time loads a library.
    filled.answer("events", since="friday")
    assert faults(filled.context(), seed=1, rounds=200 if IS_LONG else 6) == []
    for text in ODD:
        assert isinstance(suggestions(filled.context(), "ref", text), list)


@pytest.mark.parametrize(
    ("question", "arguments", "message"),
    [
        ("inventory", {"where": "first_seen~2026"}, "Compare a time with > or <"),
        ("inventory", {"where": "attributes>1"}, "attributes has no order"),
        ("inventory", {"where": "name" + " " * 1000 + "x"}, "Cannot read the condition"),
        ("inventory", {"where": "name=a, " * 21}, "at most 20 conditions"),
        ("inventory", {"where": "name=" + "a|" * 200}, "200 values"),
        ("inventory", {"where": "name=" + "a" * 2000}, "where is longer than 2000 characters"),
        ("events", {"text": " ".join("abcdefghijklm")}, "at most 12 words"),
        ("what_changed", {"ref": ",".join(map(str, range(51)))}, "at most 50 things"),
    ],
)
def test_what_cannot_be_answered_is_refused_at_once_with_the_reason(store, question, arguments, message):
    write_all(store, {"client": []})
    started = time.process_time()
    with pytest.raises(BadArgumentError, match=message):
        store.answer(question, **arguments, **({"kind": "client"} if question == "inventory" else {}))
    assert time.process_time() - started < 0.5
