"""Which account a person is known to own."""

from contextlib import suppress
from datetime import timedelta
from itertools import takewhile

from helpkin.core.ports.errors import UnavailableError
from helpkin.core.state.events import SlashCommand
from helpkin.core.state.journal import CustomerMessage
from helpkin.core.state.people import Customer, Link
from helpkin.core.step.step import Step

_TRUSTED_FOR = timedelta(minutes=10)


async def refresh_customer(step: Step, *, afresh: bool = False) -> None:
    """Bring `conversation.customer` up to date. While the records are down, what was known stands."""
    conversation, person = step.conversation, step.conversation.person
    if step.services.kind.trusts_workspace and person.email:
        conversation.customer = Customer(id=person.email.casefold(), name=person.name, email=person.email)
        return
    link = await _renew_link(step)
    known = conversation.customer
    if known and not (link.customer_id == known.id if link else _same_email(person.email, known.email)):
        conversation.customer = conversation.checked_at = None
    recent = conversation.checked_at and step.now - conversation.checked_at < _TRUSTED_FOR
    if (link or person.email) and (afresh or not recent or (link and not conversation.customer)):
        with suppress(UnavailableError):
            conversation.customer = (
                await _check_link(step, link) if link else await _by_profile(step, person.email or "")
            )
            conversation.checked_at = step.now
    if known and (conversation.customer is None or conversation.customer.id != known.id):
        _hide_account_history(step)


def _hide_account_history(step: Step) -> None:
    """Hide from the agents all that was said while the account was linked, except unanswered messages."""
    unanswered = takewhile(lambda entry: isinstance(entry, CustomerMessage), reversed(step.window))
    step.start_window(keeping=len(list(unanswered)))
    step.conversation.previous = ""
    step.set_prompt(None)


async def link_to(step: Step, customer: Customer) -> None:
    key = step.conversation.person.key
    link = await step.get(Link, key) or step.track(Link(id=key, customer_id=None, email="", used_at=step.now))
    link.customer_id, link.email, link.used_at = customer.id, customer.email, step.now
    step.conversation.customer, step.conversation.checked_at = customer, step.now


async def unlink(step: Step, person_key: str) -> bool:
    """Remove the person's link to an account. Return whether they had one."""
    link = await step.get(Link, person_key)
    if link is None or link.customer_id is None:
        return False
    link.customer_id = None
    if step.conversation.person.key == person_key:
        step.conversation.customer = step.conversation.checked_at = None
        _hide_account_history(step)
    return True


async def command_unlink(step: Step, command: SlashCommand) -> None:
    step.reply_ephemeral(
        command, step.staff_wording("link.removed" if await unlink(step, command.by.key) else "link.none")
    )


async def _renew_link(step: Step) -> Link | None:
    """Return the person's link and mark it used, or expire it if it has gone unused for too long."""
    link = await step.get(Link, step.conversation.person.key)
    if link and step.now - link.used_at > timedelta(days=step.rules.identity.link_days):
        link.customer_id = None
    if link is None or link.customer_id is None:
        return None
    # Written at most daily, so that one person's conversations do not keep colliding on it.
    if step.now - link.used_at > timedelta(days=1):
        link.used_at = step.now
    return link


async def _check_link(step: Step, link: Link) -> Customer | None:
    """Return the linked account. Remove the link if the account is gone or its address has changed."""
    customer = await step.services.customers.customer(link.customer_id or "")
    if customer and _same_email(customer.email, link.email):
        return customer
    link.customer_id = None
    return None


async def _by_profile(step: Step, email: str) -> Customer | None:
    accounts = await step.services.customers.with_email(email)
    return accounts[0] if len(accounts) == 1 else None


def _same_email(one: str | None, other: str) -> bool:
    return one is not None and one.casefold() == other.casefold()
