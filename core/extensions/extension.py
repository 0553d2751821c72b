"""Everything that a Python module adds to a desk."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import structlog
from pydantic_core import to_jsonable_python

from helpkin.core.extensions.desk_kind import DeskKind
from helpkin.core.extensions.function_actions import Decider, FunctionAction
from helpkin.core.extensions.reporting import RecordTable, ReportData, ReportSection
from helpkin.core.extensions.tools import Context, Function, Tool, ToolError, tool
from helpkin.core.ports.actions import ActionKind
from helpkin.core.ports.environment import Environment
from helpkin.core.ports.errors import SetupError, UnavailableError
from helpkin.core.state.rules import Section

log = structlog.get_logger()
BackendOpener = Callable[[Environment], object]


@dataclass(eq=False, kw_only=True)
class Extension:
    """Name it `extension` in a module, and list the module under `extensions` in `[desk]`."""

    kind: type[DeskKind] | None = None
    """A kind of desk. The extension's agents, tools and actions are then only for desks of that kind."""
    folder: Path | None = None
    """Laid out like a desk's folder, with any of `agents/`, `templates/`, `knowledge/` and `scenarios/`."""
    settings: type[Section] | None = None
    """Each of its fields becomes a section of helpkin.toml."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The environment variables that it reads, each with what it means."""
    tools: list[Tool] = field(default_factory=list)
    action_kinds: Sequence[type[ActionKind[Any]]] = ()
    example_facts: Mapping[str, object] = field(default_factory=dict)
    """A made-up value for each fact of its templates that is not text. An operator's wording is tried on them."""
    report: Sequence[Callable[[ReportData], ReportSection]] = ()
    tables: Mapping[str, RecordTable] = field(default_factory=dict)
    function_actions: list[FunctionAction] = field(default_factory=list, init=False)
    backends: dict[tuple[str, str], BackendOpener] = field(default_factory=dict, init=False)
    """By kind of desk and name."""

    def __post_init__(self) -> None:
        if self.kind and not re.fullmatch("[a-z][a-z0-9_-]*", getattr(self.kind, "name", "")):
            raise SetupError(f"Give `{self.kind.__name__}` a `name` in small letters, for `kind` under [desk].")
        if self.folder is not None and not (isinstance(self.folder, Path) and self.folder.is_dir()):
            raise SetupError("`folder` must be the `Path` of a folder that exists, such as `Path(__file__).parent`.")
        for name, kind in ("variables", dict), ("tables", dict), ("report", list), ("action_kinds", list):
            if not isinstance(getattr(self, name), Mapping if kind is dict else Sequence):
                raise SetupError(f"`{name}` must be a {kind.__name__}.")
        for action_kind in self.action_kinds:
            _check_methods(action_kind)
        # It may have been given a list that another extension has too.
        self.tools = list(self.tools)

    def lookup[F: Function](self, *, public: bool = False) -> Callable[[F], F]:
        """Add a tool that only reads. Unless it is `public`, it answers only a verified `ctx.person`, in private."""

        def add(function: F) -> F:
            self.tools.append(replace(tool(public=public)(function), function=partial(_guarded, function)))
            return function

        return add

    def action[F: Function](
        self, *, decided_by: Sequence[Decider] = ("staff",), title: str = "", done: str = ""
    ) -> Callable[[F], F]:
        """Add an action, whose function runs once the requester has confirmed it, or staff have approved it.

        `title` heads its cards. `done` tells the requester, and may name fields of the function's `result`.
        """

        def add(function: F) -> F:
            self.function_actions.append(declared := FunctionAction(function, decided_by, title, done))
            self.tools.append(declared.tool)
            return function

        return add

    def backend[Opener: BackendOpener](self, name: str, *, kind: str) -> Callable[[Opener], Opener]:
        """Add a function that opens a back end, for desks of this kind that have `records = NAME`.

        `doctor` calls the back end's async `check()` and the desk its async `close()`, where it has them.
        A true `test_mode` says that no real money moves, so that one person may both ask and approve.
        """

        def add(opener: Opener) -> Opener:
            if inspect.iscoroutinefunction(opener):
                raise SetupError(f"Write the back end `{name}` as a plain `def`, and connect when it is first used.")
            self.backends[kind, name] = opener
            return opener

        return add


def _check_methods(kind: type[ActionKind[Any]]) -> None:
    """Raise `SetupError` for a missing method, and for one with `async` too many or too few."""
    if missing := sorted(kind.__abstractmethods__):
        raise SetupError(f"Give `{kind.__name__}` the methods that it lacks: {', '.join(missing)}.")
    for name, base in inspect.getmembers(ActionKind, inspect.isfunction):
        is_async = inspect.iscoroutinefunction(base)
        if inspect.iscoroutinefunction(getattr(kind, name)) != is_async:
            raise SetupError(f"Write `{'async def' if is_async else 'def'} {name}` in `{kind.__name__}`.")


async def _guarded(function: Function, ctx: Context, /, **arguments: Any) -> object:
    """A lookup that crashes sends the matter to staff. Its error may quote anything, so only the log says where."""
    try:
        result = await function(ctx, **arguments)
        return result if isinstance(result, ToolError) else to_jsonable_python(result)
    except UnavailableError:
        raise
    except Exception as error:
        log.exception("lookup.crashed", tool=function.__name__)
        raise UnavailableError(f"`{function.__name__}` raised {type(error).__name__}.") from None
