"""Declares the views that join across kinds and vendors. The query of each is in sql/<view>.sql.

A query reads entities from `{entities}`, so that it serves both the view and its `_at` macro. `_query` fills in this
and the other names in braces.
"""

from collections.abc import Iterable
from importlib import resources
from typing import NamedTuple

from store.catalogue import Kind
from store.views.declaration import CONTROLLER, SITE, Output, View, macro_statements, sql_string, view_statements
from store.views.time_frames import NOW, PAST_MOMENT


class JoinView(NamedTuple):
    """A view whose rows, called `t` in its outputs, come from the .sql file of the same name."""

    name: str
    description: str
    outputs: tuple[Output, ...]


_KEY = Output("key", "Its key.")
_NAME = Output("name", "Its name.")
_ADDRESS_GROUP = "(SELECT any_value(address_group) FROM internal.controller c WHERE c.controller = t.controller)"

_OPENING_OUTPUTS = (
    CONTROLLER,
    SITE,
    Output("kind", "port_forward or nat_rule."),
    _KEY,
    _NAME,
    Output("enabled", "Whether it is applied."),
    Output("protocol", "NULL is all."),
    Output("public_ip", "NULL is the firewall's own address."),
    Output("public_ports", "NULL is all."),
    Output("allowed_from", "The only sources that it is for; NULL is anyone."),
    Output("inside_ip", "Where the traffic goes: an address, a network, or the name of a group."),
    Output("inside_ports", "NULL is the same ports."),
    Output("interface_key", "The WAN, or the key of the zone, on its public side; NULL is any."),
    Output("public_key", "public_ip as the rule has it: for an object, its key."),
    Output("inside_key", "inside_ip as the rule has it."),
)

JOIN_VIEWS = (
    JoinView(
        "dhcp_pool",
        "Each network's DHCP pool and how full it is. Use is counted from clients, not from leases.",
        (
            CONTROLLER,
            SITE,
            Output("network", "The network's name.", "t.name"),
            Output("first_ip", "First address of the pool.", "t.fields->>'dhcp_start'"),
            Output("last_ip", "Last address of the pool.", "t.fields->>'dhcp_end'"),
            Output("size", "Addresses in the pool."),
            Output("online", "Addresses in it that connected clients hold."),
            Output("reserved", "Addresses in it that are reserved."),
            Output("used", "Addresses in it that are either."),
            Output("used_percent", "Those as a share of the pool, 0 to 100.", "round(100 * t.used / t.size, 1)"),
        ),
    ),
    JoinView(
        "group_member",
        "Everything in each group of addresses, ports or URLs, at any depth. Overrides are not applied.",
        (
            CONTROLLER,
            SITE,
            Output("kind", "The group's kind."),
            Output("key", "The group's key."),
            Output("name", "The group's name."),
            Output("member", "An object's name, or a literal."),
            Output("member_key", "That object's key; NULL for a literal."),
            Output("value", "Its address, port or URL; NULL for a group."),
            Output("depth", "1 for a direct member."),
        ),
    ),
    JoinView(
        "address_holder",
        "Who holds or last held each address: clients, devices, and containers on the LAN. Join only within a group, "
        "and to no controller that has same_as.",
        (
            CONTROLLER,
            SITE,
            Output("address_group", "Its controller's `group` in the config file.", _ADDRESS_GROUP),
            Output("kind", "Its kind."),
            _KEY,
            _NAME,
            Output("ip", "The address."),
            Output("mac", "Its hardware address."),
            Output("online", "Whether it is using the address."),
            Output("is_reservation", "True where the address is only reserved for it."),
            Output("seen_in", "For a server and its containers: each controller/site that has seen the server's MAC."),
        ),
    ),
    JoinView(
        "opening",
        "Port forwards and NAT rules that lead inwards, in one form. Some may face no internet; the tool exposure "
        "tells.",
        _OPENING_OUTPUTS,
    ),
    JoinView(
        "exposure",
        "Each opening with whatever holds its inside address, on any controller of its group.",
        (
            *_OPENING_OUTPUTS,
            Output("host_controller", "The holder's controller.", "t.host.controller"),
            Output("host_kind", "The holder's kind.", "t.host.kind"),
            Output("host_key", "The holder's key.", "t.host.key"),
            Output("host", "Its name; NULL if nothing is known to hold the address.", "t.host.name"),
            Output("host_online", "Whether it is using the address.", "t.host.online"),
            Output("link", "Why they are joined: same site, same MAC, same address, or ambiguous."),
        ),
    ),
)


def join_statements(view: JoinView, kinds: list[Kind]) -> list[str]:
    """Return the statements that create a view and its `_at` macro."""
    # A query uses its moment only to tell whether a controller was retired by then. For the present, 'infinity' does.
    query_now = _query(view.name, kinds, NOW.entities, "'infinity'")
    query_then = _query(view.name, kinds, PAST_MOMENT.entities, PAST_MOMENT.moment)
    current = View(view.name, view.description, view.outputs, f"({query_now}) t")
    at_past_moment = View(view.name, f"The view {view.name} at a past time.", view.outputs, f"({query_then}) t")
    return view_statements(current) + macro_statements(at_past_moment)


def _query(view_name: str, kinds: list[Kind], entities: str, moment: str) -> str:
    """Return a view's query with its placeholders filled in. `entities` and `moment` are SQL, as in `TimeFrame`."""
    objects = [kind for kind in kinds if kind.is_object]
    placeholders = {
        "entities": entities,
        "moment": moment,
        "machine_kinds": _sql_list(kind for kind in kinds if kind.is_machine),
        "object_kinds": _sql_list(objects),
        "address_and_port_object_kinds": _sql_list(
            kind for kind in objects if kind.in_rules_as in ("addresses", "ports")
        ),
    }
    # A macro cannot read the views, which show only the present, so a query that builds on these has their text.
    subqueries = {name: _read_sql(name).format(**placeholders) for name in ("opening", "address_holder")}
    return _read_sql(view_name).format(**placeholders, **subqueries)


def _sql_list(kinds: Iterable[Kind]) -> str:
    """Return the names of some kinds in brackets, to follow IN. SQL has no empty list, but nothing equals NULL."""
    names = ", ".join(sql_string(kind.name) for kind in kinds)
    return f"({names or 'NULL'})"


def _read_sql(view_name: str) -> str:
    return resources.files("store.views").joinpath("sql", f"{view_name}.sql").read_text(encoding="utf-8")
