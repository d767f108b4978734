-- One row for each network's DHCP pool, with how many of its addresses are in use.
-- A span is a run of addresses as numbers, from low to high, with the name of the column that it came from.
SELECT
    pool.controller, pool.site, pool.name, pool.fields,
    (pool.span.high - pool.span.low + 1)::BIGINT AS size,
    count(DISTINCT taken.low) FILTER (is_online) AS online,
    count(DISTINCT taken.low) FILTER (is_reserved) AS reserved,
    count(DISTINCT taken.low) AS used
-- Every span of every network. The WHERE at the end keeps only the IPv4 pools.
FROM (SELECT *, unnest(spans) AS span FROM {entities} WHERE kind = 'network') pool
-- The IPv4 addresses that connected clients hold, or that are reserved, where they lie in a pool of their site.
LEFT JOIN (
    SELECT
        controller, site, span.low,
        online AND span.field = 'ip' AS is_online,
        span.field = 'fixed_ip' AS is_reserved
    FROM (SELECT *, unnest(spans) AS span FROM {entities} WHERE kind = 'client')
    WHERE span.family = 4 AND (is_online OR is_reserved)
) taken
    ON (taken.controller, taken.site) = (pool.controller, pool.site)
    AND taken.low BETWEEN pool.span.low AND pool.span.high
WHERE pool.span.field = 'dhcp_pool' AND pool.span.family = 4
GROUP BY ALL
