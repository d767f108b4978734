"""The home's server: three data disks behind one parity drive, a mirrored pool and a few services."""

import uuid
from datetime import datetime, timedelta

from simulator.unraid.machine import PARITY_CHECK_TIME, Machine, Row, digest, iso, secret

IP, MAC = "192.168.1.10", "ac:1f:6b:e2:1a:66"

_GATEWAY = "192.168.1.1"
_KIB_12_TB, _KIB_8_TB, _KIB_4_TB, _KIB_1_TB = 11_718_885_324, 7_814_026_532, 3_907_018_532, 976_762_532


def tower(now: datetime) -> Machine:
    booted = now - timedelta(days=19, hours=7, minutes=12)
    machine = Machine(
        hostname="Tower",
        flash_guid=secret("flash-guid"),
        now=now,
        booted=booted,
        info={
            "os": {"distro": "Unraid OS", "kernel": "6.12.54-Unraid", "arch": "x64"},
            "cpu": {"manufacturer": "Intel", "brand": "Xeon E-2246G", "cores": 6, "threads": 12},
            "system": {"manufacturer": "Supermicro", "model": "Super Server", "uuid": _uuid("board")},
            "baseboard": {"manufacturer": "Supermicro", "model": "X11SCH-F"},
        },
        interfaces=[_interface("br0", MAC, IP, "255.255.255.0", _GATEWAY), _interface("eth0", MAC)],
        vars=_settings(),
        registration={
            "id": secret("flash-guid"),
            "type": "UNLEASHED",
            "state": "UNLEASHED",
            "expiration": "0",
            "updateExpiration": str(int((now + timedelta(days=210)).timestamp()) * 1000),
            "keyFile": {"contents": secret("licence")},
        },
        slots=_slots(),
        unassigned=[_drive("ST4000VN006-3CW104_ZW60K2PD", "Seagate", "sdf", _KIB_4_TB) | {"isSpinning": False}],
        fill_kb_per_hour={"disk3": 6_000_000},
        shares=[
            _share("appdata", "Container settings", pool="cache"),
            _share("domains", "VM disks", pool="cache", splitLevel="1"),
            _share("media", "Films, series and music", splitLevel="2"),
            _share("backups", "Laptop backups", include=["disk1", "disk2"]),
            _share("photos", "Family photos", exclude=["disk3"], floor="50000000"),
        ],
        containers=_containers(booted + timedelta(minutes=3)),
        networks=[
            _network("bridge", "bridge", {"Subnet": "172.17.0.0/16", "Gateway": "172.17.0.1"}),
            _network("br0", "macvlan", {"Subnet": "192.168.1.0/24", "Gateway": _GATEWAY}),
            _network("host", "host"),
            _network("none", "null"),
        ],
        vms=[
            vm("Home Assistant", "RUNNING"),
            vm("Windows 11", "SHUTOFF"),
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
            _api_key("yesternet", "Polls for history", "VIEWER", now - timedelta(days=12)),
            _api_key("dashboard", "Starts and stops containers", "ADMIN", now - timedelta(days=140)),
        ],
    )
    _add_past(machine)
    machine.spin_down("parity")
    machine.spin_down("disk1")
    return machine


def _add_past(machine: Machine) -> None:
    now = machine.now
    for days, minutes, errors in ((87, 14, 0), (57, 41, 3), (27, -9, 0)):
        machine.add_past_check(now - timedelta(days=days), PARITY_CHECK_TIME + timedelta(minutes=minutes), errors)
    for days, title, importance, subject in (
        (15, "Unraid Status", "INFO", "Notice [TOWER] - array health report [PASS]"),
        (9, "Fix Common Problems", "WARNING", "Warnings have been found with your server (Tower)"),
        (4, "Docker - plex", "INFO", "Notice [TOWER] - a new version is available"),
    ):
        machine.now = now - timedelta(days=days)
        machine.notify(title, importance, subject)
    machine.named(machine.notifications, "Unraid Status")["type"] = "ARCHIVE"
    machine.now = now


def _settings() -> Row:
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
    parity = _drive("ST12000VN0008-2YS101_ZRT0A7QM", "Seagate", "sdb", _KIB_12_TB)
    disk1 = _drive("ST12000VN0008-2YS101_ZRT0B3XC", "Seagate", "sdc", _KIB_12_TB)
    disk2 = _drive("WDC_WD80EFZZ-68BTXN0_WD-CA1H8R2K", "Western Digital", "sdd", _KIB_8_TB)
    disk3 = _drive("WDC_WD120EFBX-68B0EN0_D7JN4T5P", "Western Digital", "sde", _KIB_12_TB)
    solid = {"rotational": False, "transport": "nvme", "temp": 41}
    cache = _drive("Samsung_SSD_980_1TB_S649NX0T41877", "Samsung", "nvme0n1", _KIB_1_TB) | solid
    cache2 = _drive("Samsung_SSD_980_1TB_S649NX0T41902", "Samsung", "nvme1n1", _KIB_1_TB) | solid
    # The API calls a USB stick rotational.
    flash = _drive("Ultra_Fit", "SanDisk", "sda", 30_031_250) | {"transport": "usb", "temp": None}
    return [
        _slot(0, "parity", "PARITY", parity),
        _slot(1, "disk1", "DATA", disk1, "xfs", 0.91) | {"exportable": True},
        _slot(2, "disk2", "DATA", disk2, "xfs", 0.86),
        _slot(3, "disk3", "DATA", disk3, "xfs", 0.52),
        _slot(30, "cache", "CACHE", cache, "btrfs", 0.38),
        _slot(31, "cache2", "CACHE", cache2),
        _slot(32, "flash", "FLASH", flash, "vfat", 0.06) | {"format": "unknown", "exportable": True},
    ]


