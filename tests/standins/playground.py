"""The playground as a stage. People send the requests that its page sends, and see the data that the page draws."""

import base64
import html
import re
from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Any, NoReturn, Self

import aiohttp

from helpkin.adapters.local import HELP, LOCAL, STAFF, LocalChat, Mailbox
from helpkin.adapters.playground.scene import Mode, Role, Scene
from helpkin.adapters.playground.server import Playground
from helpkin.adapters.playground.view import Json, message_view
from helpkin.core.ports.checks import Finding
from helpkin.core.state.people import Address, Person
from tests.standins.stage import ACTORS, PNG, Actor, Adapter, Shown, Stage

_PEOPLE = {actor.name.lower(): actor for actor in ACTORS if not actor.bot}


class _Adapter(LocalChat):
    """The local chat has no set-up to check and no connection to close."""

    async def check(self) -> list[Finding]:
        return []

    async def close(self) -> None:
        pass


async def _guided() -> Mode:
    return "guided"


async def _no_turns() -> dict:
    return {}


def _words(view: Json) -> str:
    pairs = [word for pair in (*view["facts"], *view["quotes"]) for word in pair]
    markdown = html.unescape(re.sub("<[^>]+>", "", view["html"]))
    links = [link["label"] for link in view["links"]]
    return "\n".join(
        filter(None, [view["badge"], view["title"], view["text"], markdown, *pairs, *links, view["footer"]])
    )


def _readers(view: Json) -> frozenset[Actor]:
    """By the pane that it is drawn in, since whoever has the page plays everyone."""
    if only := view["onlyFor"] or view["owner"]:
        return frozenset({_PEOPLE[only]})
    return frozenset(actor for actor in _PEOPLE.values() if actor.staff or view["channel"] != STAFF.channel)


class PlaygroundStage(Stage):
    """The chat is the platform and its adapter in one, so `adapter` always returns the same."""

    name = LOCAL
    help, staff, lounge = HELP, STAFF, Address(platform=LOCAL, channel="lounge")
    staff_group = "team"

    def __init__(self) -> None:
        self.violations = []
        self._chat, self._closing = _Adapter(), AsyncExitStack()
        self._forms: dict[Actor, tuple[Json, Json]] = {}
        people = {actor: Person(platform=LOCAL, id=handle, name=actor.name) for handle, actor in _PEOPLE.items()}
        customers = tuple(Role(person) for actor, person in people.items() if not actor.staff)
        staff = tuple(person for actor, person in people.items() if actor.staff)
        self._scene = Scene("A stage", customers, staff, _guided, _no_turns)

    async def __aenter__(self) -> Self:
        playground = Playground(self._chat, Mailbox(self._chat.pulse), self._scene)
        url = await self._closing.enter_async_context(playground.serving())
        self._http = await self._closing.enter_async_context(aiohttp.ClientSession(url, headers={"Origin": url}))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._closing.aclose()

    def settings(self) -> dict[str, Any]:
        return {}

    def environment(self) -> dict[str, str]:
        return {}

    def adapter(self) -> Adapter:
        return self._chat

    @property
    def connected(self) -> bool:
        return self._chat.healthy

    def id_of(self, actor: Actor) -> str:
        return actor.name.lower()

    def mention(self, actor: Actor) -> str:
        return f"@{actor.name}"

    def dm(self, actor: Actor) -> Address:
        return self._chat.dm(self.id_of(actor))

    async def write(self, by: Actor, where: Address, text: str, *, file: str | None = None) -> Address:
        files = [{"name": file, "media_type": "image/png", "data": base64.b64encode(PNG).decode()}] if file else []
        place = {"channel": where.channel, "thread": where.thread or where.message}
        answer = await self._do({"do": "write", "by": self.id_of(by), **place, "text": text, "files": files})
        return Address(platform=LOCAL, **place, message=answer.get("id"))

    async def edit(self, at: Address, text: str) -> None:
        await self._do({"do": "rewrite", "message": at.message, "text": text})

    async def delete(self, at: Address) -> None:
        await self._do({"do": "delete", "message": at.message})

    async def click(self, by: Actor, at: Address, label: str) -> tuple[str, ...]:
        async with self._http.ws_connect("/live") as socket:
            [view] = [view for view in (await socket.receive_json())["messages"] if view["id"] == at.message]
        [button] = [button["id"] for button in view["buttons"] if button["label"] == label]
        press = {"do": "press", "by": self.id_of(by), "message": at.message, "button": button}
        if (form := (await self._do(press))["form"]) is None:
            return ()
        self._forms[by] = press, form
        return tuple(field["label"] for field in form["fields"])

    async def fill(self, by: Actor, answers: Mapping[str, str | Actor]) -> None:
        press, form = self._forms.pop(by)
        given = {field["name"]: answers.get(field["label"], field["initial"]) for field in form["fields"]}
        words = {name: answer for name, answer in given.items() if isinstance(answer, str)}
        picked = {name: self.id_of(answer) for name, answer in given.items() if isinstance(answer, Actor)}
        await self._do({**press, "answers": words, "picked": picked})

    async def command(self, by: Actor, text: str, *, naming: Actor | None = None) -> None:
        await self.write(by, STAFF if by.staff else HELP, f"/helpkin {text} {self.mention(naming) if naming else ''}")

    def _needs_a_network(self, *_: object, **__: object) -> NoReturn:
        raise AssertionError("No network lies between the local chat and the desk. Give the test the `remote` fixture.")

    drop_socket = spoil_post = revoke_token = _needs_a_network

    def shown(self) -> list[Shown]:
        views = [(message, message_view(message, self._chat, self._scene)) for message in self._chat.messages]
        return [
            Shown(
                at=Address(platform=LOCAL, channel=view["channel"], thread=view["thread"], message=view["id"]),
                text=_words(view),
                buttons=tuple(button["label"] for button in view["buttons"]),
                pinged=frozenset(() if view["edited"] else (mention["id"] for mention in view["mentions"])),
                readers=_readers(view),
                ephemeral=view["onlyFor"] is not None,
                files=tuple((file.name, file.data) for file in message.files),
            )
            for message, view in views
            if view["by"] is None
        ]

    def acknowledged(self, at: Address) -> bool:
        message = self._chat.find(at.message)
        return message is not None and message_view(message, self._chat, self._scene)["seen"]

    async def _do(self, deed: Json) -> Json:
        async with self._http.post("/do", json=deed) as response:
            assert response.ok, await response.text()
            return await response.json()
