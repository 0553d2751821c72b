"""What the Messages API refuses, and how it bills. From its documentation: none of it was tried on the live API."""

import base64
import hashlib
import itertools
import json
import re
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

_FIELDS = {"model", "max_tokens", "messages", "system", "tools", "tool_choice", "thinking", "output_config"}
_FIELDS |= {"cache_control", "stream", "metadata", "stop_sequences", "service_tier", "context_management"}
_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_KEY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_MAGIC = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8\xff", "image/gif": b"GIF8", "image/webp": b"RIFF"}
_LIFETIMES = {"5m": 300, "1h": 3600}
_LOOK_BACK = 20
_FILE_TOKENS = 1_500


@dataclass(frozen=True)
class Traits:
    forces_tools: bool = False
    takes_effort: bool = True
    least_cached: int = 512


MODELS = {
    "claude-haiku-5-5": Traits(forces_tools=True),
    "claude-sonnet-5-5": Traits(),
    "claude-sonnet-5-6": Traits(),
    "claude-opus-5-5": Traits(),
}


def blocks_of(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def tokens(block: Json) -> int:
    """Four characters to a token: good for comparing requests, not for predicting a real bill."""
    if block.get("type") in ("image", "document") and block["source"]["type"] == "base64":
        return _FILE_TOKENS
    return len(block["text"] if block.get("type") == "text" else _canonical(block, "signature")) // 4 + 1


def signature(salt: str, prefix: str, thinking: str) -> str:
    return base64.b64encode(hashlib.sha256(json.dumps([salt, prefix, thinking]).encode()).digest()).decode()


def _canonical(block: Json, *without: str) -> str:
    """The same for every spelling of a block that means the same."""
    kept = {key: value for key, value in block.items() if value not in (None, False) and key != "cache_control"}
    if kept.get("type") == "tool_result":
        kept["content"] = [_canonical(inner) for inner in blocks_of(kept.get("content", []))]
    return json.dumps({key: kept[key] for key in kept.keys() - set(without)}, sort_keys=True, ensure_ascii=False)


@dataclass(frozen=True)
class Position:
    """One block of a prompt, with everything up to its end."""

    role: str
    path: str
    block: Json
    before: str
    digest: str
    tokens: int


class Prefix:
    """A prompt in the order that the API reads it: tools, system, messages."""

    def __init__(self, body: Json) -> None:
        parts = [("tools", "tools", body.get("tools") or []), ("system", "system", body.get("system") or [])]
        parts += [(m["role"], f"messages.{n}.content", m["content"]) for n, m in enumerate(body["messages"])]
        self.positions: list[Position] = []
        digest, total = "", 0
        for role, path, content in parts:
            for number, block in enumerate(blocks_of(content)):
                before, total = digest, total + tokens(block)
                digest = hashlib.sha256(f"{before}{role}{_canonical(block)}".encode()).hexdigest()
                self.positions.append(Position(role, f"{path}.{number}", block, before, digest, total))
        marks = {place: position.block.get("cache_control") for place, position in enumerate(self.positions)}
        last = len(self.positions) - 1
        marks[last] = marks.get(last) or body.get("cache_control")
        self.breakpoints = {place: mark.get("ttl", "5m") for place, mark in marks.items() if mark}


class Cache:
    """Entries are written only at breakpoints, and found up to 20 blocks before one. A read renews an entry."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._entries: dict[str, tuple[float, str]] = {}

    def bill(self, body: Json, prefix: Prefix, traits: Traits) -> tuple[Json, dict[str, str]]:
        """The input side of `usage`, and the entries to `keep`."""
        settings = json.dumps([body.get(name) for name in ("tool_choice", "thinking", "output_config")])
        keys = [f"{body['model']}{p.digest}{settings if '.content' in p.path else ''}" for p in prefix.positions]
        sizes = [position.tokens for position in prefix.positions]
        marks = {place: ttl for place, ttl in prefix.breakpoints.items() if sizes[place] >= traits.least_cached}
        reachable = (place for mark in marks for place in range(max(0, mark - _LOOK_BACK + 1), mark + 1))
        hit = max((p for p in reachable if self._entries.get(keys[p], (-1,))[0] > self._clock()), default=None)
        read = covered = 0 if hit is None else sizes[hit]
        written: Counter[str] = Counter()
        for place, ttl in marks.items():
            written[ttl] += max(0, sizes[place] - covered)
            covered = max(covered, sizes[place])
        usage = {
            "input_tokens": sizes[-1] - covered,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": covered - read,
            "cache_creation": {f"ephemeral_{ttl}_input_tokens": written[ttl] for ttl in _LIFETIMES},
        }
        renewed = {} if hit is None else {keys[hit]: self._entries[keys[hit]][1]}
        return usage, renewed | {keys[place]: ttl for place, ttl in marks.items()}

    def keep(self, entries: dict[str, str]) -> None:
        self._entries |= {key: (self._clock() + _LIFETIMES[ttl], ttl) for key, ttl in entries.items()}


def refusals(body: Json, traits: Traits, salt: str) -> Iterator[str]:
    """Why the request gets a 400. Take only the first: later rules count on the earlier ones."""
    yield from _settings(body, traits)
    yield from _tools(body.get("tools") or [])
    prefix = Prefix(body)
    if len(prefix.breakpoints) > 4:
        yield f"A maximum of 4 blocks with cache_control may be provided. Found {len(prefix.breakpoints)}."
    for position in prefix.positions:
        yield from (f"{position.path}: {reason}" for reason in _block(position, salt))
    yield from _turns([position for position in prefix.positions if position.role not in ("tools", "system")])


def _settings(body: Json, traits: Traits) -> Iterator[str]:
    yield from (f"{name}: Extra inputs are not permitted" for name in body.keys() - _FIELDS)
    yield from (f"{name}: Field required" for name in ("max_tokens", "messages") if not body.get(name))
    if (body.get("thinking") or {}).get("type") == "enabled":
        yield "thinking.type.enabled is not supported for this model"
    if (body.get("tool_choice") or {}).get("type") in ("any", "tool") and not traits.forces_tools:
        yield "tool_choice: this model cannot be forced to use a tool"
    effort = (body.get("output_config") or {}).get("effort")
    if effort and (not traits.takes_effort or effort not in ("low", "medium", "high", "xhigh", "max")):
        yield f"This model does not support effort level '{effort}'."
    for number, message in enumerate(body["messages"]):
        if message["role"] not in ("user", "assistant") or not message["content"]:
            yield f"messages.{number}: every message needs the role user or assistant, and content"
    if body["messages"][-1]["role"] != "user":
        yield "This model does not support a prefilled assistant message"


def _tools(tools: list[Json]) -> Iterator[str]:
    for number, tool in enumerate(tools):
        if not _NAME.fullmatch(tool["name"]):
            yield f"tools.{number}.name: String should match pattern '^{_NAME.pattern}$'"
        if tool.get("input_schema", {}).get("type") != "object":
            yield f"tools.{number}.input_schema.type: Input should be 'object'"
        if tool["input_schema"].keys() & {"oneOf", "allOf", "anyOf"}:
            yield f"tools.{number}.custom.input_schema: does not support oneOf, allOf, or anyOf at the top level"
        if not all(map(_KEY.fullmatch, tool["input_schema"].get("properties", ()))):
            yield f"tools.{number}.custom.input_schema.properties: Property keys should match '^{_KEY.pattern}$'"
    if len({tool["name"] for tool in tools}) < len(tools):
        yield "tools: Tool names must be unique."
    strict = [tool["input_schema"] for tool in tools if tool.get("strict")]
    optional = sum(len(schema.get("properties", {}).keys() - set(schema.get("required", ()))) for schema in strict)
    if len(strict) > 20 or optional > 24:
        yield "tools: too many strict tools, or too many optional parameters among them"
    if re.search(r'"(minimum|maximum)": [-\d]', json.dumps(strict)):
        yield "tools: a strict schema cannot hold minimum or maximum"


def _block(position: Position, salt: str) -> Iterator[str]:
    match position.block:
        case {"type": "text", "text": text} if not text.strip():
            yield "text content blocks must contain non-whitespace text"
        case {"type": "thinking", "thinking": text} if position.block.get("signature") != signature(
            salt, position.before, text
        ):
            yield "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
        case {"type": "tool_use", "id": call_id, "name": name} if not all(map(_NAME.fullmatch, (call_id, name))):
            yield f"tool_use: the id and the name should match pattern '^{_NAME.pattern}$'"
        case {"type": "tool_result"}:
            inner = blocks_of(position.block.get("content") or [])
            found = [block for block in inner if block["type"] == "search_result"]
            if position.block.get("is_error") and not inner:
                yield "tool_result: content cannot be empty if `is_error` is true"
            if 0 < len(found) < len(inner) or len({bool(b.get("citations", {}).get("enabled")) for b in found}) > 1:
                yield "tool_result: search results must stand alone, with citations on for all or none"
        case {"type": "image" | "document", "source": {"type": "base64", "media_type": kind, "data": data}}:
            yield from _file(position.block["type"], kind, data)


def _file(block_type: str, media_type: str, encoded: str) -> Iterator[str]:
    data = base64.b64decode(encoded)
    if block_type == "document":
        if media_type != "application/pdf" or not data.startswith(b"%PDF") or b"/Encrypt" in data:
            yield "The PDF is not valid, or is protected by a password."
    elif media_type not in _MAGIC or not data.startswith(_MAGIC[media_type]):
        yield "Could not process image"
    elif len(encoded) > 10 * 1024**2:
        yield "image exceeds 10 MB maximum"
    elif media_type == "image/png" and max(struct.unpack(">II", data[16:24].ljust(8, b"\0"))) > 8000:
        yield "At least one of the image dimensions exceeds 8000 pixels"


def _turns(positions: list[Position]) -> Iterator[str]:
    waiting: set[str] = set()
    seen: set[str] = set()
    for role, run in itertools.groupby(positions, lambda position: position.role):
        blocks = [position.block for position in run]
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        if sorted(results) != sorted(waiting) or any(
            block["type"] != "tool_result" for block in blocks[: len(results)]
        ):
            yield "messages: each `tool_use` needs exactly one `tool_result`, at the start of the next message"
        calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        waiting = set(calls)
        if waiting & seen or len(waiting) < len(calls) or (calls and role == "user"):
            yield "messages: `tool_use` ids must be unique, and only the assistant calls tools"
        if blocks[-1]["type"] in ("thinking", "redacted_thinking"):
            yield "messages: the final block in an assistant message cannot be `thinking`"
        seen |= waiting
