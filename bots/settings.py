"""helpkin.toml. Each docstring here is a line of the settings reference."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from helpkin.adapters.discord.settings import DiscordSettings
from helpkin.adapters.slack.settings import SlackSettings
from helpkin.core.agents.declared import Declaration, Lookup, ToolName
from helpkin.core.it.rules import ItRules, Resource
from helpkin.core.knowledge.rules import KnowledgeRules
from helpkin.core.shop.rules import RefundRules, ReturnRules, ShopRules
from helpkin.core.state.rules import DeskRules, Hours, IdentityRules, Limits, Section, StaffRules, Survey, Timers

_LOWER = BeforeValidator(lambda word: str(word).strip().lower())
Kind = Annotated[Literal["shop", "it"], _LOWER]
Records = Annotated[Literal["sample", "imported", "stripe", "mcp"], _LOWER]


class DeskSettings(DeskRules):
    kind: Kind = "shop"
    """Which built-in desk: "shop" or "it"."""
    records: Records | None = None
    """Where a shop's customers and payments are: "sample", "imported", "stripe" or "mcp"."""

    @model_validator(mode="after")
    def _records_fit_the_kind(self) -> Self:
        if self.kind == "shop" and self.records is None:
            raise ValueError('add `records = "sample"` to try it out, or "imported", "stripe" or "mcp" to go live')
        if self.kind == "it" and self.records is not None:
            raise ValueError("an IT desk has no `records`, so remove that line")
        return self


class MailSettings(Section):
    sender: str | None = None
    """The address that codes and surveys come from. Needed with SMTP_URL."""


class StatusSettings(Section):
    page: str | None = None
    """A Statuspage-style address, such as "https://status.example.com". Without it, only incidents give a status."""


class Operations(Section):
    health_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """Serve /health and Prometheus /metrics on this port of 127.0.0.1, or of HELPKIN_HEALTH_HOST."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _LOWER] = "info"
    """Logs go to standard error, as JSON unless it is a terminal."""


class Settings(Section):
    desk: DeskSettings
    slack: SlackSettings | None = None
    discord: DiscordSettings | None = None
    staff: StaffRules = StaffRules()
    hours: Hours | None = None
    """Without this section, staff count as always at work."""
    mail: MailSettings = MailSettings()
    refunds: RefundRules = RefundRules()
    returns: ReturnRules = ReturnRules()
    shop: ShopRules = ShopRules()
    resources: dict[str, Resource] = Field(default_factory=dict)
    """A section for each thing that employees can ask for access to."""
    it: ItRules = ItRules()
    lookups: dict[ToolName, Lookup] = Field(default_factory=dict)
    """A section for each [MCP tool that only reads](mcp.md#lookups). It is `public`, or its `body` uses `person`."""
    actions: dict[ToolName, Declaration] = Field(default_factory=dict)
    """A section for each [call that staff approve](mcp.md#actions) whose arguments are not all left to the model."""
    knowledge: KnowledgeRules = KnowledgeRules()
    error_codes: dict[str, str] = Field(default_factory=dict)
    """What each of your error codes means, such as `ERR_4012 = "The API token has expired."`."""
    status: StatusSettings = StatusSettings()
    identity: IdentityRules = IdentityRules()
    timers: Timers = Timers()
    survey: Survey = Survey()
    limits: Limits = Limits()
    operations: Operations = Operations()

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for name in sorted(self.lookups.keys() & self.actions.keys()):
            raise ValueError(f"[lookups.{name}] and [actions.{name}] have the same name, so rename one")
        return self

    @property
    def declared(self) -> dict[str, Declaration]:
        return {**self.lookups, **self.actions}
