"""Mask secrets that have no format of their own, and are known by the name and separator before them.

The more plainly the name and the separator announce a secret, the less the value has to look like one.
"""

import re
from collections.abc import Iterator
from functools import cache

from helpkin.core.text.lexicon import JAPANESE, in_any_language, plain

_LONGEST_ORDINARY = 200
"""A longer value is a secret whatever it holds. This keeps the search linear: only short values are read twice."""
_WINDOW = 100_000
_LONGEST_LEAD = 1_000
"""No name with its separator is longer."""

_VAGUE_NAME = r"(?:(?<![a-z])|(?-i:(?=[KPA][a-z])))(?:key|pass|auth)"
_CLOSING_MARKS = r"""[\\"'`*_\]]{0,4}"""
_SPACE = r"[^\S\r\n]{0,40}"
_BEFORE_VALUE = r"""(?:[*_]{1,3}(?=\s))?\s{0,40}(?:>\ )?(?:```(?:[a-z]{0,10}\r?\n)?\s{0,40}|\[(?=["']))?"""
_NEXT_FIELD = r"""[&;,]\\?["']?[\w.-]{1,40}\\?["']?[=:]"""
_VALUE = re.compile(
    rf"""(?x)
    "(?!\s)((?:\\.|[^"\\\n]){{0,{_LONGEST_ORDINARY}}})"
  | (?P<quote>\\"|'|`|\|\|) (?![\s`]) (.{{0,{_LONGEST_ORDINARY}}}?) (?P=quote) (?!\w)
  | [“‘「] ([^”’」\n]{{1,{_LONGEST_ORDINARY}}}) [”’」]
  | (?P<bare>[^\s{JAPANESE}。、]+?) (?=[\s{JAPANESE}。、]|$|```|</|{_NEXT_FIELD})"""
)
_MASKED_OR_LINK = re.compile(r"""[\\"'`*_<]{0,3}(?:\[(?:secret|email|phone|name|id)\]|\[card ending|https?://)""")
_NOT_A_VALUE = re.compile(
    r"""(?x)
    [\W_]* | (?i:null|nil|none|undefined|true|false|x+|\[?(?:redacted|filtered|hidden)\]?)
  | \$\{\w+\} | \$[A-Z_]+ | <[A-Za-z_-]+> | \{\{?\w+\}\}?  # A placeholder.
  | (?:ORD|INV|CUS|ERR)[-_][\w-]+ | \d{4}-\d\d-\d\dT[\d:.+Z-]+
  | (?:~|\.{0,2})(?:/(?:[a-z]+|Users))(?:/[\w.-]+)+  # A path.
  | [a-z]+[._][a-z._]+[(\[].* | [{\[]+["'].*  # Code, or nested JSON.
"""
)
_LABEL_OR_EMAIL = re.compile(r"[*_]*[^\W\d]+[*_]*:[*_]*|[\w.+-]+@[a-z-]+(?:\.[a-z]{2,})+")
_WORD = re.compile(r"""[^\s"'`.,;()](?:[^\s"'`]*[^\s"'`.,;()])?""")
_SYMBOL = re.compile(r"[$@#%^&+=]|[!*?]\w")


