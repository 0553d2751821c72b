"""`helpkin test`."""

import asyncio
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from helpkin.adapters.local import LocalChat
from helpkin.bots.commands.show import look_up
from helpkin.bots.folder import DeskFolder, read_folder, sandbox_folder
from helpkin.bots.knowledge import try_load_embedder
from helpkin.bots.scenarios.files import find_scenario_files, read_scenarios
from helpkin.bots.scenarios.from_conversation import scenario_from
from helpkin.bots.scenarios.player import names_in
from helpkin.bots.scenarios.results import JUNIT_OPENING, display_path, junit, result_lines, summary
from helpkin.bots.scenarios.running import Result, Runner
from helpkin.bots.scenarios.scenario import scenario_model
from helpkin.bots.terminal import console
from helpkin.bots.wiring import sandbox_desk
from helpkin.core.ports.actions import ActionKind
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.knowledge import Article
from helpkin.core.state.conversation import Conversation
from helpkin.storage.articles import StoredArticles
from helpkin.storage.database import Database
from helpkin.storage.output_files import check_name, write_text


def scenarios(
    desk: Path, paths: Sequence[Path], repeat: int, junit_file: Path | None, source: str | None, stored_articles: bool
) -> None:
    if source is not None:
        if paths or junit_file or stored_articles or repeat > 1:
            raise SetupError("--from only writes a scenario. Save it in scenarios/, then run `helpkin test`.")
        _print_as_scenario(read_folder(desk), source)
        return
    if junit_file:
        check_name(junit_file, JUNIT_OPENING)
    # A mistyped --desk must not pass on the built-in desk's scenarios.
    folder = sandbox_folder(desk if desk == Path() else read_folder(desk).path or desk)
    runner = Runner(folder, repeat, _articles(read_folder(desk)) if stored_articles else ())
    screen = console()
    results = asyncio.run(_run(runner, paths or [_default_path(folder)], screen))
    screen.print("", *summary(results, repeat), sep="\n")
    if not folder.secret("ANTHROPIC_API_KEY") and any(result.verdict == "not run" for result in results):
        screen.print("Set ANTHROPIC_API_KEY to run those that need the model.")
    if junit_file:
        write_text(junit_file, junit(results), JUNIT_OPENING)
    verdicts = {result.verdict for result in results}
    if verdicts - {"not run"} != {"passed"} or runner.over_budget:
        raise SystemExit(1)


def _default_path(folder: DeskFolder) -> Path:
    own = folder.path and folder.path / "scenarios"
    return own if own and own.exists() else folder.kind_subfolder("scenarios") or Path("scenarios")


async def _run(runner: Runner, paths: Sequence[Path], screen: Console) -> list[Result]:
    folder, files = runner.folder, find_scenario_files(paths)
    model, names = scenario_model(folder.kind.sample), await names_in(folder)
    found = [one for file in files for one in read_scenarios(file, model, names)]
    if not found:
        raise SetupError(
            f"There is no scenario in {', '.join(map(display_path, paths))}. Their files end in .yml or .yaml."
        )
    # Tried once here, or every scenario would wait for the same download to fail.
    if not await try_load_embedder(folder.settings.knowledge, folder.path):
        runner.folder = folder.without_embeddings()
    results: list[Result] = []
    async with asyncio.TaskGroup() as group:
        for task in [group.create_task(runner.run(one)) for one in found]:
            result = await task
            if not results or results[-1].path != result.path:
                screen.print(Text(display_path(result.path), "bold"))
            screen.print(*result_lines(result), sep="\n")
            results.append(result)
    return results


def _articles(folder: DeskFolder) -> list[Article]:
    with Database.open(folder.database_url) as db:
        return StoredArticles(db).all()


async def _sandbox_kinds(folder: DeskFolder) -> Mapping[str, ActionKind[Any]]:
    async with sandbox_desk(replace(folder.without_embeddings(), sandboxed=True), LocalChat()) as desk:
        return desk.services.action_kinds


def _print_as_scenario(folder: DeskFolder, source: str) -> None:
    with Database.open(folder.database_url) as db:
        found = look_up(db, source)
        conversation = found if found is None or isinstance(found, Conversation) else look_up(db, found.conversation)
        text = (
            scenario_from(db, conversation, folder, asyncio.run(_sandbox_kinds(folder)))
            if isinstance(conversation, Conversation)
            else None
        )
    if text is None:
        raise SystemExit(f"No conversation with the id {source!r} holds a customer's words. They may have been erased.")
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()
