"""What plays Claude: it names each message that it answers, so that a lost or doubled answer shows."""

import re

from tests.standins.claude import Asked, Line, use

TAG = re.compile(r"\bpage(\d+[a-z])\b")
ANSWER = re.compile(r"About (page[^:]*):")
_WISH = re.compile(r"give back (\d+\.\d\d)")
_INVOICE = re.compile(r"ACME-\d+")


def play(asked: Asked) -> Line:
    wish = _WISH.search(asked.text)
    agent, own_tool, intent = ("billing", "process_refund", "refund") if wish else ("technical", "", "technical")
    if f"transfer_to_{agent}" in asked.tools and own_tool not in asked.tools:
        return [use(f"transfer_to_{agent}", reason="Theirs", context="", intent=intent, mood="calm")]
    if wish and (invoice := _INVOICE.search(asked.text)):
        return [use("process_refund", reference=invoice[0], amount=wish[1], reason="Charged twice")]
    if wish:
        return [use("lookup_invoices")]
    heard = list(dict.fromkeys(TAG.findall(asked.text)))
    answered = TAG.findall(" ".join(ANSWER.findall(asked.text)))
    tags = [tag for tag in heard if tag not in answered] or heard[-1:]
    return f"About {', '.join(f'page{tag}' for tag in tags)}: clear the cache, then load it again."
