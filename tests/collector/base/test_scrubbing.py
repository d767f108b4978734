import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collector.base.scrubbing import Scrubber
from collector.unifi.vocabulary import VOCABULARY
from store.secrets.fingerprints import Fingerprinter, is_fingerprint

fingerprint = Fingerprinter(b"key")
scrub = Scrubber(VOCABULARY, fingerprint).attributes


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("field_from_the_future", "hunter2"),
        ("field_from_the_future", "123456789012"),
        ("field_from_the_future", "fe80::1%hunter2"),
        ("tenant_id", "hunter2"),
        ("x_anything", "10.0.0.1"),
        ("x_anything", 1234),
        ("lte_sim_pin", 1234),
        ("doorPasscode", 1234),
        ("code", 1234567890),
        ("syslog_key", "00:11:22:33:44:55"),
        ("sso_app_id", "88f7af54-98f8-306a-a1c7-c9349722b1f6"),
        ("wireguard_client_configuration_file", "[Interface]"),
        ("dhcpd_tftp_server", "https://phones:hunter2@provisioning.test/cfg"),
        ("dhcpd_tftp_server", "phones:hunter2@provisioning.test"),
        ("dhcpd_boot_filename", "http://boot.test/ipxe/hunter2"),
        ("note", "[Interface]\nPrivateKey = abc"),
        ("name", "-----BEGIN RSA PRIVATE KEY-----"),
    ],
)
def test_whatever_might_be_secret_becomes_a_fingerprint(name, value):
    assert scrub({name: value}) == {name: fingerprint(value)}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("name", "Guest"),
        ("wpa_psk_radius", "required"),
        ("ipsec_key_exchange", "ikev2"),
        ("group_rekey", "3600"),
        ("wireguard_public_key", "abc="),
        ("wan_pppoe_password_enabled", True),
        ("x_ssh_enabled", False),
        ("usergroup_id", "6613a1f0c4b2d90a5e1f0001"),
        ("field_from_the_future", 7),
        ("field_from_the_future", "2001:db8::/64"),
        ("field_from_the_future", "00:11:22:33:44:55"),
    ],
)
def test_plain_configuration_stays_readable(name, value):
    assert scrub({name: value}) == {name: value}


def test_a_note_loses_only_a_link_that_could_log_in():
    note = Scrubber(VOCABULARY, fingerprint).text("UI: http://nas.test, feed rtsp://me:hunter2@cam.test/1 (slow)")
    assert note == f"UI: http://nas.test, feed {fingerprint('rtsp://me:hunter2@cam.test/1')} (slow)"


def test_the_case_of_an_address_means_nothing():
    lower = {"mac_filter_list": ["aa:00:00:00:00:01", "bb:00:00:00:00:02"], "gateway": "2001:db8::a"}
    assert scrub({"mac_filter_list": ["BB:00:00:00:00:02", "aa:00:00:00:00:01"], "gateway": "2001:DB8::A"}) == lower


def test_everything_inside_a_secret_is_hidden():
    [kept] = scrub({"private_preshared_keys": [{"name": "hunter2", "vlan": 5}]})["private_preshared_keys"]
    assert all(map(is_fingerprint, kept.values()))


def test_a_fingerprint_depends_on_the_key_and_not_on_the_spelling():
    assert fingerprint("60") == fingerprint(60) == fingerprint(60.0) != fingerprint("060")
    assert fingerprint("60") != Fingerprinter(b"other")("60")


def test_lists_are_sets_unless_their_order_matters():
    servers = [{"ip": "10.0.0.2"}, {"ip": "10.0.0.1"}]
    assert scrub({"auth_servers": servers, "others": servers}) == {"auth_servers": servers, "others": servers[::-1]}


unknown_names = st.sampled_from(["alpha", "beta_id", "gamma_ids", "x_delta", "port_overrides"])
documents = st.dictionaries(
    unknown_names,
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text().map("FAKE-SECRET{}".format),
        lambda inner: st.lists(inner, max_size=4) | st.dictionaries(unknown_names, inner, max_size=4),
    ),
)


@given(documents, st.integers())
def test_unknown_text_never_survives_and_order_never_matters(document, seed):
    def shuffled(value):
        if isinstance(value, list):
            return random.Random(seed).sample(list(map(shuffled, value)), len(value))
        return {name: shuffled(item) for name, item in reversed(value.items())} if isinstance(value, dict) else value

    assert "FAKE-SECRET" not in json.dumps(scrub(document))
    assert json.dumps(scrub(shuffled(document))) == json.dumps(scrub(document))


def test_a_password_far_into_a_note_is_hidden_too():
    assert "hunter2" not in Scrubber(VOCABULARY, fingerprint).text("word " * 1000 + "password: hunter2")


def test_a_password_in_any_name_is_hidden_once_and_is_no_change(rig):
    for collection, name in (("users", "Driveway camera"), ("devices", "Core Switch"), ("wlans", "Maple")):
        rig.row(collection, name)["name"] = f"{name} password: hunter2"
    rig.poll()
    rig.poll()
    assert ("hunter2" in rig.everything(), rig.changes()) == (False, [])
    for kind in ("client", "device", "wlan"):
        assert rig.one(f"SELECT name FROM {kind} WHERE name LIKE '%password%'").endswith(
            rig.writer.fingerprint("hunter2")
        )
