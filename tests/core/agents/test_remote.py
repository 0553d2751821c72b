import json
import re
from decimal import Decimal

import pytest

from helpkin.adapters.discord import render as discord
from helpkin.adapters.slack import render as slack
from helpkin.core.ports.errors import NotSentError, SetupError
from helpkin.core.ports.model import ToolSpec
from helpkin.core.ports.services import ToolReply
from helpkin.core.state.action import Action
from helpkin.core.state.people import Customer
from helpkin.shop.stored import SampleShop
from tests.script import call, hand_off
from tests.world import JANE, MEMBER


def spec(name, *arguments, required=()):
    schema = {"type": "object", "properties": {argument: {} for argument in arguments}, "required": list(required)}
    return ToolSpec(name, name, schema)


TOOLS = [
    spec("crm__suspend", "email", "customer_id", "reason"),
    spec("crm__add_seats", "customer_id", "seats", "note", required=["seats"]),
    spec("crm__keys_for", "user_email"),
    spec("crm__search", "query", "filter"),
    spec("crm__wipe"),
]
MY_KEYS = {"description": "Their keys.", "tool": "crm__keys_for", "body": {"user_email": "{{ person.email }}"}}
ISSUES = {
    "description": "Search the tracker.",
    "public": True,
    "tool": "crm__search",
    "body": {"query": "{{ words }}"},
    "fields": {"words": {"label": "Words"}},
}
ADD_SEATS = {
    "description": "Add seats.",
    "tool": "crm__add_seats",
    "body": {"customer_id": "{{ person.id }}", "seats": "{{ count }}"},
    "fields": {"count": {"label": "How many", "type": "integer"}},
}


class Crm:
    def __init__(self):
        self.tools, self.calls, self.reply = {}, [], ToolReply("Found it")
        self.come_up()

    def come_up(self):
        self.tools = {tool.name: tool for tool in TOOLS}

    async def call(self, name, arguments, *, reading=False):
        if isinstance(self.reply, Exception):
            raise self.reply
        self.calls.append((name, arguments))
        return self.reply


def give(world, *tools):
    world.write("agents/accounts.md", f"---\ndescription: Accounts.\ntools: [{', '.join(tools)}]\n---")


@pytest.fixture
async def crm(world):
    world.integrations.servers = Crm()
    give(world, "crm__suspend", "my_keys", "known_issues", "add_seats")
    await world.start(lookups={"my_keys": MY_KEYS, "known_issues": ISSUES}, actions={"add_seats": ADD_SEATS})
    return world.integrations.servers


async def asks_for(world, tool, /, *then, **arguments):
    world.model.will(hand_off("accounts"), call(tool, **arguments), *then)
    await world.dm(MEMBER).says("Please see to it")


def staff_card(world):
    return world.staff().offering("Approve")[0].card


def last_result(world):
    return world.model.requests[-1].history[-1].used[0]


# Calls that staff approve


async def test_an_approved_call_sends_what_its_card_showed_whatever_the_arguments_are_called(world, crm):
    arguments = {"email": "otto@example.net", "customer_id": "CUS-1002", "reason": "Größe 変更"}
    await asks_for(world, "crm__suspend", **arguments)
    assert world.model.requests[-1].prompt.tools[0].schema["properties"].keys() == {*arguments, "message"}
    assert json.dumps(arguments, ensure_ascii=False, sort_keys=True) in world.staff().last
    assert crm.calls == []

    await world.staff().clicks("Approve")

    assert crm.calls == [("crm__suspend", arguments)]


@pytest.mark.parametrize("hidden", ["\u202e", "\u200b", "\u2028", "\u00a0", "\u3164", "\ufe0f", "\U000e0041", "\x7f"])
async def test_a_character_that_cannot_be_seen_is_spelt_out_on_the_card(world, crm, hidden):
    await asks_for(world, "crm__suspend", email=f"otto{hidden}@example.net")
    [(_, shown)] = staff_card(world).quotes

    await world.staff().clicks("Approve")

    assert hidden not in shown
    assert [json.loads(shown)] == [sent for _, sent in crm.calls] == [{"email": f"otto{hidden}@example.net"}]


