"""The simulated Integration API, against the vendor's OpenAPI document."""

import json

import pytest
from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators

from simulator.unifi.integration_api import pending_device
from tests.rig import VENDORS

SPECIFICATION = VENDORS / "unifi/data/openapi/integration-10.5.66.json"
ROOT = "/integration/v1/"
ROUTES = ["info", "sites", "pending-devices", "dpi/categories", "dpi/applications"]
ROUTES += [f"sites/{{siteId}}/{route}" for route in ("devices", "device-tags")]
ROUTES += [f"sites/{{siteId}}/switching/{route}" for route in ("lags", "switch-stacks", "mc-lag-domains")]


@pytest.fixture(scope="module")
def specification():
    if not SPECIFICATION.is_file():
        pytest.skip("The OpenAPI document is not part of the repository.")
    return json.loads(SPECIFICATION.read_text())


def validate(answer, schema, specification):
    """Raise ValidationError unless an answer fits a schema, following OpenAPI's discriminators to subtypes."""
    followed = set()

    def discriminator(validator, rule, instance, _):
        target = rule["mapping"].get(instance.get(rule["propertyName"]))
        if target is None:
            yield ValidationError(f"{rule['propertyName']} is none of {list(rule['mapping'])}")
        # A subtype includes its parent, which would lead back here for ever.
        elif (id(instance), target) not in followed:
            followed.add((id(instance), target))
            yield from validator.descend(instance, {"$ref": target})

    validator = validators.extend(Draft202012Validator, {"discriminator": discriminator})
    validator(schema | {"components": specification["components"]}, format_checker=FormatChecker()).validate(answer)


def schema_of(route, specification):
    """Return the schema of a route's successful answer."""
    return specification["paths"][f"/v1/{route}"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]


@pytest.mark.parametrize("route", ROUTES)
def test_every_answer_keeps_the_published_contract(ask, console, site, specification, route):
    console.pending_devices.append(pending_device("74:ac:b9:00:00:01", "192.168.1.30"))

    answer = ask(ROOT + route.format(siteId=site.external_id), limit=200).json()

    assert route == "info" or answer["data"]
    validate(answer, schema_of(route, specification), specification)


def test_the_contract_check_follows_subtypes(ask, site, specification):
    route = "sites/{siteId}/switching/lags"
    site.collections["switching/lags"][0]["type"] = "SWITCH_STACK"

    with pytest.raises(ValidationError, match="switchStackId"):
        validate(
            ask(ROOT + route.format(siteId=site.external_id)).json(), schema_of(route, specification), specification
        )


@pytest.mark.parametrize(
    ("route", "query", "status"),
    [("sites", {"limit": "many"}, 400), ("sites", {"offset": -1}, 400), ("sites/default/devices", {}, 404)],
)
def test_errors_come_in_the_apis_own_envelope(ask, specification, route, query, status):
    answer = ask(ROOT + route, **query)

    assert answer.status_code == answer.json()["statusCode"] == status
    assert answer.json().keys() == specification["components"]["schemas"]["Error Message"]["properties"].keys()
    validate(answer.json(), {"$ref": "#/components/schemas/Error Message"}, specification)


def test_a_page_holds_25_unless_asked_and_never_more_than_200(ask):
    route = ROOT + "dpi/applications"
    first, rest = (ask(route, offset=offset, limit=1_000).json() for offset in (0, 200))

    assert ask(route).json()["count"] == 25
    assert (first["limit"], first["count"]) == (200, 200)
    assert len({row["id"] for row in first["data"] + rest["data"]}) == first["totalCount"] > 200


def test_ids_are_the_classic_external_ids(ask, read):
    site_id = ask(ROOT + "sites").json()["data"][0]["id"]
    devices = ask(f"{ROOT}sites/{site_id}/devices").json()["data"]

    assert site_id == read("/api/self/sites")[0]["external_id"]
    assert {row["id"] for row in devices} == {row["external_id"] for row in read("stat/device")}


@pytest.mark.parametrize(
    ("standalone", "login", "prefix", "status"),
    [(False, "/api/auth/login", "/proxy/network", 401), (True, "/api/login", "", 404)],
)
def test_a_cookie_does_not_open_it(client, console, standalone, login, prefix, status):
    console.standalone = standalone
    client.post(login, json={"username": console.username, "password": console.password})

    assert client.get(f"{prefix}{ROOT}info").status_code == status


@pytest.mark.parametrize(("version", "served"), [("8.6.9", 0), ("9.5.21", 3), ("10.0.162", 7), ("10.2.97", 10)])
def test_routes_arrive_with_their_release(ask, console, site, version, served):
    console.version = version

    statuses = [ask(ROOT + route.format(siteId=site.external_id)).status_code for route in ROUTES]

    assert sorted(statuses) == [200] * served + [404] * (len(ROUTES) - served)
