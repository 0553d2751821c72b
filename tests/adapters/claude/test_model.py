import asyncio
import json
import struct
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from helpkin.adapters.claude.model import Claude
from helpkin.adapters.claude.prices import cost, max_cost
from helpkin.core.ports.errors import SetupError, UnavailableError
from helpkin.core.ports.model import AgentPrompt, ModelAnswer, ModelRequest, ToolSpec
from helpkin.core.state.files import PDF, TEXT, File
from helpkin.core.state.journal import ModelReply, ToolCall, ToolResult
from tests.standins.claude import Asked, ClaudeApi, Failure, Reply, use
from tests.standins.claude_rules import Traits

NOW = datetime(2027, 1, 4, tzinfo=UTC)
GET_ORDER = ToolSpec("get_order", "Look up an order.", {"type": "object", "properties": {"id": {"type": "string"}}})
ROLE = AgentPrompt("returns", "claude-sonnet-5-5", "low", "Help with orders. " * 200, (GET_ORDER,))
AT_ONCE = {"retry-after": "0"}


def png(name: str, width: int = 10) -> File:
    data = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, 10)
    return File(id=name, name=name, media_type="image/png", data=data)


class Talk:
    """Keeps a history the way the desk does, with each reply stored as JSON in between."""

    def __init__(self, api: ClaudeApi, claude: Claude) -> None:
        self.api, self.claude, self.role = api, claude, ROLE
        self.history: list[str | File | ModelReply] = []

    async def ask(self, *items: str | File | ModelReply, seconds: float = 30) -> ModelAnswer:
        self.history += items
        answer = await self.claude.answer(ModelRequest(self.role, tuple(self.history), seconds))
        used = tuple(ToolResult(call=call, result=f"result of {call.arguments}") for call in answer.calls)
        entry = ModelReply(
            at=NOW, agent="returns", text=answer.text, used=used, usage=answer.usage, native=answer.native
        )
        self.history.append(ModelReply.model_validate_json(json.dumps(entry.model_dump(mode="json"), sort_keys=True)))
        return answer

    @property
    def sent(self) -> Asked:
        return self.api.requests[-1]

    @property
    def thoughts(self) -> list[str]:
        return [block["thinking"] for block in self.sent.blocks("thinking")]


@pytest.fixture
def talk(api: ClaudeApi, claude: Claude) -> Talk:
    return Talk(api, claude)


async def test_parallel_calls_go_back_with_their_results_and_thinking(api: ClaudeApi, talk: Talk) -> None:
    api.will(["Looking.", use("get_order", id="A", all=True), use("get_order", id="B")], "Both shipped.")
    first = await talk.ask("Where are A and B?")
    assert [call.arguments["id"] for call in first.calls] == ["A", "B"]
    assert (await talk.ask()).text == "Both shipped."
    assert [block["tool_use_id"] for block in talk.sent.latest] == [call.id for call in first.calls]
    assert talk.thoughts == [""]
    assert talk.sent.body["output_config"] == {"effort": "low"}
    assert not api.refused


async def test_the_history_and_the_instructions_come_from_the_cache(talk: Talk) -> None:
    first, second = (await talk.ask("One")).usage, (await talk.ask("Two")).usage
    assert first and second
    assert (first.cache_read, second.cache_read) == (0, first.cache_write)
    assert first.cost == cost(first) > second.cost > 0
    assert first.cost < max_cost(ModelRequest(ROLE, ["One"], 30))
    talk.history.clear()
    other = (await talk.ask("Another conversation")).usage
    assert other and other.cache_read > 900 > 20 > other.cache_write


async def test_thinking_from_before_a_change_is_left_out_for_good(api: ClaudeApi, talk: Talk) -> None:
    await talk.ask("One")
    await talk.ask("Two")
    talk.history[2] = "[deleted]"
    await talk.ask("Three")
    assert talk.thoughts == []
    await talk.ask("Four")
    assert talk.thoughts == ["thought 3"]
    talk.history[2] = "Two"
    await talk.ask("Five")
    assert talk.thoughts == []
    assert not api.refused


@pytest.mark.parametrize("changed", [replace(ROLE, instructions="New."), replace(ROLE, tools=())])
async def test_a_changed_agent_starts_a_segment(api: ClaudeApi, talk: Talk, changed: AgentPrompt) -> None:
    api.will([use("get_order", id="A")])
    await talk.ask("One")
    talk.role = changed
    await talk.ask()
    assert (talk.thoughts, len(talk.sent.blocks("tool_use")), api.refused) == ([], 1, [])


