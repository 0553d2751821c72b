"""HTTP for the stand-in: the token, request bodies, and mishaps on order."""

import json
from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from aiohttp import BodyPartReader, web

from tests.standins.discord.gateway import Gateway
from tests.standins.discord.rest import Call, Handler, Rest
from tests.standins.discord.rules import Refusal
from tests.standins.discord.world import World

API = "/api/v10"


@dataclass
class Trouble:
    """Befalls one call, after `after` like it have gone through."""

    route: tuple[str, str]
    what: float | Literal["reply_lost"] | Refusal
    """A number is a rate limit of that many seconds."""
    after: int = 0


class Server:
    def __init__(self, world: World, gateway: Gateway, rest: Rest, violations: list[str]) -> None:
        self.calls: deque[Call] = deque(maxlen=2000)
        self.troubles: list[Trouble] = []
        self._world, self._gateway, self._violations = world, gateway, violations
        app = web.Application(client_max_size=32 * 2**20)
        app.router.add_get("/gateway{ending:/?}", gateway.serve)
        app.router.add_get("/attachments/{number}/file", self._file)
        for (method, route), handler in rest.routes().items():
            app.router.add_route(method, API + route, partial(self._serve, route, handler))
        app.router.add_route("*", "/{anything:.*}", self._unknown)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)

    async def start(self, port: int = 0) -> None:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", port, backlog=2048).start()
        self._world.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def stop(self) -> None:
        await self._gateway.hang_up()
        await self._runner.cleanup()

    async def _serve(self, route: str, handler: Handler, request: web.Request) -> web.Response:
        call = Call(request.method, route, dict(request.match_info), dict(request.query), *await _contents(request))
        self.calls.append(call)
        trouble = self._trouble((call.method, route))
        if isinstance(trouble, int | float):
            limited = {"message": "You are being rate limited.", "retry_after": trouble, "global": False}
            return _answer(limited, 429, {"Via": "1.1 stage", "Retry-After": str(trouble)})
        try:
            if isinstance(trouble, Refusal):
                raise trouble
            if "_token}" not in route and request.headers.get("Authorization") != f"Bot {self._gateway.token}":
                raise Refusal(401, 0, "401: Unauthorized")
            result = await handler(call)
        except Refusal as refusal:
            if refusal.malformed:
                self._violations.append(f"{call.method} {route}: {refusal}")
            return _answer({"code": refusal.code, "message": str(refusal)}, refusal.status)
        if trouble == "reply_lost" and request.transport:
            request.transport.abort()
        return web.Response(status=204) if result is None else _answer(result)

    def _trouble(self, route: tuple[str, str]) -> float | str | Refusal | None:
        trouble = next((trouble for trouble in self.troubles if trouble.route == route), None)
        if trouble is None:
            return None
        trouble.after -= 1
        if trouble.after >= 0:
            return None
        self.troubles.remove(trouble)
        return trouble.what

    async def _file(self, request: web.Request) -> web.Response:
        if "Authorization" in request.headers:
            self._violations.append("The bot's token was sent to the file server.")
        data = self._world.files.get(request.match_info["number"])
        return web.Response(status=404) if data is None else web.Response(body=data)

    async def _unknown(self, request: web.Request) -> web.Response:
        self._violations.append(f"{request.method} {request.path} is not known to the stage.")
        return _answer({"code": 0, "message": "404: Not Found"}, 404)


async def _contents(request: web.Request) -> tuple[Any, tuple[tuple[str, bytes], ...]]:
    if request.content_type != "multipart/form-data":
        return await request.json() if request.body_exists else None, ()
    body, files = None, []
    async for part in await request.multipart():
        assert isinstance(part, BodyPartReader)
        if part.name == "payload_json":
            body = json.loads(await part.text())
        else:
            files.append((part.headers["Content-Type"], bytes(await part.read())))
    return body, tuple(files)


def _answer(body: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    # With a charset after the type, discord.py takes the body for text.
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers, content_type="application/json")
