"""What a question is given, and what it gives back."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, get_args

from analysis.text.phrases import unknown
from store.errors import BadArgumentError, NothingKnownError
from store.reading.reader import Reader
from store.reading.snapshot import Snapshot
from store.reading.sql_worker import SqlWorker

if TYPE_CHECKING:
    from analysis.vendors import Vendor

Row = dict[str, Any]

# These recur in most tools, and the whole list must fit in 14 kB.
Controller = Annotated[str, "Only these."]
Site = Annotated[str, "Only this one."]
OneKind = Annotated[str, "Only this kind."]
Ref = Annotated[str, "Name, key, MAC or IP."]
At = Annotated[str, "A past time; omit for now."]
Since = Annotated[str, "ISO 8601, 2w, yesterday, january, last upgrade. Default 24h."]
Until = Annotated[str, "Omit for now."]
Limit = Annotated[int, "Most rows."]
Offset = Annotated[int, "Rows to skip."]

ALL_ROWS = 10**9
_MAX_ARGUMENT_LENGTH = 2000
_MAX_QUERY_LENGTH = 100_000


@dataclass(frozen=True)
class Context:
    reader: Reader
    sql_worker: SqlWorker
    now: datetime
    # Given a controller's type. It is passed in because the vendors' own code is built on this module.
    find_vendor: Callable[[str], Vendor]
    # How many rows suit the front end when the user names no limit, and the most that it can show.
    usual_rows: int = ALL_ROWS
    most_rows: int = ALL_ROWS
    most_characters: int = 200_000_000
    # For what goes to one customer: the controllers that joins may reach. Empty is all.
    confined_to: tuple[str, ...] = ()

    @cached_property
    def snapshot(self) -> Snapshot:
        """One snapshot answers the whole question, even if a newer one is published meanwhile."""
        return self.reader.snapshot()

    @property
    def is_for_reading(self) -> bool:
        """As opposed to for a script, which wants every row."""
        return self.usual_rows < ALL_ROWS

    def vendor(self, controller: str) -> Vendor:
        """Return what is known of a stored controller's type."""
        return self.find_vendor(self.snapshot.controller_types[controller])

    def rows_for(self, limit: int) -> int:
        return min(limit or self.usual_rows, self.most_rows)

    def place(self, row: Row) -> Row:
        """A row's controller and site for people, who know a site by its name and not its key."""
        site = self.snapshot.site_names.get((row["controller"], row["site"]), row["site"])
        return {"controller": row["controller"], "site": site}

    def place_name(self, row: Row) -> str:
        return " / ".join(filter(None, self.place(row).values()))


@dataclass
class Answer:
    headline: str
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Picks what a person reads of a row; scripts get all of it. Without one, rows are shown as they are.
    brief: Callable[[Row], Row] | None = None
    # Of all pages. None means that there are more rows, but not how many.
    total: int | None = 0
    offset: int = 0
    how_to_get_more: str = "Next page: offset={next}."
    # One thing in full, shown a field to a line.
    is_record: bool = False
    # The headline starts with a verdict, which must be the reply's first word.
    is_verdict: bool = False
    # The rows are candidates, which a script must not take for the answer.
    is_unresolved: bool = False
    png: bytes | None = None
    # Columns that hold several conditions of a rule, which a front end must not cut to save room.
    whole_columns: tuple[str, ...] = ()

    def paging_note(self, shown: int) -> list[str]:
        end = self.offset + shown
        if self.total is not None and end >= self.total:
            return [f"Rows {self.offset + 1}-{end} of {self.total}."] if self.offset and shown else []
        extent = f"Cut after {end} rows" if self.total is None else f"Rows {self.offset + 1}-{end} of {self.total}"
        return [f"{extent}. {self.how_to_get_more.format(next=end)}"]


class Argument(NamedTuple):
    name: str
    type: type
    # Short, for the MCP tool.
    description: str
    # In whole sentences, for the command's help.
    help: str
    default: Any

    @property
    def is_required(self) -> bool:
        return self.default is inspect.Parameter.empty


# Replaces time arguments such as `last upgrade` by their times, and returns notes that say so.
TimeResolver = Callable[[Context, dict[str, Any]], list[str]]


class Question:
    """A function over a snapshot, with what the MCP tool and the command of its name are made from."""

    def __init__(
        self, function: Callable[..., Answer], summary: str, examples: Sequence[str], resolve_times: TimeResolver
    ) -> None:
        self._function = function
        self._resolve_times = resolve_times
        self.summary = summary
        self.examples = examples
        self.name = function.__name__
        self.description = " ".join(inspect.cleandoc(function.__doc__ or "").split())
        _, *parameters = inspect.signature(function).parameters.values()
        self.arguments = [_argument(parameter) for parameter in parameters]

    def check_names(self, given: Iterable[str]) -> None:
        valid = [argument.name for argument in self.arguments]
        for name in given:
            if name not in valid:
                raise unknown("argument", name, valid)

    def ask(self, context: Context, given: dict[str, Any]) -> Answer:
        """An argument that is None or blank counts as not given."""
        values = {}
        for argument in self.arguments:
            value = given.get(argument.name)
            value = value.strip() if isinstance(value, str) else value
            if value not in (None, ""):
                values[argument.name] = _checked(argument.name, value)
            elif argument.is_required:
                raise BadArgumentError(f"{self.name} needs {argument.name}: {argument.description}")
        time_notes = self._resolve_times(context, values)
        answer = self._function(context, **values)
        answer.notes = time_notes + answer.notes
        return answer

    def ask_or_explain(self, context: Context, given: dict[str, Any]) -> Answer:
        """Where nothing is known, an empty answer whose headline says why."""
        try:
            return self.ask(context, given)
        except NothingKnownError as error:
            return Answer(str(error))


def _argument(parameter: inspect.Parameter) -> Argument:
    """Return the argument that a parameter declares as `Annotated[type, description]`, perhaps followed by its help."""
    value_type, description, *longer = get_args(parameter.annotation)
    help_text = longer[0] if longer else description
    return Argument(parameter.name, value_type, description, help_text, parameter.default)


def _checked(name: str, value: Any) -> Any:
    if isinstance(value, str):
        max_length = _MAX_QUERY_LENGTH if name == "query" else _MAX_ARGUMENT_LENGTH
        if len(value) > max_length:
            raise BadArgumentError(f"{name} is longer than {max_length} characters.")
        return value.encode(errors="replace").decode()
    if not 0 <= value <= ALL_ROWS:
        raise BadArgumentError(f"{name} must be from 0 to {ALL_ROWS}.")
    return value
