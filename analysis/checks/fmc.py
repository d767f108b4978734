"""What checks need to know from an FMC's own attributes."""

from typing import Any

from analysis.query.network_state import EntityVersion


def inspection_policies(rule: EntityVersion) -> tuple[Any, Any]:
    """Return the intrusion policy and the file policy by which a rule inspects traffic. Either may be None."""
    return rule.attribute("ipsPolicy"), rule.attribute("filePolicy")


def is_overridable(entity: EntityVersion) -> bool:
    """Return whether a firewall may have a value of its own for an object."""
    return bool(entity.attribute("overridable"))
