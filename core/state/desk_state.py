"""State that belongs to the whole desk, and to no conversation."""

from datetime import datetime

from pydantic import Field

from helpkin.core.state.base import Entity, Mutable
from helpkin.core.state.events import NoticeTopic
from helpkin.core.state.people import Address

DESK_STATE_ID = "board"


class Incident(Mutable):
    id: str
    keywords: list[str]
    """The services that it affects, and other words by which customers describe it."""
    updates: list[str]
    card: str = ""
    ended_at: datetime | None = None


class DeskState(Entity):
    tag = "desk_state"

    paused: bool = False
    blocked: list[str] = Field(default_factory=list)
    incidents: list[Incident] = Field(default_factory=list)
    notices: dict[NoticeTopic, str] = Field(default_factory=dict)
    """The ongoing problems that staff have been told of."""
    digest_at: datetime | None = None
    backlog: list[tuple[str, datetime, Address]] = Field(default_factory=list)
    """Who wrote during a long downtime, when and where, until staff are given the list."""

    @property
    def open_incidents(self) -> list[Incident]:
        return [incident for incident in self.incidents if not incident.ended_at]
