"""The shape of a row in the table of buttons."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from core.state.cards import Field, Form
from core.state.changes import Urgency
from core.state.events import Clicked
from core.step.step import Step
from core.step.words import Voice

Handler = Callable[[Step, Clicked, str], Awaitable[None]]
"""Its last argument is what the button refers to."""
Who = Literal["anyone", "customer", "staff", "approver"]


@dataclass(frozen=True)
class Ask:
    """A field of a button's form. Its label is the template `form.<verb>.<name>`."""

    name: str
    kind: Literal["line", "paragraph", "person"] = "line"
    required: bool = True


@dataclass(frozen=True)
class Route:
    handle: Handler
    who: Who
    asks: tuple[Ask, ...] = ()
    urgency: Urgency = Urgency.WAITS

    def form(self, verb: str, voice: Voice) -> Form | None:
        fields = tuple(
            Field(name=ask.name, label=voice(f"form.{verb}.{ask.name}"), kind=ask.kind, required=ask.required)
            for ask in self.asks
        )
        return (
            Form(title=voice(f"button.{verb}"), fields=fields, submit=voice(f"form.{verb}.submit")) if fields else None
        )


def answer(click: Clicked, name: str) -> str:
    return click.answers.get(name, "").strip()
