"""Views that join across kinds and vendors. Each is written over `{things}`, so it has a twin for any past time.

DuckDB tests `(kind IN ...) IS TRUE` before it unpacks the other columns, and a bare IN after.
"""

from store.catalogue import OBJECT_KINDS
from store.views.declaration import PLACE, Output, View

_KIND, _KEY, _NAME = Output("kind", "Its kind."), Output("key", "Its key."), Output("name", "Its name.")
_GROUP = "(SELECT any_value(address_group) FROM internal.controller c WHERE c.controller = t.controller)"

_ONLINE, _RESERVED = "online AND span.field = 'ip'", "span.field = 'fixed_ip'"
_POOLS = f"""(
    SELECT p.controller, p.site, p.name, p.fields, (p.span.high - p.span.low + 1)::BIGINT AS size,
        count(DISTINCT c.low) FILTER (is_online) AS online, count(DISTINCT c.low) FILTER (is_reserved) AS reserved,
        count(DISTINCT c.low) AS used
    FROM (SELECT *, unnest(spans) AS span FROM {{things}} WHERE kind = 'network') p LEFT JOIN (
        SELECT controller, site, span.low, {_ONLINE} AS is_online, {_RESERVED} AS is_reserved
        FROM (SELECT *, unnest(spans) AS span FROM {{things}} WHERE kind = 'client')
        WHERE span.family = 4 AND (is_online OR is_reserved)
    ) c ON (c.controller, c.site) = (p.controller, p.site) AND c.low BETWEEN p.span.low AND p.span.high
    WHERE p.span.field = 'dhcp_pool' AND p.span.family = 4 GROUP BY ALL
) t"""

_MEMBERS = f"""(
    WITH RECURSIVE object AS (FROM {{things}} WHERE kind IN {OBJECT_KINDS}), direct AS (
        SELECT controller, site, kind, key, name, unnest((fields->'members')::VARCHAR[]) AS member FROM object
        WHERE coalesce(fields->>'type', 'group') = 'group'
    ), nested AS (
        SELECT *, [key] AS path FROM direct
        UNION ALL
        SELECT n.controller, n.site, n.kind, n.key, n.name, d.member, list_append(n.path, d.key)
        FROM nested n JOIN direct d ON (d.controller, d.key) = (n.controller, n.member)
        WHERE NOT list_contains(n.path, d.key)
    )
    SELECT n.controller, n.site, n.kind, n.key, n.name, coalesce(o.name, member) AS member, o.key AS member_key,
        CASE WHEN o.key IS NULL THEN n.member WHEN o.kind = 'port_object'
            THEN (o.fields->>'protocol') || coalesce('/' ||
                nullif(array_to_string((o.fields->'ports')::VARCHAR[], ','), ''), '')
            ELSE coalesce(o.fields->>'value', if((o.fields->>'type') = 'url', o.fields->>'$.members[0]', NULL))
                END AS value,
        min(len(path)) AS depth
    FROM nested n LEFT JOIN object o ON (o.controller, o.key) = (n.controller, n.member) GROUP BY ALL
) t"""

# A bridge container's address means nothing outside its server. A server is in the sites that have seen its MAC.
_HOLDERS = """(
    SELECT *, (SELECT list(DISTINCT c.controller || '/' || c.site) FROM {things} server JOIN {things} c USING (mac)
        WHERE server.kind = 'device' AND server.site = '' AND server.controller = h.controller AND c.kind = 'client'
    ) AS seen_in
    FROM (
        SELECT controller, site, kind, key, name, ip, mac, false AS is_reservation,
            online IS TRUE AS online
        FROM {things} WHERE (kind IN ('client', 'device')) IS TRUE AND ip IS NOT NULL
        UNION ALL
        SELECT controller, site, kind, key, name, fields->>'fixed_ip' AS reserved, mac, true, false
        FROM {things} WHERE kind = 'client' AND contains(fields, '"fixed_ip":"') AND reserved IS DISTINCT FROM ip
        UNION ALL
        SELECT c.controller, c.site, c.kind, c.key, c.name, c.ip, c.mac, false, (c.fields->>'state') = 'running'
        FROM {things} c JOIN {things} n ON (n.controller, n.key) = (c.controller, c.fields->>'network')
        WHERE c.kind = 'container' AND c.ip IS NOT NULL AND n.kind = 'docker_network'
            AND (n.fields->>'driver') IN ('macvlan', 'ipvlan')
    ) h
) t"""

