"""An action's cards and receipts, worded by templates from stored facts."""

from helpkin.core.matters.cards import thread_link, who
from helpkin.core.ports.actions import Blocked, Refuse
from helpkin.core.state.action import Action
from helpkin.core.state.cards import Button, Card, Hyperlink
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip
from helpkin.core.step.words import Voice


def word(step: Step, voice: Voice, action: Action, part: str) -> str:
    """One of the kind's own templates. All but `what` are optional."""
    key = f"{action.kind}.{part}"
    if not voice.words.has(key):
        return ""
    kind = step.setup.kinds.get(action.kind)
    record = kind.record_of(action) if kind and action.record is not None else None
    facts = {"reference": action.reference, "amount": action.amount, "details": action.details}
    return voice(key, **facts, record=record, receipt=action.receipt, today=step.now)


def explain(step: Step, voice: Voice, refusal: Refuse) -> str:
    facts = {"what": word(step, voice, refusal.by, "what")} if isinstance(refusal, Blocked) else refusal.facts
    return voice(f"refused.{refusal.why}", **facts)


def ref_of(action: Action) -> str:
    return f"{action.id}.{action.round}"


def confirm_card(step: Step, action: Action) -> Card:
    """Once it no longer waits for the customer, the card says why, and has no buttons."""
    say = step.voice
    # The terms read as a statement of what will happen, so they go once it no longer will.
    terms = word(step, say, action, "terms") if action.stands else ""
    card = Card(badge=action.badge, title=word(step, say, action, "what"), text=terms)
    if action.waits_for != "customer":
        return card.but(footer=say(f"state.{_state(action)}"))
    buttons = (say.button("confirm", ref_of(action), "primary"), say.button("cancel", ref_of(action)))
    return card.but(footer=say("action.confirm", hours=step.rules.timers.confirm_hours), buttons=buttons)


def progress(step: Step, action: Action) -> str:
    """Where it stands, as the customer is told."""
    say = step.voice
    if _state(action) == "goods":
        # Without a button that approves it as it stands, its amount is only a ceiling.
        return say("progress.goods", reference=action.reference, amount=approve_verb(step, action) and action.amount)
    return say(f"progress.{_state(action)}", what=word(step, say, action, "what"), id=action.id)


def approve_verb(step: Step, action: Action) -> str | None:
    kind = step.setup.kinds.get(action.kind)
    return kind.approve_verb(action) if kind else "approve"


def receipt_card(step: Step, action: Action) -> Card:
    say = step.voice
    url = action.receipt.get("url")
    links = (Hyperlink(label=word(step, say, action, "link") or url, url=url),) if url else ()
    if action.pending:
        return Card(text=progress(step, action))
    lowered = say("action.lowered", asked=action.asked_amount) if action.asked_amount else ""
    text = " ".join(filter(None, [word(step, say, action, "done") or progress(step, action), lowered]))
    return Card(text=text, links=links, footer=say("action.reference", id=action.receipt.get("id", action.id)))


def staff_card(step: Step, action: Action) -> Card:
    say = step.staff_voice
    facts = (
        who(step, action.customer),
        (say("label.record"), word(step, say, action, "record")),
        (say("label.why"), " ".join(say(f"why.{why}") for why in action.why)),
        (say("label.earlier"), "; ".join(action.earlier)),
        (say("label.status"), status_line(step, action)),
        (say("label.task"), word(step, say, action, "task") if action.waits_for == "task" else ""),
    )
    quotes = (
        (say("label.stated_reason"), clip(action.reason, 600)),
        (say("label.request"), word(step, say, action, "request")),
        (say("label.remark"), clip(action.remark, 600)),
    )
    return Card(
        title=word(step, say, action, "what"),
        facts=tuple(fact for fact in facts if fact[1]),
        quotes=tuple(quote for quote in quotes if quote[1]),
        links=thread_link(step.conversation, say("label.thread")),
        footer=action.id,
        buttons=_buttons(step, action),
    )


def status_line(step: Step, action: Action) -> str:
    people = {"decided": action.decided_by, "claimed": action.claimed_by, "settled": action.settled_by}
    names = {role: person.name if person else "" for role, person in people.items()}
    approver = "" if action.automatic or action.denied else names["decided"]
    approved = step.staff_voice("status.approved", name=approver) if approver else ""
    return f"{approved} {step.staff_voice(f'status.{_state(action)}', **names)}".strip()


def redraw(step: Step, action: Action) -> None:
    if action.customer_card:
        step.edit(action.customer_card, confirm_card(step, action))
    if action.waits_for != "customer":
        action.customer_card = None
    for card in action.staff_cards:
        step.edit(card, staff_card(step, action), "staff")


def _state(action: Action) -> str:
    if action.pending:
        return "submitted"
    if action.follows and action.waits_for == "staff" and "changed" not in action.why:
        return "goods"
    if action.replaced:
        return "replaced"
    return "denied" if action.denied else action.waits_for or action.status


def _buttons(step: Step, action: Action) -> tuple[Button, ...]:
    say, ref = step.staff_voice, ref_of(action)
    if action.status == "unknown":
        return say.button("happened", ref), say.button("did_not_happen", ref)
    if action.waits_for == "task" and action.claimed_by:
        # The second click of a double click lands where Claim was, so a button that changes nothing stays there.
        claimed = say.labelled(say("button.claimed"), "claim", ref)
        return claimed, say.button("cannot_do", ref), say.button("mark_done", ref, "primary")
    if action.waits_for == "task":
        return say.button("claim", ref, "primary"), say.button("cannot_do", ref)
    if action.waits_for == "staff":
        approve = (say.button(verb, ref, "primary"),) if (verb := approve_verb(step, action)) else ()
        lower = (say.button("change_amount", ref),) if action.amount else ()
        return *approve, say.button("deny", ref, "danger"), *lower
    return ()
