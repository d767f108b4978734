"""UniFi's ways of wrapping rows and errors. An error can come with any status, and with an empty list."""

import re
from typing import Any

from collector.base.errors import ForbiddenError, ReadError, UnsupportedError
from collector.transport.reply import Reply

# Only something of this form is ever quoted from an error: its free text could echo a credential.
_CODE = re.compile(r"api\.[a-z]+\.[A-Za-z0-9.-]{1,60}")
_NOT_SERVED = ("api.err.NotFound", "api.err.InvalidObject", "api.firewall.zone-based-firewall-not-configured")


def error_code(reply: Reply) -> str | None:
    body = reply.payload if isinstance(reply.payload, dict) else {}
    meta = body.get("meta")
    code = meta.get("msg") if isinstance(meta, dict) else body.get("code")
    return code if isinstance(code, str) and _CODE.fullmatch(code) else None


def status_of(reply: Reply) -> int:
    """UniFi OS can put the real status inside a 200."""
    error = reply.payload.get("error") if isinstance(reply.payload, dict) else None
    inner = error.get("code") if isinstance(error, dict) else None
    return inner if reply.status == 200 and type(inner) is int else reply.status


def is_signed_out(reply: Reply) -> bool:
    code = error_code(reply)
    return code == "api.err.LoginRequired" or (status_of(reply) == 401 and code is None)


def unwrap(reply: Reply) -> Any:
    """The body of an answer that reports no error."""
    status, code = status_of(reply), error_code(reply)
    detail = f"HTTP {status}" + (f", {code}" if code else "")
    if code == "api.err.NoPermission" or status == 403:
        raise ForbiddenError(f"this account may not read it ({detail})")
    if code in _NOT_SERVED or (status in (404, 405) and code != "api.err.NoSiteContext"):
        raise UnsupportedError(f"this controller does not serve it ({detail})")
    body = reply.payload if isinstance(reply.payload, dict) else {}
    meta = body.get("meta")
    if code or body.get("error") or body.get("errorCode") or (isinstance(meta, dict) and meta.get("rc") != "ok"):
        raise ReadError(f"the controller answered with an error ({detail})")
    return reply.json()


def classic_rows(reply: Reply) -> list[Any]:
    body = unwrap(reply)
    rows = body.get("data") if isinstance(body, dict) and "meta" in body else None
    if not isinstance(rows, list):
        raise ReadError("the answer is JSON, but not a UniFi list")
    return rows


def v2_rows(body: Any) -> list[Any]:
    """A bare list, as a rule; some versions wrap it."""
    rows = body.get("data") if isinstance(body, dict) else body
    if not isinstance(rows, list):
        raise ReadError("the answer is JSON, but not a UniFi list")
    return rows
