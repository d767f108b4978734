"""Controllers and how they divide what they manage."""

from store.kinds.base import Entity, config, routine, state


class Site(Entity):
    """A part of a controller with its own configuration. Its key is the `site` of everything in it."""


class System(Entity):
    """The controller's own software."""

    brief = ("version", "update_available")

    version: str | None = state("Version of the management application.")
    os_version: str | None = state("Version of the system that it runs on.")
    update_available: bool | None = routine("Whether a newer version is on offer.")
    timezone: str | None = config("Time zone that its schedules use.")
