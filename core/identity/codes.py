"""Six-digit codes: making, sending and recognising them."""

import hashlib
import re
import secrets
import unicodedata
from datetime import timedelta

from helpkin.core.state.base import new_id
from helpkin.core.state.cards import Card
from helpkin.core.state.changes import Reservation
from helpkin.core.state.conversation import Conversation, PostedCard, Verification
from helpkin.core.state.effects import SendMail
from helpkin.core.step.step import Step

_CODE = re.compile(r"(?<![\dA-Za-z-])(\d{3})[ -]?(\d{3})(?![\dA-Za-z])")
_MOST_LOOKED_UP = 20
HIDDEN = "[code]"


def digests_in(conversation: Conversation, text: str) -> list[str]:
    """Return the digest of each six-digit number in the text."""
    return [_digest(conversation, code) for code in _codes_in(text)]


async def hide_codes(step: Step, text: str) -> str:
    """Replace the codes that this person was sent, in whichever of their conversations they type one.

    While one still works, every six-digit number goes. Hiding only the right one would tell a guesser which it is.
    """
    if not (typed := _codes_in(text)):
        return text
    person, since = step.conversation.person.key, step.now - timedelta(minutes=step.rules.identity.code_minutes)
    if await step.reserved(f"code:{person}", since):
        return _CODE.sub(HIDDEN, text)
    sent = {code for code in typed[:_MOST_LOOKED_UP] if await step.reserved(f"code:{person}:{code}", None)}
    verification = step.conversation.verification
    sent |= {code for code in typed if verification and _digest(step.conversation, code) == verification.digest}
    return _CODE.sub(lambda found: HIDDEN if _codes_in(found[0])[0] in sent else found[0], text)


def invalidate_code(step: Step, verification: Verification) -> None:
    """Invalidate the code once it has been used."""
    verification.digest = ""
    step.release(f"{step.conversation.id}:code")


async def send_code(step: Step, verification: Verification, email: str) -> None:
    """Mail a code to the address. The customer sees the same whether or not an account has it."""
    rules, conversation = step.rules.identity, step.conversation
    since, owner = step.now - timedelta(hours=1), new_id("V")
    sends = (
        Reservation(f"codes:{who}", owner, most=rules.codes_an_hour, since=since)
        for who in (conversation.person.key, email)
    )
    accounts = await step.services.customers.with_email(email)
    if await is_locked(step, email) or not await step.try_reserve(*sends):
        ask_customer(step, "verify.too_many", "person")
        return
    code = f"{secrets.randbelow(10**6):06}"
    verification.stage, verification.email, verification.tries = "code", email, 0
    verification.expires = step.now + timedelta(minutes=rules.code_minutes)
    verification.digest = _digest(conversation, code) if accounts else ""
    step.reserve(Reservation(f"code:{conversation.person.key}", f"{conversation.id}:code", since=since))
    step.reserve(Reservation(f"code:{conversation.person.key}:{code}", owner, since=since))
    if accounts and step.services.has_mail:
        body = step.wording("verify.mail", code=code, minutes=rules.code_minutes)
        step.send(SendMail(to=accounts[0].email, subject=step.wording("verify.subject"), body=body))
    footer = step.wording("verify.sample_code", code=code) if accounts and not step.services.has_mail else ""
    ask_customer(step, "verify.sent", "send_again", "different_email", "person", footer=footer)


def ask_customer(step: Step, key: str, *verbs: str, footer: str = "", badge: str = "") -> None:
    """Ask the customer a verification question. The footer may show a sample code, so it is never stored."""
    verification, t = step.conversation.verification, step.wording
    email = verification.email if verification else ""
    text = t(key, email=email, minutes=step.rules.identity.code_minutes)
    card = Card(badge=badge, text=text, footer=footer, buttons=tuple(t.button(verb) for verb in verbs))
    posted = step.post_to_customer(step.with_greeting(card), recorded=text, routine=True)
    step.set_prompt(PostedCard(id=posted.id, card=posted.card.but(footer="")))


async def is_locked(step: Step, email: str) -> bool:
    """Return whether the address has had too many wrong codes in the last day."""
    reservation = wrong_try(step, email)
    return await step.reserved(reservation.key, reservation.since) >= step.rules.identity.wrong_tries_a_day


def wrong_try(step: Step, email: str) -> Reservation:
    """Return the reservation that counts one wrong code against the address."""
    most = step.rules.identity.wrong_tries_a_day
    return Reservation(f"wrong:{email}", new_id("V"), most=most, since=step.now - timedelta(days=1))


def _codes_in(text: str) -> list[str]:
    # Japanese keyboards type full-width digits.
    return list(dict.fromkeys(unicodedata.normalize("NFKC", "".join(halves)) for halves in _CODE.findall(text)))


def _digest(conversation: Conversation, code: str) -> str:
    return hashlib.sha256(f"{conversation.id}:{code}".encode()).hexdigest()
