"""Who people are, remembered briefly."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable
from typing import Generic, TypeVar

import structlog

from adapters.slack.api import PLATFORM, Api, Json, RefusedError
from core.state.people import Person

T = TypeVar("T")
log = structlog.get_logger()

PROFILE_SECONDS = 300
GROUP_SECONDS = 30
_DM_SECONDS = 3600


class _Recent(Generic[T]):
    """Answers that are kept for a while. Those who ask at the same time share one request."""

    def __init__(self, fetch: Callable[[str], Awaitable[T]], seconds: float) -> None:
        self._fetch = fetch
        self._seconds = seconds
        self._kept: OrderedDict[str, tuple[float, asyncio.Future[T]]] = OrderedDict()

    async def get(self, key: str) -> T:
        now = time.monotonic()
        while self._kept and next(iter(self._kept.values()))[0] <= now:
            self._kept.popitem(last=False)
        if key not in self._kept:
            request = asyncio.ensure_future(self._fetch(key))
            request.add_done_callback(lambda done: (done.cancelled() or done.exception()) and self._kept.pop(key, None))
            self._kept[key] = (now + self._seconds, request)
        return await asyncio.shield(self._kept[key][1])

    def clear(self) -> None:
        for _, request in self._kept.values():
            request.cancel()
        self._kept.clear()


class Directory:
    def __init__(self, api: Api, groups: Iterable[str]) -> None:
        self.groups = tuple(dict.fromkeys(groups))
        self._api = api
        self._profiles = _Recent(self._profile, PROFILE_SECONDS)
        # Slack lists a group's members about 20 times a minute, over all groups.
        self._members = _Recent(self._group, max(GROUP_SECONDS, 4 * len(self.groups)))
        self._dms = _Recent(self._open_dm, _DM_SECONDS)

    async def person(self, user_id: str) -> Person | None:
        """None for a bot."""
        user = await self._profiles.get(user_id)
        if user.get("is_bot") or user_id == "USLACKBOT":
            return None
        members = await asyncio.gather(*map(self._members.get, self.groups))
        return Person(
            platform=PLATFORM,
            id=user_id,
            name=_name(user),
            email=_vouched_email(user, (await self._api.identity()).team),
            groups=frozenset(group for group, ids in zip(self.groups, members, strict=True) if user_id in ids),
            locale=user.get("locale"),
        )

    async def name(self, user_id: str) -> str:
        return _name(await self._profiles.get(user_id))

    async def dm(self, user_id: str) -> str:
        """The id of the desk's DM with this person."""
        return await self._dms.get(user_id)

    def close(self) -> None:
        for recent in (self._profiles, self._members, self._dms):
            recent.clear()

    async def _profile(self, user_id: str) -> Json:
        try:
            return dict((await self._api.read("users.info", user=user_id, include_locale=True))["user"])
        except RefusedError as refusal:
            log.warning("slack.profile_hidden", user=user_id, error=refusal.code)
            return {"id": user_id}

    async def _group(self, group: str) -> frozenset[str]:
        try:
            return frozenset((await self._api.read("usergroups.users.list", usergroup=group))["users"])
        except RefusedError as refusal:
            log.warning("slack.group_hidden", group=group, error=refusal.code)
            return frozenset()

    async def _open_dm(self, user_id: str) -> str:
        return str((await self._api.call("conversations.open", users=user_id))["channel"]["id"])


def _name(user: Json) -> str:
    profile = user.get("profile", {})
    return str(profile.get("real_name") or profile.get("display_name") or user.get("name") or user["id"])


def _vouched_email(user: Json, team: str) -> str | None:
    """Guests and other organisations choose their own profile's address, so it proves nothing."""
    outsider = any(user.get(flag) for flag in ("is_restricted", "is_ultra_restricted", "is_stranger", "deleted"))
    if outsider or user.get("team_id") != team or user.get("is_email_confirmed") is False:
        return None
    return user.get("profile", {}).get("email") or None
