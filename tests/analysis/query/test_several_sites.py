"""The argument `site` takes a list with commas."""

import pytest

from store.errors import BadArgumentError
from store.kinds.firewall import AddressObject
from store.kinds.systems_and_sites import Site
from tests.store.batches import forward, write_all
from yesternet.report.page import render_report


def write_sites(store, names, controller="msp", product="unifi"):
    sites = [Site(key=key, name=name) for key, name in names.items()]
    write_all(store, {"site": sites}, controller=controller, product=product, site="")
    for key in names:
        write_all(store, {"port_forward": [forward(key)]}, controller=controller, product=product, site=key)


@pytest.mark.parametrize(
    ("site", "keys"),
    [
        ("Cust03,Cust07", "ab"),
        (" cust03 , b,", "ab"),
        ("Smith, Inc", "c"),
        ("Cust03, smith, inc,Cust07", "abc"),
        ("Smith,Cust03", "ad"),
    ],
)
def test_a_list_selects_each_site_even_one_with_a_comma(store, site, keys):
    write_sites(store, {"a": "Cust03", "b": "Cust07", "c": "Smith, Inc", "d": "Smith"})
    assert [row["key"] for row in store.answer("inventory", kind="port_forward", site=site).rows] == list(keys)


@pytest.mark.parametrize(("site", "unknown"), [("Cust03,Cust99", "Cust99"), (",", ",")])
def test_an_unknown_site_is_named(store, site, unknown):
    write_sites(store, {"a": "Cust03"})
    with pytest.raises(BadArgumentError, match=f"No site '{unknown}'"):
        store.answer("overview", site=site)


def test_a_report_spans_controllers_unless_one_name_is_on_both(store):
    write_sites(store, {"a": "Cust03", "x": "Default"}, "east")
    write_sites(store, {"b": "Cust07", "y": "Default"}, "west")
    assert "east, west, sites Cust03, Cust07" in render_report(store.context(), site="Cust03,Cust07")
    with pytest.raises(BadArgumentError, match="each have a site 'Default'"):
        render_report(store.context(), site="Cust03,Default")


@pytest.mark.parametrize("site", ["Global/North,Global/South", "Global,Global/North"])
def test_a_report_tells_a_shared_parents_edit_once(store, site):
    write_sites(store, {"g": "Global", "n": "Global/North", "s": "Global/South"}, "fw", "fmc")
    for address in ("10.0.0.1", "10.0.0.2"):
        write_all(store, {"address_object": [AddressObject(key="h", name="host", members=[address])]}, site="g")
    assert render_report(store.context(), site=site).count("<ins>10.0.0.2</ins>") == 1
