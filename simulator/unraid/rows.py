"""Builders of the rows that a `Machine` holds: drives, slots, shares, containers, networks and keys."""

import uuid
from datetime import datetime, timedelta
from ipaddress import IPv4Address

from simulator.unraid.machine import Row, digest, iso_time, secret


def drive_row(drive_id: str, vendor: str, device: str, size_kib: int) -> Row:
    """Return a healthy, spinning SATA drive. Its id is `<model>_<serial>`."""
    model, _, _ = drive_id.rpartition("_")
    return {
        "id": drive_id,
        "vendor": vendor,
        "device": device,
        "size": size_kib,
        "rotational": True,
        "transport": "ata",
        "firmwareRevision": digest(model)[:4].upper(),
        "smartStatus": "OK",
        "temp": 33,
        "isSpinning": True,
    }


def slot_row(index: int, name: str, role: str, drive: Row, filesystem: str | None = None, fullness: float = 0) -> Row:
    """Return a slot, which is a named place for a drive, with that drive's fields.

    `role` is PARITY, DATA, CACHE, FLASH or BOOT. `fullness` is the used share of its filesystem, from 0 to 1.
    """
    # The drive is measured in units of 1024 bytes, its filesystem in units of 1000. The filesystem is slightly smaller.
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


def share_row(name: str, comment: str, **settings: object) -> Row:
    """Return a user share. `settings` replace the defaults, and `pool` among them puts it on a pool."""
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


def container_row(name: str, image: str, network: str, started: datetime, ip: str = "") -> Row:
    """Return a container that has been running since `started`."""
    # Docker makes a container's MAC from its address.
    mac = f"02:42:{IPv4Address(ip).packed.hex(':')}" if ip else ""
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
        # `since` is when the container last started or stopped.
        "since": started,
        "health": None,
        "exit_code": 0,
        "ip": ip,
        "mac": mac,
    }


def port_row(private: int, public: int | None = None) -> Row:
    """Return a container's TCP port, which is published on the host if it has a `public` number."""
    return {"ip": "0.0.0.0" if public else "", "privatePort": private, "publicPort": public, "type": "TCP"}


def vm_row(name: str, state: str) -> Row:
    """Return a virtual machine."""
    return {"id": fake_uuid(name), "name": name, "state": state}


def docker_network_row(name: str, driver: str, *subnets: Row) -> Row:
    """Return a Docker network. Each subnet is like {"Subnet": "172.17.0.0/16", "Gateway": "172.17.0.1"}."""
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


def interface_row(name: str, mac: str, ip: str = "", netmask: str = "", gateway: str = "") -> Row:
    """Return one of the server's network interfaces."""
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


def api_key_row(name: str, description: str, role: str, created: datetime) -> Row:
    """Return an API key with one role."""
    return {
        "id": fake_uuid(name),
        "key": secret(f"{name}-key"),
        "name": name,
        "description": description,
        "roles": [role],
        "permissions": [],
        "createdAt": iso_time(created),
    }


def fake_uuid(name: str) -> str:
    """Return a UUID that is the same for the same name."""
    return str(uuid.UUID(digest("uuid", name)[:32], version=4))
