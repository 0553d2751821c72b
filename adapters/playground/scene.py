"""The people whom the page can play, and the callbacks through which it asks about the desk."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from helpkin.adapters.local import RefusedError
from helpkin.core.state.journal import TurnSummary
from helpkin.core.state.people import Person

Mode = Literal["claude", "guided", "fallback"]
"""`fallback` is guided mode although a key is set."""


@dataclass(frozen=True)
class Role:
    """A customer to play."""

    person: Person
    about: str = ""
    email: str = ""
    """What to type when the desk asks who they are."""
    openers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scene:
    title: str
    customers: tuple[Role, ...]
    staff: tuple[Person, ...]
    """The page acts as the first."""
    mode: Callable[[], Awaitable[Mode]]
    turns: Callable[[], Awaitable[Mapping[str, Sequence[TurnSummary]]]]
    """Returns the turns taken in each DM, by its channel id, oldest first."""
    customer_word: str = "Customer"

    @property
    def people(self) -> dict[str, Person]:
        return {person.id: person for person in (*self.staff, *(customer.person for customer in self.customers))}

    def person(self, person_id: str) -> Person:
        if person_id not in self.people:
            raise RefusedError(f"Nobody here has the id {person_id!r}.")
        return self.people[person_id]
