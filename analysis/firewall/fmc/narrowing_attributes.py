"""Which attributes of an FMC's rule narrow what it matches."""

from typing import Any

from analysis.query.rule_conditions import RuleVersion, flatten_settings, stands_for_any

# Attributes of a NAT rule that say how it translates or who made it.
_NOT_CONDITIONS = {"description", "metadata", "dns", "noProxyArp", "routeLookup"}


def narrowing_attributes(rule: RuleVersion) -> dict[str, Any]:
    """Return, by path, the attributes of a rule that may narrow what it matches."""
    if rule.kind == "firewall_rule":
        # The collector names every part of such a rule that may narrow it; the rest are inspection and logging.
        # "bidirectional" is added because it decides whether a tunnel rule matches in one direction or in both.
        names = [*(rule.fields.get("other_conditions") or ()), "bidirectional"]
        settings = {name: rule.attributes[name] for name in names if name in rule.attributes}
    else:
        settings = {name: value for name, value in rule.attributes.items() if name not in _NOT_CONDITIONS}
    return {path: value for path, value in flatten_settings(settings) if not stands_for_any(value)}
