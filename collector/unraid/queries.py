"""Every query that can be sent. Each has one root, because one failing root blanks a whole answer.

Nothing here asks for a secret, and only PHYSICAL_DISKS can spin up a drive. Never add `Share.id` (a disk share has
none, which fails the list), `metrics.temperature` (it wakes every drive) or a container's `labels` or `command`.
"""

import re
from typing import NamedTuple

Version = tuple[int, ...]

OLDEST: Version = (4, 25)
# 4.29.0 had these fields too, but 4.29.1 took them out again.
_NEWER_FIELDS: Version = (4, 30)


class Query(NamedTuple):
    # To the part of the answer that is wanted.
    path: tuple[str, ...]
    fields: str = ""
    # Fields for servers from `_NEWER_FIELDS` on.
    newer_fields: str = ""
    since: Version = OLDEST
    arguments: str = ""
    # Arguments for servers before `_NEWER_FIELDS`.
    older_arguments: str = ""

    def text(self, version: Version) -> str:
        is_newer = version >= _NEWER_FIELDS
        fields = f"{self.fields} {self.newer_fields}".strip() if is_newer else self.fields
        arguments = self.arguments if is_newer else self.arguments + self.older_arguments
        text = f"{self.path[-1]}{arguments} {{ {fields} }}" if fields else self.path[-1]
        for name in reversed(self.path[:-1]):
            text = f"{name} {{ {text} }}"
        return f"{{ {text} }}"


_SLOT = (
    "{ id name device type size status rotational transport format fsType comment exportable warning critical "
    "numErrors temp isSpinning fsSize fsFree fsUsed }"
)
_KEY = "name description roles permissions { resource actions }"

SETTING_NAMES = (
    *("comment", "timeZone", "workgroup", "security", "useSsh", "portssh", "useTelnet", "useNtp", "ntpServer1"),
    *("startArray", "spindownDelay", "shareSmbEnabled", "shareNfsEnabled", "shareMoverSchedule"),
)

VERSIONS = Query(("info", "versions", "core"), "unraid api")
INFO = Query(("info",), "time os { hostname uptime } cpu { manufacturer brand } system { model } baseboard { model }")
ADDRESS = Query(("info", "primaryNetwork"), "macAddress ipAddress", since=_NEWER_FIELDS)
METRICS = Query(("metrics",), "cpu { percentTotal } memory { total available percentTotal swapUsed }")
VARS = Query(
    ("vars",),
    f"name {' '.join(SETTING_NAMES)} mdNumDisks mdNumDisabled mdNumInvalid mdNumMissing mdResyncAction sbSyncErrs "
    "fsState startMode fsNumMounted fsNumUnmountable configValid",
)
ARRAY = Query(
    ("array",),
    "state capacity { kilobytes { free used total } } parityCheckStatus { status progress date duration } "
    f"parities {_SLOT} disks {_SLOT} caches {_SLOT} boot {_SLOT}",
    newer_fields=f"bootDevices {_SLOT}",
)
SHARES = Query(("shares",), "name comment include exclude allocator splitLevel floor cow luksStatus free")
CONTAINERS = Query(
    ("docker", "containers"),
    "id names image imageId created state status autoStart hostConfig { networkMode } networkSettings "
    "ports { ip privatePort publicPort type }",
    newer_fields="isUpdateAvailable autoStartWait",
    # Those servers would answer from a list of up to a minute ago.
    older_arguments="(skipCache: true)",
)
DOCKER_NETWORKS = Query(("docker", "networks"), "name driver internal enableIPv6 ipam")
VMS = Query(("vms", "domains"), "id name state")
PLUGINS = Query(("installedUnraidPlugins",), since=_NEWER_FIELDS)
UPS = Query(("upsDevices",), "name model status battery { chargeLevel estimatedRuntime } power { loadPercentage }")
LICENCE = Query(("registration",), "type state expiration updateExpiration")
CALLER = Query(("me",), _KEY)
PARITY_HISTORY = Query(("parityHistory",), "date duration speed status errors")
API_KEYS = Query(("apiKeys",), f"id createdAt {_KEY}")
PHYSICAL_DISKS = Query(("disks",), "serialNum device name vendor size firmwareRevision interfaceType smartStatus")


def notifications(folder: str, offset: int, limit: int) -> Query:
    arguments = f"(filter: {{type: {folder}, offset: {offset:d}, limit: {limit:d}}})"
    return Query(("notifications", "list"), "id title subject description importance timestamp", arguments=arguments)


def is_query(text: object) -> bool:
    """An operation without a keyword is a query, and may not share its document with another."""
    return isinstance(text, str) and text.startswith("{") and not re.search("mutation|subscription", text)
