"""Devices. Their rows are mostly counters, so only named fields are kept."""

from typing import Any

from collector.mapping import Row, flag, identify, map_rows, nested, number
from collector.scrubbing import Scrubber
from collector.unifi.api import SiteApi, mac_of, note_if_capped
from collector.unifi.reports import Report, back_fill
from store.addresses import parse_mac
from store.catalogue import UPTIME
from store.kinds.base import UNOBSERVED
from store.kinds.devices import Device
from store.writing.batch import Listing

_TYPES = {"uap": "access_point", "usw": "switch", "ugw": "gateway", "udm": "gateway", "uxg": "gateway"}
# The controller files these under the type whose firmware they share.
_POWER_MODELS = ("UP1", "UP6", "USPPDU", "USPRPS")

_STATUSES = {
    0: "disconnected",
    1: "connected",
    2: "pending_adoption",
    3: "firmware_mismatch",
    4: "upgrading",
    5: "provisioning",
    6: "heartbeat_missed",
    7: "adopting",
    8: "deleting",
    9: "inform_error",
    10: "adoption_failed",
    11: "isolated",
}
_IN_CONTACT = {1, 3, 4, 5, 7, 8}

_SETTINGS = frozenset(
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


def read_devices(api: SiteApi) -> Listing:
    rows = api.classic("stat/device")
    listing = Listing(selection=_SETTINGS)
    note_if_capped(listing, rows)
    map_rows(rows, mac_of, lambda mac, row: _device(mac, row, api.scrubber), listing)
    # An offline device repeats its last readings, which would be sampled as if they were new.
    online = {device.key for device in listing.entities if isinstance(device, Device) and device.online}
    listing.samples = {mac: _sample(row) for row in rows if (mac := identify(row, mac_of)) in online}
    gateways = sorted(device.key for device in listing.entities if getattr(device, "type", None) == "gateway")
    reports = [Report("ap", {"bytes": "bytes", "rx_bytes": "rx_bytes", "tx_bytes": "tx_bytes", "clients": "num_sta"})]
    reports += [Report("gw", {"cpu_percent": "cpu", "memory_percent": "mem"}, key) for key in gateways[:1]]
    back_fill(api, Device, listing, reports)
    return listing


def _device(mac: str, row: Row, scrubber: Scrubber) -> Device:
    state = int(row["state"])
    online = state in _IN_CONTACT
    # A device that is away or busy leaves fields out, which does not mean that they were unset.
    is_settled = state == 1
    unset = None if is_settled else UNOBSERVED
    uplink = nested(row, "uplink")
    uplink_mac = parse_mac(str(uplink.get("uplink_mac"))) if is_settled else None
    return Device(
        key=mac,
        mac=mac,
        name=row.get("name", unset),
        ip=row.get("ip") or UNOBSERVED,
        type=_type(row) or UNOBSERVED,
        model=row.get("model") or UNOBSERVED,
        serial=row.get("serial") or UNOBSERVED,
        firmware=row.get("version") or UNOBSERVED,
        firmware_available=row.get("upgrade_to_firmware", unset) if flag(row.get("upgradable")) else unset,
        online=online,
        status=_STATUSES.get(state, f"state_{state}"),
        enabled=not flag(row.get("disabled")),
        uplink=uplink_mac or UNOBSERVED,
        uplink_port=uplink.get("uplink_remote_port") if uplink_mac else UNOBSERVED,
        attributes=_settings(row, scrubber, is_settled),
    )


def _type(row: Row) -> str | None:
    vendor_type = str(row.get("type") or "")
    return "power" if str(row.get("model")).startswith(_POWER_MODELS) else _TYPES.get(vendor_type, vendor_type)


def _settings(row: Row, scrubber: Scrubber, is_settled: bool) -> Row:
    settings = {name: row[name] for name in row.keys() & _SETTINGS}
    unseen = set() if is_settled else {name for name in _SETTINGS if settings.get(name) in (None, [], {})}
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


def _sample(row: Row) -> dict[str, float | None]:
    load = nested(row, "system-stats")
    return {
        "rx_bytes": number(row.get("rx_bytes")),
        "tx_bytes": number(row.get("tx_bytes")),
        "bytes": number(row.get("bytes")),
        UPTIME: number(row.get("uptime")),
        "cpu_percent": number(load.get("cpu")),
        "memory_percent": number(load.get("mem")),
        "clients": number(row.get("num_sta")),
    }
