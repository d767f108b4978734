from datetime import timedelta

import pytest

from simulator.server import Response
from tests.rig import URL


def test_six_hours_have_no_429_no_failed_poll_and_no_change(rig):
    times = []
    for number in range(72):
        if number == 40:
            rig.poller.close()
            rig.restart()
        rig.poll(minutes=0 if number == 40 else 4.6)
        times += [at for at, _ in rig.api.requests]
    assert rig.sql("SELECT DISTINCT status FROM poll") == [("ok",)]
    assert (rig.api.refusals_429, rig.api.writes, rig.changes()) == (0, 0, [])
    assert min(later - earlier for earlier, later in zip(times, times[101:], strict=False)) > timedelta(minutes=1)
    assert rig.api.logins <= 5 < rig.api.refreshes
    assert "FAKE-SECRET" not in rig.everything()
    rig.poller.close()
    assert rig.api.logouts == 2


def test_configuration_is_read_after_a_save_and_hourly(rig):
    rig.poll()
    rig.poll()
    assert len(rig.api.requests) == 2 + 8 * 2
    rig.fmc_state.add_host("new", "10.1.1.1", "bob")
    rig.poll()
    assert (rig.asked("networkgroups"), rig.asked("subinterfaces"), rig.asked("hitcounts")) == (2, 0, 0)
    rig.poll()
    assert rig.asked("networkgroups") == 0
    rig.fmc_state.named("hosts", "new")["value"] = "10.1.1.2"
    rig.poll(minutes=55)
    assert [change[2] for change in rig.edits()] == ["added", "value"]
    assert rig.sql("FROM gap WHERE kind = 'address_object'") == []


def test_a_401_between_pages_repeats_that_page(rig):
    rig.api.max_per_page = 5
    rig.rewrite("networkaddresses", lambda body, request: request.query["offset"] == "4" and rig.api.evict())
    rig.poll()
    assert (rig.troubles(), rig.one("SELECT count(*) FROM address_object")) == ({}, 23)


def test_a_refused_refresh_leads_to_a_login(rig):
    rig.api.refuses_refresh = True
    rig.poll()
    rig.poll(minutes=25)
    assert (rig.api.logins, rig.troubles()) == (2, {})


def test_a_refused_password_is_not_retried(rig):
    rig.poll()
    rig.api.password = "rotated"
    tries = 0
    for _ in range(12):
        rig.poll(minutes=30)
        tries += rig.asked("generatetoken")
    assert tries == 1
    assert "password was refused" in rig.status_of("device")[1]
    assert rig.changes() == []


def test_a_shared_account_is_warned_of_and_the_poll_goes_on(rig, capsys):
    rig.api.overrides[""] = lambda request: rig.api.evict() if request.method == "GET" else None
    rig.poll()
    assert rig.troubles() == {}
    assert "seems to be shared" in capsys.readouterr().err


def test_a_session_that_never_works_ends_the_poll_after_three_logins(rig):
    rig.api.overrides["serverversion"] = Response.json({}, 401)
    rig.poll()
    assert (rig.api.logins, "seems to be shared" in rig.status_of("system")[1]) == (3, True)


def test_429_is_waited_out_even_if_the_token_expires_meanwhile(rig):
    def busy(request):
        if rig.asked("serverversion") == 3:
            rig.api.evict()
        return Response.json({}, 429) if rig.clock.now() < until else None

    until = rig.clock.now() + timedelta(minutes=5, seconds=50)
    rig.api.overrides["serverversion"] = busy
    rig.poll()
    assert rig.troubles() == {}
    assert rig.asked("serverversion") <= 6


@pytest.mark.parametrize("token", ["FAKE-SECRET-token", "wrong"])
def test_the_cloud_takes_a_token_and_no_login(rig, token):
    rig.api.cloud_token = "FAKE-SECRET-token"
    rig.configure(url=f"{URL}/firewall/v1/cdfmc/", token=token)
    rig.poll()
    assert set(rig.troubles().values()) == ({"failed"} if token == "wrong" else set())
    assert {request.method for _, request in rig.api.requests} == {"GET"}
