"""Undeployed changes, health and hit counts."""

import pytest

from simulator.server import Response

EMPTY = Response.json({"links": {}, "paging": {"offset": 0, "limit": 0, "count": 0, "pages": 0}})


@pytest.fixture
def rig(rig):
    rig.poll()
    return rig


def keys(rig, kind):
    return rig.sql(f"SELECT key FROM {kind} ORDER BY key")


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("deployabledevices", "undeployed"),
        ("health/alerts", "health"),
        ("hitcounts", "hit_count"),
        ("ftddevicehapairs", "hit_count"),
    ],
)
def test_an_empty_answer_removes_nothing_until_the_next_poll_confirms_it(rig, path, kind):
    before = keys(rig, kind)
    rig.api.overrides[path] = EMPTY
    rig.poll(minutes=60)
    assert (keys(rig, kind), rig.troubles()[kind], rig.changes()) == (before, "partial", [])
    rig.poll()
    assert len(keys(rig, kind)) < len(before)
    assert rig.troubles() == {}


def test_undeployed_changes_are_read_without_the_firewalls_records(rig):
    rig.api.forbidden.add("devicerecords")
    rig.fmc_state.deploy("bob")
    rig.poll()
    assert rig.troubles()["undeployed"] == "partial"
    rig.poll()
    assert keys(rig, "undeployed") == []


@pytest.mark.parametrize("status", [400, 404])
def test_a_firewall_that_refuses_its_hit_counts_keeps_them_and_costs_no_other(rig, status):
    before, branch = keys(rig, "hit_count"), rig.fmc_state.named("devicerecords", "branch-fw")["id"]
    refusal = Response.json({}, status)
    rig.api.overrides["hitcounts"] = lambda request: refusal if branch in request.query["filter"] else None
    started_at = rig.poll(minutes=60)
    assert keys(rig, "hit_count") == before
    assert rig.one("SELECT status, error FROM feed WHERE status != 'ok'") == (
        "partial",
        f"branch-fw: HTTP {status}: this FMC or firewall does not offer it",
    )
    assert rig.one("SELECT DISTINCT device FROM hit_count_history WHERE valid_from = ?", started_at) == "hq-fw-1"

    rig.api.overrides["hitcounts"] = refusal
    rig.poll()
    assert (keys(rig, "hit_count"), rig.troubles()) == (before, {"hit_count": "unsupported"})


def test_a_pair_that_cannot_be_read_keeps_its_hit_counts(rig):
    before = keys(rig, "hit_count")
    rig.api.overrides["ftddevicehapairs"] = Response.json({}, 404)
    rig.poll(minutes=60)
    assert keys(rig, "hit_count") == before
    assert "the members of hq-fw: HTTP 404" in rig.one(
        "SELECT error FROM feed WHERE status = 'partial' AND kind = 'hit_count'"
    )


def test_a_time_that_cannot_be_read_is_not_taken_for_never(rig):
    rig.rewrite("hitcounts", lambda body, request: body["items"][0].update(lastHitTimeStamp="yesterday"))
    rig.poll(minutes=60)
    assert rig.troubles() == {"hit_count": "partial"}
    assert rig.one("SELECT DISTINCT rule FROM hit_count WHERE last_hit_at IS NULL") == "old-tunnel"
