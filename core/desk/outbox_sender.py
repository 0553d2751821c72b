"""Emptying the outbox: in order within a lane, with retries that are stored, not slept."""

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
_FAILURES_TO_TELL = 2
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
        event_for: Callable[[str], None],
        effect_in: Callable[[str], None],
        reread: Callable[[str, datetime], None],
    ) -> None:
        self._services, self._outbox, self._mailer, self._receivers = services, outbox, mailer, receivers
        self._notify, self._event_for, self._effect_in = notify, event_for, effect_in
        self._poster, self._now = Poster(services, outbox), services.clock.now
        self._reread = reread
        self._early: set[str] = set()
        self._unrecorded: set[str] = set()

    async def drain(self, lane: str) -> None:
        while delivery := await self._outbox.next(lane, self._now()):
            if delivery.early:
                self._early.add(lane)
                return
            if behind := lane_to_join(delivery):
                await self._outbox.queue_behind(delivery, behind, self._now())
                self._effect_in(behind)
            else:
                await self._attempt(delivery)
            # Wake the lanes whose first effect was waiting for a post in another lane, which may be this one.
            while self._early:
                self._effect_in(self._early.pop())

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
            await self._failed(delivery, error)
        else:
            await self._outbox.finish(delivery, self._now(), address=address, event=event)
            if event:
                self._event_for(delivery.conversation)
            if address and _went_unheard(delivery):
                self._reread(address.platform, delivery.made_at)
            if topic := _topic(delivery):
                await self._notify(topic, False, "")
            if delivery.waiting and self._is_for_an_agents_channel(delivery):
                await self._notify("channel", False, "")
        self._unrecorded.discard(delivery.effect.id)

    async def _deliver(self, delivery: Delivery) -> tuple[Address | None, Event | None]:
        match effect := delivery.effect:
            case PerformAction():
                return None, ActionFinished(action=effect.action, outcome=await self._perform(effect, delivery))
            case SendMail():
                if self._mailer is None:
                    raise UndeliverableError("SMTP_URL is not set")
                await self._mailer.send(effect.to, effect.subject, effect.body)
            case CallReceiver():
                receiver = self._receivers.get(effect.receiver)
                answer = dict(await receiver.tell(effect.id, effect.payload)) if receiver else {}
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
            return await performing.look(kind, action)
        if action.status != "running":
            return Unknown(reason="It had been settled already.")
        in_doubt_for = self._now() - delivery.started_at if delivery.started_at else None
        return await performing.attempt(kind, action, in_doubt_for, lambda: self._outbox.start(effect.id, self._now()))

    async def _failed(self, delivery: Delivery, error: Exception) -> None:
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
        if (topic := _topic(delivery)) and (final or delivery.failures + 1 >= _FAILURES_TO_TELL):
            await self._notify(topic, True, reason)
        if not final and in_time:
            pause = timedelta(seconds=min(2 ** min(delivery.failures, 10), _LONGEST_PAUSE))
            await self._outbox.postpone(effect.id, now + pause, error=reason)
            return
        gone = isinstance(error, UndeliverableError) and error.gone
        event = _last_word(delivery, reason, gone)
        # What is gone is posted again in the staff channel, unless that is what is gone.
        last_resort = isinstance(effect, Post) and effect.to == Address.of_channel(self._services.rules.staff.channel)
        if (gone and not last_resort) or isinstance(effect, EphemeralReply):
            await self._outbox.finish(delivery, now, event=event)
        else:
            await self._outbox.park(delivery, now, error=reason, event=event)
        self._event_for(delivery.conversation)

    async def _set_aside(self, delivery: Delivery, reason: str) -> None:
        """Keep the effect until the bot has access again, and tell staff when the wait begins."""
        now, event = self._now(), None
        if not delivery.waiting and _is_for_customer(delivery):
            event = Failure(what="customer", reason=reason, waits=True, post=delivery.effect.id)
        lane, until = waiting_lane(delivery), next_try(delivery, now)
        await self._outbox.set_aside(delivery, lane, now, until=until, error=reason, event=event)
        if event:
            self._event_for(delivery.conversation)
        if not delivery.waiting and self._is_for_an_agents_channel(delivery):
            await self._notify("channel", True, reason)

    def _is_for_an_agents_channel(self, delivery: Delivery) -> bool:
        to, rules = destination(delivery), self._services.rules
        return to is not None and to.channel_key in rules.staff_channels - {rules.staff.channel}


def _is_for_customer(delivery: Delivery) -> bool:
    return isinstance(delivery.effect, OpenThread | Post) and delivery.effect.side == "customer"


def _went_unheard(delivery: Delivery) -> bool:
    """The customer could write where the desk did not listen: in a thread that it did not know of, or was kept from."""
    opened_unawares = isinstance(delivery.effect, OpenThread) and in_doubt(delivery)
    return opened_unawares or (delivery.waiting and _is_for_customer(delivery))


def _topic(delivery: Delivery) -> NoticeTopic | None:
    """The outside system whose trouble staff hear of once."""
    match effect := delivery.effect:
        case SendMail():
            return "mail"
        case PerformAction():
            return "records"
        case CallReceiver():
            return effect.receiver
    return None


def _last_word(delivery: Delivery, reason: str, gone: bool) -> Event | None:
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
