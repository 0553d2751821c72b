"""Who may press each button and use each command. Every such check is here."""

from helpkin.core.actions.confirming import action_for_button
from helpkin.core.actions.lifecycle import named_approvers
from helpkin.core.state.action import Action
from helpkin.core.state.money import Money
from helpkin.core.state.people import Link, Person
from helpkin.core.state.rules import Limit, Rules, limit_in
from helpkin.core.step.buttons import Who
from helpkin.core.step.step import Step


async def permission_error(step: Step, person: Person, who: Who, ref: str = "") -> str | None:
    """Return the key of the template that says why this person may not, or None if they may.

    `ref` is what the button refers to.
    """
    if who == "decider":
        action, _ = action_for_button(step, ref)
        if action is None or not _is_approver_of(step, person, action):
            return "rights.approver_only"
        is_own = await _is_own_request(step, person, action)
    elif has_role(step.rules, who, person, step.conversation.person):
        is_own = who == "approver" and person.key == step.conversation.person.key
    else:
        return f"rights.{who}_only"
    return "rights.own_request" if is_own and not step.rules.allow_self_approval else None


def has_role(rules: Rules, who: Who, person: Person, customer: Person) -> bool:
    """Check the role alone, which needs no step, so that a form can open at once. Anyone passes for a decider."""
    match who:
        case "anyone" | "decider":
            return True
        case "customer":
            return person.key == customer.key
        case "staff":
            return rules.is_staff(person)
        case "approver":
            return bool(_ceilings(rules, person))


def is_within_ceiling(step: Step, person: Person, action: Action, amount: Money | None) -> bool:
    """Return whether someone who may decide the action may approve this amount."""
    if amount is None or named_approvers(step, action):
        return True
    return any(
        ceiling is None or amount.amount <= (limit_in(ceiling, amount.currency, step.rules.desk.currency) or 0)
        for ceiling in _ceilings(step.rules, person)
    )


def _ceilings(rules: Rules, person: Person) -> list[Limit | None]:
    """Return the ceiling of each entry that makes this person an approver. None stands for any amount."""
    if not rules.staff.approvers:
        return [None] if rules.is_staff(person) else []
    return [approver.up_to for approver in rules.staff.approvers if approver.who in person.handles]


def _is_approver_of(step: Step, person: Person, action: Action) -> bool:
    named = named_approvers(step, action) if action.state == "awaiting_staff" else []
    return not person.handles.isdisjoint(named) if named else bool(_ceilings(step.rules, person))


async def _is_own_request(step: Step, person: Person, action: Action) -> bool:
    """Return whether the person asked for the action, or shares an address or an account with whoever did."""
    link = await step.store.get(Link, person.key)
    emails = {(email or "").casefold() for email in (person.email, link and link.email)} - {""}
    theirs = {action.customer.email.casefold(), (action.asker.email or "").casefold()}
    same_account = link is not None and link.customer_id == action.customer.id
    return person.key == action.asker.key or bool(emails & theirs) or same_account
