"""The one place that builds a desk from its folder."""

import inspect
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from helpkin.adapters.claude.prices import max_cost
from helpkin.bots.agent_files import common_instructions
from helpkin.bots.folder import DeskFolder
from helpkin.bots.integrations import Integrations, add_back_ends, add_claude, open_servers, open_webhook
from helpkin.bots.knowledge import open_folder_knowledge
from helpkin.bots.platforms import chat_platform, check_staffing
from helpkin.bots.read_only import refuse_read_only
from helpkin.core.agents.binding import BoundAgents, ReloadingAgents, bind_agents
from helpkin.core.agents.guided import GuidedMode
from helpkin.core.agents.lookups import common_tools
from helpkin.core.agents.mcp_tools import McpCall, McpTools
from helpkin.core.agents.model_wrappers import GuidedFallback, Notify, SpendCap
from helpkin.core.agents.turn import AgentRuntime
from helpkin.core.desk.desk import Desk, DeskIO
from helpkin.core.extensions.desk_kind import DeskKind
from helpkin.core.extensions.function_actions import FunctionKind
from helpkin.core.extensions.samples import SampleData
from helpkin.core.ports.actions import ActionKind
from helpkin.core.ports.environment import Environment
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.model import Model
from helpkin.core.ports.platform import Platform
from helpkin.core.ports.services import Clock, Mailer
from helpkin.core.ports.store import Store
from helpkin.core.ports.wording import Wording
from helpkin.core.staff.articles import ArticleSaver
from helpkin.core.staff.takeover import ARTICLES
from helpkin.core.state.desk_state import DESK_STATE_ID, DeskState, Incident
from helpkin.core.step.services import DOUBLE_CLICK, Services
from helpkin.storage.database import Database
from helpkin.storage.events import SqlInbox
from helpkin.storage.outbox import SqlOutbox
from helpkin.storage.peers import peers
from helpkin.storage.records import SqlRecords
from helpkin.storage.store import SqlStore


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)


@dataclass(frozen=True)
class _SampleStatusPage:
    names: Sequence[str]

    async def components(self) -> Mapping[str, str]:
        return dict.fromkeys(self.names, "unknown")


@asynccontextmanager
async def open_integrations(folder: DeskFolder, *, chat: bool = True) -> AsyncIterator[Integrations]:
    """Open every integration that the settings name. With `chat` false, leave out Slack and Discord."""
    integrations = Integrations()
    async with integrations.exit_stack:
        if chat:
            check_staffing(folder)
            integrations.platforms = {
                name: integrations.register(chat_platform(folder, name)) for name in folder.platforms
            }
        add_claude(integrations, folder)
        await add_back_ends(integrations, folder)
        yield integrations


@asynccontextmanager
async def sandbox_desk(
    folder: DeskFolder,
    platform: Platform,
    *,
    mailer: Mailer | None = None,
    clock: Clock | None = None,
    wait: bool = False,
) -> AsyncIterator[Desk]:
    """Open the desk of a `sandbox_folder` on a scratch database, with Claude as its only integration."""
    assert folder.sandboxed
    integrations = Integrations(platforms={platform.name: platform}, mailer=mailer)
    async with integrations.exit_stack:
        add_claude(integrations, folder)
        with Database.open("sqlite://") as db:
            async with open_desk(folder, db, integrations, clock=clock, wait=wait) as desk:
                yield desk


@asynccontextmanager
async def open_desk(
    folder: DeskFolder,
    db: Database,
    integrations: Integrations,
    *,
    clock: Clock | None = None,
    sends: bool = True,
    wait: bool = False,
) -> AsyncIterator[Desk]:
    """Open a desk. With `wait`, load the embedding model first. Without `sends`, another process does the sending."""
    clock, store = clock or SystemClock(), SqlStore(db)
    kind = await open_kind(folder, db, integrations, clock)
    services = _build_services(folder, kind, store, integrations, clock)
    agents = build_agents(folder, integrations, kind, store)
    async with open_folder_knowledge(db, folder, wait=wait) as (knowledge, router):

        def runtime(notify: Notify) -> AgentRuntime:
            model: Model = GuidedMode(agents, kind, folder.templates)
            if integrations.model:
                model = GuidedFallback(
                    SpendCap(integrations.model, max_cost, services, notify), model, services, notify
                )
            return AgentRuntime(agents, model, knowledge, router)

        receivers = integrations.receivers | {ARTICLES: ArticleSaver(knowledge)}
        io = DeskIO(SqlInbox(db), SqlOutbox(db), peers(db), integrations.mailer, receivers)
        desk = Desk(services, io, runtime, sends=sends)
        try:
            yield desk
        finally:
            await desk.stop(0)


