"""Hiding what must not be stored, or shown to a model."""

import re
import unicodedata
from collections.abc import Iterable

from helpkin.core.text.lexicon import JAPANESE
from helpkin.core.text.named_secrets import hide_named_secrets

SECRET = "[secret]"

# By issuer and length, so that a Discord id or a parcel number that passes the Luhn check is left alone.
_CARD = r"(?:4\d|5\d|2[2-7]|6\d|35)\d{14}|(?:4\d|6\d|35)\d{17}|3[47]\d{13}|3[0689]\d{12}"
_DIGIT_GROUPS = r"(?<![\d+])(?<!ORD-|INV-)\d{3,}(?:[ \t\u00a0\u202f\u3000./\\_·／－\u2010-\u2013-]{1,3}\d{3,})*"
_POSTAL_TRACKING = r"9[1-5]\d\d(?:\D\d{4}){4}"
_PRIVATE_KEY = (
    r"(?s)-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:[^-]*(?:-(?!----)[^-]*)*-----END [A-Z ]{0,40}-----|(?:(?:\s|\\n)*[\w+/=:,-]{16,})*)"
)
_TOKEN = r"""(?ax) (?: (?<![A-Za-z]) | (?<=\\[nrt]) | (?<=%[0-9A-F]{2}) ) (?:
    sk-(?=[a-z_-]{0,40}[A-Z0-9])[\w-]{20,} | [sr]k_(?:live|test)_\w{8,} | whsec_[\w+/=]{16,}
  | xox[a-z][-.][\w.-]{9,}\w | xapp-\d-[\w-]{10,}
  | gh[pousr]_\w{30,} | github_pat_\w{30,} | glpat-[\w-]{20,} | npm_\w{36} | pypi-[\w-]{50,} | hf_[A-Za-z0-9]{30,}
  | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{35} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{20,}
  | SG\.[\w-]{16,}\.[\w-]{16,} | shp(?:at|ca|pa|ss)_\w{32}
  | eyJ(?:(?![\d_-]eyJ)[\w-]){8,}\.eyJ[\w-]{8,}\.[\w-]*  # A JSON web token.
  | [MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}  # A Discord bot's.
)"""
# Each keeps its first group, and hides the rest.
_INTRODUCED = (
    r"(://[^\s:/@]{0,100}:)[^\s/]{1,200}(?=@[\w\[])",
    r"(hooks\.slack\.com/(?:services|workflows|triggers)/|discord(?:app)?\.com/api/webhooks/\d+/)[\w/-]{16,}",
    r"(?ai)((?<![a-z])Bearer +|Authorization: *(?:Basic|Bot|Token) +)(?=[a-z]{0,40}[\d=]|[a-z]{20})[\w.~+/-]{12,}=*",
    r"(?ai)(Cookie: *)[\w.-]{1,100}=[^\r\n'\"]+",
    r"(\bcurl .{0,200}?(?<= )(?:-u|--user) ['\"]?[^\s:]{1,100}:|\bmysql(?:dump)? .{0,200}?(?<= )-p)[^\s'\"]+",
    r"(?ai)([?&;](?:password|passwd|pwd|pass|sig|signature|key)=)(?!\[secret])[^\s&;#>)]+",
    # Not six digits, which may be the code that the desk sent.
    r"(?ai)((?<![a-z])(?:cvv2?|cvc2?|pin|security (?:code|number)|digits on the back)(?: is| are)?[ :=*_\"']{0,6})"
    r"\d{3,4}\b",
    r"(?ai)((?:backup|recovery) codes?(?: is| are)?[\s:=*_]{1,6})"
    r"(?:(?=[a-z-]{0,5}\d)[a-z\d-]{4,24}\b[\s,]{0,4}){1,20}(?<![\s,])",
    # A link that signs someone in or resets their password.
    r"(?ai)(/(?:[a-z_-]{0,20}reset[a-z_-]{0,20}|verify|confirm|magic(?:-link)?|activate|token)/)"
    r"(?=[\w-]{0,40}?(?=[a-z]{0,11}\d)[a-z\d]{12})[\w-]{16,}",
)
_AFTER_AWS_ID = r"((?:AKIA|ASIA)[A-Z0-9]{16}\W{1,8}?)[A-Za-z0-9][A-Za-z0-9/+]{39}"
# Its expiry, and the security code after that.
_AFTER_CARD = r"(?i)(\[card ending \d{4}\][\s,|]{1,4}(?:exp[a-z]{0,5}[ :.]{1,3})?)\d\d ?/ ?\d{2,4}[\s,|]{1,4}\d{3,4}\b"
# A terminal's colours, cursor movements and titles, and any other control character but white space.
_CONTROLS = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*|\([A-Z0-9])|[\x00-\x08\x0e-\x1f\x7f]"
EMAIL = (
    r"(?<![A-Za-z0-9_.+%-])[A-Za-z0-9_\xc0-\u024f][A-Za-z0-9_.+%'\xc0-\u024f-]{0,63}"
    r"@[A-Za-z0-9\xc0-\u024f-]+(?:\.[A-Za-z0-9-]+)+"
)
_PHONE = r"""(?ax) (?<![\w#$.-]) (?:
    \+\d{1,3} (?:[ .()-]{0,2}\d){6,13}
  | (?:1[ .-])? (?:\(\d{3}\)\ ?|\d{3}[ .-]?) \d{3}[ .-]?\d{4}
  | \(\d{2}\)\ ?\d{4,5}[ -]?\d{4} | [6-9]\d\d\ \d{3}\ \d{3}
  | (?!\d\d[./-]\d\d[./-]\d{4}) \(?0\d (?:[ .)/-]{0,2}\d){7,10}
) (?![\w-]|[ .]\d{3})"""


