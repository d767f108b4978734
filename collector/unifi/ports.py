"""The ports of switches, gateways and access points."""

from collections.abc import Iterator

from collector.base.mapping import Row, as_number, is_true, rows_in
from collector.unifi.api import SiteApi, fetch_optional
from collector.unifi.missing_values import measurement, positive_measurement
from collector.unifi.port_and_radio_tables import ListedDevice, Part, read_device_parts
from store.catalogue import UPTIME
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.links import Port


def read_ports(api: SiteApi) -> Listing:
    """Return the ports of the site's devices."""
    return read_device_parts(api, Port, lambda device: _ports_of(api, device), state_column="up")


def _ports_of(api: SiteApi, device: ListedDevice) -> Iterator[Part]:
    """Yield each port of a device. Only those that have a link are sampled."""
    uptime = as_number(device.row.get("uptime"))
    rows = rows_in(device.row.get("port_table"))
    for row in rows:
        port_id = _port_id(row)
        is_up = is_true(row.get("up"))
        port = Port(
            key=f"{device.mac}/{port_id}",
            name=f"{device.name} port {port_id}",
            device=device.mac,
            number=row.get("port_idx"),
            label=row.get("name"),
            **_settings_in_force(api, row),
            poe_mode=_row_with_settings(row, rows).get("poe_mode") if is_true(row.get("port_poe")) else None,
            up=is_up,
            # Without a link, the speed, duplex and STP state are unobserved, so those of the last link stay.
            speed_mbps=row["speed"] if is_up and positive_measurement(row.get("speed")) else UNOBSERVED,
            full_duplex=row.get("full_duplex", UNOBSERVED) if is_up else UNOBSERVED,
            is_uplink=row.get("is_uplink"),
            stp_state=row.get("stp_state", UNOBSERVED) if is_up else UNOBSERVED,
        )
        yield Part(port, _sample(row, uptime) if is_up else None)


def _port_id(port: Row) -> str:
    """Return a port's number as text. Old gateways name their ports instead of numbering them."""
    number = as_number(port.get("port_idx"))
    if number is None:
        return str(port.get("ifname") or port.get("name"))
    return str(int(number))


def _settings_in_force(api: SiteApi, port: Row) -> Row:
    """Return the columns `enabled` and `network`, from a port's own row and from its port profile.

    The row need not repeat what the profile says. A column that is left out of the result keeps its stored value.
    """
    profile = _profile_of(api, port)
    # Newer versions have both attributes, and either can say that the port is off.
    enabled_flags = [is_true(port[name]) for name in ("enable", "enabled") if port.get(name) is not None]
    if port.get("forward") == "disabled" or (profile and profile.get("forward") == "disabled"):
        enabled_flags.append(False)
    if profile is None:
        # The list of profiles could not be read. So the port is known to be off if its own row says so, but is never
        # known to be on.
        return {} if all(enabled_flags) else {"enabled": False}
    return {
        "enabled": all(enabled_flags) if enabled_flags else None,
        "network": profile.get("native_networkconf_id", port.get("native_networkconf_id")),
    }


def _profile_of(api: SiteApi, port: Row) -> Row | None:
    """Return a port's profile. It is empty if the site lists none for it, and None if the list could not be read."""
    if not port.get("portconf_id"):
        return {}
    profiles = fetch_optional(lambda: api.classic("rest/portconf"))
    if profiles is None:
        return None
    return next((profile for profile in profiles if profile.get("_id") == port["portconf_id"]), {})


def _row_with_settings(port: Row, ports: list[Row]) -> Row:
    """Return the row that has a port's settings. A bundle's members follow its first port, whatever their rows say.

    A bundle is a link aggregation group. In its other ports, `aggregated_by` is the number of the first.
    """
    first_port_number = as_number(port.get("aggregated_by"))
    if not first_port_number:
        return port
    return next((other for other in ports if as_number(other.get("port_idx")) == first_port_number), port)


def _sample(port: Row, device_uptime: float | None) -> dict[str, float | None]:
    """Return the metrics of a port. Its counters start again when its device does."""
    rx_dropped = as_number(port.get("rx_dropped"))
    tx_dropped = as_number(port.get("tx_dropped"))
    return {
        "rx_bytes": as_number(port.get("rx_bytes")),
        "tx_bytes": as_number(port.get("tx_bytes")),
        "rx_errors": as_number(port.get("rx_errors")),
        "tx_errors": as_number(port.get("tx_errors")),
        "dropped": None if rx_dropped is None or tx_dropped is None else rx_dropped + tx_dropped,
        "poe_watts": measurement(port.get("poe_power")),
        UPTIME: device_uptime,
    }
