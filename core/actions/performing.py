"""One attempt to carry an action out, at most once. This runs from the outbox, never in a step."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any

from helpkin.core.ports.actions import ActionKind, Performer
from helpkin.core.state.action import Action, Changed, Outcome, Rejected, Unknown

# Back ends keep an idempotency key for 24 hours.
_KEY_LASTS = timedelta(hours=23)
_SECONDS = 60


async def attempt_action(
    kind: ActionKind[Any], action: Action, in_doubt_for: timedelta | None, mark_started: Callable[[], Awaitable[None]]
) -> Outcome:
    """Carry the action out, unless its record has changed. An exception means that it is worth another attempt.

    `in_doubt_for` is the time since an earlier attempt that got no answer, and may have gone through.
    """
    performer = kind.performer_of(action)
    if performer is None:
        reason = "The back end that was to carry it out is no longer set up."
        return Rejected(reason=reason) if in_doubt_for is None else Unknown(reason=reason)
    async with asyncio.timeout(_SECONDS):
        if in_doubt_for is not None and (outcome := await _earlier_outcome(performer, action, in_doubt_for)):
            return outcome
        record = await kind.read(action)
        if record is None or kind.basis(record) != kind.basis(kind.record_of(action)):
            if in_doubt_for is not None:
                # Most likely the change is that very attempt, which has only now gone through.
                found = await performer.look_up(action)
                return found or Unknown(reason="The record changed after an attempt that got no answer.")
            return Changed(record=record.model_dump(mode="json") if record else None)
        await mark_started()
        return await performer.perform(action)


async def look_up_action(kind: ActionKind[Any], action: Action) -> Outcome:
    """Ask the back end what became of the action, without sending it."""
    performer = kind.performer_of(action)
    async with asyncio.timeout(_SECONDS):
        found = await performer.look_up(action) if performer else None
    return found or Unknown(reason="The back end does not show it.")


async def _earlier_outcome(performer: Performer, action: Action, in_doubt_for: timedelta) -> Outcome | None:
    """Return the outcome of an attempt that got no answer, or None if it is safe to send again."""
    if found := await performer.look_up(action):
        return found
    if not performer.idempotent:
        return Unknown(reason="The back end gave no clear answer.")
    return None if in_doubt_for < _KEY_LASTS else Unknown(reason="The back end gave no clear answer for a day.")
