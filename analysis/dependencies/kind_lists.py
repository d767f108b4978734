"""The names of the kinds that have a trait, for the searches that must name the kinds that they read."""

from analysis.answers.context import Context
from store.catalogue import kinds_with


def rule_kinds(context: Context) -> list[str]:
    """Return the kinds that match traffic, such as firewall_rule and port_forward."""
    return list(kinds_with(context.snapshot.kinds, lambda kind: kind.is_rule))


def object_kinds(context: Context) -> list[str]:
    """Return the kinds of named values that exist for rules to use, such as address_object."""
    return list(kinds_with(context.snapshot.kinds, lambda kind: kind.is_object))


def machine_kinds(context: Context) -> list[str]:
    """Return the kinds that hold an IP address of their own, such as client."""
    return list(kinds_with(context.snapshot.kinds, lambda kind: kind.is_machine))


def user_kinds(context: Context) -> list[str]:
    """Return the kinds whose entities can use another entity.

    A user, here and in this whole package, is an entity that refers to another, as a rule does to an object. It is not
    a person.
    """
    return list(kinds_with(context.snapshot.kinds, lambda kind: kind.can_use != "nothing"))
