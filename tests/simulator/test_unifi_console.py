"""The simulated console's logins, sessions, refusal of writes and overrides, on both platforms."""

import pytest

from simulator.server import Response

PREFIX = "/proxy/network"
SITE = "/api/s/default/"
both_platforms = pytest.mark.parametrize("standalone", [False, True], ids=["unifi-os", "standalone"])


def log_in(client, console, **changes):
    """Post the console's credentials, with any changes, to its login path."""
    path = "/api/login" if console.standalone else "/api/auth/login"
    return client.post(path, json={"username": console.username, "password": console.password} | changes)


def csrf_header(login):
    """Return the header with the CSRF token that a login gave."""
    return {"X-CSRF-Token": login.headers.get("X-CSRF-Token") or login.cookies["csrf_token"]}


def path(console, route="stat/sta"):
    """Return the full path of a classic route on the console's platform."""
    return ("" if console.standalone else PREFIX) + SITE + route


def api_key_header(console):
    return {"X-API-KEY": console.api_key}


def status_and_error(answer):
    """Return the status and the message of a classic error, which must have no rows."""
    assert answer.json()["data"] == []
    return answer.status_code, answer.json()["meta"]["msg"]


def test_the_front_page_tells_the_platforms_apart(client, console):
    assert client.get("/").status_code == 200
    console.standalone = True
    assert client.get("/").status_code == 302


def test_only_standalone_has_a_status_route(client, console):
    assert "html" in client.get("/status").headers["Content-Type"]
    console.standalone = True
    assert client.get("/status").json()["meta"]["server_version"] == console.version


def test_only_unifi_os_takes_an_api_key(client, console):
    assert client.get(path(console), headers=api_key_header(console)).ok
    assert client.get(path(console), headers={"X-API-KEY": "wrong"}).json()["error"]["code"] == 401
    console.standalone = True
    assert status_and_error(client.get(path(console), headers=api_key_header(console))) == (
        401,
        "api.err.LoginRequired",
    )


@both_platforms
def test_the_other_platforms_prefix_gives_html(client, console, standalone):
    console.standalone = standalone
    log_in(client, console)

    answer = client.get((PREFIX if standalone else "") + SITE + "stat/sta")

    assert "html" in answer.headers["Content-Type"]


@both_platforms
def test_the_other_platforms_login_path_opens_nothing(client, console, standalone):
    console.standalone = standalone
    credentials = {"username": console.username, "password": console.password}

    answer = client.post("/api/auth/login" if standalone else "/api/login", json=credentials)

    assert (answer.status_code, len(client.cookies), console.writes) == (401, 0, 0)


def test_each_platform_sets_its_own_cookies(client, console):
    login = log_in(client, console)
    assert login.cookies.keys() == ["TOKEN"]
    assert "Partitioned" in login.headers["Set-Cookie"]
    console.standalone = True
    assert set(log_in(client, console).cookies.keys()) == {"unifises", "csrf_token"}


@pytest.mark.parametrize(("standalone", "status"), [(False, 403), (True, 400)])
def test_a_wrong_password_is_counted_and_opens_nothing(client, console, standalone, status):
    console.standalone = standalone

    assert log_in(client, console, password="wrong").status_code == status
    assert client.get(path(console)).status_code == 401
    assert console.logins == 1


@pytest.mark.parametrize("body", ["", "[]", "{}", "username=viewer"])
def test_a_malformed_login_is_refused(client, body):
    assert client.post("/api/auth/login", data=body).status_code == 403


@both_platforms
def test_a_session_lasts_two_hours(client, console, clock, standalone):
    console.standalone = standalone
    log_in(client, console)

    clock.advance(minutes=119)
    assert client.get(path(console)).ok
    clock.advance(minutes=1)
    assert client.get(path(console)).status_code == 401


def test_sessions_can_be_expired_at_will(client, console):
    log_in(client, console)
    console.expire_sessions()

    assert client.get(path(console)).status_code == 401


@both_platforms
def test_logout_ends_the_session(client, console, standalone):
    console.standalone = standalone
    login = log_in(client, console)

    assert client.post("/api/logout" if standalone else "/api/auth/logout", headers=csrf_header(login)).ok
    assert client.get(path(console)).status_code == 401


@both_platforms
def test_a_post_under_a_cookie_needs_the_csrf_token(client, console, standalone):
    console.standalone = standalone
    console.overrides["stat/event"] = Response.json([])
    login = log_in(client, console)

    assert client.post(path(console, "stat/event")).status_code == 403
    assert client.post(path(console, "stat/event"), headers=csrf_header(login)).ok


def test_the_sixth_login_in_a_minute_is_refused_without_saying_for_how_long(client, console, clock):
    logins = [log_in(client, console) for _ in range(6)]

    assert [login.status_code for login in logins] == [200] * 5 + [429]
    assert logins[-1].json()["code"] == "AUTHENTICATION_FAILED_LIMIT_REACHED"
    assert "Retry-After" not in logins[-1].headers
    clock.advance(minutes=1)
    assert log_in(client, console).ok


def test_unknown_routes_and_sites_get_error_envelopes(client, console):
    client.headers.update(api_key_header(console))

    assert status_and_error(client.get(path(console, "rest/nothing"))) == (404, "api.err.NotFound")
    assert status_and_error(client.get(f"{PREFIX}/api/s/Default/stat/sta")) == (401, "api.err.NoSiteContext")


@pytest.mark.parametrize(
    ("method", "route"),
    [("POST", "rest/portforward"), ("PUT", "rest/user/1"), ("DELETE", "rest/user/1"), ("GET", "cmd/devmgr")],
)
def test_a_write_is_refused_and_counted(client, console, method, route):
    console.overrides[route] = Response.json([])

    answer = client.request(method, path(console, route), headers=api_key_header(console))

    assert status_and_error(answer) == (403, "api.err.NoPermission")
    assert (console.writes, console.requests) == (1, [(method, path(console, route))])


def test_a_read_post_is_no_write_even_where_it_is_not_served(client, console):
    answer = client.post(f"{PREFIX}/v2/api/site/default/traffic-flows", headers=api_key_header(console))

    assert (answer.status_code, console.writes) == (404, 0)


def test_an_override_answers_only_after_authentication(client, console):
    console.overrides["stat/sta"] = lambda request: Response.html(request.method, 503)

    assert client.get(path(console)).status_code == 401
    assert client.get(path(console), headers=api_key_header(console)).text == "GET"
    assert client.get(path(console, "stat/device"), headers=api_key_header(console)).ok


def test_the_login_can_be_overridden(client, console):
    console.overrides["auth/login"] = Response.json({}, 499)

    assert (log_in(client, console).status_code, console.logins) == (499, 1)
