"""Tests whether a way in from the internet has the name, address or port that someone searches `exposure` for.

An end of a way is one of its columns of addresses or ports. It holds a list of addresses, ports and names of objects,
which may be inverted ("not ...") or cut short ("... and 3 more").
"""

import re
from functools import cached_property

from analysis.answers.answer import Row
from analysis.firewall.engine.openings import Opening
from analysis.query.address_and_port_terms import (
    PROTOCOL_SPELLINGS,
    Sought,
    fragment_pattern,
    numbers_in,
    parse_address_with_port,
    parse_sought,
    ports_in,
)
from analysis.query.network_state import NetworkState
from analysis.query.object_search import HoldingObject, holder_kinds, objects_holding
from analysis.query.point_in_time import versions_at
from analysis.query.sql_builder import fetch, in_
from analysis.text.letter_case import fold
from store.addresses import address_span, parse_mac

_NAME_COLUMNS = ("name", "host", "workload")
_END_COLUMNS = ("public_ip", "public_ports", "inside_ip", "inside_ports", "allowed_from")
_PROTOCOLS_OF_VPNS = {"wireguard": "udp", "l2tp": "udp"}
# How a long list of addresses or ports ends.
_AND_MORE = re.compile(r" and [0-9]+ more$")

# True, False, or None where the way has something whose addresses or ports are not known.
Match = bool | None


class WaySearch:
    """A search of the ways in for one text. `openings` are all those that will be tested."""

    def __init__(self, state: NetworkState, text: str, openings: list[Opening]) -> None:
        self._state = state
        self._text = text
        self._openings = openings
        # The address, the port or both that the text spells. Empty for any other text, such as a name.
        self._terms = _parse_terms(text)
        self._objects_by_sought: dict[Sought, dict[tuple[str, str], HoldingObject]] = {}

    def finds(self, opening: Opening, row: Row, host_keys: list[str]) -> Match:
        """Return whether the way has the text, or None if that cannot be told.

        `row` is the way as the answer shows it. `host_keys` are the keys, often MACs, of the machines that it leads to.
        """
        if not self._terms:
            return self._has_text(opening, row, host_keys)
        # A way that is called "Camera 8080" is found by 8080, whatever its ports.
        if len(self._terms) == 1 and any(_is_named_for(row[column] or "", self._terms[0]) for column in _NAME_COLUMNS):
            return True
        matches = []
        for term in self._terms:
            if term.is_port:
                matches.append(self._has_port(opening, term))
            else:
                matches.append(self._has_address(opening, term))
        return _all_of(matches)

    def _has_text(self, opening: Opening, row: Row, host_keys: list[str]) -> bool:
        """Return whether a way has the search text, where that is no whole address or port.

        The text may be part of an IPv4 address, a protocol, a MAC or part of a name. `row` is the way as the answer
        shows it, and `host_keys` are the keys, often MACs, of the machines that it leads to.
        """
        wanted = fold(self._text)
        texts = [str(row[column] or "") for column in (*_NAME_COLUMNS, *_END_COLUMNS)]
        if pattern := fragment_pattern(wanted):
            return any(re.search(pattern, text) for text in texts)
        protocol = _protocol_of(opening) or "any"
        if wanted in PROTOCOL_SPELLINGS and protocol in PROTOCOL_SPELLINGS[wanted]:
            return True
        return parse_mac(wanted) in host_keys or any(wanted in fold(text) for text in texts)

    def _has_address(self, opening: Opening, address: Sought) -> Match:
        """Return whether an address is among a way's public addresses, inside addresses or allowed sources."""
        if opening.inside_ip == "any":
            return True
        ends = [end for end in (opening.public_ip, opening.inside_ip, opening.allowed_from) if end]
        match = _any_of([self._end_has(opening, end, address) for end in ends])
        # The addresses of a large object are shown only in part, so look the object up by its key.
        keys = [key for key in (opening.public_key, opening.inside_key) if key]
        if match is None and any((opening.controller, key) in self._objects_holding(address) for key in keys):
            return True
        return match

    def _has_port(self, opening: Opening, port: Sought) -> Match:
        """Return whether a port is among a way's public or inside ports, for a protocol that the way carries."""
        protocol = _protocol_of(opening)
        ends = [end for end in (opening.public_ports, opening.inside_ports) if end]
        # For a rule with several protocols, `protocol` holds the ports too, as in "tcp/80, udp/53".
        if protocol and ("/" in protocol or "," in protocol):
            return self._end_has(opening, protocol, port)
        wanted_protocols = [port.protocol] if port.protocol else ["tcp", "udp"]
        if not any(port._replace(protocol=wanted).fits_protocol(protocol) for wanted in wanted_protocols):
            return False
        if ends:
            return _any_of([self._end_has(opening, end, port) for end in ends])
        # A rule without ports has them all. A VPN server, which is stored as a "network", has unknown ones.
        return None if opening.kind == "network" else True

    def _end_has(self, opening: Opening, end: str, sought: Sought) -> Match:
        """Return whether one end of a way has an address or port, written out or inside an object that it names.

        `end` is a text such as "10.0.0.5, Web servers and 3 more". Return None if it is inverted, or if nothing matches
        but it is cut short or names an object whose content is not stored.
        """
        if end.startswith(("not ", "!")):
            return None
        shown = _AND_MORE.sub("", end)
        if sought.is_in(shown):
            return True
        is_partly_unknown = shown != end
        for name in _names_in(shown):
            holders = self._objects_holding(sought).values()
            if any((holder.controller, holder.name) == (opening.controller, name) for holder in holders):
                return True
            if (opening.controller, name) not in self._known_names:
                is_partly_unknown = True
        return None if is_partly_unknown else False

    def _objects_holding(self, sought: Sought) -> dict[tuple[str, str], HoldingObject]:
        """Return, by controller and key, the objects and networks that hold an address or port."""
        if sought not in self._objects_by_sought:
            controllers = {opening.controller for opening in self._openings}
            self._objects_by_sought[sought] = objects_holding(self._state.context, controllers, self._state.at, sought)
        return self._objects_by_sought[sought]

    @cached_property
    def _known_names(self) -> set[tuple[str, str]]:
        """The (controller, name) of each object that the ways' ends name and whose addresses or ports are stored."""
        context = self._state.context
        names = set()
        for opening in self._openings:
            for column in _END_COLUMNS:
                names.update(_names_in(getattr(opening, column) or ""))
        kinds = holder_kinds(context, "addresses") + holder_kinds(context, "ports")
        # `spans` are its own addresses or ports. A group, or a zone with networks, has its content through its members.
        has_content = (
            "len(spans) > 0 OR kind = 'port_object' OR (fields->>'type') = 'group' "
            "OR json_array_length(fields, 'networks') > 0"
        )
        where = in_("name", names).and_in("kind", kinds).and_(has_content)
        return set(fetch(context.snapshot, t"SELECT controller, name FROM {versions_at(where, self._state.at)}"))


