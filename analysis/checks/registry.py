"""The checks that audit runs, by name."""

from analysis.checks import addressing, objects, rules, security, storage
from analysis.checks import stale_targets as pointers
from analysis.checks import updates as upkeep
from analysis.checks.findings import Check

_ALL: tuple[Check, ...] = (
    *(rules.shadowed_rules, rules.redundant_rules, rules.broad_rules, rules.unlogged_rules, rules.unused_rules),
    *(rules.disabled_rules, objects.unused_objects, objects.duplicate_objects),
    *(pointers.stale_addresses, pointers.reassigned_addresses, addressing.address_conflicts, addressing.full_pools),
    *(security.weak_wifi, security.ips_off, security.upnp_on, security.risky_ports),
    *(upkeep.firmware_behind, addressing.vanished_devices, storage.disk_errors, storage.parity_overdue),
)
CHECKS = {check.__name__: check for check in _ALL}
