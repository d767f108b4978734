"""What every kind is declared with."""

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
from store.catalogue import Column, Kind, Metric, Role, Tracking
from store.secrets.fingerprints import is_fingerprint

# For a field or attribute that this poll could not see: it keeps its stored value. None means "unset".
UNOBSERVED: Any = "\0unobserved"

_SQL_TYPES: dict[object, str] = {
    str: "VARCHAR",
    int: "BIGINT",
    float: "DOUBLE",
    bool: "BOOLEAN",
    datetime: "TIMESTAMPTZ",
}


def _parsed_by(parse: Callable[[str], str | None]) -> AfterValidator:
    def validate(text: str) -> str:
        if (parsed := parse(text)) is None:
            raise ValueError("not of the expected form")
        return parsed

    return AfterValidator(validate)


Mac = Annotated[str, _parsed_by(parse_mac)]
Ip = Annotated[str, _parsed_by(parse_ip)]
Fingerprint = Annotated[str, _parsed_by(lambda text: text if is_fingerprint(text) else None)]


def _tracked(
    tracking: Tracking, description: str, *, role: Role | None = None, refers_to: str | tuple[str, ...] = ()
) -> Any:
    """A field that `refers_to` other kinds holds their keys; a value that is no key is shown as it is."""
    kinds = (refers_to,) if isinstance(refers_to, str) else refers_to
    declared: dict[str, Any] = {"tracking": tracking, "role": role, "refers_to": kinds}
    return Field(default=None, description=description, json_schema_extra=declared)


# The helper for "state" has another name, because several kinds have a column called that.
config = partial(_tracked, "config")
fact = partial(_tracked, "state")
routine = partial(_tracked, "routine")
quiet = partial(_tracked, "quiet")


def _in_lower_case_if_mac(text: str) -> str:
    return parse_mac(text) or text if text.count(":") == 5 else text


# A set: order and repetition mean nothing.
Texts = Annotated[
    list[str], AfterValidator(lambda texts: sorted({_in_lower_case_if_mac(text) for text in texts if text}))
]


class Entity(SQLModel):
    """One thing, as one poll saw it. A field that is not passed is unobserved."""

    model_config = {"coerce_numbers_to_str": True, "extra": "forbid"}

    # The columns that a list shows.
    brief: ClassVar[tuple[str, ...]] = ()
    named_by: ClassVar[tuple[str, ...]] = ("name",)
    # How being added or removed is logged.
    membership: ClassVar[Tracking] = "config"
    # Whether its things stand in policies, at positions.
    is_ordered: ClassVar[bool] = False
    # Whether a drop in uptime is an event.
    reboots: ClassVar[bool] = False
    # Whether a sample in which no counter moved is left out.
    skips_idle_samples: ClassVar[bool] = False
    metrics: ClassVar[tuple[Metric, ...]] = ()

    key: str
    name: str | None = config("What people call it; its key where it has no name.", role="text")
    attributes: dict[str, Any] | None = None

    def __init__(self, **values: Any) -> None:
        observed = {name: None if value == "" else value for name, value in values.items() if value is not UNOBSERVED}
        # SQLModel's own __init__ adds only what table models need, at several times the cost.
        validate = partial(self.__pydantic_validator__.validate_python, self_instance=self)
        try:
            validate(observed)
        except ValidationError as error:
            # An odd reading costs that field. Odd configuration costs the row, so that it is reported.
            odd = {str(problem["loc"][0]) for problem in error.errors(include_url=False)}
            if not all(map(self._is_reading, odd)):
                raise
            validate({name: value for name, value in observed.items() if name not in odd})

    @classmethod
    def _is_reading(cls, name: str) -> bool:
        declared = cls.model_fields[name].json_schema_extra if name in cls.model_fields else None
        return isinstance(declared, dict) and declared["tracking"] != "config"

    @classmethod
    def kind_name(cls) -> str:
        return re.sub("(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    @classmethod
    def declaration(cls) -> Kind:
        columns = {}
        for name, field in cls.model_fields.items():
            declared: Any = field.json_schema_extra
            if declared:
                columns[name] = Column(name, _sql_type(field.annotation), field.description or "", **declared)
        return Kind(
            name=cls.kind_name(),
            description=" ".join(inspect.cleandoc(cls.__doc__ or "").split()),
            columns=columns,
            brief=cls.brief,
            named_by=cls.named_by,
            membership=cls.membership,
            is_ordered=cls.is_ordered,
            reboots=cls.reboots,
            skips_idle_samples=cls.skips_idle_samples,
            metrics=cls.metrics,
        )


def _sql_type(annotation: Any) -> str:
    if get_origin(annotation) in (Union, UnionType, Annotated):
        return _sql_type(next(inner for inner in get_args(annotation) if inner is not NoneType))
    if get_origin(annotation) is list:
        return _sql_type(get_args(annotation)[0]) + "[]"
    return _SQL_TYPES[annotation]
