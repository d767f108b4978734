"""Every check is in the one registry, and its traits alone decide where its findings appear."""

import importlib
import pkgutil
from pathlib import Path

import analysis.checks
from analysis.checks.declaration import Check
from analysis.checks.registry import ALL_CHECKS, AUDIT_CHECKS
from store.kinds.networks import Network
from store.kinds.wireless import Wlan
from tests.store.batches import write_all

REASONING = Path(__file__).parents[3] / "docs" / "reasoning.md"


def write_unifi(store, **listings):
    write_all(store, listings, controller="home", product="unifi")


def test_every_declared_check_is_registered_once():
    declared = set()
    for module in pkgutil.iter_modules(analysis.checks.__path__, "analysis.checks."):
        members = vars(importlib.import_module(module.name)).values()
        declared.update(member.name for member in members if isinstance(member, Check))

    assert sorted(check.name for check in ALL_CHECKS) == sorted(declared)


def test_every_check_is_run_by_some_question():
    assert [check.name for check in ALL_CHECKS if not check.in_audit and not check.in_overview] == []


def test_every_check_of_audit_has_a_row_in_the_docs():
    rows = [line for line in REASONING.read_text(encoding="utf-8").splitlines() if line.startswith("|")]

    assert [name for name in AUDIT_CHECKS if not any(f"`{name}`" in row for row in rows)] == []


def test_checks_preload_only_kinds_that_exist(store):
    write_unifi(store, network=[])
    kinds = {kind for (kind,) in store.sql("SELECT kind FROM internal.catalogue")}

    assert {*check.preload for check in ALL_CHECKS} <= kinds


def test_overview_shows_only_the_severities_that_a_check_declares(store):
    wlans = [Wlan(key="a", name="Lobby", security="open", guest=True), Wlan(key="b", name="Office", security="open")]
    write_unifi(store, wlan=wlans)

    assert {row["name"] for row in store.answer("audit", check="weak_wifi").rows} == {"Lobby", "Office"}
    assert [row["name"] for row in store.answer("overview").rows] == ["Office"]


def test_a_caveat_is_printed_once_and_only_with_its_checks(store):
    write_unifi(store, network=[Network(key="lan", name="LAN")])
    caveat = AUDIT_CHECKS["stale_addresses"].caveat

    assert store.answer("audit", check="stale_addresses, reassigned_addresses").notes.count(caveat) == 1
    assert caveat not in store.answer("audit", check="full_pools").notes
