"""The configuration in a device's row, which is mostly readings.

Each field is a known setting, is held by a column, or is live state. Any other is unknown: see unknown_fields.py.
"""

from typing import Any

from collector.base.mapping import Row, read_key, rows_in
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi, mac_of
from collector.unifi.device_states import is_connected
from collector.unifi.unknown_field_records import Evidence, Observation, Path, WatchedKind
from collector.unifi.unknown_fields import add_unknown_fields
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.devices import Device

KNOWN_SETTINGS = frozenset(
    """
    afc_enabled alarm_relay_config atf_enabled bandsteering_mode baresip_auth_user baresip_enabled baresip_extension
    beep_enabled config_network device_mode_override dot1x_fallback_networkconf_id dot1x_portctrl_enabled
    dpi_enabled eav_bridge_role ether_lighting ethernet_overrides fan_mode_override flowctrl_enabled
    gateway_vrrp_mode gateway_vrrp_priority green_ap_enabled hardware_offload heightInMeters jumboframe_enabled
    lcm_brightness lcm_brightness_override lcm_idle_timeout lcm_idle_timeout_override lcm_night_mode_begins
    lcm_night_mode_enabled lcm_night_mode_ends lcm_orientation_override lcm_settings_restricted_access
    lcm_tracker_enabled led_override led_override_color led_override_color_brightness link_aggregation_groups locked
    loopback_override lowpfmode_override lte_apn lte_auth_type lte_data_limit_enabled lte_data_warning_enabled
    lte_ext_ant lte_hard_limit lte_password lte_poe lte_roaming_allowed lte_sim_pin lte_soft_limit lte_username
    map_id mbb_overrides mesh_mlo_enabled mesh_sta_vap_enabled mesh_uplink_1 mesh_uplink_2 mgmt_network_id
    nut_server oob_port_config outdoor_mode_override outlet_enabled outlet_overrides outlet_power_cycle_enabled
    outlet_power_cycle_on_ac_recovery_enabled outlet_power_cycle_on_ac_recovery_seconds
    outlet_power_cycle_on_internet_loss_seconds peer_to_peer_mode poe_mode port_overrides power_source_ctrl
    power_source_ctrl_budget power_source_ctrl_enabled precision_time_protocol_config ptmp_ap_mac ptp_ap_mac
    radio_table radiusprofile_id resetbtn_enabled rps_override sma_port_config snmp_contact snmp_location
    station_mode stp_priority stp_version switch_vlan_enabled ubb_pair_name ups_shutdown_remaining_minutes
    vbms_override volume wlan_overrides wlangroup_id_6e wlangroup_id_na wlangroup_id_ng x x_baresip_password y
    """.split()  # noqa: SIM905
)
_IN_COLUMNS = frozenset({"disabled", "ip", "mac", "model", "name", "serial", "state", "type", "version"})
# What the device reports or the controller writes. Most names that say so themselves are left to `is_reading`.
_LIVE = frozenset(
    """
    _id adopt_ip adopt_url adoptable_when_upgraded adopted adoption_completed afc_done afc_state anomalies anon_id
    architecture board_rev bytes cfgversion config_network_lan connect_request_ip connect_request_port
    connection_network_id connection_network_name country_code default detailed_states device_id
    disconnection_reason discovered_via downlink_lldp_macs element_ap_serial element_peer_mac element_uplink_ap_mac
    external_id fan_level fixed_ap_available gateway_mac geo_info guest-num_sta guest-wlan-num_sta guest_kicks
    guest_token guid hash_id hide_ch_width ids_ips_signature inform_ip inform_url internet ipv6 isolated
    known_cfgversion lan_ip led_state license_state locating lte_band lte_cell_id lte_connected lte_failover
    lte_failover_mode lte_ip lte_mode lte_networkoperator lte_radio_mode lte_rat manufacturer_id mbb meshv3_peer_mac
    min_inform_interval_seconds model_in_eol model_in_lts model_incompatible outlet_ac_power_budget
    outlet_ac_power_consumption overheating peer_ubb port_system_overrides port_table power_source quick_scan_state
    quickscan_scanning radio_table_stats reboot_duration rollupgrade root_switch rps ruleset_interfaces
    safe_for_autoupgrade scanning service_mac setup_id shortname site_id spectrum_scanning speedtest-status
    speedtest-status-saved stat storage sys_stats sysid syslog_key system-stats two_phase_adopt unsupported
    unsupported_reason upgradable upgrade_duration upgrade_state upgrade_to_firmware uplink uplink_ap_mac
    uplink_bssid uplink_depth uptime user-num_sta user-wlan-num_sta vap_table vwireEnabled wan1 wan2 wan3 wan4 wan5
    wan6 wan7 wan8 wan9 watched watched_timeout x_aes_gcm x_authkey x_fingerprint x_has_ssh_hostkey x_inform_authkey
    x_ssh_hostkey_fingerprint x_vwirekey
    """.split()  # noqa: SIM905
)
_KNOWN_ATTRIBUTES = KNOWN_SETTINGS | _IN_COLUMNS | _LIVE

