"""Taking apart a `where` argument, such as `online=false, vlan>10, name~cam`. filters.py gives it its meaning."""

import re
from typing import NamedTuple

from store.errors import BadArgumentError

_OPERATORS = r"(?:!=|<>|!~|>=|<=|==|=|~|>|<)"
_NAME = r"[A-Za-z_][\w.]*+"
_CONDITION = re.compile(rf"(?P<field>{_NAME})\s*+(?P<operator>{_OPERATORS})(?P<value>.*)", re.DOTALL)
# What stands between two conditions: spaces, commas, ; or &, and perhaps "and". It counts only where another condition
# follows, so that a value may have a comma or an "and". The look-behinds and the possessive `++` here and below keep
# the time linear on a long run of spaces.
_SEPARATOR = re.compile(rf"(?<![\s,;&])[\s,;&]++(?:and\s++)?(?={_NAME}\s*+{_OPERATORS})", re.IGNORECASE)
_IS_NULL = re.compile(r"(?<!\s)\s++is\s++(?P<not>not\s++)?null\b", re.IGNORECASE)
# Such as the " or vlan>" in "online=true or vlan>10", which is refused.
_OR_ANOTHER_CONDITION = re.compile(rf"( or |\|)\s*+{_NAME}\s*+{_OPERATORS}", re.IGNORECASE)
_VALUE_SEPARATOR = re.compile(r"\|+|,| or ", re.IGNORECASE)
_OPERATOR_SYNONYMS = {"==": "=", "<>": "!="}
_HINT = "Write conditions with commas between, such as online=false, vlan>10, name~cam, state=exited|paused, ip!=null."
_MAX_CONDITIONS = 20
_MAX_VALUES = 200


class WrittenCondition(NamedTuple):
    """One condition in its three parts, such as `state`, `!=` and `exited|paused`."""

    field_name: str
    # One of = != ~ !~ > >= < <=
    operator: str
    # All that follows the operator, as it was typed.
    value_text: str

    @property
    def is_negated(self) -> bool:
        """Whether the operator is != or !~."""
        return self.operator.startswith("!")

    @property
    def comparison(self) -> str:
        """The operator without its negation."""
        return self.operator.removeprefix("!")

    @property
    def whole_value(self) -> str:
        """The text after the operator, read as one value."""
        return _unquoted(self.value_text)

    @property
    def alternatives(self) -> list[str]:
        """The text after the operator, read as a list of values such as a|b."""
        return [_unquoted(value) for value in _VALUE_SEPARATOR.split(self.value_text)]


def split_conditions(text: str) -> list[str]:
    """Return the text of each condition in a `where` argument.

    For example, "vlan>10 and ip is null" gives ["vlan>10", "ip=null"].
    """
    if not text:
        return []
    text = _IS_NULL.sub(lambda found: "!=null" if found["not"] else "=null", text)
    if _OR_ANOTHER_CONDITION.search(text):
        raise BadArgumentError(f"All conditions must hold; for `or` across fields, use sql. {_HINT}")
    conditions = _SEPARATOR.split(text)
    if len(conditions) > _MAX_CONDITIONS or len(_VALUE_SEPARATOR.findall(text)) >= _MAX_VALUES:
        raise BadArgumentError(
            f"where takes at most {_MAX_CONDITIONS} conditions and {_MAX_VALUES} values. For more, use sql."
        )
    return conditions


def parse_condition(text: str) -> WrittenCondition:
    """Return the parts of one condition, or raise an error that shows how to write one."""
    found = _CONDITION.fullmatch(text.strip().rstrip(", "))
    if not found:
        raise BadArgumentError(f"Cannot read the condition {text.strip()[:80]!r}. {_HINT}")
    operator = _OPERATOR_SYNONYMS.get(found["operator"], found["operator"])
    return WrittenCondition(found["field"], operator, found["value"])


def _unquoted(text: str) -> str:
    """Return a value without the spaces and quotation marks around it."""
    return text.strip().strip("'\"")
