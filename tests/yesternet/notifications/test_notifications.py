"""What is told and when, on a simulated clock; then the installed collector and a webhook on loopback."""

import json
import signal
import subprocess
import threading
from dataclasses import replace
from datetime import time

import pytest

from simulator.server import Response, serve
from simulator.unifi.row_builders import add_client
from tests.rig import wait_for
from tests.yesternet.test_end_to_end import collect_once, configure, new_console
from yesternet.notifications.delivery import deliver
from yesternet.notifications.jobs import NotificationJob
from yesternet.notifications.message import Message
from yesternet.notifications.sending import send_notifications
from yesternet.notifications.settings import TOPICS
from yesternet.notifications.state import NotificationState

TOKEN = "FAKE-SECRET-hook"


@pytest.fixture
def poll(rig):
    """Polls, and returns what was sent after it. Nothing but the file is kept from one round to the next."""

    def poll(minutes=5, topics=TOPICS[:-1], is_taken=True):
        rig.poll(minutes)
        job = NotificationJob(
            name="phone",
            url="",
            topics=topics,
            controllers=["home"],
            digest_at=time(8),
            folder=rig.folder,
            log_level="",
        )
        sent = []
        send_notifications(rig.context(), job, lambda message: sent.append(message) or is_taken)
        return sent

    assert poll(topics=TOPICS) == []
    return poll


def test_an_edit_is_told_once_and_its_secret_is_not(rig, poll):
    assert poll() == []
    rig.row("port_forwards", "Plex")["fwd"] = "192.168.1.99"
    rig.row("wlans", "Maple")["x_passphrase"] = "FAKE-SECRET-new"
    [message] = poll()
    assert message.title == "2 configuration changes"
    assert "home / Default: port_forward Plex: inside_ip 192.168.1.10 → 192.168.1.99" in message.body
    assert "FAKE-SECRET" not in message.body
    rig.restart()
    assert poll() == poll(minutes=-60) == []
    rig.row("port_forwards", "Plex")["enabled"] = False
    assert [message.title for message in poll()] == ["1 configuration change"]


def test_what_a_service_did_not_take_goes_with_the_next_round(rig, poll):
    rig.row("port_forwards", "Plex")["fwd"] = "192.168.1.99"
    assert len(poll(is_taken=False)) == 1
    rig.row("wlans", "Maple")["hide_ssid"] = True
    assert [message.title for message in poll() + poll()] == ["2 configuration changes"]


def test_the_state_file_keeps_its_format(tmp_path):
    at = "2027-01-08T12:00:00Z"
    stored = {
        "polls": {"change": {"home": at}},
        "findings": {"audit": ["['tower', None, 'disk', 'disk2', ' read or write errors']"]},
        "feeds": {"audit": [["tower", "", "disk"]]},
        "audited_at": at,
        "failing": [["home", "wlan"]],
        "nameless": [["home", "default", "02:00:00:00:00:01", at, "192.168.1.57"]],
        "digest_at": at,
    }
    path = tmp_path / "phone.json"
    path.write_text(json.dumps(stored))
    NotificationState.load(path).save(path)
    assert json.loads(path.read_text()) == stored


def test_a_new_device_is_told_but_a_rotated_mac_is_not(rig, poll):
    link = rig.site.links[rig.row("users", "Jordans-iPhone")["mac"]]
    arrivals = {
        "24:6f:28:00:00:01": "sensor",
        "da:00:00:00:00:02": "Jordans-iPhone",
        "da:00:00:00:00:03": None,
        "da:00:00:00:00:04": "Kims-Pixel",
    }
    for number, (mac, hostname) in enumerate(arrivals.items()):
        add_client(rig.site, mac, replace(link, ip=f"192.168.30.20{number}"), hostname=hostname)
        rig.site.connect(mac)
    [message] = poll()
    assert [line.split(": ")[1] for line in message.body.splitlines()] == ["client Kims-Pixel", "client sensor"]
    assert poll() == []
    next(user for user in rig.site.users if user["mac"] == "da:00:00:00:00:03")["hostname"] = "Late-Laptop"
    assert ["Late-Laptop" in message.body for message in poll() + poll()] == [True]


def test_a_serious_finding_is_told_when_it_appears_and_not_while_it_stands(rig, poll):
    def expose(port):
        rig.row("port_forwards", "Plex").update(fwd_port=port)
        return [message for message in poll(61) + poll(61) if message.is_trouble]

    [message] = expose("5900")
    assert (message.title, "Plex. Publishes VNC" in message.body) == ("1 serious finding", True)
    assert len(expose("23")) == 1
    for port, count in (("32400", 0), ("23", 1)):
        rig.row("port_forwards", "Plex").update(fwd_port=port)
        assert sum(message.is_trouble for message in poll()) == count


def test_findings_in_a_kind_that_is_read_late_are_no_flood(rig):
    job = NotificationJob(
        name="a", url="", topics=TOPICS, controllers=["home"], digest_at=time(8), folder=rig.folder, log_level=""
    )
    rig.row("port_forwards", "Plex").update(fwd_port="5900")
    sent = []
    for overrides in ({"rest/portforward": Response(500)}, {}, {}):
        rig.console.overrides = overrides
        rig.poll(61)
        send_notifications(rig.context(), job, sent.append)
    assert (sent, "Publishes VNC" in rig.ask("overview")) == ([], True)


