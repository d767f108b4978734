"""The configuration in the record that a controller keeps of a client."""

from collections.abc import Mapping
from typing import Any

from collector.base.mapping import Row
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi
from collector.unifi.unknown_field_records import Evidence, Observation, WatchedKind
from collector.unifi.unknown_fields import add_unknown_fields
from store.ingest.listing import Listing
from store.kinds.clients import Client

KNOWN_SETTINGS = frozenset(
    """
    ai_icon dev_id_override fixed_ap_enabled fixed_ap_mac local_dns_record local_dns_record_enabled
    network_members_group_ids usergroup_id virtual_network_override_enabled virtual_network_override_id
    """.split()  # noqa: SIM905
)
_IN_COLUMNS = frozenset({"blocked", "fixed_ip", "hostname", "mac", "name", "note", "use_fixedip"})
# What the controller observes of the client, or works out from its other fields.
_LIVE = frozenset(
    """
    _id anomalies anon_client_id ap_mac assoc_time authorized bssid ccq channel channelWidth channel_width
    confidence dev_cat dev_family dev_id dev_vendor device_name dhcpend_time disconnect_timestamp display_name
    duration eagerly_discovered essid fingerprint fingerprint_engine_version fingerprint_override fingerprint_source
    first_seen fw_version gw_mac hostname_source idletime ip ipv6_addresses is_guest is_wired last_1x_identity
    last_connection_network_id last_connection_network_name last_ip last_ipv6 last_radio last_seen last_uplink_mac
    last_uplink_name last_uplink_remote_port latest_assoc_time network network_id noise noted nss os_class os_name
    oui powersave_enabled qos_policy_applied radio radio_name radio_proto rssi rx_rate score signal site_id sw_depth
    sw_mac sw_port tx_mcs tx_power tx_rate unifi_device_info_from_ucore user_group_id_computed user_id vlan
    wifi_tx_attempts wired_rate_mbps wlanconf_id
    """.split()  # noqa: SIM905
)
_KNOWN_ATTRIBUTES = KNOWN_SETTINGS | _IN_COLUMNS | _LIVE


def settings_of(row: Row, scrubber: Scrubber) -> Row:
    """Return a client's known settings, as attributes."""
    return scrubber.attributes({name: row[name] for name in row.keys() & KNOWN_SETTINGS if _is_set(row[name])})


def add_unknown_client_settings(api: SiteApi, listing: Listing, records: Mapping[str, Row]) -> None:
    """Add to the listed clients those unknown fields of their records that may be settings."""
    observations = {mac: _observation(record) for mac, record in records.items()}
    add_unknown_fields(api, listing, WatchedKind(Client, _evidence_of, remembers_all=False), observations)


def _observation(record: Row) -> Observation:
    """Return those fields of a client's record that have a value and are known neither as settings nor as live.

    They are filed under the empty path, because they belong at the top of the client's attributes. The stamp is
    compared between polls: a field that moves together with `last_seen` is probably no admin's edit.
    """
    unknown_fields = {name: record[name] for name in record.keys() - _KNOWN_ATTRIBUTES if _is_set(record[name])}
    return Observation({(): unknown_fields}, stamp=str(record.get("last_seen")))


def _is_set(value: Any) -> bool:
    """Return whether a value says anything. For a client, false and absent are the same."""
    return value not in (False, "", "false")


def _evidence_of(old_last_seen: str | None, new_last_seen: str | None) -> Evidence:
    """Return what `last_seen` says. The controller writes what it observes of a client together with that time.

    If that time has moved, a field that moved with it was not edited. If it has not, nothing is proved.
    """
    return Evidence.NONE if old_last_seen == new_last_seen else Evidence.NOT_EDITED
