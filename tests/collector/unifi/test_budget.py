"""How many requests a poll takes. The clock is simulated, so these measure pacing and not this machine."""

from datetime import timedelta

import pytest

from simulator.unifi.envelopes import ok
from simulator.unifi.generated import generated_site

_DAYS_KEPT = {"daily": 3, "hourly": 1}


def requests_in_a_poll(rig):
    rig.console.requests.clear()
    started = rig.clock.now()
    rig.poller.poll()
    took = rig.clock.now() - started
    rig.clock.advance_to(started + timedelta(minutes=5))
    return len(rig.console.requests), took


@pytest.mark.past_traffic
def test_one_site_takes_the_documented_number_of_requests(rig):
    rig.poll()
    assert requests_in_a_poll(rig)[0] == 40


@pytest.mark.past_traffic
def test_a_hundred_sites_stay_inside_the_interval_and_an_edited_one_goes_first(rig):
    now = rig.clock.now()
    sites = [generated_site(f"site{number:02}", devices=3, clients=2, seed=number, now=now) for number in range(100)]
    rig.console.sites[:] = sites
    # A short retention takes as many requests to back-fill, for far fewer rows.
    retention = {f"data_retention_time_in_hours_for_{scale}_scale": 24 * days for scale, days in _DAYS_KEPT.items()}
    rig.console.overrides["stat/sysinfo"] = ok([{"version": rig.console.version, **retention}])
    polls = [requests_in_a_poll(rig) for _ in range(12)]
    rig.writer.publish()
    assert max(took for _, took in polls) < timedelta(minutes=4, seconds=15)
    assert max(count for count, _ in polls) < 1250
    assert rig.one("SELECT count(*) FROM feed WHERE kind = 'firewall_rule' AND status = 'ok'") == 100
    assert rig.one("SELECT count(*) FROM poll WHERE kind = 'client'") == 1200
    assert rig.one("SELECT count(DISTINCT site) FROM client_sample WHERE seconds = 86400") == 100

    [(freshest,)] = rig.sql("SELECT site FROM feed WHERE kind = 'wlan' ORDER BY last_good_at DESC, site DESC LIMIT 1")
    site = next(site for site in sites if site.name == freshest)
    site.now, site.wlans[0]["enabled"] = rig.clock.now() - timedelta(seconds=30), False
    site.record_edit("alex", "wlanconf", site.wlans[0]["name"], {"enabled": (True, False)})
    rig.poll(minutes=0)
    assert rig.sql("SELECT site, field, actor FROM change") == [(freshest, "enabled", "alex")]
    assert rig.sql("FROM gap") == []
    assert "overdue" not in rig.ask("status")
