"""Service status from a page that serves Statuspage's v2 summary."""

import asyncio
import time
from collections.abc import Mapping

import aiohttp
from pydantic import BaseModel, ValidationError

from helpkin.adapters.downloads import full_url, read_at_most
from helpkin.adapters.proxy import client_session
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.errors import UnavailableError, UndeliverableError

_MOST_BYTES = 4 * 1024 * 1024
_TIMEOUT = aiohttp.ClientTimeout(total=5)


class _Component(BaseModel):
    id: str | None = None
    name: str
    status: str
    group_id: str | None = None


class _Summary(BaseModel):
    components: list[_Component]


class Statuspage:
    def __init__(self, url: str, *, cache_seconds: float = 30) -> None:
        """`url` is the page's own address, or that of its summary."""
        page = full_url(url, "The status page needs a full address, such as https://status.example.com.")
        self._url = page if page.path.endswith(".json") else (page / "api/v2/summary.json").with_query(page.query)
        self._cache_seconds = cache_seconds
        self._reading: asyncio.Task[Mapping[str, str] | str] | None = None
        self._expires = 0.0

    async def components(self) -> Mapping[str, str]:
        # In an outage everyone asks at once, so they share one request, and its failure too.
        if self._reading is None or (self._reading.done() and time.monotonic() >= self._expires):
            self._reading = asyncio.create_task(self._read())
            self._expires = time.monotonic() + self._cache_seconds
        found = await asyncio.shield(self._reading)
        if isinstance(found, str):
            raise UnavailableError(found)
        return found

    async def check(self) -> list[Finding]:
        found = await self._read()
        problem = f"{found} Check its address." if isinstance(found, str) else None
        return [Finding(subject="Status page", problem=problem)]

    async def close(self) -> None:
        if reading := self._reading:
            self._reading = None
            reading.cancel()
            await asyncio.wait([reading])

    async def _read(self) -> Mapping[str, str] | str:
        """Return the statuses, or a sentence that says why there are none."""
        try:
            async with client_session(timeout=_TIMEOUT) as session, session.get(self._url) as response:
                if response.status != 200:
                    return f"The status page answered HTTP {response.status}."
                return _by_name(_Summary.model_validate_json(await read_at_most(response, _MOST_BYTES)).components)
        except UndeliverableError:
            return "The status page's summary is too large."
        except aiohttp.ClientError, TimeoutError:
            return "The status page did not answer."
        except ValidationError:
            return "The status page did not answer with a Statuspage v2 summary."


def _by_name(components: list[_Component]) -> dict[str, str]:
    """Return each status under its group and name. Where names repeat, a broken component wins."""
    groups = {component.id: component.name for component in components if component.id}
    statuses: dict[str, str] = {}
    for component in components:
        group = groups.get(component.group_id or "")
        name = f"{group} / {component.name}" if group else component.name
        if statuses.get(name, "operational") == "operational":
            statuses[name] = component.status.replace("_", " ")
    return statuses