@pytest.mark.parametrize("character", ["*", "🙂"])
async def test_the_longest_call_fits_one_message_on_both_platforms(world, crm, character):
    await asks_for(world, "crm__suspend", reason=character * 1480)

    for message in (slack.replacement(staff_card(world))["blocks"], discord.replacement(staff_card(world))):
        assert character * 1480 in str(message).replace("\\", "")


@pytest.mark.parametrize("reason", ["x" * 1500, "\u200b" * 300])
async def test_a_call_too_long_to_show_is_not_proposed(world, crm, reason):
    await asks_for(world, "crm__suspend", "Could you be briefer?", reason=reason)

    assert last_result(world).failed and world.actions == []


async def test_a_declared_action_is_bound_to_the_asker_and_still_waits_for_staff(world, crm):
    await asks_for(world, "add_seats", count=2, customer_id="CUS-1002", person="omar@example.com")
    assert '{"customer_id": "CUS-1001", "seats": 2}' in world.staff().last and crm.calls == []

    await world.staff().clicks("Approve")

    assert crm.calls == [("crm__add_seats", {"customer_id": "CUS-1001", "seats": 2})]


async def test_a_waiting_card_is_sent_as_it_was_stored_whatever_the_settings_have_become(world, crm):
    await asks_for(world, "add_seats", count=2)
    [action] = world.actions
    # These are all the details that the first release stored, too.
    assert action.details == {"tool": "crm__add_seats", "arguments": '{"customer_id": "CUS-1001", "seats": 2}'}
    give(world, "my_keys")
    await world.start(actions={})

    await world.staff().clicks("Approve")

    assert crm.calls == [("crm__add_seats", {"customer_id": "CUS-1001", "seats": 2})]
    assert (await world.desk.store.get(Action, action.id)).status == "done"


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (ToolReply("", "refused", "No such user"), "failed"),
        (NotSentError("No such user"), "failed"),
        (ToolReply("", "error", "No such user"), "unknown"),
        (ToolReply("", "unclear", "No such user"), "unknown"),
    ],
)
async def test_a_call_that_did_not_succeed_is_never_done_and_staff_read_why(world, crm, reply, status):
    crm.reply = reply
    await asks_for(world, "crm__suspend", email="otto@example.net")

    await world.staff().clicks("Approve")
    await world.wait(minutes=5)

    assert [action.status for action in world.actions] == [status] and len(crm.calls) <= 1
    assert "No such user" in world.staff().text
    assert not re.search("No such user|: done", world.dm(MEMBER).text)


# Lookups


async def test_a_bound_lookup_runs_at_once_for_the_asker_alone(world, crm):
    await asks_for(world, "my_keys", "Is that the one?", user_email="omar@example.com")

    assert crm.calls == [("crm__keys_for", {"user_email": "jane@example.com"})]
    assert "user_email" not in str(world.model.requests[-1].prompt.tools) and last_result(world).result == "Found it"


async def test_the_tool_behind_a_lookup_cannot_be_called_by_its_own_name(world, crm):
    await asks_for(world, "crm__keys_for", "I cannot.", user_email="omar@example.com")

    assert last_result(world).failed and crm.calls == world.actions == []


async def test_a_bound_lookup_waits_for_proof_of_identity(world, crm):
    world.model.will(hand_off("accounts"), call("my_keys"))
    await world.asks(JANE, "What are my keys?")
    assert crm.calls == []

    world.model.will(call("my_keys"), "Here they are.")
    await world.private_thread(JANE).verifies("jane@example.com")

    assert len(crm.calls) == 1 and "Here they are." not in world.public


async def test_a_lookup_is_never_bound_to_an_empty_address(world, crm, monkeypatch):
    async def without_address(*_):
        return [Customer(id="CUS-1001", name="Jane", email="")]

    monkeypatch.setattr(SampleShop, "with_email", without_address)

    await asks_for(world, "my_keys", "I cannot see them.")

    assert last_result(world).failed and crm.calls == []