def test_a_controller_is_told_of_at_its_third_failure_and_when_it_is_back(rig, poll):
    def titles(*states):
        told = []
        for is_down in states:
            rig.console.overrides = {"": Response(500)} if is_down else {}
            told.append([message.title for message in poll()])
        return told

    assert titles(True, True, False) == [[], [], []]
    assert titles(True, True, True, True, False, False) == [
        [],
        [],
        ["cannot read home"],
        [],
        ["reading home again"],
        [],
    ]


def test_the_digest_comes_once_a_day_at_the_local_hour_and_admits_blind_spots(rig, poll, zone):
    zone("Asia/Tokyo")
    rig.row("port_forwards", "Plex")["fwd"] = "192.168.1.99"
    sent = [(rig.clock.now().astimezone().hour, one) for _ in range(18) for one in poll(120, ["digest"])]
    assert [hour for hour, _ in sent] == [9, 9]
    assert ["192.168.1.99" in message.body for _, message in sent] == [True, False]
    assert "blind for" in sent[0][1].body


def test_one_failing_kind_hides_no_outage_and_a_refusal_is_no_recovery(rig, poll):
    def titles(overrides):
        rig.console.overrides = overrides
        return [message.title for _ in range(3) for message in poll()]

    assert titles({"rest/portforward": Response(500)}) == ["cannot read home"]
    assert titles({"rest/portforward": Response(403)}) == []
    assert titles({"": Response(500)}) == ["cannot read home"]


def test_a_topic_that_is_switched_on_again_starts_afresh(rig, poll):
    rig.row("port_forwards", "Plex")["fwd"] = "192.168.1.99"
    assert poll(topics=["failing"]) + poll() == []


class Hook:
    def __init__(self):
        self.received, self.status, self.may_answer = [], 200, threading.Event()
        self.may_answer.set()

    def __call__(self, request):
        self.received.append(json.loads(request.body))
        self.may_answer.wait(600)
        return Response(self.status, TOKEN.encode())


@pytest.fixture
def hook():
    with serve(hook := Hook()) as endpoint:
        hook.url = f"{endpoint.url.replace('https', 'jsons')}/{TOKEN}?verify=no"
        yield hook
        hook.may_answer.set()


def with_hook(folder, url, endpoint):
    command = configure(folder, home=endpoint)
    (folder / "hook.url").write_text(f"\ufeff{url}\r\n")
    with (folder / "config.toml").open("a") as config:
        config.write('[notifications.phone]\nurl_file = "hook.url"\ntopics = ["changes"]\n')
    return command


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_a_host_name_can_mention_nobody(hook):
    assert deliver(hook.url, Message("x", "@everyone <!channel>"))
    assert [word for word in ("@everyone", "<", ">") if word in hook.received[0]["message"]] == []


def test_a_webhook_hears_of_an_edit_once_across_restarts_and_its_url_is_kept_nowhere(hook, tmp_path):
    console = new_console()
    with serve(console) as endpoint:
        command = with_hook(tmp_path, hook.url, endpoint)
        runs = [collect_once(command)]
        console.sites[0].named(console.sites[0].port_forwards, "Plex")["fwd"] = "192.168.1.99"
        for hook.status in (500, 200, 200):
            runs.append(collect_once(command))
    assert [run.returncode for run in runs] == [0] * 4
    assert ["not taken" in run.stderr for run in runs] == [False, True, False, False]
    assert [message["title"] for message in hook.received] == ["Yesternet: 1 configuration change"] * 2
    assert not any(TOKEN in run.stderr for run in runs)
    assert not any(TOKEN.encode() in file.read_bytes() for file in (tmp_path / "data").rglob("*") if file.is_file())


def test_a_service_that_hangs_holds_up_no_poll_and_a_stop_meanwhile_loses_nothing(hook, tmp_path):
    def polls():
        return sum(path.endswith("stat/sta") for _, path in console.requests)

    console = new_console()
    hook.may_answer.clear()
    with serve(console) as endpoint:
        command = with_hook(tmp_path, hook.url, endpoint)
        collect_once(command)
        console.sites[0].named(console.sites[0].port_forwards, "Plex")["fwd"] = "192.168.1.99"
        with subprocess.Popen([*command, "collect"], stderr=subprocess.DEVNULL) as service:
            try:
                assert wait_for(lambda: hook.received)
                before = polls()
                assert wait_for(lambda: polls() >= before + 3)
            finally:
                service.send_signal(signal.SIGTERM)
                hook.status = 503
                hook.may_answer.set()
        refused, hook.status = len(hook.received), 200
        collect_once(command)
    assert (service.returncode, len(hook.received)) == (0, refused + 1)


def test_check_sends_a_test_and_a_bad_url_is_refused_without_being_repeated(hook, tmp_path):
    with serve(new_console()) as endpoint:
        command = with_hook(tmp_path, hook.url, endpoint)
        assert subprocess.run([*command, "check", "--notifications"], capture_output=True).stdout == b"phone: sent\n"
        refused = collect_once(with_hook(tmp_path, f"nonsense://{TOKEN}", endpoint))
    assert [message["title"] for message in hook.received] == ["Yesternet: a test"]
    assert (refused.returncode, TOKEN in refused.stderr) == (2, False)
    assert "notifications.phone.url_file: apprise does not know this" in refused.stderr
