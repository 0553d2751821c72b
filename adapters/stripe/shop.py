"""A shop whose records and money are in Stripe."""

import re
from collections.abc import Sequence
from datetime import tzinfo

import stripe

from helpkin.adapters.stripe import checks, customers, payments, subscriptions
from helpkin.adapters.stripe.actions import KINDS, RejectedError
from helpkin.adapters.stripe.api import Api
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.errors import SetupError
from helpkin.core.state.action import Action, Done, Rejected
from helpkin.core.state.people import Customer
from helpkin.shop import Invoice, Order, Service, Subscription


class StripeShop:
    idempotent = True
    serves: frozenset[Service] = frozenset({"invoices", "subscription", "portal"})

    def __init__(self, api_key: str, *, zone: tzinfo, api_url: str | None = None, seconds: float = 30) -> None:
        key = api_key.strip()
        if not re.fullmatch(r"(sk|rk)\w+", key, re.ASCII):
            raise SetupError("Set STRIPE_API_KEY to a secret key (sk_…) or a restricted one (rk_…), not pk_….")
        self.test_mode = key.split("_")[1:2] == ["test"]
        """True when no real money moves."""
        self._api, self._zone = Api(key, api_url and api_url.rstrip("/"), seconds), zone

    async def customer(self, customer_id: str) -> Customer | None:
        async with self._api.guarded():
            return await customers.by_id(self._api, customer_id)

    async def with_email(self, email: str) -> Sequence[Customer]:
        async with self._api.guarded():
            return await customers.by_email(self._api, email)

    async def invoices(self, customer_id: str, limit: int) -> Sequence[Invoice]:
        async with self._api.guarded():
            entries = await payments.entries(self._api, customer_id)
            return [await payments.record(self._api, entry, customer_id, self._zone) for entry in entries[:limit]]

    async def orders(self, customer_id: str, limit: int) -> Sequence[Order]:
        return ()

    async def payment(self, customer_id: str, reference: str) -> Invoice | None:
        async with self._api.guarded():
            entry = await payments.find(self._api, customer_id, reference)
            return await payments.record(self._api, entry, customer_id, self._zone) if entry else None

    async def subscriptions(self, customer_id: str) -> Sequence[Subscription]:
        async with self._api.guarded():
            return await subscriptions.running(self._api, customer_id, self._zone)

    async def portal_link(self, customer_id: str) -> str | None:
        async with self._api.guarded():
            try:
                return (await self._api.v1.billing_portal.sessions.create_async({"customer": customer_id})).url
            except stripe.InvalidRequestError, stripe.PermissionError:
                # The portal is not set up, or not ours to use.
                return None

    def performs(self, kind: str) -> bool:
        return kind in KINDS

    async def perform(self, action: Action) -> Done | Rejected:
        if action.kind not in KINDS:
            return Rejected(reason=f"Stripe cannot carry out a {action.kind}.")
        try:
            async with self._api.guarded():
                return await KINDS[action.kind].perform(self._api, action)
        except RejectedError as error:
            return Rejected(reason=str(error))

    async def look_up(self, action: Action) -> Done | Rejected | None:
        async with self._api.guarded():
            return await KINDS[action.kind].look_up(self._api, action) if action.kind in KINDS else None

    async def check(self) -> list[Finding]:
        return await checks.check(self._api)

    async def close(self) -> None:
        await self._api.close()