_RADIO_SETTINGS = frozenset(
    """
    antenna_gain antenna_id assisted_roaming_enabled assisted_roaming_rssi channel dfs hard_noise_floor_enabled ht
    loadbalance_enabled maxsta min_rssi min_rssi_enabled radio sens_level sens_level_enabled tx_power tx_power_mode
    vwire_enabled
    """.split()  # noqa: SIM905
)
# What a radio's hardware can do, which a firmware upgrade rewrites.
_RADIO_ABILITIES = frozenset(
    {"afc_done", "ap_pwr_type", "builtin_ant_gain", "builtin_antenna", "max_txpower", "min_txpower", "name", "nss"}
)


def settings_of(row: Row, scrubber: Scrubber, is_settled: bool) -> Row:
    """Return a device's known settings, as attributes. A device that is not settled leaves out some that it has.

    Settled means connected, and neither away nor busy. For any other device, a missing setting is returned as
    UNOBSERVED, which keeps its stored value.
    """
    settings = {name: row[name] for name in row.keys() & KNOWN_SETTINGS}
    unobserved = set()
    if not is_settled:
        unobserved = {name for name in KNOWN_SETTINGS if settings.get(name) in (None, [], {})}

    addressing = settings.get("config_network")
    if isinstance(addressing, dict) and addressing.get("type") == "dhcp":
        # Under DHCP this holds some past lease, which nobody set.
        settings["config_network"] = addressing | {"ip": None}

    if isinstance(settings.get("port_overrides"), list):
        settings["port_overrides"] = [_port_settings(port) for port in settings["port_overrides"]]

    radios: Any = settings.get("radio_table") or []
    if isinstance(radios, list) and all(isinstance(radio, dict) for radio in radios):
        settings["radio_table"] = [_radio_settings(radio) for radio in radios]
    else:
        # The table is damaged, so the stored one stays.
        del settings["radio_table"]
        unobserved.add("radio_table")
    return scrubber.attributes(settings) | dict.fromkeys(sorted(unobserved), UNOBSERVED)


def has_own_forwarding(port: Row) -> bool:
    """Return whether `forward` is a setting of this port or profile. Otherwise it only follows the VLAN tagging."""
    return not port.get("tagged_vlan_mgmt") or port.get("forward") == "disabled"


def _port_settings(port: Any) -> Any:
    """Return a port's overrides, without `forward` where that is no setting."""
    if isinstance(port, dict) and not has_own_forwarding(port):
        return port | {"forward": None}
    return port


def _radio_settings(radio: Row) -> Row:
    """Return the known settings in a radio's row."""
    return {name: radio[name] for name in radio.keys() & _RADIO_SETTINGS}


def add_unknown_device_settings(api: SiteApi, listing: Listing, rows: list[Any]) -> None:
    """Add to the listed devices those unknown fields of theirs that may be settings."""
    observations = {read_key(row, mac_of): _observation(row) for row in rows_in(rows) if is_connected(row)}
    add_unknown_fields(api, listing, WatchedKind(Device, _evidence_of, remembers_all=True), observations)


def _observation(row: Row) -> Observation:
    """Return the fields of a device and of its radios that are not on our lists of known fields.

    They are filed by where they belong among its attributes: () for its own, and ("radio_table", "na") for those of the
    radio in the band "na", which is 5 GHz.
    """
    fields: dict[Path, Row] = {(): {name: row[name] for name in row.keys() - _KNOWN_ATTRIBUTES}}
    radios = rows_in(row.get("radio_table"))
    bands = {str(radio["radio"]) for radio in radios if "radio" in radio}
    for radio in radios:
        if len(bands) == len(radios):
            place = ("radio_table", str(radio["radio"]))
        else:
            # With two radios in one band, their known settings are a list, in which nothing has a place by name.
            # So the unknown ones go under a separate attribute, by the radio's name.
            place = ("radios", str(radio.get("name")))
        fields[place] = {name: radio[name] for name in radio.keys() - _RADIO_SETTINGS - _RADIO_ABILITIES}
    # A change of cfgversion is evidence that someone has edited the device's configuration.
    stamp = str(row["cfgversion"]) if row.get("cfgversion") else None
    return Observation(fields, stamp, firmware=str(row.get("version")))


def _evidence_of(old_cfgversion: str | None, new_cfgversion: str | None) -> Evidence:
    """Return what `cfgversion` says. It names the configuration that the controller wants the device to have."""
    if old_cfgversion is None or new_cfgversion is None:
        return Evidence.NONE
    return Evidence.NOT_EDITED if old_cfgversion == new_cfgversion else Evidence.EDITED
