"""The gate before private tools. Code handles it, not the model."""

import re
from collections.abc import Sequence
from datetime import datetime

from core.identity.codes import digests_in, hide_codes, is_locked, prompt, send_code, wrong_try
from core.identity.picking import admit, ask_approver
from core.identity.places import move_to_private
from core.matters.escalation import escalate, relay_to_all
from core.ports.errors import UnavailableError
from core.state.conversation import Verification
from core.state.events import Clicked, Said
from core.state.journal import Heard
from core.state.people import Customer
from core.step.step import Step
from core.text.masking import EMAIL

# A message with no more than this besides an address or a code says nothing else.
_CHATTER = 30


def is_ready(step: Step) -> bool:
    """A known customer who is in public is moved, and is then ready."""
    if step.conversation.customer:
        move_to_private(step)
    return step.conversation.customer is not None and step.conversation.private


async def begin(step: Step, badge: str = "") -> None:
    """Find out who the customer is. The waiting request then goes on by itself."""
    conversation = step.conversation
    try:
        accounts = await step.setup.customers.with_email(conversation.person.email) if conversation.person.email else ()
    except UnavailableError as error:
        await escalate(step, "records_down", reason=str(error))
        return
    if not accounts and not step.setup.can_verify:
        await escalate(step, "unverified")
        return
    move_to_private(step)
    verification = conversation.verification = conversation.verification or Verification()
    if verification.stage == "picking":
        step.say("verify.picking")
    elif accounts:
        await _proved(step, accounts)
    elif verification.stage == "code":
        prompt(step, "verify.still_waiting", "send_again", "different_email", "person", badge=badge)
    else:
        prompt(step, "verify.ask", "person", badge=badge)


async def take_answer(step: Step, said: Said) -> bool:
    """Whether this message was an address or a code. Anything else is for the agent."""
    verification, text, message = step.conversation.verification, said.text, said.at.message_key
    if verification is None or verification.stage == "picking":
        return False
    digests = digests_in(step.conversation, text) if verification.stage == "code" else []
    email = re.search(EMAIL, text)
    is_try = verification.digest in digests or (len(digests) == 1 and len(text) <= 6 + _CHATTER)
    if not is_try and not email:
        return False
    if len(text) > _CHATTER + (len(email[0]) if email else 6):
        step.journal.append(heard := Heard(at=step.now, text=hide_codes(step.conversation, text), message=message))
        relay_to_all(step, heard.text)
    try:
        if is_try:
            await _try_code(step, verification, digests[-1], min(said.sent, step.now))
        elif email:
            await send_code(step, verification, email[0].casefold())
    except UnavailableError as error:
        await escalate(step, "records_down", reason=str(error))
    return True


async def _try_code(step: Step, verification: Verification, digest: str, typed_at: datetime) -> None:
    """A code that was typed in time still works when it is read after downtime."""
    tries = step.rules.identity.code_tries
    if await is_locked(step, verification.email):
        prompt(step, "verify.too_many", "person")
    elif verification.tries >= tries or not verification.expires or typed_at > verification.expires:
        prompt(step, "verify.expired", "send_again", "different_email", "person")
    elif digest == verification.digest and (accounts := await step.setup.customers.with_email(verification.email)):
        verification.digest = ""
        await _proved(step, accounts)
    else:
        verification.tries += 1
        step.claim(wrong_try(step, verification.email))
        prompt(
            step,
            "verify.wrong" if verification.tries < tries else "verify.expired",
            "send_again",
            "different_email",
            "person",
        )


async def _proved(step: Step, accounts: Sequence[Customer]) -> None:
    step.ask(None)
    if len(accounts) > 1:
        await ask_approver(step, accounts)
    else:
        await admit(step, accounts[0])


async def click_send_again(step: Step, click: Clicked, _: str) -> None:
    verification = step.conversation.verification
    if verification is None or verification.stage != "code":
        step.whisper(click, step.voice("stale.moved_on"))
        return
    try:
        await send_code(step, verification, verification.email)
    except UnavailableError as error:
        await escalate(step, "records_down", reason=str(error))


async def click_different_email(step: Step, click: Clicked, _: str) -> None:
    verification = step.conversation.verification
    if verification is None or verification.stage != "code":
        step.whisper(click, step.voice("stale.moved_on"))
    else:
        step.conversation.verification = Verification()
        prompt(step, "verify.ask", "person")
