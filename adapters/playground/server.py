"""Serves the page, pushes every change to it over a WebSocket, and takes its requests."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from aiohttp import WSCloseCode, web
from pydantic import TypeAdapter, ValidationError

from helpkin.adapters.local import LocalChat, Mailbox, RefusedError
from helpkin.adapters.playground.guard import add_headers, only_own_page
from helpkin.adapters.playground.page_requests import PageRequest
from helpkin.adapters.playground.scene import Scene
from helpkin.adapters.playground.view import page_view
from helpkin.core.ports.errors import SetupError
from helpkin.core.state.files import IMAGES

_PAGE = Path(__file__).with_name("page")
# Spelled out, since some systems' tables call a script plain text, and the browser would then refuse it.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_MOST_MEGABYTES = 20


class Playground:
    """The playground's web server. Give the mailbox the chat's `pulse`, so that new mail updates the page too."""

    def __init__(self, chat: LocalChat, mailbox: Mailbox, scene: Scene) -> None:
        self._chat, self._mailbox, self._scene = chat, mailbox, scene
        self._page_requests: TypeAdapter[PageRequest] = TypeAdapter(PageRequest)
        self._assets = {path.name: (path.read_bytes(), _TYPES[path.suffix]) for path in _PAGE.glob("[!.]*")}
        self._sockets: set[web.WebSocketResponse] = set()
        for customer in scene.customers:
            chat.dm(customer.person.id)

    @asynccontextmanager
    async def serving(self, port: int = 0) -> AsyncIterator[str]:
        """Serve on 127.0.0.1, and yield the page's address. With 0, any free port is taken."""
        runner = web.AppRunner(self._app(), access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, "127.0.0.1", port).start()
            except OSError as error:
                cause = os.strerror(error.errno) if error.errno else error
                raise SetupError(f"Port {port} cannot be used ({cause}). Choose another with --port.") from None
            yield f"http://127.0.0.1:{runner.addresses[0][1]}"
        finally:
            await runner.cleanup()

    def _app(self) -> web.Application:
        # Files travel as base64, which takes four bytes for three.
        app = web.Application(middlewares=[only_own_page], client_max_size=_MOST_MEGABYTES * 2**20 * 4 // 3)
        app.on_response_prepare.append(add_headers)
        app.on_shutdown.append(self._close_sockets)
        app.router.add_get("/live", self._live)
        app.router.add_post("/do", self._do)
        app.router.add_get("/files/{id}", self._file)
        app.router.add_get("/{name:[^/]*}", self._asset)
        return app

    async def _asset(self, request: web.Request) -> web.Response:
        if (asset := self._assets.get(request.match_info["name"] or "index.html")) is None:
            raise web.HTTPNotFound
        return web.Response(body=asset[0], content_type=asset[1], charset="utf-8")

    async def _file(self, request: web.Request) -> web.Response:
        if (file := self._chat.file(request.match_info["id"])) is None:
            raise web.HTTPNotFound
        if file.media_type in IMAGES:
            return web.Response(body=file.data, content_type=file.media_type)
        # Anything else might be a page, which must not run at this origin.
        return web.Response(body=file.data, headers={"Content-Disposition": "attachment"})

    async def _do(self, request: web.Request) -> web.Response:
        try:
            page_request = self._page_requests.validate_json(await request.read())
            return web.json_response(await page_request.perform(self._chat, self._scene))
        except web.HTTPRequestEntityTooLarge:
            return web.Response(status=413, text=f"A message with its files may take {_MOST_MEGABYTES} MB at most.")
        except ValidationError as error:
            first = error.errors()[0]
            raise web.HTTPBadRequest(text=": ".join([*map(str, first["loc"][1:]), first["msg"]])) from None
        except RefusedError as error:
            raise web.HTTPBadRequest(text=str(error)) from None

    async def _live(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(timeout=1)
        await socket.prepare(request)
        self._sockets.add(socket)
        try:
            async with asyncio.TaskGroup() as tasks:
                pushing = tasks.create_task(self._push(socket))
                async for _ in socket:
                    pass
                pushing.cancel()
        finally:
            self._sockets.discard(socket)
        return socket

    async def _push(self, socket: web.WebSocketResponse) -> None:
        shown = -1
        with suppress(ConnectionError):
            while True:
                shown = await self._chat.pulse.after(shown)
                await socket.send_json(await page_view(self._chat, self._mailbox, self._scene))

    async def _close_sockets(self, app: web.Application) -> None:
        await asyncio.gather(*(socket.close(code=WSCloseCode.GOING_AWAY) for socket in self._sockets))
