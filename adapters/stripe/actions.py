"""The actions that Stripe carries out. Each stores the action's id in metadata, so that a retry can find it."""

from collections.abc import Awaitable
from typing import Protocol

import stripe

from helpkin.adapters.stripe import amounts, payments
from helpkin.adapters.stripe.api import PAGE, Api, all_customer_pages, all_pages, explain, id_of, unless_missing
from helpkin.adapters.stripe.subscriptions import ENDED
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.state.action import Action, Done, Rejected

_TAG = "helpkin_action"


class RejectedError(Exception):
    """Stripe definitely refused a write. The message is the reason, for staff."""


class Kind(Protocol):
    """How one kind of action is carried out, and how an earlier attempt is found."""

    async def perform(self, api: Api, action: Action) -> Done | Rejected: ...

    async def look_up(self, api: Api, action: Action) -> Done | Rejected | None: ...


class Refund:
    async def perform(self, api: Api, action: Action) -> Done | Rejected:
        charge, amount = await self._charge(api, action), action.amount
        if charge is None:
            return Rejected(reason=f"This customer paid no {action.reference} through Stripe.")
        # Stripe forgets an idempotency key after a day, and metadata never.
        if earlier := await self._earlier(api, charge, action):
            return earlier
        # Without an amount, Stripe would refund everything.
        if amount is None or amount.minor <= 0 or amount.currency != charge.currency.upper():
            return Rejected(reason=f"The refund needs a positive amount in {charge.currency.upper()}.")
        made = await _send(
            api.v1.refunds.create_async(
                {
                    "charge": charge.id,
                    "amount": amounts.units(amount),
                    "reason": "requested_by_customer",
                    "metadata": {_TAG: action.id},
                },
                {"idempotency_key": action.id},
            )
        )
        return self._outcome(made)

    async def look_up(self, api: Api, action: Action) -> Done | Rejected | None:
        charge = await self._charge(api, action)
        return await self._earlier(api, charge, action) if charge else None

    async def _charge(self, api: Api, action: Action) -> stripe.Charge | None:
        entry = await payments.find(api, action.customer.id, action.reference)
        # Refunding a charge that is only authorised would release all of it.
        return entry.charge if entry and entry.charge and entry.charge.captured else None

    async def _earlier(self, api: Api, charge: stripe.Charge, action: Action) -> Done | Rejected | None:
        refunds = await all_pages(api.v1.refunds.list_async({"charge": charge.id, "limit": PAGE}))
        return next((self._outcome(refund) for refund in refunds if _is_for(refund, action)), None)

    def _outcome(self, refund: stripe.Refund) -> Done | Rejected:
        if refund.status in ("succeeded", "pending", "requires_action"):
            return Done(receipt={"id": refund.id}, pending=refund.status != "succeeded")
        if refund.status in payments.NOT_PAID_OUT:
            why = getattr(refund, "failure_reason", None) or refund.status
            return Rejected(reason=f"Stripe did not pay out the refund {refund.id}: {why.replace('_', ' ')}.")
        raise UnavailableError(f"Stripe gives the refund {refund.id} the unfamiliar status {refund.status}.")


class Cancellation:
    async def perform(self, api: Api, action: Action) -> Done | Rejected:
        found = await self._subscription(api, action)
        if found and self._cancelled(found, action):
            return Done()
        if found is None or found.status in ENDED:
            return Rejected(reason=f"This customer has no running subscription {action.reference}.")
        # Stripe lets nothing but the schedule end a subscription that has one. Releasing it drops its later phases,
        # which the customer no longer wants. An end that it had set is kept, in case the next request fails.
        if schedule := id_of(found.schedule):
            await _send(
                api.v1.subscription_schedules.release_async(
                    schedule, {"preserve_cancel_date": True}, {"idempotency_key": f"{action.id}-release"}
                )
            )
        await _send(
            api.v1.subscriptions.update_async(
                found.id, {"cancel_at_period_end": True, "metadata": {_TAG: action.id}}, {"idempotency_key": action.id}
            ),
            note=f" Its schedule {schedule} was released before that." if schedule else "",
        )
        return Done()

    async def look_up(self, api: Api, action: Action) -> Done | None:
        found = await self._subscription(api, action)
        return Done() if found and self._cancelled(found, action) else None

    async def _subscription(self, api: Api, action: Action) -> stripe.Subscription | None:
        found = await unless_missing(api.v1.subscriptions.retrieve_async(action.reference))
        return found if found and id_of(found.customer) == action.customer.id else None

    def _cancelled(self, found: stripe.Subscription, action: Action) -> bool:
        return _is_for(found, action) and found.cancel_at_period_end


class Discount:
    async def perform(self, api: Api, action: Action) -> Done | Rejected:
        if earlier := await self.look_up(api, action):
            return earlier
        percent = float(str(action.details["percent"]))
        coupon = await _send(
            api.v1.coupons.create_async(
                {"percent_off": percent, "duration": "once", "max_redemptions": 1, "metadata": {_TAG: action.id}},
                {"idempotency_key": f"{action.id}-coupon"},
            )
        )
        # If this fails, the coupon stays behind, and no customer can redeem one without a code.
        code = await _send(
            api.v1.promotion_codes.create_async(
                {
                    "promotion": {"type": "coupon", "coupon": coupon.id},
                    "customer": action.customer.id,
                    "max_redemptions": 1,
                    "metadata": {_TAG: action.id},
                },
                {"idempotency_key": action.id},
            )
        )
        return Done(receipt={"code": code.code})

    async def look_up(self, api: Api, action: Action) -> Done | None:
        listed = api.v1.promotion_codes.list_async({"customer": action.customer.id, "limit": PAGE})
        codes = await all_customer_pages(listed)
        return next((Done(receipt={"code": code.code}) for code in codes if _is_for(code, action)), None)


KINDS: dict[str, Kind] = {"refund": Refund(), "cancellation": Cancellation(), "discount": Discount()}


async def _send[T: stripe.StripeObject](request: Awaitable[T], note: str = "") -> T:
    """Send a write, and raise `RejectedError` if Stripe refuses it, with `note` after the reason.

    A conflict, a rate limit or a server error is not a refusal: this try or an earlier one may have succeeded.
    """
    try:
        return await request
    except (stripe.InvalidRequestError, stripe.CardError, stripe.AuthenticationError, stripe.PermissionError) as error:
        if error.code in ("idempotency_key_in_use", "lock_timeout"):
            raise
        raise RejectedError(explain(error) + note) from None


def _is_for(made: stripe.Refund | stripe.Subscription | stripe.PromotionCode, action: Action) -> bool:
    return getattr(made.metadata, _TAG, None) == action.id
