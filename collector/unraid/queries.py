"""Every query that can be sent. Each has one root, because one failing root blanks a whole answer.

Nothing here asks for a secret, and only PHYSICAL_DISKS can spin up a drive. Never add `Share.id` (a disk share has
none, which fails the list), `metrics.temperature` (it wakes every drive) or a container's `labels` or `command`.
"""

import re
from typing import NamedTuple

# Such as (4, 30, 1).
type ApiVersion = tuple[int, ...]

# The oldest that is supported.
OLDEST_VERSION: ApiVersion = (4, 25)
# 4.29.0 had the newer fields too, but 4.29.1 took them out again.
_NEWER_FIELDS_SINCE: ApiVersion = (4, 30)


class Query(NamedTuple):
    """A GraphQL query, in the parts from which its text is made for each version of the API."""

    # The fields that lead from the root to the object or list that is wanted.
    path: tuple[str, ...]
    # The fields to ask of it.
    fields: str = ""
    # Further fields, for servers from `_NEWER_FIELDS_SINCE` on.
    newer_fields: str = ""
    # The first version that accepts the query at all.
    since: ApiVersion = OLDEST_VERSION
    # The arguments of the last field of the path.
    arguments: str = ""
    # Arguments for servers before `_NEWER_FIELDS_SINCE`.
    older_arguments: str = ""

    def text(self, version: ApiVersion) -> str:
        """Return the query as it is sent to a server of this version.

        Query(("vms", "domains"), "id name") gives "{ vms { domains { id name } } }".
        """
        fields = self.fields
        arguments = self.arguments
        if version >= _NEWER_FIELDS_SINCE:
            fields = f"{fields} {self.newer_fields}".strip()
        else:
            arguments += self.older_arguments

        *parents, text = self.path
        if fields:
            text += f"{arguments} {{ {fields} }}"
        for parent in reversed(parents):
            text = f"{parent} {{ {text} }}"
        return f"{{ {text} }}"


_SLOT_FIELDS = (
    "{ id name device type size status rotational transport format fsType comment exportable warning critical "
    "numErrors temp isSpinning fsSize fsFree fsUsed }"
)
_KEY_FIELDS = "name description roles permissions { resource actions }"

# The fields of `vars` that are stored as the server's settings.
SETTING_NAMES = (
    "comment",
    "timeZone",
    "workgroup",
    "security",
    "useSsh",
    "portssh",
    "useTelnet",
    "useNtp",
    "ntpServer1",
    "startArray",
    "spindownDelay",
    "shareSmbEnabled",
    "shareNfsEnabled",
    "shareMoverSchedule",
)

VERSIONS = Query(("info", "versions", "core"), "unraid api")
INFO = Query(("info",), "time os { hostname uptime } cpu { manufacturer brand } system { model } baseboard { model }")
ADDRESS = Query(("info", "primaryNetwork"), "macAddress ipAddress", since=_NEWER_FIELDS_SINCE)
METRICS = Query(("metrics",), "cpu { percentTotal } memory { total available percentTotal swapUsed }")
VARS = Query(
    ("vars",),
    f"name {' '.join(SETTING_NAMES)} mdNumDisks mdNumDisabled mdNumInvalid mdNumMissing mdResyncAction sbSyncErrs "
    "fsState startMode fsNumMounted fsNumUnmountable configValid",
)
ARRAY = Query(
    ("array",),
    "state capacity { kilobytes { free used total } } parityCheckStatus { status progress date duration } "
    f"parities {_SLOT_FIELDS} disks {_SLOT_FIELDS} caches {_SLOT_FIELDS} boot {_SLOT_FIELDS}",
    newer_fields=f"bootDevices {_SLOT_FIELDS}",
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
PLUGINS = Query(("installedUnraidPlugins",), since=_NEWER_FIELDS_SINCE)
UPS = Query(("upsDevices",), "name model status battery { chargeLevel estimatedRuntime } power { loadPercentage }")
LICENCE = Query(("registration",), "type state expiration updateExpiration")
CALLER = Query(("me",), _KEY_FIELDS)
PARITY_HISTORY = Query(("parityHistory",), "date duration speed status errors")
API_KEYS = Query(("apiKeys",), f"id createdAt {_KEY_FIELDS}")
PHYSICAL_DISKS = Query(("disks",), "serialNum device name vendor size firmwareRevision interfaceType smartStatus")


def notifications(folder: str, offset: int, limit: int) -> Query:
    """Return the query for one page of the notifications in the folder UNREAD or ARCHIVE."""
    arguments = f"(filter: {{type: {folder}, offset: {offset:d}, limit: {limit:d}}})"
    return Query(("notifications", "list"), "id title subject description importance timestamp", arguments=arguments)


def is_query(text: object) -> bool:
    """Return whether a GraphQL document only reads.

    An operation without a keyword is a query, and may not share its document with another.
    """
    return isinstance(text, str) and text.startswith("{") and not re.search("mutation|subscription", text)
