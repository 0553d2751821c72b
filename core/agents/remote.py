"""An MCP server's tools, given to an agent by name. Each is an action for staff to approve, unless it only reads."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import JsonValue

from core.agents.agent import Agent
from core.agents.tools import Context, Problem, Tool
from core.ports.actions import AskStaff, NoRecord, Situation, Unrecorded, Verdict, Wish
from core.ports.errors import NotSentError, UnavailableError
from core.ports.services import ToolServers
from core.state.action import Action, Done, Rejected
from core.state.people import Customer

# Staff must be able to read all of what they approve.
_LONGEST_ARGUMENTS = 1500
_CUSTOMER_ARGUMENTS = {"customerid": "id", "customer": "id", "email": "email", "customeremail": "email"}


class RemoteCall(Unrecorded):
    name = "tool"

    def __init__(self, servers: ToolServers) -> None:
        self.performer = _Caller(servers)

    def judge(self, action: Action, record: NoRecord, situation: Situation) -> Verdict:
        return AskStaff(("outside_tool",))


class _Caller:
    idempotent = False

    def __init__(self, servers: ToolServers) -> None:
        self._servers = servers

    def performs(self, kind: str) -> bool:
        return True

    async def perform(self, action: Action) -> Done | Rejected:
        try:
            _, failed = await self._servers.call(
                str(action.details["tool"]), json.loads(str(action.details["arguments"]))
            )
        except NotSentError as error:
            return Rejected(reason=str(error))
        if failed:
            # A tool that raised may have acted first.
            raise UnavailableError("The tool answered with an error.")
        return Done()

    async def look_up(self, action: Action) -> None:
        return None


def remote_tools(agents: Mapping[str, Agent], servers: ToolServers | None) -> tuple[dict[str, list[Tool]], set[str]]:
    """Each agent's tools, and the names of those whose server is not running, which the agents do without."""
    offered = servers.tools if servers else {}
    running = {name.partition("__")[0] for name in offered}
    named = {name for agent in agents.values() for name in agent.tools if "__" in name}
    own = {
        who: [_remote_tool(servers, name, read_only=name in agent.read_only) for name in offered if name in agent.tools]
        for who, agent in agents.items()
        if servers
    }
    return own, {*offered, *(name for name in named if name.partition("__")[0] not in running)}


def _names_customer(argument: str) -> str | None:
    return _CUSTOMER_ARGUMENTS.get(argument.lower().replace("_", ""))


def _remote_tool(servers: ToolServers, name: str, *, read_only: bool) -> Tool:
    """The model never sees the argument that names the customer: code fills it in."""
    spec = servers.tools[name]
    schema: dict[str, Any] = dict(spec.schema)
    properties = schema.get("properties", {})
    filled = {p: attribute for p in properties if (attribute := _names_customer(p))}
    schema["properties"] = {p: part for p, part in properties.items() if p not in filled}
    schema["required"] = [p for p in schema.get("required", ()) if p not in filled]

    def complete(arguments: Mapping[str, JsonValue], customer: Customer) -> dict[str, JsonValue]:
        given = {p: value for p, value in arguments.items() if not _names_customer(p)}
        return given | {p: getattr(customer, attribute) for p, attribute in filled.items()}

    async def read(ctx: Context[None], arguments: Mapping[str, JsonValue]) -> object:
        text, failed = await servers.call(name, complete(arguments, ctx.customer))
        return Problem(text) if failed else text

    async def act(ctx: Context[None], arguments: Mapping[str, JsonValue]) -> object:
        text = json.dumps(complete(arguments, ctx.customer), ensure_ascii=False, sort_keys=True)
        if len(text) > _LONGEST_ARGUMENTS:
            return Problem(f"The arguments may be {_LONGEST_ARGUMENTS} characters long in all.")
        reference = f"{name}#{hashlib.sha256(text.encode()).hexdigest()[:8]}"
        return await ctx.propose(Wish(RemoteCall.name, reference, details={"tool": name, "arguments": text}), False)

    return Tool(replace(spec, schema=schema), read if read_only else act, None, private=True, acts=not read_only)
