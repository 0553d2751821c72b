"""The limit on each person's messages a minute."""

from datetime import datetime, timedelta
from typing import Literal

from helpkin.core.state.events import MessagePosted

_MINUTE = timedelta(minutes=1)
_SWEEP_AT = 10_000


class MessageRate:
    """Counts messages by when they were sent, so that a backlog read at once is not taken for a flood."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._recent: dict[str, dict[str, datetime]] = {}
        self._warned: dict[str, datetime] = {}

    def record(self, message: MessagePosted) -> Literal["allow", "warn", "drop"]:
        """Count the message. The first one over the limit gets a warning, and later ones are dropped."""
        person, since = message.by.key, message.sent - _MINUTE
        if len(self._recent) > _SWEEP_AT:
            self._recent = {who: sent for who, sent in self._recent.items() if max(sent.values()) > since}
            self._warned = {who: at for who, at in self._warned.items() if at > since}
        recent = {key: sent for key, sent in self._recent.get(person, {}).items() if sent > since}
        if message.at.message_key in recent or len(recent) < self._limit:
            self._recent[person] = recent | {message.at.message_key: message.sent}
            return "allow"
        if self._warned.get(person, since) > since:
            return "drop"
        self._warned[person] = message.sent
        return "warn"
