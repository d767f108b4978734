-- Every controller's events, each with the name of its subject.
SELECT occurred_at, event.controller, event.site, severity, type,
    coalesce(device.name, subject_name, subject_key) AS subject, subject_key, actor, message,
    subject_kind AS kind, event.key
FROM internal.event
-- A log may know a device only by its MAC.
LEFT JOIN (
    SELECT controller, site, key, arg_min(name, entity_id) AS name FROM internal.identity
    WHERE kind = 'device' GROUP BY ALL
) device ON (device.controller, device.site, device.key) = (event.controller, event.site, subject_key)

UNION ALL

-- Not every controller logs its own upgrade, so what the polls saw of one stands beside the logs.
-- events.py defines `upgrade`, the changes that are upgrades.
SELECT observed_at, controller, site, 'info', 'upgrade', name, key, NULL,
    concat('The ', field, ' changed from ', old_value, ' to ', new_value, ', by the time of this poll.'), kind, key
FROM upgrade