# An FMC's static rule works both ways, and is written from the inside out. A rule that rewrites the destination
# instead is written from the outside in. UniFi's may match on groups, which have no column.
_OPENINGS = """(
    WITH rule AS (FROM {things} WHERE (kind IN ('port_forward', 'nat_rule')) IS TRUE), nat AS (
        SELECT controller, site, kind, key, name, fields, fields->>'out_interface' AS interface_key,
            fields->>'translated_source' AS public, fields->>'translated_source_ports' AS public_ports,
            fields->>'destination' AS allowed, fields->>'source' AS inside, fields->>'source_ports' AS inside_ports
        FROM rule WHERE (fields->>'type') = 'static' AND inside IS DISTINCT FROM public
            AND (attributes->>'unidirectional') IS DISTINCT FROM 'true'
        UNION ALL
        SELECT controller, site, kind, key, name, fields, fields->>'in_interface', fields->>'destination',
            coalesce(fields->>'destination_ports',
                if((attributes->>'$.destination_filter.filter_type') = 'FIREWALL_GROUPS', 'a group', NULL)),
            coalesce(fields->>'source',
                if((attributes->>'$.source_filter.filter_type') NOT IN ('NONE', 'ADDRESS_AND_PORT'), 'a group', NULL)),
            fields->>'translated_ip', fields->>'translated_ports'
        FROM rule WHERE (fields->>'type') IN ('dnat', 'static', 'dynamic')
            AND (fields->>'translated_ip') <> coalesce(fields->>'destination', '')
            AND coalesce(fields->>'in_interface', '') NOT IN (
                SELECT key FROM {things} WHERE kind = 'network' AND NOT contains(fields, '"purpose":"wan"'))
        UNION ALL
        SELECT controller, site, kind, key, name, fields, fields->>'wan',
            nullif(array_to_string(list_filter(
                [attributes->>'destination_ip'] || (attributes->>'$.destination_ips[*].destination_ip'),
                lambda address: address <> 'any'), ','), ''),
            fields->>'outside_ports', fields->>'allowed_from', fields->>'inside_ip', fields->>'inside_ports'
        FROM rule WHERE kind = 'port_forward'
    ), object AS (
        SELECT controller, key, any_value(fields->>'protocol') AS protocol, any_value(coalesce(
            fields->>'value', nullif(array_to_string((fields->'ports')::VARCHAR[], ','), ''), name)) AS value
        FROM {things} WHERE kind IN ('address_object', 'port_object')
            AND key IN (SELECT unnest([public, public_ports, allowed, inside, inside_ports]) FROM nat)
        GROUP BY ALL
    ), named AS (
        SELECT controller AS owner, map(list(key), list(value)) AS value, map(list(key), list(protocol)) AS protocols
        FROM object GROUP BY ALL
    )
    SELECT controller, site, kind, key, name, (fields->>'enabled') IS DISTINCT FROM 'false' AS enabled,
        coalesce(fields->>'protocol', protocols[inside_ports], protocols[public_ports]) AS protocol,
        coalesce(value[public], public) AS public_ip,
        nullif(coalesce(value[public_ports], public_ports), '0') AS public_ports,
        nullif(nullif(coalesce(value[allowed], allowed), '0.0.0.0/0'), 'any') AS allowed_from,
        coalesce(value[inside], inside) AS inside_ip,
        nullif(coalesce(value[inside_ports], inside_ports), '0') AS inside_ports,
        interface_key, public AS public_key, inside AS inside_key
    FROM nat LEFT JOIN named ON owner = controller
) t"""

