"""The example office's branch domain and its objects: addresses, ports, zones and URLs."""

from functools import partial

from simulator.fmc.object_references import condition_of, find_object
from simulator.fmc.rows import address, ref
from simulator.fmc.state import FmcState

# The UUID of the domain Global/Branch.
BRANCH = "b4a2c000-1111-2222-3333-000000000000"


def put_objects(fmc: FmcState) -> None:
    """Add at least one object of every type."""
    _put_addresses(fmc)
    _put_ports(fmc)
    _put_zones_urls_and_times(fmc)


def _put_addresses(fmc: FmcState) -> None:
    """Add hosts, ranges, networks, an FQDN, nested groups and a dynamic object."""
    objects = partial(condition_of, fmc)
    fmc.put("hosts", "db-primary", value="10.10.10.5", description="Orders database")
    fmc.put("hosts", "db-replica", value="10.10.10.6", description=" ")
    fmc.put("hosts", "web-1", value="10.10.20.10")
    fmc.put("hosts", "web-public", value="203.0.113.10")
    fmc.put("hosts", "web-v6", value="2001:db8:20::10")
    fmc.put("hosts", "isp-gateway", value="203.0.113.1")
    fmc.put("hosts", "dns-server", value="10.10.30.53", overridable=True)
    fmc.put("hosts", "branch-printer", value="10.20.0.9", domain=BRANCH)
    fmc.put("ranges", "db-range", value="10.10.10.1-10.10.10.20")
    fmc.put("ranges", "v6-pool", value="2001:db8:20::1-2001:db8:20::ff")
    fmc.put("networks", "db-net", value="10.10.10.0/24")
    fmc.put("networks", "hq-net", value="10.10.0.0/16")
    fmc.put("networks", "fifth-hosts", value="10.10.0.5/255.255.0.255")
    fmc.put("networks", "dmz-v6", value="2001:db8:20::/64")
    fmc.put("networks", "branch-lan", value="10.20.0.0/24", domain=BRANCH)
    fmc.put("fqdns", "updates", value="updates.example.com", dnsResolution="IPV4_AND_IPV6")
    fmc.put("networkgroups", "db-servers", **objects("db-primary", "db-replica"))
    fmc.put("networkgroups", "servers", **objects("db-servers", "web-1", "web-v6", address("10.10.40.0/28")))
    quarantine = fmc.put("dynamicobjects", "quarantine", objectType="IP")
    fmc.rows("mappings", quarantine).extend([{"mapping": "10.10.50.66"}, {"mapping": "10.10.60.7/28"}])


def _put_ports(fmc: FmcState) -> None:
    """Add port objects, ICMP objects and a group of ports."""
    fmc.put("protocolportobjects", "postgres", protocol="TCP", port="5432")
    fmc.put("protocolportobjects", "voice", protocol="UDP", port="16384-32767")
    fmc.put("protocolportobjects", "esp", protocol="ESP")
    fmc.put("icmpv4objects", "ping", icmpType="8")
    fmc.put("icmpv6objects", "no-route-v6", icmpType="1", code=0)
    fmc.put(
        "portobjectgroups", "web-ports", objects=[ref(find_object(fmc, name), "port") for name in ("HTTP", "HTTPS")]
    )


def _put_zones_urls_and_times(fmc: FmcState) -> None:
    """Add security zones, an interface group, a URL, a group of URLs and a time range."""
    for zone in ("inside", "outside", "dmz"):
        fmc.put("securityzones", zone, interfaceMode="ROUTED")
    fmc.put("interfacegroups", "uplinks", interfaceMode="ROUTED")
    fmc.put("urls", "intranet", url="intranet.example.com")
    fmc.put("urlgroups", "partners", **condition_of(fmc, "intranet", {"type": "Url", "url": "partner.example.org"}))
    fmc.put("timeranges", "until-2030", effectiveStartDateTime="Started", effectiveEndDateTime="2030-01-01T00:00")
