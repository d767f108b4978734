"""The example server that the demo and most tests use: a small array, a pool and a few services."""

from datetime import datetime, timedelta

from simulator.unraid.machine import PARITY_CHECK_DURATION, Machine, Row, secret
from simulator.unraid.rows import (
    api_key_row,
    container_row,
    docker_network_row,
    drive_row,
    fake_uuid,
    interface_row,
    port_row,
    share_row,
    slot_row,
    vm_row,
)

# The UniFi simulator's home knows the server by the same two addresses.
IP = "192.168.1.10"
MAC = "ac:1f:6b:e2:1a:66"

_GATEWAY = "192.168.1.1"
_KIB_12_TB = 11_718_885_324
_KIB_8_TB = 7_814_026_532
_KIB_4_TB = 3_907_018_532
_KIB_1_TB = 976_762_532


def tower(now: datetime) -> Machine:
    """Return the example server, Tower, as it is at `now`. Three of its drives are asleep."""
    booted = now - timedelta(days=19, hours=7, minutes=12)
    machine = Machine(
        hostname="Tower",
        flash_guid=secret("flash-guid"),
        now=now,
        booted=booted,
        info={
            "os": {"distro": "Unraid OS", "kernel": "6.12.54-Unraid", "arch": "x64"},
            "cpu": {"manufacturer": "Intel", "brand": "Xeon E-2246G", "cores": 6, "threads": 12},
            "system": {"manufacturer": "Supermicro", "model": "Super Server", "uuid": fake_uuid("board")},
            "baseboard": {"manufacturer": "Supermicro", "model": "X11SCH-F"},
        },
        interfaces=[interface_row("br0", MAC, IP, "255.255.255.0", _GATEWAY), interface_row("eth0", MAC)],
        vars=_settings(),
        registration={
            "id": secret("flash-guid"),
            "type": "UNLEASHED",
            "state": "UNLEASHED",
            "expiration": "0",
            # Unix milliseconds, as text.
            "updateExpiration": str(int((now + timedelta(days=210)).timestamp()) * 1000),
            "keyFile": {"contents": secret("licence")},
        },
        slots=_slots(),
        unassigned=[drive_row("ST4000VN006-3CW104_ZW60K2PD", "Seagate", "sdf", _KIB_4_TB) | {"isSpinning": False}],
        fill_kb_per_hour={"disk3": 6_000_000},
        shares=[
            share_row("appdata", "Container settings", pool="cache"),
            share_row("domains", "VM disks", pool="cache", splitLevel="1"),
            share_row("media", "Films, series and music", splitLevel="2"),
            share_row("backups", "Laptop backups", include=["disk1", "disk2"]),
            share_row("photos", "Family photos", exclude=["disk3"], floor="50000000"),
        ],
        containers=_containers(booted + timedelta(minutes=3)),
        networks=[
            docker_network_row("bridge", "bridge", {"Subnet": "172.17.0.0/16", "Gateway": "172.17.0.1"}),
            docker_network_row("br0", "macvlan", {"Subnet": "192.168.1.0/24", "Gateway": _GATEWAY}),
            docker_network_row("host", "host"),
            docker_network_row("none", "null"),
        ],
        vms=[
            vm_row("Home Assistant", "RUNNING"),
            vm_row("Windows 11", "SHUTOFF"),
        ],
        plugins=["community.applications.plg", "fix.common.problems.plg", "unassigned.devices.plg"],
        ups={
            "id": "Back-UPS RS 1500MS2",
            "name": "Back-UPS RS 1500MS2",
            "model": "Back-UPS RS 1500MS2",
            "status": "ONLINE",
            "battery": {"chargeLevel": 100, "estimatedRuntime": 2_820, "health": "Good"},
            "power": {"loadPercentage": 14, "inputVoltage": 121.0, "outputVoltage": 120.5},
        },
        api_keys=[
            api_key_row("yesternet", "Polls for history", "VIEWER", now - timedelta(days=12)),
            api_key_row("dashboard", "Starts and stops containers", "ADMIN", now - timedelta(days=140)),
        ],
    )
    _add_history(machine)
    machine.spin_down("parity")
    machine.spin_down("disk1")
    return machine


