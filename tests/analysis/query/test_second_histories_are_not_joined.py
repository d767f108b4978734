"""A controller that a store has under two names is counted once, also by questions that join across controllers."""

import duckdb

from store.layout import Layout
from store.writing.writer import Writer
from tests.store.batches import write_all
from tests.store.views.test_joins import OTHER, SERVER, client, server, site
from yesternet.report.page import render_report


def test_outages_paths_audits_and_the_report_keep_to_one_history(store):
    for name in ("home", "house"):
        site(store, name, client("Tower", SERVER), client("PC", OTHER, "10.0.0.53"))
    server(store)
    store.writer.close()
    with duckdb.connect(Layout(store.folder).master) as master:
        master.execute("UPDATE internal.controller SET same_as = 'home' WHERE controller = 'house'")
    store.writer = Writer(store.folder)
    write_all(store, {"plugin": []}, controller="nas", product="unraid", site="")

    for ref in ("Tower", "10.0.0.5", "10.0.0.0/24"):
        assert {row["controller"] for row in store.answer("references", ref=ref).rows} == {"home", "nas"}
    assert {row["controller"] for row in store.answer("references", ref="Tower", controller="house").rows} == {
        "house",
        "nas",
    }
    assert store.sql("SELECT controller, host_controller, link FROM exposure ORDER BY ALL") == [
        ("home", "home", "same site"),
        ("home", "nas", "same MAC"),
        ("house", "house", "same site"),
        ("house", "nas", "same MAC"),
    ]
    conflicts = [row["evidence"] for row in store.answer("audit", check="conflicts").rows]
    assert conflicts == ["10.0.0.53 is the address of container dns and is held by PC."]
    assert "house" not in render_report(store.context())
