"""Hands one message to apprise."""

import logging
import warnings

from apprise import Apprise, NotifyFormat, NotifyType
from urllib3.exceptions import InsecureRequestWarning

from yesternet.notifications.message import Message

# A service that has the message but answers late would be sent it again, so this is well over apprise's own 4 s.
_ANSWER_SECONDS = 30.0
# Apprise escapes markup, but turns @everyone and <!channel> into mentions, and anyone can choose a host name.
_INERT = str.maketrans({"<": "\u2039", ">": "\u203a", "@": "@\N{WORD JOINER}"})

# Both quote URLs.
warnings.filterwarnings("ignore", category=InsecureRequestWarning)
logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)


def is_one_service(url: str) -> bool:
    services = Apprise()
    return bool(services.add(url)) and len(services) == 1


def deliver(url: str, message: Message) -> bool:
    services = Apprise()
    services.add(url)
    for service in services:
        service.socket_read_timeout = max(service.socket_read_timeout, _ANSWER_SECONDS)
    level = NotifyType.WARNING if message.is_trouble else NotifyType.INFO
    body, title = message.body.translate(_INERT), f"Yesternet: {message.title}".translate(_INERT)
    return bool(services.notify(body, title, level, body_format=NotifyFormat.TEXT))
