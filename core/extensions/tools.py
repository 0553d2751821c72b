"""A tool is a typed function. Its docstring speaks to the model, and who is asking comes from its `Context`."""

import inspect
from annotationlib import Format
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Protocol, cast

from pydantic import BaseModel, Field, JsonValue, create_model

from helpkin.core.ports.actions import ActionRequest
from helpkin.core.ports.environment import Environment
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.knowledge import Article
from helpkin.core.ports.model import ToolSpec
from helpkin.core.ports.wording import Wording
from helpkin.core.state.action import Action
from helpkin.core.state.people import Customer

MoreToDo = Annotated[bool, Field(description="True if the message asks for something else that is still to do.")]
Instead = Annotated[bool, Field(description="True if it replaces a request that they have not confirmed.")]
Function = Callable[..., Awaitable[object]]


@dataclass(frozen=True)
class ToolError:
    """Tells the model what was wrong. Do not repeat its arguments: a reply may name any id in a result."""

    text: str


@dataclass(frozen=True)
class Proposal:
    """An action whose card ends the turn, unless the model has more to do."""

    action: Action
    more_to_do: bool = False


class TurnAccess(Protocol):
    """The little of a conversation's turn that a tool can reach."""

    async def propose(self, request: ActionRequest) -> Action | ToolError: ...

    async def search_articles(self, question: str) -> Sequence[Article]: ...


@dataclass(frozen=True)
class Context[B = Any]:
    """The first argument of every tool, lookup and action. `B` is the type of the back end."""

    env: Environment
    wording: Wording
    """The desk's templates, in the conversation's language: `ctx.wording("section.key", fact=...)`."""
    _person: Customer | None = None
    _turn: TurnAccess | None = None
    action_id: str = ""
    """In an action's function, a key that is the same for every attempt. Pass it on as an idempotency key."""

    @property
    def person(self) -> Customer:
        """Who is asking, as the desk has verified them. A public tool does not get to know."""
        if self._person is None:
            raise AttributeError("A public tool has no `ctx.person`, since anyone may see its answers.")
        return self._person

    @property
    def backend(self) -> B:
        return cast(B, self.env.backend)

    async def propose(self, request: ActionRequest, more_to_do: bool = False) -> Proposal | ToolError:
        """Put a request before its kind's policy. Return the result from the tool, which has `proposes=True`."""
        assert self._turn, "Only a tool can propose an action."
        action = await self._turn.propose(request)
        return action if isinstance(action, ToolError) else Proposal(action, more_to_do)

    async def search_articles(self, question: str) -> Sequence[Article]:
        """Return the help articles that this person may read on the question, best first."""
        assert self._turn, "Only a tool can search the articles."
        return await self._turn.search_articles(question)


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    function: Function
    arguments: type[BaseModel] | None
    """Checks what the model sent. Without it, the function gets all of that as `arguments`."""
    private: bool = False
    """It needs a verified customer, in a private place."""
    acts: bool = False
    """It changes the conversation's state, so it does not run beside other tools."""
    offered_if: Callable[[Environment], bool] | None = None
    message_argument: str | None = None
    """The argument in which the model may put words for the customer. The function never sees it."""

    @property
    def name(self) -> str:
        return self.spec.name

    def with_message(self) -> Tool:
        """Add a `message` argument. Text beside a call cannot be relied on: some models hide it as thinking."""
        schema: dict[str, Any] = dict(self.spec.schema)
        properties = schema.get("properties", {})
        name = "message_to_customer" if "message" in properties else "message"
        schema["properties"] = properties | {name: {"type": "string", "description": "Words for the customer, if any."}}
        return replace(self, spec=replace(self.spec, schema=schema), message_argument=name)

    async def run(self, ctx: Context, arguments: Mapping[str, JsonValue]) -> object:
        """Raises `ValidationError` if the arguments do not fit."""
        arguments = {name: value for name, value in arguments.items() if name != self.message_argument}
        given = dict(self.arguments.model_validate(arguments)) if self.arguments else {"arguments": arguments}
        return await self.function(ctx, **given)


def tool(
    *, public: bool = False, proposes: bool = False, offered_if: Callable[[Environment], bool] | None = None
) -> Callable[[Function], Tool]:
    """Make a tool of an async function.

    Unless it is `public`, it runs only for a verified person in a private place. With `proposes`, it may call
    `ctx.propose`. Where `offered_if` is false for a desk, its agents do without the tool.
    """

    def describe(function: Function) -> Tool:
        arguments = arguments_of(function)
        spec = ToolSpec(function.__name__, inspect.getdoc(function) or "", schema_of(arguments))
        described = Tool(spec, function, arguments, not public, proposes, offered_if)
        return described.with_message() if proposes else described

    return describe


def arguments_of(function: Function) -> type[BaseModel]:
    """Return a model of the function's arguments after the context. Raises `SetupError` if it cannot be a tool."""
    name = function.__name__
    parameters = list(inspect.signature(function, annotation_format=Format.FORWARDREF).parameters.values())
    if not inspect.iscoroutinefunction(function):
        raise SetupError(f"Write `async def {name}`. Code that blocks would hold up every conversation.")
    if not inspect.getdoc(function):
        raise SetupError(f"Give `{name}` a docstring, which tells the model when to use it.")
    if not parameters or parameters[0].name.lstrip("_") not in ("ctx", "context"):
        raise SetupError(f"Give `{name}` the first argument `ctx: Context`.")
    fields: dict[str, Any] = {}
    for one in parameters[1:]:
        if one.annotation is one.empty or one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY):
            raise SetupError(f"`{one.name}` of `{name}` must be a plain argument with a type, such as `count: int`.")
        fields[one.name] = one.annotation, ... if one.default is one.empty else one.default
    # Under `from __future__ import annotations` the types are text, which pydantic looks up in this module.
    arguments = create_model(name, __module__=function.__module__, **fields)
    if not arguments.__pydantic_complete__:
        raise SetupError(f"Import or define the types of `{name}`'s arguments above it, and not under TYPE_CHECKING.")
    return arguments


def schema_of(arguments: type[BaseModel]) -> dict[str, JsonValue]:
    """Return the JSON schema without titles and empty defaults, which cost tokens and say nothing."""
    schema = arguments.model_json_schema()
    for model in (schema, *schema.get("$defs", {}).values()):
        for part in (model, *model.get("properties", {}).values()):
            part.pop("title", None)
            if not part.get("default"):
                part.pop("default", None)
    return schema
