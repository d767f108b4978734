"""No verdict without a gateway, no duration beyond the last read, and no finding in another's site."""

from simulator.server import Response
from simulator.unifi import hardware
from simulator.unifi.generated import generated_site


def evidence(rig, name):
    [text] = [row["evidence"] for row in rig.answer("overview").rows if row["name"] == name]
    return text


def test_rules_that_no_gateway_enforces_give_no_verdict(rig):
    hardware.add_express_as_access_point(
        rig.site, "Shed", "00:00:5e:00:53:01", "192.168.1.9", (rig.row("devices", "Core Switch"), 15)
    )
    rig.rewrite("stat/device", lambda found: found.remove(rig.site.named(found, "Gateway")))
    rig.poll()
    reply = rig.ask("check_flow", source="internet", destination="192.168.1.10", port=22)
    assert reply.startswith("UNDECIDED")
    assert "this site has no UniFi gateway" in reply


def test_an_outage_is_not_said_to_last_beyond_the_last_good_read(rig):
    rig.poll()
    rig.site.power_off(rig.row("devices", "Garage AP")["mac"])
    rig.poll()
    rig.poll(minutes=10)
    assert evidence(rig, "Garage AP") == "Offline for 10 min."

    rig.clock.advance(hours=3)
    assert evidence(rig, "Garage AP") == "Offline for 10 min, as of the last read 3 h ago."

    rig.console.overrides["stat/device"] = Response(500)
    rig.poll(minutes=60)
    assert evidence(rig, "Garage AP") == "Offline for 10 min, as of the last read 4 h ago."


def test_an_outage_that_only_the_last_read_saw_has_no_length(rig):
    rig.poll()
    rig.site.power_off(rig.row("devices", "Garage AP")["mac"])
    rig.poll()
    rig.clock.advance(hours=3)
    assert evidence(rig, "Garage AP") == "Offline as of the last read 3 h ago."


def test_findings_of_several_sites_in_one_row_are_not_put_in_the_site_of_another_row(rig):
    sites = [generated_site(f"shop{seed}", devices=2, clients=0, seed=seed, now=rig.clock.now()) for seed in range(4)]
    rig.console.sites[:] = sites
    for site in sites:
        site.devices[1].update(upgradable=True, upgrade_to_firmware="9.9.9")
    sites[0].power_off(sites[0].gateway["mac"])
    rig.poll()
    reply = rig.ask("overview")
    assert "site Shop0" not in reply
    assert "critical\tShop0\tdevice\tGateway\t" in reply
    assert "low\t4 sites\tdevice\tAP 1\t4 alike." in reply