def _drive(drive_id: str, vendor: str, device: str, size_kib: int) -> Row:
    return {
        "id": drive_id,
        "vendor": vendor,
        "device": device,
        "size": size_kib,
        "rotational": True,
        "transport": "ata",
        "firmwareRevision": digest(drive_id.rpartition("_")[0])[:4].upper(),
        "smartStatus": "OK",
        "temp": 33,
        "isSpinning": True,
    }


def _slot(index: int, name: str, role: str, drive: Row, filesystem: str | None = None, fullness: float = 0) -> Row:
    # The drive is measured in units of 1024 bytes, its filesystem in units of 1000.
    size_kb = round(drive["size"] * 1.024 * 0.9998)
    return drive | {
        "idx": index,
        "name": name,
        "type": role,
        "status": "DISK_OK",
        "format": "GPT: 4KiB-aligned",
        "exportable": False,
        "comment": "" if filesystem else None,
        "warning": None,
        "critical": None,
        "numErrors": 0,
        "fsType": filesystem,
        "fsSize": size_kb if filesystem else None,
        "fsUsed": round(size_kb * fullness) if filesystem else None,
    }


def _share(name: str, comment: str, **settings: object) -> Row:
    return {
        "name": name,
        "comment": comment,
        "include": [],
        "exclude": [],
        "allocator": "highwater",
        "splitLevel": "",
        "floor": "0",
        "cow": "auto",
        "luksStatus": "0",
        "color": "green-on",
        **settings,
    }


def _containers(started: datetime) -> list[Row]:
    plex = container("plex", "plexinc/pms-docker:latest", "host", started)
    sonarr = container("sonarr", "lscr.io/linuxserver/sonarr:latest", "bridge", started, "172.17.0.2")
    pihole = container("pihole", "pihole/pihole:latest", "br0", started, "192.168.1.53")
    handbrake = container("handbrake", "jlesage/handbrake:latest", "bridge", started, "172.17.0.3")
    return [
        plex | {"autoStartOrder": 1, "health": "healthy", "isUpdateAvailable": True},
        sonarr | {"autoStartOrder": 2, "ports": [port(8989, 8989)]},
        pihole | {"autoStartOrder": 0, "health": "healthy"},
        handbrake
        | {"state": "EXITED", "autoStart": False, "autoStartWait": None, "ports": [port(5800, 7803), port(5900)]},
    ]


def container(name: str, image: str, network: str, started: datetime, ip: str = "") -> Row:
    return {
        "id": digest("container", name),
        "names": [f"/{name}"],
        "image": image,
        "imageId": f"sha256:{digest(image)}",
        "created": int((started - timedelta(days=11)).timestamp()),
        "state": "RUNNING",
        "autoStart": True,
        "autoStartOrder": None,
        "autoStartWait": 0,
        "hostConfig": {"networkMode": network},
        "ports": [],
        "isUpdateAvailable": False,
        "isOrphaned": False,
        "templatePath": f"/boot/config/plugins/dockerMan/templates-user/my-{name}.xml",
        "command": secret(f"{name}-command"),
        "labels": {"token": secret(f"{name}-label")},
        "tailscaleStatus": {"authUrl": secret(f"{name}-login")},
        # The API has no fields for the rest; they show in `status` and `networkSettings`.
        "since": started,
        "health": None,
        "exit_code": 0,
        "ip": ip,
        "mac": "02:42:" + bytes(map(int, ip.split("."))).hex(":") if ip else "",
    }


def port(private: int, public: int | None = None) -> Row:
    return {"ip": "0.0.0.0" if public else "", "privatePort": private, "publicPort": public, "type": "TCP"}


def vm(name: str, state: str) -> Row:
    return {"id": _uuid(name), "name": name, "state": state}


def _network(name: str, driver: str, *subnets: Row) -> Row:
    return {
        "id": digest("network", name),
        "name": name,
        "driver": driver,
        "scope": "local",
        "internal": False,
        "enableIPv6": False,
        "ipam": {"Driver": "default", "Options": None, "Config": list(subnets) or None},
        "labels": {"token": secret(f"{name}-label")},
        "options": {"token": secret(f"{name}-option")},
    }


def _interface(name: str, mac: str, ip: str = "", netmask: str = "", gateway: str = "") -> Row:
    return {
        "id": f"info/network/{name}",
        "name": name,
        "status": "up",
        "macAddress": mac,
        "ipAddress": ip,
        "netmask": netmask,
        "gateway": gateway,
        "useDhcp": bool(ip),
    }


def _api_key(name: str, description: str, role: str, created: datetime) -> Row:
    return {
        "id": _uuid(name),
        "key": secret(f"{name}-key"),
        "name": name,
        "description": description,
        "roles": [role],
        "permissions": [],
        "createdAt": iso(created),
    }


def _uuid(name: str) -> str:
    return str(uuid.UUID(digest("uuid", name)[:32], version=4))
