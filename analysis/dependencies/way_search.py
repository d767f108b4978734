"""Whether a way in from the internet has the name, address or port that someone asks about."""

import re
from functools import cached_property

from analysis.answers.question import Row
from analysis.firewall.engine.openings import Opening
from analysis.query.entities import versions_at
from analysis.query.network_state import NetworkState
from analysis.query.object_search import ADDRESS_HOLDERS, PORT_HOLDERS, StandIn, stand_ins
from analysis.query.search_terms import (
    PROTOCOL_SPELLINGS,
    Sought,
    fragment_pattern,
    numbers_in,
    parse_address_with_port,
    parse_sought,
    ports_in,
)
from analysis.query.sql import in_
from analysis.text.letter_case import fold
from store.addresses import address_span, parse_mac

_NAMES = ("name", "host", "workload")
_ENDS = ("public_ip", "public_ports", "inside_ip", "inside_ports", "allowed_from")
_PROTOCOLS_OF_VPNS = {"wireguard": "udp", "l2tp": "udp"}
# How a long list of addresses or ports ends.
_CUT = re.compile(r" and [0-9]+ more$")

# True, False, or None where the way has something whose addresses or ports are not known.
Finding = bool | None


class WaySearch:
    """Tests ways against one text. `openings` are all those that will be tested."""

    def __init__(self, state: NetworkState, text: str, openings: list[Opening]) -> None:
        self._state = state
        self._text = text
        self._openings = openings
        sought = parse_sought(text)
        self._sought = (sought,) if sought else parse_address_with_port(text) or ()
        self._stand_ins: dict[Sought, dict[tuple[str, str], StandIn]] = {}

    def finds(self, opening: Opening, row: Row, host_keys: list[str]) -> Finding:
        """Return whether the way has the text. `row` is how it is shown, and `host_keys` are its hosts' keys."""
        if not self._sought:
            return self._has_text(opening, row, host_keys)
        if len(self._sought) == 1 and any(_is_named_for(row[name] or "", self._sought[0]) for name in _NAMES):
            return True
        findings = [
            self._has_port(opening, one) if one.is_port else self._has_address(opening, one) for one in self._sought
        ]
        if False in findings:
            return False
        return None if None in findings else True

    def _has_text(self, opening: Opening, row: Row, host_keys: list[str]) -> bool:
        wanted = fold(self._text)
        texts = [str(row[name] or "") for name in (*_NAMES, *_ENDS)]
        if pattern := fragment_pattern(wanted):
            return any(re.search(pattern, text) for text in texts)
        if wanted in PROTOCOL_SPELLINGS and (_protocol_of(opening) or "any") in PROTOCOL_SPELLINGS[wanted]:
            return True
        return parse_mac(wanted) in host_keys or any(wanted in fold(text) for text in texts)

    def _has_address(self, opening: Opening, address: Sought) -> Finding:
        if opening.inside_ip == "any":
            return True
        ends = [end for end in (opening.public_ip, opening.inside_ip, opening.allowed_from) if end]
        finding = _any_of([self._end_has(opening, end, address) for end in ends])
        # The addresses of a large object are shown only in part.
        keys = [key for key in (opening.public_key, opening.inside_key) if key]
        if finding is None and any((opening.controller, key) in self._stand_ins_for(address) for key in keys):
            return True
        return finding

    def _has_port(self, opening: Opening, port: Sought) -> Finding:
        protocol = _protocol_of(opening)
        ends = [end for end in (opening.public_ports, opening.inside_ports) if end]
        # A rule for several protocols has its ports among them, as in "tcp/80, udp/53".
        if protocol and ("/" in protocol or "," in protocol):
            return self._end_has(opening, protocol, port)
        if not any(port._replace(protocol=port.protocol or name).fits_protocol(protocol) for name in ("tcp", "udp")):
            return False
        if ends:
            return _any_of([self._end_has(opening, end, port) for end in ends])
        # A rule without ports has them all, but a VPN server's are unknown.
        return None if opening.kind == "network" else True

    def _end_has(self, opening: Opening, end: str, sought: Sought) -> Finding:
        """An end is a list of addresses, ports and objects' names, or the opposite of one."""
        if end.startswith(("not ", "!")):
            return None
        if sought.is_in(_CUT.sub("", end)):
            return True
        findings: list[Finding] = [None] if _CUT.search(end) else []
        for name in _names_in(_CUT.sub("", end)):
            holders = self._stand_ins_for(sought).values()
            if any((holder.controller, holder.name) == (opening.controller, name) for holder in holders):
                return True
            findings.append(False if (opening.controller, name) in self._known_names else None)
        return _any_of(findings)

    def _stand_ins_for(self, sought: Sought) -> dict[tuple[str, str], StandIn]:
        if sought not in self._stand_ins:
            controllers = {opening.controller for opening in self._openings}
            self._stand_ins[sought] = stand_ins(self._state.context, controllers, self._state.at, sought)
        return self._stand_ins[sought]

    @cached_property
    def _known_names(self) -> set[tuple[str, str]]:
        """The names in the ways' ends, by controller, whose addresses or ports are stored."""
        ends = (getattr(opening, end) or "" for opening in self._openings for end in _ENDS)
        where = in_("name", {name for end in ends for name in _names_in(end)})
        where = where.and_in("kind", (*ADDRESS_HOLDERS, *PORT_HOLDERS)).and_(
            "len(spans) > 0 OR kind = 'port_object' OR (fields->>'type') = 'group' "
            "OR json_array_length(fields, 'networks') > 0"
        )
        source = versions_at(where, self._state.at)
        return set(self._state.context.snapshot.rows(f"SELECT controller, name FROM {source.text}", source.parameters))


def _names_in(end: str) -> list[str]:
    parts = (part.strip() for part in end.split(","))
    return [part for part in parts if part and not (address_span(part) or ports_in(part))]


def _is_named_for(name: str, sought: Sought) -> bool:
    """A number in a name says nothing of the ports around it, or of their protocol."""
    if sought.is_port:
        return sought in numbers_in(name)
    return sought.is_exactly_in(name)


def _protocol_of(opening: Opening) -> str | None:
    if opening.kind == "network":
        return _PROTOCOLS_OF_VPNS.get((opening.protocol or "").partition("-")[0])
    return opening.protocol


def _any_of(findings: list[Finding]) -> Finding:
    if True in findings:
        return True
    return None if None in findings else False
