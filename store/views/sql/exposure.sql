-- Each opening with whatever holds its inside address. Private addresses repeat from one network to the next,
-- so the best evidence wins: being online, then being in the rule's own site or on a server that this site has seen.
WITH
-- The rows of opening.sql and address_holder.sql, each with the facts about its controller.
opening AS (
    SELECT
        t.*, address_group, same_as,
        controller IN (SELECT controller FROM internal.feed WHERE kind = 'client') AS lists_clients
    FROM ({opening}) t JOIN internal.controller USING (controller)
),
holder AS (
    SELECT t.*, address_group, retired_at, same_as
    FROM ({address_holder}) t JOIN internal.controller USING (controller)
),
-- Pair each opening with every holder of its inside address that could be the machine meant.
candidate AS (
    SELECT
        o.controller, o.site, o.key, o.inside_ip,
        h AS host,
        h.controller = o.controller AS is_same_controller,
        list_contains(h.seen_in, o.controller || '/' || o.site) IS TRUE AS is_seen_here
    FROM opening o
    JOIN holder h ON h.ip = o.inside_ip AND h.address_group IS NOT DISTINCT FROM o.address_group
    WHERE if(
        is_same_controller,
        -- Another site of the same UniFi controller is another network, whatever its addresses.
        h.site = o.site,
        -- A second history of a controller repeats its machines. So it lends them to no other controller,
        -- and takes none from the one that it repeats.
        h.same_as IS NULL AND h.controller IS DISTINCT FROM o.same_as
            -- A controller counts only until it is retired.
            AND coalesce(h.retired_at >= {moment}, true)
            -- A server that only other sites have seen is elsewhere. A controller that lists no clients, such as
            -- an FMC, cannot tell.
            AND (h.seen_in IS NULL OR is_seen_here OR NOT o.lists_clients)
    )
    -- Where a site has a holder that is online, drop those that are not.
    QUALIFY h.online = bool_or(h.online) OVER (PARTITION BY o.controller, o.site, o.key, h.controller, h.site)
),
-- Measure how doubtful each opening's pairs are.
weighed AS (
    SELECT
        *,
        -- Whether the address is in use in the rule's own site.
        bool_or(is_same_controller AND host.online) OVER rule AS is_held_here,
        -- How many different machines could be meant.
        count(DISTINCT coalesce(host.mac, host.key)) FILTER (host.online OR NOT is_same_controller) OVER rule
            AS machines,
        -- How many sites of the address group have a subnet that begins with the same three numbers.
        (
            SELECT count(DISTINCT (controller, site))
            FROM {entities} JOIN internal.controller owner USING (controller)
            WHERE kind = 'network'
                AND owner.same_as IS NULL
                AND owner.address_group IS NOT DISTINCT FROM host.address_group
                AND starts_with(fields->>'subnet', regexp_extract(inside_ip, '^.*[.]'))
        ) AS sites
    FROM candidate
    WINDOW rule AS (PARTITION BY controller, site, key)
)
-- Keep every opening, even without a holder, and say why each holder is joined to it.
SELECT
    o.*,
    host,
    CASE
        WHEN is_same_controller THEN 'same site'
        WHEN is_seen_here THEN 'same MAC'
        WHEN machines > 1 OR sites > 1 THEN 'ambiguous'
        WHEN host IS NOT NULL THEN 'same address'
    END AS link
FROM opening o
-- If the address is in use in the rule's own site, other controllers add only their servers, which have no site.
LEFT JOIN (FROM weighed WHERE is_same_controller OR NOT is_held_here OR host.site = '') w
    ON (w.controller, w.site, w.key, w.inside_ip) = (o.controller, o.site, o.key, o.inside_ip)
