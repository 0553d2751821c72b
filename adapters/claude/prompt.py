"""A request as the Messages API wants it.

Thinking is bound to everything that came before it. So each reply keeps a digest of the prompt that led to it, and
goes back with its thinking only while that prompt is unchanged. A run of such replies is a *segment*.
"""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, TypedDict, cast

from pydantic import JsonValue

from helpkin.adapters.claude.prices import MAX_TOKENS
from helpkin.adapters.claude.tools import definition, parameter_name, short_hash, tool_name
from helpkin.core.ports.model import AgentPrompt, ModelRequest
from helpkin.core.state.files import IMAGES, PDF, TEXT, File
from helpkin.core.state.journal import ModelReply, ToolResult

Block = dict[str, Any]

_CACHED = {"type": "ephemeral"}
_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_EMPTY = "(empty)"


class Native(TypedDict):
    """What is stored with a reply, so that its thinking can be sent back."""

    content: list[Block]
    prefix: str
    starts_segment: bool
    refused_files: list[str]


class Prompt:
    """The request for one attempt, with a running digest of its content."""

    def __init__(self, request: ModelRequest, refused_files: frozenset[str], segment: int | None) -> None:
        """Replies from the index `segment` of the history onwards keep their thinking; with None, none does."""
        self.agent, self.refused_files = request.prompt, refused_files
        self.replays = False
        """Whether any reply is sent back with its thinking."""
        self.is_bound = True
        """Whether every reply in the segment still follows the prompt that produced it."""
        self.files: dict[tuple[int, int], str] = {}
        """The id of each file that is sent, by the indexes of its message and block."""
        self._messages: list[Block] = []
        self._head = _head(self.agent)
        # Stored replies hold digests that were made this way, without the outer braces.
        self._digest = hashlib.sha256(hashlib.sha256(_encode(self._head)[1:-1]).digest())
        self._call_ids: set[str] = set()
        for place, item in enumerate(request.history):
            if isinstance(item, ModelReply):
                self._add_reply(item, in_segment=segment is not None and place >= segment)
            elif isinstance(item, File):
                self._add_file(item)
            else:
                self._add("user", [_text(item)])

    def body(self, *, with_effort: bool = True) -> bytes:
        config: Block = {"effort": self.agent.effort} if self.agent.effort and with_effort else {}
        if self.agent.output:
            config["format"] = {"type": "json_schema", "schema": self.agent.output}
        output = {"output_config": config} if config else {}
        return _encode({**self._head, **output, "messages": self._messages})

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
            if not self._messages or self._messages[-1]["role"] != role:
                self._messages.append({"role": role, "content": []})
            # A database may return keys in another order, which must change neither the digest nor the request.
            encoded = _encode(block, sort_keys=True)
            self._messages[-1]["content"].append(json.loads(encoded))
            self._digest.update(role.encode() + encoded)

    def _add_file(self, file: File) -> None:
        if file.id in self.refused_files or not file.data.strip() or file.media_type not in (*IMAGES, PDF, TEXT):
            self._add("user", [_text(f"[A file was attached here, but you cannot read it: {json.dumps(file.name)}]")])
            return
        self._add("user", [_attachment(file)])
        self.files[len(self._messages) - 1, len(self._messages[-1]["content"]) - 1] = file.id

    def _add_reply(self, reply: ModelReply, *, in_segment: bool) -> None:
        ids = [self._reserve_call_id(result.call.id) for result in reply.used]
        native = native_of(reply)
        if in_segment and native and _matches_journal(native["content"], reply.text, ids):
            self.is_bound &= native["prefix"] == self._digest.hexdigest()
            self.replays = True
            # The API may write a blank text block, but does not accept one.
            self._add("assistant", (b for b in native["content"] if b["type"] != "text" or b["text"].strip()))
        else:
            self._add("assistant", [_text(reply.text)] if reply.text.strip() else [])
            self._add("assistant", map(_tool_use, ids, reply.used, strict=True))
        self._add("user", map(_tool_result, ids, reply.used, strict=True))

    def _reserve_call_id(self, wanted: str) -> str:
        """Reserve a valid and unique id for a tool call. Guided mode's ids may be neither."""
        while not _NAME.fullmatch(wanted) or wanted in self._call_ids:
            wanted = f"call_{short_hash(f'{wanted}{len(self._call_ids)}')}"
        self._call_ids.add(wanted)
        return wanted


def prompt_for(request: ModelRequest, refused_files: frozenset[str] = frozenset(), *, afresh: bool = False) -> Prompt:
    """Build a prompt that continues the latest segment, or starts one if anything up to there has changed."""
    natives = {place: native for place, item in enumerate(request.history) if (native := native_of(item))}
    refused_files = refused_files.union(*(native["refused_files"] for native in natives.values()))
    starts = [place for place, native in natives.items() if native["starts_segment"]]
    if starts and not afresh and (prompt := Prompt(request, refused_files, starts[-1])).is_bound:
        return prompt
    return Prompt(request, refused_files, None)


def native_of(item: str | File | ModelReply) -> Native | None:
    """Return what this adapter stored with a reply, or None for any other item of the history."""
    is_ours = isinstance(item, ModelReply) and isinstance(item.native, dict) and "starts_segment" in item.native
    return cast(Native, cast(ModelReply, item).native) if is_ours else None


def text_of(content: Sequence[Block]) -> str:
    """Join a reply's text. Citations split a sentence over text blocks, while any other block marks a break."""
    runs = "".join(block["text"] if block["type"] == "text" else "\0" for block in content).split("\0")
    return "\n\n".join(run.strip() for run in runs if run.strip())


def _head(agent: AgentPrompt) -> Block:
    """Return the fields of a request that depend only on the agent."""
    fields: Block = {"model": agent.model, "max_tokens": MAX_TOKENS, "cache_control": _CACHED}
    if agent.tools:
        fields["tools"] = [definition(tool) for tool in agent.tools]
    if agent.instructions.strip():
        fields["system"] = [{**_text(agent.instructions), "cache_control": _CACHED}]
    return fields


def _encode(value: Block, *, sort_keys: bool = False) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=sort_keys).encode(errors="replace")


def _matches_journal(content: Sequence[Block], text: str, call_ids: Sequence[str]) -> bool:
    """Return whether the raw content still matches the journal, which may have redacted it or dropped a call."""
    ids = [block["id"] for block in content if block["type"] == "tool_use"]
    return bool(text or ids) and sorted(ids) == sorted(call_ids) and text_of(content) == text


def _text(text: str) -> Block:
    return {"type": "text", "text": text if text.strip() else _EMPTY}


def _tool_use(call_id: str, result: ToolResult) -> Block:
    arguments = {parameter_name(name): value for name, value in result.call.arguments.items()}
    return {"type": "tool_use", "id": call_id, "name": tool_name(result.call.tool), "input": arguments}


def _tool_result(call_id: str, result: ToolResult) -> Block:
    block: Block = {"type": "tool_result", "tool_use_id": call_id, "content": _text(result.result)["text"]}
    return {**block, "is_error": True} if result.failed else block


def _attachment(file: File) -> Block:
    if file.media_type == TEXT:
        source = {"type": "text", "media_type": TEXT, "data": file.data.decode(errors="replace")}
    else:
        source = {"type": "base64", "media_type": file.media_type, "data": base64.b64encode(file.data).decode()}
    if file.media_type in IMAGES:
        return {"type": "image", "source": source}
    return {"type": "document", "source": source, "title": file.name[:200] or _EMPTY}
