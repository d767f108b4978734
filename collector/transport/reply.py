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


@dataclass
class Reply:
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
                return self.decoder.decode(
                    json.dumps(json.loads(document), ensure_ascii=False).encode(errors="replace")
                )
            return self.decoder.decode(document)
        except ValueError, RecursionError:
            return None

    def json(self) -> Any:
        """The body of a successful answer. A page or a fragment is never taken for an empty result."""
        if 300 <= self.status < 400:
            raise ReadError(
                f"HTTP {self.status}, a redirect to {self._redirect()}; redirects are not followed, so check url"
            )
        if not 200 <= self.status < 300:
            raise ReadError(f"HTTP {self.status}")
        if self.payload is None and self.body.lstrip().startswith(b"<"):
            raise ReadError("the answer is a web page, not JSON: a login page, a wrong url, or still starting")
        if self.payload is None:
            raise ReadError("the answer is not valid JSON; it may have been cut off")
        return self.payload

    def retry_after(self, now: datetime) -> float | None:
        """In seconds. A date is measured against the controller's own clock, where it gives one."""
        value = self.headers.get("Retry-After", "").strip()
        if value.isdecimal():
            return float(value)
        if (moment := _http_date(value)) is None:
            return None
        return max((moment - (_http_date(self.headers.get("Date", "")) or now)).total_seconds(), 0)

    def _redirect(self) -> str:
        """Only the origin: the rest of a sign-in redirect can hold a token."""
        try:
            target = urlsplit(self.headers.get("Location", ""))
        except ValueError:
            return "an invalid address"
        host = target.netloc.rpartition("@")[2]
        return self.decoder.text(f"{target.scheme}://{host}")[:200] if host else "another page"


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except ValueError, OverflowError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
