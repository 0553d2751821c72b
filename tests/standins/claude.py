"""The Messages API on loopback: strict about requests, played by a script, and billed by the caching rules.

async with ClaudeApi() as api:
    api.will([use("get_order", order_id="ORD-2001")], "It ships today.")
    client = Claude(api.key, api.url)
"""

import asyncio
import inspect
import itertools
import json
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from aiohttp import web

from tests.standins.claude_rules import MODELS, Cache, Json, Prefix, blocks_of, refusals, signature, tokens

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass(frozen=True)
class Reply:
    """Strings are text blocks. The stop reason follows from the content unless it is given."""

    content: Sequence[str | Json] = ()
    stop: str | None = None
    thinking: str | None = ""
    """None for a reply with no thinking block."""


@dataclass(frozen=True)
class Failure:
    status: int = 529
    message: str = "Overloaded"
    headers: Mapping[str, str] = field(default_factory=dict)

    def response(self) -> web.Response:
        error = {"type": _ERROR_TYPES.get(self.status, "api_error"), "message": self.message}
        body = {"type": "error", "error": error, "request_id": "req_standin"}
        return web.json_response(body, status=self.status, headers=self.headers)


@dataclass
class Asked:
    """One request."""

    body: Json
    usage: Json | None = None
    """What it was billed, once it is answered."""

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def tools(self) -> dict[str, Json]:
        """Each tool's schema, by name."""
        return {tool["name"]: tool["input_schema"] for tool in self.body.get("tools") or ()}

    @property
    def system(self) -> str:
        return "\n".join(block["text"] for block in blocks_of(self.body.get("system") or []))

    @property
    def text(self) -> str:
        """The messages as JSON, to search in."""
        return json.dumps(self.body["messages"], ensure_ascii=False)

    @property
    def latest(self) -> list[Json]:
        """The blocks of the last message."""
        return blocks_of(self.body["messages"][-1]["content"])

    def blocks(self, kind: str) -> list[Json]:
        return [b for message in self.body["messages"] for b in blocks_of(message["content"]) if b["type"] == kind]


Line = str | Sequence[str | Json] | Reply | Failure | bytes
"""What a script gives for a request. Bytes are sent as they are, with status 200."""
Script = Callable[[Asked], Line | Awaitable[Line]]


def use(tool: str, /, **arguments: Any) -> Json:
    return {"type": "tool_use", "name": tool, "input": arguments}


