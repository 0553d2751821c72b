"""The tools of the operator's MCP servers, as agents get them.

A tool under its own name, `server__tool`, is an action that staff approve, and the model fills in every argument. Only
a declaration makes one a lookup, or binds an argument to the asker: the name of an argument means nothing.
"""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

import structlog
from pydantic import JsonValue

from helpkin.core.agents.declared import Declaration, Lookup
from helpkin.core.extensions.function_actions import LONGEST_ARGUMENTS
from helpkin.core.extensions.tools import Context, Tool, ToolError, schema_of
from helpkin.core.ports.actions import ActionRequest, AskStaff, ExampleAction, NoRecord, Situation, Unrecorded, Verdict
from helpkin.core.ports.environment import Environment
from helpkin.core.ports.errors import NotSentError, SetupError
from helpkin.core.ports.model import ToolSpec
from helpkin.core.ports.services import ToolServers
from helpkin.core.state.action import Action, Done, Rejected, Unknown
from helpkin.core.text.spelling import suggest
from helpkin.core.text.visible import visible_json

log = structlog.get_logger()


class McpCall(Unrecorded):
    """An action that calls an MCP tool once staff approve. It is its own performer.

    Its details are the `tool`, and the `arguments` as the JSON text that is both shown and sent.
    """

    name = "tool"
    examples = (ExampleAction(details={"tool": "text", "arguments": "text"}),)
    kept_when_forgotten = ("tool",)
    idempotent = False

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self.performer, self._servers = self, env.mcp_servers()

    def judge(self, action: Action, record: NoRecord, situation: Situation) -> Verdict:
        return AskStaff(("outside_tool",))

    def performs(self, kind: str) -> bool:
        return True

    async def perform(self, action: Action) -> Done | Rejected | Unknown:
        try:
            reply = await self._servers.call(str(action.details["tool"]), json.loads(str(action.details["arguments"])))
        except NotSentError as error:
            return Rejected(reason=str(error))
        if reply.status == "ok":
            return Done()
        if reply.status == "refused":
            return Rejected(reason=f"The tool refused: {reply.error}")
        return Unknown(reason=f"The tool reported an error, and may have acted first: {reply.error}")

    async def look_up(self, action: Action) -> None:
        return None


@dataclass(frozen=True)
class McpTools:
    """The MCP tools that agents list or the settings declare, checked against what the servers offer."""

    servers: ToolServers | None
    declared: Mapping[str, Declaration]
    listed: Collection[str]
    """Every name under the `tools` of an enabled agent."""

    @property
    def offered(self) -> Mapping[str, ToolSpec]:
        return self.servers.tools if self.servers else {}

    def check(self) -> None:
        """Raise `SetupError` if a server that is running lacks a tool, or does not take a declaration's body."""
        if faults := self._faults():
            raise SetupError("\n".join(faults.values()))

    def tools(self) -> dict[str, Tool | None]:
        """Return the tools by name, with None where the server has not answered yet or the tool does not fit."""
        faults = self._faults()
        for fault in faults.values():
            log.error("mcp.tool_left_out", problem=fault)
        return {name: None if name in faults else self._tool(name) for name in self._wanted()}

    def _wanted(self) -> dict[str, str]:
        """Map each name that agents use to the server's tool behind it."""
        bare = {name: name for name in sorted(self.listed) if "__" in name}
        return bare | {name: declaration.tool for name, declaration in self.declared.items()}

    def _faults(self) -> dict[str, str]:
        running, faults = {server_of(name) for name in self.offered}, {}
        for name, tool in self._wanted().items():
            declaration = self.declared.get(name)
            where = f"`{name}` in helpkin.toml" if declaration else "An agent's file"
            if tool not in self.offered and server_of(tool) in running:
                faults[name] = f"{where} has the tool `{tool}`, which does not exist. {suggest(tool, self.offered)}"
            elif (
                declaration
                and tool in self.offered
                and (mismatch := _schema_mismatch(declaration.body, self.offered[tool]))
            ):
                faults[name] = f"{where} {mismatch}"
        return faults

    def _tool(self, name: str) -> Tool | None:
        declaration = self.declared.get(name)
        spec = self.offered.get(declaration.tool if declaration else name)
        if self.servers is None or spec is None:
            return None
        if declaration:
            return _declared_tool(name, declaration, self.servers)
        return Tool(spec, partial(_propose, name), None, private=True, acts=True).with_message()


def server_of(tool: str) -> str:
    return tool.partition("__")[0]


def _schema_mismatch(body: Collection[str], spec: ToolSpec) -> str | None:
    """Return how the body differs from the tool's schema, if it does.

    Many servers ignore an unknown argument, so a misspelt one could unbind a lookup from its customer.
    """
    known, required = spec.schema.get("properties"), spec.schema.get("required")
    if isinstance(known, dict) and (known or not spec.schema.get("additionalProperties")):
        for argument in body:
            if argument not in known:
                hint = suggest(argument, known) if known else "It takes none."
                return f"sends `{argument}`, which is not an argument of `{spec.name}`. {hint}"
    for needed in required if isinstance(required, list) else ():
        if needed not in body:
            return f"does not send `{needed}`, which `{spec.name}` requires. Add it to `body`."
    return None


def _declared_tool(name: str, declaration: Declaration, servers: ToolServers) -> Tool:
    fields = declaration.fields_model()
    reads = isinstance(declaration, Lookup)
    public = isinstance(declaration, Lookup) and declaration.public

    async def run(ctx: Context, arguments: Mapping[str, JsonValue]) -> object:
        person = None if public else ctx.person
        if person and not person.email and "person.email" in declaration.placeholders:
            # To many a tool, an empty filter means everyone.
            return ToolError("This account has no email address, which the tool needs. Escalate.")
        body = declaration.arguments(fields.model_validate(arguments).model_dump(by_alias=True), person)
        if not reads:
            return await _propose(declaration.tool, ctx, body)
        reply = await servers.call(declaration.tool, body, reading=True)
        # An unclear answer may well be what was asked for, such as a payment that failed.
        return ToolError(reply.error) if reply.status in ("refused", "error") else reply.text

    built = Tool(ToolSpec(name, declaration.description, schema_of(fields)), run, None, not public, acts=not reads)
    return built if reads else built.with_message()


async def _propose(tool: str, ctx: Context, arguments: Mapping[str, JsonValue]) -> object:
    try:
        text = visible_json(arguments)
    except ValueError:
        return ToolError("Every number must be finite.")
    if len(text) > LONGEST_ARGUMENTS:
        return ToolError(f"The arguments may be {LONGEST_ARGUMENTS} characters long in all.")
    reference = f"{tool}#{hashlib.sha256(text.encode()).hexdigest()[:8]}"
    return await ctx.propose(ActionRequest(McpCall.name, reference, details={"tool": tool, "arguments": text}))
