"""What a desk gives its extensions when it starts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import JsonValue

from helpkin.core.ports.records import Records
from helpkin.core.ports.services import ToolServers
from helpkin.core.state.action import Done, Rejected
from helpkin.core.state.rules import DeskRules, Section


class Webhook(Protocol):
    """An address of the operator's that carries out actions."""

    async def perform(self, action_id: str, payload: Mapping[str, JsonValue]) -> Done | Rejected:
        """Post the payload, with the action's id as `Idempotency-Key`. Raises if the outcome is unknown."""


@dataclass(frozen=True)
class Environment:
    desk: DeskRules
    """The `[desk]` section of the settings."""
    sections: Section
    """All of the settings. Read yours with `settings`."""
    secret: Callable[[str], str | None]
    """Returns a variable from `.env` or the environment."""
    records: Records
    webhook: Callable[[str, str], Webhook | None]
    """Takes a name for messages and a URL. `doctor` checks the webhook. None in `demo`, `chat` and `test`."""
    mcp_servers: Callable[[], ToolServers]
    """Returns the servers in `.mcp.json`."""
    backend: Any = None
    """The back end that `records` under `[desk]` names, if the kind of desk has back ends."""

    def settings[S: Section](self, model: type[S]) -> S:
        """Return the settings as the class that was given to `Extension(settings=...)`."""
        assert isinstance(self.sections, model), f"No extension has {model.__name__} as its settings."
        return self.sections
