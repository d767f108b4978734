"""Hands one message to apprise, which knows how to reach each service."""

import logging
import warnings

from apprise import Apprise, NotifyFormat, NotifyType
from urllib3.exceptions import InsecureRequestWarning

from yesternet.notifications.message import Message

# A service that has the message but answers late would be sent it again, so this is well over apprise's own 4 s.
_READ_TIMEOUT_SECONDS = 30.0
# Apprise escapes markup, but turns @everyone and <!channel> into mentions, and anyone can choose a host name. So these
# characters are replaced by ones that look the same and notify nobody.
_HARMLESS_LOOKALIKES = str.maketrans({"<": "\u2039", ">": "\u203a", "@": "@\N{WORD JOINER}"})

# These warnings and apprise's log both quote URLs, which hold secrets, so both are silenced.
warnings.filterwarnings("ignore", category=InsecureRequestWarning)
logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)


def is_one_service(url: str) -> bool:
    """Return whether apprise reads a text as the URL of exactly one service."""
    services = Apprise()
    return bool(services.add(url)) and len(services) == 1


def deliver(url: str, message: Message) -> bool:
    """Send a message to the service at a URL, and return whether the service took it."""
    services = Apprise()
    services.add(url)
    for service in services:
        service.socket_read_timeout = max(service.socket_read_timeout, _READ_TIMEOUT_SECONDS)
    level = NotifyType.WARNING if message.is_trouble else NotifyType.INFO
    # Swap "@", "<" and ">" for lookalikes, so that a host named @everyone cannot ping a whole chat channel.
    title = f"Yesternet: {message.title}".translate(_HARMLESS_LOOKALIKES)
    body = message.body.translate(_HARMLESS_LOOKALIKES)
    return bool(services.notify(body, title, level, body_format=NotifyFormat.TEXT))
