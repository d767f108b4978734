"""Finds secrets that are known by their shape: keys, links that log in, tokens and the arguments of commands."""

# Other scripts' letters and punctuation are meant here.
# ruff: noqa: RUF001

import re
from collections.abc import Iterator

from store.secrets import words
from store.secrets.urls import secrets_in_links
from store.secrets.values import end_of_line, looks_made_up
from store.secrets.words import any_of

# A mark of a private key's file: "PRIVATE KEY-----", or WireGuard's "PrivateKey =".
_KEY_FILE = re.compile(
    r"PRIVATE KEY(?: BLOCK)?-----|OpenVPN Static key|PuTTY-User-Key-File|(?:PrivateKey|PresharedKey)\s{0,9}="
)

# How the issuers of well-known tokens begin them. At least sixteen more characters follow.
_TOKEN_PREFIXES = (
    r"gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt|oas|sa|c)[-_]|xox[abeoprs][-.]|xapp-|sk-|[sr]k_(?:live|test|prod)_"
    r"|whsec_|A[KS]IA|AIza|GOCSPX-|ya29\.|SG\.|xkeysib-|hf_|npm_|pypi-|dckr_pat_|do[opr]_v1_|tskey-|hv[sb]\.|eyJ"
    r"|AGE-SECRET-KEY-|shp(?:at|ss|ca|pa)_|lin_api_|ntn_|PMAK-|dp\.(?:pt|st)\.|sntry[su]_|tk_|ptr_|nvapi-|gsk_"
)
_TOKENS = (
    # "ghp_" or another of those prefixes, and the rest of the token.
    rf"(?:{_TOKEN_PREFIXES})[A-Za-z0-9_.+/=-]{{16,}}",
    # A Telegram bot's token: "123456789:AA...".
    r"[0-9]{8,10}:AA[A-Za-z0-9_-]{30,}",
    # The hash of a password: "$6$salt$...".
    r"\$(?:[15689y]|2[aby]|apr1|argon2[a-z]*)\$[^ \t\r\n]{8,}",
)
# Any of those at the start of a word: "ghp_Zq7X..." in "use ghp_Zq7X...".
_TOKEN = re.compile(rf"(?<![A-Za-z0-9_.+/-])(?:{'|'.join(_TOKENS)})")
# Twelve letters and digits in a row, with a digit or a capital near: "Zq7Xw3Lm9Kd2".
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]{0,40}[0-9]|[a-z]{0,40}[A-Z])[A-Za-z0-9]{12}")

# What comes right before a secret in a command or a note. Each pattern ends where the secret starts.
_INTRODUCTIONS = (
    # curl -u sam:x
    r"\b(?:curl|wget)\b[^\n]{0,200}? (?:-u|--user)[ =]?[\"']?[^\s:]{1,60}:",
    # mysql -px
    r"\b(?:sshpass|mysql\w{0,5}|mariadb|docker login)\b[^\n]{0,200}?(?<= )-p ?",
    # ipmitool -P x
    r"\b(?:ipmitool|mosquitto_[ps]ub)\b[^\n]{0,200}? -P ?",
    # snmpwalk -c x
    r"\bsnmp(?:bulk)?(?:walk|get|set)\b[^\n]{0,200}? -[cAX] ?",
    # net use Z: \\nas\share /user:sam x
    r"\bnet use\b[^\n]{0,200}? /user:\S{1,60} (?!/)",
    # redis-cli -a x
    r"\bredis-cli\b[^\n]{0,200}? -a ",
    # Bearer Zq7Xw3Lm9Kd2
    r"\b(?:[Bb]earer|Basic) (?=[\w.+/=-]{12})(?=[a-z]{0,40}[0-9]|[\w.+/-]{1,40}[A-Z0-9=])",
    # WIFI:S:Guest;P:x, as in a QR code
    r"\bWIFI:(?:[^\n]{0,200}?;)?P:",
    # u: sam p: x
    r"(?i:\b(?:u|un|user|username|login) ?[:=] ?\S{1,60}[\s,;/|]{1,5}p ?[:=] ?)",
    # u/p: sam/x
    r"(?i:\bu/p ?[:=]? ?)",
    # password 7 0822455D0A16, since Cisco puts the number of an encoding first
    r"\b(?:password|secret|key|key-string) [0-9] (?=\S{6})",
)
# Any of those, if something follows: "mysql -p" in "mysql -px".
_INTRODUCTION = re.compile(rf"(?:{'|'.join(_INTRODUCTIONS)})(?=\S)")
# An account and what may be its password: "login: alex / hunter2", "admin/hunter2".
_ACCOUNT = re.compile(
    rf"(?<![\w/.-])(?:{any_of(words.ACCOUNTS)})(?:(?P<label> ?[:=：] ?| is | with | )[\w.@\\-]{{1,40}}+)?"
    r"(?P<sign> ?//? ?|:| \| )(?P<value>[^\s/]{1,80}+)(?!/)",
    re.IGNORECASE,
)
# A value that comes before its label: "hunter2 is the wifi password".
_VALUE_FIRST = re.compile(
    rf"(?<!\S)(?P<value>\S{{4,80}}+) (?:is|as|ist|als|est|es) (?:\w{{1,12}} ){{0,3}}"
    rf"(?:{any_of(words.PASSWORDS)}|pw|pin)\b",
    re.IGNORECASE,
)
# In "login: alex / password: ...", these are the next label and not the value.
_PASSWORD_LABELS = words.PASSWORDS | {"pw", "pass"}

