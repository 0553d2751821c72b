import asyncio
import json
import os
import re
import signal
import socket
import sys
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
import uvicorn
from mcp.server import MCPServer
from starlette.responses import Response

from helpkin.adapters.mcp.config import HttpServer, StdioServer
from helpkin.adapters.mcp.servers import Servers
from helpkin.core.ports.errors import NotSentError, SetupError, UnavailableError
from helpkin.core.ports.services import ToolReply
from tests.standins.hooks import open_hook, refusing
from tests.standins.mcp_desk import TOOLS, Folder

REFUND = {"order_id": "O-1", "amount": 5, "reason": "Late"}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@asynccontextmanager
async def started(config, **limits):
    async with configured({"crm": config}, **limits) as servers:
        assert await servers.start(["crm"]) == []
        yield servers


@asynccontextmanager
async def configured(configs, **limits):
    servers = Servers(configs, **limits)
    try:
        yield servers
    finally:
        await servers.close()


async def whoami(servers):
    return json.loads((await servers.call("crm__whoami", {})).text)


def assert_ended(pid):
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_a_program_runs_in_the_desk_without_the_desks_secrets(folder, monkeypatch):
    monkeypatch.setenv("STRIPE_API_KEY", "sk_test_1")
    async with started(folder.config(CRM_KEY="k")) as servers:
        assert set(servers.tools) == {f"crm__{tool}" for tool in TOOLS}
        program = await whoami(servers)

    assert program["folder"] == str(folder.path)
    assert program["env"]["CRM_KEY"] == "k" and "STRIPE_API_KEY" not in program["env"]
    assert_ended(program["pid"])


async def test_odd_names_become_safe_and_still_reach_their_own_tool(folder):
    names = ["users.find", "users/find", "größe", "x" * 80, "x" * 81]
    folder.set(tools=names)
    async with started(folder.config()) as servers:
        assert all(re.fullmatch(r"crm__[A-Za-z0-9_-]{1,59}", name) for name in servers.tools)
        assert [json.loads((await servers.call(name, {})).text)["tool"] for name in servers.tools] == names


async def test_a_server_that_died_while_idle_is_restarted_before_the_call(folder):
    async with started(folder.config()) as servers:
        first = (await whoami(servers))["pid"]
        os.kill(first, signal.SIGKILL)

        assert (await whoami(servers))["pid"] != first


@pytest.mark.parametrize("mishap", ["hang", "die"])
async def test_a_call_without_an_answer_is_unknown_and_never_repeated(folder, mishap):
    async with started(folder.config(), call_seconds=1) as servers:
        first = (await whoami(servers))["pid"]
        folder.set(mishaps={"refund": mishap})

        with pytest.raises(UnavailableError):
            await servers.call("crm__refund", REFUND)

        assert (await whoami(servers))["pid"] != first
        assert folder.calls("refund") == [REFUND]
        assert_ended(first)


async def test_a_hanging_call_does_not_cut_off_one_beside_it(folder):
    folder.set(mishaps={"whoami": "hang", "refund": "wait"})
    async with started(folder.config(), call_seconds=1) as servers:
        hanging = asyncio.create_task(servers["crm"].call("whoami", {}, reading=True))
        await asyncio.sleep(0)
        servers["crm"]._call_seconds = 20

        reply = await servers.call("crm__refund", REFUND)

        assert "R-1" in reply.text and reply.status == "ok"
        with pytest.raises(UnavailableError, match="in time"):
            await hanging


async def test_a_call_that_never_left_is_a_known_failure(folder):
    async with started(folder.config()) as servers:
        pid = (await whoami(servers))["pid"]
        folder.file.unlink()
        folder.file.mkdir()
        os.kill(pid, signal.SIGKILL)

        with pytest.raises(NotSentError, match="did not start"):
            await servers.call("crm__refund", REFUND)


async def test_servers_that_do_not_start_are_reported_without_secrets(tmp_path):
    with refusing() as nowhere:
        configs = {"a": StdioServer(str(tmp_path / "absent"), tmp_path), "b": HttpServer(f"{nowhere}/s3cret")}
        async with configured(configs) as servers:
            absent, unreachable = await servers.start("ab")
            with pytest.raises(SetupError, match="Add a server named `c`"):
                await servers.start("c")

    assert "command was not found" in absent.problem
    assert "cannot be reached" in unreachable.problem and "s3cret" not in unreachable.problem


class Official:
    """The SDK's own server, behind a gateway that can turn requests away."""

    def __init__(self):
        self.url, self.keys, self.statuses = "", set(), {}
        self.server = MCPServer("crm")

        @self.server.tool()
        def greet(name: str) -> str:
            """Greet someone."""
            return f"Hello, {name}"

        self.app = self.server.streamable_http_app(json_response=True)

    async def __call__(self, scope, receive, send):
        headers = dict(scope["headers"])
        self.keys.add(headers.get(b"authorization"))
        status = self.statuses.get(headers.get(b"mcp-method"))
        await (Response(status_code=status) if status else self.app)(scope, receive, send)


