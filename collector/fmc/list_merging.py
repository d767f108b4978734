"""Reads a kind that comes from several lists, so that a list which fails costs only its own entities.

Each of those lists is a part of the listing. `merge_lists` is for a set of lists such as URLs and URL groups.
`read_child_list` is for a list that each row of another list has, such as a policy's rules. Both record a failure
in the listing's problems, and the store then keeps what it holds of that part.
"""

from collections.abc import Callable, Collection

from collector.base.errors import ControllerError, ForbiddenError, ReadError, TransientError, UnsupportedError
from collector.base.mapping import Row, nested_row
from collector.fmc.api import DEVICES_PATH, FmcApi, row_path
from collector.fmc.rows import is_junk, metadata, short_name
from store.ingest.listing import UNIDENTIFIED, Fields, Listing

# The store waits for a second poll before it believes that a list has emptied. Dynamic objects' mappings come and go
# all day, so their sizes are not recorded for that check.
_VOLATILE_CHILD_LISTS = ("mappings",)


def merge_lists(
    api: FmcApi,
    listing: Listing,
    parts: Collection[str],
    read_part: Callable[[str], list[Row]],
    part_of: Callable[[Fields], str],
    label_of: Callable[[str], str] = str,
) -> list[Row]:
    """Return the rows of several lists that make up one kind. Raise only if none of them can be read.

    `parts` names the lists. The names are stored with the lists' sizes, so they must not change.
    `read_part` fetches the list of one name, `part_of` tells from a stored entity's fields which list it came from,
    and `label_of` gives a list's name for an error message.
    """
    rows: list[Row] = []
    errors: dict[str, ReadError] = {}
    for part in parts:
        try:
            part_rows = read_part(part)
        except ControllerError, TransientError:
            # The trouble is with the FMC as a whole, and not with this list.
            raise
        except ReadError as error:
            errors[part] = error
        else:
            listing.sizes[part] = len(part_rows)
            rows += part_rows
    if errors and len(errors) == len(parts):
        raise next(iter(errors.values()))

    for part, failure in errors.items():
        if not _is_not_offered(api, part, failure):
            _record_failure(api, listing, label_of(part), failure)
    listing.problems.add_unread_part(lambda fields: part_of(fields) in errors)
    listing.editors = _last_editors(rows)
    return rows


def read_child_list(
    api: FmcApi, listing: Listing, domain: str, path: str, parent: Row, child_list: str, parent_column: str = ""
) -> list[Row] | None:
    """Return one row's child list, or None if it cannot be read. `parent` is a row of the list at `path`.

    For a policy's rules, `path` is such as "policy/accesspolicies" and `child_list` is "accessrules".

    `parent_column` is the column in which the stored children name their parent. It is not needed for rules, whose
    policy the store knows from their order, nor for children that are not entities themselves.
    """
    if is_junk(parent):
        # A row with no id or name has no list to ask for. But it may be a stored parent, damaged, so a junk row is
        # recorded in place of its children.
        listing.problems.add_junk_row(None)
        return None
    part = f"{parent.get('id')}/{child_list}"
    try:
        if not parent.get("id"):
            raise ReadError("it has no usable identifier")
        rows = api.fetch_list(f"{row_path(domain, path, parent['id'])}/{child_list}")
    # The trouble is with the FMC as a whole if it is one of these, so the whole read fails.
    except ControllerError, TransientError:
        raise
    except ReadError as error:
        # Which lists a firewall has depends on its model.
        if path == DEVICES_PATH and _is_not_offered(api, part, error):
            return []
        _record_failure(api, listing, f"{child_list} of {short_name(parent)}", error)
        mark_children_unread(listing, parent, parent_column)
        return None
    # With its size, the store can doubt a list that suddenly shrinks. A volatile list does that all day.
    if child_list not in _VOLATILE_CHILD_LISTS:
        listing.inner_sizes[part] = len(rows)
    return rows


def mark_children_unread(listing: Listing, parent: Row, parent_column: str = "") -> None:
    """Have the store keep the stored children of a policy, firewall or object whose child list could not be read.

    `parent` is the FMC's row for the owner of the list. `parent_column` is the column in which the stored children name
    their parent. It is empty for rules, and for children that are not entities themselves.
    """
    parent_id = parent.get("id")
    # Rows are missing whose keys are not known. The next two steps say which stored entities they may be: rules by
    # their policy, and other children by their column.
    listing.problems.unread_keys.append(UNIDENTIFIED)
    listing.problems.unread_policies.add(str(parent_id))
    # A parent without an id could be any child's.
    listing.problems.add_unread_part(lambda fields: not parent_id or fields.get(parent_column) == parent_id)


def parents_that_had_children(api: FmcApi, child_list: str) -> set[str]:
    """Return the ids of the rows, in any domain, whose child list of this name had rows when it was last stored.

    The store keeps the size of each child list under a name such as "<policy id>/accessrules".
    """
    suffix = f"/{child_list}"
    parent_ids = set()
    for sizes in api.poll.previous.sizes.values():
        for part, size in sizes.items():
            if size and part.endswith(suffix):
                parent_ids.add(part.removesuffix(suffix))
    return parent_ids


def _is_not_offered(api: FmcApi, part: str, error: ReadError) -> bool:
    """Return whether this model or version simply has no such list. If it has had rows, the same error is a fault."""
    return isinstance(error, UnsupportedError) and not api.previous_sizes.get(part)


def _record_failure(api: FmcApi, listing: Listing, label: str, error: ReadError) -> None:
    """Record why a list could not be read, and whether it is worth trying again soon.

    `label` names the list in the message. Any error but a lack of rights may be temporary, and sets `has_failed_part`.
    """
    listing.problems.add(f"{label}: {error}")
    if isinstance(error, ForbiddenError):
        listing.problems.status = "forbidden"
    else:
        api.has_failed_part = True


def _last_editors(rows: list[Row]) -> dict[str, str]:
    """Return the name of the user who last edited each row, by the row's id."""
    editors = {}
    for row in rows:
        name = nested_row(metadata(row), "lastUser").get("name")
        if isinstance(name, str):
            editors[str(row.get("id"))] = name
    return editors
