"""The kinds for settings that ports, WLANs and clients share, and for RADIUS accounts and guest passes."""

from datetime import datetime

from store.kinds.base import Entity, Fingerprint, config, fact, routine


class PortProfile(Entity):
    """Settings that several switch ports share."""

    brief = ("network", "poe_mode")
    passes_use_on = True
    unknown_users = None

    network: str | None = config("The untagged network.", refers_to="network")
    poe_mode: str | None = config("auto, off or the vendor's word.")


class UserGroup(Entity):
    """A speed limit that clients and WLANs can be given."""

    brief = ("download_kbps", "upload_kbps")
    unknown_users = None

    download_kbps: int | None = config("NULL is unlimited.")
    upload_kbps: int | None = config("NULL is unlimited.")


class RadiusProfile(Entity):
    """The RADIUS servers that a WLAN, port or VPN asks. They are in its attributes, in order."""

    brief = ("uses_gateway",)
    unknown_users = None

    uses_gateway: bool | None = config("Whether the gateway's own server does the authentication.")


class RadiusUser(Entity):
    """An account on the gateway's RADIUS server."""

    brief = ("vlan",)

    password: Fingerprint | None = config("A fingerprint that changes with the password, which is not kept.")
    vlan: int | None = config("The VLAN that it is put on.")


class Voucher(Entity):
    """A guest pass. Its code is not kept in any form; its name is its note."""

    brief = ("created_at", "minutes", "quota", "used", "status")
    # The controller drops one that is used up or has expired.
    membership = "state"
    can_use = "nothing"

    created_at: datetime | None = fact("When it was issued.")
    created_by: str | None = fact("The admin who issued it.")
    minutes: int | None = config("How long it lasts from first use.")
    quota: int | None = config("How many guests may use it; 0 is any number.")
    used: int | None = routine("How many have.")
    status: str | None = routine("Such as valid_one, valid_multi or used_multiple.")
