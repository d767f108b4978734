"""Generated UniFi sites: their size, their repeatability and their churn."""

from random import Random

import pytest

from simulator.unifi.generated import churn, generated_site


@pytest.mark.parametrize(("devices", "clients"), [(1, 10), (2, 0), (3, 10), (50, 300)])
def test_a_site_has_the_size_asked_for(read, console, clock, devices, clients):
    console.sites = [generated_site("branch", devices=devices, clients=clients, seed=1, now=clock())]

    assert len(read("stat/device")) == devices
    assert len({row["ip"] for row in read("stat/sta")}) == clients


def test_active_rows_are_about_as_wide_as_real_ones(read, console, clock):
    console.sites = [generated_site("branch", devices=5, clients=50, seed=1, now=clock())]

    assert all(len(row) >= (36 if row["is_wired"] else 68) for row in read("stat/sta"))


def test_a_seed_repeats_and_two_seeds_share_no_mac_or_id(clock):
    first, again, other = (generated_site("a", devices=9, clients=99, seed=seed, now=clock()) for seed in (1, 1, 2))
    keys = []
    for site in (first, other):
        for row in site.devices + site.users + site.networks + site.wlans + site.port_forwards:
            keys += [row[key] for key in ("_id", "mac") if key in row]

    assert first == again
    assert len(keys) == len(set(keys))


def test_churn_moves_exactly_the_share_asked_for(clock):
    site = generated_site("branch", devices=9, clients=200, seed=1, now=clock())
    rng = Random(1)

    def places():
        return {(mac, mac in site.connections, link.device_mac) for mac, link in site.links.items()}

    for _ in range(5):
        before = places()
        churn(site, 0.1, rng)
        assert len(places() - before) == 20
