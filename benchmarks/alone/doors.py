"""The ways in. Each hands a customer the desk's posts as they arrive, since polling would blur the times."""

import asyncio
import re
import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import aiohttp

from benchmarks.alone.site import Site
from helpkin.core.state.people import Address
from tests.standins.playground import _words
from tests.standins.stage import DESK, Actor, Shown, Stage, until


@dataclass(frozen=True)
class Post:
    at: Address
    text: str
    buttons: tuple[str, ...]
    arrived: float = field(default_factory=time.perf_counter)


class Door(ABC):
    name: str

    def __init__(self) -> None:
        self.posts: dict[Actor, asyncio.Queue[Post]] = defaultdict(asyncio.Queue)

    @abstractmethod
    async def entrance(self, by: Actor) -> Address:
        """Where a new conversation begins."""

    @abstractmethod
    async def write(self, by: Actor, where: Address, text: str) -> None: ...

    @abstractmethod
    async def click(self, by: Actor, post: Post, label: str) -> None: ...

    @abstractmethod
    def mail(self, to: str) -> list[str]: ...

    def calls(self) -> Counter[str]:
        """To the platform's API, so far."""
        return Counter()


class _Staged(Door):
    def __init__(self, site: Site, stage: Stage) -> None:
        super().__init__()
        self._site, self._stage = site, stage

    async def entrance(self, by: Actor) -> Address:
        self._stage.id_of(by)
        return self._stage.help

    async def write(self, by: Actor, where: Address, text: str) -> None:
        await self._stage.write(by, where, text)

    async def click(self, by: Actor, post: Post, label: str) -> None:
        await self._stage.click(by, post.at, label)

    def mail(self, to: str) -> list[str]:
        return [letter.body for letter in self._site.mailbox.to(to)]

    def _deliver(self, to: Actor, shown: Shown, arrived: float) -> None:
        self.posts[to].put_nowait(Post(shown.at, shown.text, shown.buttons, arrived))


def _passing_on(add: Callable[..., Any], noted: Callable[[Any, float], None], *given: Any, **named: Any) -> Any:
    arrived = time.perf_counter()
    noted(message := add(*given, **named), arrived)
    return message


class SlackDoor(_Staged):
    name = "Slack"

    def __init__(self, site: Site) -> None:
        super().__init__(site, site.slack)
        self._workspace = site.slack.workspace
        self._workspace.add = partial(_passing_on, self._workspace.add, self._noted)

    def calls(self) -> Counter[str]:
        return self._site.slack.server.calls.copy()

    def _noted(self, message: Any, arrived: float) -> None:
        root = self._workspace.messages.get(message.thread)
        if message.by == DESK and (to := message.channel.partner or (root and root.by)):
            self._deliver(to, self._workspace.show(message), arrived)


class DiscordDoor(_Staged):
    name = "Discord"
    _LONGEST = 2000

    def __init__(self, site: Site) -> None:
        super().__init__(site, site.discord)
        self._discord, self._calls = site.discord, Counter[str]()
        self._discord.world.add_message = partial(_passing_on, self._discord.world.add_message, self._noted)

    async def write(self, by: Actor, where: Address, text: str) -> None:
        """Discord's client turns a long paste into a file."""
        if len(text) <= self._LONGEST:
            await super().write(by, where, text)
        else:
            pasted = self._discord.world.attach("message.txt", "text/plain; charset=utf-8", text.encode())
            await self._discord.write(by, where, "", attachments=[pasted])

    def calls(self) -> Counter[str]:
        made = self._discord.server.calls
        self._calls.update(" ".join([call.method, re.sub(r"/\{\w+\}", "", call.route)]) for call in made)
        made.clear()
        return self._calls.copy()

    def _noted(self, message: Any, arrived: float) -> None:
        for to in message.channel.members - {DESK} if message.author is DESK else ():
            self._deliver(to, self._discord._show(message), arrived)


class PlaygroundDoor(Door):
    """Sends what the page sends. A post has arrived when the page would have it."""

    name = "Playground"

    def __init__(self, http: aiohttp.ClientSession) -> None:
        super().__init__()
        self._http = http
        self._owners: dict[str, Actor] = {}
        self._views: dict[str, dict[str, Any]] = {}
        self._letters: list[dict[str, str]] = []

    async def entrance(self, by: Actor) -> Address:
        channel = (await self._do(do="begin"))["channel"]
        self._owners[channel] = by
        return Address(platform="local", channel=channel)

    async def write(self, by: Actor, where: Address, text: str) -> None:
        await self._do(do="write", channel=where.channel, text=text)

    async def click(self, by: Actor, post: Post, label: str) -> None:
        [button] = [one["id"] for one in self._views[str(post.at.message)]["buttons"] if one["label"] == label]
        await self._do(do="press", message=post.at.message, button=button)

    def mail(self, to: str) -> list[str]:
        return [letter["body"] for letter in self._letters if letter["to"] == to]

    async def watch(self) -> None:
        async with self._http.ws_connect("/live", max_msg_size=0) as socket:
            async for frame in socket:
                arrived, page = time.perf_counter(), frame.json()
                self._letters = page["letters"]
                for view in page["messages"]:
                    if view["id"] not in self._views and not view["by"] and (to := self._owners.get(view["channel"])):
                        at = Address(platform="local", channel=view["channel"], message=view["id"])
                        labels = tuple(button["label"] for button in view["buttons"])
                        self.posts[to].put_nowait(Post(at, _words(view), labels, arrived))
                    self._views[view["id"]] = view

    async def _do(self, **deed: object) -> dict[str, Any]:
        async with self._http.post("/do", json={"by": "jane", **deed}, raise_for_status=True) as response:
            return await response.json()


@asynccontextmanager
async def playground(output: Callable[[], str]) -> AsyncIterator[PlaygroundDoor]:
    url = (await until(lambda: re.search(r"http://127\.0\.0\.1:\d+", output()), "the playground", 120))[0]
    async with aiohttp.ClientSession(url, headers={"Origin": url}) as http:
        door = PlaygroundDoor(http)
        watching = asyncio.create_task(door.watch())
        try:
            yield door
        finally:
            watching.cancel()
