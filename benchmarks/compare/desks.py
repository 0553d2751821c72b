"""The two built-in desks as the comparison sets them up, and their agents written out for the peers."""

import re
from dataclasses import asdict, replace
from typing import Any

from benchmarks.compare.roster import Member, Roster, Tool
from helpkin.bots.agent_files import common_instructions
from helpkin.bots.folder import DeskFolder
from helpkin.bots.integrations import Integrations
from helpkin.bots.wiring import SystemClock, build_agents, open_kind
from helpkin.core.agents.controls import TRANSFER
from helpkin.core.ports.model import ToolSpec
from helpkin.storage.database import Database
from helpkin.storage.store import SqlStore

# These still apply to every message. They are raised because a run packs a busy month into a minute.
_LIMITS = {
    "limits": {"messages_a_minute": 1000, "daily_model_spend": 10_000},
    "refunds": {"daily_auto_total": 1_000_000},
}
_DESKS: dict[str, dict[str, Any]] = {
    "shop": {"desk": {"records": "sample"}},
    "it": {
        "desk": {"kind": "it"},
        "it": {"email_domains": ["example.com"]},
        "resources": {"figma": {"webhook": "http://127.0.0.1/never-called"}},
    },
}
_ONLY_WITH_CODE = re.compile(
    r"Code around you[^.]*\. |A verified customer's recent records[^.]*\.|- Never ask for an email.*\n"
    r"|, when (the records|those) that you were given[^.]*|- Choose refund, billing(.*\n){2}"
)
"""What is true only where code verifies customers and fetches records ahead."""
_VERIFYING = (
    "Account tools need a verified customer. If they are not, ask for their email address, call send_code, ask for"
    " the code, and call check_code."
)


def folder_of(kind: str, environ: dict[str, str]) -> DeskFolder:
    return replace(DeskFolder.from_settings(None, _DESKS[kind] | _LIMITS, environ), sandboxed=True)


async def roster_of(kind: str, *, tuned: bool) -> Roster:
    folder = folder_of(kind, {})
    with Database.open("sqlite://") as db:
        desk = await open_kind(folder, db, Integrations(), SystemClock())
        agents = build_agents(folder, Integrations(), desk, SqlStore(db))
    common, members = common_instructions(folder.settings.desk.name, []), {}
    for name, member in agents.items():
        own = [tool for tool in member.tools.values() if not tool.name.startswith((TRANSFER, "start_new_matter"))]
        tools = [_tool(tool.spec, tuned, private=tool.private, approved=tool.private and tool.acts) for tool in own]
        parts = [common, desk.instructions, member.config.instructions]
        if member.sees_accounts and not tuned:
            tools += [
                _asking("send_code", "Mail a code to the account's address.", "email"),
                _asking("check_code", "Verify the customer by the code that they typed.", "code"),
            ]
            parts.append(_VERIFYING)
        targets = [tool.removeprefix(TRANSFER) for tool in member.tools if tool.startswith(TRANSFER)]
        members[name] = Member(
            model=member.prompt.model,
            effort=member.prompt.effort,
            description=member.config.description,
            instructions=member.prompt.instructions if tuned else _ONLY_WITH_CODE.sub("", "\n\n".join(parts)),
            tools=tools,
            handoffs=targets,
        )
    return Roster(members=members, intents={intent.name: intent.account for intent in desk.all_intents()})


def _tool(spec: ToolSpec, tuned: bool, *, private: bool, approved: bool) -> Tool:
    schema = asdict(spec)["schema"]
    schema["properties"].pop("more_to_do", None)
    description = spec.description if tuned else _ONLY_WITH_CODE.sub("", spec.description)
    return Tool(name=spec.name, description=description, parameters=schema, private=private, approved=approved)


def _asking(name: str, description: str, argument: str) -> Tool:
    schema = {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}
    return Tool(name=name, description=description, parameters=schema)
