"""A real conversation as a scenario, with an invented customer and invented ids."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import yaml

from helpkin.bots.folder import DeskFolder, as_person
from helpkin.bots.scenarios.expectations import Seen
from helpkin.bots.scenarios.scenario import UNITS
from helpkin.bots.scenarios.scenario_desk import Player, players, stand_in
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
Moment = tuple[datetime, Fields]
Kinds = Mapping[str, ActionKind[Any]]
_ACCIDENTS: tuple[Cause, ...] = ("draft_discarded", "draft_unread", "paused", "records_down", "error")
_BRIEFING_BUTTONS: dict[BriefingTopic, Fields] = {
    "handed_back": {"staff": "Hand back"},
    "staff": {"click": "Keep trying with the assistant"},
}
"""The buttons whose trace is what the agent was told, by the topic of that briefing."""
_ANYTHING = "\0"
_WORTH_A_WAIT = timedelta(hours=1)
_HEADING = """\
# From a real conversation. Known names, email addresses, phone numbers and ids are replaced. Street addresses and
# other people's names are not, so read it before you share it. `expect` is what happened: change it to what should.
"""


class _Disguise:
    def __init__(self, names: Sequence[str], player: Player) -> None:
        self._names, self._player = names, player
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
        return text.replace("[email]", self._player.email).replace("[name]", self._player.person.name.split()[0])


def scenario_from(db: Database, conversation: Conversation, folder: DeskFolder, kinds: Kinds) -> str | None:
    """Return the scenario's text, or None if the customer's words are gone. `kinds` are those of a sandbox."""
    seen, account, kind = _repeatable(db, conversation.id), conversation.customer, folder.kind
    journal, matters, actions = seen.journal, seen.matters, seen.actions
    if not any(isinstance(entry, CustomerMessage) and entry.text.strip() for entry in journal):
        return None
    who = "stranger" if kind.trusts_workspace and not account else as_person(stand_in(kind), kind).id
    staff = [entry.name for entry in journal if isinstance(entry, SentMessage) and entry.by == "staff"]
    staff += [action.decided_by.name for action in actions if action.decided_by]
    disguise = _Disguise([conversation.person.name, account.name if account else "", *staff], players(folder.kind)[who])
    if account:
        disguise.id(account.id, "CUS")
    today = conversation.opened_at.astimezone(folder.settings.desk.timezone).date()
    known = {str(record["id"]): record for record in reversed(list(_objects_shown(seen)))}
    entry = kind.sample.scenario_record
    entries = [entry.fields_for(shown, today, disguise.id) for shown in reversed(known.values()) if entry]
    records = [_given(one | {"about": disguise.text(one.get("about", ""))}) for one in entries if one]
    moments = _moments(seen, kinds, disguise, Wording(folder.templates, folder.settings.desk.language))
    scenario = {
        "name": f"{next((m.intent for m in matters if m.intent), 'question')} on {today}".capitalize(),
        "mode": _mode(seen),
        "customer": who,
        "tier": account.tier if account and account.tier != "standard" else None,
        "records": records,
        "steps": _steps(sorted(moments, key=lambda moment: moment[0])),
        "expect": _outcome(seen, kinds, disguise),
    }
    scenario |= {} if scenario["expect"] else {"never": {"escalation": "any"}}
    return _HEADING + yaml.safe_dump(_given(scenario), allow_unicode=True, sort_keys=False, width=110)


def _repeatable(db: Database, conversation: str) -> Seen:
    """Up to any escalation that came from the state of the desk, since a scenario would not meet it again."""
    journal, matters = reading.journal(db, conversation), reading.matters_of(db, conversation)
    actions = [action for action in reading.all_actions(db) if action.conversation == conversation]
    if end := next((matter.escalated_at for matter in matters if matter.escalated_for in _ACCIDENTS), None):
        journal = [entry for entry in journal if entry.at <= end]
        actions = [action for action in actions if action.ended_at and action.ended_at <= end]
        matters = [matter for matter in matters if matter.ended_at and matter.ended_at <= end]
    return Seen(journal, matters, (), actions, {}, ())


def _mode(seen: Seen) -> str:
    authors = {answer.by for answer in seen.answers}
    return "guided" if "guided" in authors else "model" if authors else "any"


def _objects_shown(seen: Seen) -> Iterator[Fields]:
    """Yield the JSON objects with an id that the agents were shown, earliest first."""
    texts = []
    for entry in seen.journal:
        texts += [entry.text.partition(": ")[2]] if isinstance(entry, Briefing) and entry.topic == "records" else []
        texts += [used.result for used in getattr(entry, "used", ())]
    for text in [*texts, *(as_json(action.record) for action in seen.actions)]:
        if text.startswith(("{", "[")):
            found: list[Fields] = []
            try:
                json.loads(text, object_hook=found.append)
            except ValueError:
                continue
            yield from (one for one in found if "id" in one)


def _moments(seen: Seen, kinds: Kinds, disguise: _Disguise, t: Wording) -> Iterator[Moment]:
    for entry in seen.journal:
        yield from _said(entry, disguise)
    typed = {entry.at for entry in seen.journal if isinstance(entry, CustomerMessage)}
    for action in seen.actions:
        yield from _started_by_staff(action, seen, disguise, t)
        yield from (
            moment for moment in _decided(action, kinds, disguise, t) if moment[0] not in typed or "staff" in moment[1]
        )
    yield from _pressed(seen, typed, t)


def _said(entry: Entry, disguise: _Disguise) -> Iterator[Moment]:
    match entry:
        case CustomerMessage(text=text, message=None):
            label, _, why = text.partition(" · ")[0].partition(". ")
            yield (
                entry.at,
                _given({"menu" if entry.choice else "click": disguise.text(label), "with": disguise.text(why)}),
            )
        case CustomerMessage(text=text) if text.strip():
            yield entry.at, {"menu" if entry.choice else "say": disguise.text(text)}
        case SentMessage(by="staff", text=text, message=None):
            yield entry.at, {"staff": "Reply", "with": disguise.text(text)}
        case SentMessage(by="staff", text=text) if text.strip():
            yield entry.at, {"staff_says": disguise.text(text)}
        case Briefing(topic=topic) if topic in _BRIEFING_BUTTONS:
            yield entry.at, dict(_BRIEFING_BUTTONS[topic])


def _started_by_staff(action: Action, seen: Seen, disguise: _Disguise, t: Wording) -> Iterator[Moment]:
    if not action.started_by:
        return
    amount = action.asked_amount or action.amount
    form = {"reference": disguise.id(action.reference), "amount": amount and str(amount.amount)}
    escalated_at = next((matter.escalated_at for matter in seen.matters if matter.id == action.matter), None)
    # For a customer who was not yet verified, the first press only asked them who they are.
    verified = _noted(seen, t("note.verified", id=_ANYTHING))
    first_presses = [at for at in verified if escalated_at and escalated_at < at < action.asked_at]
    for at in [*first_presses, action.asked_at]:
        yield (
            at,
            {
                "staff": t(f"button.start_{action.kind}"),
                "with": _given(form | {"reason": disguise.text(action.reason)}),
            },
        )


def _decided(action: Action, kinds: Kinds, disguise: _Disguise, t: Wording) -> Iterator[Moment]:
    if action.decided_at is None:
        if action.status == "declined" and action.ended_at and not action.remark:
            yield action.ended_at, {"click": "Cancel"}
    elif action.automatic or action.why == ("draft_mode",):
        # Scenarios run as the desk will once it is live, when the customer decides this.
        yield action.decided_at, {"click": "Cancel" if action.state == "denied" else "Confirm"}
    elif action.state == "denied":
        yield action.decided_at, {"staff": "Deny", "with": disguise.text(action.remark) or "No."}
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
    """Whether it is a task in the scenario too. A sample back end performs some that a real one leaves to staff."""
    return action.kind in kinds and kinds[action.kind].performer_of(action) is None


def _pressed(seen: Seen, typed: set[datetime], t: Wording) -> Iterator[Moment]:
    """The buttons that leave no words in the journal.

    A matter remembers only its first escalation and its last ending. The desk's notes give the others.
    """
    asked = _noted(seen, t("note.escalated", why=t("cause.asked")))
    asked |= {matter.escalated_at for matter in seen.matters if matter.escalated_for == "asked" and matter.escalated_at}
    yield from ((at, {"click": "Talk to a person"}) for at in asked - typed)

    speakers = {entry.at: entry.by for entry in seen.journal if isinstance(entry, SentMessage)}
    for at in _noted(seen, t("note.owned", name=_ANYTHING)):
        # Writing to the customer takes the matter too. Of the buttons that do, only Take over tells the customer.
        if speakers.get(at) != "staff":
            yield at, {"staff": "Take over" if at in speakers else "Assign"}

    resolved = _noted(seen, t("note.resolved", resolution=_ANYTHING))
    resolved |= {matter.ended_at for matter in seen.matters if matter.ending == "resolved" and matter.ended_at}
    yield from ((at, {"staff": "Resolve"}) for at in resolved)

    for score in SCORES:
        yield from ((at, {"click": score}) for at in _noted(seen, t("note.rated", rating=score)))
    for matter in seen.matters:
        if matter.escalation and matter.escalation.waits_for_customer:
            yield seen.journal[-1].at, {"staff": "Wait for customer"}
        late = matter.escalated_at if matter.escalated_for in ("undecided", "unpicked") else None
        if timer := matter.ended_at if matter.ending == "silent" else late:
            yield timer, {}


def _noted(seen: Seen, wording: str) -> set[datetime]:
    """When the desk made a note in these words, in which `_ANYTHING` stands for any text."""
    pattern = re.compile(".*".join(map(re.escape, wording.split(_ANYTHING))), re.DOTALL)
    return {entry.at for entry in seen.journal if isinstance(entry, StaffNote) and pattern.fullmatch(entry.text)}


def _steps(moments: Sequence[Moment]) -> list[Fields]:
    steps: list[Fields] = []
    for (before, _), (at, step) in zip([moments[0], *moments], moments, strict=False):
        if at - before >= _WORTH_A_WAIT:
            steps.append({"wait": f"{-((before - at) // UNITS['hour'])} hours"})
        if "menu" not in step:
            steps += [step] if step else []
        elif steps and "say" in steps[-1]:
            steps[-1].setdefault("menu", []).append(step["menu"])
        else:
            steps.append({"click": step["menu"]})
    return steps


def _outcome(seen: Seen, kinds: Kinds, disguise: _Disguise) -> Fields:
    actions = [
        {
            "kind": action.kind,
            "reference": disguise.id(action.reference)
            if kinds[action.kind].has_record
            else disguise.text(action.reference),
            "amount": action.amount and str(action.amount.amount),
            "status": "done" if action.state == "awaiting_task" and not _is_by_hand(action, kinds) else action.status,
        }
        for action in seen.actions
        if action.kind in kinds
    ]
    outcome = {
        "agent": seen.agents[-1:],
        "tool": [tool for tool in seen.tools if not tool.startswith(TRANSFER) and "__" not in tool],
        "action": [_given(action) for action in actions],
        "escalation": next((cause for cause, _ in seen.escalations), None),
        "ending": list(dict.fromkeys(matter.ending for matter in seen.matters if matter.ending)),
    }
    return _given(outcome)


def _given(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
