"""Reads the lists of ports and of domains that rules of several kinds have."""

from typing import Any

from collector.base.scrubbing import Scrubber


def port_list(ports: Any) -> list[str]:
    """Return the ports and ranges in a text such as "80, 8000-8010"."""
    if ports in (None, ""):
        return []
    return str(ports).replace(" ", "").split(",")


def domain_list(members: Any, scrubber: Scrubber) -> list[str] | None:
    """Return the domains in a list whose members are texts or objects, or None if there are none."""
    if not isinstance(members, list):
        return None
    domains = []
    for member in members:
        domain = member.get("domain") if isinstance(member, dict) else member
        if domain and isinstance(domain, str):
            domains.append(scrubber.value_of("domain", domain))
    return domains or None
