"""Wi-Fi networks."""

from collector.base.mapping import Row, is_true
from collector.base.scrubbing import Scrubber
from collector.unifi.config_list import ConfigList
from store.kinds.base import UNOBSERVED
from store.kinds.wireless import Wlan

# Our word for each sort of security that UniFi names otherwise.
_SECURITIES = {"wpapsk": "wpa_personal", "wpaeap": "wpa_enterprise"}
_MINIMUM_RATES = ("minrate_ng_data_rate_kbps", "minrate_na_data_rate_kbps")
_DTIM_PERIODS = ("dtim_ng", "dtim_na", "dtim_6e")


def _wlan_columns(row: Row, scrubber: Scrubber) -> Row:
    """Return the columns of a WLAN that are not plain copies."""
    return {
        "security": _SECURITIES.get(row.get("security", ""), row.get("security")),
        "passphrase": _passphrase(row, scrubber),
    }


def _passphrase(row: Row, scrubber: Scrubber) -> str | None:
    """Return the fingerprint of the passphrase that is in force, or None if the WLAN needs none.

    Where it is not used or not sent, the result is UNOBSERVED, which keeps the stored value.
    """
    if _needs_no_passphrase(row):
        return None
    # With private pre-shared keys, the controller makes up a passphrase that nobody uses. Some accounts are sent none.
    if is_true(row.get("private_preshared_keys_enabled")) or "x_passphrase" not in row:
        # The marker is a text already; `str` only tells the type checker so.
        return str(UNOBSERVED)
    return scrubber.secret(row["x_passphrase"])


def _needs_no_passphrase(wlan: Row) -> bool:
    """Return whether any passphrase in the row is only left over from an earlier choice of security."""
    return wlan.get("security") in ("open", "wpaeap")


def _asks_radius(wlan: Row) -> bool:
    """Return whether a WLAN has any use for its RADIUS profile."""
    return (
        wlan.get("security") not in ("open", "wpapsk")
        or is_true(wlan.get("radius_mac_auth_enabled"))
        or wlan.get("wpa_psk_radius") in ("optional", "required")
    )


def _fields_that_are_no_edit(row: Row) -> set[str]:
    """Return the fields of a WLAN whose changes are not logged.

    The controller fills them in by itself, or they only follow from the choice of security.
    """
    fields = set()
    if _needs_no_passphrase(row):
        fields.add("passphrase")
    if row.get("dtim_mode") == "default":
        fields.update(f"attributes.{name}" for name in _DTIM_PERIODS)
    if not _asks_radius(row):
        fields.add("attributes.radiusprofile_id")
    return fields


WLANS = ConfigList(
    Wlan,
    "rest/wlanconf",
    copied={
        "name": "name",
        "enabled": "enabled",
        "network": "networkconf_id",
        "guest": "is_guest",
        "hidden": "hide_ssid",
    },
    defaults={"enabled": True, "is_guest": False, "hide_ssid": False},
    derive=_wlan_columns,
    unlogged=_fields_that_are_no_edit,
    has_secrets=True,
    dropped=["security", "x_passphrase", "x_iapp_key"],
    kept_if={
        # The older form of wlan_bands.
        "wlan_band": lambda row: not row.get("wlan_bands"),
        "bc_filter_list": lambda row: is_true(row.get("bc_filter_enabled")),
        **dict.fromkeys(_MINIMUM_RATES, lambda row: row.get("minrate_setting_preference") != "auto"),
    },
)
