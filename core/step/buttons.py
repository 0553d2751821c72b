"""The shape of a row in the table of buttons."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from typing import Literal

from helpkin.core.ports.store import Store
from helpkin.core.ports.wording import Wording
from helpkin.core.state.cards import ButtonId, Field, Form
from helpkin.core.state.changes import Interruption
from helpkin.core.state.events import ButtonClicked
from helpkin.core.step.step import Step
from helpkin.core.text.masking import mask

Handler = Callable[[Step, ButtonClicked, str], Awaitable[None]]
"""Its last argument is what the button refers to."""
Who = Literal["anyone", "customer", "staff", "approver", "decider"]
"""A decider is an approver of the action that the button refers to, within their ceiling."""


@dataclass(frozen=True)
class FormField:
    """A field of a button's form. Its label is the template `form.<verb>.<name>`."""

    name: str
    kind: Literal["line", "paragraph", "person"] = "line"
    required: bool = True
    longest: int = 2000


@dataclass(frozen=True)
class ButtonRoute:
    handle: Handler
    who: Who
    asks: tuple[FormField, ...] = ()
    urgency: Interruption = Interruption.NONE
    prefill: Callable[[Store, ButtonId], Awaitable[dict[str, str]]] | None = None
    decisive: bool = False
    """One press settles something, so it must not appear under a pointer that is still clicking."""

    async def form(self, press: ButtonId, t: Wording, store: Store) -> Form:
        initial = await self.prefill(store, press) if self.prefill else {}
        fields = tuple(
            Field(
                **asdict(field),
                label=t(f"form.{press.verb}.{field.name}"),
                initial=initial.get(field.name, "")[: field.longest],
            )
            for field in self.asks
        )
        return Form(title=t(f"button.{press.verb}"), fields=fields, submit=t(f"form.{press.verb}.submit"))


def form_answer(click: ButtonClicked, name: str) -> str:
    """What was typed into a field of the form, with secrets masked."""
    return mask(unmasked_form_answer(click, name))


def unmasked_form_answer(click: ButtonClicked, name: str) -> str:
    """Only for words that staff send to the customer, such as a link to reset a password."""
    return click.answers.get(name, "").strip()
