"""A request as the Messages API wants it.

Thinking is bound to everything that came before it. So each reply keeps a digest of the prompt that led to it, and
goes back with its thinking only while that prompt is unchanged. A run of such replies is a *segment*.
"""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypedDict, cast

from pydantic import JsonValue

from helpkin.adapters.claude.prices import MAX_TOKENS
from helpkin.adapters.claude.tools import definition, own_parameters, parameter_name, short_hash, tool_name
from helpkin.core.ports.model import AgentPrompt, ModelRequest
from helpkin.core.state.files import IMAGES, PDF, TEXT, File
from helpkin.core.state.journal import ModelReply, ToolResult

Block = dict[str, Any]

_CACHED = {"type": "ephemeral"}
_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_EMPTY = "(empty)"
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
# A database may hand keys back in another order.
_SORTING_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True)


class Native(TypedDict):
    """What is stored with a reply."""

    content: list[Block]
    prefix: str
    starts_segment: bool
    refused_files: list[str]


@dataclass(frozen=True)
class Head:
    """The part of a request that depends only on the agent."""

    fields: bytes
    digest: bytes
    tools: Mapping[str, str]
    """Each tool's own name, by the one that the API knows."""
    parameters: Mapping[str, str]
    """The same for the tools' parameters."""


class Prompt:
    """One attempt's messages. Each block is encoded once, for both the digest and the body."""

    def __init__(self, request: ModelRequest, refused_files: frozenset[str], segment: int | None) -> None:
        """Replies from the place `segment` in the history onwards keep their thinking; with None, none does."""
        self.role, self.refused_files = request.role, refused_files
        self.replays = False
        self.is_bound = True
        """Every reply in the segment follows the prompt that it first followed."""
        self.files: dict[tuple[int, int], str] = {}
        """The id of each file that is sent, by its message and its place there."""
        self._messages: list[tuple[str, list[bytes]]] = []
        self._digest = hashlib.sha256(head_of(self.role).digest)
        self._call_ids: set[str] = set()
        for place, item in enumerate(request.history):
            if isinstance(item, ModelReply):
                self._add_reply(item, in_segment=segment is not None and place >= segment)
            elif isinstance(item, File):
                self._add_file(item)
            else:
                self._add("user", [_text(item)])

    def body(self, *, with_effort: bool = True) -> bytes:
        messages = (
            b'{"role":"%b","content":[%b]}' % (role.encode(), b",".join(blocks)) for role, blocks in self._messages
        )
        config: dict[str, object] = {"effort": self.role.effort} if self.role.effort and with_effort else {}
        if self.role.output:
            config["format"] = {"type": "json_schema", "schema": self.role.output}
        output = b',"output_config":%b' % _ENCODER.encode(config).encode() if config else b""
        return b'{%b%b,"messages":[%b]}' % (head_of(self.role).fields, output, b",".join(messages))

    def native(self, content: list[Block]) -> JsonValue:
        native = Native(
            content=content,
            prefix=self._digest.hexdigest(),
            starts_segment=not self.replays,
            refused_files=sorted(self.refused_files),
        )
        return cast(JsonValue, native)

    def _add(self, role: str, blocks: Iterable[Block]) -> None:
        for block in blocks:
            if not self._messages or self._messages[-1][0] != role:
                self._messages.append((role, []))
            encoded = _SORTING_ENCODER.encode(block).encode(errors="replace")
            self._messages[-1][1].append(encoded)
            self._digest.update(role.encode())
            self._digest.update(encoded)

    def _add_file(self, file: File) -> None:
        if file.id in self.refused_files or not file.data.strip() or file.media_type not in (*IMAGES, PDF, TEXT):
            self._add("user", [_text(f"[A file was attached here, but you cannot read it: {json.dumps(file.name)}]")])
            return
        self._add("user", [_attachment(file)])
        self.files[len(self._messages) - 1, len(self._messages[-1][1]) - 1] = file.id

    def _add_reply(self, reply: ModelReply, *, in_segment: bool) -> None:
        ids = [self._call_id(used.call.id) for used in reply.used]
        native = native_of(reply)
        if in_segment and native and _still_says(native["content"], reply.text, ids):
            self.is_bound &= native["prefix"] == self._digest.hexdigest()
            self.replays = True
            # The API may write a blank text block, but does not accept one.
            self._add("assistant", (b for b in native["content"] if b["type"] != "text" or b["text"].strip()))
        else:
            self._add("assistant", [_text(reply.text)] if reply.text.strip() else [])
            self._add("assistant", map(_tool_use, ids, reply.used))
        self._add("user", map(_tool_result, ids, reply.used))

    def _call_id(self, wanted: str) -> str:
        """Guided mode's ids need not be valid or unique."""
        while not _NAME.fullmatch(wanted) or wanted in self._call_ids:
            wanted = f"call_{short_hash(f'{wanted}{len(self._call_ids)}')}"
        self._call_ids.add(wanted)
        return wanted


