"""Finds values that a label marks as secret, as in "WiFi password for guests: ...".

Every pattern looks only a bounded way from its label, so the work is linear in the length of the text.
"""

# Other scripts' letters and punctuation are meant here.
# ruff: noqa: RUF001

import re
from collections.abc import Iterator

from store.secrets import words
from store.secrets.words import any_of

# Stands for each character of a fingerprint that is already in the text.
MASK = "\ue000"

_REACH = 120
_MAX_WORDS_BEFORE_VALUE = 12
_LABEL = re.compile(
    rf"(?:(?P<password>{any_of(words.PASSWORDS)})|(?P<short>{any_of(words.SHORT_PASSWORDS)})"
    rf"|(?P<hint>{any_of(words.HINTS)})\b|(?P<ambiguous>{any_of(words.AMBIGUOUS)}))(?:(?<=[a-z])s)?",
    re.IGNORECASE,
)
_LISTS = re.compile("(?i).*(s|daten|wörter|woorden|gegevens|ziali|пароли)|mots.*")

# The rest of an identifier, as in DB_PASSWORD_PROD or password2.
_TAIL = re.compile(r"(?:[_-]?[A-Za-z0-9]{1,30}+){0,5}+")
_CLOSING = r"""(?:[*_`~"'”’»」』】\]）)]|\\["']|\[\]|\.(?=:)|</\w{1,10}>|\[/\w{1,10}\]|&nbsp;)"""
_SIGN = r"(?::=|={1,3}>?|[:：﹕꞉＝]|-{1,2}>|[→⇒➜➡►»\U0001F511-\U0001F513\U0001F449]|>>)"
# Markup that closes after the sign is left visible only if a space follows, since a password may begin with a star.
_ASSIGNMENT = re.compile(rf"(?:{_CLOSING}|[^\S\n]){{0,80}}+{_SIGN}(?:(?:[*_`]{{1,3}}|</\w{{1,10}}>)+(?=\s))?")
_MARKUP = re.compile(
    r"""(?<!<key)>(?=[^<\n]{1,300}</)|["']\s{1,9}value=|</t[dh]>\s{0,9}<td>|</(?:dt|key)>""",
    re.IGNORECASE,
)
_LOOSE_SIGN = re.compile(
    rf"{_CLOSING}{{0,4}}+(?: {{0,80}}+(?:[\t—–>~]|\|(?= )|\.{{2,40}}|…)| {{1,80}}+-{{1,3}}"
    r"|-(?= )|(?<=\])(?= )|;(?= ?\S+$))"
)
_OPENING_QUOTE = re.compile(r""" {0,3}(?=["“„«「『`]\S)| (?='\S)| ?(?=[(\[][^\s)\]]{1,80}[)\]]\s*$)""")
_NAME_OF_A_KEY = re.compile(r' "[^"\n]{1,60}" (?:was |has been )?(?:created|deleted|revoked|expired)\b')
_EASTERN_VERB = re.compile(r" ?(?:[はが]|是|[为為]|改成|改[为為]|[은는] |คือ)")
# One word of a label's qualifier. The colons of times, MACs and links are no signs.
_QUALIFIER = re.compile(
    rf"{_CLOSING}{{0,4}}+(?:,(?= (?:now|it|but|new)))?[^\S\n]{{0,9}}+(?P<word>[(（\[][^)）\]\n]{{0,60}}+[)）\]]"
    r"|\w{1,9}://[^\s:]{1,80}+(?::\d{1,5}\b[^\s:]{0,80}+)?|(?:[0-9a-fA-F]{0,4}:){2,7}[0-9a-fA-F]{1,4}\b|\d{1,2}:\d\d\b"
    r"|(?:[^\s:：=＝→.,;!?。，、]|[.,;!?](?=\w)){1,60}+)"
)
_WORD = re.compile(rf"{_CLOSING}{{0,4}}+,?[^\S\n]{{1,80}}+(?P<word>\S{{1,80}})")
_PIN_AFTER_HINT = re.compile(r"(?: with| using| is)?[ :=]{1,3}(?P<value>[*#]?\d{4,10}[*#]?)(?![\w.:-]\w)")
_KEY_AFTER_HINT = re.compile(
    r"(?: recovery| (?i:sha|md5|aes|des)[-\d]{0,4})?[ :=]{1,3}"
    r"(?P<value>(?=\S{0,40}\d)[\w+/=!#$%&*-]{10,200}+)(?![.:]\w)"
)
_SETTING = re.compile(r"\b(?:(?:re)?set|changed?) (?:\w+ ){0,2}\w+$", re.IGNORECASE)
_LAST_WORD = re.compile(r"([^\W_]+)[ _-]?$")
# After "user sam" comes his password, whatever it looks like.
_ACCOUNT_BEFORE = re.compile(r"\b(?:login|user(?:name)?|benutzer|usuario|логин):? \S+ +\w+$", re.IGNORECASE)
_PATH_OR_LINK = re.compile(r"(?:://\S*|(?<!\S)/\S+/[^\s/]*)$")
_IMAGE = re.compile(
    r"[a-z0-9.:-]{1,80}(?:/[a-z0-9._-]{1,80}){1,4}:(?:v?\d{1,4}(?:\.\d+)+[\w.-]*|\d\d?|[a-z]{3,7}-\d\S*)"
)
_ONLY_A_STATE = re.compile(rf"(?:{any_of(words.STATES)})\.?[^\S\n]{{0,9}}$", re.IGNORECASE | re.MULTILINE)
_END_OF_CLAUSE = re.compile(r"[^\S\n]{0,9}(?:$|[(/|])", re.MULTILINE)
_END_OF_LINE = re.compile(rf"{_CLOSING}{{0,4}}+[^\S\n]{{0,80}}+\n")
# White space, and what opens a block: a code fence, YAML's bar, a line break in HTML, a heading's underline.
_BEFORE_VALUE = re.compile(r"(?:\s|<br ?/?>|&nbsp;|(?:```\w{0,12}|[|>][-+]?|[-=]{3,80}+|[\[{\\])(?=[^\S\n]{0,9}\n))*+")
_TABLE_HEAD = re.compile(r"[^\n]{0,200}+\n[ |:]{1,4}-{2,}[-| :]{0,300}+\r?\n")
_BULLET = re.compile(r"(?:[-*•]|\d\d?[.)]) ")
_BLANK_LINE = re.compile(r"\n[^\S\n]*+(?:\n|\Z)")

