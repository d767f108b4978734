"""Objects that nothing uses, or that say the same as another."""

from collections import defaultdict
from collections.abc import Iterator

from analysis.checks.findings import Finding, found
from analysis.dependencies.where_used import POSSIBLE_KEY
from analysis.firewall.engine.traffic import addresses_of
from analysis.query.entities import versions_at
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.rule_conditions import RULE_KINDS
from analysis.query.sql import Sql
from analysis.text.phrases import listed
from store.catalogue import OBJECT_KINDS

# Unless all of these were read, nothing can be called unused.
_USERS = (*RULE_KINDS, "route", "interface", "vpn", "override", *OBJECT_KINDS)
_MAX_CONTENT = 80


def unused_objects(state: NetworkState) -> Iterator[Finding]:
    objects = _own_objects(state)
    state.kinds_read.update(_USERS)
    controllers = sorted({item.controller for item in objects})
    # An object's own override does not use it.
    source = versions_at(
        Sql("list_contains(?::VARCHAR[], controller) AND kind NOT IN ('client', 'hit_count')", [controllers]), state.at
    )
    used = set(
        state.context.snapshot.rows(
            "SELECT DISTINCT controller, unnest(regexp_extract_all(if(kind = 'override', fields->>'members', "
            f"fields) || attributes, ?, 1)) FROM {source.text}",
            [POSSIBLE_KEY, *source.parameters],
        )
    )
    unread = {name: [kind for kind in _USERS if not state.was_read_whole(name, kind)] for name in controllers}
    state.unjudged += [
        f"whether the objects of {name} are used, since not all of these were read: {', '.join(kinds)}."
        for name, kinds in unread.items()
        if kinds
    ]
    for item in objects:
        if not unread[item.controller] and (item.controller, item.key) not in used:
            evidence = f"No collected rule, group, route or VPN uses it ({_content(item)})."
            yield found("low", item, evidence, "Delete it, if the controller finds no other use.")


def duplicate_objects(state: NetworkState) -> Iterator[Finding]:
    alike = defaultdict(list)
    for item in _own_objects(state):
        members = item["members"] or ()
        if members or item.get("protocol") or item.get("ports"):
            content = frozenset(addresses_of(member) or member for member in members)
            alike[
                item.controller,
                item.site,
                item.kind,
                content,
                item.get("protocol"),
                item.get("icmp"),
                *(item.get("ports") or ()),
            ].append(item)
    for group in (group for group in alike.values() if len(group) > 1):
        # One that can be overridden may differ on a firewall.
        if len(fixed := [item for item in group if not item.attributes.get("overridable")]) > 1:
            first, *others = fixed
            evidence = f"{listed((other.name for other in others), 5)} has the same content ({_content(first)})."
            yield found("low", first, evidence, "Keep one, and point the rules at it.")


def _own_objects(state: NetworkState) -> list[EntityVersion]:
    state.preload(OBJECT_KINDS)
    return [item for kind in OBJECT_KINDS for item in state.all(kind) if not item.get("built_in")]


def _content(item: EntityVersion) -> str:
    ports = "/".join(filter(None, [item.get("protocol"), ",".join(item.get("ports") or ()), item.get("icmp")]))
    content = str(item.get("value") or ports or item["type"] or "group")
    return content if len(content) <= _MAX_CONTENT else f"{content[:_MAX_CONTENT]}…"
