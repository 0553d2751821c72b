"""The one place that puts a desk together."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

from helpkin.adapters.claude.prices import ceiling
from helpkin.bots.agent_files import common_instructions
from helpkin.bots.folder import DeskFolder
from helpkin.bots.integrations import Integrations, add_back_ends, add_claude
from helpkin.bots.knowledge import open_knowledge
from helpkin.bots.platforms import chat_platforms
from helpkin.bots.read_only import refuse_read_only
from helpkin.core.agents import lookups
from helpkin.core.agents.binding import BoundAgents, ReloadingAgents, bind_agents
from helpkin.core.agents.guided import GuidedMode
from helpkin.core.agents.mcp_tools import McpCall, McpTools
from helpkin.core.agents.model_wrappers import GuidedFallback, Notify, SpendCap
from helpkin.core.agents.trade import Trade
from helpkin.core.agents.turn import AgentRuntime
from helpkin.core.desk.desk import Desk, DeskIO
from helpkin.core.it.trade import it_trade
from helpkin.core.ports.knowledge import Knowledge, Router
from helpkin.core.ports.model import Model
from helpkin.core.ports.platform import Platform
from helpkin.core.ports.services import Clock, Mailer
from helpkin.core.shop.rules import Policy
from helpkin.core.shop.trade import shop_trade
from helpkin.core.staff.articles import ArticleSaver
from helpkin.core.staff.takeover import ARTICLES
from helpkin.core.step.services import DOUBLE_CLICK, Services
from helpkin.storage.database import Database
from helpkin.storage.events import SqlEvents
from helpkin.storage.outbox import SqlOutbox
from helpkin.storage.peers import peers
from helpkin.storage.records import StoredShop
from helpkin.storage.sample import load_sample
from helpkin.storage.store import SqlStore

_SAMPLE_CODES = {"ERR_4012": "The API token has expired. Make a new one under Settings, then API tokens."}


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)


class _SampleServices:
    async def components(self) -> Mapping[str, str]:
        return dict.fromkeys(("api", "dashboard", "webhooks", "auth"), "unknown")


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
    clock = clock or SystemClock()
    trade = await trade_of(folder, db, integrations, clock)
    sources = {"folder": folder.articles, "samples": folder.sample_articles}
    async with open_knowledge(db, folder.settings.knowledge, **sources, examples=folder.examples, wait=wait) as found:
        desk = _desk(folder, db, integrations, trade, clock, *found, sends=sends)
        try:
            yield desk
        finally:
            await desk.stop(0)


async def trade_of(folder: DeskFolder, db: Database, integrations: Integrations, clock: Clock) -> Trade:
    settings, sample = folder.settings, folder.records == "sample"
    if folder.kind == "it":
        return it_trade(settings.it, settings.resources, integrations.hooks)
    if sample:
        load_sample(db, clock.now().astimezone(settings.desk.timezone).date())
    policy = Policy(
        currency=settings.desk.currency, refunds=settings.refunds, returns=settings.returns, shop=settings.shop
    )
    return shop_trade(integrations.shop or await StoredShop.open(db, sample=sample), policy)


def team_of(folder: DeskFolder, integrations: Integrations, trade: Trade, knowledge: Knowledge | None) -> BoundAgents:
    sample_shop = folder.records == "sample" and folder.kind == "shop"
    tools = [
        lookups.search_knowledge.using(knowledge),
        lookups.lookup_error_code.using(
            ((_SAMPLE_CODES if sample_shop else {}) | folder.settings.error_codes, knowledge)
        ),
        lookups.check_service_status.using(integrations.status_page or (_SampleServices() if sample_shop else None)),
    ]
    remote = McpTools(integrations.servers, folder.settings.declared, folder.listed_tools)
    refuse_read_only(folder.path, remote.offered)
    remote.check()
    common = common_instructions(folder.settings.desk.name, folder.path)
    return ReloadingAgents(
        lambda: bind_agents(folder.agents, trade, common=common, tools=tools, outside=remote.tools()),
        version=lambda: len(remote.offered),
    )


def _desk(
    folder: DeskFolder,
    db: Database,
    integrations: Integrations,
    trade: Trade,
    clock: Clock,
    knowledge: Knowledge,
    router: Router,
    *,
    sends: bool,
) -> Desk:
    team, rules = team_of(folder, integrations, trade, knowledge), folder.rules
    receivers = integrations.receivers | {ARTICLES: ArticleSaver(knowledge)}
    kinds = [*trade.kinds, *([McpCall(integrations.servers)] if integrations.servers else [])]
    services = Services(
        rules=rules.model_copy(update={"allow_self_approval": rules.allow_self_approval or integrations.play_money}),
        templates=folder.templates,
        clock=clock,
        store=SqlStore(db),
        customers=trade.customers,
        has_mail=integrations.mailer is not None,
        intents={intent.name: intent for intent in trade.intents},
        kinds={kind.name: kind for kind in kinds},
        titles={name: agent.title for name, agent in folder.agents.items() if agent.title},
        platforms=integrations.platforms,
        receivers=frozenset(receivers),
        for_employees=trade.for_employees,
        can_verify=trade.has_accounts and (integrations.mailer is not None or rules.sample),
        top_tiers=trade.top_tiers,
        card_verbs=tuple(trade.card_routes),
        double_click=timedelta() if folder.sandboxed else DOUBLE_CLICK,
    )

    def runtime(notify: Notify) -> AgentRuntime:
        model: Model = GuidedMode(team, trade.menu, folder.templates)
        if integrations.model:
            model = GuidedFallback(SpendCap(integrations.model, ceiling, services, notify), model, services, notify)
        return AgentRuntime(team, trade, model, knowledge, router)

    return Desk(
        services, DeskIO(SqlEvents(db), SqlOutbox(db), peers(db), integrations.mailer, receivers), runtime, sends=sends
    )
