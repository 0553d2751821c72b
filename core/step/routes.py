"""The shape of a row in the table of buttons."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from typing import Literal

from helpkin.core.ports.store import Store
from helpkin.core.state.cards import Field, Form, Press
from helpkin.core.state.changes import Urgency
from helpkin.core.state.events import Clicked
from helpkin.core.step.step import Step
from helpkin.core.step.words import Voice
from helpkin.core.text.masking import mask

Handler = Callable[[Step, Clicked, str], Awaitable[None]]
"""Its last argument is what the button refers to."""
Who = Literal["anyone", "customer", "staff", "approver", "decider"]
"""A decider is an approver of the action that the button refers to, within their ceiling."""


@dataclass(frozen=True)
class Ask:
    """A field of a button's form. Its label is the template `form.<verb>.<name>`."""

    name: str
    kind: Literal["line", "paragraph", "person"] = "line"
    required: bool = True
    longest: int = 2000


@dataclass(frozen=True)
class Route:
    handle: Handler
    who: Who
    asks: tuple[Ask, ...] = ()
    urgency: Urgency = Urgency.WAITS
    prefill: Callable[[Store, Press], Awaitable[dict[str, str]]] | None = None
    decisive: bool = False
    """One press settles something, so it must not appear under a pointer that is still clicking."""

    async def form(self, press: Press, voice: Voice, store: Store) -> Form | None:
        if not self.asks:
            return None
        initial = await self.prefill(store, press) if self.prefill else {}
        fields = tuple(
            Field(
                **asdict(ask),
                label=voice(f"form.{press.verb}.{ask.name}"),
                initial=initial.get(ask.name, "")[: ask.longest],
            )
            for ask in self.asks
        )
        return Form(title=voice(f"button.{press.verb}"), fields=fields, submit=voice(f"form.{press.verb}.submit"))


def answer(click: Clicked, name: str) -> str:
    """What was typed into a field of the form, with secrets masked."""
    return mask(answer_as_typed(click, name))


def answer_as_typed(click: Clicked, name: str) -> str:
    """Only for words that staff send to the customer, such as a link to reset a password."""
    return click.answers.get(name, "").strip()
