"""UniFi's ways of wrapping rows and errors. An error can come with any HTTP status, and with an empty list."""

import re
from typing import Any

from collector.base.errors import ForbiddenError, ReadError, UnsupportedError
from collector.base.mapping import Row, nested_row
from collector.transport.reply import Reply

# Only something of this form is ever quoted from an error: its free text could echo a credential.
_ERROR_CODE = re.compile(r"api\.[a-z]+\.[A-Za-z0-9.-]{1,60}")
_NOT_SERVED_CODES = ("api.err.NotFound", "api.err.InvalidObject", "api.firewall.zone-based-firewall-not-configured")


def error_code(reply: Reply) -> str | None:
    """Return UniFi's code for the error in a reply, such as "api.err.NotFound", or None if it has none.

    The classic API has it in {"meta": {"rc": "error", "msg": code}}, and the others in {"code": code}.
    """
    body = _body_of(reply)
    meta = body.get("meta")
    code = meta.get("msg") if isinstance(meta, dict) else body.get("code")
    if isinstance(code, str) and _ERROR_CODE.fullmatch(code):
        return code
    return None


def http_status(reply: Reply) -> int:
    """Return a reply's real HTTP status. UniFi OS can put that inside a 200.

    It then answers with {"error": {"code": 401, ...}}.
    """
    inner_status = nested_row(_body_of(reply), "error").get("code")
    if reply.status == 200 and type(inner_status) is int:
        return inner_status
    return reply.status


def is_signed_out(reply: Reply) -> bool:
    """Return whether a reply says that the session has ended, or that the API key is not accepted."""
    code = error_code(reply)
    return code == "api.err.LoginRequired" or (http_status(reply) == 401 and code is None)


def unwrap(reply: Reply) -> Any:
    """Return the JSON in a reply. If it reports an error, raise the ReadError that fits."""
    status = http_status(reply)
    code = error_code(reply)
    detail = f"HTTP {status}, {code}" if code else f"HTTP {status}"
    if code == "api.err.NoPermission" or status == 403:
        raise ForbiddenError(f"this account may not read it ({detail})")
    # NoSiteContext is about the site in the path, and does not show that the route is missing.
    if code in _NOT_SERVED_CODES or (status in (404, 405) and code != "api.err.NoSiteContext"):
        raise UnsupportedError(f"this controller does not serve it ({detail})")
    body = _body_of(reply)
    meta = body.get("meta")
    has_failed_meta = isinstance(meta, dict) and meta.get("rc") != "ok"
    if code or has_failed_meta or body.get("error") or body.get("errorCode"):
        raise ReadError(f"the controller answered with an error ({detail})")
    return reply.json()


def classic_rows(reply: Reply) -> list[Any]:
    """Return the rows in a reply of the classic API, which has the form {"meta": ..., "data": [...]}."""
    body = unwrap(reply)
    rows = body.get("data") if isinstance(body, dict) and "meta" in body else None
    if not isinstance(rows, list):
        raise ReadError("the answer is JSON, but not a UniFi list")
    return rows


def v2_rows(body: Any) -> list[Any]:
    """Return the rows in an answer of the V2 API. That is a bare list as a rule, but some versions wrap it."""
    rows = body.get("data") if isinstance(body, dict) else body
    if not isinstance(rows, list):
        raise ReadError("the answer is JSON, but not a UniFi list")
    return rows


def _body_of(reply: Reply) -> Row:
    """Return the JSON object in a reply. It is empty if the reply holds anything else."""
    return reply.payload if isinstance(reply.payload, dict) else {}
