"""The types of the button table in `core/desk/dispatch.py`, and helpers that read a form's answers."""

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
"""A decider is an approver of the action that the button refers to. Their ceiling is checked with the amount."""


@dataclass(frozen=True)
class FormField:
    """A field of a button's form. Its label is the template `form.<verb>.<name>`."""

    name: str
    kind: Literal["line", "paragraph", "person"] = "line"
    required: bool = True
    longest: int = 2000


@dataclass(frozen=True)
class ButtonRoute:
    """A button's handler, who may click it, and the form that it opens, if any."""

    handle: Handler
    who: Who
    asks: tuple[FormField, ...] = ()
    urgency: Interruption = Interruption.NONE
    prefill: Callable[[Store, ButtonId], Awaitable[dict[str, str]]] | None = None
    decisive: bool = False
    """One click settles something, so the button must not appear under the pointer during a double click."""

    async def form(self, button_id: ButtonId, t: Wording, store: Store) -> Form:
        initial = await self.prefill(store, button_id) if self.prefill else {}
        fields = tuple(
            Field(
                **asdict(field),
                label=t(f"form.{button_id.verb}.{field.name}"),
                initial=initial.get(field.name, "")[: field.longest],
            )
            for field in self.asks
        )
        return Form(title=t(f"button.{button_id.verb}"), fields=fields, submit=t(f"form.{button_id.verb}.submit"))


def form_answer(click: ButtonClicked, name: str) -> str:
    """Return what was typed into a field of the form, with secrets masked."""
    return mask(unmasked_form_answer(click, name))


def unmasked_form_answer(click: ButtonClicked, name: str) -> str:
    """Return the field unmasked. Use it only for what staff send to the customer, such as a password reset link."""
    return click.answers.get(name, "").strip()