class ClaudeApi:
    key = "standin-key-for-tests"

    def __init__(self, script: Script | None = None, *, clock: Callable[[], float] = time.monotonic) -> None:
        self.script = script
        """Answers once the lines given to `will` have run out."""
        self.lines: deque[Line] = deque()
        self.failure: Failure | None = None
        """While set, the answer to every request."""
        self.delays: dict[str, float] = {}
        """Seconds before an answer, by model."""
        self.models = dict(MODELS)
        self.requests: list[Asked] = []
        self.refused: list[str] = []
        """Why each request that broke a rule got a 400."""
        self.salt = ""
        """Change it, and no earlier thinking block is accepted any more."""
        self.url = ""
        self._cache = Cache(clock)
        self._serial = itertools.count(1)

    def will(self, *lines: Line) -> None:
        """Answer the next valid requests with these, one each."""
        self.lines.extend(lines)

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=32 * 1024**2)
        app.add_routes([web.post("/v1/messages", self._messages), web.get("/v1/models/{name}", self._model)])
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    def _turned_away(self, http: web.Request, model: object) -> Failure | None:
        if self.key not in (http.headers.get("x-api-key"), http.headers.get("authorization", "").partition(" ")[2]):
            return Failure(401, "Invalid API key")
        if "anthropic-version" not in http.headers:
            return Failure(400, "anthropic-version: header is required")
        return self.failure or (None if model in self.models else Failure(404, f"model: {model}"))

    async def _model(self, http: web.Request) -> web.Response:
        name = http.match_info["name"]
        if failure := self._turned_away(http, name):
            return failure.response()
        return web.json_response(
            {"type": "model", "id": name, "display_name": name, "created_at": "2026-06-01T00:00:00Z"}
        )

    async def _messages(self, http: web.Request) -> web.Response:
        if http.content_type != "application/json":
            return Failure(400, "The request body is not JSON").response()
        asked = Asked(await http.json())
        self.requests.append(asked)
        if failure := self._turned_away(http, asked.body.get("model")):
            return failure.response()
        if reason := next(refusals(asked.body, self.models[asked.model], self.salt), None):
            self.refused.append(reason)
            return Failure(400, reason).response()
        line = await self._next_line(asked)
        if isinstance(line, Failure):
            return line.response()
        if isinstance(line, bytes):
            return web.Response(body=line, content_type="application/json")
        message = await self._message(asked, line if isinstance(line, Reply) else Reply(blocks_of(line)))
        if not asked.body.get("stream"):
            return web.json_response(message)
        events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events_of(message))
        return web.Response(text="".join(events), content_type="text/event-stream")

    async def _next_line(self, asked: Asked) -> Line:
        if self.lines:
            return self.lines.popleft()
        if self.script is None:
            return Failure(500, "The stand-in's script has no line left", {"x-should-retry": "false"})
        line = self.script(asked)
        return await line if inspect.isawaitable(line) else line

    async def _message(self, asked: Asked, reply: Reply) -> Json:
        prefix = Prefix(asked.body)
        content = [{"type": "text", "text": part} if isinstance(part, str) else part for part in reply.content]
        content = [{"id": f"toolu_{next(self._serial):024}", **b} if b["type"] == "tool_use" else b for b in content]
        if reply.thinking is not None and (asked.body.get("thinking") or {}).get("type") != "disabled":
            signed = signature(self.salt, prefix.positions[-1].digest, reply.thinking)
            content.insert(0, {"type": "thinking", "thinking": reply.thinking, "signature": signed})
        billed, written = self._cache.bill(asked.body, prefix, self.models[asked.model])
        await asyncio.sleep(self.delays.get(asked.model, 0))
        self._cache.keep(written)  # Only now, so requests that start together all pay to write.
        asked.usage = {**billed, "output_tokens": max(1, sum(map(tokens, content))), "service_tier": "standard"}
        return {
            "id": f"msg_{next(self._serial):024}",
            "type": "message",
            "role": "assistant",
            "model": asked.model,
            "content": content,
            "stop_reason": reply.stop or ("tool_use" if any(b["type"] == "tool_use" for b in content) else "end_turn"),
            "stop_sequence": None,
            "usage": asked.usage,
        }


def events_of(message: Json) -> Iterator[Json]:
    """A message as a stream."""
    opening = {"content": [], "stop_reason": None, "usage": {**message["usage"], "output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        blank, deltas = _pieces(block)
        yield {"type": "content_block_start", "index": index, "content_block": blank}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    counts = {name: count for name, count in message["usage"].items() if name.endswith("_tokens")}
    yield {"type": "message_delta", "delta": ending, "usage": counts}
    yield {"type": "message_stop"}


def _pieces(block: Json) -> tuple[Json, list[Json]]:
    def split(kind: str, key: str, whole: str) -> list[Json]:
        return [{"type": kind, key: whole[at : at + 40]} for at in range(0, len(whole), 40)]

    match block["type"]:
        case "text":
            return {**block, "text": ""}, split("text_delta", "text", block["text"])
        case "tool_use":
            return {**block, "input": {}}, split("input_json_delta", "partial_json", json.dumps(block["input"]))
        case "thinking":
            signed = {"type": "signature_delta", "signature": block["signature"]}
            thoughts = split("thinking_delta", "thinking", block["thinking"])
            return {**block, "thinking": "", "signature": ""}, [*thoughts, signed]
    return block, []
