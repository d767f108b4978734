"""What each device does in its site, which is not always what the controller files it under."""

from typing import Any

from collector.base.mapping import Row, as_number, is_true, nested_row, rows_in

CONNECTED = 1
_IN_CONTACT = {CONNECTED, 3, 4, 5, 7, 8}

_BY_TYPE = {
    "uap": "access_point",
    "usw": "switch",
    "usp": "power",
    **dict.fromkeys(("ugw", "usg", "udm", "uxg", "ucg"), "gateway"),
    **dict.fromkeys(("umbb", "uci"), "modem"),
    **dict.fromkeys(("ubb", "udb", "uacc"), "bridge"),
}
# By the start of the model's code. The controller files these under the type whose firmware they share.
_BY_MODEL = {
    "ups": ("USWDA23", "USWDA24", "USWDA25", "USWDA26", "USPDA2B", "UPS"),
    "power": ("UP1", "UP6", "USPPDU", "USPRPS"),
    "modem": ("ULTE",),
}


def is_connected(device: Row) -> bool:
    """Return whether its row is whole and fresh. One that is away or busy repeats old readings, or gives none."""
    return as_number(device.get("state")) == CONNECTED


def is_in_contact(device: Row) -> bool:
    """Return whether the controller hears from the device, even if it is busy."""
    return as_number(device.get("state")) in _IN_CONTACT


def is_out_of_contact(device: Row) -> bool:
    """Return whether the row says that the controller does not hear from it. One without a state says neither."""
    return as_number(device.get("state")) is not None and not is_in_contact(device)


def role_of(device: Row, gateway: Row) -> str:
    """Return the device's type, given the site's working gateway. It is empty if the row does not tell."""
    role = _own_role(device)
    if role == "gateway" and device.get("mac") != gateway.get("mac") and (_is_spare(device) or _vrrp_state(gateway)):
        return "standby_gateway"
    return role


def working_gateway(devices: list[Any]) -> Row:
    """Return the row of the gateway that routes the site's traffic, or should; empty if the site has none."""

    def rank(device: Row) -> tuple[bool, bool, bool, bool, str]:
        # A unit that has died goes on saying that it is the master.
        is_master = is_in_contact(device) and _vrrp_state(device) == "master"
        return not is_master, _is_spare(device), not is_in_contact(device), "wan1" not in device, str(device.get("mac"))

    return min((device for device in rows_in(devices) if _own_role(device) == "gateway"), key=rank, default={})


def _own_role(device: Row) -> str:
    if nested_row(nested_row(device, "vbms_table"), "battpool"):
        return "ups"
    for role, models in _BY_MODEL.items():
        if str(device.get("model")).startswith(models):
            return role
    vendor_type = str(device.get("type") or "")
    role = _BY_TYPE.get(vendor_type, vendor_type)
    # `is_access_point` does not tell, because a gateway with radios of its own may have it too.
    if role == "gateway" and device.get("device_mode_override") == "mesh":
        return "access_point"
    if role == "gateway" and is_true(device.get("application_mode_enabled")):
        return "console"
    return role


def _is_spare(gateway: Row) -> bool:
    return (
        "shadow" in str(gateway.get("device_mode_override"))
        or gateway.get("gateway_vrrp_mode") == "secondary"
        or _vrrp_state(gateway) == "backup"
    )


def _vrrp_state(gateway: Row) -> str:
    return str(nested_row(gateway, "vrrp").get("state") or "").lower()