async def open_kind(folder: DeskFolder, db: Database, integrations: Integrations, clock: Clock) -> DeskKind:
    """Save the sample records if the desk uses them, open its back end, and return its `DeskKind`."""
    kind, records = folder.kind, SqlRecords(db, sample=folder.records == "sample")
    if folder.records == "sample":
        today = clock.now().astimezone(folder.settings.desk.timezone).date()
        accounts = (person.account for person in kind.sample.people if person.account and not person.stand_in)
        await records.save_once(*accounts, *kind.sample.records(today))
    env = Environment(
        desk=folder.settings.desk,
        sections=folder.settings,
        secret=(lambda name: None) if folder.sandboxed else folder.secret,
        records=records,
        webhook=partial(open_webhook, integrations, folder),
        mcp_servers=partial(open_servers, integrations, folder),
    )
    backend, openers = integrations.backend, folder.extensions.backends(kind.name)
    if openers and backend is None:
        if folder.records not in openers:
            raise SetupError(f"A desk of the kind `{kind.name}` has no back end named `sample` to try it out on.")
        backend = openers[folder.records](env)
    desk_kind = kind(replace(env, backend=backend))
    needed = [(desk_kind.customers, name) for name in ("customer", "with_email") if desk_kind.customers]
    for part, name in (*needed, *((backend, name) for name in ("check", "close") if hasattr(backend, name))):
        if not inspect.iscoroutinefunction(getattr(part, name, None)):
            raise SetupError(f"Give the back end `{type(part).__name__}` an `async def {name}`.")
    integrations.register(None if integrations.backend else backend)
    return desk_kind


def build_action_kinds(folder: DeskFolder, integrations: Integrations, env: Environment) -> dict[str, ActionKind[Any]]:
    """Return the desk's kinds of action by name. This opens the webhooks that they ask for."""
    kinds: list[ActionKind[Any]] = [McpCall(env)] if integrations.servers else []
    wording = Wording(folder.templates, env.desk.language)
    for extension in folder.active_extensions:
        added = [kind(env) for kind in extension.action_kinds]
        added += [FunctionKind(declared, env, wording) for declared in extension.function_actions]
        # A sandbox must change nothing real, so only the extension with the sample back end may perform actions in it.
        if folder.sandboxed and (folder.kind.name, "sample") not in extension.backends:
            for kind in added:
                kind.performer = None
        kinds += added
    return {kind.name: kind for kind in kinds}


def build_agents(folder: DeskFolder, integrations: Integrations, kind: DeskKind, store: Store) -> BoundAgents:
    """Return the desk's agents, bound to their tools. They are bound again when an MCP server comes up late."""

    async def incidents() -> list[Incident]:
        state = await store.get(DeskState, DESK_STATE_ID)
        return state.open_incidents if state else []

    sample = kind.sample if folder.records == "sample" else SampleData()
    status_page = integrations.status_page or _SampleStatusPage(sample.services)
    tools = [tool for extension in folder.active_extensions for tool in extension.tools]
    tools += common_tools({**sample.error_codes, **folder.settings.error_codes}, status_page, incidents)
    mcp = McpTools(integrations.servers, folder.settings.declared, folder.listed_tools)
    refuse_read_only(folder.path, mcp.offered)
    mcp.check()
    common = common_instructions(
        folder.settings.desk.name, [*(one.folder for one in folder.active_extensions), folder.path]
    )
    return ReloadingAgents(
        lambda: bind_agents(folder.agents, kind, common=common, tools=tools, mcp_tools=mcp.tools()),
        version=lambda: len(mcp.offered),
    )


def _build_services(
    folder: DeskFolder, kind: DeskKind, store: Store, integrations: Integrations, clock: Clock
) -> Services:
    no_real_money = folder.rules.allow_self_approval or getattr(kind.env.backend, "test_mode", False) is True
    return Services(
        rules=folder.rules.model_copy(update={"allow_self_approval": no_real_money}),
        templates=folder.templates,
        clock=clock,
        store=store,
        kind=kind,
        action_kinds=build_action_kinds(folder, integrations, kind.env),
        has_mail=integrations.mailer is not None,
        titles={name: agent.title for name, agent in folder.agents.items() if agent.title},
        platforms=integrations.platforms,
        receivers=frozenset({*integrations.receivers, ARTICLES}),
        double_click=timedelta() if folder.sandboxed else DOUBLE_CLICK,
    )
