"""Converts Slack's message markup to the text that a reader sees."""

import re
from collections.abc import Mapping

_TAG = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_PERSON = re.compile(r"<@(\w+)(?:\|[^<>]*)?>")
_SCHEME = re.compile(r"^(https?://|mailto:|tel:)")


def mentioned(text: str) -> list[str]:
    """Return the ids of the users whom the text mentions, in order."""
    return list(dict.fromkeys(_PERSON.findall(text)))


def readable(text: str, names: Mapping[str, str], desk: str) -> str:
    """Return the text without markup, and without the mention of the desk."""

    def shown(tag: re.Match[str]) -> str:
        target, label = tag[1], tag[2]
        match target[:1]:
            case "@":
                return f"@{names.get(target[1:]) or label or target[1:]}"
            case "#":
                return f"#{label or target[1:]}"
            case "!":
                return label or f"@{target[1:]}"
            case _ if label and _SCHEME.sub("", label) != _SCHEME.sub("", target):
                return f"{label} ({target})"
            case _:
                return label or target.removeprefix("mailto:")

    text = re.sub(rf"<@{re.escape(desk)}(\|[^<>]*)?>[:,]? ?", "", text)
    # Slack escapes only these three, so `&copy=1` in an address must stay as it is.
    return _TAG.sub(shown, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()