def prompt_for(request: ModelRequest, refused_files: frozenset[str] = frozenset(), *, afresh: bool = False) -> Prompt:
    """Goes on with the latest segment if nothing in it or before it has changed, and otherwise starts one."""
    natives = {place: native for place, item in enumerate(request.history) if (native := native_of(item))}
    refused_files = refused_files.union(*(native["refused_files"] for native in natives.values()))
    starts = [place for place, native in natives.items() if native["starts_segment"]]
    if starts and not afresh and (prompt := Prompt(request, refused_files, starts[-1])).is_bound:
        return prompt
    return Prompt(request, refused_files, None)


def native_of(item: str | File | ModelReply) -> Native | None:
    is_ours = isinstance(item, ModelReply) and isinstance(item.native, dict) and "starts_segment" in item.native
    return cast(Native, cast(ModelReply, item).native) if is_ours else None


def text_of(content: Sequence[Block]) -> str:
    """Citations split one sentence over several blocks, while other blocks between two texts mark a break."""
    runs = "".join(block["text"] if block["type"] == "text" else "\0" for block in content).split("\0")
    return "\n\n".join(run.strip() for run in runs if run.strip())


@lru_cache(maxsize=256)
def head_of(role: AgentPrompt) -> Head:
    fields: dict[str, object] = {"model": role.model, "max_tokens": MAX_TOKENS, "cache_control": _CACHED}
    if role.tools:
        fields["tools"] = [definition(tool) for tool in role.tools]
    if role.instructions.strip():
        fields["system"] = [{**_text(role.instructions), "cache_control": _CACHED}]
    encoded = _ENCODER.encode(fields).encode(errors="replace")[1:-1]
    names = {tool_name(tool.name): tool.name for tool in role.tools}
    return Head(encoded, hashlib.sha256(encoded).digest(), names, own_parameters(role.tools))


def _still_says(content: Sequence[Block], text: str, call_ids: Sequence[str]) -> bool:
    """The journal has the last word: a reply that was redacted, or lost a call, does not go back as it came."""
    ids = [block["id"] for block in content if block["type"] == "tool_use"]
    return bool(text or ids) and sorted(ids) == sorted(call_ids) and text_of(content) == text


def _text(text: str) -> Block:
    return {"type": "text", "text": text if text.strip() else _EMPTY}


def _tool_use(call_id: str, used: ToolResult) -> Block:
    arguments = {parameter_name(name): value for name, value in used.call.arguments.items()}
    return {"type": "tool_use", "id": call_id, "name": tool_name(used.call.tool), "input": arguments}


def _tool_result(call_id: str, used: ToolResult) -> Block:
    result: Block = {"type": "tool_result", "tool_use_id": call_id, "content": _text(used.result)["text"]}
    return {**result, "is_error": True} if used.failed else result


def _attachment(file: File) -> Block:
    if file.media_type == TEXT:
        source = {"type": "text", "media_type": TEXT, "data": file.data.decode(errors="replace")}
    else:
        source = {"type": "base64", "media_type": file.media_type, "data": base64.b64encode(file.data).decode()}
    if file.media_type in IMAGES:
        return {"type": "image", "source": source}
    return {"type": "document", "source": source, "title": file.name[:200] or _EMPTY}
