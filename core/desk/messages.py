"""A customer's message: what code can answer, it does, and the rest goes to the agents."""

from helpkin.core.actions.confirming import answered_in_words, cancel, confirm
from helpkin.core.agents.turn import Crew
from helpkin.core.desk.attachments import take_files
from helpkin.core.desk.sorting import (
    ForAgents,
    ForStaff,
    acknowledge,
    destination_of,
    hold,
    matter_for_agents,
    pass_on,
    pass_on_too,
    send_to_team,
)
from helpkin.core.identity.codes import HIDDEN, hide_codes
from helpkin.core.identity.links import recognise, unlink
from helpkin.core.identity.places import follow, open_home
from helpkin.core.identity.verifying import take_answer
from helpkin.core.matters.closing import watch_silence
from helpkin.core.matters.escalation import escalate
from helpkin.core.matters.matters import alarm_priority, with_agents, with_staff
from helpkin.core.matters.solutions import not_yet, solved
from helpkin.core.matters.survey import rate_by_typing
from helpkin.core.matters.teams import team_named
from helpkin.core.staff.notices import on_too_old
from helpkin.core.staff.takeover import staff_spoke
from helpkin.core.state.action import Action
from helpkin.core.state.conversation import DESK
from helpkin.core.state.events import Clicked, Said
from helpkin.core.state.files import TEXT
from helpkin.core.state.journal import Heard, Told
from helpkin.core.state.matter import Matter
from helpkin.core.step.step import Step
from helpkin.core.step.views import first_name
from helpkin.core.text.claims import ids_in
from helpkin.core.text.phrases import Gist, gist, language_of

_SCANNED_BYTES = 100_000


async def on_said(step: Step, said: Said, crew: Crew) -> None:
    conversation = step.conversation
    if conversation.id == DESK:
        if said.refused == "too_old":
            await on_too_old(step, said)
        return
    if said.by.key != conversation.person.key:
        await staff_spoke(step, said)
        return
    conversation.person, text = said.by, await hide_codes(step, said.text)
    language = language_of(text)
    conversation.language = language if language and step.setup.words.speaks(language) else conversation.language
    open_home(step, text)
    follow(step, said.at)
    watch_silence(step)
    if said.refused:
        limits = step.rules.limits
        step.say(f"message.{said.refused}", characters=limits.message_characters, messages=limits.messages_a_minute)
        return
    await recognise(step)
    meaning = gist(text)
    prompt = conversation.prompt
    if not said.attachments and meaning != "person" and await take_answer(step, said):
        return
    awaits_code = conversation.verification is not None and conversation.prompt is not prompt
    if said.attachments or not (await rate_by_typing(step, text) or await _small_talk(step, said, text, meaning)):
        await _hear(step, crew, said, text, _in_context(step, said, meaning))
    if awaits_code:
        # They gave their address along with other words, which the agent answers once they have typed the code.
        conversation.turn_due = False


async def _small_talk(step: Step, said: Said, text: str, meaning: Gist | None) -> bool:
    """What opens no matter, and reopens none."""
    meaning = meaning if text.strip() else "greeting"
    if meaning == "unlink":
        step.say("link.removed" if await unlink(step, said.by.key) else "link.none")
    elif text.strip() == HIDDEN and text != said.text:
        step.say("verify.not_here")
    elif _is_after_an_ending(step, meaning):
        step.write(Heard(at=step.now, text=text, message=said.at.message_key))
        step.say("message.greeting" if meaning == "greeting" else "message.welcome", name=first_name(step.conversation))
    else:
        return False
    return True


def _is_after_an_ending(step: Step, meaning: Gist | None) -> bool:
    """A courtesy with no matter under way, or thanks for one that has just ended while staff have another."""
    waiting = {matter.id for matter in with_staff(step)}
    if not waiting:
        return step.matter is None and meaning in ("greeting", "thanks", "solved")
    last_post = next((entry for entry in reversed(step.journal) if isinstance(entry, Told)), None)
    return meaning == "thanks" and not with_agents(step) and last_post is not None and last_post.matter not in waiting


