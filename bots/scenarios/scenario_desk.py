"""The desk as one scenario has it: its settings, its customer and their records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from helpkin.adapters.local import LOCAL
from helpkin.bots.extensions import sections_of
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
"""Those that a scenario may set, besides the extensions' own."""


@dataclass(frozen=True)
class Player:
    person: Person
    email: str
    """What they type when the desk asks."""
    account: Customer | None = None


def players(kind: type[DeskKind]) -> dict[str, Player]:
    """The first plays where a scenario names nobody."""
    everyone = [Player(as_person(one, kind), one.email, one.account) for one in kind.sample.people]
    everyone.append(Player(Person(platform=LOCAL, id="stranger", name="Kim Lee"), "kim@example.org"))
    return {player.person.id: player for player in everyone}


def stand_in(kind: type[DeskKind]) -> SamplePerson:
    return next((person for person in kind.sample.people if person.stand_in), kind.sample.people[0])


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
    allowed = [*_SECTIONS, *(name for one in folder.extensions for name in sections_of(one))]
    for section in scenario.settings.keys() - set(allowed):
        raise SetupError(f"A scenario cannot set `{section}`. {suggest(section, allowed)}")
    if fixed := scenario.settings.get("desk", {}).keys() & {"kind", "records", "extensions"}:
        raise SetupError(f"A scenario cannot set `desk.{min(fixed)}`.")
    if scenario.tier and not stand_in(folder.kind).account:
        raise SetupError("This kind of desk has no accounts, and so no `tier`.")
    given = _merged(_merged(dict(folder.settings), {"desk": {"draft": False}}), scenario.settings)
    settings = validated(type(folder.settings), given, Path("settings"))
    environ = {name: value for name, value in folder.environ.items() if model and name.startswith("ANTHROPIC_")}
    samples = scenario.sample_articles or folder.path is None or settings.desk.records == "sample"
    return ScenarioFolder(folder.path, settings, environ, folder.extensions, sandboxed=True, samples=samples)


def without_embeddings(folder: DeskFolder) -> DeskFolder:
    knowledge = folder.settings.knowledge.model_copy(update={"embeddings": False})
    return replace(folder, settings=folder.settings.model_copy(update={"knowledge": knowledge}))


def _merged(settings: Mapping[str, Any], changes: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {**settings, **{name: {**dict(settings[name] or {}), **section} for name, section in changes.items()}}


def records_of(scenario: Scenario, kind: type[DeskKind], player: Player, today: date) -> Iterator[Record | Customer]:
    """A stranger's records belong to nobody whom they can prove to be."""
    if account := player.account or stand_in(kind).account:
        yield account.model_copy(update={"tier": scenario.tier or account.tier})
    owner = account or Customer(id=player.email, name=player.person.name, email=player.email)
    yield from (record.as_record(owner, today) for record in scenario.records)