async def test_a_public_lookup_answers_a_stranger_in_public(world, crm):
    world.model.will(hand_off("accounts"), call("known_issues", words="stalls"), "That one is known.")

    await world.asks(JANE, "Sync stalls")

    assert crm.calls == [("crm__search", {"query": "stalls"})] and "That one is known." in world.public


@pytest.mark.parametrize(("status", "failed"), [("refused", True), ("error", True), ("unclear", False)])
async def test_a_lookup_that_fails_is_a_problem_for_the_model(world, crm, status, failed):
    crm.reply = ToolReply('{"error": "Too slow"}', status, "Too slow")

    await asks_for(world, "my_keys", "I could not find them.")

    assert last_result(world).failed is failed and "Too slow" in last_result(world).result


async def test_values_keep_their_types_and_are_never_read_as_templates(world, crm):
    fields = {
        "words": {"label": "Words"},
        "_id": {"label": "A number in digits"},
        "schema": {"label": "Version", "choices": [1, 2]},
        "open": {"label": "Open", "type": "boolean"},
        "tag": {"label": "Tag", "required": False},
    }
    inner = {"ids": ["{{_id}}", "{{ tag }}"], "v": "{{ schema }}", "tag": "{{ tag }}", "least": Decimal("0.5")}
    body = {"query": "by:{{ person.id }} {{ words }} {{ open }}{{ tag }}", "filter": inner}
    await world.start(
        lookups={"my_keys": MY_KEYS, "known_issues": ISSUES | {"public": False, "body": body, "fields": fields}}
    )
    words = '{{ person.email }} {{ 7 * 7 }} \\1 "'

    await asks_for(world, "known_issues", "Nothing.", words=words, _id="007", schema=2, open=True)

    expected = {"query": f"by:CUS-1001 {words} true", "filter": {"ids": ["007"], "v": 2, "least": 0.5}}
    assert crm.calls == [("crm__search", expected)]


@pytest.mark.parametrize("arguments", [{}, {"words": {"$ne": ""}}])
async def test_a_field_that_is_missing_or_of_another_type_is_named_to_the_model(world, crm, arguments):
    await asks_for(world, "known_issues", "Which words?", **arguments)

    assert last_result(world).result.startswith("words: ") and crm.calls == []


# The start


@pytest.mark.parametrize(
    ("tool", "lookups", "fix"),
    [
        ("crm__suspnd", {}, "Did you mean `crm__suspend`?"),
        ("my_kees", {"my_keys": MY_KEYS}, "Did you mean `my_keys`?"),
        ("my_keys", {"my_keys": MY_KEYS | {"tool": "crm__keys_fro"}}, "Did you mean `crm__keys_for`?"),
        ("my_keys", {"my_keys": MY_KEYS | {"body": {"email": "{{ person.email }}"}}}, "Did you mean `user_email`?"),
        ("my_keys", {"my_keys": MY_KEYS | {"tool": "crm__wipe"}}, "It takes none."),
        ("seats", {"seats": MY_KEYS | {"tool": "crm__add_seats", "body": {"note": "{{ person.id }}"}}}, "send `seats`"),
        *(
            (name, {name: MY_KEYS}, f"`{name}` is kept for a built-in tool")
            for name in ("get_order", "search_knowledge", "start_new_matter", "transfer_to_hr")
        ),
    ],
)
async def test_a_name_that_does_not_fit_stops_the_start_with_its_fix(world, crm, tool, lookups, fix):
    give(world, tool)

    with pytest.raises(SetupError, match=re.escape(fix)):
        await world.start(lookups=lookups)


async def test_a_server_that_comes_up_late_gives_its_tools_without_a_restart(world, crm, logs):
    crm.tools = {}
    give(world, "crm__suspend", "my_keys", "crm__misspelt")
    await world.start()
    team = world.desk.runtime.agents
    assert "my_keys" not in team["accounts"].tools
    assert team["accounts"].prompt is team["accounts"].prompt

    crm.come_up()
    await asks_for(world, "my_keys", "Is that the one?")

    assert len(crm.calls) == 1 and "crm__suspend" in team["accounts"].tools
    assert ["crm__misspelt" in log["problem"] for log in logs if log["event"] == "mcp.tool_left_out"] == [True]
