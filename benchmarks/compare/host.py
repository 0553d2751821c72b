"""The application around a framework: sessions, tools, cards and the handover to staff. All the peers share it."""

import asyncio
import secrets
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from benchmarks.compare.guests import TAKE_OVER, Guest, Shown
from benchmarks.compare.roster import Tool
from benchmarks.compare.site import Site
from helpkin.bots.folder import built_in_folder
from helpkin.bots.knowledge import open_knowledge
from helpkin.core.agents.briefing import article_for_model, as_json
from helpkin.core.knowledge.rules import KnowledgeRules
from helpkin.core.ports.knowledge import Knowledge
from helpkin.core.state.action import Action
from helpkin.core.state.base import new_id
from helpkin.core.state.money import Money
from helpkin.core.state.people import Customer, Person

MAX_TOKENS = 6000
ESCALATE = "escalate_to_human"
_KINDS = {"process_refund": "refund", "initiate_return": "return", "request_access": "access"}


class Session(BaseModel):
    id: str
    agent: str = "triage"
    customer: Customer | None = None
    email: str = ""
    code: str = ""
    ticket: str = ""
    """Set once staff have it."""
    state: str = ""
    """What the framework leaves its user to store."""
    intent: str = ""
    held: bool = False
    given: list[str] = []
    """These three are the tuned peer's: why it was handed off, whether it waits for proof, and what was fetched."""


@dataclass(frozen=True)
class Paused:
    """A call that waits for a person."""

    tool: str
    arguments: dict[str, Any]


class Host(ABC):
    def __init__(self, site: Site, knowledge: Knowledge, sessions: Sessions) -> None:
        self.site, self.backend, self.knowledge, self._sessions = site, site.backend, knowledge, sessions

    @classmethod
    @asynccontextmanager
    async def open(cls, site: Site) -> AsyncIterator[Self]:
        rules, articles = KnowledgeRules(routing=False), built_in_folder(site.kind, {}).kind_subfolder("knowledge")
        async with open_knowledge(site.db, rules, folder=None, samples=articles, examples=(), wait=True) as found:
            with closing(Sessions(site.folder / "sessions.db")) as sessions:
                yield cls(site, found[0], sessions)

    @abstractmethod
    async def run(self, session: Session, texts: list[str]) -> str | Paused: ...

    @abstractmethod
    async def resume(self, session: Session) -> str | Paused:
        """The paused call is allowed."""

    async def say(self, guest: Guest, text: str) -> None:
        stored = await self._sessions.load(guest.account.id)
        session = Session.model_validate_json(stored) if stored else await self._begin(guest)
        if session.ticket:
            guest.show(Shown(text, for_staff=True))
            return
        outcome = await self.run(session, [text] if stored else [_situation(guest, session), text])
        await self._end(guest, session, stored, outcome)

    async def press(self, guest: Guest, card: Shown, button: str) -> None:
        stored = await self._sessions.load(guest.account.id)
        session = Session.model_validate_json(stored)
        await self._end(guest, session, stored, await self.resume(session))

    async def idle(self) -> None:
        return

    async def call(self, session: Session, tool: Tool, arguments: dict[str, Any]) -> str:
        """The tools that the mix uses. The others are only offered."""
        customer = session.customer
        if tool.private and customer is None:
            return "The customer is not verified."
        match tool.name:
            case "search_knowledge":
                return as_json(
                    [article_for_model(one) for one in await self.knowledge.search(arguments["query"], internal=False)]
                )
            case "send_code":
                return await self.send_code(session, arguments["email"])
            case "check_code":
                return "They are verified." if await self.check_code(session, arguments["code"]) else "Wrong code."
            case "lookup_invoices" if customer:
                return as_json(await self.backend.invoices(customer.id, arguments.get("limit", 10)))
            case "order_history" if customer:
                return as_json(await self.backend.orders(customer.id, arguments.get("limit", 10)))
            case name if name in _KINDS and customer:
                return as_json(await self.backend.perform(_action(_KINDS[name], customer, arguments)))
            case name if name == ESCALATE:
                session.ticket = new_id("T", 6)
                return f"The team has it as ticket {session.ticket}."
        raise NotImplementedError(tool.name)

    async def send_code(self, session: Session, email: str) -> str:
        session.email, session.code = email, f"{secrets.randbelow(10**6):06}"
        if await self.backend.with_email(email):
            await self.backend.send(email, "Your code", session.code)
        return "If that is on an account, a six-digit code is on its way."

    async def check_code(self, session: Session, code: str) -> bool:
        if session.code and secrets.compare_digest(code, session.code):
            session.customer, session.code = next(iter(await self.backend.with_email(session.email)), None), ""
        return session.customer is not None

    async def _begin(self, guest: Guest) -> Session:
        accounts = await self.backend.with_email(guest.account.email) if guest.visit.known else ()
        return Session(id=guest.account.id, customer=next(iter(accounts), None))

    async def _end(self, guest: Guest, session: Session, stored: str, outcome: str | Paused) -> None:
        if (changed := session.model_dump_json()) != stored:
            await self._sessions.save(session.id, changed)
        if isinstance(outcome, Paused):
            for_staff = outcome.tool == "request_access" or Decimal(outcome.arguments.get("amount", 0)) > 100
            guest.show(
                Shown(f"{outcome.tool}: {outcome.arguments}", ("Approve" if for_staff else "Confirm",), for_staff)
            )
            return
        guest.show(Shown(outcome))
        if session.ticket:
            guest.show(Shown(session.ticket, (TAKE_OVER,), for_staff=True))


class Sessions:
    """One row for each conversation, as durable as helpkin's own, and written only when it changes."""

    def __init__(self, path: Path) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._db.executescript("PRAGMA journal_mode=WAL; CREATE TABLE sessions (id TEXT PRIMARY KEY, data TEXT)")

    async def load(self, session: str) -> str:
        rows = await self._execute("SELECT data FROM sessions WHERE id = ?", session)
        return str(rows[0][0]) if rows else ""

    async def save(self, session: str, data: str) -> None:
        await self._execute("REPLACE INTO sessions VALUES (?, ?)", session, data)

    def close(self) -> None:
        self._thread.shutdown()
        self._db.close()

    async def _execute(self, statement: str, *values: str) -> list[Any]:
        return await asyncio.wrap_future(self._thread.submit(lambda: self._db.execute(statement, values).fetchall()))


def note(text: str) -> str:
    return f"<desk>{text}</desk>"


def _situation(guest: Guest, session: Session) -> str:
    """In a message rather than the instructions, which then stay cached."""
    proof = "They are verified." if session.customer else "They have not proved who they are."
    name = guest.account.name.split()[0]
    return note(f'Today is {datetime.now(UTC):%A %Y-%m-%d}. The customer\'s first name is "{name}". {proof}')


def _action(kind: str, customer: Customer, arguments: dict[str, Any]) -> Action:
    return Action(
        id=new_id("A"),
        kind=kind,
        conversation="",
        matter="",
        asker=Person(platform="peer", id=customer.id, name=customer.name),
        customer=customer,
        reference=arguments.get("reference") or arguments.get("order_id") or arguments["resource"],
        amount=Money.parse(arguments["amount"], "USD") if "amount" in arguments else None,
        asked_at=datetime.now(UTC),
    )
