"""Deliver the outbox's effects, in order within each lane. A retry is stored with its time, so nothing sleeps."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

import structlog

from helpkin.core.actions import performing
from helpkin.core.agents.model_wrappers import Notify
from helpkin.core.desk.no_access import destination, lane_to_join, next_try, waiting_lane, waits_without_limit
from helpkin.core.desk.posting import Poster, in_doubt
from helpkin.core.ports.errors import RateLimitedError, UnavailableError, UndeliverableError
from helpkin.core.ports.services import Mailer, Receiver
from helpkin.core.ports.store import Delivery, Outbox
from helpkin.core.state.action import Action, Outcome, Rejected, Unknown
from helpkin.core.state.effects import CallReceiver, Edit, EphemeralReply, OpenThread, PerformAction, Post, SendMail
from helpkin.core.state.events import ActionFinished, Event, Failure, NoticeTopic, ReceiverName, ReceiverReplied
from helpkin.core.state.people import Address
from helpkin.core.step.services import Services

log = structlog.get_logger()
_GIVE_UP_AFTER = timedelta(hours=24)
_FAILURES_BEFORE_NOTICE = 2
_LONGEST_PAUSE = 60


class OutboxSender:
    def __init__(
        self,
        services: Services,
        outbox: Outbox,
        mailer: Mailer | None,
        receivers: Mapping[ReceiverName, Receiver],
        *,
        notify: Notify,
        wake_conversation: Callable[[str], None],
        wake_lane: Callable[[str], None],
        reread: Callable[[str, datetime], None],
    ) -> None:
        self._services, self._outbox, self._mailer, self._receivers = services, outbox, mailer, receivers
        self._notify, self._wake_conversation, self._wake_lane = notify, wake_conversation, wake_lane
        self._poster, self._now = Poster(services, outbox), services.clock.now
        self._reread = reread
        self._blocked_lanes: set[str] = set()
        self._unrecorded: set[str] = set()

    async def drain(self, lane: str) -> None:
        """Deliver the lane's effects until none is due."""
        while delivery := await self._outbox.next(lane, self._now()):
            if delivery.blocked:
                self._blocked_lanes.add(lane)
                return
            if behind := lane_to_join(delivery):
                await self._outbox.queue_behind(delivery, behind, self._now())
                self._wake_lane(behind)
            else:
                await self._attempt(delivery)
            # Wake the other lanes whose first effect may have been waiting for this post.
            while self._blocked_lanes:
                self._wake_lane(self._blocked_lanes.pop())
            if delivery.is_last:
                return  # Whatever has come since has woken this worker again.

    async def _attempt(self, delivery: Delivery) -> None:
        if delivery.effect.id in self._unrecorded and not isinstance(delivery.effect, PerformAction):
            # The database failed after the last attempt, so it does not know that there was one.
            delivery = replace(delivery, started_at=delivery.made_at)
        self._unrecorded.add(delivery.effect.id)
        try:
            address, event = await self._deliver(delivery)
        except RateLimitedError as limited:
            await self._outbox.postpone(delivery.effect.id, self._now() + timedelta(seconds=limited.seconds))
        except Exception as error:
            await self._handle_failure(delivery, error)
        else:
            await self._outbox.finish(delivery, self._now(), address=address, event=event)
            if event:
                self._wake_conversation(delivery.conversation)
            if address and _may_have_missed_messages(delivery):
                self._reread(address.platform, delivery.made_at)
            if topic := _notice_topic(delivery):
                await self._notify(topic, False, "")
            if delivery.waiting and self._is_for_an_agents_channel(delivery):
                await self._notify("channel", False, "")
        self._unrecorded.discard(delivery.effect.id)

    async def _deliver(self, delivery: Delivery) -> tuple[Address | None, Event | None]:
        """Carry out the effect. Return the address of what was posted and the resulting event, if any."""
        match effect := delivery.effect:
            case PerformAction():
                return None, ActionFinished(action=effect.action, outcome=await self._perform(effect, delivery))
            case SendMail():
                if self._mailer is None:
                    raise UndeliverableError("SMTP_URL is not set")
                await self._mailer.send(effect.to, effect.subject, effect.body)
            case CallReceiver():
                receiver = self._receivers.get(effect.receiver)
                answer = dict(await receiver.send(effect.id, effect.payload)) if receiver else {}
                if answer:
                    return None, ReceiverReplied(receiver=effect.receiver, ref=effect.ref, answer=answer)
            case _:
                return await self._poster.show(effect, delivery), None
        return None, None

    async def _perform(self, effect: PerformAction, delivery: Delivery) -> Outcome:
        action = await self._services.store.get(Action, effect.action)
        kind = self._services.action_kinds.get(action.kind) if action else None
        if action is None or kind is None:
            return Unknown(reason="This desk no longer has that kind of action.")
        if effect.look_only:
            return await performing.look_up_action(kind, action)
        if action.status != "running":
            return Unknown(reason="It had been settled already.")
        in_doubt_for = self._now() - delivery.started_at if delivery.started_at else None
        return await performing.attempt_action(
            kind, action, in_doubt_for, lambda: self._outbox.start(effect.id, self._now())
        )

    async def _handle_failure(self, delivery: Delivery, error: Exception) -> None:
        """Handle a failed attempt: wait for access, retry later, or give up."""
        effect, now = delivery.effect, self._now()
        # Only our own errors are known to hold no secret and no message text.
        known = isinstance(error, UnavailableError | UndeliverableError)
        reason = str(error) if known else type(error).__name__
        log.warning("delivery.failed", effect=effect.type, id=effect.id, error=reason, failures=delivery.failures + 1)
        final = isinstance(error, UndeliverableError) and not isinstance(effect, PerformAction)
        no_access = isinstance(error, UndeliverableError) and error.no_access and not isinstance(effect, EphemeralReply)
        in_time = now - delivery.made_at < _GIVE_UP_AFTER
        waits = no_access or (delivery.waiting and not final)
        if waits and (in_time or waits_without_limit(delivery, self._services.rules)):
            await self._set_aside(delivery, reason)
            return
        if (topic := _notice_topic(delivery)) and (final or delivery.failures + 1 >= _FAILURES_BEFORE_NOTICE):
            await self._notify(topic, True, reason)
        if not final and in_time:
            pause = timedelta(seconds=min(2 ** min(delivery.failures, 10), _LONGEST_PAUSE))
            await self._outbox.postpone(effect.id, now + pause, error=reason)
            return
        gone = isinstance(error, UndeliverableError) and error.gone
        event = _failure_event(delivery, reason, gone)
        # If its place is gone, it is posted again in the staff channel. It is parked only if that channel is gone.
        last_resort = isinstance(effect, Post) and effect.to == Address.of_channel(self._services.rules.staff.channel)
        if (gone and not last_resort) or isinstance(effect, EphemeralReply):
            await self._outbox.finish(delivery, now, event=event)
        else:
            await self._outbox.park(delivery, now, error=reason, event=event)
        self._wake_conversation(delivery.conversation)

    async def _set_aside(self, delivery: Delivery, reason: str) -> None:
        """Keep the effect until the bot has access again, and tell staff when the wait begins."""
        now, event = self._now(), None
        if not delivery.waiting and _is_for_customer(delivery):
            event = Failure(what="customer", reason=reason, waits=True, post=delivery.effect.id)
        lane, until = waiting_lane(delivery), next_try(delivery, now)
        await self._outbox.set_aside(delivery, lane, now, until=until, error=reason, event=event)
        if event:
            self._wake_conversation(delivery.conversation)
        if not delivery.waiting and self._is_for_an_agents_channel(delivery):
            await self._notify("channel", True, reason)

    def _is_for_an_agents_channel(self, delivery: Delivery) -> bool:
        to, rules = destination(delivery), self._services.rules
        return to is not None and to.channel_key in rules.staff_channels - {rules.staff.channel}


