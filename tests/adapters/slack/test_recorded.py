"""The adapter against payloads that Slack really sent, and the stand-in against Slack's method reference."""

import json

from helpkin.core.state.events import ButtonClicked, MessagePosted, SlashCommand
from tests.adapters.slack.rig import DATA, Rig, needs_data
from tests.standins.slack.methods import SPECS

pytestmark = needs_data


def load(name: str) -> dict:
    return json.loads((DATA / name).read_text(encoding="utf-8"))


def test_the_stand_in_allows_nothing_that_slack_does_not() -> None:
    methods = load("methods.json")["methods"]
    # This copy of the reference lacks files.delete.
    for name, spec in ((name, spec) for name, spec in SPECS.items() if name != "files.delete"):
        real, required = methods[name], set(spec.required.split())
        assert set(real["required"]) - {"token"} <= required, name
        assert required | set(spec.optional.split()) <= real["args"].keys(), name
        scopes = set(real["scopes"].get("bot") or ())
        assert set(spec.scopes.split()) <= scopes and bool(spec.scopes) == bool(scopes), name
        assert real["json_input_supported"] or not spec.takes_json, name


async def test_every_recorded_payload_is_understood_or_let_go(rig: Rig) -> None:
    kinds = set()
    for name, body in load("payloads.json").items():
        event, action = body.get("event", {}), body.get("actions", [{}])[0]
        rig.stage.server.send("events_api" if event else "slash_commands" if "command" in body else "interactive", body)
        match await rig.settled():
            case [MessagePosted() as found]:
                at = (found.at.channel, found.at.thread, found.at.message)
                assert at == (event["channel"], event.get("thread_ts"), event["ts"]), name
                assert found.text and "<" not in found.text and found.by.id == event["user"], name
                assert [file.size for file in found.attachments] == [file["size"] for file in event.get("files", ())]
                assert found.at.direct == (event.get("channel_type") == "im"), name
            case [ButtonClicked() as found]:
                assert (found.button, found.at.thread) == (action["value"], body["container"]["thread_ts"]), name
            case [SlashCommand() as found]:
                assert f"{found.name} {found.text}".strip() == body["text"], name
            case found:
                from_person = event.get("type") in ("message", "app_mention") and "bot_id" not in event
                assert found == [] and not (from_person or "value" in action or "command" in body), name
        kinds.add(type(found))
    assert kinds == {MessagePosted, ButtonClicked, SlashCommand, list}
