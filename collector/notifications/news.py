"""What there is to tell of each topic, from the same questions as the tools. Each marks in `told` what it has seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta

from collector.notifications.message import Message, compose
from collector.notifications.settings import Topic
from collector.notifications.told import Told
from store.asking.change_rows import brief_edit
from store.asking.coverage import window_notes
from store.asking.question import Answer, Context, Row, counted, listed
from store.asking.selection import select
from store.asking.times import format_time
from store.errors import NothingKnownError
from store.questions import QUESTIONS
from store.reading.snapshot import Feed

_SERIOUS = ("critical", "high")
# It takes seconds on a large estate. What overview checks is told at once.
_AUDIT_EVERY = timedelta(hours=1)
_FAILURES_IN_A_ROW = 3
_INSTANT = timedelta(microseconds=1)


@dataclass
class News:
    context: Context
    # With commas; empty is all.
    controllers: str
    digest_at: time
    told: Told

    def of(self, topic: Topic) -> Message | None:
        topics: dict[Topic, Callable[[], Message | None]] = {
            "change": self._changes,
            "new_device": self._new_devices,
            "finding": self._findings,
            "failing": self._failing,
            "digest": self._digest,
        }
        return topics[topic]()

    def _changes(self) -> Message | None:
        if not (rows := self._unseen_changes("change", field="config")):
            return None
        return compose(counted(len(rows), "configuration change"), list(map(self._edit, rows)))

    def _new_devices(self) -> Message | None:
        rows = self._unseen_changes("new_device", field="added")
        machines = [row for row in rows if row["kind"] in ("client", "device", "pending_device")]
        rotated = self._rotated() if machines else set()
        lines = [
            f"{self._thing(row)}: {row['new_value']}"
            for row in machines
            if (row["controller"], row["key"]) not in rotated
        ]
        return compose(counted(len(lines), "new device"), lines) if lines else None

    def _rotated(self) -> set[tuple[str, ...]]:
        """A made-up MAC is a new device only if it comes with a host name that its site has not seen before."""
        return set(
            self.context.snapshot.rows(
                """SELECT controller, key FROM (
                    SELECT *, min(entity_id) OVER (PARTITION BY controller, site, hostname) AS earliest FROM (
                        SELECT entity_id, controller, site, key, lower(max(fields->>'hostname')) AS hostname,
                            bool_or(contains(fields, '"randomized":true')) AS randomized
                        FROM (FROM internal.version WHERE kind = 'client'
                            AND (valid_to IS NULL OR entity_id NOT IN (SELECT entity_id FROM internal.entity)))
                        GROUP BY ALL)
                ) WHERE randomized AND (hostname IS NULL OR earliest < entity_id)"""
            )
        )

    def _unseen_changes(self, topic: Topic, field: str) -> list[Row]:
        """By each controller's own stored time, which never runs backwards, while its polls end in any order."""
        seen, rows = self.told.polls.setdefault(topic, {}), []
        latest = {
            feed.controller: feed.last_attempt_at for feed in sorted(self._feeds, key=lambda f: f.last_attempt_at)
        }
        for controller, polled_at in latest.items():
            since, seen[controller] = seen.get(controller, polled_at), polled_at
            if since != polled_at:
                # It is later only where polls that a wrong clock put in the future have been redated.
                since = min(since, polled_at - _INSTANT)
                rows += self._ask(
                    "what_changed", polled_at, controller=controller, since=since.isoformat(), field=field
                ).rows
        return rows

    def _findings(self) -> Message | None:
        told, now, new = self.told, self.context.now, dict[str, Row]()
        known = set[str]().union(*told.findings.values())
        is_audit_due = not told.audited_at or abs(now - told.audited_at) >= _AUDIT_EVERY
        for question in ("overview", *["audit"] * is_audit_due):
            standing = {
                repr([row["controller"], row["site"], row["kind"], row["key"] or row["name"], row["fix"]]): row
                for row in self._ask(question, now, controller=self.controllers).rows
                if row["severity"] in _SERIOUS and row["kind"] != "collector"
            }
            # What is found at the first sight of a kind in a site was there all along.
            watched = told.feeds.get(question, set())
            new |= {
                identity: row
                for identity, row in standing.items()
                if identity not in known and (row["controller"], row["site"] or "", row["kind"]) in watched
            }
            told.findings[question] = set(standing)
            told.feeds[question] = {feed[:3] for feed in self._feeds if feed.first_good_at}
        told.audited_at = now if is_audit_due else told.audited_at
        lines = [f"{self._finding(row)} {row['fix']}" for row in new.values()]
        return compose(counted(len(lines), "serious finding"), lines, is_trouble=True) if lines else None

    def _failing(self) -> Message | None:
        """Once when it starts, and once when it is over."""
        failed = [feed for feed in self._feeds if feed.status == "failed" and not feed.retired_at]
        streaks = (
            self.context.snapshot.rows(
                "SELECT controller, site, kind FROM internal.poll p "
                "JOIN internal.feed f USING (controller, site, kind) "
                "WHERE f.status = 'failed' AND p.status = 'failed' AND coalesce(started_at > last_good_at, true) "
                "GROUP BY ALL HAVING count(*) >= ?",
                [_FAILURES_IN_A_ROW],
            )
            if failed
            else []
        )
        lasting, troubled = set(streaks), {feed.controller for feed in failed}
        begun = {
            feed.controller: feed for feed in failed if feed[:3] in lasting and feed.controller not in self.told.failing
        }
        ended = sorted((self.told.failing - troubled) & {feed.controller for feed in self._feeds})
        self.told.failing = self.told.failing & troubled | begun.keys()
        lines = [
            f"{name} keeps failing ({feed.error}). Not up to date: "
            f"{listed(sorted({one.kind for one in failed if one.controller == name}), 4)}. Last good poll: "
            f"{format_time(feed.last_good_at, self.context.now) if feed.last_good_at else 'none'}."
            for name, feed in begun.items()
        ] + [f"{name} answers again." for name in ended]
        title = f"cannot read {listed(begun, 3)}" if begun else f"reading {listed(ended, 3)} again"
        return compose(title, lines, is_trouble=bool(begun)) if lines else None

    def _digest(self) -> Message | None:
        """Of all that happened since the last one. A first poll, or a clock that is set back, sends none."""
        now, last = self.context.now, self.told.digest_at
        wall_clock = now.astimezone().replace(tzinfo=None)
        today = datetime.combine(wall_clock.date(), self.digest_at)
        due = (today if today <= wall_clock else today - timedelta(days=1)).astimezone(UTC)
        if not last or last > now + timedelta(days=1):
            self.told.digest_at = now
        if not last or last >= due:
            return None
        self.told.digest_at = now
        changes = self._ask("what_changed", now, controller=self.controllers, since=last.isoformat())
        health = self._ask("overview", now, controller=self.controllers)
        notes = [health.headline, *(self._finding(row) for row in health.rows[:5] if row["severity"] in _SERIOUS)]
        notes += window_notes(self.context, select(self.context, self.controllers), last, None)
        return compose("daily digest", [changes.headline, *map(self._edit, changes.rows)], notes=notes)

    @property
    def _feeds(self) -> list[Feed]:
        retired = self.context.snapshot.retired
        return [feed for feed in select(self.context, self.controllers).feeds if feed.controller not in retired]

    def _ask(self, question: str, now: datetime, **arguments: str) -> Answer:
        try:
            return QUESTIONS[question].ask(replace(self.context, now=max(now, self.context.now)), arguments)
        except NothingKnownError as error:
            return Answer(str(error))

    def _thing(self, row: Row) -> str:
        return f"{'/'.join(filter(None, self.context.place(row).values()))}: {row['kind']} {row['name']}"

    def _finding(self, row: Row) -> str:
        return f"[{row['severity']}] {self._thing(row)}. {row['evidence']}"

    def _edit(self, row: Row) -> str:
        edit = brief_edit(row)
        before, after = (
            f"{edit[side][:100]}{'…' * (len(edit[side]) > 100)}" if edit[side] else "none"
            for side in ("before", "after")
        )
        what = f"{edit['change']} {before} → {after}" if row["op"] in ("changed", "moved") else edit["change"]
        return f"{self._thing(row)}: {what}" + f", by {edit['actor']}" * bool(edit["actor"])
