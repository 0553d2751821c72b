"""The library's client, its paging and its errors."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager
from datetime import date, datetime, tzinfo
from functools import partial

import aiohttp
import stripe
from yarl import URL

from helpkin.adapters.proxy import proxy_for
from helpkin.adapters.retrying import retried
from helpkin.core.ports.errors import UnavailableError

PAGE = 100


class _Http(stripe.AIOHTTPClient):
    """Retries reads, so that one failure does not cost a customer their answer. A write is sent once."""

    async def request_async(
        self, method: str, url: str, headers: Mapping[str, str], post_data: object = None
    ) -> tuple[bytes, int, Mapping[str, str]]:
        send = partial(super().request_async, method, url, headers, post_data)

        async def read() -> tuple[bytes, int, Mapping[str, str]]:
            body, status, received = await send()
            if status == 429 or status >= 500:
                raise stripe.APIError(http_status=status)
            return body, status, received

        return await (retried(read) if method.lower() == "get" else send())


class Api:
    def __init__(self, key: str, url: str | None, seconds: float) -> None:
        # It would write an id under the operator's home folder and report it with each request.
        stripe.enable_telemetry = False
        # The library trusts only its own list of authorities, which lacks that of a proxy that inspects TLS.
        stripe.ca_bundle_path = os.environ.get("SSL_CERT_FILE") or stripe.ca_bundle_path
        proxy = proxy_for(URL(url or stripe.DEFAULT_API_BASE))
        self._http = _Http(timeout=aiohttp.ClientTimeout(total=seconds), proxy=str(proxy) if proxy else None)
        self._seconds = seconds
        # The desk decides when to send again: it looks first, and knows how old the idempotency key is.
        self.v1 = stripe.StripeClient(
            key, http_client=self._http, max_network_retries=0, base_addresses={"api": url} if url else None
        ).v1

    @asynccontextmanager
    async def guarded(self) -> AsyncIterator[None]:
        """Put one time limit on a series of calls, and translate their failures to `UnavailableError`."""
        try:
            async with asyncio.timeout(self._seconds):
                yield
        except stripe.StripeError as error:
            raise UnavailableError(explain(error)) from None
        except aiohttp.ClientError, TimeoutError:
            raise UnavailableError("Stripe did not answer.") from None

    async def close(self) -> None:
        await self._http.close_async()  # type: ignore[no-untyped-call]


def explain(error: stripe.StripeError) -> str:
    """Describe an error for staff. Stripe's messages about a key quote part of it, so those are replaced."""
    match error:
        case stripe.AuthenticationError():
            return "Stripe does not accept the key. Set STRIPE_API_KEY to a secret or restricted key."
        case stripe.PermissionError():
            return "The Stripe key lacks a permission. Give it those that docs/stripe.md lists."
        case stripe.InvalidRequestError() | stripe.CardError():
            return f"Stripe refused: {error.user_message or error.code}"
        case stripe.APIConnectionError():
            return "Stripe did not answer."
        case _:
            return f"Stripe answered HTTP {error.http_status}."


async def all_pages[T: stripe.StripeObject](
    first_page: Awaitable[stripe.ListObject[T] | stripe.SearchResultObject[T]],
) -> list[T]:
    return [item async for item in (await first_page).auto_paging_iter()]


async def unless_missing[T: stripe.StripeObject](request: Awaitable[T]) -> T | None:
    """Return the object, or None if Stripe has no such resource."""
    try:
        return await request
    except stripe.InvalidRequestError as error:
        if error.code != "resource_missing":
            raise
        return None


async def all_customer_pages[T: stripe.StripeObject](first_page: Awaitable[stripe.ListObject[T]]) -> list[T]:
    """Return every item of a customer's list. Some lists answer an unknown customer with an error, not nothing."""
    page = await unless_missing(first_page)
    return [] if page is None else [item async for item in page.auto_paging_iter()]


def id_of(field: str | stripe.StripeObject | None) -> str | None:
    """Return the id in a field that may be expanded to an object."""
    return field if field is None or isinstance(field, str) else str(field["id"])


def day(timestamp: int, zone: tzinfo) -> date:
    return datetime.fromtimestamp(timestamp, zone).date()
