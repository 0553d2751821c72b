"""People using Slack."""

import html
import re
import time
from collections.abc import Mapping
from typing import Any, Self

from helpkin.adapters.slack.platform import Slack
from helpkin.adapters.slack.settings import SlackSettings
from helpkin.core.state.people import Address
from tests.standins.slack import blocks
from tests.standins.slack.blocks import Json
from tests.standins.slack.server import APP_TOKEN, BOT_TOKEN, Server
from tests.standins.slack.workspace import HELP, LOUNGE, MANIFEST, STAFF, STAFF_GROUP, TEAM
from tests.standins.stage import PNG, Actor, Mishap, Shown, Stage, until


class SlackStage(Stage):
    name = "slack"
    help = Address(platform=name, channel=HELP)
    lounge = Address(platform=name, channel=LOUNGE)
    staff = Address(platform=name, channel=STAFF)
    staff_group = STAFF_GROUP

    async def __aenter__(self) -> Self:
        self.server = Server()
        self.workspace = self.server.workspace
        self.violations = self.server.violations
        await self.server.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.server.stop()

    def settings(self) -> dict[str, Any]:
        return {"help_channels": [HELP], "staff_groups": [STAFF_GROUP], "api_url": f"{self.server.url}/api/"}

    def environment(self) -> dict[str, str]:
        return {"SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_APP_TOKEN": APP_TOKEN}

    def adapter(self, *, bot_token: str = BOT_TOKEN, app_token: str = APP_TOKEN, **settings: object) -> Slack:
        chosen = SlackSettings.model_validate(self.settings() | settings)
        return Slack(chosen, bot_token=bot_token, app_token=app_token, staff_channels=[STAFF])

    @property
    def connected(self) -> bool:
        return bool(self.server.connections)

    def id_of(self, actor: Actor) -> str:
        return self.workspace.id_of(actor)

    def mention(self, actor: Actor) -> str:
        return f"<@{self.id_of(actor)}>"

    def dm(self, actor: Actor) -> Address:
        return Address(platform=self.name, channel=self.workspace.dm(actor).id)

    async def write(self, by: Actor, where: Address, text: str, *, file: str | None = None) -> Address:
        content: Json = {"text": _typed(text)}
        if file:
            shared = self.workspace.new_file(file, len(PNG), self.server.url)
            self.workspace.data[shared["id"]] = PNG
            content |= {"subtype": "file_share", "files": [shared]}
        return self.write_raw(by, where, content)

    def write_raw(self, by: Actor, where: Address, content: Json) -> Address:
        """Add a message with these fields, as Slack would send them."""
        return self.workspace.add(by, self.workspace.channel(where.channel), where.thread or where.message, content).at

    async def edit(self, at: Address, text: str) -> None:
        message = self.workspace.message(at.channel, at.message)
        self.workspace.change(message, message.content | {"text": _typed(text)})

    async def delete(self, at: Address) -> None:
        message = self.workspace.message(at.channel, at.message or at.thread)
        self.workspace.remove(message, whole_thread=at.message is None)

    async def click(self, by: Actor, at: Address, label: str) -> tuple[str, ...]:
        message = self.workspace.messages[at.message or ""]
        container = {"type": "message", "channel_id": at.channel, "message_ts": message.ts}
        body = {
            "container": container | {"is_ephemeral": message.only_for is not None},
            "channel": {"id": at.channel},
            "response_url": self.server.response_url(by, message.channel),
        }
        if thread := self.workspace.wire(message).get("thread_ts"):
            body["container"]["thread_ts"] = thread
        if not message.only_for:
            body["message"] = self.workspace.wire(message)
        return await self._press(by, message.content["blocks"], label, body)

    async def open_home(self, by: Actor, tab: str = "home") -> None:
        self.server.announce(
            {"type": "app_home_opened", "user": self.id_of(by), "channel": self.dm(by).channel, "tab": tab}
        )

    async def click_home(self, by: Actor, label: str) -> tuple[str, ...]:
        view = self.workspace.homes[by]
        return await self._press(by, view["blocks"], label, {"container": {"type": "view"}, "view": view})

    async def fill(self, by: Actor, answers: Mapping[str, str | Actor]) -> None:
        view, left, values = self.server.methods.forms.pop(by), dict(answers), {}
        for block in view["blocks"]:
            element, label = block["element"], block["label"]["text"]
            given = left.pop(label, element.get("initial_value") or element.get("initial_user"))
            assert given or block.get("optional"), f"{label} must be filled in"
            answer = self.id_of(given) if isinstance(given, Actor) else given or None
            assert len(answer or "") <= element.get("max_length", 3000), f"{label} does not take that much"
            kind = "selected_user" if element["type"] == "users_select" else "value"
            values[block["block_id"]] = {element["action_id"]: {"type": element["type"], kind: answer}}
        assert not left, f"the form has no {list(left)}"
        await self._interact(by, {"type": "view_submission", "view": {**view, "state": {"values": values}}})

    async def command(self, by: Actor, text: str, *, naming: Actor | None = None) -> None:
        (command,) = MANIFEST["features"]["slash_commands"]
        self.server.methods.use("commands")
        channel = self.workspace.channel(STAFF if by.staff else HELP)
        if naming:
            text += f" <@{self.id_of(naming)}|{naming.name}>" if command["should_escape"] else f" @{naming.name}"
        body = {"command": command["command"], "text": _typed(text), "user_id": self.id_of(by), "team_id": TEAM}
        body |= {"channel_id": channel.id, "response_url": self.server.response_url(by, channel)}
        await self._send("slash_commands", body | {"trigger_id": self._trigger(by)})

    async def drop_socket(self) -> None:
        await self.server.hang_up()

    def spoil_post(self, mishap: Mishap, *, after: int = 0) -> None:
        self.server.mishaps.extend([*[None] * after, mishap])

    def revoke_token(self) -> None:
        self.server.revoked = True

    def shown(self) -> list[Shown]:
        return self.workspace.shown()

    def shown_in(self, place: Address) -> list[Shown]:
        """A thread begins with its root, which is also at the top level."""
        return [
            shown
            for shown in self.shown()
            if shown.at.channel == place.channel and place.thread in (shown.at.thread, shown.at.message)
        ]

    def acknowledged(self, at: Address) -> bool:
        return bool(self.workspace.message(at.channel, at.message).reactions)

    async def _press(self, by: Actor, parts: list[Json], label: str, body: Json) -> tuple[str, ...]:
        offered = {button["text"]["text"]: button for button in reversed(blocks.buttons(parts))}
        assert label in offered, f"no {label!r} among {list(offered)}"
        self.server.methods.forms.pop(by, None)
        action = {"block_id": "auto", **offered[label], "action_ts": self.workspace.stamp()}
        await self._interact(by, {**body, "type": "block_actions", "actions": [action]})
        return tuple(block["label"]["text"] for block in self.server.methods.forms.get(by, {}).get("blocks", ()))

    async def _interact(self, by: Actor, body: Json) -> None:
        assert MANIFEST["settings"]["interactivity"]["is_enabled"]
        who = {"user": {"id": self.id_of(by), "team_id": TEAM}, "team": {"id": TEAM}}
        await self._send("interactive", {**body, **who, "trigger_id": self._trigger(by)})

    async def _send(self, kind: str, body: Json) -> None:
        assert self.connected, "the desk is not connected"
        envelope = self.server.send(kind, body)
        await until(lambda: envelope not in self.server.unacknowledged, "an acknowledgement")

    def _trigger(self, by: Actor) -> str:
        trigger = self.workspace.stamp()
        self.server.methods.triggers[trigger] = (by, time.monotonic())
        return trigger


def _typed(text: str) -> str:
    """Slack's client escapes everything but the mentions that it put there."""
    return re.sub(r"&lt;(@U\d{8}(\|[^&]*)?)&gt;", r"<\1>", html.escape(text, quote=False))
