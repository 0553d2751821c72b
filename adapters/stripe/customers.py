"""Finding customers."""

import asyncio
import time

import stripe

from helpkin.adapters.stripe.api import PAGE, Api, all_pages, unless_missing
from helpkin.core.state.people import Customer

_SEARCH_LAG_SECONDS = 3600


async def by_id(api: Api, customer_id: str) -> Customer | None:
    found = await unless_missing(api.v1.customers.retrieve_async(customer_id)) if customer_id else None
    return None if found is None or getattr(found, "deleted", False) else _customer(found)


async def by_email(api: Api, email: str) -> list[Customer]:
    """Find customers by email. Listing is case-sensitive, and search lags and matches loosely, so use both."""
    if not email:
        return []
    exact = [all_pages(api.v1.customers.list_async({"email": each, "limit": PAGE})) for each in {email, email.lower()}]
    leads = await asyncio.gather(*exact, _search(api, email), _newest(api))
    found = {lead.id: lead for group in leads for lead in group if (lead.email or "").lower() == email.lower()}
    return [_customer(each) for each in sorted(found.values(), key=lambda each: each.created, reverse=True)]


async def _search(api: Api, email: str) -> list[stripe.Customer]:
    quoted = email.replace("\\", "\\\\").replace('"', '\\"')
    try:
        return await all_pages(api.v1.customers.search_async({"query": f'email:"{quoted}"', "limit": PAGE}))
    except stripe.InvalidRequestError:
        # Accounts in India have no search. `doctor` says what that costs.
        return []


async def _newest(api: Api) -> list[stripe.Customer]:
    since = int(time.time()) - _SEARCH_LAG_SECONDS
    return (await api.v1.customers.list_async({"created": {"gte": since}, "limit": PAGE})).data


def _customer(found: stripe.Customer) -> Customer:
    tier = getattr(found.metadata, "tier", "standard")
    return Customer(id=found.id, name=found.name or "", email=found.email or "", tier=tier.lower())
