"""The kinds for a server's plugins, power, licence and API keys."""

from datetime import datetime

from store.catalogue import Metric
from store.kinds.base import Entity, Texts, config, fact, quiet


class Plugin(Entity):
    """An installed plugin. The API does not tell its version."""

    can_use = "nothing"


class Ups(Entity):
    """A battery backup."""

    brief = ("model", "status")
    membership = "state"
    can_use = "nothing"
    metrics = (
        Metric("charge_percent", "gauge_1", "Battery charge. NULL where the UPS does not report it."),
        Metric("load_percent", "gauge_2", "Load. NULL where the UPS does not report it."),
        Metric("runtime_seconds", "gauge_3", "Estimated time on battery."),
    )

    device: str | None = quiet("The device that it is, where its controller lists it as one.", refers_to="device")
    model: str | None = fact("Its model.", role="text")
    status: str | None = fact("One or more words: online (on mains), onbatt, lowbatt, commlost (link lost) and so on.")


class Licence(Entity):
    """The state of a server's licence. The key file and what it is bound to are never read."""

    brief = ("type", "state", "expires_at", "updates_until")
    can_use = "nothing"

    type: str | None = config("Such as trial, starter or pro.")
    state: str | None = fact("The type while it is valid; otherwise an error such as eexpired or eguid.")
    expires_at: datetime | None = fact("NULL if it does not expire.")
    updates_until: datetime | None = fact("When its right to updates ends; NULL if it does not.")


class Caller(Entity):
    """The API key that Yesternet calls a server with. This is not a list of users: the API has none."""

    brief = ("roles", "permissions")
    can_use = "nothing"

    description: str | None = config("As its maker described it.")
    roles: Texts | None = config("Such as viewer or admin.")
    permissions: Texts | None = config("What it may do beyond its roles, as resource:action.")


class ApiKey(Caller):
    """A server's API key, without its value. Collected only where list_api_keys is set."""

    created_at: datetime | None = config("When it was made.")