def hide_named_secrets(text: str, replacement: str) -> str:
    """Replace each named secret, and any repeat of it without its name, as after "Confirm:"."""
    kept, position, secrets = [], 0, set()
    for start, end in _spans(text):
        kept.append(text[position:start])
        secrets.add(text[start:end])
        position = end
    text = replacement.join([*kept, text[position:]])
    if distinctive := set(filter(_looks_random, secrets)):
        return _WORD.sub(lambda word: replacement if word[0] in distinctive else word[0], text)
    return text


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each secret, in order."""
    end = 0
    for name in _names_in(text):
        start = name.end("separator")
        if name.start() < end or _MASKED_OR_LINK.match(text, start) or not (found := _VALUE.match(text, start)):
            continue
        group = found.lastindex or 0
        value = found[group]
        if found["bare"]:
            value = value.rstrip(".,;?)}]\"'" if value[0].isalnum() else ".,;")
        start = found.start(group)
        if not _MASKED_OR_LINK.match(value) and _is_secret(name, value, start + len(value)):
            end = start + len(value)
            yield start, end


def _names_in(text: str) -> Iterator[re.Match[str]]:
    """Find the names a window at a time, since one search of a large log would block other threads for seconds."""
    for start in range(0, len(text), _WINDOW):
        found = _names().finditer(text, start, start + _WINDOW + _LONGEST_LEAD)
        yield from (name for name in found if name.start() < start + _WINDOW)


@cache
def _names() -> re.Pattern[str]:
    """Compile the pattern of names. The separator is a lookahead, so that a name inside it is found too."""
    password, key, verb = map(in_any_language, ("password.names", "password.keys", "password.is"))
    name = rf"(?:(?P<password>{password})|(?P<key>{key})|{_VAGUE_NAME})(?:[_-]?confirm(?:ation)?|\d)?"
    suffix = r"(?P<suffix>s|[_-]\w{1,30}|(?-i:[A-Z][a-z]\w{0,30}))??"
    assigned = rf"""(?x:(?P<assigned>
        (?:\\?["']\]?)? {_SPACE} (?:=>|:=|=) {_SPACE} | \\?["'] {_SPACE} : {_SPACE}
      | >(?=[^<]{{1,200}}</) | \s{{1,40}}value:\ ))"""
    stated = rf"(?P<stated>{_SPACE}(?:[:：=]|->)|\ ?{verb}(?:\ ?[:=]|(?=[*_]{{0,3}}\s)|(?<=は)))"
    # A few words may come between, as in "the token that I copied is", if the value has a symbol or is long.
    later = rf"(?:\ [^\W\d]{{1,15}}){{1,4}}\ {verb}(?=\ (?:\S{{1,30}}[!$#%^&*]|[A-Za-z0-9]{{20}}))"
    beside = rf"(?:{later}|\ [-–—→|]|['’]s)?(?=\s)"
    aside = rf"{_CLOSING_MARKS}(?:\ ?\([^()\n]{{1,30}}\){_CLOSING_MARKS})?"
    separator = rf"""{assigned}(?:\[(?=["']))?|{aside}(?:{stated}|{beside}){_BEFORE_VALUE}"""
    return re.compile(rf"(?i){name}(?={suffix}(?P<separator>{separator}))")


def _is_secret(name: re.Match[str], value: str, end: int) -> bool:
    """Return whether the value after this name is a secret. `end` is where the value ends in the text."""
    if len(value) > _LONGEST_ORDINARY:
        return True
    text = name.string
    is_option = re.search(r"(?<!\S)--[a-z-]*$", text[max(0, name.start() - 20) : name.start()]) is not None
    assigned = bool(name["assigned"]) or (is_option and not value.startswith("-"))
    if len(value) < 4 or _NOT_A_VALUE.fullmatch(value) or (not assigned and _LABEL_OR_EMAIL.fullmatch(value)):
        return False
    if name["suffix"] or not (name["password"] or name["key"]):
        is_announced = assigned or bool(name["stated"]) or (len(value) >= 20 and value.isalnum())
        return is_announced and _looks_random(value)
    if assigned:
        return bool(name["password"]) or len(value) >= 6
    if not name["stated"]:
        return _looks_random(value) or bool(name["password"] and re.fullmatch(r"[^\W\d_]{4,}\d+\W?", value))
    if name["password"]:
        return not _reads_as_prose(value, text, end)
    return _looks_random(value) or (len(value) >= 10 and bool(re.search(r"\d", value) or _SYMBOL.search(value)))


def _looks_random(value: str) -> bool:
    """Return whether the value is unlike a word, a date, a UUID or an order's id."""
    mixed_case = value not in (value.lower(), value.upper())
    if not re.search(r"\d", value):
        return len(re.findall("[a-z][A-Z]", value)) >= 6
    varied = mixed_case or bool(_SYMBOL.search(value)) or (len(value) >= 32 and value.isalnum())
    return len(value) >= 8 and varied and any(map(str.isalpha, value))


def _reads_as_prose(value: str, text: str, end: int) -> bool:
    """Return whether it is prose, as in "my password is wrong", and not a value, as in "my password is sunshine"."""
    word = re.sub(r"['’*_!-]", "", value)
    is_word = word.isalpha() and (word[1:].islower() or word.isupper()) and value[0].isalpha()
    clause_end = re.compile(rf"[^\s{JAPANESE}]| *(?:$|[\r\n]|です|{in_any_language('password.then')} )")
    is_state = re.fullmatch(in_any_language("password.states"), plain(value))
    return bool(is_state) or (is_word and not clause_end.match(text, end))
