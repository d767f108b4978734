-- One row for each port forward or NAT rule that leads inwards, in one form.
WITH
-- With IS TRUE, DuckDB tests the kind before it unpacks the other columns. It tests a bare IN afterwards.
rule AS (
    FROM {entities} WHERE (kind IN ('port_forward', 'nat_rule')) IS TRUE
),
-- The three ways to write such a rule, each turned into the same columns. A value may still be an object's key.
inward AS (
    -- An FMC's static rule works both ways, and is written from the inside out.
    SELECT
        controller, site, kind, key, name, fields,
        fields->>'out_interface' AS interface_key,
        fields->>'translated_source' AS public,
        fields->>'translated_source_ports' AS public_ports,
        fields->>'destination' AS allowed,
        fields->>'source' AS inside,
        fields->>'source_ports' AS inside_ports
    FROM rule
    WHERE (fields->>'type') = 'static'
        AND inside IS DISTINCT FROM public
        AND (attributes->>'unidirectional') IS DISTINCT FROM 'true'

    UNION ALL

    -- A rule that rewrites the destination is written from the outside in.
    -- UniFi's may match on groups, which have no column.
    SELECT
        controller, site, kind, key, name, fields,
        fields->>'in_interface',
        fields->>'destination',
        coalesce(
            fields->>'destination_ports',
            if((attributes->>'$.destination_filter.filter_type') = 'FIREWALL_GROUPS', 'a group', NULL)
        ),
        coalesce(
            fields->>'source',
            if((attributes->>'$.source_filter.filter_type') NOT IN ('NONE', 'ADDRESS_AND_PORT'), 'a group', NULL)
        ),
        fields->>'translated_ip',
        fields->>'translated_ports'
    FROM rule
    WHERE (fields->>'type') IN ('dnat', 'static', 'dynamic')
        AND (fields->>'translated_ip') <> coalesce(fields->>'destination', '')
        -- Leave out rules for traffic that comes in from one of the LANs.
        AND coalesce(fields->>'in_interface', '') NOT IN (
            SELECT key FROM {entities} WHERE kind = 'network' AND NOT contains(fields, '"purpose":"wan"')
        )

    UNION ALL

    -- A port forward. Its public addresses are in two attributes, where "any" is the firewall's own.
    SELECT
        controller, site, kind, key, name, fields,
        fields->>'wan',
        nullif(array_to_string(list_filter(
            [attributes->>'destination_ip'] || (attributes->>'$.destination_ips[*].destination_ip'),
            lambda address: address <> 'any'
        ), ','), ''),
        fields->>'outside_ports',
        fields->>'allowed_from',
        fields->>'inside_ip',
        fields->>'inside_ports'
    FROM rule
    WHERE kind = 'port_forward'
),
-- The objects that those rules name. An object stands for its address or its ports, and a group for its name.
object AS (
    SELECT
        controller, key,
        any_value(fields->>'protocol') AS protocol,
        any_value(coalesce(
            fields->>'value', nullif(array_to_string((fields->'ports')::VARCHAR[], ','), ''), name
        )) AS value
    FROM {entities}
    WHERE kind IN {address_and_port_object_kinds}
        AND key IN (SELECT unnest([public, public_ports, allowed, inside, inside_ports]) FROM inward)
    GROUP BY ALL
),
-- The same as two maps for each controller, so that one join serves all five columns.
objects_by_key AS (
    SELECT controller AS owner, map(list(key), list(value)) AS value, map(list(key), list(protocol)) AS protocols
    FROM object
    GROUP BY ALL
)
-- Put each object's value in place of its key, and NULL in place of each spelling of "any".
SELECT
    controller, site, kind, key, name,
    (fields->>'enabled') IS DISTINCT FROM 'false' AS enabled,
    coalesce(fields->>'protocol', protocols[inside_ports], protocols[public_ports]) AS protocol,
    coalesce(value[public], public) AS public_ip,
    nullif(coalesce(value[public_ports], public_ports), '0') AS public_ports,
    nullif(nullif(coalesce(value[allowed], allowed), '0.0.0.0/0'), 'any') AS allowed_from,
    coalesce(value[inside], inside) AS inside_ip,
    nullif(coalesce(value[inside_ports], inside_ports), '0') AS inside_ports,
    interface_key,
    public AS public_key,
    inside AS inside_key
FROM inward
LEFT JOIN objects_by_key ON owner = controller
