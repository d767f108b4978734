"""What overview and audit find, each said once, and with no one sort burying the others."""

from collections import Counter
from typing import NamedTuple

from analysis.answers.question import Row
from analysis.checks.findings import SEVERITIES
from analysis.questions.audit import NOT_JUDGED
from yesternet.report.scope import Scope

_MOST_OF_A_SORT = 10


class Findings(NamedTuple):
    totals: Counter[str]
    # By severity, worst first.
    shown: dict[str, list[Row]]
    # What the audit had to pass over.
    notes: list[str]


def findings_of(scope: Scope) -> Findings:
    audits = [one.at_end("audit") for one in scope.with_parents()]
    audit = [row for answer in audits for row in answer.rows]
    notes = dict.fromkeys(note for answer in audits for note in answer.notes if note.startswith(NOT_JUDGED))
    # It knows only the present. Trouble with collection has a section of its own.
    health = [] if scope.window.end else [row for row in scope.ask("overview").rows if row["kind"] != "collector"]
    identity = ("controller", "site", "kind", "key", "name", "evidence")
    rows = {tuple(row[name] for name in identity): row for row in (*health, *audit)}.values()
    shown: dict[str, list[Row]] = {severity: [] for severity in SEVERITIES}
    sorts = Counter[tuple[str, ...]]()
    for row in rows:
        sorts[sort := (row["severity"], row["kind"], row["fix"])] += 1
        if sorts[sort] <= _MOST_OF_A_SORT:
            shown[row["severity"]].append(row)
    totals = Counter(row["severity"] for row in rows)
    return Findings(totals, {level: own for level, own in shown.items() if own}, list(notes))