async def test_thinking_that_the_api_refuses_is_dropped_once(api: ClaudeApi, talk: Talk) -> None:
    await talk.ask("One")
    api.salt = "changed"
    await talk.ask("Two")
    await talk.ask("Three")
    assert len(api.refused) == 1
    assert talk.thoughts == ["thought 3"]


async def test_a_redacted_reply_does_not_come_back_through_its_native_form(api: ClaudeApi, talk: Talk) -> None:
    api.will("You live at 1 Elm Street.")
    await talk.ask("Where do I live?")
    await talk.ask("Thanks")
    reply = talk.history[1]
    assert isinstance(reply, ModelReply)
    talk.history[1] = reply.model_copy(update={"text": "[deleted]"})
    await talk.ask("More")
    assert "Elm" not in talk.sent.text
    assert not api.refused


async def test_replies_made_in_guided_mode_give_valid_history(api: ClaudeApi, talk: Talk) -> None:
    used = ToolResult(call=ToolCall(id="guided:1", tool="wiki.search", arguments={}), result="", failed=True)
    guided = ModelReply(at=NOW, agent="returns", text="", used=(used, used))
    await talk.ask("One")
    await talk.ask(" ", guided, guided, ModelReply(at=NOW, agent="returns", text="Pick one."), "Half an emoji \ud83d")
    assert [block["is_error"] for block in talk.sent.blocks("tool_result")] == [True] * 4
    assert (talk.thoughts, api.refused) == (["thought 1"], [])


@pytest.mark.parametrize("content", [[], ["\n\n"], ["\n\n", use("get_order")]])
async def test_a_blank_reply_gives_valid_history(api: ClaudeApi, talk: Talk, content: list[str]) -> None:
    api.will(Reply(content))
    assert (await talk.ask("One")).text == ""
    await talk.ask("Two")
    await talk.ask("Three")
    assert (talk.thoughts[-1], api.refused) == ("thought 2", [])


@pytest.mark.parametrize(
    ("reason", "stop"),
    [("max_tokens", "cut_off"), ("pause_turn", "cut_off"), ("something_new", "cut_off"), ("refusal", "refused")],
)
async def test_an_unfinished_reply_has_no_calls(api: ClaudeApi, talk: Talk, reason: str, stop: str) -> None:
    api.will(Reply(["Let me", use("get_order", id="A")], stop=reason))
    answer = await talk.ask("One")
    assert (answer.stop, answer.calls) == (stop, ())
    assert answer.usage and answer.usage.cost > 0
    await talk.ask("Two")
    assert not api.refused


@pytest.mark.parametrize("keyword", ["anyOf", "oneOf", "allOf"])
async def test_a_schema_with_alternatives_at_its_root_is_accepted(api: ClaudeApi, talk: Talk, keyword: str) -> None:
    nested = {"id": {keyword: [{"type": "string"}, {"minLength": 1}]}}
    schema = {"type": "object", "properties": nested, keyword: [{"required": ["id"]}]}
    talk.role = replace(ROLE, tools=(replace(GET_ORDER, schema=schema),))
    await talk.ask("One")

    (sent,) = talk.sent.body["tools"]
    assert sent["input_schema"] == {"type": "object", "properties": nested}
    assert sent["description"].startswith(GET_ORDER.description)
    assert f'"{keyword}": [{{"required": ["id"]}}]' in sent["description"]


async def test_parameters_with_unacceptable_names_still_work(api: ClaudeApi, talk: Talk) -> None:
    names = ["DateSent<", "DateSent>", "$filter", "x" * 90, "projects.any"]
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}
    talk.role = replace(ROLE, tools=(replace(GET_ORDER, schema=schema),))
    api.script = lambda asked: [
        use("get_order", **dict(zip(asked.body["tools"][0]["input_schema"]["required"], names, strict=True)))
    ]
    (call,) = (await talk.ask("One")).calls
    assert call.arguments == {name: name for name in names}

    talk.role = replace(talk.role, instructions="New.")
    await talk.ask()
    (earlier,) = talk.sent.blocks("tool_use")
    assert earlier["input"].keys() == talk.sent.body["tools"][0]["input_schema"]["properties"].keys()


async def test_a_tool_with_an_unacceptable_name_still_works(api: ClaudeApi, talk: Talk) -> None:
    names = ["crm__find.user", "crm__find/user", "x" * 90]
    talk.role = replace(ROLE, tools=tuple(replace(GET_ORDER, name=name) for name in names))
    api.script = lambda asked: [use(name) for name in asked.tools]
    assert [call.tool for call in (await talk.ask("One")).calls] == names
    await talk.ask()
    assert not api.refused


