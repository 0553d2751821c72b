"""Handle a customer's message: answer it in code where possible, and otherwise run the agents."""

from helpkin.core.actions.confirming import action_for_yes_or_no, cancel, confirm
from helpkin.core.agents.turn import AgentRuntime
from helpkin.core.desk.attachments import store_attachments
from helpkin.core.desk.sorting import (
    ForAgents,
    ForStaff,
    acknowledge,
    choose_destination,
    ensure_matter_for_agents,
    hold,
    relay_copies,
    relay_message,
    send_to_team,
    set_aside_old_referral,
)
from helpkin.core.identity.account_choice import resume_request
from helpkin.core.identity.codes import HIDDEN, hide_codes
from helpkin.core.identity.links import refresh_customer, unlink
from helpkin.core.identity.places import follow_dm, open_own_thread
from helpkin.core.identity.verifying import VerificationProgress, take_address_or_code
from helpkin.core.matters.closing import restart_silence_timer
from helpkin.core.matters.escalation import escalate
from helpkin.core.matters.matters import alarm_priority, matter_with_agents, matters_with_staff
from helpkin.core.matters.solutions import mark_not_solved, mark_solved
from helpkin.core.matters.survey import rate_by_typing
from helpkin.core.matters.teams import team_named
from helpkin.core.staff.notices import on_too_old
from helpkin.core.staff.takeover import on_staff_message
from helpkin.core.state.conversation import DESK
from helpkin.core.state.events import ButtonClicked, MessagePosted
from helpkin.core.state.files import TEXT
from helpkin.core.state.journal import CustomerMessage, SentMessage
from helpkin.core.state.matter import Matter
from helpkin.core.step.step import Step
from helpkin.core.step.views import first_name
from helpkin.core.text.claims import ids_in
from helpkin.core.text.phrases import Gist, gist, language_of

_SCANNED_BYTES = 100_000


async def on_message(step: Step, message: MessagePosted, runtime: AgentRuntime) -> None:
    conversation = step.conversation
    if conversation.id == DESK:
        if message.refused == "too_old":
            await on_too_old(step, message)
        return
    if message.by.key != conversation.person.key:
        await on_staff_message(step, message)
        return
    conversation.person, text = message.by, await hide_codes(step, message.text)
    if (language := language_of(text)) and step.services.templates.has_language(language):
        conversation.language = language
    open_own_thread(step, text)
    follow_dm(step, message.at)
    restart_silence_timer(step)
    if message.refused:
        limits = step.rules.limits
        step.post_template(
            f"message.{message.refused}", characters=limits.message_characters, messages=limits.messages_a_minute
        )
        return
    await refresh_customer(step)
    meaning = gist(text)
    may_verify = not message.attachments and meaning != "person"
    verification = await take_address_or_code(step, message) if may_verify else VerificationProgress()
    answered = verification.says_nothing_else or await _file_and_answer(step, runtime, message, text, meaning)
    if verification.reached == "verified":
        await resume_request(step)
    elif verification.reached == "waiting":
        # The agents answer any other words in it once the code has been typed.
        conversation.turn_postponed = False
    elif not answered:
        await step.run_agents()


async def _answer_small_talk(step: Step, message: MessagePosted, text: str, meaning: Gist | None) -> bool:
    """Answer a greeting, thanks or unlink request. Return whether the message was one."""
    meaning = meaning if text.strip() else "greeting"
    if meaning == "unlink":
        step.post_template("link.removed" if await unlink(step, message.by.key) else "link.none")
    elif text.strip() == HIDDEN and text != message.text:
        step.post_template("verify.not_here")
    elif _needs_no_matter(step, meaning):
        step.write(CustomerMessage(at=step.now, text=text, message=message.at.message_key))
        step.post_template(
            "message.greeting" if meaning == "greeting" else "message.welcome", name=first_name(step.conversation)
        )
    else:
        return False
    return True


def _needs_no_matter(step: Step, meaning: Gist | None) -> bool:
    """Return whether it is a courtesy with no open matter, or thanks for one that ended while staff have another."""
    waiting = {matter.id for matter in matters_with_staff(step)}
    if not waiting:
        return step.matter is None and meaning in ("greeting", "thanks", "solved")
    last_post = next((entry for entry in reversed(step.journal) if isinstance(entry, SentMessage)), None)
    return (
        meaning == "thanks"
        and not matter_with_agents(step)
        and last_post is not None
        and last_post.matter not in waiting
    )


