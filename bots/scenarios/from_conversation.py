"""Writing a real conversation as a scenario, with an invented customer and invented ids."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import yaml

from helpkin.bots.folder import DeskFolder, as_person
from helpkin.bots.scenarios.expectations import Outcome
from helpkin.bots.scenarios.scenario import UNITS
from helpkin.bots.scenarios.scenario_desk import Persona, personas, stand_in
from helpkin.core.agents.briefing import as_json
from helpkin.core.agents.controls import TRANSFER
from helpkin.core.matters.survey import SCORES
from helpkin.core.ports.actions import ActionKind
from helpkin.core.ports.wording import Wording
from helpkin.core.state.action import Action
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.journal import Briefing, BriefingTopic, CustomerMessage, Entry, SentMessage, StaffNote
from helpkin.core.state.matter import Cause
from helpkin.core.text.claims import ids_in
from helpkin.core.text.masking import scrub
from helpkin.storage import reading
from helpkin.storage.database import Database

Fields = dict[str, Any]
TimedStep = tuple[datetime, Fields]
Kinds = Mapping[str, ActionKind[Any]]
_UNREPEATABLE_CAUSES: tuple[Cause, ...] = ("draft_discarded", "draft_unread", "paused", "records_down", "error")
_BRIEFING_BUTTONS: dict[BriefingTopic, Fields] = {
    "handed_back": {"staff": "Hand back"},
    "staff": {"click": "Keep trying with the assistant"},
}
"""The steps for buttons that leave only a briefing in the journal, by that briefing's topic."""
_ANYTHING = "\0"
_MIN_WAIT = timedelta(hours=1)
_HEADING = """\
# From a real conversation. Known names, email addresses, phone numbers and ids are replaced. Street addresses and
# other people's names are not, so read it before you share it. `expect` is what happened: change it to what should.
"""


class _Anonymiser:
    """Replaces personal details with the persona's, and each real id with the same made-up one every time."""

    def __init__(self, names: Sequence[str], persona: Persona) -> None:
        self._names, self._persona = names, persona
        self._ids: dict[str, str] = {}

    def id(self, real: str, prefix: str = "REF") -> str:
        return self._ids.setdefault(real.casefold(), f"{prefix}-{9001 + len(self._ids)}")

    def text(self, text: str) -> str:
        text = scrub(re.sub(r"<[@#][!&]?\w+(\|[^>]*)?>", "[mention]", text), self._names)
        text = re.sub(r"https?://\S+", "https://example.com", text)
        for found in sorted(ids_in(text)):
            self.id(found)
        if self._ids:
            known = "|".join(map(re.escape, sorted(self._ids, key=len, reverse=True)))
            text = re.sub(rf"(?ai)(?<![a-z0-9])(?:{known})(?![a-z0-9])", lambda found: self.id(found[0]), text)
        return text.replace("[email]", self._persona.email).replace("[name]", self._persona.person.name.split()[0])


def scenario_from(db: Database, conversation: Conversation, folder: DeskFolder, kinds: Kinds) -> str | None:
    """Return the scenario's text, or None if the customer's words are gone. `kinds` are those of a sandbox."""
    outcome, account, kind = _read_repeatable(db, conversation.id), conversation.customer, folder.kind
    journal, matters, actions = outcome.journal, outcome.matters, outcome.actions
    if not any(isinstance(entry, CustomerMessage) and entry.text.strip() for entry in journal):
        return None
    who = "stranger" if kind.trusts_workspace and not account else as_person(stand_in(kind), kind).id
    staff = [entry.name for entry in journal if isinstance(entry, SentMessage) and entry.by == "staff"]
    staff += [action.decided_by.name for action in actions if action.decided_by]
    anonymiser = _Anonymiser(
        [conversation.person.name, account.name if account else "", *staff], personas(folder.kind)[who]
    )
    if account:
        anonymiser.id(account.id, "CUS")
    today = conversation.opened_at.astimezone(folder.settings.desk.timezone).date()
    known = {str(record["id"]): record for record in reversed(list(_objects_shown(outcome)))}
    model = kind.sample.scenario_record
    entries = [model.fields_for(shown, today, anonymiser.id) for shown in reversed(known.values())] if model else []
    records = [_without_empty(one | {"about": anonymiser.text(one.get("about", ""))}) for one in entries if one]
    timed_steps = _timed_steps(outcome, kinds, anonymiser, Wording(folder.templates, folder.settings.desk.language))
    scenario = {
        "name": f"{next((m.intent for m in matters if m.intent), 'question')} on {today}".capitalize(),
        "mode": _mode(outcome),
        "customer": who,
        "tier": account.tier if account and account.tier != "standard" else None,
        "records": records,
        "steps": _steps(sorted(timed_steps, key=lambda timed: timed[0])),
        "expect": _expectations(outcome, kinds, anonymiser),
    }
    if not scenario["expect"]:
        scenario["never"] = {"escalation": "any"}
    return _HEADING + yaml.safe_dump(_without_empty(scenario), allow_unicode=True, sort_keys=False, width=110)


