-- One row for each IP address that a client, a device or a container holds, last held or has reserved.
SELECT
    *,
    -- A server belongs to no site, so it counts as being in the sites that have seen its MAC as a client's.
    (
        SELECT list(DISTINCT client.controller || '/' || client.site)
        FROM {entities} server JOIN {entities} client USING (mac)
        WHERE server.kind = 'device' AND server.site = '' AND server.controller = holder.controller
            AND client.kind = 'client'
    ) AS seen_in
FROM (
    -- The addresses of machines, such as clients and devices. Containers follow below.
    -- With IS TRUE, DuckDB tests the kind before it unpacks the other columns. It tests a bare IN afterwards.
    SELECT controller, site, kind, key, name, ip, mac, false AS is_reservation, online IS TRUE AS online
    FROM {entities}
    WHERE (kind IN {machine_kinds} AND kind <> 'container') IS TRUE AND ip IS NOT NULL

    UNION ALL

    -- Addresses that are reserved for a client which has another address, or none.
    SELECT controller, site, kind, key, name, fields->>'fixed_ip' AS reserved, mac, true, false
    FROM {entities}
    WHERE kind = 'client' AND contains(fields, '"fixed_ip":"') AND reserved IS DISTINCT FROM ip

    UNION ALL

    -- Containers with an address on the LAN. The address of one on a bridge means nothing outside its server.
    SELECT
        container.controller, container.site, container.kind, container.key, container.name,
        container.ip, container.mac, false, (container.fields->>'state') = 'running'
    FROM {entities} container
    JOIN {entities} network ON (network.controller, network.key) = (container.controller, container.fields->>'network')
    WHERE container.kind = 'container' AND container.ip IS NOT NULL
        AND network.kind = 'docker_network' AND (network.fields->>'driver') IN ('macvlan', 'ipvlan')
) holder
