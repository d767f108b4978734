"""Serves a small healthy server's answers, with changes laid over them. The simulator answers the other roots."""

import copy
import json
import re
from datetime import timedelta
from pathlib import Path

from simulator.server import Response
from tests.rig import START

CASES = Path(__file__).parent / "cases"

_QUERIES = {
    "array": "{ array",
    "vars": "{ vars",
    "shares": "{ shares",
    "docker": "{ docker { containers",
    "upsDevices": "{ upsDevices",
    "parityHistory": "{ parityHistory",
}
# The API gives null for what a slot lacks.
_NULLS = dict.fromkeys(("fsType", "fsSize", "fsUsed", "fsFree", "warning", "critical"))


def load(name):
    text = (CASES / f"{name}.json").read_text()
    return json.loads(re.sub(r"DAYS_AGO_(\d+)", lambda days: days_ago(int(days[1])), text))


def days_ago(days):
    return (START - timedelta(days=days)).isoformat()


def laid_over(base, step):
    """Objects merge; anything else replaces."""
    if not (isinstance(base, dict) and isinstance(step, dict)):
        return copy.deepcopy(step)
    return base | {name: laid_over(base.get(name), value) for name, value in step.items()}


def slot(called, **changes):
    """A slot of the healthy server, with changes."""
    array = load("healthy")["array"]
    return next(row for row in array["parities"] + array["disks"] + array["caches"] if row["name"] == called) | changes


def containers(**changes_by_name):
    """A step in which the healthy server's containers have changes, or are gone where the change is None."""
    rows = [(row, changes_by_name.get(row["names"][0][1:], {})) for row in load("healthy")["docker"]["containers"]]
    return {"docker": {"containers": [row | changes for row, changes in rows if changes is not None]}}


def ups(**changes):
    """A step in which the healthy server's UPS has changes."""
    return {"upsDevices": [laid_over(load("healthy")["upsDevices"][0], changes)]}


def play(rig, *steps, polls=2):
    """Lay each step over the healthy server, and poll it."""
    rig.machine.notifications.clear()
    for step in steps:
        roots = laid_over(load("healthy"), step)
        for name in ("parities", "disks", "caches", "bootDevices"):
            roots["array"][name] = [_NULLS | row for row in roots["array"][name]]
        for root, text in _QUERIES.items():
            rig.api.overrides[text] = Response.json({"data": {root: roots[root]}})
        for _ in range(polls):
            rig.poll_unpublished()
    rig.writer.publish()


def findings(rig):
    """What overview says needs attention."""
    return [(row["severity"], row["name"], row["evidence"]) for row in rig.answer("overview").rows]


def alarms(rig):
    """The severity and name of each finding."""
    return [(severity, name) for severity, name, _ in findings(rig)]
