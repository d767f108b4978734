"""Services are put into words without losing any."""

from analysis.firewall.engine.services import describe_services, parse_protocol, parse_services
from analysis.firewall.engine.spans import subtract


def test_a_range_of_icmp_types_is_named_whole():
    assert describe_services(parse_services("icmp/8")) == "icmp/8"
    assert describe_services(subtract(parse_protocol("icmp"), parse_services("icmp/8"))) == "icmp/0-7, icmp/9-255"
