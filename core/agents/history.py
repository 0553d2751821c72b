"""The journal as one agent sees it: its own replies as they were, and everything else as text."""

import re
from collections.abc import Iterator, Sequence

from helpkin.core.agents.controls import TRANSFER
from helpkin.core.state.files import IMAGES, PDF, TEXT, File, FileRef
from helpkin.core.state.journal import Briefing, CustomerMessage, Entry, Handoff, ModelReply, SentMessage, ToolResult
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip

_LONGEST_RESULT = 12_000
_LONGEST_HISTORY = 100_000
_MOST_FILES = 10
_MOST_FILE_BYTES = 18_000_000
_TAG = re.compile(r"<(?=\s*/?\s*desk)", re.IGNORECASE)


async def history(step: Step, agent: str) -> list[str | File | ModelReply]:
    """Build the agent's history for a model request. It starts with text, and never ends on a bare reply."""
    parts = [part for entry in step.window for part in _parts(entry, agent)]
    files = await _newest_files(step, [part for part in parts if isinstance(part, FileRef)])
    seen = [files.get(part.id) or _unreadable_note(part) if isinstance(part, FileRef) else part for part in parts]
    if not seen or not isinstance(seen[0], str):
        seen.insert(0, _note("The conversation so far follows."))
    if isinstance(seen[-1], ModelReply) and not seen[-1].used:
        seen.append(_note("The customer is waiting for you to go on."))
    return seen


def trim_history(step: Step) -> None:
    """Drop the older half of a history that is too long. One large cut loses the prompt cache less often."""
    window = step.window
    sizes = [_size(entry) for entry in window]
    if sum(sizes) <= _LONGEST_HISTORY:
        return
    starts = [number for number, entry in enumerate(window) if isinstance(entry, CustomerMessage)]
    start = next((number for number in starts if sum(sizes[number:]) <= _LONGEST_HISTORY // 2), max(starts, default=0))
    step.start_window(keeping=len(window) - start)


def _size(entry: Entry) -> int:
    match entry:
        case ModelReply():
            return 100 + len(entry.text) + sum(200 + min(len(result.result), _LONGEST_RESULT) for result in entry.used)
        case CustomerMessage() | Briefing() | SentMessage():
            return 100 + len(entry.text)
    return 100


def _parts(entry: Entry, agent: str) -> Iterator[str | FileRef | ModelReply]:
    match entry:
        case CustomerMessage():
            yield _TAG.sub("‹", entry.text) or _note("The customer sent this with no text.")
            yield from entry.files
        case Briefing() if entry.agent in (None, agent):
            yield _note(entry.text)
        case SentMessage(by="staff"):
            yield _note(f"A staff member wrote to the customer: {entry.text}")
        case SentMessage() if not entry.routine and (entry.by == "desk" or entry.name != agent):
            yield _note(f"The {entry.name or 'desk'} told the customer: {entry.text}")
        case Handoff() if entry.target == agent:
            if context := f"{entry.reason} {entry.summary}".strip():
                yield _note(f"From {entry.source}: {context}")
        case ModelReply() if entry.agent == agent and entry.by == "model":
            yield entry.model_copy(update={"used": tuple(map(_clipped, entry.used))})
        case ModelReply():
            if entry.agent == agent and entry.text:
                yield _note(f"Guided mode told the customer: {entry.text}")
            # As notes, since an agent that sees another's tool calls tends to imitate them.
            for result in entry.used:
                if not result.failed and not result.call.tool.startswith(TRANSFER):
                    yield _note(f"Looked up earlier: {clip(result.result, _LONGEST_RESULT)}")


def _clipped(result: ToolResult) -> ToolResult:
    return result.model_copy(update={"result": clip(result.result, _LONGEST_RESULT)})


async def _newest_files(step: Step, refs: Sequence[FileRef]) -> dict[str, File]:
    unsaved = {file.id: file for file in step.changes.files}
    files, room = {}, _MOST_FILE_BYTES
    for ref in [ref for ref in reversed(refs) if ref.media_type in (*IMAGES, PDF, TEXT)][:_MOST_FILES]:
        file = unsaved.get(ref.id) or await step.store.file(ref.id)
        if file and file.media_type == TEXT:
            text = _TAG.sub("‹", clip(file.data.decode(), 2 * _LONGEST_RESULT))
            file = file.model_copy(update={"data": text.encode()})
        if file and len(file.data) <= room:
            files[ref.id], room = file, room - len(file.data)
    return files


def _unreadable_note(file: FileRef) -> str:
    return _note(f"The customer attached a file that you cannot read: {file.name}")


def _note(text: str) -> str:
    """Wrap the desk's own words in a tag that customers cannot forge."""
    return f"<desk>{_TAG.sub('‹', text)}</desk>"
