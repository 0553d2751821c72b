"""The adapter and the stand-in, held against responses recorded from the live API."""

import csv
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from helpkin.adapters.claude.model import Claude
from helpkin.adapters.claude.prompt import prompt_for
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.ports.model import AgentPrompt, ModelRequest
from helpkin.core.state.journal import ModelReply, ToolResult
from tests.standins.claude import ClaudeApi, Failure, events_of, use
from tests.standins.claude_rules import Json

RECORDINGS = Path(__file__).parents[4] / "shared" / "data" / "claude"
ROLE = AgentPrompt("triage", "claude-haiku-5-5", None, "Route.", ())

pytestmark = pytest.mark.skipif(not RECORDINGS.is_dir(), reason="the recordings are not here")


def messages() -> list[Json]:
    rows = csv.DictReader((RECORDINGS / "index.csv").read_text().splitlines())
    names = [row["file"] for row in rows if row["stop_reason"] and row["file"].endswith(".json")]
    return [json.loads((RECORDINGS / name).read_bytes()) for name in names]


def shapes(events: list[Json]) -> set[tuple[str, ...]]:
    parts = ((event["type"], event.get("content_block") or event.get("delta") or {}) for event in events)
    return {(kind, part["type"], key) for kind, part in parts if "type" in part for key in part}


async def test_every_recorded_reply_is_read_and_goes_back_as_it_came(api: ClaudeApi, claude: Claude) -> None:
    assert len(messages()) >= 20
    for message in messages():
        content, usage = message["content"], message["usage"]
        api.will(json.dumps(message).encode())
        answer = await claude.answer(ModelRequest(ROLE, ["Hi"], 30))
        assert all(block["text"].strip() in answer.text for block in content if block["type"] == "text")
        assert [call.arguments for call in answer.calls] == [b["input"] for b in content if b["type"] == "tool_use"]
        assert answer.stop == "complete" and answer.usage and answer.usage.cost > 0
        assert answer.usage.cache_read == usage["cache_read_input_tokens"]
        assert answer.usage.cache_write == usage["cache_creation_input_tokens"]

        used = tuple(ToolResult(call=call, result="Done") for call in answer.calls)
        reply = ModelReply(at=datetime.now(UTC), agent="triage", text=answer.text, used=used, native=answer.native)
        sent = json.loads(prompt_for(ModelRequest(ROLE, ["Hi", reply, "More"], 30)).body())
        assert sent["messages"][1]["content"] == [block for block in content if block.get("text", "-").strip()]


@pytest.mark.parametrize(("status", "name"), [(400, "invalid-request"), (404, "unknown-model"), (429, "rate-limit")])
async def test_the_stand_ins_errors_have_the_recorded_form(
    api: ClaudeApi, claude: Claude, status: int, name: str
) -> None:
    recorded = json.loads((RECORDINGS / f"error-{status}-{name}.json").read_bytes())
    api.failure = Failure(status, recorded["error"]["message"], {"retry-after": "600"})
    assert json.loads(api.failure.response().text or "") == recorded | {"request_id": "req_standin"}
    with pytest.raises(UnavailableError):
        await claude.answer(ModelRequest(ROLE, ["Hi"], 30))


def test_the_stand_in_streams_only_what_the_api_does() -> None:
    lines = [line for path in RECORDINGS.glob("stream-*") for line in path.read_text(encoding="utf-8").splitlines()]
    recorded = [json.loads(line[5:]) for line in lines if line.startswith("data:")]
    content = [{"type": "thinking", "thinking": "Hm", "signature": "x"}, {"type": "text", "text": "Hi"}]
    ours = list(events_of(messages()[0] | {"content": [*content, {"id": "toolu_1", **use("find")}]}))
    assert {event["type"] for event in ours} == {event["type"] for event in recorded}
    assert shapes(ours) <= shapes(recorded)
