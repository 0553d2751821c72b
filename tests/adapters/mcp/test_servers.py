import asyncio
import json
import os
import re
import signal
import socket
from contextlib import asynccontextmanager

import pytest
import uvicorn
from mcp.server import MCPServer

from adapters.mcp.config import HttpServer, StdioServer
from adapters.mcp.servers import Servers
from core.ports.errors import NotSentError, SetupError, UnavailableError
from tests.standins.hooks import refusing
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
    text, failed = await servers.call("crm__whoami", {})
    assert not failed
    return json.loads(text)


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
        assert [json.loads((await servers.call(name, {}))[0])["tool"] for name in servers.tools] == names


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

        text, failed = await servers.call("crm__refund", REFUND)

        assert "R-1" in text and not failed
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


async def test_the_official_server_is_called_over_http_with_its_headers():
    official, keys = MCPServer("crm"), set()

    @official.tool()
    def greet(name: str) -> str:
        """Greet someone."""
        return f"Hello, {name}"

    app = official.streamable_http_app(json_response=True)

    async def recording(scope, receive, send):
        keys.add(dict(scope["headers"]).get(b"authorization"))
        await app(scope, receive, send)

    http = uvicorn.Server(uvicorn.Config(recording, lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = HttpServer(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", {"Authorization": "Bearer k"})
        async with official.session_manager.run():
            serving = asyncio.create_task(http.serve([listener]))
            async with started(config) as servers:
                assert servers.tools["crm__greet"].schema["required"] == ["name"]
                assert await servers.call("crm__greet", {"name": "Jane"}) == ("Hello, Jane", False)
                assert (await servers.call("crm__greet", {}))[1] is True
            http.should_exit = True
            await serving

    assert keys == {b"Bearer k"}