@asynccontextmanager
async def official_server():
    official = Official()
    http = uvicorn.Server(uvicorn.Config(official, lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        official.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        async with official.server.session_manager.run():
            serving = asyncio.create_task(http.serve([listener]))
            try:
                yield official
            finally:
                http.should_exit = True
                await serving


async def test_the_official_server_is_called_over_http_with_its_headers():
    async with (
        official_server() as official,
        started(HttpServer(official.url, {"Authorization": "Bearer k"})) as servers,
    ):
        assert servers.tools["crm__greet"].schema["required"] == ["name"]
        assert await servers.call("crm__greet", {"name": "Jane"}) == ToolReply("Hello, Jane")
        assert (await servers.call("crm__greet", {})).status == "error"

    assert official.keys == {b"Bearer k"}


@pytest.mark.parametrize(
    ("status", "says"), [(401, "`headers` (HTTP 401)"), (403, "`headers` (HTTP 403)"), (502, "HTTP 502")]
)
async def test_an_http_error_at_the_start_is_called_by_its_status(status, says):
    async with open_hook() as hook, configured({"crm": HttpServer(hook.url)}) as servers:
        hook.status = status
        [finding] = await servers.start(["crm"])

    assert says in finding.problem and "32603" not in finding.problem


@pytest.mark.parametrize(("status", "not_sent"), [(401, True), (429, True), (504, False)])
async def test_only_a_call_that_was_turned_away_is_known_not_to_have_run(status, not_sent):
    async with official_server() as official, started(HttpServer(official.url)) as servers:
        official.statuses[b"tools/call"] = status
        with pytest.raises(UnavailableError, match=f"HTTP {status}") as failure:
            await servers.call("crm__greet", {"name": "Jane"})

    assert isinstance(failure.value, NotSentError) is not_sent


async def test_a_gateway_that_forbids_only_the_newer_handshake_is_got_through_with_the_older():
    async with official_server() as official:
        official.statuses[b"server/discover"] = 403
        async with started(HttpServer(official.url)) as servers:
            assert "crm__greet" in servers.tools


@pytest.mark.parametrize(("exempt", "proxied"), [("", True), ("127.0.0.1", False)])
async def test_a_url_is_called_through_the_proxy_unless_it_is_exempt(monkeypatch, exempt, proxied):
    async with open_hook() as proxy, open_hook() as server, configured({"crm": HttpServer(server.url)}) as servers:
        proxy.status = server.status = 401
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", exempt)
        await servers.start(["crm"])

    assert (bool(proxy.heard), bool(server.heard)) == (proxied, not proxied)


def late(folder):
    """The server cannot start until `arrive` is called."""
    program = folder.path / "python"
    return replace(folder.config(), command=str(program)), lambda: program.symlink_to(sys.executable)


async def test_a_server_that_was_down_at_the_start_offers_its_tools_once_it_is_up(folder):
    config, arrive = late(folder)
    async with configured({"crm": config}, retry_seconds=0.01) as servers:
        assert await servers.start(["crm"]) and not servers.tools

        arrive()

        await asyncio.gather(*servers._retries)
        assert "crm__whoami" in servers.tools


async def test_a_call_approved_earlier_does_not_wait_for_the_next_retry(folder):
    config, arrive = late(folder)
    async with configured({"crm": config}, retry_seconds=3600) as servers:
        await servers.start(["crm"])
        with pytest.raises(NotSentError, match="did not start"):
            await whoami(servers)

        arrive()

        assert await whoami(servers)


async def test_the_tools_on_offer_stay_as_first_listed(folder):
    async with started(folder.config()) as servers:
        os.kill((await whoami(servers))["pid"], signal.SIGKILL)
        folder.set(tools=["whoami", "novelty"])
        await whoami(servers)

        assert set(servers.tools) == {f"crm__{tool}" for tool in TOOLS}


def result(*texts, **more):
    return {"content": [{"type": "text", "text": text} for text in texts], **more}


REFUSAL = {"ok": False, "error": "No such user"}


@pytest.mark.parametrize(
    ("answer", "status", "error"),
    [
        (result(json.dumps(REFUSAL)), "refused", "No such user"),
        (result(json.dumps(REFUSAL), isError=True), "refused", "No such user"),
        (result("The outcome follows.", json.dumps(REFUSAL)), "refused", "No such user"),
        (result(structuredContent=REFUSAL), "refused", "No such user"),
        (result("Finished", structuredContent={"result": REFUSAL}), "refused", "No such user"),
        (result('{"success": false, "message": "Locked"}'), "refused", "Locked"),
        (result('{"ok": "false", "code": 4}'), "refused", '{"ok": "false", "code": 4}'),
        (result("Database gone", isError=True), "error", "Database gone"),
        (result("Bad key sk_live_" + "a1" * 12, isError=True), "error", "Bad key [secret]"),
        (result('{"error": "No such user"}'), "unclear", "No such user"),
        (result('{"id": 7, "status": "FAILED"}'), "unclear", '{"id": 7, "status": "FAILED"}'),
        (result('{"ok": true}', json.dumps(REFUSAL)), "unclear", "No such user"),
        (result('{"ok": true, "status": "failed", "monitor": {"ok": false}}'), "ok", ""),
        (result('{"id": 7, "error": null}'), "ok", ""),
        (result("[1, 2]"), "ok", ""),
        (result(), "ok", ""),
    ],
)
async def test_a_tool_is_heard_however_it_says_no(folder, answer, status, error):
    folder.set(answers={"whoami": answer})
    async with started(folder.config()) as servers:
        reply = await servers.call("crm__whoami", {})

    assert (reply.status, reply.error) == (status, error)
