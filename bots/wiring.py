"""The one place that puts a desk together."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

from helpkin.adapters.claude.prices import ceiling
from helpkin.bots.agent_files import common_instructions
from helpkin.bots.folder import Folder
from helpkin.bots.knowledge import open_knowledge
from helpkin.bots.outside import Outside, add_back_ends, add_claude
from helpkin.bots.platforms import chat_platforms
from helpkin.bots.read_only import refuse_read_only
from helpkin.core.agents import lookups
from helpkin.core.agents.guided import Guided
from helpkin.core.agents.remote import OutsideTools, RemoteCall
from helpkin.core.agents.team import LiveTeam, Team, assemble
from helpkin.core.agents.trade import Trade
from helpkin.core.agents.turn import Crew
from helpkin.core.agents.wrappers import Fallback, Metered, Notify
from helpkin.core.desk.desk import Desk, Plumbing
from helpkin.core.it.trade import it_trade
from helpkin.core.ports.knowledge import Knowledge, Router
from helpkin.core.ports.model import Model
from helpkin.core.ports.platform import Platform
from helpkin.core.ports.services import Clock, Mailer
from helpkin.core.shop.rules import Policy
from helpkin.core.shop.trade import shop_trade
from helpkin.core.staff.articles import Shelver
from helpkin.core.staff.takeover import ARTICLES
from helpkin.core.step.setup import DOUBLE_CLICK, Setup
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
async def connected(folder: Folder, *, chat: bool = True) -> AsyncIterator[Outside]:
    """All that the settings name. Nothing connects until it is used."""
    outside = Outside()
    async with outside.closing:
        if chat:
            outside.platforms = {name: outside.keep(platform) for name, platform in chat_platforms(folder).items()}
        add_claude(outside, folder)
        await add_back_ends(outside, folder)
        yield outside


@asynccontextmanager
async def rehearsal(
    folder: Folder, platform: Platform, *, mailer: Mailer | None = None, clock: Clock | None = None, wait: bool = False
) -> AsyncIterator[Desk]:
    """The desk of a `rehearsal_folder`, on a scratch database. Of all that is outside, it can reach only Claude."""
    assert folder.rehearsing
    outside = Outside(platforms={platform.name: platform}, mailer=mailer)
    async with outside.closing:
        add_claude(outside, folder)
        with Database.open("sqlite://") as db:
            async with wired(folder, db, outside, clock=clock, wait=wait) as desk:
                yield desk


@asynccontextmanager
async def wired(
    folder: Folder,
    db: Database,
    outside: Outside,
    *,
    clock: Clock | None = None,
    sends: bool = True,
    wait: bool = False,
) -> AsyncIterator[Desk]:
    """With `wait`, the embedding model is loaded first."""
    clock = clock or SystemClock()
    trade = await trade_of(folder, db, outside, clock)
    sources = {"folder": folder.articles, "samples": folder.sample_articles}
    async with open_knowledge(db, folder.settings.knowledge, **sources, examples=folder.examples, wait=wait) as found:
        desk = _desk(folder, db, outside, trade, clock, *found, sends=sends)
        try:
            yield desk
        finally:
            await desk.stop(0)


async def trade_of(folder: Folder, db: Database, outside: Outside, clock: Clock) -> Trade:
    settings, sample = folder.settings, folder.records == "sample"
    if folder.kind == "it":
        return it_trade(settings.it, settings.resources, outside.hooks)
    if sample:
        load_sample(db, clock.now().astimezone(settings.desk.timezone).date())
    policy = Policy(
        currency=settings.desk.currency, refunds=settings.refunds, returns=settings.returns, shop=settings.shop
    )
    return shop_trade(outside.shop or await StoredShop.open(db, sample=sample), policy)


def team_of(folder: Folder, outside: Outside, trade: Trade, knowledge: Knowledge | None) -> Team:
    sample_shop = folder.records == "sample" and folder.kind == "shop"
    tools = [
        lookups.search_knowledge.using(knowledge),
        lookups.lookup_error_code.using(
            ((_SAMPLE_CODES if sample_shop else {}) | folder.settings.error_codes, knowledge)
        ),
        lookups.check_service_status.using(outside.status_page or (_SampleServices() if sample_shop else None)),
    ]
    remote = OutsideTools(outside.servers, folder.settings.declared, folder.listed_tools)
    refuse_read_only(folder.path, remote.offered)
    remote.check()
    common = common_instructions(folder.settings.desk.name, folder.path)
    return LiveTeam(
        lambda: assemble(folder.agents, trade, common=common, tools=tools, outside=remote.tools()),
        version=lambda: len(remote.offered),
    )


def _desk(
    folder: Folder,
    db: Database,
    outside: Outside,
    trade: Trade,
    clock: Clock,
    knowledge: Knowledge,
    router: Router,
    *,
    sends: bool,
) -> Desk:
    team, rules = team_of(folder, outside, trade, knowledge), folder.rules
    receivers = outside.receivers | {ARTICLES: Shelver(knowledge)}
    kinds = [*trade.kinds, *([RemoteCall(outside.servers)] if outside.servers else [])]
    setup = Setup(
        rules=rules.model_copy(update={"rehearsal": rules.rehearsal or outside.play_money}),
        words=folder.words,
        clock=clock,
        store=SqlStore(db),
        customers=trade.customers,
        has_mail=outside.mailer is not None,
        intents={intent.name: intent for intent in trade.intents},
        kinds={kind.name: kind for kind in kinds},
        titles={name: agent.title for name, agent in folder.agents.items() if agent.title},
        platforms=outside.platforms,
        receivers=frozenset(receivers),
        for_employees=trade.for_employees,
        can_verify=trade.has_accounts and (outside.mailer is not None or rules.sample),
        top_tiers=trade.top_tiers,
        card_verbs=tuple(trade.card_routes),
        double_click=timedelta() if folder.rehearsing else DOUBLE_CLICK,
    )

    def crew(notify: Notify) -> Crew:
        model: Model = Guided(team, trade.menu, folder.words)
        if outside.model:
            model = Fallback(Metered(outside.model, ceiling, setup, notify), model, setup, notify)
        return Crew(team, trade, model, knowledge, router)

    return Desk(setup, Plumbing(SqlEvents(db), SqlOutbox(db), peers(db), outside.mailer, receivers), crew, sends=sends)
