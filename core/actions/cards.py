"""An action's cards and receipts, worded by templates from stored facts."""

from types import SimpleNamespace

import structlog

from helpkin.core.matters.cards import customer_fact, thread_link
from helpkin.core.ports.actions import Blocked, Refuse
from helpkin.core.ports.wording import Wording, label_of
from helpkin.core.state.action import Action
from helpkin.core.state.cards import Button, Card, Hyperlink
from helpkin.core.step.services import RemovedKind
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip

log = structlog.get_logger()


def action_text(step: Step, t: Wording, action: Action, part: str) -> str:
    """Render one of the templates of the action's kind. A missing one gives "", or for `what` the kind's name."""
    key, kind = f"{action.kind}.{part}", step.services.kind_of(action)
    fallback = label_of(action.kind) if part == "what" else ""
    if not t.templates.has(key):
        return fallback
    record = kind.record_of(action) if action.record is not None else None
    facts = {"reference": action.reference, "amount": action.amount, "details": action.details, "why": action.why}
    try:
        return t(
            key,
            **facts,
            record=record,
            receipt=action.receipt,
            result=SimpleNamespace(**action.receipt),
            today=step.now,
        )
    except Exception as error:
        # What has happened must be told, whatever its result. And a removed kind's card must still be drawn.
        if part != "done" and not isinstance(kind, RemovedKind):
            raise
        log.warning("template.failed", key=key, error=type(error).__name__)
        return fallback


def refusal_text(step: Step, t: Wording, refusal: Refuse) -> str:
    facts = {"what": action_text(step, t, refusal.by, "what")} if isinstance(refusal, Blocked) else refusal.facts
    return t.or_label("refused", refusal.why, **facts)


def button_ref(action: Action) -> str:
    """Return the reference for the action's buttons. Its round tells a click on an older card apart."""
    return f"{action.id}.{action.round}"


def confirm_card(step: Step, action: Action) -> Card:
    """Build the customer's card. Once it no longer waits for them, it says why and has no buttons."""
    t = step.wording
    # The terms read as a statement of what will happen, so they go once it no longer will.
    terms = action_text(step, t, action, "terms") if action.stands else ""
    card = Card(badge=action.badge, title=action_text(step, t, action, "what"), text=terms)
    if action.state != "awaiting_customer":
        return card.but(footer=t(f"state.{_state_key(action)}"))
    buttons = (t.button("confirm", button_ref(action), "primary"), t.button("cancel", button_ref(action)))
    return card.but(footer=t("action.confirm", hours=step.rules.timers.confirm_hours), buttons=buttons)


def progress_text(step: Step, action: Action) -> str:
    """Return where the action stands, in words for the customer."""
    t = step.wording
    if _is_awaited_follow_up(action) and (text := action_text(step, t, action, "follow_up")):
        return text
    return t(f"progress.{_state_key(action)}", what=action_text(step, t, action, "what"), id=action.id)


def approve_verb(step: Step, action: Action) -> str | None:
    return step.services.kind_of(action).approve_verb(action)


def receipt_card(step: Step, action: Action) -> Card:
    t = step.wording
    url = str(action.receipt.get("url", ""))
    links = (Hyperlink(label=action_text(step, t, action, "link") or url, url=url),) if url else ()
    if action.state == "submitted":
        return Card(text=progress_text(step, action))
    lowered = t("action.lowered", asked=action.asked_amount) if action.asked_amount else ""
    text = " ".join(filter(None, [action_text(step, t, action, "done") or progress_text(step, action), lowered]))
    return Card(text=text, links=links, footer=t("action.reference", id=action.receipt.get("id", action.id)))


def staff_card(step: Step, action: Action) -> Card:
    t = step.staff_wording
    facts = (
        customer_fact(step, action.customer),
        (t("label.record"), action_text(step, t, action, "record")),
        (t("label.why"), " ".join(t.or_label("why", why) for why in action.why)),
        (t("label.earlier"), "; ".join(action.earlier)),
        (t("label.status"), status_line(step, action)),
        (t("label.task"), action_text(step, t, action, "task") if action.state == "awaiting_task" else ""),
    )
    quotes = (
        (t("label.stated_reason"), clip(action.reason, 600)),
        (t("label.request"), action_text(step, t, action, "request")),
        (t("label.remark"), clip(action.remark, 600)),
    )
    return Card(
        title=action_text(step, t, action, "what"),
        facts=tuple(fact for fact in facts if fact[1]),
        quotes=tuple(quote for quote in quotes if quote[1]),
        links=thread_link(step.conversation, t("label.thread")),
        footer=action.id,
        buttons=_buttons(step, action),
    )


def status_line(step: Step, action: Action) -> str:
    """Return where the action stands, in words for staff."""
    people = {"decided": action.decided_by, "claimed": action.claimed_by, "settled": action.settled_by}
    names = {part: person.name if person else "" for part, person in people.items()}
    approver = "" if action.automatic or action.state == "denied" else names["decided"]
    approved = step.staff_wording("status.approved", name=approver) if approver else ""
    own = action_text(step, step.staff_wording, action, "follow_up_status") if _is_awaited_follow_up(action) else ""
    return f"{approved} {own or step.staff_wording(f'status.{_state_key(action)}', **names)}".strip()


def redraw_action(step: Step, action: Action) -> None:
    """Update the action's cards to its current state."""
    if action.customer_card:
        step.edit(action.customer_card, confirm_card(step, action))
    if action.state != "awaiting_customer":
        action.customer_card = None
    for card in action.staff_cards:
        step.edit(card, staff_card(step, action), "staff")


def _state_key(action: Action) -> str:
    """Return the last part of the key of the templates that say where the action stands."""
    return action.waits_for or action.state


def _is_awaited_follow_up(action: Action) -> bool:
    return bool(action.follows) and action.state == "awaiting_staff" and "changed" not in action.why


def _buttons(step: Step, action: Action) -> tuple[Button, ...]:
    t, ref = step.staff_wording, button_ref(action)
    if action.state == "unknown":
        return t.button("happened", ref), t.button("did_not_happen", ref)
    if action.state == "awaiting_task" and action.claimed_by:
        # The second click of a double click lands where Claim was, so a button that changes nothing stays there.
        claimed = t.labelled(t("button.claimed"), "claim", ref)
        return claimed, t.button("cannot_do", ref), t.button("mark_done", ref, "primary")
    if action.state == "awaiting_task":
        return t.button("claim", ref, "primary"), t.button("cannot_do", ref)
    if action.state == "awaiting_staff":
        approve = (t.button(verb, ref, "primary"),) if (verb := approve_verb(step, action)) else ()
        lower = (t.button("change_amount", ref),) if action.amount else ()
        return *approve, t.button("deny", ref, "danger"), *lower
    return ()
