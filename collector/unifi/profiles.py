"""Profiles, groups, accounts, vouchers and settings."""

from collections import Counter

from collector.mapping import Row, identify, lowered, number
from collector.scrubbing import Scrubber
from collector.unifi.api import SiteApi
from collector.unifi.collection import Collection
from store.kinds.profiles import PortProfile, RadiusProfile, RadiusUser, UserGroup, Voucher
from store.kinds.systems import Setting
from store.kinds.wireless import ApGroup
from store.writing.batch import Listing

_LIMITS = {"download_kbps": "qos_rate_max_down", "upload_kbps": "qos_rate_max_up"}


def _limits(row: Row, scrubber: Scrubber) -> Row:
    return {column: None if number(row.get(name)) == -1 else row.get(name) for column, name in _LIMITS.items()}


PORT_PROFILES = Collection(
    PortProfile, "rest/portconf", copied={"name": "name", "network": "native_networkconf_id", "poe_mode": "poe_mode"}
)
USER_GROUPS = Collection(UserGroup, "rest/usergroup", copied={"name": "name"}, derive=_limits, dropped=_LIMITS.values())
AP_GROUPS = Collection(ApGroup, "apgroups", copied={"name": "name", "devices": "device_macs"})
RADIUS_PROFILES = Collection(
    RadiusProfile,
    "rest/radiusprofile",
    copied={"name": "name", "uses_gateway": "use_usg_auth_server"},
    defaults={"use_usg_auth_server": False},
)
RADIUS_USERS = Collection(
    RadiusUser,
    "rest/account",
    copied={"name": "name", "vlan": "vlan"},
    derive=lambda row, scrubber: {"password": scrubber.secret(row.get("x_password"))},
    dropped=["x_password"],
)
VOUCHERS = Collection(
    Voucher,
    "stat/voucher",
    copied={
        "name": "note",
        "created_at": "create_time",
        "created_by": "admin_name",
        "minutes": "duration",
        "quota": "quota",
        "used": "used",
    },
    derive=lambda row, scrubber: {"status": lowered(row.get("status"))},
    # Ten digits are too few to be safe even as a fingerprint. The times follow from use.
    dropped=["code", "status", "status_expires", "start_time", "end_time"],
    required=("duration",),
)
_SETTINGS = Collection(Setting, "rest/setting", copied={"name": "key"}, required=("key",))


def read_settings(api: SiteApi) -> Listing:
    rows = _SETTINGS.fetch(api)
    sections = Counter(identify(row, lambda row: row["key"]) for row in rows)
    listing = _SETTINGS.listing(
        rows, api.scrubber, lambda row: row["key"] if sections[row["key"]] == 1 else f"{row['key']}/{row['_id']}"
    )
    listing.is_built_in = lambda fields: True
    return listing
