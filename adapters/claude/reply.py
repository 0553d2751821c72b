"""A response of the Messages API, as an answer."""

from typing import Literal

from helpkin.adapters.claude.prices import cost
from helpkin.adapters.claude.prompt import Block, Prompt, text_of
from helpkin.adapters.claude.tools import with_own_names
from helpkin.core.ports.model import ModelAnswer
from helpkin.core.state.base import Value
from helpkin.core.state.journal import ToolCall, Usage

# Any other reason, or none, means that the reply is not whole.
_STOPS: dict[str | None, Literal["complete", "refused"]] = {
    "end_turn": "complete",
    "tool_use": "complete",
    "stop_sequence": "complete",
    "refusal": "refused",
}


class _Tokens(Value):
    input_tokens: int
    output_tokens: int
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class _Message(Value):
    model: str
    content: list[Block]
    stop_reason: str | None
    usage: _Tokens


def answer_from(response: bytes, prompt: Prompt) -> ModelAnswer:
    """Parse a response. Raise `ValueError`, `KeyError` or `TypeError` if it is not a message."""
    message = _Message.model_validate_json(response)
    stop = _STOPS.get(message.stop_reason)
    text, usage = text_of(message.content), _usage(message)
    if stop != "complete":
        return ModelAnswer(text, stop=stop or "cut_off", usage=usage, native=prompt.native([]))
    calls = tuple(
        with_own_names(ToolCall(id=block["id"], tool=block["name"], arguments=block["input"]), prompt.agent.tools)
        for block in message.content
        if block["type"] == "tool_use"
    )
    return ModelAnswer(text, calls, usage=usage, native=prompt.native(message.content))


def _usage(message: _Message) -> Usage:
    usage = Usage(
        model=message.model,
        input=message.usage.input_tokens,
        output=message.usage.output_tokens,
        cache_read=message.usage.cache_read_input_tokens or 0,
        cache_write=message.usage.cache_creation_input_tokens or 0,
    )
    return usage.model_copy(update={"cost": cost(usage)})
