"""The walk through groups that contain other groups, outwards from a member or inwards from a group.

Nesting is worked out when a question is asked, and is not stored, so that an edit of one object stays one change.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import NamedTuple


class Link[Key, Entity](NamedTuple):
    """One step of a walk: from a key to an entity that contains it, or to one that it contains."""

    from_key: Key
    # What tells this entity from every other, such as its entity id.
    identity: Hashable
    # Whatever the caller wants to get back.
    entity: Entity
    # The key from which the walk goes on, which is usually the entity's own. None ends the walk here.
    next_key: Key | None


class Reached[Key, Entity](NamedTuple):
    """An entity that a walk came to, and how it got there."""

    entity: Entity
    # The key from which the walk started.
    origin: Key
    # The groups between the origin and the entity, starting at the origin's end. Empty if the link is direct.
    through: tuple[Entity, ...]


def walk_groups[Key, Entity](
    origins: Iterable[Key],
    links_from: Callable[[Collection[Key]], Iterable[Link[Key, Entity]]],
    *,
    once_per_origin: bool = True,
) -> list[Reached[Key, Entity]]:
    """Return every entity that the origins lead to, nearest first, each by its shortest path.

    `links_from` is called once for each level of nesting with all of that level's keys, so that a level can be one
    query. Links from any other key are ignored. It also sets the direction: to the groups around each key, or to its
    members. An origin is in the result only if a link leads to it. Groups that contain each other are safe.

    An entity comes once for each origin that leads to it. With `once_per_origin=False` it comes only once in all,
    which is much less work where there are thousands of origins.

    For example, if the group Servers has the object nas, and All has Servers, then a walk outwards from nas reaches
    Servers with `through` empty, and All with `through` holding Servers.
    """
    reached: dict[Hashable, Reached[Key, Entity]] = {}
    # For each key of a level, the ways by which the walk came to it: an origin, and the groups since.
    level: dict[Key, list[tuple[Key, tuple[Entity, ...]]]] = {origin: [(origin, ())] for origin in origins}
    while level:
        next_level = defaultdict(list)
        for link in links_from(level.keys()):
            for origin, through in level.get(link.from_key, ()):
                visit = (link.identity, origin) if once_per_origin else link.identity
                if visit in reached:
                    continue
                reached[visit] = Reached(link.entity, origin, through)
                if link.next_key is not None:
                    next_level[link.next_key].append((origin, (*through, link.entity)))
        level = next_level
    return list(reached.values())
