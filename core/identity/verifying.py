"""Verifies a customer by email before private tools run. Code handles this, not the model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from helpkin.core.identity.account_choice import ask_approver, mark_verified
from helpkin.core.identity.codes import ask_customer, digests_in, invalidate_code, is_locked, send_code, wrong_try
from helpkin.core.identity.places import move_to_private
from helpkin.core.matters.escalation import escalate
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.state.conversation import Verification
from helpkin.core.state.events import ButtonClicked, MessagePosted
from helpkin.core.state.people import Customer
from helpkin.core.step.step import Step
from helpkin.core.text.masking import EMAIL
from helpkin.core.text.phrases import only_introduces

# A message with no more than this besides an address or a code says nothing else.
_FILLER_LENGTH = 30


@dataclass(frozen=True)
class VerificationProgress:
    """What a message did for verification."""

    reached: Literal["waiting", "verified"] | None = None
    """`waiting`: the right code has yet to be typed, or staff must pick one of several accounts."""
    says_nothing_else: bool = False


def is_verified_in_private(step: Step) -> bool:
    """Return whether the customer's account may be spoken of here."""
    return step.conversation.customer is not None and step.conversation.private


def move_to_private_if_verified(step: Step) -> bool:
    """Move a verified customer out of a public place. Return whether their account may now be spoken of."""
    if step.conversation.customer:
        move_to_private(step)
    return is_verified_in_private(step)


async def start_verification(step: Step, badge: str = "") -> None:
    """Start verification: use the address on their chat profile, or else ask for one."""
    conversation, email = step.conversation, step.conversation.person.email
    try:
        accounts = await step.services.customers.with_email(email) if email else ()
    except UnavailableError as error:
        await escalate(step, "records_down", reason=str(error))
        return
    if not accounts and not step.services.can_verify:
        await escalate(step, "unverified")
        return
    move_to_private(step)
    verification = conversation.verification = conversation.verification or Verification()
    if verification.stage == "picking":
        step.post_template("verify.picking")
    elif accounts:
        await _finish(step, accounts)
    elif verification.stage == "code":
        ask_customer(step, "verify.still_waiting", "send_again", "different_email", "person", badge=badge)
    else:
        ask_customer(step, "verify.ask", "person", badge=badge)


async def take_address_or_code(step: Step, message: MessagePosted) -> VerificationProgress:
    """Act on the email address or the code that verification waits for, if the message has one."""
    verification, text = step.conversation.verification, message.text
    if verification is None or verification.stage == "picking":
        return VerificationProgress()
    digests = digests_in(step.conversation, text) if verification.stage == "code" else []
    email, typed_at = re.search(EMAIL, text), min(message.sent, step.now)
    is_short = bool(email or digests) and len(text) <= _FILLER_LENGTH + (len(email[0]) if email else 6)
    says_nothing_else = is_short and only_introduces(re.sub(rf"{EMAIL}|\d", " ", text))
    try:
        if digests and await _try_codes(step, verification, digests, typed_at):
            return VerificationProgress("waiting" if step.conversation.verification else "verified", says_nothing_else)
        if email:
            await send_code(step, verification, email[0].casefold())
            return VerificationProgress("waiting", says_nothing_else)
        if is_short:
            await _refuse_code(step, verification, typed_at)
            return VerificationProgress("waiting", says_nothing_else)
    except UnavailableError as error:
        await escalate(step, "records_down", reason=str(error))
    return VerificationProgress(None, says_nothing_else)


async def _try_codes(step: Step, verification: Verification, digests: Sequence[str], typed_at: datetime) -> bool:
    """Return whether one of the codes is right. Each costs a try, so that one message is not many free guesses."""
    for digest in digests:
        if _has_expired(step, verification, typed_at) or await is_locked(step, verification.email):
            break
        if digest == verification.digest and (accounts := await step.services.customers.with_email(verification.email)):
            invalidate_code(step, verification)
            await _finish(step, accounts)
            return True
        verification.tries += 1
        step.reserve(wrong_try(step, verification.email))
    return False


async def _refuse_code(step: Step, verification: Verification, typed_at: datetime) -> None:
    if await is_locked(step, verification.email):
        ask_customer(step, "verify.too_many", "person")
    else:
        key = "verify.expired" if _has_expired(step, verification, typed_at) else "verify.wrong"
        ask_customer(step, key, "send_again", "different_email", "person")


def _has_expired(step: Step, verification: Verification, typed_at: datetime) -> bool:
    """Return whether the code is out of tries or time. One that was typed in time still works after downtime."""
    out_of_tries = verification.tries >= step.rules.identity.code_tries
    return out_of_tries or not verification.expires or typed_at > verification.expires


async def _finish(step: Step, accounts: Sequence[Customer]) -> None:
    step.set_prompt(None)
    if len(accounts) > 1:
        await ask_approver(step, accounts)
    else:
        await mark_verified(step, accounts[0])


async def click_send_again(step: Step, click: ButtonClicked, _: str) -> None:
    verification = step.conversation.verification
    if verification is None or verification.stage != "code":
        step.reply_ephemeral(click, step.wording("stale.moved_on"))
        return
    try:
        await send_code(step, verification, verification.email)
    except UnavailableError as error:
        await escalate(step, "records_down", reason=str(error))


async def click_different_email(step: Step, click: ButtonClicked, _: str) -> None:
    verification = step.conversation.verification
    if verification is None or verification.stage != "code":
        step.reply_ephemeral(click, step.wording("stale.moved_on"))
    else:
        step.conversation.verification = Verification()
        ask_customer(step, "verify.ask", "person")
