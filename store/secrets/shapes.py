"""Finds secrets that are known by their shape: keys, links that log in, tokens and the arguments of commands."""

# Other scripts' letters and punctuation are meant here.
# ruff: noqa: RUF001

import re
from collections.abc import Iterator

from store.secrets import words
from store.secrets.labels import MASK, end_of_line, looks_made_up
from store.secrets.words import any_of

# Such a key runs over many lines, so the whole text goes.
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
    rf"(?:{_TOKEN_PREFIXES})[A-Za-z0-9_.+/=-]{{16,}}",
    # A Telegram bot's token, and the hash of a password.
    r"[0-9]{8,10}:AA[A-Za-z0-9_-]{30,}",
    r"\$(?:[15689y]|2[aby]|apr1|argon2[a-z]*)\$[^ \t\r\n]{8,}",
)
_TOKEN = re.compile(rf"(?<![A-Za-z0-9_.+/-])(?:{'|'.join(_TOKENS)})")
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]{0,40}[0-9]|[a-z]{0,40}[A-Z])[A-Za-z0-9]{12}")

_WORD_WITH_LINK = re.compile(r"(?<!\S)(?=\S*(?:/|@))\S+")
_WEBHOOK = re.compile(
    r"hooks?[./]\S{0,200}?/[^\s/]|webhook\w{0,2}/\S|hc-ping\.com/\S|/(?:ping|push|trigger)/\S{8}|ntfy\.\w{2,9}/\S"
    r"|/with/key/|/bot\d{6}|plex\.tv/claim/\S",
    re.IGNORECASE,
)
# The links of notification services carry their tokens where others have a host and a path.
_NOTIFICATION_SCHEME = re.compile(
    r"\b(?:discord|slack|tgram|telegram|pover|pushover|pbul|gotifys?|ntfys?|msteams|teams|ifttt|barks?|hassios?)://\S"
)
_LONG_STEP = re.compile("[^/#.]{16,}")
_NOT_A_USER = re.compile(r"(?i)(?:mailto|sips?|xmpp|e-?mail|mail|contact|owner|from|to|cc|user|login|smtp)$")

# In each, the group `secret` is where the value starts.
_INTRODUCTIONS = (
    r"\b(?:curl|wget)\b[^\n]{0,200}? (?:-u|--user)[ =]?[\"']?[^\s:]{1,60}:",
    r"\b(?:sshpass|mysql\w{0,5}|mariadb|docker login)\b[^\n]{0,200}?(?<= )-p ?",
    r"\b(?:ipmitool|mosquitto_[ps]ub)\b[^\n]{0,200}? -P ?",
    r"\bsnmp(?:bulk)?(?:walk|get|set)\b[^\n]{0,200}? -[cAX] ?",
    r"\bnet use\b[^\n]{0,200}? /user:\S{1,60} (?!/)",
    r"\bredis-cli\b[^\n]{0,200}? -a ",
    r"\b(?:[Bb]earer|Basic) (?=[\w.+/=-]{12})(?=[a-z]{0,40}[0-9]|[\w.+/-]{1,40}[A-Z0-9=])",
    r"\bWIFI:(?:[^\n]{0,200}?;)?P:",
    r"(?i:\b(?:u|un|user|username|login) ?[:=] ?\S{1,60}[\s,;/|]{1,5}p ?[:=] ?)",
    r"(?i:\bu/p ?[:=]? ?)",
    # Cisco puts the number of an encoding first.
    r"\b(?:password|secret|key|key-string) [0-9] (?=\S{6})",
)
_INTRODUCTION = re.compile(rf"(?:{'|'.join(_INTRODUCTIONS)})(?=\S)")
_ACCOUNT = re.compile(
    rf"(?<![\w/.-])(?:{any_of(words.ACCOUNTS)})(?:(?P<label> ?[:=：] ?| is | with | )[\w.@\\-]{{1,40}}+)?"
    r"(?P<sign> ?//? ?|:| \| )(?P<value>[^\s/]{1,80}+)(?!/)",
    re.IGNORECASE,
)
_VALUE_FIRST = re.compile(
    rf"(?<!\S)(?P<value>\S{{4,80}}+) (?:is|as|ist|als|est|es) (?:\w{{1,12}} ){{0,3}}"
    rf"(?:{any_of(words.PASSWORDS)}|pw|pin)\b",
    re.IGNORECASE,
)

