"""A controller is known by what it is, and not only by its name in the config."""

import contextlib
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from collector.duplicate_entries import Roster
from collector.poller import Poller
from collector.settings import ControllerSettings
from simulator.fmc.api import Api as FmcApi
from simulator.fmc.example_office import office
from simulator.unifi.console import Console
from simulator.unifi.generated import generated_site
from simulator.unraid.api import Api as UnraidApi
from simulator.unraid.example_server import tower
from store.ingest.controller_identity import ControllerIds
from store.ingest.controller_recognition import Recognition
from tests.rig import route

SIZES = "SELECT " + ", ".join(
    f"(SELECT count(*) FROM internal.{table})" for table in ("entity", "identity", "event", "rule_order")
)


@pytest.fixture
def entry(http, clock, console):
    """Serves a controller at an address of its own, and returns its entry for the config."""
    served = []

    def serve(product="unifi", app=None):
        if product == "fmc":
            app = FmcApi(office(clock.now()), clock.now)
            account = {"username": app.username, "password": app.password}
        else:
            app = app or (console if product == "unifi" else UnraidApi(tower(clock.now()), clock.now))
            account = {"api_key": app.api_key}
        served.append(app)
        route(http, app, url := f"https://controller{len(served)}.test")
        return {"type": product, "url": url} | account

    return serve


@pytest.fixture
def other_console(clock):
    return Console([generated_site("default", devices=4, clients=5, seed=7, now=clock.now())], clock.now)


def collect(store, **entries):
    """Do what `collect --once` does, and return the names of the controllers that were polled well."""
    store.clock.advance(minutes=5)
    roster = Roster({name: entry["type"] for name, entry in entries.items()})
    store.writer.retire_all_but(entries, store.clock.now())
    good = []
    for name, entry in entries.items():
        settings = ControllerSettings.model_validate(entry)
        poller = Poller(name, settings, settings.credentials(), store.writer, store.clock, roster)
        with contextlib.closing(poller):
            if not poller.poll(is_full=True).any_failed:
                good.append(name)
    store.writer.publish()
    return good


def names(store):
    return store.sql("SELECT controller, same_as FROM controller ORDER BY 1")


def week_of_traffic(store):
    return sum(row["total"] for row in store.answer("metrics", kind="wan", metric="rx_bytes", since="7d").rows)


@pytest.mark.parametrize("product", ["unifi", "unraid", "fmc"])
def test_a_rename_carries_the_history_on(store, entry, product):
    home = entry(product)
    collect(store, home=home)
    before, baseline = store.one(SIZES), store.one("SELECT min(first_good_at) FROM feed")
    assert collect(store, house=home) == ["house"]
    assert (names(store), store.one(SIZES), store.changes()) == ([("house", None)], before, [])
    assert store.one("SELECT min(first_good_at) FROM feed") == baseline
    # A sample from the controller's reports may end at the first poll, whose own sample has no length.
    assert (
        store.sql("SELECT entity_id, sampled_at, seconds FROM internal.sample GROUP BY ALL HAVING count(*) > 1") == []
    )


def test_a_rename_while_the_controller_is_down_is_recognised_later(store, entry):
    home = entry()
    collect(store, home=home)
    assert collect(store, house=home | {"api_key": "wrong"}) == []
    assert collect(store, house=home) == ["house"]
    assert (names(store), store.changes()) == ([("house", None)], [])


@pytest.mark.parametrize("is_there_from_the_start", [True, False])
def test_a_second_entry_is_not_polled_and_the_others_carry_on(store, entry, capsys, is_there_from_the_start):
    home, server = entry(), entry("unraid")
    if not is_there_from_the_start:
        collect(store, home=home)
    assert collect(store, home=home, again=entry(), tower=server) == ["home", "tower"]
    assert names(store) == [("home", None), ("tower", None)]
    assert "again is the same controller as home, so it is not polled. Remove one" in capsys.readouterr().err


