"""Profiles, groups, RADIUS accounts and vouchers."""

from collector.base.mapping import Row, as_number, lowered
from collector.base.scrubbing import Scrubber
from collector.unifi.config_list import ConfigList
from collector.unifi.device_settings import has_own_forwarding
from store.kinds.base import UNOBSERVED
from store.kinds.profiles import PortProfile, RadiusProfile, RadiusUser, UserGroup, Voucher
from store.kinds.wireless import ApGroup

# The columns of a user group, each with its attribute.
_RATE_LIMITS = {"download_kbps": "qos_rate_max_down", "upload_kbps": "qos_rate_max_up"}
_UNLIMITED = -1


def _rate_limits(row: Row, scrubber: Scrubber) -> Row:
    """Return a user group's columns `download_kbps` and `upload_kbps`. UniFi's -1, for no limit, becomes None."""
    columns = {}
    for column, attribute in _RATE_LIMITS.items():
        limit = row.get(attribute)
        columns[column] = None if as_number(limit) == _UNLIMITED else limit
    return columns


def _password(row: Row, scrubber: Scrubber) -> Row:
    """Return a RADIUS account's password. Every account has one, but not every admin is sent it."""
    return {"password": scrubber.secret(row["x_password"]) if "x_password" in row else UNOBSERVED}


def _unlogged_in_ap_group(row: Row) -> set[str]:
    """Return the column `devices` for the built-in group, to which the controller adds each adopted access point."""
    return {"devices"} if row.get("attr_hidden_id") == "default" else set()


PORT_PROFILES = ConfigList(
    PortProfile,
    "rest/portconf",
    copied={"name": "name", "network": "native_networkconf_id", "poe_mode": "poe_mode"},
    kept_if={"forward": has_own_forwarding},
)
USER_GROUPS = ConfigList(
    UserGroup,
    "rest/usergroup",
    copied={"name": "name"},
    derive=_rate_limits,
    dropped=_RATE_LIMITS.values(),
)
AP_GROUPS = ConfigList(
    ApGroup,
    "apgroups",
    copied={"name": "name", "devices": "device_macs"},
    unlogged=_unlogged_in_ap_group,
)
RADIUS_PROFILES = ConfigList(
    RadiusProfile,
    "rest/radiusprofile",
    copied={"name": "name", "uses_gateway": "use_usg_auth_server"},
    defaults={"use_usg_auth_server": False},
    has_secrets=True,
)
RADIUS_USERS = ConfigList(
    RadiusUser,
    "rest/account",
    copied={"name": "name", "vlan": "vlan"},
    derive=_password,
    dropped=["x_password"],
)
VOUCHERS = ConfigList(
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
