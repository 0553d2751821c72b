"""What a call to Claude costs, in US dollars."""

import json
import re
from decimal import Decimal
from typing import NamedTuple

from helpkin.core.ports.model import ModelRequest
from helpkin.core.state.files import IMAGES, PDF, File
from helpkin.core.state.journal import ModelReply, Usage

MAX_TOKENS = 6_000
"""For one reply, its thinking included. A model writes little more than this in the time that a turn has."""


class Price(NamedTuple):
    """Dollars for a million tokens."""

    input: Decimal
    output: Decimal
    cache_read: Decimal


_LISTED = {
    ("0.10", "0.50", "0.01"): "haiku-5-5",
    ("1", "5", "0.10"): "haiku-4-5",
    ("2", "10", "0.10"): "sonnet-5-5 sonnet-5-6",
    ("2", "10", "0.20"): "sonnet-5",
    ("3", "15", "0.30"): "sonnet-4-6",
    ("4", "20", "0.20"): "opus-5-5 opus-5-6",
    ("5", "25", "0.50"): "opus-4-5 opus-4-6 opus-4-7 opus-4-8 opus-5",
    ("8", "40", "0.20"): "fable-5-2 mythos-5-2",
    ("10", "50", "0.25"): "fable-5-1 mythos-5-1",
    ("10", "50", "1"): "fable-5 mythos-5",
    ("15", "75", "1.50"): "opus-4-1",
}
PRICES = {f"claude-{name}": Price(*map(Decimal, price)) for price, names in _LISTED.items() for name in names.split()}
_HIGHEST = Price(*map(max, zip(*PRICES.values(), strict=True)))
_LONG_PROMPTS = {"claude-haiku-5-5": (100_000, 5)}
"""For a model: the prompt tokens beyond which the whole call costs more, and the factor."""
_CACHE_WRITE = Decimal("1.25")
_MILLION = 1_000_000

# Estimates, all on the high side.
_BYTES_PER_TOKEN = 2
_PDF_BYTES_PER_TOKEN = 10
_PAGE_TOKENS = 5_000
_LONGEST_PDF_TOKENS = 200_000
_FRAMING_TOKENS = 600


def cost(usage: Usage) -> Decimal:
    """Return a call's cost. An unlisted model gets the highest listed price, so that the daily cap still holds."""
    model = re.sub(r"-\d{8}$", "", usage.model)
    price = PRICES.get(model, _HIGHEST)
    threshold, times = _LONG_PROMPTS.get(model, (0, 1))
    factor = times if usage.input + usage.cache_read + usage.cache_write > threshold else 1
    read = (usage.input + usage.cache_write * _CACHE_WRITE) * price.input + usage.cache_read * price.cache_read
    return (read + usage.output * price.output) * factor / _MILLION


def max_cost(request: ModelRequest) -> Decimal:
    """Return the most that the call can plausibly cost, with no cache hit and the longest reply allowed."""
    tools = (f"{tool.name}{tool.description}{json.dumps(dict(tool.schema))}" for tool in request.prompt.tools)
    tokens = _FRAMING_TOKENS + sum(map(_tokens, (request.prompt.instructions, *tools, *request.history)))
    return cost(Usage(model=request.prompt.model, cache_write=tokens, output=MAX_TOKENS))


def _tokens(item: str | File | ModelReply) -> int:
    if isinstance(item, str):
        return len(item.encode(errors="replace")) // _BYTES_PER_TOKEN + 1
    if isinstance(item, ModelReply):
        # Its thinking is read again too, and only the usage says how long that was.
        written = _tokens(item.text) + sum(_tokens(str(result.call.arguments)) for result in item.used)
        return max(written, item.usage.output if item.usage else 0) + sum(
            _tokens(result.result) for result in item.used
        )
    if item.media_type in IMAGES:
        return _PAGE_TOKENS
    if item.media_type == PDF:
        return min(_PAGE_TOKENS + len(item.data) // _PDF_BYTES_PER_TOKEN, _LONGEST_PDF_TOKENS)
    return len(item.data) // _BYTES_PER_TOKEN
