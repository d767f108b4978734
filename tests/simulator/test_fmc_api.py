"""The simulated FMC: its sessions, limits, paging, domains, audit log and scripted week."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from fireREST import FMC
from requests.auth import _basic_auth_str
from requests.structures import CaseInsensitiveDict

from simulator.fmc.api import Api
from simulator.fmc.example_office import office
from simulator.fmc.generated import generated_fmc
from simulator.fmc.office_objects import BRANCH
from simulator.fmc.rows import GLOBAL, INTERFACE_TYPES, OBJECT_TYPES
from simulator.fmc.week import Week
from simulator.server import Request, Response, serve

PLATFORM = "/api/fmc_platform/v1"
VERSION = f"{PLATFORM}/info/serverversion"
AUDIT = f"{PLATFORM}/domain/{GLOBAL}/audit"


class User:
    """A client that calls an Api directly, and keeps the tokens that it is given."""

    def __init__(self, api):
        self.api = api
        self.headers = CaseInsensitiveDict()

    def auth(self, action, **headers):
        """Post to one of the auth routes, and return the status."""
        response = self.api(Request("POST", f"{PLATFORM}/auth/{action}", {}, {**self.headers, **headers}))
        self.headers.update(response.headers)
        return response.status

    def log_in(self, password="FAKE-SECRET-fmc-password"):
        return self.auth("generatetoken", Authorization=_basic_auth_str("yesternet", password))

    def get(self, path, domain=GLOBAL, **query):
        """Return the response to a GET. A relative path is under the domain's configuration."""
        path = path if path.startswith("/") else f"/api/fmc_config/v1/domain/{domain}/{path}"
        return self.api(Request("GET", path, {key: str(value) for key, value in query.items()}, self.headers))

    def page(self, path, **query):
        response = self.get(path, **query)
        assert response.status == 200, response.body
        return json.loads(response.body)

    def items(self, path, **query):
        """Return the whole rows of a list."""
        return self.page(path, expanded="true", limit=1000, **query).get("items", [])

    def names(self, path, **query):
        return [item["name"] for item in self.items(path, **query)]


def user_of(fmc_state, clock):
    """Return a User who is logged in to a new Api for this FMC."""
    user = User(Api(fmc_state, clock))
    assert user.log_in() == 204
    return user


@pytest.fixture
def fmc_state(clock):
    return office(clock())


@pytest.fixture
def user(fmc_state, clock):
    return user_of(fmc_state, clock)


def rules_of(fmc_state, policy):
    """Return the path of the named access policy's rules."""
    return f"policy/accesspolicies/{fmc_state.named('accesspolicies', policy)['id']}/accessrules"


def test_wrong_password_is_refused(user):
    assert User(user.api).log_in("wrong") == 401
    assert user.get(VERSION).status == 200


def test_token_lasts_half_an_hour(user, clock):
    clock.advance(seconds=1799)
    assert user.get(VERSION).status == 200
    clock.advance(seconds=1)
    assert user.get(VERSION).status == 401
    assert user.auth("refreshtoken") == 401


def test_three_refreshes_each_replace_both_tokens(user, clock):
    stale = User(user.api)
    for _ in range(3):
        stale.headers = user.headers.copy()
        clock.advance(minutes=29)
        assert user.auth("refreshtoken") == 204
        assert user.headers["X-auth-refresh-token"] != stale.headers["X-auth-refresh-token"]
        assert (stale.get(VERSION).status, user.get(VERSION).status) == (401, 200)
    assert user.auth("refreshtoken") == 401


def test_another_login_or_a_logout_ends_the_session(user):
    other = User(user.api)
    other.log_in()
    assert user.get(VERSION).status == 401
    assert other.auth("revokeaccess") == 204
    assert other.get(VERSION).status == 401
    assert (user.api.logins, user.api.logouts, user.api.writes) == (2, 1, 0)


def test_the_minute_slides_and_the_login_counts(user, clock):
    clock.advance(seconds=59)
    assert [user.get(VERSION).status for _ in range(120)] == [200] * 119 + [429]
    clock.advance(seconds=1)
    assert [user.get(VERSION).status for _ in range(2)] == [200, 429]
    assert user.api.refusals_429 == 2


