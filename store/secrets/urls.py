"""Finds secrets in links: a login, a parameter, a webhook, or a path that works as a key."""

import re
from collections.abc import Iterator

from store.secrets.values import MASK

# A word with a slash or an at sign: "https://example.com/a", "sam:x@nas".
_WORD_WITH_LINK = re.compile(r"(?<!\S)(?=\S*(?:/|@))\S+")
# A part of a link that anyone can trigger who knows it: "hooks.slack.com/services/T", "/webhooks/1", "ntfy.sh/a".
_WEBHOOK = re.compile(
    r"hooks?[./]\S{0,200}?/[^\s/]|webhook\w{0,2}/\S|hc-ping\.com/\S|/(?:ping|push|trigger)/\S{8}|ntfy\.\w{2,9}/\S"
    r"|/with/key/|/bot\d{6}|plex\.tv/claim/\S",
    re.IGNORECASE,
)
# The links of notification services carry their tokens where others have a host and a path: "discord://1".
_NOTIFICATION_SCHEME = re.compile(
    r"\b(?:discord|slack|tgram|telegram|pover|pushover|pbul|gotifys?|ntfys?|msteams|teams|ifttt|barks?|hassios?)://\S"
)
# A sign of a login or a parameter, with what follows it: "@n" in "sam@nas", "?k" in "/a?key".
_LOGIN_OR_PARAMETER = re.compile(r"[?@].|=[^=]")
# A login that was cut short before its host, where a port would be all digits: "sam:hunter2".
_LOGIN_WITHOUT_HOST = re.compile(r"[\w.-]+:\d*+[A-Za-z][^/]*")

# A step of a path that is long enough to be a key: "Zq7Xw3Lm9Kd2Vb8N".
_LONG_STEP = re.compile("[^/#.]{16,}")
# A long hexadecimal number: "0123456789abcdef0123456789abcdef".
_LONG_HEX = re.compile("[0-9a-f]{32,}")
# A switch from lower case to a capital or a digit, or from a digit to a letter: "qX", "q7", "7X".
_SWITCH = re.compile("[a-z][A-Z0-9]|[0-9][A-Za-z]")
_COMMIT_HASH_LENGTH = 40

# The first character of a host's name or address: "n" in "nas", "[" in "[::1]".
_HOST_START = re.compile(r"[\w\[]")
# A time of day: "12:30" in "12:30@home".
_TIME = re.compile(r"\d\d?:\d\d")
# The three parts of "mailto:sam@example.com", which is an e-mail address and no login: "mailto", "sam", "example.c".
_NOT_A_USER = re.compile(r"(?i)(?:mailto|sips?|xmpp|e-?mail|mail|contact|owner|from|to|cc|user|login|smtp)$")
_MAILBOX = re.compile(r"[a-z._+-]+")
_DOMAIN = re.compile(r"[\w.-]+\.[a-z]")


def secrets_in_links(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each link that is a secret, and of the password in each "user:password@host"."""
    for word in _WORD_WITH_LINK.finditer(text):
        if is_secret_link(word[0]):
            yield word.span()
        elif span := _password_before_host(word[0]):
            start, end = span
            yield word.start() + start, word.start() + end


def is_secret_link(word: str) -> bool:
    """Return whether a word is a link with a login, a parameter or a path that works as a key."""
    _, scheme_sign, rest = word.partition("://")
    host, _, path = (rest or word).partition("/")
    # A webhook counts even without "https://", as in "hooks.slack.com/services/T". All the rest need a scheme.
    if ("." in host or scheme_sign) and _WEBHOOK.search(word):
        return True
    if not scheme_sign:
        return False
    if _LOGIN_OR_PARAMETER.search(rest) or _NOTIFICATION_SCHEME.search(word) or _LOGIN_WITHOUT_HOST.fullmatch(rest):
        return True
    return any(_is_random(step) for step in _LONG_STEP.findall(path))


def _is_random(step: str) -> bool:
    """Return whether a step of a link's path, the text between two slashes, looks drawn at random.

    A Git commit's hash does not count, because it is public.
    """
    if _LONG_HEX.fullmatch(step):
        return len(step) != _COMMIT_HASH_LENGTH
    if step in (step.lower(), step.upper()):
        return False
    # Random text often switches between lower case, capitals and digits, as in "qX", "q7" and "7X".
    return len(_SWITCH.findall(step)) >= len(step) / 5


def _password_before_host(word: str) -> tuple[int, int] | None:
    """Return where the password starts and ends in "user:password@host", or None if the word is no such login."""
    login, _, host = word.rpartition("@")
    user, _, password = login.partition(":")
    # MASK stands in for a secret that is hidden already.
    if not password or not _HOST_START.match(host) or MASK in user:
        return None
    is_image_with_digest = host.startswith("sha256:")
    if is_image_with_digest or _TIME.fullmatch(login):
        return None
    # An e-mail address after a label, such as "mailto:sam@example.com".
    if _NOT_A_USER.search(user[-10:]) and _MAILBOX.fullmatch(password) and _DOMAIN.match(host):
        return None
    return len(user) + 1, len(login)
