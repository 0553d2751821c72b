"""The desk as one scenario has it: its settings, its customer and their records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from helpkin.bots.cast import ROLES
from helpkin.bots.folder import DeskFolder
from helpkin.bots.operator_files import validated
from helpkin.bots.scenarios.scenario import Record, Scenario
from helpkin.bots.settings import Settings
from helpkin.core.ports.errors import SetupError
from helpkin.core.shop.records import Invoice, Item, Order, Subscription
from helpkin.core.state.money import Money
from helpkin.core.state.people import Customer, Person
from helpkin.core.state.rules import Rules
from helpkin.core.text.spelling import suggest
from helpkin.storage import sample

_SECTIONS = ("desk", "hours", "refunds", "returns", "shop", "resources", "it", "identity", "timers", "survey", "limits")
_ALEX = Customer(id="CUS-9000", name="Alex Morgan", email="alex@example.com")


@dataclass(frozen=True)
class Player:
    person: Person
    email: str
    """What they type when the desk asks."""
    account: Customer | None = None


def players(kind: str) -> dict[str, Player]:
    """The first plays where a scenario names nobody."""
    accounts = {account.email: account for account in (sample.JANE, sample.OMAR, sample.MEI)}
    cast = {r.person.id: Player(r.person, r.email or r.person.email or "", accounts.get(r.email)) for r in ROLES[kind]}
    if kind == "shop":
        cast["alex"] = Player(Person(platform="local", id="alex", name=_ALEX.name), _ALEX.email, _ALEX)
    return cast | {"stranger": Player(Person(platform="local", id="stranger", name="Kim Lee"), "kim@example.org")}


@dataclass(frozen=True)
class ScenarioFolder(DeskFolder):
    """Live, though the desk may still be in draft mode, and with sample articles only where the desk has them."""

    samples: bool = False

    @property
    def sample_articles(self) -> Path | None:
        return super().sample_articles if self.samples else None

    @cached_property
    def rules(self) -> Rules:
        return super().rules.model_copy(update={"draft_agents": frozenset()})


def scenario_folder(folder: DeskFolder, scenario: Scenario, *, model: bool) -> ScenarioFolder:
    """Raises `SetupError` for settings that a desk cannot have."""
    for section in scenario.settings.keys() - set(_SECTIONS):
        raise SetupError(f"A scenario cannot set `{section}`. {suggest(section, _SECTIONS)}")
    if fixed := scenario.settings.get("desk", {}).keys() & {"kind", "records"}:
        raise SetupError(f"A scenario cannot set `desk.{min(fixed)}`.")
    if folder.kind != "shop" and (scenario.records or scenario.tier):
        raise SetupError("Only a shop has `records` and `tier`.")
    given = _merged(_merged(_fields(folder.settings), {"desk": {"draft": False}}), scenario.settings)
    settings = validated(Settings, given, Path("settings"))
    environ = {name: value for name, value in folder.environ.items() if model and name.startswith("ANTHROPIC_")}
    samples = scenario.sample_articles or folder.path is None or settings.desk.records == "sample"
    return ScenarioFolder(folder.path, settings, environ, sandboxed=True, samples=samples)


def without_embeddings(folder: DeskFolder) -> DeskFolder:
    knowledge = folder.settings.knowledge.model_copy(update={"embeddings": False})
    return replace(folder, settings=folder.settings.model_copy(update={"knowledge": knowledge}))


def _fields(settings: Settings) -> dict[str, Any]:
    return {name: dict(value) if name in _SECTIONS and value else value for name, value in settings}


def _merged(settings: Mapping[str, Any], changes: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {**settings, **{name: {**(settings[name] or {}), **section} for name, section in changes.items()}}


def records_of(scenario: Scenario, player: Player, today: date) -> Iterator[Customer | Invoice | Order | Subscription]:
    """A stranger's records belong to nobody whom they can prove to be."""
    account = player.account or _ALEX
    yield account.model_copy(update={"tier": scenario.tier or account.tier})
    yield from (_record(record, account, today) for record in scenario.records)


def _record(record: Record, owner: Customer, today: date) -> Customer | Invoice | Order | Subscription:
    total, then = Money.parse(record.total, record.currency), today - timedelta(record.days_ago)
    ids = {"id": record.id, "customer_id": owner.id}
    payment = {**ids, "total": total, "refunded": Money.parse(record.refunded, record.currency)}
    payment |= {"disputed": record.disputed, "status": record.status or ("paid" if record.invoice else "delivered")}
    if record.invoice:
        return Invoice.model_validate({**payment, "dated": then, "description": record.about})
    if record.order:
        item = Item(sku=f"{record.id}-1", name=record.about or "Item", price=total)
        delivered = then if payment["status"] in ("delivered", "refunded") else None
        return Order.model_validate({**payment, "placed_on": then, "delivered_on": delivered, "items": [item]})
    if record.subscription:
        plan, status = record.about or "Pro", record.status or "active"
        return Subscription(**ids, plan=plan, price=total, status=status, period_ends=then + timedelta(30))
    return owner.model_copy(update={"id": record.id})
