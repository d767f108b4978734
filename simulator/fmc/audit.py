"""The audit log, of which a query sees only the newest hundred matches."""

import re
from bisect import insort
from collections.abc import Collection
from datetime import datetime

from simulator.fmc.rows import Row

MOST_RECORDS = 100


class AuditLog:
    def __init__(self) -> None:
        self.records: list[Row] = []
        self.changes: dict[tuple[str, str], list[Row]] = {}

    def write(
        self, now: datetime, domain: str, user: str, subsystem: str, message: str, change: Row | None = None
    ) -> None:
        number = len(self.records) + 1
        record: Row = {
            "time": int(now.timestamp()),
            "domain": _spelled(domain),
            "auditId": f"00000000-0000-0ed3-0001-{number:012}",
            "subSystem": subsystem,
            "source": "192.0.2.50",
            "username": user,
            "message": message,
        }
        if change:
            record["snapshotId"] = f"00000000-0000-0ed3-0002-{number:012}"
            self.changes[record["auditId"], record["snapshotId"]] = [change]
        insort(self.records, record, key=lambda row: row["time"])

    def newest(self, domains: Collection[str], start: int, end: int, subsystem: str) -> list[Row]:
        like = re.compile("".join({"%": ".*", "_": "."}.get(sign, re.escape(sign)) for sign in subsystem), re.I)
        spelled = {_spelled(domain) for domain in domains}
        found: list[Row] = []
        for record in reversed(self.records):
            if record["time"] < start or len(found) == MOST_RECORDS:
                break
            if record["time"] <= end and record["domain"] in spelled and like.fullmatch(record["subSystem"]):
                found.append(record)
        return found


def _spelled(domain: str) -> str:
    return domain.replace("-", "").upper()
