"""The stand-in against the vendor's schemas and the answers of the vendor's own server."""

import json
from functools import cache

import pytest
from graphql import build_client_schema, build_schema, is_enum_type, is_introspection_type, is_scalar_type

from simulator.unraid.api import Api
from simulator.unraid.example_server import tower
from simulator.unraid.schema import parse_release, schema_of
from tests.rig import VENDORS

DATA = VENDORS / "unraid" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="The vendor's files are not here.")

SCHEMAS = [
    *((version, f"api-{version}.graphql") for version in ("4.25.3", "4.28.2", "4.32.3", "4.37.2")),
    ("4.29.2", "live-introspection-unraid-7.2.json"),
]
BASELINE = [
    "info_versions",
    "info",
    "metrics",
    "vars",
    "array",
    "shares",
    "disks",
    "docker_containers",
    "docker_networks",
    "vms",
    "notifications_unread",
    "notifications_overview",
    "parity_history",
    "me",
    "registration",
    "api_keys_as_admin",
]


@cache
def vendor_schema(file):
    """Return one of the vendor's schemas, from SDL or from the result of an introspection."""
    text = (DATA / "schema" / file).read_text()
    if file.endswith(".json"):
        return build_client_schema(json.loads(text)["data"])
    return build_schema(text, assume_valid=True)


def recording(name):
    """Return a recorded query with the answer of the vendor's own server."""
    return json.loads((DATA / "vendor-server" / f"{name}.json").read_text())


def post(client, query, key="FAKE-SECRET-unraid-key"):
    return client.post("/graphql", json={"query": query}, headers={"x-api-key": key})


def signature(field):
    """Return a field's type and the types of its arguments."""
    return str(field.type), {name: str(argument.type) for name, argument in getattr(field, "args", {}).items()}


def leaves(value, path=""):
    """Return the path and JSON type of each value that is not null. All numbers are alike, and so are a list's rows."""
    if isinstance(value, dict):
        return {leaf for name, inner in value.items() for leaf in leaves(inner, f"{path}.{name}")}
    if isinstance(value, list):
        return {leaf for inner in value for leaf in leaves(inner, f"{path}[]")}
    if value is None:
        return set()
    json_type = float if type(value) is int else type(value)
    return {(path, json_type)}


@pytest.mark.parametrize(("version", "file"), SCHEMAS)
def test_every_type_and_field_is_the_vendors(version, file):
    vendor = vendor_schema(file)
    for name, ours in schema_of(parse_release(version)).type_map.items():
        if is_introspection_type(ours):
            continue
        theirs = vendor.type_map[name]
        assert type(ours) is type(theirs)
        if is_enum_type(ours):
            assert ours.values.keys() <= theirs.values.keys()
        elif not is_scalar_type(ours):
            for field_name, field in ours.fields.items():
                assert signature(field) == signature(theirs.fields[field_name]), f"{name}.{field_name}"


@pytest.mark.parametrize(("version", "file"), SCHEMAS)
def test_the_vendors_schema_gives_the_same_answers(version, file, connect, clock):
    apis = [Api(tower(clock()), clock, version=version, schema=schema) for schema in (None, vendor_schema(file))]
    for api in apis:
        api.forbidden.clear()
    clients = [connect(api) for api in apis]
    for name in BASELINE:
        ours, theirs = (post(client, recording(name)["query"]).json() for client in clients)
        assert "errors" not in ours
        assert ours == theirs


@pytest.mark.parametrize("name", [*BASELINE, "assignable_disks", "docker_containers_4.30_fields"])
def test_answers_have_the_json_types_of_the_vendors(name, connect, clock):
    api = Api(tower(clock()), clock)
    api.forbidden.clear()
    api.machine.wake_drives()
    recorded = recording(name)

    ours = dict(leaves(post(connect(api), recorded["query"]).json()))

    theirs = dict(leaves(recorded["body"]))
    # Null or empty throughout the home.
    unfilled = {"warning", "critical", "link"}
    missing = {path for path in theirs.keys() - ours.keys() if path.rpartition(".")[2] not in unfilled}
    assert not missing
    assert all(ours[path] is theirs[path] for path in ours.keys() & theirs.keys())


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("error_api_keys_forbidden", {}),
        ("error_docker_off", {"docker_on": False}),
        ("error_docker_off_networks", {"docker_on": False}),
        ("error_flash_guid", {}),
        ("error_introspection_disabled", {}),
        ("error_no_ups", {"ups": None}),
        ("error_notifications_limit_zero", {}),
        ("error_parity_log_missing", {"parity_history": None}),
        ("error_state_not_loaded", {"is_loaded": False}),
        ("error_syntax", {}),
        ("error_two_roots_one_fails", {"parity_history": None}),
        ("error_unknown_field", {}),
        ("error_vars_int_overflow", {"vars": {"mdResyncSize": 17_578_328_012}}),
        ("error_vars_nan", {}),
        ("error_vms_off", {"vms_on": False}),
        ("info_versions_state_not_loaded", {"is_loaded": False}),
        ("introspection_type_unknown", {}),
        ("parity_history_empty_file", {"parity_history": []}),
        ("shares_state_not_loaded", {"is_loaded": False}),
        ("vars_state_not_loaded", {"is_loaded": False}),
    ],
)
def test_failures_are_the_vendors(name, state, connect, clock):
    machine, recorded = tower(clock()), recording(name)
    vars(machine).update(state)

    answer = post(connect(Api(machine, clock)), recorded["query"])

    assert (answer.status_code, answer.json()) == (recorded["http_status"], recorded["body"])


@pytest.mark.parametrize(("name", "key"), [("wrong_key", "a" * 64), ("no_key", None), ("malformed_key", "not a key!")])
def test_bad_keys_are_refused_as_the_vendor_refuses_them(name, key, connect, clock):
    recorded = recording(f"error_{name}")

    answer = post(connect(Api(tower(clock()), clock)), recorded["query"], key)

    assert (answer.status_code, answer.json()) == (recorded["http_status"], recorded["body"])


def test_a_disk_share_blanks_a_query_for_share_ids(connect, clock):
    recorded = recording("error_share_id_null")

    answer = post(connect(Api(tower(clock()), clock)), recorded["query"]).json()

    # The row's place depends on the shuffle.
    recorded["body"]["errors"][0]["path"][1] = answer["errors"][0]["path"][1]
    assert answer == recorded["body"]


def test_a_get_is_refused_as_the_vendor_refuses_it(connect, clock):
    recorded = recording("error_get_sandbox_disabled")

    answer = connect(Api(tower(clock()), clock)).get("/graphql")

    assert (answer.status_code, answer.json()) == (recorded["http_status"], recorded["body"])