def test_an_eleventh_request_at_once_is_refused(user):
    arrived = threading.Barrier(11, timeout=10)
    released = threading.Event()

    def hold(request):
        arrived.wait()
        released.wait(10)

    user.api.overrides["/hosts"] = hold
    with ThreadPoolExecutor(10) as pool:
        held = [pool.submit(user.get, "object/hosts") for _ in range(10)]
        arrived.wait()
        eleventh = user.get(VERSION)
        released.set()
    assert (eleventh.status, {future.result().status for future in held}) == (429, {200})


def test_cloud_takes_a_bearer_token_under_its_prefix(fmc_state, clock):
    user = User(Api(fmc_state, clock, cloud_token="FAKE-SECRET-cloud"))
    assert user.get(f"/firewall/v1/cdfmc{VERSION}").status == 401
    user.headers["Authorization"] = "Bearer FAKE-SECRET-cloud"
    assert (user.get(f"/firewall/v1/cdfmc{VERSION}").status, user.get(VERSION).status, user.log_in()) == (200, 404, 404)


def test_each_bad_request_gets_its_own_status(user):
    user.api.forbidden.add("/ranges")
    user.api.overrides["/fqdns"] = Response(503)
    paths = ["object/ranges", "object/fqdns", "object/nothing", "/nothing"]
    assert [user.get(path).status for path in paths] == [403, 503, 404, 404]
    assert user.get("object/hosts", colour="red").status == user.get("object/hosts", limit="x").status == 400
    assert user.api(Request("PUT", VERSION, {}, user.headers)).status == 405
    assert user.api.writes == 1


def test_lists_come_in_pages_with_links_to_the_next(clock):
    user = user_of(generated_fmc(clock(), rules=0, objects=130, seed=1), clock)
    page = user.page("object/hosts")
    assert (len(page["items"]), page["paging"]["count"], page["paging"]["pages"]) == (25, 106, 5)
    assert set(page["items"][0]) == {"id", "name", "type", "links"}
    last = user.page("object/hosts", expanded="true")["paging"]["next"][-1]
    assert last.startswith("https://fmc.invalid/") and last.endswith("?offset=100&limit=6")
    assert "next" not in user.page("object/hosts", offset=100)["paging"]
    assert "items" not in user.page("object/fqdns")
    user.api.max_per_page = 40
    assert len(user.items("object/hosts")) == 40


def test_every_list_of_the_office_answers(user, fmc_state, clock):
    paths = [f"object/{name}" for name in OBJECT_TYPES]
    paths += ["devices/devicerecords", "devicehapairs/ftddevicehapairs", "devicegroups/devicegrouprecords"]
    paths += ["assignment/policyassignments", "deployment/jobhistories", "health/alerts", f"{PLATFORM}/info/domain"]
    for parent, name, rest in [
        ("object/hosts", "dns-server", "overrides"),
        ("object/dynamicobjects", "quarantine", "mappings"),
        ("policy/prefilterpolicies", "Edge prefilter", "prefilterrules"),
        ("policy/ftdnatpolicies", "HQ NAT", "natrules"),
        ("policy/ftds2svpns", "to-partner", "endpoints"),
        ("policy/ftds2svpns", "to-partner", "ikesettings"),
        ("devices/devicerecords", "hq-fw-1", "routing/ipv4staticroutes"),
        ("devices/devicerecords", "hq-fw-1", "routing/ipv6staticroutes"),
    ]:
        _, collection = parent.split("/")
        parent_id = fmc_state.named(collection, name)["id"]
        paths += [parent, f"{parent}/{parent_id}/{rest}"]
    assert [path for path in paths if not user.items(path, domain=BRANCH)] == []

    branch_id = fmc_state.named("devicerecords", "branch-fw")["id"]
    assert {user.get(f"devices/devicerecords/{branch_id}/{kind}").status for kind in INTERFACE_TYPES} == {200, 400, 404}
    assert "FAKE-SECRET" in str(user.items(f"deployment/deployabledevices/{branch_id}/pendingchanges"))
    hits = rules_of(fmc_state, "Branch").replace("accessrules", "operational/hitcounts")
    assert len(user.items(hits, domain=BRANCH, filter=f'"deviceId:{branch_id}"')) == 13
    assert user.get(hits, domain=BRANCH).status == 400


