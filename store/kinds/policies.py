"""The kinds that a firewall manager keeps beside its rules, such as policies, VPNs and hit counts."""

from datetime import datetime

from store.kinds.base import Entity, RuleObject, Texts, config, quiet, routine

_OBJECTS = ("address_object", "port_object", "url_object")
_FIREWALLS = ("device", "device_group")
_ZONELESS = "The FMC gives its local time without a zone. That is read as UTC, so it can be up to 14 hours off."


class FirewallPolicy(Entity):
    """A list of rules that can be assigned to firewalls. This is what is saved, which may not be deployed."""

    brief = ("type", "default_action", "parent", "prefilter")
    unknown_users = None

    type: str | None = config("access, prefilter or nat.")
    default_action: str | None = config("When no rule matches: allow, block, trust, inherit_from_parent and so on.")
    parent: str | None = config("The policy whose rules it inherits.", refers_to="firewall_policy")
    prefilter: str | None = config("The policy that is evaluated before it.", refers_to="firewall_policy")


class PolicyAssignment(Entity):
    """The firewalls that a policy applies to."""

    brief = ("type", "targets")

    name: str | None = quiet("Says which policy.", role="text")
    policy: str | None = quiet("The policy.", refers_to="firewall_policy")
    type: str | None = config("access, prefilter, nat, or the vendor's word for another sort of policy.")
    targets: Texts | None = config("Firewalls, pairs, clusters or groups.", refers_to=_FIREWALLS)


class UrlObject(RuleObject):
    """A named URL, or a group of them."""

    brief = ("type", "members")
    in_rules_as = "other"
    defined_by = ("members",)

    type: str | None = config("url or group.")
    members: Texts | None = config("URLs or other objects.", role="text", refers_to="url_object")


class Override(Entity):
    """Another value that an object has on one firewall, or in one domain."""

    brief = ("object", "target", "members")

    name: str | None = quiet("The object and where.", role="text")
    object: str | None = config("The object.", refers_to=_OBJECTS)
    target: str | None = config("Where it has this value.", refers_to=(*_FIREWALLS, "site"))
    members: Texts | None = config("The value, or a group's members.", role="address", refers_to=_OBJECTS)


class Vpn(Entity):
    """A site-to-site VPN. Its endpoints and IKE settings are in its attributes; its keys are not stored."""

    brief = ("topology", "devices")

    topology: str | None = config("point_to_point, hub_and_spoke or full_mesh.")
    devices: Texts | None = config("The managed firewalls among its endpoints.", refers_to=_FIREWALLS)


class Undeployed(Entity):
    """A firewall, pair or cluster with saved changes that it does not enforce yet. No row means none."""

    brief = ("policies", "changes")
    membership = "state"
    can_use = "nothing"

    name: str | None = quiet("Says which firewall, pair or cluster.", role="text")
    devices: Texts | None = quiet("Its units.", refers_to="device")
    policies: Texts | None = quiet("The policies that are out of date on it.")
    changes: Texts | None = routine("What is waiting, and who saved it.")
    deploying: bool | None = quiet("Whether a deployment is under way.")


class HitCount(Entity):
    """How often a rule has matched on one firewall, when its manager last asked it. Zero does not prove it unused."""

    brief = ("device", "hits", "last_hit_at", "fetched_at")
    membership = "quiet"
    can_use = "nothing"

    name: str | None = quiet("Says which rule.")
    rule: str | None = quiet("The rule; or a default action, which is not one.", refers_to="firewall_rule")
    device: str | None = quiet("The firewall.", refers_to="device")
    hits: int | None = quiet("Matches since the firewall restarted or they were cleared.")
    last_hit_at: datetime | None = quiet(f"When it last matched; NULL, with 0 hits, is never. {_ZONELESS}")
    fetched_at: datetime | None = quiet(f"The age of this row: when the manager last asked. {_ZONELESS}")


class Mention(Entity):
    """Something that rules refer to and of which only the name is kept, such as an intrusion policy or a user."""

    brief = ("type",)
    membership = "quiet"
    in_rules_as = "other"
    can_use = "nothing"

    type: str | None = quiet("The vendor's word for it.")
