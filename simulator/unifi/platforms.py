"""The two platforms that run UniFi Network, UniFi OS and stand-alone, and how their logins and errors differ."""

from collections.abc import Callable
from dataclasses import dataclass

from simulator.server import Response
from simulator.unifi.envelopes import error, ok
from simulator.unifi.fake_ids import external_id
from simulator.unifi.sessions import Session


@dataclass(frozen=True)
class Platform:
    """One platform's paths, its session cookie's name, and its response in each situation."""

    # What comes before the path of every route of the Network application.
    prefix: str
    login_path: str
    logout_path: str
    cookie: str
    front_page: Response
    wrong_path: Response
    wrong_password: Response
    no_session: Response
    no_csrf_token: Response
    logged_out: Response
    # Called with the user name and the new session.
    logged_in: Callable[[str, Session], Response]


def _os_error(status: int, message: str) -> Response:
    """Return an error from UniFi OS itself, not from the Network application behind it."""
    return Response.json({"error": {"code": status, "message": message}}, status)


def _os_logged_in(username: str, session: Session) -> Response:
    """Return the response of UniFi OS to a successful login."""
    account = {"unique_id": external_id("admin", username), "username": username, "status": "ACTIVE"}
    response = Response.json(account)
    response.headers += [
        # No Expires: a client would judge it by the real clock, and ours may be simulated.
        ("Set-Cookie", f"TOKEN={session.token}; Path=/; SameSite=None; Secure; HttpOnly; Partitioned"),
        ("X-CSRF-Token", session.csrf_token),
    ]
    return response


def _standalone_logged_in(username: str, session: Session) -> Response:
    """Return the response of the stand-alone application to a successful login."""
    response = ok([])
    response.headers += [
        ("Set-Cookie", f"unifises={session.token}; Path=/; Secure; HttpOnly"),
        ("Set-Cookie", f"csrf_token={session.csrf_token}; Path=/; Secure"),
    ]
    return response


_OS_PAGE = Response.html("<!doctype html><html><head><title>UniFi OS</title></head><body></body></html>")

BAD_API_KEY = _os_error(401, "Unauthorized")
TOO_MANY_LOGINS = Response.json({"code": "AUTHENTICATION_FAILED_LIMIT_REACHED", "message": "Too many logins"}, 429)

UNIFI_OS = Platform(
    prefix="/proxy/network",
    login_path="/api/auth/login",
    logout_path="/api/auth/logout",
    cookie="TOKEN",
    front_page=_OS_PAGE,
    wrong_path=_OS_PAGE,
    wrong_password=Response.json(
        {"code": "AUTHENTICATION_FAILED_INVALID_CREDENTIALS", "message": "Wrong username or password"}, 403
    ),
    no_session=Response(401, b"Unauthorized", [("Content-Type", "text/plain; charset=utf-8")]),
    no_csrf_token=_os_error(403, "Invalid CSRF Token"),
    logged_out=Response.json({"success": True}),
    logged_in=_os_logged_in,
)

STANDALONE = Platform(
    prefix="",
    login_path="/api/login",
    logout_path="/api/logout",
    cookie="unifises",
    front_page=Response(302, headers=[("Location", "/manage")]),
    wrong_path=Response.html("<!doctype html><html><body>Not Found</body></html>", 404),
    wrong_password=error(400, "Invalid"),
    no_session=error(401, "LoginRequired"),
    no_csrf_token=error(403, "NoPermission"),
    logged_out=ok([]),
    logged_in=_standalone_logged_in,
)
