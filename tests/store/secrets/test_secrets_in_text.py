"""A labelled or well-known secret is hidden, and a name that only sounds like one stays readable.

Every secret here is invented. In the tables, the part between « and » is what must be hidden.
"""

# ruff: noqa: RUF001

import re
import time

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from store.secrets.fingerprints import FINGERPRINT, Fingerprinter
from store.secrets.format_2 import former_spellings
from store.secrets.text import CLUE, hide_in_message, hide_in_output, hide_secrets
from store.table_rows import as_json

RANDOM = "Zq7Xw3Lm9Kd2Vb8Nc4Rt6Yh1Pj5Gf0Sa3De7"

SECRETS = [
    "WiFi password for guests: «sunflower»",
    "Password (admin): «sunflower»",
    "pw: «sunflower»",
    "**Password:** «sunflower»",
    "**Password**: «sunflower»",
    "password => «sunflower»",
    "password -> «sunflower»",
    "password := «sunflower»",
    "password:\n«sunflower»\nrack 4",
    "Password:\r\n\r\n  «sunflower»\r\nrack 4",
    "password:\n```\n«sunflower»\n```",
    "Password\n«sunflower»",
    "## Password\n\n«Sunflower 42»",
    "Passwords:\n«admin sunflower\nroot daisy»\n\nrack 4",
    "| user | password |\n|---|---|\n«| admin | sunflower |»",
    "| Password | «sunflower |»",
    "password：«sunflower»",
    "passphrase: «correct horse battery staple»\nrack 4",
    "password: «*sunflower*»",
    "password: «a:b=c d»",
    "password" + " " * 60 + ":" + " " * 500 + "«sunflower»",
    "word " * 398 + "password: «sunflower and daisy»",
    "word " * 1000 + "password: «sunflower»",
    "jump password=«S3CRET1»",
    "Corp password: «S3CRET2»",
    "DB_PASSWORD_PROD=«sunflower»",
    "PGPASSWORD=«sunflower psql»",
    "adminPassword: «sunflower»",
    "simPin=«1234»",
    '{"user": "sam", "password": «"sunflower"}»',
    '{\\"token\\":«\\"sunflower\\"}»',
    "<password>«sunflower</password>»",
    "<b>Password:</b> «sunflower»",
    '<add name="Password" value=«"sunflower"/>»',
    "The password is «sunflower»",
    "the wifi password for the barn is «sunflower»",
    "password changed to «Sunflower42»",
    "Password reset to: «sunflower»",
    "Password - «sunflower»",
    "Password\t«sunflower»",
    'password «"sun flower"»',
    "wifi password «sunflower»",
    "password «sun:flower42 or so»",
    "password for the NAS «Sunflower42»",
    "Password for 192.168.1.10: «sunflower»",
    "Password for https://nas.test:8443: «sunflower»",
    "Password reset portal: «Sunflower42»",
    "«Sunflower42» is the wifi password",
    "PIN «4711»",
    "Door code «4711#»",
    "Key for the shed: «under the pot»",
    "key: «sunflower»",
    "API key = «sunflower»",
    "Token Grafana: «8f7a99c1e2»",
    "snmp-server community «sunflower RO»",
    "enable secret 5 «sunflower»",
    "Authorization: «Bearer sunflower»",
    "login: sam / «sunflower»",
    "admin/«Sunflower42»",
    "user/pass: «sam/sunflower»",
    "u: sam p: «sunflower»",
    "WIFI:T:WPA;S:Maple;P:«sunflower;;»",
    "run --password «Sunflower --fast»",
    "curl -u sam:«sunflower nas.test»",
    "mysql -u root -p«sunflower»",
    "sshpass -p «sunflower ssh nas»",
    "net use Z: //nas/media /user:tv «sunflower»",
    "web pw is on the sticker but I changed it to «Sunflower42»",
    "root password was reset, now it's «Sunflower42»",
    "Set the password to «sunflower on Monday»",
    "Login sam@example.com Password «Sun Flower»",
    "NAS login details: «sam, sunflower»",
    "camera admin // «Sunflower42»",
    "IPMI ADMIN/«KXQWPLMZRT»",
    "[password] «sunflower»",
    "pw.: «sunflower»",
    "Password 🔑 «sunflower»",
    "ＰＡＳＳＷＯＲＤ：«sunflower»",
    "Garage keypad «5521»",
    "BitLocker recovery «123456-654321-111222-333444»",
    "Sonarr API «0f3c9a7b5d2e4f618a9b0c1d2e3f4a5b»",
    "clave del wifi «20242025aa»",
    "Wi-Fi key - «Sun Flower»",
    "the code for the rack is «9-1-4-2»",
    "we use «Sunflower#5» as password",
    "Passwort: «Sonnenblume»",
    "WLAN-Kennwort für Gäste: «Sonnenblume»",
    "Das Adminpasswort lautet «Sonnenblume»",
    "Mot de passe : «tournesol»",
    "mdp «tournesol»",
    "Contraseña del router: «girasol»",
    "la clave es «girasol42»",
    "Wachtwoord: «zonnebloem»",
    "Senha do Wi-Fi: «girassol»",
    "La password è «girasole»",
    "Пароль от роутера: «подсолнух»",
    "ПАРОЛЬ — «подсолнух»",
    "无线密码：«向日葵»",
    "密码是«sunflower»",
    "管理员密码«sunflower»",
    "パスワードは«sunflower です»",
    "비밀번호: «sunflower»",
    "Hasło: «słonecznik»",
    "ssh admin:«sunflower»@192.168.1.10 works",
    "admin:«sun@flower:1»@nas.test",
    "see «https://sam:sunflower@nas.test/» first",
    "«https://nas.test/login?session=sunflower»",
    "«https://nas.test/#access=sunflower»",
    "alerts: «https://hooks.slack.com/services/T000/B000/sunflower»",
    "«discord.com/api/webhooks/1234/sunflower»",
    "«http://ha.test:8123/api/webhook/sunflower»",
    "«https://hc-ping.com/0b1e7c52-55aa-4c1e-9a55-0e3f6d1c2b4a»",
    "«rtsp://192.168.1.9:554/user=admin&password=sunflower&channel=1.sdp»",
    "/cgi-bin/login/password=«sunflower»",
    "«tgram://1234/sunflower»",
    f"«rtsp://192.168.1.1:7447/{RANDOM[:16]}»",
    *(f"use «{prefix}{RANDOM}» here" for prefix in ("ghp_", "xoxb-", "sk-proj-", "tskey-auth-", "eyJ", "123456789:AA")),
    f"«$6$salt${RANDOM}»",
    "«-----BEGIN OPENSSH PRIVATE KEY-----\nsunflower\n-----END OPENSSH PRIVATE KEY-----»\n",
]

