"""Other tests prove little unless the stand-in refuses and bills as the API does."""

from collections.abc import AsyncIterator
from typing import Any

import anthropic
import pytest

from tests.standins.claude import ClaudeApi, Reply, use
from tests.standins.claude_rules import MODELS, Cache, Json, Prefix, refusals

MODEL = "claude-sonnet-5-5"
MARK = {"cache_control": {"type": "ephemeral"}}
HI = {"role": "user", "content": "Hi"}
CALL = {"role": "assistant", "content": [{"id": "toolu_1", **use("find")}]}
RESULT = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Found"}
TOOL = {"name": "find", "input_schema": {"type": "object"}}


def text(words: str, **more: Any) -> Json:
    return {"type": "text", "text": words, **more}


def body(**fields: Any) -> Json:
    return {"model": MODEL, "max_tokens": 2000, "messages": [HI], **fields}


@pytest.fixture
async def sdk(api: ClaudeApi) -> AsyncIterator[anthropic.AsyncAnthropic]:
    async with anthropic.AsyncAnthropic(api_key=api.key, base_url=api.url, max_retries=0) as client:
        yield client


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"temperature": 0}, "temperature"),
        ({"thinking": {"type": "enabled"}}, "thinking"),
        ({"tool_choice": {"type": "any"}}, "tool_choice"),
        ({"tools": [TOOL | {"name": "a.b"}]}, "pattern"),
        ({"tools": [TOOL | {"name": f"t{n}", "strict": True} for n in range(21)]}, "strict"),
        ({"system": [text("Rule", **MARK)] * 4, **MARK}, "maximum of 4"),
        ({"messages": [HI, CALL]}, "prefilled"),
        ({"messages": [HI, CALL, HI]}, "tool_result"),
        ({"messages": [HI, CALL, {"role": "user", "content": [text("First"), RESULT]}]}, "tool_result"),
        ({"messages": [{"role": "user", "content": [RESULT]}]}, "tool_result"),
        ({"messages": [{"role": "user", "content": " "}]}, "non-whitespace"),
    ],
)
def test_what_is_refused(fields: Json, reason: str) -> None:
    assert reason in next(refusals(body(**fields), MODELS[MODEL], ""))


async def test_a_streamed_reply_goes_back_only_under_the_same_prompt(
    api: ClaudeApi, sdk: anthropic.AsyncAnthropic
) -> None:
    api.will(Reply(["Looking. " * 20, use("find", words="größer " * 20)], thinking="Hm. " * 20))
    async with sdk.messages.stream(**body(system="Be brief.")) as stream:
        message = await stream.get_final_message()
    _, said, call = (block.model_dump() for block in message.content)
    assert (said["text"], call["input"]) == ("Looking. " * 20, {"words": "größer " * 20})
    results = {"role": "user", "content": [RESULT | {"tool_use_id": call["id"]}]}
    history = [HI, {"role": "assistant", "content": message.content}, results]
    assert (await sdk.messages.create(**body(system="Be brief.", messages=history))).stop_reason == "end_turn"
    with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
        await sdk.messages.create(**body(system="Be kind.", messages=history))


def test_billing_follows_the_caching_rules() -> None:
    now = 0.0
    cache, system = Cache(lambda: now), [text("word" * 999, **MARK)]

    def bill(**fields: Any) -> tuple[int, int, int]:
        request = body(**fields)
        usage, entries = cache.bill(request, Prefix(request), MODELS[request["model"]])
        cache.keep(entries)
        return usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"], usage["input_tokens"]

    assert bill(system="word" * 999) == (0, 0, 1001)
    assert bill(system=[text("Too short", **MARK)]) == (0, 0, 4)
    assert bill(system=system) == (0, 1000, 1)
    assert bill(system=system, **MARK) == (1000, 1, 0)
    assert bill(system=system, messages=[HI] * 3, **MARK) == (1001, 2, 0)
    assert bill(system=system, messages=[HI] * 30, **MARK) == (1000, 30, 0)
    assert bill(system=system, model="claude-opus-5-5")[0] == bill(system=system, tools=[TOOL])[0] == 0
    now = 299
    assert bill(system=system) == (1000, 0, 1)
    now = 598
    assert bill(system=system) == (1000, 0, 1)
    now = 900
    assert bill(system=system) == (0, 1000, 1)