def _parse_terms(text: str) -> list[Sought]:
    """Return the address or port that a text is, or both for one such as 10.0.0.5:22. Any other text has no terms."""
    if sought := parse_sought(text):
        return [sought]
    return list(parse_address_with_port(text) or ())


def _names_in(end: str) -> list[str]:
    """Return the parts of an end that are names of objects, as opposed to addresses or ports."""
    parts = (part.strip() for part in end.split(","))
    return [part for part in parts if part and not (address_span(part) or ports_in(part))]


def _is_named_for(name: str, sought: Sought) -> bool:
    """Return whether a name has exactly this address or port in it.

    "Camera 8080" has the port 8080. It has neither tcp/8080, since it names no protocol, nor the range 8000-9000.
    """
    if sought.is_port:
        return sought in numbers_in(name)
    return sought.is_exactly_in(name)


def _protocol_of(opening: Opening) -> str | None:
    """Return the protocol that a way carries. A VPN server has its type in that field, such as wireguard-server."""
    if opening.kind == "network":
        vpn_type, _, _ = (opening.protocol or "").partition("-")
        return _PROTOCOLS_OF_VPNS.get(vpn_type)
    return opening.protocol


def _all_of(matches: list[Match]) -> Match:
    """Return False if any is False; otherwise None if any is unknown; otherwise True."""
    if False in matches:
        return False
    return None if None in matches else True


def _any_of(matches: list[Match]) -> Match:
    """Return True if any is True; otherwise None if any is unknown; otherwise False."""
    if True in matches:
        return True
    return None if None in matches else False
