"""What staff do to the desk as a whole, with `/helpkin`."""

from helpkin.core.staff.queue import listing, waiting
from helpkin.core.state.cards import Card
from helpkin.core.state.events import Commanded
from helpkin.core.step.step import Step


async def show_queue(step: Step, command: Commanded) -> None:
    say, board = step.staff_voice, await step.board()
    card = listing(step, say("queue.title"), await waiting(step))
    state = [
        *([say("queue.paused")] if board.paused else []),
        *(say("queue.incident", id=incident.id, text=incident.updates[-1]) for incident in board.open_incidents),
        *(say(f"notice.{topic}_on", detail=detail) for topic, detail in board.notices.items()),
    ]
    step.whisper(command, card.but(footer="\n".join(filter(None, [card.footer, *state]))))


async def show_help(step: Step, command: Commanded) -> None:
    step.whisper(command, step.staff_voice("help.staff" if step.rules.is_staff(command.by) else "help.customer"))


async def show_home(step: Step, command: Commanded) -> None:
    await (show_queue if step.rules.is_staff(command.by) else show_help)(step, command)


async def pause(step: Step, command: Commanded) -> None:
    (await step.board()).paused = command.name == "pause"
    announce(step, command, step.staff_voice(f"command.{command.name}", by=command.by.name))


async def block(step: Step, command: Commanded) -> None:
    """Takes a member, or a handle as cards show it, since the person may be on the other platform."""
    key = command.picked.key if command.picked else command.text.strip()
    platform, _, person_id = key.partition(":")
    if platform not in step.setup.platforms or not person_id or " " in person_id:
        step.whisper(command, step.staff_voice("command.whom", name=command.name))
        return
    board = await step.board()
    board.blocked = sorted({*board.blocked, key} if command.name == "block" else {*board.blocked} - {key})
    name = command.picked.name if command.picked else key
    announce(step, command, step.staff_voice(f"command.{command.name}", by=command.by.name, name=name))


def announce(step: Step, command: Commanded, text: str) -> None:
    step.whisper(command, text)
    step.tell_staff(Card(text=text))
