"""A controller's answer, read in full."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from collector.base.errors import ReadError
from collector.transport.scrubbed_json import ScrubbingDecoder

_MAX_ORIGIN_LENGTH = 200


@dataclass
class Reply:
    """An HTTP response. Its repr shows only the status, because the rest can hold secrets."""

    status: int
    headers: Mapping[str, str] = field(repr=False)
    cookies: dict[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    decoder: ScrubbingDecoder = field(repr=False, default_factory=ScrubbingDecoder)

    @cached_property
    def payload(self) -> Any:
        """The body as JSON, with its secrets hidden; None if it is anything else."""
        try:
            document = self.body.decode("utf-8-sig", errors="replace")
            if b"\\ud" in self.body or b"\\uD" in self.body:
                # A name that was cut short can end in half of a surrogate pair, which JSON carries and UTF-8 cannot.
                # Writing the JSON again without escapes, and encoding that, turns each such half into "?".
                without_escapes = json.dumps(json.loads(document), ensure_ascii=False)
                return self.decoder.decode(without_escapes.encode(errors="replace"))
            return self.decoder.decode(document)
        except ValueError, RecursionError:
            return None

    def json(self) -> Any:
        """Return the body of a successful answer, or raise ReadError.

        A web page or a fragment is never taken for an empty result.
        """
        if 300 <= self.status < 400:
            raise ReadError(
                f"HTTP {self.status}, a redirect to {self._redirect_target()}; redirects are not followed, so check url"
            )
        if not 200 <= self.status < 300:
            raise ReadError(f"HTTP {self.status}")
        if self.payload is None and self.body.lstrip().startswith(b"<"):
            raise ReadError("the answer is a web page, not JSON: a login page, a wrong url, or still starting")
        if self.payload is None:
            raise ReadError("the answer is not valid JSON; it may have been cut off")
        return self.payload

    def retry_after(self, now: datetime) -> float | None:
        """Return the seconds that the controller asks us to wait, or None if it does not say.

        The header Retry-After holds either a number of seconds or a date.
        """
        value = self.headers.get("Retry-After", "").strip()
        if value.isdecimal():
            return float(value)
        retry_at = _parse_http_date(value)
        if retry_at is None:
            return None
        # A date is measured against the controller's own clock, where it gives one.
        sent_at = _parse_http_date(self.headers.get("Date", "")) or now
        return max((retry_at - sent_at).total_seconds(), 0)

    def _redirect_target(self) -> str:
        """Return where a redirect leads. That is only the origin: the rest of a sign-in redirect can hold a token."""
        try:
            target = urlsplit(self.headers.get("Location", ""))
        except ValueError:
            return "an invalid address"
        host = target.netloc.split("@")[-1]
        if not host:
            return "another page"
        return self.decoder.text(f"{target.scheme}://{host}")[:_MAX_ORIGIN_LENGTH]


def _parse_http_date(text: str) -> datetime | None:
    """Return the time in a header, or None if it holds none."""
    try:
        moment = parsedate_to_datetime(text)
    except ValueError, OverflowError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
