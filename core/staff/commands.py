"""What staff do to the desk as a whole, with `/helpkin`."""

from helpkin.core.staff.queue import queue_card, queue_items
from helpkin.core.state.cards import Card
from helpkin.core.state.events import SlashCommand
from helpkin.core.step.step import Step


async def show_queue(step: Step, command: SlashCommand) -> None:
    t, desk_state = step.staff_wording, await step.desk_state()
    card = queue_card(step, t("queue.title"), await queue_items(step))
    state = [
        *([t("queue.paused")] if desk_state.paused else []),
        *(t("queue.incident", id=incident.id, text=incident.updates[-1]) for incident in desk_state.open_incidents),
        *(t(f"notice.{topic}_on", detail=detail) for topic, detail in desk_state.notices.items()),
    ]
    step.reply_ephemeral(command, card.but(footer="\n".join(filter(None, [card.footer, *state]))))


async def show_help(step: Step, command: SlashCommand) -> None:
    step.reply_ephemeral(
        command, step.staff_wording("help.staff" if step.rules.is_staff(command.by) else "help.customer")
    )


async def show_home(step: Step, command: SlashCommand) -> None:
    await (show_queue if step.rules.is_staff(command.by) else show_help)(step, command)


async def pause(step: Step, command: SlashCommand) -> None:
    """Handle both `pause` and `resume`."""
    (await step.desk_state()).paused = command.name == "pause"
    _announce(step, command, step.staff_wording(f"command.{command.name}", by=command.by.name))


async def block(step: Step, command: SlashCommand) -> None:
    """Block or unblock a member, or a handle as cards show it, since the person may be on the other platform."""
    key = command.picked.key if command.picked else command.text.strip()
    platform, _, person_id = key.partition(":")
    if platform not in step.services.platforms or not person_id or " " in person_id:
        step.reply_ephemeral(command, step.staff_wording("command.whom", name=command.name))
        return
    desk_state = await step.desk_state()
    desk_state.blocked = sorted(
        {*desk_state.blocked, key} if command.name == "block" else {*desk_state.blocked} - {key}
    )
    name = command.picked.name if command.picked else key
    _announce(step, command, step.staff_wording(f"command.{command.name}", by=command.by.name, name=name))


def _announce(step: Step, command: SlashCommand, text: str) -> None:
    step.reply_ephemeral(command, text)
    step.post_to_staff(Card(text=text))