async def _file_and_answer(
    step: Step, runtime: AgentRuntime, message: MessagePosted, text: str, meaning: Gist | None
) -> bool:
    """File the message under its matter, and answer it if that needs no agent. Return whether it is dealt with."""
    if not message.attachments and (
        await rate_by_typing(step, text) or await _answer_small_talk(step, message, text, meaning)
    ):
        return True
    meaning = _meaning_in_context(step, message, meaning)
    action = await action_for_yes_or_no(step, message) if meaning in ("yes", "no") else None
    step.conversation.offered = None
    if action:
        step.event_matter = next((matter for matter in step.matters if matter.id == action.matter), None)
        step.write(await _ingest(step, message, text))
        if meaning == "yes":
            await refresh_customer(step, afresh=True)
            await confirm(step, action)
        else:
            cancel(step, action)
        return True
    set_aside_old_referral(step, text)
    to = await choose_destination(step, runtime, text, has_files=bool(message.attachments))
    # Notices about its attachments belong to the same matter as the message.
    step.event_matter = to.matter if isinstance(to, ForStaff) else None
    match to:
        case "ask" | "mixed":
            await hold(step, await _ingest(step, message, text), to)
            return True
        case ForStaff() if to.matter.with_staff:
            relay_message(step, await _ingest(step, message, text), to)
            if meaning != "thanks":
                acknowledge(step, to.matter)
            return True
        case ForStaff():
            relay_message(step, entry := _with_menu_choice(step, await _ingest(step, message, text), meaning), to)
            return await _answer_known_phrase(step, to.matter, entry, meaning)
        case ForAgents():
            relay_copies(step, to.also_about, text)
            matter = ensure_matter_for_agents(step)
            step.write(entry := _with_menu_choice(step, await _ingest(step, message, text), meaning))
            return await _answer_known_phrase(step, matter, entry, meaning)


async def _ingest(step: Step, message: MessagePosted, text: str) -> CustomerMessage:
    """Store the message's attachments, and return its journal entry."""
    files = await store_attachments(step, message)
    written = (file.data[:_SCANNED_BYTES].decode(errors="ignore") for file in files if file.media_type == TEXT)
    return CustomerMessage(
        at=step.now,
        text=text,
        message=message.at.message_key,
        files=tuple(file.ref for file in files),
        ids_in_files=tuple(sorted(ids_in("\n".join(written)))),
    )


async def _answer_known_phrase(step: Step, matter: Matter, entry: CustomerMessage, meaning: Gist | None) -> bool:
    """Answer a team's name, a request for a person, "solved", "not yet" or thanks. Return whether it was one."""
    if (referral := matter.referral) and (team := team_named(step, entry.text)):
        await send_to_team(step, matter, referral, team)
    elif referral:
        priority = alarm_priority(entry.text)
        await escalate(step, referral.cause, priority=priority, reason=referral.reason, summary=referral.summary)
    elif meaning == "person":
        await escalate(step, "asked", priority=alarm_priority(entry.text))
    elif meaning == "solved":
        step.conversation.turn_postponed = False
        await mark_solved(step, matter)
    elif matter.solution and meaning in ("not_yet", "no"):
        await mark_not_solved(step, matter, entry.text)
    elif meaning == "thanks" and not step.conversation.turn_postponed:
        step.post_template("message.solved_then" if matter.solution else "message.welcome")
    else:
        return not (entry.text.strip() or entry.files)
    return True


def _meaning_in_context(step: Step, message: MessagePosted, meaning: Gist | None) -> Gist | None:
    """Reinterpret a short answer by the last post. Return None if it is for the agent to read."""
    last_asked = step.conversation.last_asked
    if meaning != "person" and (message.attachments or last_asked == "question"):
        return None
    return "solved" if (meaning, last_asked) == ("no", "nudge") else meaning


def _with_menu_choice(step: Step, entry: CustomerMessage, meaning: Gist | None) -> CustomerMessage:
    """Mark the message as a choice if it names a button of guided mode's menu, or answers the menu's question."""
    typed, choices = entry.text.strip().casefold(), step.conversation.choices.values()
    for label, value in choices:
        if label and typed in (label.casefold(), label.casefold().partition(" · ")[0]):
            return entry.model_copy(update={"choice": value})
    question = next((value for label, value in choices if not label), None)
    is_answer = question and meaning is None and alarm_priority(entry.text) != "urgent"
    return entry.model_copy(update={"choice": question, "free_text": True}) if is_answer else entry


async def click_choose(step: Step, click: ButtonClicked, ref: str) -> None:
    if ref not in step.conversation.choices or step.matter is None:
        step.reply_ephemeral(click, step.wording("stale.moved_on"))
        return
    label, value = step.conversation.choices[ref]
    step.write(CustomerMessage(at=step.now, text=label, choice=value))
    step.set_prompt(None, answered=label)
    await step.run_agents()