def _is_for_customer(delivery: Delivery) -> bool:
    return isinstance(delivery.effect, OpenThread | Post) and delivery.effect.side == "customer"


def _may_have_missed_messages(delivery: Delivery) -> bool:
    """Return whether messages may have been missed, in a thread that the desk did not know of or could not access."""
    opened_unawares = isinstance(delivery.effect, OpenThread) and in_doubt(delivery)
    return opened_unawares or (delivery.waiting and _is_for_customer(delivery))


def _notice_topic(delivery: Delivery) -> NoticeTopic | None:
    """Return the notice topic of the outside system that the effect calls, if any."""
    match effect := delivery.effect:
        case SendMail():
            return "mail"
        case PerformAction():
            return "records"
        case CallReceiver():
            return effect.receiver
    return None


def _failure_event(delivery: Delivery, reason: str, gone: bool) -> Event | None:
    """Return the event that tells the conversation that the effect was given up, if it needs one."""
    match effect := delivery.effect:
        case PerformAction():
            sent = effect.look_only or delivery.started_at is not None
            return ActionFinished(
                action=effect.action, outcome=Unknown(reason=reason) if sent else Rejected(reason=reason)
            )
        case OpenThread():
            return Failure(what="customer", reason=reason, gone=True, to=effect.id)
        case Post():
            return Failure(what=effect.side, reason=reason, gone=gone, to=effect.to, post=effect.id)
        case Edit(side="staff") if gone and effect.card.buttons:
            return Failure(what="staff", reason=reason, gone=True, post=effect.post)
    return None
