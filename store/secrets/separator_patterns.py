"""The patterns for what stands around a label, and between it and its value. separators.py applies them.

In the examples, square brackets mark the part that matches.
"""

# Other scripts' letters and punctuation are meant here.
# ruff: noqa: RUF001

import re

# The last word before a label: "[wrong ]password".
LAST_WORD = re.compile(r"([^\W_]+)[ _-]?$")
# A command that takes its value after a space: "[--db-]password x", "[-]pw x", "[snmp-server ]community x".
OPTION_BEFORE = re.compile(r"(?<!\S)--[\w-]*$|(?<!\S)-$|snmp-server $")
# The start of such a value, which is not another option: "--password[ x]yz".
OPTION_VALUE = re.compile(r" [^\s-]")
# A label after a verb of setting, so that "to" leads to the value: "[changed the password] to x".
SETTING = re.compile(r"\b(?:(?:re)?set|changed?) (?:\w+ ){0,2}\w+$", re.IGNORECASE)
# A label after an account, so that any word is the value: "[user sam password] sunshine".
ACCOUNT_BEFORE = re.compile(r"\b(?:login|user(?:name)?|benutzer|usuario|логин):? \S+ +\w+$", re.IGNORECASE)

# The rest of an identifier: "DB_PASSWORD[_PROD]", "password[2]".
TAIL = re.compile(r"(?:[_-]?[A-Za-z0-9]{1,30}+){0,5}+")
# The place between two words that are run together, as between "File" and "Path" in "passwordFilePath".
CAMEL_CASE_BREAK = re.compile("(?<=[a-z])(?=[A-Z])")
# One word of an identifier in lower case: "_[prod]_2".
LETTERS = re.compile("[a-z]+")

# One quote, bracket or piece of markup that closes after a label: "<b>Password[</b>]: x".
_CLOSING = r"""(?:[*_`~"'”’»」』】\]）)]|\\["']|\[\]|\.(?=:)|</\w{1,10}>|\[/\w{1,10}\]|&nbsp;)"""
# A sign that assigns, such as ":", "=", "=>", "->", an arrow or the emoji of a key.
_SIGN = r"(?::=|={1,3}>?|[:：﹕꞉＝]|-{1,2}>|[→⇒➜➡►»\U0001F511-\U0001F513\U0001F449]|>>)"
# Such a sign with its markup: "password[ =] x", "**Password[:**] x".
# Markup that closes after the sign is left visible only if a space follows, since a password may begin with a star.
ASSIGNMENT = re.compile(rf"(?:{_CLOSING}|[^\S\n]){{0,80}}+{_SIGN}(?:(?:[*_`]{{1,3}}|</\w{{1,10}}>)+(?=\s))?")
# What leads to a value in HTML or XML: "<password[>]x</password>", "<td>Password[</td><td>]x".
MARKUP = re.compile(
    r"""(?<!<key)>(?=[^<\n]{1,300}</)|["']\s{1,9}value=|</t[dh]>\s{0,9}<td>|</(?:dt|key)>""",
    re.IGNORECASE,
)
# A sign that only sometimes assigns: "password[ -] x", "password[...] x", or a tab.
LOOSE_SIGN = re.compile(
    rf"{_CLOSING}{{0,4}}+(?: {{0,80}}+(?:[\t—–>~]|\|(?= )|\.{{2,40}}|…)| {{1,80}}+-{{1,3}}"
    r"|-(?= )|(?<=\])(?= )|;(?= ?\S+$))"
)
# The space before a value in quotes, or in brackets at the end: "password[ ]'x'", "password[ ](x)".
OPENING_QUOTE = re.compile(r""" {0,3}(?=["“„«「『`]\S)| (?='\S)| ?(?=[(\[][^\s)\]]{1,80}[)\]]\s*$)""")
# "Is" or "changed to" in Japanese, Chinese, Korean or Thai: "密码[是]x".
EASTERN_VERB = re.compile(r" ?(?:[はが]|是|[为為]|改成|改[为為]|[은는] |คือ)")
# The start of a value right after a label in such a script: "密码[abcd]1234".
EASTERN_VALUE = re.compile(r"[「『]|[!-~]{4}")
# The start of a value after such a verb: "密码是[ a]bcd1234".
EASTERN_VALUE_AFTER_VERB = re.compile(r" ?[「『!-~]")

# One word, or one phrase in brackets, that says what a label is for: "password[ for] guests: x", "key[ (shed)]: x".
# The colons of times, MACs and links are no signs, so each of those is one word.
QUALIFIER = re.compile(
    rf"{_CLOSING}{{0,4}}+(?:,(?= (?:now|it|but|new)))?[^\S\n]{{0,9}}+(?P<word>[(（\[][^)）\]\n]{{0,60}}+[)）\]]"
    r"|\w{1,9}://[^\s:]{1,80}+(?::\d{1,5}\b[^\s:]{0,80}+)?|(?:[0-9a-fA-F]{0,4}:){2,7}[0-9a-fA-F]{1,4}\b|\d{1,2}:\d\d\b"
    r"|(?:[^\s:：=＝→.,;!?。，、]|[.,;!?](?=\w)){1,60}+)"
)
# The next word on the line, whatever it holds: "password[ hunter2]".
WORD = re.compile(rf"{_CLOSING}{{0,4}}+,?[^\S\n]{{1,80}}+(?P<word>\S{{1,80}})")
# A log's entry that names a key and does not give it: 'API key[ "backup" was created]'.
NAME_OF_A_KEY = re.compile(r' "[^"\n]{1,60}" (?:was |has been )?(?:created|deleted|revoked|expired)\b')

# A hint that names a lock: "[keypad]", "pad[lock]", but not "bitlocker".
LOCK = re.compile("(?i)keypad|lock(?!er)")
# The digits after such a hint: "keypad[ 5521#]".
PIN_AFTER_HINT = re.compile(r"(?: with| using| is)?[ :=]{1,3}(?P<value>[*#]?\d{4,10}[*#]?)(?![\w.:-]\w)")
# A long value with a digit after any other hint: "auth[ sha Xk29fjq0Lm]".
KEY_AFTER_HINT = re.compile(
    r"(?: recovery| (?i:sha|md5|aes|des)[-\d]{0,4})?[ :=]{1,3}"
    r"(?P<value>(?=\S{0,40}\d)[\w+/=!#$%&*-]{10,200}+)(?![.:]\w)"
)

# The end of a line, or the start of an aside: "wifi password sunshine[ (]guests)".
END_OF_CLAUSE = re.compile(r"[^\S\n]{0,9}(?:$|[(/|])", re.MULTILINE)
# The end of a label's line, with any closing markup: "**Password[**\n]".
END_OF_LINE = re.compile(rf"{_CLOSING}{{0,4}}+[^\S\n]{{0,80}}+\n")
# The rest of the head of a Markdown table: "| Password[ | Note |\n|---|---|\n]".
TABLE_HEAD = re.compile(r"[^\n]{0,200}+\n[ |:]{1,4}-{2,}[-| :]{0,300}+\r?\n")
# White space and what opens a block, such as a code fence, <br>, an underline or YAML's bar: "password:[ |\n  ]x".
BEFORE_VALUE = re.compile(r"(?:\s|<br ?/?>|&nbsp;|(?:```\w{0,12}|[|>][-+]?|[-=]{3,80}+|[\[{\\])(?=[^\S\n]{0,9}\n))*+")
