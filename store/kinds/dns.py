"""The kinds for DNS records and dynamic DNS."""

from store.kinds.base import Entity, config


class DnsRecord(Entity):
    """A record that the gateway answers from, or a domain that it forwards. Its name is the host or domain."""

    brief = ("type", "value", "enabled")

    type: str | None = config("A, AAAA, CNAME, MX, SRV, TXT, or NS for a forwarded domain.")
    value: str | None = config("The answer. A TXT record's can be a token, so it is hidden.", role="address")
    enabled: bool | None = config("Whether it is served.")


class DynamicDns(Entity):
    """A public host name that the gateway keeps pointed at its WAN address."""

    brief = ("service", "wan")

    service: str | None = config("The provider.")
    wan: str | None = config("The internet connection whose address it publishes.")
