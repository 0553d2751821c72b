"""Everything outside that a desk talks to, made from its settings. A library is imported only if it is used."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

import structlog

from helpkin.bots.folder import DeskFolder
from helpkin.core.agents.mcp_tools import server_of
from helpkin.core.it.kinds import resource_name
from helpkin.core.matters.receivers import MIRROR, WEBHOOK
from helpkin.core.ports.actions import Performer
from helpkin.core.ports.checks import Checked, Finding
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.model import Model
from helpkin.core.ports.platform import Platform
from helpkin.core.ports.services import Mailer, Receiver, StatusPage, ToolServers
from helpkin.core.shop.records import Shop
from helpkin.core.state.events import ReceiverName

if TYPE_CHECKING:
    from helpkin.adapters.mcp.config import ServerConfig
    from helpkin.adapters.mcp.servers import Servers

log = structlog.get_logger()
MCP_SERVERS = ".mcp.json"


class _Part(Checked, Protocol):
    async def close(self) -> None: ...


P = TypeVar("P", bound=_Part)


@dataclass
class Integrations:
    platforms: Mapping[str, Platform] = field(default_factory=dict)
    model: Model | None = None
    """Without one, guided mode answers."""
    mailer: Mailer | None = None
    shop: Shop | None = None
    """Without one, the records are in the desk's own database."""
    hooks: Performer | None = None
    servers: ToolServers | None = None
    status_page: StatusPage | None = None
    receivers: dict[ReceiverName, Receiver] = field(default_factory=dict)
    play_money: bool = False
    checks: list[Callable[[], Awaitable[list[Finding]]]] = field(default_factory=list)
    closing: AsyncExitStack = field(default_factory=AsyncExitStack)

    def keep(self, part: P) -> P:
        """It is checked by `doctor`, and closed with the rest."""
        self.checks.append(part.check)
        self.closing.push_async_callback(part.close)
        return part


def add_claude(integrations: Integrations, folder: DeskFolder) -> None:
    if key := folder.secret("ANTHROPIC_API_KEY"):
        from helpkin.adapters.claude.model import Claude

        claude = integrations.model = Claude(key, folder.secret("ANTHROPIC_BASE_URL"))
        models = sorted({agent.model for agent in folder.agents.values() if agent.enabled})
        integrations.checks.append(lambda: claude.check(models))
        integrations.closing.push_async_callback(claude.close)


async def add_back_ends(integrations: Integrations, folder: DeskFolder) -> None:
    _add_mail(integrations, folder)
    _add_hooks(integrations, folder)
    servers = await _add_servers(integrations, folder)
    desk = folder.settings.desk
    if folder.records == "stripe":
        from helpkin.adapters.stripe.shop import StripeShop

        key = folder.required("STRIPE_API_KEY", "a restricted key from Stripe's dashboard")
        stripe = integrations.keep(StripeShop(key, zone=desk.timezone, api_url=folder.secret("STRIPE_API_URL")))
        integrations.shop, integrations.play_money = stripe, stripe.test_mode
    elif folder.records == "mcp" and servers:
        from helpkin.adapters.mcp.shop import McpShop

        shop = integrations.shop = McpShop(servers, desk.currency, desk.timezone)
        integrations.checks.append(shop.check)


def _add_mail(integrations: Integrations, folder: DeskFolder) -> None:
    if url := folder.secret("SMTP_URL"):
        from helpkin.adapters.mail import Smtp

        if not folder.settings.mail.sender:
            raise SetupError(
                'SMTP_URL is set, so say whom mail comes from: under [mail], `sender = "support@example.com"`.'
            )
        smtp = integrations.mailer = Smtp(url, folder.settings.mail.sender)
        integrations.checks.append(smtp.check)


def _add_hooks(integrations: Integrations, folder: DeskFolder) -> None:
    from helpkin.adapters.statuspage import Statuspage
    from helpkin.adapters.webhook import AccessHooks, Webhook

    settings = folder.settings
    if url := folder.secret("ESCALATION_WEBHOOK_URL"):
        integrations.receivers[WEBHOOK] = integrations.keep(Webhook(url, folder.secret("ESCALATION_API_KEY")))
    if urls := {resource_name(name): str(one.webhook) for name, one in settings.resources.items() if one.webhook}:
        integrations.hooks = integrations.keep(AccessHooks(urls))
    if settings.status.page:
        integrations.status_page = integrations.keep(Statuspage(settings.status.page))


async def _add_servers(integrations: Integrations, folder: DeskFolder) -> "Servers | None":
    from helpkin.adapters.mcp.config import read_servers

    if folder.path is None:
        return None
    tools = {*folder.listed_tools, *(declaration.tool for declaration in folder.settings.declared.values())}
    named, file = {server_of(tool) for tool in tools if "__" in tool}, folder.path / MCP_SERVERS
    needed = bool(named) or folder.records == "mcp"
    configs = read_servers(file, folder.environ) if needed else _tickets_alone(integrations, file, folder.environ)
    copies = MIRROR in configs and not _is_this_desk(configs[MIRROR], folder.path)
    if not (needed or copies):
        return None
    from helpkin.adapters.mcp.mirror import TicketMirror
    from helpkin.adapters.mcp.servers import Servers

    servers = integrations.servers = integrations.keep(Servers(configs))
    await servers.start(sorted(named))
    if copies:
        mirror = integrations.receivers[MIRROR] = TicketMirror(servers)
        integrations.checks.append(mirror.check)
    return servers


def _tickets_alone(integrations: Integrations, file: Path, environ: Mapping[str, str]) -> "dict[str, ServerConfig]":
    """The file may be there for another MCP client, and the desk works without a copy, so no fault stops the start."""
    from helpkin.adapters.mcp.config import read_servers

    try:
        return read_servers(file, environ, only=MIRROR)
    except SetupError as error:
        finding = Finding(subject=MCP_SERVERS, problem=f"{error} Until then, no ticket is copied.")

    async def check() -> list[Finding]:
        return [finding]

    log.warning("check.failed", subject=finding.subject, problem=finding.problem)
    integrations.checks.append(check)
    return {}


def _is_this_desk(server: "ServerConfig", desk: Path) -> bool:
    """Whether it is `helpkin mcp tickets` on this very folder, which is there for clients such as Claude Code."""
    from helpkin.adapters.mcp.config import StdioServer

    if not isinstance(server, StdioServer) or server.args[-2:] != ("mcp", "tickets"):
        return False
    words = [word for argument in server.args for word in argument.split("=", 1)]
    served = words[words.index("--desk") + 1] if "--desk" in words else "."
    return (desk / served).resolve() == desk.resolve()
