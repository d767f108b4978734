"""Kinds are declared without mistakes, and their declarations can be read back by any release."""

import json
from dataclasses import replace

import pytest

from store.catalogue import Kind, Metric
from store.kinds import KINDS
from store.kinds.base import Entity, fact
from store.kinds.declaration_checks import DeclarationError, check_declaration
from store.traits import Presence, WellWhen

DECLARED = {kind.kind_name(): kind.declaration() for kind in KINDS}


class Fan(Entity):
    """A cooling fan."""

    status: str | None = fact("ok or failed.")


def test_declaration_is_the_same_after_being_stored():
    for kind in DECLARED.values():
        assert Kind.from_json(kind.to_json()) == kind


def test_references_are_to_declared_kinds():
    for kind in DECLARED.values():
        for column in kind.references:
            assert set(column.refers_to) <= DECLARED.keys(), f"correct refers_to of {kind.name}.{column.name}"


def test_kind_without_traits_claims_nothing():
    fan = Fan.declaration()
    assert not (fan.is_rule or fan.is_object or fan.is_machine or fan.presence or fan.outage_columns)
    # It is searched for references, and is never said to be unused.
    assert fan.can_use == "anything"
    assert fan.unknown_users


def test_trait_of_a_later_release_is_ignored():
    stored = json.loads(DECLARED["wan"].to_json()) | {"is_from_the_future": True}
    assert Kind.from_json(json.dumps(stored)) == DECLARED["wan"]


def test_entity_works_unless_its_second_column_is_false():
    well_when = WellWhen("status", "ok", unless_false="mounted")
    assert well_when.holds_for({"status": "ok", "mounted": None})
    assert not well_when.holds_for({"status": "ok", "mounted": False})
    assert not well_when.holds_for({"status": "missing", "mounted": True})


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"metrics": (Metric("a", "gauge_1", ""), Metric("b", "gauge_1", ""))}, "both in the slot gauge_1.*gauge_2"),
        ({"metrics": (Metric("a", "gauge_7", ""),)}, "does not exist.*Free now: gauge_1"),
        ({"metrics": (*DECLARED["device"].metrics, Metric("a", "gauge_7", ""))}, "no such slot left"),
        ({"metrics": (Metric("a", "gauge_1", ""), Metric("a", "gauge_2", ""))}, "declared twice"),
        ({"metrics": (Metric("a", "gauge_1", "", part_of="b"),)}, "Remove its part_of"),
        ({"well_when": WellWhen("state", "ok")}, "needs the column 'state'.*name, status"),
        ({"brief": ("speed",)}, "fan.brief needs the column 'speed'"),
        ({"hardware_ids": "status"}, "with the comma"),
        ({"is_machine": True}, "needs the column 'ip'"),
        ({"presence": Presence("Turning", "Stopped")}, "no well_when"),
        ({"presence": Presence("Up", "Down", is_outage=True), "well_when": WellWhen("status", "ok")}, "boolean column"),
    ],
)
def test_mistake_is_refused_with_advice(mistake, message):
    with pytest.raises(DeclarationError, match=message):
        check_declaration(replace(Fan.declaration(), **mistake))


def test_declaring_a_kind_checks_it():
    class Pump(Entity):
        """A pump."""

        brief = ("speed",)

    with pytest.raises(DeclarationError):
        Pump.declaration()
