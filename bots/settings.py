"""helpkin.toml. Each docstring here is a line of the settings reference."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, cast

from pydantic import BeforeValidator, Field, create_model, model_validator

from helpkin.adapters.discord.settings import DiscordSettings
from helpkin.adapters.slack.settings import SlackSettings
from helpkin.core.agents.declared import Declaration, Lookup, ToolName
from helpkin.core.knowledge.rules import KnowledgeRules
from helpkin.core.state.rules import DeskRules, Hours, IdentityRules, Limits, Section, StaffRules, Survey, Timers

_LOWER = BeforeValidator(lambda word: str(word).strip().lower())


class DeskSettings(DeskRules):
    kind: str = "shop"
    """The kind of desk: "shop", "it", or one that an extension brings."""
    records: str | None = None
    """The back end that holds customers and their records. A shop's is "sample", "imported", "stripe" or "mcp"."""
    extensions: tuple[str, ...] = ()
    """[Python modules](extensions.md) that add to the desk, in its folder or installed, such as `["licences"]`."""
    backends: ClassVar[Mapping[str, Collection[str]]] = {}
    """The names that `records` may have, by kind of desk."""

    @model_validator(mode="after")
    def _records_fit_the_kind(self) -> Self:
        names = self.backends[self.kind]
        if names and self.records not in names:
            live = " or ".join(f'"{name}"' for name in names if name != "sample")
            ways = ['"sample" to try it out'] if "sample" in names else []
            ways += [f"{live} to go live"] if live else []
            raise ValueError(f"add `records = ` with {', or '.join(ways)}")
        if self.records and not names:
            raise ValueError(f"a desk of the kind `{self.kind}` has no `records`, so remove that line")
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
        if name := min(self.lookups.keys() & self.actions.keys(), default=None):
            raise ValueError(f"[lookups.{name}] and [actions.{name}] have the same name, so rename one")
        return self

    @property
    def declared(self) -> dict[str, Declaration]:
        return {**self.lookups, **self.actions}


def settings_model(backends: Mapping[str, Collection[str]], sections: Sequence[type[Section]]) -> type[Settings]:
    """Return `Settings` with the extensions' sections. `backends` has every kind of desk, with its back ends."""
    every_backend = tuple(dict.fromkeys(name for names in backends.values() for name in names))
    fields: dict[str, Any] = {
        "kind": (Annotated[Literal[tuple(backends)], _LOWER], DeskSettings.model_fields["kind"]),
        "records": (Annotated[Literal[every_backend], _LOWER] | None, DeskSettings.model_fields["records"]),
    }
    desk = create_model("DeskSettings", __base__=DeskSettings, **fields)
    desk.backends = backends
    # Fields are listed from the last base to the first.
    return cast(type[Settings], create_model("Settings", __base__=(*reversed(sections), Settings), desk=desk))
