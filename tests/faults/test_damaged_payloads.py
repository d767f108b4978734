"""Seeded damage to every answer of every vendor."""

import contextlib
import json
from random import Random

import pytest

from simulator.fmc.api import Api as FmcApi
from simulator.fmc.week import Week as FmcWeek
from simulator.server import Response
from simulator.unifi.console import Console
from simulator.unifi.week import Week as UnifiWeek
from simulator.unraid.api import Api as UnraidApi
from simulator.unraid.week import Week as UnraidWeek
from store.errors import QuestionError
from tests.rig import IS_LONG, CollectorRig, places, route

ODD_TEXTS = ("", "odd", "\ud800", "\x00", "\u202e\u0301\U0001f4a9", "²", "\uff11\uff12", "'\"\\\n")
JUNK = (None, [], {}, [None], ["odd"], {"odd": []}, -1, -0.5, 10**30, 1e308, True, json.loads("[" * 200 + "]" * 200))
# With another identifier a row is rightly another thing, and with an empty list it rightly has none.
IDENTIFYING = {
    *("_id", "id", "uuid", "key", "name", "names", "mac", "macAddress", "subsystem", "zone_id", "origin_id", "idx"),
    *("predefined", "group_type", "source", "destination", "type", "accessPolicy", "domain", "metadata", "target"),
}
QUESTIONS = [
    ("what_changed", {"since": "30d", "include": "all", "net": True}),
    *((name, {}) for name in ("overview", "audit", "exposure", "events", "status")),
    *(("references", {"ref": ref}) for ref in ("Core Switch", "Tower", "10.10.10.5")),
    ("check_flow", {"source": "192.168.20.10", "destination": "192.168.1.0/24"}),
    ("check_flow", {"source": "internet", "destination": "10.10.0.0/16", "firewall": "hq-fw"}),
    ("metrics", {"ref": "Tower"}),
]


def stand_in(product, clock):
    if product == "unifi":
        return (app := Console([UnifiWeek(clock.now()).site], clock.now)), {"api_key": app.api_key}
    if product == "unraid":
        return (app := UnraidApi(UnraidWeek(clock.now()).machine, clock.now)), {"api_key": app.api_key}
    return (app := FmcApi(FmcWeek(clock.now()).fmc_state, clock.now)), {
        "api_key": None,
        "username": app.username,
        "password": app.password,
    }


def damaged(body, rng):
    payload = json.loads(body)
    spots = [
        (holder, key)
        for holder, key in places(payload)
        if key not in IDENTIFYING and not str(holder[key]).endswith(".plg")
    ]
    twice = None
    for holder, key in rng.sample(spots, min(len(spots), 2)):
        sort = rng.choice(("missing", "junk", "text", "twice"))
        if sort == "missing" and isinstance(holder, dict):
            holder.pop(key, None)
        elif sort == "twice" and isinstance(holder, dict):
            twice = key
        elif (value := rng.choice(ODD_TEXTS if sort == "text" else JUNK)) != []:
            holder[key] = json.loads(json.dumps(value))
    text = json.dumps(payload)
    # Of a key that is there twice, parsers keep the last.
    return text.replace(f'"{twice}":', f'"{twice}": "FAKE-SECRET-first", "{twice}":').encode()


@pytest.mark.parametrize("seed", range(25 if IS_LONG else 2))
@pytest.mark.parametrize("product", ["unifi", "unraid", "fmc"])
def test_damage_causes_no_crash_no_false_removal_and_no_stored_secret(new_folder, clock, http, capsys, product, seed):
    (app, account), rng, is_damaging = stand_in(product, clock), Random(seed), False

    def answer(request):
        response = app(request)
        if not (is_damaging and response.body.startswith((b"{", b"[")) and rng.random() < 0.6):
            return response
        return Response(response.status, damaged(response.body, rng), response.headers)

    route(http, answer)
    with contextlib.closing(CollectorRig(new_folder(), clock, product, **account)) as rig:
        rig.poll()
        is_damaging = True
        for _ in range(2):
            for _ in range(4):
                clock.advance(minutes=61)
                rig.poller.poll()
            rig.writer.publish()
            for question, arguments in QUESTIONS:
                with contextlib.suppress(QuestionError):
                    rig.ask(question, **arguments)
        logs = capsys.readouterr().err
        crashes = [json.loads(line) for line in logs.splitlines() if "crashed" in line or "not stored" in line]
        assert not crashes, {f"{crash.get('exception')} at {crash.get('frames', [])[-2:]}" for crash in crashes}
        assert rig.changes("op = 'removed' OR new_value = 'missing'") == []
        assert "FAKE-SECRET" not in rig.everything() + logs
        assert rig.one("SELECT count(*) FROM poll WHERE status <> 'ok'") > 0
        for (view,) in rig.sql("SHOW TABLES") if not seed or IS_LONG else ():
            rig.sql(f'FROM "{view}"')