INNOCENT = [
    "Password reset portal",
    "Password reset portal: rack 4",
    "Password manager (Vaultwarden): 192.168.1.20",
    "Password Depot",
    "Token Ring lab",
    "Token Ring lab: second floor",
    "Key West office",
    "Key West: branch office",
    "Bypass: on",
    "Compass: north wall",
    "Monkey: cage 3",
    "Keypad: front door",
    "Mapping: 80 to 8080",
    "Passage: east",
    "Secret Santa share",
    "Community Applications: update available",
    "Exit code: 137",
    "SSH public key: ssh-ed25519 AAAA",
    "Password: required",
    "PASSWORD_FILE=/run/secrets/db",
    "PasswordAuthentication: no",
    "The password is incorrect",
    "The password is in the safe",
    "Password changed at 12:30 by sam",
    "Failed password for root from 192.0.2.7 port 22 ssh2",
    "Wrong password from aa:bb:cc:00:11:22 on Maple",
    "{ADMIN} changed the password of {OBJECT}",
    "Forgot password\nCall the help desk",
    "Guest PSK network",
    "密码重置门户",
    "Passwort vergessen",
    "ltbproject/self-service-password:1.5.3",
    "valkey:8",
    "ghcr.io/x/y:1@sha256:0123abcd",
    "/mnt/user/appdata/secrets:/config",
    "https://password.corp.test:8443/reset",
    "https://github.com/unraid/api/releases/tag/v4.25.0",
    "mailto:sam@example.com",
    "sam@example.com",
    "sk-bratislava-core-switch-01",
    "Last login: 2026-03-02 12:00",
    "MANUAL_PRE_SHARED_KEY",
    "Basic configuration",
    "User VLAN / floor2",
    "Backup 02:00@daily",
    'API key "Yesternet" was created by alex',
    "Code server: 8443",
    "Auth: RADIUS",
    "API gateway: 10.1.1.5",
    "Notice [TOWER] - array health report [PASS]: Array has 6 disks",
    "WPA: 4-way handshake failed",
    "ET DNS Query to a *.pw domain - Likely Hostile",
    "Save Pre-shared key settings",
    "sam changed the password of Guest2024",
    "Allowed values are <code>true</code> or <code>false</code>",
    "open|wpapsk|wep",
]

fingerprint = Fingerprinter(b"key")


def sent(marked):
    """Return an example as a controller would send it, without the marks around its secret."""
    return marked.replace("«", "").replace("»", "")


def scrubbed(text):
    return hide_secrets(text, fingerprint)


def short(text):
    return ascii(text[-40:])


@pytest.mark.parametrize("marked", SECRETS, ids=short)
def test_a_secret_is_hidden_and_the_rest_is_kept(marked):
    expected = re.sub("«(.*?)»", lambda secret: fingerprint(secret[1]), marked, flags=re.DOTALL)
    assert scrubbed(sent(marked)) == expected
    assert scrubbed(expected) == expected


@pytest.mark.parametrize("text", INNOCENT, ids=short)
def test_a_name_or_a_message_stays_readable(text):
    assert scrubbed(text) == text


