import pytest

from collector.unraid.queries import is_query
from simulator.server import Response


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"api_key": "another"}, "the API key was refused"),
        ({"is_offline": True}, "its API is offline"),
        ({"redirect_to": "https://10-0-0-2.abc.myunraid.net/graphql"}, "https://10-0-0-2.abc.myunraid.net"),
        (
            {"version": "4.20.0+196bd52"},
            "4.25 or later (Unraid 7.2, or a current Connect plugin); this server has 4.20.0",
        ),
        ({"version": "4.8.0"}, "too old to say its version"),
        ({"overrides": {"{": Response.html("<h1>404 Not Found</h1>", 404)}}, "no API here"),
    ],
)
def test_a_fault_of_the_whole_server_is_named_after_one_request(rig, fault, cause):
    rig.poll()
    rig.api.queries.clear()
    vars(rig.api).update(fault)
    rig.poll()
    status, error = rig.one("SELECT DISTINCT status, error FROM feed")
    assert (status, cause in error) == ("failed", True)
    assert (len(rig.api.queries), rig.changes()) == (1, [])


def test_a_missing_permission_is_named_and_costs_nothing_else(rig):
    rig.api.forbidden |= {"docker", "array"}
    rig.poll()
    assert rig.statuses() == dict.fromkeys(("container", "docker_network", "disk", "disk_array"), "forbidden")
    assert rig.status_of("container")[1] == "the API key lacks the permission DOCKER:READ_ANY"
    assert rig.one("SELECT count(*) FROM share") == 6


def test_a_field_that_fails_is_not_taken_for_unset(rig):
    def fail(body):
        body["data"]["vars"]["portssh"] = None
        body["errors"] = [{"message": "Int cannot represent NaN", "path": ["vars", "portssh"]}]

    rig.poll()
    rig.rewrite("{ vars", fail)
    rig.machine.vars["useSsh"] = False
    rig.poll()
    assert rig.status_of("setting") == ("partial", "the server could not give portssh")
    assert [change[2] for change in rig.changes()] == ["attributes.useSsh"]


def test_a_field_that_an_upgrade_drops_costs_only_that_field(rig):
    rig.poll()
    message = 'Cannot query field "comment" on type "Share".'
    refusal = {"errors": [{"message": message, "extensions": {"code": "GRAPHQL_VALIDATION_FAILED"}}]}
    rig.api.overrides["shares { name comment"] = Response.json(refusal, 400)
    rig.row("shares", "media")["floor"] = "5"
    rig.poll()
    assert rig.status_of("share") == ("partial", "this server's API has no field comment")
    assert [change[1:3] for change in rig.changes()] == [("media", "attributes.floor")]


def test_only_queries_can_be_sent():
    assert is_query("{ array { state } }")
    assert not is_query("mutation { archiveAll { unread { total } } }")
    assert not is_query("{ array { state } } mutation Archive { archiveAll { unread { total } } }")


@pytest.mark.parametrize("names", [[[None]], [["odd"]], "/plex", {"odd": []}])
def test_a_name_of_the_wrong_type_is_not_another_container(rig, names):
    rig.poll()
    rig.rewrite("containers", lambda body: body["data"]["docker"]["containers"][0].update(names=names))
    rig.poll()
    assert (rig.status_of("container")[0], rig.changes()) == ("partial", [])
