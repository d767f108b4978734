"""What the number in a device's `state` means."""

from collector.base.mapping import Row, as_number

_STATUSES = {
    0: "disconnected",
    1: "connected",
    2: "pending_adoption",
    3: "firmware_mismatch",
    4: "upgrading",
    5: "provisioning",
    6: "heartbeat_missed",
    7: "adopting",
    8: "deleting",
    9: "inform_error",
    10: "adoption_failed",
    11: "isolated",
}
_CONNECTED = 1
# In these states the controller hears from the device, but it is not working normally.
_BUSY_STATUSES = ("firmware_mismatch", "upgrading", "provisioning", "adopting", "deleting")
_IN_CONTACT = {_CONNECTED} | {state for state, status in _STATUSES.items() if status in _BUSY_STATUSES}


def status_of(device: Row) -> str:
    """Return the device's state as a word, such as "upgrading"."""
    state = int(device["state"])
    return _STATUSES.get(state, f"state_{state}")


def is_connected(device: Row) -> bool:
    """Return whether the device's row is whole and fresh. One that is away or busy has old readings, or none."""
    return as_number(device.get("state")) == _CONNECTED


def is_in_contact(device: Row) -> bool:
    """Return whether the controller hears from the device, even if it is busy."""
    return as_number(device.get("state")) in _IN_CONTACT


def is_out_of_contact(device: Row) -> bool:
    """Return whether the row says that the controller does not hear from it. One without a state says neither."""
    return as_number(device.get("state")) is not None and not is_in_contact(device)
