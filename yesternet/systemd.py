"""Tells systemd that a service is ready, and still alive."""

import contextlib
import os
import socket


def say_alive() -> None:
    """Does nothing outside systemd. Being told twice that a service is ready does no harm."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, contextlib.suppress(OSError):
            sender.sendto(b"READY=1\nWATCHDOG=1", socket.MSG_DONTWAIT, address.replace("@", "\0", address[0] == "@"))
