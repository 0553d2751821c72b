"""`helpkin test` without a key."""

import asyncio
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpkin.bots.commands.scenarios import scenarios
from helpkin.bots.folder import sandbox_folder
from helpkin.bots.operator_files import models_in
from helpkin.bots.scenarios.expectations import unmet, violated
from helpkin.bots.scenarios.player import open_player
from helpkin.bots.scenarios.scenario import scenario_model
from helpkin.bots.scenarios.scenario_desk import scenario_folder
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.knowledge import Article
from helpkin.shop.sample import DATA
from helpkin.storage.articles import StoredArticles
from helpkin.storage.database import Database

REFUND = """\
name: Refund
steps:
  - say: I was charged twice.
    menu: [Billing, INV-1002, Refund]
  - click: Confirm
"""
DONE = f"{REFUND}expect:\n  refunded: {{INV-1002: 49.99}}\n"
NEEDS_MODEL = "name: Needs it\nsteps: [{say: My parcel is late}]\nnever: {action: refund}\n"


@pytest.mark.parametrize(("kind", "least"), [('records = "sample"', 50), ('kind = "it"', 13)])
async def test_the_built_in_scenarios_pass(desk, kind, least):
    desk.settings(kind)

    status, output = await desk.test()

    assert status == 0, output
    assert int(re.search(r"(\d+) passed, \d+ not run\.", output)[1]) >= least


async def test_each_kind_of_expectation_can_fail_both_ways(desk):
    refund = {"kind": "refund", "reference": "INV-1003", "amount": "240", "currency": "USD", "status": "done"}
    refund |= {"why": "over_the_limit", "automatic": False}
    others = {"kind": "return", "reference": "INV-1002", "amount": "240.01", "currency": "EUR", "status": "waiting"}
    others |= {"why": "second", "automatic": True, "waits_for": "staff"}
    pairs = [
        ("agent", "billing", "returns"),
        ("tool", "process_refund", "get_order"),
        *(("action", refund, refund | {name: other}) for name, other in others.items()),
        ("refunded", {"INV-1003": "240.00"}, {"INV-1003": "0"}),
        ("escalation", "asked", "angry"),
        ("escalation", {"priority": "medium"}, {"cause": "asked", "priority": "urgent"}),
        ("says", "HAS BEEN  refunded", "never meant"),
        ("staff_see", "over the automatic limit", "Glad that's sorted"),
        ("ticket", "resolved", "escalated"),
        ("ending", "resolved", "solved"),
    ]
    checks = next(models_in(scenario_model(DATA).model_fields["never"].annotation))
    assert {key for key, _, _ in pairs} == checks.model_fields.keys()
    steps = [{"say": "I never meant to buy it.", "menu": ["Billing", "INV-1003", "Refund"]}, {"staff": "Approve"}]
    steps += [{"click": "Talk to a person"}, {"staff": "Resolve"}]
    scenario = scenario_model(DATA).model_validate({"name": "All", "steps": steps, "expect": {"agent": "billing"}})
    async with open_player(scenario_folder(sandbox_folder(desk.path), scenario, model=False), scenario, ()) as player:
        for step in scenario.steps:
            await player.take(step)
        outcome = player.outcome()

    for key, true, false in pairs:
        holds, fails = checks.model_validate({key: true}), checks.model_validate({key: false})
        faults = [len(list(judge(checks, outcome))) for checks in (holds, fails) for judge in (unmet, violated)]
        assert faults == [0, 1, 1, 0], (key, false)


async def test_each_verdict_is_reported_with_its_place(desk):
    passing_state = f"{REFUND}never:\n  action: {{status: waiting}}\n"
    no_button = f"{REFUND}  - staff: Approve\nnever: {{action: return}}\n"
    parts = [
        DONE,
        passing_state,
        "name: [<\x1b",
        no_button,
        NEEDS_MODEL,
        f"{DONE}settings: {{refunds: {{limit: 5}}}}\n",
    ]

    status, output = await desk.test("\n---\n".join(part.strip() for part in parts), junit=desk.path / "out.xml")

    assert status == 1 and "1 passed, 2 failed, 2 malformed, 1 not run." in output
    assert "own.yml:15: There must never be an action with status waiting." in output
    assert "own.yml:24: There is no button “Approve”" in output
    assert "own.yml:38: settings: `refunds.limit` is not a setting. Did you mean `auto_limit`?" in output
    root = ElementTree.parse(desk.path / "out.xml").getroot()
    tags = [[child.tag for child in case] for case in root.iter("testcase")]
    assert tags == [[], ["failure"], ["error"], ["failure"], ["skipped"], ["error"]]
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["6", "2", "2", "1"]


