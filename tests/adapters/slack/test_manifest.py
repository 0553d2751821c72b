import json
from datetime import UTC, datetime
from pathlib import Path

import jsonschema

from helpkin.adapters.slack.check import SCOPES
from helpkin.core.state.cards import Card
from helpkin.core.state.events import MessagePosted
from helpkin.core.state.files import File
from tests.adapters.slack.rig import DATA, Rig, needs_data
from tests.standins.slack.workspace import MANIFEST
from tests.standins.stage import EMPLOYEE, PNG

ASKED = set(MANIFEST["oauth_config"]["scopes"]["bot"])


@needs_data
def test_the_manifest_passes_slacks_schema() -> None:
    schema = json.loads((DATA / "manifest.schema.1.0.0.json").read_text(encoding="utf-8"))
    assert list(jsonschema.validators.validator_for(schema)(schema).iter_errors(MANIFEST)) == []


def test_every_scope_is_checked_and_explained() -> None:
    page = (Path(__file__).parents[3] / "docs/slack.md").read_text(encoding="utf-8")
    assert SCOPES.keys() == ASKED
    assert [scope for scope in ASKED if f"`{scope}`" not in page] == []


async def test_every_scope_is_used(rig: Rig) -> None:
    stage, slack = rig.stage, rig.slack
    await stage.write(EMPLOYEE, stage.help, "hello", file="shot.png")
    said = await rig.next(MessagePosted)
    await slack.download(said.attachments[0], 1000)
    await slack.acknowledge(said.at)
    await slack.open("P-1", said.by, said.at, Card(text="Hi"), again=False)
    await slack.upload("P-2", stage.staff, File(id="F", name="a.png", media_type="image/png", data=PNG), again=True)
    await stage.command(EMPLOYEE, "help")
    await slack.check()

    assert [batch async for batch in slack.missed(datetime.fromtimestamp(0, UTC), [])] == [[said]]
    assert stage.server.methods.used_scopes == ASKED
