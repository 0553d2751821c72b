"""The outside services that a desk talks to, built from its settings. A library is imported only if it is used."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from helpkin.bots.folder import DeskFolder
from helpkin.core.agents.mcp_tools import server_of
from helpkin.core.matters.receivers import MIRROR, WEBHOOK
from helpkin.core.ports.checks import Checked, Finding
from helpkin.core.ports.environment import Webhook
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.model import Model
from helpkin.core.ports.platform import Platform
from helpkin.core.ports.services import Mailer, Receiver, StatusPage, ToolServers
from helpkin.core.state.events import ReceiverName

if TYPE_CHECKING:
    from helpkin.adapters.mcp.config import ServerConfig

log = structlog.get_logger()
MCP_SERVERS = ".mcp.json"


@dataclass
class Integrations:
    """The clients of a desk's outside services. Leaving `exit_stack` closes them all."""

    platforms: dict[str, Platform] = field(default_factory=dict)
    model: Model | None = None
    """Without one, guided mode answers."""
    mailer: Mailer | None = None
    backend: object = None
    """If set, it is used in place of the back end that the settings name."""
    webhook: Webhook | None = None
    """If set, it is used in place of every webhook that an extension asks for."""
    servers: ToolServers | None = None
    status_page: StatusPage | None = None
    receivers: dict[ReceiverName, Receiver] = field(default_factory=dict)
    checks: list[Callable[[], Awaitable[list[Finding]]]] = field(default_factory=list)
    exit_stack: AsyncExitStack = field(default_factory=AsyncExitStack)

    def register[P](self, part: P) -> P:
        """Register the part's `check` for `doctor` and its `close` for shutdown, if it has them, and return it."""
        if isinstance(part, Checked):
            self.checks.append(part.check)
        if close := getattr(part, "close", None):
            self.exit_stack.push_async_callback(close)
        return part


def add_claude(integrations: Integrations, folder: DeskFolder) -> None:
    if key := folder.secret("ANTHROPIC_API_KEY"):
        from helpkin.adapters.claude.model import Claude

        claude = integrations.model = Claude(key, folder.secret("ANTHROPIC_BASE_URL"))
        models = sorted({agent.model for agent in folder.agents.values() if agent.enabled})
        integrations.checks.append(lambda: claude.check(models))
        integrations.exit_stack.push_async_callback(claude.close)


async def add_back_ends(integrations: Integrations, folder: DeskFolder) -> None:
    """Add the mail server, the escalation webhook, the status page and the MCP servers that are set up."""
    from helpkin.adapters.statuspage import Statuspage
    from helpkin.adapters.webhook import EscalationWebhook

    settings = folder.settings
    if url := folder.secret("SMTP_URL"):
        from helpkin.adapters.mail import Smtp

        if not settings.mail.sender:
            raise SetupError(
                'SMTP_URL is set, so say whom mail comes from: under [mail], `sender = "support@example.com"`.'
            )
        integrations.mailer = integrations.register(Smtp(url, settings.mail.sender))
    if url := folder.secret("ESCALATION_WEBHOOK_URL"):
        integrations.receivers[WEBHOOK] = integrations.register(
            EscalationWebhook(url, folder.secret("ESCALATION_API_KEY"))
        )
    if settings.status.page:
        integrations.status_page = integrations.register(Statuspage(settings.status.page))
    if folder.path:
        await _add_servers(integrations, folder, folder.path)


def open_webhook(integrations: Integrations, folder: DeskFolder, name: str, url: str) -> Webhook | None:
    """Return a webhook for an extension's actions. A sandbox has none."""
    from helpkin.adapters.webhook import ActionWebhook

    return integrations.webhook or (None if folder.sandboxed else integrations.register(ActionWebhook(name, url)))


def open_servers(integrations: Integrations, folder: DeskFolder) -> ToolServers:
    """Return the servers in .mcp.json, each of which starts when it is first used. A sandbox has none."""
    from helpkin.adapters.mcp.config import read_servers
    from helpkin.adapters.mcp.servers import Servers

    if integrations.servers is None:
        file = folder.path / MCP_SERVERS if folder.path and not folder.sandboxed else None
        integrations.servers = integrations.register(Servers(read_servers(file, folder.environ) if file else {}))
    return integrations.servers


async def _add_servers(integrations: Integrations, folder: DeskFolder, path: Path) -> None:
    """Start the MCP servers whose tools the agents have, and copy tickets to the one named `tickets`."""
    from helpkin.adapters.mcp.config import read_servers

    tools = {*folder.listed_tools, *(declaration.tool for declaration in folder.settings.declared.values())}
    named, file = {server_of(tool) for tool in tools if "__" in tool}, path / MCP_SERVERS
    needed = bool(named) or folder.records == "mcp"
    configs = read_servers(file, folder.environ) if needed else _read_mirror_server(integrations, file, folder.environ)
    mirrors = MIRROR in configs and not _is_this_desk(configs[MIRROR], path)
    if not (needed or mirrors):
        return
    from helpkin.adapters.mcp.mirror import TicketMirror
    from helpkin.adapters.mcp.servers import Servers

    servers = integrations.register(Servers(configs))
    integrations.servers = servers if needed else None
    await servers.start(sorted(named))
    if mirrors:
        mirror = integrations.receivers[MIRROR] = TicketMirror(servers)
        integrations.checks.append(mirror.check)


def _read_mirror_server(integrations: Integrations, file: Path, environ: Mapping[str, str]) -> dict[str, ServerConfig]:
    """Read only the `tickets` server. A fault is reported, and does not stop the start.

    The file may be there for another MCP client, and the desk works without copying its tickets.
    """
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


def _is_this_desk(server: ServerConfig, desk: Path) -> bool:
    """Return whether the server is this desk's own `helpkin mcp tickets`, listed for a client such as Claude Code."""
    from helpkin.adapters.mcp.config import StdioServer

    if not isinstance(server, StdioServer) or server.args[-2:] != ("mcp", "tickets"):
        return False
    words = [word for argument in server.args for word in argument.split("=", 1)]
    served = words[words.index("--desk") + 1] if "--desk" in words else "."
    return (desk / served).resolve() == desk.resolve()
