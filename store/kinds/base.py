"""What every kind is declared with: the class `Entity`, and the functions and types that declare its columns.

A kind is a subclass of `Entity`. Its docstring and its columns' descriptions become the comments of its views.
"""

import dataclasses
import inspect
import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Union, get_args, get_origin

from pydantic import AfterValidator, Field, ValidationError
from sqlmodel import SQLModel

from store.addresses import parse_ip, parse_mac
from store.catalogue import CanUse, Column, Holds, InRulesAs, Kind, Metric, Role, Tracking
from store.kinds.declaration_checks import check_declaration
from store.secrets.fingerprints import is_fingerprint
from store.traits import Presence, WellWhen

# For a column or attribute that this poll could not see: it keeps its stored value. None means "unset".
UNOBSERVED: Any = "\0unobserved"

_SQL_TYPES: dict[object, str] = {
    str: "VARCHAR",
    int: "BIGINT",
    float: "DOUBLE",
    bool: "BOOLEAN",
    datetime: "TIMESTAMPTZ",
}


def _parsed_by(parse: Callable[[str], str | None]) -> AfterValidator:
    """Return a validator that keeps what `parse` makes of a text, and refuses the text if that is None."""

    def validate(text: str) -> str:
        parsed = parse(text)
        if parsed is None:
            raise ValueError("not of the expected form")
        return parsed

    return AfterValidator(validate)


def _parse_fingerprint(text: str) -> str | None:
    """Return the text if it is a secret's fingerprint, and so not the secret itself."""
    return text if is_fingerprint(text) else None


def _as_sorted_set(texts: list[str]) -> list[str]:
    """Return the texts sorted, without blanks or repeats, and with MACs in lower case."""
    unique = set()
    for text in texts:
        # A quick test for what may be a MAC.
        if text.count(":") == 5:
            unique.add(parse_mac(text) or text)
        elif text:
            unique.add(text)
    return sorted(unique)


Mac = Annotated[str, _parsed_by(parse_mac)]
Ip = Annotated[str, _parsed_by(parse_ip)]
Fingerprint = Annotated[str, _parsed_by(_parse_fingerprint)]
# A set of texts: order and repetition mean nothing.
Texts = Annotated[list[str], AfterValidator(_as_sorted_set)]


def _column(
    tracking: Tracking,
    description: str,
    *,
    role: Role | None = None,
    refers_to: str | tuple[str, ...] = (),
    holds: Holds | None = None,
    is_minor: bool = False,
) -> Any:
    """Return the declaration of one column. `catalogue.Column` explains the arguments.

    A column that `refers_to` other kinds holds their keys; a value that is no key is shown as it is.
    """
    declared: dict[str, Any] = {
        "tracking": tracking,
        "role": role,
        "refers_to": (refers_to,) if isinstance(refers_to, str) else refers_to,
        "holds": holds,
        "is_minor": is_minor,
    }
    return Field(default=None, description=description, json_schema_extra=declared)


# Declares a column that an admin sets. Its edits are listed as changes of configuration.
config = partial(_column, "config")
# Declares a column that the equipment reports. Its edits are listed as changes of state. It is not called `state`,
# because several kinds have a column of that name.
fact = partial(_column, "state")
# Declares a column that changes all the time. Its edits are counted, and listed only when asked for.
routine = partial(_column, "routine")
# Declares a column that restates another. Its edits make a new version but no change.
quiet = partial(_column, "quiet")


