"""The audit log, of which a query sees only the newest hundred matches."""

import re
from bisect import insort
from collections.abc import Collection
from datetime import datetime

from simulator.fmc.rows import Row

MAX_RECORDS = 100


class AuditLog:
    """An FMC's audit records, oldest first."""

    def __init__(self) -> None:
        self.records: list[Row] = []
        # The details of each save, by its record's (auditId, snapshotId), as audit/configchanges serves them.
        # "Snapshot" is the FMC's word for these details, and has nothing to do with the store's snapshots.
        self.changes: dict[tuple[str, str], list[Row]] = {}

    def write(
        self, now: datetime, domain: str, user: str, subsystem: str, message: str, change: Row | None = None
    ) -> None:
        """Add a record. One that has a `change` gets a snapshot id, by which a client can ask for the change."""
        number = len(self.records) + 1
        record: Row = {
            "time": int(now.timestamp()),
            "domain": _audit_domain_id(domain),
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
        """Return up to a hundred records of these domains, newest first.

        `start` and `end` are Unix seconds, both included. `subsystem` is a pattern as for SQL's LIKE.
        """
        subsystem_pattern = _like_pattern(subsystem)
        domain_ids = {_audit_domain_id(domain) for domain in domains}
        found: list[Row] = []
        for record in reversed(self.records):
            if record["time"] < start or len(found) == MAX_RECORDS:
                break
            if record["time"] > end or record["domain"] not in domain_ids:
                continue
            if subsystem_pattern.fullmatch(record["subSystem"]):
                found.append(record)
        return found


def _like_pattern(like: str) -> re.Pattern[str]:
    """Return a pattern of SQL's LIKE as a regular expression that ignores case."""
    wildcards = {"%": ".*", "_": "."}
    parts = [wildcards.get(character, re.escape(character)) for character in like]
    return re.compile("".join(parts), re.IGNORECASE)


def _audit_domain_id(domain: str) -> str:
    """Return a domain's UUID as the audit log spells it: in capitals, without hyphens."""
    return domain.replace("-", "").upper()
