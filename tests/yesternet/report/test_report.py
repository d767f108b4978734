"""The page as a browser shows it."""

import shutil
from datetime import timedelta

import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from simulator.server import Response
from store.kinds.devices import Device
from tests.rig import needs_program
from tests.store.batches import forward, write
from yesternet.cli import main
from yesternet.report.page import render_report

pytestmark = needs_program("chromium")

ATTACK = "</title></style></text><script>window.hacked=1</script><img src=x onerror=window.hacked=1>\"'\u202e{{7*7}}"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser):
    def show(html, **options):
        page = browser.new_page(offline=True, **options)
        page.on("request", lambda request: complaints.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.set_content(html)
        return page

    complaints = []
    yield show
    assert complaints == []


def report(folder, *arguments):
    return CliRunner().invoke(main, ["--store", folder, "report", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def week(demo_store):
    return (demo_store / "report.html").read_text()


def test_the_demos_day_shows_what_was_planted(demo_store, show):
    page = show(report(demo_store, "--since", "24h", "--output", "-").stdout)
    plex = page.locator("article", has_text="Plex")
    assert [plex.locator(tag).inner_text() for tag in ("dt", "del", "ins")] == ["outside_ports", "32400", "32401"]
    assert "By alex (likely)" in plex.inner_text()
    assert "meaning of 5 rules" in page.locator("article", has_text="+db-reporting, 2 unchanged").inner_text()
    assert page.locator("nav b").first.inner_text() == str(page.locator("article dt").count()) == "5"
    assert page.locator("#findings li", has_text="Publishes RDP on 192.168.1.13").count() == 1
    assert page.locator("#findings li", has_text="14 read or write errors").count() == 1
    assert page.locator("#topology .changed text:not([class])").all_text_contents() == ["Garage AP", "Office Switch"]
    assert page.locator("#traffic .columns rect").count() >= 23
    assert page.locator("#traffic .bar").first.inner_text().startswith("Tower")
    assert "full by" in page.locator("#capacity figcaption").first.inner_text()
    assert "No poll was missed" in page.locator("#blind").inner_text()


def test_a_customers_report_says_nothing_of_the_others(demo_store):
    html = report(demo_store, "--since", "7d", "--controller", "Home, tower", "-o", "-").stdout
    assert ("Plex" in html, "disk2" in html) == (True, True)
    assert [word for word in ("office /", "db-servers", "hq-fw", "Corporate", "10.10.") if word in html] == []


def test_no_finding_quotes_another_controller_of_the_same_address_space(demo_store):
    office, tower = (report(demo_store, "--controller", name, "-o", "-").stdout for name in ("office", "tower"))
    assert ("temp-allow-all" in office, "Bedroom speaker" in office, "DHCP pool" in tower) == (True, False, False)
    assert report(demo_store, "--controller", " ", "-o", "-").exit_code == 2


def test_a_domain_is_shown_what_it_inherits(demo_store):
    html = report(demo_store, "--site", "Global/Branch", "-o", "-").stdout
    assert ("db-reporting" in html, "temp-allow-all" in html, "Plex" in html) == (True, True, False)


def test_a_window_may_run_past_now(demo_store):
    assert "Plex" in report(demo_store, "--since", "24h", "--until", "2999-01-01", "-o", "-").stdout


def test_a_long_value_is_cut_to_where_it_differs(store, show):
    for ending in ("old", "new"):
        write(store, [forward("web", attributes={"note": "x" * 5000 + ending})])
    page = show(render_report(store.context()))
    assert [page.locator(tag).inner_text()[-4:] for tag in ("del", "ins")] == ["xold", "xnew"]


def test_a_past_window_leaves_out_what_came_later(demo_store):
    html = report(demo_store, "--since", "6d", "--until", "2d", "-o", "-").stdout
    assert ("<article>" in html, "32401" in html, "14 read or write errors" in html) == (True, False, False)


def test_it_fits_a_phone(week, show):
    page = show(week, viewport={"width": 340, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_it_follows_the_dark_scheme_but_prints_on_white_with_nothing_folded(week, show):
    def paper():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    page = show(week, color_scheme="dark")
    folded = page.locator("#findings details:not([open]) li").first
    assert (paper(), folded.evaluate("one => one.checkVisibility()")) == ("rgb(19, 23, 28)", False)
    page.emulate_media(media="print")
    assert (paper(), folded.evaluate("one => one.checkVisibility()")) == ("rgb(255, 255, 255)", True)


def test_a_controllers_text_stays_text(rig, show):
    rig.poll()
    rig.row("devices", "Garage AP")["name"] = rig.row("port_forwards", "Plex")["name"] = ATTACK
    rig.poll()
    # Without the page's own policy, so that the escaping alone is tested.
    page = show(render_report(rig.context()).replace("Content-Security-Policy", "x"))
    assert page.locator("script, img").count() == 0
    assert page.locator("ins").all_text_contents() == [ATTACK.replace("\u202e", "\\u202e")] * 2


def test_no_change_is_told_apart_from_not_looking(rig, show):
    rig.poll()
    rig.poll()
    rig.console.overrides["rest/portforward"] = Response(500)
    rig.poll(minutes=10)
    page = show(render_report(rig.context(), since="10m"))
    assert "None were seen, but see the blind spots" in page.locator("#changes").inner_text()
    assert "port_forward: last poll failed" in page.locator("#blind").inner_text()
    assert page.locator(".lane .blind").bounding_box()["width"] > 0.9 * page.locator(".lane").bounding_box()["width"]


def test_a_flood_of_changes_is_cut_with_its_true_total(store, show):
    write(store, [forward("first")])
    write(store, [forward("first"), *(forward(f"f{number}") for number in range(2000))])
    page = show(render_report(store.context()))
    assert (page.locator("article").count(), page.locator("nav b").first.inner_text()) == (500, "2000")
    assert "the newest 500 of 2000" in page.locator("#changes").inner_text()


def test_uplinks_that_loop_or_lead_nowhere_are_all_drawn_apart(store, show):
    uplinks = {"a": "b", "b": "a", "c": "c", "d": "unknown", "e": "d", "f": "d"}
    write(
        store,
        [Device(key=key, name=key, uplink=uplink, online=key != "e") for key, uplink in uplinks.items()],
        "device",
    )
    page = show(render_report(store.context()))
    assert len({tuple(box.bounding_box().values()) for box in page.locator("#topology rect").all()}) == 6
    assert page.locator("#topology g.offline text").all_text_contents()[1:] == ["e", "offline"]


def test_only_an_earlier_report_is_written_over(store, tmp_path):
    write(store, [forward("web")])
    store.clock.advance_to(store.clock.now() + timedelta(hours=1))
    (notes := tmp_path / "notes.html").write_text("mine")
    assert [report(store.folder, "-o", tmp_path / "day.html").exit_code for _ in range(2)] == [0, 0]
    assert (tmp_path / "day.html").stat().st_mode & 0o007 == 0
    assert (report(store.folder, "-o", notes).exit_code, notes.read_text()) == (1, "mine")
    assert "No such file" in report(store.folder, "-o", tmp_path / "no" / "day.html").output
    assert report(store.folder, "--since", "soon", "-o", tmp_path / "day.html").exit_code == 2
