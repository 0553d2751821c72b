"""One scripted model for everyone. It sees only the request, and knows nothing of who sent it."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from benchmarks.compare.mix import Case, cases, thanks
from helpkin.adapters.claude.prices import cost
from helpkin.core.state.journal import Usage
from tests.standins.claude import Asked, ClaudeApi, Reply, use
from tests.standins.claude_rules import Json, blocks_of

TRIAGE_MODEL = "claude-haiku-5-5"
DELAYS = {TRIAGE_MODEL: 0.2, "claude-sonnet-5-5": 0.6}
PURPOSES = ("transfer", "verify", "look up", "act", "answer", "word a result", "thanks")

Move = tuple[str, str | Json]
"""A purpose, and the text or the tool call."""


@dataclass(frozen=True)
class Billed:
    model: str
    purpose: str
    cost: Decimal


class ScriptedClaude(ClaudeApi):
    def __init__(self) -> None:
        super().__init__(lambda _: Reply())
        self.billed: list[Billed] = []

    async def _message(self, asked: Asked, reply: Reply) -> Json:
        self.requests.clear()
        purpose, content = decide(asked)
        # No thinking: a block is bound to its prompt, so a peer that replays one after a handoff would be refused.
        message = await super()._message(asked, Reply([content], thinking=None))
        tokens = message["usage"]
        usage = Usage(
            model=asked.model,
            input=tokens["input_tokens"],
            output=tokens["output_tokens"],
            cache_read=tokens["cache_read_input_tokens"],
            cache_write=tokens["cache_creation_input_tokens"],
        )
        self.billed.append(Billed(asked.model, purpose, cost(usage)))
        return message


def decide(asked: Asked) -> Move:
    blocks = [block for message in asked.body["messages"] for block in blocks_of(message["content"])]
    texts, understood = [_text_of(block) for block in blocks], {*cases(), *thanks()}
    latest = max(place for place, text in enumerate(texts) if text in understood)
    case = cases().get(texts[latest])
    if case is None:
        return "thanks", "You're welcome!"
    if f"transfer_to_{case.agent}" in asked.tools:
        known = {"reason": case.kind.capitalize(), "context": texts[latest], "intent": case.intent, "mood": "calm"}
        return "transfer", _call(asked, f"transfer_to_{case.agent}", known)
    context = "\n".join([asked.system, *texts])
    answered = blocks[-2]["name"] if blocks[-1]["type"] == "tool_result" and "name" in blocks[-2] else None
    if answered == case.tool:
        return "word a result", f"That has gone through. Here are the details for your records: {texts[-1]}"
    if case.needs_account and "send_code" in asked.tools and "They are verified" not in context:
        return "verify", _verify(texts[-1], answered)
    return _work(asked, case, context, answered)


def _verify(last: str, answered: str | None) -> str | Json:
    if answered == "send_code":
        return "If that is on an account, a six-digit code is on its way. Please type it here."
    if re.fullmatch(r"\S+@\S+", last):
        return use("send_code", email=last)
    if re.fullmatch(r"\d{6}", last):
        return use("check_code", code=last)
    return "I can help with that. First, what is the email address on your account?"


def _work(asked: Asked, case: Case, context: str, answered: str | None) -> Move:
    found = max(re.findall(case.needs, context), default="") if case.needs else ""
    if case.needs and not found:
        if answered == case.lookup:
            return "answer", "I could not find that."
        return "look up", _call(asked, case.lookup, {"query": case.query})
    if not case.tool:
        return "answer", case.answer.format(found=found)
    arguments = {name: found if value == "{found}" else value for name, value in case.arguments.items()}
    return "act", _call(asked, case.tool, arguments)


def _call(asked: Asked, tool: str, known: dict[str, Any]) -> Json:
    """With those arguments that the tool has."""
    return use(tool, **{name: known[name] for name in asked.tools[tool].get("properties", {}) if name in known})


def _text_of(block: Json) -> str:
    if block["type"] == "tool_result":
        return "\n".join(map(_text_of, blocks_of(block.get("content") or [])))
    return str(block.get("text", "")).strip()
