"""`helpkin demo`: the real desk on sample data, behind a page on this machine."""

import threading
import webbrowser
from collections import defaultdict
from functools import partial
from pathlib import Path

import typer

from helpkin.adapters.local import LocalChat, Mailbox
from helpkin.adapters.playground.scene import Mode, Role, Scene
from helpkin.adapters.playground.server import Playground
from helpkin.bots.commands.run import until_stopped
from helpkin.bots.folder import STAFF_MEMBER, DeskFolder, as_person, sandbox_folder
from helpkin.bots.wiring import sandbox_desk
from helpkin.core.ports.store import Store
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.desk_state import DESK_STATE_ID, DeskState
from helpkin.core.state.journal import TurnSummary


def demo(desk: Path, kind: str | None, port: int, browser: bool) -> None:
    until_stopped(_serve(sandbox_folder(desk, kind), port, browser))


async def _serve(folder: DeskFolder, port: int, browser: bool) -> None:
    chat = LocalChat()
    mailbox = Mailbox(chat.pulse)
    async with (
        sandbox_desk(folder, chat, mailer=mailbox) as desk,
        Playground(chat, mailbox, _scene(folder, desk.store)).serving(port) as url,
    ):
        typer.echo(f"The playground is at {url}\nIt runs on sample data and keeps nothing. Ctrl+C stops it.")
        if browser:
            # Some browsers' commands return only when their window closes.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        await desk.serve()


def _scene(folder: DeskFolder, store: Store) -> Scene:
    kind = folder.kind
    customers = (
        Role(as_person(one, kind), one.about, "" if kind.trusts_workspace else one.email, one.openers)
        for one in kind.sample.people
        if not one.stand_in
    )
    return Scene(
        title=f"{folder.settings.desk.name}, on sample data" if folder.path else f"The sample {kind.title}",
        customers=tuple(customers),
        staff=(STAFF_MEMBER,),
        mode=partial(_mode, folder, store),
        turns=partial(_turns, store, {}),
        customer_word=kind.customer_word,
    )


async def _mode(folder: DeskFolder, store: Store) -> Mode:
    if not folder.secret("ANTHROPIC_API_KEY"):
        return "guided"
    desk_state = await store.get(DeskState, DESK_STATE_ID)
    return "fallback" if desk_state and desk_state.notices.keys() & {"outage", "cap"} else "claude"


async def _turns(store: Store, known: dict[str, tuple[int, list[TurnSummary]]]) -> dict[str, list[TurnSummary]]:
    """Return each channel's turns. `known` keeps them by conversation and version, so only what is new is read."""
    by_channel = defaultdict[str, list[TurnSummary]](list)
    for one in await store.every(Conversation):
        if one.id not in known or known[one.id][0] != one.version:
            known[one.id] = one.version, [e for e in await store.journal(one.id) if isinstance(e, TurnSummary)]
        if one.origin:
            by_channel[one.origin.channel] += known[one.id][1]
    return {channel: sorted(turns, key=lambda turn: turn.at) for channel, turns in by_channel.items()}
