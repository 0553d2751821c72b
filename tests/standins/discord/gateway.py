"""The gateway: sessions that identify, get events, and resume."""

import json
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from tests.standins.discord.rules import Json
from tests.standins.discord.world import DM, FORUM, TEXT, VIEW, Channel, World
from tests.standins.stage import DESK

_DISPATCH, _HEARTBEAT, _IDENTIFY, _RESUME, _INVALID_SESSION, _HELLO, _HEARTBEAT_ACK = 0, 1, 2, 6, 9, 10, 11
_GUILDS, _GUILD_MESSAGES, _DIRECT_MESSAGES, _CONTENT = 1, 1 << 9, 1 << 12, 1 << 15
_MEMBERS_AND_PRESENCES = 1 << 1 | 1 << 8


@dataclass
class Session:
    socket: web.WebSocketResponse
    intents: int
    sequence: int = 0
    recent: deque[tuple[int, str]] = field(default_factory=lambda: deque(maxlen=10_000))

    async def send(self, name: str, data: Json) -> None:
        self.sequence += 1
        frame = json.dumps({"op": _DISPATCH, "s": self.sequence, "t": name, "d": data})
        self.recent.append((self.sequence, frame))
        if not self.socket.closed:
            with suppress(ConnectionError):
                await self.socket.send_str(frame)


class Gateway:
    def __init__(self, world: World, token: str) -> None:
        self.token: str | None = token
        self.refusals = 0
        """How many of the next attempts to connect are turned away."""
        self._world = world
        self._sessions: dict[str, Session] = {}
        self._sockets: set[web.WebSocketResponse] = set()

    @property
    def url(self) -> str:
        return self._world.url.replace("http", "ws", 1) + "/gateway"

    @property
    def connected(self) -> bool:
        return any(not session.socket.closed for session in self._sessions.values())

    async def announce(self, name: str, data: Json, about: Channel) -> None:
        """Send an event to each session that asked for its kind, if the desk can see where it happened."""
        intent = _GUILDS if name.startswith("THREAD") else _DIRECT_MESSAGES if about.kind == DM else _GUILD_MESSAGES
        if not self._world.may(DESK, about, VIEW):
            return
        for session in list(self._sessions.values()):
            if name == "INTERACTION_CREATE" or session.intents & intent:
                blank = intent == _GUILD_MESSAGES and "content" in data and not session.intents & _CONTENT
                await session.send(name, data | {"content": "", "attachments": []} if blank else data)

    async def hang_up(self) -> None:
        for socket in list(self._sockets):
            await socket.close(code=4000)

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        if self.refusals:
            self.refusals -= 1
            raise web.HTTPServiceUnavailable
        socket = web.WebSocketResponse(timeout=0.5)
        await socket.prepare(request)
        self._sockets.add(socket)
        try:
            with suppress(ConnectionError):
                await socket.send_json({"op": _HELLO, "d": {"heartbeat_interval": 41_250}})
                async for frame in socket:
                    if frame.type is WSMsgType.TEXT:
                        await self._obey(socket, **frame.json())
        finally:
            self._sockets.discard(socket)
            await socket.close()
        return socket

    async def _obey(self, socket: web.WebSocketResponse, op: int, d: Json) -> None:
        if op == _HEARTBEAT:
            await socket.send_json({"op": _HEARTBEAT_ACK})
        elif op not in (_IDENTIFY, _RESUME):
            await socket.close(code=4001)
        elif d["token"] != self.token:
            await socket.close(code=4004)
        elif op == _RESUME:
            await self._resume(socket, d)
        elif d["intents"] & (_MEMBERS_AND_PRESENCES | (0 if self._world.reads_content else _CONTENT)):
            await socket.close(code=4014)
        else:
            await self._identify(Session(socket, d["intents"]))

    async def _identify(self, session: Session) -> None:
        world, name = self._world, self._world.mint()
        self._sessions = {key: old for key, old in self._sessions.items() if not old.socket.closed} | {name: session}
        ready = {"user": world.user_json(DESK), "session_id": name, "resume_gateway_url": self.url}
        ready |= {"guilds": [{"id": world.guild, "unavailable": True}], "application": world.application_json()}
        await session.send("READY", ready)
        channels = [world.channel_json(channel) for channel in world.channels.values() if channel.kind in (TEXT, FORUM)]
        contents = {"channels": channels, "threads": world.active_threads(), "members": [world.member_json(DESK)]}
        await session.send("GUILD_CREATE", world.guild_json() | contents | {"unavailable": False})

    async def _resume(self, socket: web.WebSocketResponse, asked: Json) -> None:
        if (session := self._sessions.get(asked["session_id"])) is None:
            await socket.send_json({"op": _INVALID_SESSION, "d": False})
            return
        seen = asked["seq"] or 0
        while unseen := [(number, frame) for number, frame in session.recent if number > seen]:
            seen = unseen[-1][0]
            for _, frame in unseen:
                await socket.send_str(frame)
        session.socket = socket
        await session.send("RESUMED", {})
