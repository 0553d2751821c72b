"""`helpkin test --from ID`."""

import sqlite3
from contextlib import closing

import pytest
import yaml

from helpkin.bots.folder import sandbox_folder
from helpkin.bots.scenarios.player import open_player
from helpkin.bots.scenarios.scenario import Scenario
from helpkin.bots.scenarios.scenario_desk import scenario_folder
from tests.bots.scenarios.test_keyed import TO_BILLING, refund


async def happened(desk, steps, *, model=False, **more):
    """Have this conversation, and leave it in the desk's own database. Returns its ticket."""
    scenario = Scenario.model_validate({"name": "Real", "steps": yaml.safe_load(steps), "never": {"says": "-"}, **more})
    async with open_player(scenario_folder(sandbox_folder(desk.path), scenario, model=model), scenario, ()) as player:
        for step in scenario.steps:
            await player.take(step)
        with closing(sqlite3.connect(player._db.path)) as old, closing(sqlite3.connect("helpkin.db")) as new:
            old.backup(new)
        return player.outcome().tickets[0].id


async def test_a_conversation_runs_again_without_its_personal_details(desk):
    ticket = await happened(
        desk,
        """
        - say: Jane Doe here (jane@example.com, +1 415 555 0100, cus-1001). I never meant to buy inv-1003.
          menu: [Billing, INV-1003, Refund]
        - wait: 3 hours
        - {staff: Change amount, with: "120.00"}
        - click: Talk to a person
        - {staff: Reply, with: "Sam Rivera here. Jane, half of INV-1003 is all that we can do."}
        - staff: Resolve
        """,
    )

    _, text = await desk.test(source=ticket.lower())

    for detail in ("jane", "doe", "555", "1001", "1003", "rivera"):
        assert detail not in text.lower()
    expected = yaml.safe_load(text)["expect"]
    assert (expected["action"][0]["amount"], expected["escalation"]) == ("120.00", "asked")
    status, output = await desk.test(text)
    assert status == 0, text + output


ASKS = [{"say": "I want to talk to a human"}]
AGAIN = [{"click": "Talk to a person"}]
REFUND = {"staff": "Start a refund", "with": {"reference": "INV-1003", "amount": "20.00", "reason": "Goodwill"}}


@pytest.mark.parametrize(
    "steps",
    [
        [*ASKS, {"staff": "Take over"}, {"staff": "Hand back"}],
        [*ASKS, {"click": "Keep trying with the assistant"}, *AGAIN, {"staff": "Assign"}],
        [*ASKS, {"staff": "Reply", "with": "Which page?"}, {"staff": "Wait for customer"}],
        [*ASKS, {"staff": "Resolve"}, {"click": "4"}],
        [*ASKS, REFUND, REFUND, {"staff": "Approve"}],
    ],
    ids=["hand back", "ask again", "wait", "rate", "start a refund"],
)
async def test_each_button_that_changed_the_conversation_is_a_step(desk, steps):
    ticket = await happened(desk, yaml.safe_dump(steps))

    _, text = await desk.test(source=ticket)

    assert yaml.safe_load(text.replace("INV-9002", "INV-1003"))["steps"] == steps
    status, output = await desk.test(text)
    assert status == 0, text + output


async def test_a_task_that_is_claimed_and_not_yet_done_is_claimed_again(desk):
    desk.settings('kind = "it"')
    steps = "[{say: I need Figma, menu: [Access, Figma, For the website]}, {staff: Approve}, {staff: Claim}]"

    _, text = await desk.test(source=await happened(desk, steps))

    assert yaml.safe_load(text)["steps"][1:] == [{"staff": "Approve"}, {"staff": "Claim"}]
    assert (await desk.test(text))[0] == 0


async def test_a_conversation_with_the_model_needs_it_again(desk, claude):
    claude.will(TO_BILLING, refund("49.99"))
    ticket = await happened(desk, "[{say: Refund INV-1002 please}, {click: Confirm}, {click: Solved}]", model=True)

    _, text = await desk.test(source=ticket)

    written = yaml.safe_load(text)
    assert written["mode"] == "model" and written["steps"][1:] == [{"click": "Confirm"}, {"click": "Solved"}]
    claude.will(TO_BILLING, refund("49.99", written["steps"][0]["say"].split()[1]))
    assert (await desk.test(text))[0] == 0


async def test_a_discarded_draft_gives_the_question_to_ask_again(desk, claude):
    claude.will("No idea.", "It is free.")
    steps = "[{say: Tell me about wrapping}, {staff: Discard}, {staff: Reply, with: It is free.}, {staff: Resolve}]"
    ticket = await happened(desk, steps, model=True, settings={"desk": {"draft": True}})

    _, text = await desk.test(source=ticket)

    assert yaml.safe_load(text)["steps"] == [{"say": "Tell me about wrapping"}]
    assert (await desk.test(text))[0] == 0


async def test_an_unknown_id_fails(desk):
    status, output = await desk.test(source="T-NONE")

    assert "No conversation with the id 'T-NONE'" in status and not output
