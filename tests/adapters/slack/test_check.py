import subprocess
import sys
from collections import deque

import pytest
from aiohttp import web

from helpkin.core.ports.checks import Finding
from tests.adapters.slack.rig import Rig
from tests.standins.slack.server import APP_TOKEN, BOT_TOKEN


async def problems(rig: Rig, **changes: object) -> list[Finding]:
    slack = rig.stage.adapter(**changes)
    try:
        return [finding for finding in await slack.check() if finding.problem]
    finally:
        await slack.close()


async def test_a_sound_workspace_has_no_problems(offline: Rig) -> None:
    assert await problems(offline) == []


@pytest.mark.parametrize(
    ("changes", "fix", "fatal"),
    [
        ({"bot_token": ""}, "SLACK_BOT_TOKEN", True),
        ({"bot_token": APP_TOKEN}, "SLACK_BOT_TOKEN", True),
        ({"app_token": BOT_TOKEN}, "SLACK_APP_TOKEN", True),
        ({"app_token": "xapp-wrong"}, "SLACK_APP_TOKEN", True),
        ({"help_channels": ["#help"]}, "not its name", False),
        ({"help_channels": ["C0STAFF"]}, "Take it out of `help_channels`", True),
        ({"private_channels": ["C0LOUNGE"]}, "Make it private", False),
        ({"staff_users": ["sam"]}, "Copy member ID", False),
        ({"staff_groups": ["@support"]}, "begins with S", False),
    ],
)
async def test_a_wrong_setting_gives_its_fix(offline: Rig, changes: dict[str, object], fix: str, fatal: bool) -> None:
    (finding,) = await problems(offline, **changes)
    assert fix in finding.problem and finding.fatal is fatal


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        ({"is_private": False}, "Make it private"),
        ({"is_ext_shared": True}, "Disconnect"),
        ({"is_pending_ext_shared": True}, "Disconnect"),
        ({"is_member": False}, "/invite"),
        ({"is_archived": True}, "Unarchive"),
    ],
)
async def test_an_unfit_staff_channel_is_fatal(offline: Rig, flags: dict[str, bool], fix: str) -> None:
    offline.stage.workspace.channel(offline.stage.staff.channel).flags = flags
    (finding,) = await problems(offline)
    assert fix in finding.problem and finding.fatal


@pytest.mark.parametrize(("scope", "fatal"), [("chat:write", True), ("reactions:write", False)])
async def test_a_missing_scope_is_named(offline: Rig, scope: str, fatal: bool) -> None:
    offline.stage.server.methods.scopes.remove(scope)
    (finding,) = await problems(offline)
    assert scope in finding.problem and finding.fatal is fatal


async def test_an_outage_leaves_the_staff_channel_unproven(offline: Rig) -> None:
    offline.stage.server.failures["apps.connections.open"] = deque([web.Response(status=503)])
    (finding,) = await problems(offline)
    assert "did not answer" in finding.problem and finding.fatal


def test_the_settings_load_without_slacks_libraries() -> None:
    code = "import sys, adapters.slack.settings; sys.exit(any(name.startswith('slack') for name in sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
