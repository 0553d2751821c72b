"""What must hold at the end, judged by what people saw and what Stripe did."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from benchmarks.chaos.people import RECEIPT, Customer, Town

Problem = tuple[str, str]
KINDS = ("unanswered", "refund missing", "refund doubled", "posted twice", "private in public", "other")


def audit(town: Town, customers: Sequence[Customer]) -> Iterator[Problem]:
    for customer in customers:
        yield from ((kind, f"{customer.actor.name} on {customer.stage.name}: {what}") for kind, what in _of(customer))
    yield from _repeats_for_staff(town)
    yield from _leaks(town, customers)
    # A click that arrives twice is acknowledged twice, which the stand-in holds against the desk.
    malformed = [*town.slack.violations, *town.discord.violations, *town.stripe.violations]
    yield from (("other", violation) for violation in malformed if "already been acknowledged" not in violation)


def _of(customer: Customer) -> Iterator[Problem]:
    seen, refunds = customer.seen(), [refund["amount"] for refund in customer.refunds]
    receipts = sum(RECEIPT in shown.text for shown in seen)
    if customer.ending is None:
        yield "unanswered", f"still waits for {customer.awaiting}, after {[shown.text for shown in seen[-2:]]}"
    if len(refunds) > 1:
        yield "refund doubled", f"Stripe made {len(refunds)}"
    elif (customer.owed or receipts) and refunds != [customer.amount]:
        yield "refund missing", f"Stripe made {refunds}"
    elif refunds and not receipts:
        yield "unanswered", "was refunded and got no receipt"
    for said in (customer.answered, [shown.text for shown in seen]):
        for text in (text for text, count in Counter(said).items() if count > 1):
            yield "posted twice", f"{text} in {[shown.at.message for shown in seen if text in shown.text]}"


def _repeats_for_staff(town: Town) -> Iterator[Problem]:
    """Notices, such as of an outage, name no customer and may rightly come again."""
    side = town.staff_side
    cards = Counter(s.text for s in side.shown() if s.at.channel == side.staff.channel and not s.ephemeral)
    return (("posted twice", f"for staff: {text}") for text, count in cards.items() if count > 1 and "Buyer" in text)


def _leaks(town: Town, customers: Sequence[Customer]) -> Iterator[Problem]:
    owners = {fact: one.actor for one in customers for fact in (one.email, one.invoice, one.account)}
    codes = {code for mail in town.mailbox.mails for code in re.findall(r"\d{6}", mail.body)}
    for shown in (*town.slack.shown(), *town.discord.shown()):
        for word in re.findall(r"[\w@.-]*\w", shown.text):
            strangers = word in owners and any(not who.staff and who != owners[word] for who in shown.readers)
            if strangers or word in codes:
                yield "private in public", f"{word} in {shown.at.key}"
