"""The one place that puts a desk together."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from helpkin.adapters.claude.prices import ceiling
from helpkin.bots.agent_files import common_instructions
from helpkin.bots.folder import DeskFolder
from helpkin.bots.integrations import Integrations, add_back_ends, add_claude, open_servers, open_webhook
from helpkin.bots.knowledge import open_knowledge
from helpkin.bots.platforms import chat_platforms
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
from helpkin.storage.events import SqlEvents
from helpkin.storage.outbox import SqlOutbox
from helpkin.storage.peers import peers
from helpkin.storage.records import SqlRecords
from helpkin.storage.store import SqlStore


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)


@dataclass(frozen=True)
class _SampleServices:
    names: Sequence[str]

    async def components(self) -> Mapping[str, str]:
        return dict.fromkeys(self.names, "unknown")


@asynccontextmanager
async def open_integrations(folder: DeskFolder, *, chat: bool = True) -> AsyncIterator[Integrations]:
    """All that the settings name. Nothing connects until it is used."""
    integrations = Integrations()
    async with integrations.closing:
        if chat:
            integrations.platforms = {
                name: integrations.keep(platform) for name, platform in chat_platforms(folder).items()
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
    """The desk of a `rehearsal_folder`, on a scratch database. Of all that is outside, it can reach only Claude."""
    assert folder.sandboxed
    integrations = Integrations(platforms={platform.name: platform}, mailer=mailer)
    async with integrations.closing:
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
    """With `wait`, the embedding model is loaded first."""
    clock, store = clock or SystemClock(), SqlStore(db)
    kind = await open_kind(folder, db, integrations, clock)
    services = _services(folder, kind, store, integrations, clock)
    agents = agents_of(folder, integrations, kind, store)
    sources = {"folder": folder.articles, "samples": folder.sample_articles}
    async with open_knowledge(db, folder.settings.knowledge, **sources, examples=folder.examples, wait=wait) as found:
        knowledge, router = found

        def runtime(notify: Notify) -> AgentRuntime:
            model: Model = GuidedMode(agents, kind, folder.templates)
            if integrations.model:
                model = GuidedFallback(SpendCap(integrations.model, ceiling, services, notify), model, services, notify)
            return AgentRuntime(agents, model, knowledge, router)

        receivers = integrations.receivers | {ARTICLES: ArticleSaver(knowledge)}
        io = DeskIO(SqlEvents(db), SqlOutbox(db), peers(db), integrations.mailer, receivers)
        desk = Desk(services, io, runtime, sends=sends)
        try:
            yield desk
        finally:
            await desk.stop(0)


async def open_kind(folder: DeskFolder, db: Database, integrations: Integrations, clock: Clock) -> DeskKind:
    """Open the desk's back end, after loading the sample records if it uses them, and start its kind on that."""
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
        backend = integrations.keep(openers[folder.records](env))
    return kind(replace(env, backend=backend))


def action_kinds_of(folder: DeskFolder, integrations: Integrations, env: Environment) -> dict[str, ActionKind[Any]]:
    kinds: list[ActionKind[Any]] = [McpCall(env)] if integrations.servers else []
    wording = Wording(folder.templates, env.desk.language)
    for extension in folder.at_work:
        own = [kind(env) for kind in extension.action_kinds]
        own += [FunctionKind(declared, env, wording) for declared in extension.function_actions]
        # A sandbox changes nothing real. Only an extension that has the sample back end is known not to.
        for kind in own if folder.sandboxed and (folder.kind.name, "sample") not in extension.backends else ():
            kind.performer = None
        kinds += own
    return {kind.name: kind for kind in kinds}


def agents_of(folder: DeskFolder, integrations: Integrations, kind: DeskKind, store: Store) -> BoundAgents:
    async def incidents() -> list[Incident]:
        state = await store.get(DeskState, DESK_STATE_ID)
        return state.open_incidents if state else []

    sample = kind.sample if folder.records == "sample" else SampleData()
    status_page = integrations.status_page or _SampleServices(sample.services)
    tools = [tool for extension in folder.at_work for tool in extension.tools]
    tools += common_tools({**sample.error_codes, **folder.settings.error_codes}, status_page, incidents)
    mcp = McpTools(integrations.servers, folder.settings.declared, folder.listed_tools)
    refuse_read_only(folder.path, mcp.offered)
    mcp.check()
    common = common_instructions(folder.settings.desk.name, [*(one.folder for one in folder.at_work), folder.path])
    return ReloadingAgents(
        lambda: bind_agents(folder.agents, kind, common=common, tools=tools, mcp_tools=mcp.tools()),
        version=lambda: len(mcp.offered),
    )


def _services(folder: DeskFolder, kind: DeskKind, store: Store, integrations: Integrations, clock: Clock) -> Services:
    no_real_money = folder.rules.allow_self_approval or getattr(kind.env.backend, "test_mode", False) is True
    return Services(
        rules=folder.rules.model_copy(update={"allow_self_approval": no_real_money}),
        templates=folder.templates,
        clock=clock,
        store=store,
        kind=kind,
        action_kinds=action_kinds_of(folder, integrations, kind.env),
        has_mail=integrations.mailer is not None,
        titles={name: agent.title for name, agent in folder.agents.items() if agent.title},
        platforms=integrations.platforms,
        receivers=frozenset({*integrations.receivers, ARTICLES}),
        double_click=timedelta() if folder.sandboxed else DOUBLE_CLICK,
    )
