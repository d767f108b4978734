"""One poll of an Acme router, which has one site and a list at each of four paths."""

from collector.base.mapping import map_rows
from collector.transport.transport import Transport
from store.ingest.batch import NO_SITE
from store.ingest.listing import Listing, Order
from store.kinds.clients import Client
from store.kinds.firewall import FirewallRule
from store.kinds.networks import Network, PortForward
from store.kinds.systems_and_sites import Site

_SITE = "main"


class AcmeSource:
    """Reads an Acme router with GET requests alone."""

    def __init__(self, settings, credentials, clock, fingerprint):
        self._transport = Transport(settings, clock, is_read=lambda path, body: False)
        self._headers = {"Authorization": credentials.token}

    def read_all(self, poll):
        poll.read("site", NO_SITE, lambda: Listing([Site(key=_SITE, name="Main")]))
        poll.read("network", _SITE, self._read_networks)
        poll.read("client", _SITE, self._read_clients)
        poll.read("firewall_rule", _SITE, self._read_rules)
        poll.read("port_forward", _SITE, self._read_forwards)

    def read_identity(self, poll):
        """Read nothing: an Acme router does not say which one it is."""

    def interrupt(self):
        self._transport.interrupt()

    def close(self):
        self._transport.close()

    def _get(self, path):
        return self._transport.get(path, self._headers).json()

    def _read_networks(self):
        def to_network(key, row):
            return Network(key=key, name=row["label"], purpose="lan", enabled=True, subnet=row["cidr"])

        return map_rows(self._get("/networks"), _id_of, to_network, Listing())

    def _read_clients(self):
        listing = Listing()

        def to_client(key, row):
            listing.samples[key] = {"rx_bytes": row["received"]}
            return Client(key=key, mac=key, name=row["label"], ip=row["ip"], network=row["network"], online=True)

        return map_rows(self._get("/clients"), lambda row: row["mac"], to_client, listing)

    def _read_rules(self):
        def to_rule(key, row):
            return FirewallRule(key=key, name=row["label"], action=row["action"], enabled=True)

        listing = map_rows(self._get("/rules"), _id_of, to_rule, Listing())
        listing.orders["rules"] = Order("Rules", [rule.key for rule in listing.entities])
        return listing

    def _read_forwards(self):
        def to_forward(key, row):
            return PortForward(
                key=key, name=row["label"], enabled=True, protocol="tcp", outside_ports=row["port"], inside_ip=row["to"]
            )

        return map_rows(self._get("/forwards"), _id_of, to_forward, Listing())


def _id_of(row):
    return row["id"]
