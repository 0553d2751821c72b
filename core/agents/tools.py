"""A tool is a typed function. Its docstring speaks to the model, and who is asking comes from the context."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field, JsonValue, create_model

from helpkin.core.actions.cards import refusal_text
from helpkin.core.actions.proposing import propose
from helpkin.core.ports.actions import ActionRequest, Refuse
from helpkin.core.ports.model import ToolSpec
from helpkin.core.state.action import Action
from helpkin.core.state.people import Customer
from helpkin.core.step.step import Step

B = TypeVar("B")
MoreToDo = Annotated[bool, Field(description="True if the message asks for something else that is still to do.")]
Function = Callable[..., Awaitable[object]]


@dataclass(frozen=True)
class ToolError:
    """A result that the model can act on. It never repeats the arguments, since results vouch for ids and links."""

    text: str


@dataclass(frozen=True)
class Proposal:
    """An action whose card ends the turn, unless the model has more to do."""

    action: Action
    more_to_do: bool = False


@dataclass(frozen=True)
class Context(Generic[B]):
    step: Step
    backend: B

    @property
    def customer(self) -> Customer:
        """Only for private tools, which never run without one."""
        customer = self.step.conversation.customer
        assert customer is not None
        return customer

    def refuse(self, refusal: Refuse) -> ToolError:
        return ToolError(refusal_text(self.step, self.step.wording, refusal))

    async def propose(self, request: ActionRequest, more_to_do: bool) -> Proposal | ToolError:
        action = await propose(self.step, self.customer, request)
        return self.refuse(action) if isinstance(action, Refuse) else Proposal(action, more_to_do)


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    function: Function
    arguments: type[BaseModel] | None
    """Without it, the function gets the arguments as they came."""
    private: bool = False
    """It needs a verified customer, in a private place."""
    acts: bool = False
    """It changes the step, so it does not run beside other tools."""
    backend: Any = None
    message_argument: str | None = None
    """The argument in which the model may put words for the customer. The function never sees it."""

    @property
    def name(self) -> str:
        return self.spec.name

    def using(self, backend: object) -> "Tool":
        return replace(self, backend=backend)

    def with_message(self) -> "Tool":
        """For a tool that may end the turn. Text beside a call cannot be relied on: some models hide it as thinking."""
        schema: dict[str, Any] = dict(self.spec.schema)
        properties = schema.get("properties", {})
        name = "message_to_customer" if "message" in properties else "message"
        schema["properties"] = properties | {name: {"type": "string", "description": "Words for the customer, if any."}}
        return replace(self, spec=replace(self.spec, schema=schema), message_argument=name)

    async def run(self, step: Step, arguments: Mapping[str, JsonValue]) -> object:
        """Raises `ValidationError`."""
        arguments = {name: value for name, value in arguments.items() if name != self.message_argument}
        given = dict(self.arguments.model_validate(arguments)) if self.arguments else {"arguments": arguments}
        return await self.function(Context(step, self.backend), **given)


def tool(*, private: bool = False, acts: bool = False) -> Callable[[Function], Tool]:
    def describe(function: Function) -> Tool:
        parameters = list(inspect.signature(function).parameters.values())[1:]
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters
        }
        arguments = create_model(function.__name__, **fields)
        spec = ToolSpec(function.__name__, inspect.getdoc(function) or "", schema_of(arguments))
        described = Tool(spec, function, arguments, private, acts)
        return described.with_message() if acts else described

    return describe


def schema_of(arguments: type[BaseModel]) -> dict[str, JsonValue]:
    """Without titles and empty defaults, which cost tokens and say nothing."""
    schema = arguments.model_json_schema()
    for model in (schema, *schema.get("$defs", {}).values()):
        for part in (model, *model.get("properties", {}).values()):
            part.pop("title", None)
            if not part.get("default"):
                part.pop("default", None)
    return schema
