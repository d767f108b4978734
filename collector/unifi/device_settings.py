"""The configuration in a device's row."""

from typing import Any

from collector.mapping import Row
from collector.scrubbing import Scrubber
from store.kinds.base import UNOBSERVED

SELECTION = frozenset(
    """
    afc_enabled atf_enabled bandsteering_mode baresip_auth_user baresip_enabled baresip_extension
    config_network dot1x_fallback_networkconf_id dot1x_portctrl_enabled dpi_enabled ether_lighting
    ethernet_overrides fan_mode_override flowctrl_enabled gateway_vrrp_mode gateway_vrrp_priority
    green_ap_enabled hardware_offload jumboframe_enabled lcm_brightness lcm_brightness_override
    lcm_idle_timeout lcm_idle_timeout_override lcm_night_mode_begins lcm_night_mode_ends
    lcm_orientation_override lcm_settings_restricted_access lcm_tracker_enabled led_override
    led_override_color led_override_color_brightness locked lowpfmode_override lte_apn lte_auth_type
    lte_data_limit_enabled lte_data_warning_enabled lte_ext_ant lte_hard_limit lte_password lte_poe
    lte_roaming_allowed lte_sim_pin lte_soft_limit lte_username mbb_overrides mesh_sta_vap_enabled
    mgmt_network_id nut_server outdoor_mode_override outlet_enabled outlet_overrides
    outlet_power_cycle_enabled peer_to_peer_mode poe_mode port_overrides power_source_ctrl
    power_source_ctrl_budget power_source_ctrl_enabled radio_table radiusprofile_id resetbtn_enabled
    rps_override snmp_contact snmp_location station_mode stp_priority stp_version switch_vlan_enabled
    ubb_pair_name volume x_baresip_password
    """.split()  # noqa: SIM905
)
# The rest of a radio's entry is what its hardware can do, which a firmware upgrade rewrites.
_RADIO_SETTINGS = frozenset(
    """
    antenna_gain antenna_id assisted_roaming_enabled assisted_roaming_rssi channel dfs
    hard_noise_floor_enabled ht loadbalance_enabled maxsta min_rssi min_rssi_enabled radio sens_level
    sens_level_enabled tx_power tx_power_mode vwire_enabled
    """.split()  # noqa: SIM905
)


def settings_of(row: Row, scrubber: Scrubber, is_settled: bool) -> Row:
    settings = {name: row[name] for name in row.keys() & SELECTION}
    unseen = set() if is_settled else {name for name in SELECTION if settings.get(name) in (None, [], {})}
    addressing = settings.get("config_network")
    if isinstance(addressing, dict) and addressing.get("type") == "dhcp":
        # Under DHCP this holds some past lease, which nobody set.
        settings["config_network"] = addressing | {"ip": None}
    radios: Any = settings.get("radio_table") or []
    if isinstance(radios, list) and all(isinstance(radio, dict) for radio in radios):
        settings["radio_table"] = [{name: radio[name] for name in radio.keys() & _RADIO_SETTINGS} for radio in radios]
    else:
        del settings["radio_table"]
        unseen.add("radio_table")
    return scrubber.attributes(settings) | dict.fromkeys(sorted(unseen), UNOBSERVED)
