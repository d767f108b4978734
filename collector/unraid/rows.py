"""Reads the ids and fields of the API's rows. A field that is absent has failed or was not asked for."""

import re
from typing import Any

from collector.base.mapping import Row
from collector.base.scrubbing import Scrubber
from store.kinds.base import UNOBSERVED

# The API puts the server's own id before every other id.
SERVER_PREFIX = re.compile("^(?P<server_id>[0-9a-f]{64}):")


def local_id(prefixed_id: str) -> str:
    """Return an id without the server's prefix, which changes with the host name and with the flash drive."""
    return SERVER_PREFIX.sub("", prefixed_id)


def observed(row: Row, *path: str) -> Any:
    """Return the value of a field, which may be nested, or UNOBSERVED if the row lacks it.

    A column that is given UNOBSERVED keeps its stored value, whereas None clears it.
    """
    value: Any = row
    for name in path:
        if not isinstance(value, dict) or name not in value:
            return UNOBSERVED
        value = value[name]
    return value


def observed_attributes(row: Row, names: tuple[str, ...], scrubber: Scrubber) -> Row:
    """Return some of a row's fields as attributes that are safe to store, with UNOBSERVED for those that it lacks."""
    attributes = scrubber.attributes({name: row[name] for name in names if name in row})
    return attributes | {name: UNOBSERVED for name in names if name not in row}
