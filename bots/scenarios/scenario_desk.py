"""The desk that a scenario runs on: its settings, its customer and their records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from helpkin.adapters.local import LOCAL
from helpkin.bots.folder import DeskFolder, as_person
from helpkin.bots.operator_files import validated
from helpkin.bots.scenarios.scenario import Scenario
from helpkin.core.extensions.desk_kind import DeskKind
from helpkin.core.extensions.samples import SamplePerson
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.records import Record
from helpkin.core.state.people import Customer, Person
from helpkin.core.state.rules import Rules
from helpkin.core.text.spelling import suggest

_SECTIONS = ("desk", "hours", "identity", "timers", "survey", "limits")
"""The sections that a scenario may set, besides the extensions' own."""


@dataclass(frozen=True)
class Persona:
    """A customer whom a scenario can play."""

    person: Person
    email: str
    """The address that they give when the desk asks for one."""
    account: Customer | None = None


def personas(kind: type[DeskKind]) -> dict[str, Persona]:
    """Return the customers that a scenario can name, by id. The first is the default."""
    everyone = [Persona(as_person(one, kind), one.email, one.account) for one in kind.sample.people]
    everyone.append(Persona(Person(platform=LOCAL, id="stranger", name="Kim Lee"), "kim@example.org"))
    return {persona.person.id: persona for persona in everyone}


def stand_in(kind: type[DeskKind]) -> SamplePerson:
    """Return the sample person who takes a real customer's place."""
    return next((person for person in kind.sample.people if person.stand_in), kind.sample.people[0])


@dataclass(frozen=True)
class ScenarioFolder(DeskFolder):
    """A sandbox that is never in draft mode, and has the sample articles only if `samples` is set."""

    samples: bool = False

    @property
    def sample_articles(self) -> Path | None:
        return super().sample_articles if self.samples else None

    @cached_property
    def rules(self) -> Rules:
        return super().rules.model_copy(update={"draft_agents": frozenset()})


def scenario_folder(folder: DeskFolder, scenario: Scenario, *, model: bool) -> ScenarioFolder:
    """Return the desk with a scenario's settings applied. Raises `SetupError` for those that it cannot have."""
    allowed = [*_SECTIONS, *folder.extensions.sections]
    if unknown := scenario.settings.keys() - set(allowed):
        raise SetupError(f"A scenario cannot set `{min(unknown)}`. {suggest(min(unknown), allowed)}")
    if fixed := scenario.settings.get("desk", {}).keys() & {"kind", "records", "extensions"}:
        raise SetupError(f"A scenario cannot set `desk.{min(fixed)}`.")
    if scenario.tier and not stand_in(folder.kind).account:
        raise SetupError("This kind of desk has no accounts, and so no `tier`.")
    given = _merged(_merged(dict(folder.settings), {"desk": {"draft": False}}), scenario.settings)
    settings = validated(type(folder.settings), given, Path("settings"))
    environ = {name: value for name, value in folder.environ.items() if model and name.startswith("ANTHROPIC_")}
    samples = scenario.sample_articles or folder.path is None or settings.desk.records == "sample"
    return ScenarioFolder(folder.path, settings, environ, folder.extensions, sandboxed=True, samples=samples)


def _merged(settings: Mapping[str, Any], changes: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {**settings, **{name: {**dict(settings[name] or {}), **section} for name, section in changes.items()}}


def records_of(scenario: Scenario, kind: type[DeskKind], persona: Persona, today: date) -> Iterator[Record | Customer]:
    """Yield the scenario's account and records. A stranger cannot prove that the account is theirs."""
    if account := persona.account or stand_in(kind).account:
        yield account.model_copy(update={"tier": scenario.tier or account.tier})
    owner = account or Customer(id=persona.email, name=persona.person.name, email=persona.email)
    yield from (record.as_record(owner, today) for record in scenario.records)