class Entity(SQLModel):
    """One entity, as one poll saw it. A column that is not passed is unobserved."""

    model_config = {"coerce_numbers_to_str": True, "extra": "forbid"}

    # What a kind may set beside its columns. `catalogue.Kind` explains each one, and has its default.
    metrics: ClassVar[tuple[Metric, ...]] = Kind.metrics
    brief: ClassVar[tuple[str, ...]] = Kind.brief
    named_by: ClassVar[tuple[str, ...]] = Kind.named_by
    membership: ClassVar[Tracking] = Kind.membership
    is_ordered: ClassVar[bool] = Kind.is_ordered
    reboots: ClassVar[bool] = Kind.reboots
    skips_idle_samples: ClassVar[bool] = Kind.skips_idle_samples
    hardware_ids: ClassVar[tuple[str, ...]] = Kind.hardware_ids
    is_rule: ClassVar[bool] = Kind.is_rule
    is_object: ClassVar[bool] = Kind.is_object
    is_machine: ClassVar[bool] = Kind.is_machine
    in_rules_as: ClassVar[InRulesAs | None] = Kind.in_rules_as
    defined_by: ClassVar[tuple[str, ...]] = Kind.defined_by
    can_use: ClassVar[CanUse] = Kind.can_use
    passes_use_on: ClassVar[bool] = Kind.passes_use_on
    unknown_users: ClassVar[str | None] = Kind.unknown_users
    often_has_unknown_users: ClassVar[bool] = Kind.often_has_unknown_users
    well_when: ClassVar[WellWhen | None] = Kind.well_when
    presence: ClassVar[Presence | None] = Kind.presence
    overview_position: ClassVar[int | None] = Kind.overview_position
    announces_arrivals: ClassVar[bool] = Kind.announces_arrivals
    is_suggested: ClassVar[bool] = Kind.is_suggested

    key: str
    name: str | None = config("What people call it; its key where it has no name.", role="text")
    attributes: dict[str, Any] | None = None

    def __init__(self, **values: Any) -> None:
        # An UNOBSERVED value is left out, so that the stored one stays. An empty text is None, which clears it.
        observed = {name: None if value == "" else value for name, value in values.items() if value is not UNOBSERVED}
        # SQLModel's own __init__ adds only what table models need, at several times the cost.
        validator = self.__pydantic_validator__
        try:
            validator.validate_python(observed, self_instance=self)
        except ValidationError as error:
            # An invalid value that the equipment reports is dropped, which leaves its column unobserved. Invalid
            # configuration fails the whole row, so that it is reported.
            invalid = {str(problem["loc"][0]) for problem in error.errors(include_url=False)}
            if not all(self._is_reading(name) for name in invalid):
                raise
            valid = {name: value for name, value in observed.items() if name not in invalid}
            validator.validate_python(valid, self_instance=self)

    @classmethod
    def _is_reading(cls, name: str) -> bool:
        """Return whether this is a column that the equipment reports, as opposed to one that an admin sets."""
        if name not in cls.model_fields:
            return False
        declared = cls.model_fields[name].json_schema_extra
        return isinstance(declared, dict) and declared["tracking"] != "config"

    @classmethod
    def kind_name(cls) -> str:
        """Return the name of the kind and of its view: firewall_rule for the class FirewallRule."""
        return re.sub("(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    @classmethod
    def declaration(cls) -> Kind:
        """Return the kind as the plain data that the store keeps. Raise DeclarationError if it has a mistake."""
        columns = {}
        for name, field in cls.model_fields.items():
            declared: Any = field.json_schema_extra
            if declared:
                columns[name] = Column(name, _sql_type(field.annotation), field.description or "", **declared)
        description = " ".join(inspect.cleandoc(cls.__doc__ or "").split())
        # Every field of Kind that has a default is also a class attribute here.
        optional = [field.name for field in dataclasses.fields(Kind) if field.default is not dataclasses.MISSING]
        kind = Kind(cls.kind_name(), description, columns, **{name: getattr(cls, name) for name in optional})
        check_declaration(kind)
        return kind


class Rule(Entity):
    """The base class of the kinds that match traffic."""

    is_rule = True
    unknown_users = "it is traffic that uses a rule; audit's unused_rules goes by hit counts"


class RuleObject(Entity):
    """The base class of the named values that rules are written in, which may be groups of each other."""

    is_object = True
    passes_use_on = True
    unknown_users = None


def _sql_type(annotation: Any) -> str:
    """Return DuckDB's type for a column's annotation, such as VARCHAR[] for `Texts | None`."""
    if get_origin(annotation) in (Union, UnionType, Annotated):
        inner_types = [inner for inner in get_args(annotation) if inner is not NoneType]
        return _sql_type(inner_types[0])
    if get_origin(annotation) is list:
        [element_type] = get_args(annotation)
        return _sql_type(element_type) + "[]"
    return _SQL_TYPES[annotation]
