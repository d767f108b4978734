"""The simulated upgrade to Network 11, which gives every row a new id."""

import re
from uuid import UUID

import pytest

from simulator.unifi.api_routes import SITE_ROUTES
from simulator.unifi.network_11_upgrade import upgrade_to_11
from simulator.unifi.row_builders import add_wlan

UUIDS = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
OBJECT_IDS = re.compile(r"[0-9a-f]{24}")


@pytest.fixture
def everything(ask, site):
    """A function that returns the answers of nearly every route, as one text."""

    def everything():
        routes = [(method, path) for method, path in SITE_ROUTES if not re.search("sysinfo|5minutes|hourly", path)]
        answers = [ask(path.format(site="default"), {} if method == "POST" else None) for method, path in routes]
        answers += [ask(f"/integration/v1/sites/{site.external_id}/{path}") for path in ("devices", "device-tags")]
        return "".join(answer.text for answer in [*answers, ask("/api/self/sites")])

    return everything


@pytest.mark.parametrize("keep_external_ids", [True, False])
def test_ids_change_one_for_one_and_nothing_else_does(everything, console, keep_external_ids):
    def with_ids_numbered(text):
        numbers = {}
        # A device whose settings hold ids is provisioned anew, and groups gain a second id.
        text = re.sub(r'"cfgversion":"\w+"|,"short_id":\d+', "", text)
        return re.sub(
            f"{UUIDS.pattern}|{OBJECT_IDS.pattern}",
            lambda match: f"<{numbers.setdefault(match[0], len(numbers))}>",
            text,
        )

    before = everything()
    upgrade_to_11(console, keep_external_ids)
    after = everything()

    assert not OBJECT_IDS.search(after)
    assert with_ids_numbered(after) == with_ids_numbered(before)


@pytest.mark.parametrize("keep_external_ids", [True, False])
def test_external_ids_survive_only_if_asked(console, site, keep_external_ids):
    def external_ids():
        return {site.external_id, *(row["external_id"] for row in site.devices + site.networks)}

    before = external_ids()
    upgrade_to_11(console, keep_external_ids)

    assert external_ids() & before == (before if keep_external_ids else set())


def test_rows_added_afterwards_fit_in(console, site):
    upgrade_to_11(console)

    wlan = add_wlan(site, "New", site.named(site.networks, "IoT"))

    assert console.version.startswith("11.")
    assert UUID(wlan["_id"])
    assert wlan["ap_group_ids"] == [site.collections["apgroups"][0]["_id"]]
