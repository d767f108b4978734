"""What there is to tell of each topic, from the same questions as the tools. Each marks in `told` what it has seen."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from functools import cached_property

from analysis.answers.question import Answer, Context, Row
from analysis.changes.rows import in_a_line
from analysis.query.freshness import grouped, window_notes
from analysis.query.selection import select
from analysis.questions import QUESTIONS
from analysis.questions.what_changed import changes_to_tell
from analysis.text.phrases import counted, listed
from analysis.text.times import format_time
from store.reading.snapshot import FeedStatus
from yesternet.notifications.arrivals import tell_apart
from yesternet.notifications.message import Message, at_most, compose
from yesternet.notifications.settings import Topic
from yesternet.notifications.state import Arrival, Told

_QUESTIONS = {**QUESTIONS, "changes": changes_to_tell}
_MACHINES = ("client", "device", "pending_device")
_SERIOUS = ("critical", "high")
# It takes seconds on a large estate. What overview checks is told at once.
_AUDIT_EVERY = timedelta(hours=1)
_FAILURES_IN_A_ROW = 3
_FINDINGS_IN_A_DIGEST = 8
# Sizes, counts and ages, which change while a finding stays the same.
_FIGURES = re.compile(r"[0-9.]+( (s|min|h|d|.?B)\b)?")
_LASTING = """
    SELECT controller, site, kind FROM internal.poll p JOIN internal.feed f USING (controller, site, kind)
    WHERE f.status IN ('failed', 'forbidden') AND coalesce(started_at > last_good_at, true)
    GROUP BY ALL HAVING count(*) >= ? ORDER BY ALL"""
_INSTANT = timedelta(microseconds=1)


@dataclass
class News:
    # Confined to the controllers that the destination is told of.
    context: Context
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
        return compose(counted(len(rows), "configuration change"), list(map(self._edit, rows)), "what-changed")

    def _new_devices(self) -> Message | None:
        added = [row for row in self._unseen_changes("new_device", field="added") if row["kind"] in _MACHINES]
        clients = self.told.nameless + [
            Arrival(row["controller"], row["site"], row["key"], self.context.now, row["new_value"])
            for row in added
            if row["kind"] == "client"
        ]
        strangers, self.told.nameless = tell_apart(self.context, clients)
        rows = [*(row for row in added if row["kind"] != "client"), *strangers]
        lines = [f"{self._thing(row)}: {row['new_value']}" for row in rows]
        return compose(counted(len(lines), "new device"), lines, "what-changed") if lines else None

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
                    "changes", polled_at, controller=controller, since=since.isoformat(), field=field
                ).rows
        return rows

    def _findings(self) -> Message | None:
        told, now, new = self.told, self.context.now, dict[str, Row]()
        known = set[str]().union(*told.findings.values())
        is_audit_due = not told.audited_at or abs(now - told.audited_at) >= _AUDIT_EVERY
        for question in ("overview", *["audit"] * is_audit_due):
            standing = {
                _identity(row): row
                for row in self._ask(question, now, controller=self._controllers).rows
                if row["severity"] in _SERIOUS and row["kind"] != "collector"
            }
            # What is found at the first sight of a kind in a site was there all along.
            watched = told.feeds.get(question, set())
            new |= {
                identity: row
                for identity, row in standing.items()
                if identity not in known and (row["controller"], row["site"] or "", row["kind"]) in watched
            }
            # What overview has seen end is not kept alive by an audit that is an hour old.
            ended = told.findings.get(question, set()) - standing.keys()
            told.findings = {name: own - ended for name, own in told.findings.items()} | {question: set(standing)}
            told.feeds[question] = {feed[:3] for feed in self._feeds if feed.first_good_at}
        told.audited_at = now if is_audit_due else told.audited_at
        lines = [f"{self._finding(row)} {row['fix']}" for row in new.values()]
        return compose(counted(len(lines), "serious finding"), lines, "audit", is_trouble=True) if lines else None

    def _failing(self) -> Message | None:
        """Once when a kind starts to, and once when it is over. What was never allowed is not failing."""
        broken = {
            feed[:3]: feed
            for feed in self._feeds
            if not feed.retired_at and (feed.status == "failed" or (feed.status == "forbidden" and feed.last_good_at))
        }
        lasting = self.context.snapshot.rows(_LASTING, [_FAILURES_IN_A_ROW]) if broken else []
        begun = [broken[one] for one in lasting if one in broken and (one[0], one[2]) not in self.told.failing]
        still = self.told.failing & {(controller, kind) for controller, _, kind in broken}
        ended = (self.told.failing - still) & {(feed.controller, feed.kind) for feed in self._feeds}
        self.told.failing = still | {(feed.controller, feed.kind) for feed in begun}
        down, back = grouped(begun, lambda feed: feed.controller), sorted({name for name, _ in ended})
        lines = []
        for name, feeds in down.items():
            last_good = max((feed.last_good_at for feed in feeds if feed.last_good_at), default=None)
            lines.append(
                f"{name} keeps failing to give {listed(sorted({feed.kind for feed in feeds}), 4)} ({feeds[0].error}). "
                f"Last good poll: {format_time(last_good, self.context.now) if last_good else 'none'}."
            )
        lines += [
            f"{name} gives {listed(sorted(kind for own, kind in ended if own == name), 4)} again." for name in back
        ]
        title = f"cannot read {listed(down, 3)}" if down else f"reading {listed(back, 3)} again"
        return compose(title, lines, "status", is_trouble=bool(down)) if lines else None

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
        changes = self._ask("changes", now, controller=self._controllers, since=last.isoformat())
        health = self._ask("overview", now, controller=self._controllers)
        serious = [self._finding(row) for row in health.rows if row["severity"] in _SERIOUS]
        notes = [health.headline, *at_most(_FINDINGS_IN_A_DIGEST, serious, "overview")]
        notes += window_notes(self.context, select(self.context, self._controllers), last, None)
        return compose("daily digest", [changes.headline, *map(self._edit, changes.rows)], "what-changed", notes=notes)

    @property
    def _controllers(self) -> str:
        return ",".join(self.context.confined_to)

    @cached_property
    def _feeds(self) -> list[FeedStatus]:
        retired = self.context.snapshot.retired
        return [feed for feed in select(self.context, self._controllers).feeds if feed.controller not in retired]

    def _ask(self, question: str, now: datetime, **arguments: str) -> Answer:
        return _QUESTIONS[question].ask_or_explain(replace(self.context, now=max(now, self.context.now)), arguments)

    def _thing(self, row: Row) -> str:
        return f"{self.context.place_name(row)}: {row['kind']} {row['name']}"

    def _finding(self, row: Row) -> str:
        return f"[{row['severity']}] {self._thing(row)}. {row['evidence']}"

    def _edit(self, row: Row) -> str:
        return f"{self._thing(row)}: {in_a_line(row)}"


def _identity(finding: Row) -> str:
    """An alert is a new one whenever it recurs."""
    evidence = finding["evidence"]
    gist = evidence.partition("last at")[2] if finding["kind"] == "event" else _FIGURES.sub("", evidence)
    return repr([finding["controller"], finding["site"], finding["kind"], finding["key"] or finding["name"], gist])
