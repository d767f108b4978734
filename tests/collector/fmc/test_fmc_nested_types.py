"""A nested `type` is kept where it is a setting, and left out where it only names an object's class."""

import pytest

from collector.fmc import interfaces, references
from store.ingest.listing import ComparisonRules


def monitor_dmz(rig, monitoring_type):
    """Have the DMZ interface monitor its path in this way."""

    def edit(body, request):
        for row in body.get("items", ()):
            if row.get("ifname") == "dmz":
                row["pathMonitoring"] = {"enable": True, "type": monitoring_type}

    for path in ("physicalinterfaces", "subinterfaces"):
        rig.rewrite(path, edit)


def stored_type(rig):
    return rig.one("SELECT attributes ->> '$.pathMonitoring.type' FROM interface WHERE logical_name = 'dmz'")


def edited_values(rig):
    return rig.sql("SELECT kind, field, old_value, new_value FROM change WHERE category = 'config'")


def test_an_edit_of_the_type_of_path_monitoring_is_a_readable_change(rig):
    monitor_dmz(rig, "AUTO")
    rig.poll()
    monitor_dmz(rig, "AUTO6")
    rig.poll(minutes=61)
    assert edited_values(rig) == [("interface", "attributes.pathMonitoring.type", "AUTO", "AUTO6")]


def test_a_store_that_lacks_the_type_gains_it_without_a_change(rig):
    monitor_dmz(rig, "AUTO")
    with pytest.MonkeyPatch.context() as older_release:
        older_release.setattr(references, "_ATTRIBUTES_WITH_A_TYPE_SETTING", frozenset())
        older_release.setattr(interfaces, "_COMPARISON", ComparisonRules())
        rig.poll()
    assert stored_type(rig) is None

    rig.restart()
    rig.poll()
    assert stored_type(rig) == "AUTO"
    assert rig.changes("kind = 'interface'") == []

    monitor_dmz(rig, "PEER_IPV4")
    rig.poll(minutes=61)
    assert edited_values(rig) == [("interface", "attributes.pathMonitoring.type", "AUTO", "PEER_IPV4")]


def test_the_class_of_a_literal_or_a_child_list_is_not_stored(rig):
    rig.poll()
    assert rig.one("""SELECT count(*) FROM internal.entity WHERE contains(attributes, '"startTag"')""") > 0
    assert rig.sql("""SELECT name FROM internal.entity WHERE contains(attributes, '"type"')""") == []
