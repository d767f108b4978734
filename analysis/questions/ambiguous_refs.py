"""Answers a question for each of the few things that a ref means, and joins the answers into one.

A ref is an argument that picks a thing by name, key, MAC or IP. "plex" may have two meanings, a container and a port
forward. Each meaning is answered by itself, and its rows and notes are labelled, as in "container plex".
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from analysis.answers.answer import THING, Answer, Row
from analysis.answers.context import Context
from analysis.query.entity_identities import EntityIdentity
from analysis.query.ref_lookup import Meaning, Resolved
from analysis.text.phrases import counted
from store.errors import BadArgumentError, NothingKnownError

_MAX_NAME_LENGTH = 60

# Answers the question for one meaning of the ref, from this offset on.
type Answerer = Callable[[Meaning, int], Answer]


class _Part(NamedTuple):
    """One meaning's part of the joint answer. `answer` has only its first page."""

    label: str
    meaning: Meaning
    answer: Answer

    @property
    def total(self) -> int:
        """How many rows all its pages have."""
        return self.answer.total or 0


def answer_each(context: Context, resolved: Resolved, answer_one: Answerer, limit: int = 0, offset: int = 0) -> Answer:
    """Return the answer for the only meaning of a ref or, for several, all their rows with a column that says whose.

    `answer_one(meaning, offset)` answers the question for one meaning.

    The thing with the fewest rows comes first, so that a long answer does not push a short one off the page.
    """
    if len(resolved.meanings) == 1:
        answer = answer_one(resolved.meanings[0], offset)
        answer.notes = resolved.notes + answer.notes
        return answer

    parts, reasons_unanswered = _first_pages(context, resolved, answer_one)
    parts.sort(key=lambda part: part.total)
    rows = _page_of_rows(parts, answer_one, context.row_limit(limit), offset)
    # An answer's `brief` is a function that shortens a row for people. Each row must go through its own answer's.
    briefs = {part.label: part.answer.brief for part in parts}

    def brief(row: Row) -> Row:
        own_columns = {name: value for name, value in row.items() if name != THING}
        own_brief = briefs[row[THING]]
        return {THING: row[THING]} | (own_brief(own_columns) if own_brief else own_columns)

    answer = replace(
        parts[0].answer,
        headline=_headline(resolved, parts, reasons_unanswered),
        rows=rows,
        notes=_notes(resolved, parts, reasons_unanswered),
        brief=brief,
        total=sum(part.total for part in parts),
        offset=offset,
    )
    # A record shows each row as one entity in full, a field to a line.
    if answer.is_record:
        answer.how_to_get_more = "Ask for one of them, by its kind or key."
    return answer


def distinct_labels(context: Context, entities: list[EntityIdentity]) -> list[str]:
    """Return a label such as "container plex" for each entity. Where two are alike, a place or a key is added."""
    labels = [f"{entity.kind} {entity.name[:_MAX_NAME_LENGTH]}" for entity in entities]
    places = [context.place_name({"controller": entity.controller, "site": entity.site}) for entity in entities]
    label_counts = Counter(labels)
    counts_in_place = Counter(zip(labels, places, strict=True))
    distinct = []
    for entity, label, place in zip(entities, labels, places, strict=True):
        if label_counts[label] == 1:
            distinct.append(label)
        elif counts_in_place[label, place] == 1:
            distinct.append(f"{label} ({place})")
        else:
            distinct.append(f"{label} ({place}, key {entity.key})")
    return distinct


def _first_pages(context: Context, resolved: Resolved, answer_one: Answerer) -> tuple[list[_Part], dict[str, str]]:
    """Ask for the first page of each meaning's answer. If no meaning has an answer, raise an error.

    Return the answers and, by a label such as "container plex", the reason why each other meaning has none.
    """
    labels = distinct_labels(context, [meaning.entity for meaning in resolved.meanings])
    parts = []
    errors = {}
    for label, meaning in zip(labels, resolved.meanings, strict=True):
        try:
            parts.append(_Part(label, meaning, answer_one(meaning, 0)))
        except (BadArgumentError, NothingKnownError) as error:
            # For example, only some of them have the field that was asked about.
            errors[label] = error
    if not parts:
        # One error gives all the reasons. It has the first one's type, which decides how a front end reports it.
        first_error = errors[labels[0]]
        raise type(first_error)(" ".join(_labelled(label, str(error)) for label, error in errors.items()))
    return parts, {label: str(error) for label, error in errors.items()}


def _page_of_rows(parts: list[_Part], answer_one: Answerer, limit: int, offset: int) -> list[Row]:
    """Return one page of the parts' rows, taken one part after another. Each row starts with its part's label."""
    rows: list[Row] = []
    # `offset` counts down the rows that are still to be skipped.
    for part in parts:
        if offset >= part.total:
            offset -= part.total
            continue
        # A part holds only its first page, so ask again to start further on.
        answer = answer_one(part.meaning, offset) if offset else part.answer
        rows += [{THING: part.label} | row for row in answer.rows]
        offset = 0
    return rows[:limit]


def _headline(resolved: Resolved, parts: list[_Part], reasons_unanswered: dict[str, str]) -> str:
    """Return the sentence that names each thing and, for a table, says how many rows it has."""
    things = []
    for part in parts:
        if part.answer.is_record:
            things.append(part.label)
        else:
            things.append(f"{part.label}, with {counted(part.total, 'row')}")
    things += [f"{label}, with no answer" for label in reasons_unanswered]
    return f"{resolved.ref[:80]!r} means {len(things)} things: {'; '.join(things)}."


def _notes(resolved: Resolved, parts: list[_Part], reasons_unanswered: dict[str, str]) -> list[str]:
    """Return each part's headline and notes under its label. A note that all of them have is given once."""
    # A record's headline may say no more than its label.
    notes = [_labelled(part.label, part.answer.headline) for part in parts if part.answer.headline != f"{part.label}."]
    notes += [_labelled(label, reason) for label, reason in reasons_unanswered.items()]
    notes += resolved.notes

    shared = []
    # A note without a label would seem to be about the unanswered things too, so then no note is shared.
    if not reasons_unanswered:
        shared = [note for note in parts[0].answer.notes if all(note in part.answer.notes for part in parts)]
    # Each answer's last note is the age of its data. Those go last here too.
    ages = []
    for part in parts:
        *caveats, age = part.answer.notes
        notes += [_labelled(part.label, caveat) for caveat in caveats if caveat not in shared]
        if age not in shared:
            ages.append(_labelled(part.label, age))
    return notes + shared + ages


def _labelled(label: str, text: str) -> str:
    """Return a text that starts with the label of the thing that it is about."""
    if text.startswith(label):
        return text
    return f"{label}: {text}"
