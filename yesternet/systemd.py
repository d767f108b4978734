"""Tells systemd that a service is ready, and still alive."""

import contextlib
import os
import socket


def say_alive() -> None:
    """Tell systemd that this service is ready, and feed its watchdog. Outside systemd, do nothing.

    Being told again that a service is ready does no harm.
    """
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):
        # That is how systemd writes the name of an abstract socket, which really starts with a zero byte.
        address = "\0" + address.removeprefix("@")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, contextlib.suppress(OSError):
        sender.sendto(b"READY=1\nWATCHDOG=1", socket.MSG_DONTWAIT, address)