def test_objects_flow_down_and_wildcards_must_be_asked_for(user):
    assert set(user.names("object/hosts", domain=BRANCH)) - set(user.names("object/hosts")) == {"branch-printer"}
    asked = user.names("object/networkaddresses", filter="includeWildcard:true")
    assert set(asked) - set(user.names("object/networkaddresses")) == {"fifth-hosts"}


def test_child_rules_sit_between_the_parents_and_follow_edits(user, fmc_state):
    fmc_state.insert_rule("Branch", 2, "new", "alice")
    fmc_state.move_rule("Branch", "branch-updates", 2, "alice", new_id=True)
    fmc_state.delete_rule("Branch", "branch-printing", "alice")
    fmc_state.edit_rule("Branch", "new", "alice", name="newer")
    fmc_state.edit("hosts", "dns-server", "alice", name="resolver")
    rules = user.items(rules_of(fmc_state, "Branch"), domain=BRANCH)
    assert [rule["name"] for rule in rules[1:6]] == [
        "block-countries",
        "branch-dns",
        "branch-updates",
        "newer",
        "monitor-servers",
    ]
    assert [rule["metadata"]["ruleIndex"] for rule in rules] == list(range(1, 13))
    assert rules[2]["destinationNetworks"]["objects"][0]["name"] == "resolver"


def test_own_reads_bury_a_save_in_the_audit_log(user, fmc_state, clock):
    fmc_state.edit_rule("Corporate", "allow-web", "alice", enabled=False)
    saved = int(clock().timestamp())
    clock.advance(seconds=1)
    for _ in range(101):
        user.get(VERSION)
    records = user.items(f"{AUDIT}/auditrecords")
    assert (len(records), {record["subSystem"] for record in records}) == (100, {"API"})
    [save] = user.items(f"{AUDIT}/auditrecords", subsystem="%>%", starttime=saved, endtime=saved)
    assert (save["username"], save["message"].split(":")[0]) == ("alice", "Save Policy Corporate")
    assert user.items(f"{AUDIT}/configchanges", auditLogId=save["auditId"], snapshotId=save["snapshotId"])
    assert user.get(f"{AUDIT}/auditrecords", endtime=saved + 2).status == 400


def test_the_week_ends_with_a_change_undeployed(clock):
    week = Week(clock())
    week.advance(week.end - timedelta(hours=12))
    assert not week.fmc_state.pending
    week.advance(week.end)
    user = user_of(week.fmc_state, clock)
    assert [row["device"]["name"] for row in user.items("deployment/deployabledevices")] == ["hq-fw", "branch-fw"]
    deployers = [job["user"] for job in user.items("deployment/jobhistories")]
    assert deployers == ["alice", "carol", "bob", "alice", "carol", "bob", "admin"]
    assert "vendor-to-db" in user.names(rules_of(week.fmc_state, "Corporate"))


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_firerest_logs_in_pages_and_logs_in_again(clock, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    api = Api(generated_fmc(clock(), rules=95, objects=100, seed=1), clock)
    api.max_per_page = 30
    with serve(api) as server:
        # fireREST follows `next` links.
        api.own_url = server.url
        fmc = FMC(hostname=server.url.removeprefix("https://"), username=api.username, password=api.password)
        hosts = fmc.object.host.get()
        clock.advance(minutes=31)
        rules = fmc.policy.accesspolicy.accessrule.get(container_name="Big")
    assert len({host["value"] for host in hosts}) == 80
    assert [rule["name"] for rule in rules] == [f"rule-{number}" for number in range(1, 96)]
    assert (api.logins, api.writes) == (2, 0)