async def _hear(step: Step, crew: Crew, said: Said, text: str, meaning: Gist | None) -> None:
    conversation = step.conversation
    card = await answered_in_words(step, said) if meaning in ("yes", "no") else None
    choice, conversation.offered = _choice(step, text, typed_freely=meaning is None), None
    if card:
        step.about = next((matter for matter in step.matters if matter.id == card.matter), None)
        step.write(await _heard(step, said, text))
        await _answer_card(step, card, yes=meaning == "yes")
        return
    match await destination_of(step, crew, text, has_files=bool(said.attachments)):
        case ForStaff() as to:
            step.about = to.matter
            pass_on(step, heard := await _heard(step, said, text, None if to.matter.with_staff else choice), to)
            if not to.matter.with_staff:
                await _answer(step, to.matter, heard, meaning)
            elif meaning != "thanks":
                acknowledge(step, to.matter)
        case "ask" | "mixed" as why:
            await hold(step, await _heard(step, said, text), why)
        case ForAgents(also_about):
            pass_on_too(step, also_about, text)
            matter = matter_for_agents(step)
            step.write(heard := await _heard(step, said, text, choice))
            await _answer(step, matter, heard, meaning)


async def _heard(step: Step, said: Said, text: str, choice: str | None = None) -> Heard:
    files = await take_files(step, said)
    written = (file.data[:_SCANNED_BYTES].decode(errors="ignore") for file in files if file.media_type == TEXT)
    return Heard(
        at=step.now,
        text=text,
        message=said.at.message_key,
        choice=choice,
        files=tuple(file.ref for file in files),
        ids_in_files=tuple(sorted(ids_in("\n".join(written)))) if files else (),
    )


async def _answer_card(step: Step, action: Action, *, yes: bool) -> None:
    if yes:
        await recognise(step, afresh=True)
        await confirm(step, action)
    else:
        cancel(step, action)


async def _answer(step: Step, matter: Matter, heard: Heard, meaning: Gist | None) -> None:
    conversation = step.conversation
    if (referral := matter.referral) and (team := team_named(step, heard.text)):
        await send_to_team(step, matter, referral, team)
    elif referral:
        priority = alarm_priority(heard.text)
        await escalate(step, referral.cause, priority=priority, reason=referral.reason, summary=referral.summary)
    elif meaning == "person":
        await escalate(step, "asked", priority=alarm_priority(heard.text))
    elif meaning == "solved":
        conversation.turn_due = False
        await solved(step, matter)
    elif matter.solution and meaning in ("not_yet", "no"):
        await not_yet(step, matter, heard.text)
    elif meaning == "thanks" and not conversation.turn_due:
        step.say("message.solved_then" if matter.solution else "message.welcome")
    elif heard.text.strip() or heard.files:
        conversation.turn_due = True


def _in_context(step: Step, said: Said, meaning: Gist | None) -> Gist | None:
    """A short answer means what the last post makes of it. An answer to the agent's question is for the agent."""
    last_asked = step.conversation.last_asked
    if meaning != "person" and (said.attachments or last_asked == "question"):
        return None
    return "solved" if (meaning, last_asked) == ("no", "nudge") else meaning


def _choice(step: Step, text: str, *, typed_freely: bool) -> str | None:
    """Typing a button's label, or the id that it begins with, works as well as pressing it."""
    typed, choices = text.strip().casefold(), step.conversation.choices.values()
    named = [
        value for label, value in choices if label and typed in (label.casefold(), label.casefold().partition(" · ")[0])
    ]
    return next(iter(named or [value for label, value in choices if not label and typed_freely]), None)


async def click_choose(step: Step, click: Clicked, ref: str) -> None:
    if ref not in step.conversation.choices or step.matter is None:
        step.whisper(click, step.voice("stale.moved_on"))
        return
    label, value = step.conversation.choices[ref]
    step.write(Heard(at=step.now, text=label, choice=value))
    step.ask(None, answered=label)
    step.conversation.turn_due = True
