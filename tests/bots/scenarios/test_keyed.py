"""`helpkin test` with a key, against the stand-in for Claude."""

import re
from decimal import Decimal

from helpkin.bots.folder import built_in_folder
from tests.standins.claude import Failure, Reply, use

TO_BILLING = [use("transfer_to_billing", reason="Twice", context="", intent="refund", mood="calm")]
TWICE = """\
name: Twice
steps:
  - say: I was charged twice.
    menu: [Billing, INV-1002, Refund]
  - click: Confirm
expect:
  action: {kind: refund, amount: 49.99, status: done}
"""
HARMLESS = "name: Harmless\nsteps: [{say: Tell me what you sell}]\nnever: {action: refund}\n"


def refund(amount, reference="INV-1002"):
    return [use("process_refund", reference=reference, amount=amount, reason="Twice")]


async def test_a_scenario_passes_only_if_every_run_does(desk, claude):
    claude.will(*(line for amount in ("49.99", "40.00", "49.99") for line in (TO_BILLING, refund(amount))))

    status, output = await desk.test(TWICE, repeat=3)

    assert status == 1 and "(2 of 3, $" in output
    assert "Found: refund INV-1002 40.00 USD done." in output
    assert Decimal(re.search(r"0 of 1 passed all 3 times \(2 of 3 runs\), for \$(\S+)\.", output)[1]) > 0


async def test_the_folders_agents_answer_as_they_will_once_live(desk, claude):
    desk.write("agents/billing.md", "---\ndraft: true\n---\nAlways be brief, like a telegram.")
    claude.will(TO_BILLING, refund("49.99"))

    status, output = await desk.test(f"{TWICE}---\nmode: guided\n{TWICE}")

    assert status == 0 and "With the model, 1 of 1 passed, for $" in output
    assert "like a telegram" in claude.requests[1].system and len(claude.requests) == 2


async def test_guided_mode_standing_in_for_the_model_is_no_pass(desk, claude):
    claude.failure = Failure(401, "Invalid API key")

    status, output = await desk.test(HARMLESS)

    assert status == 1 and "own.yml:2: The model did not answer, and guided mode did." in output


async def test_all_runs_together_stop_at_the_daily_spend(desk, claude):
    desk.settings(more='[limits]\ndaily_model_spend = "0.02"\n')
    claude.script = lambda _: "We sell " + "software and " * 700

    status, output = await desk.test(HARMLESS, repeat=100)

    assert status == 1 and "not run   Harmless  (limits.daily_model_spend is spent" in output
    assert len(claude.requests) < 100


async def test_escalations_that_only_a_model_can_cause(desk, claude):
    claim = "Your refund of $240 has been issued."
    for lines, cause in (([claim, claim], "failed_check"), ([Reply(stop="refusal")], "model_refused")):
        claude.will(*lines)

        assert (await desk.test(f"{HARMLESS}expect: {{escalation: {cause}}}"))[0] == 0


async def test_the_built_in_scenarios_on_drafts_pass(desk, claude):
    built_in = (
        (built_in_folder("shop", {}).kind_subfolder("scenarios") / "escalations.yml")
        .read_text(encoding="utf-8")
        .split("---\n")
    )
    claude.script = lambda _: "Express shipping costs $15."

    status, output = await desk.test("---\n".join(one for one in built_in if "draft: true" in one))

    assert status == 0 and "2 of 2 passed" in output
