"""The DNS records that the gateway serves, and its accounts for dynamic DNS."""

from collector.base.mapping import Row
from collector.base.scrubbing import Scrubber
from collector.unifi.config_list import ConfigList
from store.kinds.dns import DnsRecord, DynamicDns

_RECORDS_THAT_HOLD_HOSTS = ("A", "AAAA", "CNAME", "MX", "NS", "SRV")


def _record_columns(row: Row, scrubber: Scrubber) -> Row:
    """Return a record's value if it is a host. Any other, such as a TXT record's, may be a secret and is hidden."""
    if row.get("record_type") in _RECORDS_THAT_HOLD_HOSTS:
        return {"value": row.get("value")}
    return {"value": scrubber.secret(row.get("value"))}


DNS_RECORDS = ConfigList(
    DnsRecord,
    "static-dns",
    copied={"name": "key", "type": "record_type", "enabled": "enabled"},
    defaults={"enabled": True},
    derive=_record_columns,
    dropped=["value"],
    required=("key",),
)
DYNAMIC_DNS = ConfigList(
    DynamicDns,
    "rest/dynamicdns",
    copied={"name": "host_name", "service": "service", "wan": "interface"},
    has_secrets=True,
    required=("service",),
)