def test_of_two_new_entries_the_first_is_polled_whichever_answers_first():
    roster, marks = Roster({"home": "unifi", "tower": "unraid", "again": "unifi"}), ControllerIds("id", frozenset("ab"))
    roster.announce("again", marks)
    with ThreadPoolExecutor(1) as threads:
        verdict = threads.submit(roster.earlier_entry, "again", marks)
        roster.announce("home", marks)
    assert (verdict.result(), roster.earlier_entry("home", marks)) == ("home", None)


def test_consoles_from_one_backup_are_not_taken_for_one(store, entry, other_console):
    """The simulated consoles share their id."""
    home, branch = entry(), entry(app=other_console)
    assert collect(store, home=home, branch=branch) == ["home", "branch"]


def test_a_new_customer_does_not_inherit_the_history_of_one_that_left(store, entry, other_console):
    collect(store, home=entry())
    collect(store, branch=entry(app=other_console))
    assert (names(store), store.changes()) == ([("branch", None), ("home", None)], [])


def test_an_address_that_leads_to_another_controller_is_refused_until_it_is_accepted(store, entry, other_console):
    home, elsewhere = entry(), entry(app=other_console)
    collect(store, home=home)
    before = store.one(SIZES)
    assert collect(store, home=elsewhere) == []
    assert (store.changes(), store.one(SIZES)) == ([], before)
    assert "url leads to another controller than the one stored as home" in store.ask("what_changed")
    assert collect(store, home=home) == ["home"]
    assert store.changes() == []

    assert collect(store, home=elsewhere | {"replacement": "0123abcd"}) == []
    [code] = re.findall('replacement = "(.*)"', store.status_of("device")[1])
    for _ in range(2):
        assert collect(store, home=elsewhere | {"replacement": code}) == ["home"]
    assert store.one("SELECT count(*) FROM device") == 4
    assert collect(store, home=home | {"replacement": code}) == []


def test_swapped_names_are_refused_with_the_right_one(store, entry, other_console):
    home, branch = entry(), entry(app=other_console)
    collect(store, home=home, branch=branch)
    assert collect(store, home=branch, branch=home) == []
    assert store.changes() == []
    assert "It is the one stored as branch" in store.ask("status", controller="home")


@pytest.mark.parametrize("is_still_configured", [True, False])
def test_two_stored_histories_are_kept_apart_and_counted_once(store, entry, monkeypatch, is_still_configured):
    home = entry()
    collect(store, home=home)
    traffic, clients = week_of_traffic(store), store.answer("inventory", kind="client").total
    with monkeypatch.context() as released:
        released.setattr(
            "store.ingest.controller_recognition.recognise", lambda *_: Recognition(None, [], False, False)
        )
        collect(store, house=home)
    assert week_of_traffic(store) > 1.9 * traffic

    entries = {"house": home} | ({"home": home} if is_still_configured else {})
    kept, aside = ("home", "house") if is_still_configured else ("house", "home")
    assert collect(store, **entries) == [kept]
    assert dict(names(store)) == {kept: None, aside: kept}
    assert week_of_traffic(store) == pytest.approx(traffic, rel=0.02)
    assert store.answer("inventory", kind="client").total == clients
    assert store.answer("inventory", kind="client", controller=aside).total == clients
    assert f"{aside} is another history of {kept}" in store.ask("status")

    assert collect(store, **{aside: home}) == [aside]
    assert dict(names(store)) == {aside: None, kept: aside}


@pytest.mark.parametrize(
    ("seen", "is_another"),
    [
        (ControllerIds("id", frozenset()), False),
        (ControllerIds(None, frozenset()), False),
        (ControllerIds("id", frozenset("axyz")), False),
        (ControllerIds("reinstalled", frozenset("abcx")), False),
        (ControllerIds("other", frozenset("axyz")), True),
        (ControllerIds("other", frozenset()), True),
        (ControllerIds("id", frozenset("xy")), True),
    ],
)
def test_what_proves_that_a_controller_is_another(seen, is_another):
    assert seen.contradicts(ControllerIds("id", frozenset("abcd"))) is is_another
