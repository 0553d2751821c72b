import re
import signal

import pytest

from tests.process.rig import Installation
from tests.standins.claude import ClaudeApi, use
from tests.standins.discord import DiscordStage
from tests.standins.mail import Mailbox
from tests.standins.slack import SlackStage
from tests.standins.stage import JANE, OMAR, SAM, Shown, Stage, until

TWICE, A_YEAR = "I was charged twice for my zeppelin lessons", "I never meant to renew the marmalade plan for a year"
SUMMARY = "Billed twice for zeppelin lessons"


async def offered(stage: Stage, label: str) -> Shown:
    return (await until(lambda: [shown for shown in stage.shown() if label in shown.buttons], label))[-1]


@pytest.mark.parametrize("platform", [SlackStage, DiscordStage])
async def test_two_refunds_across_a_crash_and_logs_that_hold_no_secret(platform, tmp_path):
    async with platform() as stage, ClaudeApi() as claude, Mailbox() as mail, Installation(tmp_path, stage) as desk:
        desk.environment |= {"ANTHROPIC_API_KEY": claude.key, "ANTHROPIC_BASE_URL": claude.url, "SMTP_URL": mail.url}
        claude.will(
            [use("transfer_to_billing", reason=SUMMARY, context=SUMMARY, intent="refund", mood="calm")],
            [use("process_refund", reference="INV-1002", amount="49.99", reason=SUMMARY)],
            [use("process_refund", reference="INV-1003", amount="240.00", reason=A_YEAR)],
        )
        desk.settings["operations"] = {"log_level": "debug"}
        first = await desk.run()
        stage.spoil_post("reply_lost", after=1)
        await stage.write(JANE, stage.help, TWICE)
        private = (await stage.sees("email address")).at.place
        await stage.write(JANE, private, "jane@example.com")
        (code,) = re.findall(r"\d{6}", (await mail.wait_for("jane@example.com")).body)
        await stage.write(JANE, private, code)
        await stage.click(JANE, (await offered(stage, "Confirm")).at, "Confirm")
        await stage.sees("$49.99 for INV-1002 has been refunded", private)

        await stage.write(JANE, private, A_YEAR)
        card = await offered(stage, "Approve")

        await first.stop(signal.SIGKILL)
        await until(lambda: not stage.connected, "the socket to close")
        await stage.write(OMAR, stage.help, "I want to talk to a human")
        del desk.settings["operations"]
        second = await desk.run()
        await stage.sees("passed this to the team")
        await stage.click(SAM, card.at, "Approve")
        await stage.sees("$240.00 for INV-1003 has been refunded", private)
        assert await second.stop() == 0 and second.logs[-1]["event"] == "stopped"

    assert stage.violations == [] and not claude.lines
    assert sum("has been refunded" in shown.text for shown in stage.shown_in(private)) == 2
    assert all(who == JANE or who.staff for shown in stage.shown() if "INV-" in shown.text for who in shown.readers)
    assert all(len(process.logs) == len(process.output.splitlines()) for process in desk.processes)
    logs = "".join(process.output for process in desk.processes)
    assert "handoff.started" in logs and not re.search(rf"(?<![\d.]){code}", logs)
    secrets = (claude.key, *stage.environment().values(), "zeppelin", "marmalade", "a human", "jane@", "Jane")
    assert [secret for secret in secrets if secret in logs] == []
