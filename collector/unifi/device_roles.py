"""What each device does in its site, which is not always what the controller files it under."""

from typing import Any

from collector.base.mapping import Row, is_true, nested_row, rows_in
from collector.unifi.device_states import is_in_contact

_ROLES_BY_TYPE = {
    "uap": "access_point",
    "usw": "switch",
    "usp": "power",
    "ugw": "gateway",
    "usg": "gateway",
    "udm": "gateway",
    "uxg": "gateway",
    "ucg": "gateway",
    "umbb": "modem",
    "uci": "modem",
    "ubb": "bridge",
    "udb": "bridge",
    "uacc": "bridge",
}
# The controller files these models under the type whose firmware they share, so their codes tell their roles.
_MODEL_PREFIXES_BY_ROLE = {
    "ups": ("USWDA23", "USWDA24", "USWDA25", "USWDA26", "USPDA2B", "UPS"),
    "power": ("UP1", "UP6", "USPPDU", "USPRPS"),
    "modem": ("ULTE",),
}


def role_in_site(device: Row, gateway: Row) -> str:
    """Return the device's type, given the site's working gateway. It is empty if the row does not tell.

    Another gateway than the working one is a "standby_gateway" if it says that it is a spare, or if the working one is
    in a VRRP pair.
    """
    role = role_of(device)
    is_other_gateway = role == "gateway" and device.get("mac") != gateway.get("mac")
    if is_other_gateway and (_is_spare(device) or _vrrp_state(gateway)):
        return "standby_gateway"
    return role


def role_of(device: Row) -> str:
    """Return the device's type as far as its own row tells, which is "gateway" for a standby too."""
    if battery_of(device):
        return "ups"
    for role, prefixes in _MODEL_PREFIXES_BY_ROLE.items():
        if str(device.get("model")).startswith(prefixes):
            return role
    vendor_type = str(device.get("type") or "")
    role = _ROLES_BY_TYPE.get(vendor_type, vendor_type)
    # `is_access_point` does not tell, because a gateway with radios of its own may have it too.
    if role == "gateway" and device.get("device_mode_override") == "mesh":
        return "access_point"
    if role == "gateway" and is_true(device.get("application_mode_enabled")):
        return "console"
    return role


def working_gateway(devices: list[Any]) -> Row:
    """Return the row of the gateway that routes the site's traffic, or should; empty if the site has none."""
    gateways = [device for device in rows_in(devices) if role_of(device) == "gateway"]
    return min(gateways, key=_likeliest_to_route_first, default={})


def battery_of(device: Row) -> Row:
    """Return what a UPS reports of its battery. It is empty for any other device."""
    return nested_row(nested_row(device, "vbms_table"), "battpool")


def _likeliest_to_route_first(gateway: Row) -> tuple[bool, bool, bool, bool, str]:
    """Return a sort key for gateways. Its parts are reasons against this one, the weightiest first, and its MAC."""
    # A unit that has died goes on saying that it is the master.
    is_master = is_in_contact(gateway) and _vrrp_state(gateway) == "master"
    return (
        not is_master,
        _is_spare(gateway),
        not is_in_contact(gateway),
        # Its row has no first WAN link.
        "wan1" not in gateway,
        str(gateway.get("mac")),
    )


def _is_spare(gateway: Row) -> bool:
    """Return whether a gateway says that it is the second unit of a shadow or VRRP pair."""
    return (
        "shadow" in str(gateway.get("device_mode_override"))
        or gateway.get("gateway_vrrp_mode") == "secondary"
        or _vrrp_state(gateway) == "backup"
    )


def _vrrp_state(gateway: Row) -> str:
    """Return a gateway's place in a VRRP pair, such as "master" or "backup". It is empty outside a pair."""
    return str(nested_row(gateway, "vrrp").get("state") or "").lower()
