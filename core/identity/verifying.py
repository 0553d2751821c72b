"""The gate before private tools. Code handles it, not the model."""

import re
from collections.abc import Sequence
from datetime import datetime

from helpkin.core.identity.codes import digests_in, is_locked, prompt, send_code, use_up, wrong_try
from helpkin.core.identity.picking import admit, ask_approver
from helpkin.core.identity.places import move_to_private
from helpkin.core.matters.escalation import escalate
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.state.conversation import Verification
from helpkin.core.state.events import Clicked, Said
from helpkin.core.state.people import Customer
from helpkin.core.step.step import Step
from helpkin.core.text.masking import EMAIL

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
    """Take the address or the code that verification waits for. Return whether the message says nothing else."""
    verification, text = step.conversation.verification, said.text
    if verification is None or verification.stage == "picking":
        return False
    digests = digests_in(step.conversation, text) if verification.stage == "code" else []
    email = re.search(EMAIL, text)
    is_bare = len(text) <= _CHATTER + (len(email[0]) if email else 6)
    try:
        if digests and await _try_codes(step, verification, digests, min(said.sent, step.now)):
            return is_bare
        if email:
            await send_code(step, verification, email[0].casefold())
        elif digests and is_bare:
            await _refuse_code(step, verification, min(said.sent, step.now))
    except UnavailableError as error:
        await escalate(step, "records_down", reason=str(error))
    return is_bare and bool(email or digests)


async def _try_codes(step: Step, verification: Verification, digests: Sequence[str], typed_at: datetime) -> bool:
    """Each number costs a try, or a long message would be many guesses for the price of one."""
    for digest in digests:
        if _is_spent(step, verification, typed_at) or await is_locked(step, verification.email):
            break
        if digest == verification.digest and (accounts := await step.setup.customers.with_email(verification.email)):
            use_up(step, verification)
            await _proved(step, accounts)
            return True
        verification.tries += 1
        step.claim(wrong_try(step, verification.email))
    return False


async def _refuse_code(step: Step, verification: Verification, typed_at: datetime) -> None:
    if await is_locked(step, verification.email):
        prompt(step, "verify.too_many", "person")
    else:
        key = "verify.expired" if _is_spent(step, verification, typed_at) else "verify.wrong"
        prompt(step, key, "send_again", "different_email", "person")


def _is_spent(step: Step, verification: Verification, typed_at: datetime) -> bool:
    """A code that was typed in time still works when it is read after downtime."""
    out_of_tries = verification.tries >= step.rules.identity.code_tries
    return out_of_tries or not verification.expires or typed_at > verification.expires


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