def test_sql_finds_every_text_with_a_secret_also_inside_json():
    texts = [form for marked in SECRETS for form in (sent(marked), as_json({"note": f"x\n{sent(marked)}"}))]
    query = "SELECT text FROM unnest(?) t(text) WHERE NOT regexp_matches(lower(text), ?)"
    assert duckdb.execute(query, [texts, CLUE]).fetchall() == []


def test_words_put_after_a_scrubbed_name_stay_readable():
    message = f"alex renamed {scrubbed('Lab pw: sunflower')} to Lab; PIN: 4711"
    assert hide_in_message(message, fingerprint) == message.replace("4711", fingerprint("4711"))


@pytest.mark.parametrize("padding", range(1960, 2001, 8))
def test_shortening_lets_no_part_of_a_secret_through(padding):
    for secret in ("password: sunflower", "sam:sunflower@nas.test", "https://chat.test/sunflower"):
        output = hide_in_output(f"{'.' * padding} {secret}\n{'.' * 100}", fingerprint)
        assert "sun" not in output
        assert output.count("hidden:") == len(FINGERPRINT.findall(output))
        assert len(output) < 2030


WORDS = ["password", "pw", "key", "PIN", "admin", "login", "for", "is", "reset", "none", "密码", "Sunflower42", "rose"]
SIGNS = [" ", " ", " ", "\n", ":", ": ", "=", "/", "@", '"', "'", ",", "(", ")", "**", "|", " - ", "."]
SHAPED_SECRETS = ["http://nas.test/?a", "sam:x@nas", f"ghp_{RANDOM}"]
pieces = st.sampled_from(WORDS + SIGNS + SHAPED_SECRETS)
texts = st.lists(pieces, min_size=1, max_size=14).map("".join)


@settings(max_examples=400)
@given(texts)
def test_scrubbing_is_idempotent_and_alters_no_fingerprint(text):
    once = scrubbed(text)
    assert scrubbed(once) == once
    assert fingerprint(once) == Fingerprinter(b"key")(text)


@pytest.mark.parametrize(
    "unit",
    ["password ", "password:\n", "pw", "key for ", "a:", "@a:", "://", "curl ", "admin/", " ", "\n", "eyJ-", "hook."],
)
def test_the_work_is_linear(unit):
    def seconds(length):
        text = "pin " + unit * (length // len(unit)) + "!"
        started = time.process_time()
        scrubbed(text)
        return time.process_time() - started

    assert seconds(32_000) < 24 * seconds(4_000) + 0.05


def stored_forms(text):
    """The ways in which a store can hold a text: as sent, from format 2, migrated, current, and hidden whole."""
    former = list(former_spellings(text, Fingerprinter(b"key")))
    return [text, *former, *map(scrubbed, former), scrubbed(text), fingerprint(text)]


def is_same_at_the_next_poll(stored, text, key=b"key"):
    restarted = Fingerprinter(key)
    return restarted.same(stored, hide_secrets(text, restarted))


@pytest.mark.parametrize("marked", SECRETS, ids=short)
def test_hiding_more_or_less_is_no_change_but_an_edit_is(marked):
    text = sent(marked)
    edits = [sent(marked.replace("»", "x»")), sent(marked.replace("«", "«x")), f"x {text}", f"{text}\n\nx"]
    for stored in stored_forms(text):
        assert is_same_at_the_next_poll(stored, text)
        assert Fingerprinter(b"key").same(stored, text)
        assert not any(is_same_at_the_next_poll(stored, edit) for edit in edits)


@settings(max_examples=300)
@given(texts, texts)
def test_texts_are_the_same_exactly_if_they_were_sent_the_same(old, new):
    for stored in stored_forms(old):
        assert is_same_at_the_next_poll(stored, old)
        assert is_same_at_the_next_poll(stored, new) == (old == new)


@pytest.mark.parametrize("marked", SECRETS, ids=short)
def test_a_lost_key_is_no_change_but_an_edit_of_the_visible_text_is(marked):
    text = f"Rack 4\n{sent(marked)}\n\nSpare"
    stored = scrubbed(text)
    assert is_same_at_the_next_poll(stored, text, b"new key")
    if stored.startswith("Rack"):
        assert not is_same_at_the_next_poll(stored, text.replace("Rack 4", "Rack 5"), b"new key")
        assert not is_same_at_the_next_poll(stored, text.replace("\n\nSpare", "\n\nOld\n\nSpare"), b"new key")


def test_sorted_texts_are_the_same_in_whatever_order_hiding_leaves_them():
    notes = [f"pw: {word}" for word in ("rose", "tulip", "daisy", "iris")]
    for key in (b"key", b"new key"):
        restarted = Fingerprinter(key)
        polled = sorted(hide_secrets(note, restarted) for note in notes)
        assert restarted.same_set(sorted(map(scrubbed, notes)), polled) == (key != b"key")
        assert restarted.same_set(sorted(notes), polled)
        assert not restarted.same_set(sorted([*notes[1:], "pw: lily"]), polled)
