"""The made-up data on which a kind of desk runs in `helpkin demo`, `chat` and `test`."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

from helpkin.core.ports.records import Record, Records
from helpkin.core.state.people import Customer
from helpkin.core.state.rules import Section


@dataclass(frozen=True)
class SamplePerson:
    """Someone to play. A scenario names them by the part of their address before the @."""

    name: str
    email: str
    about: str = ""
    openers: tuple[str, ...] = ()
    """First messages that the playground suggests."""
    account: Customer | None = None
    stand_in: bool = False
    """They own nothing and are not in the playground. `helpkin test --from` puts them in a real customer's place."""


class ScenarioRecord(Section):
    """Subclass it with the fields that an entry under a scenario's `records` has."""

    @property
    @abstractmethod
    def id(self) -> str: ...

    @abstractmethod
    def as_record(self, owner: Customer, today: date) -> Record | Customer: ...

    @classmethod
    def fields_for(
        cls, shown: Mapping[str, Any], today: date, fake_id: Callable[[str, str], str]
    ) -> dict[str, Any] | None:
        """For `helpkin test --from`: the entry for a JSON object that an agent was shown, if that is a record.

        `fake_id` takes a real id and a prefix for the one to use instead. The entry's `about` is anonymised later.
        """
        return None


@dataclass(frozen=True)
class SampleData:
    people: Sequence[SamplePerson] = (SamplePerson("Erin Walsh", "erin@example.com"),)
    """`helpkin chat` plays the first, and so does a scenario that names nobody."""
    records: Callable[[date], Iterable[Record]] = lambda today: ()
    """Saved once, with the people's accounts."""
    error_codes: Mapping[str, str] = field(default_factory=dict)
    services: Sequence[str] = ()
    """Those whose status an agent can be asked for."""
    settings: Callable[[Any], Mapping[str, object]] = lambda settings: {}
    """Given the desk's settings, returns the sections to replace in `demo`, `chat` and `test`."""
    scenario_record: type[ScenarioRecord] | None = None
    scenario_amounts: Mapping[str, Callable[[Records], Mapping[str, Decimal]]] = field(default_factory=dict)
    """More checks for scenarios, by name. Each gives an amount for every record's id."""
