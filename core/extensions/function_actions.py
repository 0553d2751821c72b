"""An action that is a Python function, which runs once someone has decided it."""

import inspect
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, cast

import structlog
from pydantic import BaseModel, JsonValue, ValidationError, create_model
from pydantic_core import PydanticUndefined, to_jsonable_python

from helpkin.core.extensions.tools import (
    Context,
    Function,
    Instead,
    MoreToDo,
    Proposal,
    Tool,
    ToolError,
    arguments_of,
    schema_of,
)
from helpkin.core.ports.actions import (
    ActionRequest,
    AskCustomer,
    AskStaff,
    ExampleAction,
    NoRecord,
    Relation,
    Situation,
    Unrecorded,
    Verdict,
)
from helpkin.core.ports.environment import Environment
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.model import ToolSpec
from helpkin.core.ports.wording import Wording, label_of
from helpkin.core.state.action import Action, Done, Rejected, Unknown
from helpkin.core.text.visible import visible_json

log = structlog.get_logger()
Decider = Literal["requester", "staff"]
# Whoever decides must be able to read all of it, in one message of either platform.
LONGEST_ARGUMENTS = 1500
_RESULT_FIELD = re.compile(r"""\bresult(?:\.(\w+)|\[["'](\w+)["']\])""")
_RESERVED = ("instead", "more_to_do", "person", "requester", "result")


class FunctionAction:
    """One declaration gives the model's tool, the wording of the cards, and the kind of action."""

    def __init__(self, function: Function, decided_by: Sequence[Decider], title: str, done: str) -> None:
        self.name, self.function, self.arguments = function.__name__, function, arguments_of(function)
        if list(decided_by) not in (["requester"], ["staff"]):
            raise SetupError(f'`decided_by` of `{self.name}` must be ["requester"] or ["staff"].')
        if reserved := self.arguments.model_fields.keys() & _RESERVED:
            raise SetupError(
                f"The desk keeps the name `{min(reserved)}` for itself. Rename that argument of `{self.name}`."
            )
        self.needs_staff = "staff" in decided_by
        self.result_fields = result_fields_in(done)
        """Those that `done` names. No other is kept."""
        parts = {"what": title or label_of(self.name), "terms": "{{ details['shown'] }}", "done": done}
        parts["request"] = parts["terms"]
        self.templates = {f"{self.name}.{part}": text for part, text in parts.items() if text}

    @property
    def tool(self) -> Tool:
        """The model's tool, which only proposes."""

        async def propose(ctx: Context, arguments: dict[str, Any]) -> Proposal | ToolError:
            checked = dict(with_options.model_validate(arguments, extra="forbid"))
            # They are stored as they were sent, since a checked value may not survive being written and checked again.
            sent = {name: value for name, value in arguments.items() if name not in ("instead", "more_to_do")}
            if len(shown := self.shown(sent)) > LONGEST_ARGUMENTS:
                return ToolError(f"The arguments may be {LONGEST_ARGUMENTS} characters long in all.")
            details: dict[str, JsonValue] = {"arguments": sent, "shown": shown}
            request = ActionRequest(self.name, self.name, details=details, instead=checked["instead"])
            return await ctx.propose(request, checked["more_to_do"])

        with_options = create_model(
            self.name, __base__=self.arguments, instead=(Instead, False), more_to_do=(MoreToDo, False)
        )
        spec = ToolSpec(self.name, inspect.getdoc(self.function) or "", schema_of(with_options))
        return Tool(spec, propose, None, private=True, acts=True).with_message()

    def shown(self, sent: Mapping[str, JsonValue]) -> str:
        """Return the card's lines: each argument that was sent, or else its default."""
        lines = []
        for name, field in self.arguments.model_fields.items():
            value = sent.get(field.alias or name, None if field.default is PydanticUndefined else field.default)
            if value is not None or field.default not in (None, PydanticUndefined):
                lines.append(f"{label_of(name)}: {_shown(value)}")
        return "\n".join(lines)


class FunctionKind(Unrecorded):
    """It is its own performer."""

    idempotent = False
    examples = (ExampleAction(details={"arguments": {}, "shown": "text"}),)

    def __init__(self, declared: FunctionAction, env: Environment, wording: Wording) -> None:
        super().__init__(env)
        self.name, self._declared, self._wording = declared.name, declared, wording
        self.performer = self

    def judge(self, action: Action, record: NoRecord, situation: Situation) -> Verdict:
        return AskStaff(("needs_approval",)) if self._declared.needs_staff else AskCustomer()

    def relation(self, action: Action, other: Action) -> Relation:
        same = other.kind == action.kind and self._checked(other) == self._checked(action)
        return "repeats" if same else "beside"

    def _checked(self, action: Action) -> BaseModel | None:
        """Return the action's typed arguments, or None if the function has changed so that its card no longer holds."""
        sent = cast(dict[str, JsonValue], action.details["arguments"])
        with suppress(ValidationError):
            if self._declared.shown(sent) == action.details["shown"]:
                return self._declared.arguments.model_validate(sent, extra="forbid")
        return None

    def performs(self, kind: str) -> bool:
        return True

    async def perform(self, action: Action) -> Done | Rejected | Unknown:
        if (arguments := self._checked(action)) is None:
            return Rejected(reason=f"`{self.name}` no longer takes the arguments that were decided on.")
        ctx = Context(self.env, self._wording, action.customer, action_id=action.id)
        try:
            result = await self._declared.function(ctx, **dict(arguments))
        except Exception as error:
            log.exception("action.crashed", kind=self.name, id=action.id)
            return Unknown(reason=f"`{self.name}` raised {type(error).__name__}, and may have acted first.")
        if isinstance(result, Rejected | ToolError):
            return result if isinstance(result, Rejected) else Rejected(reason=result.text)
        fields = {} if result is None else to_jsonable_python(result, fallback=str)
        if not isinstance(fields, dict):
            return Unknown(reason=f"`{self.name}` returned {type(result).__name__}, which does not say how it went.")
        kept = self._declared.result_fields & fields.keys()
        return Done(receipt={name: "" if fields[name] is None else fields[name] for name in kept})

    async def look_up(self, action: Action) -> None:
        """A function cannot be asked what it did."""


def result_fields_in(template: str) -> set[str]:
    return {dotted or quoted for dotted, quoted in _RESULT_FIELD.findall(template)}


def _shown(value: object) -> str:
    """On one line, so that no value can pass for another argument."""
    text = visible_json(to_jsonable_python(value, fallback=str))
    return text[1:-1] if text.startswith('"') else text
