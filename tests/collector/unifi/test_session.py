import pytest
import requests

from simulator.server import Response
from tests.rig import api_error, raising, rows


def statuses(rig):
    """Of the latest poll, leaving aside what needs an API key."""
    query = "SELECT status FROM poll WHERE status <> 'unsupported' AND started_at = (SELECT max(started_at) FROM poll)"
    return {status for (status,) in rig.sql(query)}


@pytest.mark.parametrize("standalone", [False, True])
def test_one_login_serves_many_polls_and_ends_with_a_logout(rig, standalone):
    rig.console.standalone = standalone
    rig.use_password()
    for _ in range(3):
        rig.poll()
    rig.poller.close()
    assert statuses(rig) == {"ok"}
    assert (rig.console.logins, rig.console.writes) == (1, 0)
    assert rig.console.requests[-1] == ("POST", "/api/logout" if standalone else "/api/auth/logout")


def test_the_logout_carries_the_newest_csrf_token(rig, http):
    rig.use_password()
    rig.poll()
    rotated = rows(rig.site.port_forwards)
    rotated.headers.append(("X-Updated-CSRF-Token", "newer"))
    rig.console.overrides["rest/portforward"] = rotated
    rig.poll()
    rig.poller.close()
    assert http.calls[-1].request.headers["X-CSRF-Token"] == "newer"


def test_an_api_key_needs_no_login(rig):
    rig.poll()
    assert statuses(rig) == {"ok"}
    assert rig.console.logins == 0


@pytest.mark.parametrize("standalone", [False, True])
def test_an_expired_session_is_renewed_without_a_failed_poll(rig, standalone):
    rig.console.standalone = standalone
    rig.use_password()
    rig.poll()
    rig.poll(minutes=180)
    assert rig.one("SELECT count(*) FROM poll WHERE status = 'failed'") == 0
    assert rig.console.logins == 2


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "username or password was refused"),
        (Response.json({"errors": ["Invalid username or password"]}, 401), "username or password was refused"),
        (Response.json({"data": {"mfaCookie": "FAKE-SECRET"}}, 499), "second factor"),
        (api_error(400, "Ubic2faTokenRequired"), "second factor"),
        (Response.json({"code": "AUTHENTICATION_FAILED_LIMIT_REACHED"}, 429), "too many logins"),
    ],
)
def test_a_refused_login_is_not_tried_again_for_a_long_time(rig, answer, message):
    rig.use_password(password="FAKE-SECRET-wrong")
    rig.console.overrides |= {"/login": answer} if answer else {}
    logins = []
    for _ in range(11):
        rig.poll()
        logins.append(rig.console.logins)
    assert logins == [1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3]
    assert message in rig.status_of("site")[1]
    assert "FAKE-SECRET" not in rig.everything()


def test_a_session_that_is_never_accepted_is_no_login_loop(rig):
    rig.use_password()
    rig.console.overrides["self/sites"] = Response(401, b"Unauthorized")
    for _ in range(3):
        rig.poll()
    assert rig.console.logins == 1


def test_one_endpoint_that_always_says_401_stays_under_the_login_limit(rig):
    rig.use_password(requests_per_minute=60_000)
    rig.console.overrides["rest/wlanconf"] = Response(401, b"Unauthorized")
    for _ in range(10):
        rig.poll(minutes=0.02)
    assert rig.console.logins == 4
    assert rig.status_of("wlan")[0] == "failed"
    assert rig.status_of("client")[0] == "ok"


def test_a_login_page_in_place_of_a_401_leads_to_a_new_login(rig):
    rig.use_password()
    rig.poll()
    rig.console.overrides[""] = Response.html("<html>Sign in</html>")
    rig.poll()
    rig.console.overrides.clear()
    rig.poll()
    assert (statuses(rig), rig.console.logins) == ({"ok"}, 2)


@pytest.mark.parametrize("starting", [Response(502), Response(500), Response.html("<html>Starting</html>")])
def test_a_console_that_is_starting_is_not_taken_for_a_refusal(rig, starting):
    rig.use_password()
    rig.console.overrides[""] = starting
    rig.poll()
    assert rig.result.is_down
    rig.console.overrides.clear()
    rig.poll()
    assert statuses(rig) == {"ok"}


def test_the_console_kind_can_be_named_for_a_proxy_that_hides_it(rig):
    rig.console.standalone = True
    rig.console.overrides["/"] = Response.html("<html>A proxy</html>")
    rig.use_password(console="standalone")
    rig.poll()
    assert statuses(rig) == {"ok"}


def test_a_key_on_a_standalone_controller_is_explained(rig):
    rig.console.standalone = True
    rig.poll()
    status, error = rig.status_of("site")
    assert status == "failed"
    assert "takes no API key" in error


def test_a_wrong_key_fails_every_kind_without_asking_for_each(rig):
    rig.poll()
    rig.console.api_key = "another"
    rig.console.requests.clear()
    rig.poll()
    assert statuses(rig) == {"failed"}
    assert "API key was refused" in rig.status_of("client")[1]
    assert len(rig.console.requests) == 2


def test_a_controller_that_is_down_is_not_asked_for_every_kind(rig):
    rig.poll()
    rig.console.overrides[""] = raising(requests.ConnectionError())
    rig.console.requests.clear()
    rig.poll()
    assert statuses(rig) == {"failed"}
    assert len(set(rig.console.requests)) == 2
    assert rig.changes() == []
