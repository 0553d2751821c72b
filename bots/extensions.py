"""Finding a desk's extensions: the built-in ones, and those that its settings name."""

import sys
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from helpkin.bots.settings import Settings, settings_model
from helpkin.bots.variables import VARIABLES
from helpkin.core.agents.mcp_tools import McpCall
from helpkin.core.extensions.desk_kind import DeskKind
from helpkin.core.extensions.extension import BackendOpener, Extension
from helpkin.core.extensions.reporting import RecordTable
from helpkin.core.ports.actions import ActionKind
from helpkin.core.ports.errors import SetupError
from helpkin.core.text.spelling import suggest

BUILT_IN = (
    "helpkin.shop",
    "helpkin.it",
    "helpkin.adapters.stripe",
    "helpkin.adapters.orders_mcp",
    "helpkin.adapters.shop_files",
)
"""These are always loaded, so that the settings can choose their kinds of desk and their back ends."""


@dataclass(frozen=True)
class Extensions:
    """The built-in extensions, and the desk's own."""

    built_in: tuple[Extension, ...]
    own: tuple[Extension, ...] = ()

    def __iter__(self) -> Iterator[Extension]:
        return iter((*self.built_in, *self.own))

    @property
    def kinds(self) -> dict[str, type[DeskKind]]:
        return {one.kind.name: one.kind for one in self if one.kind}

    @property
    def tables(self) -> dict[str, RecordTable]:
        return {name: table for one in self for name, table in one.tables.items()}

    @property
    def variables(self) -> dict[str, str]:
        """Every environment variable that the desk reads, with what it means."""
        return VARIABLES | {name: meaning for one in self for name, meaning in one.variables.items()}

    @property
    def kept_when_forgotten(self) -> dict[str, tuple[str, ...]]:
        kinds: list[type[ActionKind[Any]]] = [McpCall, *(kind for one in self for kind in one.action_kinds)]
        return {kind.name: kind.kept_when_forgotten for kind in kinds}

    @property
    def sections(self) -> list[str]:
        """The names of the sections that extensions add to helpkin.toml."""
        return [name for one in self if one.settings for name in one.settings.model_fields]

    @cached_property
    def settings_model(self) -> type[Settings]:
        backends = {kind: self.backends(kind) for kind in self.kinds}
        return settings_model(backends, [one.settings for one in self if one.settings])

    def active_for(self, kind: str) -> list[Extension]:
        """Return the extensions that give a desk of this kind its agents, tools and actions, the kind's own first."""
        return [one for one in self if one.kind and one.kind.name == kind] + [one for one in self if not one.kind]

    def backends(self, kind: str) -> dict[str, BackendOpener]:
        return {name: opener for one in self for (its_kind, name), opener in one.backends.items() if its_kind == kind}


@cache
def built_in_extensions() -> Extensions:
    return Extensions(tuple(import_module(name).extension for name in BUILT_IN))


def load_extensions(folder: Path, listed: Iterable[str | Extension]) -> Extensions:
    """Import the listed modules from the desk's folder or the installed packages. Raises `SetupError`."""
    built_in = built_in_extensions().built_in
    found = dict.fromkeys(_import(folder, one) if isinstance(one, str) else one for one in listed)
    extensions = Extensions(built_in, tuple(one for one in found if one not in built_in))
    taken = {
        "kind of desk": [one.kind.name for one in extensions if one.kind],
        "back end": [f"{name}` for `{kind}" for one in extensions for kind, name in one.backends],
        "table": ["actions", "tickets", "conversations", "knowledge", *(n for one in extensions for n in one.tables)],
        "section of the settings": [*Settings.model_fields, *extensions.sections],
    }
    for what, names in taken.items():
        if duplicates := [name for name in names if names.count(name) > 1]:
            raise SetupError(f"The {what} `{duplicates[0]}` exists already. Rename the one in your extension.")
    for kind in {kind for one in extensions for kind, _ in one.backends} - extensions.kinds.keys():
        raise SetupError(f"A back end is for `{kind}`, which is no kind of desk. {suggest(kind, extensions.kinds)}")
    return extensions


def _import(folder: Path, name: str) -> Extension:
    if not all(part.isidentifier() for part in name.split(".")) or name.endswith(".py"):
        raise SetupError(f'Write the extension `{name}` as the name of a module, such as "seats" for seats.py.')
    # It goes last, so that no file in the desk's folder shadows a library.
    if (path := str(folder.resolve())) not in sys.path:
        sys.path.append(path)
    invalidate_caches()
    try:
        module = import_module(name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise SetupError(f"There is no extension `{name}`. Put {name}.py in {path}, or install it.") from None
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        where = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
        cause = str(error) if isinstance(error, SetupError) else f"{type(error).__name__}: {error}"
        raise SetupError(f"The extension `{name}` failed to load{where}. {cause}") from None
    if not isinstance(extension := getattr(module, "extension", None), Extension):
        raise SetupError(
            f"`{name}` is {module.__file__ or 'a folder with no __init__.py'}, which has no `extension = Extension()`. "
            "Add that line, or if the module is not yours, give yours another name."
        )
    own, loaded = Path(path, *name.split(".")), Path(module.__file__ or "").resolve()
    if files := {file.resolve() for file in (own.with_suffix(".py"), own / "__init__.py") if file.exists()} - {loaded}:
        raise SetupError(f"`{name}` is {loaded} already, so {min(files)} cannot be loaded. Give one another name.")
    return extension