# A text with a secret of any of these shapes has a match for this in its lower case, such as "://" or "curl", or else
# has one of the labels.
CLUE = "|".join(
    (
        r"://|@|hook|ping\.com/|ntfy\.|curl|wget|mysql|mariadb|ipmitool|mosquitto_|snmp|redis-cli|net use",
        r"bearer |basic |wifi:|[ ,;/|\nn]p ?[:=]|u/p",
        *(token.lower() for token in _TOKENS),
        any_of(words.ACCOUNTS),
    )
)


def shaped_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each secret that needs no label."""
    if _KEY_FILE.search(text):
        # Such a key runs over many lines, so the whole text goes.
        yield 0, len(text)
        return
    yield from _tokens(text)
    yield from secrets_in_links(text)
    yield from _introduced_values(text)
    yield from _passwords_after_accounts(text)
    yield from _values_before_labels(text)


def _tokens(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each well-known token, and of each password's hash."""
    for token in _TOKEN.finditer(text):
        is_hash = token[0].startswith("$")
        # Host names such as "sk-bratislava-core-switch" begin as tokens do, so a random-looking part is required.
        if is_hash or _RANDOM_RUN.search(token[0]):
            yield token.span()


def _introduced_values(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of the rest of each line after an introduction such as "mysql -p"."""
    position = 0
    while introduction := _INTRODUCTION.search(text, position):
        position = end_of_line(text, introduction.end())
        yield introduction.end(), position


def _passwords_after_accounts(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of the rest of each line after an account such as "login: alex /"."""
    position = 0
    while account := _ACCOUNT.search(text, position):
        if _is_user_and_password(account):
            position = end_of_line(text, account.end())
            yield account.start("value"), position
        else:
            position = account.start() + 1


def _values_before_labels(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each value in a sentence such as "hunter2 is the password"."""
    for sentence in _VALUE_FIRST.finditer(text):
        if looks_made_up(sentence["value"]):
            yield sentence.span("value")


def _is_user_and_password(account: re.Match[str]) -> bool:
    """Return whether this is "login: alex / ..." or "admin/..." with a password, and not a path or a sentence.

    In "login: alex / hunter2", the match's `label` is ": ", its `sign` is " / " and its `value` is "hunter2".
    "admin/hunter2" has no label.
    """
    value = account["value"]
    # "user:password@host" is left to the search for links.
    if "@" in value.rstrip("@") and account["sign"] == ":":
        return False
    # With a mere space, as in "login alex / x", it may be a sentence, so it takes a longer value.
    if account["label"] == " ":
        return looks_made_up(value, min_length=8)
    # After "login: alex /" any word is taken for the password, unless it is the next label, such as "password:".
    if account["label"] and "/" in account["sign"] and value.lower().rstrip(":") not in _PASSWORD_LABELS:
        return any(character.isalpha() for character in value) or looks_made_up(value)
    # Some makers print a password of capitals on the device's sticker.
    is_factory_password = account[0].startswith("ADMIN/") and len(value) >= 10 and value.isupper()
    return is_factory_password or looks_made_up(value, min_length=6)