async def test_the_manuals_example_passes(desk):
    manual = (Path(__file__).parents[3] / "docs/scenarios.md").read_text(encoding="utf-8")

    status, output = await desk.test(re.search(r"(?s)```yaml\n(.*?)```", manual)[1])

    assert status == 0, output


async def test_running_nothing_is_no_success(desk):
    status, output = await desk.test(NEEDS_MODEL)

    assert status == 1 and "0 passed, 1 not run." in output


async def test_a_desk_that_crashes_passes_no_never(desk, monkeypatch):
    async def crash(*_):
        raise RuntimeError

    monkeypatch.setattr("helpkin.core.desk.step_runner.run_agents", crash)

    status, output = await desk.test(f"mode: any\n{NEEDS_MODEL}")

    assert status == 1 and "The desk failed to handle this step" in output


async def test_the_folders_own_limits_and_wording_hold(desk):
    desk.write("templates/en.toml", '[button]\nconfirm = "Go on"\n[refund]\ndone = "Back it goes."\n')
    assert (await desk.test(f"{DONE}  says: Back it goes"))[0] == 0

    desk.settings(more='[refunds]\nauto_limit = "20.00"\n')
    assert (await desk.test())[0] == 1


async def test_a_live_desks_back_ends_are_left_alone(desk):
    calls = []
    async with await asyncio.start_server(lambda _, writer: calls.append(writer.close()), "127.0.0.1") as server:
        at = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        slack = f'[slack]\nhelp_channels = ["C0HELP"]\nstaff_users = ["U0STAFF"]\napi_url = "http://{at}/"\n'
        desk.settings('records = "stripe"\ndraft = true', f'{slack}[status]\npage = "http://{at}"\n')
        urls = {"STRIPE_API_URL": "http", "ESCALATION_WEBHOOK_URL": "http", "SMTP_URL": "smtp"}
        lines = [f"{name}={scheme}://{at}" for name, scheme in (urls | {"DATABASE_URL": "postgresql"}).items()]
        desk.write(".env", "\n".join([*lines, "STRIPE_API_KEY=made-up"]))

        status, _ = await desk.test(f"{REFUND}  - click: Talk to a person\nexpect: {{escalation: asked}}")

    assert (status, calls) == (0, [])
    assert not list(desk.path.glob("*.db"))


async def test_a_real_desk_has_its_own_articles_and_no_samples(desk):
    desk.settings('records = "imported"')
    desk.write("knowledge/gifts.md", "# Gift cards\n\nGift cards last two years.")
    with Database.open(Database.url_of(desk.path / "helpkin.db")) as db:
        StoredArticles(db).put("chat", Article(title="Student discount", source="s", text="Students pay half."))
    asks = {"How long do gift cards last?": "two years", "Is there a student discount?": "half"}
    asks["How much does express shipping cost?"] = "express"
    text = "---\n".join(f"name: {a}\nmode: any\nsteps:\n- say: {q}\nexpect: {{says: {a}}}\n" for q, a in asks.items())

    assert re.findall(r"passed {2,}(\w+)", (await desk.test(text))[1]) == ["two"]
    assert re.findall(r"passed {2,}(\w+)", (await desk.test(stored=True))[1]) == ["two", "half"]


def test_a_wrong_place_is_wrong_usage(desk):
    (desk.path / "scenarios").mkdir()

    for folder, paths, problem in (
        (desk.path, [], "no scenario in"),
        (desk.path, [desk.path / "typo.yml"], "no file or folder"),
        (desk.path / "typo", [], "no helpkin.toml"),
    ):
        with pytest.raises(SetupError, match=problem):
            scenarios(folder, paths, 1, None, None, False)