_EVERYDAY_WORD = re.compile(
    r"[\d.:/-]*[.:/-][\d.:/-]*|v\d[\d.]*|(?:19|20)\d\d|(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]+|\{\w+\}|\w+://.*"
    r"|(?:[\w.-]+@)?[\w-]+(?:\.[\w-]+)*\.[a-z]{2,8}|(?:wpa|vlan|ssh|ipv|ikev|base|sha|aes|eth|port|disk|802\.)[\w/.-]{1,6}"
    r"|\d+(?:st|nd|rd|th|[kmgt]i?b|[gm]hz|-?bit|-?days?|-?digits?)",
    re.IGNORECASE,
)


def labelled_values(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each labelled value. It runs to the end of its line."""
    if _IMAGE.fullmatch(text):
        return
    position = 0
    while label := _LABEL.search(text, position):
        position = label.end()
        if not _is_a_label(text, label):
            position = label.start() + 1
        elif (sign_end := _end_of_sign(text, label)) is not None:
            start = _skip(_BEFORE_VALUE, text, sign_end)
            if not _ONLY_A_STATE.match(text, start):
                is_on_a_later_line = text.find("\n", label.end(), start) >= 0
                is_list = _LISTS.fullmatch(label[0]) or _BULLET.match(text, start) or text.startswith("|", start)
                position = (
                    _end_of_paragraph(text, start) if is_on_a_later_line and is_list else end_of_line(text, start)
                )
                yield start, position


def end_of_line(text: str, position: int) -> int:
    """Return where the line at a position ends."""
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def looks_made_up(word: str, min_length: int = 4) -> bool:
    """Return whether a word looks like a password or a PIN, and not like language, an address or a date."""
    if word.startswith(MASK):
        return True
    word = word.strip("\"'`()[]<>.,;:?*")
    if len(word) < min_length or _EVERYDAY_WORD.fullmatch(word):
        return bool(re.fullmatch(r"\d{3,6}-\d{2,6}(?:-\d{3,6})+|\d{5}-\d{5}|\d\d?(?:-\d\d?){3,}", word))
    return bool(re.search(r"[0-9$%^&*#@+=]|!.|[a-z]{2}[A-Z][a-z]+[A-Z]", word))


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _end_of_paragraph(text: str, position: int) -> int:
    blank = _BLANK_LINE.search(text, position)
    return blank.start() if blank else len(text)


def _before(text: str, label: re.Match[str]) -> str:
    return text[max(label.start() - _REACH, 0) : label.start()]


def _has_case(character: str) -> bool:
    return character.islower() or character.isupper()


def _is_a_label(text: str, label: re.Match[str]) -> bool:
    """Return whether the match is a word of its own or a part of an identifier, unlike the end of "Bypass"."""
    previous = text[label.start() - 1 : label.start()]
    following = text[label.end() : label.end() + 1]
    first = label[0][0]
    last = label[0][-1]
    if label[0] == "code" and following == ">":
        return False
    if _has_case(last) and _has_case(following) and not (last.islower() and following.isupper()):
        return False
    starts_a_word = not (_has_case(previous) and _has_case(first)) or (previous.islower() and first.isupper())
    # These three end few words but compounds, such as "authtoken" and "wifipw".
    ends_a_compound = label["password"] or label[0].lower() in ("token", "secret", "pw", "pwd", "psk")
    if not (starts_a_word or ends_a_compound):
        return False
    # A host or a folder may be called anything, as in "/appdata/secrets:/config".
    return following == "=" or not _PATH_OR_LINK.search(_before(text, label))


def _end_of_sign(text: str, label: re.Match[str]) -> int | None:
    """Return where the label and whatever ties it to its value end, or None if no value follows."""
    before = _before(text, label)
    previous = _LAST_WORD.search(before[-20:])
    has_other_sense = bool(previous and previous[1].lower() in words.OTHER_SENSES)
    # Unraid's reports of an array's health end in "[PASS]".
    if (label["ambiguous"] and has_other_sense) or (label[0] == "PASS" and before.endswith("[")):
        return None
    if label["hint"]:
        return _end_after_hint(text, label)
    end = _skip(_TAIL, text, label.end()) if label[0].isascii() else label.end()
    tail = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text[label.end() : end]).lower())
    is_subject = not words.SUBJECTS.isdisjoint(tail[-1:])
    if sign := _ASSIGNMENT.match(text, end) or _MARKUP.match(text, end):
        is_doubtful = is_subject or (has_other_sense and "=" not in sign[0])
        return sign.end() if not is_doubtful or _is_made_up_at(text, sign.end(), 6) else None
    if tail:
        is_qualified = not label["ambiguous"] and not is_subject
        return _end_of_qualifier(text, end, is_sure=False) if is_qualified else None
    if re.search(r"(?<!\S)--[\w-]*$|(?<!\S)-$|snmp-server $", before) and re.match(r" [^\s-]", text[end : end + 2]):
        return end
    if label["ambiguous"]:
        return _end_after_ambiguous_label(text, label, end)
    return _end_after_password_label(text, end, is_sure=not has_other_sense)


def _end_after_hint(text: str, label: re.Match[str]) -> int | None:
    """Return where a PIN or a key begins, if one comes within two words."""
    is_a_lock = re.search("(?i)keypad|lock(?!er)", label[0])
    found = (_PIN_AFTER_HINT if is_a_lock else _KEY_AFTER_HINT).match(text, label.end())
    return found.start("value") if found and looks_made_up(found["value"]) else None


def _end_after_ambiguous_label(text: str, label: re.Match[str], end: int) -> int | None:
    """Without a sign right after it, such a label needs a preposition or a value that looks made up."""
    min_length = 4 if label[0].lower() in ("pin", "puk", "пин", "code", "combo", "combination") else 6
    following = _QUALIFIER.match(text, end)
    word = following["word"].lower() if following else ""
    if word in words.SUBJECTS:
        min_length = 8
    is_sure = word in words.PREPOSITIONS or word.startswith(("(", "（", "["))
    if (found := _end_of_qualifier(text, end, is_sure=is_sure, min_length=min_length, is_ambiguous=True)) is not None:
        return found
    sign = _LOOSE_SIGN.match(text, end) or _EASTERN_VERB.match(text, end)
    start = sign.end() if sign else end
    return start if (sign or _WORD.match(text, end)) and _is_made_up_at(text, start, min_length) else None


def _end_after_password_label(text: str, end: int, *, is_sure: bool) -> int | None:
    if _NAME_OF_A_KEY.match(text, end):
        return None
    if _TABLE_HEAD.match(text, end):
        return _skip(_TABLE_HEAD, text, end) - 1
    if _END_OF_LINE.match(text, end):
        start = _skip(_BEFORE_VALUE, text, _skip(_END_OF_LINE, text, end))
        is_heading = len(text[max(end - _REACH, 0) : end].rpartition("\n")[2].strip("#*_ ").split()) <= 2
        next_line = text[start : start + _REACH].partition("\n")[0].split()
        is_value = (is_sure and (len(next_line) == 1 or is_heading)) or any(map(looks_made_up, next_line))
        return start if is_value else None
    if (found := _end_of_qualifier(text, end, is_sure=is_sure)) is not None:
        return found
    if sign := _LOOSE_SIGN.match(text, end) or _OPENING_QUOTE.match(text, end):
        return sign.end() if _is_value_at(text, sign.end(), is_sure=is_sure) else None
    # Chinese and Japanese put no space before a value, and their own script after a label is the rest of a sentence.
    if not text[end - 1].isascii():
        start = _skip(_EASTERN_VERB, text, end)
        if re.match(r"[「『]|[!-~]{4}" if start == end else r" ?[「『!-~]", text[start : start + 4]):
            return start
    if not (following := _WORD.match(text, end)):
        return None
    word = following["word"]
    is_last = word.endswith((",", ";")) or _END_OF_CLAUSE.match(text, following.end())
    if looks_made_up(word) or _ACCOUNT_BEFORE.search(text, max(end - _REACH, 0), end):
        return following.start("word") if _is_value_at(text, following.start("word"), is_sure=True) else None
    # "wifi password sunshine" ends in a value, and "Password Depot" in a name.
    if is_last and word.islower() and _is_value_at(text, end, is_sure=is_sure):
        return following.start("word")
    return None


def _end_of_qualifier(
    text: str, position: int, *, is_sure: bool, min_length: int = 6, is_ambiguous: bool = False
) -> int | None:
    """Return the end of the sign or verb after words such as "for the guests" or "(admin)", if a value follows."""
    is_setting = bool(_SETTING.search(text, max(position - 40, 0), position))
    previous = ""
    for _ in range(_MAX_WORDS_BEFORE_VALUE):
        if not (found := _QUALIFIER.match(text, position)):
            return None
        word = found["word"].lower()
        start, position = found.span("word")
        if not previous and _may_be_the_value(text, found):
            return None
        if not previous and word in words.SUBJECTS - {"wifi", "wlan", "server", "db", "database", "backup", "gateway"}:
            is_sure = False
        if sign := _ASSIGNMENT.match(text, position):
            is_value = is_sure or word in words.VERBS or _is_made_up_at(text, sign.end(), min_length)
            return sign.end() if is_value else None
        if word in words.VERBS or word in ("-", "--", "–", "—"):
            is_statement = is_sure and not is_ambiguous and (word not in ("to", "auf", "now") or is_setting)
            if _is_made_up_at(text, position, min(min_length, 6)) or _is_value_at(text, position, is_sure=is_statement):
                return position
        elif is_sure and previous and previous not in words.BEFORE_A_NAME and _stands_out(_word_at(text, start)):
            return start
        previous = word
    return None


def _may_be_the_value(text: str, qualifier: re.Match[str]) -> bool:
    """Return whether the word after a label is no qualifier, but a value that may itself hold a colon."""
    word = qualifier["word"]
    if word.startswith(("(", "（", "[", "#")):
        return False
    return word[0] in '"“„«「『`|—–-' or looks_made_up(_word_at(text, qualifier.start("word")))


def _word_at(text: str, position: int) -> str:
    following = text[position : position + _REACH].partition("\n")[0].split(maxsplit=1)
    return following[0] if following else ""


def _is_made_up_at(text: str, position: int, min_length: int) -> bool:
    return looks_made_up(_word_at(text, position), min_length)


def _is_value_at(text: str, position: int, *, is_sure: bool) -> bool:
    """Return whether the next word is a value. After a sure label, any word is that does not carry on the sentence."""
    word = _word_at(text, position)
    plain = word.lower().strip(".,;!()[]")
    is_language = plain in words.STATES or plain in words.SUBJECTS or plain in words.VERBS
    return looks_made_up(word) or (is_sure and any(map(str.isalnum, plain)) and not is_language)


def _stands_out(word: str) -> bool:
    """Return whether a word further on in a sentence is quoted, or too odd to be the name of a host or a user."""
    return word.startswith(tuple("\"'“„«`")) or (looks_made_up(word, 7) and not re.search("[-_(:]", word))
