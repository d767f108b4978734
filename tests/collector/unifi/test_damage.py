"""Seeded damage to one row of every list at once."""

import json
from random import Random

import pytest

from simulator.server import Response

JUNK = (None, "", "odd", [], ["odd"], {"odd": "odd"}, -1, 10**30, 1e308, True, [None], "\ud800")


def places(holder):
    for name in list(holder) if isinstance(holder, dict) else range(len(holder)):
        yield holder, name
        if isinstance(holder[name], dict | list):
            yield from places(holder[name])


def damage(found, rng):
    """Any value but one that says which thing a row is: another identifier is rightly another thing."""
    index = rng.randrange(len(found))
    identifying = {"_id", "id", "key", "name", "mac", "macAddress", "subsystem", "zone_id", "origin_id", "predefined"}
    spots = [
        spot for spot in places(found[index]) if spot[1] not in identifying | {"group_type", "source", "destination"}
    ]
    if not spots or rng.random() < 0.1:
        found[index] = rng.choice(JUNK)
    for holder, name in rng.sample(spots, min(len(spots), 3)):
        holder[name] = rng.choice(JUNK)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_rows_crash_nothing_and_remove_nothing(rig, seed, capsys):
    rng = Random(seed)
    rig.poll()

    def damaging(request):
        rig.console.overrides.clear()
        answer = rig.console(request)
        rig.console.overrides[""] = damaging
        payload = json.loads(answer.body)
        found = payload.get("data") if isinstance(payload, dict) else payload
        if found and "/sites" not in request.path[-6:]:
            damage(found, rng)
        return Response.json(payload, answer.status)

    rig.console.overrides[""] = damaging
    for _ in range(12):
        rig.clock.advance(minutes=61)
        rig.poller.poll()
    rig.writer.publish()
    logs = capsys.readouterr().err
    assert [line for line in logs.splitlines() if "crashed" in line or "not stored" in line] == []
    assert rig.changes("op = 'removed'") == []
    for (view,) in rig.sql("SHOW TABLES"):
        rig.sql(f'FROM "{view}"')
    assert "changes" in rig.ask("what_changed", include="all")
