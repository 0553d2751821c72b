"""How fast each person is writing."""

from datetime import datetime, timedelta
from typing import Literal

from helpkin.core.state.events import MessagePosted

_MINUTE = timedelta(minutes=1)
_SWEEP_AT = 10_000


class MessageRate:
    """Counts by when messages were sent, so that a backlog read at once is not taken for a flood."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._read: dict[str, dict[str, datetime]] = {}
        self._warned: dict[str, datetime] = {}

    def record(self, said: MessagePosted) -> Literal["allow", "warn", "drop"]:
        """0 within the limit, 1 for the message that gets the notice, and 2 for the rest."""
        person, since = said.by.key, said.sent - _MINUTE
        if len(self._read) > _SWEEP_AT:
            self._read = {who: sent for who, sent in self._read.items() if max(sent.values()) > since}
            self._warned = {who: at for who, at in self._warned.items() if at > since}
        recent = {key: sent for key, sent in self._read.get(person, {}).items() if sent > since}
        if said.at.message_key in recent or len(recent) < self._most:
            self._read[person] = recent | {said.at.message_key: said.sent}
            return "allow"
        if self._warned.get(person, since) > since:
            return "drop"
        self._warned[person] = said.sent
        return "warn"
