"""What `doctor` asks Stripe. Write permissions cannot be tried without changing something."""

import asyncio
from collections.abc import Awaitable

import stripe

from helpkin.adapters.stripe.api import Api, explain
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.errors import UnavailableError


async def check(api: Api) -> list[Finding]:
    v1 = api.v1
    try:
        async with api.guarded():
            key = await _may_read("Customers", v1.customers.list_async({"limit": 1}), fatal=True)
            if key.problem:
                return [key]
            others = await asyncio.gather(
                _may_read("Charges", v1.charges.list_async({"limit": 1}), fatal=True),
                _may_read("Refunds", v1.refunds.list_async({"limit": 1}), fatal=True),
                _may_read("Invoices", v1.invoices.list_async({"limit": 1, "expand": ["data.payments"]}), fatal=True),
                _may_read("Credit notes", v1.credit_notes.list_async({"limit": 1})),
                _may_read("Subscriptions", v1.subscriptions.list_async({"limit": 1})),
                _may_read("Products", v1.products.list_async({"limit": 1})),
                _may_read("Coupons", v1.coupons.list_async({"limit": 1})),
                _may_read("Promotion codes", v1.promotion_codes.list_async({"limit": 1})),
                _search(api),
                _portal(api),
            )
    except UnavailableError as error:
        return [Finding(subject="Stripe", problem=f"{error} Check the network, and try again.")]
    return [key, *others]


async def _may_read(resource: str, request: Awaitable[object], *, fatal: bool = False) -> Finding:
    subject = f"Stripe {resource.lower()}"
    try:
        await request
    except stripe.AuthenticationError as error:
        return Finding(subject="Stripe key", problem=explain(error), fatal=True)
    except stripe.PermissionError:
        problem = f"The key may not read {resource}. Give it the permissions that docs/stripe.md lists."
        return Finding(subject=subject, problem=problem, fatal=fatal)
    return Finding(subject=subject)


async def _search(api: Api) -> Finding:
    try:
        await api.v1.customers.search_async({"query": 'email:"doctor@example.com"', "limit": 1})
    except stripe.InvalidRequestError:
        problem = (
            "This account cannot search, so an address stored with capitals is found only when typed the same way. "
            "Store addresses in lower case."
        )
        return Finding(subject="Stripe search", problem=problem)
    return Finding(subject="Stripe search")


async def _portal(api: Api) -> Finding:
    listed = asyncio.ensure_future(
        api.v1.billing_portal.configurations.list_async({"is_default": True, "active": True})
    )
    finding = await _may_read("Customer portal", listed)
    if finding.problem or listed.result().data:
        return finding
    problem = "It is not set up, so plan and card changes go to staff. Save its settings in Stripe's dashboard."
    return Finding(subject=finding.subject, problem=problem)
