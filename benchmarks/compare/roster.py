"""A desk's agents as plain data, so that a peer's process need not load helpkin's desk to know them."""

from typing import Any

from pydantic import BaseModel

from helpkin.core.ports.model import Effort


class Tool(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]
    private: bool = False
    """It needs a verified customer."""
    approved: bool = False
    """A person must allow each call."""


class Member(BaseModel):
    model: str
    effort: Effort | None
    description: str
    instructions: str
    tools: list[Tool]
    handoffs: list[str]


class Roster(BaseModel):
    members: dict[str, Member]
    intents: dict[str, bool]
    """Whether each needs the account."""