# Another site of the same UniFi controller is another network, whatever its addresses. Of the rest, the best
# evidence wins: being online, then being in the rule's own site or on a server that it has seen. A second history of
# a controller repeats its machines, so it lends them to no other, and takes none from the one that it repeats.
_EXPOSURE = f"""(
    WITH opening AS (
        SELECT t.*, type, address_group, same_as FROM {_OPENINGS} JOIN internal.controller USING (controller)
    ), holder AS (
        SELECT t.*, address_group, retired_at, same_as FROM {_HOLDERS} JOIN internal.controller USING (controller)
    ), candidate AS (
        SELECT o.controller, o.site, o.key, o.inside_ip, h AS host, h.controller = o.controller AS is_own,
            list_contains(h.seen_in, o.controller || '/' || o.site) IS TRUE AS is_seen_here
        FROM opening o JOIN holder h ON h.ip = o.inside_ip AND h.address_group IS NOT DISTINCT FROM o.address_group
        WHERE if(is_own, h.site = o.site, h.same_as IS NULL AND h.controller IS DISTINCT FROM o.same_as AND
            coalesce(h.retired_at >= {{moment}}, true) AND (h.seen_in IS NULL OR is_seen_here OR o.type = 'fmc'))
        QUALIFY h.online = bool_or(h.online) OVER (PARTITION BY o.controller, o.site, o.key, h.controller, h.site)
    ), weighed AS (
        SELECT *, bool_or(is_own AND host.online) OVER rule AS is_held_here,
            count(DISTINCT coalesce(host.mac, host.key)) FILTER (host.online OR NOT is_own) OVER rule AS machines,
            (SELECT count(DISTINCT (controller, site)) FROM {{things}} JOIN internal.controller g USING (controller)
                WHERE kind = 'network' AND g.same_as IS NULL AND g.address_group IS NOT DISTINCT FROM host.address_group
                AND starts_with(fields->>'subnet', regexp_extract(inside_ip, '^.*[.]'))) AS sites
        FROM candidate WINDOW rule AS (PARTITION BY controller, site, key)
    )
    SELECT o.*, host, CASE WHEN is_own THEN 'same site' WHEN is_seen_here THEN 'same MAC'
        WHEN machines > 1 OR sites > 1 THEN 'ambiguous' WHEN host IS NOT NULL THEN 'same address' END AS link
    FROM opening o LEFT JOIN (FROM weighed WHERE is_own OR NOT is_held_here OR host.site = '') w
        ON (w.controller, w.site, w.key, w.inside_ip) = (o.controller, o.site, o.key, o.inside_ip)
) t"""

_OPENING = (
    *(*PLACE, Output("kind", "port_forward or nat_rule."), _KEY, _NAME),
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
    View(
        "dhcp_pool",
        "Each network's DHCP pool and how full it is. Use is counted from clients, not from leases.",
        (
            *PLACE,
            Output("network", "The network's name.", "t.name"),
            Output("first_ip", "First address of the pool.", "t.fields->>'dhcp_start'"),
            Output("last_ip", "Last address of the pool.", "t.fields->>'dhcp_end'"),
            Output("size", "Addresses in the pool."),
            Output("online", "Addresses in it that connected clients hold."),
            Output("reserved", "Addresses in it that are reserved."),
            Output("used", "Addresses in it that are either."),
            Output("used_percent", "Those as a share of the pool, 0 to 100.", "round(100 * t.used / t.size, 1)"),
        ),
        _POOLS,
    ),
    View(
        "group_member",
        "Everything in each group of addresses, ports or URLs, at any depth. Overrides are not applied.",
        (
            *(
                *PLACE,
                Output("kind", "The group's kind."),
                Output("key", "The group's key."),
                Output("name", "The group's name."),
            ),
            Output("member", "An object's name, or a literal."),
            Output("member_key", "That object's key; NULL for a literal."),
            Output("value", "Its address, port or URL; NULL for a group."),
            Output("depth", "1 for a direct member."),
        ),
        _MEMBERS,
    ),
    View(
        "address_holder",
        "Who holds or last held each address: clients, devices, and containers on the LAN. Join only within a group, "
        "and to no controller that has same_as.",
        (
            *PLACE,
            Output("address_group", "Its controller's `group` in the config file.", _GROUP),
            *(_KIND, _KEY, _NAME, Output("ip", "The address."), Output("mac", "Its hardware address.")),
            Output("online", "Whether it is using the address."),
            Output("is_reservation", "True where the address is only reserved for it."),
            Output("seen_in", "For a server and its containers: each controller/site that has seen the server's MAC."),
        ),
        _HOLDERS,
    ),
    View(
        "opening",
        "Port forwards and NAT rules that lead inwards, in one form. Some may face no internet; the tool exposure "
        "tells.",
        _OPENING,
        _OPENINGS,
    ),
    View(
        "exposure",
        "Each opening with whatever holds its inside address, on any controller of its group.",
        (
            *_OPENING,
            *(
                Output(f"host_{name}", f"The holder's {name}.", f"t.host.{name}")
                for name in ("controller", "kind", "key")
            ),
            Output("host", "Its name; NULL if nothing is known to hold the address.", "t.host.name"),
            Output("host_online", "Whether it is using the address.", "t.host.online"),
            Output("link", "Why they are joined: same site, same MAC, same address, or ambiguous."),
        ),
        _EXPOSURE,
    ),
)
