"""The arguments of questions: how one is declared and checked, and those that many questions share.

An argument is a parameter annotated as `Annotated[type, "Short, for MCP.", "Whole sentences, for --help."]`.
"""

import inspect
from typing import Annotated, Any, NamedTuple, get_args

from analysis.answers.context import ALL_ROWS
from store.errors import BadArgumentError

# The short descriptions recur in most tools, and the whole list of tools must fit in 14 kB.
Controller = Annotated[
    str,
    "Only these.",
    "Look only at this controller, by its name in the config. Put commas between several.",
]
Site = Annotated[
    str,
    "Only these.",
    "Look only at this UniFi site or FMC domain, by its name or key. Put commas between several.",
]
OneKind = Annotated[
    str,
    "Only this kind.",
    "Look only at things of this kind, such as client, device or firewall_rule. The schema command lists the kinds.",
]
Ref = Annotated[
    str,
    "Name, key, MAC or IP.",
    "Name the thing to ask about, or give its key, its MAC or its IP address.",
]
At = Annotated[
    str,
    "A past time; omit for now.",
    "Answer as of this past time, such as 2027-01-31T14:00, 5d, yesterday or 'last upgrade'. The default is now.",
]
Since = Annotated[
    str,
    "ISO 8601, 2w, yesterday, january, last upgrade. Default 24h.",
    "Start at this time, such as 2027-01-31T14:00, 2w, yesterday, january or 'last upgrade'. "
    "Without it, the answer covers 24 hours.",
]
Until = Annotated[
    str,
    "Omit for now.",
    "Stop at this time, written as for --since. A day or a month counts to its end. The default is now.",
]
Limit = Annotated[
    int,
    "Most rows.",
    "Give at most this many rows. Without it, a table stops at a readable length, and json and csv give every row.",
]
Offset = Annotated[
    int,
    "Rows to skip.",
    "Skip this many rows, to get the next page.",
]

_MAX_ARGUMENT_LENGTH = 2000
# For the argument `query`, which is the SQL of the question `sql`.
_MAX_QUERY_LENGTH = 100_000


class Argument(NamedTuple):
    """One argument of a question, from which a tool's parameter and a command's option are made."""

    name: str
    type: type
    # Short, for the MCP tool.
    description: str
    # In whole sentences, for the command's help.
    help: str
    default: Any

    @classmethod
    def from_parameter(cls, parameter: inspect.Parameter) -> Argument:
        """Return the argument that an annotated parameter declares. If it has no help, its description serves."""
        value_type, description, *optional_help = get_args(parameter.annotation)
        help_text = optional_help[0] if optional_help else description
        return cls(parameter.name, value_type, description, help_text, parameter.default)

    @property
    def is_required(self) -> bool:
        """Whether the question cannot be asked without it."""
        return self.default is inspect.Parameter.empty

    def validate(self, value: Any) -> Any:
        """Return a given text or number as the question should get it. Raises an error if too long or out of range."""
        if isinstance(value, str):
            # "query" is the statement that the question `sql` takes.
            max_length = _MAX_QUERY_LENGTH if self.name == "query" else _MAX_ARGUMENT_LENGTH
            if len(value) > max_length:
                raise BadArgumentError(f"{self.name} is longer than {max_length} characters.")
            return valid_unicode(value)
        # ALL_ROWS is a billion. It is the ceiling for every number, and not only for counts of rows.
        if not 0 <= value <= ALL_ROWS:
            raise BadArgumentError(f"{self.name} must be from 0 to {ALL_ROWS}.")
        return value


def valid_unicode(text: str) -> str:
    """Return the text with a question mark for each lone surrogate, which DuckDB would refuse."""
    return text.encode(errors="replace").decode()
