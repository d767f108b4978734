"""Client rows as a console reports them at the site's `now`.

A `user` is a stored client: "user" is UniFi's word. Its link says where it attaches, and its connection since when. The
radio "ng" is 2.4 GHz, and "na" is 5 GHz.
"""

from functools import cache
from random import Random
from zlib import crc32

from simulator.unifi.device_rows import channel_in_use
from simulator.unifi.fake_ids import mac_address
from simulator.unifi.row_builders import default_user_group_id
from simulator.unifi.site import Connection, Link, Row, Site
from simulator.unifi.traffic_counters import traffic

_NOISE_FLOOR_DBM = -96


def known_clients(site: Site, rng: Random) -> list[Row]:
    """Return the rows of rest/user: every client that the site knows."""
    builder = _ClientRowBuilder(site, rng)
    return [builder.known_row(user) for user in site.users]


def active_clients(site: Site, rng: Random) -> list[Row]:
    """Return the rows of stat/sta: the clients that are connected."""
    builder = _ClientRowBuilder(site, rng)
    return [builder.active_row(user) for user in site.users if user.get("mac") in site.connections]


class _ClientRowBuilder:
    """Builds client rows by joining a client to its device, network and WLAN, any of which may be gone."""

    def __init__(self, site: Site, rng: Random) -> None:
        self.site = site
        self.rng = rng
        self.now = site.timestamp
        self.user_group_id = default_user_group_id(site)
        self.devices = {row.get("mac"): row for row in site.devices}
        self.networks = {row.get("_id"): row for row in site.networks}
        self.wlans = {row.get("_id"): row for row in site.wlans}

    def known_row(self, user: Row) -> Row:
        """Return a stored client with the fields that say where it last connected."""
        link = self.site.links.get(user.get("mac", ""))
        if link is None:
            return user
        row: Row = {
            "last_ip": link.ip,
            "last_connection_network_id": link.network_id,
            "last_connection_network_name": self.networks.get(link.network_id, {}).get("name", ""),
            "last_uplink_mac": link.device_mac,
            "last_uplink_name": self.devices.get(link.device_mac, {}).get("name", ""),
        }
        if link.wlan_id:
            row["last_radio"] = link.radio
        else:
            row["last_uplink_remote_port"] = link.port
        row |= user
        if connection := self.site.connections.get(user["mac"]):
            # A connected client was seen in the last 20 seconds, but not before it connected.
            row["last_seen"] = min(self.now, max(connection.since, self.now - self._random_between(0, 20)))
        return row

    def active_row(self, user: Row) -> Row:
        """Return a connected client with its address, uptime and readings."""
        mac = user["mac"]
        link = self.site.links[mac]
        connection = self.site.connections[mac]
        network = self.networks.get(link.network_id, {})
        row = self.known_row(user)
        uptime = max(0, self.now - connection.since)
        satisfaction = self._random_between(88, 100)
        # UniFi's words for an access point and a switch.
        device_type = "uap" if link.wlan_id else "usw"
        row |= {
            "user_id": user.get("_id"),
            "ip": link.ip,
            "network": network.get("name", ""),
            "network_id": link.network_id,
            "assoc_time": connection.since,
            "latest_assoc_time": connection.associated_at,
            "uptime": uptime,
            "anomalies": 0,
            "satisfaction": satisfaction,
            "satisfaction_avg": {"count": uptime // 300, "total": uptime // 300 * satisfaction},
            f"_uptime_by_{device_type}": uptime,
            f"_last_seen_by_{device_type}": row["last_seen"],
            f"_is_guest_by_{device_type}": user.get("is_guest", False),
        }
        if "vlan" in network:
            row["vlan"] = network["vlan"]
        if link.wlan_id:
            return row | self._wireless_fields(mac, link, connection)
        return row | self._wired_fields(mac, link, connection)

    def _wired_fields(self, mac: str, link: Link, connection: Connection) -> Row:
        """Return the fields that only a wired client has."""
        return {
            "sw_mac": link.device_mac,
            "sw_port": link.port,
            "sw_depth": 1,
            "wired_rate_mbps": 1_000,
            **traffic(mac, link.bytes_per_second, connection.since, self.now, prefix="wired-"),
        }

    def _wireless_fields(self, mac: str, link: Link, connection: Connection) -> Row:
        """Return the fields that only a wireless client has."""
        radios = self.devices.get(link.device_mac, {}).get("radio_table", [])
        radio = next((radio for radio in radios if radio["radio"] == link.radio), {"radio": link.radio})
        counters = traffic(mac, link.bytes_per_second, connection.since, self.now)
        retries = counters["tx_packets"] // 19
        # From -46 to -71 dBm, and always the same for this client on this access point.
        usual_signal = -46 - crc32(f"{mac}{link.device_mac}".encode()) % 26
        signal = usual_signal + self._random_between(-3, 3)
        # "na" is UniFi's name for the 5 GHz radio, and "ng" for 2.4 GHz.
        rate_step_kbps = 65_000 if link.radio == "na" else 7_200
        # The upgrade to Network 11 gives the WLAN a new id. Make the BSSID from the old one, so that it stays the same.
        wlan_id = self.site.former_ids.get(link.wlan_id or "", link.wlan_id)
        return counters | {
            "ap_mac": link.device_mac,
            "bssid": _bssid(link.device_mac, wlan_id, link.radio),
            "essid": self.wlans.get(link.wlan_id, {}).get("name", ""),
            "wlanconf_id": link.wlan_id,
            "user_group_id_computed": self.user_group_id,
            "radio": link.radio,
            "radio_name": radio.get("name", ""),
            "radio_proto": "ax" if link.radio == "na" else "ng",
            "channel": channel_in_use(link.device_mac, radio),
            "channel_width": radio.get("ht", 20),
            "channelWidth": radio.get("ht", 20),
            "nss": 2,
            "is_11r": False,
            "is_mlo": False,
            "qos_policy_applied": True,
            "powersave_enabled": self.rng.random() < 0.3,
            "signal": signal,
            "noise": _NOISE_FLOOR_DBM,
            "rssi": signal - _NOISE_FLOOR_DBM,
            "ccq": self._random_between(700, 999),
            "tx_power": 40,
            "tx_mcs": self._random_between(5, 9),
            "tx_rate": rate_step_kbps * self._random_between(6, 12),
            "rx_rate": rate_step_kbps * self._random_between(4, 12),
            "bytes-r": round(counters["tx_bytes-r"] + counters["rx_bytes-r"], 3),
            "tx_retries": retries,
            "tx_retry_burst_count": 0,
            "wifi_tx_attempts": counters["tx_packets"] + retries,
            "wifi_tx_dropped": retries // 400,
            "wifi_tx_retries_percentage": self._random_between(0, 120) / 10,
            "satisfaction_now": self._random_between(85, 100),
            "satisfaction_real": self._random_between(85, 100),
            "satisfaction_reason": 0,
            "roam_count": connection.roams,
            "idletime": self._random_between(0, 30),
            "dhcpend_time": self._random_between(0, 900),
        }

    def _random_between(self, low: int, high: int) -> int:
        """Return a random whole number from `low` to `high`, both included."""
        # Several times quicker than randint, which shows at thousands of clients.
        return low + int(self.rng.random() * (high - low + 1))


@cache
def _bssid(device_mac: str, wlan_id: str | None, radio: str) -> str:
    """Return the BSSID of one WLAN on one radio of an access point."""
    return mac_address("02", device_mac, wlan_id, radio)