def _read_repeatable(db: Database, conversation: str) -> Outcome:
    """Read a conversation up to any escalation that the desk's state caused, which a scenario cannot repeat."""
    journal, matters = reading.journal(db, conversation), reading.matters_of(db, conversation)
    actions = [action for action in reading.all_actions(db) if action.conversation == conversation]
    if end := next((matter.escalated_at for matter in matters if matter.escalated_for in _UNREPEATABLE_CAUSES), None):
        journal = [entry for entry in journal if entry.at <= end]
        actions = [action for action in actions if action.ended_at and action.ended_at <= end]
        matters = [matter for matter in matters if matter.ended_at and matter.ended_at <= end]
    return Outcome(journal, matters, (), actions, {}, ())


def _mode(outcome: Outcome) -> str:
    authors = {answer.by for answer in outcome.answers}
    return "guided" if "guided" in authors else "model" if authors else "any"


def _objects_shown(outcome: Outcome) -> Iterator[Fields]:
    """Yield the JSON objects with an id that the agents were shown, earliest first."""
    texts = []
    for entry in outcome.journal:
        texts += [entry.text.partition(": ")[2]] if isinstance(entry, Briefing) and entry.topic == "records" else []
        texts += [result.result for result in getattr(entry, "used", ())]
    for text in [*texts, *(as_json(action.record) for action in outcome.actions)]:
        if text.startswith(("{", "[")):
            found: list[Fields] = []
            try:
                json.loads(text, object_hook=found.append)
            except ValueError:
                continue
            yield from (one for one in found if "id" in one)


def _timed_steps(outcome: Outcome, kinds: Kinds, anonymiser: _Anonymiser, t: Wording) -> Iterator[TimedStep]:
    for entry in outcome.journal:
        yield from _message_steps(entry, anonymiser)
    typed = {entry.at for entry in outcome.journal if isinstance(entry, CustomerMessage)}
    for action in outcome.actions:
        yield from _staff_start_steps(action, outcome, anonymiser, t)
        yield from (
            timed
            for timed in _decision_steps(action, kinds, anonymiser, t)
            if timed[0] not in typed or "staff" in timed[1]
        )
    yield from _button_steps(outcome, typed, t)


def _message_steps(entry: Entry, anonymiser: _Anonymiser) -> Iterator[TimedStep]:
    match entry:
        case CustomerMessage(text=text, message=None):
            label, _, why = text.partition(" · ")[0].partition(". ")
            verb = "menu" if entry.choice else "click"
            yield entry.at, _without_empty({verb: anonymiser.text(label), "with": anonymiser.text(why)})
        case CustomerMessage(text=text) if text.strip():
            yield entry.at, {"menu" if entry.choice else "say": anonymiser.text(text)}
        case SentMessage(by="staff", text=text, message=None):
            yield entry.at, {"staff": "Reply", "with": anonymiser.text(text)}
        case SentMessage(by="staff", text=text) if text.strip():
            yield entry.at, {"staff_says": anonymiser.text(text)}
        case Briefing(topic=topic) if topic in _BRIEFING_BUTTONS:
            yield entry.at, dict(_BRIEFING_BUTTONS[topic])


def _staff_start_steps(action: Action, outcome: Outcome, anonymiser: _Anonymiser, t: Wording) -> Iterator[TimedStep]:
    if not action.started_by:
        return
    amount = action.asked_amount or action.amount
    form = {
        "reference": anonymiser.id(action.reference),
        "amount": amount and str(amount.amount),
        "reason": anonymiser.text(action.reason),
    }
    escalated_at = next((matter.escalated_at for matter in outcome.matters if matter.id == action.matter), None)
    # For a customer who was not yet verified, the first click only asked them who they are.
    verified = _times_noted(outcome, t("note.verified", id=_ANYTHING))
    first_clicks = [at for at in verified if escalated_at and escalated_at < at < action.asked_at]
    for at in [*first_clicks, action.asked_at]:
        yield at, {"staff": t(f"button.start_{action.kind}"), "with": _without_empty(form)}


