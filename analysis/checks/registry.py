"""The one list of checks. Each check declares where it is defined whether `audit` and `overview` run it."""

from analysis.checks import (
    addressing,
    equipment,
    exposed_services,
    free_space,
    log_errors,
    objects,
    rule_hits,
    rules,
    servers,
    stale_targets,
    storage,
    unifi,
    updates,
    vanished_clients,
    wan_links,
)

# Equally severe findings are listed in this order.
ALL_CHECKS = [
    rules.shadowed_rules,
    rules.redundant_rules,
    rules.broad_rules,
    rules.unlogged_rules,
    rule_hits.unused_rules,
    rules.disabled_rules,
    objects.unused_objects,
    objects.duplicate_objects,
    stale_targets.stale_addresses,
    stale_targets.reassigned_addresses,
    addressing.address_conflicts,
    addressing.full_pools,
    exposed_services.risky_forwards,
    unifi.weak_wifi,
    unifi.ips_off,
    unifi.upnp_on,
    exposed_services.risky_ports,
    updates.firmware_behind,
    vanished_clients.vanished_devices,
    equipment.devices_down,
    wan_links.links_down,
    servers.workloads_down,
    servers.power_and_licence,
    storage.disk_errors,
    storage.parity_overdue,
    free_space.nearly_full,
    equipment.awaiting_action,
    log_errors.recent_errors,
]

# Those that `audit` runs, by name.
AUDIT_CHECKS = {check.name: check for check in ALL_CHECKS if check.in_audit}
OVERVIEW_CHECKS = sorted((check for check in ALL_CHECKS if check.in_overview), key=lambda check: check.overview_rank)
