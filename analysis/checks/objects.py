"""Checks for objects that nothing uses, or that have the same content as another."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from analysis.checks.declaration import check
from analysis.checks.findings import Finding, finding_about
from analysis.dependencies.kind_lists import object_kinds, rule_kinds
from analysis.dependencies.where_used import POSSIBLE_KEY
from analysis.firewall.engine.addresses import parse_addresses
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.point_in_time import versions_at
from analysis.query.sql_builder import compose, fetch
from analysis.text.phrases import listed

# Besides rules and groups, these kinds can use an object.
_OTHER_USERS = ("route", "interface", "vpn", "override")
_MAX_CONTENT_LENGTH = 80


@check("Objects that nothing collected uses.")
def unused_objects(state: NetworkState) -> Iterator[Finding]:
    """Find objects whose key nothing mentions, on controllers where everything that could use one was read.

    Built-in objects are left out.
    """
    objects = _custom_objects(state)
    possible_users = [*rule_kinds(state.context), *_OTHER_USERS, *object_kinds(state.context)]
    # They are searched by SQL and not loaded through `state`, so it must be told that the answer rests on them.
    state.kinds_read.update(possible_users)
    controllers = sorted({entity.controller for entity in objects})
    mentioned = _mentioned_keys(state, controllers)

    fully_read = set()
    for controller in controllers:
        unread = [kind for kind in possible_users if not state.is_fully_collected(controller, kind)]
        if unread:
            state.unjudged.append(
                f"whether the objects of {controller} are used, since not all of these were read: {', '.join(unread)}."
            )
        else:
            fully_read.add(controller)

    for entity in objects:
        if entity.controller in fully_read and (entity.controller, entity.key) not in mentioned:
            evidence = f"No collected rule, group, route or VPN uses it ({_describe_content(entity)})."
            yield finding_about(entity, "low", evidence, "Delete it, if the controller finds no other use.")


@check("Objects of one site that have the same content.")
def duplicate_objects(state: NetworkState) -> Iterator[Finding]:
    """Find objects of one site and kind that stand for the same addresses, ports or URLs, except built-in ones."""
    by_content = defaultdict(list)
    for entity in _custom_objects(state):
        # Objects with no stored content are not compared, or they would all be equal.
        if entity.get("members") or entity.get("protocol") or entity.get("ports"):
            by_content[entity.controller, entity.site, entity.kind, _comparable_content(entity)].append(entity)
    for group in by_content.values():
        if len(group) == 1:
            continue
        # Leave out an object that can be overridden, since it may have other content on some firewall.
        model = state.context.vendor(group[0].controller).firewall
        duplicates = [entity for entity in group if not model.can_be_overridden(entity)]
        if len(duplicates) > 1:
            first, *others = duplicates
            names = listed((other.name for other in others), 5)
            evidence = f"{names} has the same content ({_describe_content(first)})."
            yield finding_about(first, "low", evidence, "Keep one, and point the rules at it.")


def _custom_objects(state: NetworkState) -> list[EntityVersion]:
    """Return the objects that an admin made, as opposed to those that came with the controller."""
    kinds = object_kinds(state.context)
    state.preload(kinds)
    objects = [*state.entities_of(kind) for kind in kinds]
    return [entity for entity in objects if not entity.get("built_in")]


def _mentioned_keys(state: NetworkState, controllers: list[str]) -> set[tuple[str, str]]:
    """Return every text in these controllers' configuration that may be a key, each with its controller.

    Each is a pair (controller, text). The stored JSON is searched as text, so a key counts in whatever field.
    """
    where = compose(t"list_contains({controllers}::VARCHAR[], controller) AND kind NOT IN ('client', 'hit_count')")
    # An override names the object that it overrides, but does not use it. It uses only its members.
    searched_text_sql = t"if(kind = 'override', fields->>'members', fields) || attributes"
    query = t"""
        SELECT DISTINCT controller, unnest(regexp_extract_all({searched_text_sql}, {POSSIBLE_KEY}, 1))
        FROM {versions_at(where, state.at)}"""
    return set(fetch(state.context.snapshot, query))


def _comparable_content(entity: EntityVersion) -> Hashable:
    """Return a value that is equal for objects with the same content, however their addresses are written."""
    members = frozenset(parse_addresses(member) or member for member in entity.get("members") or ())
    return members, entity.get("protocol"), entity.get("icmp"), tuple(entity.get("ports") or ())


def _describe_content(entity: EntityVersion) -> str:
    """Return a short text for what an object stands for, such as 10.0.0.0/8 or tcp/443."""
    service_parts = [entity.get("protocol"), ",".join(entity.get("ports") or ()), entity.get("icmp")]
    service = "/".join(part for part in service_parts if part)
    content = str(entity.get("value") or service or entity.get("type") or "group")
    if len(content) > _MAX_CONTENT_LENGTH:
        return f"{content[:_MAX_CONTENT_LENGTH]}…"
    return content