def _decision_steps(action: Action, kinds: Kinds, anonymiser: _Anonymiser, t: Wording) -> Iterator[TimedStep]:
    if action.decided_at is None:
        if action.status == "declined" and action.ended_at and not action.remark:
            yield action.ended_at, {"click": "Cancel"}
    elif action.automatic or action.why == ("draft_mode",):
        # Scenarios run as the desk will once it is live, when the customer decides this.
        yield action.decided_at, {"click": "Cancel" if action.state == "denied" else "Confirm"}
    elif action.state == "denied":
        yield action.decided_at, {"staff": "Deny", "with": anonymiser.text(action.remark) or "No."}
    elif action.asked_amount and action.amount:
        yield action.decided_at, {"staff": "Change amount", "with": str(action.amount.amount)}
    else:
        verb = kinds[action.kind].approve_verb(action) if action.kind in kinds else None
        yield action.decided_at, {"staff": t(f"button.{verb or 'approve'}")}
    if action.claimed_by and action.state == "awaiting_task" and _is_by_hand(action, kinds):
        yield action.decided_at or action.asked_at, {"staff": "Claim"}
    if action.settled_by and action.ended_at and _is_by_hand(action, kinds):
        ends = [{"staff": "Claim"}, {"staff": "Mark done"}] if action.state == "done" else []
        yield from ((action.ended_at, step) for step in ends or [{"staff": "Can't do it", "with": "No."}])


def _is_by_hand(action: Action, kinds: Kinds) -> bool:
    """Return whether the action is a staff task in the sandbox too, whose back end performs more than a real one."""
    return action.kind in kinds and kinds[action.kind].performer_of(action) is None


def _button_steps(outcome: Outcome, typed: set[datetime], t: Wording) -> Iterator[TimedStep]:
    """Yield the clicks that leave no message in the journal.

    A matter remembers only its first escalation and its last ending. The desk's notes give the others.
    """
    asked = _times_noted(outcome, t("note.escalated", why=t("cause.asked")))
    asked |= {
        matter.escalated_at for matter in outcome.matters if matter.escalated_for == "asked" and matter.escalated_at
    }
    yield from ((at, {"click": "Talk to a person"}) for at in asked - typed)

    speakers = {entry.at: entry.by for entry in outcome.journal if isinstance(entry, SentMessage)}
    for at in _times_noted(outcome, t("note.owned", name=_ANYTHING)):
        # Writing to the customer takes the matter too. Of the buttons that do, only Take over tells the customer.
        if speakers.get(at) != "staff":
            yield at, {"staff": "Take over" if at in speakers else "Assign"}

    resolved = _times_noted(outcome, t("note.resolved", resolution=_ANYTHING))
    resolved |= {matter.ended_at for matter in outcome.matters if matter.ending == "resolved" and matter.ended_at}
    yield from ((at, {"staff": "Resolve"}) for at in resolved)

    for score in SCORES:
        yield from ((at, {"click": score}) for at in _times_noted(outcome, t("note.rated", rating=score)))
    for matter in outcome.matters:
        if matter.escalation and matter.escalation.waits_for_customer:
            yield outcome.journal[-1].at, {"staff": "Wait for customer"}
        late = matter.escalated_at if matter.escalated_for in ("undecided", "unpicked") else None
        if timer := matter.ended_at if matter.ending == "silent" else late:
            yield timer, {}


def _times_noted(outcome: Outcome, wording: str) -> set[datetime]:
    """Return when the desk made a note in these words, in which `_ANYTHING` stands for any text."""
    pattern = re.compile(".*".join(map(re.escape, wording.split(_ANYTHING))), re.DOTALL)
    return {entry.at for entry in outcome.journal if isinstance(entry, StaffNote) and pattern.fullmatch(entry.text)}


def _steps(timed_steps: Sequence[TimedStep]) -> list[Fields]:
    """Add a `wait` for each long gap, and attach menu choices to the message before them."""
    steps: list[Fields] = []
    for (before, _), (at, step) in zip([timed_steps[0], *timed_steps], timed_steps, strict=False):
        if at - before >= _MIN_WAIT:
            steps.append({"wait": f"{-((before - at) // UNITS['hour'])} hours"})
        if "menu" not in step:
            steps += [step] if step else []
        elif steps and "say" in steps[-1]:
            steps[-1].setdefault("menu", []).append(step["menu"])
        else:
            steps.append({"click": step["menu"]})
    return steps


def _expectations(outcome: Outcome, kinds: Kinds, anonymiser: _Anonymiser) -> Fields:
    actions = [
        {
            "kind": action.kind,
            "reference": anonymiser.id(action.reference)
            if kinds[action.kind].has_record
            else anonymiser.text(action.reference),
            "amount": action.amount and str(action.amount.amount),
            "status": "done" if action.state == "awaiting_task" and not _is_by_hand(action, kinds) else action.status,
        }
        for action in outcome.actions
        if action.kind in kinds
    ]
    expect = {
        "agent": outcome.agents[-1:],
        "tool": [tool for tool in outcome.tools if not tool.startswith(TRANSFER) and "__" not in tool],
        "action": [_without_empty(action) for action in actions],
        "escalation": next((cause for cause, _ in outcome.escalations), None),
        "ending": list(dict.fromkeys(matter.ending for matter in outcome.matters if matter.ending)),
    }
    return _without_empty(expect)


def _without_empty(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
