"""`helpkin chat`: one conversation in the terminal, with the real desk on sample data."""

import asyncio
import io
import sys
from pathlib import Path

from helpkin.adapters.local import LocalChat
from helpkin.adapters.terminal import Terminal, lines_of
from helpkin.bots.commands.run import until_stopped
from helpkin.bots.folder import STAFF_MEMBER, DeskFolder, as_person, sandbox_folder
from helpkin.bots.terminal import console
from helpkin.bots.wiring import sandbox_desk

_GUIDED = "Guided mode is answering, without a language model. Set ANTHROPIC_API_KEY to talk to Claude."


def chat(desk: Path) -> None:
    until_stopped(_talk(sandbox_folder(desk)))


async def _talk(folder: DeskFolder) -> None:
    local, you = LocalChat(), folder.kind.sample.people[0]
    read = lines_of(io.BufferedReader(io.FileIO(sys.stdin.fileno(), closefd=False)), sys.stdin.encoding)
    terminal = Terminal(local, as_person(you, folder.kind), STAFF_MEMBER, console(), read, echo=not sys.stdin.isatty())
    mode = "Claude is answering." if folder.secret("ANTHROPIC_API_KEY") else _GUIDED
    async with sandbox_desk(folder, local) as desk, asyncio.TaskGroup() as tasks:
        serving = tasks.create_task(desk.serve())
        await local.ready()
        terminal.welcome(f"You are {you.name}, {you.email}, on sample data.\n{mode}")
        await terminal.talk(desk.idle)
        serving.cancel()