def mask(text: str) -> str:
    """Hide card numbers, but for their last four digits, and whatever is recognisably a secret."""
    text = re.sub(_AFTER_AWS_ID, rf"\1{SECRET}", re.sub(_PRIVATE_KEY, SECRET, without_controls(text)))
    text = re.sub(_TOKEN, SECRET, text)
    for introduced in _INTRODUCED:
        text = re.sub(introduced, rf"\1{SECRET}", text)
    text = re.sub(_AFTER_CARD, rf"\1{SECRET}", re.sub(_DIGIT_GROUPS, _hide_cards, text))
    return hide_named_secrets(text, SECRET)


def without_controls(text: str) -> str:
    """Strip terminal escapes and controls. A colour code between a name and its secret would prevent masking."""
    return re.sub(_CONTROLS, "", re.sub("\0+", "\n", text))


def scrub(text: str, names: Iterable[str] = ()) -> str:
    """Mask, and also replace email addresses, phone numbers and these names, whole or in part."""
    text = re.sub(_PHONE, "[phone]", re.sub(EMAIL, "[email]", mask(text)))
    whole = {name.strip() for name in names if name.strip()}
    # A part counts only as it is written in the name, so that Will Page leaves "will" and "page" alone.
    parts = {part for name in whole for part in name.split() if len(part) > 1 or not part.isascii()}
    spellings = [f"(?i:{re.escape(name)})" for name in sorted(whole, key=len, reverse=True)]
    spellings += [re.escape(part) for part in sorted(parts, key=len, reverse=True)]
    if not spellings:
        return text
    letter = rf"[^\W_{JAPANESE}]"
    return re.sub(rf"(?<!{letter})(?:{'|'.join(spellings)})(?!{letter})", "[name]", text)


def _passes_luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(value // 10 + value % 10 for value in doubled) % 10 == 0


def _hide_cards(run: re.Match[str]) -> str:
    """Mask the card numbers in a run of digits. One may stand between other numbers, such as its security code."""
    if len(run[0]) < 14 or re.match(_POSTAL_TRACKING, run[0]):
        return run[0]
    # Groups of digits are at the even places, and what separates them at the odd ones.
    pieces, start = re.split(r"(\D+)", run[0]), 0
    while start < len(pieces):
        for end in range(start + 1, min(start + 10, len(pieces) + 1), 2):
            digits = unicodedata.normalize("NFKC", "".join(pieces[start:end:2]))
            if re.fullmatch(_CARD, digits) and _passes_luhn(digits):
                pieces[start:end] = [f"[card ending {digits[-4:]}]"]
                break
        start += 2
    return "".join(pieces)