async def test_files_reach_the_model(talk: Talk) -> None:
    pdf = File(id="2", name="bill.pdf", media_type=PDF, data=b"%PDF-1.7")
    log = File(id="3", name="app.log", media_type=TEXT, data="größer".encode())
    await talk.ask(
        "See these", png("1"), pdf, log, File(id="4", name="a.zip", media_type="application/zip", data=b"PK")
    )
    assert [block["type"] for block in talk.sent.latest] == ["text", "image", "document", "document", "text"]
    assert "größer" in talk.sent.text and "a.zip" in talk.sent.text


async def test_a_refused_file_becomes_a_note_and_stays_one(api: ClaudeApi, talk: Talk) -> None:
    await talk.ask("See these", png("fine.png"), png("wide.png", 9000))
    await talk.ask("And?")
    assert (len(api.refused), len(talk.sent.blocks("image")), talk.thoughts) == (1, 1, ["thought 2"])
    assert "wide.png" in talk.sent.text


async def test_a_refusal_that_names_no_file_costs_only_the_new_ones(api: ClaudeApi, talk: Talk) -> None:
    await talk.ask("One", png("old.png"))
    api.will(Failure(413, "Request exceeds the maximum size"))
    await talk.ask("Two", png("new.png"))
    assert len(talk.sent.blocks("image")) == 1
    assert "new.png" in talk.sent.text


async def test_a_model_that_takes_no_effort_is_asked_without(api: ClaudeApi, talk: Talk) -> None:
    api.models[ROLE.model] = Traits(takes_effort=False)
    await talk.ask("One")
    await talk.ask("Two")
    assert len(api.refused) == 1


async def test_a_passing_failure_is_tried_again(api: ClaudeApi, talk: Talk) -> None:
    api.will(Failure(529, headers=AT_ONCE), Failure(429, headers=AT_ONCE), "Here.")
    assert (await talk.ask("One")).text == "Here."


@pytest.mark.parametrize(
    ("failure", "attempts", "words"),
    [
        (Failure(529, headers=AT_ONCE), 3, "529: Overloaded"),
        (Failure(429, "Slow down", {"retry-after": "3600"}), 1, "Slow down"),
        (Failure(429, "Spend limit reached", {"x-should-retry": "false"}), 1, "Spend limit"),
        (Failure(400, "Your credit balance is too low"), 1, "credit balance"),
        (Failure(401), 1, "ANTHROPIC_API_KEY"),
        (Failure(403, f"{ClaudeApi.key} is blocked"), 1, "is blocked"),
        (Failure(404), 1, "claude-sonnet-5-5"),
    ],
)
async def test_failures_are_explained(api: ClaudeApi, talk: Talk, failure: Failure, attempts: int, words: str) -> None:
    api.failure = failure
    with pytest.raises(UnavailableError, match=words) as raised:
        await talk.ask("One")
    assert api.key not in str(raised.value)
    assert len(api.requests) == attempts


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"{}", b""])
async def test_a_response_that_is_no_message(api: ClaudeApi, talk: Talk, body: bytes) -> None:
    api.will(body)
    with pytest.raises(UnavailableError, match="could not be read"):
        await talk.ask("One")


async def test_the_deadline_ends_a_call_that_hangs(api: ClaudeApi, talk: Talk) -> None:
    api.script = lambda _: asyncio.Future[str]()
    with pytest.raises(UnavailableError, match="in time"):
        await talk.ask("One", seconds=0.05)


async def test_a_server_that_has_gone(api: ClaudeApi, talk: Talk) -> None:
    await api.__aexit__()
    (finding,) = await talk.claude.check([ROLE.model])
    assert "cannot be reached" in str(finding.problem)
    with pytest.raises(UnavailableError):
        await talk.ask("One", seconds=0.3)


async def test_check_names_what_to_fix(api: ClaudeApi, talk: Talk) -> None:
    good, bad = await talk.claude.check([ROLE.model, "claude-sonet", ROLE.model])
    assert good.problem is None and "`claude-sonet`" in str(bad.problem)
    api.key = "another"
    (finding,) = await talk.claude.check([ROLE.model, "claude-haiku-5-5"])
    assert "ANTHROPIC_API_KEY" in str(finding.problem)


@pytest.mark.parametrize("key", ["", "two\nlines", "“quoted”"])
def test_a_mangled_key_is_a_setup_error(api: ClaudeApi, key: str) -> None:
    with pytest.raises(SetupError, match="ANTHROPIC_API_KEY"):
        Claude(key, api.url)