def _add_history(machine: Machine) -> None:
    """Add three past parity checks and three notifications, one of them archived."""
    now = machine.now
    for days_ago, extra_minutes, errors in ((87, 14, 0), (57, 41, 3), (27, -9, 0)):
        machine.add_past_check(
            now - timedelta(days=days_ago), PARITY_CHECK_DURATION + timedelta(minutes=extra_minutes), errors
        )
    for days_ago, title, importance, subject in (
        (15, "Unraid Status", "INFO", "Notice [TOWER] - array health report [PASS]"),
        (9, "Fix Common Problems", "WARNING", "Warnings have been found with your server (Tower)"),
        (4, "Docker - plex", "INFO", "Notice [TOWER] - a new version is available"),
    ):
        machine.now = now - timedelta(days=days_ago)
        machine.notify(title, importance, subject)
    machine.named(machine.notifications, "Unraid Status")["type"] = "ARCHIVE"
    machine.now = now


def _settings() -> Row:
    """Return the server's settings, as the root field `vars` holds them."""
    return {
        "comment": "Media and backups",
        "timeZone": "UTC",
        "workgroup": "WORKGROUP",
        "security": "user",
        "useSsh": True,
        "portssh": 22,
        "useTelnet": False,
        "useSsl": True,
        "port": 80,
        "portssl": 443,
        "useNtp": True,
        "ntpServer1": "pool.ntp.org",
        "startArray": True,
        "spindownDelay": "30",
        "shareSmbEnabled": True,
        "shareNfsEnabled": False,
        "shareMoverSchedule": "0 4 * * *",
        "shareMoverActive": False,
        "fsState": "Started",
        "startMode": "Normal",
        "configValid": True,
        "mdResyncAction": "check P",
        # The second parity slot, which is not in use.
        "mdNumDisabled": 1,
        "mdNumInvalid": 1,
        "mdNumMissing": 0,
        "sbSyncErrs": 0,
        "csrfToken": secret("csrf"),
        "tpmGuid": secret("tpm-guid"),
    }


def _slots() -> list[Row]:
    """Return the slots of the array, the pool and the flash drive."""
    parity = drive_row("ST12000VN0008-2YS101_ZRT0A7QM", "Seagate", "sdb", _KIB_12_TB)
    disk1 = drive_row("ST12000VN0008-2YS101_ZRT0B3XC", "Seagate", "sdc", _KIB_12_TB)
    disk2 = drive_row("WDC_WD80EFZZ-68BTXN0_WD-CA1H8R2K", "Western Digital", "sdd", _KIB_8_TB)
    disk3 = drive_row("WDC_WD120EFBX-68B0EN0_D7JN4T5P", "Western Digital", "sde", _KIB_12_TB)
    nvme = {"rotational": False, "transport": "nvme", "temp": 41}
    cache = drive_row("Samsung_SSD_980_1TB_S649NX0T41877", "Samsung", "nvme0n1", _KIB_1_TB) | nvme
    cache2 = drive_row("Samsung_SSD_980_1TB_S649NX0T41902", "Samsung", "nvme1n1", _KIB_1_TB) | nvme
    # The API calls a USB stick rotational.
    flash = drive_row("Ultra_Fit", "SanDisk", "sda", 30_031_250) | {"transport": "usb", "temp": None}
    return [
        # The index, name, role and drive; then any filesystem, and the share of it that is used.
        slot_row(0, "parity", "PARITY", parity),
        slot_row(1, "disk1", "DATA", disk1, "xfs", 0.91) | {"exportable": True},
        slot_row(2, "disk2", "DATA", disk2, "xfs", 0.86),
        slot_row(3, "disk3", "DATA", disk3, "xfs", 0.52),
        slot_row(30, "cache", "CACHE", cache, "btrfs", 0.38),
        slot_row(31, "cache2", "CACHE", cache2),
        slot_row(32, "flash", "FLASH", flash, "vfat", 0.06) | {"format": "unknown", "exportable": True},
    ]


def _containers(started: datetime) -> list[Row]:
    """Return three running containers and a stopped one."""
    # The name, image, Docker network and start time; then any address in that network.
    plex = container_row("plex", "plexinc/pms-docker:latest", "host", started)
    sonarr = container_row("sonarr", "lscr.io/linuxserver/sonarr:latest", "bridge", started, "172.17.0.2")
    pihole = container_row("pihole", "pihole/pihole:latest", "br0", started, "192.168.1.53")
    handbrake = container_row("handbrake", "jlesage/handbrake:latest", "bridge", started, "172.17.0.3")
    plex.update(autoStartOrder=1, health="healthy", isUpdateAvailable=True)
    sonarr.update(autoStartOrder=2, ports=[port_row(8989, 8989)])
    pihole.update(autoStartOrder=0, health="healthy")
    handbrake.update(state="EXITED", autoStart=False, autoStartWait=None, ports=[port_row(5800, 7803), port_row(5900)])
    return [plex, sonarr, pihole, handbrake]