# A text with a secret of any of these shapes has a match for this in its lower case, or one of the labels.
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
        yield 0, len(text)
        return
    for token in _TOKEN.finditer(text):
        # Host names such as "sk-bratislava-core-switch" begin as tokens do.
        if token[0].startswith("$") or _RANDOM_RUN.search(token[0]):
            yield token.span()
    for word in _WORD_WITH_LINK.finditer(text):
        if is_secret_link(word[0]):
            yield word.span()
        elif span := _password_before_host(word[0]):
            yield word.start() + span[0], word.start() + span[1]
    position = 0
    while found := _INTRODUCTION.search(text, position):
        position = end_of_line(text, found.end())
        yield found.end(), position
    position = 0
    while found := _ACCOUNT.search(text, position):
        position = found.start() + 1
        if _is_user_and_password(found):
            position = end_of_line(text, found.end())
            yield found.start("value"), position
    for found in _VALUE_FIRST.finditer(text):
        if looks_made_up(found["value"]):
            yield found.span("value")


def is_secret_link(word: str) -> bool:
    """Return whether a word is a link with a login, a parameter or a path that works as a key."""
    _, scheme_sign, rest = word.partition("://")
    host, _, path = (rest or word).partition("/")
    if ("." in host or scheme_sign) and _WEBHOOK.search(word):
        return True
    if not scheme_sign:
        return False
    if re.search(r"[?@].|=[^=]", rest) or _NOTIFICATION_SCHEME.search(word):
        return True
    # A login that was cut short before its host.
    if re.fullmatch(r"[\w.-]+:\d*+[A-Za-z][^/]*", rest):
        return True
    return any(map(_is_random, _LONG_STEP.findall(path)))


def _is_random(step: str) -> bool:
    """Return whether a step of a path looks drawn at random. A commit's hash of forty digits is public."""
    if re.fullmatch("[0-9a-f]{32,}", step):
        return len(step) != 40
    if step in (step.lower(), step.upper()):
        return False
    switches = re.findall("[a-z][A-Z0-9]|[0-9][A-Za-z]", step)
    return len(switches) >= len(step) / 5


def _password_before_host(word: str) -> tuple[int, int] | None:
    """Return where the password is in "user:password@host"."""
    login, _, host = word.rpartition("@")
    user, _, password = login.partition(":")
    if not password or not re.match(r"[\w\[]", host) or host.startswith("sha256:") or MASK in user:
        return None
    if re.fullmatch(r"\d\d?:\d\d", login):
        return None
    if _NOT_A_USER.search(user[-10:]) and re.fullmatch(r"[a-z._+-]+", password) and re.match(r"[\w.-]+\.[a-z]", host):
        return None
    return len(user) + 1, len(login)


def _is_user_and_password(found: re.Match[str]) -> bool:
    """Return whether this is "login: alex / ..." or "admin/..." with a password, and not a path or a sentence."""
    value = found["value"]
    if "@" in value.rstrip("@") and found["sign"] == ":":
        return False
    if found["label"] == " ":
        return looks_made_up(value, 8)
    if found["label"] and "/" in found["sign"] and value.lower().rstrip(":") not in words.PASSWORDS | {"pw", "pass"}:
        return any(map(str.isalpha, value)) or looks_made_up(value)
    # Some makers print a password of capitals on the label.
    return looks_made_up(value, 6) or (found[0].startswith("ADMIN/") and len(value) >= 10 and value.isupper())
